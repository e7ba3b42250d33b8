"""The letters of the thesis, and ways to write a line without SymPy rearranging it."""

from __future__ import annotations

import sympy as sp

from symbolic.algebra.expressions import OrderedSum
from symbolic.algebra.normal_form.normalising import Normaliser
from symbolic.algebra.normal_form.vectors import jacobian
from symbolic.algebra.printing.writing import write
from symbolic.algebra.products import product
from symbolic.model import Mask, Scheme

from .affine import X, alpha, d, y

p = sp.Symbol("p", positive=True)
G = product(X.T, X)
beta_k, beta_next = sp.MatrixSymbol("beta_k", d, 1), sp.MatrixSymbol("beta_{k+1}", d, 1)


def plus(*terms: sp.MatrixExpr) -> sp.MatrixExpr:
    """Return a sum in the order given."""
    return OrderedSum(*terms)


def minus(first: sp.MatrixExpr, *others: sp.MatrixExpr) -> sp.MatrixExpr:
    """Return the first matrix minus all others."""
    return OrderedSum(first, *(product(sp.S.NegativeOne, other) for other in others))


def squared_norm(column: sp.MatrixExpr) -> sp.MatrixExpr:
    """Return ‖column‖² as a 1-by-1 matrix."""
    return sp.MatMul(sp.Transpose(column), column)


def outer(column: sp.MatrixExpr) -> sp.MatrixExpr:
    """Return the column times its transpose."""
    return sp.MatMul(column, sp.Transpose(column))


def multiplied_out(expression: sp.MatrixExpr) -> sp.MatrixExpr:
    """Return the normal form."""
    return Normaliser(expression).tidied(expression)


def step_of(scheme: Scheme, mask: Mask, at: sp.MatrixExpr) -> sp.MatrixExpr:
    """Return the iterate that follows `at`, for a scheme with one mask."""
    return scheme.update((at,), X, y, alpha, dict.fromkeys(scheme.masks(*X.shape), mask))[0]


def contraction_of(scheme: Scheme, mask: Mask) -> sp.MatrixExpr:
    """Return the random matrix by which a step multiplies the iterate."""
    step = step_of(scheme, mask, beta_k)
    return write(jacobian(Normaliser(step).read(step), beta_k), sp.Identity(d))
