"""The design matrix in blocks of rows, and which of its columns depend on the others."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import flint
import numpy as np
import sympy as sp
from scipy import linalg

from symbolic.model import Numbers

from .arithmetic import Arithmetic, RowBlocks, threads_to_factor, triangular_factor
from .arrays import Array

_BLOCK_ENTRIES = 2**18
_KEPT_ENTRIES = 2**23
_PRIME = 2**62 - 57
ROUNDING = 1e-13
"""Columns of floats that are this close to dependent, after scaling, are taken to be dependent."""


@dataclass(frozen=True)
class Dependence:
    """A split of the columns of X into independent ones and those that depend on them.

    Column `dependent[j]` is a combination of those columns `independent[i]` for which `involved[i, j]` holds.
    """

    independent: Array
    dependent: Array
    involved: Array


class Design:
    """The design matrix X, read in blocks of rows in any arithmetic.

    With `exact`, only exact dependence among its columns counts, and not dependence up to rounding.
    """

    def __init__(self, X: Numbers, exact: bool) -> None:
        self.X, self.is_rounded = X, X.is_machine and not exact
        self.n, self.d = X.shape
        self.block_rows = min(self.n, max(_BLOCK_ENTRIES // self.d, 2 * self.d))
        self.blocks = range(0, self.n, self.block_rows)
        """A block goes by the number of its first row."""
        self._known: dict[tuple[bytes, bytes], Dependence] = {}

    def rows(self, block: int) -> slice:
        return slice(block, block + self.block_rows)

    def part(self, values: Array, block: int) -> Array:
        """Return a block's part of one value per row, or the one value that all rows share."""
        return values[self.rows(block)] if isinstance(values, np.ndarray) else values

    def kept(self, function: Callable[[int], Array]) -> Callable[[int], Array]:
        """Return a function of a block that remembers its results, unless they would take much memory."""
        return cache(function) if self.n * self.d <= _KEPT_ENTRIES else function

    def reader(self, arithmetic: Arithmetic) -> Callable[[int], Array]:
        return self.kept(lambda block: arithmetic.array(self.X, self.rows(block)))

    @cached_property
    def is_graded(self) -> bool:
        """Whether its rows, its columns or its singular values differ in size by more than three orders."""
        sizes, singular = np.abs(self.X.floats), np.linalg.svd(self.X.floats, compute_uv=False)
        groups = sizes.max(axis=0), sizes.max(axis=1), singular[singular > ROUNDING * singular[0]]
        return any(((group > 0) & (group < 1e-3 * group.max(initial=0))).any() for group in groups)

    def dependence(self, used_rows: Array, penalised: Array) -> Dependence:
        """Return how the columns depend on `used_rows`; a `penalised` one is independent unless it is zero."""
        key = used_rows.tobytes(), penalised.tobytes()
        if key not in self._known:
            self._known[key] = self._decide(used_rows, penalised)
        return self._known[key]

    def _decide(self, used_rows: Array, penalised: Array) -> Dependence:
        X = self.X.floats
        scales = np.maximum(X.max(axis=0), -X.min(axis=0))
        scales[scales == 0] = 1

        def scaled(level_rows: bool) -> Iterator[Array]:
            for block in self.blocks:
                part = X[self.rows(block)] / scales * used_rows[self.rows(block), None]
                yield part / np.abs(part).max(axis=1, keepdims=True).clip(1e-300) if level_rows else part

        found = _rounded_dependence(lambda: scaled(False), penalised)
        if not len(found.dependent):
            return found
        if self.is_rounded:
            # Rows of very different sizes can hide an independence that has nothing to do with rounding.
            levelled = _rounded_dependence(lambda: scaled(True), penalised)
            if len(levelled.independent) <= len(found.independent):
                return found
        order = np.concatenate([found.independent, found.dependent])
        return _exact_dependence(self.X.exact[used_rows], penalised, order)


def _rounded_dependence(blocks: RowBlocks, penalised: Array) -> Dependence:
    factor = triangular_factor(blocks)
    norms = np.linalg.norm(factor, axis=0)
    factor = factor / np.where(norms > 0, norms, 1)
    if penalised.any():
        factor = np.vstack([factor, np.diag(penalised & (norms > 0))])
    with threads_to_factor(factor):
        factor, order = linalg.qr(factor, mode="r", pivoting=True)
        rank = int((np.abs(factor.diagonal()) > ROUNDING).sum())
        coefficients = linalg.solve_triangular(factor[:rank, :rank], factor[:rank, rank:])
    return Dependence(order[:rank], order[rank:], np.abs(coefficients) > ROUNDING)


def _exact_dependence(entries: Array, penalised: Array, order: Array) -> Dependence:
    d = len(order)
    penalties = np.eye(d, dtype=int)[penalised & (entries != 0).any(axis=0)]
    rows = np.vstack([entries, penalties.astype(object)])[:, order]
    if all(isinstance(entry, int | sp.Rational) for entry in rows.flat):
        # Modulo a large prime the numbers do not grow. A nonzero minor vanishes there with a chance of about 2⁻⁶².
        residues = [entry.numerator * pow(entry.denominator, -1, _PRIME) % _PRIME for entry in rows.flat]
        reduced: Array = flint.nmod_mat(len(rows), d, residues, _PRIME).rref()[0].tolist()
    else:
        reduced = sp.Matrix(rows).rref(simplify=True, pivots=False).tolist()
    pattern = np.array([[entry != 0 for entry in row] for row in reduced[:d]], dtype=np.bool_).reshape(-1, d)
    pattern = pattern[pattern.any(axis=1)]
    pivots = pattern.argmax(axis=1)
    others = np.setdiff1d(np.arange(d), pivots)
    return Dependence(order[pivots], order[others], pattern[:, others])
