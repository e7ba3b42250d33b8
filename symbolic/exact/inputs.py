"""A problem's data as exact matrices."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from symbolic.model import LinearModel, Numbers, Problem, StepTracer

from .limits import MAX_ROWS, MAX_STATE, check_count
from .linalg.matrix import Matrix


@dataclass(frozen=True)
class ExactInputs:
    """A problem's design, response and start as exact matrices.

    Everything that a run draws once is in the vector w = (1, noise, beta_0 - E[beta_0]), less the fixed parts.

    Then y = response w and beta_0 = start w, and `spread` is E[w w^T].
    """

    X: Matrix
    response: Matrix
    start: Matrix
    spread: Matrix
    trace: StepTracer

    @classmethod
    def of(cls, problem: Problem) -> ExactInputs:
        X, (n, d) = read_design(problem.X), problem.X.shape
        noisy = isinstance(problem.y, LinearModel)
        noises, starts = n * noisy, d * (problem.start_covariance is not None)
        w = Matrix.identity(1 + noises + starts)
        one, noise, offset = w[:1], w[1 : 1 + noises], w[1 + noises :]
        start, spread = Matrix.of(problem.start.exact) @ one, one.T @ one
        if isinstance(problem.y, LinearModel):
            response = X @ Matrix.of(problem.y.beta_star.exact) @ one + noise
            spread += (noise.T @ noise) * Matrix.of(problem.y.sigma**2)
        else:
            response = Matrix.of(problem.y.exact) @ one
        if problem.start_covariance is not None:
            covariance = problem.start_covariance.exact
            start += offset
            spread += offset.T @ Matrix.of(np.triu(covariance) + np.triu(covariance, 1).T) @ offset
        return cls(X, response, start, spread, problem.trace)

    @classmethod
    def without_data(cls, design: Numbers, trace: StepTracer) -> ExactInputs:
        """Return y = 0 and beta_0 = 0, which is all that stability needs."""
        X = read_design(design)
        return cls(X, Matrix.zeros(X.rows, 1), Matrix.zeros(X.columns, 1), Matrix.identity(1), trace)

    def outer(self, left: Matrix, right: Matrix) -> Matrix:
        """Return E[(left w) (right w)^T]."""
        return left @ (self.spread @ right.T)


def read_design(design: Numbers) -> Matrix:
    """Return X exactly, unless it is too large."""
    check_count(design.shape[0], MAX_ROWS, "rows in X")
    check_count(design.shape[1], MAX_STATE, "columns in X")
    return Matrix.of(design.exact)
