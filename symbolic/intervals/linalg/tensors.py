"""Sparse arrays of fractions and balls, and sums of their products over shared indices."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from symbolic.intervals.balls import ONE, Real, tidied
from symbolic.intervals.work import CALL, WorkBudget, in_flint, of_fractions

from . import matrices
from .matrices import Reals

Positions = NDArray[np.intp]

_CONTRACTION = 15 * CALL
_MANY_PAIRS = 100
"""An index value that pairs so many entries is worth a place in a product of dense matrices."""


class SumIndex(NamedTuple):
    """An index that runs over `size` values. Factors that share it are multiplied entry by entry along it."""

    label: int
    size: int


@dataclass(frozen=True, eq=False)
class SparseArray:
    """The entries of an array that are not certainly zero. Column j of `places` says where `values[j]` stands."""

    shape: tuple[int, ...]
    places: Positions
    values: Reals

    @classmethod
    def of(cls, dense: Reals) -> SparseArray:
        kept = ~matrices.is_zero(dense)
        return cls(dense.shape, np.argwhere(kept).T, dense[kept])

    @classmethod
    def ones(cls, shape: tuple[int, ...], *places: Positions) -> SparseArray:
        """Return the array with ones in these distinct places."""
        return cls(shape, np.array(places), np.full(len(places[0]), ONE, dtype=object))

    @classmethod
    def summing(cls, shape: tuple[int, ...], places: Positions, values: Reals) -> SparseArray:
        """Return the array in which the values at equal places are added."""
        keys = _keys(places, shape)
        order = np.argsort(keys, kind="stable")
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        if len(starts) == len(keys):
            return cls(shape, places[:, order], values[order])
        sums = np.add.reduceat(values[order], starts)
        kept = ~matrices.is_zero(sums)
        return cls(shape, places[:, order[starts[kept]]], sums[kept])

    @classmethod
    def total(cls, shape: tuple[int, ...], parts: Iterable[tuple[Real, SparseArray]]) -> SparseArray:
        """Return the sum of weight * array."""
        terms = [(weight, part) for weight, part in parts if not weight == 0]  # noqa: SIM201
        places = np.concatenate([np.zeros((len(shape), 0), np.intp), *(part.places for _, part in terms)], axis=1)
        values = (part.values if weight == 1 else part.values * weight for weight, part in terms)
        return cls.summing(shape, places, np.concatenate([matrices.zeros(0), *values]))

    def dense(self) -> Reals:
        array = matrices.zeros(*self.shape)
        array.ravel()[_keys(self.places, self.shape)] = self.values
        return array

    def where(self, kept: NDArray[np.bool_]) -> SparseArray:
        """Return the array with only some of its values."""
        return SparseArray(self.shape, self.places[:, kept], self.values[kept])

    def block(self, rows: Positions, columns: Positions) -> SparseArray:
        """Return these distinct rows and columns of a matrix."""
        ranks = [np.full(length, -1) for length in self.shape]
        for rank, kept in zip(ranks, (rows, columns), strict=True):
            rank[kept] = np.arange(len(kept))
        places = np.array([rank[at] for rank, at in zip(ranks, self.places, strict=True)])
        return SparseArray((len(rows), len(columns)), places, self.values).where(places.min(axis=0) >= 0)

    def tidied(self) -> SparseArray:
        """Return the array with balls for its long fractions."""
        return SparseArray(self.shape, self.places, matrices.mapped(tidied, self.values))

    @cached_property
    def is_rational(self) -> bool:
        return matrices.is_rational(self.values)


class IndexedArray(NamedTuple):
    """An array in a product, with the index of each of its axes."""

    array: SparseArray
    indices: tuple[SumIndex, ...]

    def places(self, indices: Sequence[SumIndex]) -> Positions:
        rows = [self.indices.index(index) for index in indices]
        return self.array.places[rows]

    def keys(self, indices: Sequence[SumIndex]) -> Positions:
        """Return a number for each entry that tells its values of these indices."""
        return _keys(self.places(indices), [index.size for index in indices])


def _keys(places: Positions, shape: Sequence[int]) -> Positions:
    if not len(shape):
        return np.zeros(places.shape[1], np.intp)
    return places[0] if len(shape) == 1 else np.asarray(np.ravel_multi_index(tuple(places), shape))


def contracted(factors: Iterable[IndexedArray], result: Sequence[SumIndex], budget: WorkBudget) -> SparseArray:
    """Return the product of the factors, summed over all indices but those of the result, which may repeat.

    >>> from flint import fmpq
    >>> i, j = SumIndex(0, 2), SumIndex(1, 2)
    >>> A = SparseArray.of(np.array([[1, 2], [0, 3]]) * fmpq(1))
    >>> contracted([IndexedArray(A, (i, j)), IndexedArray(A, (j, j))], [i], WorkBudget()).dense().tolist()
    [7, 9]
    """
    shape, waiting = tuple(index.size for index in result), list(map(_plain, factors))
    used = {index for factor in waiting for index in factor.indices}
    waiting += [everywhere(index) for index in dict.fromkeys(result) if index.size > 1 and index not in used]
    while len(waiting) > 1 and all(len(factor.array.values) for factor in waiting):
        pairs = list(itertools.combinations(range(len(waiting)), 2))
        kept = {pair: _needed(waiting, pair, result) for pair in pairs}
        i, j = min(pairs, key=lambda pair: _effort(waiting[pair[0]], waiting[pair[1]], kept[pair]))
        others = [factor for place, factor in enumerate(waiting) if place not in (i, j)]
        waiting = [*others, joined(waiting[i], waiting[j], kept[i, j], budget)]
    last = waiting[0] if waiting else IndexedArray(SparseArray.of(np.array(ONE)), ())
    if len(waiting) > 1:
        return SparseArray.total(shape, [])
    count = len(last.array.values)
    places = [last.places([index])[0] if index.size > 1 else np.zeros(count, np.intp) for index in result]
    return SparseArray.summing(shape, np.array(places, np.intp).reshape(len(shape), count), last.array.values)


def everywhere(index: SumIndex) -> IndexedArray:
    """Return the factor that is 1 at each value of an index, so that a sum over it counts them."""
    return IndexedArray(SparseArray.ones((index.size,), np.arange(index.size)), (index,))


def matrix_product(left: SparseArray, right: SparseArray, budget: WorkBudget) -> SparseArray:
    """Return a matrix times a matrix or a vector."""
    i, j, *rest = (SumIndex(label, size) for label, size in enumerate((*left.shape, *right.shape[1:])))
    return contracted([IndexedArray(left, (i, j)), IndexedArray(right, (j, *rest))], [i, *rest], budget)


def _plain(factor: IndexedArray) -> IndexedArray:
    """Return the factor with each index once, and without those that have a single value."""
    indices = tuple(index for index in dict.fromkeys(factor.indices) if index.size > 1)
    if indices == factor.indices:
        return factor
    on_diagonal = (factor.places(factor.indices) == factor.array.places).all(axis=0)
    array = SparseArray(tuple(index.size for index in indices), factor.places(indices), factor.array.values)
    return IndexedArray(array.where(on_diagonal), indices)


def _needed(factors: list[IndexedArray], pair: tuple[int, int], result: Sequence[SumIndex]) -> set[SumIndex]:
    return {*result, *(index for at, factor in enumerate(factors) if at not in pair for index in factor.indices)}


def _effort(one: IndexedArray, other: IndexedArray, kept: set[SumIndex]) -> float:
    """Return about how much a product costs, and how much larger it is than its factors."""
    counts = len(one.array.values), len(other.array.values)
    pairs = counts[0] * counts[1] / math.prod(index.size for index in one.indices if index in other.indices)
    size = min(pairs, math.prod(index.size for index in {*one.indices, *other.indices} & kept))
    is_related = not set(one.indices).isdisjoint(other.indices) or not (one.indices and other.indices)
    return size + pairs / 80 - sum(counts) + (0 if is_related else 1e18)


def joined(one: IndexedArray, other: IndexedArray, kept: Collection[SumIndex], budget: WorkBudget) -> IndexedArray:
    """Return the product of two factors, summed over the indices that are not kept."""
    one, other = _plain(one), _plain(other)
    shared = [index for index in one.indices if index in other.indices]
    left = [index for index in one.indices if index in kept]
    right = [index for index in other.indices if index in kept and index not in shared]
    shape = tuple(index.size for index in (*left, *right))
    mine, theirs = one.keys(shared), other.keys(shared)
    order = np.argsort(theirs, kind="stable")
    first, stop = (np.searchsorted(theirs[order], mine, side) for side in ("left", "right"))
    counts, dense = stop - first, []
    is_matrix_product = len(left) + len(shared) == len(one.indices) and len(right) + len(shared) == len(other.indices)
    if is_matrix_product and set(left).isdisjoint(shared) and counts.sum() > 10 * _MANY_PAIRS:
        _, key_of = np.unique(mine, return_inverse=True)
        heavy = np.bincount(key_of, counts)[key_of] >= _MANY_PAIRS
        ours = IndexedArray(one.array.where(heavy), one.indices)
        others = IndexedArray(other.array.where(np.isin(theirs, mine[heavy])), other.indices)
        if heavy.any() and (part := _in_flint(ours, others, (left, shared, right), counts[heavy].sum(), budget)):
            dense, counts = [part], np.where(heavy, 0, counts)
    length = sum(of_fractions(part.array.values) / max(1, len(part.array.values)) for part in (one, other))
    budget.spend(_CONTRACTION + (2 + length) * counts.sum())
    these = np.repeat(np.arange(len(mine)), counts)
    those = order[np.arange(len(these)) + np.repeat(first - np.cumsum(counts) + counts, counts)]
    places = np.concatenate([one.places(left)[:, these], other.places(right)[:, those]])
    values = one.array.values[these] * other.array.values[those]
    for part in dense:
        places, values = np.concatenate([places, part.places], axis=1), np.concatenate([values, part.values])
    return IndexedArray(SparseArray.summing(shape, places, values), (*left, *right))


def _in_flint(
    one: IndexedArray,
    other: IndexedArray,
    indices: tuple[list[SumIndex], list[SumIndex], list[SumIndex]],
    pairs: int,
    budget: WorkBudget,
) -> SparseArray | None:
    """Return the product as one of dense matrices, unless those would be mostly zeros."""
    left, shared, right = indices
    _, row_entries, rows = np.unique(one.keys(left), return_index=True, return_inverse=True)
    _, column_entries, columns = np.unique(other.keys(right), return_index=True, return_inverse=True)
    inner = np.unique(one.keys(shared))
    height, depth, width = len(row_entries), len(inner), len(column_entries)
    rational = one.array.is_rational and other.array.is_rational
    work = in_flint(height * depth * width) / (20 if rational else 1) + (height + width) * depth + 2 * height * width
    if work > 2 * pairs:
        return None
    budget.spend(work)
    A, B = matrices.zeros(height, depth), matrices.zeros(depth, width)
    A[rows, np.searchsorted(inner, one.keys(shared))] = one.array.values
    B[np.searchsorted(inner, other.keys(shared)), columns] = other.array.values
    found = SparseArray.of(matrices.flint_product(A, B))
    budget.spend(of_fractions(found.values))
    places = [
        one.places(left)[:, row_entries[found.places[0]]],
        other.places(right)[:, column_entries[found.places[1]]],
    ]
    return SparseArray(tuple(index.size for index in (*left, *right)), np.concatenate(places), found.values)
