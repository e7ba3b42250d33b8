"""Rules that are written out entry by entry, against the same rules in NumPy."""

from dataclasses import dataclass

import numpy as np
import pytest
import sympy as sp

from numeric import moments, simulate
from numeric.simulation.user_rule import unrolled
from symbolic import model
from tests.numeric.simulation.support import assert_close

X, Y = np.array([[1, 0], [0.5, -1], [1, 2]]), [1, 2, 2]
ONLY_OUTCOME = [[0.5, 0.25], [0, -1]]


@dataclass(frozen=True)
class Own(model.Scheme):
    """Its masks are certain, so two simulators must agree run by run."""

    step: object

    def masks(self, n, d):
        return {"F": model.Finite([ONLY_OUTCOME]), "W": model.Bernoulli(n, 1)}

    def initial(self, beta0):
        return beta0, 2 * beta0

    def update(self, state, X, y, alpha, masks):
        return self.step(*state, alpha * X.T @ masks["W"] @ (y - X @ state[0]), masks["F"])


POLYNOMIAL = {
    "heavy-ball": lambda b, v, g, F: (b + g + v / 2, g + v / 2),
    "swap": lambda b, v, g, F: (v, b),
    "constant": lambda b, v, g, F: (b + g + v, sp.OneMatrix(2, 1)),
    "cubic": lambda b, v, g, F: (b + g - b @ b.T @ b / 100, sp.ZeroMatrix(2, 1)),
    "powers": lambda b, v, g, F: (b + F**3 @ g + (sp.Identity(2) - model.Diag(F)) @ v / 9, F.T @ v),
    "scalars": lambda b, v, g, F: (b + sp.Trace(F) * F[0, 1] * g, sp.HadamardProduct(g, g)),
    "blocks": lambda b, v, g, F: (b + g + v / 7, sp.BlockMatrix([[g[1:, :]], [g[:1, :]]])),
}
OTHER = {
    "tanh": lambda b, v, g, F: (b + g.applyfunc(sp.tanh), v),
    "inverse": lambda b, v, g, F: (b + F.inv() @ g / 9, v),
    "equality": lambda b, v, g, F: (
        b + g + (F @ F).applyfunc(lambda x: sp.Piecewise((1, sp.Eq(x, 0)), (0, True))) @ v,
        v,
    ),
}


@pytest.fixture
def jobs(monkeypatch):
    """The list of what `UnrolledJob.of` returned. Stretches are a few steps long."""
    made, make = [], unrolled.UnrolledJob.of
    monkeypatch.setattr(unrolled.UnrolledJob, "of", lambda *given: made.append(make(*given)) or made[-1])
    monkeypatch.setattr(unrolled, "_STRETCH_ENTRIES", 2000)
    return made


@pytest.mark.parametrize("name", POLYNOMIAL | OTHER)
@pytest.mark.parametrize("varied", [False, True])
def test_every_run_is_that_of_numpy(name, varied, jobs, monkeypatch):
    scheme, y, alpha, at = Own((POLYNOMIAL | OTHER)[name]), Y, 0.05, None
    if varied:
        scheme, y, alpha, at = model.Averaged(scheme, 4), model.LinearModel([1, 2]), lambda k: 1 / (k + 20), [3, 5, 6]
    start = model.RandomStart([1, -1], [[1, 0], [0, 2]])
    options = {"steps": 40, "runs": 70, "beta0": start, "at": at, "keep_runs": True, "cross_moment": True}
    ours = simulate(X, y, scheme, alpha, **options)
    assert bool(jobs[0]) == (name in POLYNOMIAL)
    monkeypatch.setattr(unrolled, "_MAX_OPERATIONS", 0)
    theirs = simulate(X, y, scheme, alpha, **options)
    for field in ("errors", "second_moment", "second_moment_se", "cross_moment", "excess_loss"):
        np.testing.assert_allclose(getattr(ours, field), getattr(theirs, field), rtol=1e-9, atol=1e-12)


@dataclass(frozen=True)
class FourMasks(model.Scheme):
    k: int

    def masks(self, n, d):
        return {
            "noise": model.Normal(d, 1, 0.1 * self.k),
            "rows": model.Bernoulli(n, [0.2, 0.9, 1 / (self.k + 1)]),
            "batch": model.Subset(n, 2),
            "columns": model.Bernoulli(d, (self.k % 3 + 1) / 3),
        }

    def update(self, state, X, y, alpha, masks):
        gradient = masks["columns"] @ X.T @ masks["rows"] @ masks["batch"] @ (y - X @ state[0])
        return (state[0] + alpha * (gradient + masks["noise"]),)


def test_each_mask_has_its_own_law_at_each_step(jobs):
    problem = X, Y, lambda k: FourMasks(k), 0.2
    run, exact = simulate(*problem, steps=8, runs=20_000), moments(*problem)
    assert jobs[0]
    for k in run.k:
        assert_close(run.second_moment[k], run.second_moment_se[k], exact.second_moment(k))
