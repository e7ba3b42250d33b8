"""One step as a linear map of the moments of the error."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from symbolic.model import Floats

from .effort import BatchEffort
from .linalg import blocks, congruence, identity, triangle
from .noise import AffineForm, ErrorMoments, MaskNoise


@dataclass(frozen=True)
class BatchedStep:
    """The step e += drift @ e + shift @ w + gain @ z for a batch, where z is centred and has the covariance `noises`.

    It is kept as an increment, since a small step would be lost against the identity.
    """

    effort: BatchEffort
    drift: Floats
    shift: Floats | None
    gain: Floats
    """Matrices, or with two axes of length one a multiple of the identity."""
    noises: tuple[MaskNoise, ...] = ()

    @property
    def size(self) -> int:
        return int(self.drift.shape[-1])

    @property
    def _has_scalar_gain(self) -> bool:
        return self.gain.shape[-2:] == (1, 1)

    @property
    def _gain_matrix(self) -> Floats:
        return np.asarray(self.gain * identity(self.drift)) if self._has_scalar_gain else self.gain

    def on_range(self, kernel: Floats | None) -> BatchedStep:
        """Return the step modulo the directions that it leaves as they are. It sends these to zero."""
        if kernel is None:
            return self
        keep = identity(kernel) - kernel
        shift = None if self.shift is None else keep @ self.shift
        return replace(self, drift=keep @ self.drift - kernel, shift=shift, gain=keep @ self._gain_matrix)

    def with_sum(self, columns: int, restarts: bool = False) -> BatchedStep:
        """Return the step of the state followed by the sum of the iterates, or if it `restarts` by the new iterate."""

        def extended(matrix: Floats) -> Floats:
            return blocks([[matrix], [matrix[..., :columns, :]]])

        summing = self.drift[..., :columns, :] + np.eye(columns, self.size)
        drift = blocks([[self.drift, np.zeros((self.size, columns))], [summing, np.eye(columns) * -float(restarts)]])
        shift = None if self.shift is None else extended(self.shift)
        return replace(self, drift=drift, shift=shift, gain=extended(self._gain_matrix))

    def scatter(self, moments: ErrorMoments) -> Floats:
        """Return the covariance that the masks add."""
        if not self.noises:
            return np.zeros(self.drift.shape)
        first, *rest = (noise.covariance(moments.leading(noise.size)) for noise in self.noises)
        total = sum(rest, first)
        return np.asarray(self.gain**2 * total if self._has_scalar_gain else self.gain @ total @ self.gain.mT)

    def second_increment(self, moments: ErrorMoments) -> Floats:
        """Return what the step adds to the second moment."""
        total = self.scatter(moments)
        moments.count(self.effort, math.prod(self.drift.shape[:-2]), self.size, self.size)
        if self.shift is None and moments.second is not None:
            half = self.drift @ moments.second @ (identity(self.drift) + self.drift.mT / 2)
        elif self.shift is not None:
            midway = AffineForm(identity(self.drift) + self.drift / 2, self.shift / 2)
            half = moments.product(AffineForm(self.drift, self.shift), midway)
        else:
            return total
        return np.asarray(total + half + half.mT)

    def mean_increment(self, mean: Floats, one: Floats) -> Floats:
        """Return what the step adds to the mean."""
        return np.asarray(self.drift @ mean if self.shift is None else self.drift @ mean + one * self.shift)

    @cached_property
    def scatter_matrix(self) -> Floats:
        """The part of `scatter` that is linear in the second moment, on free entries."""
        free = len(triangle(self.size))
        if not self.noises:
            return np.zeros((free, free))
        first, *rest = (noise.matrix for noise in self.noises)
        total = sum(rest, first)
        if self._has_scalar_gain:
            return np.asarray(self.gain**2 * total)
        gain = self.gain[..., None, :, :]
        spread = congruence(gain, gain, self.effort) @ total
        return blocks([[spread, np.zeros((free, free - total.shape[-1]))]])

    @cached_property
    def second_matrix(self) -> Floats:
        """S_lin - id, on free entries."""
        pair = np.stack([self.drift, identity(self.drift) + self.drift / 2], axis=-3)
        return np.asarray(congruence(pair, pair[..., ::-1, :, :], self.effort) + self.scatter_matrix)

    def lifted(self, factor: Floats) -> Floats:
        """Return the increment of (free entries of the second moment, P, 1), where the mean is P @ factor.

        A step with a shift needs the identity for `factor`.
        """
        free, width = triangle(self.size), factor.shape[-2]
        count, lead = self.size * width, self.drift.shape[:-2]
        units = np.eye(count + 1).reshape(-1, *(1,) * len(lead), count + 1)
        means = units[..., :-1].reshape(*units.shape[:-1], self.size, width) @ factor
        self.effort.spend(20, 2 * math.prod(lead) * (len(free) + count + 1) ** 2)
        forced = free.packed(self.second_increment(ErrorMoments(None, means, units[..., -1:, None])))
        matrix = np.zeros((*lead, *(len(free) + count + 1,) * 2))
        matrix[..., : len(free), : len(free)] = self.second_matrix
        if self.noises or self.shift is not None:
            matrix[..., : len(free), len(free) :] = np.moveaxis(forced, 0, -1)
        for column in range(len(free), len(free) + width):
            matrix[..., column:-1:width, column:-1:width] = self.drift
        if self.shift is not None:
            matrix[..., len(free) : -1, -1] = self.shift.reshape(*lead, count)
        return matrix
