"""The operator A ↦ E[M A Mᵀ] of a stack of matrices M."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from symbolic.model import Floats

DENSE_UP_TO = 20
"""The size of a state up to which operators on its second moment are held as matrices."""


class MeanCongruence:
    """The mean of M A Mᵀ over a stack of square matrices M, as an operator on symmetric matrices A."""

    def __init__(self, matrices: Floats) -> None:
        self._matrices = matrices
        self.count, self.size, _ = matrices.shape

    @cached_property
    def _side_by_side(self) -> Floats:
        return self._matrices.transpose(1, 0, 2).reshape(self.size, -1)

    def __call__(self, A: Floats) -> Floats:
        products = self._side_by_side.reshape(-1, self.size) @ A
        return np.asarray(products.reshape(self.size, -1) @ self._side_by_side.T / self.count)

    def tensor(self) -> Floats:
        """Return T, for which entry (i, j) of the result is the sum of T[i, j, k, l] A[k, l]."""
        flat = self._matrices.reshape(self.count, -1)
        return np.asarray(flat.T @ flat / self.count).reshape([self.size] * 4).transpose(0, 2, 1, 3)


def packed(A: Floats) -> Floats:
    """Return the lower triangle of a symmetric matrix, row by row."""
    return np.asarray(A[np.tri(len(A), dtype=bool)])


def unpacked(entries: Floats) -> Floats:
    """Return the symmetric matrix with this lower triangle."""
    lower = np.tri(int(np.sqrt(2 * len(entries))), dtype=bool)
    A = np.empty(lower.shape)
    A[lower] = A.T[lower] = entries
    return A


def packed_operator(tensor: Floats) -> Floats:
    """Return the matrix by which a tensor acts on lower triangles."""
    rows, columns = np.tril_indices(len(tensor))
    lines = tensor[rows, columns]
    return np.asarray(lines[:, rows, columns] + lines[:, columns, rows] * (rows != columns))
