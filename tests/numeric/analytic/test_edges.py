"""Edges of the numeric route: noise that leaves the range of X, far thresholds and long epochs."""

import numpy as np
import pytest
import sympy as sp

import numeric
import symbolic.exact
from numeric.analytic.user_rule.target import MAX_ROWS_WITH_ALL_NOISE
from symbolic import model
from tests.enumeration import enumerate_moments
from tests.numeric.analytic.compare import assert_close

X, Y = [[1, 2], [2, 4]], [1, 3]


class OwnSimplifiedDropout(model.SimplifiedDropout):
    """A subclass inherits no closed form, so the general engine runs it."""


class Jittered(model.Scheme):
    """Gradient descent that also rescales each coefficient at random, even along the kernel."""

    def masks(self, n, d):
        return {"D": model.Bernoulli(d, "1/2")}

    def update(self, state, X, y, alpha, masks):
        (beta,) = state
        return (beta + alpha * X.T @ (y - X @ beta) + alpha * (2 * masks["D"] - sp.Identity(X.cols)) @ beta,)


class Timid(model.GradientDescent):
    def update(self, state, X, y, alpha, masks):
        return super().update(state, X, y, alpha / 1000, masks)


def test_a_threshold_is_found_far_above_the_scale_of_the_design():
    assert numeric.max_step([[1]], Timid()) == pytest.approx(2000)


@pytest.mark.parametrize("digits", [None, 20])
def test_noise_that_only_enters_the_kernel_leaves_the_threshold_of_the_range(digits):
    exact = symbolic.exact.threshold(X, model.SimplifiedDropout("1/3"))
    found = numeric.moments(X, Y, OwnSimplifiedDropout("1/3"), "1/100", digits=digits).max_step()
    assert float(found) == pytest.approx(float(exact))


def test_noise_that_feeds_on_the_kernel_has_no_threshold():
    for threshold in (numeric.max_step, symbolic.exact.threshold):
        with pytest.raises(model.NoExactAnswerError, match=r"kernel|scatter"):
            threshold(X, Jittered())


def test_an_epoch_of_many_rows_is_refused_with_the_way_out():
    with pytest.raises(model.NoExactAnswerError, match="simulate"):
        numeric.max_step(np.ones((1000, 1)), model.ShuffledEpochs(4))


@pytest.mark.parametrize("start", [2, 3])
def test_epochs_before_the_start_of_an_average_are_not_averaged(start):
    problem = [[1], [2]], Y, model.Averaged(model.ShuffledEpochs(1), start), "1/10"
    found = numeric.moments(*problem)
    for k in range(5):
        assert_close(found.second_moment(k), enumerate_moments(*problem, k).second_moment)


def test_a_rule_that_stays_the_same_takes_noise_on_many_rows():
    design, y = np.random.default_rng(0).normal(size=(MAX_ROWS_WITH_ALL_NOISE + 1, 1)), model.LinearModel([1])
    schemes = OwnSimplifiedDropout("1/3"), model.SimplifiedDropout("1/3")
    assert_close(*(numeric.moments(design, y, scheme, 1e-4).second_moment(2) for scheme in schemes))
