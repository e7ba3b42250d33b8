"""Stability and the fixed point of the second moment, when one step or epoch is repeated."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from flint import arb
from sympy.utilities.iterables import strongly_connected_components

from symbolic.model import NoExactAnswerError, PrecisionError, UnstableStepError

from . import balls
from .balls import ONE, DomainError, Real, Values
from .dynamics import CentredRun, Projection
from .linalg import matrices, spectra
from .linalg.matrices import Reals
from .linalg.tensors import Positions, SparseArray
from .step.operators import evaluated
from .walk import LumpedSteps
from .work import CALL, WorkBudget

_LARGEST_EXACT_SYSTEM = 24


class RepeatedStep:
    """What becomes of the second moment of the iterates under a constant scheme."""

    def __init__(self, dynamics: CentredRun) -> None:
        if not dynamics.is_constant:
            raise NoExactAnswerError("A scheme or a step size that changes with k has no exact limit or threshold.")
        self._dynamics, self._budget = dynamics, dynamics.budget
        self._rule, self._values = dynamics.rule_at(0)
        self._projected: Projection = None if dynamics.target.resting is None else "resting"
        self._epoch: SparseArray | None = None
        if self._projected and not dynamics.ignores_resting(self._rule):
            raise NoExactAnswerError("The masks scatter a direction that the mean step leaves as it is.")

    def _from(self, diagonal_block: Reals, first: int, projected: Projection) -> LumpedSteps:
        block, size = SparseArray.of(diagonal_block), self._dynamics.size
        start = SparseArray((size, size), block.places + first, block.values)
        return LumpedSteps(self._dynamics, start, [self._rule], projected)

    @cached_property
    def _from_identity(self) -> LumpedSteps:
        """The identity lies inside the cone of second moments, so no start grows faster than it does."""
        return self._from(matrices.identity(self._dynamics.state_size), 0, self._projected)

    def _cycle(self, lumped: LumpedSteps, values: Values) -> SparseArray:
        if values is not self._values or self._projected or not lumped.lumping.is_complete:
            return lumped.cycle(self._rule, values)
        # Stability and the fixed point then need the same matrix, which for a shuffled epoch is most of the work.
        self._epoch = self._epoch or lumped.cycle(self._rule, values)
        return self._epoch

    def _of_state(self, lumped: LumpedSteps, axis: int) -> Positions:
        """Return the classes whose row (0), or whose column too (1), belongs to the state."""
        return np.flatnonzero(lumped.lumping.representatives[axis] < self._dynamics.state_size)

    def _state_block(self, lumped: LumpedSteps, classes: Positions, found: Reals) -> Reals:
        values, rows = matrices.zeros(lumped.lumping.count), np.arange(self._dynamics.state_size)
        values[classes] = found
        return lumped.lumping.spread(values).block(rows, rows).dense()

    def is_stable(self, alpha: Real | None = None) -> bool:
        """Return whether the second moment converges from every start, at this step size or the problem's."""
        lumped, values = self._from_identity, self._at(alpha)
        classes = self._of_state(lumped, 1)
        try:
            solution = _settled(
                self._cycle(lumped, values).block(classes, classes), lumped.start[classes], self._budget
            )
        except DomainError:
            return False
        # A positive map S has spectral radius below 1 exactly if Y - S(Y) = I has a positive definite solution.
        Y = self._state_block(lumped, classes, solution)
        self._budget.spend(len(Y) ** 2 if matrices.is_diagonal(Y) else len(Y) ** 3)
        if (is_definite := spectra.is_positive_definite(Y)) is None:
            raise PrecisionError("its step cannot be told from the threshold")
        return is_definite

    def _at(self, alpha: Real | None) -> Values:
        return self._values if alpha is None else {**self._values, self._rule.traced.alpha: alpha}

    @cached_property
    def second_moment(self) -> Reals:
        """The fixed point of the second moment of the state's error, stable or not."""
        dynamics = self._dynamics
        if self._projected and not dynamics.is_confined([self._rule]):
            raise NoExactAnswerError("Its design is singular, and its scheme moves along the kernel.")
        lumped = self._from(dynamics.sources.spread, dynamics.state_size, self._projected and "unreached")
        cycle, classes = self._cycle(lumped, self._values), self._of_state(lumped, 0)
        source = matrices.product(
            cycle.block(classes, given := np.flatnonzero(~matrices.is_zero(lumped.start))).dense(), lumped.start[given]
        )
        try:
            return self._state_block(lumped, classes, _settled(cycle.block(classes, classes), source, self._budget))
        except DomainError:
            raise UnstableStepError(
                "id - S_lin is singular at this step size, so there is no single fixed point."
            ) from None

    @cached_property
    def lagged(self) -> Reals:
        """The sum over j >= 0 of the covariance of two states j steps apart, which is E[M]^j times that of one."""
        if self._rule.shuffle:
            raise NoExactAnswerError("The average of shuffled iterates need not approach the target.")
        step, rows = (
            self._dynamics.step(self._rule, None, projected=self._projected and "unreached"),
            np.arange(self._dynamics.state_size),
        )
        mean = evaluated(step.mean, (step.size,) * 2, self._values, self._budget).block(rows, rows).dense()
        self._budget.spend(len(rows) ** 3 / 2)
        return matrices.solve(matrices.identity(len(rows)) - mean, self.second_moment)


def blocks_in_order(size: int, places: Positions) -> list[Positions]:
    """Return the classes in groups, each of which depends only on itself and on earlier ones."""
    groups = strongly_connected_components((range(size), list(zip(*places.tolist(), strict=True))))
    return [np.array(group) for group in groups]


def _settled(cycle: SparseArray, source: Reals, budget: WorkBudget) -> Reals:
    """Return the x with x = cycle x + source."""
    found, by_row = matrices.zeros(len(source)), np.argsort(cycle.places[0], kind="stable")
    ends = np.searchsorted(cycle.places[0, by_row], np.arange(len(source) + 1))
    rank = np.full(len(source), -1)
    for block in blocks_in_order(len(source), cycle.places):
        own = np.concatenate([by_row[ends[row] : ends[row + 1]] for row in block])
        budget.spend(5 * CALL + 3 * len(own) + len(block) ** 3 / 4)
        rank[block] = np.arange(len(block))
        (rows, columns), values = cycle.places[:, own], cycle.values[own]
        right, inside = source[block], np.isin(columns, block)
        np.add.at(right, rank[rows[~inside]], values[~inside] * found[columns[~inside]])
        gap = matrices.identity(len(block))
        gap[rank[rows[inside]], rank[columns[inside]]] -= values[inside]
        # Exact solutions of large systems are too long to be kept anyway.
        gap = gap * arb(ONE) if len(block) > _LARGEST_EXACT_SYSTEM else gap
        found[block] = matrices.mapped(balls.tidied, matrices.solve(gap, right[:, None])[:, 0])
    return found
