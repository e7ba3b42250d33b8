"""Exact results in pickles and threads; first roots; the excess loss and the rate."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sympy as sp

import numeric
import symbolic
from symbolic import model as m
from symbolic.exact import threshold
from tests.cases import CASES
from tests.enumeration import DropConnect, enumerate_moments

X, Y = [[1, 0], [1, 1], [1, 2]], [1, 2, 2]
a, p, k = sp.Symbol("alpha", positive=True), sp.Symbol("p", positive=True), sp.Symbol("k", integer=True, positive=True)


@pytest.mark.parametrize(
    "scheme", [m.SingleRow("norm", "norm"), m.Averaged(DropConnect(0.5)), m.Minibatch(p)], ids=repr
)
def test_moments_survive_a_pickle(scheme):
    exact = symbolic.moments(X, m.LinearModel([1, 2]), scheme, 0.1)
    expected = exact.second_moment(2), exact.limit()
    twin = pickle.loads(pickle.dumps(exact))
    assert (twin.second_moment(2), twin.limit()) == expected == pickle.loads(pickle.dumps(expected))
    assert not twin.problem.X.floats.flags.writeable


def test_a_formula_in_k_and_a_threshold_survive_a_pickle():
    for value in (symbolic.moments(X, Y, m.Minibatch(0.5), 0.1).mean(k), threshold(X, m.Minibatch(0.5))):
        assert pickle.loads(pickle.dumps(value)) == value


def test_changing_what_was_handed_out_changes_nothing():
    exact, edge = symbolic.moments(X, Y, m.Minibatch(0.5), 0.1), threshold([[1], [2]], m.Minibatch(0.5))
    exact.target[0] = exact.limit()[0] = exact.mean(1)[0] = edge.polynomial[0] = 7
    assert (exact.target[0], exact.limit()[0], exact.mean(1)[0]) == tuple(map(sp.S, ("7/6", "1/756", "-11/12")))
    assert edge == "10/21"
    with pytest.raises(ValueError, match="read-only"):
        exact.problem.y.exact[0] = 7


def test_threads_may_ask_one_result_for_different_steps():
    shared, alone = (symbolic.moments(X, Y, m.Minibatch(0.5), 0.1) for _ in range(2))
    steps, interval = [7 * i % 13 for i in range(400)], sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            found = list(pool.map(shared.mean, steps))
    finally:
        sys.setswitchinterval(interval)
    expected = [alone.mean(step) for step in range(13)]
    assert found == [expected[step] for step in steps]


def test_the_threshold_is_the_first_root_before_a_narrow_window():
    assert float(threshold([[12], [29]], m.ShuffledEpochs(1))) == pytest.approx(0.00391266, rel=1e-6)


@pytest.mark.parametrize("scale", [sp.S.One, 1 + sp.sqrt(2)])
def test_the_threshold_is_where_the_spectral_radius_only_touches_one(scale):
    assert threshold(scale * sp.Matrix([1, 2, 2]), m.ShuffledEpochs(1)) == sp.radsimp(3 / (4 * scale**2))


def test_the_excess_loss_is_that_of_the_second_moment():
    G, exact = sp.Matrix(X).T * sp.Matrix(X), symbolic.moments(X, Y, m.Minibatch(0.5), 0.1)
    assert exact.excess_loss(2) == (G * enumerate_moments(X, Y, m.Minibatch(0.5), 0.1, 2).second_moment).trace() / 2
    assert exact.excess_loss(k).subs(k, 2) == exact.excess_loss(2)
    assert exact.excess_loss() == sp.Rational(5, 756)
    with pytest.raises(m.UnstableStepError, match=r"excess_loss\(\) needs"):
        symbolic.moments(X, Y, m.Minibatch(0.5), 1).excess_loss()


@pytest.mark.parametrize("design", [X, [[1, 2], [2, 4], [1, 2]]], ids=["regular", "singular"])
@pytest.mark.parametrize("name", ["minibatch", "dropout", "heavy-ball", "shuffled", "averaged"])
def test_the_rate_and_the_floor_are_those_of_the_numeric_route(design, name):
    exact, floats = (route.moments(design, Y, *CASES[name]) for route in (symbolic, numeric))
    found = [float(exact.rate()), float(exact.excess_loss())]
    np.testing.assert_allclose(found, [floats.rate(), floats.excess_loss()], rtol=1e-10, atol=1e-15)


@pytest.mark.parametrize(
    ("design", "scheme", "alpha", "expected"),
    [
        ([[1]], m.Minibatch(p), a, 1 - 2 * a * p + a**2 * p),
        ([[1]], m.GradientDescent(), 1, 0),
        ([[0]], m.GradientDescent(), 1, 0),
        ([[2]], m.Minibatch(0.5), 1, 5),
        (
            [[1, 0], [0, 2]],
            m.GradientDescent(),
            a,
            sp.Max(*map(sp.expand, [(1 - a) ** 2, (1 - 4 * a) ** 2, (1 - a) * (1 - 4 * a)])),
        ),
        ([[sp.sqrt(2) - 1]], m.GradientDescent(), 1, 12 - 8 * sp.sqrt(2)),
    ],
)
def test_the_rate_by_hand(design, scheme, alpha, expected):
    assert symbolic.moments(design, [1] * len(design), scheme, alpha).rate() == expected


def test_a_rate_without_a_formula_is_refused():
    with pytest.raises(m.NoExactAnswerError, match="Substitute values"):
        symbolic.moments(X, Y, m.Minibatch(0.5), a).rate()
