"""Steps that are repeated in the same memory, against steps that are each evaluated afresh."""

from dataclasses import dataclass

import numpy as np
import pytest
import sympy as sp

from numeric import moments, simulate
from numeric.simulation.user_rule import batched, player
from numeric.simulation.user_rule.step_formula import StepFormula
from symbolic import model
from tests.numeric.simulation.support import assert_close

X, Y = np.array([[1, 0], [0.5, -1], [1, 2]]), [1, 2, 2]
ONLY_OUTCOME = [[0.5, 0.25], [0, -1]]


@dataclass(frozen=True)
class Own(model.Scheme):
    """Its masks are certain, so each run follows from its start."""

    step: object

    def masks(self, n, d):
        return {"F": model.Finite([ONLY_OUTCOME]), "W": model.Bernoulli(n, 1)}

    def initial(self, beta0):
        return beta0, 2 * beta0

    def update(self, state, X, y, alpha, masks):
        return self.step(*state, alpha * X.T @ masks["W"] @ (y - X @ state[0]), masks["F"])


STEPS = {
    "heavy-ball": lambda b, v, g, F: (b + g + v / 2, g + v / 2),
    "swap": lambda b, v, g, F: (v, b),
    "constant": lambda b, v, g, F: (b + g + v, sp.OneMatrix(2, 1)),
    "cubic": lambda b, v, g, F: (b + g - b @ b.T @ b / 100, sp.ZeroMatrix(2, 1)),
    "powers": lambda b, v, g, F: (b + F**3 @ g + (sp.Identity(2) - model.Diag(F)) @ v / 9, F.T @ v),
    "scalars": lambda b, v, g, F: (b + sp.Trace(F) * F[0, 1] * g, sp.HadamardProduct(g, g)),
    "blocks": lambda b, v, g, F: (b + g + v / 7, sp.BlockMatrix([[g[1:, :]], [g[:1, :]]])),
    "tanh": lambda b, v, g, F: (b + g.applyfunc(sp.tanh), v),
    "inverse": lambda b, v, g, F: (b + F.inv() @ g / 9, v),
    "equality": lambda b, v, g, F: (
        b + g + (F @ F).applyfunc(lambda x: sp.Piecewise((1, sp.Eq(x, 0)), (0, True))) @ v,
        v,
    ),
}


@pytest.mark.parametrize("name", STEPS)
@pytest.mark.parametrize("runs", [3, 70])
def test_every_run_is_that_of_fresh_evaluations(name, runs):
    scheme, start = Own(STEPS[name]), model.RandomStart([1, -1], [[1, 0], [0, 2]])
    # Least squares as the target spares the search for that of each rule.
    run = simulate(X, Y, lambda k: scheme, lambda k: 1 / (k + 20), steps=6, runs=runs, beta0=start, keep_runs=True)
    formula, betas = StepFormula.of(model.trace_step(scheme, 3, 2)), run.errors + run.target
    state, masks = formula.first_state(betas[0].T[:, None]), (np.array(ONLY_OUTCOME)[..., None], np.ones((3, 1, 1)))
    for k in range(6):
        data = X[..., None], np.reshape(Y, (3, 1, 1)), np.full((1, 1, 1), 1 / (k + 20))
        state = formula.program().tape.evaluate(*data, *state, *masks)
        np.testing.assert_allclose(betas[k + 1], state[0][:, 0].T, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(("rows", "inner", "columns"), [(1, 1, 1), (2, 3, 5), (7, 131, 3), (9, 64, 1)])
@pytest.mark.parametrize(("left_runs", "right_runs"), [(1, 128), (128, 1), (128, 128)])
def test_compiled_products_are_those_of_numpy(rows, inner, columns, left_runs, right_runs):
    rng = np.random.default_rng(rows)
    left, right = (
        rng.normal(size=(inner, rows, left_runs)).swapaxes(0, 1),
        rng.normal(size=(inner, columns, right_runs)),
    )
    out = np.full((rows, columns, 128), np.nan)
    player.call_into(out, batched.product, [left, right])()
    np.testing.assert_allclose(out, np.einsum("ij...,jk...->ik...", left, right), atol=1e-12)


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


def test_each_mask_has_its_own_law_at_each_step():
    problem = X, Y, lambda k: FourMasks(k), 0.2
    run, exact = simulate(*problem, steps=8, runs=20_000), moments(*problem)
    for k in run.k:
        assert_close(run.second_moment[k], run.second_moment_se[k], exact.second_moment(k))
