"""Rules with an inner loop, and rules that are no polynomial in their masks, with their judge."""

import itertools
import math

import sympy as sp

from symbolic import PseudoInverse
from symbolic import model as m
from tests.enumeration import outcomes


class Rule(m.Scheme):
    """beta ← step(beta, X, y, alpha, **masks)."""

    def __init__(self, step, **laws):
        self.step, self.laws = step, laws

    def masks(self, n, d):
        return self.laws

    def update(self, state, X, y, alpha, masks):
        return (self.step(state[0], X, y, alpha, **masks),)


class LocalSGD(m.Scheme):
    """Each worker takes some steps of a sampling of rows from the shared beta, and then they average."""

    def __init__(self, law, workers=2, steps=3):
        self.law, self.workers, self.steps = law, workers, steps

    def masks(self, n, d):
        return {f"W{worker}_{step}": self.law(n) for worker in range(self.workers) for step in range(self.steps)}

    def update(self, state, X, y, alpha, masks):
        ends = []
        for worker in range(self.workers):
            (beta,) = state
            for step in range(self.steps):
                beta = descent(beta, X, y, alpha, masks[f"W{worker}_{step}"])
            ends.append(beta)
        return (sum(ends[1:], ends[0]) / self.workers,)


def descent(b, X, y, a, W):
    return b + a * X.T @ W @ (y - X @ b)


def kaczmarz(b, X, y, a, W):
    return b + a * PseudoInverse(W @ X) @ W @ (y - X @ b)


def mean_gradient(b, X, y, a, W):
    return descent(b, X, y, a * sp.Piecewise((1 / sp.Trace(W), sp.Trace(W) > 0), (0, True)), W)


KEPT, PAIR, ONE_ROW = m.Bernoulli(3, "1/3"), m.Subset(3, 2), m.OneOf(["1/6", "1/3", "1/2"], [1, 2, "1/2"])
COLUMNS, SIGNS = m.Bernoulli(2, "2/3"), m.Finite([[[1], [0]], [[-1], [2]]], ["2/3", "1/3"])
RULES = {
    "block Kaczmarz": Rule(kaczmarz, W=KEPT),
    "Kaczmarz by rows": Rule(lambda b, X, y, a, W: descent(b, X, y, a, W @ PseudoInverse(W @ X @ X.T @ W) @ W), W=PAIR),
    "Newton": Rule(
        lambda b, X, y, a, W: b + a * PseudoInverse(X.T @ W @ X) @ X.T @ W @ (y - X @ b), W=m.Multinomial(3, 2)
    ),
    "block coordinates": Rule(lambda b, X, y, a, D: b + a * PseudoInverse(X @ D) @ (y - X @ b), D=COLUMNS),
    "implicit": Rule(lambda b, X, y, a, W: (sp.Identity(2) + a * X.T @ W @ X).I @ (b + a * X.T @ W @ y), W=KEPT),
    "normalised": Rule(lambda b, X, y, a, W: descent(b, X, y, a / sp.Trace(X.T @ W @ X), W), W=ONE_ROW),
    "mean gradient": Rule(mean_gradient, W=KEPT),
    "maximum": Rule(lambda b, X, y, a, W: descent(b, X, y, a / sp.Max(1, sp.Trace(W)), W), W=KEPT),
    "two projections": Rule(lambda b, X, y, a, V, W: kaczmarz(kaczmarz(b, X, y, a, V), X, y, a, W), V=ONE_ROW, W=PAIR),
    "projection and noise": Rule(lambda b, X, y, a, W, z: kaczmarz(b, X, y, a, W) + a * z, W=PAIR, z=SIGNS),
    "two workers": LocalSGD(lambda n: m.Finite([sp.diag(1, 1, 0), sp.diag(0, 1, 2)]), steps=2),
    "one batch thrice": Rule(
        lambda b, X, y, a, W: descent(descent(descent(b, X, y, a, W), X, y, a, W), X, y, a, W), W=KEPT
    ),
    "extragradient": Rule(
        lambda b, X, y, a, V, W, D: b + a * D @ X.T @ W @ (y - X @ descent(b, X, y, a, V)), V=PAIR, W=PAIR, D=COLUMNS
    ),
    "a mask used twice, around another": Rule(
        lambda b, X, y, a, V, W: descent(descent(descent(b, X, y, a, V), X, y, a, W), X, y, a, V), V=ONE_ROW, W=PAIR
    ),
}


def draws(law):
    if isinstance(law, m.Finite):
        return [
            (p, sp.ImmutableMatrix(draw.exact)) for p, draw in zip(law.probabilities.exact, law.outcomes, strict=True)
        ]
    return [(sp.Rational(p), sp.ImmutableMatrix(sp.diag(*draw))) for p, draw in outcomes(law)]


def one_step(rule, X, y, alpha, beta):
    """Return the mean and the covariance of the next beta, by calling `update` on every draw of explicit masks."""
    X, y, beta = map(sp.ImmutableMatrix, (X, y, beta))
    laws, ends = rule.masks(*X.shape), []
    for joint in itertools.product(*map(draws, laws.values())):
        [end] = rule.update((beta,), X, y, alpha, {name: draw for name, (_, draw) in zip(laws, joint, strict=True)})
        ends.append((math.prod(p for p, _ in joint), sp.Matrix(end.doit())))
    mean = sum((p * end for p, end in ends), sp.zeros(X.cols, 1))
    return mean, sum((p * (end - mean) * (end - mean).T for p, end in ends), sp.zeros(X.cols))
