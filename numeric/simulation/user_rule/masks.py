"""Masks for a batch of runs, in the layout of `batched`."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np
import sympy as sp

from numeric.simulation.kernels.randomness import draw_mask, new_streams, probability_row
from numeric.simulation.kernels.vectors import LANES, aligned_zeros, whole_packs
from numeric.simulation.timeline import epoch_batches, laws_of_type
from symbolic.model import Bernoulli, BernoulliEntries, Floats, InputError, Law, Numbers, Shuffle, as_float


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
    if isinstance(laws[0], Shuffle):
        return _shuffled_masks(laws_of_type(type(laws[0]), laws), rng, runs)
    if chances := [law.p for law in laws if type(law) is Bernoulli or type(law) is BernoulliEntries]:
        return _bernoulli_masks(chances, shape, rng, runs)
    mask, in_turn = aligned_zeros((*shape, runs)), cycle(laws)

    def draw() -> None:
        law = next(in_turn)
        expected = (runs, *shape[: 1 if law.diagonal else 2])
        if (draws := np.asarray(law.sample(rng, runs))).shape != expected:
            raise InputError(
                f"{type(law).__name__}.sample must return an array of shape {expected}; got {draws.shape}."
            )
        mask[...] = draws.reshape(runs, *shape).transpose(1, 2, 0)

    return MaskSource(mask, draw)


def _bernoulli_masks(
    chances: Sequence[Numbers | sp.Expr], shape: tuple[int, int], rng: np.random.Generator, runs: int
) -> MaskSource:
    rows: Iterable[Floats]
    if isinstance(chances[0], Numbers):
        # A word has one probability, so entries that differ in theirs cannot share one.
        words_each = -(-runs // LANES)
        rows, bits_each = (probability_row(np.repeat(p.floats, words_each)) for p in chances), words_each * LANES
    else:
        rows, bits_each = np.outer([as_float(p, "p") for p in chances], probability_row(1.0)), runs
    bits = math.prod(shape) * bits_each
    streams, words = new_streams(rng), np.empty(whole_packs(-(-bits // LANES)), np.uint64)
    entries, in_turn = aligned_zeros((-(-bits // LANES) * LANES,)), cycle(rows) if len(chances) == 1 else iter(rows)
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
