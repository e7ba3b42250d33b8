"""The problem on which the report compares the routes. It is small, and has no symmetry to hide a fault behind."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp

from symbolic import model

X = sp.Matrix([[2, 1], [-1, 2], [1, 2]])
Y = sp.Matrix([3, -1, 4])
NOISY = model.LinearModel([2, 1])
START = sp.Matrix([-1, 2])
P = sp.Rational(3, 4)
ALPHA = sp.Rational(1, 8)
K = 2
"""The step at which moments are shown; early, so that their fractions are short."""

THESIS_SCHEMES: dict[str, model.Scheme] = {
    "Gradient descent": model.GradientDescent(),
    "Dropout": model.Dropout(P),
    "Simplified dropout": model.SimplifiedDropout(P),
    "Minibatches": model.Minibatch(P),
}

OTHER_SCHEMES: dict[str, tuple[object, object]] = {
    "Dropout with minibatches": (model.DropoutMinibatch(P, "2/3"), ALPHA),
    "A probability for each row": (model.Minibatch(["1/2", "2/3", "3/4"]), ALPHA),
    "Batches of 2": (model.FixedBatch(2), ALPHA),
    "Batches of 2 with replacement": (model.FixedBatch(2, replace=True), ALPHA / 2),
    "Shuffled epochs": (model.ShuffledEpochs(2), ALPHA),
    "Importance sampling": (model.SingleRow("norm", "unbiased"), ALPHA / 2),
    "Kaczmarz": (model.SingleRow("norm", "norm"), 1),
    "Coordinate descent": (model.SingleColumn("norm", "norm"), "1/2"),
    "Weight decay": (model.WeightDecay(model.Minibatch(P), "1/2"), ALPHA),
    "Heavy ball": (model.Momentum(model.Minibatch(P), "1/3"), ALPHA / 2),
    "Nesterov": (model.Momentum(model.Dropout(P), "1/3", nesterov=True), ALPHA / 2),
    "Averaging": (model.Averaged(model.Minibatch(P)), ALPHA),
    "A falling step": (model.Minibatch(P), lambda k: ALPHA / (k + 1)),
    "A rising keep probability": (lambda k: model.Dropout(sp.Rational(k + 1, k + 2)), ALPHA),
}


@dataclass(frozen=True)
class RunCounts:
    """How many runs each simulation in the chapter on the three routes has."""

    headline: int
    others: int
    study: tuple[int, ...]
    """The sample sizes of the study of the error."""
    repeats: int
    """The simulations at each of them."""


FULL = RunCounts(headline=10**7, others=10**5, study=(10**2, 10**3, 10**4, 10**5, 10**6), repeats=40)
QUICK = RunCounts(headline=10**4, others=2000, study=(10**2, 10**3), repeats=3)
