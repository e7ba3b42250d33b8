"""A traced update rule as a random matrix that acts on z = (state, w), where w holds 1 and all that is drawn once."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce

import numpy as np
import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from symbolic.intervals.balls import ONE, Real, Values, from_sympy, sign
from symbolic.intervals.linalg import matrices
from symbolic.intervals.linalg.matrices import Reals
from symbolic.intervals.linalg.tensors import IndexedArray, SparseArray, contracted, everywhere
from symbolic.model import Diag, NoExactAnswerError, PrecisionError, PseudoInverse, State, written_out

from .random_matrices import MaskedProduct, RandomAlgebra, RandomMatrix, fixed, new_index, scaled, transposed


def selection(places: range, length: int) -> SparseArray:
    """Return the matrix that picks these entries of a vector."""
    return SparseArray.ones((len(places), length), np.arange(len(places)), np.array(places))


def linear_in_z(matrix: SparseArray) -> RandomMatrix:
    """Return the column that is this matrix times z."""
    rows, columns = matrix.places
    return fixed(SparseArray((matrix.shape[0], 1, matrix.shape[1]), np.array([rows, 0 * rows, columns]), matrix.values))


def drawn(mask: sp.MatrixSymbol, is_diagonal: bool) -> RandomMatrix:
    """Return a mask."""
    row = new_index(mask.rows)
    column = row if is_diagonal else new_index(mask.cols)
    return [MaskedProduct(sp.S.One, (), ((mask, row, column),), row, column)]


class RuleReader:
    """Reads SymPy's matrix formulas as random matrices. Symbols stay in the weights wherever they are mere factors."""

    def __init__(self, given: Mapping[sp.Basic, RandomMatrix], values: Values, algebra: RandomAlgebra) -> None:
        self._known: dict[sp.Basic, RandomMatrix] = dict(given)
        self._values, self._algebra = values, algebra
        self.filled_in: set[sp.Basic] = set()
        """The symbols whose values it had to use."""

    def stacked(self, parts: State, length: int, one: int) -> RandomMatrix:
        """Return columns, below each other, as a square matrix on a z of this length whose entry `one` is 1."""
        terms, start = [], 0
        for part in parts:
            rows = range(start, start := start + int(part.rows))
            for term in self._algebra.product(transposed(fixed(selection(rows, length))), self(part)):
                source = term.source or new_index(length)
                unit = () if term.source else (IndexedArray(SparseArray.ones((length,), np.array([one])), (source,)),)
                terms.append(replace(term, factors=term.factors + unit, column=source, source=None))
        return self._algebra.sum(terms)

    def __call__(self, expression: sp.Basic) -> RandomMatrix:
        if expression not in self._known:
            self._known[expression] = self._matrix(expression) if expression.is_Matrix else self._scalar(expression)
        return self._known[expression]

    def _matrix(self, expression: sp.MatrixExpr) -> RandomMatrix:
        algebra = self._algebra
        match expression:
            case sp.MatrixBase():
                return self._explicit(expression)
            case sp.MatAdd():
                return algebra.sum(*map(self, expression.args))
            case sp.MatMul():
                product = algebra.product(*(self(factor) for factor in expression.args if factor.is_Matrix))
                return reduce(self._times, (factor for factor in expression.args if not factor.is_Matrix), product)
            case sp.Transpose() | sp.Adjoint():
                return transposed(self(expression.arg))
            case sp.HadamardProduct():
                return reduce(algebra.entrywise, map(self, expression.args))
            case Diag():
                return [term.tied([(term.row, term.column)]) for term in self(expression.arg)]
            case sp.DiagMatrix():
                vector = self(expression.args[0] if expression.args[0].cols == 1 else expression.args[0].T)
                return [replace(term, column=term.row) for term in vector]
            case sp.Identity():
                return fixed(selection(range(expression.rows), int(expression.rows)))
            case sp.ZeroMatrix():
                return []
            case sp.MatrixSlice():
                parts = zip((expression.rowslice, expression.colslice), expression.parent.shape, strict=True)
                rows, columns = (fixed(selection(range(*ends), int(length))) for ends, length in parts)
                return algebra.product(rows, self(expression.parent), transposed(columns))
            case sp.MatPow() if expression.exp.is_Integer:
                base = (
                    self(expression.base)
                    if expression.exp > 0
                    else fixed(matrices.inverse(self._dense(expression.base)))
                )
                return algebra.product(self(sp.Identity(expression.rows)), *[base] * abs(int(expression.exp)))
            case PseudoInverse():
                return fixed(matrices.pseudo_inverse(self._dense(expression.arg)))
            case sp.MatPow() | sp.MatrixSymbol():
                raise _no_polynomial(expression)
        return self(expression.as_explicit())

    def _explicit(self, matrix: sp.MatrixBase) -> RandomMatrix:
        self._algebra.budget.spend(20 * len(matrix))
        if not matrix.has(sp.MatrixSymbol):
            return fixed(matrices.mapped(self._number, np.array(matrix.tolist(), dtype=object)))
        units = {entry: fixed(SparseArray.ones(matrix.shape, *np.array([entry]).T)) for entry in matrix.todok()}
        return self._algebra.sum(*(self._times(unit, matrix[entry]) for entry, unit in units.items()))

    def _times(self, matrix: RandomMatrix, scalar: sp.Expr) -> RandomMatrix:
        return scaled(matrix, scalar) if _is_weight(scalar) else self._algebra.times(matrix, self(scalar))

    def _scalar(self, expression: sp.Expr) -> RandomMatrix:
        one = fixed(np.array([[ONE]]))
        match expression:
            case _ if _is_weight(expression):
                return scaled(one, expression)
            case sp.Add():
                return self._algebra.sum(*map(self, expression.args))
            case sp.Mul():
                return reduce(self._times, expression.args, one)
            case sp.Pow() if expression.exp.is_Integer and expression.exp > 0:
                return reduce(self._times, [expression.base] * int(expression.exp), one)
            case MatrixElement():
                ranges = ((int(place), int(place) + 1) for place in (expression.i, expression.j))
                return self._matrix(sp.MatrixSlice(expression.parent, *ranges))
            case sp.Trace():
                closed = (term.tied([(term.row, term.column)]) for term in self(expression.arg))
                return [
                    replace(term, factors=(*term.factors, everywhere(term.row)), row=new_index(1), column=new_index(1))
                    for term in closed
                ]
            case sp.Determinant():
                matrix = self._dense(expression.arg)
                in_flint = matrices.in_fractions if matrices.is_rational(matrix) else matrices.in_balls
                return fixed(np.array([[in_flint(matrix).det()]]))
            case sp.Sum() | sp.Product() if (terms := written_out(expression)) != expression:
                return self(terms)
            case sp.Piecewise():
                return next((self(value) for value, condition in expression.args if self._holds(condition)), [])
            case sp.Pow() | sp.Function() | sp.Max() | sp.Min() if all(isinstance(a, sp.Expr) for a in expression.args):
                names = [part if part.is_Rational else sp.Dummy() for part in expression.args]
                values = {name: self._dense(part).item() for name, part in zip(names, expression.args, strict=True)}
                return fixed(np.array([[from_sympy(expression.func(*names), values)]]))
        raise _no_polynomial(expression)

    def _holds(self, condition: sp.Basic) -> bool:
        truths = {}
        for relation in condition.atoms(sp.Rel):
            if (side := sign(self._dense(relation.lhs - relation.rhs).item())) is None:
                raise PrecisionError("its rule branches on a comparison that intervals cannot settle")
            truths[relation] = relation.func(side, 0)
        return bool(condition.xreplace(truths))

    def _number(self, formula: sp.Basic) -> Real:
        self.filled_in |= formula.free_symbols
        return from_sympy(formula, self._values)

    def _dense(self, expression: sp.Expr) -> Reals:
        """Return the value of a part that must not depend on the masks, the state or the noise."""
        terms, shape = self(expression), tuple(map(int, getattr(expression, "shape", (1, 1))))
        if any(term.masks or term.source for term in terms):
            raise _no_polynomial(expression)
        arrays = (contracted(term.factors, term.open_indices, self._algebra.budget) for term in terms)
        self._algebra.budget.spend(min(shape) ** 2 * max(shape))
        return SparseArray.total(shape, zip((self._number(term.weight) for term in terms), arrays, strict=True)).dense()


def _is_weight(scalar: sp.Expr) -> bool:
    return not scalar.has(sp.MatrixExpr, sp.Sum, sp.Product, sp.Piecewise)


def _no_polynomial(expression: sp.Basic) -> NoExactAnswerError:
    return NoExactAnswerError(
        f"Its rule has {str(expression)[:200]}, but must be affine in the state and a polynomial in its masks."
    )
