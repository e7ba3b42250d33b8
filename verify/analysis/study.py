"""One scheme on one design: its fit, its threshold, its noise and its step. The numeric route computes them."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import Literal, TypeVar

import numpy as np
import sympy as sp
from scipy import linalg

import numeric
from numeric.analytic import Moments
from numeric.crossings import step_size_at
from symbolic import model as m
from symbolic.model import Floats

from .conventions import StepSize, layers, rows_per_step
from .design import PreparedDesign
from .findings import LEVEL, ReferenceLoss

_Answer = TypeVar("_Answer")

_ROUNDING = 1e-14
"""Residuals under this part of the predictions' terms are the rounding of the data."""
_WORK = 2e10
"""The operations that may go into following a second moment through the steps."""
_CALL = 5e6
_LEVEL_OF_INITIAL = 1e-6
_SAME_LOSS = 1e-6


class SchemeOnDesign:
    """`like` is a study of the same design, whose decomposition is used again."""

    def __init__(self, design: PreparedDesign, scheme: m.Scheme, like: SchemeOnDesign | None = None) -> None:
        self.design, self.scheme = design, scheme
        self.gaps: list[str] = [] if like is None else like.gaps
        """Why the numeric route did not answer a question that the analysis can do without."""
        problem = design.X, design.y, m.GradientDescent(), 1, design.start
        self.least_squares: Moments = like.least_squares if like else numeric.moments(*problem)
        self.unchecked: Moments = like.unchecked if like else numeric.moments(*problem, checked=False)
        """Plain float64, for curves that would take minutes in the precision that ill-conditioned data call for."""
        self.moments = self.least_squares.with_step(1, scheme)
        self.rows = rows_per_step(scheme.for_design(design.X), design.n, design.d)
        self._tolerance = 1e-3 if like else 1e-6
        self._floors: dict[float, float | None] = {}
        self._latest = 1.0, self.moments
        if like:
            self.fit, self.least_squares_loss, self.yardstick = like.fit, like.least_squares_loss, like.yardstick

    def step(self, alpha: float) -> StepSize:
        return StepSize.of(alpha, self.rows)

    def at(self, alpha: float) -> Moments:
        if alpha != self._latest[0]:
            self._latest = alpha, self.moments.with_step(alpha)
        return self._latest[1]

    def optional(self, answer: Callable[[], _Answer]) -> _Answer | None:
        """Return the answer, or None with a record of the reason if the numeric route has none."""
        try:
            return answer()
        except (m.NoExactAnswerError, m.LimitError, m.PrecisionError) as error:
            self.gaps.append(str(error))
            return None

    @cached_property
    def fit(self) -> Floats:
        return np.asarray(self.moments.target)

    @cached_property
    def max_step(self) -> float:
        return float(self.moments.max_step())

    @cached_property
    def factor(self) -> Floats:
        """A matrix with at most d rows and the Gram matrix of X."""
        factor: Floats = np.empty((0, self.design.d))
        for rows in np.array_split(self.design.X.floats, self.design.n // (20 * self.design.d) + 1):
            factor = np.asarray(np.linalg.qr(np.vstack([factor, rows]), mode="r"))
        return factor

    @cached_property
    def condition_number(self) -> float:
        # Small singular values keep their digits if the columns come in falling order of length.
        values = linalg.svdvals(linalg.qr(self.factor, mode="r", pivoting=True)[0])
        with np.errstate(divide="ignore", over="ignore"):
            return float((values[0] / values[self.least_squares.rank - 1]) ** 2)

    def loss_of(self, moments: Moments) -> float:
        """Return the loss at a target, as zero if it is no more than the rounding of the data."""
        terms = np.linalg.norm(self.factor, axis=0) @ np.abs(moments.target)
        loss = float(moments.target_loss())
        return loss if math.sqrt(2 * loss) > _ROUNDING * terms else 0.0

    @cached_property
    def least_squares_loss(self) -> float:
        return self.loss_of(self.least_squares)

    @cached_property
    def yardstick(self) -> ReferenceLoss:
        if self.least_squares_loss:
            return ReferenceLoss(self.least_squares_loss, "the least-squares loss")
        if loss := self.loss_of(self.moments):
            return ReferenceLoss(loss, "the loss of the fit")
        return ReferenceLoss(float(self.moments.mean_excess_loss(0)), "the initial loss", _LEVEL_OF_INITIAL)

    @cached_property
    def slope(self) -> Floats | None:
        """The gradient of the loss at the fit, or None if the fit is as good as least squares."""
        if self.loss_of(self.moments) - self.least_squares_loss <= _SAME_LOSS * self.yardstick.loss:
            return None
        slope: Floats = self.factor.T @ (self.factor @ (self.fit - self.least_squares.target))
        return slope

    def floor(self, alpha: float) -> float | None:
        if self.moves_along_kernel or (self.yardstick.name == "the initial loss" and not self._drops_columns):
            return 0.0
        if alpha not in self._floors:
            self._floors[alpha] = self.optional(self.at(alpha).excess_loss)
        return self._floors[alpha]

    @property
    def _drops_columns(self) -> bool:
        return isinstance(layers(self.scheme)[-1], m.Dropout | m.DropoutMinibatch)

    @cached_property
    def recommendation(self) -> tuple[float, Literal["threshold", "noise floor"]]:
        """The smaller of half the threshold and the step whose floor is 1% of the yardstick, and which it is."""
        half, level = self.max_step / 2, LEVEL * self.yardstick.loss
        if (self.floor(half) or 0) <= level:
            return half, "threshold"
        return step_size_at(lambda alpha: self.floor(alpha) or level, level, half, self._tolerance), "noise floor"

    @cached_property
    def moves_along_kernel(self) -> bool:
        """Whether masks push runs in directions that the data leave open, so that each ends at another solution."""
        kinds = [type(layer) for layer in layers(self.scheme)]
        masks_gradient = kinds[-1] in (m.SimplifiedDropout, m.SingleColumn) and m.WeightDecay not in kinds
        return masks_gradient and self.moments.rank < self.design.X.floats.any(axis=0).sum()

    @property
    def has_momentum(self) -> bool:
        return any(isinstance(layer, m.Momentum) for layer in layers(self.scheme))

    @cached_property
    def affordable_steps(self) -> float:
        """How far second moments can be followed: to any k by squaring, if the state is small."""
        n, d = self.design.X.shape
        modes = self.moments.rank if type(layers(self.scheme)[-1]) in (m.FixedBatch, m.Minibatch) else d
        state = sum(int(part.rows) for part in self.scheme.initial(sp.MatrixSymbol("beta", modes, 1)))
        unknowns, one_step = state * (state + 3) / 2, 4 * n * modes**2 * (self.rows != n) + 10 * state**3
        return math.inf if unknowns * one_step / 2 + 400 * unknowns**3 < _WORK else _WORK // (one_step + _CALL)
