"""The value of a traced SymPy expression, as an exact matrix of polynomials in the masks and the state."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from functools import reduce

import numpy as np
import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.matexpr import MatrixElement

from symbolic.model import Diag, InputError, NoExactAnswerError, PseudoInverse, exact_number, written_out
from symbolic.model.errors import singular_error

from .linalg.elimination import determinant, pseudo_inverse, solve_uniquely
from .linalg.matrix import Matrix


class ExactEvaluator:
    """An evaluator of a traced step's expressions in exact matrices. A scalar is a 1-by-1 matrix."""

    def __init__(self, values: Mapping[sp.Basic, Matrix]) -> None:
        self._known: dict[sp.Basic, Matrix] = dict(values)

    def __call__(self, expression: sp.Basic) -> Matrix:
        if isinstance(expression, sp.MatrixBase):
            return Matrix.stack([self(entry) for entry in expression]).reshape(*expression.shape)
        if expression not in self._known:
            self._known[expression] = self._matrix(expression) if expression.is_Matrix else self._scalar(expression)
        return self._known[expression]

    def _matrix(self, expression: sp.MatrixExpr) -> Matrix:
        match expression:
            case sp.MatAdd():
                return reduce(operator.add, map(self, expression.args))
            case sp.MatMul():
                factors = [self(factor) for factor in reversed(expression.args) if factor.is_Matrix]
                scalars = [self(factor) for factor in expression.args if not factor.is_Matrix]
                return reduce(operator.mul, scalars, reduce(lambda right, left: left @ right, factors))
            case sp.Transpose() | sp.Adjoint():
                return self(expression.arg).T
            case sp.HadamardProduct():
                return reduce(operator.mul, map(self, expression.args))
            case Diag():
                return self(expression.arg) * Matrix.identity(int(expression.rows))
            case sp.MatPow() if expression.exp.is_Integer:
                return self._power(expression.base, int(expression.exp))
            case PseudoInverse():
                return pseudo_inverse(self._fixed(expression.arg, expression))
            case sp.ZeroMatrix():
                return Matrix.zeros(*map(int, expression.shape))
            case sp.MatrixSymbol():
                return Matrix.of(expression.as_explicit().tolist())
            case sp.MatPow():
                raise _no_polynomial(expression)
        return self(expression.as_explicit())

    def _scalar(self, expression: sp.Basic) -> Matrix:
        match expression:
            case _ if expression.is_Atom or expression.is_number:
                return Matrix.of(_exact(expression))
            case sp.Add():
                return reduce(operator.add, map(self, expression.args))
            case sp.Mul():
                return reduce(operator.mul, map(self, expression.args))
            case sp.Pow() if expression.exp.is_Integer:
                return self._power(expression.base, int(expression.exp))
            case MatrixElement():
                return self(expression.parent)[np.ix_([int(expression.i)], [int(expression.j)])]
            case sp.Trace():
                matrix = self(expression.arg)
                return reduce(operator.add, (matrix[i : i + 1, i : i + 1] for i in range(matrix.rows)))
            case sp.Determinant():
                return determinant(self(expression.arg))
            case sp.Sum() | sp.Product() if (terms := written_out(expression)) != expression:
                return self(terms)
            case sp.Piecewise():
                for value, condition in expression.args:
                    if self._holds(condition, expression):
                        return self(value)
                raise InputError(f"No condition of {str(expression)[:200]} holds for some draw. End it with True.")
            case sp.Pow() | sp.Function() | sp.Max() | sp.Min() if all(isinstance(a, sp.Expr) for a in expression.args):
                arguments = [self._fixed(argument, expression).to_sympy()[0] for argument in expression.args]
                return Matrix.of(_exact(expression.func(*arguments)))
        raise _no_polynomial(expression)

    def _holds(self, condition: Boolean, within: sp.Basic) -> bool:
        sides = {side for relation in condition.atoms(Relational) for side in relation.args}
        decided = condition.xreplace({side: self._fixed(side, within).to_sympy()[0] for side in sides})
        if decided not in (sp.true, sp.false):
            raise NoExactAnswerError(f"The update rule branches on {decided}. Substitute numbers for its symbols.")
        return bool(decided)

    def _power(self, base: sp.Basic, exponent: int) -> Matrix:
        matrix: Matrix | None = self(base)
        identity = Matrix.identity(self(base).rows)
        if exponent < 0:
            matrix = solve_uniquely(self._fixed(base, base**-1), identity)
        if matrix is None:
            raise singular_error(base)
        return reduce(operator.matmul, [matrix] * abs(exponent), identity)

    def _fixed(self, part: sp.Basic, within: sp.Basic) -> Matrix:
        """Return the value of a part that must not depend on the masks, the state or the noise."""
        value = self(part).reduced()
        if any(isinstance(generator, int) for generator in value.ring.generators):
            raise _no_polynomial(within)
        return value


def _exact(number: sp.Expr) -> sp.Expr:
    return exact_number(number, "A number in the update rule")


def _no_polynomial(expression: sp.Basic) -> NoExactAnswerError:
    return NoExactAnswerError(
        "Exact moments need a rule that is affine in the state and the noise; "
        f"this one has {str(expression)[:200]}. Use numeric.simulate."
    )
