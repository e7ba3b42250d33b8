"""The global minimum of the logarithm of a nonnegative polynomial, by branch and bound on Chebyshev interpolants.

A dip, however narrow, needs a root near the real axis. The logarithm feels that root from afar, so its interpolant
does not converge on any piece that holds a dip until the dip is resolved.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev as chebyshev_polynomials

from symbolic.model import Floats

from . import chebyshev

_NODES, _TAIL = 17, 4
_GRID = np.linspace(-1, 1, 8 * _NODES)
_RESOLVED, _SETTLED, _ROUNDING = 0.01, 1e-9, 1e-4
"""Errors of an interpolant: one that hides no dip, one that ends the search, and the most that rounding explains."""
_OUT_OF_REACH = 30
"""A dip of this depth, for each root that makes it, is so narrow that its bottom is lost in rounding."""
_AT_ROOT = 1e-6
"""A dip that is still a parabola through zero on a piece this narrow is a root, and nothing lies lower."""
_NARROWEST = 1e-10


class _Interpolant:
    """The polynomial through values at the Chebyshev nodes, an estimate of its error, and a bound from below."""

    def __init__(self, values: Floats) -> None:
        self._coefficients = coefficients = chebyshev.interpolation(_NODES) @ (values - values.min())
        self.error = float(np.abs(coefficients[-_TAIL:]).sum())
        on_grid = chebyshev_polynomials.chebval(_GRID, coefficients)
        sag = np.convolve(np.abs(np.diff(on_grid, 2)), [1, 1, 1]) / 8
        self.floor = float(values.min() + (on_grid - sag).min() - 3 * self.error)

    def minimiser(self) -> float:
        turns = chebyshev_polynomials.chebroots(chebyshev_polynomials.chebder(self._coefficients)).real
        turns = np.concatenate([[-1, 1], turns[np.abs(turns) < 1]])
        return float(turns[chebyshev_polynomials.chebval(turns, self._coefficients).argmin()])


def global_minimum(function: Callable[[float], float], low: float, high: float) -> float:
    """Return where the function is least between `low` and `high`."""
    function, best = cache(function), (math.inf, low)
    pieces = [(-math.inf, low, high, math.inf)]
    while pieces:
        _, low, high, earlier_error = heapq.heappop(pieces)
        centre, radius = (low + high) / 2, (high - low) / 2
        points = [low, *(centre + radius * chebyshev.nodes(_NODES)[1:-1]).tolist(), high]
        values = np.array([function(point) for point in points])
        best = min(best, (values.min(), points[values.argmin()]))
        piece = _Interpolant(values)
        if piece.error < _RESOLVED:
            if piece.floor > best[0]:
                continue
        elif values.min() > best[0] + _OUT_OF_REACH * (1 + piece.error):
            continue
        # Across a few dips of like depth, the polynomial itself is smoother than its logarithm.
        elif (polynomial := _Interpolant(np.exp(values - values.max()))).error < _RESOLVED / 10:
            if polynomial.floor > math.exp(best[0] - values.max()):
                continue
            if radius < _AT_ROOT and function(root := centre + radius * polynomial.minimiser()) < values.max() - 7:
                return root
        if piece.error < _SETTLED or 0.7 * earlier_error < piece.error < _ROUNDING or radius < _NARROWEST:
            point = centre + radius * piece.minimiser()
            best = min(best, (function(point), point))
            continue
        heapq.heappush(pieces, (values[: _NODES // 2 + 1].min(), low, centre, piece.error))
        heapq.heappush(pieces, (values[_NODES // 2 :].min(), centre, high, piece.error))
    return best[1]
