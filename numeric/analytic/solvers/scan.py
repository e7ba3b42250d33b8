"""A step size at which a step turns unstable, found by a coarse scan and secants. It need not be the first."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from numeric.analytic.linalg import krylov
from numeric.analytic.linalg.arrays import Array, Scalar
from numeric.analytic.step.system import System
from symbolic.model import UnstableStepError

from . import stationary

_DOUBLINGS = 200
SOLVES = 25
"""About how many linear solves a threshold or a rate takes where it is not one eigenvalue problem."""


class Probe(NamedTuple):
    """Whether one step size is stable, and a margin that is smooth in it and changes sign with that, if known."""

    stable: bool
    margin: Scalar | None


class StabilityScan:
    """The stability of a family of systems along its parameter, from a `stable` value at or below `guess`."""

    def __init__(self, system_at: Callable[[Scalar], System], guess: Scalar) -> None:
        first = system_at(guess)
        self.system_at, self.arithmetic, self.size = system_at, first.arithmetic, first.size
        self.arithmetic.afford(SOLVES * stationary.solving_cost(first))
        self.stable, self.source = guess, self.arithmetic.eye(self.size) * first.units
        for _ in range(_DOUBLINGS):
            with suppress(krylov.Stalled):
                reference = self.lyapunov_solution(self.stable)
                if reference is not None and self.arithmetic.is_definite(reference):
                    break
            self.stable = self.stable / 4
        else:
            raise UnstableStepError(
                "The second moment of this rule does not converge for small step sizes. Check the rule's signs."
            )
        self._sizes = reference.diagonal() * self.size

    def lyapunov_solution(self, alpha: Scalar) -> Array | None:
        """Return the P with P − S_lin(P) = `source`, which is positive definite exactly where the system is stable."""
        return stationary.lyapunov_solution(self.system_at(alpha), self.source)

    def probe(self, alpha: Scalar) -> Probe:
        """P has a pole where stability ends, so the reciprocal of its size goes through zero there."""
        total = self.lyapunov_solution(alpha)
        if total is None:
            return Probe(False, None)
        stable, size = self.arithmetic.is_definite(total), (total.diagonal() / self._sizes).sum()
        return Probe(stable, 1 / size if (size > 0 if stable else size < 0) else None)

    def crossing(self, ratio: float, unstable: Scalar | None = None) -> Scalar | None:
        """Go up by the factor `ratio`, at most to a value that is known to be `unstable`, and close in on a change."""
        low, at_low = self.stable, self.arithmetic.one
        while low < self.stable * 2.0**_DOUBLINGS:
            high = low * ratio if unstable is None else min(low * ratio, unstable)
            try:
                stable, value = self.probe(high)
            except krylov.Stalled:
                if (ratio := ratio**0.5) < 1.01:
                    raise
                continue
            if not stable or high == unstable:
                return boundary(self.probe, (low, at_low), (high, value), self.arithmetic.eps * 16)
            low, at_low = high, value
        return None


def boundary(
    probe: Callable[[Scalar], Probe],
    stable_end: tuple[Scalar, Scalar],
    unstable_end: tuple[Scalar, Scalar | None],
    tolerance: Scalar,
    negligible: Scalar = 0,
) -> Scalar:
    """Shrink a bracket by secants through the last two points, and by halving wherever they stray or stall.

    Each end comes with its margin. A margin below `negligible` counts as the boundary itself.
    """
    low, high = stable_end[0], unstable_end[0]
    points = [stable_end] if unstable_end[1] is None else [stable_end, (high, unstable_end[1])]
    moves = [(high - low) * 4] * 2
    last = high
    while high - low > tolerance * high:
        alpha = (low + high) / 2
        if len(points) > 1 and points[-1][1] != points[-2][1]:
            (a, at_a), (b, at_b) = points[-2:]
            secant, least = b - at_b * (b - a) / (at_b - at_a), tolerance * high / 4
            if abs(at_b) < negligible:
                return secant if low <= secant <= high else b
            if low - least < secant < high + least and least < moves[-2] and 2 * abs(secant - last) < moves[-2]:
                alpha = min(max(secant, low + least), high - least)
        stable, value = probe(alpha)
        low, high = (alpha, high) if stable else (low, alpha)
        moves.append(abs(alpha - last))
        last = alpha
        if value is not None:
            points.append((alpha, value))
    return (low + high) / 2
