"""Claims in exact and interval arithmetic, on the symbolic route. Only this can refute."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, ctx, fmpq
from numpy.typing import NDArray

import symbolic
import symbolic.exact
from symbolic.model import Numbers, Scheme, UnstableStepError, exact_number
from verify.checker.evaluation.arithmetic import (
    STRICT,
    VECTORS,
    WRITTEN_DIGITS,
    Comparator,
    Extreme,
    Outcome,
    Question,
    Raw,
    was_rounded,
)
from verify.checker.language.errors import UndefinedError

from . import balls
from .balls import Real, Reals
from .concrete import ConcreteArithmetic

MOST_BALLS = 6
"""The engine's work grows exponentially with the irrational numbers that it is given, as each is a symbol to it."""


class ExactArithmetic(ConcreteArithmetic):
    """Numbers are `fmpq` or `arb`, and arrays hold them. Balls have the precision of FLINT's context."""

    def __init__(self) -> None:
        super().__init__()
        self._balls: dict[sp.Symbol, arb] = {}

    def read(self, values: NDArray[Any]) -> Raw:
        return np.frompyfunc(lambda entry: fmpq(entry.numerator, entry.denominator), 1, 1)(values)

    def constant(self, value: Any) -> Real:
        number = balls.from_sympy(exact_number(value, "A number"), {})
        return arb(number) * arb(1, 10.0**-WRITTEN_DIGITS) if was_rounded(value) else number

    def as_sympy(self, scalar: Real) -> sp.Expr:
        if isinstance(scalar, fmpq):
            return sp.Rational(int(scalar.p), int(scalar.q))
        # The engine works with a symbol, whose ball is put in afterwards.
        for symbol, ball in self._balls.items():
            if ball.mid() == scalar.mid() and ball.rad() == scalar.rad():
                return symbol
        if len(self._balls) == MOST_BALLS:
            raise UndefinedError(f"its design, steps and scheme hold more than {MOST_BALLS} irrational numbers")
        symbol = sp.Dummy(positive=True) if scalar > 0 else sp.Dummy(real=True)
        self._balls[symbol] = scalar
        return symbol

    def plain(self, raw: Raw) -> Any:
        return np.asarray(np.frompyfunc(self.as_sympy, 1, 1)(raw)).tolist()

    def shape(self, raw: Raw) -> tuple[int, ...]:
        return raw.shape if isinstance(raw, np.ndarray) else ()

    def rearranged(self, function: Callable[..., Any], *arrays: Raw) -> Raw:
        return function(*arrays)

    def fractional_power(self, base: Real, exponent: Real) -> Real:
        return balls.power(base, exponent)

    def function(self, name: str, scalar: Real) -> Real:
        if name == "sqrt":
            return balls.power(scalar, fmpq(1, 2))
        if name == "abs":
            return balls.magnitude(scalar)
        if name == "exp":
            return fmpq(1) if scalar == 0 else arb(scalar).exp()
        if balls.sign(scalar) != 1:
            raise UndefinedError("it takes the logarithm of a number that is not positive")
        return fmpq(0) if scalar == 1 else arb(scalar).log()

    def greatest(self, scalars: Sequence[Real]) -> Real:
        return balls.greatest(scalars)

    def norm(self, array: Reals) -> Real:
        return balls.norm(array)

    def eigenvalue(self, matrix: Reals, which: Extreme) -> Real:
        return balls.eigenvalue(matrix, which)

    def inverse(self, matrix: Reals) -> Reals:
        return balls.inverse(matrix)

    def pseudo_inverse(self, matrix: Reals) -> Reals:
        return balls.pseudo_inverse(matrix)

    def moment(self, question: Question, name: str, *arguments: Any) -> Reals:
        moments = self.solved(question, symbolic.moments)
        found = getattr(moments, name)
        if not balls.is_rational(question.X) and balls.sign(self._least_singular_square(question.X)) != 1:
            raise UndefinedError("its design is irrational and may be singular")
        given = [sp.Matrix(self.plain(part)) if isinstance(part, np.ndarray) else part for part in arguments]
        matrix = found(*given) if callable(found) else found
        if name in ("limit", "scaled_limit") and self._balls:
            self._demand_stability(question)
        entries = self._values(matrix)
        steps = range(next((part for part in arguments if isinstance(part, int)), 0))
        settings = [list(map(one, steps)) if callable(one) else one for one in (question.scheme, question.alpha)]
        if _holds_rounding(settings):
            # A moment that cancels to zero keeps the rounding of the terms that it came from.
            terms = _largest([*self._values(moments.target).flat, *question.beta0, *question.response, fmpq(1)])
            entries = _blurred(entries, terms if name in VECTORS else terms**2)
        return entries[:, 0] if name in VECTORS else entries

    def _values(self, matrix: sp.Matrix) -> Reals:
        return np.array([[balls.from_sympy(entry, self._balls) for entry in row] for row in matrix.tolist()])

    def _least_singular_square(self, X: Reals) -> Real:
        return balls.eigenvalue(X.T @ X, "least")

    def _demand_stability(self, question: Question) -> None:
        """The engine cannot see whether a step is stable when a symbol stands in for it."""
        order = balls.sign(self.threshold(question.X, question.scheme) - question.alpha)
        if order is None:
            raise UndefinedError("its step cannot be told from the threshold")
        if order < 1:
            raise UnstableStepError("limit() needs a step below the threshold.")

    def threshold(self, X: Reals, scheme: Scheme) -> Real:
        rows = self.plain(X)
        root = self.remembered((rows, scheme), lambda: symbolic.exact.threshold(rows, scheme))
        if not root.is_finite:
            raise UndefinedError("its threshold is infinite")
        step = root.ball() if root.rational is None else balls.from_sympy(root.rational, {})
        return _blurred(np.array([step]), step)[0] if _holds_rounding(scheme) else step

    def compare(self, operator: Comparator, left: Raw, right: Raw) -> Outcome:
        if operator == "<<":
            gap = left - right
            return _ordered("<=", balls.eigenvalue(gap + gap.T, "greatest"), fmpq(0))
        if operator in ("<", "<="):
            return _ordered(operator, left, right)
        parts = [_ordered("<=", *pair) for pair in zip(np.ravel(left), np.ravel(right), strict=True)]
        signs = {balls.sign(entry) for entry in np.ravel(left - right)}
        if signs & {-1, 1} or None not in signs:
            return Outcome((signs == {0}) == (operator == "=="))
        return Outcome(None, blurred=any(part.blurred for part in parts))

    def decide(self, operator: Comparator, holds: bool | None) -> bool:
        if holds is None:
            raise UndefinedError("it branches on a comparison that intervals cannot settle")
        return holds


def _holds_rounding(setting: Any) -> bool:
    """Whether a scheme or a step holds a float such as Python's 1/3, which the engine takes for a long decimal."""
    if isinstance(setting, sp.Rational):
        return was_rounded(float(setting)) and exact_number(float(setting), "A number") == setting
    if isinstance(setting, Numbers):
        return _holds_rounding(list(setting.exact.flat))
    if isinstance(setting, Scheme):
        return _holds_rounding(list(getattr(setting, "__dict__", {}).values()))
    return any(map(_holds_rounding, setting)) if isinstance(setting, list | tuple) else was_rounded(setting)


def _largest(numbers: Sequence[Real]) -> Real:
    return balls.greatest([abs(number) for number in numbers])


def _blurred(entries: Reals, terms: Real) -> Reals:
    """Return what the engine computed from rounded floats, less two digits, since a limit can magnify their error."""
    largest = _largest([*entries.flat, terms])
    return np.asarray(entries + arb(largest) * arb(0, 10.0 ** (2 - WRITTEN_DIGITS)))


def _ordered(operator: Comparator, left: Real, right: Real) -> Outcome:
    order = balls.sign(left - right)
    ratio = float(arb(left / right).mid()) if right > 0 else None
    if order == -1 and ratio == 1:
        ratio = math.nextafter(1, 0)
    if order is not None:
        return Outcome(order < 0 or (order == 0 and operator not in STRICT), ratio=ratio)
    width, size = arb(left - right).rad(), arb(left).abs_lower() + arb(right).abs_lower()
    is_tie = width <= size * 10.0 ** (3 - WRITTEN_DIGITS) or width < arb(2) ** (-ctx.prec // 4)
    return Outcome(None, ratio=ratio if is_tie else None, blurred=not is_tie)
