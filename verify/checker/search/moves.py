"""Random changes to one variable. A move can be repeated, so that the climb runs along a direction that pays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from verify.checker.evaluation.instance import Domain

from .sampling import EXTREME_P, log_uniform, pick

Move = Callable[[NDArray[Any]], NDArray[Any]]
LARGEST = 1e6


def random_move(rng: np.random.Generator, domain: Domain, shape: tuple[int, ...]) -> Move:
    """Return a change that keeps a variable of this shape in its domain."""
    stride = rng.choice((-1, 1)) * log_uniform(rng, 0.03, 2)
    noise = rng.standard_normal(shape) if shape else np.ones(())
    if domain.kind == "integer":
        return lambda value: np.array(int(value) + int(np.sign(stride) * max(1, abs(np.expm1(stride) * int(value)))))
    if domain.kind == "mask":
        return lambda value: np.where(noise > 0.5, 1 - value, value)
    if domain.kind == "probability":
        odds = np.exp(2 * stride * noise)
        return lambda value: np.asarray(np.clip(value * odds / (1 - value + value * odds), EXTREME_P, 1 - EXTREME_P))
    if domain.kind == "positive":
        return lambda value: np.asarray(np.clip(value * np.exp(stride * noise), LARGEST**-2, LARGEST**2))
    move = _real_move(rng, stride, noise)

    def bounded(value: NDArray[Any]) -> NDArray[Any]:
        moved = np.asarray(move(value))
        return moved if 1 / LARGEST < (np.abs(moved).max() or 1) < LARGEST else value

    return bounded


def _real_move(rng: np.random.Generator, stride: float, noise: NDArray[Any]) -> Move:
    place = tuple(rng.integers(length) for length in noise.shape)
    entry = np.zeros(noise.shape)
    entry[place] = 1

    def size(value: NDArray[Any]) -> float:
        return float(np.abs(value).max() or 1)

    moves: list[Move] = [
        lambda value: value * np.exp(2 * stride),
        lambda value: value + noise * size(value) * stride / 3,
        lambda value: value + entry * size(value) * stride / 2,
        lambda value: value * np.exp(2 * stride * entry),
    ]
    if noise.ndim == 2:
        row, column = entry.sum(axis=1, keepdims=True), entry.sum(axis=0)
        moves += [
            lambda value: value * np.exp(stride * row),
            lambda value: value * np.exp(stride * column),
            lambda value: _spread_singular_values(value, stride),
            lambda value: _spread_row_norms(value, stride),
        ]
    chosen: Move = pick(rng, moves)
    return chosen


def _spread_singular_values(matrix: NDArray[Any], stride: float) -> NDArray[Any]:
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    if values[-1] <= values[0] / LARGEST:
        return matrix
    return np.asarray(left * values[0] * (values / values[0]) ** np.exp(stride) @ right)


def _spread_row_norms(matrix: NDArray[Any], stride: float) -> NDArray[Any]:
    norms = np.linalg.norm(matrix, axis=1, keepdims=True)
    shares = np.where(norms > 0, norms / (norms.max() or 1), 1)
    return np.asarray(matrix * shares ** np.expm1(stride))
