"""The maps of shuffled epochs, against the exact recursion over sets of rows and against plain loops."""

import numpy as np
import pytest

import numeric
from numeric.shuffled import moments, threshold
from numeric.shuffled.curvature import Curvature
from numeric.shuffled.maps import EpochMaps, ShuffledProblem
from numeric.shuffled.moments import EpochMoments
from numeric.shuffled.optimizer import Optimizer
from numeric.shuffled.sgd_regressor import SGDRegressorRuns
from symbolic import InputDropout, Momentum, RandomStart, ShuffledEpochs, WeightDecay
from symbolic.model import innermost

RNG = np.random.default_rng(1)
X, Y = np.c_[np.ones(9), RNG.normal(size=9)].round(2), RNG.normal(size=9).round(2)
START, VARIANCES, ALPHA = np.array([2.0, -1]), np.array([0.3, 0.1]), 0.04


class Epochs:
    def __init__(self, X, y, scheme, work=1e8, seed=0):
        n, d = X.shape
        self.exact = numeric.moments(X, y, scheme, ALPHA, RandomStart(START, np.diag(VARIANCES)), checked=False)
        optimizer, self.law = Optimizer.of(scheme, d), innermost(scheme).masks(n, d)["W"]
        curvature = Curvature.of(X, np.empty((d, 0)), optimizer.penalty((X**2).sum(0), self.law.count / n))
        self.maps = EpochMaps(ShuffledProblem(X, y, self.law, optimizer, self.exact.target, curvature), work, seed)

    def moments(self):
        changes, start = self.maps.changes(ALPHA), self.maps.start(START - self.exact.target, VARIANCES)
        return EpochMoments(np.concatenate(changes), *start, self.maps.size // self.maps.d)

    def lifted(self, second):
        return self.maps.lift @ second[: self.maps.d, : self.maps.d] @ self.maps.lift.T


SCHEMES = [
    ShuffledEpochs(2, "sum"),
    Momentum(WeightDecay(ShuffledEpochs(2, "mean"), 0.3), 0.5),
    WeightDecay(Momentum(ShuffledEpochs(3, "drop"), 0.7, nesterov=True), 0.3),
]


@pytest.mark.parametrize("dense_up_to", [20, 0])
@pytest.mark.parametrize("scheme", SCHEMES, ids=str)
def test_all_orders_give_the_exact_moments_and_threshold(scheme, dense_up_to, monkeypatch):
    monkeypatch.setattr(moments, "DENSE_UP_TO", dense_up_to)
    epochs = Epochs(X[:5], Y[:5], scheme)
    found, steps = epochs.moments(), 3 * len(epochs.law.batches)
    assert epochs.maps.orders.complete
    assert epochs.maps.lift @ found.mean(3)[:2] == pytest.approx(epochs.exact.mean(steps), rel=1e-9)
    assert epochs.lifted(found.second_moment(3)) == pytest.approx(epochs.exact.second_moment(steps), rel=1e-9)
    assert epochs.lifted(found.limit) == pytest.approx(epochs.exact.limit(), rel=1e-6)
    if dense_up_to:
        assert threshold.max_step(epochs.maps, 1e-3) == (pytest.approx(epochs.exact.max_step(), rel=1e-7), 0)
        assert threshold.mean_max_step(epochs.maps) == pytest.approx(epochs.exact.mean_max_step(), rel=1e-7)


@pytest.mark.parametrize(
    "scheme", [ShuffledEpochs(2, "mean"), ShuffledEpochs(2, "drop"), InputDropout(ShuffledEpochs(3), [1, 0.7])], ids=str
)
def test_a_sample_of_orders_in_segments_estimates_them(scheme, monkeypatch):
    monkeypatch.setattr("numeric.shuffled.orders._MOST_ROWS", 9 * 2000)
    epochs = Epochs(X, Y, scheme)
    assert (epochs.maps.orders.complete, epochs.maps.orders.segments > 2) == (False, True)
    assert np.diag(epochs.lifted(epochs.moments().limit)) == pytest.approx(np.diag(epochs.exact.limit()), rel=0.08)
    estimate, error = threshold.max_step(epochs.maps, 1e-3)
    assert 0 < error < 0.03 * estimate
    assert estimate == pytest.approx(epochs.exact.max_step(), abs=4 * error)


def test_a_long_epoch_neither_overflows_nor_underflows():
    """With one column every order multiplies the error by the same product."""
    x = np.random.default_rng(0).normal(size=(20_000, 1))
    problem = ShuffledProblem(
        x,
        x[:, 0],
        ShuffledEpochs(1).masks(20_000, 1)["W"],
        Optimizer.of(ShuffledEpochs(1), 1),
        np.ones(1),
        Curvature.of(x, np.empty((1, 0)), np.zeros(1)),
    )
    alpha = threshold.max_step(EpochMaps(problem, 1e7, 0), 1e-3)[0]
    assert np.log(np.abs(1 - 0.99 * alpha * x**2)).sum() < 0 < np.log(np.abs(1 - 1.01 * alpha * x**2)).sum()


def test_the_runs_of_sgd_regressor_repeat_one_permutation_and_spare_what_has_no_decay():
    weights, decay = np.arange(9) / 4, np.array([0, 0.1])
    runs = SGDRegressorRuns(np.c_[X, Y, weights], decay, 0.2, runs=1, seed=0)
    runs.run_to(1)
    runs.run_to(3)
    permutation, order, beta, t = np.random.default_rng(0).permuted(np.arange(9)[None], axis=1)[0], np.arange(9), 0, 0
    for _ in range(3):
        order = order[permutation]
        for i in order:
            step = 0.2 / (t := t + 1) ** 0.25
            beta = beta * (1 - step * decay) - step * weights[i] * (np.sum(X[i] * beta) - Y[i]) * X[i]
    assert runs.path[0, -1] == pytest.approx(beta)
    assert runs.summed_steps(50) == pytest.approx(np.sum(0.2 / np.arange(28, 451) ** 0.25), rel=1e-4)
