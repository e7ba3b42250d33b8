"""Limits and thresholds: reference values, the moments at a large k, and the edge of stability."""

import numpy as np
import pytest
import sympy as sp

import symbolic
from symbolic import LinearModel, RandomStart
from symbolic import model as m
from symbolic.exact import is_stable, threshold
from tests.cases import CASES, STEADY
from tests.enumeration import enumerate_moments, random_instance

R = sp.Rational
X, y = [[1, 0], [1, 1], [1, 2]], [1, 2, 2]
REPEATED = [*STEADY, "shuffled", "shuffled-mean", "shuffled-drop", "shuffled-momentum"]


def symmetric(a11, a12, a22):
    return sp.Matrix([[R(a11), R(a12)], [R(a12), R(a22)]])


def floats(matrix):
    return np.array([[entry.p / entry.q for entry in row] for row in matrix.tolist()])


@pytest.mark.parametrize(
    ("scheme", "target", "limit", "edge"),
    [
        (m.GradientDescent(), ("7/6", "1/2"), (0, 0, 0), 0.27924077994),
        (m.Minibatch(0.5), ("7/6", "1/2"), ("1/756", "1/2268", "1/756"), 0.36007184495),
        (m.Dropout(0.5), ("64/51", "14/17"), ("471607/15094181", "211627/30188362", "2160701/45282543"), 0.34275636174),
        (m.SimplifiedDropout(0.5), ("7/6", "1/2"), (0, 0, 0), 0.35472143309),
        (m.DropoutMinibatch(0.5, "1/3"), ("64/51", "14/17"), None, 0.46109193680),
    ],
)
def test_reference_values(scheme, target, limit, edge):
    exact = symbolic.moments(X, y, scheme, 0.1)
    assert list(exact.target) == [R(entry) for entry in target]
    assert limit is None or exact.limit() == symmetric(*limit)
    assert float(threshold(X, scheme)) == pytest.approx(edge, abs=1e-11)


def test_reference_second_moment():
    assert symbolic.moments(X, y, m.Minibatch(0.5), 0.1).second_moment(2) == symmetric(
        "20959/36000", "83/2400", "1771/40000"
    )


@pytest.mark.parametrize("name", REPEATED)
@pytest.mark.parametrize(
    "design",
    [[[2, -1], [1, 2], [-1, 1]], [[1, 2], [-1, -2], ["1/2", 1]], [[0, 2], [0, 1], [0, -1]]],
    ids=["full rank", "collinear", "zero column"],
)
def test_the_limit_is_where_the_moments_go(name, design):
    scheme = CASES[name][0]
    alpha = R(f"{float(threshold(design, scheme)) / 2:.1g}")
    response = LinearModel([1, -2], "1/2") if REPEATED.index(name) % 2 else [1, 3, -1]
    exact = symbolic.moments(design, response, scheme, alpha, RandomStart([2, 1], [[1, "1/2"], ["1/2", 2]]))
    assert floats(exact.second_moment(1200)) == pytest.approx(floats(exact.limit()), abs=1e-9)


@pytest.mark.parametrize("name", REPEATED)
def test_stability_ends_at_the_threshold(name):
    design, response, beta0 = random_instance(name)
    scheme = CASES[name][0]
    edge = R(threshold(design, scheme).ball(200).str(50, radius=False))
    assert is_stable(design, scheme, edge * (1 - R(1, 10**40)))
    assert not is_stable(design, scheme, edge * (1 + R(1, 10**40)))
    below, above = (symbolic.moments(design, response, scheme, f"{edge * f:.3g}", beta0) for f in (0.9, 1.1))
    assert np.trace(floats(below.second_moment(240))) < 1e3 < np.trace(floats(above.second_moment(240)))


@pytest.mark.parametrize("response", [[2, -1], [1, 2]], ids=["residuals", "no residuals"])
def test_a_rational_threshold_is_recognised_and_refused(response):
    assert threshold([[1], [2]], m.Minibatch("1/2")).rational == R(10, 21)
    exact = symbolic.moments([[1], [2]], response, m.Minibatch("1/2"), "10/21")
    with pytest.raises(m.UnstableStepError, match="threshold 10/21"):
        exact.limit()
    with pytest.raises(m.UnstableStepError, match="singular"):
        exact.fixed_point()


def test_a_plausible_fixed_point_past_the_threshold_is_refused():
    exact = symbolic.moments([[1, 0], [0, 1], [0, 1], [3, 0]], [1, 1, -1, 3], m.Minibatch("1/2"), "1/2")
    assert exact.fixed_point().is_positive_semidefinite
    with pytest.raises(m.UnstableStepError):
        exact.limit()


def test_an_epoch_that_returns_to_its_start_is_not_stable():
    assert threshold([[1], [1]], m.ShuffledEpochs(1)) == 2
    assert not is_stable([[1], [1]], m.ShuffledEpochs(1), 2)


def test_the_threshold_of_the_heavy_ball_is_the_known_one():
    assert threshold([[3]], m.Momentum(m.GradientDescent(), "1/2")) == R(2 * 3, 2 * 9)


def test_thresholds_compare_exactly():
    low, high = threshold(X, m.Minibatch("1/2")), threshold(X, m.Minibatch(R(1, 2) - R(1, 10**40)))
    assert low < low.fraction_below(high) < high
    assert low == threshold(X, m.Averaged(m.Minibatch("1/2"))) != high
    assert low.rational is None
    assert low.ball(1000).rel_accuracy_bits() >= 1000
    assert float(sp.sympify(low)) == pytest.approx(float(low), rel=1e-15)


def test_a_zero_design_has_no_threshold():
    assert not threshold([[0, 0]], m.Minibatch("1/2")).is_finite
    assert symbolic.moments([[0, 0]], [1], m.Minibatch("1/2"), 100, [1, 2]).limit() == sp.zeros(2)


@pytest.mark.parametrize("scheme", [m.Minibatch("1/3"), m.SimplifiedDropout("2/5"), m.Momentum(m.FixedBatch(1), "1/3")])
def test_more_columns_than_rows(scheme):
    design, response, beta0 = map(sp.Matrix, random_instance(5, n=2, d=3))
    exact = symbolic.moments(design, response, scheme, "1/20", beta0)
    assert exact.target == beta0 + design.pinv() * (response - design * beta0)


def test_the_covariance_of_the_target():
    design, spread = sp.Matrix([[1, 2], [2, 4], [0, 0]]), sp.Matrix([[2, 1], [1, 3]])
    exact = symbolic.moments(design, LinearModel([1, 0], 3), m.Minibatch("1/3"), "1/50", RandomStart([1, 1], spread))
    kernel = sp.eye(2) - design.pinv() * design
    assert exact.target_covariance == 9 * (design.T * design).pinv() + kernel * spread * kernel


@pytest.mark.parametrize("name", ["minibatch", "dropout", "decay-simplified"])
def test_the_operator_and_the_source_give_one_step_and_the_fixed_point(name):
    design, response, beta0 = random_instance(name)
    exact, start = symbolic.moments(design, response, *CASES[name]), sp.Matrix(beta0)
    assert exact.source() == enumerate_moments(design, response, *CASES[name], 1, exact.target).second_moment
    assert exact.operator(start * start.T) == enumerate_moments(design, [0] * 3, *CASES[name], 1, start).second_moment
    assert exact.operator(exact.limit()) + exact.source() == exact.limit()


@pytest.mark.parametrize("scheme", [m.Minibatch("1/3"), m.Momentum(m.Dropout("2/3"), "1/4")])
@pytest.mark.parametrize("design", [[[2, -1], [1, 2], [-1, 1]], [[0, 2], [0, 1], [0, -1]]])
def test_the_scaled_limit_of_an_average(scheme, design):
    exact = symbolic.moments(design, [1, 3, -1], m.Averaged(scheme), "1/5", [1, 1])
    # (k + 1)^2 A_k approaches a straight line at a geometric rate, and the limit is its slope.
    slope = -(60**2) * exact.second_moment(59) + 61**2 * exact.second_moment(60)
    assert floats(slope) == pytest.approx(floats(exact.scaled_limit()), abs=1e-7)
    assert exact.limit() == sp.zeros(2)


def test_the_average_of_shuffled_epochs_keeps_a_bias():
    arguments = [[2], [1], [-1]], [1, 3, -1]
    plain = symbolic.moments(*arguments, m.ShuffledEpochs(2), "1/5")
    averaged = symbolic.moments(*arguments, m.Averaged(m.ShuffledEpochs(2)), "1/5")
    bias = floats(plain.mean(100) + plain.mean(101)) / 2
    assert abs(bias) > 1e-3
    assert floats(averaged.limit()) == pytest.approx(bias**2)
    with pytest.raises(m.NoExactAnswerError):
        averaged.scaled_limit()


@pytest.mark.parametrize("name", ["minibatch", "nesterov", "shuffled", "shuffled-momentum", "step-schedule"])
def test_the_order_of_the_questions_does_not_change_the_answers(name):
    design, _, beta0 = random_instance(name)
    stepping, leaping = (symbolic.moments(design, LinearModel([1, 2]), *CASES[name], beta0) for _ in range(2))
    expected = [stepping.second_moment(k) for k in range(62)]
    for k in (61, 1, 2, 40, 59, 0, 0):
        assert leaping.second_moment(k) == expected[k]
