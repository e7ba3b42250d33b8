"""Ranks and pseudo-inverses of small matrices, in any arithmetic."""

from __future__ import annotations

import numpy as np

from numeric.analytic.builtin.sampling import orthonormal
from numeric.analytic.linalg.arithmetic import Arithmetic, Float64
from numeric.analytic.linalg.arrays import Array, Scalar, dot, largest
from numeric.analytic.linalg.design import ROUNDING

BITS_FOR_RANK = 700
"""The precision at which a matrix that nothing else explains is taken to be singular."""
_CLEAR_OF_ZERO = 1e-4
"""A singular value of this relative size is certainly no rounding error, and costs four digits at most."""


def pseudo_inverses(arithmetic: Arithmetic, stack: Array, most_rank: Array, rounding: float) -> tuple[Array, Array]:
    """Return the pseudo-inverse and the rank of each matrix. `most_rank` bounds the ranks, by the matrices' structure.

    A dependence to within a relative `rounding` counts as one, as it does among the columns of a design of floats.
    """
    inverses, ranks = arithmetic.zeros(*stack.mT.shape), most_rank.copy()
    clear, in_floats = np.zeros(len(stack), dtype=bool), isinstance(arithmetic, Float64)
    if in_floats:
        left, singular, right = np.linalg.svd(stack, full_matrices=False)
        kept = np.arange(singular.shape[1]) < most_rank[:, None]
        clear = ((singular > _CLEAR_OF_ZERO * singular[:, :1]) | ~kept).all(axis=1)
        inverses = (right.mT * np.where(kept & clear[:, None], 1 / singular, 0)[:, None]) @ left.mT
        # A row or column that a mask has cleared stays exactly zero.
        inverses *= stack.any(axis=1)[:, :, None] & stack.any(axis=2)[:, None]
    for number in np.flatnonzero(~clear):
        matrix = stack[number]
        found = pivots(arithmetic, matrix, max(rank_tolerance(arithmetic), arithmetic.one * rounding))
        rows, columns = (places[: most_rank[number]] for places in found)
        if in_floats and len(rows) < most_rank[number] and rounding < ROUNDING:
            raise FloatingPointError("a doubtful rank")
        ranks[number] = len(rows)
        if len(rows):
            image, coimage = orthonormal(arithmetic, matrix[:, columns]), orthonormal(arithmetic, matrix[rows].T)
            inverses[number] = dot(coimage, arithmetic.solve(dot(dot(image.T, matrix), coimage), image.T))
    return inverses, ranks


def rank_tolerance(arithmetic: Arithmetic) -> Scalar:
    """Return the relative size below which a pivot is taken for rounding error."""
    return ROUNDING if isinstance(arithmetic, Float64) else arithmetic.eps * 2**32


def pivots(arithmetic: Arithmetic, matrix: Array, tolerance: Scalar) -> tuple[Array, Array]:
    """Return the pivots of Gaussian elimination with complete pivoting, after levelling the rows and columns."""
    rows: list[int] = []
    columns: list[int] = []
    for axis in (0, 1) * 4 * bool(matrix.size):
        scales = np.abs(matrix).max(axis=axis, keepdims=True)
        matrix = matrix / arithmetic.sqrt(np.where(scales == 0, 1, scales))
    least = largest(matrix) * tolerance
    while len(rows) < min(matrix.shape):
        i, j = np.unravel_index(np.abs(matrix).argmax(), matrix.shape)
        if not abs(matrix[i, j]) > least:
            break
        rows.append(int(i))
        columns.append(int(j))
        matrix = matrix - np.outer(matrix[:, j], matrix[i] / matrix[i, j])
        matrix[i], matrix[:, j] = least * 0, least * 0
    return np.array(rows, int), np.array(columns, int)
