"""The fixed point of a system's second moment, and whether it is approached."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
from numpy.linalg import LinAlgError

from numeric.analytic.linalg import krylov
from numeric.analytic.linalg.arrays import Array, Scalar, dot, largest, pack, packed_size, unpack
from numeric.analytic.linalg.powers import Power
from numeric.analytic.step.system import System
from symbolic.model import LimitError

from . import row_space

_MAX_VECTORISED = 5050


class MeanDiverges(LimitError):
    """The refusal of the matrix-free solver at a step size where the mean does not converge."""


def is_small(system: System) -> bool:
    """Return whether the vectorised form is the faster one."""
    unknowns = packed_size(system.size)
    if system.symmetric:
        return unknowns <= 21 or (unknowns <= 120 and system.cost * system.arithmetic.slowdown < 2e6)
    return unknowns <= (820 if system.arithmetic.slowdown == 1 else 210)


def solving_cost(system: System) -> float:
    """Return about how many operations one solve takes."""
    if is_small(system):
        return float(packed_size(system.size) ** 3 + packed_size(system.size) * system.cost / 8)
    return system.arithmetic.bits / 6 * (system.cost + (0 if system.symmetric else 60 * system.size**3))


def solver(system: System) -> Callable[[Array], Array]:
    """Return the map (id − S_lin)⁻¹."""
    system.arithmetic.afford(solving_cost(system))
    if is_small(system):
        return partial(_vectorised, system)
    by_rows, by_entries = row_space.solver(system), _iterative(system)

    def solve(source: Array) -> Array:
        nonlocal by_rows
        if by_rows:
            with suppress(krylov.Stalled):
                return by_rows(source)
        by_rows = None
        return by_entries(source)

    return solve


def fixed_point(system: System, at_target: Array) -> Array:
    """Return (id − S_lin)⁻¹ of the noise of the joint moment `at_target`, also past the threshold."""
    system.arithmetic.afford(solving_cost(system))
    if not is_small(system):
        if by_rows := row_space.solver(system):
            with suppress(krylov.Stalled):
                return by_rows.fixed_point(at_target)
        try:
            return _iterative(system)(system.noise(at_target))
        except (krylov.Stalled, MeanDiverges):
            if packed_size(system.size) > _MAX_VECTORISED or system.arithmetic.slowdown > 1:
                raise
    return _vectorised(system, system.noise(at_target))


def _vectorised(system: System, source: Array) -> Array:
    return unpack(system.arithmetic.solve(-system.change_matrix, pack(source)), system.size)


def _iterative(system: System) -> Callable[[Array], Array]:
    """Return (id − S_lin)⁻¹ by GMRES, preconditioned with the solution without noise."""
    accumulate, units = _without_noise(system), system.units

    def operator(Z: Array) -> Array:
        return Z - accumulate(system.noise(Z * units)) / units

    return lambda source: krylov.solve(system.arithmetic, operator, accumulate(source) / units) * units


def _without_noise(system: System) -> Callable[[Array], Array]:
    """Return the map R ↦ Σ_k T^k R (T^k)ᵀ for the transition T."""
    if system.symmetric:
        factors = -1 / system.pair_change
        return lambda source: source * factors
    power, squares = Power.of(system.transition, system.delta.diagonal()), []
    while power.ones.any() or largest(power.rest) > system.arithmetic.eps:
        squares.append(power @ system.arithmetic.eye(system.size))
        power = power.squared()
        if len(squares) > 4 * system.arithmetic.bits or not largest(power.rest) < 1e150:
            raise MeanDiverges(
                f"With a state of {system.size} numbers, the fixed point is found only where the mean converges. "
                "Use a smaller alpha."
            )

    def accumulate(source: Array) -> Array:
        for square in squares:
            source = source + dot(dot(square, source), square.T)
        return source

    return accumulate


def lyapunov_solution(system: System, source: Array) -> Array | None:
    """Return Z = (id − S_lin)⁻¹(source) for a positive definite source, if it can be had.

    S_lin is a positive map, so its spectral radius is below one exactly if Z is positive definite.
    """
    try:
        return solver(system)(source)
    except (MeanDiverges, ZeroDivisionError, LinAlgError):
        return None


def margin(system: System) -> Scalar:
    """Return a number that is positive exactly if the system is stable, and small if it is only just so."""
    arithmetic = system.arithmetic
    total = lyapunov_solution(system, arithmetic.eye(system.size) * system.units)
    if total is None:
        return -arithmetic.one
    sizes = np.abs(total.diagonal())
    rounding = arithmetic.eye(system.size) * sizes * (arithmetic.eps * 256)
    stable = arithmetic.is_definite(total - rounding)
    if not stable and arithmetic.is_definite(total + rounding):
        # Rounding decides. The margin is then reported as a rounding error, which differs from run to run.
        return arithmetic.eps * (1 + arithmetic.seed)
    return (1 if stable else -1) / (sizes / system.units.diagonal()).sum()
