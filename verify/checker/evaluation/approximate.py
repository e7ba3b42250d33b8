"""Floats that carry an estimate of their error, so that the search does not chase rounding."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from verify.checker.language.errors import FloatRangeError, UndefinedError

ROUNDING = 2 * float(np.finfo(float).eps)


class Approximate:
    """A number or array `value`, believed to be within `error` of the truth in each entry.

    >>> difference = Approximate(0.1) + Approximate(0.2) - Approximate(0.3)
    >>> 0 < difference.value < difference.error
    True
    """

    __slots__ = ("error", "value")

    def __init__(self, value: Any, error: Any = 0.0) -> None:
        self.value = value
        self.error = error + ROUNDING * abs(value)

    def __add__(self, other: Approximate) -> Approximate:
        return Approximate(self.value + other.value, self.error + other.error)

    def __sub__(self, other: Approximate) -> Approximate:
        return Approximate(self.value - other.value, self.error + other.error)

    def __neg__(self) -> Approximate:
        return Approximate(-self.value, self.error)

    def __mul__(self, other: Approximate) -> Approximate:
        error = abs(self.value) * other.error + self.error * (abs(other.value) + other.error)
        return Approximate(self.value * other.value, error)

    def __matmul__(self, other: Approximate) -> Approximate:
        error = abs(self.value) @ other.error + self.error @ (abs(other.value) + other.error)
        return Approximate(self.value @ other.value, error)

    def __truediv__(self, other: Approximate) -> Approximate:
        least = abs(other.value) - other.error
        if not least > 0:
            raise UndefinedError("it divides by zero")
        quotient = self.value / other.value
        return Approximate(quotient, (self.error + abs(quotient) * other.error) / least)

    def __pow__(self, exponent: float) -> Approximate:
        size = np.float64(abs(self.value))
        error = abs((size + self.error) ** exponent - size**exponent)
        return Approximate(np.float64(self.value) ** exponent, error)

    @property
    def total_error(self) -> float:
        """A bound on the norm of the error."""
        # A sum of squares would underflow to zero at a late step, and make rounding look like a violation.
        return math.hypot(*np.ravel(self.error).tolist())

    def finite(self) -> Any:
        """Return the value, unless it has left the range of floats."""
        if not np.isfinite(self.error).all():
            raise FloatRangeError("it overflows in floating point")
        return self.value
