"""Every draw of a step's masks, with its probability."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from symbolic import model
from symbolic.model import Floats

MAX_OUTCOMES = 4096
MAX_SHUFFLED_ROWS = 6
_NODES = 5
"""Enough for polynomials of degree nine."""

Used = frozenset[int]
"""The rows that a shuffled epoch has gone through so far; empty for all other laws."""


class UnaffordableError(Exception):
    """The refusal of exact fourth moments that would cost more than the simulation that they are to judge."""


@dataclass(frozen=True)
class Outcomes:
    """Joint draws of the masks of one step, with their probabilities."""

    probabilities: Floats
    draws: Sequence[Floats]
    """For each mask, one draw per outcome, in the layout of `Law.sample`."""
    used: Used
    """What has been used once these are drawn."""


def outcomes(laws: Sequence[model.Law], used: Used, directions: Floats | None = None) -> Iterator[Outcomes]:
    """Yield the joint outcomes of independent masks, in one group for each state that they leave an epoch in.

    A normal mask is allowed if the step is quadratic in it, and reads its rows only along the orthonormal `directions`.
    """
    if sum(isinstance(law, model.Shuffle) for law in laws) > 1:
        raise UnaffordableError
    for groups in itertools.product(*(_groups(law, used, directions) for law in laws)):
        _afford(math.prod(len(group.probabilities) for group in groups))
        picks = list(zip(*itertools.product(*(range(len(group.probabilities)) for group in groups)), strict=True))
        chosen = [(group, list(pick)) for group, pick in zip(groups, picks, strict=True)]
        yield Outcomes(
            math.prod((group.probabilities[pick] for group, pick in chosen), start=np.ones(1)),
            [group.draws[0][pick] for group, pick in chosen],
            Used().union(*(group.used for group in groups)),
        )


def _groups(law: model.Law, used: Used, directions: Floats | None) -> list[Outcomes]:
    if type(law) is model.Shuffle:
        return list(_next_batches(law, used))
    if type(law) is model.Normal and directions is not None:
        probabilities, draws = _quadrature(law, directions)
    else:
        probabilities, draws = _independent(law)
    return [Outcomes(probabilities, [draws], Used())]


def _independent(law: model.Law) -> tuple[Floats, Floats]:
    # A user's subclass may draw differently, so laws are known by their exact type.
    if type(law) is model.Bernoulli or type(law) is model.BernoulliEntries:
        _afford(2 ** min(law.shape[0] * (1 if law.diagonal else law.shape[1]), 20))
        return _bits(law.probabilities)
    if type(law) is model.UnitRows:
        _afford(law.columns ** min(law.rows, 20) * math.ceil(law.rows * law.columns / 256))
        places = np.array(list(itertools.product(range(law.columns), repeat=law.rows)))
        return np.full(len(places), 1 / len(places)), np.eye(law.columns)[places]
    if type(law) is model.Subset:
        _afford(math.comb(law.size, min(law.count, law.size - law.count, 20)) * math.ceil(law.size / 256))
        draws = _counts(itertools.combinations(range(law.size), law.count), law.size)
        return np.full(len(draws), 1 / len(draws)), draws
    if type(law) is model.Multinomial:
        _afford(law.size ** min(law.count, 20) * math.ceil(law.size / 256))
        draws = _counts(itertools.product(range(law.size), repeat=law.count), law.size)
        return np.full(len(draws), 1 / len(draws)), draws
    if type(law) is model.OneOf:
        _afford(len(law.weights) * math.ceil(len(law.weights) / 256))
        return law.probabilities.floats, np.diag(law.weights.floats)
    if type(law) is model.Finite:
        return law.probabilities.floats, np.array([outcome.floats for outcome in law.outcomes])
    raise UnaffordableError


def _quadrature(law: model.Normal, directions: Floats) -> tuple[Floats, Floats]:
    """Return the nodes of Gauss and Hermite, which give the exact mean of the fourth power of a quadratic."""
    entries = law.rows * len(directions)
    _afford(_NODES ** min(entries, 20) * math.ceil(law.rows * law.columns / 256))
    nodes, weights = np.polynomial.hermite_e.hermegauss(_NODES)
    places = np.array(list(itertools.product(range(_NODES), repeat=entries)))
    draws = model.as_float(law.sigma, "sigma") * nodes[places].reshape(len(places), law.rows, -1) @ directions
    return (weights / weights.sum())[places].prod(axis=1), draws


def _bits(p: Floats) -> tuple[Floats, Floats]:
    draws = np.array(list(itertools.product((0.0, 1.0), repeat=p.size)))
    return np.where(draws, p.ravel(), 1 - p.ravel()).prod(axis=1), draws.reshape(-1, *p.shape)


def _next_batches(law: model.Shuffle, used: Used) -> Iterator[Outcomes]:
    if law.size > MAX_SHUFFLED_ROWS:
        raise UnaffordableError
    position = len(used) // law.count
    length, weight = law.batches[position]
    batches = list(itertools.combinations(sorted(set(range(law.size)) - used), length))
    for rows in batches:
        now_used = Used() if position + 1 == len(law.batches) else used.union(rows)
        yield Outcomes(np.array([1 / len(batches)]), [float(weight) * _counts([rows], law.size)], now_used)


def _counts(batches: Iterable[Sequence[int]], size: int) -> Floats:
    return np.array([np.bincount(rows, minlength=size) for rows in batches], dtype=float)


def _afford(count: int) -> None:
    if count > MAX_OUTCOMES:
        raise UnaffordableError
