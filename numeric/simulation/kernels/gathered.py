"""Gradients from the kept rows alone, one run at a time, with the columns side by side.

The table is [X, y] padded with zeros to whole packs. Each run has its own row of `picked`, `points` and `sums`.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from symbolic.model import Floats

from .compiling import inlined, part
from .randomness import below, choose, first_lanes
from .vectors import PACK, Words, fill_pack, fma, load_pack, local_array, lowest_bit, prefetch, store, total

Indices = NDArray[np.uint32]

GROUP = 8
"""The rows that share each load of the point. So many sums in flight keep the multipliers busy."""
CACHED_ENTRIES = 2**17
"""The rows of a larger table are fetched ahead of their use."""


@part
def pick_kept(picked: Indices, counts: Indices, kept: Words, low: int, high: int, runs: int) -> None:
    """Add to each run's list the rows that its bits keep, from row `low` up to row `high`."""
    for i in range(low, high):
        word = kept[i] & first_lanes(runs)
        while word:
            run = lowest_bit(word)
            count = counts[run]
            picked[run, count] = i
            counts[run] = count + 1
            word &= word - np.uint64(1)


@part
def pick_batch(picked: Indices, orders: Indices, words: Words, runs: int, n: int, used: int, length: int) -> None:
    """List for each run `length` rows: with replacement if there are no orders, else those after the `used` ones.

    The order is shuffled as it is read, by Fisher and Yates. That is uniform from any earlier order, so independent
    batches can share one order, and none is ever reset.
    """
    for lane in range(runs):
        order = np.uintp(lane if len(orders) > 1 else 0)
        for slot in range(length):
            word = words[np.uintp(lane * length + slot)]
            if len(orders):
                here = np.uintp(used + slot)
                there = here + below(word, n - used - slot)
                row = orders[order, there]
                orders[order, there] = orders[order, here]
                picked[lane, slot] = orders[order, here] = row
            else:
                picked[lane, slot] = below(word, n)


@part
def pick_one(
    picked: Indices,
    scales: Floats,
    words: Words,
    runs: int,
    cumulative: Floats,
    guide: NDArray[np.intp],
    weights: Floats,
) -> None:
    for lane in range(runs):
        picked[lane, 0] = choose(words[lane], cumulative, guide)
    # Apart from the searches, whose branches are hard to predict, these loads can all wait for memory at once.
    for lane in range(runs):
        scales[lane] = weights[picked[lane, 0]]


@part
def split_runs(points: Floats, sums: Floats, point: Floats, runs: int) -> None:
    """Copy each lane of `point` to its row of `points`, which goes on with the -1 that multiplies y; clear `sums`."""
    for lane in range(runs):
        for j in range(len(point)):
            points[lane, j] = point[j, lane]
        for j in range(0, sums.shape[1], PACK):
            store(sums, (lane, j), fill_pack(0.0))


@part
def join_runs(gradient: Floats, sums: Floats, scales: Floats, runs: int) -> None:
    for lane in range(runs):
        scale = scales[lane]
        for j in range(len(gradient)):
            gradient[j, lane] = scale * sums[lane, j]


@inlined
def _add_group(sums: Floats, points: Floats, table: Floats, noise: Floats, rows: Indices, lane: int, size: int) -> None:
    """Do `add_rows` for one run and at most `size` rows, a constant. The last row fills a short group, to no effect."""
    places, dots, residuals = local_array(np.uintp(0)), local_array(0.0), local_array(0.0)
    for i in range(size):
        places[0, i] = rows[np.uintp(min(i, len(rows) - 1))]
        store(dots, i, fill_pack(0.0))
    for j in range(0, table.shape[1], PACK):
        point = load_pack(points, (lane, j))
        for i in range(size):
            store(dots, i, fma(load_pack(table, (places[0, i], j)), point, load_pack(dots, i)))
    for i in range(size):
        residual = total(load_pack(dots, i))
        if len(noise):
            residual -= noise[places[0, i], lane]
        residuals[0, i] = residual if i < len(rows) else 0.0
    for j in range(0, table.shape[1], PACK):
        entry = load_pack(sums, (lane, j))
        for i in range(size):
            entry = fma(load_pack(table, (places[0, i], j)), residuals[0, i], entry)
        store(sums, (lane, j), entry)


@part
def add_rows(
    sums: Floats,
    points: Floats,
    table: Floats,
    noise: Floats,
    picked: Indices,
    counts: Indices,
    runs: int,
    scattered: bool,
    more_to_come: bool,
) -> None:
    """Add x (x . beta - y - noise) to each run's sum, for each row x on its list, and take these off the list.

    If more rows are to come, a short last group waits for them. If the rows are scattered over a large table, those of
    the next run are fetched meanwhile.
    """
    far = scattered and table.size > CACHED_ENTRIES
    for lane in range(runs):
        count = int(counts[lane])
        end = count - count % GROUP if more_to_come else count
        for slot in range(0, end, GROUP):
            if far and lane + 1 < runs:
                for ahead in range(slot, min(slot + GROUP, end)):
                    for j in range(0, table.shape[1], PACK):
                        prefetch(table, (picked[lane + 1, np.uintp(ahead)], j))
            rows = picked[lane, slot:end]
            if len(rows) > GROUP // 2:
                _add_group(sums, points, table, noise, rows, lane, GROUP)
            elif len(rows) > 1:
                _add_group(sums, points, table, noise, rows, lane, GROUP // 2)
            else:
                _add_group(sums, points, table, noise, rows, lane, 1)
        if more_to_come:
            for slot in range(GROUP):
                picked[lane, slot] = picked[lane, np.uintp(end + slot)]
        counts[lane] = count - end
