"""Every scheme against the sum over all masks."""

import pytest

import numeric
from symbolic import model
from tests.cases import CASES
from tests.enumeration import enumerate_moments, random_instance
from tests.numeric.analytic.compare import assert_close, assert_digits

METHODS = ("mean", "second_moment", "cross_moment", "covariance")


def steps_for(name):
    return 1 if name == "dropconnect" else 4 if name.startswith("shuffled") else 2


@pytest.mark.parametrize("random_inputs", [False, True], ids=["given-y", "noise-and-random-start"])
@pytest.mark.parametrize("name", CASES)
def test_moments_equal_the_sum_over_all_masks(name, random_inputs):
    (X, y, beta0), (scheme, alpha) = random_instance(seed=len(name)), CASES[name]
    k = steps_for(name) - (name == "shuffled")
    if random_inputs:
        y, beta0 = model.LinearModel(["1/2", -2], "3/2"), model.RandomStart(beta0, [[2, "1/2"], ["1/2", 1]])
    exact = enumerate_moments(X, y, scheme, alpha, k, beta0)
    floats, precise = (numeric.moments(X, y, scheme, alpha, beta0, digits=digits) for digits in (None, 40))
    assert_close(floats.target, exact.target)
    assert_digits(precise.target, exact.target, 40)
    for method in METHODS:
        assert_close(getattr(floats, method)(k), getattr(exact, method))
        assert_digits(getattr(precise, method)(k), getattr(exact, method), 40)
