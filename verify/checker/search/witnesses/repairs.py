"""Changes to one variable that make an equation hold exactly."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import partial

import numpy as np
from flint import fmpq, fmpq_mat

from symbolic.intervals.balls import as_fraction
from symbolic.intervals.linalg import matrices
from verify.checker.evaluation.instance import Fractions

EquationSides = Callable[[Fractions], tuple[Fractions, Fractions]]
"""The two sides of the equation as flat arrays, at a value of the variable."""
Repair = Callable[[Fractions, EquationSides], Fractions | None]
"""Returns a new value that may meet the equation, or None if it does not apply."""

_MOST_SOLVED_ENTRIES = 200


def assigned(value: Fractions, sides: EquationSides) -> Fractions | None:
    """Solve an equation such as alpha = 1 / L, in which the variable stands alone."""
    left, right = sides(value)
    if left.size != value.size:
        return None
    gap = right - left if not np.array_equal(right, value.ravel()) else left - right
    return np.asarray(value + gap.reshape(value.shape), dtype=object)


def scaled(value: Fractions, sides: EquationSides) -> Fractions | None:
    """Solve an equation of degree 1, -1, 2 or -2 in the scale of the variable, such as sum(q) = 1 or tr G = d."""
    (left, right), (left_doubled, right_doubled) = sides(value), sides(np.asarray(2 * value, dtype=object))
    if not all((left[0], right[0], right_doubled[0])):
        return None
    ratio = left[0] / right[0]
    degree = {2: 1, 4: 2, Fraction(1, 2): -1, Fraction(1, 4): -2}.get(left_doubled[0] / right_doubled[0] / ratio)
    if degree is None or (degree % 2 == 0 and ratio < 0):
        return None
    if degree % 2:
        return np.asarray(value / ratio**degree, dtype=object)
    if (root := _root(ratio ** (degree // 2))) is not None:
        return np.asarray(value / root, dtype=object)
    length = _root(np.sum(value * value) / ratio ** (degree // 2))
    return None if length is None else _unit(value.ravel()).reshape(value.shape) * length


def projected(value: Fractions, sides: EquationSides) -> Fractions | None:
    """Move to the nearest solution of an equation that is affine in the variable, such as X^T y = 0 or A = A^T."""

    def gap(at: Fractions) -> Fractions:
        return np.asarray(np.subtract(*sides(np.asarray(at, dtype=object))))

    # A short stride keeps a probability in its range.
    stride, before = (np.abs(value.ravel()).max() or Fraction(1)) / 1024, gap(value)
    if value.size > _MOST_SOLVED_ENTRIES or np.any(gap(value + stride) * 2 != before + gap(value + 2 * stride)):
        return None
    directions = np.eye(value.size, dtype=int).astype(object).reshape(-1, *value.shape)
    slopes = np.array([gap(value + stride * direction) - before for direction in directions]).T / stride
    inverse = matrices.pseudo_inverse(np.frompyfunc(lambda entry: fmpq(*entry.as_integer_ratio()), 1, 1)(slopes))
    return np.asarray(value - (np.frompyfunc(as_fraction, 1, 1)(inverse) @ before).reshape(value.shape), dtype=object)


def unit_vector(vector: Fractions, _: EquationSides) -> Fractions:
    """Move all entries together onto the unit sphere."""
    return _unit(vector.ravel()).reshape(vector.shape)


def unit_rows(matrix: Fractions, _: EquationSides) -> Fractions:
    """Move each row onto the unit sphere."""
    return np.array([_unit(row) for row in matrix])


def orthogonal_rows(matrix: Fractions, _: EquationSides) -> Fractions:
    """Take out of each row what lies along the earlier ones."""
    rows = []
    spanning: list[tuple[fmpq_mat, fmpq_mat]] = []
    for entries in matrix:
        row = fmpq_mat([[fmpq(*entry.as_integer_ratio()) for entry in entries]])
        for earlier, dual in spanning:
            row -= earlier * (row * dual)[0, 0]
        if square := (row * row.transpose())[0, 0]:
            spanning.append((row, row.transpose() / square))
        rows.append(list(map(as_fraction, row.entries())))
    return np.array(rows)


def orthonormal_rows(matrix: Fractions, _: EquationSides) -> Fractions | None:
    """Turn the axes onto the rows one by one, by reflections, which keep fractions rational."""
    if len(matrix) > matrix.shape[1]:
        return None
    finest = _finest(matrix)
    reflections: list[tuple[int, int, Fractions, Fractions]] = []

    def reflected(vector: Fractions, order: Iterable[tuple[int, int, Fractions, Fractions]]) -> Fractions:
        vector = vector.copy()
        for index, sign, normal, doubled in order:
            vector[index:] = sign * (doubled * (normal @ vector[index:]) - vector[index:])
        return vector

    for index, row in enumerate(matrix):
        normal = _unit(reflected(row, reflections)[index:], finest)
        sign = 1 if normal[0] >= 0 else -1
        normal[0] += sign
        reflections.append((index, sign, normal, 2 * normal / (normal @ normal)))
    axes = np.eye(len(matrix), matrix.shape[1], dtype=object) * Fraction(1)
    return np.array([reflected(axis, reflections[index::-1]) for index, axis in enumerate(axes)])


def dependent_rows(matrix: Fractions, sides: EquationSides) -> Fractions:
    """Move the last row into the span of the others."""
    return np.array([*matrix[:-1], matrix[-1] - orthogonal_rows(matrix, sides)[-1]])


def _transposed(repair: Repair, matrix: Fractions, sides: EquationSides) -> Fractions | None:
    repaired = repair(matrix.T, sides)
    return None if repaired is None else repaired.T


def _root(number: Fraction) -> Fraction | None:
    root = Fraction(math.isqrt(number.numerator), math.isqrt(number.denominator))
    return root if root**2 == number else None


def _finest(entries: Fractions) -> int:
    return int(max(2, *(max(abs(entry.numerator), entry.denominator) for entry in entries.ravel().tolist())))


def _unit(vector: Fractions, finest: int | None = None) -> Fractions:
    """Return a rational point of the sphere that is as near to the vector's direction as its fractions are fine.

    >>> _unit(np.array([Fraction(1), Fraction(1)])).tolist()
    [Fraction(3, 5), Fraction(4, 5)]
    """
    if (length := _root(Fraction(vector @ vector))) is not None:
        return vector / length if length else np.array([Fraction(place == 0) for place in range(len(vector))])
    # Stereographic projection pairs the rational points of a plane with those of the sphere.
    direction = vector.astype(float) / math.hypot(*vector)
    pole, finest = int(np.abs(direction).argmax()), min(finest or _finest(vector), 10**12)
    flat = direction / (1 + abs(direction[pole]))
    if len(set(np.abs(flat))) > 3:
        plane = np.array([Fraction(round(entry * finest), finest) for entry in flat])
    else:
        plane = np.array([Fraction(entry).limit_denominator(finest) for entry in flat])
    plane[pole] = Fraction(0)
    point = 2 * plane
    point[pole] = (1 - plane @ plane) * (1 if direction[pole] > 0 else -1)
    return np.asarray(point / (1 + plane @ plane))


_OF_MATRICES = tuple(
    either
    for repair in (unit_rows, orthogonal_rows, orthonormal_rows, dependent_rows)
    for either in (repair, partial(_transposed, repair))
)
BY_AXES: dict[int, tuple[Repair, ...]] = {
    0: (assigned, scaled, projected),
    1: (assigned, scaled, projected, unit_vector),
    2: (assigned, scaled, *_OF_MATRICES, projected),
}
"""The repairs of numbers, vectors and matrices. One comes before those that imply it, so that no more is imposed."""
