"""Floats that Python had rounded before the claim saw them, and the numbers that they may have meant."""

from __future__ import annotations

import math
from fractions import Fraction

from flint import arb

RELATIVE_ERROR = 1e-9
"""What some thousand operations, or a difference of numbers that agree in six digits, leave of a float's accuracy."""
_NEAR_A_SHORT_NUMBER = 1e-13
_REMAINS_OF_ZERO = (1e-20, 1e-9)
"""The sizes of what is left when numbers of everyday size should have cancelled."""
_ROUNDINGS = 16
_TELLING_DIGITS = 4
"""So many zeros or nines in a row are no accident."""


def error_bound(number: float) -> float:
    """Return how far the number that was meant may lie from a rounded float.

    >>> error_bound(1 - 0.9 - 0.1) >= abs(1 - 0.9 - 0.1), error_bound(1 / 3) < 1e-9
    (True, True)
    """
    size = abs(number)
    if _REMAINS_OF_ZERO[0] < size < _REMAINS_OF_ZERO[1]:
        return size
    top, bottom = size.as_integer_ratio()
    # A difference has no bits below the last of its operands, so its lowest bit tells how large their errors were.
    of_operands = min(_ROUNDINGS * ((top & -top) / bottom), _REMAINS_OF_ZERO[1])
    short = _short_number(number)
    own = RELATIVE_ERROR * size if short is None else max(2 * abs(number - short), _NEAR_A_SHORT_NUMBER * size)
    return min(size, max(own, of_operands))


def enclosure(number: float) -> arb:
    """Return a ball around all that a rounded float may have meant."""
    return arb(number, error_bound(number))


def _short_number(number: float) -> Fraction | None:
    """Return a short decimal or fraction that is too near to the float for chance."""
    for digits in range(1, 9):
        decimal = Fraction(f"{number:.{digits}g}")
        if math.isclose(decimal, number, rel_tol=10.0 ** -(digits + _TELLING_DIGITS)):
            return decimal
        fraction = Fraction(number).limit_denominator(10 ** (digits // 2))
        if math.isclose(fraction, number, rel_tol=10.0 ** -(digits + _TELLING_DIGITS + 1)) and abs(number) < 100:
            return fraction
    return None


def advice(number: float) -> str:
    """Return a sentence that names a rounded float and the exact way to write it."""
    meant = Fraction(0) if error_bound(number) >= abs(number) > 1e-20 and abs(number) < 1e-14 else _short_number(number)
    start = f"Python rounded {number!r} before the claim saw it."
    if meant is None:
        return f'{start} Write it exactly: calculate it from c.array("0.9") or the like, with c.sqrt, c.exp and c.log.'
    return f'{start} If it means {meant}, write c.array("{meant}"), or Fraction("{meant}") in a scheme.'
