"""Bad input and oversized problems get an error that names the way out."""

import numpy as np
import pytest
import sympy as sp

import symbolic
from symbolic import LinearModel
from symbolic import model as m
from symbolic.exact import is_stable, threshold
from symbolic.exact.linalg import elimination
from tests.cases import CASES
from tests.enumeration import DropConnect

alpha, p, k = sp.symbols("alpha p k")
X, y = [[1, 0], [1, 1], [1, 2]], [1, 2, 2]
HALF = m.Minibatch("1/2")


def data(n, d):
    rng = np.random.default_rng(n + d)
    return rng.integers(-5, 6, (n, d)), rng.integers(-5, 6, n)


@pytest.mark.parametrize(
    "ask",
    [
        pytest.param(lambda: symbolic.moments(*data(501, 2), HALF, 0.1), id="rows"),
        pytest.param(lambda: symbolic.moments(*data(30, 21), HALF, 0.1), id="columns"),
        pytest.param(lambda: symbolic.moments(*data(30, 11), m.Momentum(HALF, 0.5), 0.1), id="state"),
        pytest.param(lambda: symbolic.moments(*data(400, 20), HALF, 0.1), id="terms of a step"),
        pytest.param(lambda: symbolic.moments(*data(400, 3), DropConnect(0.5), 0.1), id="mask entries"),
        pytest.param(lambda: symbolic.moments(sp.MatrixSymbol("X", 40, 3), [0] * 40, HALF, 0.1), id="symbols"),
        pytest.param(lambda: symbolic.moments(X, y, HALF, (alpha + p + 1) ** 10**5), id="a power"),
        pytest.param(lambda: symbolic.moments(X, y, HALF, 0.1).mean(10**9), id="k"),
        pytest.param(lambda: symbolic.moments(X, y, HALF, 0.1).mean(10**400), id="k beyond floats"),
        pytest.param(lambda: symbolic.moments(X, y, m.Minibatch(p), alpha).mean(10**4), id="k with symbols"),
        pytest.param(lambda: symbolic.moments(X, y, *CASES["averaged"]).mean(10**5), id="k that varies"),
        pytest.param(lambda: symbolic.moments(*data(13, 11), m.Minibatch(p), alpha).limit(), id="limit with symbols"),
        pytest.param(lambda: symbolic.moments(*data(20, 16), HALF, alpha).limit(), id="state of a symbolic limit"),
        pytest.param(
            lambda: symbolic.moments(
                sp.MatrixSymbol("X", 4, 3), sp.symbols("y:4"), m.Minibatch(p), alpha
            ).second_moment(2),
            id="terms of a matrix",
        ),
        pytest.param(lambda: symbolic.moments(*data(9, 7), HALF, 0.1).mean(k), id="formula in k"),
        pytest.param(lambda: symbolic.moments(*data(12, 6), m.ShuffledEpochs(1), alpha).limit(), id="epoch"),
    ],
)
def test_past_a_limit_the_numeric_route_is_named(ask):
    with pytest.raises(m.LimitError, match=r"numeric\.moments"):
        ask()


def test_long_epochs_and_large_thresholds_name_their_routes():
    with pytest.raises(m.LimitError, match=r"numeric\.simulate"):
        symbolic.moments(*data(30, 2), m.ShuffledEpochs(4), 0.1)
    with pytest.raises(m.LimitError, match=r"numeric\.max_step"):
        threshold(data(20, 17)[0], HALF)


def test_fifty_rows_need_no_enumeration():
    design, _ = data(50, 3)
    gram = sp.Matrix(design.T @ design)
    exact = symbolic.moments(design, LinearModel([1, 2, 3], 2), m.FixedBatch(8), "1/1000")
    assert exact.target_covariance == 4 * gram.inv()
    assert exact.operator(exact.limit()) + exact.source() == exact.limit()
    formulas = symbolic.moments(design, LinearModel([1, 2, 3], 2), m.FixedBatch(8), alpha)
    assert formulas.limit().subs(alpha, sp.Rational(1, 1000)) == exact.limit()


def test_systems_too_long_for_one_call_give_the_same_answer(monkeypatch):
    arguments = [[1, 2, 0], [2, 4, 1], [0, 0, 1], [1, 2, 1]], [1, 0, 2, 5], HALF, "1/50", [1, 1, 1]
    expected = symbolic.moments(*arguments).limit()
    monkeypatch.setattr(elimination, "_is_quick", lambda *_: False)
    assert symbolic.moments(*arguments).limit() == expected


@pytest.mark.parametrize("step", [-1, 1.5, "two", None, sp.Symbol("k", negative=True)])
def test_a_bad_k(step):
    with pytest.raises(m.InputError, match="k must be"):
        symbolic.moments(X, y, HALF, 0.1).mean(step)


@pytest.mark.parametrize("name", ["step-schedule", "keep-schedule"])
def test_a_schedule_has_no_limit(name):
    with pytest.raises(m.NoExactAnswerError, match=r"numeric\.simulate"):
        symbolic.moments(X, y, *CASES[name]).limit()


def test_batches_may_change_between_epochs_but_not_within_one():
    between = symbolic.moments(X, y, lambda k: m.ShuffledEpochs(1 if k < 3 else 3), 0.1)
    shuffled = symbolic.moments(X, y, m.ShuffledEpochs(1), 0.1).second_moment(3)
    assert between.second_moment(4) == symbolic.moments(X, y, m.GradientDescent(), 0.1).operator(shuffled)
    with pytest.raises(m.NoExactAnswerError, match="within an epoch"):
        symbolic.moments(X, y, lambda k: m.ShuffledEpochs(1 + k), 0.1).mean(2)


def test_methods_that_do_not_fit_the_scheme():
    with pytest.raises(m.InputError, match="Averaged"):
        symbolic.moments(X, y, HALF, 0.1).scaled_limit()
    with pytest.raises(m.InputError, match="symmetric"):
        symbolic.moments(X, y, HALF, 0.1).operator([[1, 2], [3, 4]])
    with pytest.raises(m.NoExactAnswerError, match="beta alone"):
        symbolic.moments(X, y, *CASES["heavy-ball"]).source()


def test_stability_needs_numbers():
    with pytest.raises(m.InputError, match="symbols"):
        is_stable(X, HALF, alpha)
    with pytest.raises(m.InputError, match="symbols"):
        threshold(X, m.Minibatch(p))


@pytest.mark.parametrize("scale", [1, sp.exp(1)])
def test_the_entries_of_matrix_symbols_are_symbols(scale):
    design, response = sp.MatrixSymbol("X", 2, 1), sp.MatrixSymbol("y", 2, 1)
    formula = symbolic.moments(scale * design, response, HALF, alpha).second_moment(2)
    values = dict(zip([*design, *response], map(sp.Integer, [1, 2, 3, -1]), strict=True))
    expected = symbolic.moments([[scale], [2 * scale]], [3, -1], HALF, alpha).second_moment(2)
    assert (formula.xreplace(values) - expected).expand().is_zero_matrix
