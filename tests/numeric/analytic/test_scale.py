"""The methods for large problems, against a plain recursion written out here."""

import tracemalloc

import numpy as np
import pytest
from scipy import linalg

import numeric
from numeric.analytic.builtin import noise
from numeric.analytic.linalg import memoised
from numeric.analytic.solvers import finite_step, stationary
from symbolic import model
from tests.numeric.analytic.compare import assert_close

P = 0.3


def instance(n, d, spread=1):
    rng = np.random.default_rng(d)
    return rng.normal(size=(n, d)) * np.geomspace(1, spread, d), rng.normal(size=n), rng.normal(size=d)


def plain_recursion(X, y, alpha, beta0, k):
    """Return A_k for Minibatch(P)."""
    target = np.linalg.lstsq(X, y)[0]
    residual, mean, transition = y - X @ target, beta0 - target, np.eye(len(target)) - alpha * P * X.T @ X
    second = np.outer(mean, mean)
    for _ in range(k):
        losses = residual**2 - 2 * residual * (X @ mean) + ((X @ second) * X).sum(axis=1)
        mean, second = transition @ mean, transition @ second @ transition + alpha**2 * P * (1 - P) * (X.T * losses) @ X
    return second


@pytest.mark.parametrize(
    ("n", "d", "share", "k"),
    [(60, 18, 0.5, 777), (90, 56, 0.05, 1501), (90, 56, 1.01, 1400), (56, 56, 0.9, 1400), (130, 100, 0.5, 5)],
    ids=["squaring", "contour", "contour-unstable", "contour-exact-fit", "steps"],
)
def test_far_steps_equal_the_plain_recursion(n, d, share, k):
    X, y, beta0 = instance(n, d)
    alpha = share * numeric.max_step(X, model.Minibatch(P))
    ours = numeric.moments(X, y, model.Minibatch(P), alpha, beta0).second_moment(k)
    assert_close(ours, plain_recursion(X, y, alpha, beta0, k), 1e-9)


@pytest.mark.parametrize(
    ("scheme", "share", "y"),
    [
        (model.Momentum(model.Minibatch(P), 0.9), 0.01, None),
        (model.WeightDecay(model.Momentum(model.Dropout(0.5), 0.8, nesterov=True), 0.1), 0.9, None),
        (model.Momentum(model.FixedBatch(2), 0.5), 1.001, model.LinearModel(np.ones(5))),
        (model.Momentum(model.GradientDescent(), 0.5), 0.99999, None),
    ],
    ids=["slow", "settling", "unstable", "flipping"],
)
def test_the_contour_with_momentum_equals_squaring(scheme, share, y, monkeypatch):
    X, given, beta0 = instance(12, 5, spread=1e5)
    problem = X, y or given, scheme, share * numeric.max_step(X, scheme), beta0
    squared = numeric.moments(*problem, checked=False)
    covariance, second, loss = squared.covariance(20_001), squared.second_moment(20_001), squared.excess_loss(20_001)
    monkeypatch.setattr(finite_step, "_PREFER_CONTOUR", 0)
    monkeypatch.setattr(finite_step, "RepeatedSquaring", type("Unused", (), {"unknowns": lambda *_: 10**6}))
    monkeypatch.setattr(finite_step, "step", None)
    result = numeric.moments(*problem, checked=False)
    assert_close(result.second_moment(20_001), second, 1e-8)
    assert_close(result.covariance(20_001) + second, covariance + second, 1e-8)
    assert_close(result.excess_loss(20_001), loss, 1e-8)


@pytest.mark.parametrize(
    ("scheme", "alpha", "y"),
    [
        (model.Minibatch(P), 2e-5, model.LinearModel(np.ones(32))),
        (model.Averaged(model.Momentum(model.FixedBatch(8), 0.8), start=20), 2e-5, None),
        (model.WeightDecay(model.DropoutMinibatch(0.7, 0.5), 3), lambda k: 2e-5 / (1 + k / 9), None),
        (lambda k: model.FixedBatch(5 + k // 4), 2e-5, None),
        (model.SingleRow(weights=[1e-12] * 80), 1e8, None),
    ],
    ids=["noise", "momentum", "schedule", "growing-batch", "tiny-weights"],
)
def test_memoised_noise_gives_the_moments_of_every_step(scheme, alpha, y, monkeypatch):
    X, given, beta0 = instance(80, 32, spread=10)
    X[:, 0] = X[:, 1] + X[:, 2]
    expected = numeric.moments(X, y or given, scheme, alpha, beta0, checked=False).second_moment(120)
    learned, learn = [], memoised.MemoisedMap._learn
    monkeypatch.setattr(memoised.MemoisedMap, "_learn", lambda *arguments: learned.append(learn(*arguments)))
    monkeypatch.setattr(memoised, "_MAX_DIMENSION", 30)
    monkeypatch.setattr(noise, "_LEAST_TO_MEMOISE", (0, 0))
    assert_close(numeric.moments(X, y or given, scheme, alpha, beta0, checked=False).second_moment(120), expected, 1e-9)
    assert 0 < len(learned) < 100


def test_a_large_limit_very_near_the_threshold_is_given_or_refused_in_float64(monkeypatch):
    X, y, _ = instance(300, 40)
    threshold = numeric.max_step(X, model.Minibatch(P))
    monkeypatch.setattr("numeric.analytic.precision.Precision._raise_precision", None)
    near, nearer = (numeric.moments(X, y, model.Minibatch(P), threshold * (1 - e)).limit() for e in (1e-5, 1e-6))
    assert_close(nearer, 10 * near, 1e-3)
    with pytest.raises(model.PrecisionError, match="close to the threshold"):
        numeric.moments(X, y, model.Minibatch(P), threshold * (1 - 1e-12)).limit()


@pytest.mark.parametrize("distance", [1, 1e-13])
def test_a_step_skips_its_check_only_far_above_rounding(distance):
    X, _, beta = instance(200, 16, spread=300)
    y = X @ beta + distance * np.cos(np.arange(200))
    result = numeric.moments(X, y, model.Minibatch(P), 1e-8, beta + distance)
    assert result._answers.is_safe_step(30) == (distance == 1)


def test_the_contour_sees_a_mode_that_flips_its_sign():
    X, y, beta0 = instance(90, 56)
    result = numeric.moments(
        X, y, model.GradientDescent(), 0.9999 * numeric.max_step(X, model.GradientDescent()), beta0
    )
    for k in (1000, 2001):
        assert_close(result.second_moment(k), np.outer(result.mean(k), result.mean(k)), 1e-9)


@pytest.mark.parametrize("d", [8, 56])
def test_a_trillion_tiny_steps_follow_the_gradient_flow(d):
    X, y, _ = instance(90, d)
    result = numeric.moments(X, y, model.Minibatch(P), 1e-14)
    values, vectors = np.linalg.eigh(P * X.T @ X)
    mean = (vectors * np.exp(-0.01 * values)) @ vectors.T @ -result.target
    assert_close(result.mean(10**12), mean)
    assert_close(result.second_moment(10**12), np.outer(mean, mean))


@pytest.mark.parametrize(
    "scheme",
    [
        model.FixedBatch(3),
        model.DropoutMinibatch(0.7, 0.4),
        model.SingleColumn(),
        model.Momentum(model.Minibatch(0.4), 0.8, nesterov=True),
    ],
    ids=str,
)
def test_the_iterative_solvers_agree_with_the_vectorised_ones(scheme, monkeypatch):
    X, y, _ = instance(12, 5, spread=30)
    answers = []
    for small in (True, False):
        monkeypatch.setattr(stationary, "is_small", lambda system, small=small: small)
        result = numeric.moments(X, y, scheme, 0.9 * numeric.max_step(X, scheme, checked=False), checked=False)
        answers.append([result.max_step(), result.gap(), result.limit(), result.with_step(0.1).rate()])
    for iterative, dense in zip(*answers, strict=True):
        assert_close(iterative, dense, 1e-8)


def structured_designs():
    X = instance(40, 12)[0]
    yield np.eye(12)
    yield np.kron(np.diag([1, 0.99, 0.5]), X[:8, :4])
    yield linalg.block_diag(np.ones((400, 1)) / 20, 0.9 * np.eye(11))
    yield np.vstack([X, 30 * X[:1]])


@pytest.mark.parametrize("X", [*structured_designs()], ids=["identity", "blocks", "noisy-beside-steep", "outlier"])
@pytest.mark.parametrize("scheme", [model.Minibatch(P), model.FixedBatch(1), model.Dropout(0.5)], ids=str)
def test_the_iteration_finds_the_top_eigenvalue_where_modes_do_not_mix(X, scheme, monkeypatch):
    thresholds = []
    for small in (True, False):
        monkeypatch.setattr(stationary, "is_small", lambda system, small=small: small)
        thresholds.append(numeric.max_step(X, scheme, checked=False))
    assert_close(*thresholds)


def test_digits_at_a_size_that_is_solved_iteratively():
    X, y, _ = instance(12, 7)
    coarse, fine = (numeric.moments(X, y, model.Minibatch(P), 0.01, digits=digits) for digits in (25, 45))
    assert all(abs(a - b) < 1e-25 * abs(b) for a, b in zip(coarse.limit(), fine.limit(), strict=True))
    assert abs(coarse.max_step() - fine.max_step()) < 1e-25 * fine.max_step()
    assert_close(np.array(fine.limit().tolist(), float), plain_recursion(X, y, 0.01, np.zeros(7), 20_000))


def test_many_rows_take_little_memory_beside_the_copy_of_X(monkeypatch):
    monkeypatch.setattr("numeric.analytic.linalg.design._KEPT_ENTRIES", 0)
    X, y, _ = instance(100_000, 20)
    tracemalloc.start()
    limit = numeric.moments(X, y, model.Minibatch(P), 1e-5).limit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * X.nbytes
    assert_close(limit, plain_recursion(X, y, 1e-5, np.zeros(20), 40), 1e-8)


def test_a_step_out_of_reach_is_refused_with_the_way_out():
    X, y, _ = instance(100, 60)
    result = numeric.moments(X, y, model.Averaged(model.Minibatch(P)), 1e-4)
    with pytest.raises(model.LimitError, match=r"limit\(\)"):
        result.second_moment(10**9)
    with pytest.raises(model.LimitError, match="step by step"):
        result.with_step(lambda k: 1e-4 / (k + 1)).mean(10**9)


def test_a_step_far_past_the_threshold_of_a_large_state_is_unstable():
    X, y, _ = instance(200, 22)
    result = numeric.moments(X, y, model.Momentum(model.FixedBatch(1), 0.9), 1)
    with pytest.raises(model.UnstableStepError):
        result.with_step(30 * result.max_step()).limit()
    assert result.with_step(0.99 * result.max_step()).rate() < 1 < result.with_step(1.01 * result.max_step()).rate()


def test_the_formal_fixed_point_far_past_the_threshold():
    X, y, _ = instance(200, 22)
    result = numeric.moments(X, y, model.FixedBatch(8), 20 * numeric.max_step(X, model.FixedBatch(8)))
    assert_close(result.operator(result.fixed_point()) + result.source(), result.fixed_point(), 1e-7)
