"""Training by scikit-learn's SGDRegressor. Its step falls with time, so its forecasts come from runs."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from numeric.crossings import first_step_under
from numeric.shuffled.optimizer import Optimizer
from numeric.shuffled.sgd_regressor import MAX_EPOCHS, POWER, SGDRegressorRuns
from symbolic import model as m
from symbolic.model import Floats
from verify.analysis.findings import LEVEL, Duration, LossCurve, StepForecast, StepRule, TrainingOutcome

from .forecaster import ValueWithError, spaced
from .regression import Regression
from .shuffled import ShuffledForecaster

WORK = 2e8
"""For the runs at one step size, in entries of X that they read."""
_ROW = 12
"""What a row costs beside its entries."""
_FEWEST_RUNS, _MOST_RUNS = 8, 200
_FEWEST_EPOCHS, _AMPLE_EPOCHS = 8, 300
_GROUPS = 4
_BLOWN_UP = 100


class SGDRegressorForecaster(ShuffledForecaster):
    """The forecasts for SGDRegressor, by eta0. The threshold is that of a step which does not fall."""

    patience = 10**8

    def __init__(self, regression: Regression, scheme: m.Scheme, seed: int, effort: float = 1) -> None:
        super().__init__(regression, scheme, seed, effort)
        per_epoch = self.design.n * (self.design.d + _ROW)
        self.runs = int(np.clip(WORK / per_epoch / _AMPLE_EPOCHS, _FEWEST_RUNS, _MOST_RUNS)) // _GROUPS * _GROUPS
        self._horizon = int(np.clip(WORK / per_epoch / self.runs, _FEWEST_EPOCHS, 2 * MAX_EPOCHS))
        self._runs_at = cache(self._started)

    @cached_property
    def optimizer(self) -> Optimizer:
        found = Optimizer.of(self.scheme, self.design.d)
        assert found
        return replace(found, decay=found.decay * (np.arange(self.design.d) >= self.design.has_intercept))

    @cached_property
    def _table(self) -> Floats:
        return np.ascontiguousarray(np.c_[self.design.X.floats, self.design.y.floats, self.regression.weights])

    def _started(self, eta0: float) -> SGDRegressorRuns:
        return SGDRegressorRuns(self._table, self.optimizer.decay, eta0, self.runs, self.seed)

    def mean_max_step(self) -> float:
        raise m.NoExactAnswerError("A falling step has no threshold for the average of runs.")

    @np.errstate(all="ignore")
    def _errors(self, eta0: float, epochs: int) -> Floats:
        """Return each run's distance from the fit.

        Past the runs' end, each mode of the curvature decays by itself, and its noise falls with the step.
        """
        runs = self._runs_at(eta0)
        if epochs > runs.epochs:
            runs.run_to(min(epochs + epochs // 4, self._horizon))
        errors = runs.path[:, min(epochs, runs.epochs)] - self.fit
        if epochs <= runs.epochs:
            return errors
        modes = errors @ self.curvature.vectors
        left = np.exp(-self.curvature.values * self.row_share * runs.summed_steps(epochs))
        noise = np.sqrt(left**2 + (1 - left**2) * (runs.epochs / epochs) ** POWER)
        return np.asarray((modes.mean(axis=0) * left + (modes - modes.mean(axis=0)) * noise) @ self.curvature.vectors.T)

    @np.errstate(all="ignore")
    def _losses(self, errors: Floats) -> tuple[Floats, Floats]:
        """Return the quadratic and the linear term of each run's loss above the fit's."""
        quadratic = np.nan_to_num(np.sum((errors @ self.regression.factor.T) ** 2, axis=1) / 2, nan=np.inf)
        return quadratic, np.zeros(len(errors)) if self.slope is None else np.nan_to_num(errors @ self.slope)

    def _distance(self, errors: Floats) -> float:
        quadratic, linear = (float(term.mean()) for term in self._losses(errors))
        return max(quadratic, abs(quadratic + linear))

    def _may_settle(self, alpha: float) -> bool:
        """Whether the first epochs end without a blow-up. Early steps above the threshold need not cause one."""
        start = max(self._distance(self._errors(alpha, 0)), self.reference.loss)
        return self._distance(self._errors(alpha, _FEWEST_EPOCHS if alpha > self.max_step.value / 2 else 1)) <= (
            _BLOWN_UP * start
        )

    def _duration(self, eta0: float, error: Callable[[Floats], float], level: float, horizon: int) -> Duration:
        """Return the first epoch from which the error stays under `level` for as long again."""

        def settling_time(chosen: slice) -> int:
            first = epoch = 0
            while epoch <= min(horizon, 2 * first):
                is_under = error(self._errors(eta0, epoch)[chosen]) <= level
                epoch += 1 + epoch // 30
                first = first if is_under else epoch
            if first <= horizon:
                return first
            return first_step_under(lambda k: error(self._errors(eta0, k)[chosen]), level, first, digits=2)

        epochs, n = settling_time(slice(None)) if level else 0, self.design.n
        if epochs > horizon or not level:
            return Duration(epochs * n, epochs, False, extrapolated=bool(level))
        by_group = [min(settling_time(slice(group, None, _GROUPS)), 2 * epochs) for group in range(_GROUPS)]
        return Duration(epochs * n, epochs, False, n * float(np.std(by_group, ddof=1)) / math.sqrt(_GROUPS))

    def _loss_duration(self, eta0: float) -> Duration:
        return self._duration(eta0, self._distance, self.reference.level * self.reference.loss, self._horizon)

    def forecast_if_stable(self, alpha: float, effort: float) -> StepForecast:
        def squared_error(errors: Floats) -> float:
            return float(np.mean(errors**2)) * self.design.d

        coefficients = self._duration(alpha, squared_error, LEVEL**2 * self.initial_error, self._horizon)
        return replace(self._with_noise(alpha, 0.0, None), loss=self._loss_duration(alpha), coefficients=coefficients)

    @cached_property
    def recommendation(self) -> tuple[ValueWithError, StepRule]:
        """Of 1, 2 and 5 times the powers of ten under half the threshold, the eta0 that takes the fewest epochs."""
        half = self.max_step.value / 2
        powers = itertools.count(math.floor(math.log10(half)), -1)
        candidates = (eta0 for power in powers for digit in (5, 2, 1) if (eta0 := float(f"{digit}e{power}")) <= half)
        best, fewest = half, math.inf
        for eta0 in itertools.islice(candidates, 30):
            epochs = self._loss_duration(eta0).epochs if self._may_settle(eta0) else math.inf
            if epochs <= fewest:
                best, fewest = eta0, epochs
            if epochs <= 1 or epochs > fewest:
                break
        return ValueWithError(best), "fewest epochs"

    def _excess(self, errors: Floats) -> ValueWithError:
        with np.errstate(all="ignore"):
            losses = np.add(*self._losses(errors))
            return ValueWithError(
                float(losses.mean()), float(np.nan_to_num(losses.std(ddof=1))) / math.sqrt(len(losses))
            )

    def excess_loss(self, alpha: float, steps: int) -> ValueWithError:
        return self._excess(self._errors(alpha, steps // self.design.n))

    def default_stop(self, alpha: float) -> TrainingOutcome | None:
        runs, regression = self._runs_at(alpha), self.regression
        while (stops := runs.default_stops()) is None and runs.epochs < self._horizon:
            runs.run_to(min(2 * runs.epochs + 1, self._horizon))
        if stops is None:
            return None
        excess, epochs = self._excess(runs.path[np.arange(self.runs), stops] - self.fit), round(np.median(stops))
        loss = self.fit_loss + excess.value
        figures = regression.mse(loss), regression.r2(loss), regression.mse(excess.error)
        return TrainingOutcome(epochs, epochs * self.design.n, *figures)

    def course(self, alpha: float) -> LossCurve:
        duration = self.forecast(alpha).loss
        assert duration
        epochs = spaced(max(2 * duration.epochs, _FEWEST_EPOCHS))
        losses = [float(self._losses(self._errors(alpha, k))[0].mean()) for k in epochs]
        return LossCurve([k * self.design.n for k in epochs], losses, mean_only=False)

    def simulation(self, alpha: float) -> None:
        return None
