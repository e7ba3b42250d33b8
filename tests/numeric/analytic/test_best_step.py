"""The best step size, against the roots of the derivative of the exact loss, which is a polynomial in alpha."""

import math

import numpy as np
import pytest
import sympy as sp

import numeric
import symbolic
from numeric.analytic import step_choice
from symbolic import model
from tests.enumeration import DropConnect
from tests.numeric.analytic.compare import X, Y

ALPHA, DESCENT, HALF = sp.Symbol("alpha", positive=True), model.GradientDescent(), model.Minibatch("1/2")


def exact_dips(X, y, scheme, k, excess=False):
    """Return the step sizes at which the loss has a local minimum, the best first."""
    result, X = symbolic.moments(X, y, scheme, ALPHA), sp.Matrix(X)
    residual = (sp.Matrix(y) - X * result.target) * int(not excess)
    loss = sp.Poly((X.T * X * result.second_moment(k)).trace() - 2 * residual.dot(X * result.mean(k)), ALPHA)
    turns = [low for (low, _), _ in loss.diff().intervals(eps=sp.Rational(1, 10**14)) if low > 0]
    return [float(alpha) for alpha in sorted(turns, key=loss.eval) if loss.diff().diff()(alpha) > 0]


@pytest.mark.parametrize(
    ("X", "y", "scheme", "k", "dips"),
    [
        (X, Y, HALF, 10, 1),
        (X, Y, model.Averaged(model.FixedBatch(1)), 5, 1),
        (X, Y, model.Dropout("1/2"), 4, 1),
        (X, Y, DropConnect("2/3"), 2, 1),
        (X, Y, model.Momentum(DESCENT, "9/10"), 9, 6),
        (X, Y, model.Momentum(model.Minibatch("99/100"), "4/5"), 7, 3),
        ([[1], [3]], [2, 1], model.ShuffledEpochs(1), 4, 2),
    ],
    ids=["minibatch", "averaged", "dropout", "own-rule", "momentum", "noisy-momentum", "shuffled"],
)
def test_the_least_of_all_dips(X, y, scheme, k, dips):
    exact = exact_dips(X, y, scheme, k)
    assert len(exact) >= dips
    assert numeric.best_step(X, y, scheme, k) == pytest.approx(exact[0], rel=1e-7)


def test_the_best_of_a_few_steps_lies_above_the_threshold():
    X, y = [[1, 0], [0, "1/10"]], ["1/10000", 1]
    best = numeric.best_step(X, y, DESCENT, 2)
    assert best == pytest.approx(exact_dips(X, y, DESCENT, 2)[0], rel=1e-7)
    assert best > 20 * numeric.max_step(X, DESCENT)


def test_the_excess_loss_has_its_own_best_step_under_dropout():
    best = numeric.best_step(X, Y, model.Dropout("1/2"), 4, excess=True)
    assert best == pytest.approx(exact_dips(X, Y, model.Dropout("1/2"), 4, excess=True)[0], rel=1e-7)


def test_over_the_noise_and_a_random_start():
    inputs = model.LinearModel([1, 2], 3), HALF
    start = model.RandomStart([0, 1], np.eye(2))
    best = numeric.best_step(X, *inputs, 20, start)
    losses = [numeric.moments(X, *inputs, best * share, start).excess_loss(20) for share in (0.9999, 1, 1.0001)]
    assert losses[0] > losses[1] < losses[2]


def test_a_loss_below_the_floats_still_has_its_minimum():
    """After many steps of descent, the best one balances the two extreme modes: 2 / (λ_1 + λ_2) = 2 / tr G."""
    assert numeric.best_step(X, Y, DESCENT, 10**4) == pytest.approx(1 / 4, rel=2e-4)
    assert numeric.best_step(np.eye(6) * [1, 2, 2, 2, 2, 3], np.ones(6), DESCENT, 4000) == pytest.approx(0.2, rel=1e-2)


def test_the_rounding_of_an_exact_fit_is_no_noise():
    by_data, by_start = numeric.best_step(X, [1, 3, 5], HALF, 900), numeric.best_step(X, [0] * 3, HALF, 900, [-1, -2])
    assert by_data == pytest.approx(by_start, rel=1e-7)


def test_a_step_that_hits_the_target():
    assert numeric.best_step([[2]], [1], DESCENT, 1) == pytest.approx(1 / 4, rel=1e-9)
    best = numeric.best_step([[1]], [1], model.Momentum(DESCENT, 0.9), 100)
    assert abs(numeric.moments([[1]], [1], model.Momentum(DESCENT, 0.9), best).mean(100)[0]) < 1e-7 * 0.9**50


def test_the_ends_of_the_range():
    class Saturating(model.GradientDescent):
        def update(self, state, X, y, alpha, masks):
            return super().update(state, X, y, alpha / (2 + 2 * alpha), masks)

    assert numeric.best_step([[1], [1]], [1, -1], HALF, 5) == 0
    assert numeric.best_step([[1]], [1], Saturating(), 1) == math.inf


def test_refusals(monkeypatch):
    with pytest.raises(model.InputError, match="k must be"):
        numeric.best_step(X, Y, HALF, 0)
    monkeypatch.setattr(step_choice, "_MOST_TRIALS", 0)
    monkeypatch.setattr(step_choice, "_FEWEST_TRIALS", 100)
    with pytest.raises(model.LimitError, match="too many dips"):
        numeric.best_step(X, Y, model.Momentum(DESCENT, 0.9), 100)
