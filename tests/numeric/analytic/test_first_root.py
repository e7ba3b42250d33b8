"""The threshold is the first step size that is not stable, whatever lies beyond it."""

from dataclasses import dataclass
from fractions import Fraction as F

import flint
import numpy as np
import pytest
import sympy as sp

import numeric
from numeric.analytic.builtin.decomposition import SchemeParts
from numeric.analytic.precision import PLAIN
from numeric.analytic.solvers import first_root
from symbolic import model
from symbolic.exact import threshold
from tests.numeric.analytic.compare import assert_digits

EPOCHS = model.ShuffledEpochs(1)


@dataclass(frozen=True)
class TwoSteps(model.Scheme):
    """A step on a minibatch, then a full one that is `ratio` times as long. Both are `scale` times alpha."""

    ratio: sp.Rational
    p: object = 1
    scale: int = 1

    def masks(self, n, d):
        return {"W": model.Bernoulli(n, self.p)}

    def update(self, state, X, y, alpha, masks):
        beta = state[0] + self.scale * alpha * X.T @ masks["W"] @ (y - X @ state[0])
        return (beta + self.scale * self.ratio * alpha * X.T @ (y - X @ beta),)


@pytest.fixture(params=[16, 0], ids=["eigenvalues", "certificates"])
def either_method(request, monkeypatch):
    monkeypatch.setattr(first_root, "_MAX_SMALL_STATE", request.param)


@pytest.mark.parametrize(
    ("X", "scheme"),
    [
        ([[12], [29]], EPOCHS),
        ([[1], [2], [2]], EPOCHS),
        ([[1, 0], [0, 1], [0, 1]], TwoSteps(sp.Rational(583, 100))),
        ([[1], [3]], TwoSteps(sp.Integer(9), "99/100", scale=1000)),
    ],
    ids=["window", "touch", "own-rule", "own-scale"],
)
def test_a_narrow_window_and_a_touch_are_found(X, scheme, either_method):
    assert numeric.max_step(X, scheme) == pytest.approx(float(threshold(X, scheme)), rel=1e-9)


@pytest.mark.parametrize("last", ["2.0000001", "1.9999999"], ids=["tiny-window", "near-miss"])
def test_a_touch_is_told_from_its_neighbours(last):
    X = [[1], [2], [last]]
    assert numeric.max_step(X, EPOCHS) == pytest.approx(float(threshold(X, EPOCHS)), rel=1e-9)


def test_a_touch_has_all_its_digits():
    assert_digits([numeric.max_step([[1], [2], [2]], EPOCHS, digits=60)], [F(3, 4)], 60)


def test_the_mean_has_windows_too():
    """Over an epoch the mean is multiplied by (1 − 144α)(1 − 841α), which dips just below −1."""
    first = min(np.roots([144 * 841, -985, 2]))
    assert numeric.moments([[12], [29]], [0, 0], EPOCHS, 1).mean_max_step() == pytest.approx(first, rel=1e-10)


def test_a_window_of_a_large_state():
    """The top mode is multiplied by (1 − α)(1 − 5.83α), which is below −1 for a hundredth of the step sizes."""
    X = np.linalg.qr(np.random.default_rng(0).normal(size=(18, 18)))[0] * np.linspace(0.1, 1, 18)
    first = min(np.roots([5.83, -6.83, 2]))
    assert numeric.max_step(X, TwoSteps(sp.Rational(583, 100)), checked=False) == pytest.approx(first, rel=1e-9)


def test_columns_that_are_dependent_but_for_seven_digits(either_method):
    class Own(model.Minibatch):
        pass

    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 4)) * np.geomspace(1, 1e-7, 4) @ np.linalg.qr(rng.normal(size=(4, 4)))[0]
    assert numeric.max_step(X, Own(0.3)) == pytest.approx(numeric.max_step(X, model.Minibatch(0.3)), rel=1e-9)


@pytest.mark.parametrize("seed", range(24))
def test_random_instances_have_the_exact_threshold(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(1, 30, (rng.integers(2, 5), rng.integers(1, 3))) * rng.choice([-1, 1])
    share, nesterov = F(int(rng.integers(1, 10)), 10), bool(rng.integers(2))
    sampling = [model.Minibatch(share), model.Dropout(share), model.SingleColumn()][rng.integers(3)]
    scheme = [
        model.ShuffledEpochs(int(rng.integers(1, 3)), last="mean"),
        model.Momentum(model.ShuffledEpochs(2), share, nesterov),
        model.WeightDecay(model.Momentum(model.WeightDecay(sampling, 50), "9/10", nesterov), 300 * share),
        TwoSteps(sp.Rational(20 * share), "99/100"),
    ][seed % 4]
    assert numeric.max_step(X, scheme) == pytest.approx(float(threshold(X.tolist(), scheme)), rel=1e-9)


@pytest.mark.parametrize("nesterov", [False, True])
def test_momentum_has_no_window(nesterov):
    """A proof that each factor F, the stationary covariance of two modes per unit of noise, is positive and rises.

    t, u, x and x + y range over all momenta, outer decays and pairs of curvatures at which the mean converges at α = 1.
    In them, F's numerator, its denominator and the numerator of its derivative have no negative coefficient.
    """
    alpha, m, outer, *curvatures = flint.fmpz_mpoly_ctx.get(("alpha", "m", "outer", "e", "f")).gens()
    ahead = m * nesterov
    q, Q = (alpha * (e + (1 - m) * outer) for e in curvatures)
    h, H = (alpha * (e * ahead + m * outer) + 1 - m for e in curvatures)
    either, mixed = h + H - h * H, Q * h + q * H
    top = alpha**2 * (either + mixed * ahead * (1 + ahead))
    bottom = either * mixed + (q - Q) * (q * (1 - H) - Q * (1 - h)) - q * h * Q * H
    parts = SchemeParts(momentum=model.Momentum(model.GradientDescent(), "1/2", nesterov), outer_decay=sp.Integer(2))
    in_use = parts.pair_change(PLAIN, 0.1, np.array([3.0, 5.0]))[0][0, 1]
    point = [sp.Rational(1, 10), sp.S.Half, 2, 3, 5]
    values = [sum(int(c) * sp.prod(map(pow, point, map(int, p))) for p, c in part.terms()) for part in (top, bottom)]
    assert -0.01 / in_use == pytest.approx(float(values[0] / values[1]))

    t, u, x, y = flint.fmpz_mpoly_ctx.get(("t", "u", "x", "y")).gens()
    ranges = [(1, 1), (t, 1 + t), (2 * u, 1 + u)]
    ranges += [(2 * (1 + 2 * t) * z, (1 + u) * (1 + t + 2 * t * nesterov) * (1 + z)) for z in (x, x + y)]
    for polynomial in (top, bottom, top.derivative(0) * bottom - top * bottom.derivative(0)):
        total = 0
        for powers, term in polynomial.terms():
            for power, most, (above, below) in zip(powers, polynomial.degrees(), ranges, strict=True):
                term = term * above**power * below ** (most - power)
            total += term
        assert min(total.coeffs()) > 0
