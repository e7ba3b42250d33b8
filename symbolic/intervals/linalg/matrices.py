"""Products and inverses of arrays of fractions and balls."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from flint import arb_mat, fmpq, fmpq_mat
from numpy.typing import NDArray

from symbolic.intervals.balls import ONE, ZERO, DomainError, Real, tidied
from symbolic.model import PrecisionError

Reals: TypeAlias = NDArray[np.object_]
"""An array of `Real` numbers."""

_FEW_PRODUCTS = 200
"""Up to here NumPy's loop is faster than a conversion to FLINT's matrices."""
_RANK_IS_UNCERTAIN = "it inverts a matrix that intervals cannot tell from a singular one"


def mapped(function: Callable[[Real], object], entries: Reals) -> Reals:
    """Return the function's value at each entry."""
    return np.asarray(np.frompyfunc(function, 1, 1)(entries), dtype=object)


def listed(entries: Reals) -> list[Real]:
    """Return the entries, row after row."""
    return list(entries.ravel().tolist())


def zeros(*shape: int) -> Reals:
    """Return an array of zeros."""
    return np.full(shape, ZERO, dtype=object)


def diagonal_matrix(diagonal: Reals) -> Reals:
    """Return the matrix with this diagonal."""
    matrix = zeros(len(diagonal), len(diagonal))
    np.fill_diagonal(matrix, diagonal)
    return matrix


def identity(size: int) -> Reals:
    """Return the identity matrix."""
    return diagonal_matrix(np.full(size, ONE, dtype=object))


def is_rational(entries: Reals) -> bool:
    """Return whether no entry is a ball."""
    return set(map(type, entries.flat)) <= {fmpq}


def is_zero(entries: Reals) -> NDArray[np.bool_]:
    """Return which entries are certainly zero."""
    return np.asarray(entries == ZERO, dtype=bool)


def is_diagonal(matrix: Reals) -> bool:
    """Return whether a matrix is square, and certainly zero off its diagonal."""
    if matrix.ndim != 2 or len(matrix) != matrix.shape[1] or not is_zero(matrix[0, 1:]).all():
        return False
    return bool((is_zero(matrix) | np.eye(len(matrix), dtype=bool)).all())


def in_balls(matrix: Reals) -> arb_mat:
    """Return FLINT's matrix of balls."""
    return arb_mat(len(matrix), matrix.shape[1], matrix.ravel().tolist())


def in_fractions(matrix: Reals) -> fmpq_mat:
    """Return FLINT's matrix of fractions."""
    return fmpq_mat(len(matrix), matrix.shape[1], matrix.ravel().tolist())


def from_flint(matrix: fmpq_mat | arb_mat) -> Reals:
    """Return FLINT's matrix as an array."""
    shape = matrix.nrows(), matrix.ncols()
    return np.fromiter(matrix.entries(), dtype=object, count=shape[0] * shape[1]).reshape(shape)


def product(left: Reals, right: Reals) -> Reals:
    """Return left @ right, for matrices and vectors. Two vectors give an array without axes."""
    if not left.size or not right.size:
        return zeros(*left.shape[:-1], *right.shape[1:])
    if left.size * right.size // len(right) <= _FEW_PRODUCTS:
        return np.asarray(left @ right, dtype=object)
    if is_diagonal(left):
        return np.asarray((right.T * left.diagonal()).T)
    if is_diagonal(right):
        return np.asarray(left * right.diagonal())
    return flint_product(left.reshape(-1, len(right)), right.reshape(len(right), -1)).reshape(
        left.shape[:-1] + right.shape[1:]
    )


def flint_product(left: Reals, right: Reals) -> Reals:
    """Return the product of two dense matrices."""
    if is_rational(left) and is_rational(right):
        return from_flint(in_fractions(left) * in_fractions(right))
    return from_flint(in_balls(left) * in_balls(right))


def whole_power(matrix: Reals, exponent: int) -> Reals:
    """Return a power of a square matrix, by squaring."""
    base = inverse(matrix) if exponent < 0 else matrix
    result = base if exponent else identity(len(matrix))
    for bit in bin(abs(exponent))[3:]:
        result = product(result, result)
        result = mapped(tidied, product(result, base) if bit == "1" else result)
    return result


def solve(matrix: Reals, right: Reals) -> Reals:
    """Return matrix^-1 right, for a matrix on the right."""
    rational = is_rational(matrix)
    if rational and not is_rational(right):
        return product(inverse(matrix), right)
    try:
        if rational:
            return from_flint(in_fractions(matrix).solve(in_fractions(right)))
        return from_flint(in_balls(matrix).solve(in_balls(right)))
    except ZeroDivisionError:
        raise (
            DomainError("it inverts a singular matrix") if rational else PrecisionError(_RANK_IS_UNCERTAIN)
        ) from None


def inverse(matrix: Reals) -> Reals:
    """Return the inverse of a square matrix."""
    if len(matrix) > 1 and is_diagonal(matrix):
        return diagonal_matrix(np.array([inverse(np.array([[entry]]))[0, 0] for entry in matrix.diagonal()]))
    return solve(matrix, identity(len(matrix)))


def row_basis(matrix: Reals) -> Reals:
    """Return independent rows that span those of a matrix of fractions."""
    echelon, rank = in_fractions(matrix).rref()
    return from_flint(echelon)[:rank]


def pseudo_inverse(matrix: Reals) -> Reals:
    """Return the Moore–Penrose inverse. Balls have no certain rank, so but for their zeros they must have full rank."""
    rows, columns = (np.flatnonzero(~is_zero(matrix).all(axis=axis)) for axis in (1, 0))
    result, core = zeros(*matrix.shape[::-1]), matrix[np.ix_(rows, columns)]
    if not core.size:
        return result
    if is_diagonal(core):
        result[np.ix_(columns, rows)] = inverse(core)
    elif len(rows) < len(columns):
        return pseudo_inverse(matrix.T).T
    else:
        basis = row_basis(core).T if is_rational(core) else identity(len(columns))
        image = product(core, basis)
        result[np.ix_(columns, rows)] = product(product(basis, inverse(product(image.T, image))), image.T)
    return result
