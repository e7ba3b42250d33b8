"""What is asked of a result beside its moments, singular designs, and bad input."""

import math

import mpmath
import numpy as np
import pytest
import sympy as sp

import numeric
import symbolic
from numeric.analytic import target_map
from symbolic import model
from tests.cases import STEADY
from tests.enumeration import random_instance
from tests.numeric.analytic.compare import X, Y, assert_close

HALF = model.Minibatch("1/2")
SINGULAR = {"duplicate": [[1, 2], [2, 4], [-1, -2]], "zero-column": [[1, 0], [2, 0], [-1, 0]]}
NOISE, START = model.LinearModel([1, -2], "1/2"), model.RandomStart([1, 3], [[2, 1], [1, 1]])


@pytest.mark.parametrize("X", SINGULAR.values(), ids=SINGULAR)
@pytest.mark.parametrize(
    "scheme",
    [
        *(STEADY[name] for name in ("minibatch-per-row", "dropout", "simplified-per-column", "decay-simplified")),
        model.Momentum(model.SimplifiedDropout("1/2"), "1/3"),
        model.Averaged(model.ShuffledEpochs(2), start=3),
    ],
    ids=str,
)
def test_singular_designs_agree_with_the_exact_route(X, scheme):
    ours, exact = (route.moments(X, NOISE, scheme, "1/50", START) for route in (numeric, symbolic))
    assert_close(ours.target_covariance, exact.target_covariance)
    assert_close(ours.limit(), exact.limit())
    for method in ("mean", "second_moment", "cross_moment", "covariance"):
        assert_close(getattr(ours, method)(9), getattr(exact, method)(9))


@pytest.mark.parametrize("scheme", [HALF, model.Momentum(HALF, 0.5), model.Dropout(0.5)], ids=str)
@pytest.mark.parametrize("digits", [None, 20])
def test_nothing_moves_if_X_is_zero(scheme, digits):
    result = numeric.moments([[0, 0]], NOISE, scheme, 1, [1, 2], digits=digits)
    assert (list(result.target), result.rank, result.max_step()) == ([1, 2], 0, math.inf)
    assert not np.any(result.limit().tolist())
    assert not np.any(result.second_moment(50).tolist())


def test_the_kernel_is_orthonormal():
    kernel = numeric.moments(SINGULAR["duplicate"], Y, HALF, 0.01).kernel
    assert_close(kernel @ kernel.T, [[0.8, -0.4], [-0.4, 0.2]])
    assert numeric.moments(X, Y, HALF, 0.01).kernel.shape == (2, 0)


@pytest.mark.parametrize("name", ["minibatch", "nesterov", "one-row", "dropconnect"])
def test_the_scaled_limit_is_that_of_k_times_the_average(name):
    result = numeric.moments(X, Y, model.Averaged(STEADY[name], start=7), 0.05)
    assert_close(result.scaled_limit(), 1e18 * result.second_moment(10**18))
    assert not result.limit().any()


@pytest.mark.parametrize("design", [X, SINGULAR["duplicate"]])
@pytest.mark.parametrize("name", ["batch", "dropout-minibatch", "coordinate", "decay"])
def test_the_operator_and_its_source(design, name):
    ours, exact = (route.moments(design, Y, STEADY[name], "1/50") for route in (numeric, symbolic))
    assert_close(ours.operator([[2, 1], [1, 3]]), exact.operator([[2, 1], [1, 3]]))
    assert_close(ours.source(), exact.source())


def test_steps_may_be_asked_for_in_any_order():
    scheme = model.Averaged(model.Momentum(HALF, 0.5), start=20)
    result = numeric.moments(X, Y, scheme, 0.1)
    for k in (300, 5, 21, 0, 22, 1000, 20):
        assert_close(result.covariance(k) + np.outer(result.mean(k), result.mean(k)), result.second_moment(k))
        assert_close(result.second_moment(k), numeric.moments(X, Y, scheme, 0.1).second_moment(k))


def test_losses():
    result, design = numeric.moments(X, Y, model.Dropout(0.5), 0.1), np.array(X)
    assert_close(result.excess_loss(3), np.trace(design @ result.second_moment(3) @ design.T) / 2)
    assert_close(result.excess_loss(), np.trace(design @ result.limit() @ design.T) / 2)
    assert_close(result.mean_excess_loss(3), np.sum((design @ result.mean(3)) ** 2) / 2)
    assert_close(result.target_loss(), np.sum((Y - design @ result.target) ** 2) / 2)
    assert_close(numeric.moments(X, NOISE, HALF, 0.1).target_loss(), 1 / 8)


def test_the_threshold_of_the_mean():
    largest = (4 + math.sqrt(10)) / 2
    assert numeric.moments(X, Y, HALF, 1).mean_max_step() == pytest.approx(2 / largest)
    assert numeric.moments(X, Y, model.Momentum(HALF, 0.9), 1).mean_max_step() == pytest.approx(2 * 1.9 / largest)


def test_the_critical_mode_and_its_rows():
    X = np.array(random_instance(seed=3, n=5, d=3)[0], dtype=float)
    result = numeric.moments(X, np.ones(5), model.FixedBatch(2), 1)
    mode, pairs = result.critical_mode(), np.where(np.eye(5), 2 / 5, 1 / 10)
    V, products = mode.matrix, X @ mode.matrix @ X.T
    assert_close(result.max_step() * X.T @ (pairs * products) @ X, 2 / 5 * (X.T @ X @ V + V @ X.T @ X))
    whole = (pairs * products**2).sum()
    assert_close(mode.row_shares, (pairs * products**2).sum(axis=1) / whole)
    assert_close(mode.noise_shares, 3 / 10 * products.diagonal() ** 2 / whole)


@pytest.mark.parametrize("scheme", [None, model.FixedBatch(2), model.Dropout(0.5), model.WeightDecay(HALF, 1)], ids=str)
def test_another_step_or_scheme_gives_what_a_fresh_start_does(scheme):
    first = numeric.moments(X, NOISE, HALF, 0.1, START)
    before = first.limit()
    other, fresh = first.with_step(0.05, scheme), numeric.moments(X, NOISE, scheme or HALF, 0.05, START)
    assert_close(other.second_moment(4), fresh.second_moment(4))
    assert_close(other.limit(), fresh.limit())
    assert_close(first.limit(), before)


def test_the_target_as_a_map_of_the_noise_and_the_start():
    design, scheme = np.array(SINGULAR["duplicate"]), STEADY["minibatch-per-row"]
    target, noise, shift = target_map(model.Problem.read(design, NOISE, scheme, 1, START)), [3, 1, -1], [2, 5]
    one_run = numeric.moments(design, design @ [1, -2] + noise, scheme, 1, np.add([1, 3], shift))
    assert_close(target.mean + target.of_noise @ noise + target.of_start @ shift, one_run.target)


def test_results_have_the_promised_types_and_print_their_problem():
    result = numeric.moments(X, Y, HALF, 0.1, digits=20)
    assert isinstance(result.mean(1), mpmath.matrix)
    assert isinstance(result.max_step(), mpmath.mpf)
    assert repr(result) == "<numeric moments of Minibatch(p=1/2), alpha = 0.1, 3×2, given y, 20 digits>"
    assert "Minibatch" in result._repr_latex_()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: numeric.moments(X, Y, HALF, 0.1).mean(-1), model.InputError, "k must be"),
        (lambda: numeric.moments(X, Y, HALF, 0.1, digits=0), model.InputError, "digits must be"),
        (lambda: numeric.moments(X, Y, HALF, 0.1, digits=10**6), model.LimitError, "fewer"),
        (lambda: numeric.max_step(np.ones((1, 5001)), HALF), model.LimitError, "5,000"),
        (lambda: numeric.moments(X, Y, HALF, sp.Symbol("a")), model.InputError, "symbolic.moments"),
        (lambda: numeric.max_step(X, model.Minibatch(sp.Symbol("p"))), model.InputError, "symbolic.moments"),
        (lambda: numeric.moments(X, Y, HALF, lambda k: 0.1).limit(), model.NoExactAnswerError, "schedule"),
        (lambda: numeric.max_step(X, lambda k: HALF), model.NoExactAnswerError, "schedule"),
        (lambda: numeric.moments(X, Y, HALF, 0.1).scaled_limit(), model.InputError, "Averaged"),
        (lambda: numeric.moments(X, Y, HALF, 0.1).operator([[1, 2], [3, 4]]), model.InputError, "symmetric"),
        (lambda: numeric.moments(X, Y, model.Momentum(HALF, 0.5), 0.1).source(), model.NoExactAnswerError, "alone"),
        (lambda: numeric.max_step(np.ones((30, 2)), model.ShuffledEpochs(4)), model.NoExactAnswerError, "simulate"),
    ],
)
def test_bad_requests_name_the_way_out(call, error, message):
    with pytest.raises(error, match=message):
        call()
