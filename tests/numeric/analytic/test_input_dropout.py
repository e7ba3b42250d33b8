"""The closed forms for OnePass and InputDropout, against the exact route, which knows only the rule and its laws."""

import numpy as np
import pytest

import numeric
import symbolic
from numeric.analytic.builtin.decomposition import parts_of
from symbolic import InputDropout, model
from symbolic.exact import threshold
from tests.enumeration import random_instance
from tests.numeric.analytic.compare import assert_close, assert_digits

P, EACH = "2/3", ["1/4", 1]
SCHEMES = {
    "one-pass": model.OnePass(2),
    "one-pass-wrapped": model.Momentum(model.WeightDecay(model.OnePass(1), "1/4"), "1/3"),
    "descent": InputDropout(model.GradientDescent(), P),
    "minibatch": InputDropout(model.Minibatch("1/3"), EACH),
    "per-row": InputDropout(model.Minibatch(["1/4", "2/3", 1]), P),
    "batch": InputDropout(model.FixedBatch(2), ["1/4", "3/5"]),
    "replace": InputDropout(model.FixedBatch(2, replace=True), P),
    "one-row": InputDropout(model.SingleRow(["1/6", "1/3", "1/2"], [2, "1/2", 1]), P),
    "fresh-rows": model.WeightDecay(InputDropout(model.OnePass(2), ["1/4", "3/5"]), "1/4"),
    "wrapped": model.WeightDecay(model.Momentum(InputDropout(model.FixedBatch(1), P), "1/3", nesterov=True), "1/4"),
    "shuffled": InputDropout(model.ShuffledEpochs(2, last="mean"), ["1/4", "3/5"]),
    "shuffled-wrapped": model.Averaged(
        model.Momentum(model.WeightDecay(InputDropout(model.ShuffledEpochs(1), P), "1/4"), "1/3"), start=1
    ),
}


@pytest.mark.parametrize("random_inputs", [False, True], ids=["given-y", "noise-and-random-start"])
@pytest.mark.parametrize("name", SCHEMES)
def test_moments_equal_the_exact_ones(name, random_inputs):
    (X, y, beta0), scheme = random_instance(seed=len(name)), SCHEMES[name]
    if random_inputs:
        y, beta0 = model.LinearModel(["1/2", -2], "3/2"), model.RandomStart(beta0, [[2, "1/2"], ["1/2", 1]])
    exact, floats = (route.moments(X, y, scheme, "1/200", beta0) for route in (symbolic, numeric))
    assert parts_of(model.unaveraged(floats.problem.scheme), floats.problem.X)
    assert_close(floats.target, exact.target)
    for method in ("mean", "second_moment", "covariance"):
        assert_close(getattr(floats, method)(4), getattr(exact, method)(4))
    if name != "shuffled-wrapped":
        assert_close(floats.limit(), exact.limit())


@pytest.mark.parametrize("name", ["one-pass", "per-row", "fresh-rows", "shuffled"])
@pytest.mark.parametrize("X", [[[1, 0], [1, 1], [1, 2]], [[1, 2], [0, 0], [2, 4]]], ids=["regular", "singular"])
def test_thresholds_and_digits(name, X):
    scheme = SCHEMES[name]
    assert numeric.max_step(X, scheme) == pytest.approx(float(threshold(X, scheme)), rel=1e-10)
    problem = X, [1, 2, 3], scheme, "1/200", [1, -1]
    assert_digits(numeric.moments(*problem, digits=30).limit(), symbolic.moments(*problem).limit(), 30)


def test_a_keep_probability_that_changes_with_k():
    X, y, beta0 = random_instance(seed=2)
    problem = X, y, lambda k: InputDropout(model.FixedBatch(2), f"{k + 1}/{k + 2}"), "1/20", beta0
    assert_close(numeric.moments(*problem).second_moment(3), symbolic.moments(*problem).second_moment(3))


def test_the_tables_of_a_wide_design_give_what_the_rows_do():
    rng = np.random.default_rng(0)
    result = numeric.moments(rng.normal(size=(60, 17)), rng.normal(size=60), SCHEMES["replace"], 1e-2, checked=False)
    A = np.cov(rng.normal(size=(17, 30)))
    by_rows = result.operator(A), result.source()
    assert_close(result.second_moment(10**6), result.limit())
    assert_close(result.operator(A), by_rows[0])
    assert_close(result.source(), by_rows[1])
