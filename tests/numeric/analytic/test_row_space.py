"""The solver with one unknown per row, against the dense solve on the entries."""

import numpy as np
import pytest

import numeric
from numeric.analytic.linalg import krylov
from numeric.analytic.solvers import row_space, stationary
from symbolic import model
from tests.numeric.analytic.compare import assert_close

N, D = 40, 9
SCHEMES = [
    model.Minibatch(0.3),
    model.Minibatch(list(np.linspace(0.1, 1, N))),
    model.FixedBatch(3),
    model.FixedBatch(5, replace=True),
    model.WeightDecay(model.SingleRow("norm", "unbiased"), 0.5),
    model.WeightDecay(model.Minibatch(0.6), 2),
]


def designs():
    X = np.random.default_rng(1).normal(size=(N, D))
    return {
        "plain": X,
        "graded-columns": X * np.geomspace(1, 300, D),
        "graded-rows": X * np.geomspace(1e-3, 1, N)[:, None],
        "huge": X * 1e40,
        "alike": X + 5,
        "dependent": np.column_stack([X[:, 1:], X[:, 1] - X[:, 2]]),
    }


def both_ways(ask, monkeypatch):
    """Return the answer by rows, which must have been found that way, and the dense one."""
    dense, solved, solve = ask(), [], row_space.RowSolver._spread_solution
    monkeypatch.setattr(row_space, "_LEAST_SIZE", 1)
    monkeypatch.setattr(row_space, "_CHUNK_ENTRIES", 1)
    monkeypatch.setattr(stationary, "is_small", lambda system: False)
    monkeypatch.setattr(row_space.RowSolver, "_spread_solution", lambda *a: solved.append(solve(*a)) or solved[-1])
    by_rows = ask()
    assert solved
    return by_rows, dense


@pytest.mark.parametrize("name", designs())
@pytest.mark.parametrize("scheme", SCHEMES, ids=lambda scheme: str(scheme)[:30])
@pytest.mark.parametrize("share", [0.01, 0.999])
def test_the_limit_and_the_gap(name, scheme, share, monkeypatch):
    X, y = designs()[name], np.cos(np.arange(N))
    alpha = share * numeric.max_step(X, scheme)

    def ask():
        result = numeric.moments(X, y, scheme, alpha, checked=False)
        return result.limit(), result.gap()

    for by_rows, dense in zip(*both_ways(ask, monkeypatch), strict=True):
        assert_close(by_rows, dense, 1e-8)


@pytest.mark.parametrize("scheme", SCHEMES[:3], ids=lambda scheme: str(scheme)[:30])
def test_over_the_noise_with_rows_of_zeros(scheme, monkeypatch):
    X, y = designs()["plain"] * (np.arange(N) % 7 > 0)[:, None], model.LinearModel(np.arange(D), 2)
    alpha = 0.7 * numeric.max_step(X, scheme)
    assert_close(*both_ways(lambda: numeric.moments(X, y, scheme, alpha, checked=False).limit(), monkeypatch))


def test_a_stall_is_handed_to_the_solver_on_entries(monkeypatch):
    def stall(*_):
        raise krylov.Stalled

    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 50)), rng.normal(size=200)
    limit = numeric.moments(X, y, model.Minibatch(0.3), 0.005).limit()
    monkeypatch.setattr(row_space.RowSolver, "_spread_solution", stall)
    assert_close(numeric.moments(X, y, model.Minibatch(0.3), 0.005).limit(), limit)


@pytest.mark.parametrize("scheme", SCHEMES, ids=lambda scheme: str(scheme)[:30])
@pytest.mark.parametrize("X", [np.ones((N, 1)), np.tile(np.eye(4), (10, 1)), designs()["alike"]], ids=["1", "4", "9"])
def test_the_quick_bound_passes_no_unstable_step(X, scheme):
    """Rows of one length make the bound an equality."""
    threshold = numeric.max_step(X, scheme)
    with pytest.raises(model.UnstableStepError):
        numeric.moments(X, np.cos(np.arange(N)), scheme, 1.001 * threshold).limit()
