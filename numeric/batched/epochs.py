"""A shuffled epoch as a linear map of the moments, by a sum over how many rows of each kind have been used."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from symbolic.model import Floats, Shuffle

from .effort import BatchEffort, TooCostlyError
from .linalg import Places

MAX_BRANCHES = 12_000
Counts = tuple[int, ...]


@dataclass(frozen=True)
class _Position:
    """The branches of one batch of an epoch: from a set of used rows, by a kind of batch, to another set."""

    origins: Places
    batches: Places
    starts: Places
    """Where the branches into each new set begin."""
    shares: Floats
    """The probability of each branch, given the set that it leads to."""
    probabilities: Floats
    """Of each new set."""


def equal_rows(data: Floats) -> list[list[int]]:
    """Return the groups of rows that are equal in all the problems of a batch."""
    groups: dict[bytes, list[int]] = {}
    for row in range(data.shape[1]):
        groups.setdefault((data[:, row] + 0.0).tobytes(), []).append(row)
    return list(groups.values())


def epoch_increments(
    shuffle: Shuffle, groups: list[list[int]], lifted: Callable[[Floats], Floats], effort: BatchEffort
) -> list[Floats]:
    """Return the increment of the lifted moments after each batch of an epoch. `lifted` takes diagonals of the mask."""
    lengths = tuple((length, float(weight)) for length, weight in shuffle.batches)
    weights, positions = _branches(tuple(map(len, groups)), lengths)
    effort.spend(0, units=2 * sum(len(position.origins) for position in positions))
    steps = lifted(weights @ np.eye(shuffle.size)[[group[0] for group in groups]])
    given_rows, increments = np.zeros((1, *steps.shape[1:])), []
    for position in positions:
        effort.products(
            len(position.origins) * steps.shape[1], steps.shape[2], steps.shape[2] + 150, steps.shape[2], 12
        )
        before, step = given_rows[position.origins], steps[position.batches]
        branches = (before + step + step @ before) * position.shares[:, None, None, None]
        given_rows = np.add.reduceat(branches, position.starts)
        increments.append(np.tensordot(position.probabilities, given_rows, 1))
    return increments


def _choices(left: Counts, count: int) -> Iterator[Counts]:
    if not count or not left:
        yield from [(0,) * len(left)] if not count else []
        return
    for taken in range(max(0, count - sum(left[1:])), min(count, left[0]) + 1):
        yield from ((taken, *rest) for rest in _choices(left[1:], count - taken))


@lru_cache(maxsize=32)
def _branches(sizes: Counts, lengths: tuple[tuple[int, float], ...]) -> tuple[Floats, list[_Position]]:
    if math.prod(size + 1 for size in sizes) * min(len(sizes), 2 * len(lengths)) > 2 * MAX_BRANCHES:
        raise TooCostlyError("a shuffled epoch has too many orders at this size")
    kinds: dict[tuple[float, ...], int] = {}
    sets, positions, total = {sizes: 1.0}, [], 0
    for length, weight in lengths:
        arrivals: dict[Counts, list[tuple[int, int, float]]] = {}
        for origin, (left, probability) in enumerate(sets.items()):
            for taken in _choices(left, length):
                if (total := total + 1) > MAX_BRANCHES:
                    raise TooCostlyError("a shuffled epoch has too many orders at this size")
                chance = math.prod(map(math.comb, left, taken)) / math.comb(sum(left), length)
                kind = kinds.setdefault(tuple(weight * count for count in taken), len(kinds))
                after = tuple(have - count for have, count in zip(left, taken, strict=True))
                arrivals.setdefault(after, []).append((origin, kind, probability * chance))
        sets = {after: sum(branch[2] for branch in into) for after, into in arrivals.items()}
        rows = [
            (origin, kind, chance / sets[after]) for after, into in arrivals.items() for origin, kind, chance in into
        ]
        origins, batches, shares = map(np.array, zip(*rows, strict=True))
        starts = np.cumsum([0, *map(len, arrivals.values())])[:-1]
        positions.append(_Position(origins, batches, starts, shares, np.array(list(sets.values()))))
    return np.array(list(kinds)), positions
