"""Symmetric matrices as columns of their free entries, those on and above the diagonal."""

from __future__ import annotations

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from .matrix import Matrix


@cache
def free_places(size: int) -> tuple[NDArray[np.intp], ...]:
    """Return the rows and the columns of the free entries."""
    return np.triu_indices(size)


def packed(matrix: Matrix) -> Matrix:
    """Return the free entries of a symmetric matrix."""
    return matrix.like(matrix.top[free_places(matrix.rows)][:, None])


def unpacked(column: Matrix) -> Matrix:
    """Return the symmetric matrix with these free entries."""
    size = math.isqrt(2 * column.rows)
    top, (i, j) = np.empty((size, size), dtype=object), free_places(size)
    top[i, j] = top[j, i] = column.top[:, 0]
    return column.like(top)


def multiplicities(count: int) -> Matrix:
    """Return how often each of `count` free entries occurs. In these weights a self-adjoint map is symmetric."""
    i, j = free_places(math.isqrt(2 * count))
    return Matrix.whole(1 + (i != j)[:, None])


def packed_operator(pairs: Matrix, rows: int, columns: int) -> Matrix:
    """Return A -> E[M A M^T] on free entries, from pairs[(i, a), (j, b)] = E[M[i, a] M[j, b]]."""
    (i, j), (a, b) = free_places(rows), free_places(columns)
    tensor = pairs.top.reshape(rows, columns, rows, columns)[i, :, j, :]
    top, off = tensor[:, a, b], a != b
    top[:, off] += tensor[:, b[off], a[off]]
    return pairs.like(top)


def congruence(M: Matrix) -> Matrix:
    """Return A -> M A M^T on free entries."""
    entries = M.reshape(M.top.size, 1)
    return packed_operator(entries * entries.T, M.rows, M.columns)
