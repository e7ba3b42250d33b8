"""Every scheme's exact moments equal the sum over all draws of its masks."""

import pytest
import sympy as sp

import symbolic
from symbolic import LinearModel, RandomStart
from tests.cases import CASES
from tests.enumeration import enumerate_moments, random_instance


def assert_same_moments(exact, judge, k):
    assert exact.target == judge.target
    assert exact.mean(k) == judge.mean
    assert exact.second_moment(k) == judge.second_moment
    assert exact.cross_moment(k) == judge.cross_moment
    assert exact.covariance(k) == judge.covariance


@pytest.mark.parametrize("name", CASES)
def test_given_y(name):
    X, y, beta0 = random_instance(name)
    k = {"dropconnect": 1, "dropout-minibatch": 2, "both-per-entry": 2}.get(name, 5 if "shuffled" in name else 3)
    exact = symbolic.moments(X, y, *CASES[name], beta0)
    assert_same_moments(exact, enumerate_moments(X, y, *CASES[name], k, beta0), k)
    assert exact.target_covariance == sp.zeros(2)


@pytest.mark.parametrize("name", CASES)
def test_over_the_noise_from_a_random_start(name):
    X, y, beta0 = random_instance(name + " over the noise")
    model, start = LinearModel(y[:2], "2/3"), RandomStart(beta0, [[2, "-1/2"], ["-1/2", 1]])
    k = 1 if name in ("dropconnect", "dropout-minibatch") else 3 if "shuffled" in name else 2
    exact = symbolic.moments(X, model, *CASES[name], start)
    assert_same_moments(exact, enumerate_moments(X, model, *CASES[name], k, start), k)
