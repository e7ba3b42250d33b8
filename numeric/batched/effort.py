"""What a calculation on a batch may cost, and how some of its rows are perturbed to show its rounding errors."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from numeric.parallel import raise_if_stopped
from symbolic.model import Floats, LimitError

PERTURBATION = 2.0**-48
"""The relative size of a perturbation: about thirty roundings."""
_TABLE = 2**16
_CALL, _ENTRY, _MULTIPLICATION, _SMALL_PRODUCT = 1.0, 0.001, 2.5e-5, 0.07


class NotBatchedError(Exception):
    """The batched moments have no method for this scheme at this size."""


class TooCostlyError(LimitError):
    """One operation would take more work than a whole batch may."""


@dataclass
class BatchEffort:
    """The work done on one batch of `rows` rows, in units of about a microsecond, and the limits on it.

    Work is estimated from shapes, never timed, so that results repeat. Rows from `first_perturbed` on have each
    intermediate result perturbed: how far they land from an unperturbed copy shows the rounding error.
    """

    rows: int
    first_perturbed: int
    max_steps: float = math.inf
    """The longest loop. Rows that need a longer one get no value."""
    max_work: float = math.inf
    overhead: float = 0
    """The work that does not grow with the number of rows."""
    arithmetic: float = 0
    longest_count: float = math.inf
    """The greatest count that the loops so far have allowed."""
    _offset: int = 0

    @property
    def work(self) -> float:
        return self.overhead + self.arithmetic

    def spend(self, calls: float, entries: float = 0, units: float = 0) -> None:
        """Count calls of NumPy, which go through so many entries in all. Call it before doing the work."""
        raise_if_stopped()
        arithmetic = _ENTRY * entries + units
        if self.work + _CALL * calls + arithmetic > self.max_work:
            raise TooCostlyError("it takes too much work at this size")
        self.overhead += _CALL * calls
        self.arithmetic += arithmetic

    def products(self, count: float, rows: int, inner: int, columns: int, calls: float = 1) -> None:
        """Count so many products of matrices."""
        self.spend(
            calls, count * rows * columns / 2, count * (_SMALL_PRODUCT + _MULTIPLICATION * rows * inner * columns)
        )

    def decompositions(self, matrices: Floats, cost: float = 1) -> None:
        """Count a decomposition of each matrix. `cost` is 1 for singular values, and less for a solve."""
        short, long = sorted(matrices.shape[-2:])
        each = 0.4 + 0.055 * short**2 / (1 + short / 64) + 0.003 * short * long + 1.5e-4 * short**2 * long
        self.spend(15, matrices.size, cost * each * math.prod(matrices.shape[:-2]))

    def loop(self, counts: Floats, at_once: int = 1) -> Floats:
        """Return the lengths of a loop that takes so many steps at once, with NaN for those that are too long."""
        self.longest_count = min(self.longest_count, self.max_steps * at_once)
        return np.where(counts <= self.max_steps * at_once, counts, np.nan)

    def perturbed(self, array: Floats, axes: int) -> Floats:
        """Perturb a new array in place. Its rows are on the axis before its last `axes`."""
        if self.first_perturbed >= self.rows or array.shape[-axes - 1] < self.rows:
            return array
        part = array[(slice(None),) * (array.ndim - axes - 1) + (slice(self.first_perturbed, None),)]
        self._offset = (self._offset + 7919) % _TABLE
        factors = _factors()[self._offset :]
        part *= (factors[: part.size] if part.size <= _TABLE else np.resize(factors, part.size)).reshape(part.shape)
        return array

    def blurred(self, array: Floats, errors: Floats, axes: int) -> Floats:
        """Return the array with its perturbed rows moved by about `errors`, which are known and are not rounding."""
        noise = (self.perturbed(np.ones(array.shape), axes) - 1) / PERTURBATION
        return np.asarray(array + np.where(noise == 0, 0, noise * errors.reshape(errors.shape + (1,) * axes)))


@cache
def _factors() -> Floats:
    rng = np.random.default_rng(0)
    return np.asarray(1 + PERTURBATION * rng.uniform(0.25, 1, 2 * _TABLE) * rng.choice((-1, 1), 2 * _TABLE))
