"""The gradient of one step for a tile of runs, by whichever method the scheme has chosen."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from symbolic.model import Floats

from .arguments import Buffers, GradientMethod, SchemeArrays
from .compiling import inlined, part, spliced
from .gathered import GROUP, add_rows, join_runs, pick_batch, pick_kept, pick_one, split_runs
from .normals import draw_normals
from .randomness import draw_bits, draw_words
from .side_by_side import (
    add_row,
    coordinate_gradient,
    copy_picked_row,
    dot,
    full_gradient,
    masked_rows_gradient,
    spread_row,
    times_transposed_triangle,
    times_triangle,
)
from .vectors import PACK, Words, fill_lanes, load_lanes, store, where


@inlined
def row_for(k: int, rows: int) -> np.uintp:
    """Return the row for step k of an array that repeats when it runs out."""
    return np.uintp(0 if rows == 1 else k if k < rows else k % rows)


@inlined
def apply_mask(masked: Floats, tile: Floats, kept: Words) -> None:
    """Copy a tile, with zeros where the word of a row has no bit for the run."""
    for j in range(len(tile)):
        store(masked, j, where(kept[j], load_lanes(tile, j), 0.0))


@inlined
def _clear(tile: Floats) -> None:
    for j in range(len(tile)):
        store(tile, j, fill_lanes(0.0))


@inlined
def _choice(rule: SchemeArrays, k: int) -> tuple[Floats, NDArray[np.intp], Floats]:
    law = row_for(k, len(rule.cumulative))
    return rule.cumulative[law], rule.guide[law], rule.weights[row_for(k, len(rule.weights))]


@spliced
def _pick_rows(rule: SchemeArrays, buffers: Buffers, k: int, runs: int) -> int:
    """List the batch of each run, with its weight, and return its length."""
    batch = rule.batches[row_for(k, len(rule.batches))]
    used, length, weight = int(batch[0]), int(batch[1]), batch[2]
    draw_words(buffers.streams, buffers.words, runs * length)
    if len(rule.weights):
        cumulative, guide, weights = _choice(rule, k)
        pick_one(buffers.picked, buffers.scales, buffers.words, runs, cumulative, guide, weights)
    else:
        pick_batch(buffers.picked, buffers.orders, buffers.words, runs, len(rule.table), used, length)
        store(buffers.scales, 0, fill_lanes(weight))
    return length


@part
def _drop_inputs(
    streams: Words, probabilities: Floats, bits: Words, rows: Floats, k: int, done: int, left: int
) -> None:
    """Drop entries of each run's row [x, y], after `done` rows of this step and with at most `left` to go."""
    d = len(rows) - 1
    if done % PACK == 0:
        wanted = (min(left, PACK) * d + PACK - 1) // PACK * PACK
        draw_bits(streams, probabilities[row_for(k, len(probabilities))], bits[:wanted])
    apply_mask(rows, rows[:d], bits[done % PACK * d :])


@spliced
def _row_by_row_gradient(
    rule: SchemeArrays, buffers: Buffers, point: Floats, noise: Floats, kept: Words, k: int
) -> None:
    rows, n, done = buffers.scratch, len(rule.table), 0
    _clear(buffers.gradient)
    for i in range(n):
        if kept[i]:
            spread_row(rows, rule.table, noise, i, kept[i])
            _drop_inputs(buffers.streams, rule.input_probabilities, buffers.input_bits, rows, k, done, n - i)
            add_row(buffers.gradient, point, rows, buffers.scales)
            done += 1


@spliced
def _gaussian_gradient(rule: SchemeArrays, buffers: Buffers, point: Floats, response: Floats, k: int) -> None:
    """Sum over rows z^T R, with the labels z . response, for standard normal z.

    That is the law of z^T [X, y] if X = QR and the response is Q^T y followed by the norm of the rest of y.
    """
    rows, normals, rank = buffers.scratch, buffers.normals, len(rule.table)
    length, drops_inputs = int(rule.batches[row_for(k, len(rule.batches)), 1]), len(rule.input_probabilities) > 0
    gradient = buffers.gradient
    if not drops_inputs:
        # R can then be applied once to the point and once to the gradient, and not to every row.
        times_triangle(buffers.whitened[0], rule.table, point)
        point, gradient, rows = buffers.whitened[0], buffers.whitened[1], normals
    _clear(gradient)
    for slot in range(length):
        draw_normals(buffers.streams, buffers.words, normals)
        store(rows, len(point), dot(normals, response, rank + 1))
        if drops_inputs:
            times_transposed_triangle(rows, rule.table, normals)
            _drop_inputs(buffers.streams, rule.input_probabilities, buffers.input_bits, rows, k, slot, length - slot)
        add_row(gradient, point, rows, buffers.scales)
    if not drops_inputs:
        times_transposed_triangle(buffers.gradient, rule.table, gradient)


@spliced
def _gathered_gradient(
    rule: SchemeArrays, buffers: Buffers, point: Floats, noise: Floats, kept: Words, k: int, runs: int
) -> None:
    picked, counts, rows, n = buffers.picked, buffers.counts, buffers.scratch, len(rule.table)
    by_bits = rule.method == GradientMethod.KEPT_ROWS
    length = 0 if by_bits else _pick_rows(rule, buffers, k, runs)
    if rule.method == GradientMethod.SMALL_BATCH:
        _clear(buffers.gradient)
        for slot in range(length):
            copy_picked_row(rows, rule.table, noise, picked, slot)
            if len(rule.input_probabilities):
                _drop_inputs(
                    buffers.streams, rule.input_probabilities, buffers.input_bits, rows, k, slot, length - slot
                )
            add_row(buffers.gradient, point, rows, buffers.scales)
        return
    for lane in range(runs):
        counts[lane] = length
    split_runs(buffers.points, buffers.sums, point, runs)
    # All runs go through one stretch of X while it is in the cache.
    stretch = picked.shape[1] - 2 * GROUP if by_bits else n
    for low in range(0, n, stretch):
        if by_bits:
            pick_kept(picked, counts, kept, low, min(n, low + stretch), runs)
        add_rows(buffers.sums, buffers.points, rule.table, noise, picked, counts, runs, not by_bits, low + stretch < n)
    join_runs(buffers.gradient, buffers.sums, buffers.scales, runs)


@spliced
def find_gradient(
    rule: SchemeArrays, buffers: Buffers, point: Floats, noise: Floats, response: Floats, kept: Words, k: int, runs: int
) -> None:
    """Set the buffers' gradient to that of step k at the point. `kept` is the Bernoulli mask of the rows, if any."""
    method, gradient = rule.method, buffers.gradient
    if method == GradientMethod.MASKED_ROWS:
        masked_rows_gradient(gradient, point, rule.table, noise, kept, buffers.scratch)
    elif method == GradientMethod.FULL:
        full_gradient(gradient, point, rule.gram, response)
    elif method == GradientMethod.COORDINATE:
        draw_words(buffers.streams, buffers.words, len(buffers.words))
        cumulative, guide, weights = _choice(rule, k)
        coordinate_gradient(gradient, point, rule.gram, response, buffers.words, cumulative, guide, weights)
    elif method == GradientMethod.ROW_BY_ROW:
        _row_by_row_gradient(rule, buffers, point, noise, kept, k)
    elif method == GradientMethod.GAUSSIAN_ROWS:
        _gaussian_gradient(rule, buffers, point, response, k)
    else:
        _gathered_gradient(rule, buffers, point, noise, kept, k, runs)
