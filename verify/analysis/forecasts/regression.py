"""What holds for a design whatever the scheme: its weighted rows, its start and its least-squares fit."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

import numeric
from numeric.analytic import Moments
from symbolic import model as m
from symbolic.model import Floats
from verify.analysis.conventions import Library
from verify.analysis.design import PreparedDesign

_Answer = TypeVar("_Answer")

_ROUNDING = 1e-14
"""Residuals under this part of the predictions' terms are the rounding of the data."""
_ALWAYS_CHECKED = 5000
"""The entries of X up to which every figure has its digits checked."""
_SAFE_CONDITION = 1e9
"""Of X with columns of length 1. Below it, rounding in float64 moves the fit's predictions by under 10⁻⁶ residuals."""


class Regression:
    """A least-squares problem with its start. Sample weights w are held as rows that are scaled by √w."""

    def __init__(self, design: PreparedDesign, like: Library | None, unanswered: list[str]) -> None:
        self.design, self.like = design, like
        self.unanswered = unanswered
        """Why questions that the analysis can do without got no answer."""
        self.X, self.y = design.X, design.y
        self.weights = np.ones(design.n) if design.weights is None else design.weights
        if design.weights is not None:
            roots = np.sqrt(design.weights)
            self.X, self.y = m.Numbers(self.X.floats * roots[:, None], "X", 2), m.Numbers(self.y.floats * roots, "y", 1)
        if not self.X.floats.any():
            raise m.InputError(
                "Every feature is zero, so no step changes anything. Choose others, or add an intercept."
            )
        self.start = np.zeros(design.d) if like else design.start
        # nn.Linear draws its weights and its bias uniformly from ±1/√(number of inputs).
        self.start_variance = 1 / (3 * len(design.features)) if like == "torch" and design.features else 0.0

    def standardized(self) -> Regression:
        return Regression(self.design.standardized(), self.like, self.unanswered)

    def without(self, rows: NDArray[np.intp]) -> Regression:
        design, kept = self.design, np.delete(np.arange(self.design.n), rows)
        X, y = m.Numbers(design.X.floats[kept], "X", 2), m.Numbers(design.y.floats[kept], "y", 1)
        weights = None if design.weights is None else design.weights[kept]
        fewer = replace(design, X=X, y=y, is_exact=False, places=design.places[kept], weights=weights)
        return Regression(fewer, self.like, self.unanswered)

    def optional(self, answer: Callable[[], _Answer]) -> _Answer | None:
        """Return the answer, or None with a record of the reason if the numeric route has none."""
        try:
            return answer()
        except (m.NoExactAnswerError, m.LimitError, m.PrecisionError) as error:
            self.unanswered.append(str(error))
            return None

    @cached_property
    def beta0(self) -> Floats | m.RandomStart:
        if not self.start_variance:
            return self.start
        return m.RandomStart(self.start, self.start_variance * np.eye(self.design.d))

    @cached_property
    def unchecked(self) -> Moments:
        """Gradient descent in plain float64, for what would take minutes in the precision that checks call for."""
        return numeric.moments(self.X, self.y, m.GradientDescent(), 1, self.beta0, checked=False)

    @cached_property
    def least_squares(self) -> Moments:
        """Gradient descent, with its digits checked unless the table is large and float64 is sure to do."""
        if self.X.floats.size > _ALWAYS_CHECKED and not self.design.is_exact:
            lengths = np.linalg.norm(self.factor, axis=0)
            values = linalg.svdvals(self.factor / np.where(lengths > 0, lengths, 1))
            if values[0] < _SAFE_CONDITION * values[self.unchecked.rank - 1]:
                return self.unchecked
        return numeric.moments(self.X, self.y, m.GradientDescent(), 1, self.beta0)

    @cached_property
    def factor(self) -> Floats:
        """A matrix with at most d rows and the Gram matrix of X."""
        factor: Floats = np.empty((0, self.design.d))
        for rows in np.array_split(self.X.floats, self.design.n // max(20 * self.design.d, 1000) + 1):
            factor = np.asarray(np.linalg.qr(np.vstack([factor, rows]), mode="r"))
        return factor

    @cached_property
    def kernel(self) -> Floats:
        """Orthonormal columns for the coefficients that the data leave open."""
        d = self.design.d
        return np.empty((d, 0)) if self.least_squares.rank == d else np.asarray(self.least_squares.kernel)

    @cached_property
    def condition_number(self) -> float:
        # Small singular values keep their digits if the columns come in falling order of length.
        values = linalg.svdvals(linalg.qr(self.factor, mode="r", pivoting=True)[0])
        with np.errstate(divide="ignore", over="ignore"):
            return float((values[0] / values[self.least_squares.rank - 1]) ** 2)

    @cached_property
    def least_squares_loss(self) -> float:
        terms = np.linalg.norm(self.factor, axis=0) @ np.abs(self.least_squares.target)
        loss = float(self.least_squares.target_loss())
        return loss if math.sqrt(2 * loss) > _ROUNDING * terms else 0.0

    @cached_property
    def gradient_noise(self) -> float:
        """The sum of the squared lengths of the rows' gradients at the least-squares fit."""
        X = self.X.floats
        return float((self.y.floats - X @ self.least_squares.target) ** 2 @ np.einsum("ij,ij->i", X, X))

    def excess_loss(self, beta: Floats) -> float:
        """Return by how much the loss at beta exceeds the least one, as zero if that is the rounding of beta."""
        distance = float(np.linalg.norm(self.factor @ (beta - self.least_squares.target)))
        return distance**2 / 2 if distance > _ROUNDING * (np.linalg.norm(self.factor, axis=0) @ np.abs(beta)) else 0.0

    def mse(self, loss: float) -> float:
        return 2 * loss / float(self.weights.sum())

    @cached_property
    def total_loss(self) -> float:
        """The loss of predicting the target's mean."""
        y = self.design.y.floats
        if not np.ptp(y[self.weights > 0]):
            return 0.0
        return float(self.weights @ (y - np.average(y, weights=self.weights)) ** 2) / 2

    def r2(self, loss: float) -> float | None:
        return 1 - loss / self.total_loss if self.total_loss else None
