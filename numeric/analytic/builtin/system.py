"""The system of a built-in scheme: a small linear system around a random gradient."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from numeric.analytic.linalg.arrays import Array, Scalar, congruent, dot, kronecker
from numeric.analytic.step.system import GradientNoise, System
from symbolic.model import Multinomial, Normal

from .decomposition import SchemeParts
from .eigenbasis import BuiltinCoordinates, too_much_noise
from .input_dropout import GaussianProducts, InputDropoutNoise, RowProducts
from .noise import (
    DropoutNoise,
    GaussianRowNoise,
    RowNoise,
    SampledRows,
    gradient_mask_noise,
    is_worth_memoising,
    memoised,
)
from .sampling import MeanGradient

_LOOKING_UP = 1000
"""What a memoised call of the noise is worth in operations, for each entry of its result."""


class BuiltinStep:
    """The step of a built-in scheme at any step size. Schemes with the same coordinates share `row_noise`."""

    def __init__(self, coordinates: BuiltinCoordinates, parts: SchemeParts, row_noise: RowNoise) -> None:
        self.coordinates, self.parts, self.arithmetic = coordinates, parts, coordinates.arithmetic
        self.gradient = coordinates.gradient
        if parts is not self.gradient.parts:
            self.gradient = MeanGradient(self.arithmetic, coordinates.design, coordinates.X, parts)
        self.weights = self.gradient.weights
        self.mean_form = cache(self._mean_form)
        self._masks_noise, self._factor = self._choose_noise(row_noise)

    def _choose_noise(self, row_noise: RowNoise) -> tuple[Callable[[Array], Array], Scalar]:
        """Return the gradient's covariance, but for the weights' coupling, as an operator and a factor."""
        coordinates, variance = self.coordinates, self.weights.variance
        if self.parts.dropout:
            return DropoutNoise(coordinates, self.gradient, self.mean_form), 1
        if self.parts.input_dropout:
            return self._input_dropout_noise(), 1
        if not self.weights.random:
            return lambda joint: joint[..., : coordinates.size, : coordinates.size] * 0, 1
        if self.parts.gradient_mask:
            return gradient_mask_noise(coordinates, self.gradient, self.mean_form), 1
        if isinstance(self.parts.rows, Normal):
            return GaussianRowNoise(coordinates), variance
        return (row_noise, variance) if self.weights.mean is None else (RowNoise(coordinates, variance), 1)

    def _input_dropout_noise(self) -> InputDropoutNoise:
        coordinates, weights, law, odds = self.coordinates, self.weights, self.parts.rows, self.gradient.odds
        if weights.mean is not None:
            squares = weights.variance + weights.mean * weights.mean * (1 + weights.coupling)
            by_square, by_variance = RowProducts(coordinates, squares), RowProducts(coordinates, weights.variance)
            return InputDropoutNoise(coordinates, odds, (by_square, 1), (by_variance, 1))
        products = GaussianProducts(coordinates) if isinstance(law, Normal) else RowProducts(coordinates, 1)
        # A row that is drawn twice gets two masks, so there the weight's mean stands for its second moment.
        square = 1 / weights.level if isinstance(law, Multinomial | Normal) else weights.variance + 1 + weights.coupling
        return InputDropoutNoise(coordinates, odds, (products, square), (products, weights.variance))

    @cached_property
    def _sums_rows(self) -> bool:
        """Whether one call of the noise goes through all rows of X."""
        parts = self.parts
        random = self.weights.random or parts.input_dropout
        return bool(random and not parts.gradient_mask and not isinstance(parts.rows, Normal))

    @cached_property
    def _memoises(self) -> bool:
        # A scheme that changes with k has a new operator at every step, unless it is the shared one.
        lasts = self.coordinates.modal or (self.parts.samples_rows_alone and self.weights.mean is None)
        return lasts and self._sums_rows and is_worth_memoising(self.coordinates)

    @cached_property
    def _memoised_noise(self) -> Callable[[Array], Array]:
        noise = self._masks_noise
        return noise.along_run if isinstance(noise, RowNoise) else memoised(noise, self.coordinates)

    def _mean_form(self, extended: bool) -> Array:
        """Return the mean gradient, over its level, as a function of z, or of (z, w)."""
        coordinates = self.coordinates
        if not extended:
            if coordinates.modal:
                return self.arithmetic.eye(coordinates.size) * coordinates.eigenvalues
            return coordinates.metric if self.gradient.uniform else self.gradient(coordinates.lift, None)
        if coordinates.modal:
            at_target = dot(coordinates.project, coordinates.target) * -coordinates.ridge
        elif coordinates.inputs.has_orthogonal_noise and self.gradient.row_weights is not None:
            raise too_much_noise(coordinates.design)
        elif self.gradient.uniform:
            at_target = coordinates.full_gradient_at_target
        else:
            at_target = self.gradient(coordinates.target, coordinates.inputs.full_response)
        return np.hstack([self.mean_form(False), at_target])

    def gradient_noise(self, joint: Array, along_run: bool = False) -> Array:
        """Return the covariance of the gradient, over the square of its level.

        `along_run` says that `joint` is the next moment in a run, and so resembles the earlier ones.
        """
        noise = (self._memoised_noise if along_run and self._memoises else self._masks_noise)(joint) * self._factor
        if self.weights.coupling == 0:
            return noise
        return noise + congruent(self.mean_form(joint.shape[-1] > self.coordinates.size), joint) * self.weights.coupling

    def initial(self) -> Array:
        """Return z before the first step."""
        error = self.coordinates.first_error
        return error if self.parts.momentum is None else np.vstack([error, -self._resting_velocity()])

    def _resting_velocity(self) -> Array:
        """Return the velocity that z is measured from: the one that cancels the outer decay at the target."""
        coordinates = self.coordinates
        decay = self.arithmetic.number(self.parts.outer_decay, "outer decay") if coordinates.modal else 0
        return dot(coordinates.project, coordinates.target) * -decay

    def system(self, alpha: Scalar) -> System:
        coordinates, size = self.coordinates, self.coordinates.size
        own, gain = self.parts.linear_system(self.arithmetic, alpha)
        gain = gain * self.weights.level
        delta, drift = self.around(own, gain, self.mean_form(False)), None
        if not coordinates.modal:
            drift = stacked(own[:, 0], coordinates.target) + stacked(gain, self.mean_form(True)[:, size:])

        return self._system(delta, drift, gain)

    def equivalent_system(self, alpha: Scalar) -> System:
        """Return a symmetric system on beta alone with the fixed point of this step with momentum.

        Where the mean converges, the two are also stable together.
        """
        level = self.weights.level
        pairs, rates = self.parts.pair_change(self.arithmetic, alpha, self.coordinates.eigenvalues * level)
        system = self._system(self.arithmetic.eye(len(rates)) * rates, None, np.array([-alpha * level]))
        return replace(system, pairs=pairs)

    @property
    def is_self_adjoint(self) -> bool:
        """Whether the mean Hessian is diagonal and the noise self-adjoint in these coordinates."""
        coordinates = self.coordinates
        return coordinates.modal and not (coordinates.moves_along_kernel and coordinates.ridge != 0)

    def _system(self, delta: Array, drift: Array | None, gain: Array) -> System:
        coordinates, size = self.coordinates, self.coordinates.size
        passes = 12 if self.parts.dropout or self.parts.input_dropout else 4
        cost = (coordinates.design.n * self._sums_rows + 2 * coordinates.design.d) * size * size * passes
        cost_along_run = min(cost, _LOOKING_UP * size * size) if self._memoises else cost
        gradient = GradientNoise(
            self.gradient_noise, gain, size, coordinates.modal, self.is_self_adjoint, cost_along_run
        )
        symmetric = self.is_self_adjoint and len(gain) == 1
        plain_rows = symmetric and self.weights.random and self.parts.samples_rows_alone
        noise = SampledRows(gradient, coordinates, self.weights, gain[0]) if plain_rows else gradient
        return System(self.arithmetic, delta, drift, noise, cost, symmetric, gradient=gradient)

    def around(self, own: Array, gain: Array, curvature: Array) -> Array:
        """Return `delta` for a gradient that is `curvature` times the first part of z."""
        size = self.coordinates.size
        delta = kronecker(own, self.arithmetic.eye(size))
        delta[:, :size] += stacked(gain, curvature)
        return delta


def stacked(factors: Array, matrix: Array) -> Array:
    return (factors[:, None, None] * matrix).reshape(-1, matrix.shape[-1])
