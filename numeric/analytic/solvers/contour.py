"""The second moment at a far step of a large symmetric system, as a contour integral of its resolvent.

The generating function Σ_k Z_k / z^(k+1) is (z − S_lin)⁻¹ applied to Z_0 and to the generating function of the sources.
Its poles are real, and only those near ±radius matter for a large k. With z = ±radius · exp(s / k) they lie on the
negative axis of s, where the midpoint rule on Talbot's contour converges geometrically. Its constants are from
Trefethen, Weideman and Schmelzer, "Talbot quadratures and rational approximations", BIT 46, 2006.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from numeric.analytic.linalg import krylov
from numeric.analytic.linalg.arrays import Array
from numeric.analytic.step.inputs import Inputs
from numeric.analytic.step.system import System

from . import stationary, threshold

APPLICATIONS = 600
"""About how often one integral applies the noise. It serves from this k on."""
_DECAYED = 5


class Contour:
    """The second moment of a large system at any far step, from a fixed number of linear solves."""

    def __init__(self, system: System, inputs: Inputs, coefficients: Array, second: Array) -> None:
        self._system, self._inputs, self._coefficients, self._second = system, inputs, coefficients, second
        try:
            self._stable = stationary.margin(system) > 0
        except krylov.Stalled:
            self._stable = False
        rates = -system.delta.diagonal()
        self._gap_of_mean = np.minimum(rates, 2 - rates).min()
        # A perturbed run takes other nodes, so that the comparison of runs also shows the error of the rule.
        self._nodes = 22 if system.arithmetic.seed else 26

    @cached_property
    def _gap(self) -> float:
        """One minus the largest pole, leaving out the one that the limit puts at 1."""
        gap = threshold.gap(self._system, self._stable)
        driven = self._system.noise(self._inputs.joint(self._second * 0, self._coefficients, constant=False)).any()
        return float(min(gap, self._gap_of_mean) if driven else gap)

    @cached_property
    def _limit(self) -> Array:
        source = self._system.noise(self._inputs.joint(self._second * 0, self._coefficients * 0))
        return stationary.solver(self._system)(source)

    def at(self, k: int) -> Array:
        if not self._stable:
            return self._integral(k, self._gap, self._second, constant=True)
        if k * self._gap_of_mean < _DECAYED or k * self._gap < _DECAYED:
            return self._integral(k, 0, self._second, constant=True)
        # The rule's error is relative to radius^k, so the transient is taken apart and keeps its digits as it dies.
        return self._limit + self._integral(k, self._gap, self._second - self._limit, constant=False)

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
        """Return the generating function at z = 1 + distance."""
        system, size = self._system, self._system.size
        coefficients = _parts(self._coefficients / (distance - system.delta.diagonal()[:, None]))
        joint = self._inputs.joint(np.zeros((2, size, size)), coefficients, constant)
        joint[:, size:, size:] *= _parts(1 / distance)[:, None, None]
        factors = 1 / (distance - system.pair_change)
        right = _parts(factors * (start + _whole(system.noise(joint))))
        return _whole(krylov.solve(system.arithmetic, lambda Z: Z - _parts(factors * _whole(system.noise(Z))), right))


def _parts(values: Array) -> Array:
    return np.array([values.real, values.imag])


def _whole(parts: Array) -> Array:
    return parts[0] + 1j * parts[1]
