"""Chebyshev series of smooth functions whose values are arrays, and where a series of matrices is singular."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev

from symbolic.model import Floats

from .arrays import Array

_NODE_COUNTS = (5, 9, 17, 33)


def nodes(count: int) -> Floats:
    """Return the extreme points of a Chebyshev polynomial, rising from −1 to 1. Doubling the gaps keeps them."""
    return np.sin(np.pi * (np.arange(count) / (count - 1) - 0.5))


@cache
def interpolation(count: int) -> Array:
    """Return the matrix that turns the values at `nodes(count)` into Chebyshev coefficients."""
    return np.linalg.inv(chebyshev.chebvander(nodes(count), count - 1))


def series(function: Callable[[float], Floats], tolerance: float) -> Floats | None:
    """Return the coefficients of a matrix function on [−1, 1], or None if 33 of them do not resolve it.

    Those that are below `tolerance`, relative to the largest entry of their row, are left off the end.
    """
    function = cache(function)
    for count in _NODE_COUNTS:
        values = np.array([function(x) for x in nodes(count)])
        coefficients = np.tensordot(interpolation(count), values, 1)
        negligible = (np.abs(coefficients) <= tolerance * np.abs(values).max(axis=(0, 2))[:, None]).all(axis=(1, 2))
        if negligible[-2:].all():
            return coefficients[: max(3, 1 + np.flatnonzero(~negligible).max(initial=0))]
    return None


def singular_points(coefficients: Floats) -> Array:
    """Return the complex x at which Σ_j T_j(x) coefficients[j] is singular, for a series that is regular at 0.

    They are the eigenvalues of the colleague pencil A − xB, which acts on (T_0(x) v, ..., T_(m−1)(x) v).
    """
    degree, size = len(coefficients) - 1, coefficients.shape[1]
    recurrence = (np.eye(degree, k=1) + np.eye(degree, k=-1)) / 2
    recurrence[0, 1] = 1
    A, B = np.kron(recurrence, np.eye(size)), np.eye(degree * size)
    # The last row is the series itself, with T_m = 2x T_(m−1) − T_(m−2).
    A[-size:] = -np.hstack(list(coefficients[:-1]))
    A[-size:, -2 * size : -size] += coefficients[-1]
    B[-size:, -size:] = 2 * coefficients[-1]
    inverses = np.linalg.eigvals(np.linalg.solve(A, B))
    return 1 / inverses[inverses != 0]
