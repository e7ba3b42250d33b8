"""E[DAD] and the averaged losses by the three routes."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

import numeric
import symbolic
from numeric.analytic.results import Moments
from symbolic.model import Bernoulli, Dropout, Floats, Mask, Minibatch, RandomStart, Scheme, SimplifiedDropout
from verify.agreement.judging import ACCURACY, as_floats
from verify.agreement.outcomes import Used, outcomes
from verify.agreement.rows import Row, reconciled
from verify.agreement.rule import judge_values


def expectation_rows(
    X: sp.Matrix, y: sp.Matrix, beta: sp.Matrix, p: sp.Rational, *, runs: int, seed: int, false_alarm: float
) -> list[Row]:
    """Return E[D G D] for G = X^T X, E|y - X D beta|^2 and E|W (y - X beta)|^2; D and W keep with probability p."""
    (n, d), G, residual = X.shape, X.T * X, y - X * beta
    D, W = Mask(d, p), Mask(n, p, "W")
    design, response, point = as_floats(X), as_floats(y).ravel(), as_floats(beta).ravel()

    def masked(scheme: Callable[[sp.Expr], Scheme], size: int, start: object) -> Moments:
        # With X = I, y = 0 and alpha = 1, one step erases the entries that are drawn, so e_1 is the masked start.
        return numeric.moments(np.eye(size), np.zeros(size), scheme(1 - p), 1, start)

    def row(
        name: str,
        derived: sp.Basic,
        computed: ArrayLike,
        expression: sp.MatrixExpr,
        mask: Mask,
        value: Callable[[Floats], ArrayLike],
    ) -> Row:
        estimate = numeric.estimate(expression, runs=runs, seed=seed)
        [draws] = outcomes([Bernoulli(int(mask.rows), p)], Used())
        values = np.array([np.atleast_2d(value(kept)) for kept in draws.draws[0]])
        variance = np.average((values - np.average(values, 0, draws.probabilities)) ** 2, 0, draws.probabilities)
        fractions = sp.Matrix(derived if derived.is_Matrix else [derived])
        by_symbolic, by_numeric = (
            judge_values(name, estimate.mean, estimate.se, exact, runs=runs, variance=variance, false_alarm=rate)
            for exact in (as_floats(fractions), np.atleast_2d(computed))
        )
        return reconciled(fractions, by_symbolic, by_numeric, ACCURACY * np.abs(values).max())

    rate, gram, thinned = false_alarm / 3, design.T @ design, masked(SimplifiedDropout, d, beta)
    dropout_error, batch_error = sp.MatAdd(sp.ImmutableMatrix(y), -X * D * beta), W * residual
    return [
        row(
            "E[DAD]",
            symbolic.expectation(D * G * D),
            masked(SimplifiedDropout, d, RandomStart(np.zeros(d), G)).second_moment(1),
            D * G * D,
            D,
            lambda kept: np.outer(kept, kept) * gram,
        ),
        row(
            "averaged loss of dropout",
            symbolic.averaged_loss(X, y, Dropout(p), beta),
            response @ (response - 2 * design @ thinned.mean(1)) + np.trace(gram @ thinned.second_moment(1)),
            dropout_error.T * dropout_error,
            D,
            lambda kept: np.sum((response - design @ (kept * point)) ** 2),
        ),
        row(
            "averaged loss of minibatches",
            symbolic.averaged_loss(X, y, Minibatch(p), beta),
            np.trace(masked(Minibatch, n, residual).second_moment(1)),
            batch_error.T * batch_error,
            W,
            lambda kept: np.sum((kept * (response - design @ point)) ** 2),
        ),
    ]
