"""The compiled loops over rows. A table holds a row of the design in each line, with the row's response last."""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.typing import NDArray

from numeric.simulation.kernels.compiling import kernel
from numeric.simulation.kernels.vectors import prefetch
from symbolic.model import Floats

Indices = NDArray[np.int64]

_LONGEST_LOOP = 16
"""Up to so many coordinates, plain loops beat a call of BLAS on a single row."""
_CACHE_LINE, _AHEAD = 8, 6
_LARGEST_RESIDUAL = 1e12
"""SGDRegressor clips a residual at this size."""


@partial(kernel, _nrt=True)  # np.dot needs Numba's runtime.
def apply_batches(
    maps: Floats,
    shift: float,
    table: Floats,
    rows: Indices,
    bounds: Indices,
    weight: float,
    coefficients: Floats,
    offsets: Floats,
    momentum: float,
    nesterov: bool,
    batch: Floats,
    residuals: Floats,
    gradient: Floats,
) -> None:
    """Follow each affine map j by a step on every batch of rows[bounds[j, 0] : bounds[j, 1]].

    A map sends (state, 1) to the state, and is held without `shift` times the identity in its first d rows.
    `coefficients` has each coordinate's step size, decay and decoupled shrinkage; offsets[j] is added to its gradient.
    The last three arguments are buffers of zeros, and the first of them gives the batch size.
    """
    size, d = batch.shape
    last, uses_blas = maps.shape[2] - 1, size > 1 or d > _LONGEST_LOOP
    for j in range(len(maps)):
        state = maps[j]
        for first in range(bounds[j, 0], bounds[j, 1], size):
            for b in range(size):
                for i in range(0, d + 1, _CACHE_LINE):
                    prefetch(table, (rows[min(first + b + _AHEAD, len(rows) - 1)], i))
                for i in range(d):
                    batch[b, i] = table[rows[first + b], i]
            if uses_blas:
                np.dot(batch, state[:d], residuals)
            for b in range(size):
                if not uses_blas:
                    for c in range(last + 1):
                        total = 0.0
                        for i in range(d):
                            total += batch[b, i] * state[i, c]
                        residuals[b, c] = total
                for i in range(d):
                    residuals[b, i] += shift * batch[b, i]
                residuals[b, last] -= table[rows[first + b], d]
            if size > 1:
                np.dot(batch.T, residuals, gradient)
            for i in range(d):
                step, decay, shrinkage = coefficients[0, i], coefficients[1, i], coefficients[2, i]
                # A single row's gradient is formed on the way, and its buffer holds only the two constants.
                single = weight * batch[0, i] if size == 1 else 0.0
                if size == 1:
                    gradient[i, i] = gradient[i, last] = 0
                gradient[i, i] += decay * shift / weight
                gradient[i, last] += offsets[j, i] / weight
                for c in range(last + 1):
                    entry = state[i, c]
                    direction = single * residuals[0, c] + weight * gradient[i, c] + decay * entry
                    if momentum:
                        velocity = state[d + i, c] = momentum * state[d + i, c] + direction
                        direction = direction + momentum * velocity if nesterov else velocity
                    state[i, c] = entry - (step * direction + shrinkage * entry)
                state[i, i] -= shrinkage * shift


@partial(kernel, fastmath=True)  # Sums may be reordered.
def run_sgd_regressor(
    path: Floats,
    objectives: Floats,
    table: Floats,
    orders: Indices,
    permutations: Indices,
    spare: Indices,
    steps: Floats,
    decay: Floats,
) -> None:
    """Fill path[run, 1:] with the coefficients after each epoch, and `objectives` with each epoch's mean objective.

    A line of the table ends in its response and its weight. Each epoch applies a run's permutation to its order again.
    """
    n, d = len(table), len(decay)
    for run in range(len(path)):
        for epoch in range(objectives.shape[1]):
            beta, total = path[run, epoch + 1], 0.0
            for j in range(d):
                beta[j] = path[run, epoch, j]
            for i in range(n):
                spare[i] = orders[run, permutations[run, i]]
            for i in range(n):
                orders[run, i] = spare[i]
                for j in range(0, d + 2, _CACHE_LINE):
                    prefetch(table, (spare[min(i + _AHEAD, n - 1)], j))
                row, step = table[spare[i]], steps[epoch * n + i]
                residual, penalty = -row[d], 0.0
                for j in range(d):
                    residual += row[j] * beta[j]
                    penalty += decay[j] * beta[j] ** 2
                total += residual**2 + penalty
                update = step * row[d + 1] * min(max(residual, -_LARGEST_RESIDUAL), _LARGEST_RESIDUAL)
                for j in range(d):
                    beta[j] = beta[j] * max(0.0, 1 - step * decay[j]) - update * row[j]
            objectives[run, epoch] = total / (2 * n)
