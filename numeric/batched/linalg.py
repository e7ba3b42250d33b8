"""Linear algebra on stacks of matrices, in which one bad matrix gives NaN and does not stop the others."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from symbolic.model import Floats

from .effort import BatchEffort

Result = TypeVar("Result")
Flags = NDArray[np.bool_]
Places = NDArray[np.intp]

NEGLIGIBLE = 4e-14
"""What is this small against the numbers that it came from is taken for zero."""


def guarded(function: Callable[[Floats], Result], matrices: Floats) -> tuple[Result, Floats]:
    """Return the function of the finite matrices, and a factor for each result: 1, or NaN for the others."""
    is_finite = np.asarray(np.isfinite(matrices).all(axis=(-2, -1)))
    if not is_finite.all():
        matrices = np.where(is_finite[..., None, None], matrices, np.eye(*matrices.shape[-2:]))
    return function(matrices), np.where(is_finite, 1, np.nan)


def solved(matrices: Floats, right: Floats, effort: BatchEffort) -> Floats:
    """Return the solutions, which are NaN for a singular matrix."""
    effort.decompositions(matrices, 0.15)
    try:
        return np.asarray(np.linalg.solve(matrices, right))
    except np.linalg.LinAlgError:
        is_regular = (np.abs(np.linalg.slogdet(matrices).logabsdet) < np.inf)[..., None, None]
        return np.where(is_regular, np.linalg.solve(np.where(is_regular, matrices, identity(matrices)), right), np.nan)


def symmetric_eigenvalues(matrices: Floats, effort: BatchEffort) -> Floats:
    """Return the eigenvalues of the symmetric parts, rising."""
    effort.decompositions(matrices, 0.7)
    values, validity = guarded(np.linalg.eigvalsh, (matrices + matrices.mT) / 2)
    return np.asarray(values * validity[..., None])


def symmetric_eigenvectors(matrices: Floats, effort: BatchEffort) -> tuple[Floats, Floats]:
    """Return the rising eigenvalues of the symmetric parts, and the eigenvectors as columns."""
    effort.decompositions(matrices, 1.5)
    (values, vectors), validity = guarded(np.linalg.eigh, (matrices + matrices.mT) / 2)
    return values * validity[..., None], vectors


def eigenvalues(matrices: Floats, effort: BatchEffort) -> NDArray[np.complex128]:
    """Return the eigenvalues of any square matrices."""
    effort.decompositions(matrices, 2.5 + matrices.shape[-1] / 10)
    values, validity = guarded(np.linalg.eigvals, matrices)
    return np.asarray(values * validity[..., None], dtype=complex)


def singular_values(matrices: Floats, effort: BatchEffort) -> Floats:
    """Return the singular values, falling. Negligible ones are zero."""
    effort.decompositions(matrices)
    values, validity = guarded(np.linalg.svdvals, matrices)
    return np.asarray(np.where(values > NEGLIGIBLE * values[..., :1], values, 0) * validity[..., None])


class LeastSquares:
    """The singular value decompositions of a stack of matrices, without the values below `floor` or negligible."""

    def __init__(self, matrices: Floats, effort: BatchEffort, floor: float = 0) -> None:
        effort.decompositions(matrices, 2.2)
        (left, values, right), validity = guarded(lambda finite: np.linalg.svd(finite, full_matrices=False), matrices)
        self.matrices, self.values = matrices, values * validity[..., None]
        kept = values > np.maximum(NEGLIGIBLE * values[..., :1], floor)
        self._right = right * kept[..., None]
        self.is_injective: Flags = kept.sum(axis=-1) == matrices.shape[-1]
        self.inverse: Floats = (self._right.mT / np.where(kept, values, 1)[..., None, :]) @ left.mT
        self.inverse *= validity[..., None, None]

    @cached_property
    def kernel(self) -> Floats | None:
        """The projections on the kernels, or None if all are zero."""
        if self.is_injective.all():
            return None
        projection = np.eye(self.matrices.shape[-1]) - self._right.mT @ self._right
        return np.asarray(projection * ~self.is_injective[..., None, None])

    def nearest(self, right: Floats, start: Floats) -> Floats:
        """Return the least-squares solutions that are nearest to `start`."""
        first = self.inverse @ right if self.kernel is None else self.inverse @ right + self.kernel @ start
        return np.asarray(first + self.inverse @ (right - self.matrices @ first))


def difference(left: Floats, right: Floats, effort: BatchEffort, size: Floats | None = None) -> Floats:
    """Return left - right, with zeros for the columns that are rounding alone, against terms of this size.

    A perturbed row is allowed its perturbation too. Where only that makes it zero, it differs from its original.
    """
    gap, terms = left - right, np.abs(left) + (np.abs(right) if size is None else size)
    shares = np.where(np.arange(effort.rows) < effort.first_perturbed, NEGLIGIBLE / 16, NEGLIGIBLE)
    allowed = shares.reshape(-1, *(1,) * (gap.ndim - 1)) * (terms + terms.max(axis=-2, keepdims=True) / 4)
    is_real = ~(np.abs(gap) <= allowed).all(axis=-2)
    return np.asarray(gap * is_real[..., None, :])


def identity(like: Floats) -> Floats:
    return np.eye(like.shape[-1])


def diagonal(matrices: Floats) -> Floats:
    return np.diagonal(matrices, axis1=-2, axis2=-1)


def diagonal_matrix(vectors: Floats) -> Floats:
    return np.asarray(vectors[..., None] * identity(vectors))


def blocks(rows: list[list[Floats]]) -> Floats:
    """Return the block matrices, for blocks whose leading axes broadcast."""
    lead = np.broadcast_shapes(*(block.shape[:-2] for row in rows for block in row))
    full = [[np.broadcast_to(block, lead + block.shape[-2:]) for block in row] for row in rows]
    return np.concatenate([np.concatenate(row, axis=-1) for row in full], axis=-2)


@dataclass(frozen=True)
class Triangle:
    """The free entries of symmetric matrices of one size, row by row, so that a leading block comes first."""

    rows: Places
    columns: Places
    places: Places
    """Where each entry of the matrix is among the free ones."""

    def __len__(self) -> int:
        return len(self.rows)

    def packed(self, matrices: Floats) -> Floats:
        return matrices[..., self.rows, self.columns]

    def unpacked(self, vectors: Floats) -> Floats:
        return vectors[..., self.places]

    def outer(self, vectors: Floats) -> Floats:
        """Return the free entries of v v^T."""
        return vectors[..., self.rows] * vectors[..., self.columns]

    @property
    def multiplicities(self) -> Floats:
        return np.where(self.rows == self.columns, 1.0, 2.0)


@cache
def triangle(size: int) -> Triangle:
    rows, columns = np.tril_indices(size)
    places = np.zeros((size, size), dtype=np.intp)
    places[rows, columns] = places[columns, rows] = np.arange(len(rows))
    return Triangle(rows, columns, places)


def congruence(lefts: Floats, rights: Floats, effort: BatchEffort) -> Floats:
    """Return the matrix of A -> sum_j lefts[j] A rights[j]^T on free entries. The sum must be symmetric."""
    *lead, terms, outputs, inputs = np.broadcast_shapes(lefts.shape, rights.shape)
    effort.products(math.prod(lead), outputs * inputs, terms + 30, outputs * inputs, calls=12)
    flat_lefts, flat_rights = (side.reshape(*side.shape[:-2], -1) for side in (lefts, rights))
    products = (flat_lefts.mT @ flat_rights).reshape(*lead, -1)
    straight, crossed = _congruence_places(outputs, inputs)
    return np.asarray(
        (products.take(straight, -1) + products.take(crossed, -1)) * (triangle(inputs).multiplicities / 2)
    )


@cache
def _congruence_places(outputs: int, inputs: int) -> tuple[Places, Places]:
    out, given = triangle(outputs), triangle(inputs)

    def places(first: Places, second: Places) -> Places:
        return (out.rows[:, None] * inputs + first) * (outputs * inputs) + out.columns[:, None] * inputs + second

    return places(given.rows, given.columns), places(given.columns, given.rows)
