"""The first step size at which S_lin has spectral radius 1, for a step that may be stable again beyond it.

A scan finds some crossing. Every step size below it is then examined for an unstable window, or for a point where the
radius only touches 1. S_lin keeps the semidefinite cone, so its spectral radius is an eigenvalue, and both are roots
of det(id − S_lin(α)). For a small state all roots are found. For a large one, Lyapunov certificates rule them out.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev as chebyshev_polynomials

from numeric.analytic.linalg import chebyshev, krylov
from numeric.analytic.linalg.arrays import Array, Scalar, dot, to_floats
from numeric.analytic.step.system import System
from symbolic.model import Floats

from . import stationary
from .scan import StabilityScan

_MAX_SMALL_STATE = 16
_NEAREST_ZERO = 2.0**-20
"""At 0 every step is on the edge of stability, so the search starts at this share of the natural step size."""
_FARTHEST = 2.0**64
"""Where the scan finds no crossing, the search ends at this multiple of it."""
_PIECE_RATIO = 64
_CLOSE = 0.01
"""The relative distance up to which rounding may have split a multiple root."""
_NARROWEST = 1e-4
_MAX_CERTIFICATES = 400


class Suspect(NamedTuple):
    """An interval of step sizes that may hold an unstable one."""

    centre: float
    radius: float


def first_unstable(system_at: Callable[[Scalar], System], guess: Scalar) -> Scalar | None:
    """Return the least step size that is not stable, or None if all are. `guess` is the natural size of a step."""
    scan = StabilityScan(system_at, guess)
    found = scan.crossing(2)
    while True:
        search = _WindowSearch(scan, guess, found)
        unstable, touches = search.first_unstable()
        if unstable is None:
            return found
        if touches:
            return unstable
        scan = StabilityScan(system_at, unstable / 2)
        found = scan.crossing(2, unstable)


class _WindowSearch:
    """The search of all step sizes below a `crossing`. They are held as floats, in units of the scan's stable one."""

    def __init__(self, scan: StabilityScan, guess: Scalar, crossing: Scalar | None) -> None:
        self._scan, self._arithmetic, self._crosses = scan, scan.arithmetic, crossing is not None
        self._end = _FARTHEST if crossing is None else float(to_floats(crossing / scan.stable))
        self._natural = min(float(to_floats(guess / scan.stable)), 1)
        self._solution: Callable[[float], Array] = cache(
            lambda share: stationary.lyapunov_solution(self._system(share), scan.source)
        )
        self._certificates = 0

    def _system(self, share: float) -> System:
        """Return the step with a trace of damping, for modes so slow that rounding would decide their stability.

        A window that this closes leaves a sharp dip, which is then followed without damping.
        """
        # It all but vanishes at the crossing, which it must not move.
        size = share / self._end * (1.001 - min(share / self._end, 1)) if self._crosses else min(share, 1)
        damping = self._arithmetic.one * float(size) / 2 ** (3 * self._arithmetic.bits // 5)
        return self._scan.system_at(self._scan.stable * float(share)).scaled(-damping)

    def _is_stable(self, share: float) -> bool:
        solution = self._solution(share)
        return solution is not None and self._arithmetic.is_definite(solution)

    def first_unstable(self) -> tuple[Scalar | None, bool]:
        """Return an unstable step size if there is one, and whether the radius only touches 1 there."""
        small = self._scan.size <= _MAX_SMALL_STATE
        edges = [self._end if small or not self._crosses else self._end * (1 - 1e-7)]
        while edges[-1] > self._natural * _PIECE_RATIO:
            edges.append(edges[-1] / _PIECE_RATIO)
        edges.append(self._natural * _NEAREST_ZERO)
        for low, high in pairwise(reversed(edges)):
            for centre, radius in (self._near_roots if small else self._uncertified)(low, high):
                if centre > self._end * (1 - 1e-9):
                    continue
                if radius < _CLOSE * centre and (dip := self._bottom_of_dip(centre, radius)):
                    return dip
                if not self._is_stable(centre):
                    return self._scan.stable * centre, False
        return None, False

    def _near_roots(self, low: float, high: float) -> Iterator[Suspect]:
        """Yield the gaps between the nearly real roots of det(id − S_lin), from a polynomial eigenvalue problem."""
        centre, radius = (low + high) / 2, (high - low) / 2
        change = cache(lambda x: self._system(centre + radius * x).change_matrix)
        try:
            # The inverse evens out the slow modes, which float64 then resolves if this arithmetic does.
            inverse = self._arithmetic.solve(change(0.0), self._arithmetic.eye(len(change(0.0))))
        except (ZeroDivisionError, np.linalg.LinAlgError):
            yield Suspect(centre, 0)
            return
        if self._arithmetic.slowdown > 1:
            coefficients = chebyshev.series(lambda x: to_floats(dot(inverse, change(x))), 1e-13)
        elif (coefficients := chebyshev.series(change, 1e-13)) is not None:
            coefficients = inverse @ coefficients
        if coefficients is None:
            if radius < _NARROWEST * centre or high < self._natural * _NEAREST_ZERO * 2:
                yield Suspect(centre, radius)
                return
            yield from self._near_roots(low, middle := max(math.sqrt(low * high), high / 8))
            yield from self._near_roots(middle, high)
            return
        roots = np.sort(centre + radius * chebyshev.singular_points(coefficients))
        near = (np.abs(roots.imag) < _CLOSE * roots.real) & (low < roots.real) & (roots.real < high * (1 + _CLOSE))
        for first, second in pairwise([low, *roots[near], *([] if (roots[near].real > high).any() else [high])]):
            yield Suspect(float((first + second).real / 2), float(abs(second - first) / 2))

    def _uncertified(self, low: float, high: float) -> Iterator[Suspect]:
        """Yield the narrow intervals that no certificate covers, or a step size that is unstable."""
        centre, radius = (low + high) / 2, (high - low) / 2
        # Halving gives the same floats in each half, so that their solutions are found again.
        shares = [low, (low + centre) / 2, centre, (centre + high) / 2, high]
        self._certificates += 1
        if self._certificates > _MAX_CERTIFICATES:
            raise krylov.Stalled
        for share in shares:
            if not self._is_stable(share):
                yield Suspect(share, math.inf)
                return
        if self._is_certified(shares):
            return
        if radius < _NARROWEST * centre:
            yield Suspect(centre, radius)
            return
        yield from self._uncertified(low, centre)
        yield from self._uncertified(centre, high)

    def _is_certified(self, shares: list[float]) -> bool:
        """Return whether P − S_lin(P) ≻ 0 all over an interval, for the P(α) that interpolates the solutions.

        Then the radius is nowhere 1: the adjoint of S_lin would fix some W ⪰ 0, which is orthogonal to P − S_lin(P).
        """
        low, high, arithmetic = shares[0], shares[-1], self._arithmetic
        # The solutions have poles at 0 and at the crossing, which these weights take out.
        weights = [share / high * (1 - share / self._end if self._crosses else 1) for share in shares]
        solutions = [self._solution(share) * weight for share, weight in zip(shares, weights, strict=True)]
        roots = arithmetic.sqrt(self._scan.source.diagonal())
        lagrange = np.linalg.inv(np.vander(np.linspace(-1, 1, len(shares))))

        def decrease(x: float) -> Floats:
            factors = (np.vander([x], len(shares)) @ lagrange)[0].tolist()
            P = sum(solution * factor for solution, factor in zip(solutions, factors, strict=True))
            change = self._system((low + high) / 2 + (high - low) / 2 * x).change(P)
            return to_floats(-change / roots / roots[:, None])

        coefficients = chebyshev.series(decrease, 1e-4)
        if coefficients is None or len(coefficients) > 16:
            return False
        # A polynomial is a mean of its Bernstein coefficients. At the two ends it is known without rounding.
        inner = np.tensordot(_bernstein(len(coefficients))[1:-1], coefficients, 1)
        return all(np.linalg.eigvalsh(matrix)[0] > 0.02 * max(weights) for matrix in inner)

    def _bottom_of_dip(self, centre: float, radius: float) -> tuple[Scalar, bool] | None:
        """Follow the margin down to a minimum by Newton's method, and return it unless it is clearly positive."""
        arithmetic, unit = self._arithmetic, self._scan.stable
        alpha = unit * centre
        finest = alpha / 2 ** (arithmetic.bits // 3)
        spacing, seen = max(unit * radius, finest) * 2, []
        for _ in range(arithmetic.bits):
            if alpha + spacing > unit * self._end:
                break
            probes = [self._scan.probe(alpha + spacing * side) for side in (-1, 0, 1)]
            left, middle, right = (probe.margin or 0 for probe in probes)
            seen.append((abs(middle), alpha))
            if not (probes[0].stable and probes[2].stable and (bend := left - 2 * middle + right) > 0):
                break
            move = spacing * (left - right) / (2 * bend)
            # The margin vanishes at alpha + move ± √(−offset), by the parabola through the three points.
            offset = 2 * middle / bend * spacing * spacing - move * move
            if offset > 100 * (spacing * spacing + move * move) or abs(move) > alpha * _CLOSE:
                return None
            alpha = alpha + move
            if spacing <= 2 * finest and move * move <= arithmetic.eps * alpha * alpha * 256:
                if abs(offset) <= finest * finest:
                    return self._touching(alpha, arithmetic.sqrt(abs(offset))), True
                return None if offset > 0 else (alpha, False)
            spacing = max(min(spacing, abs(move) + arithmetic.sqrt(abs(offset))), finest) * (2 if offset < 0 else 1)
        least, alpha = min(seen, default=(1, alpha))
        # A root of higher order drowns in rounding before Newton's method has settled on it.
        return (self._touching(alpha, 0), True) if least * 2 ** (3 * arithmetic.bits // 4) < 1 else None

    def _touching(self, alpha: Scalar, doubt: Scalar) -> Scalar:
        """Float64 cannot tell a touch from a near miss, so its perturbed runs differ, and more bits decide."""
        arithmetic = self._arithmetic
        return alpha if arithmetic.slowdown > 1 else alpha + (doubt + 1.2e-8 * alpha) * arithmetic.seed


@cache
def _bernstein(count: int) -> Array:
    """Return the matrix that turns Chebyshev coefficients into Bernstein coefficients of the same degree."""
    x, j = chebyshev.nodes(count)[:, None], np.arange(count)
    basis = [math.comb(count - 1, i) for i in j] * ((1 + x) / 2) ** j * ((1 - x) / 2) ** j[::-1]
    return np.linalg.solve(basis, chebyshev_polynomials.chebvander(x[:, 0], count - 1))
