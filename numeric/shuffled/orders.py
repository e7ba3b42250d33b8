"""Orders of the rows: all that differ if there are few, or else a sample."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .kernels import Indices

GROUPS = 8
_FEWEST = 4
_FEWEST_MAPS, _MOST_MAPS = 16, 8192
_MOST_ROWS = 3e6
_MOST_SEGMENTS = 128


@dataclass(frozen=True)
class Orders:
    """Orders of the rows, each cut into segments of whole batches.

    An epoch may begin with any segment, so one pass through an order gives as many epochs as it has segments.
    """

    rows: Indices
    """One order in each line."""
    segments: int
    complete: bool
    """Whether these are all the equally likely ways to fill the batches."""

    @classmethod
    def of(cls, n: int, size: int, state: int, work: float, rng: np.random.Generator, may_list: bool = True) -> Orders:
        """Return as many as give their maps on a state of this size in about `work` operations.

        >>> len(Orders.of(33, 32, 9, 1e8, np.random.default_rng(0)).rows)
        33
        """
        passes = min(work / (4 * n * (state + 6) ** 2), _MOST_ROWS / n)
        maps = min(_MOST_MAPS, max(_FEWEST_MAPS, work / (8 * (state + 6) ** 3)))
        full, rest = divmod(n, size)
        outcomes = math.lgamma(n + 1) - full * math.lgamma(size + 1) - math.lgamma(rest + 1)
        if may_list and outcomes <= math.log(max(4 * min(passes, maps), _FEWEST)):
            return cls(np.array(list(_fillings(tuple(range(n)), size))), 1, complete=True)
        count = int(min(passes, maps)) // GROUPS * GROUPS or _FEWEST
        segments = max(1, min(full, _MOST_SEGMENTS, int(maps) // count))
        return cls(rng.permuted(np.tile(np.arange(n), (count, 1)), axis=1), segments, complete=False)

    @property
    def groups(self) -> int:
        """Into how many independent, equal parts the orders fall, one after another."""
        return 1 if self.complete else min(GROUPS, len(self.rows))


def _fillings(rows: tuple[int, ...], size: int) -> Iterator[tuple[int, ...]]:
    if len(rows) <= size:
        yield rows
        return
    for batch in itertools.combinations(rows, size):
        for others in _fillings(tuple(sorted(set(rows).difference(batch))), size):
            yield batch + others
