"""The step size from which the second moment grows from one shuffled epoch to the next."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigs
from scipy.special import logsumexp

from symbolic.model import Floats

from .congruences import MeanCongruence, packed, packed_operator, unpacked
from .maps import EpochMaps

_DENSE_UP_TO = 14
_GROWTH_EXACT, _GROWTH_SAMPLED = 1e-11, 1e-3
"""The growth per epoch that counts as instability. Flat directions keep a stable rate too near 1 to ask for less."""
_FINE_SCAN_ROWS = 200
_MOST_TRIES = 200


def is_stable(maps: EpochMaps, alpha: float) -> bool:
    """Return whether E[M ⊗ M] has no eigenvalue above 1 at this step size."""
    return _growth(maps, alpha) <= _GROWTH_SAMPLED


def max_step(maps: EpochMaps, tolerance: float) -> tuple[float, float]:
    """Return the first step size at which E[M ⊗ M] has spectral radius 1, and its standard error.

    The relative tolerance is that of the search, where the orders are a sample or the state is large.
    """
    growth = cache(partial(_growth, maps))
    is_exact = maps.orders.complete and maps.size <= _DENSE_UP_TO
    alpha = _first_root(maps, growth, *((_GROWTH_EXACT, 1e-9) if is_exact else (_GROWTH_SAMPLED, tolerance)))
    if maps.orders.complete:
        return alpha, 0.0
    above = 1.02 * alpha
    slope = growth(above) / (above - alpha)
    if not 0 < slope < math.inf:
        return alpha, above - alpha
    error = math.hypot(_error_of_growth(*maps.linear_parts(above)) / slope, tolerance * alpha / 2)
    return alpha, min(error, alpha / 2)


def mean_max_step(maps: EpochMaps) -> float:
    """Return the first step size at which E[M] has spectral radius 1. The orders must be complete."""

    def growth(alpha: float) -> float:
        matrices, logs = maps.linear_parts(alpha)
        if not np.isfinite(logs).all():
            return math.inf
        radius = np.abs(np.linalg.eigvals(_on_one_scale(matrices, logs).mean(axis=0))).max()
        return math.log(max(radius, 1e-300)) + float(logs.max())

    return _first_root(maps, cache(growth), _GROWTH_EXACT, 1e-9)


def _growth(maps: EpochMaps, alpha: float) -> float:
    """Return the log of the spectral radius of E[M ⊗ M]."""
    matrices, logs = maps.linear_parts(alpha)
    if not np.isfinite(logs).all():
        return math.inf
    return math.log(max(_perron(_on_one_scale(matrices, logs))[0], 1e-300)) + 2 * float(logs.max())


def _on_one_scale(matrices: Floats, logs: Floats) -> Floats:
    return np.asarray(matrices * np.exp(logs - logs.max())[..., None, None]).reshape(-1, *matrices.shape[2:])


def _perron(matrices: Floats) -> tuple[float, Floats]:
    """Return the spectral radius of A ↦ E[M A Mᵀ] and its eigenmatrix, which is semidefinite."""
    operator = MeanCongruence(matrices)
    if operator.size <= _DENSE_UP_TO:
        values, vectors = np.linalg.eig(packed_operator(operator.tensor()))
    else:
        start = packed(np.eye(operator.size))
        shape = len(start), len(start)
        on_triangles = LinearOperator(shape, lambda entries: packed(operator(unpacked(entries))), dtype=float)
        try:
            values, vectors = eigs(on_triangles, 1, which="LR", v0=start, ncv=12, tol=_GROWTH_SAMPLED / 2, maxiter=20)
        except ArpackNoConvergence:
            # No eigenvalue stands out from the many that flat directions put just under 1.
            return 0.0, unpacked(start)
    top = values.real.argmax()
    return float(values[top].real), unpacked(vectors[:, top].real)


def _error_of_growth(matrices: Floats, logs: Floats) -> float:
    """Return the standard error of the log of the spectral radius.

    Long epochs spread the growth over many orders of magnitude, and a sample then misses the rare orders that carry
    its mean. What a lognormal law would put in that tail is counted as error.
    """
    scaled = _on_one_scale(matrices, logs)
    right, left = _perron(scaled)[1], _perron(scaled.mT)[1]
    each = np.abs(np.sum((matrices @ right) * (left @ matrices), axis=(2, 3)))
    by_group = logsumexp(np.log(np.maximum(each, 1e-300)) + 2 * logs, axis=1)
    variance, groups = by_group.var(ddof=1), len(by_group)
    unseen = by_group.mean() + variance / 2 - (logsumexp(by_group) - math.log(groups))
    return math.sqrt(variance / groups + max(unseen, 0) ** 2)


def _first_guess(maps: EpochMaps) -> float:
    """Return a step size near the threshold, from the largest curvature and the spread of the rows' lengths."""
    problem, law, optimizer = maps.problem, maps.problem.law, maps.problem.optimizer
    lengths = np.einsum("ij,ij,j->i", problem.X, problem.X, 1 / optimizer.keep)
    share = law.count / law.size
    noise = (1 - share) * float(lengths @ lengths / lengths.sum())
    largest = share * float(problem.curvature.values[0])
    return 2 / (largest / (1 + optimizer.momentum) + noise / (1 - optimizer.momentum))


def _first_root(maps: EpochMaps, growth: Callable[[float], float], margin: float, tolerance: float) -> float:
    # With few rows a stable window can lie behind an unstable one, so those are scanned from far below.
    is_small = maps.problem.law.size <= _FINE_SCAN_ROWS and maps.d <= 3
    high, ratio = _first_guess(maps) / (4 if is_small else 1), 1.1 if is_small else 1.3
    low = high
    for _ in range(_MOST_TRIES):
        if growth(low) > margin:
            low, high = low / ratio, low
        elif growth(high) <= margin:
            low, high = high, high * ratio
        else:
            break
    # Below the root the growth is flat, so secants pass through the two least unstable steps.
    previous = high * ratio
    while high - low > tolerance * high:
        rise = growth(previous) - growth(high)
        secant = high - (growth(high) - margin) * (previous - high) / rise if 0 < rise < math.inf else 0
        nearest = tolerance * high / 2
        alpha = min(max(secant, low + nearest), high - nearest) if low <= secant else (low + high) / 2
        if growth(alpha) > margin:
            previous, high = high, alpha
        else:
            low = alpha
    return (low + high) / 2
