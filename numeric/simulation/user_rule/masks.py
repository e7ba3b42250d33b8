"""Masks for a batch of runs, in the layout of `batched`."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np

from numeric.simulation.kernels.randomness import draw_mask, new_streams, probability_row
from numeric.simulation.kernels.vectors import LANES, aligned_zeros, whole_packs
from numeric.simulation.timeline import epoch_batches, laws_of_type
from symbolic.model import (
    Bernoulli,
    BernoulliEntries,
    Floats,
    InputError,
    Law,
    Numbers,
    Shuffle,
    as_float,
    settings_key,
)


class MaskSource(NamedTuple):
    """The memory of one mask for a batch of runs, and the call that draws the next step's mask into it."""

    mask: Floats
    draw: Callable[[], None]


def kind_of(law: Law) -> Hashable:
    """Return what the laws that are given to `masks_of` together must have in common."""
    return type(law), law.shape, law.diagonal, isinstance(getattr(law, "p", None), Numbers)


def masks_of(laws: Sequence[Law], rng: np.random.Generator, runs: int) -> MaskSource:
    """Return the source of a draw of each law in turn, or of ever more draws of a single one."""
    shape = laws[0].shape[0], 1 if laws[0].diagonal else laws[0].shape[1]
    if isinstance(laws[0], Shuffle) and not _has_memory(laws[0]):
        return _shuffled_masks(laws_of_type(type(laws[0]), laws), rng, runs)
    if bits := [law for law in laws if type(law) is Bernoulli or type(law) is BernoulliEntries]:
        return _bernoulli_masks(bits, shape, rng, runs)
    mask, samples = aligned_zeros((*shape, runs)), _samples(laws, rng, runs)
    name, expected = type(laws[0]).__name__, (runs, *shape[: 1 if laws[0].diagonal else 2])

    def draw() -> None:
        if (draws := np.asarray(next(samples, ()))).shape != expected:
            method = "draws must yield at every step" if _has_memory(laws[0]) else "sample must return"
            raise InputError(f"{name}.{method} an array of shape {expected}; got {draws.shape}.")
        mask[...] = draws.reshape(runs, *shape).transpose(1, 2, 0)

    return MaskSource(mask, draw)


def _has_memory(law: Law) -> bool:
    return type(law).draws is not Law.draws


def _samples(laws: Sequence[Law], rng: np.random.Generator, runs: int) -> Iterator[Floats]:
    if not _has_memory(laws[0]):
        return (law.sample(rng, runs) for law in cycle(laws))
    if len(set(map(settings_key, laws))) > 1:
        raise InputError(
            f"{type(laws[0]).__name__} has its own draws, which go on from step to step, so a schedule must keep its "
            "settings the same."
        )
    return iter(laws[0].draws(rng, runs))


def _bernoulli_masks(
    laws: Sequence[Bernoulli | BernoulliEntries], shape: tuple[int, int], rng: np.random.Generator, runs: int
) -> MaskSource:
    rows: Iterable[Floats]
    if isinstance(laws[0].p, Numbers):
        # A word has one probability, so entries that differ in theirs cannot share one.
        words_each = -(-runs // LANES)
        rows = (probability_row(np.repeat(law.probabilities, words_each)) for law in laws)
        bits_each = words_each * LANES
    else:
        rows, bits_each = np.outer([as_float(law.p, "p") for law in laws], probability_row(1.0)), runs
    bits = math.prod(shape) * bits_each
    streams, words = new_streams(rng), np.empty(whole_packs(-(-bits // LANES)), np.uint64)
    entries, in_turn = aligned_zeros((-(-bits // LANES) * LANES,)), cycle(rows) if len(laws) == 1 else iter(rows)
    mask = entries[:bits].reshape(*shape, bits_each)[..., :runs]
    return MaskSource(mask, lambda: draw_mask(streams, next(in_turn), words, entries))


def _shuffled_masks(laws: Sequence[Shuffle], rng: np.random.Generator, runs: int) -> MaskSource:
    """Return the masks of one batch after another. Each run has its own order of the rows, new in every epoch."""
    mask, batches = aligned_zeros((laws[0].size, 1, runs)), cycle(epoch_batches(laws))
    order = np.tile(np.arange(laws[0].size)[:, None, None], runs)

    def draw() -> None:
        used, length, weight = next(batches)
        if used == 0:
            rng.permuted(order, axis=0, out=order)
        mask.fill(0)
        np.put_along_axis(mask, order[int(used) : int(used + length)], weight, axis=0)

    return MaskSource(mask, draw)
