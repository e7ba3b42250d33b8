"""What a step, or a run of steps, does to the first two moments of the state."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TypeVar

import numpy as np
import sympy as sp

from .inputs import ExactInputs
from .limits import INTEGER_CALL, POLYNOMIAL_CALL
from .linalg.matrix import Matrix
from .linalg.symmetric import free_places, packed, packed_operator


@dataclass(frozen=True)
class RandomAffineMap:
    """The step state -> M state + N w, where [M N] is a sum of fixed matrices times random numbers.

    Row i of `terms` is matrix i, row after row, and row 0 is E[M N]. `gram` holds the expected products of the random
    numbers; a column stands for a diagonal matrix.
    """

    terms: Matrix
    gram: Matrix
    size: int
    """The number of entries of the state."""

    def weighted(self, rows: Matrix) -> Matrix:
        return self.gram * rows if self.gram.columns == 1 else self.gram @ rows


@dataclass(frozen=True)
class ExactStateMoments:
    """Two moments of the state: E[state | w] = mean w, and `second` holds the free entries of E[state state^T]."""

    mean: Matrix
    second: Matrix

    @classmethod
    def at(cls, point: Matrix, inputs: ExactInputs) -> ExactStateMoments:
        """Return the moments of the state `point` w."""
        return cls(point, packed(inputs.outer(point, point)))

    def then(self, step: Transition) -> ExactStateMoments:
        """Return the moments after one more transition."""
        return ExactStateMoments(
            step.mean_map @ self.mean + step.offset.mean,
            step.second_map @ self.second + (step.coupled(self.mean) + step.offset.second),
        )

    def reduced(self) -> ExactStateMoments:
        return ExactStateMoments(self.mean.reduced(), self.second.reduced())

    def __add__(self, other: ExactStateMoments) -> ExactStateMoments:
        return ExactStateMoments(self.mean + other.mean, self.second + other.second)

    def __mul__(self, weight: Matrix) -> ExactStateMoments:
        return ExactStateMoments(self.mean * weight, self.second * weight)


@dataclass(frozen=True)
class Transition:
    """The affine map of the moments under state -> M state + N w, for M and N independent of the state and of w."""

    mean_map: Matrix
    """E[M]."""
    second_map: Matrix
    """A -> E[M A M^T]."""
    coupling: Matrix
    """R -> E[M R w w^T N^T] plus its transpose, on the entries of R, column after column."""
    offset: ExactStateMoments
    """The moments of N w."""

    @classmethod
    def of(cls, step: RandomAffineMap, inputs: ExactInputs) -> Transition:
        """Take expectations in a step."""
        terms, size, count, sources = step.terms, step.size, step.terms.rows, inputs.spread.rows
        by_row = terms.reshape(count * size, size + sources)
        M, N = by_row[:, :size].reduced(), by_row[:, size:]
        weighted_M = step.weighted(M.reshape(count, -1))
        spread_N = (N @ inputs.spread).reshape(count, -1)
        i, j = free_places(size)
        mixed = spread_N.T @ weighted_M
        tensor = mixed.top.reshape(size, sources, size, size)

        def by_state(matrix: Matrix) -> Matrix:
            return matrix.like(matrix.top.reshape(count, size, sources).transpose(1, 0, 2).reshape(size, -1))

        return cls(
            M[:size],
            packed_operator(M.reshape(count, -1).T.product(weighted_M, symmetric=True), size, size),
            mixed.like((tensor[i, :, j, :] + tensor[j, :, i, :]).reshape(len(i), -1)),
            ExactStateMoments(N[:size], packed(by_state(spread_N) @ by_state(step.weighted(N.reshape(count, -1))).T)),
        ).reduced()

    def from_leading(self, size: int) -> Transition:
        """Return the transition of a state that is zero after its first `size` entries, as a map of those."""
        whole = self.mean_map.columns
        leading = np.arange(self.coupling.columns) % whole < size
        maps = self.mean_map[:, :size], self.second_map[:, free_places(whole)[1] < size], self.coupling[:, leading]
        return Transition(*maps, self.offset)

    def to_leading(self, size: int) -> Transition:
        """Return the transition to the first `size` entries of the next state."""
        pairs = free_places(self.mean_map.rows)[1] < size
        offset = ExactStateMoments(self.offset.mean[:size], self.offset.second[pairs])
        return Transition(self.mean_map[:size], self.second_map[pairs], self.coupling[pairs], offset)

    def work(self, second: Matrix) -> int:
        """Return about how many operations it takes to apply this transition to columns of second moments."""
        lengths = np.concatenate([self.second_map.lengths, self.coupling.lengths], axis=1)
        arithmetic = second.ring.work(int(lengths.sum()), second.terms, second.bits) * (1 + self.second_map.bits // 64)
        calls = int(np.count_nonzero(lengths)) * (POLYNOMIAL_CALL if second.ring.generators else INTEGER_CALL)
        return int((arithmetic + calls) * second.columns)

    def coupled(self, mean: Matrix) -> Matrix:
        """Return what the mean of the state adds to the next second moment."""
        return self.coupling @ mean.T.reshape(-1, 1)

    def then(self, step: Transition) -> Transition:
        """Return this transition followed by an independent one."""
        through_mean = step.coupling.reshape(-1, self.mean_map.rows) @ self.mean_map
        return Transition(
            step.mean_map @ self.mean_map,
            step.second_map @ self.second_map,
            step.second_map @ self.coupling + through_mean.reshape(self.coupling.rows, -1),
            self.offset.then(step),
        )

    def reduced(self) -> Transition:
        maps = self.mean_map.reduced(), self.second_map.reduced(), self.coupling.reduced()
        return Transition(*maps, self.offset.reduced())

    def __add__(self, other: Transition) -> Transition:
        maps = self.mean_map + other.mean_map, self.second_map + other.second_map, self.coupling + other.coupling
        return Transition(*maps, self.offset + other.offset)

    def __mul__(self, weight: Matrix) -> Transition:
        maps = self.mean_map * weight, self.second_map * weight, self.coupling * weight
        return Transition(*maps, self.offset * weight)


Carried = TypeVar("Carried", ExactStateMoments, Transition)


def mixture(parts: Sequence[Carried]) -> Carried:
    """Return the moments, or the transition, of one of `parts` that is chosen uniformly."""
    if len(parts) == 1:
        return parts[0]
    total: Carried = reduce(operator.add, parts)
    return (total * Matrix.of(sp.Rational(1, len(parts)))).reduced()
