"""Training whose steps draw their masks independently. The numeric route has its exact moments."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
import sympy as sp

from numeric.analytic import Moments
from numeric.crossings import step_size_at
from symbolic import model as m
from symbolic.model import Floats
from verify.analysis.findings import LEVEL, Duration, LossCurve, SimulationCheck, StepForecast
from verify.analysis.scheme_names import with_decay_times

from .forecaster import Forecaster, ValueWithError, spaced
from .regression import Regression
from .settling import ErrorDecay
from .simulations import against_exact

_WORK = 4e9
"""The operations that may go into following a second moment step by step."""
_SQUARING_WORK = 2e10
_CALL = 1e6
_SAME = 1e-3
_CHECKED_SIMULATION = 2000


class IndependentForecaster(Forecaster):
    """The exact forecasts for a scheme whose steps are independent of each other."""

    def __init__(self, regression: Regression, scheme: m.Scheme, seed: int, effort: float = 1) -> None:
        super().__init__(regression, scheme, seed, effort)
        self.moments = regression.least_squares.with_step(1, self.scheme.steady)
        self._floors: dict[float, float | None] = {}
        self._at = lru_cache(2)(self.moments.with_step)
        self._unchecked_at = self._at
        if regression.least_squares is not regression.unchecked:
            self._unchecked_at = lru_cache(2)(regression.unchecked.with_step(1, self.scheme.steady).with_step)

    @cached_property
    def fit(self) -> Floats:
        return np.asarray(self.moments.target)

    @cached_property
    def max_step(self) -> ValueWithError:
        return ValueWithError(float(self.moments.max_step()))

    def mean_max_step(self) -> float:
        return float(self.moments.mean_max_step())

    @cached_property
    def moves_along_kernel(self) -> bool:
        """Whether masks push runs in directions that the data leave open, so that each ends at another solution."""
        kinds = [type(layer) for layer in m.layers(self.scheme)]
        masks_gradient = kinds[-1] in (m.SimplifiedDropout, m.SingleColumn) and m.WeightDecay not in kinds
        return masks_gradient and self.moments.rank < self.regression.X.floats.any(axis=0).sum()

    def floor(self, alpha: float) -> float | None:
        drops = any(isinstance(layer, m.Dropout | m.DropoutMinibatch) for layer in m.layers(self.scheme))
        if self.moves_along_kernel or (self.reference.kind == "start" and not drops):
            return 0.0
        if alpha not in self._floors:
            self._floors[alpha] = self.regression.optional(self._at(alpha).excess_loss)
        return self._floors[alpha]

    def quiet_step(self, high: float) -> ValueWithError:
        level = LEVEL * self.reference.loss
        if not level:
            return ValueWithError(high)
        tolerance = (5e-3 if self.is_costly else 1e-6) if self.effort == 1 else (2e-2 if self.is_costly else 1e-3)
        return ValueWithError(
            step_size_at(lambda alpha: self.floor(alpha) or 0, level, high, tolerance, self._guess(level))
        )

    def _guess(self, level: float) -> float:
        """Return where batches of rows reach a floor, if it is its first-order term over 1 − α/threshold."""
        if self.optimizer is None or self.row_share >= 1:
            return math.inf
        slope = self.regression.gradient_noise * (1 - self.row_share) / (4 * (1 - self.optimizer.momentum))
        return 1 / (slope / level + 1 / self.max_step.value)

    @cached_property
    def reach(self) -> float:
        """How far second moments can be followed: to any k by squaring, if the state is small."""
        n, d = self.design.n, self.design.d
        modes = self.moments.rank if type(m.innermost(self.scheme)) in (m.FixedBatch, m.Minibatch) else d
        state = sum(int(part.rows) for part in self.scheme.initial(sp.MatrixSymbol("beta", modes, 1)))
        unknowns, one_step = state * (state + 3) / 2, 4 * n * modes**2 * (self.rows != n) + 10 * state**3
        by_squaring = unknowns * one_step / 2 + 400 * unknowns**3 < _SQUARING_WORK
        return math.inf if by_squaring else _WORK // (one_step + _CALL)

    def _transients(self, at: Moments, alpha: float) -> tuple[Callable[[int], float], Callable[[int], float]]:
        """Return the excess loss and the squared error that the mean step leaves of the start."""
        if not self.regression.start_variance or not self.optimizer or self.optimizer.keep.min() < 1:
            return at.mean_excess_loss, lambda k: float(np.sum(at.mean(k) ** 2))
        # The mean of the runs hides the spread of a random start, which the noise-free scheme keeps.
        descent = with_decay_times(m.with_innermost(self.scheme, m.GradientDescent()), 1 / self.row_share)
        mean_step = self.regression.unchecked.with_step(alpha * self.row_share, descent)
        return mean_step.excess_loss, lambda k: float(np.trace(mean_step.second_moment(k)))

    def _decays(self, alpha: float, effort: float, spread: float | None = None) -> tuple[ErrorDecay, ErrorDecay]:
        """Return how the excess loss and the squared error of the coefficients fall."""
        checked, unchecked, reach = self._at(alpha), self._unchecked_at(alpha), self.reach * effort
        level = self.reference.level * self.reference.loss

        def follows(k: int) -> bool:
            return k <= reach and abs(unchecked.mean_excess_loss(k) - checked.mean_excess_loss(k)) <= _SAME * level

        def squared_error(k: int) -> float:
            return float(np.trace(unchecked.second_moment(k)))

        def follows_error(k: int) -> bool:
            slip = np.linalg.norm(unchecked.mean(k) - checked.mean(k)) if k <= reach else math.inf
            return bool(slip <= _SAME * LEVEL * math.sqrt(self.initial_error))

        loss, error = self._transients(checked, alpha)
        return (
            ErrorDecay(loss, unchecked.excess_loss, self.floor(alpha), follows, reach, self.has_momentum),
            ErrorDecay(error, squared_error, spread, follows_error, reach, self.has_momentum),
        )

    def _rise(self, alpha: float, k: int) -> float:
        return 0.0 if self.slope is None else float(self.slope @ self._at(alpha).mean(k))

    def forecast_if_stable(self, alpha: float, effort: float) -> StepForecast:
        floor, optional = self.floor(alpha), self.regression.optional
        spread = None if self.moves_along_kernel else floor and optional(lambda: np.trace(self._at(alpha).limit()))
        loss, error = self._decays(alpha, effort, spread)
        if self.slope is not None:
            loss = loss.with_slope(lambda k: self._rise(alpha, k))

        def duration(decay: ErrorDecay, level: float) -> Duration:
            steps, mean_only = optional(lambda: decay.settling_time(level)) or replace(decay, limit=None).settling_time(
                level
            )
            return Duration(steps, steps / self.steps_per_epoch, mean_only)

        return replace(
            self._with_noise(alpha, floor, spread),
            loss=duration(loss, self.reference.level * self.reference.loss),
            coefficients=duration(error, LEVEL**2 * self.initial_error),
        )

    def excess_loss(self, alpha: float, steps: int) -> ValueWithError:
        loss = self._decays(alpha, 1)[0]
        quadratic = self.regression.optional(lambda: loss.expected(steps)) if loss.follows(steps) else None
        if quadratic is None:
            quadratic = loss.transient(steps) + (loss.limit or 0)
        return ValueWithError(quadratic + self._rise(alpha, steps))

    def course(self, alpha: float) -> LossCurve:
        duration, loss = self.forecast(alpha).loss, self._decays(alpha, 1)[0]
        assert duration
        steps = spaced(max(10 * duration.steps, 50))
        mean_only = duration.mean_only or steps[-1] > self.reach
        return LossCurve(steps, [(loss.transient if mean_only else loss.expected)(k) for k in steps], mean_only)

    def simulation(self, alpha: float) -> SimulationCheck | None:
        is_small = self.regression.X.floats.size <= _CHECKED_SIMULATION
        return against_exact(self, alpha, (self._at if is_small else self._unchecked_at)(alpha), self.reach)
