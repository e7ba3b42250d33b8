"""The step count and the step size at which a quantity crosses a level, in few evaluations."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from symbolic.model import LimitError

MAX_STEPS = 10**300
_DIGITS = 4
_MOST_SECANTS = 60


def first_step_under(quantity: Callable[[int], float], level: float, start: int = 0, digits: int = _DIGITS) -> int:
    """Return the first k from `start` on with quantity(k) <= level, for a falling quantity, rounded up at `digits`.

    >>> first_step_under(lambda k: 0.5**k, 0.01), first_step_under(lambda k: 1e12 / (k + 1), 1, digits=15)
    (7, 999999999999)
    """
    if quantity(start) <= level:
        return start
    low, stride = start, max(1, start // 16)
    while not quantity(high := low + stride) <= level:
        if high > MAX_STEPS:
            raise LimitError(f"The iterates need more than {MAX_STEPS:.0e} steps. Use a larger step, or --standardize.")
        low, stride = high, stride * 4
    while high - low > max(1, high // 10**digits):
        middle = (low + high) // 2
        low, high = (low, middle) if quantity(middle) <= level else (middle, high)
    return high


def scanned_step_under(quantity: Callable[[int], float], level: float, start: int, last: int) -> int | None:
    """Return the same to 1%, or None if it is past `last`, for a quantity that is cheap only while k rises."""
    k = start
    while k <= last and not quantity(k) <= level:
        k += max(1, k // 100)
    return k if k <= last else None


def last_crossing(quantity: Callable[[int], float], level: float) -> int:
    """Return the k from which a quantity that oscillates as it falls stays under `level`.

    Later steps are probed, densely at first, and each peak among them that comes near the level is climbed to its top.
    """
    value = cache(quantity)
    k = first_step_under(value, level)
    while True:
        probes = sorted({k + int(offset) for offset in np.geomspace(1, float(2 * k + 20), 60)})
        above = [probe for probe in probes if value(probe) > level]
        for before, probe, after in zip([k, *probes], probes, probes[1:], strict=False):
            is_near_peak = not above and value(probe) > max(value(before), value(after), level / 2)
            if is_near_peak and value(top := _peak(value, before, after)) > level:
                above = [top]
        if not above:
            return k
        k = first_step_under(value, level, max(above))


def _peak(quantity: Callable[[int], float], low: int, high: int) -> int:
    """Return where a quantity that rises and then falls between two steps is greatest."""
    while high - low > 2:
        left, right = low + (high - low) // 3, high - (high - low) // 3
        low, high = (left, high) if quantity(left) < quantity(right) else (low, right)
    return max(range(low, high + 1), key=quantity)


def step_size_at(
    floor: Callable[[float], float], level: float, high: float, tolerance: float, guess: float = math.inf
) -> float:
    """Return the step size at which a rising floor is `level`, within a relative tolerance, or `high` if that is less.

    A floor is near c alpha / (1 - alpha / threshold), so 1 / floor is nearly a straight line in 1 / alpha, on which
    secants need two or three of its costly values.

    >>> round(step_size_at(lambda alpha: alpha / (1 - alpha), 0.25, high=0.5, tolerance=1e-9), 9)
    0.2
    """
    low, alpha, most = 0.0, min(guess, high), high
    last_x, last_y = 1 / (2 * high), 0.0
    for _ in range(_MOST_SECANTS):
        ratio = floor(alpha) / level
        if abs(ratio - 1) <= tolerance or (ratio < 1 and alpha == most):
            return alpha
        low, high = (alpha, high) if ratio < 1 else (low, alpha)
        x, y = 1 / alpha, 1 / ratio if ratio else math.inf
        secant = x + (1 - y) * (x - last_x) / (y - last_y) if y != last_y else 0
        fallback = most if ratio < 1 and high == most else (low + high) / 2
        alpha = 1 / secant if secant > 0 and low < 1 / secant < high else fallback
        last_x, last_y = x, y
    return low or alpha
