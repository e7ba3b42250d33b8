"""Exact matrices of polynomials, against SymPy's own arithmetic."""

import numpy as np
import pytest
import sympy as sp

from symbolic.exact.linalg.elimination import determinant, solve
from symbolic.exact.linalg.matrix import Matrix

a, b, c = sp.symbols("a b c")


def polynomial(rng, terms):
    coefficients = rng.choice([-(10**18), -12, -2, -1, 1, 1, 2, 3, 10**18], terms).tolist()
    return sum(
        factor * a**i * b**j * c**k
        for factor, (i, j, k) in zip(coefficients, rng.choice([0, 0, 1, 2, 11], (terms, 3)).tolist(), strict=True)
    )


@pytest.mark.parametrize("terms", [1, 2, 3, 12])
def test_results_are_the_expressions_that_sympy_builds_itself(terms):
    rng = np.random.default_rng(terms)
    for _ in range(40):
        top, bottom = polynomial(rng, terms), polynomial(rng, int(rng.integers(1, 4)))
        (ours,) = Matrix.of(top / (bottom or 1)).to_sympy()
        assert sp.cancel(ours * (bottom or 1) - top) == 0
        assert rebuilt(ours) == ours


def rebuilt(expression):
    return expression.func(*map(rebuilt, expression.args)) if expression.args else expression


@pytest.mark.parametrize(
    "A",
    [
        [[a, 1, b], [1, 2, a], [b, a, 3]],
        [[0, 1, b], [1, 2, a], [b, a, 3]],
        [[1, a, b, 1], [a, a * a, 1, 2], [b, 1, 3, a], [1, 2, a, b]],
        [[1, a, b], [a, a * a, a * b], [b, a * b, 3]],
        [[a * b, a, a], [a, 2, b], [a, b, 3]],
        [[sp.sqrt(2), 1, a], [1, 1 / sp.sqrt(2), 1], [a, 1, 1]],
    ],
    ids=["plain", "first-pivot-zero", "second-pivot-zero", "singular", "row-factor", "zero-by-a-relation"],
)
def test_symmetric_systems_whatever_their_pivots(A):
    A = sp.Matrix(A) * (c + 1)
    B = A * sp.Matrix(range(1, A.rows + 1)) * (b - c)
    solutions = solve(Matrix.of(A.tolist()), Matrix.of(B.tolist()))
    assert sp.simplify(A * solutions.particular.to_sympy() - B).is_zero_matrix
    assert solutions.kernel.columns == A.rows - A.rank(simplify=True)
    assert sp.simplify(determinant(Matrix.of(A.tolist())).to_sympy()[0] - A.det()) == 0
