"""Honest digits: an answer is given only once runs with different rounding errors agree on it."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache

import flint
import mpmath
import numpy as np

from symbolic.model import LimitError, PrecisionError, whole_number, working_precision

from .linalg.arithmetic import Arithmetic, Float64
from .linalg.arrays import Array, Scalar, largest, to_floats
from .linalg.design import Design
from .linalg.krylov import Stalled
from .linalg.multiprecision import Multiprecision
from .step.epochs import TooManyOrders

MAX_DIGITS = 10_000
PLAIN, *_PERTURBED = Float64(), Float64(seed=1), Float64(seed=2)

_CHEAP_ENTRIES, _CHEAP_COLUMNS = 400, 8
_SMALL_ENTRIES, _SMALL_COLUMNS = 2000, 15
_SMALL_TOLERANCE, _LARGE_TOLERANCE = 1e-10, 1e-8
_SMALL_LAST_RESORT, _LARGE_LAST_RESORT = 3e-8, 3e-7
"""What passes where more bits cannot be had. Perturbed runs differ by about 64 times the error."""
_LARGE_FLOOR = 1e-2
_BITS_FOR_ZERO = 1150
"""A value that still looks like rounding error at this many extra bits is zero; float64 ends at 2⁻¹⁰⁷⁴."""
_WORK_UNASKED, _WORK_FOR_DIGITS, _WORK_FOR_ZERO = 2e7, 4e8, 3e5

Computation = Callable[[Arithmetic], Array]
_multiprecision = cache(Multiprecision)


class Precision:
    """The policy that picks arithmetics for an answer: checked float64, `digits` digits, or one unchecked pass."""

    def __init__(self, design: Design, digits: object, checked: bool) -> None:
        self.digits = None if digits is None else whole_number(digits, "digits", minimum=1)
        self._design, self.checked = design, checked
        self._small = design.n * design.d <= _SMALL_ENTRIES and design.d <= _SMALL_COLUMNS
        self._cheap = design.n * design.d <= _CHEAP_ENTRIES and design.d <= _CHEAP_COLUMNS
        self._first_bits = 128 if self.digits is None else math.ceil(self.digits * math.log2(10)) + 64
        self.last: Arithmetic = PLAIN
        """The arithmetic that the latest answer came from."""
        if self.digits is not None and (self.digits > MAX_DIGITS or not self._affordable(self._first_bits + 64)):
            raise LimitError(
                f"digits={self.digits} is too much work for X of shape ({design.n}, {design.d}); the most for any X is "
                f"{MAX_DIGITS:,}. Ask for fewer, or leave digits out for float64."
            )

    def _work(self, bits: int) -> float:
        n, d = self._design.n, self._design.d
        return (
            (n * d * (20 + d) + 5 * d**3) * _multiprecision(bits, False).slowdown / _multiprecision(128, False).slowdown
        )

    def _affordable(self, bits: int) -> bool:
        most = _WORK_UNASKED if self.digits is None else _WORK_FOR_DIGITS
        return bits <= 16 * (self._first_bits + _BITS_FOR_ZERO) and self._work(bits) <= most

    def answer(
        self,
        what: str,
        compute: Computation,
        *,
        is_moment: bool = False,
        sign_only: bool = False,
        trusted: Callable[[], bool] = bool,
        negligible: Callable[[], float] = float,
        large_tolerance: float = _LARGE_TOLERANCE,
        too_near_threshold: Callable[[], bool] = bool,
    ) -> Array:
        """Return what `compute` gives, as floats or mpmath numbers, or raise PrecisionError.

        Entry (i, j) of a second moment (`is_moment`) is judged beside entries (i, i) and (j, j). A large problem is
        computed once if it is `trusted`; if it has no affordable check, errors up to `negligible` pass. One that is
        `too_near_threshold` gets no more bits, since they would take long and alpha is easily moved.
        """
        if self.digits is not None:
            return self.export(self._raise_precision(what, compute, is_moment, sign_only))
        if self.checked and self._cheap and self._design.is_graded:
            # A sum that swallows a tiny term rounds alike in every perturbed run, so they could agree and be wrong.
            with suppress(PrecisionError, LimitError, TooManyOrders):
                return self.export(self._raise_precision(what, compute, is_moment, sign_only))
        self.last, value = PLAIN, _attempt(compute, PLAIN)
        if not self.checked and value is not None:
            return self.export(np.where(np.isnan(value), np.inf, value))
        error = math.inf
        if value is not None and np.isfinite(value).all():
            with PLAIN.active():
                if not self._small and trusted():
                    return self.export(value)
            error, absolute = self._disagreement(value, compute, is_moment)
            if error <= (0.1 if sign_only else _SMALL_TOLERANCE if self._small else large_tolerance):
                return self.export(value)
        with PLAIN.active():
            too_near = not self._small and too_near_threshold()
        if not too_near:
            with suppress(PrecisionError, LimitError, TooManyOrders):
                return self.export(self._raise_precision(what, compute, is_moment, sign_only))
        self.last = PLAIN
        if error <= (_SMALL_LAST_RESORT if self._small else _LARGE_LAST_RESORT):
            return self.export(value)
        if value is not None and error < math.inf and absolute <= (floor := negligible()):
            return self.export(value * (largest(value) > floor))
        if too_near:
            raise PrecisionError(
                f"{what} cannot be trusted: alpha is so close to the threshold that rounding decides, and more "
                "precision takes long at this size. Move alpha away from max_step(), or ask for digits=20."
            )
        raise self._refusal(what, value, error)

    def _disagreement(self, value: Array, compute: Computation, is_moment: bool) -> tuple[float, float]:
        """Return how far the perturbed runs are from `value`: relative to each entry's scale, and at most."""
        scale = _scale(PLAIN, value, is_moment)
        scale = scale + (0 if self._small else _LARGE_FLOOR * largest(scale)) + 1e-300
        distance = np.zeros_like(value)
        for arithmetic in _PERTURBED[: 2 if self._small else 1]:
            other = _attempt(compute, arithmetic)
            if other is None or other.shape != value.shape or not np.isfinite(other).all():
                return math.inf, math.inf
            with PLAIN.active():
                distance = np.maximum(distance, np.abs(other - value))
        with PLAIN.active():
            return float(largest(distance / scale)), float(largest(distance))

    def _raise_precision(self, what: str, compute: Computation, is_moment: bool, sign_only: bool) -> Array:
        """Raise the precision until each entry stops changing, or keeps shrinking as rounding errors do."""
        bits, previous, previous_bits = self._first_bits, None, 0
        tolerance = flint.arf((1, -4 if sign_only else -60 if self.digits is None else 56 - bits))
        zero_bits = bits + _BITS_FOR_ZERO
        while self._affordable(max(bits, self._first_bits + 64)):
            self.last = arithmetic = _multiprecision(bits, self.digits is not None)
            value, following = _attempt(compute, arithmetic), bits + 64 if bits == self._first_bits else 2 * bits
            if value is not None and previous is not None and value.shape == previous.shape:
                with arithmetic.active():
                    size, change = np.abs(value), np.abs(value - previous)
                    scale = _scale(arithmetic, value, is_moment) if self.digits is None else size
                    settled = np.asarray(change <= scale * tolerance)
                    vanishing = np.asarray(size <= np.abs(previous) * flint.arf((1, previous_bits - bits + 32)))
                if (settled | vanishing).all():
                    worth_more = self._affordable(zero_bits) if self.digits else self._work(zero_bits) <= _WORK_FOR_ZERO
                    if settled.all() or bits >= zero_bits or not worth_more:
                        return np.where(vanishing, value * 0, value)
                    following = zero_bits
            previous, previous_bits, bits = value, bits, following
        raise PrecisionError(
            f"{what} does not settle at up to {previous_bits} bits: the problem is singular, or very nearly. "
            "Move alpha a little, or use symbolic.moments."
        )

    def _refusal(self, what: str, value: Array | None, error: float) -> PrecisionError:
        if value is not None and not np.isfinite(value).all():
            reason = "it is infinite in float64, as on the threshold or far along an unstable step"
        else:
            reason = (
                "it is singular to rounding" if error == math.inf else f"rounding moves it by a relative {error:.0e}"
            )
        beyond = "does not settle it" if self._affordable(192) else "costs too much at this size"
        return PrecisionError(
            f"{what} cannot be trusted: {reason}, and a higher precision {beyond}. Standardise the columns, drop "
            "nearly dependent ones, move alpha away from the threshold, or ask for digits=20."
        )

    def export(self, value: Array) -> Array:
        """Return a result as users get it: a float or an array, or with `digits` an mpmath number or matrix."""
        value = np.asarray(value)
        if self.digits is None:
            value = to_floats(value)
            return value + 0.0 if value.ndim else float(value)
        with working_precision(self._first_bits - 48):
            entries = [mpmath.mpf(tuple(map(int, flint.arf(entry).man_exp()))) for entry in value.flat]
            if not value.ndim:
                return entries[0]
            shaped = np.array(entries, dtype=object).reshape(value.shape)
            return mpmath.matrix(shaped.tolist()) if value.size else mpmath.matrix(len(value), 0)


def _attempt(compute: Computation, arithmetic: Arithmetic) -> Array | None:
    try:
        with arithmetic.active():
            value = np.asarray(compute(arithmetic))
    except (ArithmeticError, np.linalg.LinAlgError) as error:
        if isinstance(error, Stalled) and isinstance(arithmetic, Multiprecision):
            raise PrecisionError(f"The answer rests on {error}. Use a step size below the threshold.") from None
        return None
    failed = value.dtype == object and not all(flint.arf(entry).is_finite() for entry in value.flat)
    return None if failed else value


def _scale(arithmetic: Arithmetic, value: Array, is_moment: bool) -> Array | Scalar:
    """Return the size that the error of each entry is judged against."""
    if is_moment:
        roots = arithmetic.sqrt(np.abs(value.diagonal()))
        return np.maximum(roots[:, None] * roots, np.abs(value))
    return np.abs(value) if value.ndim < 2 else np.abs(value).max(axis=1, keepdims=True, initial=0)
