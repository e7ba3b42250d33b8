"""Rules with a pseudo-inverse or an inner loop, against plain NumPy and the numeric route."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest

from numeric import moments, simulate
from numeric.simulation.user_rule import batched
from symbolic import model
from tests.numeric.simulation.support import assert_close
from tests.own_rules import RULES, LocalSGD

# The last two rows are parallel, so some blocks of two have rank one.
X, y = np.array([[1.0, 0, 2], [1, 1, 0], [1, 2, -1], [0.3, 0.6, -0.3]]), np.array([1.0, 2, 2, -1])


@dataclass(frozen=True)
class BlockKaczmarz(model.Scheme):
    form: str

    def masks(self, n, d):
        return {"W": model.Bernoulli(n, "1/2")}

    def update(self, state, X, y, alpha, masks):
        (beta,), W, pinv = state, masks["W"], model.PseudoInverse
        inverse = {"design": pinv(W @ X) @ pinv(W), "rows": X.T @ pinv(W @ X @ X.T @ W)}[self.form]
        return (beta + alpha * inverse @ W @ (y - X @ beta),)


@pytest.mark.parametrize("form", ["design", "rows"])
def test_block_kaczmarz(form):
    masks, betas = [np.diag(kept) for kept in itertools.product((0, 1), repeat=4)], [np.zeros(3)]
    for _ in range(2):
        betas = [beta + 0.5 * np.linalg.pinv(W @ X, rtol=1e-12) @ W @ (y - X @ beta) for beta in betas for W in masks]
    run = simulate(X, y, BlockKaczmarz(form), 0.5, steps=2, runs=4000)
    errors = np.array(betas) - run.target
    assert_close(run.mean[-1], run.mean_se[-1], errors.mean(axis=0))
    assert_close(run.second_moment[-1], run.second_moment_se[-1], errors.T @ errors / len(errors))


def test_a_run_that_overflowed_leaves_the_pseudo_inverses_of_the_others_alone():
    inverses = batched.pseudo_inverse(np.stack([X, np.full(X.shape, np.inf), 0 * X], axis=-1))
    np.testing.assert_allclose(inverses[..., 0], np.linalg.pinv(X), atol=1e-14)
    assert np.isnan(inverses[..., 1]).all()
    assert not inverses[..., 2].any()


@pytest.mark.parametrize("name", RULES)
def test_rules_beyond_polynomials_agree_with_the_numeric_route(name):
    problem = [[1, 0], [1, 1], [2, 2]], [1, 2, 2], RULES[name], 0.1
    run, exact = simulate(*problem, steps=3, runs=4000, beta0=[1, -1]), moments(*problem, [1, -1])
    assert_close(run.mean[-1], run.mean_se[-1], exact.mean(3))
    assert_close(run.second_moment[-1], run.second_moment_se[-1], exact.second_moment(3))


def test_local_sgd_averages_two_independent_walks():
    single = simulate(X, y, model.Minibatch("1/2"), 0.1, steps=3, runs=10**6)
    run, mean = simulate(X, y, LocalSGD(lambda n: model.Bernoulli(n, "1/2")), 0.1, steps=1, runs=10**4), single.mean[-1]
    assert_close(run.mean[-1], run.mean_se[-1], mean)
    assert_close(run.second_moment[-1], run.second_moment_se[-1], (single.second_moment[-1] + np.outer(mean, mean)) / 2)
