"""Means and variances of many quantities over blocks of runs, merged without cancellation."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from symbolic.model import Floats

MAGNIFICATION = 2.0**550
"""Deviations below 1e-154 have squares that underflow, so the squares are also summed for this multiple of them."""
NEEDS_MAGNIFYING = 1e-200
"""From this sum of squares on, the magnified sum is not used, and may be left incomplete."""
_TOO_SMALL = 1e-250


@dataclass(frozen=True)
class Tally:
    """The sample means and variances of many quantities over some runs, in a form that can be merged."""

    runs: int
    mean: Floats
    scatter: Floats
    """The sums of squared deviations from the mean, stacked on those of the magnified deviations."""
    samples: tuple[Floats, ...] = ()
    """The single runs, block by block, if they are kept."""

    @classmethod
    def from_sums(cls, runs: int, pivot: Floats, total: Floats, squares: Floats) -> Tally:
        """Return the tally of values whose differences from `pivot` have these sums and stacked sums of squares.

        The pivot is one of the values. So the subtraction loses at most log2(runs) bits, and a constant has no scatter.
        """
        totals = _stacked(total)
        offsets = totals / runs
        return cls(runs, pivot + offsets[0], np.maximum(squares - totals * offsets, 0))

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, values: Floats) -> Tally:
        """Return the tally of values whose last axis goes over the runs.

        >>> Tally.of(np.array([1e-200, 3e-200])).estimates()
        (array(2.e-200), array(1.e-200))
        """
        differences = values - values[..., :1]
        plain = _sum_of_squares(differences)
        magnified = _sum_of_squares(differences * MAGNIFICATION) if np.any(plain < NEEDS_MAGNIFYING) else plain
        return cls.from_sums(values.shape[-1], values[..., 0], differences.sum(axis=-1), np.stack([plain, magnified]))

    def merge(self, other: Tally) -> Tally:
        """Return the tally of both sets of runs, by the pairwise formula of Chan, Golub and LeVeque."""
        runs, gaps = self.runs + other.runs, _stacked(other.mean - self.mean)
        scatter = self.scatter + other.scatter + gaps * gaps * (self.runs * other.runs / runs)
        return Tally(runs, self.mean + gaps[0] * (other.runs / runs), scatter, self.samples + other.samples)

    def estimates(self) -> tuple[Floats, Floats]:
        """Return the means and their standard errors. What overflowed is inf, and so is the error of a single run."""
        finite = np.isfinite(self.mean)
        known = finite & np.isfinite(self.scatter[0]) & (self.runs > 1)
        plain, magnified = np.sqrt(self.scatter / max(1, self.runs - 1) / self.runs)
        errors = np.where(self.scatter[0] < _TOO_SMALL, magnified / MAGNIFICATION, plain)
        return np.where(finite, self.mean, np.inf), np.where(known, errors, np.inf)


def _stacked(deviations: Floats) -> Floats:
    return np.multiply.outer([1, MAGNIFICATION], deviations)


def _sum_of_squares(values: Floats) -> Floats:
    return np.asarray(np.einsum("...r,...r->...", values, values))
