"""Masks for a batch of runs, in the layout of `batched`."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from numeric.simulation.kernels.randomness import draw_bits, new_streams, probability_row
from numeric.simulation.kernels.vectors import LANES, whole_packs
from numeric.simulation.timeline import epoch_batches
from symbolic.model import Bernoulli, BernoulliEntries, Floats, InputError, Law, Numbers, Shuffle, as_float


def kind_of(law: Law) -> Hashable:
    """Return what the laws that are given to `masks_of` together must have in common."""
    return type(law), law.shape, law.diagonal, isinstance(getattr(law, "p", None), Numbers)


def held_shape(law: Law) -> tuple[int, int]:
    return law.shape[0], 1 if law.diagonal else law.shape[1]


def keep_chances(laws: Sequence[Any]) -> Floats | None:
    """Return a row for each law with the probability of each entry, or None unless these are independent bits."""
    if type(laws[0]) not in (Bernoulli, BernoulliEntries):
        return None
    chances = [law.p.floats if isinstance(law.p, Numbers) else [as_float(law.p, "p")] for law in laws]
    return np.broadcast_to(np.array(chances), (len(laws), math.prod(held_shape(laws[0]))))


def masks_of(laws: Sequence[Any], rng: np.random.Generator, runs: int) -> Iterator[Floats]:
    """Yield a draw of each law in turn, or ever more of a single one. Each may overwrite the one before."""
    shape = held_shape(laws[0])
    if isinstance(laws[0], Shuffle):
        return _shuffled_masks(laws, rng, runs)
    if (chances := keep_chances(laws)) is not None:
        return _bernoulli_masks(chances, isinstance(laws[0].p, Numbers), shape, rng, runs)
    return (_sample(law, shape, rng, runs) for law in cycle(laws))


def _sample(law: Law, shape: tuple[int, int], rng: np.random.Generator, runs: int) -> Floats:
    expected = (runs, *shape[: 1 if law.diagonal else 2])
    if (draws := np.asarray(law.sample(rng, runs))).shape != expected:
        raise InputError(f"{type(law).__name__}.sample must return an array of shape {expected}; got {draws.shape}.")
    return np.ascontiguousarray(np.moveaxis(draws.reshape(runs, *shape), 0, -1), dtype=np.float64)


def _bernoulli_masks(
    chances: Floats, differ: bool, shape: tuple[int, int], rng: np.random.Generator, runs: int
) -> Iterator[Floats]:
    if differ:
        # A word has one probability, so entries that differ in theirs cannot share one.
        words_each = -(-runs // LANES)
        rows, bits_each = (probability_row(np.repeat(p, words_each)) for p in chances), words_each * LANES
    else:
        rows, bits_each = (probability_row(p) for p in chances[:, 0]), runs
    bits = shape[0] * shape[1] * bits_each
    streams, words = new_streams(rng), np.empty(whole_packs(-(-bits // LANES)), np.uint64)
    mask = np.empty((*shape, runs))
    for probabilities in cycle(rows) if len(chances) == 1 else rows:
        draw_bits(streams, probabilities, words)
        kept = np.unpackbits(words.view(np.uint8), count=bits).reshape(*shape, bits_each)
        mask[:] = kept[..., :runs]
        yield mask


def _shuffled_masks(laws: Sequence[Shuffle], rng: np.random.Generator, runs: int) -> Iterator[Floats]:
    """Yield the masks of one batch after another. Each run has its own order of the rows, new in every epoch."""
    rows = np.broadcast_to(np.arange(laws[0].size)[:, None, None], (laws[0].size, 1, runs))
    for used, length, weight in cycle(epoch_batches(laws)):
        if used == 0:
            order = rng.permuted(rows, axis=0)
        mask = np.zeros(rows.shape)
        np.put_along_axis(mask, order[int(used) : int(used + length)], weight, axis=0)
        yield mask
