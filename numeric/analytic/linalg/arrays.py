"""Operations that serve arrays of float64 and object arrays of FLINT's floating-point numbers alike."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, TypeAlias, TypeVar

import flint
import numpy as np
from numpy.typing import NDArray

# NumPy's stubs cannot follow one piece of code through both kinds of array, or a stack of matrices through `@`.
Array: TypeAlias = Any
Scalar: TypeAlias = Any

_Size = TypeVar("_Size", int, NDArray[np.intp])
_PRODUCTS_BETWEEN_INTERRUPTS = 4_000_000


def dot(a: Array, b: Array) -> Array:
    """Return a @ b, leaving large products of multiprecision numbers to FLINT."""
    if a.dtype != object or a.ndim != 2 or b.ndim != 2 or min(*a.shape, b.shape[1]) < 12:
        return a @ b
    right, rows = to_flint(b), max(1, _PRODUCTS_BETWEEN_INTERRUPTS // b.size)
    return np.vstack([from_flint(to_flint(a[i : i + rows]) * right) for i in range(0, len(a), rows)])


def congruent(form: Array, second: Array) -> Array:
    """Return the second moment of `form` times a vector, from that of the vector."""
    return dot(dot(form, second), form.T)


def to_flint(matrix: Array) -> flint.arb_mat:
    return flint.arb_mat(len(matrix), matrix.shape[1], matrix.ravel().tolist())


def from_flint(matrix: flint.arb_mat) -> Array:
    return np.array([midpoint(ball) for ball in matrix.entries()], dtype=object).reshape(matrix.nrows(), -1)


def midpoint(ball: flint.arb) -> flint.arf:
    centre = ball.mid()
    if not centre.is_finite():
        raise FloatingPointError("a division by zero")
    return flint.arf(centre.man_exp())


def to_floats(values: Array) -> NDArray[np.float64]:
    """Return the nearest float64 numbers."""
    values = np.asarray(values)
    if values.dtype != object:
        return np.asarray(values, dtype=np.float64)
    return np.array([float(flint.arb(entry)) for entry in values.flat]).reshape(values.shape)


def largest(values: Array) -> Scalar:
    """Return the largest absolute value, or 0 if there is none."""
    return np.abs(values).max(initial=0)


def diagonal(matrices: Array) -> Array:
    return matrices.diagonal(0, -2, -1)


def add_to_diagonal(matrices: Array, values: Array) -> Array:
    """Add `values` to the diagonal of each matrix, in place."""
    places = np.arange(matrices.shape[-1])
    matrices[..., places, places] += values
    return matrices


def row_products(a: Array, b: Array) -> Array:
    """Return the diagonal of a bᵀ."""
    return np.einsum("...j,...j->...", a, b)


def kronecker(factors: Array, matrices: Array) -> Array:
    """Return the Kronecker product of `factors` with each matrix."""
    size = len(factors) * matrices.shape[-1]
    return (factors[:, None, :, None] * matrices[..., None, :, None, :]).reshape(*matrices.shape[:-2], size, size)


def plus_transpose(matrices: Array) -> Array:
    return matrices + matrices.mT


@lru_cache(maxsize=64)
def triangle(size: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the places of the lower triangle, row by row, so that those of a leading block come first."""
    rows, columns = np.tril_indices(size)
    return rows, columns


def packed_size(size: _Size) -> _Size:
    return size * (size + 1) // 2


@lru_cache(maxsize=16)
def _places(size: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return where each free entry lies in the flattened matrix, and which free entry lies at each place of it."""
    rows, columns = triangle(size)
    free = np.empty((size, size), dtype=np.intp)
    free[rows, columns] = free[columns, rows] = np.arange(len(rows))
    return rows * size + columns, free


def pack(matrices: Array) -> Array:
    """Return the free entries of symmetric matrices."""
    size = matrices.shape[-1]
    return matrices.reshape(*matrices.shape[:-2], size * size).take(_places(size)[0], axis=-1)


def unpack(entries: Array, size: int) -> Array:
    """Return the symmetric matrices with these free entries."""
    return entries.take(_places(size)[1], axis=-1)
