"""What the words of a claim mean, on one instance that is small enough to work by hand."""

import numpy as np
import pytest
import sympy as sp

from symbolic import Dropout, GradientDescent, Minibatch
from symbolic.model import InputError, LimitError, LinearModel, RandomStart
from tests.enumeration import enumerate_moments
from verify import Claim, ClaimError
from verify.checker.evaluation.floats import FloatArithmetic
from verify.checker.evaluation.outcome import certify, evaluate
from verify.checker.language.errors import UndefinedError

X, Y, START, SIGNAL = [[1, 0], [1, 1], [1, 2]], [1, 2, 2], [1, -1], [2, 3]
VALUES = {"X": X, "y": Y, "beta0": START, "beta_star": SIGNAL, "alpha": "1/10", "p": "1/3", "k": 7}


def certified(statement, values=None, **fields):
    return certify(Claim("A claim", statement=statement, **fields), VALUES | (values or {}))


def value_of(expression, values=None, **fields):
    [relation] = certified(lambda c: expression(c) == 0, values, **fields).statements
    return relation.left.tolist() if relation.left.shape else relation.left.as_sympy()


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (lambda c: c.array([2 + c.p, 2 - c.p, 2 * c.p, 2 / c.p, c.p - 2, c.p / 2]), "[7/3, 5/3, 2/3, 6, -5/3, 1/6]"),
        (
            lambda c: c.array([c.k + 2, 2 - c.k, c.k * 2, c.k / 2, c.k // 2, c.k % 4, -c.k]),
            "[9, -5, 14, 7/2, 3, 3, -7]",
        ),
        (lambda c: c.array([c.p**2, c.p**0, c.p**-1, c.p**-2, 2**c.k, 8**c.p]), "[1/9, 1, 3, 9, 128, 2]"),
        (lambda c: c.array([abs(-c.p), abs(c.p), c.sqrt("4/9"), c.exp(0), c.log(1)]), "[1/3, 1/3, 2/3, 1, 0]"),
        (lambda c: c.array([c.max(c.y), c.min(c.y), c.max(c.p, 0), c.min(c.p, 2), c.min(c.n, c.d)]), "[2,1,1/3,1/3,2]"),
        (lambda c: c.array([c.norm(c.y), c.norm([[0, 2], [0, 0]]), c.norm([[-3, 0], [0, 1]])]), "[3, 2, 3]"),
        (lambda c: c.array([c.trace(c.G), c.y @ c.y, c.X[2, 1], c.y[c.n - 1], len(c.X)]), "[8, 9, 2, 2, 3]"),
        (lambda c: c.G**0, "[[1, 0], [0, 1]]"),
        (lambda c: c.array([[1, 1], [0, 1]]) ** 6, "[[1, 6], [0, 1]]"),
        (lambda c: c.array([[1, 1], [0, 1]]) ** -5, "[[1, -5], [0, 1]]"),
        (lambda c: c.inverse(c.G), "[[5/6, -1/2], [-1/2, 1/2]]"),
        (lambda c: c.pseudo_inverse(c.X) @ c.y, "[7/6, 1/2]"),
        (lambda c: 0 - c.diag(c.G) + 0, "[[-3, 0], [0, -5]]"),
        (lambda c: c.diag(c.beta_star), "[[2, 0], [0, 3]]"),
        (lambda c: c.outer(c.beta0, c.y), "[[1, 2, 2], [-1, -2, -2]]"),
        (lambda c: c.hadamard(c.G, c.G), "[[9, 9], [9, 25]]"),
        (lambda c: [0, 1, 1] @ c.X, "[2, 3]"),
        (lambda c: c.X[1:, 1], "[1, 2]"),
        (lambda c: c.identity(1), "[[1]]"),
        (lambda c: c.start_covariance, "[[0, 0], [0, 0]]"),
        (lambda c: c.expect(lambda D: D @ c.G @ D, "d"), "[[1, 1/3], [1/3, 5/3]]"),
        (lambda c: c.expect(lambda D: c.trace(D) ** 2, 5, "1/2"), "15/2"),
        (lambda c: c.residual, "[-1/6, 1/3, -1/6]"),
        (lambda c: c.excess_loss(0), "77/12"),
        (lambda c: c.threshold(X=[[1], [2]]), "10/21"),
        (lambda c: c.moments(GradientDescent(), X=[[1], [2], [0]]).threshold(), "2/5"),
    ],
)
def test_an_expression_has_its_exact_value(expression, expected):
    assert value_of(expression, scheme=Minibatch("1/2")) == sp.sympify(expected)


@pytest.mark.parametrize(
    ("comparison", "outcomes"),
    [
        (lambda c, x: x < c.k, [True, False, False]),
        (lambda c, x: x <= c.k, [True, True, False]),
        (lambda c, x: x > c.k, [False, False, True]),
        (lambda c, x: x >= c.k, [False, True, True]),
        (lambda c, x: x == c.k, [False, True, False]),
        (lambda c, x: x != c.k, [True, False, True]),
        (lambda c, x: bool(x - c.k), [True, False, True]),
        (lambda c, x: x * c.I << c.k * c.I, [True, True, False]),
        (lambda c, x: x * c.I >> c.k * c.I, [False, True, True]),
        (lambda c, x: 0 << (x - c.k) * c.I, [False, True, True]),
    ],
)
def test_a_comparison_points_the_way_it_is_written(comparison, outcomes):
    claim = Claim("Order", statement=lambda c: [comparison(c, x) for x in (6, 7, 8)])
    for found in (certify(claim, VALUES), evaluate(claim, VALUES, FloatArithmetic())):
        assert [bool(relation) for relation in found.statements] == outcomes


@pytest.mark.parametrize(
    ("fields", "changes", "y", "beta0"),
    [
        ({}, {}, Y, START),
        ({}, {"y": [0, 1, 5], "beta0": [2, 0]}, [0, 1, 5], [2, 0]),
        ({}, {"sigma": 2}, LinearModel(SIGNAL, 2), START),
        ({"noise": True}, {}, LinearModel(SIGNAL), START),
        ({"noise": True}, {"y": [0, 1, 5]}, [0, 1, 5], START),
        ({"random_start": True}, {}, Y, RandomStart(START, [[5, 2], [2, 1]])),
        ({"random_start": True}, {"beta0": [2, 0]}, Y, [2, 0]),
    ],
)
def test_moments_are_those_of_the_run_that_the_claim_describes(fields, changes, y, beta0):
    expected = enumerate_moments(X, y, Dropout("1/3"), "1/10", 1, beta0)
    for name in ("second_moment", "cross_moment", "covariance"):
        found = value_of(
            lambda c, name=name: getattr(c.moments(**changes), name)(1),
            {"beta0_factor": [[1, 2], [0, 1]]},
            scheme=Dropout,
            **fields,
        )
        assert found == getattr(expected, name).tolist()


def test_an_integer_takes_both_ends_of_its_range_and_no_more():
    assert value_of(lambda c: c.k, {"k": 0}) == 0
    assert value_of(lambda c: c.integer("k", 7, 7)) == 7
    assert isinstance(certified(lambda c: c.k == 0, {"k": -1}).error, InputError)
    empty = certified(lambda c: c.integer("k", 8, 7) == 0)
    assert (empty.met, empty.error) == (False, None)
    assert certified(lambda c: []).met is False


def test_a_mask_is_a_diagonal_matrix():
    assert np.array_equal(value_of(lambda c: c.mask("W", "n"), {"W": [1, 0, 1]}), np.diag([1, 0, 1]))


def test_a_statement_that_fails_outside_its_hypotheses_is_not_broken():
    claim = Claim("Guarded", statement=lambda c: c.k < 0, hypotheses=lambda c: c.full_rank)
    singular = VALUES | {"X": [[1, 2], [2, 4], [0, 0]]}
    assert certify(claim, {"X": [["1/10"]], "k": 7}).broken is not None
    assert certify(claim, singular).statements == []
    forced = evaluate(claim, singular, FloatArithmetic(), statement=True)
    assert (len(forced.statements), forced.met, forced.broken) == (1, False, None)


@pytest.mark.parametrize(
    ("expression", "error"),
    [
        (lambda c: c.log(0), UndefinedError),
        (lambda c: c.log(-c.p), UndefinedError),
        (lambda c: c.y[3:], UndefinedError),
        (lambda c: c.inverse(0 * c.G), UndefinedError),
        (lambda c: c.threshold(GradientDescent(), X=[[0]]), UndefinedError),
        (lambda c: 1 / (c.k - 7), ZeroDivisionError),
        (lambda c: c.expect(lambda D: D, 6), LimitError),
    ],
)
def test_an_expression_without_a_value_breaks_nothing(expression, error):
    found = certified(lambda c: expression(c) == 0, hypotheses=lambda c: c.p > 0)
    assert isinstance(found.error, error)
    assert (found.met, len(found.hypotheses), found.broken) == (True, 1, None)


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        (lambda c: c.X**2, "square matrices have powers; got a 3×2 matrix"),
        (lambda c: c.X.T**2, "square matrices have powers"),
        (lambda c: c.y**2, "square matrices have powers; got a vector of length 3"),
        (lambda c: c.G**c.p, "whole powers only"),
        (lambda c: c.X << c.X, "compares square matrices"),
        (lambda c: c.X.T << c.X.T, "compares square matrices"),
        (lambda c: c.y << c.y, "compares square matrices"),
        (lambda c: c.trace(c.X), "needs a square matrix"),
        (lambda c: c.trace(c.X.T), "needs a square matrix"),
        (lambda c: c.trace(c.y), "needs a square matrix"),
        (lambda c: c.norm(c.p), "needs a vector or a matrix"),
        (lambda c: c.G + 1, r"Cannot add .* a \* c.I"),
        (lambda c: c.G + -1, "Cannot add"),
        (lambda c: c.y - c.beta0, r"Cannot subtract .* length 2\.$"),
        (lambda c: c.p / c.y, "divisor must be a number"),
        (lambda c: c.y.T, "no transpose"),
        (lambda c: c.hadamard(c.G, c.X), "equal shapes"),
        (lambda c: c.array([[1], [1, 2]]), "rows of equal length"),
        (lambda c: c.array([c.G, c.G]), "rows of equal length"),
        (lambda c: c.p + (c.p < 1), "cannot be calculated with"),
        (lambda c: c.p + None, "got None"),
        (lambda c: c.max([]), "at least one"),
        (lambda c: c.identity(0), "fixed positive number"),
        (lambda c: c.p + c.real("p"), "two kinds"),
        (lambda c: c.mean(c.y), "takes a step"),
    ],
)
def test_an_expression_that_makes_no_sense_is_a_mistake_of_the_claim(expression, cause):
    with pytest.raises(ClaimError, match=cause):
        value_of(expression)


def test_a_plain_truth_value_counts_as_a_comparison():
    assert [bool(relation) for relation in certified(lambda c: [True, False]).statements] == [True, False]
