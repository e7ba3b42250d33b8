"""The value of an expression by plain matrix arithmetic. It shares nothing with the normal form, which it judges."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Mapping
from functools import reduce

import sympy as sp
from sympy.matrices.exceptions import NonInvertibleMatrixError
from sympy.matrices.expressions.matexpr import MatrixElement

from symbolic.model import Diag, Mask, PseudoInverse

from .expressions import is_matrix

Assignment = Mapping[sp.Basic, sp.Expr]


class NoValueError(ArithmeticError):
    """Raised for an expression that divides by zero, inverts a singular matrix or indexes outside a matrix."""


def evaluate(expression: sp.Expr, values: Assignment) -> sp.Expr:
    """Return an explicit matrix or a scalar. Every size must be a number or have a value; other symbols may stay."""
    if expression in values:
        return values[expression]
    return _matrix(expression, values) if is_matrix(expression) else _scalar(expression, values)


def _scalar(scalar: sp.Expr, values: Assignment) -> sp.Expr:
    if not scalar.args:
        return scalar
    if isinstance(scalar, sp.Sum):
        *inner, (index, low, high) = scalar.limits
        body = sp.Sum(scalar.function, *inner) if inner else scalar.function
        low, high = evaluate(low, values), evaluate(high, values)
        if not (low.is_Integer and high.is_Integer and high >= low - 1):
            raise NoValueError(f"{scalar} does not run over whole numbers.")
        return sp.Add(*(evaluate(body, {**values, index: sp.Integer(at)}) for at in range(low, high + 1)))
    parts = [evaluate(part, values) for part in scalar.args]
    match scalar:
        case sp.Trace():
            return parts[0].trace()
        case sp.Determinant():
            return parts[0].det()
        case MatrixElement():
            matrix, *indices = parts
            if not all(i.is_Integer and -size <= i < size for i, size in zip(indices, matrix.shape, strict=True)):
                raise NoValueError(f"{scalar} is not an entry.")
            return matrix[tuple(indices)]
    value = scalar.func(*parts)
    return value if scalar.is_Add or scalar.is_Mul else _finite(value)


def _matrix(matrix: sp.MatrixExpr, values: Assignment) -> sp.ImmutableMatrix:
    if isinstance(matrix, sp.MatrixBase):
        return (
            matrix.applyfunc(lambda entry: evaluate(entry, values)) if values or matrix.has(MatrixElement) else matrix
        )
    if isinstance(matrix, sp.MatrixSymbol | Mask):
        return matrix.as_explicit()
    if isinstance(matrix, sp.FunctionMatrix):
        rows, columns = (evaluate(size, values) for size in matrix.shape)
        places = itertools.product(map(sp.Integer, range(rows)), map(sp.Integer, range(columns)))
        at = (dict(zip(matrix.lamda.variables, place, strict=True)) for place in places)
        return sp.ImmutableMatrix(rows, columns, [evaluate(matrix.lamda.expr, {**values, **place}) for place in at])
    if isinstance(matrix, sp.BlockMatrix):
        rows = [[evaluate(block, values) for block in row] for row in matrix.blocks.tolist()]
        return sp.ImmutableMatrix.vstack(*(sp.ImmutableMatrix.hstack(*row) for row in rows))
    parts = [evaluate(part, values) for part in matrix.args]
    match matrix:
        case sp.MatAdd():
            return reduce(operator.add, parts)
        case sp.MatMul():
            return reduce(operator.mul, parts)
        case sp.HadamardProduct():
            return reduce(sp.ImmutableMatrix.multiply_elementwise, parts)
        case sp.Transpose():
            return parts[0].T
        case Diag() | sp.DiagonalMatrix() if parts[0].is_square:
            return sp.ImmutableMatrix(sp.diag(*parts[0].diagonal()))
        case PseudoInverse():
            return PseudoInverse(parts[0]).doit()
        case sp.MatPow():
            return _power(parts[0], evaluate(matrix.exp, values))
    return _finite(sp.ImmutableMatrix(matrix.func(*parts).as_explicit().doit()))


def _power(base: sp.ImmutableMatrix, exponent: sp.Expr) -> sp.ImmutableMatrix:
    try:
        return _finite(base**exponent)
    except NonInvertibleMatrixError:
        raise NoValueError(f"{base.tolist()} is singular.") from None


def _finite(value: sp.Expr) -> sp.Expr:
    # SymPy gives the 1-by-1 zero matrix an infinite inverse, which a later product with zero would hide.
    if value.has(sp.nan, sp.zoo) or value in (sp.oo, -sp.oo):
        raise NoValueError("It divides by zero.")
    return value
