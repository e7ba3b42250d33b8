"""The sum over rows that all sampling comes down to, J ↦ Σ_i v_i (b_iᵀ J b_i) a_i a_iᵀ, with no n-by-n matrix."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from .arrays import Array, dot, pack, packed_size, row_products, triangle, unpack

_MAX_TABLE_ENTRIES = 3e7
_CACHED_ENTRIES = 2**21
_TABLE_ROWS = 512
_PANEL_WIDTH = 96
_LEAST_FOR_SQUARES = 96

Terms = Callable[[bool], Iterator[tuple[Array, Array, Array]]]
"""Blocks of (a, b, v). The rows b_i act on (z, w) if the argument is true, and else on z alone."""


class RankOneSum:
    """The linear map J ↦ Σ_i v_i (b_iᵀ J b_i) a_i a_iᵀ, for `count` rows a_i of length `size`.

    With `repeats`, each b_i begins with a_i. The map's matrix is built and used once it is applied to a stack, or so
    often that the matrix would have cost no more.
    """

    def __init__(self, terms: Terms, count: int, size: int, repeats: bool) -> None:
        self._terms, self._count, self._size = terms, count, size
        self._by_symmetry = repeats and size >= 16
        self._applications = self._widest = 0
        self._table: Array | None = None

    def __call__(self, joint: Array) -> Array:
        extended, entries = joint.shape[-1] > self._size, packed_size(joint.shape[-1])
        stacked = joint.size // joint.shape[-1] ** 2
        self._applications, self._widest = self._applications + stacked, max(self._widest, joint.shape[-1])
        if self._table is None or self._table.shape[1] < entries:
            paid = stacked > 2 or self._applications > 1 + entries / (12 if self._by_symmetry else 4)
            # Past the cache, a table that is read for a single matrix costs memory traffic and not arithmetic.
            streamed = stacked == 1 and entries * packed_size(self._size) > _CACHED_ENTRIES
            faster = self._count * (0.5 if streamed else 8 * min(stacked, 4)) > entries
            if not (paid and faster) or entries * packed_size(self._size) > _MAX_TABLE_ENTRIES:
                return sum(weighted_gram(a, quadratic_forms(b, joint) * v) for a, b, v in self._terms(extended))
            # A table with a few columns for w costs little more, and serves for z alone as well.
            width = self._widest if self._widest <= self._size + 1 else joint.shape[-1]
            self._table = self._tabulate(width > self._size, width)
        return unpack(dot(pack(joint), self._table[:, :entries].T), self._size)

    def _chunks(self, extended: bool) -> Iterator[tuple[Array, Array, Array]]:
        """Yield the terms a few rows at a time, with the rows as columns."""
        for a, b, v in self._terms(extended):
            for first in range(0, len(a), _TABLE_ROWS):
                rows = slice(first, first + _TABLE_ROWS)
                yield a[rows].T.copy(), b[rows].T.copy(), v[rows] if isinstance(v, np.ndarray) else v

    def _tabulate(self, extended: bool, width: int) -> Array:
        (i, j), (k, l) = triangle(self._size), triangle(width)
        if self._by_symmetry:
            table = _fourth_moments(self._chunks(extended), self._size, width)
        else:
            table = sum(dot(a[i] * a[j] * v, (b[k] * b[l]).T) for a, b, v in self._chunks(extended))
        table *= np.where(k == l, 1, 2)
        return table


def _fourth_moments(chunks: Iterator[tuple[Array, Array, Array]], size: int, width: int) -> Array:
    """Return Σ v b_i b_j b_k b_l by pairs (i, j) and (k, l), computing it only for indices in rising order."""
    sums: list[Array] = [0] * size
    for _, b, v in chunks:
        pairs = np.concatenate([b[k] * b[k:] for k in range(width - 1, -1, -1)])
        for j in range(size):
            sums[j] = sums[j] + dot(b[: j + 1] * (b[j] * v), pairs[: packed_size(width - j)].T)
    starts = np.cumsum([0, *(part.size for part in sums)])
    listed, (high, low) = np.concatenate([part.ravel() for part in sums]), triangle(width)
    table = np.empty((packed_size(size), len(high)), dtype=listed.dtype)
    for top in range(size):
        bottom = np.arange(top + 1)[:, None]
        inner = np.maximum(bottom, low), np.minimum(top, high)
        first, second, third, last = (
            np.minimum(bottom, low),
            np.minimum(*inner),
            np.maximum(*inner),
            np.maximum(top, high),
        )
        places = starts[second] + first * packed_size(width - second) + packed_size(width - third - 1) + last - third
        table[packed_size(top) : packed_size(top + 1)] = listed[places]
    return table


def quadratic_forms(rows: Array, joint: Array) -> Array:
    """Return b_iᵀ J b_i for each row b_i."""
    size = joint.shape[-1]
    if joint.ndim > 2 or size < 2 * _PANEL_WIDTH:
        return row_products(dot(rows, joint), rows)
    if not joint[0, 1] and np.count_nonzero(joint) == np.count_nonzero(joint.diagonal()):
        first = (joint.diagonal() != 0).argmax()
        return np.square(rows[:, first:]) @ joint.diagonal()[first:]
    # Panels of columns leave out what lies above the diagonal.
    total, width = 0, -(-size // min(8, size // _PANEL_WIDTH))
    for first in range(0, size, width):
        panel = slice(first, first + width)
        part = joint[first:, panel] * 2
        part[:width] = joint[panel, panel]
        total = total + row_products(dot(rows[:, first:], part), rows[:, panel])
    return total


def weighted_gram(rows: Array, weights: Array) -> Array:
    """Return Σ_i weights_i a_i a_iᵀ over the rows a_i."""
    if weights.ndim > 1 or rows.dtype == object or rows.shape[1] < _LEAST_FOR_SQUARES:
        return dot(rows.T * weights[..., None, :], rows)
    # A matrix times its own transpose takes half the work, so the rows of each sign are squared apart.
    negative, roots = weights < 0, np.sqrt(np.abs(weights))[:, None]
    if not negative.any():
        scaled = rows * roots
        return scaled.T @ scaled
    order, count = np.argsort(negative, kind="stable"), np.count_nonzero(negative)
    scaled = rows[order]
    scaled *= roots[order]
    gram = scaled[:-count].T @ scaled[:-count]
    gram -= scaled[-count:].T @ scaled[-count:]
    return gram
