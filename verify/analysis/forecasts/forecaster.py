"""The questions that every way of training answers, and the rule for the recommended step."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from numeric.shuffled.curvature import Curvature
from numeric.shuffled.optimizer import Optimizer
from symbolic import model as m
from symbolic.model import Floats
from verify.analysis.conventions import StepSize
from verify.analysis.findings import (
    LossCurve,
    ReferenceLoss,
    SimulationCheck,
    StepForecast,
    StepRule,
    TrainingOutcome,
)

from .regression import Regression

_LEVEL_OF_INITIAL, _LEAST_LEVEL = 1e-6, 1e-22
_UNEXPLAINED = 1e-4
_SAME_LOSS = 1e-6
_COURSE_POINTS = 60
_PLAIN_ROWS = (m.FixedBatch, m.ShuffledEpochs, m.GradientDescent)


class ValueWithError(NamedTuple):
    """A number with its standard error, which is 0 if it is exact."""

    value: float
    error: float = 0.0


class Forecaster(ABC):
    """Says what one scheme does on one regression at any step size. Step sizes are on the summed loss.

    `effort` is the part of the usual work that it may spend, which is less for a row of a table.
    """

    patience = 10**6
    """The steps that a user can be asked to wait for."""
    costly_from = 1e8

    def __init__(self, regression: Regression, scheme: m.Scheme, seed: int, effort: float = 1) -> None:
        self.regression, self.scheme, self.seed, self.effort = regression, m.unaveraged(scheme), seed, effort
        self.design = design = regression.design
        self.rows = m.rows_per_step(scheme.for_design(regression.X), design.n, design.d)
        self._forecasts: dict[float, StepForecast] = {}

    def on(self, regression: Regression, effort: float = 1) -> Self:
        """Return the same training on other data."""
        return type(self)(regression, self.scheme, self.seed, effort)

    def step(self, alpha: float) -> StepSize:
        return StepSize.of(alpha, self.rows)

    @property
    def steps_per_epoch(self) -> float:
        return self.design.n / self.rows

    @property
    def is_costly(self) -> bool:
        """Whether the table is so large that each further step size or batch size takes a noticeable time."""
        return self.design.n * self.design.d**2 > self.costly_from

    @property
    def has_momentum(self) -> bool:
        return any(isinstance(layer, m.Momentum) for layer in m.layers(self.scheme))

    @cached_property
    def optimizer(self) -> Optimizer | None:
        """The scheme's wrappers as numbers, if it takes batches of rows as the libraries do."""
        return Optimizer.of(self.scheme, self.design.d) if type(m.innermost(self.scheme)) in _PLAIN_ROWS else None

    @property
    def row_share(self) -> float:
        """The weight of a row in a step, on average."""
        return self.rows / self.design.n

    @cached_property
    def penalty(self) -> Floats:
        """What the optimizer adds to the diagonal of XᵀX."""
        assert self.optimizer
        return self.optimizer.penalty(np.sum(self.regression.factor**2, axis=0), self.row_share)

    @cached_property
    def curvature(self) -> Curvature:
        return Curvature.of(self.regression.factor, self.regression.kernel, self.penalty)

    @property
    @abstractmethod
    def fit(self) -> Floats:
        """The coefficients that the iterates approach."""

    @cached_property
    def fit_loss(self) -> float:
        return self.regression.least_squares_loss + self.regression.excess_loss(self.fit)

    @cached_property
    def reference(self) -> ReferenceLoss:
        regression = self.regression
        # Dropout on the inputs adds to the residuals, and its noise grows with them.
        drops_inputs = any(isinstance(layer, m.InputDropout) for layer in m.layers(self.scheme))
        if regression.least_squares_loss and not drops_inputs:
            return ReferenceLoss(regression.least_squares_loss, "least squares")
        if self.fit_loss:
            return ReferenceLoss(self.fit_loss, "fit")
        spread = regression.start_variance * float(np.sum(regression.factor**2)) / 2
        initial = regression.excess_loss(regression.start) + spread or regression.excess_loss(0 * regression.start)
        # A start far from the target's mean must not make a loss look small that leaves R² low.
        unexplained = _UNEXPLAINED * regression.total_loss / initial if initial and regression.total_loss else 1
        return ReferenceLoss(initial, "start", float(np.clip(unexplained, _LEAST_LEVEL, _LEVEL_OF_INITIAL)))

    @cached_property
    def slope(self) -> Floats | None:
        """The gradient of the loss at the fit, or None if the fit is as good as least squares."""
        factor, least_squares = self.regression.factor, self.regression.least_squares.target
        if self.regression.excess_loss(self.fit) <= _SAME_LOSS * self.reference.loss:
            return None
        return np.asarray(factor.T @ (factor @ (self.fit - least_squares)))

    @cached_property
    def initial_error(self) -> float:
        """The expected squared distance of the start from the fit."""
        regression = self.regression
        return float(np.sum((self.fit - regression.start) ** 2)) + regression.start_variance * self.moving_directions

    @property
    def moving_directions(self) -> int:
        return len(self.curvature.values) if self.optimizer else self.design.d

    @property
    @abstractmethod
    def max_step(self) -> ValueWithError:
        """The threshold of the mean square."""

    @abstractmethod
    def mean_max_step(self) -> float:
        """Return the threshold of the mean."""

    @abstractmethod
    def floor(self, alpha: float) -> float | None:
        """Return the noise floor of a stable step, if it can be had."""

    @cached_property
    def recommendation(self) -> tuple[ValueWithError, StepRule]:
        """The smaller of half the threshold and the step whose floor is 1% of the reference, and which it is."""
        half = ValueWithError(self.max_step.value / 2, self.max_step.error / 2)
        quiet = self.quiet_step(half.value)
        return (half, "threshold") if quiet.value == half.value else (quiet, "noise floor")

    @abstractmethod
    def quiet_step(self, high: float) -> ValueWithError:
        """Return the largest step up to `high` whose floor is at most 1% of the reference."""

    @property
    def recommended(self) -> StepForecast:
        return self.forecast(self.recommendation[0].value, self.effort)

    def forecast(self, alpha: float, effort: float = 1) -> StepForecast:
        """Return what this step size does."""
        if alpha not in self._forecasts:
            unstable = StepForecast(self.step(alpha), self.rows, stable=False)
            self._forecasts[alpha] = self.forecast_if_stable(alpha, effort) if self._may_settle(alpha) else unstable
        return self._forecasts[alpha]

    def _may_settle(self, alpha: float) -> bool:
        return alpha < self.max_step.value

    @abstractmethod
    def forecast_if_stable(self, alpha: float, effort: float) -> StepForecast:
        """Return the forecast for a step that is known to lie under the threshold."""

    def _with_noise(self, alpha: float, floor: float | None, spread: float | None) -> StepForecast:
        """Return a forecast with the limits of the excess loss and of the squared error, but no durations yet."""
        initial = self.initial_error
        noise = math.sqrt(spread / initial) if spread is not None and initial else None
        return StepForecast(self.step(alpha), self.rows, True, floor, floor and floor / self.reference.loss, noise)

    @abstractmethod
    def excess_loss(self, alpha: float, steps: int) -> ValueWithError:
        """Return the expected loss above the fit's after these steps, which are whole epochs under shuffling."""

    def outcome(self, alpha: float, epochs: int) -> TrainingOutcome:
        """Return what training for so many epochs gives."""
        regression, steps = self.regression, math.ceil(epochs * self.steps_per_epoch - 1e-9)
        excess = self.excess_loss(alpha, steps)
        loss = max(self.fit_loss + excess.value, regression.least_squares_loss)
        return TrainingOutcome(epochs, steps, regression.mse(loss), regression.r2(loss), regression.mse(excess.error))

    def default_stop(self, alpha: float) -> TrainingOutcome | None:
        """Return where the library's own stopping rule ends training, if it has one."""
        return None

    @abstractmethod
    def course(self, alpha: float) -> LossCurve:
        """Return the excess loss from the first step until well after it has settled."""

    @abstractmethod
    def simulation(self, alpha: float) -> SimulationCheck | None:
        """Return a check of the forecast against simulated runs, or None if none fits the budget."""


def spaced(last: float) -> list[int]:
    """Return whole numbers from 1 to `last` for a logarithmic axis."""
    return sorted({round(k) for k in np.geomspace(1, float(last), _COURSE_POINTS)})
