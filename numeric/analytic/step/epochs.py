"""Shuffled epochs, exactly: the mean over all orders depends on the past only through the set of rows used so far."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from numeric.analytic.builtin.input_dropout import InputDropoutNoise, RowProducts
from numeric.analytic.builtin.system import BuiltinStep, stacked
from numeric.analytic.linalg.arrays import Array, Scalar, dot, plus_transpose
from symbolic.model import NoExactAnswerError, Shuffle

from .system import GradientNoise, System

_MAX_OPERATIONS = 4e10
_MAX_ENTRIES = 3e7
_MAX_ROWS = 40
_CALL = 2e5  # What Python's share of one batch is worth in operations.

Wrap = Callable[[int, System], System]


class Epoch:
    """A shuffled epoch, averaged over all orders: one system for each of its first 1, 2, ... batches together."""

    def __init__(self, step: BuiltinStep, law: Shuffle) -> None:
        self._step, self._coordinates, self._arithmetic, self._n = step, step.coordinates, step.arithmetic, law.size
        self._masks_inputs = step.parts.input_dropout is not None
        self._batches = law.batches if law.size <= _MAX_ROWS else None
        self.length = law.size // law.count if law.last == "drop" else -(-law.size // law.count)

    def _check_size(self, size: int, width: int) -> None:
        n, entries, used, operations, most = self._n, (size * width) ** 2, 0, 0.0, 1
        for length, _ in self._batches or []:
            transitions = math.comb(n, used) * math.comb(n - used, length)
            operations += transitions * entries * (size + 8) * 4 + math.comb(n, length) * _CALL
            used += length
            most = max(most, math.comb(n, used))
        slowdown = max(1, self._arithmetic.slowdown / 20) * (8 if self._masks_inputs else 1)
        if self._batches is None or operations * slowdown > _MAX_OPERATIONS or most * entries > _MAX_ENTRIES:
            raise TooManyOrders(
                f"Shuffled epochs have exact moments for about a dozen rows and a few columns; got {n} rows and "
                f"{self._coordinates.design.d} columns. Use numeric.simulate."
            )

    def _batch(self, chosen: list[int], weight: Scalar, alpha: Scalar, forms: Array) -> System:
        """Return the step on the rows `chosen`, where `forms` holds the misfit of each row of X."""
        step, coordinates, size = self._step, self._coordinates, self._coordinates.size
        own, gain = step.parts.linear_system(self._arithmetic, alpha)
        extended, gradient = forms.shape[1] > size, dot(forms[chosen, :size].T, forms[chosen])
        noise = None
        if (odds := step.gradient.odds) is not None:
            X = np.vstack([coordinates.X(block) for block in coordinates.design.blocks])[chosen]
            beta = np.hstack([coordinates.lift, coordinates.target]) if extended else coordinates.lift
            gradient = gradient + dot(coordinates.project * (odds * (X * X).sum(axis=0)), beta)
            indicator = self._arithmetic.cast(np.isin(np.arange(self._n), chosen))
            masks = InputDropoutNoise(coordinates, odds, (RowProducts(coordinates, indicator), weight * weight), None)
            noise = GradientNoise(lambda joint, _: masks(joint), gain, size)
        gradient, drift = gradient * weight, None
        if extended:
            drift = stacked(gain, gradient[:, size:] - step.mean_form(True)[:, size:] * step.weights.level)
        return System(self._arithmetic, step.around(own, gain, gradient[:, :size]), drift, noise or np.asarray, 0)

    def systems(self, alpha_at: Callable[[int], Scalar], wrap: Wrap, size: int, with_data: bool) -> list[System]:
        """Return them for one step size per batch, where `wrap` may enlarge batch j's system to `size` numbers."""
        coordinates, arithmetic = self._coordinates, self._arithmetic
        self._check_size(size, size)
        width = size + (coordinates.inputs.columns if with_data else 0)
        self._check_size(size, width)
        forms = np.vstack([coordinates.rows(block) for block in coordinates.design.blocks])
        if with_data:
            forms = np.hstack([forms, -np.vstack([coordinates.residual(block) for block in coordinates.design.blocks])])
        layer = _Layer(np.zeros(1, int), arithmetic.zeros(1, size, width), arithmetic.zeros(1, *[size * width] * 2))
        systems, used = [], 0
        for j, (length, weight) in enumerate(self._batches or []):
            used, alpha = used + length, alpha_at(j)
            sets = np.sort([_bits(chosen) for chosen in itertools.combinations(range(self._n), used)])
            following = _Layer(
                sets, *(arithmetic.zeros(len(sets), *old.shape[1:]) for old in (layer.mean, layer.second))
            )
            factor = arithmetic.number(weight, "weight")
            for chosen in map(list, itertools.combinations(range(self._n), length)):
                batch = wrap(j, self._batch(chosen, factor, alpha, forms))
                layer.add_step(_bits(chosen), batch, following, self._masks_inputs)
            following.mean /= math.comb(used, length)
            following.second /= math.comb(used, length)
            layer = following
            systems.append(self._system(layer))
        return systems

    def _system(self, layer: _Layer) -> System:
        count, size, width = layer.mean.shape
        mean = layer.mean.sum(axis=0) / count
        covariance = layer.second.sum(axis=0) / count - np.outer(mean, mean)
        covariance = covariance.reshape(size, width, size, width).transpose(1, 3, 0, 2)

        def noise(joint: Array) -> Array:
            seen, stack = joint.shape[-1], joint.shape[:-2]
            table = covariance[:seen, :seen].reshape(seen * seen, -1)
            return dot(joint.reshape(*stack, -1), table).reshape(*stack, size, size)

        return System(
            self._arithmetic, mean[:, :size], mean[:, size:] if width > size else None, noise, covariance.size
        )


def _bits(rows: Sequence[int]) -> int:
    return sum(1 << row for row in rows)


class TooManyOrders(NoExactAnswerError):
    """The refusal of an epoch that is too long to go through every set of rows."""


class _Layer:
    """For each set of used rows, as bits, the two moments of Δ, where the batches so far add Δ (z, w) to z."""

    def __init__(self, sets: Array, mean: Array, second: Array) -> None:
        self.sets, self.mean, self.second = sets, mean, second

    def add_step(self, bits: int, batch: System, following: _Layer, noisy: bool) -> None:
        """Add what a batch makes of each set that lacks its rows. A `noisy` batch has masks of its own."""
        free = np.flatnonzero(self.sets & bits == 0)
        added = batch.delta if batch.drift is None else np.hstack([batch.delta, batch.drift])
        mean, second = batch.transition @ self.mean[free], self.second[free]
        for _ in range(2):
            second = (batch.transition @ second.reshape(len(free), batch.size, -1)).reshape(second.shape).mT
        cross = (mean + added / 2).reshape(len(free), -1, 1) * added.ravel()
        places = np.searchsorted(following.sets, self.sets[free] | bits)
        following.mean[places] += mean + added
        following.second[places] += second + cross + cross.mT
        if noisy:
            following.second[places] += self._noise(batch, free)

    def _noise(self, batch: System, free: Array) -> Array:
        """Return the covariance that the batch's masks add to Δ, but for a part that no symmetric moment sees."""
        _, size, width = self.mean.shape
        identity = batch.arithmetic.eye(width).ravel()
        mean, second = (batch.arithmetic.zeros(len(free), *[width * width] * axes) for axes in (1, 2))
        mean[:, : size * width], second[:, : size * width, : size * width] = (
            self.mean[free].reshape(len(free), -1),
            self.second[free],
        )
        # The map from (z, w) at the epoch's start to (z, w) now is the identity plus Δ. Pair its columns u and v.
        second = second + plus_transpose((mean + identity / 2)[..., None] * identity)
        joints = second.reshape(-1, *[width] * 4).transpose(0, 2, 4, 1, 3).reshape(-1, width, width)
        noise = batch.noise(plus_transpose(joints) / 2).reshape(-1, width, width, size, size)
        return noise.transpose(0, 3, 1, 4, 2).reshape(len(free), size * width, -1)
