"""Exact arithmetic must enclose the truth, and floats must stay within their own error estimates."""

import mpmath
import numpy as np
import pytest
from flint import arb, ctx, fmpq
from hypothesis import given, settings
from hypothesis import strategies as st
from verify.checker.evaluation.approximate import Approximate

from symbolic import Dropout
from tests.enumeration import random_instance
from verify import Claim
from verify.checker.evaluation import balls
from verify.checker.evaluation.floats import FloatArithmetic
from verify.checker.evaluation.outcome import certify, evaluate

seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)
fractions = st.builds(fmpq, st.integers(-30, 30), st.integers(1, 12))
matrices = st.tuples(st.integers(1, 4), st.integers(1, 4)).flatmap(
    lambda shape: st.lists(
        st.builds(fmpq, st.integers(-2, 2)), min_size=shape[0] * shape[1], max_size=shape[0] * shape[1]
    ).map(lambda entries: np.array(entries, dtype=object).reshape(shape))
)


@seeded
@given(matrices, st.booleans())
def test_a_norm_encloses_the_largest_singular_value(matrix, irrational):
    with ctx.workprec(200), mpmath.workdps(80):
        factor = arb(2).sqrt() if irrational else fmpq(1)
        norm = arb(balls.norm(matrix * factor) / factor)
        largest = max(
            mpmath.svd_r(mpmath.matrix([[int(entry.p) for entry in row] for row in matrix]), compute_uv=False)
        )
        assert norm.overlaps(arb(str(largest), 1e-70))
        assert norm.rad() < 1e-25


@seeded
@given(matrices)
def test_the_pseudo_inverse_meets_the_penrose_conditions(matrix):
    inverse = balls.pseudo_inverse(matrix)
    assert np.array_equal(matrix @ inverse @ matrix, matrix)
    assert np.array_equal(inverse @ matrix @ inverse, inverse)
    assert np.array_equal(matrix @ inverse, (matrix @ inverse).T)
    assert np.array_equal(inverse @ matrix, (inverse @ matrix).T)


@seeded
@given(fractions, fractions)
def test_no_simpler_fraction_lies_between(one, other):
    low, high = min(one, other), max(one, other) + fmpq(1, 100)
    found = balls.simplest_between(low, high)
    assert low < found < high
    assert not any(fmpq((low * q).floor() + 1, q) < high for q in range(1, int(found.q)))


@seeded
@given(matrices, matrices)
def test_the_kronecker_product_is_that_of_numpy(left, right):
    A, B = (np.frompyfunc(int, 1, 1)(matrix).astype(int) for matrix in (left, right))
    claim = Claim("Blocks", statement=lambda c: c.kronecker(c.real("A", "a", "b"), c.real("B", "c", "e")) == 0)
    values = {"A": A, "B": B}
    assert np.array_equal(evaluate(claim, values, FloatArithmetic()).statements[0].left.raw.value, np.kron(A, B))
    assert np.array_equal(certify(claim, values).statements[0].left.raw, np.kron(left, right))


def test_overlapping_balls_have_no_order():
    assert balls.sign(arb(1, 0.5) - arb(1.2, 0.5)) is None


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("noise", [False, True])
def test_floats_and_exact_numbers_agree_within_the_error_estimate(seed, noise):
    def quantities(c):
        second = c.second_moment(c.k)
        numbers = [
            c.norm(c.mean(c.k) - c.target),
            c.norm(c.cross_moment(c.k)),
            c.min_eigenvalue(c.covariance(c.k)),
            c.trace(c.inverse(c.G) @ c.limit()),
            c.spectral_radius(c.operator(second) @ c.G),
            c.exp(-c.threshold()) + c.log(c.excess_loss(c.k)) * c.p ** (c.k / 2),
            c.norm(c.hadamard(second, c.G) ** 3),
            c.expect(lambda D: c.norm(c.X @ D), "d"),
        ]
        return [number <= 0 for number in numbers]

    X, y, beta0 = random_instance(seed)
    values = {"X": X, "y": y, "beta_star": y[:2], "beta0": beta0, "alpha": "1/50", "p": "2/3", "k": 5}
    claim = Claim("Quantities", statement=quantities, scheme=Dropout, noise=noise)
    floats, exact = evaluate(claim, values, FloatArithmetic()), certify(claim, values)
    assert len(exact.statements) == 8
    for rough, sharp in zip(floats.statements, exact.statements, strict=True):
        truth = float(arb(sharp.left.raw).mid())
        assert abs(rough.left.raw.value - truth) <= rough.left.raw.error < 1e-5 * (1 + abs(truth))


def test_the_error_of_a_tiny_matrix_does_not_underflow():
    tiny = Approximate(np.full((2, 2), 1e-250), np.full((2, 2), 1e-250))
    assert FloatArithmetic().norm(tiny).error >= 2e-250
