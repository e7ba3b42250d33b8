"""Claims as matrix formulas in which every entry, and perhaps every size, is a symbol. Only this can prove."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

import sympy as sp

import symbolic
from symbolic.model import Diag, LinearModel, Mask, RandomStart, exact_number
from verify.checker.evaluation.arithmetic import VECTORS, ClaimArithmetic, Question, was_rounded
from verify.checker.evaluation.instance import Domain

from .induction import SymbolicMoments

_SHORT_MOMENTS = ("target", "target_covariance", "mean", "second_moment", "cross_moment", "covariance")
"""With every entry a symbol, these are affordable up to step 1. A limit is not."""


class NoFormulaError(Exception):
    """The claim uses something that the normal form cannot express."""


@dataclass(frozen=True)
class SymbolicValue:
    """A SymPy scalar or matrix. A vector is held as a column."""

    expression: sp.Expr
    dimensions: int = 0

    def __add__(self, other: SymbolicValue) -> SymbolicValue:
        return SymbolicValue(self.expression + other.expression, self.dimensions)

    def __sub__(self, other: SymbolicValue) -> SymbolicValue:
        return self + -other

    def __neg__(self) -> SymbolicValue:
        return SymbolicValue(-self.expression, self.dimensions)

    def __mul__(self, other: SymbolicValue) -> SymbolicValue:
        if self.dimensions and other.dimensions:
            return SymbolicValue(sp.HadamardProduct(self.expression, other.expression), self.dimensions)
        return SymbolicValue(self.expression * other.expression, self.dimensions + other.dimensions)

    def __truediv__(self, other: SymbolicValue) -> SymbolicValue:
        return self * SymbolicValue(1 / other.expression)

    def __matmul__(self, other: SymbolicValue) -> SymbolicValue:
        if self.dimensions == 2:
            return SymbolicValue(self.expression * other.expression, other.dimensions)
        product = other.expression.T * self.expression
        return SymbolicValue(product, 1) if other.dimensions == 2 else SymbolicValue(sp.Trace(product))


@dataclass(frozen=True)
class _AnyLength:
    """The length of an axis of any size. It may equal any other, so a claim that branches on that has no proof."""

    symbol: sp.Expr

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _AnyLength) or self.symbol != other.symbol:
            raise NoFormulaError
        return True


def _no_formula(*_: Any, **__: Any) -> NoReturn:
    raise NoFormulaError


class FormulaArithmetic(ClaimArithmetic):
    """With `sizes`, n and d are those numbers; otherwise they are symbols too."""

    stack = kronecker = function = greatest = eigenvalue = pseudo_inverse = threshold = compare = _no_formula

    def __init__(self, sizes: Mapping[str, int] | None = None) -> None:
        self._sizes = sizes
        self._expectations = 0
        self.inverts = False
        self._runs: dict[Question, Any] = {}

    @property
    def uses_moments(self) -> bool:
        return bool(self._runs)

    def size(self, axis: str | int) -> Any:
        if isinstance(axis, int):
            return axis
        return SymbolicValue(sp.Symbol(f"size {axis}", positive=True)) if self._sizes is None else self._sizes[axis]

    def _length(self, axis: str | int) -> Any:
        size = self.size(axis)
        return size.expression if isinstance(size, SymbolicValue) else size

    def variable(self, name: str, domain: Domain) -> SymbolicValue:
        # The prefix keeps a user's names apart from the letters of the recursions.
        name, lengths = f"variable {name}", [self._length(axis) for axis in domain.axes]
        if domain.kind == "mask":
            return SymbolicValue(Mask(lengths[0], sp.Symbol(f"p_{name}", positive=True), f"draw {name}"), 2)
        if lengths:
            return SymbolicValue(sp.MatrixSymbol(name, *(*lengths, 1)[:2]), len(lengths))
        if domain.kind == "integer":
            return SymbolicValue(sp.Symbol(name, integer=True))
        return SymbolicValue(sp.Symbol(name, real=True) if domain.kind == "real" else sp.Symbol(name, positive=True))

    def response(self, X: SymbolicValue) -> SymbolicValue:
        return self.variable("y", Domain("real", ("n",)))

    def constant(self, value: Any) -> SymbolicValue:
        return _no_formula() if was_rounded(value) else SymbolicValue(exact_number(value, "A number"))

    def as_sympy(self, scalar: SymbolicValue) -> sp.Expr:
        return scalar.expression

    def shape(self, raw: SymbolicValue) -> tuple[Any, ...]:
        lengths = raw.expression.shape[: raw.dimensions] if raw.dimensions else ()
        return tuple(_AnyLength(length) if sp.sympify(length).free_symbols else length for length in lengths)

    def identity(self, size: Any) -> SymbolicValue:
        return SymbolicValue(sp.Identity(size.expression if isinstance(size, SymbolicValue) else size), 2)

    def transpose(self, matrix: SymbolicValue) -> SymbolicValue:
        return SymbolicValue(matrix.expression.T, 2)

    def trace(self, matrix: SymbolicValue) -> SymbolicValue:
        return SymbolicValue(sp.Trace(matrix.expression))

    def diag(self, matrix: SymbolicValue) -> SymbolicValue:
        return SymbolicValue(Diag(matrix.expression), 2)

    def outer(self, left: SymbolicValue, right: SymbolicValue) -> SymbolicValue:
        return SymbolicValue(left.expression * right.expression.T, 2)

    def entries(self, array: SymbolicValue, index: Any) -> SymbolicValue:
        if self._sizes is None or len(index) != array.dimensions or any(isinstance(part, slice) for part in index):
            raise NoFormulaError
        return SymbolicValue(sp.ImmutableMatrix(array.expression)[(*index, 0)[:2]])

    def power(self, base: SymbolicValue, exponent: SymbolicValue | int) -> SymbolicValue:
        # SymPy simplifies other powers as if they were complex.
        if not isinstance(exponent, int):
            raise NoFormulaError
        self.inverts |= exponent < 0
        return SymbolicValue(base.expression**exponent, base.dimensions)

    def norm(self, array: SymbolicValue) -> SymbolicValue:
        return SymbolicValue(sp.sqrt((array @ array).expression)) if array.dimensions == 1 else _no_formula()

    def inverse(self, matrix: SymbolicValue) -> SymbolicValue:
        self.inverts = True
        return SymbolicValue(sp.Inverse(matrix.expression), 2)

    def expect(
        self, function: Callable[[SymbolicValue], SymbolicValue], axis: str | int, p: SymbolicValue
    ) -> SymbolicValue:
        self._expectations += 1
        mask = Mask(self._length(axis), p.expression, f"mean {self._expectations}")
        value = function(SymbolicValue(mask, 2))
        # `expectation` averages over every mask, so the others pass through it as fixed diagonal matrices.
        others = value.expression.atoms(Mask) - {mask}
        held = {other: sp.MatrixSymbol(f"held {other.name}", *other.shape) for other in others}
        mean = symbolic.expectation(value.expression.xreplace({other: Diag(held[other]) for other in others}))
        return SymbolicValue(mean.xreplace({symbol: other for other, symbol in held.items()}), value.dimensions)

    def moment(self, question: Question, name: str, *arguments: Any) -> SymbolicValue:
        if self._sizes is not None and (name not in _SHORT_MOMENTS or arguments not in ((), (0,), (1,))):
            raise NoFormulaError
        if question not in self._runs:
            self._runs[question] = self._solved(question, len(self._runs))
        found = getattr(self._runs[question], name)
        given = [part.expression if isinstance(part, SymbolicValue) else part for part in arguments]
        return SymbolicValue(sp.sympify(found(*given) if callable(found) else found), 1 if name in VECTORS else 2)

    def _solved(self, question: Question, index: int) -> Any:
        if callable(question.alpha) or callable(question.scheme):
            raise NoFormulaError
        X, response, alpha, beta0 = (
            part.expression for part in (question.X, question.response, question.alpha, question.beta0)
        )
        sigma, covariance = (part and part.expression for part in (question.sigma, question.start_covariance))
        if self._sizes is None:
            return SymbolicMoments(X, response, sigma, question.scheme, alpha, beta0, covariance, index)
        y = response if sigma is None else LinearModel(response, sigma)
        return symbolic.moments(
            X, y, question.scheme, alpha, beta0 if covariance is None else RandomStart(beta0, covariance)
        )
