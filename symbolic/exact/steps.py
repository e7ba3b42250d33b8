"""One step of a scheme, which under shuffling depends on the rows that the epoch has used."""

from __future__ import annotations

import math
from collections import defaultdict
from functools import cached_property
from itertools import combinations

import sympy as sp

from symbolic.model import NoExactAnswerError, Scheme, Shuffle

from .expansion import ExpandedStep
from .inputs import ExactInputs
from .limits import MAX_EPOCH_BRANCHES, Forecast, check_count
from .linalg.matrix import Matrix
from .mask_moments import KnownBatch
from .transition import Carried, Transition, mixture

Rows = frozenset[int]
NO_ROWS: Rows = frozenset()


class StepTransitions:
    """What one step, or one shuffled epoch, of a scheme does to the exact moments at one step size."""

    def __init__(self, inputs: ExactInputs, scheme: Scheme, alpha: sp.Expr) -> None:
        self._expansion = ExpandedStep(inputs, scheme, alpha)
        self._by_batch: dict[Rows, Transition] = {}
        self.size = self._expansion.size
        shuffles = [law for law in self._expansion.laws if isinstance(law, Shuffle)]
        if len(shuffles) > 1:
            raise NoExactAnswerError("Exact moments can follow only one shuffled mask. Use numeric.simulate.")
        self.shuffle = shuffles[0] if shuffles else None
        self.period = len(self.shuffle.batches) if self.shuffle else 1
        """The number of steps after which the masks no longer depend on earlier ones."""
        self.branches = _branches(self.shuffle) if self.shuffle else 1
        check_count(self.branches, MAX_EPOCH_BRANCHES, "branches in a shuffled epoch", "numeric.simulate")

    @cached_property
    def cycle(self) -> Transition:
        """The transition over one period: a step, or an epoch."""
        if not self.shuffle:
            return self._expansion.transition()
        length, weight = self.shuffle.batches[0]
        first = map(frozenset, combinations(range(self.shuffle.size), length))
        carried = {rows: self._on_batch(rows, weight) for rows in first}
        forecast = Forecast(self.period - 1, "a shuffled epoch")
        for position in range(1, self.period):
            so_far = next(iter(carried.values())).second_map
            forecast.before_round(self.work(so_far), so_far.terms)
            carried = self.advance(carried, position)
        return mixture(list(carried.values()))

    def advance(self, carried: dict[Rows, Carried], position: int) -> dict[Rows, Carried]:
        """Take the step at a position in the period, given each set of used rows. All sets are equally likely."""
        if not self.shuffle:
            return {NO_ROWS: carried[NO_ROWS].then(self.cycle)}
        length, weight = self.shuffle.batches[position]
        arrivals = defaultdict(list)
        for used, before in carried.items():
            for rows in map(frozenset, combinations(set(range(self.shuffle.size)) - used, length)):
                after = used | rows if position + 1 < self.period else NO_ROWS
                arrivals[after].append(before.then(self._on_batch(rows, weight)))
        return {used: mixture(parts) for used, parts in arrivals.items()}

    def work(self, second: Matrix) -> int:
        """Return about how many operations one step takes on these columns of second moments."""
        if not self.shuffle:
            return self.cycle.work(second)
        length, weight = self.shuffle.batches[0]
        return self._on_batch(frozenset(range(length)), weight).work(second) * self.branches // self.period

    def _on_batch(self, rows: Rows, weight: sp.Rational) -> Transition:
        # Only a short batch has a weight of its own, so the rows determine it.
        if rows not in self._by_batch:
            assert self.shuffle is not None
            self._by_batch[rows] = self._expansion.transition(KnownBatch(self.shuffle.size, rows, weight))
        return self._by_batch[rows]


def _branches(shuffle: Shuffle) -> int:
    used, total = 0, 0
    for length, _ in shuffle.batches:
        total += math.comb(shuffle.size, used) * math.comb(shuffle.size - used, length)
        used += length
    return total
