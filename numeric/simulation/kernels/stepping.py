"""The one loop that runs every built-in scheme: draw the masks, find the gradient, update, record."""

from __future__ import annotations

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from symbolic.model import Floats

from .compiling import inlined, kernel
from .gathered import Indices, add_rows, join_runs, pick_batch, pick_kept, pick_one, split_runs
from .randomness import Words, draw_bits, draw_words
from .recording import record
from .side_by_side import coordinate_gradient, full_gradient, masked_rows_gradient, picked_rows_gradient
from .vectors import LANES, fill_lanes, fma, load_lanes, store, where


class GradientMethod(IntEnum):
    """How the gradient is found."""

    FULL = 0
    COORDINATE = 1
    MASKED_ROWS = 2
    KEPT_ROWS = 3
    SMALL_BATCH = 4
    BATCH = 5


class SchemeArrays(NamedTuple):
    """A built-in scheme as arrays. A table with a row for each step repeats; what does not apply is empty."""

    method: int
    table: Floats
    """[X, y], padded."""
    gram: Floats
    row_probabilities: Floats
    column_probabilities: Floats
    masks_prediction: bool
    """Whether the column mask also applies to beta, and not only to the gradient."""
    batches: Floats
    """The rows of the epoch that are used up, and the length and the weight of the batch."""
    cumulative: Floats
    guide: NDArray[np.intp]
    weights: Floats
    """Of the single row or column that is chosen."""
    alphas: Floats
    wrappers: Floats
    """The decay inside the momentum, the momentum, whether it is Nesterov's, and the decay outside."""
    averaging: Floats


class Room(NamedTuple):
    """The buffers of one block."""

    streams: Words
    words: Words
    row_bits: Words
    column_bits: Words
    beta: Floats
    velocity: Floats
    average: Floats
    point: Floats
    gradient: Floats
    scratch: Floats
    picked: Indices
    counts: Indices
    orders: Indices
    scales: Floats
    points: Floats
    sums: Floats


@inlined
def _row(k: int, rows: int) -> Any:
    return np.uintp(0 if rows == 1 else k if k < rows else k % rows)


@inlined
def _next_mask(streams: Words, probabilities: Floats, bits: Words, last: np.uintp, size: int, k: int) -> Any:
    """Return where in `bits` the mask after the one at `last` starts. Short masks are drawn many at a time."""
    if len(probabilities) == 1 and np.intp(last) + 2 * size <= len(bits):
        return last + np.uintp(size)
    draw_bits(streams, probabilities[_row(k, len(probabilities))], bits)
    return np.uintp(0)


@inlined
def _mask(masked: Floats, tile: Floats, kept: Words) -> None:
    for j in range(len(tile)):
        store(masked, j, where(kept[j], load_lanes(tile, j), 0.0))


@inlined
def _pick_rows(rule: SchemeArrays, room: Room, k: int, runs: int) -> int:
    """List the batch of each run, with its weight, and return its length."""
    batch = rule.batches[_row(k, len(rule.batches))]
    used, length, weight = int(batch[0]), int(batch[1]), batch[2]
    draw_words(room.streams, room.words, runs * length)
    if len(rule.weights):
        pick_one(room.picked, room.scales, room.words, runs, rule.cumulative, rule.guide, rule.weights)
    else:
        pick_batch(room.picked, room.orders, room.words, runs, len(rule.table), used, length)
        store(room.scales, 0, fill_lanes(weight))
    return length


@inlined
def _gathered_gradient(
    rule: SchemeArrays, room: Room, point: Floats, noise: Floats, kept: Words, k: int, runs: int
) -> None:
    picked, counts, n = room.picked, room.counts, len(rule.table)
    by_bits = rule.method == GradientMethod.KEPT_ROWS
    if not by_bits:
        length = _pick_rows(rule, room, k, runs)
        if rule.method == GradientMethod.SMALL_BATCH:
            picked_rows_gradient(room.gradient, point, rule.table, noise, picked, length, room.scales, room.scratch)
            return
        for lane in range(runs):
            counts[lane] = length
    split_runs(room.points, room.sums, point, runs)
    # All runs go through one stretch of X while it is in the cache.
    stretch = picked.shape[1] if by_bits else n
    for low in range(0, n, stretch):
        if by_bits:
            pick_kept(picked, counts, kept, low, min(n, low + stretch), runs)
        add_rows(room.sums, room.points, rule.table, noise, picked, counts, runs, not by_bits)
    join_runs(room.gradient, room.sums, room.scales, runs)


@inlined
def _update(rule: SchemeArrays, room: Room, k: int) -> None:
    """Step against the gradient, with whichever of decay, momentum and averaging are wrapped around the scheme."""
    beta, alpha = room.beta, rule.alphas[_row(k, len(rule.alphas))]
    if len(rule.wrappers):
        wrappers = rule.wrappers[_row(k, len(rule.wrappers))]
        inner_decay, momentum, nesterov, outer_decay = wrappers[0], wrappers[1], wrappers[2], wrappers[3]
        for j in range(len(beta)):
            gradient = fma(load_lanes(beta, j), inner_decay, load_lanes(room.gradient, j))
            velocity = fma(load_lanes(room.velocity, j), momentum, gradient)
            store(room.velocity, j, velocity)
            direction = fma(velocity, momentum, gradient) if nesterov else velocity
            store(room.gradient, j, fma(load_lanes(beta, j), outer_decay, direction))
    for j in range(len(beta)):
        store(beta, j, fma(load_lanes(room.gradient, j), -alpha, load_lanes(beta, j)))
    if len(rule.averaging):
        weight = rule.averaging[k]
        for j in range(len(beta)):
            store(room.average, j, fma(load_lanes(room.average, j), 1 - weight, load_lanes(beta, j) * weight))


@kernel
def run_tiles(
    rule: SchemeArrays,
    room: Room,
    starts: Floats,
    targets: Floats,
    noises: Floats,
    gradients_at_zero: Floats,
    residuals: Floats,
    root: Floats,
    recorded: NDArray[np.int64],
    sums: Floats,
    errors: Floats,
    all_runs: int,
    stop: NDArray[np.uint8],
) -> None:
    """Take each tile of runs through all steps. The five arrays after `room` hold a tile for each, or one for all."""
    method, gradient = rule.method, room.gradient
    point = room.point if rule.masks_prediction else room.beta
    reported = room.average if len(rule.averaging) else room.beta
    n, d = len(rule.table), len(gradient)
    row = np.uintp(len(room.row_bits) if len(rule.row_probabilities) else 0)
    column = np.uintp(len(room.column_bits))
    for tile in range((all_runs + LANES - 1) // LANES):
        runs = min(LANES, all_runs - tile * LANES)
        start, target = starts[_row(tile, len(starts))], targets[_row(tile, len(targets))]
        noise, residual = noises[_row(tile, len(noises))], residuals[_row(tile, len(residuals))]
        at_zero = gradients_at_zero[_row(tile, len(gradients_at_zero))]
        for j in range(len(start)):
            store(room.beta, j, load_lanes(start, j))
            store(room.average, j, load_lanes(start, j))
            store(room.velocity, j, fill_lanes(0.0))
        reached = 0
        for index in range(len(recorded)):
            for k in range(reached, recorded[index]):
                if stop[0]:
                    return
                if len(rule.column_probabilities):
                    column = _next_mask(room.streams, rule.column_probabilities, room.column_bits, column, d, k)
                    if rule.masks_prediction:
                        _mask(point, room.beta, room.column_bits[column:])
                if len(rule.row_probabilities):
                    row = _next_mask(room.streams, rule.row_probabilities, room.row_bits, row, n, k)
                if method == GradientMethod.MASKED_ROWS:
                    masked_rows_gradient(gradient, point, rule.table, noise, room.row_bits[row:], room.scratch)
                elif method == GradientMethod.FULL:
                    full_gradient(gradient, point, rule.gram, at_zero)
                elif method == GradientMethod.COORDINATE:
                    draw_words(room.streams, room.words, len(room.words))
                    coordinate_gradient(
                        gradient, point, rule.gram, at_zero, room.words, rule.cumulative, rule.guide, rule.weights
                    )
                else:
                    _gathered_gradient(rule, room, point, noise, room.row_bits[row:], k, runs)
                if len(rule.column_probabilities):
                    _mask(gradient, gradient, room.column_bits[column:])
                _update(rule, room, k)
            reached = recorded[index]
            error = errors[_row(index, len(errors)), _row(tile, errors.shape[1])]
            record(sums[index], reported, target, residual, root, error, runs, tile == 0)
