"""The system of a built-in scheme: a small linear system around a random gradient."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from numeric.analytic.linalg.arrays import Array, Scalar, congruent, dot
from numeric.analytic.step.system import System

from .decomposition import SchemeParts
from .eigenbasis import BuiltinCoordinates, too_much_noise
from .noise import DropoutNoise, RowNoise, SampledRows, gradient_mask_noise
from .sampling import MeanGradient


class BuiltinStep:
    """The step of a built-in scheme at any step size. Schemes with the same coordinates share `row_noise`."""

    def __init__(self, coordinates: BuiltinCoordinates, parts: SchemeParts, row_noise: RowNoise) -> None:
        self.coordinates, self.parts, self.arithmetic = coordinates, parts, coordinates.arithmetic
        own = parts is coordinates.gradient.parts
        self.gradient = (
            coordinates.gradient if own else MeanGradient(self.arithmetic, coordinates.design, coordinates.X, parts)
        )
        self.weights = self.gradient.weights
        self.mean_form = cache(self._mean_form)
        self._independent_noise = self._choose_noise(row_noise)

    def _choose_noise(self, row_noise: RowNoise) -> Callable[[Array], Array]:
        coordinates, variance = self.coordinates, self.weights.variance
        if self.parts.dropout:
            return DropoutNoise(coordinates, self.gradient, self.mean_form)
        if not self.weights.random:
            return lambda joint: joint[..., : coordinates.size, : coordinates.size] * 0
        if self.parts.gradient_mask:
            return gradient_mask_noise(coordinates, self.gradient, self.mean_form)
        if self.weights.mean is not None:
            return RowNoise(coordinates, variance)
        return lambda joint: row_noise(joint) * variance

    def _mean_form(self, extended: bool) -> Array:
        """Return the mean gradient, over its level, as a function of z, or of (z, w)."""
        coordinates = self.coordinates
        if not extended:
            return (
                self.arithmetic.eye(coordinates.size) * coordinates.eigenvalues
                if coordinates.modal
                else self.gradient(coordinates.lift, None)
            )
        if coordinates.modal:
            at_target = dot(coordinates.project, coordinates.target) * -coordinates.ridge
        elif coordinates.inputs.has_orthogonal_noise and self.gradient.row_weights is not None:
            raise too_much_noise(coordinates.design)
        else:
            at_target = self.gradient(coordinates.target, coordinates.inputs.full_response)
        return np.hstack([self.mean_form(False), at_target])

    def gradient_noise(self, joint: Array) -> Array:
        """Return the covariance of the gradient, over the square of its level."""
        noise = self._independent_noise(joint)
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

        if len(gain) == 1:
            return self._on_beta(delta, drift, gain[0])

        def noise(joint: Array) -> Array:
            seen = np.r_[:size, 2 * size : joint.shape[-1]]
            return _blocks(np.outer(gain, gain), self.gradient_noise(joint[..., seen[:, None], seen]))

        return System(self.arithmetic, delta, drift, noise, self._cost)

    def equivalent_system(self, alpha: Scalar) -> System:
        """Return a symmetric system on beta alone with the fixed point of this step with momentum.

        Where the mean converges, the two are also stable together.
        """
        level = self.weights.level
        pairs, rates = self.parts.pair_change(self.arithmetic, alpha, self.coordinates.eigenvalues * level)
        return replace(self._on_beta(self.arithmetic.eye(len(rates)) * rates, None, -alpha * level), pairs=pairs)

    @property
    def is_self_adjoint(self) -> bool:
        """Whether the mean Hessian is diagonal and the noise self-adjoint in these coordinates."""
        coordinates = self.coordinates
        return coordinates.modal and not (coordinates.moves_along_kernel and coordinates.ridge != 0)

    @property
    def _cost(self) -> float:
        design, size = self.coordinates.design, self.coordinates.size
        rows = design.n if self.weights.random and not self.parts.gradient_mask else 0
        return (rows + 2 * design.d) * size * size * (12 if self.parts.dropout else 4)

    def _on_beta(self, delta: Array, drift: Array | None, gain: Scalar) -> System:
        def noise(joint: Array) -> Array:
            return self.gradient_noise(joint) * (gain * gain)

        plain_rows = self.is_self_adjoint and self.weights.random and self.parts.samples_rows_alone
        structured = SampledRows(noise, self.coordinates, self.weights, gain) if plain_rows else noise
        return System(self.arithmetic, delta, drift, structured, self._cost, self.is_self_adjoint)

    def around(self, own: Array, gain: Array, curvature: Array) -> Array:
        """Return `delta` for a gradient that is `curvature` times the first part of z."""
        size = self.coordinates.size
        delta = _blocks(own, self.arithmetic.eye(size))
        delta[:, :size] += stacked(gain, curvature)
        return delta


def stacked(factors: Array, matrix: Array) -> Array:
    return (factors[:, None, None] * matrix).reshape(-1, matrix.shape[-1])


def _blocks(factors: Array, matrices: Array) -> Array:
    """Return the Kronecker product of `factors` with each matrix."""
    size = len(factors) * matrices.shape[-1]
    return (factors[:, None, :, None] * matrices[..., None, :, None, :]).reshape(*matrices.shape[:-2], size, size)
