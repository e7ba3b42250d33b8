"""Formulas in k for sequences that obey a linear recurrence."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import sympy as sp

from symbolic.model import NoExactAnswerError

from .linalg.elimination import determinant, solve_uniquely
from .linalg.matrix import Matrix

_X = sp.Dummy("x")


class RootSum(sp.RootSum):  # type: ignore[misc]
    """A sum over the roots of a polynomial that becomes a plain expression as soon as its summand is a polynomial.

    SymPy's own class does the same through symmetric functions, in a time that is exponential in the degree.

    >>> x, k = sp.symbols("x k")
    >>> RootSum(x**2 - x - 1, sp.Lambda(x, x**k)).subs(k, 10)
    123
    """

    def __new__(cls, expr: sp.Expr, func: sp.Lambda, x: sp.Symbol | None = None, **_: object) -> sp.Expr:
        [variable] = func.variables
        polynomial = sp.Poly(expr, variable if x is None else x)
        if not func.expr.is_polynomial(variable):
            return cls._new(sp.PurePoly(polynomial), func)
        weights = sp.Poly(func.expr, variable).all_coeffs()[::-1]
        return (Matrix.of(weights).T @ _power_sums(polynomial, len(weights))).to_sympy()[0]


def closed_form(term: Callable[[int], Matrix], maps: Sequence[Matrix], k: sp.Expr) -> sp.Matrix:
    """Return `term(k)` as a formula that holds from k = 0.

    The terms must be affine in a vector that follows a block-triangular affine map with `maps` on its diagonal.
    """
    factors = characteristic_factors([Matrix.identity(1), *maps])
    order = sum(factor.degree() * multiplicity for factor, multiplicity in factors)
    first_terms = [term(t) for t in range(order)]
    data = Matrix.stack([value.reshape(1, -1) for value in first_terms]).reduced()
    formula = sp.zeros(1, data.columns)
    for factor, multiplicity in factors:
        part, basis = data, _basis(factor, multiplicity, order)
        for other, times in factors:
            for _ in range(times * (other != factor)):
                part, basis = _filtered(part, other), _filtered(basis, other)
        weights = solve_uniquely(basis, part)
        if weights is None:
            raise NoExactAnswerError("The eigenvalues of this step cannot be told apart. Give k as a whole number.")
        formula += sp.Matrix([[_written(factor, column, k) for column in weights.to_sympy().T.tolist()]])
    return formula.reshape(first_terms[0].rows, first_terms[0].columns)


def characteristic_factors(maps: Sequence[Matrix]) -> list[tuple[sp.Poly, int]]:
    """Return the irreducible factors of the product of the characteristic polynomials, with their multiplicities."""
    total = Matrix.identity(1)
    for matrix in maps:
        total *= determinant(Matrix.identity(matrix.rows) * Matrix.of(_X) - matrix)
    total = total.reduced()
    polynomial, ring = total.top[0, 0], total.ring
    if ring.is_free:
        found = [(ring.expression(factor), times) for factor, times in polynomial.factor()[1]]
    else:
        found = sp.factor_list(sp.numer(sp.together(ring.expression(polynomial))), extension=True)[1]
    return [(sp.Poly(factor, _X), int(times)) for factor, times in found if factor.has(_X)]


def _basis(factor: sp.Poly, multiplicity: int, length: int) -> Matrix:
    """Return as columns the sequences t -> t^j (sum of root^(t + i)), or the first unit vectors for the root 0."""
    if factor.is_monomial:
        return Matrix.identity(length)[:, :multiplicity]
    sums, t = _power_sums(factor, length + factor.degree() - 1), np.arange(length, dtype=object)[:, None]
    return Matrix.stack(
        [sums[i : i + length] * Matrix.whole(t**j) for j in range(multiplicity) for i in range(factor.degree())], axis=1
    )


def _written(factor: sp.Poly, weights: list[sp.Expr], k: sp.Expr) -> sp.Expr:
    """Return a combination of the sequences of `_basis`."""
    if factor.is_monomial:
        return sp.Add(*[weight * sp.KroneckerDelta(k, j) for j, weight in enumerate(weights)])
    degree = factor.degree()
    weight = sp.Add(*[weight * k ** (index // degree) * _X ** (index % degree) for index, weight in enumerate(weights)])
    if degree == 1:
        return weight * sp.cancel(-factor.TC() / factor.LC()) ** k
    return RootSum(factor.as_expr(), sp.Lambda(_X, weight * _X**k), _X)


def _filtered(sequences: Matrix, polynomial: sp.Poly) -> Matrix:
    """Apply a polynomial in the shift t -> t + 1 to each column, which removes the powers of its roots."""
    length = sequences.rows - polynomial.degree()
    total = Matrix.zeros(length, sequences.columns)
    for shift, factor in enumerate(reversed(polynomial.all_coeffs())):
        total += sequences[shift : shift + length] * Matrix.of(factor)
    return total.reduced()


def _power_sums(polynomial: sp.Poly, count: int) -> Matrix:
    """Return the sums of the powers 0, ..., count - 1 of the roots, as a column, by Newton's identities."""
    leading, *rest = polynomial.all_coeffs()
    weights = (Matrix.of([rest]) * Matrix.of(-1 / leading)).reduced()
    sums = [Matrix.of(len(rest))]
    for power in range(1, count):
        earlier = [*sums[: -len(rest) - 1 : -1]] if power > len(rest) else [*sums[:0:-1], Matrix.of(power)]
        sums.append((weights[:, : len(earlier)] @ Matrix.stack(earlier)).reduced())
    return Matrix.stack(sums)
