"""The fixed point under row sampling, from one unknown per row: what that row's noise adds to its trace.

Rows couple only weakly unless they are alike, so this takes fewer iterations than one unknown per entry does.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from numeric.analytic.builtin.noise import SampledRows
from numeric.analytic.linalg import krylov
from numeric.analytic.linalg.arrays import Array, largest, row_products
from numeric.analytic.linalg.rank_one import quadratic_forms, weighted_gram
from numeric.analytic.step.system import System

_LEAST_SIZE = 48
_CHUNK_ENTRIES = 2**21
_LEAST_PIVOT = 0.1
_MOST_GROWTH = 1000
"""Nearer to the threshold, the solver on entries keeps more digits in the same time."""
_ROUGH_ERROR = 1e-6
"""The relative error allowed for in a product in float32: 8 times its epsilon."""


class _Rows:
    """The two halves of the noise, for unit rows u_i, in the precision of its arrays."""

    def __init__(self, rows: Array, correlation: Array, rates: Array) -> None:
        self._rows, self._correlation, self._rates = rows, correlation, np.outer(rates, rates)
        step = max(_CHUNK_ENTRIES // len(rates), 2 * len(rates))
        self._chunks = [slice(first, first + step) for first in range(0, len(rows), step)]

    def spread(self, parts: Array) -> Array:
        """Return correlation ⊙ Σ_i parts_i u_i u_iᵀ."""
        parts = parts.astype(self._rows.dtype)
        total = weighted_gram(self._rows[self._chunks[0]], parts[self._chunks[0]])
        for chunk in self._chunks[1:]:
            total += weighted_gram(self._rows[chunk], parts[chunk])
        total *= self._correlation
        return total

    def measure(self, second: Array) -> Array:
        """Return (rates ⊙ u_i)ᵀ second (rates ⊙ u_i) for each row."""
        second = second * self._rates
        return np.concatenate([quadratic_forms(self._rows[chunk], second) for chunk in self._chunks])


class RowSolver:
    """The map (id − S_lin)⁻¹ under row sampling, as a linear system with one unknown per row.

    Let F ⊙ R solve the equation for the source R without the sum over rows, f² be the diagonal of F, and u_i be
    f ⊙ x_i at length one. The solution is F ⊙ R + spread(q), where q = gains ⊙ measure(solution).
    These units keep every array within the range of float32.
    """

    def __init__(self, system: System, noise: SampledRows, factors: Array) -> None:
        self._arithmetic, self._noise, self._factors = system.arithmetic, noise, factors
        roots = np.sqrt(factors.diagonal())
        rows = noise.scaled_rows(roots)
        self._lengths = row_products(rows, rows)
        rows *= 1 / np.sqrt(np.where(self._lengths > 0, self._lengths, 1))[:, None]
        self._gains = (np.sqrt(noise.variance) * self._lengths / roots.min()) ** 2
        arrays = rows, factors / np.outer(roots, roots), roots.min() / roots
        rough = [array.astype(np.float32) for array in arrays]
        self._exact, self._rough = _Rows(*arrays), _Rows(*rough)
        self._nearly_solve = _mean_field(rough[0], rough[2], self._gains)

    def __call__(self, source: Array) -> Array:
        base = source * self._factors
        return base + self._spread_solution(self._gains * self._exact.measure(base))

    def fixed_point(self, at_target: Array) -> Array:
        """Return the solution for the noise of the joint moment `at_target`, which often is a sum over rows too."""
        if not self._noise.residuals_are_the_source:
            return self(self._noise(at_target))
        return self._spread_solution(self._noise.variance * self._lengths * self._noise.coordinates.squared_residuals)

    def _image(self, rows: _Rows, parts: Array, second: Array) -> Array:
        return self._nearly_solve(parts - self._gains * rows.measure(second))

    def _correction(self, residual: Array, enough: float) -> Array:
        def rough(parts: Array) -> Array:
            return self._image(self._rough, parts, self._rough.spread(parts))

        enough = max(enough, _ROUGH_ERROR / 3 * self._arithmetic.norm(residual))
        return krylov.gmres_cycle(self._arithmetic, rough, residual, enough, near_identity=True)

    def _spread_solution(self, first: Array) -> Array:
        """Return spread(q) for q = first + gains ⊙ measure(spread(q)), or raise Stalled.

        Corrections are found in float32 for residuals from float64. The last is so small that float32 can check it.
        """
        wanted, norm = self._nearly_solve(first), self._arithmetic.norm
        if (scale := largest(wanted)) == 0:
            return self._factors * 0
        wanted, tolerance = wanted / scale, krylov.tolerance_of(self._arithmetic)
        before = size = norm(wanted)
        parts = self._correction(wanted, tolerance * size)
        if not norm(parts) < _MOST_GROWTH * size:
            raise krylov.Stalled
        while True:
            second, accepted = self._exact.spread(parts), 4 * tolerance * (size + norm(parts))
            residual = wanted - self._image(self._exact, parts, second)
            if norm(residual) <= accepted:
                return second * scale
            if not 100 * norm(residual) < before:
                raise krylov.Stalled
            correction = self._correction(residual, tolerance * size)
            if (doubt := _ROUGH_ERROR * norm(correction)) < accepted:
                added = self._rough.spread(correction)
                if norm(residual - self._image(self._rough, correction, added)) + doubt <= accepted:
                    return (second + added) * scale
            parts, before = parts + correction, norm(residual)


def solver(system: System) -> RowSolver | None:
    """Return the solver, unless the system is of another kind, small, or too tall to be copied."""
    noise, size = system.noise, system.size
    if not isinstance(noise, SampledRows) or system.arithmetic.slowdown > 1:
        return None
    if size < _LEAST_SIZE or noise.count > 4 * size * size:
        return None
    factors = -1 / (system.pair_change + noise.entrywise())
    return RowSolver(system, noise, factors) if (factors.diagonal() > 0).all() else None


def _mean_field(rows: Array, rates: Array, gains: Array) -> Callable[[Array], Array]:
    """Return about (I − K)⁻¹ for K = gains ⊙ measure(spread(·)), taken as its diagonal plus one shared direction."""
    own, left = (np.square(rows) @ np.stack([rates, rates * rates], axis=1)).astype(float).T
    own, right = gains * own * own, gains * left
    overlap = left @ right or 1
    shared = max(1 / float(rates @ rates) - (own * left) @ right / overlap / overlap, 0)
    pivots = np.maximum(1 - own, _LEAST_PIVOT)
    right = right / pivots * (shared / max(1 - shared * (left @ (right / pivots)), _LEAST_PIVOT))
    return lambda parts: parts / pivots + right * (left @ (parts / pivots))
