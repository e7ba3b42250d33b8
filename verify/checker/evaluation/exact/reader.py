"""The value of any term on one instance, in fractions and intervals."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np
from flint import fmpq

from symbolic.intervals import balls
from symbolic.intervals.balls import ONE, ZERO, DomainError, Real
from symbolic.intervals.linalg import matrices, spectra
from symbolic.intervals.linalg.matrices import Reals
from symbolic.intervals.work import CALL, WorkBudget, of_fractions
from symbolic.model import InputError, PrecisionError
from verify.checker.evaluation.instance import completed, domain_of, exact_instance
from verify.checker.language.domains import Domain
from verify.checker.language.errors import ClaimError
from verify.checker.language.terms import BINDERS, COMPARATORS, MOMENTS, Term

from .comparisons import STRICT, ExactComparison, compared
from .errors import InstanceError, UndefinedTermError
from .operations import applied, cost, whole
from .rounded import enclosure
from .runs import ExactRuns

_GROWING = ("+", "-", "*", "/", "@", "power", "exp", "inverse", "pseudo_inverse", "hadamard", "sum", "expect")
_SPECTRAL = ("norm", "min_eigenvalue", "max_eigenvalue", "eigenvalues", "spectral_radius")
_MOST_TIDIED = 10_000


@dataclass(eq=False)
class Bindings:
    """The values of one binder's variables, and of the terms that hold them."""

    bound: frozenset[Term] = frozenset()
    known: dict[Term, Reals] = field(default_factory=dict)
    outer: Bindings | None = None

    def inner(self, values: dict[Term, Reals]) -> Bindings:
        return Bindings(frozenset(values), values, self)

    def owner(self, term: Term) -> Bindings:
        """Return the outermost scope that gives the term its value."""
        scope = self
        while scope.outer is not None and scope.bound.isdisjoint(term.free):
            scope = scope.outer
        return scope


class ExactReader:
    """Reads terms on one instance, each once. Use it within one `working_precision`, which its balls then have.

    A term without a value raises UndefinedTermError, which names its line if `places` has it.

    >>> from verify.checker.language.tracing import traced_value
    >>> ExactReader({"X": [[3], [4]]}).value(traced_value(lambda c: c.norm(c.X) / 2))
    5/2
    """

    def __init__(
        self, values: Mapping[str, object], places: Mapping[Term, str] | None = None, budget: WorkBudget | None = None
    ) -> None:
        self.instance, self.places, self.budget = exact_instance(values), places or {}, budget or WorkBudget()
        self.rounded: dict[float, None] = {}
        """The rounded floats that it has met."""
        self.used: dict[str, None] = {}
        """The names of the variables and of the members of sequences that it has read."""
        self.runs = ExactRuns(self.rounded, self.budget)
        self._root = Bindings()
        self._checked: set[tuple[str, Domain]] = set()
        self._comparisons: dict[Term, ExactComparison] = {}

    def admit(self, variables: Mapping[str, Domain]) -> None:
        """Fill in the sizes that the arrays show, and raise InstanceError for a value outside its domain."""
        self.instance = completed(self.instance, variables)
        for name in self.instance:
            if (domain := domain_of(name, variables)) is not None and (name, domain) not in self._checked:
                self._check(name, domain)
                self._checked.add((name, domain))

    def _check(self, name: str, domain: Domain) -> None:
        value, shape = np.asarray(self.instance[name]), tuple(map(self.integer, domain.axes))
        if value.shape[domain.kind == "masks" :] != shape:
            raise InstanceError(f"{name} has shape {value.shape}, but the claim needs {shape}.")
        if domain.kind == "integer":
            lows = [*([1] if domain.is_size else []), *([self.integer(domain.low)] if domain.low else [])]
            is_inside = value % 1 == 0 and all(value >= low for low in lows)
            is_inside = is_inside and (domain.high is None or value <= self.integer(domain.high))
        elif domain.kind in ("mask", "masks"):
            is_inside = np.all((value == 0) | (value == 1))
        else:
            is_inside = domain.kind == "real" or (
                np.all(value > 0) and (domain.kind == "positive" or np.all(value < 1))
            )
        if not is_inside:
            raise InstanceError(f"{name} is outside its range as a variable of kind {domain.kind}.")

    def value(self, term: Term) -> Real | Reals:
        """Return the value of a term that is no proposition: a fraction or a ball, or an array of them."""
        array = self.array(term)
        return array if array.ndim else array.item()

    def integer(self, term: Term) -> int:
        """Return the value of a whole term."""
        return self._whole(term, self._root)

    def _whole(self, term: Term, scope: Bindings) -> int:
        try:
            return whole(self.array(term, scope))
        except PrecisionError as error:
            raise UndefinedTermError(error, self.places.get(term, "")) from error

    def array(self, root: Term, scope: Bindings | None = None) -> Reals:
        """Return the value of a term as an array, which has no axes for a number."""
        scope = scope or self._root
        # A sum that Python wrote out is as deep as it is long, so this keeps its own stack.
        waiting = [root]
        while waiting:
            term = waiting[-1]
            known = scope.owner(term).known
            if term in known:
                waiting.pop()
            elif missing := [part for part in _operands(term) if part not in scope.owner(part).known]:
                waiting += reversed(missing)
            else:
                known[term] = self._located(term, scope)
        return scope.owner(root).known[root]

    def _located(self, term: Term, scope: Bindings) -> Reals:
        try:
            found = self._computed(term, scope)
            self.budget.spend(3 * of_fractions(found) if term.op in _GROWING else 0)
            is_tidied = term.op in _GROWING and found.size <= _MOST_TIDIED
            return matrices.mapped(balls.tidied, found) if is_tidied else found
        except (ClaimError, InstanceError):
            raise
        except InputError as error:
            raise UndefinedTermError(error, self.places.get(term, "")) from error

    def _computed(self, term: Term, scope: Bindings) -> Reals:
        match term.op:
            case "number":
                assert term.value is not None
                return _reals(term.value)
            case "rounded":
                assert isinstance(term.data, float)
                self.rounded[term.data] = None
                return np.array(enclosure(term.data))
            case "variable" | "draw":
                return self._variable(term, scope)
            case "identity" | "zero":
                shape = self._shape(term, scope)
                return matrices.identity(shape[0]) if term.op == "identity" else matrices.zeros(*shape)
            case "sum" | "min_over" | "max_over":
                return self._over(term, scope)
            case "expect":
                return self._expectation(term, scope)
            case "iterate":
                return self._iterated(term, scope)
            case op if op in MOMENTS or op == "threshold":
                return self._moment(term, scope)
        operands = [self.array(part, scope) for part in _operands(term)]
        if _operands(term) is not term.args:
            return self._shortened(term, operands, scope)
        self.budget.spend(cost(term, operands))
        return applied(term, operands)

    def _shortened(self, term: Term, operands: list[Reals], scope: Bindings) -> Reals:
        """Return a term without the value of its argument, which may be a large matrix or an irrational number."""
        if term.op == "power":
            return np.array(balls.power(self.square(term.args[0], scope), operands[-1].item() / 2))
        left, right = operands
        if term.op in ("trace", "diag"):
            self.budget.spend(2 * left.size + (len(left) ** 2 / CALL if term.op == "diag" else 0))
            diagonal = (left * right.T).sum(axis=1)
            return matrices.diagonal_matrix(diagonal) if term.op == "diag" else np.array(diagonal.sum())
        # A A^T has the eigenvalues of A^T A, and zeros.
        surplus = len(left) - len(right)
        factors = [right, left] if surplus > 0 else operands
        self.budget.spend(cost(term.args[0], factors))
        gram = matrices.product(*factors)
        self.budget.spend(cost(term, [gram]))
        spectrum = np.array([*[ZERO] * surplus, *spectra.eigenvalues(gram)])
        return spectrum if term.op == "eigenvalues" else np.array(spectrum[0 if term.op == "min_eigenvalue" else -1])

    def square(self, term: Term, scope: Bindings | None = None) -> Real:
        """Return the square of a number, which may be a fraction although the number is not."""
        number = self.array(term, scope).item()
        if isinstance(number, fmpq):
            return number * number
        match term.op, term.args:
            case "sqrt", (operand,):
                square: Real = self.array(operand, scope).item()
                return square
            case "norm", (operand,) if len(operand.shape) == 1 or not _is_gram(operand):
                return spectra.squared_norm(self.array(operand, scope))
            case (("*" | "/") as op, (left, right)):
                one, other = self.square(left, scope), self.square(right, scope)
                return one * other if op == "*" else balls.quotient(one, other)
        return balls.power(number, fmpq(2))

    def _shape(self, term: Term, scope: Bindings) -> list[int]:
        shape = [self._whole(size, scope) for size in term.shape]
        if min(shape, default=1) < 1:
            raise DomainError(f"it has an array of size {min(shape)}")
        self.budget.spend(np.prod(shape, dtype=float) / CALL)
        return shape

    def _variable(self, term: Term, scope: Bindings) -> Reals:
        name = term.name
        if term.op == "draw":
            step = self._whole(term.args[0], scope)
            name = f"{name}_{step}"
            if name not in self.instance:
                rows = np.asarray(self.instance.get(term.name, np.full((1, self._shape(term, scope)[0]), Fraction(1))))
                self.instance[name] = rows[step % len(rows)]
        if name not in self.instance:
            self._infer_size(name)
        self.used[name] = None
        value = _reals(self.instance[name])
        self.budget.spend(CALL + 2 * value.size)
        return matrices.diagonal_matrix(value) if value.ndim < len(term.shape) else value

    def _infer_size(self, name: str) -> None:
        if name not in ("n", "d") or np.ndim(self.instance.get("X", 0)) != 2:
            raise InstanceError(f"The claim needs a value for {name}.")
        self.instance[name] = np.shape(self.instance["X"])["nd".index(name)]

    def _indices(self, count: Term, scope: Bindings) -> Iterator[Reals]:
        length = self._whole(count, scope)
        self.budget.spend(CALL * max(0, min(length, 10**18)))
        return (np.array(fmpq(index)) for index in range(length))

    def _over(self, term: Term, scope: Bindings) -> Reals:
        index, count, body = term.args
        if (length := self._whole(count, scope)) < 1:
            if term.op != "sum":
                raise DomainError("it takes the least or the greatest of no numbers")
            return matrices.zeros(*self._shape(term, scope))
        if index not in body.free:
            return np.asarray(self.array(body, scope) * fmpq(length if term.op == "sum" else 1), dtype=object)
        values = (self.array(body, scope.inner({index: at})) for at in self._indices(count, scope))
        if term.op != "sum":
            return np.array((balls.least if term.op == "min_over" else balls.greatest)(part.item() for part in values))
        total = next(values)
        for value in values:
            self.budget.spend(CALL + total.size + of_fractions(total))
            total = matrices.mapped(balls.tidied, total + value)
        return total

    def _expectation(self, term: Term, scope: Bindings) -> Reals:
        # Summing over the draws serves any function of the mask, and shares nothing with the proofs.
        mask, probability, body = term.args
        size, p = self._shape(mask, scope)[0], self.array(probability, scope).item()
        if p < 0 or p > 1:
            raise DomainError("it keeps the entries of a mask with a probability outside [0, 1]")
        self.budget.spend(CALL * 2 ** min(size, 64))
        total = matrices.zeros()
        for draw in itertools.product((ZERO, ONE), repeat=size):
            kept = sum(draw, ZERO)
            if not (weight := balls.power(p, kept) * balls.power(1 - p, size - kept)) == 0:  # noqa: SIM201
                value = self.array(body, scope.inner({mask: matrices.diagonal_matrix(np.array(draw))}))
                total = np.asarray(total + value * weight, dtype=object)
        return total

    def _iterated(self, term: Term, scope: Bindings) -> Reals:
        step, state, start, count, body = term.args
        value = self.array(start, scope)
        for index in self._indices(count, scope):
            value = self.array(body, scope.inner({step: index, state: value}))
        return value

    def _moment(self, term: Term, scope: Bindings) -> Reals:
        run = term if term.op == "threshold" else term.args[0]
        owner = scope.owner(run)
        arguments = [self.array(part, scope) for part in term.args[1:]] if run is not term else []
        return self.runs.moment(
            term, arguments, owner, lambda part, at: self.array(part, owner.inner(at) if at else owner)
        )

    def truth(self, proposition: Term) -> bool | None:
        """Return whether a proposition holds, or None if intervals cannot tell.

        A part without a value does no harm where the other parts decide, as a false premise does.
        """
        op, parts = proposition.op, proposition.args
        if op in COMPARATORS:
            return self.comparison(proposition).holds
        if op in ("not", "iff"):
            truths = list(map(self.truth, parts))
            return None if None in truths else not truths[0] if op == "not" else truths[0] == truths[1]
        decisive = op != "and"
        found: bool | None = not decisive
        errors = []
        for part in (Term("not", parts[:1]), parts[1]) if op == "implies" else _flattened(proposition):
            try:
                if (truth := self.truth(part)) is decisive:
                    return decisive
                found = None if truth is None else found
            except UndefinedTermError as error:
                errors.append(error)
        if errors and found is not None:
            raise min(errors, key=lambda error: error.is_certain)
        return found

    def comparison(self, term: Term) -> ExactComparison:
        """Return how a comparison comes out."""
        if term not in self._comparisons:
            try:
                self._comparisons[term] = self._compared(term)
            except (ClaimError, InstanceError):
                raise
            except InputError as error:
                raise UndefinedTermError(error, self.places.get(term, "")) from error
        return self._comparisons[term]

    def _compared(self, term: Term) -> ExactComparison:
        left, right = map(self.array, term.args)
        self.budget.spend(cost(Term("eigenvalues") if term.op == "<<" else term, [left, right]))
        found = compared(term.op, left, right)
        if found.holds is None and term.args[0] is term.args[1]:
            return replace(found, holds=term.op not in STRICT, is_tie=True)
        if found.holds is None and not left.ndim and left.item() > 0 and right.item() > 0:
            squares = compared(term.op, *(np.array(self.square(side)) for side in term.args))
            return replace(found, holds=squares.holds) if squares.is_tie else found
        return found


def _reals(value: object) -> Reals:
    return np.asarray(np.frompyfunc(lambda entry: fmpq(entry.numerator, entry.denominator), 1, 1)(value), dtype=object)


def _is_gram(term: Term) -> bool:
    if term.op != "@" or len(term.shape) != 2:
        return False
    return any(one.op == "T" and one.args[0] is other for one, other in (term.args, term.args[::-1]))


def _operands(term: Term) -> tuple[Term, ...]:
    """Return the terms whose values are needed before that of this one."""
    if term.op in BINDERS or term.op in MOMENTS or term.op == "threshold":
        return ()
    if term.op in ("trace", "diag", *_SPECTRAL):
        inner = term.args[0]
        is_product = inner.op == "@" and len(inner.shape) == 2
        if is_product and (term.op not in _SPECTRAL or _is_gram(inner)):
            return inner.args
    if term.op == "power" and not term.shape and term.args[0].op in ("norm", "sqrt"):
        return (*term.args[:1], *term.args[1:])
    return term.args


def _flattened(proposition: Term) -> Iterator[Term]:
    """Yield the parts of an `and` or an `or`, which `&` and `|` nest as deep as there are parts."""
    waiting = [proposition]
    while waiting:
        if (part := waiting.pop()).op == proposition.op:
            waiting += reversed(part.args)
        else:
            yield part
