"""The matrix expressions that this package adds to SymPy's, and the check of those that users pass in."""

from __future__ import annotations

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from symbolic.model import Diag, InputError, Mask, exact_number, written_out


class Symmetric(sp.MatrixSymbol):  # type: ignore[misc]
    """A matrix symbol that equals its transpose.

    >>> Symmetric("S", 2).as_explicit()
    Matrix([
    [S[0, 0], S[0, 1]],
    [S[0, 1], S[1, 1]]])
    """

    def __new__(cls, name: object, n: object, columns: object = None) -> sp.MatrixExpr:
        if columns is not None and columns != n:
            raise InputError(f"A symmetric matrix is square; got the shape ({n}, {columns}).")
        return super().__new__(cls, name, n, n)

    def _entry(self, i: sp.Expr, j: sp.Expr, **_: object) -> sp.Expr:
        return MatrixElement(self, sp.Min(i, j), sp.Max(i, j))

    def _eval_transpose(self) -> Symmetric:
        return self


class IndexSum(sp.FunctionMatrix):  # type: ignore[misc]
    """A matrix given entry by entry, as a sum over indices that products, Diag and ⊙ cannot express."""

    def _entry(self, i: sp.Expr, j: sp.Expr, **_: object) -> sp.Expr:
        # Sum.doit would look for a closed form first.
        entry = self.lamda(i, j).replace(lambda part: isinstance(part, sp.Sum), written_out)
        return entry.replace(MatrixElement, lambda matrix, row, column: matrix[row, column])


def off_diagonal(A: sp.MatrixExpr) -> sp.MatrixExpr:
    """Return Ā = A - Diag(A)."""
    return A - Diag(A)


def rescaled(A: sp.MatrixExpr, p: sp.Expr) -> sp.MatrixExpr:
    """Return A_p = pA + (1 - p) Diag(A), which is A with its off-diagonal entries multiplied by p."""
    return p * A + (1 - p) * Diag(A)


def is_matrix(expression: sp.Basic) -> bool:
    """Return whether an expression is a matrix, explicit or not."""
    return isinstance(expression, sp.MatrixExpr)


def shape_of(expression: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Return the shape of a matrix, and (1, 1) for a scalar."""
    rows, columns = expression.shape if is_matrix(expression) else (1, 1)
    return sp.sympify(rows), sp.sympify(columns)


def sizes_in(*expressions: sp.Expr) -> set[sp.Expr]:
    """Return the numbers of rows and columns of every matrix in the expressions."""
    return {size for matrix in sp.Tuple(*expressions).atoms(sp.MatrixExpr) for size in shape_of(matrix)}


def read_expressions(*values: object) -> list[sp.Expr]:
    """Return users' expressions with exact numbers, after checking that each name in them means one thing."""
    expressions = [_read_expression(value) for value in values]
    named: dict[str, sp.Basic] = {}
    for thing in sp.Tuple(*expressions).atoms(sp.Symbol, sp.MatrixSymbol, Mask):
        if not is_matrix(thing) and not thing.is_commutative:
            raise InputError(f"The symbol {thing} does not commute. Use a MatrixSymbol for it.")
        if isinstance(thing, Mask) and thing.p.has(Mask):
            raise InputError(f"The probability of the mask {thing} must not depend on another mask; got {thing.p}.")
        if not isinstance(thing, sp.Dummy) and named.setdefault(thing.name, thing) != thing:
            first, second = sorted(map(sp.srepr, (named[thing.name], thing)))
            raise InputError(f"Two different things are named {thing.name}: {first} and {second}. Rename one.")
    return expressions


def _read_expression(value: object) -> sp.Expr:
    if isinstance(value, sp.MatrixBase):
        value = sp.ImmutableMatrix(value)
    elif isinstance(value, sp.Basic) and not isinstance(value, sp.Expr):
        raise InputError(f"Expected a matrix or a scalar; got {value}. For an equation, pass its .lhs and .rhs.")
    elif not isinstance(value, sp.Expr):
        return exact_number(value, "An expression")
    assert isinstance(value, sp.Expr)
    atoms = value.atoms()
    if atoms & {sp.nan, sp.zoo}:
        raise InputError(f"An expression must be finite; got {value}.")
    decimals = {atom: exact_number(atom, "An expression") for atom in atoms if atom.is_Float}
    return value.xreplace(decimals) if decimals else value


class OrderedSum(sp.MatAdd):  # type: ignore[misc]
    """A sum whose terms are printed in the order in which they were given."""


class PendingOperation(sp.MatrixExpr):  # type: ignore[misc]
    """An operation on a matrix that is shown in a derivation before it is carried out."""

    def __new__(cls, *parts: sp.MatrixExpr) -> sp.MatrixExpr:
        return sp.Basic.__new__(cls, *parts)

    def _eval_transpose(self) -> sp.MatrixExpr:
        return sp.Transpose(self)


class Expected(PendingOperation):
    """The expectation of the first argument given the others, as a derivation shows it before it is taken."""

    @property
    def shape(self) -> tuple[sp.Expr, sp.Expr]:
        return shape_of(self.args[0])


class Covariance(PendingOperation):
    """The covariance matrix of a column."""

    @property
    def shape(self) -> tuple[sp.Expr, sp.Expr]:
        return self.args[0].rows, self.args[0].rows


class Gradient(PendingOperation):
    """The gradient of a 1-by-1 matrix with respect to the second argument, a column."""

    @property
    def shape(self) -> tuple[sp.Expr, sp.Expr]:
        return shape_of(self.args[1])
