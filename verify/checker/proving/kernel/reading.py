"""The normal form of a term. A term is read only where it is known to have a value."""

from __future__ import annotations

import copy
from collections.abc import Hashable
from fractions import Fraction
from functools import reduce
from itertools import pairwise
from typing import Self

import sympy as sp
from flint import fmpq

from symbolic.algebra.averaging import MAX_COPIES, network_mean
from symbolic.algebra.normal_form.networks import ROW, Atom
from symbolic.algebra.normal_form.scalars import Laurent, LaurentForm
from symbolic.model import Bernoulli, LimitError
from verify.checker.language.domains import linear_form, whole_sum
from verify.checker.language.terms import ONE, ZERO, Term, number, replaced, subterms

from . import syntax as s
from .grammar import HOLE
from .knowledge import Knowledge
from .letters import OPEN, SCALAR, ShapedForm, Sizes, unit
from .proofs import ProofError

MAX_EXPONENT = 16
MAX_UNROLLED = 8


class TermReader(Knowledge):
    """Reads sums, products and functions. What it cannot take apart becomes a letter."""

    time: Term | None = None
    origins: tuple[int, int] = (0, 0)
    """Sequences in the variable `time` are letters at time + origins[0], and powers at time + origins[1]."""
    _ranges: tuple[tuple[Term, sp.Expr], ...] = ()

    def with_origins(self, sequences: int, powers: int) -> Self:
        """Return this knowledge with its letters at other steps."""
        if (sequences, powers) == self.origins:
            return self
        twin = copy.copy(self)
        twin.origins = sequences, powers
        twin._forget()
        return twin

    def read(self, term: Term) -> ShapedForm:
        key = (term, self._ranges) if term.free else term
        if key not in self.cache:
            try:
                found = self._array(term) or self._function(term) or self._sequence(term) or self.other(term)
            except LimitError as error:
                raise ProofError(str(error)) from None
            if found.shape != self.shape(term):
                raise ProofError("A term has another shape than it says.")
            self.cache[key] = self.normal(found)
        return self.cache[key]

    def number(self, term: Term) -> Laurent:
        """Return the polynomial of a term that is a number."""
        return self.read(term).number

    def size(self, term: Term) -> sp.Expr:
        """Return the length of an axis, in which no equation is applied."""
        if term is ONE:
            return sp.S.One
        if term is not s.SAMPLES and not self._is_size(term):
            if not self.is_whole(term):
                raise ProofError("The length of an axis is a whole number.")
            self.demand(self.number(term) - 1)
        weights = linear_form(term)
        symbols = (1 if part is ONE else Laurent.symbol(self.letters.unknown((part,), part)) for part in weights)
        parts = (int(weight) * symbol for weight, symbol in zip(weights.values(), symbols, strict=True))
        return self.letters.remembered(("size", term), lambda: sp.Add(*parts))

    def shape(self, term: Term) -> Sizes:
        """Return the shape that a term says it has."""
        rows, columns = s.axes(term)
        return self.size(rows), self.size(columns)

    def _is_size(self, size: Term) -> bool:
        return size.op == "variable" and self.is_whole(size) and self.domains[size.name].is_size

    def is_whole(self, term: Term) -> bool:
        """Return whether a term is an integer by its very form."""
        if term.op == "variable":
            return (
                term.whole
                and not term.shape
                and term.name in self.domains
                and self.domains[term.name].kind == "integer"
            )
        if term.op in ("+", "-", "neg", "*", "min", "max", "abs"):
            return all(map(self.is_whole, term.args))
        return term.op in ("floor", "ceil", "//", "%") or (term.value is not None and term.value.denominator == 1)

    def letter(
        self, key: Hashable, term: Term, *inside: ShapedForm, kind: str = "", shape: Sizes | None = None
    ) -> ShapedForm:
        """Return the letter for a function of these forms."""
        if term.free or any(part.op == "mask" for part in subterms([term])):
            raise ProofError("A mask or an index stands inside a function that cannot be taken apart.")
        return self.letters.letter((key, *(part.key for part in inside)), term, shape or self.shape(term), kind)

    def other(self, term: Term) -> ShapedForm:
        """Return a term of which nothing is known but that it has a value."""
        self.demand_value(term)
        return self.letter(term, term)

    def demand_value(self, term: Term) -> None:
        """Refuse to go on unless a term is known to have a value."""
        if Term("has_value", (term,)) not in self.known:
            raise ProofError(f"It is not known that this {term.op.replace('_', ' ')} has a value.")

    def kind(self, value: ShapedForm) -> str:
        """Return "diagonal" or "symmetric" if a matrix is so at first sight."""
        if value.shape[0] != value.shape[1] or not self.is_zero(value - value.T):
            return ""
        return "diagonal" if self.is_zero(value - value * unit(value.size)) else "symmetric"

    def _array(self, term: Term) -> ShapedForm | None:
        args = term.args
        match term.op:
            case "number" if term.value is not None:
                return ShapedForm.of(Laurent.of(fmpq(term.value.numerator, term.value.denominator)))
            case "variable" | "rounded":
                domain = self.domains.get(term.data) if isinstance(term.data, str) else None
                is_mask = domain is not None and domain.kind == "mask" and len(set(term.shape)) == 1 < len(term.shape)
                return self.letter(term, term, kind="mask" if is_mask else "")
            case "draw" if self.is_whole(args[0]):
                size = self.shape(term)[0]
                return self.letter((term.name, size), term, self.read(args[0]), kind="mask", shape=(size, size))
            case "identity":
                return unit(self.shape(term)[0])
            case "zero":
                return ShapedForm(LaurentForm(), self.shape(term))
            case "column" | "group":
                return self.read(args[0])
            case "+" | "-":
                # A long sum is read from its first term on, without recursion.
                chain = [term]
                while chain[-1].args[0].op in ("+", "-") and chain[-1].args[0] not in self.cache:
                    chain.append(chain[-1].args[0])
                total = self.read(chain[-1].args[0])
                for link in reversed(chain):
                    total = total + self.read(link.args[1]) if link.op == "+" else total - self.read(link.args[1])
                return total
            case "neg":
                return self.read(args[0]).scaled(Laurent.of(-1))
            case "*" | "hadamard":
                return self.read(args[0]) * self.read(args[1])
            case "/":
                return self.read(args[0]).scaled(self.reciprocal(self.number(args[1])))
            case "@":
                left, right = map(self.read, args)
                return right.T @ left if len(args[0].shape) == 1 else left @ right
            case "outer":
                return self.read(args[0]) @ self.read(args[1]).T
            case "T":
                return self.read(args[0]).T
            case "trace":
                return self.read(args[0]).traced()
            case "diag":
                value = self.read(args[0])
                size = value.shape[0] if value.shape[1] == 1 else value.size
                return ShapedForm(value.form * unit(size).form, (size, size))
            case "entries":
                return self._entries(term)
            case "stack":
                return self._stacked(term)
            case "expect":
                size = self.shape(args[0])[0]
                law, symbol = Bernoulli(size, sp.Symbol("s0")), Term("mask", (args[1],), args[0].shape, term)
                mask = self.letters.letter(symbol, symbol, (size, size), law=law, passing=True)
                self.cache[symbol] = mask
                body, keep = self.read(replaced(args[2], {args[0]: symbol})), self.number(args[1])
                return self.averaged(body, {atom for network, _ in mask.form for atom, _ in network if atom.law}, keep)
        return None

    def averaged(self, value: ShapedForm, masks: set[Atom], keep: Laurent | None = None) -> ShapedForm:
        """Return the mean over some masks. With `keep`, their law has the first unknown in its place."""
        terms = []
        for network, weight in value.form:
            if sum(atom in masks for atom, _ in network) > MAX_COPIES:
                raise ProofError("A product has too many masks.")
            for tied, share in network_mean(network, masks):
                if share.has(sp.zoo, sp.nan):
                    raise ProofError("A moment of a mask has no formula at this size.")
                above, below = share.as_numer_denom()
                part = Laurent.of(above) if keep is None else Laurent.of(above).substituted({0: keep})
                terms.append((tied, weight * part * self.reciprocal(self.simplified(Laurent.of(below)))))
        return self.normal(ShapedForm(LaurentForm(terms), value.shape))

    def _entries(self, term: Term) -> ShapedForm | None:
        array, *picks = term.args
        value, ranges = self.read(array), dict(self._ranges)
        for pick, length in reversed(list(zip(picks, array.shape, strict=True))):
            # The last axis is taken first, and then moved out of the way.
            value = value.T if len(array.shape) == 2 else value
            size = value.shape[0]
            if pick.op == "range" and pick.args != (ZERO, length):
                self.demand_value(term)
                value = self.read(part_of_axis(length, *pick.args)).T @ value
            elif pick.op != "range":
                if pick not in ranges:
                    self._demand_index(pick, size)
                elif ranges[pick] != size:
                    return None
                label = f"{OPEN}{pick.data}" if pick in ranges else f"={size} {self.number(pick)}"
                self.letters.indices[label] = pick, length
                value = ShapedForm(value.form.renamed({ROW: label}), (sp.S.One, value.shape[1]))
        return value.T if len(term.shape) == 1 and value.shape[0] == 1 else value

    def _demand_index(self, index: Term, size: sp.Expr) -> None:
        if not self.is_whole(index):
            raise ProofError("An index is a whole number.")
        length = self.simplified(Laurent.of(size))
        self.demand(length - 1 - self.number(index))
        self.demand(length + self.number(index))

    def _stacked(self, term: Term) -> ShapedForm:
        total = ShapedForm(LaurentForm(), self.shape(term))
        for part, embedding in zip(term.args, embeddings(term), strict=True):
            value = self.read(part).T if len(part.shape) < len(term.shape) == 2 and not term.data else self.read(part)
            total += value @ self.read(embedding).T if term.data else self.read(embedding) @ value
        return total

    def _function(self, term: Term) -> ShapedForm | None:
        op, args = term.op, term.args
        if op == "entries" or not args or op in ("sum", "iterate", "has_value"):
            return None
        match op:
            case "named":
                value = self.read(args[0])
                return self.letter(term, term, kind=self.kind(value), shape=value.shape)
            case "range" if len(args) == 3:
                self.demand(self.number(args[0]))
                self.demand(self.number(args[2]) - self.number(args[1]))
                return self.letter(term, term, shape=self.shape(part_of_axis(args[2], *args[:2])))
            case "power":
                return self._power(term)
            case "norm" | "abs":
                return self._norm(term, self.read(args[0]))
            case "min_eigenvalue" | "max_eigenvalue" | "spectral_radius" | "eigenvector":
                return self._spectral(term, self.read(args[0]))
            case "min_over" | "max_over":
                return self.read(s.scalar("min_eigenvalue" if op == "min_over" else "max_eigenvalue", listed(term)))
            case "floor" | "ceil" if self.is_whole(args[0]):
                return self.read(args[0])
            case "min" | "max" | "floor" | "ceil":
                values = list(map(self.read, args))
                return self.letter(op, term, *(ShapedForm.of(value.number) for value in values), shape=SCALAR)
            case "//":
                return self.read(s.scalar("floor", s.divided(*args)))
            case "inverse" | "pseudo_inverse":
                return self._inverse(term, self.read(args[0]))
            case "sqrt" | "exp" | "log":
                return self._elementary(term, self.read(args[0]))
        return None

    def _scaled_down(self, value: ShapedForm, signed: bool) -> tuple[fmpq, ShapedForm]:
        """Return a matrix that is not zero as a fraction times one whose first coefficient is 1, or else ±1."""
        first = min(value.form.terms[min(value.form.terms)])[1]
        first = first if signed else abs(first)
        return first, value.scaled(Laurent.of(1 / first))

    def _norm(self, term: Term, value: ShapedForm) -> ShapedForm:
        if not value.form:
            return ShapedForm.of(0)
        if value.shape == SCALAR and not value.form.terms.keys() - {()}:
            return ShapedForm.of(self._modulus(value.number))
        options = [self._scaled_down(side, signed=True) for side in (value, value.T)]
        scale, plain = min(options, key=lambda option: repr(sorted(option[1].form)))
        if plain.shape[0] == plain.shape[1] and self.is_zero(plain - unit(plain.size)):
            return ShapedForm.of(Laurent.of(abs(scale)))
        meant = (
            term if abs(scale) == 1 else s.scalar("norm", s.times(Fraction(int(scale.q), int(scale.p)), term.args[0]))
        )
        return self.letter("norm", meant, plain, shape=SCALAR).scaled(Laurent.of(abs(scale)))

    def _modulus(self, number: Laurent) -> Laurent:
        """Return the absolute value, as the product of those of the factors."""
        fraction, exponents = self.letters.factored(number)
        total = Laurent.of(abs(fraction.terms[()]))
        for unknown, exponent in exponents.items():
            factor = self.letters.sums.get(unknown, Laurent.unknown(unknown))
            if not self.is_evident(factor):
                factor = Laurent.unknown(self.letters.unknown(("abs", factor), Term("abs", data=factor)))
            # What was divided by is not zero, and nor is its absolute value.
            total *= factor**exponent if exponent > 0 or len(factor) == 1 else Laurent.unknown(unknown, exponent)
        return total

    def _spectral(self, term: Term, value: ShapedForm) -> ShapedForm | None:
        if not self.kind(value):
            return None
        if term.op == "spectral_radius":
            return self.read(s.scalar("norm", *term.args))
        if term.op == "eigenvector":
            return self.letter((term.op, term.data), term, value, shape=(value.size, sp.S.One))
        if value.form.terms.keys() <= unit(value.size).form.terms.keys():
            return ShapedForm.of(next(iter(value.form.terms.values()), Laurent()))
        return self.letter(term.op, term, value, shape=SCALAR)

    def _inverse(self, term: Term, value: ShapedForm) -> ShapedForm:
        kind = self.kind(value)
        if term.op == "inverse":
            if kind and value.form.terms.keys() <= unit(value.size).form.terms.keys():
                return unit(value.size).scaled(self.reciprocal(next(iter(value.form.terms.values()), Laurent())))
            given = [one.args[0].args[0] for one in self.known if one.op == "has_value" and one.args[0].op == "inverse"]
            # One that holds an inverse itself would lead back here.
            plain = (one for one in given if not any(part.op in ("inverse", "power") for part in subterms([one])))
            if term.args[0] not in given and not any(self._is_same(other, value) for other in plain):
                self.demand(self.number(s.scalar("min_eigenvalue", *term.args)) if kind else Laurent(), strict=True)
        return self.letter(term.op, term, value, kind=kind, shape=value.shape[::-1])

    def _is_same(self, term: Term, value: ShapedForm) -> bool:
        try:
            return self.read(term).key == value.key
        except ProofError:
            return False

    def _elementary(self, term: Term, value: ShapedForm) -> ShapedForm | None:
        if not (kind := self.kind(value)):
            return None
        if term.op != "exp" and Term("has_value", (term,)) not in self.known:
            least = self.number(s.scalar("min_eigenvalue", s.matrix(term.args[0])))
            self.demand(least, strict=term.op == "log")
        if term.op != "exp" or value.shape != SCALAR:
            return self.letter(term.op, term, value, kind=kind, shape=value.shape)
        # The exponential of a sum is a product.
        total = Laurent.of(1)
        for monomial, weight in value.number:
            part = Laurent([(monomial, fmpq(1, weight.q))])
            unknown = self.letters.unknown(("exp", part), Term("exp", data=part))
            self._nonzero.add(unknown)
            total *= Laurent.unknown(unknown, int(weight.p))
        return ShapedForm.of(total)

    def _power(self, term: Term) -> ShapedForm | None:
        base, exponent = term.args
        if exponent.value is not None and exponent.value.denominator == 2:
            return self.read(s.power(s.applied("sqrt", base), exponent.value.numerator))
        if not self.is_whole(exponent):
            return None
        weights = linear_form(exponent)
        rest, value = int(weights.pop(ONE, 0)), self.read(base)
        total = unit(value.size)
        for variable, weight in weights.items():
            origin = self.origins[1] if variable is self.time else 0
            rest -= int(weight) * origin
            count = s.shifted(variable, origin)
            if not self.is_evident(self.number(count)):
                self._whole_power(base, -1)
            if not self.is_zero(value - unit(value.size)):
                meant = s.power(base, whole_sum((1, count)))
                geometric = self.letter(("power", count), meant, value, kind=self.kind(value), shape=value.shape)
                total @= self._repeated(geometric if weight > 0 else self._whole_power(meant, -1), abs(int(weight)))
        return (self._repeated(value, rest) if weights and rest >= 0 else self._whole_power(base, rest)) @ total

    def _whole_power(self, base: Term, exponent: int) -> ShapedForm:
        value = self.read(base)
        if exponent < 0:
            is_number = value.shape == SCALAR
            inverse = (
                ShapedForm.of(self.reciprocal(value.number)) if is_number else self.read(s.applied("inverse", base))
            )
            return self._repeated(inverse, -exponent)
        if exponent >= 2 and base.op in ("norm", "sqrt", "abs") and (square := self._square(base)):
            return self._repeated(square, exponent // 2) @ self._repeated(value, exponent % 2)
        return self._repeated(value, exponent)

    def _square(self, root: Term) -> ShapedForm | None:
        (inner,) = root.args
        if root.op != "norm":
            return self.read(inner if root.op == "sqrt" else s.times(inner, inner))
        value, gram = self.read(inner), s.product(s.transposed(inner), inner)
        if value.shape[1] == 1:
            return self.read(gram)
        return None if self.kind(value) else self.read(s.scalar("norm", gram))

    def _repeated(self, value: ShapedForm, count: int) -> ShapedForm:
        if count > MAX_EXPONENT:
            raise ProofError(f"A power above {MAX_EXPONENT} is not multiplied out.")
        return reduce(lambda total, _: self.normal(total @ value), range(count), unit(value.size))

    def split_step(self, step: Term, most: int) -> tuple[Term, int]:
        """Return the step at which a sequence is a letter, and how many steps lead from there to this one."""
        weights = linear_form(step)
        ahead = int(weights.pop(ONE, 0))
        origin = self.origins[0] if weights == {self.time: 1} else 0
        origin = origin if origin <= ahead <= origin + most else ahead
        start = whole_sum((1, step), (1, number(origin - ahead)))
        if start is not s.INFINITY:
            if not self.is_whole(step):
                raise ProofError("A step is a whole number.")
            self.demand(self.number(start))
        return start, ahead - origin

    def _sequence(self, term: Term) -> ShapedForm | None:
        """Return a sum over an axis, or else a sum or an iteration as a letter and the steps that follow it."""
        if term.op == "sum" and (term.data or self._is_size(term.args[1])):
            index, count, body = term.args
            size, outer = self.size(count), self._ranges
            self._ranges = (*(pair for pair in outer if pair[0] is not index), (index, size))
            try:
                value = self.read(body)
            finally:
                self._ranges = outer
            if term.data:
                listing = ShapedForm(value.form.renamed({f"{OPEN}{index.data}": ROW}) * unit(size).form, (size, size))
                return listing if value.shape == SCALAR else None
            return ShapedForm(value.form.summed(f"{OPEN}{index.data}", size), value.shape)
        if term.op not in ("sum", "iterate") or term.free:
            return None
        index, *state, count, body = term.args
        start, ahead = self.split_step(count, MAX_UNROLLED)
        if not ahead and start is ZERO:
            return self.read(state[1] if state else s.zero(term))
        if ahead:
            step = whole_sum((1, count), (-1, ONE))
            before = Term(term.op, (index, *state, step, body), term.shape, whole=term.whole)
            latest = replaced(body, {index: step} | ({state[0]: before} if state else {}))
            return self.read(latest if state else s.add(before, latest))
        # Every step has a value if one has at an index of which only its range is known.
        holes = {bound: _hole(bound, bound.data) for bound in (index, *state[:1])}
        if any(s.mentions(body, hole) for hole in holes.values()):
            raise ProofError("Two nested sums share their index.")
        value = self.assuming(s.nonnegative(holes[index])).read(replaced(body, holes))
        key = (term.op, replaced(body, {bound: _hole(bound, None) for bound in holes}), *state[1:], start)
        return self.letter(key, term, kind="" if state else self.kind(value), shape=value.shape)


def _hole(bound: Term, depth: Hashable) -> Term:
    """Return a closed term that may have any value of a bound variable."""
    anything = Term("variable", shape=bound.shape, data=f"{HOLE} {bound.whole} {depth}")
    return Term("floor", (anything,), whole=True) if bound.whole else anything


def listed(extreme: Term) -> Term:
    """Return the diagonal matrix of the numbers that a minimum or a maximum is taken over."""
    return Term("sum", extreme.args, (extreme.args[1],) * 2, "as a diagonal")


def part_of_axis(length: Term, start: Term, stop: Term) -> Term:
    """Return the columns start, ..., stop - 1 of the identity."""
    return Term("range", (start, stop, length), (length, whole_sum((1, stop), (-1, start))))


def embeddings(stack: Term) -> list[Term]:
    """Return, for each part of a stack, the columns of the identity that put it in its place."""
    axis = 1 if stack.data else 0
    ends = [ZERO]
    for part in stack.args:
        ends.append(whole_sum((1, ends[-1]), (1, part.shape[axis] if len(part.shape) == len(stack.shape) else ONE)))
    return [part_of_axis(ends[-1], start, stop) for start, stop in pairwise(ends)]
