"""The step size at which the second moment stops converging, and the rate at which it converges."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from numeric.analytic.builtin.noise import SampledRows
from numeric.analytic.linalg import krylov
from numeric.analytic.linalg.arrays import Array, Scalar, unpack
from numeric.analytic.step.system import System

from . import stationary
from .scan import SOLVES, Probe, StabilityScan, boundary


class Pencil:
    """The operator L⁻¹Q of a symmetric system with S_lin = id − L + Q, stable if its top eigenvalue is below 1.

    L is the part that is linear in α. Without momentum Q is quadratic in α, so the eigenvalue at α = 1 is one over the
    threshold. The operator is held as L^(−½) Q L^(−½).
    """

    def __init__(self, system: System) -> None:
        self._system, rates = system, -system.delta.diagonal()
        sums = rates[:, None] + rates
        self._roots = system.arithmetic.sqrt(sums)
        self._entrywise = rates[:, None] * (rates / sums) if system.pairs is None else 1 + system.pairs / sums

    def __call__(self, matrix: Array) -> Array:
        return matrix * self._entrywise + self._system.noise(matrix / self._roots) / self._roots

    def is_below(self, bound: Scalar) -> bool:
        """Return True if Q(I) ≺ bound · L(I), which proves that the spectral radius is below the bound."""
        rates, noise = -self._system.delta.diagonal(), self._system.noise
        if (
            isinstance(noise, SampledRows)
            and (noise.ceiling() < rates * (bound - self._entrywise.diagonal()) * 2).all()
        ):
            return True
        identity = self._system.arithmetic.eye(self._system.size) * self._roots
        return self._system.arithmetic.is_definite((identity * bound - self(identity)) * self._roots)

    @cached_property
    def top(self) -> tuple[Scalar, Array]:
        """The spectral radius, and the eigenmatrix of L⁻¹Q with trace one."""
        system, arithmetic = self._system, self._system.arithmetic
        if stationary.is_small(system):
            value, entries = arithmetic.rightmost(system.matrix(self))
            matrix = unpack(entries, system.size)
        else:
            arithmetic.afford(stationary.solving_cost(system))
            start = arithmetic.eye(system.size) * self._roots
            value, matrix = krylov.top(arithmetic, self, start, self._entrywise)
        matrix = matrix / self._roots
        return value, matrix / (matrix.trace() or 1)


def momentum_threshold(equivalent_at: Callable[[Scalar], System], of_mean: Scalar) -> Scalar:
    """Return the threshold of a built-in scheme with momentum, given that of its mean.

    Below that, every factor F of `SchemeParts.pair_change` is positive and grows with α, so no window can be unstable.
    """

    def probe(alpha: Scalar) -> Probe:
        margin = 1 - Pencil(equivalent_at(alpha)).top[0]
        return Probe(margin > 0, margin)

    arithmetic, last = equivalent_at(of_mean).arithmetic, probe(of_mean)
    negligible = krylov.tolerance_of(arithmetic)
    if last.margin > -negligible:
        return of_mean
    return boundary(probe, (of_mean * 0, arithmetic.one), (of_mean, last.margin), arithmetic.eps * 16, negligible)


def gap(system: System, stable: bool) -> Scalar:
    """Return one minus the spectral radius of S_lin. Where it is positive, it is found without that subtraction."""
    arithmetic = system.arithmetic
    if stationary.is_small(system):
        change = system.change_matrix
        if not stable:
            return -arithmetic.rightmost(change)[0]
        return 1 / arithmetic.rightmost(arithmetic.solve(-change, arithmetic.eye(len(change))))[0]
    if not system.symmetric:
        # Momentum puts many eigenvalues on one circle, so ask instead which magnification makes the steps unstable.
        least = arithmetic.one * (0 if stable else -1)
        found = StabilityScan(lambda more: system.scaled(least + more), arithmetic.one / 64).crossing(4)
        return arithmetic.one if found is None else (found + least) * (found + least + 2) / _square(found + least + 1)
    arithmetic.afford(SOLVES * stationary.solving_cost(system))
    start = arithmetic.eye(system.size)
    if not stable:
        return -krylov.top(arithmetic, system.change, start, system.pair_change)[0]
    return 1 / krylov.top(arithmetic, stationary.solver(system), start, -1 / system.pair_change)[0]


def _square(value: Scalar) -> Scalar:
    return value * value
