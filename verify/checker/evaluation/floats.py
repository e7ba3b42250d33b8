"""Claims in floating point, on the numeric route. Floats guide the search; they decide nothing."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

import numeric
from symbolic.model import Scheme, as_float, exact_number
from verify.checker.evaluation.arithmetic import STRICT, Comparator, Extreme, Outcome, Question
from verify.checker.language.errors import UndefinedError

from .approximate import ROUNDING, Approximate
from .concrete import ConcreteArithmetic

ENGINE_ERROR = 1e-13
THRESHOLD_ERROR = 1e-10
SINGULAR = 1e-13
RESOLVED = 1e3
"""A side counts as known when it is this many times its error."""


class FloatArithmetic(ConcreteArithmetic):
    def read(self, values: NDArray[Any]) -> Approximate:
        return Approximate(values.astype(np.float64)[()])

    def constant(self, value: Any) -> Approximate:
        is_plain = isinstance(value, int | float) and abs(value) < 1e300
        return Approximate(np.float64(value if is_plain else as_float(exact_number(value, "A number"), "A number")))

    def as_sympy(self, scalar: Approximate) -> sp.Expr:
        return exact_number(float(scalar.finite()), "A value")

    def plain(self, raw: Approximate) -> Any:
        return raw.finite().tolist()

    def shape(self, raw: Approximate) -> tuple[int, ...]:
        return tuple(raw.value.shape)

    def rearranged(self, function: Callable[..., Any], *arrays: Approximate) -> Approximate:
        return Approximate(function(*(part.value for part in arrays)), function(*(part.error for part in arrays)))

    def fractional_power(self, base: Approximate, exponent: Approximate) -> Approximate:
        if base.value < -base.error:
            raise UndefinedError("it takes a root of a negative number")
        if base.value <= base.error and exponent.value < 0:
            raise UndefinedError("it divides by zero")
        power = Approximate(abs(base.value), base.error) ** exponent.value
        return Approximate(power.value, power.error + power.value * exponent.error * abs(np.log(abs(base.value) or 1)))

    def function(self, name: str, scalar: Approximate) -> Approximate:
        if name == "sqrt":
            return self.fractional_power(scalar, self.constant(0.5))
        if name == "abs":
            return Approximate(abs(scalar.value), scalar.error)
        if name == "exp":
            return Approximate(np.exp(scalar.value), np.exp(scalar.value) * np.expm1(scalar.error))
        if scalar.value <= scalar.error:
            raise UndefinedError("it takes the logarithm of a number that is not positive")
        return Approximate(np.log(scalar.value), scalar.error / (scalar.value - scalar.error))

    def greatest(self, scalars: Sequence[Approximate]) -> Approximate:
        top = max(scalar.finite() for scalar in scalars)
        return Approximate(top, max(scalar.value + scalar.error - top for scalar in scalars))

    def norm(self, array: Approximate) -> Approximate:
        entries = array.finite()
        # hypot does not underflow on squaring, which a mean after many steps would.
        size = np.float64(math.hypot(*entries)) if entries.ndim == 1 else np.linalg.svd(entries, compute_uv=False)[0]
        return Approximate(size, array.total_error + len(entries) * ROUNDING * size)

    def eigenvalue(self, matrix: Approximate, which: Extreme) -> Approximate:
        entries = matrix.finite()
        error = matrix.total_error + len(entries) * ROUNDING * np.abs(entries).max()
        if (np.abs(entries - entries.T) <= 2 * error).all():
            values = np.linalg.eigvalsh(entries)
        else:
            values, error = np.linalg.eigvals(entries), RESOLVED * error
            if which != "radius" and (np.abs(values.imag) > error).any():
                raise UndefinedError("it orders eigenvalues that are not real")
        extreme = np.abs(values).max() if which == "radius" else (np.min if which == "least" else np.max)(values.real)
        return Approximate(extreme, error)

    def inverse(self, matrix: Approximate) -> Approximate:
        inverse, rank = _pseudo_inverse(matrix)
        if rank < len(matrix.value):
            raise UndefinedError("it inverts a singular matrix")
        return inverse

    def pseudo_inverse(self, matrix: Approximate) -> Approximate:
        return _pseudo_inverse(matrix)[0]

    def moment(self, question: Question, name: str, *arguments: Any) -> Approximate:
        solved: _Solved = self.solved(question, _Solved)
        found = getattr(solved.moments, name)
        given = [part.finite() if isinstance(part, Approximate) else part for part in arguments]
        value = np.asarray(found(*given) if callable(found) else found)
        if name == "operator":
            error = solved.moments.operator(np.eye(len(value))) * arguments[0].total_error
            return Approximate(value, np.full(value.shape, np.abs(error + ENGINE_ERROR * np.abs(value)).max()))
        return Approximate(value, np.full(value.shape, solved.error(name, np.abs(value).max(), *given)))

    def threshold(self, X: Approximate, scheme: Scheme) -> Approximate:
        rows = self.plain(X)
        step = np.float64(self.remembered((rows, scheme), lambda: numeric.max_step(X.value, scheme, checked=False)))
        return Approximate(step, THRESHOLD_ERROR * step)

    def compare(self, operator: Comparator, left: Approximate, right: Approximate) -> Outcome:
        difference = left - right
        difference.finite()
        if operator == "<<":
            return self._semidefinite(left, right)
        if operator in ("==", "!="):
            gap, size = np.abs(difference.value), np.abs(left.value).max() + np.abs(right.value).max()
            excess = float((gap - difference.error).max() / (size + np.max(difference.error) or 1))
            if operator == "==":
                return Outcome(False if excess > 0 else None, excess)
            return Outcome(True if excess > 0 else None, -max(excess, 0))
        return _ordered(operator, left, right)

    def _semidefinite(self, left: Approximate, right: Approximate) -> Outcome:
        low, high = (self.rearranged(lambda entries: (entries + entries.T) / 2, side) for side in (left, right))
        gap = self.eigenvalue(low - high, "greatest")
        scales, axes = np.linalg.eigh(high.value)
        if scales[0] > RESOLVED * gap.error:
            whitening = axes / np.sqrt(scales)
            ratio = np.linalg.eigvalsh(whitening.T @ low.value @ whitening)[-1]
            return _ordered("<=", Approximate(ratio, gap.error * (1 + abs(ratio)) / scales[0]), self.constant(1))
        return _ordered("<=", gap, self.constant(0))


def _ordered(operator: Comparator, left: Approximate, right: Approximate) -> Outcome:
    gap, error = left.value - right.value, left.error + right.error
    if not error:
        return Outcome(operator not in STRICT)
    # Against a plain zero the error is the only record of how large the terms were.
    size = abs(left.value) + abs(right.value) + error if left.error and right.error else error / ROUNDING
    is_resolved = right.value > RESOLVED * right.error and left.value > RESOLVED * left.error
    return Outcome(
        holds=None if abs(gap) <= error else bool(gap < 0),
        excess=float(max(-1, min(1, (gap - error) / size))),
        ratio=float((left.value - left.error) / (right.value + right.error)) if is_resolved else None,
    )


def _pseudo_inverse(matrix: Approximate) -> tuple[Approximate, int]:
    left, values, right = np.linalg.svd(matrix.finite(), full_matrices=False)
    kept = values > max(SINGULAR * values[0], 2 * matrix.total_error)
    inverse = (right[kept].T / values[kept]) @ left[:, kept].T
    error = (matrix.total_error + 4 * ROUNDING * values[0]) / values[kept].min(initial=np.inf) ** 2
    return Approximate(inverse, np.full(inverse.shape, 2 * error)), int(kept.sum())


class _Solved:
    """The numeric moments of one question, and a cautious guess at their rounding errors."""

    def __init__(self, X: Any, y: Any, scheme: Any, alpha: Any, beta0: Any) -> None:
        self.X, self.y, self.beta0 = np.array(X), y, beta0
        self.moments = numeric.moments(self.X, y, scheme, alpha, beta0, checked=False)

    @cached_property
    def _scales(self) -> tuple[float, float, float]:
        """The condition number of X, the size of the coefficients, and the size of the response."""
        values = np.linalg.svd(self.X, compute_uv=False)
        least = values[values > SINGULAR * values[0]].min(initial=values[0] or 1)
        if isinstance(self.y, list):
            response = np.abs(self.y).max()
        else:
            response = values[0] * np.abs(self.y.beta_star.floats).max() + float(self.y.sigma)
        start = self.beta0 if isinstance(self.beta0, list) else self.beta0.mean.floats
        return max(1, values[0] / least), np.abs(start).max() + response / least, response

    def error(self, name: str, size: float, k: int = 0) -> float:
        """Return the error of an entry of the moment `name`, whose largest entry has this size."""
        condition, coefficients, response = self._scales
        relative = ENGINE_ERROR * (condition + k / 10)
        if name in ("mean", "target"):
            return relative * (size + coefficients)
        if name == "cross_moment":
            return relative * (size + coefficients * response)
        if name in ("fixed_point", "limit", "scaled_limit"):
            relative *= 10 * condition
        return relative * (size + coefficients * (math.sqrt(size) + relative * coefficients))
