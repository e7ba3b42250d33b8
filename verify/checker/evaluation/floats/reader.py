"""The value of a term on a batch of instances. A subterm that occurs twice is evaluated once."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import reduce
from weakref import WeakKeyDictionary

import numpy as np

from numeric.batched import linalg
from numeric.batched.linalg import Flags, LeastSquares
from numeric.batched.scaled import Scaled, added
from symbolic.model import Floats
from verify.checker.language.domains import Domain
from verify.checker.language.terms import BINDERS, MOMENTS, Term, subterms

from . import binders
from . import functions as f
from .batch import FloatBatch, MissingKind, MissingValue
from .runs import FloatRuns
from .structure import gram_factor, is_diagonal, variables_in

_CONSTANTS: WeakKeyDictionary[Term, Scaled] = WeakKeyDictionary()
_DEEPEST = 60
_NO_NUMBERS = ("range", "scheme", "schedule", "steps", "run")


class EmptyAxisError(ArithmeticError):
    """A length in the claim is not positive on this batch."""


class FloatReader:
    """Evaluates terms on a batch. Rows without a value get NaN, and the batch notes why.

    Inside a binder, a reader of its own gives the bound variables their values, on a new first axis if they have many.
    """

    def __init__(
        self,
        batch: FloatBatch,
        variables: Mapping[str, Domain],
        places: Mapping[Term, str] | None = None,
        runs: FloatRuns | None = None,
    ) -> None:
        self.batch, self.effort, self.variables, self.places = batch, batch.effort, variables, places or {}
        self.runs = runs or FloatRuns()
        self.lead = 1
        """The most axes that a value has before its own."""
        self._outer: FloatReader | None = None
        self._bound: frozenset[Term] = frozenset()
        self._values: dict[Term, Scaled] = {}
        self._diagonals: dict[Term, Scaled] = {}
        self._singular_values: dict[Term, Scaled] = {}
        self._depth = 0

    def inside(self, values: dict[Term, Scaled], new_axes: int = 0) -> FloatReader:
        """Return the reader for the body of a binder."""
        inner = FloatReader(self.batch, self.variables, self.places, self.runs)
        inner._outer, inner._bound, inner._values, inner.lead = self, frozenset(values), values, self.lead + new_axes
        return inner

    def assign(self, name: str, value: Floats) -> None:
        """Give a variable a new value, and forget what depended on the old one."""
        self.batch.values[name] = value[: self.batch.count]
        for known in (self._values, self._diagonals, self._singular_values):
            for term in [term for term in known if name in variables_in(term)]:
                del known[term]
        self.runs.forget(name)

    def missing(self, value: Scaled, where: Flags, term: Term, reason: str, kind: MissingKind = "undefined") -> Scaled:
        """Return the value with NaN on these rows, and note the reason."""
        self.note(where, term, reason, kind)
        return f.without(value, where)

    def note(self, where: Flags, term: Term, reason: str, kind: MissingKind = "undefined") -> None:
        if where.any():
            place = self.places.get(term)
            self.batch.note(where, MissingValue(kind, f"{place}: {reason}" if place and kind != "skipped" else reason))

    def uniform(self, term: Term) -> int:
        """Return a whole number that a batch has to share. Rows on which it differs from the first are set aside."""
        values = self.value(term).floats.ravel()
        usable = values[np.abs(values) < 2**31]
        if not usable.size:
            raise EmptyAxisError
        if values.size > 1:
            self.batch.set_aside(values != usable[0])
        return int(usable[0])

    def shape(self, term: Term) -> tuple[int, ...]:
        lengths = tuple(map(self.uniform, term.shape))
        if min(lengths, default=1) < 1:
            raise EmptyAxisError
        return lengths

    def _owner(self, term: Term) -> FloatReader:
        reader = self
        while reader._outer is not None and reader._bound.isdisjoint(term.free):
            reader = reader._outer
        return reader

    def value(self, term: Term) -> Scaled:
        """Return the value of a number, a vector or a matrix."""
        if (known := self._values.get(term)) is not None:
            return known
        if (owner := self._owner(term)) is not self:
            return owner.value(term)
        if self._depth >= _DEEPEST:
            self._evaluate_upwards(term)
        self._depth += 1
        try:
            found = self._values[term] = self._evaluated(term)
        finally:
            self._depth -= 1
        self.effort.spend(5 if found.exponent is None else 20, found.mantissa.size)
        return found

    def _evaluate_upwards(self, root: Term) -> None:
        """A long sum is nested too deeply to recurse through."""
        depth, self._depth = self._depth, 0
        try:
            for term in subterms([root])[:-1]:
                if term.free <= root.free and term.op not in _NO_NUMBERS and term.op != "bound":
                    self.value(term)
        finally:
            self._depth = depth

    def _rounded(self, value: Scaled, term: Term) -> Scaled:
        """Perturb a new value where it has been rounded."""
        if not term.whole:
            self.effort.perturbed(value.mantissa, value.axes)
        return value

    def _evaluated(self, term: Term) -> Scaled:
        if term.op == "array" and not term.free and not variables_in(term):
            if term not in _CONSTANTS:
                _CONSTANTS[term] = self._without_rounding(term)
            return _CONSTANTS[term]
        if term.op in MOMENTS or term.op == "threshold":
            return self.runs.value(self, term)
        if term.op in BINDERS:
            return self._rounded(binders.value(self, term), term)
        if not term.args or term.op == "draw":
            return self._leaf(term)
        if term.op in ("T", "neg", "abs", "diag", "array", "stack", "entries", "min", "max", "floor", "ceil"):
            return self._without_rounding(term)
        if term.op in ("+", "-", "*", "/", "@", "//", "%", "outer", "hadamard", "kronecker"):
            return self._rounded(self._binary(term), term)
        if term.op in ("power", "sqrt", "exp", "log"):
            return self._rounded(self._function(term), term)
        return self._rounded(self._of_matrix(term), term)

    def _leaf(self, term: Term) -> Scaled:
        if term.value is not None:
            shift = term.value.numerator.bit_length() - term.value.denominator.bit_length()
            if abs(shift) > 100:
                return Scaled(
                    np.array([float(term.value * (term.value**0 * 2) ** -shift)]), 0, np.array([float(shift)])
                )
        if term.op in ("number", "rounded"):
            return Scaled(np.array([term.data], dtype=float), 0)
        if term.op == "zero":
            return Scaled(np.zeros((1, *self.shape(term))), len(term.shape))
        if term.op != "variable" or self.variables[term.name].kind == "mask":
            return self._diagonal_matrix(term)
        entries = self.batch.rows(term.name)
        return self._rounded(Scaled(entries, len(term.shape)), term)

    def _diagonal_matrix(self, term: Term) -> Scaled:
        entries = self.diagonal(term)
        self.effort.spend(1, entries.mantissa.size * entries.mantissa.shape[-1])
        return entries.mapped(linalg.diagonal_matrix, axes=2)

    def diagonal(self, term: Term) -> Scaled:
        """Return the diagonal of a square matrix, without forming the matrix where that can be helped."""
        if (owner := self._owner(term)) is not self:
            return owner.diagonal(term)
        if term not in self._diagonals:
            self._depth += 1
            try:
                found = self._diagonals[term] = self._diagonal(term)
            finally:
                self._depth -= 1
            self.effort.spend(4, found.mantissa.size)
        return self._diagonals[term]

    def _diagonal(self, term: Term) -> Scaled:
        match (
            term.op if (term not in self._values and self._depth < _DEEPEST / 2) or is_diagonal(term) else "",
            term.args,
        ):
            case "identity", _:
                return Scaled(np.ones((1, self.shape(term)[0])), 1)
            case "variable", _ if self.variables[term.name].kind == "mask":
                return Scaled(self.batch.rows(term.name), 1)
            case "draw", (step,):
                masks = self.batch.rows(term.name)
                return Scaled(f.picked(masks, np.nan_to_num(self.value(step).floats) % masks.shape[1], 1, 2), 1)
            case (("diag" | "T"), (inner,)):
                return self.diagonal(inner) if len(inner.shape) == 2 else self.value(inner)
            case (("+" | "-"), (left, right)):
                second = self.diagonal(right) if term.op == "+" else self.diagonal(right).mapped(np.negative)
                return self._rounded(added(self.diagonal(left), second), term)
            case (("*" | "outer"), (left, right)):
                one, other = (self.diagonal(part) if len(part.shape) == 2 else self.value(part) for part in term.args)
                return self._rounded(f.multiplied(one, other), term)
            case "@", (left, right) if is_diagonal(left) or is_diagonal(right):
                return self._rounded(f.multiplied(self.diagonal(left), self.diagonal(right)), term)
            case "@", (left, right):
                one, other = self.value(left), self.value(right)
                self.effort.spend(2, max(one.mantissa.size, other.mantissa.size))
                return self._rounded(one.times(other, lambda a, b: np.einsum("...ij,...ji->...i", a, b), 1), term)
        return self.value(term).mapped(linalg.diagonal, axes=1)

    def _without_rounding(self, term: Term) -> Scaled:
        if term.op == "entries":
            return self._entries(term)
        if term.op == "diag":
            return self._diagonal_matrix(term)
        first, *rest = parts = list(map(self.value, term.args))
        match term.op:
            case "T":
                return first.mapped(np.matrix_transpose)
            case "neg" | "abs":
                return first.mapped(np.negative if term.op == "neg" else np.abs)
            case "min" | "max":
                self.effort.spend(3 * len(parts), len(parts) * self.effort.rows)
                return reduce(lambda one, other: f.extreme(one, other, term.op == "max"), rest, first)
            case "floor" | "ceil":
                # A whole number that was rounded down is still that number.
                sign = 1 if term.op == "floor" else -1
                return Scaled(sign * np.floor(sign * first.floats + 1e-13 * np.abs(first.floats)), 0)
        axes, across = len(term.shape), term.op == "stack" and term.data == 1
        self.effort.spend(3 * len(parts))
        new_axis = -1 if across else -axes
        whole = [one if one.axes == axes else one.mapped(lambda a: np.expand_dims(a, new_axis), axes) for one in parts]
        joined = f.joined(whole, new_axis)
        return f.without(joined, np.isnan(joined.largest))

    def _entries(self, term: Term) -> Scaled:
        source, *picks = term.args
        is_on_diagonal = len(picks) == 2 and picks[0] is picks[1] and picks[0].op != "range"
        if is_on_diagonal and source.shape[0] is source.shape[1]:
            value, picks = self.diagonal(source), picks[:1]
        else:
            value = self.value(source)
        for after, pick in zip(range(len(picks) - 1, -1, -1), picks, strict=True):
            value = self._picked(value, pick, after, term)
        return value

    def _picked(self, value: Scaled, pick: Term, after: int, term: Term) -> Scaled:
        length = value.mantissa.shape[-after - 1]
        if pick.op == "range":
            start, stop = map(self.uniform, pick.args)
            if not 0 <= start < stop <= length:
                raise EmptyAxisError
            return value.mapped(lambda entries: entries[..., start:stop, :] if after else entries[..., start:stop])
        places = self.value(pick).floats
        is_outside = ~((-length <= places) & (places < length))
        found = value.mapped(lambda a: f.picked(a, np.where(is_outside, 0, places), after, value.axes), value.axes - 1)
        return self.missing(found, is_outside, term, "an index is out of range")

    def _binary(self, term: Term) -> Scaled:
        if term.op == "@":
            return self._product(*term.args)
        for sign in (1, -1) if term.op == "-" else ():
            if (distance := self.runs.distance(self, *term.args[::sign])) is not None:
                return distance if sign > 0 else distance.mapped(np.negative)
        left, right = map(self.value, term.args)
        if term.op == "-" and (is_zero := self.runs.cancelled(*term.args)) is not None:
            return added(left, right.mapped(np.negative)).mapped(lambda entries: entries * ~is_zero[:, None])
        match term.op:
            case "+":
                return added(left, right)
            case "-":
                return added(left, right.mapped(np.negative))
            case "*" | "hadamard":
                return f.multiplied(left, right)
            case "outer":
                self.effort.spend(1, left.mantissa.size * right.mantissa.shape[-1])
                return left.times(right, lambda one, other: one[..., None] * other[..., None, :], 2)
            case "kronecker":
                self.effort.spend(1, left.mantissa.size * math.prod(right.mantissa.shape[-2:]))
                return left.times(right, _kronecker, 2)
        right = self.missing(right, right.mantissa == 0, term, "it divides by zero")
        if term.op == "/":
            exponent = None if right.exponent is None else -right.exponent
            divisor = Scaled(f.spread(right.mantissa, left.axes), left.axes, exponent)
            return left.times(divisor, np.divide, left.axes)
        dividend = np.where(np.abs(left.floats) < f.LARGEST_WHOLE, left.floats, np.nan)
        return Scaled((np.floor_divide if term.op == "//" else np.mod)(dividend, right.floats), 0)

    def _product(self, left: Term, right: Term) -> Scaled:
        if is_diagonal(right):
            axes = len(left.shape)
            return self.value(left).times(
                self.diagonal(right), lambda a, b: a * (b[..., None, :] if axes > 1 else b), axes
            )
        if is_diagonal(left):
            axes = len(right.shape)
            return self.diagonal(left).times(self.value(right), lambda a, b: f.spread(a, axes - 1) * b, axes)
        one, other = self.value(left), self.value(right)
        lead = np.broadcast_shapes(one.mantissa.shape[: -one.axes], other.mantissa.shape[: -other.axes])
        rows, columns = one.mantissa.shape[-2] if one.axes > 1 else 1, other.mantissa.shape[-1] if other.axes > 1 else 1
        self.effort.products(math.prod(lead), rows, one.mantissa.shape[-1], columns + 2)
        return f.matrix_product(one, other)

    def _function(self, term: Term) -> Scaled:
        operand = self.value(term.args[0])
        exponent = self.value(term.args[1]).floats if term.op == "power" else np.full(1, 0.5)
        if operand.axes and term.op == "power" and not (exponent % 1 > 0).any():
            return self._whole_power(operand, exponent, term)

        def of_entries(value: Scaled) -> Scaled:
            self.effort.spend(15, 15 * max(value.mantissa.size, exponent.size))
            least = value.mantissa.min(axis=-1) if value.axes else value.mantissa
            if term.op == "exp":
                return f.exponential(value)
            if term.op == "log":
                self.note(least <= 0, term, "it takes the logarithm of a number that is not positive")
                return f.logarithm(value)
            self.note((least < 0) & (exponent % 1 > 0), term, "it takes a root of a negative number")
            has_zero = (value.mantissa == 0).any(axis=-1) if value.axes else least == 0
            return self.missing(f.power(value, exponent), has_zero & (exponent < 0), term, "it divides by zero")

        return self._through_eigenvalues(operand, of_entries, term) if operand.axes else of_entries(operand)

    def _through_eigenvalues(self, matrix: Scaled, function: Callable[[Scaled], Scaled], term: Term) -> Scaled:
        values, vectors = linalg.symmetric_eigenvectors(matrix.mantissa, self.effort)
        mapped = function(Scaled(f.snapped(values, self.effort), 1, matrix.exponent))
        found = mapped.mapped(lambda entries: (vectors * entries[..., None, :]) @ vectors.mT, axes=2)
        reason = "it takes a function of a matrix that is not symmetric"
        return self.missing(found, ~f.is_symmetric(matrix.mantissa), term, reason)

    def _whole_power(self, base: Scaled, exponents: Floats, term: Term) -> Scaled:
        if (exponents < 0).any():
            base = f.chosen(exponents < 0, self._inverse(base, term), base)
        return f.matrix_power(base, np.abs(exponents), self.effort)

    def _inverse(self, matrix: Scaled, term: Term) -> Scaled:
        # Rows and columns of very different sizes do not make a matrix singular.
        entries = matrix.mantissa
        scales = np.sqrt(np.abs(linalg.diagonal(entries)))
        scales = np.where((scales > 1e-9 * scales.max(axis=-1, keepdims=True)).all(axis=-1, keepdims=True), scales, 1)
        outer = scales[..., None] * scales[..., None, :]
        solver = LeastSquares(entries / outer, self.effort)
        found = matrix.mapped(lambda _: solver.inverse / outer, degree=-1)
        return self.missing(found, ~solver.is_injective, term, "it inverts a singular matrix")

    def _inverse_of_gram(self, factor: Scaled, is_of_columns: bool, term: Term) -> Scaled:
        """The factor shows the rank up to the square of the condition number at which its Gram matrix does."""
        solver = LeastSquares(factor.mantissa if is_of_columns else factor.mantissa.mT, self.effort)
        found = factor.mapped(lambda _: solver.inverse @ solver.inverse.mT, degree=-2)
        return self.missing(found, ~solver.is_injective & (term.op == "inverse"), term, "it inverts a singular matrix")

    def singular_values(self, term: Term) -> Scaled:
        """Return the singular values of a matrix, falling."""
        if (owner := self._owner(term)) is not self:
            return owner.singular_values(term)
        if term not in self._singular_values:
            self._singular_values[term] = self.value(term).mapped(lambda a: linalg.singular_values(a, self.effort), 1)
        return self._singular_values[term]

    def _eigenvalues(self, matrix: Term, term: Term) -> Scaled:
        if (factor := gram_factor(matrix)) is not None:
            # The factor's singular values keep twice the digits.
            squares = self.singular_values(factor).mapped(lambda values: values[..., ::-1] ** 2, degree=2)
            zeros = np.zeros((1, self.shape(matrix)[0] - squares.mantissa.shape[-1]))
            return (
                squares.mapped(lambda a: linalg.blocks([[zeros, a[..., None, :]]])[..., 0, :])
                if zeros.size
                else squares
            )
        if is_diagonal(matrix):
            return self.diagonal(matrix).mapped(np.sort)
        value = self.value(matrix)
        values, is_complex = f.real_eigenvalues(value.mantissa, self.effort)
        return self.missing(
            Scaled(values, 1, value.exponent), is_complex, term, "it orders eigenvalues that are not real"
        )

    def _of_matrix(self, term: Term) -> Scaled:
        [operand] = term.args
        match term.op:
            case "trace":
                return self.diagonal(operand).mapped(lambda entries: entries.sum(axis=-1), axes=0)
            case "norm" if len(operand.shape) == 1:
                return f.length(self.value(operand))
            case "norm" | "spectral_radius" if gram_factor(operand) is not None or is_diagonal(operand):
                return self._eigenvalues(operand, term).mapped(lambda values: np.abs(values).max(axis=-1), axes=0)
            case "norm":
                return self.singular_values(operand).mapped(lambda values: values[..., 0].copy(), axes=0)
            case "spectral_radius":
                return self.value(operand).mapped(lambda a: np.abs(linalg.eigenvalues(a, self.effort)).max(axis=-1), 0)
            case "inverse" | "pseudo_inverse" if (factor := gram_factor(operand)) is not None:
                return self._inverse_of_gram(self.value(factor), operand.args[1] is factor, term)
            case "inverse":
                return self._inverse(self.value(operand), term)
            case "pseudo_inverse":
                return self.value(operand).mapped(lambda a: LeastSquares(a, self.effort).inverse, degree=-1)
            case "eigenvalues":
                return self._eigenvalues(operand, term).mapped(np.copy)
            case "min_eigenvalue" | "max_eigenvalue":
                end = 0 if term.op == "min_eigenvalue" else -1
                return self._eigenvalues(operand, term).mapped(lambda values: values[..., end].copy(), axes=0)
        raise NotImplementedError(f"Floats have no reading of {term.op}.")


def _kronecker(left: Floats, right: Floats) -> Floats:
    products = left[..., :, None, :, None] * right[..., None, :, None, :]
    return products.reshape(*products.shape[:-4], left.shape[-2] * right.shape[-2], -1)
