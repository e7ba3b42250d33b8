"""Matrices that are polynomials in masks, as sums of products of fixed arrays and mask entries."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import sympy as sp
from flint import fmpq

from symbolic.intervals.balls import Real
from symbolic.intervals.linalg.matrices import Reals
from symbolic.intervals.linalg.tensors import IndexedArray, SparseArray, SumIndex, contracted, joined
from symbolic.intervals.work import CALL, WorkBudget
from symbolic.model import NoExactAnswerError

MaskFactor = tuple[sp.MatrixSymbol, SumIndex, SumIndex]

_labels = itertools.count()


def new_index(size: int) -> SumIndex:
    """Return an index that no product has yet."""
    return SumIndex(next(_labels), int(size))


@lru_cache(maxsize=4096)
def monomials(weight: sp.Expr) -> tuple[tuple[sp.Expr, fmpq], ...]:
    """Return a formula as the sum of fraction * product of symbols."""
    terms = (term.as_coeff_Mul() for term in sp.Add.make_args(sp.expand(weight)))
    return tuple((symbols, fmpq(number.p, number.q)) for number, symbols in terms if number)


@dataclass(frozen=True)
class MaskedProduct:
    """The matrix whose entry (row, column) is weight * factors * mask entries, summed over all other indices."""

    weight: sp.Expr
    factors: tuple[IndexedArray, ...]
    masks: tuple[MaskFactor, ...]
    row: SumIndex
    column: SumIndex
    source: SumIndex | None = None
    """If it is linear in the vector z that a step acts on, the index of z."""

    @property
    def open_indices(self) -> tuple[SumIndex, ...]:
        return (self.row, self.column) if self.source is None else (self.row, self.column, self.source)

    def renamed(self, names: Mapping[SumIndex, SumIndex]) -> MaskedProduct:
        """Return it with other indices in place of some."""

        def new(index: SumIndex) -> SumIndex:
            return names.get(index, index)

        return MaskedProduct(
            self.weight,
            tuple(IndexedArray(factor.array, tuple(map(new, factor.indices))) for factor in self.factors),
            tuple((mask, new(i), new(j)) for mask, i, j in self.masks),
            new(self.row),
            new(self.column),
            self.source and new(self.source),
        )

    def copy(self) -> MaskedProduct:
        """Return it with indices of its own."""
        inner = (
            index
            for parts in (*(one.indices for one in self.factors), *(one[1:] for one in self.masks))
            for index in parts
        )
        return self.renamed({index: new_index(index.size) for index in {*inner, *self.open_indices}})

    def tied(self, pairs: Iterable[tuple[SumIndex, SumIndex]]) -> MaskedProduct:
        """Return it with the two indices of each pair made one."""
        names: dict[SumIndex, SumIndex] = {}
        for pair in pairs:
            kept, dropped = (names.get(index, index) for index in pair)
            names = {old: kept if new == dropped else new for old, new in {**names, dropped: kept}.items()}
        return self.renamed(names)


RandomMatrix = list[MaskedProduct]
"""The sum of these; it is zero if there are none."""


def fixed(array: Reals | SparseArray, weight: sp.Expr = sp.S.One) -> RandomMatrix:
    """Return a matrix that holds no mask. With a third axis it is linear in z."""
    sparse = array if isinstance(array, SparseArray) else SparseArray.of(array)
    indices = tuple(map(new_index, sparse.shape))
    return [MaskedProduct(weight, (IndexedArray(sparse, indices),), (), *indices)] if len(sparse.values) else []


def scaled(matrix: RandomMatrix, weight: sp.Expr) -> RandomMatrix:
    """Return a multiple of the matrix."""
    return [replace(term, weight=term.weight * weight) for term in matrix] if weight != 0 else []


def transposed(matrix: RandomMatrix) -> RandomMatrix:
    """Return the transpose."""
    return [replace(term, row=term.column, column=term.row) for term in matrix]


class RandomAlgebra:
    """Sums and products of random matrices. What holds no mask is multiplied out, so that what cancels is gone."""

    def __init__(self, budget: WorkBudget) -> None:
        self.budget = budget

    def sum(self, *matrices: RandomMatrix) -> RandomMatrix:
        """Return the sum."""
        terms = [term for matrix in matrices for term in matrix]
        alike: dict[tuple[sp.Expr, tuple[int, ...]], list[tuple[Real, SparseArray]]] = defaultdict(list)
        for term in terms:
            if not term.masks:
                array = contracted(term.factors, term.open_indices, self.budget)
                for symbols, number in monomials(term.weight):
                    alike[symbols, array.shape].append((number, array))
        known = (fixed(SparseArray.total(shape, parts).tidied(), weight) for (weight, shape), parts in alike.items())
        return [*itertools.chain.from_iterable(known), *(term for term in terms if term.masks)]

    def product(self, *matrices: RandomMatrix) -> RandomMatrix:
        """Return the matrix product, taken from the right, where the columns are."""
        result = matrices[-1]
        for left in reversed(matrices[:-1]):
            pairs = self._pairs(left, result)
            result = self._tidied(replace(both, column=b.column).tied([(a.column, b.row)]) for a, b, both in pairs)
        return result

    def entrywise(self, left: RandomMatrix, right: RandomMatrix) -> RandomMatrix:
        """Return the product entry by entry."""
        return self._tidied(
            both.tied([(a.row, b.row), (a.column, b.column)]) for a, b, both in self._pairs(left, right)
        )

    def times(self, matrix: RandomMatrix, scalar: RandomMatrix) -> RandomMatrix:
        """Return the matrix times one of size 1."""
        return self._tidied(both for _, _, both in self._pairs(matrix, scalar))

    def _pairs(
        self, left: RandomMatrix, right: RandomMatrix
    ) -> Iterator[tuple[MaskedProduct, MaskedProduct, MaskedProduct]]:
        self.budget.spend(10 * CALL * len(left) * len(right))
        for one, other in itertools.product(left, [term.copy() for term in right]):
            if one.source and other.source:
                raise NoExactAnswerError(
                    "Its rule is not affine in the state and the noise, so it has no exact moments."
                )
            both = one.weight * other.weight, one.factors + other.factors, one.masks + other.masks
            yield one, other, MaskedProduct(*both, one.row, one.column, one.source or other.source)

    def _tidied(self, terms: Iterable[MaskedProduct]) -> RandomMatrix:
        shortened = (self._shortened(term) if term.masks else term for term in terms)
        return self.sum([term for term in shortened if all(len(factor.array.values) for factor in term.factors)])

    def _shortened(self, term: MaskedProduct) -> MaskedProduct:
        """Return the term with the matrices multiplied that no mask stands between."""
        held = {*term.open_indices, *(index for _, *entry in term.masks for index in entry)}
        for one, other in itertools.combinations(range(len(term.factors)), 2):
            pair = term.factors[one], term.factors[other]
            rest = tuple(factor for at, factor in enumerate(term.factors) if at not in (one, other))
            kept = held.union(*(factor.indices for factor in rest))
            own = [{index for index in factor.indices if index.size > 1} for factor in pair]
            left = (own[0] | own[1]) & kept
            is_large = len(left) == 2 and min(index.size for index in left) > 300
            if (set(pair[0].indices) & set(pair[1].indices)) - kept and len(left) <= 2 and not is_large:
                return self._shortened(replace(term, factors=(*rest, joined(*pair, kept, self.budget))))
        return term
