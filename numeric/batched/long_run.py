"""Fixed points, stability and thresholds for a batch."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from symbolic.model import Floats

from .effort import BatchEffort, TooCostlyError
from .krylov import MAX_DIMENSION, KrylovBasis
from .linalg import Flags, eigenvalues, guarded, identity, solved, symmetric_eigenvalues, triangle
from .noise import ErrorMoments
from .step import BatchedStep

MAX_LIFTED = 10
"""The largest state whose operator on second moments is formed as a matrix."""
_SCAN, _LONGEST_SCAN, _REFINEMENTS = 1.5, 40, 45


def stability(increment: Floats, size: int, effort: BatchEffort) -> Floats:
    """Return a number that is positive where S_lin = id + increment is stable, and passes through 0 at a threshold.

    S_lin keeps the semidefinite cone, so it is stable exactly if Y - S_lin(Y) = I has a positive definite solution.
    """
    free = triangle(size)
    Y = free.unpacked(solved(-increment, free.packed(np.eye(size))[:, None], effort)[..., 0])
    scales = np.sqrt(np.abs(np.diagonal(Y, axis1=-2, axis2=-1)))
    is_stable = symmetric_eigenvalues(Y / scales[..., None] / scales[..., None, :], effort)[..., 0] > -1e-9
    margin = np.where(is_stable, 1, -1) / scales.max(axis=-1) ** 2
    return np.where(np.isnan(margin) & np.isfinite(increment).all(axis=(-2, -1)), 0, margin)


def first_unstable(margin: Callable[[Floats], Floats], unit: Floats) -> Floats:
    """Return the first step size at which `margin` is not positive, by a scan from below `unit` and false position."""
    low = unit / 8
    for _ in range(8):
        at_low = margin(low)
        if not (at_low <= 0).any():
            break
        low = np.where(at_low <= 0, low / 16, low)
    low = np.where(at_low > 0, low, np.nan)
    high, at_high = low, at_low
    for done in range(_LONGEST_SCAN):
        if not (is_open := at_high > 0).any():
            break
        low, at_low = np.where(is_open, high, low), np.where(is_open, at_high, at_low)
        high = np.where(is_open, high * _SCAN ** (1 + done // 8), high)
        at_high = margin(high)
    high = np.where(at_high <= 0, high, np.nan)
    moved = np.zeros(unit.shape)
    for done in range(_REFINEMENTS):
        if not (high - low > 2e-14 * high).any():
            break
        least = 4e-15 * high / (high - low + 1e-14 * high)
        # A slow direction flattens the margin, so every third guess halves the bracket.
        share = 0.5 if done % 3 == 2 else np.clip(np.nan_to_num(at_low / (at_low - at_high), nan=0.5), least, 1 - least)
        guess = low + share * (high - low)
        value = margin(guess)
        side = np.where(value > 0, 1, -1)
        damping = np.where(side == moved, 0.5, 1)
        low, at_low = np.where(side > 0, guess, low), np.where(side > 0, value, at_low * damping)
        high, at_high = np.where(side > 0, high, guess), np.where(side > 0, at_high * damping, value)
        moved = side
    return np.where(high - low < 1e-7 * high, (low + high) / 2, np.nan)


def linear_threshold(unit_step: BatchedStep, kernel: Floats | None) -> Floats:
    """Return 1 / rho(L^-1 Q), where S_lin = id - alpha L + alpha^2 Q. The step has alpha = 1 and lies on the range."""
    effort, moving = unit_step.effort, unit_step.drift if kernel is None else unit_step.drift + kernel
    free = triangle(unit_step.size)

    def quadratic(second: Floats) -> Floats:
        return np.asarray(unit_step.scatter(ErrorMoments(second)) + moving @ second @ moving.mT)

    if unit_step.size > MAX_LIFTED:
        inverse = _lyapunov_inverse(unit_step.drift, effort, with_square=False)
        return 1 / _radius(lambda second: inverse(quadratic(second)), inverse(identity(moving)), effort)
    units = free.unpacked(np.eye(len(free)))[:, None]
    effort.products(3 * len(free) * len(moving), *(unit_step.size,) * 3, calls=20)
    half, square = unit_step.drift @ units, moving @ units @ moving.mT
    linear, second = (np.moveaxis(free.packed(images), 0, -1) for images in (-half - half.mT, square))
    return np.asarray(
        1 / np.abs(eigenvalues(solved(linear, second + unit_step.scatter_matrix, effort), effort)).max(-1)
    )


def large_fixed_point(step: BatchedStep, source: Floats) -> tuple[Floats, Flags]:
    """Return the solution of A = S_lin(A) + source, and where S_lin is unstable, without forming it."""
    effort, inverse = step.effort, _lyapunov_inverse(step.drift, step.effort, with_square=True)

    def feedback(second: Floats) -> Floats:
        return inverse(step.scatter(ErrorMoments(second)))

    spread = inverse(identity(source))
    is_unstable = (symmetric_eigenvalues(spread, effort)[:, 0] < 0) | (
        (radius := _radius(feedback, spread, effort)) >= 1
    )
    basis = _basis(feedback, inverse(source), effort)
    unit = identity(basis.matrix)
    fine, coarse = (solved(unit - basis.truncated(dropped), basis.first, effort)[..., 0] for dropped in (1, 4))
    error = basis.error(fine, coarse) + basis.neglected * np.abs(fine).max(axis=-1) / np.abs(1 - radius)
    solution = effort.blurred(np.vecmat(fine, basis.vectors).reshape(source.shape), error, 2) + 0 * error[:, None, None]
    return (solution + solution.mT) / 2, is_unstable


def _basis(operator: Callable[[Floats], Floats], start: Floats, effort: BatchEffort) -> KrylovBasis:
    def flat(vectors: Floats) -> Floats:
        return operator(vectors.reshape(start.shape)).reshape(vectors.shape)

    return KrylovBasis(flat, start.reshape(len(start), -1), MAX_DIMENSION, effort)


def _radius(operator: Callable[[Floats], Floats], start: Floats, effort: BatchEffort) -> Floats:
    basis = _basis(operator, start, effort)
    fine, coarse = (np.abs(eigenvalues(basis.truncated(dropped), effort)).max(axis=-1) for dropped in (1, 4))
    error = basis.error(fine[:, None], coarse[:, None]) + basis.neglected
    return effort.blurred(fine + 0 * error, error, 0)


def _lyapunov_inverse(drift: Floats, effort: BatchEffort, with_square: bool) -> Callable[[Floats], Floats]:
    """Return the inverse of A -> -(D A + A D^T), with D A D^T inside the bracket if `with_square`."""
    if is_symmetric := not (np.abs(drift - drift.mT).max(axis=(1, 2)) > 1e-12 * np.abs(drift).max(axis=(1, 2))).any():
        effort.decompositions(drift, 1.5)
        (values, vectors), validity = guarded(np.linalg.eigh, drift)
        dual = vectors.mT
    else:
        effort.decompositions(drift, 6)
        (values, vectors), validity = guarded(np.linalg.eig, drift)
        dual = solved(vectors, identity(drift), effort)
    left, right = values[:, :, None], values[:, None, :]
    divisors = -(left + right + left * right if with_square else left + right) * validity[:, None, None]

    def inverse(second: Floats) -> Floats:
        effort.products(len(drift) * (4 if is_symmetric else 16), *(drift.shape[-1],) * 3, calls=6)
        return np.ascontiguousarray((vectors @ (dual @ second @ dual.mT / divisors) @ vectors.mT).real)

    return inverse


def refuse_large(size: int) -> None:
    """Refuse a state whose operator would have to be formed, but is too large."""
    if size > 2 * MAX_LIFTED:
        raise TooCostlyError("the state is too large for this scheme")
