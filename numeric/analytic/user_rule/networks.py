"""A matrix expression as a sum of products of entries, in index notation."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, reduce

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from symbolic.model import Diag, LimitError, NoExactAnswerError, State, TracedStep, written_out

IndexedFactor = tuple[Hashable, tuple[int, ...]]
"""An array, by what it stands for, and the indices that it is read at."""

MAX_TERMS = 200


@dataclass(frozen=True)
class Ones:
    """A vector of ones, which gives an index its range."""

    size: int


@dataclass(frozen=True)
class Selection:
    """Some rows of the identity."""

    size: int
    chosen: range


@dataclass(frozen=True)
class IndexedProduct:
    """One term in index notation: its entry at `free` is coefficient · Π factors, summed over all other indices."""

    coefficient: sp.Expr
    factors: tuple[IndexedFactor, ...]
    free: tuple[int, ...]

    def renamed(self, names: Mapping[int, int]) -> IndexedProduct:
        def rename(indices: tuple[int, ...]) -> tuple[int, ...]:
            return tuple(names.get(index, index) for index in indices)

        return IndexedProduct(
            self.coefficient, tuple((atom, rename(at)) for atom, at in self.factors), rename(self.free)
        )

    def tied(self, pairs: Iterable[tuple[int, int]]) -> IndexedProduct:
        """Return the term in which the two indices of each pair are one."""
        names = {index: index for index in self.indices}
        for pair in pairs:
            kept, lost = sorted(names[index] for index in pair)
            names = {index: kept if name == lost else name for index, name in names.items()}
        return self.renamed(names)

    @property
    def indices(self) -> list[int]:
        return list(dict.fromkeys(itertools.chain(self.free, *(at for _, at in self.factors))))

    def __mul__(self, other: IndexedProduct) -> IndexedProduct:
        """Return the outer product."""
        first = 1 + max(self.indices, default=-1)
        other = other.renamed({index: first + place for place, index in enumerate(other.indices)})
        return IndexedProduct(
            self.coefficient * other.coefficient, self.factors + other.factors, self.free + other.free
        )


def collected(terms: Iterable[IndexedProduct]) -> list[IndexedProduct]:
    """Return the terms with equal ones added up, exactly."""
    sums: dict[Hashable, IndexedProduct] = {}
    for term in terms:
        term = term.renamed({index: place for place, index in enumerate(term.indices)})
        key = frozenset(Counter(term.factors).items()), term.free
        sums[key] = replace(term, coefficient=term.coefficient + sums[key].coefficient) if key in sums else term
    return [term for term in sums.values() if not _vanishes(term.coefficient)]


@lru_cache(maxsize=1024)
def _vanishes(coefficient: sp.Expr) -> bool:
    return bool(sp.expand(coefficient) == 0)


@dataclass(frozen=True)
class Expander:
    """A translator of a traced step's expressions into index notation. Inverses and other functions stay whole."""

    _name: str
    _inputs: State
    _masks: tuple[sp.MatrixSymbol, ...]
    _diagonal: tuple[sp.MatrixSymbol, ...]

    @classmethod
    def of(cls, step: TracedStep, name: str, y_is_given: bool) -> Expander:
        inputs = (*step.state, step.beta0) if y_is_given else (*step.state, step.beta0, step.y)
        return cls(name, inputs, tuple(step.masks), step.diagonal_masks)

    def __call__(self, expression: sp.Expr) -> list[IndexedProduct]:
        return list(_expanded(self, expression))

    def _expand(self, expression: sp.Expr) -> list[IndexedProduct]:
        terms = collected(self._matrix(expression) if expression.is_Matrix else self._scalar(expression))
        if len(terms) > MAX_TERMS:
            raise LimitError(f"The step of {self._name} has more than {MAX_TERMS} terms. Use numeric.simulate.")
        return terms

    def _matrix(self, matrix: sp.MatrixExpr) -> Iterable[IndexedProduct]:
        one, (rows, columns) = sp.S.One, map(int, matrix.shape)
        if isinstance(matrix, sp.MatrixSymbol | sp.MatrixBase):
            at = (0, 0) if matrix in self._diagonal else (0, 1)
            shape = ((Ones(rows), at[:1]), (Ones(columns), at[1:])) if matrix in self._masks else ()
            if isinstance(matrix, sp.MatrixBase) and matrix.has(sp.MatrixSymbol):
                return self._entry_by_entry(matrix)
            return [IndexedProduct(one, ((matrix, at), *shape), at)]
        if isinstance(matrix, sp.ZeroMatrix):
            return []
        if isinstance(matrix, sp.Identity):
            return [IndexedProduct(one, ((Ones(rows), (0,)),), (0, 0))]
        if isinstance(matrix, sp.OneMatrix):
            return [IndexedProduct(one, ((Ones(rows), (0,)), (Ones(columns), (1,))), (0, 1))]
        if isinstance(matrix, sp.Transpose | sp.Adjoint):
            return [replace(term, free=term.free[::-1]) for term in self(matrix.arg)]
        if isinstance(matrix, sp.MatAdd):
            return itertools.chain(*map(self, matrix.args))
        if isinstance(matrix, sp.MatMul):
            return reduce(_product, map(self, matrix.args))
        if isinstance(matrix, sp.HadamardProduct):
            return reduce(_entrywise, map(self, matrix.args))
        if isinstance(matrix, sp.MatPow | sp.HadamardPower) and matrix.exp.is_Integer and matrix.exp > 0:
            return reduce(_product if isinstance(matrix, sp.MatPow) else _entrywise, [self(matrix.base)] * matrix.exp)
        if isinstance(matrix, Diag | sp.DiagonalMatrix) and rows == columns:
            return [term.tied([(term.free[0], term.free[1])]) for term in self(matrix.arg)]
        if isinstance(matrix, sp.DiagMatrix):
            along = int(matrix.args[0].rows == 1)
            return [replace(term, free=(term.free[along],) * 2) for term in self(matrix.args[0])]
        if isinstance(matrix, sp.MatrixSlice):
            return self._selected(matrix.parent, range(*matrix.rowslice), range(*matrix.colslice))
        return self._whole(matrix, (0, 1))

    def _scalar(self, scalar: sp.Expr) -> Iterable[IndexedProduct]:
        if not scalar.has(sp.MatrixExpr):
            return [IndexedProduct(scalar, (), ())]
        if isinstance(scalar, sp.Add):
            return itertools.chain(*map(self, scalar.args))
        if isinstance(scalar, sp.Mul):
            return reduce(_product, map(self, scalar.args))
        if isinstance(scalar, sp.Pow) and scalar.exp.is_Integer and scalar.exp > 0:
            return reduce(_product, [self(scalar.base)] * scalar.exp)
        if isinstance(scalar, sp.Trace):
            return [replace(term.tied([(term.free[0], term.free[1])]), free=()) for term in self(scalar.arg)]
        if isinstance(scalar, MatrixElement):
            i, j = (range(index, index + 1) for index in scalar.indices)
            return [replace(term, free=()) for term in self._selected(scalar.parent, i, j)]
        if isinstance(scalar, sp.Sum | sp.Product) and (terms := written_out(scalar)) != scalar:
            return self(terms)
        return self._whole(scalar, ())

    def _selected(self, matrix: sp.MatrixExpr, rows: range, columns: range) -> list[IndexedProduct]:
        left = IndexedProduct(sp.S.One, ((Selection(int(matrix.rows), rows), (0, 1)),), (0, 1))
        right = IndexedProduct(sp.S.One, ((Selection(int(matrix.cols), columns), (1, 0)),), (0, 1))
        return _product(_product([left], self(matrix)), [right])

    def _entry_by_entry(self, matrix: sp.MatrixBase) -> Iterable[IndexedProduct]:
        for (i, j), entry in matrix.todok().items():
            units = (Selection(matrix.rows, range(i, i + 1)), (2, 0)), (Selection(matrix.cols, range(j, j + 1)), (2, 1))
            yield from _product(self(entry), [IndexedProduct(sp.S.One, units, (0, 1))])

    def _whole(self, expression: sp.Expr, free: tuple[int, ...]) -> list[IndexedProduct]:
        """Keep an inverse or another function as one factor, unless it holds what the step must be affine in."""
        if expression.has(*self._inputs):
            raise self.not_affine()
        return [IndexedProduct(sp.S.One, ((expression, free),), free)]

    def not_affine(self) -> NoExactAnswerError:
        return NoExactAnswerError(
            f"The step of {self._name} is not affine in the state (and, over the noise, in y), so it has no exact "
            "moments. Use numeric.simulate."
        )


_expanded = lru_cache(maxsize=1024)(Expander._expand)


def _product(lefts: list[IndexedProduct], rights: list[IndexedProduct]) -> list[IndexedProduct]:
    """Return the product of matrices or scalars."""
    terms = [left * right for left in lefts for right in rights]
    return [_inner(term) if len(term.free) == 4 else term for term in terms]


def _inner(term: IndexedProduct) -> IndexedProduct:
    term = term.tied([(term.free[1], term.free[2])])
    return replace(term, free=term.free[::3])


def _entrywise(lefts: list[IndexedProduct], rights: list[IndexedProduct]) -> list[IndexedProduct]:
    terms = (left * right for left in lefts for right in rights)
    tied = (term.tied(zip(term.free[:2], term.free[2:], strict=True)) for term in terms)
    return [replace(term, free=term.free[:2]) for term in tied]
