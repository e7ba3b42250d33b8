"""What the words of a claim mean, on one instance that is small enough to work by hand."""

import itertools
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy as sp
from flint import arb

from symbolic import Dropout, GradientDescent, Minibatch, Momentum, ShuffledEpochs
from symbolic.model import LinearModel, RandomStart, working_precision
from tests.enumeration import enumerate_moments
from verify import Claim, ClaimError
from verify.checker.evaluation.outcome import certify

X, Y, START, SIGNAL = [[1, 0], [1, 1], [1, 2]], [1, 2, 2], [1, -1], [2, 3]
VALUES = {"X": X, "y": Y, "beta0": START, "beta_star": SIGNAL, "alpha": "1/10", "p": "1/3", "k": 7}


def certified(statement, values=None, **fields):
    return certify(Claim("A claim", statement=statement, **fields), VALUES | (values or {}))


def side_of(expression, values=None, **fields):
    found = certified(lambda c: expression(c) == 0, values, hypotheses=lambda c: [c.n == 3, c.d == 2], **fields)
    assert found.error is None
    return found.reader.array(found.traced.statements[0].args[0])


def value_of(expression, values=None, **fields):
    """Return the value, which must be a fraction or an array of them."""
    return np.asarray(
        np.frompyfunc(lambda one: sp.Rational(int(one.p), int(one.q)), 1, 1)(side_of(expression, values, **fields))
    ).tolist()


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
        (lambda c: c.moments(GradientDescent(), X=[[1], [2], [0]], beta0=[0]).threshold(), "2/5"),
        (lambda c: c.array([c.floor(-c.p), c.ceil(-c.p), c.floor(c.sqrt(c.k)), c.ceil(c.k / 7)]), "[-1, 0, 2, 1]"),
        (lambda c: c.array([(-2) ** c.k, (-2) ** 3.0, (-2) ** (6 * c.p), (-1) ** (c.k**2)]), "[-128, -8, 4, -1]"),
        (lambda c: c.array([c.norm(c.beta0) ** 2, c.sqrt(c.k) ** 4, c.norm(c.beta0) ** -2]), "[2, 49, 1/2]"),
        (lambda c: c.eigenvalues([[2, 1, 0], [1, 2, 0], [0, 0, -5]]), "[-5, 1, 3]"),
        (lambda c: c.eigenvalues(c.X[:, :1] @ c.X[:, :1].T), "[0, 0, 3]"),
        (lambda c: c.sqrt([[5, 4], [4, 5]]), "[[2, 1], [1, 2]]"),
        (lambda c: c.array([[2, 2], [2, 2]]) ** 1.5, "[[4, 4], [4, 4]]"),
        (lambda c: c.exp(0 * c.G) + c.log(c.I), "[[1, 0], [0, 1]]"),
        (lambda c: c.kronecker([[1, 2]], c.G), "[[3, 3, 6, 6], [3, 5, 6, 10]]"),
        (lambda c: c.diag(c.X @ c.X.T), "[[1, 0, 0], [0, 2, 0], [0, 0, 5]]"),
        (lambda c: c.stack(c.X, c.beta0), "[[1, 0], [1, 1], [1, 2], [1, -1]]"),
        (lambda c: c.stack(c.X, c.y), "[[1, 0, 1], [1, 1, 2], [1, 2, 2]]"),
        (lambda c: c.stack(c.beta0, c.k, c.beta_star), "[1, -1, 7, 2, 3]"),
        (lambda c: c.stack(c.y, c.y, axis=1), "[[1, 1], [2, 2], [2, 2]]"),
        (lambda c: c.identity(c.n - 1) @ c.y[:-1], "[1, 2]"),
        (lambda c: c.array([c.sum(lambda i: i**2, c.k), c.sum(lambda i: c.p, c.k), c.sum(c.y)]), "[91, 7/3, 5]"),
        (lambda c: c.sum(lambda i: c.sum(lambda j: c.X[j], i), c.n), "[3, 1]"),
        (lambda c: c.sum(lambda i: c.G, c.k - 7), "[[0, 0], [0, 0]]"),
        (lambda c: c.array([c.min(lambda i: (i - 3) ** 2 + 1, c.k), c.max(lambda i: c.X[i, 1], "n")]), "[1, 2]"),
        (lambda c: c.iterate(lambda x, step: 2 * x + step, 1, c.k), "248"),
        (lambda c: c.sum(lambda i: i if i % 2 else 0, c.k), "9"),
        (lambda c: sum(c.p * term for term in range(3000)), "1499500"),
        (
            lambda c: c.sum(lambda i: c.moments(GradientDescent(), (i + 1) / 9, X=[[1]], y=[0], beta0=[9]).mean(1), 2),
            "[15]",
        ),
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
    claim = Claim("Order", statement=lambda c: [c.any(comparison(c, x)) for x in (6, 7, 8)])
    assert list(certify(claim, VALUES).truths) == outcomes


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
    assert "k is outside" in certified(lambda c: c.k == 0, {"k": -1}).invalid
    assert certified(lambda c: c.integer("k", 8, 7) == 0).met is False
    assert certified(lambda c: []).met is False


@pytest.mark.parametrize(
    ("statement", "values", "cause"),
    [
        (lambda c: c.p < 0, {"p": 1}, "p is outside"),
        (lambda c: c.alpha < 0, {"alpha": 0}, "alpha is outside"),
        (lambda c: c.y @ c.X == 0, {"y": [1, 2]}, "y has shape"),
        (lambda c: c.mask("W", "n") == 0, {"W": [1, 2, 0]}, "W is outside"),
        (lambda c: c.real("v", c.n - 1) == c.y[1:], {"v": [1, 2, 3]}, "v has shape"),
        (lambda c: c.real("z") < 0, {}, "needs a value for z"),
    ],
)
def test_values_outside_their_domains_are_no_instance(statement, values, cause):
    found = certified(statement, values)
    assert cause in found.invalid
    assert found.broken is None


def test_a_mask_is_a_diagonal_matrix_and_a_sequence_has_one_for_each_step():
    assert np.array_equal(value_of(lambda c: c.mask("W", "n"), {"W": [1, 0, 1]}), np.diag([1, 0, 1]))

    def kept(c):
        return c.sum(lambda step: 10**step * c.mask("D", "d", step + 1) @ [1, 1], 3)

    assert value_of(kept, {"D_1": [1, 0], "D_2": [0, 1]}) == [101, 110]
    assert value_of(kept, {"D": [[0, 0], [1, 0]]}) == [101, 0]


def test_a_statement_that_fails_outside_its_hypotheses_is_not_broken():
    claim = Claim("Guarded", statement=lambda c: c.k < 0, hypotheses=lambda c: c.full_rank)
    assert certify(claim, {"X": [["1/10"]], "k": 7}).broken is not None
    singular = certify(claim, VALUES | {"X": [[1, 2], [2, 4], [0, 0]]})
    assert (singular.met, singular.truths, singular.broken) == (False, (), None)


@pytest.mark.parametrize(
    "expression",
    [
        lambda c: c.log(0),
        lambda c: c.log(-c.p),
        lambda c: c.sqrt(-c.G),
        lambda c: c.exp([[0, 1], [0, 0]]),
        lambda c: c.y[3:],
        lambda c: c.y[c.k],
        lambda c: c.inverse(0 * c.G),
        lambda c: c.threshold(GradientDescent(), X=[[0]]),
        lambda c: 1 / (c.k - 7),
        lambda c: c.k % (c.k - 7),
        lambda c: (-c.p) ** c.p,
        lambda c: c.min(lambda i: i, c.k - 7),
        lambda c: c.identity(c.n - 3),
        lambda c: c.eigenvalues([[0, 1], [-1, 0]]),
        lambda c: c.moments(Minibatch(c.p)).mean(c.k - 8),
        lambda c: c.moments(Minibatch(4 * c.p)).mean(1),
        lambda c: c.moments(Minibatch(c.sqrt(2))).mean(1),
        lambda c: c.moments(Minibatch(c.p), -c.alpha).mean(1),
        lambda c: c.moments(Minibatch(c.p), 10).limit(),
    ],
)
def test_an_expression_without_a_value_breaks_nothing_and_names_its_line(expression):
    found = certified(lambda c: expression(c) != expression(c), hypotheses=lambda c: c.p > 0)
    assert str(found.error).startswith(f"test_meaning.py, line {expression.__code__.co_firstlineno}: ")
    assert (found.met, found.broken, found.error.is_certain, found.doubt) == (True, None, True, None)


@pytest.mark.parametrize(
    ("proposition", "truth"),
    [
        (lambda c, yes, no, unsure, void: yes & unsure, None),
        (lambda c, yes, no, unsure, void: unsure & no, False),
        (lambda c, yes, no, unsure, void: unsure | yes, True),
        (lambda c, yes, no, unsure, void: no | ~unsure, None),
        (lambda c, yes, no, unsure, void: yes == unsure, None),
        (lambda c, yes, no, unsure, void: no == ~yes, True),
        (lambda c, yes, no, unsure, void: no != yes, True),
        (lambda c, yes, no, unsure, void: c.implies(no, void), True),
        (lambda c, yes, no, unsure, void: c.implies(unsure, yes), True),
        (lambda c, yes, no, unsure, void: c.implies(yes, no), False),
        (lambda c, yes, no, unsure, void: c.implies(yes, void), None),
        (lambda c, yes, no, unsure, void: ~(void & no), True),
    ],
)
def test_connectives_are_decided_wherever_their_known_parts_decide(proposition, truth):
    def statement(c):
        return c.any(proposition(c, c.p < 1, c.p > 1, c.log(c.exp(1)) < 1, 1 / (c.k - 7) > 0))

    assert certified(statement).truths == (truth,)


def assert_near(found, expected):
    with working_precision(400):
        for ball, value in zip(found.flat, np.array(expected, dtype=object).flat, strict=True):
            assert abs(ball - arb(mpmath.nstr(value, 60))) < 1e-25


@pytest.mark.parametrize(
    ("function", "of_number"),
    [
        (lambda c, A: c.sqrt(A), mpmath.sqrt),
        (lambda c, A: c.exp(-A), lambda value: mpmath.exp(-value)),
        (lambda c, A: c.log(A), mpmath.log),
        (lambda c, A: A**-c.p, lambda value: 1 / mpmath.cbrt(value)),
        (lambda c, A: c.sqrt(c.sqrt(2) * A) ** c.sqrt(2), lambda value: (mpmath.sqrt(2) * value) ** mpmath.sqrt(0.5)),
    ],
)
@pytest.mark.parametrize("rows", [[[3, 1, 0], [1, 2, 1], [0, 1, 5]], [[3, 1, 1], [1, 3, 1], [1, 1, 3]]])
def test_a_function_of_a_symmetric_matrix_acts_on_its_eigenvalues(function, of_number, rows):
    found = side_of(lambda c: function(c, c.array(rows)))
    with working_precision(400):
        values, axes = mpmath.eigsy(mpmath.matrix(rows))
        assert_near(found, (axes * mpmath.diag([of_number(value) for value in values]) * axes.T).tolist())


def test_the_root_of_a_singular_matrix_is_enclosed():
    found = side_of(lambda c: c.sqrt(c.X @ c.X.T) @ c.sqrt(c.X @ c.X.T) - c.X @ c.X.T)
    assert all(ball.contains(0) and ball.rad() < 1e-15 for ball in found.flat)


@pytest.mark.parametrize("scheme", [Minibatch("1/3"), ShuffledEpochs(1)], ids=str)
def test_the_expected_norm_is_the_mean_over_all_paths(scheme):
    rows, target = np.array(X) * Fraction(1), np.array([Fraction(7, 6), Fraction(1, 2)])
    if isinstance(scheme, Minibatch):
        draws = [(Fraction(2 ** draw.count(0), 27), draw) for draw in itertools.product((0, 1), repeat=3)]
        paths = [(p * q, [one, two]) for (p, one), (q, two) in itertools.product(draws, repeat=2)]
    else:
        paths = [(Fraction(1, 6), np.eye(3, dtype=int)[list(order)]) for order in itertools.permutations(range(3), 2)]
    total = 0
    for chance, masks in paths:
        beta = np.array(START)
        for mask in masks:
            beta = beta + rows.T @ (mask * (Y - rows @ beta)) / 10
        total += chance * sp.sqrt(sp.Rational((beta - target) @ (beta - target)))
    with working_precision(400):
        assert_near(side_of(lambda c: c.expected_norm(2), scheme=scheme), mpmath.mpf(sp.N(total, 80)))


@pytest.mark.parametrize(
    ("scheme", "alpha"),
    [
        (Minibatch("1/3"), lambda k: "1/10" if k < 1 else "1/20"),
        (Minibatch("1/3"), lambda k: Fraction(1, 10) / (k + 1)),
        (lambda k: Momentum(Dropout("1/2"), Fraction(1, 2) / (k + 1)), "1/10"),
    ],
)
def test_a_schedule_is_a_function_of_the_step(scheme, alpha):
    expected = enumerate_moments(X, Y, scheme, alpha, 2, START).second_moment
    assert value_of(lambda c: c.moments(scheme, alpha).second_moment(2)) == expected.tolist()


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        (lambda c: c.X**2, "square matrices have powers; got a n×d matrix"),
        (lambda c: c.X.T**2, "square matrices have powers"),
        (lambda c: c.y**2, "square matrices have powers; got a vector of length n"),
        (lambda c: c.X << c.X, "compares square matrices"),
        (lambda c: c.X.T << c.X.T, "compares square matrices"),
        (lambda c: c.y << c.y, "compares square matrices"),
        (lambda c: c.trace(c.X), "needs a square matrix"),
        (lambda c: c.trace(c.X.T), "needs a square matrix"),
        (lambda c: c.trace(c.y), "needs a square matrix"),
        (lambda c: c.norm(c.p), "needs a vector or a matrix"),
        (lambda c: c.G + 1, r"Cannot add .* a \* c.I"),
        (lambda c: c.G + -1, "Cannot add"),
        (lambda c: c.y - c.beta0, r"Cannot subtract .* length d\.$"),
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
        certified(lambda c: expression(c) == 0)


def test_a_plain_truth_value_counts_as_a_comparison():
    assert certified(lambda c: [c.p < 1, False]).truths == (True, False)
