"""The compiled loops over rows. A table holds a row of the design in each line, with the row's response last."""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.typing import NDArray

from numeric.simulation.kernels.compiling import kernel
from symbolic.model import Floats

Indices = NDArray[np.int64]

_BLAS_FROM = 400
"""The entries of a batch from which a call of BLAS beats plain loops."""
_LARGEST_RESIDUAL = 1e12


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
    The last three arguments are buffers, and the first of them gives the batch size.
    """
    size, d = batch.shape
    last = maps.shape[2] - 1
    for j in range(len(maps)):
        state = maps[j]
        for first in range(bounds[j, 0], bounds[j, 1], size):
            for b in range(size):
                row = rows[first + b]
                for i in range(d):
                    batch[b, i] = table[row, i]
            if size > 1 and size * d >= _BLAS_FROM:
                np.dot(batch, state[:d], residuals)
            else:
                for b in range(size):
                    for c in range(last + 1):
                        residuals[b, c] = 0
                    for i in range(d):
                        entry = batch[b, i]
                        for c in range(last + 1):
                            residuals[b, c] += entry * state[i, c]
            for b in range(size):
                for i in range(d):
                    residuals[b, i] += shift * batch[b, i]
                residuals[b, last] -= table[rows[first + b], d]
            if size > 1 and size * d >= _BLAS_FROM:
                np.dot(batch.T, residuals, gradient)
            else:
                for i in range(d):
                    for c in range(last + 1):
                        gradient[i, c] = batch[0, i] * residuals[0, c]
                    for b in range(1, size):
                        entry = batch[b, i]
                        for c in range(last + 1):
                            gradient[i, c] += entry * residuals[b, c]
            for i in range(d):
                step, decay, shrinkage = coefficients[0, i], coefficients[1, i], coefficients[2, i]
                for c in range(last + 1):
                    gradient[i, c] = weight * gradient[i, c] + decay * state[i, c]
                gradient[i, i] += decay * shift
                gradient[i, last] += offsets[j, i]
                if momentum:
                    for c in range(last + 1):
                        velocity = state[d + i, c] = momentum * state[d + i, c] + gradient[i, c]
                        gradient[i, c] = gradient[i, c] + momentum * velocity if nesterov else velocity
                for c in range(last + 1):
                    state[i, c] -= step * gradient[i, c] + shrinkage * state[i, c]
                state[i, i] -= shrinkage * shift


@kernel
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
