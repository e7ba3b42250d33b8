"""The step size at which the second moment stops converging, and the rate at which it converges."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from numeric.analytic.builtin.noise import SampledRows
from numeric.analytic.linalg import krylov
from numeric.analytic.linalg.arrays import Array, Scalar, unpack
from numeric.analytic.step.system import System
from symbolic.model import UnstableStepError

from . import stationary

_SCANNED_DOUBLINGS = 200
_SOLVES = 25
"""About how many linear solves a threshold or a rate takes where it is not one eigenvalue problem."""


class Pencil:
    """L⁻¹Q, for S_lin = id − αL + α²Q, from the symmetric system at α = 1. It is held as L^(−½) Q L^(−½)."""

    def __init__(self, unit: System) -> None:
        self._unit, rates = unit, -unit.delta.diagonal()
        sums = rates[:, None] + rates
        self._roots, self._entrywise = unit.arithmetic.sqrt(sums), rates[:, None] * (rates / sums)

    def __call__(self, matrix: Array) -> Array:
        return matrix * self._entrywise + self._unit.noise(matrix / self._roots) / self._roots

    def is_below(self, bound: Scalar) -> bool:
        """Return True if Q(I) ≺ bound · L(I), which proves that the spectral radius is below the bound."""
        rates, noise = -self._unit.delta.diagonal(), self._unit.noise
        if isinstance(noise, SampledRows) and (rates * rates + noise.ceiling() < rates * bound * 2).all():
            return True
        identity = self._unit.arithmetic.eye(self._unit.size) * self._roots
        return self._unit.arithmetic.is_definite((identity * bound - self(identity)) * self._roots)

    @cached_property
    def top(self) -> tuple[Scalar, Array]:
        """The spectral radius, and the eigenmatrix of L⁻¹Q with trace one."""
        unit, arithmetic = self._unit, self._unit.arithmetic
        if stationary.is_small(unit):
            value, entries = arithmetic.rightmost(unit.matrix(self))
            matrix = unpack(entries, unit.size)
        else:
            arithmetic.afford(stationary.solving_cost(unit))
            start = arithmetic.eye(unit.size) * self._roots
            value, matrix = krylov.top(arithmetic, self, start, self._entrywise)
        matrix = matrix / self._roots
        return value, matrix / (matrix.trace() or 1)


def first_unstable(system_at: Callable[[Scalar], System], guess: Scalar, ratio: float) -> Scalar | None:
    """Return the first unstable step size, or None if none is found.

    The search goes up from a stable step below `guess` by the factor `ratio`, and then closes in on the crossing.
    """
    low, first = guess, system_at(guess)
    arithmetic = first.arithmetic
    arithmetic.afford(_SOLVES * stationary.solving_cost(first))
    for _ in range(_SCANNED_DOUBLINGS):
        with suppress(krylov.Stalled):
            reference = stationary.lyapunov_solution(system_at(low))
            if reference is not None and arithmetic.is_definite(reference):
                break
        low = low / 4
    else:
        raise UnstableStepError("The second moment of this rule converges for no step size. Check the rule's signs.")
    sizes = reference.diagonal()

    def margin(alpha: Scalar) -> tuple[bool, Scalar | None]:
        """(id − S_lin)⁻¹ has a pole at the threshold, so the reciprocal of its size goes through zero there."""
        total = stationary.lyapunov_solution(system_at(alpha))
        if total is None:
            return False, None
        stable, size = arithmetic.is_definite(total), (total.diagonal() / sizes).sum()
        return stable, 1 / size if (size > 0 if stable else size < 0) else None

    at_low, ceiling = margin(low)[1], low * 2.0**_SCANNED_DOUBLINGS
    while low < ceiling:
        try:
            stable, value = margin(low * ratio)
        except krylov.Stalled:
            if (ratio := ratio**0.5) < 1.01:
                raise
            continue
        if not stable:
            return _crossing(margin, low, at_low, low * ratio, value, arithmetic.eps * 16)
        low, at_low = low * ratio, value
    return None


def _crossing(
    margin: Callable[[Scalar], tuple[bool, Scalar | None]],
    low: Scalar,
    at_low: Scalar,
    high: Scalar,
    at_high: Scalar | None,
    tolerance: Scalar,
) -> Scalar:
    """Shrink a bracket by secants through the last two points, and by halving wherever they stray or stall."""
    points = [(low, at_low)] if at_high is None else [(low, at_low), (high, at_high)]
    moves = [(high - low) * 4] * 2
    last = high
    while high - low > tolerance * high:
        alpha = (low + high) / 2
        if len(points) > 1 and points[-1][1] != points[-2][1]:
            (a, at_a), (b, at_b) = points[-2:]
            secant, least = b - at_b * (b - a) / (at_b - at_a), tolerance * high / 4
            if low - least < secant < high + least and least < moves[-2] and 2 * abs(secant - last) < moves[-2]:
                alpha = min(max(secant, low + least), high - least)
        stable, value = margin(alpha)
        low, high = (alpha, high) if stable else (low, alpha)
        moves.append(abs(alpha - last))
        last = alpha
        if value is not None:
            points.append((alpha, value))
    return (low + high) / 2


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
        found = first_unstable(lambda more: system.scaled(least + more), arithmetic.one / 64, 4)
        return arithmetic.one if found is None else (found + least) * (found + least + 2) / _square(found + least + 1)
    arithmetic.afford(_SOLVES * stationary.solving_cost(system))
    start = arithmetic.eye(system.size)
    if not stable:
        return -krylov.top(arithmetic, system.change, start, system.pair_change)[0]
    return 1 / krylov.top(arithmetic, stationary.solver(system), start, -1 / system.pair_change)[0]


def _square(value: Scalar) -> Scalar:
    return value * value
