"""The response and the start, as linear functions of one short random vector.

That vector is w = (1, the noise along a few orthonormal directions, beta_0 − E[beta_0]). A quantity that is linear in w
is held as the matrix of its coefficients, with one column per entry of w, so that its first column is its mean.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from numeric.analytic.linalg.arithmetic import Arithmetic
from numeric.analytic.linalg.arrays import Array, dot, row_products
from numeric.analytic.linalg.design import Design
from symbolic.model import LinearModel, Problem

Directions = Callable[[int], Array]
"""A block of the rows of orthonormal columns that span all the noise that reaches the mean of the iterates."""


class Inputs:
    """The response y and the start beta_0 of a problem, as linear functions of the random vector w."""

    def __init__(
        self,
        arithmetic: Arithmetic,
        design: Design,
        X: Callable[[int], Array],
        problem: Problem,
        directions: Callable[[], Directions],
    ) -> None:
        self.arithmetic, self._design, self._X, self._y = arithmetic, design, X, problem.y
        self.beta_star = self.directions = None
        if isinstance(problem.y, LinearModel):
            self.beta_star = arithmetic.array(problem.y.beta_star)
            self.sigma = arithmetic.number(problem.y.sigma, "sigma")
            self.directions = directions() if self.sigma != 0 else None
        self.response_columns = 1 + (self.directions(0).shape[1] if self.directions else 0)
        self.has_orthogonal_noise = self.directions is not None and self.response_columns <= design.n
        """Whether there is noise outside the directions. It is independent of w, so only its variance matters."""
        self.columns = self.response_columns + (0 if problem.start_covariance is None else design.d)
        self.moment = arithmetic.eye(self.columns)
        """E[w wᵀ]."""
        self.start = arithmetic.zeros(design.d, self.columns)
        self.start[:, 0] = arithmetic.array(problem.start)
        if problem.start_covariance is not None:
            covariance, first = arithmetic.array(problem.start_covariance), self.response_columns
            self.moment[first:, first:] = (covariance + covariance.T) / 2
            self.start[:, first:] = arithmetic.eye(design.d)

    def response(self, block: int) -> Array:
        """Return the leading columns of y for a block of rows; y does not depend on the start."""
        if not isinstance(self._y, LinearModel):
            return self.arithmetic.array(self._y, self._design.rows(block))[:, None]
        signal = (self._X(block) @ self.beta_star)[:, None]
        return np.hstack([signal, self.directions(block) * self.sigma]) if self.directions else signal

    def full_response(self, block: int) -> Array:
        return self.padded(self.response(block))

    def padded(self, leading: Array) -> Array:
        """Return all columns of a quantity whose later ones are zero."""
        missing = self.columns - leading.shape[1]
        return np.hstack([leading, self.arithmetic.zeros(len(leading), missing)]) if missing else leading

    def orthogonal_variance(self, block: int) -> Array:
        """Return the variance, row by row, of the noise outside the directions."""
        assert self.directions is not None
        directions = self.directions(block)
        return (1 - row_products(directions, directions)) * self.sigma * self.sigma

    def squares(self, residual: Array, block: int) -> Array:
        """Return E[r_i²] for a block of residuals, with the noise outside the directions."""
        squares = row_products(dot(residual, self.moment), residual)
        return squares + self.orthogonal_variance(block) if self.has_orthogonal_noise else squares

    def product(self, a: Array, b: Array) -> Array:
        """Return E[a bᵀ]."""
        return dot(a if self.columns == self.response_columns else dot(a, self.moment), b.T)

    def covariance(self, a: Array) -> Array:
        return (
            dot(dot(a[:, 1:], self.moment[1:, 1:]), a[:, 1:].T)
            if self.columns > 1
            else self.arithmetic.zeros(len(a), len(a))
        )

    def joint(self, second: Array, coefficients: Array, constant: bool = True) -> Array:
        """Return the second moment of (z, w), from E[z zᵀ] and E[z | w]; without `constant`, leave out E[w wᵀ]."""
        size = second.shape[-1]
        joint = self.arithmetic.zeros(*second.shape[:-2], size + self.columns, size + self.columns)
        cross = coefficients if self.columns == self.response_columns else coefficients @ self.moment
        joint[..., :size, :size], joint[..., :size, size:], joint[..., size:, :size] = second, cross, cross.mT
        if constant:
            joint[..., size:, size:] = self.moment
        return joint
