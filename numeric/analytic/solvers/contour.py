"""The second moment at a far step of a large built-in scheme, as a contour integral of its resolvent.

The generating function Σ_k Z_k / z^(k+1) is (z − S_lin)⁻¹ applied to Z_0 and to the generating function of the sources.
For a large k only its poles near ±radius matter, and they are real. With z = ±radius · exp(s / k) they lie on the
negative axis of s, where the midpoint rule on Talbot's contour converges geometrically. Its constants are from
Trefethen, Weideman and Schmelzer, "Talbot quadratures and rational approximations", BIT 46, 2006.
"""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from numeric.analytic.linalg import krylov
from numeric.analytic.linalg.arrays import Array, largest
from numeric.analytic.step.inputs import Inputs
from numeric.analytic.step.system import System

from . import stationary, threshold

_APPLICATIONS = 600
"""About how often one integral applies the noise."""
_DECAYED = 5
_UNDERFLOW = 800
_PAIRS_AT_ONCE = 2**16


def first_step(system: System) -> float:
    """Return the least k at which the poles that the contour leaves out no longer count."""
    gradient = system.gradient
    if not (gradient and gradient.modal) or gradient.beta_part or system.arithmetic.slowdown > 1:
        return math.inf
    if system.symmetric:
        return _APPLICATIONS
    # Momentum m has poles off the real axis, which shrink like m^k beside the largest. Its `delta` ends in m − 1.
    return _UNDERFLOW / -float(system.delta[-1, -1]) if gradient.self_adjoint else math.inf


def cost(system: System) -> float:
    """Return about how many operations one integral is worth."""
    return _APPLICATIONS * (system.cost + 300 * system.size**2 + 3e6)


class Contour:
    """The second moment of a large built-in step at any far k, from a fixed number of linear solves."""

    def __init__(self, system: System, inputs: Inputs, coefficients: Array, second: Array) -> None:
        assert system.gradient is not None
        self._system, self._inputs, self._coefficients, self._second = system, inputs, coefficients, second
        # In units of its gain the velocity is as large as a step, which the pivots of the small systems need.
        self._gradient, self._gain = system.gradient, system.gradient.gain
        self._blocks = system.by_mode(system.delta) * self._gain / self._gain[:, None]
        # The iteration is there for the noise, which sees each mode in proportion to its curvature.
        curvatures = np.abs(self._blocks[:, 0, 0])
        roots = np.sqrt(curvatures.clip(curvatures[curvatures > 0].min(initial=1)) / (curvatures.max() or 1))
        self._units = 1 / np.outer(roots, roots)
        self._stable = _is_stable(system)
        changes = np.linalg.eigvals(self._blocks)
        self._gap_of_mean = float(
            (-(changes.real * (2 + changes.real) + changes.imag**2) / (1 + abs(1 + changes))).min()
        )
        # A perturbed run takes other nodes, so that the comparison of runs also shows the error of the rule.
        self._nodes = 22 if system.arithmetic.seed else 26

    @cached_property
    def _gap(self) -> float:
        """At most one minus the largest pole, and close to it, leaving out the one that the limit puts at 1."""
        system, of_mean = self._system, min(self._gap_of_mean, 0.5)
        driven = system.noise(self._inputs.joint(self._second * 0, self._coefficients, constant=False)).any()
        if driven and self._stable and _is_stable(system.scaled(math.expm1(-math.log1p(-of_mean) / 2))):
            return of_mean
        gap = float(threshold.gap(system, self._stable))
        return min(gap, of_mean) if driven else gap

    @cached_property
    def _limit(self) -> Array:
        return stationary.fixed_point(self._system, self._inputs.joint(self._second * 0, self._coefficients * 0))

    def at(self, k: int) -> Array:
        if not self._stable:
            return self._integral(k, self._gap, self._second, constant=True)
        if k * self._gap_of_mean < _DECAYED or k * self._gap < _DECAYED:
            return self._integral(k, 0, self._second, constant=True)
        # The rule's error is relative to radius^k, so the transient is taken apart and keeps its digits as it dies.
        transient = self._second - self._limit
        if np.exp(-float(k) * self._gap) * largest(transient) < 1e-30 * self._limit.diagonal().min():
            return self._limit
        return self._limit + self._integral(k, self._gap, transient, constant=False)

    def _integral(self, k: int, gap: float, start: Array, constant: bool) -> Array:
        """Return step k from `start`, with or without the constant source, on the contour of radius 1 − gap."""
        steps = float(k)
        growth = np.exp(steps * np.log1p(-gap))
        if growth == 0:
            return start * 0
        angles = (np.arange(self._nodes // 2) + 0.5) * 2 * np.pi / self._nodes
        cotangent = 1 / np.tan(0.6407 * angles)
        s = self._nodes * (0.5017 * angles * cotangent - 0.6122 + 0.2645j * angles)
        slope = 0.5017 * (cotangent - 0.6407 * angles * (1 + cotangent**2)) + 0.2645j
        distances = (1 - gap) * np.expm1(s / steps) - gap
        total: Array = 0
        for weight, distance in zip(2 * np.exp(s) * slope * (1 + distances) / steps, distances, strict=True):
            near_one, near_minus_one = (self._transform(u, start, constant) for u in (distance, -2 - distance))
            total = total + (weight * (near_one + near_minus_one if k % 2 else near_one - near_minus_one)).imag
        return total * growth

    def _transform(self, distance: complex, start: Array, constant: bool) -> Array:
        """Return the generating function at z = 1 + distance. Only its part for beta needs an iteration."""
        (size, parts, _), covariance = self._blocks.shape, self._gradient.covariance
        by_mode = self._coefficients.reshape(parts, size, -1).swapaxes(0, 1) / self._gain[:, None]
        coefficients = np.linalg.solve(distance * np.eye(parts) - self._blocks, by_mode)[:, 0] * self._gain[0]
        data = self._inputs.joint(np.zeros((2, size, size)), _parts(coefficients), constant)
        data[:, size:, size:] *= _parts(1 / distance)[:, None, None]

        def noise(joint: Array) -> Array:
            return _whole([covariance(part, False) for part in joint])

        of_start, factors = self._without_noise(distance, start)
        forcing, of_beta, units = noise(data), factors[0, :, 0] / self._units, self._units
        right = _parts(of_start[0, :, 0] / units + of_beta * forcing)
        beta = krylov.solve(self._system.arithmetic, lambda Z: Z - _parts(of_beta * noise(Z * units)), right) * units
        return (of_start + factors * (forcing + noise(beta))[:, None]).reshape(start.shape)

    def _without_noise(self, distance: complex, start: Array) -> Array:
        """Return the noise-free resolvent of `start`, and of a unit of the gradient's covariance in every entry.

        Each is indexed by (part, mode, part, mode), and found from one small system for each pair of modes.
        """
        (size, parts, _), gains = self._blocks.shape, np.outer(self._gain, self._gain)
        right = np.ones((size, size, parts, parts, 2))
        right[..., 0] = start.reshape(parts, size, parts, size).transpose(1, 3, 0, 2) / gains
        right, identity = right.reshape(size, size, -1, 2), np.eye(parts)[None]
        solved, step = np.empty(right.shape, complex), max(1, _PAIRS_AT_ONCE // size)
        for first in range(0, size, step):
            rows = self._blocks[first : first + step]
            change = _products(rows, identity) + _products(identity, self._blocks) + _products(rows, self._blocks)
            solved[first : first + step] = np.linalg.solve(
                distance * np.eye(parts * parts) - change, right[first : first + step]
            )
        return (solved.reshape(size, size, parts, parts, 2) * gains[..., None]).transpose(4, 2, 0, 3, 1)


def _is_stable(system: System) -> bool:
    try:
        return bool(stationary.margin(system) > 0)
    except krylov.Stalled:
        return False


def _products(first: Array, second: Array) -> Array:
    """Return the Kronecker product of each matrix in one stack with each in another."""
    size = first.shape[-1] ** 2
    return np.einsum("iac,jbd->ijabcd", first, second).reshape(len(first), len(second), size, size)


def _parts(values: Array) -> Array:
    return np.array([values.real, values.imag])


def _whole(parts: Array) -> Array:
    return parts[0] + 1j * parts[1]
