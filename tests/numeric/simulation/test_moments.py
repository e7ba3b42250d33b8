"""Simulated moments against the sum over every draw of every mask."""

from fractions import Fraction

import numpy as np
import pytest

from numeric import moments, simulate
from numeric.simulation.kernels.arguments import GradientMethod
from symbolic import model
from tests.cases import CASES
from tests.enumeration import enumerate_moments, random_instance
from tests.numeric.simulation.support import assert_close

RUNS = 20_000
STEPS = 3
# The ways to the gradient that larger designs take.
OTHER_METHODS = {
    **dict.fromkeys(["descent", "dropout", "simplified-per-column"], GradientMethod.MASKED_ROWS),
    **dict.fromkeys(["minibatch", "minibatch-per-row", "both-per-entry", "heavy-ball"], GradientMethod.KEPT_ROWS),
    **dict.fromkeys(
        ["batch", "batch-replace", "one-row", "shuffled", "shuffled-mean", "shuffled-drop"], GradientMethod.BATCH
    ),
}


def assert_matches(run, X, exact):
    A, X = np.array(exact.second_moment, dtype=float), np.array(X, dtype=float)
    assert_close(run.target, 0, exact.target)
    assert_close(run.mean[-1], run.mean_se[-1], exact.mean)
    assert_close(run.second_moment[-1], run.second_moment_se[-1], A)
    assert_close(run.cross_moment[-1], run.cross_moment_se[-1], exact.cross_moment)
    assert_close(run.squared_error[-1], run.squared_error_se[-1], np.trace(A))
    assert_close(run.excess_loss[-1], run.excess_loss_se[-1], np.trace(X @ A @ X.T) / 2)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("random_data", [False, True])
def test_all_simulators_agree_with_enumeration(name, random_data, monkeypatch):
    scheme, alpha = CASES[name]
    X, y, beta0 = random_instance(seed=1 + random_data)
    if random_data:
        y, beta0 = model.LinearModel([1, -2], "3/2"), model.RandomStart(beta0, [[2, "1/2"], ["1/2", 1]])
    steps = STEPS if "shuffled" in name or "averaged" in name else 2
    exact = enumerate_moments(X, y, scheme, alpha, steps, beta0)
    options = {"steps": steps, "runs": RUNS, "seed": 5, "beta0": beta0, "cross_moment": True}
    assert_matches(simulate(X, y, scheme, alpha, **options), X, exact)
    if name in OTHER_METHODS:
        monkeypatch.setattr("numeric.simulation.builtin.compiled._method", lambda *_: OTHER_METHODS[name])
        assert_matches(simulate(X, y, scheme, alpha, **options), X, exact)
    monkeypatch.setattr("numeric.simulation.builtin.compiled._BUILT_IN", ())
    assert_matches(simulate(X, y, scheme, alpha, **options), X, exact)


class OwnMinibatch(model.Minibatch):
    pass


@pytest.mark.parametrize(
    "scheme",
    [
        lambda k: model.FixedBatch(k + 1),
        lambda k: model.FixedBatch(2, replace=k == 1),
        lambda k: model.ShuffledEpochs((1, 3, 2)[k], last="mean"),
        lambda k: model.ShuffledEpochs((2, 2, 1)[k], last="drop"),
        lambda k: model.Minibatch(["1/4", "2/3", 1] if k == 1 else "1/2"),
        lambda k: model.Dropout("1/2") if k % 2 else model.Minibatch("1/3"),
        lambda k: (model.Minibatch("1/3"), model.GradientDescent(), model.DropoutMinibatch(["1/2", 1], "2/3"))[k],
        lambda k: model.SimplifiedDropout("1/2") if k % 2 else model.Dropout("1/3"),
        lambda k: model.Averaged(model.Momentum(model.Dropout("2/3"), Fraction(k, 4))),
        lambda k: model.SingleRow("uniform", [k + 1, 1, 2]),
        lambda k: OwnMinibatch(["1/4", "2/3", 1] if k == 1 else Fraction(1, k + 2)),
    ],
)
def test_schemes_that_change_with_k(scheme):
    X, y, beta0 = random_instance(seed=3)
    run = simulate(X, y, scheme, "1/20", steps=STEPS, runs=RUNS, beta0=beta0, cross_moment=True)
    assert_matches(run, X, enumerate_moments(X, y, scheme, "1/20", STEPS, beta0))
    assert run.from_least_squares


@pytest.mark.parametrize(("n", "d"), [(131, 7), (300, 40), (5, 17), (1, 1), (70, 2), (67, 3)])
@pytest.mark.parametrize("runs", [1, 70])
def test_schemes_without_randomness_are_plain_descent_at_awkward_sizes(n, d, runs):
    rng = np.random.default_rng(n)
    X, y, beta0 = rng.standard_normal((n, d)), rng.standard_normal(n), rng.standard_normal(d)
    beta, alpha = beta0, 0.3 / (n + d)
    for _ in range(5):
        beta = beta + alpha * X.T @ (y - X @ beta)
    everything = [model.GradientDescent(), model.Minibatch(1), model.Dropout(1), model.DropoutMinibatch([1] * d, 1)]
    for scheme in [*everything, model.FixedBatch(n), model.ShuffledEpochs(n)]:
        run = simulate(X, y, scheme, alpha, steps=5, runs=runs, beta0=beta0)
        np.testing.assert_allclose(run.mean[-1] + run.target, beta, atol=1e-12)
        np.testing.assert_allclose(run.excess_loss[-1], np.sum((X @ run.mean[-1]) ** 2) / 2, rtol=1e-9)


@pytest.mark.parametrize(
    "scheme",
    [
        model.Minibatch(0.05),
        model.Minibatch(np.linspace(0.01, 0.2, 250)),
        model.Minibatch(np.linspace(0.5, 1, 250)),
        model.FixedBatch(2),
        model.FixedBatch(33),
        model.SingleRow("norm", "unbiased"),
        model.SingleColumn("norm"),
        model.Dropout(np.linspace(0.2, 0.9, 11)),
    ],
    ids=lambda scheme: type(scheme).__name__,
)
def test_a_larger_design_agrees_with_the_numeric_route(scheme):
    X, y = np.random.default_rng(0).standard_normal((250, 11)), model.LinearModel(np.linspace(-1, 1, 11), 2)
    run = simulate(X, y, scheme, 4e-4, steps=10, runs=3001, at=[])
    exact = moments(X, y, scheme, 4e-4)
    assert_close(run.mean[-1], run.mean_se[-1], exact.mean(10))
    assert_close(run.second_moment[-1], run.second_moment_se[-1], exact.second_moment(10))


@pytest.mark.parametrize("d", [2, 3, 4])
def test_every_run_of_a_narrow_design_has_its_own_mask_and_noise(d):
    X, y = np.random.default_rng(d).normal(size=(5, d)), model.LinearModel(np.ones(d))
    run = simulate(X, y, model.Minibatch(0.4), 0.1, steps=6, runs=RUNS)
    assert_close(
        run.second_moment[-1], run.second_moment_se[-1], moments(X, y, model.Minibatch(0.4), 0.1).second_moment(6)
    )
    # At the first step from zero, given y, a run moves exactly if it keeps the one row with a response.
    first = simulate(X, [1, 0, 0, 0, 0], model.Minibatch(0.5), 0.1, steps=1, runs=6400, keep_runs=True)
    moved = (first.errors[1] != first.errors[0]).any(axis=1).reshape(100, 64)
    assert np.abs(np.corrcoef(moved.T) - np.eye(64)).max() < 0.6


class OwnShuffle(model.ShuffledEpochs):
    pass


@pytest.mark.parametrize("kind", [model.ShuffledEpochs, OwnShuffle])
def test_every_epoch_visits_every_row_once_in_a_new_order(kind):
    """On X = I with y = 1 and alpha = 1/2, each visit halves the error of its row."""
    run = simulate(np.eye(23), np.ones(23), kind(5), 0.5, steps=15, runs=300, keep_runs=True)
    visits = -np.log2(-run.errors)
    for epoch in (1, 2, 3):
        assert np.allclose(visits[5 * epoch], epoch)
    first_batches = np.round(visits[1]), np.round(visits[6] - 1)
    assert np.all(first_batches[0].sum(axis=1) == 5)
    shared = (first_batches[0] * first_batches[1]).sum(axis=1)
    assert_close(shared.mean(), shared.std() / np.sqrt(300), 25 / 23)


def test_the_target_follows_each_start_along_the_kernel():
    start = model.RandomStart([1, 0], [[1, 0], [0, 4]])
    run = simulate([[1, 1]], [3], model.Minibatch("1/2"), "1/2", steps=60, runs=500, beta0=start)
    np.testing.assert_allclose(run.target, [2, 1])
    assert run.squared_error[0] > 1
    assert run.squared_error[-1] < 1e-25
