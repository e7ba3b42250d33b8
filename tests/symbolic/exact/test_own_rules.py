"""Users' rules, judged by calling their `update` on every draw of explicit masks."""

import pytest
import sympy as sp

import symbolic
from symbolic import Diag, LinearModel
from symbolic import model as m
from symbolic.exact import threshold
from tests import own_rules
from tests.own_rules import Rule, one_step

R, Explicit = sp.Rational, sp.ImmutableMatrix
X, y, beta0, alpha = Explicit([[1, -1], [2, 1], [1, 3]]), Explicit([1, -2, 2]), Explicit([2, -1]), R(1, 20)
TURNS = [[[1, 0], [0, 1]], [[0, 2], [-1, "1/2"]]]


def rows(step):
    return Rule(step, W=m.Bernoulli(3, "1/3"))


def gradient(b, X, y, W):
    return X.T @ W @ (X @ b - y)


RULES = {
    "inverse": rows(lambda b, X, y, a, W: b - a * (X.T @ X + a * sp.Identity(2)).I @ gradient(b, X, y, W)),
    "Diag": rows(lambda b, X, y, a, W: b - a * Diag(X.T @ W @ X) @ Diag(X.T @ X).I @ gradient(b, X, y, W)),
    "trace": rows(lambda b, X, y, a, W: b - a * sp.Trace(W) / sp.Trace(X.T @ X) * gradient(b, X, y, W)),
    "state in a trace": rows(lambda b, X, y, a, W: b - a * sp.Trace(b @ y.T @ W @ X) * X.T @ y + X.T @ y - b / 2),
    "entries": rows(lambda b, X, y, a, W: Explicit([b[1, 0] * W[0, 0] / 2 + y[2, 0], a * b[0, 0] * X[2, 1] + 1])),
    "explicit": rows(lambda b, X, y, a, W: b - a * Explicit([[2, 0], [1, 1]]) @ gradient(b, X, y, W)),
    "Hadamard": rows(lambda b, X, y, a, W: b - a * sp.HadamardProduct(Explicit([1, 3]), gradient(b, X, y, W))),
    "row vector": rows(lambda b, X, y, a, W: (b.T - a * (b.T @ X.T - y.T) @ W @ X).T),
    "two steps": rows(lambda b, X, y, a, W: (c := b - a * gradient(b, X, y, W)) - a * gradient(c, X, y, W)),
    "slice": rows(lambda b, X, y, a, W: b - a * X[:2, :].T @ W[1:, 1:] @ (X[:2, :] @ b - y[:2, :])),
    "root": rows(lambda b, X, y, a, W: b - a / sp.sqrt(sp.Trace(X.T @ X)) * gradient(b, X, y, W)),
    "determinant": rows(lambda b, X, y, a, W: b - a * sp.Determinant(X.T @ W @ X) / 99 * gradient(b, X, y, W)),
    "own symbol": rows(lambda b, X, y, a, W: b - a * sp.Symbol("s") * gradient(b, X, y, W)),
    "power": Rule(lambda b, X, y, a, W: b - a * gradient(b, X, y, W**2), W=m.Multinomial(3, 2)),
    "finite": Rule(lambda b, X, y, a, F: b - a * F @ X.T @ (X @ b - y), F=m.Finite(TURNS, ["3/4", "1/4"])),
    **own_rules.RULES,
}


@pytest.mark.parametrize("name", RULES)
def test_one_step_equals_the_sum_over_all_draws(name):
    rule = RULES[name]
    mean, covariance = one_step(rule, X, y, alpha, beta0)
    exact = symbolic.moments(X, y, rule, alpha, beta0)
    assert (exact.mean(1) + exact.target - mean).applyfunc(sp.cancel) == sp.zeros(2, 1)
    assert exact.covariance(1).expand() == covariance.expand()


def test_added_normal_noise_has_the_variance_of_an_autoregression():
    s, a = sp.symbols("s a", positive=True)
    rule = Rule(lambda b, X, y, a, Z: b - a * X.T @ (X @ b - y) + Z, Z=m.Normal(1, 1, s))
    assert sp.cancel(symbolic.moments([[2]], [1], rule, a).limit()[0] - s**2 / (1 - (1 - 4 * a) ** 2)) == 0


def test_a_rule_may_have_its_own_state():
    class Lagged(m.Minibatch):
        def initial(self, beta0):
            return beta0, 1 * beta0 + 0 * beta0 + sp.ZeroMatrix(*beta0.shape), 2 * beta0

        def update(self, state, X, y, alpha, masks):
            beta, previous, _ = state
            return super().update((beta,), X, y, alpha, masks)[0] + (beta - previous) / 3, beta, beta

    ours, built_in = Lagged("1/3"), m.Momentum(m.Minibatch("1/3"), "1/3")
    first, second = (symbolic.moments(X, LinearModel([1, 2]), scheme, alpha, beta0) for scheme in (ours, built_in))
    assert first.second_moment(4) == second.second_moment(4)
    assert first.limit() == second.limit()
    assert threshold(X, ours) == threshold(X, built_in)


def test_a_rule_that_was_changed_is_traced_again():
    rule = rows(lambda b, X, y, a, W: b - a * gradient(b, X, y, W))
    before = threshold([[1], [1], [2]], m.WeightDecay(rule, 0))
    rule.step = lambda b, X, y, a, W: b - 2 * a * gradient(b, X, y, W)
    assert 2 * threshold([[1], [1], [2]], m.WeightDecay(rule, 0)).rational == before.rational


def test_thresholds_of_rules_that_are_always_or_never_stable():
    implicit = Rule(lambda b, X, y, a: (sp.Identity(2) + a * X.T @ X).I @ (b + a * X.T @ y))
    assert not threshold(X, implicit).is_finite
    assert threshold(X, rows(lambda b, X, y, a, W: b + a * gradient(b, X, y, W))) == 0


@pytest.mark.parametrize(
    "step",
    [
        lambda b, X, y, a, W: b - a * b @ b.T @ b,
        lambda b, X, y, a, W: b - a * gradient(b, X, y, W).applyfunc(sp.sign),
        lambda b, X, y, a, W: b - a * gradient(b, X, y, W) / sp.sqrt(sp.Trace(b @ b.T)),
        lambda b, X, y, a, W: b - a * symbolic.PseudoInverse(W @ X) @ Diag(y @ y.T) @ X @ b,
        lambda b, X, y, a, W: b - a * gradient(b, X, y, Diag(y @ y.T)),
        lambda b, X, y, a, W: Explicit([sp.Piecewise((b[0, 0], b[0, 0] > 0), (0, True)), b[1, 0]]),
    ],
)
def test_a_rule_that_is_not_affine_points_to_simulate(step):
    with pytest.raises(m.NoExactAnswerError, match=r"numeric\.simulate"):
        symbolic.moments(X, LinearModel([1, 2]), rows(step), alpha)


def test_a_random_walk_along_the_kernel_has_no_limit():
    for step in (lambda b, X, y, a, Z: b + Z, lambda b, X, y, a, Z: b + Z @ b):
        exact = symbolic.moments([[1]], [1], Rule(step, Z=m.Normal(1, 1)), alpha, [1])
        assert exact.second_moment(1) == sp.ones(1)
        with pytest.raises(m.NoExactAnswerError, match="second_moment"):
            exact.limit()
