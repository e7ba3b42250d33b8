"""Each answer is accurate or refused."""

from fractions import Fraction as F

import mpmath
import numpy as np
import pytest
import sympy as sp

import numeric
import symbolic
from audit import digits
from numeric.analytic import precision
from symbolic import model
from tests.numeric.analytic.compare import X, Y, assert_close, assert_digits

HALF = model.Minibatch("1/2")


@pytest.mark.parametrize("family", digits.FAMILIES)
def test_hard_instances_agree_with_exact_fractions(family):
    for seed in (0, 1):
        for asked, name, error in digits.trial(family, seed):
            assert error is not None, name
            assert error <= digits.PROMISED[asked], name


def test_the_study_notices_digits_that_are_not_checked(monkeypatch):
    monkeypatch.setattr(precision.Precision, "_disagreement", lambda *_: (0, 0))
    assert max(error for *_, error in digits.trial("alpha within 1e-9 of the threshold", 0)) > 1e-9


def test_a_polynomial_fit_with_large_residuals_keeps_its_digits():
    """The twelfth differences of a polynomial of degree ten vanish, so they are orthogonal to the columns."""
    X = np.vander(np.arange(13.0), 11)
    y = X.sum(axis=1) + 1e8 * np.array([(-1) ** i * sp.binomial(12, i) for i in range(13)], dtype=float)
    np.testing.assert_allclose(numeric.moments(X, y, HALF, 1).target, 1, rtol=1e-12)


@pytest.mark.parametrize("asked", [None, 30])
def test_a_step_on_the_threshold_is_unstable_and_one_just_below_is_not(asked):
    X, y = [[1], [1]], [1, -1]
    with pytest.raises(model.UnstableStepError, match=r"alpha < 1\.3333"):
        numeric.moments(X, y, HALF, "4/3", digits=asked).limit()
    with pytest.raises(model.PrecisionError, match=r"threshold|singular"):
        numeric.moments(X, y, HALF, "4/3", digits=asked).fixed_point()
    alpha = F(4, 3) - F(1, 10**40)
    exact = symbolic.moments(X, y, HALF, alpha).limit()[0]
    assert float(numeric.moments(X, y, HALF, alpha, digits=asked).limit()[0, 0]) == pytest.approx(float(exact))


def test_what_is_exactly_zero_comes_out_as_zero():
    assert not numeric.moments(X, [1, 3, 5], HALF, 0.1).limit().any()
    assert not numeric.moments([[3]], [1], model.GradientDescent(), "1/9").mean(1).any()
    assert numeric.moments(X, [1, 3, 5], HALF, 0.1).target_loss() == 0


def test_a_fast_mode_keeps_its_digits_beside_a_slow_one():
    result = numeric.moments([[1, 0], [0, 0.1]], [0, 0], model.GradientDescent(), 0.5, [1, 1])
    np.testing.assert_allclose(result.second_moment(300).diagonal(), [0.25**300, 0.995**600], rtol=1e-10)


def test_the_gap_keeps_the_digits_that_the_rate_loses():
    result = numeric.moments([[1]], [1], HALF, 1e-30)
    assert (result.rate(), result.gap()) == (1, pytest.approx(1e-30, rel=1e-12, abs=0))


def test_digits_take_irrational_entries_and_leave_the_global_precision_alone():
    limit = numeric.moments([[sp.sqrt(2)], [sp.sqrt(2)]], [1, -1], HALF, "1/8", digits=300).limit()
    assert_digits(limit, [F(1, 26)], 300)
    assert mpmath.mp.dps == 15


def test_floats_that_depend_on_each_other_to_rounding_count_as_dependent():
    a, b = np.random.default_rng(0).normal(size=(2, 30))
    X = np.column_stack([a, b, a / 3 + b / 7])
    assert [numeric.moments(X, a, HALF, 0.01, digits=asked).rank for asked in (None, 20)] == [2, 3]
    assert_close(numeric.moments(X, a, HALF, 0.01).target, np.linalg.lstsq(X, a, rcond=1e-10)[0])


@pytest.mark.parametrize("checked", [True, False])
def test_overflow_is_infinite(checked):
    result = numeric.moments(X, Y, HALF, 5, checked=checked)
    assert all(np.isinf(method(10**4)).all() for method in (result.mean, result.second_moment, result.covariance))


def test_a_large_problem_that_rounding_decides_is_refused(monkeypatch):
    monkeypatch.setattr(precision, "_WORK_UNASKED", 0)
    a, b, y = np.random.default_rng(0).normal(size=(3, 2000))
    with pytest.raises(model.PrecisionError, match=r"rounding moves it.*Standardise"):
        numeric.moments(np.column_stack([a, a + 1e-11 * b]), y, HALF, 1e-4).limit()


def test_a_large_exact_fit_has_no_noise_floor(monkeypatch):
    monkeypatch.setattr(precision, "_WORK_UNASKED", 0)
    X = np.random.default_rng(0).normal(size=(2000, 3))
    result = numeric.moments(X, X @ [1, 2, 3], HALF, 1e-4)
    assert not result.limit().any()
    assert result.excess_loss() == result.target_loss() == 0


@pytest.mark.parametrize(("momentum", "alpha"), [("1/2", 3), ("1/3", "8/3"), ("9/10", "19/5"), ("1/5", "12/5")])
def test_momentum_on_its_threshold_is_unstable(momentum, alpha):
    with pytest.raises(model.UnstableStepError):
        numeric.moments([[1]], [1], model.Momentum(model.GradientDescent(), momentum), alpha).limit()
