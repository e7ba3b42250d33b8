"""Users' rules and subclasses, which go through the general engine."""

import dataclasses
from dataclasses import dataclass

import numpy as np
import pytest
import sympy as sp

import numeric
from symbolic import model
from tests.cases import CASES
from tests.enumeration import DropConnect, random_instance
from tests.numeric.analytic.compare import X, Y, assert_close


def disguised(scheme):
    """Return the same rule with a subclass at its core, which gets no fast operator."""
    if not isinstance(scheme, model.Scheme):
        return lambda k: disguised(scheme(k))
    if isinstance(scheme, model.Wrapper):
        return dataclasses.replace(scheme, scheme=disguised(scheme.scheme))
    return type("Disguised", (type(scheme),), {})(**vars(scheme))


def rule(update, **laws):
    """Return the scheme beta ← beta + alpha · update(beta, X, y, *masks)."""

    class Rule(model.Scheme):
        def masks(self, n, d):
            return laws

        def update(self, state, X, y, alpha, masks):
            return (state[0] + alpha * update(state[0], X, y, *masks.values()),)

    return Rule()


def assert_same_moments(first, second, k=3):
    assert_close(first.target, second.target)
    for method in ("mean", "second_moment", "covariance"):
        assert_close(getattr(first, method)(k), getattr(second, method)(k))


@pytest.mark.parametrize("name", [name for name in CASES if not name.startswith(("shuffled", "dropconnect"))])
def test_the_general_engine_agrees_with_the_closed_forms(name):
    (X, _, beta0), (scheme, alpha) = random_instance(seed=1), CASES[name]
    y, start = model.LinearModel([1, 2], 2), model.RandomStart(beta0, [[2, 1], [1, 1]])
    assert_same_moments(
        *(numeric.moments(X, y, each, alpha, start, checked=False) for each in (disguised(scheme), scheme))
    )


def test_a_subclass_with_another_step_gets_no_fast_operator():
    class Doubled(model.Minibatch):
        def update(self, state, X, y, alpha, masks):
            return super().update(state, X, y, 2 * alpha, masks)

    assert numeric.max_step(X, Doubled(0.5)) == pytest.approx(numeric.max_step(X, model.Minibatch(0.5)) / 2, rel=1e-11)


def test_dropconnect_on_one_column_is_row_sampling():
    X, y = np.random.default_rng(0).normal(size=(2, 400, 1))
    ours, theirs = (numeric.moments(X, y, scheme, 1e-3) for scheme in (DropConnect(0.3), model.Minibatch(0.3)))
    assert_same_moments(ours, theirs, k=1000)
    assert_close(ours.limit(), theirs.limit())


def test_dropconnect_has_a_limit_and_a_threshold_on_a_real_size():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(442, 10)), rng.normal(size=442)
    result = numeric.moments(X, y, DropConnect(0.5), 1e-3)
    assert_close(result.operator(result.limit()) + result.source(), result.limit())
    assert result.with_step(result.max_step() * (1 - 1e-4)).gap() == pytest.approx(4e-4, rel=0.2)


@dataclass(frozen=True)
class OwnSubset(model.Subset):
    pass


@dataclass(frozen=True)
class OwnBernoulli(model.Bernoulli):
    pass


@pytest.mark.parametrize(
    ("law", "same"),
    [
        (OwnSubset(3, 2), model.FixedBatch(2)),
        (OwnBernoulli(3, "1/3"), model.Minibatch("1/3")),
        (model.Finite([np.diag(row) for row in 1 - np.eye(3)]), model.FixedBatch(2)),
    ],
)
def test_any_law_serves(law, same):
    own = rule(lambda beta, X, y, W: X.T @ W @ (y - X @ beta), W=law)
    assert_same_moments(numeric.moments(X, Y, own, 0.1), numeric.moments(X, Y, same, 0.1))


def test_additive_noise_has_the_textbook_limit():
    own = rule(lambda beta, X, y, noise: X.T @ (y - X @ beta) + noise, noise=model.Normal(1, 1, sigma=3))
    assert_close(numeric.moments([[2]], [1], own, 0.1).limit(), [[0.09 / (1 - 0.6**2)]])


@pytest.mark.parametrize(
    ("direction", "preconditioner"),
    [
        (lambda X, g: (X.T @ X).inv() @ g, np.linalg.inv([[3, 3], [3, 5]])),
        (lambda X, g: model.Diag(X.T @ X).inv() @ g, np.diag([1 / 3, 1 / 5])),
        (lambda X, g: g / sp.sqrt(sp.Trace(X.T @ X)), np.eye(2) / np.sqrt(8)),
        (lambda X, g: sp.ImmutableMatrix([g[0, 0] + g[1, 0], 2 * g[1, 0]]), [[1, 1], [0, 2]]),
        (lambda X, g: sp.DiagMatrix(X[1:2, :]) @ X[1:, :].T @ X[1:, :] @ g, [[2, 3], [3, 5]]),
    ],
)
def test_the_step_may_hold_inverses_roots_and_single_entries(direction, preconditioner):
    result = numeric.moments(X, Y, rule(lambda beta, X, y: direction(X, X.T @ (y - X @ beta))), 0.1)
    assert_close(result.target + result.mean(1), 0.1 * np.array(preconditioner) @ [5, 6])


@pytest.mark.parametrize("scheme", [model.Minibatch("1/3"), model.Momentum(model.FixedBatch(2), 0.5)])
def test_a_singular_design_has_the_same_answers(scheme):
    X = [[1, 1, 0], [2, 2, 0], [1, 1, 0]]
    ours, theirs = (numeric.moments(X, Y, each, 0.01, [1, 2, 3]) for each in (disguised(scheme), scheme))
    assert_same_moments(ours, theirs)
    assert_close(ours.limit(), theirs.limit())
    assert (ours.rank, ours.max_step()) == (1, pytest.approx(theirs.max_step()))


@pytest.mark.parametrize(
    ("update", "message"),
    [
        (lambda beta, X, y: sp.HadamardProduct(beta, beta), "not affine"),
        (lambda beta, X, y: (X.T @ (y - X @ beta)).applyfunc(sp.sign), "not affine"),
        (lambda beta, X, y: X.T @ y, "no fixed point"),
    ],
)
def test_a_rule_without_exact_moments_is_refused(update, message):
    with pytest.raises(model.NoExactAnswerError, match=f"{message}.*numeric.simulate"):
        numeric.moments(X, Y, rule(update), 0.1).mean(1)


class Anchored(model.Minibatch):
    def initial(self, beta0):
        return beta0, beta0

    def update(self, state, X, y, alpha, masks):
        beta, anchor = state
        return beta + alpha * X.T @ masks["W"] @ (y - X @ beta) + (anchor - beta) / 10, anchor


def test_a_constant_state_is_named_as_a_reason_for_no_limit():
    with pytest.raises(model.NoExactAnswerError, match="constant state"):
        numeric.moments([[1, 0], [1, 1], [2, -3]], [1, 2, 5], Anchored(0.3), 0.03, [1, -2]).limit()
