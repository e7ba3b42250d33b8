"""Exact numbers: FLINT's fractions where they suffice, and balls that enclose the truth where they do not."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, arb_mat, fmpq, fmpq_mat
from numpy.typing import NDArray

from verify.checker.evaluation.arithmetic import Extreme
from verify.checker.language.errors import UndefinedError

Real = Any
"""An fmpq or an arb."""
Reals = NDArray[Any]


def sign(number: Real) -> int | None:
    """Return -1, 0 or 1 if that is certain. A ball around zero has no sign: both `>` and `<=` are False for it."""
    return 1 if number > 0 else -1 if number < 0 else 0 if number == 0 else None


def is_rational(entries: Reals) -> bool:
    return all(isinstance(entry, fmpq) for entry in entries.flat)


def midpoint(number: Real) -> fmpq:
    if isinstance(number, fmpq):
        return number
    if not number.is_finite():
        raise UndefinedError("its intervals grow without bound")
    mantissa, exponent = number.mid().man_exp()
    return fmpq(mantissa) * fmpq(2) ** int(exponent)


def from_sympy(expression: sp.Expr, balls: Mapping[sp.Symbol, arb]) -> Real:
    """Return the value of a rational function of the symbols that stand for `balls`."""
    if expression.is_Rational:
        return fmpq(expression.p, expression.q)
    if expression in balls:
        return balls[expression]
    if expression.is_Add or expression.is_Mul:
        return (sum if expression.is_Add else math.prod)(from_sympy(part, balls) for part in expression.args)
    if expression.is_Pow:
        return power(from_sympy(expression.base, balls), from_sympy(expression.exp, balls))
    raise UndefinedError(f"it has no interval arithmetic for {expression.func.__name__}")


def power(base: Real, exponent: Real) -> Real:
    """Return base ** exponent, as a fraction if it is one."""
    if isinstance(exponent, fmpq) and exponent.q == 1:
        return base ** int(exponent.p)
    if sign(base) == -1:
        raise UndefinedError("it takes a root of a negative number")
    if isinstance(base, fmpq) and isinstance(exponent, fmpq) and exponent.q < 100:
        root = fmpq(base.p.root(int(exponent.q)), base.q.root(int(exponent.q)))
        if root ** int(exponent.q) == base:
            return root ** int(exponent.p)
    if sign(base) != 1 and sign(exponent) == 1:
        return arb(0).union(arb(base).abs_upper() ** arb(exponent))
    return arb(base) ** arb(exponent)


def magnitude(number: Real) -> Real:
    return number if sign(number) in (0, 1) else abs(number)


def greatest(numbers: Sequence[Real]) -> Real:
    def larger(one: Real, other: Real) -> Real:
        order = sign(one - other)
        return arb(one).max(arb(other)) if order is None else one if order > 0 else other

    return reduce(larger, numbers)


def eigenvalue(matrix: Reals, which: Extreme) -> Real:
    """Return the least or greatest eigenvalue, or the spectral radius."""
    if not is_rational(matrix):
        return _eigenvalue_of_balls(matrix, which)
    roots: list[Real] = []
    for factor, _ in fmpq_mat(matrix.tolist()).charpoly().factor()[1]:
        if factor.degree() == 1:
            roots.append(-factor[0] / factor[1])
            continue
        enclosures: Any = factor.complex_roots()
        for root, _ in enclosures:
            if which != "radius" and not root.imag.is_zero():
                raise UndefinedError("it orders eigenvalues that are not real")
            roots.append(abs(root) if which == "radius" else root.real)
    if which == "least":
        return -greatest([-root for root in roots])
    return greatest([magnitude(root) for root in roots] if which == "radius" else roots)


def _eigenvalue_of_balls(matrix: Reals, which: Extreme) -> arb:
    if any(sign(entry) in (-1, 1) for entry in (matrix - matrix.T).flat):
        raise UndefinedError("it needs eigenvalues of a matrix that is neither rational nor symmetric")
    centre = np.frompyfunc(midpoint, 1, 1)((matrix + matrix.T) / 2)
    # No eigenvalue of a symmetric matrix moves further than the norm of what is added to it.
    reach = sum(arb(entry).abs_upper() for entry in (matrix - centre).flat)
    return arb(eigenvalue(centre, which)) + arb(0, arb(reach).abs_upper())


def norm(array: Reals) -> Real:
    if array.ndim == 1:
        return power(array @ array, fmpq(1, 2))
    if is_rational(array) and np.array_equal(array, array.T):
        return eigenvalue(array, "radius")
    gram = array.T @ array if array.shape[0] >= array.shape[1] else array @ array.T
    return power(eigenvalue(gram, "greatest"), fmpq(1, 2))


def inverse(matrix: Reals) -> Reals:
    try:
        inverted = (fmpq_mat if is_rational(matrix) else arb_mat)(matrix.tolist()).inv()
    except ZeroDivisionError:
        raise UndefinedError("it inverts a singular matrix") from None
    return np.array(inverted.tolist(), dtype=object)


def pseudo_inverse(matrix: Reals) -> Reals:
    """Return the Moore–Penrose inverse. A matrix of balls must have full column rank, since its rank is not certain."""
    if not is_rational(matrix):
        return np.asarray(inverse(matrix.T @ matrix) @ matrix.T)
    echelon, rank = fmpq_mat(matrix.tolist()).rref()
    if rank == 0:
        return matrix.T
    row_basis = np.array(echelon.tolist()[:rank], dtype=object).T
    image = matrix @ row_basis
    return np.asarray(row_basis @ inverse(image.T @ image) @ image.T)


def simplest_between(low: fmpq, high: fmpq) -> fmpq:
    """Return the fraction of least denominator strictly between low and high.

    >>> simplest_between(fmpq(31, 100), fmpq(34, 100))
    1/3
    """
    if high <= 0:
        return -simplest_between(-high, -low)
    whole = low.floor()
    if low < 0 or whole + 1 < high:
        return fmpq(0 if low < 0 else whole + 1)
    if low == whole:
        return whole + fmpq(1, (1 / (high - whole)).floor() + 1)
    return whole + 1 / simplest_between(1 / (high - whole), 1 / (low - whole))
