"""Certain numbers: FLINT's fractions while they are short, and otherwise balls that enclose the truth.

Balls have the working precision. What it cannot settle raises PrecisionError, and what has no value DomainError.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import reduce
from typing import TypeAlias

import sympy as sp
from flint import arb, ctx, fmpq

from symbolic.model import InputError, NoExactAnswerError, PrecisionError

Real: TypeAlias = fmpq | arb
Values: TypeAlias = Mapping[sp.Basic, Real]
"""The numbers that some parts of SymPy formulas stand for."""

ZERO, ONE, HALF = fmpq(0), fmpq(1), fmpq(1, 2)
_FRACTION_LENGTH = 16
"""In multiples of the working precision. A longer fraction becomes a ball."""
_LONGEST_FRACTION = 2**14
_HIGHEST_EXACT_ROOT = 100


class DomainError(InputError):
    """An operation certainly has no value on these numbers, as a division by zero has none."""


def longest_fraction() -> int:
    """Return how many bits a fraction may have before it becomes a ball."""
    return int(min(_FRACTION_LENGTH * ctx.prec, _LONGEST_FRACTION))


def tidied(number: Real) -> Real:
    """Return a long fraction as a ball, and a ball that is exactly zero as a fraction."""
    if isinstance(number, fmpq):
        return number if number.height_bits() <= longest_fraction() else arb(number)
    if not number.is_finite():
        raise PrecisionError("its intervals grow without bound")
    return ZERO if number.is_zero() else number


def as_fraction(number: fmpq) -> Fraction:
    """Return FLINT's fraction as Python's."""
    return Fraction(int(number.p), int(number.q))


def sign(number: Real) -> int | None:
    """Return -1, 0 or 1 if that is certain. A ball around zero has no sign: both `>` and `<=` are False for it."""
    return 1 if number > 0 else -1 if number < 0 else 0 if number == 0 else None


def quotient(top: Real, bottom: Real) -> Real:
    """Return top / bottom."""
    if (side := sign(bottom)) is None:
        raise PrecisionError("it divides by a number that intervals cannot tell from zero")
    if side == 0:
        raise DomainError("it divides by zero")
    return top / bottom


def power(base: Real, exponent: Real) -> Real:
    """Return base ** exponent, as a fraction if it is a short one. Only a whole exponent takes a negative base.

    >>> power(fmpq(-2), fmpq(3)), power(fmpq(4, 9), fmpq(-1, 2))
    (-8, 3/2)
    """
    if sign(exponent) == -1:
        return power(quotient(ONE, base), -exponent)
    if isinstance(exponent, fmpq) and exponent.q == 1:
        return _whole_power(base, int(exponent.p))
    if sign(base) == -1:
        if isinstance(exponent, arb) and exponent.contains_integer():
            raise PrecisionError("intervals cannot tell whether the exponent of a negative number is whole")
        raise DomainError("it takes a root of a negative number")
    if isinstance(base, fmpq) and isinstance(exponent, fmpq) and exponent.q <= _HIGHEST_EXACT_ROOT:
        root = fmpq(base.p.root(int(exponent.q)), base.q.root(int(exponent.q)))
        if root ** int(exponent.q) == base:
            return _whole_power(root, int(exponent.p))
    if base == 1:
        return ONE
    if base > 0:
        return arb(base) ** arb(exponent)
    if not (base >= 0 and exponent > 0):
        raise PrecisionError("it takes a root of a number that intervals cannot tell from zero")
    return ZERO if base == 0 else between(ZERO, arb(base).upper() ** arb(exponent))


def _whole_power(base: Real, exponent: int) -> Real:
    if exponent == 0:
        return ONE
    if isinstance(base, fmpq) and base in (0, 1, -1):
        return base if exponent % 2 else base * base
    if isinstance(base, fmpq) and base.height_bits() * exponent <= longest_fraction():
        return base**exponent
    if sign(base) is None:
        reach = arb(base).abs_upper() ** exponent
        return between(-reach if exponent % 2 else ZERO, reach)
    return arb(base) ** exponent


def between(low: Real, high: Real) -> Real:
    """Return a ball that holds both ends, and no negative number unless one of them does."""
    if isinstance(low, fmpq) and low == high:
        return low
    ball = arb(low).union(arb(high))
    return ball.nonnegative_part() if low >= 0 and high >= 0 else ball


def square_root(square: Real) -> Real:
    """Return the root of a number that is known not to be negative, whatever its ball says."""
    return power(square if isinstance(square, fmpq) else square.nonnegative_part(), HALF)


def exponential(number: Real) -> Real:
    """Return e ** number."""
    return ONE if number == 0 else arb(number).exp()


def logarithm(number: Real) -> Real:
    """Return the natural logarithm."""
    if number <= 0:
        raise DomainError("it takes the logarithm of a number that is not positive")
    if not number > 0:
        raise PrecisionError("it takes the logarithm of a number that intervals cannot tell from zero")
    return ZERO if number == 1 else arb(number).log()


def magnitude(number: Real) -> Real:
    """Return the absolute value."""
    return between(ZERO, arb(number).abs_upper()) if sign(number) is None else -number if number < 0 else number


def floor(number: Real) -> fmpq:
    """Return the greatest whole number that is not above this one."""
    if isinstance(number, fmpq):
        return fmpq(number.floor())
    if not abs(number) < arb(2) ** longest_fraction() or (whole := number.floor().unique_fmpz()) is None:
        raise PrecisionError("it rounds a number that intervals cannot tell from a whole one")
    return fmpq(whole)


def greatest(numbers: Iterable[Real]) -> Real:
    """Return the greatest of at least one number."""

    def larger(one: Real, other: Real) -> Real:
        return one if one >= other else other if other >= one else arb(one).max(arb(other))

    return reduce(larger, numbers)


def least(numbers: Iterable[Real]) -> Real:
    """Return the least of at least one number."""
    return -greatest(-number for number in numbers)


_FUNCTIONS = {sp.exp: exponential, sp.log: logarithm, sp.Abs: magnitude, sp.floor: floor}
_CONSTANTS = {sp.pi: arb.pi, sp.E: arb.const_e}


def from_sympy(expression: sp.Basic, values: Values) -> Real:
    """Return the value of a formula.

    >>> x = sp.Symbol("x")
    >>> from_sympy(sp.sqrt(x) / 3 + 1, {x: fmpq(4)})
    5/3
    """
    if isinstance(expression, sp.Rational):
        return fmpq(expression.p, expression.q)
    if expression in values:
        return values[expression]
    if expression in _CONSTANTS:
        return _CONSTANTS[expression]()
    if expression.func not in (sp.Add, sp.Mul, sp.Pow, sp.Max, sp.Min, *_FUNCTIONS):
        raise NoExactAnswerError(f"it has no interval arithmetic for {str(expression)[:80]}")
    parts = [from_sympy(part, values) for part in expression.args]
    match expression:
        case sp.Add():
            return sum(parts, ZERO)
        case sp.Mul():
            return math.prod(parts, start=ONE)
        case sp.Pow():
            return power(*parts)
        case sp.Max() | sp.Min():
            return (greatest if isinstance(expression, sp.Max) else least)(parts)
    return _FUNCTIONS[expression.func](parts[0])


def simplest_between(low: fmpq, high: fmpq) -> fmpq:
    """Return the fraction of least denominator strictly between low and high.

    >>> simplest_between(fmpq(31, 100), fmpq(34, 100))
    1/3
    """
    if high <= 0:
        return -simplest_between(-high, -low)
    if low < 0:
        return ZERO
    # The ends share the first terms of their continued fractions.
    terms = []
    while low != (whole := low.floor()) and not whole + 1 < high:
        terms.append(whole)
        low, high = 1 / (high - whole), 1 / (low - whole)
    found = fmpq(whole + 1) if whole + 1 < high else whole + fmpq(1, (1 / (high - whole)).floor() + 1)
    for whole in reversed(terms):
        found = whole + 1 / found
    return found
