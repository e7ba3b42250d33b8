"""The one loop that runs every built-in scheme: draw the masks, find the gradient, update, record."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from symbolic.model import Floats

from .arguments import Buffers, SchemeArrays, Tiles
from .compiling import inlined, kernel
from .gradients import apply_mask, find_gradient, row_for
from .randomness import draw_bits
from .recording import record
from .vectors import LANES, Words, fill_lanes, fma, load_lanes, store


@inlined
def _next_mask(streams: Words, probabilities: Floats, bits: Words, last: np.uintp, size: int, k: int) -> np.uintp:
    """Return where in `bits` the mask after the one at `last` starts. Short masks are drawn many at a time."""
    if len(probabilities) == 1 and np.intp(last) + 2 * size <= len(bits):
        return last + np.uintp(size)
    draw_bits(streams, probabilities[row_for(k, len(probabilities))], bits)
    return np.uintp(0)


@inlined
def _rescale(rescaled: Floats, tile: Floats, probabilities: Floats, k: int) -> None:
    p = probabilities[row_for(k, len(probabilities))]
    for j in range(len(tile)):
        store(rescaled, j, load_lanes(tile, j) * (1 / p[j % len(p)]))


@inlined
def _update(rule: SchemeArrays, buffers: Buffers, k: int) -> None:
    """Step against the gradient, with whichever of decay, momentum and averaging are wrapped around the scheme."""
    beta, alpha = buffers.beta, rule.alphas[row_for(k, len(rule.alphas))]
    if len(rule.wrappers):
        wrappers = rule.wrappers[row_for(k, len(rule.wrappers))]
        inner_decay, momentum, nesterov, outer_decay = wrappers[0], wrappers[1], wrappers[2], wrappers[3]
        for j in range(len(beta)):
            gradient = fma(load_lanes(beta, j), inner_decay, load_lanes(buffers.gradient, j))
            velocity = fma(load_lanes(buffers.velocity, j), momentum, gradient)
            store(buffers.velocity, j, velocity)
            direction = fma(velocity, momentum, gradient) if nesterov else velocity
            store(buffers.gradient, j, fma(load_lanes(beta, j), outer_decay, direction))
    for j in range(len(beta)):
        store(beta, j, fma(load_lanes(buffers.gradient, j), -alpha, load_lanes(beta, j)))
    if len(rule.averaging):
        weight = rule.averaging[k]
        for j in range(len(beta)):
            store(buffers.average, j, fma(load_lanes(buffers.average, j), 1 - weight, load_lanes(beta, j) * weight))


@kernel
def run_tiles(
    rule: SchemeArrays,
    buffers: Buffers,
    tiles: Tiles,
    root: Floats,
    recorded: NDArray[np.int64],
    sums: Floats,
    errors: Floats,
    all_runs: int,
    stop: NDArray[np.uint8],
) -> None:
    """Take each tile of runs through all steps, and add those that are `recorded` to the sums."""
    gradient, (starts, targets, noises, residuals, responses) = buffers.gradient, tiles
    drops_inputs = len(rule.input_probabilities) > 0
    point = buffers.point if rule.masks_prediction or drops_inputs else buffers.beta
    reported = buffers.average if len(rule.averaging) else buffers.beta
    n, d = len(rule.table), len(gradient)
    row = np.uintp(len(buffers.row_bits) if len(rule.row_probabilities) else 0)
    column = np.uintp(len(buffers.column_bits))
    for tile in range((all_runs + LANES - 1) // LANES):
        runs = min(LANES, all_runs - tile * LANES)
        start, target = starts[row_for(tile, len(starts))], targets[row_for(tile, len(targets))]
        noise, residual = noises[row_for(tile, len(noises))], residuals[row_for(tile, len(residuals))]
        response = responses[row_for(tile, len(responses))]
        for j in range(len(start)):
            store(buffers.beta, j, load_lanes(start, j))
            store(buffers.average, j, load_lanes(start, j))
            store(buffers.velocity, j, fill_lanes(0.0))
        reached = 0
        for index in range(len(recorded)):
            for k in range(reached, recorded[index]):
                if stop[0]:
                    return
                if len(rule.column_probabilities):
                    column = _next_mask(buffers.streams, rule.column_probabilities, buffers.column_bits, column, d, k)
                    if rule.masks_prediction:
                        apply_mask(point, buffers.beta, buffers.column_bits[column:])
                if drops_inputs:
                    # Dividing the point and the gradient by p spares dividing every row.
                    _rescale(point, point if rule.masks_prediction else buffers.beta, rule.input_probabilities, k)
                if len(rule.row_probabilities):
                    row = _next_mask(buffers.streams, rule.row_probabilities, buffers.row_bits, row, n, k)
                find_gradient(rule, buffers, point, noise, response, buffers.row_bits[row:], k, runs)
                if drops_inputs:
                    _rescale(gradient, gradient, rule.input_probabilities, k)
                if len(rule.column_probabilities):
                    apply_mask(gradient, gradient, buffers.column_bits[column:])
                _update(rule, buffers, k)
            reached = recorded[index]
            error = errors[row_for(index, len(errors)), row_for(tile, errors.shape[1])]
            record(sums[index], reported, target, residual, root, error, runs, tile == 0)
