"""The fixed point of the mean step that is nearest to the start."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from flint import fmpq

from symbolic.intervals.balls import ONE, Real, Values, from_sympy, tidied
from symbolic.intervals.linalg import matrices
from symbolic.intervals.linalg.matrices import Reals, product
from symbolic.intervals.linalg.tensors import SparseArray
from symbolic.intervals.work import of_fractions
from symbolic.model import NoExactAnswerError, PrecisionError

from .rules import RuleOnData


@dataclass(frozen=True)
class FixedPoint:
    """Where the mean step leaves the state as it is."""

    point: Reals
    """The matrix that takes w to the target of the whole state."""
    resting: Reals | None = None
    """The projection onto the directions that the mean step leaves as they are, if there are any."""


def fixed_point(rule: RuleOnData, values: Values) -> FixedPoint:
    """Return the target under a rule.

    Balls cannot show that a matrix is singular, or that a point is fixed exactly. So the mean step is kept as a sum
    of ball * rational matrix, and what holds for each of those matrices holds for the step.
    """
    size, step = rule.state_size, rule.step()
    rational: list[tuple[Real, SparseArray]] = [(-ONE, SparseArray.ones((step.size,) * 2, *[np.arange(size)] * 2))]
    others: list[tuple[Real, SparseArray]] = []
    for symbols, part in step.mean.items():
        weight = from_sympy(symbols, values)
        (rational if isinstance(weight, fmpq) else others).append((weight, part))
    rows, columns = np.arange(size), np.arange(step.size)
    weighted = [(ONE, SparseArray.total((step.size,) * 2, rational)), *others]
    parts = [part.block(rows, columns).dense() for _, part in weighted]
    step.budget.spend(len(parts) * size * step.size * (4 + size / 8))
    whole, stacked = SparseArray.total((step.size,) * 2, weighted).block(rows, columns).dense(), np.vstack(parts)
    drift, offset = whole[:, :size], -whole[:, size:]
    if not matrices.is_rational(stacked[:, :size]):
        return FixedPoint(_solved(drift, offset))
    step.budget.spend(size * of_fractions(drift) + size**3)
    moving = matrices.row_basis(stacked[:, :size]).T
    image = product(stacked[:, :size], moving)
    point = product(moving, _solved(image, -stacked[:, size:]))
    is_exact = matrices.is_zero(product(stacked[:, :size], point) + stacked[:, size:]).all()
    if others and moving.size:
        # This also fails unless the drift moves all that its parts move.
        enclosed = product(moving, _solved(product(drift, moving), offset))
        point = point if is_exact else enclosed
    if moving.shape[1] == size:
        return FixedPoint(matrices.mapped(tidied, point))
    if not is_exact:
        beside = np.hstack(parts)
        if not matrices.is_rational(beside):
            raise PrecisionError("its design is singular, and its data are irrational")
        if len(matrices.row_basis(beside.T)) > moving.shape[1]:
            raise NoExactAnswerError("The mean step has no fixed point that can be certified, so there is no target.")
    resting = matrices.identity(size) - product(moving, _solved(moving, matrices.identity(size)))
    return FixedPoint(matrices.mapped(tidied, point + product(resting, rule.start())), resting)


def _solved(matrix: Reals, right: Reals) -> Reals:
    """Return the least-squares solution, for a matrix with independent columns."""
    if not matrix.size:
        return matrices.zeros(0, right.shape[1])
    if len(matrix) == matrix.shape[1]:
        return matrices.solve(matrix, right)
    return matrices.solve(product(matrix.T, matrix), product(matrix.T, right))
