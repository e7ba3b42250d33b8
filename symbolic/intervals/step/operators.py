"""What a random matrix M does to moments: z -> E[M] z, and Z -> E[M Z M^T] for a symmetric Z."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import sympy as sp

from symbolic.intervals.balls import HALF, ONE, Real, Values, from_sympy
from symbolic.intervals.linalg.tensors import IndexedArray, SparseArray, SumIndex, contracted, everywhere
from symbolic.intervals.work import CALL, WorkBudget

from .averaging import MaskAverager
from .random_matrices import MaskedProduct, RandomMatrix, monomials, new_index

Order = Literal[1, 2]
"""Which moment is meant: the first or the second."""
ByWeight = dict[sp.Expr, SparseArray]
"""The sum of product of symbols * array."""


def evaluated(parts: ByWeight, shape: tuple[int, ...], values: Values, budget: WorkBudget) -> SparseArray:
    """Return the sum at these values of the symbols."""
    budget.spend(10 * CALL + 3 * sum(len(part.values) for part in parts.values()))
    return SparseArray.total(shape, ((from_sympy(weight, values), part) for weight, part in parts.items())).tidied()


@dataclass(frozen=True, eq=False)
class RandomStep:
    """One step z -> M z, where M is one of `branches`, which have probabilities, and its masks have these laws."""

    branches: list[tuple[sp.Expr, RandomMatrix]]
    laws: Mapping[sp.MatrixSymbol, MaskAverager]
    size: int
    budget: WorkBudget

    @cached_property
    def mean(self) -> ByWeight:
        """E[M]."""
        return self.applied(1, SparseArray.ones((self.size,) * 2, *[np.arange(self.size)] * 2))

    def applied(self, order: Order, moments: SparseArray) -> ByWeight:
        """Return the images of several moments, which the last axis counts. Matrices come as upper triangles."""
        parts: dict[sp.Expr, list[tuple[Real, SparseArray]]] = defaultdict(list)
        which = new_index(moments.shape[-1])
        for term, columns in self._first if order == 1 else self._second:
            rows = (term.row, term.column)[:order]
            image = contracted([*term.factors, IndexedArray(moments, (*columns, which))], [*rows, which], self.budget)
            self.budget.spend(2 * len(image.values) * len(monomials(term.weight)))
            image = image if order == 1 else _with_transpose(image)
            for symbols, number in monomials(term.weight):
                parts[symbols].append((number, image))
        return {weight: SparseArray.total(moments.shape, images) for weight, images in parts.items()}

    @cached_property
    def _first(self) -> list[tuple[MaskedProduct, tuple[SumIndex, ...]]]:
        terms = (replace(term, weight=chance * term.weight) for chance, matrix in self.branches for term in matrix)
        return [found for term in terms for found in self._averaged(term, (term.column,))]

    @cached_property
    def _second(self) -> list[tuple[MaskedProduct, tuple[SumIndex, ...]]]:
        """Terms U with E[M Z M^T] = the sum of U + U^T, each with the two indices of Z."""
        found: list[tuple[MaskedProduct, tuple[SumIndex, ...]]] = []
        for chance, matrix in self.branches:
            self.budget.spend(10 * CALL * len(matrix) ** 2)
            for left, right in itertools.combinations_with_replacement(matrix, 2):
                weight, other = chance * left.weight * right.weight / (2 if left is right else 1), right.copy()
                both = MaskedProduct(
                    weight, left.factors + other.factors, left.masks + other.masks, left.row, other.row
                )
                found += self._averaged(both, (left.column, other.column))
        return found

    def _averaged(
        self, term: MaskedProduct, columns: tuple[SumIndex, ...]
    ) -> Iterator[tuple[MaskedProduct, tuple[SumIndex, ...]]]:
        slots = defaultdict(list)
        for mask, row, column in term.masks:
            slots[mask].append((row, column))
        # This placeholder follows the columns through the renaming.
        marked = (*term.factors, IndexedArray(SparseArray.of(np.array(ONE)), columns))
        for parts in itertools.product(*(list(self.laws[mask].terms(entries)) for mask, entries in slots.items())):
            self.budget.spend(10 * CALL)
            factors = (*(factor for part in parts for factor in part.factors), *marked)
            weight = sp.Mul(term.weight, *(part.weight for part in parts))
            tied = replace(term, weight=weight, factors=factors).tied(pair for part in parts for pair in part.ties)
            used = {index for factor in tied.factors for index in factor.indices}
            idle = {index for _, *entry in tied.masks for index in entry} - used
            yield (
                replace(tied, factors=(*tied.factors[:-1], *map(everywhere, sorted(idle))), masks=()),
                tied.factors[-1].indices,
            )


def _with_transpose(images: SparseArray) -> SparseArray:
    """Return the upper triangles of U + U^T, with a place perhaps twice."""
    rows, columns, which = images.places
    values = images.values.copy()
    values[rows == columns] /= HALF
    return SparseArray(images.shape, np.array([np.minimum(rows, columns), np.maximum(rows, columns), which]), values)


def mirrored(upper: SparseArray) -> SparseArray:
    """Return symmetric matrices from their upper triangles, which the first two axes hold."""
    strict = upper.where(upper.places[0] < upper.places[1])
    swapped = strict.places[[1, 0, *range(2, len(upper.shape))]]
    return SparseArray(upper.shape, np.hstack([upper.places, swapped]), np.concatenate([upper.values, strict.values]))
