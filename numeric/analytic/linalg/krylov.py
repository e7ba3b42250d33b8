"""Iterative solvers for operators that are only ever applied. They work in any arithmetic, which SciPy's do not."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from .arithmetic import Arithmetic
from .arrays import Array, Scalar, largest

LinearMap = Callable[[Array], Array]

_RESTARTS = 12
_SUBSPACE = 24


class Stalled(FloatingPointError):
    """An iteration did not converge. GMRES stalls far past the threshold, where its operator is very indefinite."""


def tolerance_of(arithmetic: Arithmetic) -> Scalar:
    # A perturbed run stops sooner, so that the comparison of runs also shows the error of stopping.
    return arithmetic.eps * (2**14 if arithmetic.seed else 2**8)


def orthogonalised(vector: Array, basis: Array) -> tuple[Array, Array]:
    """Return the part of `vector` outside the orthonormal rows of `basis`, and its coordinates along them."""
    along = basis @ vector
    vector = vector - along @ basis
    again = basis @ vector
    return vector - again @ basis, along + again


def solve(arithmetic: Arithmetic, operator: LinearMap, right: Array) -> Array:
    """Solve operator(x) = right by GMRES, for an operator of norm about one. The residual is checked afresh."""
    scale = largest(right)
    if scale == 0:
        return right

    def apply(vector: Array) -> Array:
        return operator(vector.reshape(right.shape)).ravel()

    wanted = residual = right.ravel() / scale
    solution, tolerance = wanted * 0, tolerance_of(arithmetic)
    for _ in range(_RESTARTS):
        before = arithmetic.norm(residual)
        solution = solution + gmres_cycle(arithmetic, apply, residual, tolerance * arithmetic.norm(wanted))
        residual = wanted - apply(solution)
        if arithmetic.norm(residual) <= 4 * tolerance * (arithmetic.norm(wanted) + arithmetic.norm(solution)):
            return solution.reshape(right.shape) * scale
        if not 8 * arithmetic.norm(residual) < before:
            break
    raise Stalled


def gmres_cycle(
    arithmetic: Arithmetic, apply: LinearMap, residual: Array, enough: Scalar, near_identity: bool = False
) -> Array:
    """Return a correction that leaves about `enough` of the residual, unchecked.

    If the operator is `near_identity`, what is left is its own correction, which saves the last iteration.
    """
    length = min(len(residual), arithmetic.bits, max(20, 2**25 // len(residual)))
    basis = np.empty((length + 1, len(residual)), dtype=residual.dtype)
    triangular, misfit = arithmetic.zeros(length, length), arithmetic.zeros(length + 1)
    misfit[0] = arithmetic.norm(residual)
    basis[0] = left = residual / misfit[0]
    rotations: list[tuple[Scalar, Scalar]] = []
    for j in range(length):
        vector, column = orthogonalised(apply(basis[j]), basis[: j + 1])
        remainder = arithmetic.norm(vector)
        for i, (cosine, sine) in enumerate(rotations):
            column[i : i + 2] = cosine * column[i] + sine * column[i + 1], cosine * column[i + 1] - sine * column[i]
        radius = arithmetic.sqrt(column[j] * column[j] + remainder * remainder)
        cosine, sine = column[j] / radius, remainder / radius
        rotations.append((cosine, sine))
        column[j] = radius
        triangular[: j + 1, j] = column
        misfit[j : j + 2] = cosine * misfit[j], -sine * misfit[j]
        if near_identity:
            left = vector * (cosine / (remainder or 1)) - left * sine
        if not abs(misfit[j + 1]) * (min(2 * sine, 1) if near_identity else 1) > enough:
            break
        basis[j + 1] = vector / remainder
    correction = arithmetic.solve(triangular[: j + 1, : j + 1], misfit[: j + 1]) @ basis[: j + 1]
    return correction + left * misfit[j + 1] if near_identity else correction


def top(arithmetic: Arithmetic, operator: LinearMap, start: Array, entrywise: Array) -> tuple[Scalar, Array]:
    """Return the top eigenvalue of a self-adjoint positive map and its eigenmatrix, by Davidson's method.

    `start` is positive definite, so that it has a part along that eigenmatrix. `entrywise` holds the factors of an
    entrywise product that is close to the operator.
    """
    basis = np.empty((_SUBSPACE, start.size), dtype=start.dtype)
    images, projected = np.empty_like(basis), arithmetic.zeros(_SUBSPACE, _SUBSPACE)
    # The error of the eigenvalue goes with the square of the residual.
    tolerance = arithmetic.sqrt(tolerance_of(arithmetic)) / 16
    direction, used = start.ravel(), 0
    for _ in range(10 * arithmetic.bits):
        basis[used] = direction / arithmetic.norm(direction)
        images[used] = operator(basis[used].reshape(start.shape)).ravel()
        used += 1
        projected[:used, used - 1] = projected[used - 1, :used] = basis[:used] @ images[used - 1]
        value, weights = arithmetic.rightmost(projected[:used, :used], symmetric=True)
        vector, image = weights @ basis[:used], weights @ images[:used]
        residual = image - vector * value
        error = arithmetic.norm(residual)
        if error <= tolerance * abs(value):
            return value, vector.reshape(start.shape)
        if used == _SUBSPACE:
            basis[0], images[0], projected[0, 0], used = vector, image, value, 1
        direction = residual / (max(value, entrywise.max()) + error - entrywise.ravel())
        direction = orthogonalised(direction / arithmetic.norm(direction), basis[:used])[0]
        if arithmetic.norm(direction) < 1e-4:
            direction = residual
    raise Stalled
