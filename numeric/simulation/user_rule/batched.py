"""Arithmetic on one matrix per run.

A value has shape (rows, columns, runs), or (rows, columns, 1) if all runs share it. With the runs last, NumPy's inner
loops are long however small the matrices are. A diagonal matrix is held as the column of its diagonal.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from symbolic.model import Floats, InputError

# From this many rows, columns and inner terms on, a BLAS call per run beats loops over the runs.
_BLAS_SIZE = 8
_LOST_TO_ROUNDING = 1e13
# A singular value that is this small, relative to the largest and for each row, is taken for a rounded zero.
_RANK_TOLERANCE = 100 * float(np.finfo(float).eps)
_SINGULAR = (
    "A matrix that is inverted is singular for some draws of the masks. Use symbolic.PseudoInverse, or add a multiple "
    "of the identity to it."
)


def transpose(value: Floats) -> Floats:
    return value.swapaxes(0, 1)


def diagonal(value: Floats) -> Floats:
    return np.asarray(np.einsum("iir->ir", value))[:, None]


def diagonal_matrix(column: Floats) -> Floats:
    full = np.zeros((len(column), len(column), column.shape[2]))
    diagonal(full)[:] = column
    return full


def product(left: Floats, right: Floats) -> Floats:
    """Return the matrix product, run by run."""
    rows, inner, columns = *left.shape[:2], right.shape[1]
    if inner == 1:
        return left * right
    if left.shape[2] == 1:
        return (left[..., 0] @ right.reshape(inner, -1)).reshape(rows, columns, -1)
    if right.shape[2] == 1:
        return transpose(product(transpose(right), transpose(left)))
    if min(rows, inner, columns) >= _BLAS_SIZE:
        return _for_each_run(np.matmul, left, right)
    return np.asarray(np.einsum("ijr,jkr->ikr", left, right))


def kronecker(left: Floats, right: Floats) -> Floats:
    blocks = left[:, None, :, None] * right[None, :, None, :]
    return blocks.reshape(len(left) * len(right), -1, blocks.shape[-1])


def determinant(value: Floats) -> Floats:
    return np.asarray(np.linalg.det(np.moveaxis(value, -1, 0)))[None, None]


def inverse(value: Floats) -> Floats:
    try:
        inverted = _for_each_run(np.linalg.inv, value)
    except np.linalg.LinAlgError:
        raise InputError(_SINGULAR) from None
    # Rounding can hide a zero pivot. These products show it, and no scaling of rows or columns changes them.
    if (np.abs(value * transpose(inverted)) > _LOST_TO_ROUNDING).any():
        raise InputError(_SINGULAR)
    return inverted


def pseudo_inverse(value: Floats) -> Floats:
    """Return the Moore-Penrose inverse. Rows and columns that a mask has made zero are left out of the work."""
    matrices = np.moveaxis(value, -1, 0)
    finite = np.isfinite(matrices).all(axis=(1, 2), keepdims=True)
    rows, columns = (_nonzero_first(np.asarray(matrices.any(axis=axis))) for axis in (2, 1))
    each, rows, columns = np.arange(len(matrices))[:, None, None], rows[:, :, None], columns[:, None]
    cores = np.where(finite, matrices[each, rows, columns], 0)
    inverses = np.zeros(matrices.shape)
    inverses[each, rows, columns] = np.linalg.pinv(cores, rtol=max(cores.shape[1:]) * _RANK_TOLERANCE).swapaxes(1, 2)
    return np.where(finite, inverses, np.nan).transpose(2, 1, 0)


def _nonzero_first(nonzero: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return equally many places for each run, among which are all its nonzero ones."""
    return np.argsort(~nonzero, axis=1, kind="stable")[:, : max(1, nonzero.sum(axis=1).max())]


def reciprocal(column: Floats) -> Floats:
    """Return the inverse of a diagonal matrix."""
    if not column.all():
        raise InputError(_SINGULAR)
    return 1 / column


def reciprocal_or_zero(column: Floats) -> Floats:
    """Return the pseudo-inverse of a diagonal matrix."""
    return np.divide(1, column, out=np.zeros(column.shape), where=column != 0)


def power(value: Floats, exponent: int) -> Floats:
    """Return a positive power of a matrix, by squaring."""
    if exponent == 1:
        return value
    even = power(product(value, value), exponent // 2)
    return product(even, value) if exponent % 2 else even


def assemble(entries: Sequence[Floats | float], shape: tuple[int, int]) -> Floats:
    """Return the matrix that has these scalars as its entries, row by row."""
    matrix = np.empty((len(entries), max(np.size(entry) for entry in entries)))
    for place, entry in zip(matrix, entries, strict=True):
        place[:] = np.ravel(entry)
    return matrix.reshape(*shape, -1)


def join(*blocks: Floats, axis: int) -> Floats:
    runs = max(block.shape[2] for block in blocks)
    return np.concatenate([np.broadcast_to(block, (*block.shape[:2], runs)) for block in blocks], axis=axis)


def _for_each_run(function: Callable[..., Floats], *values: Floats) -> Floats:
    return np.moveaxis(function(*(np.ascontiguousarray(np.moveaxis(value, -1, 0)) for value in values)), 0, -1)
