"""Changes to one variable that make an equation hold. They work on floats, and exactly on Fractions."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from verify.checker.evaluation import balls

Entries = NDArray[Any]
EquationSides = Callable[[Entries], tuple[Entries, Entries]]
"""The two sides of the equation as flat arrays, at a value of the variable."""
Repair = Callable[[Entries, EquationSides], Entries]


def as_fractions(entries: Any) -> Entries:
    """Return FLINT's numbers as Fractions, which raises AttributeError for a ball."""
    return np.asarray(np.frompyfunc(lambda entry: Fraction(int(entry.p), int(entry.q)), 1, 1)(entries))


def scaled(value: Entries, sides: EquationSides) -> Entries:
    """Solve an equation of degree 1, -1 or 2 in the scale of the variable, such as sum(q) = 1 or tr G = d."""
    ratio, doubled = (left[0] / right[0] for left, right in (sides(value), sides(2 * value)))
    degree = round(math.log2(doubled / ratio))
    if degree not in (2, -2):
        return np.asarray(value / ratio**degree)
    squared_length = (value * value).sum() / ratio ** (degree // 2)
    return np.asarray(_unit(value.ravel()).reshape(value.shape) * _root(squared_length))


def projected(value: Entries, sides: EquationSides) -> Entries:
    """Move to the nearest solution of an equation that is affine in the variable, such as y = Xw or A = A^T."""

    def gap(at: Entries) -> Entries:
        return np.asarray(np.subtract(*sides(np.asarray(at))))

    stride, before = np.abs(value.ravel()).max() or 1, gap(value)
    directions = np.eye(value.size, dtype=int).astype(value.dtype).reshape(-1, *value.shape)
    slopes = np.array([gap(value + stride * direction) - before for direction in directions]).T / stride
    if value.dtype == object:
        exact = np.frompyfunc(lambda entry: fmpq(entry.numerator, entry.denominator), 1, 1)(slopes)
        return np.asarray(value - (as_fractions(balls.pseudo_inverse(exact)) @ before).reshape(value.shape))
    inverse = np.linalg.pinv(slopes, rcond=1e-10)
    # The second step removes the rounding error of the first.
    value = value - (inverse @ before).reshape(value.shape)
    return np.asarray(value - (inverse @ gap(value)).reshape(np.shape(value)))


def unit_rows(matrix: Entries, _: EquationSides) -> Entries:
    return np.array([_unit(row) for row in matrix])


def orthogonal_rows(matrix: Entries, _: EquationSides) -> Entries:
    rows: list[Entries] = []
    for row in matrix:
        # The second pass removes the rounding error of the first.
        for earlier in 2 * rows:
            row = row - earlier * (earlier @ row) / (earlier @ earlier or 1)
        rows.append(row)
    return np.array(rows)


def orthonormal_rows(matrix: Entries, _: EquationSides) -> Entries:
    """Turn the axes onto the rows one by one, by reflections, which keep fractions rational."""
    axes = np.eye(matrix.shape[1], dtype=int).astype(matrix.dtype)
    for index, row in enumerate(matrix):
        normal = _unit(axes[index:] @ row)
        sign = 1 if normal[0] >= 0 else -1
        normal[0] += sign
        axes[index:] = sign * (np.outer(2 * normal / (normal @ normal), normal @ axes[index:]) - axes[index:])
    return axes[: len(matrix)]


def dependent_rows(matrix: Entries, sides: EquationSides) -> Entries:
    """Move the last row into the span of the others."""
    return np.array([*matrix[:-1], matrix[-1] - orthogonal_rows(matrix, sides)[-1]])


def _transposed(repair: Repair, matrix: Entries, sides: EquationSides) -> Entries:
    return repair(matrix.T, sides).T


def _root(number: Any) -> Any:
    if isinstance(number, Fraction):
        return Fraction(math.isqrt(number.numerator), math.isqrt(number.denominator))
    return math.sqrt(number)


def _unit(vector: Entries) -> Entries:
    """Return the direction of a vector; for Fractions, a rational point of the sphere that is as near as they are fine.

    >>> _unit(np.array([Fraction(1), Fraction(1)])).tolist()
    [Fraction(3, 5), Fraction(4, 5)]
    """
    direction: Entries = vector.astype(float) / math.hypot(*vector)
    if vector.dtype != object:
        return direction
    if vector @ vector == 1:
        return vector
    # Stereographic projection pairs the rational points of a plane with those of the sphere.
    pole = int(np.abs(direction).argmax())
    finest = max(2, *(max(abs(entry.numerator), entry.denominator) for entry in vector))
    plane = np.array([Fraction(entry).limit_denominator(finest) for entry in direction / (1 + abs(direction[pole]))])
    plane[pole] = Fraction(0)
    point = 2 * plane
    point[pole] = (1 - plane @ plane) * (1 if direction[pole] > 0 else -1)
    return np.asarray(point / (1 + plane @ plane))


GENERAL: tuple[Repair, ...] = (scaled, projected)
OF_MATRICES: tuple[Repair, ...] = tuple(
    either
    for repair in (unit_rows, orthogonal_rows, orthonormal_rows, dependent_rows)
    for either in (repair, partial(_transposed, repair))
)
"""A repair comes before those that imply it, so that no more is imposed than the equation asks for."""
