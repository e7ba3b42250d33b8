"""Training in shuffled epochs. Every figure is for the end of an epoch."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

import numeric
from numeric.crossings import step_size_at
from numeric.shuffled import threshold
from numeric.shuffled.maps import EpochMaps, ShuffledProblem
from numeric.shuffled.moments import EpochMoments
from symbolic import model as m
from symbolic.model import Floats
from verify.analysis.findings import LEVEL, Duration, LossCurve, SimulationCheck, StepForecast

from .forecaster import Forecaster, ValueWithError, spaced
from .regression import Regression
from .settling import ErrorDecay
from .simulations import against_epochs

WORK = 4e8
"""The operations that go into the maps of one step size."""
_FOLLOWING_WORK = 2e9
_MANY_ORDERS = 32
_EXACT_THRESHOLD_ENTRIES, _EXACT_THRESHOLD_ROWS = 20, 10


class ShuffledForecaster(Forecaster):
    """The forecasts for shuffled epochs: exact if an epoch has few outcomes, and else estimates from sampled orders."""

    costly_from = 2e6

    def __init__(self, regression: Regression, scheme: m.Scheme, seed: int, effort: float = 1) -> None:
        super().__init__(regression, scheme, seed, effort)
        if self.optimizer is None or type(m.innermost(scheme)) is not m.ShuffledEpochs:
            raise m.NoExactAnswerError(
                "analyze follows shuffled epochs with momentum, weight decay and dropout on the inputs, but not within "
                "a rule of your own. Use numeric.simulate."
            )
        law = m.innermost(scheme).masks(self.design.n, self.design.d)["W"]
        assert isinstance(law, m.Shuffle)
        self.law, self._batches = law, len(law.batches)
        self._at = lru_cache(2)(self._moments)
        self._floors: dict[float, float] = {}

    @property
    def steps_per_epoch(self) -> int:
        return self._batches

    @property
    def row_share(self) -> float:
        return 1 / self._batches if self.law.last == "sum" else self.law.count / self.law.size

    @cached_property
    def fit(self) -> Floats:
        regression, penalty = self.regression, self.penalty
        if not penalty.any():
            return np.asarray(regression.least_squares.target)
        X, y, fit = regression.X.floats, regression.y.floats, regression.start
        for _ in range(3):
            fit = fit + self.curvature.solve((y - X @ fit) @ X - penalty * fit)
        return fit

    @cached_property
    def maps(self) -> EpochMaps:
        assert self.optimizer
        data = self.regression.X.floats, self.regression.y.floats
        problem = ShuffledProblem(*data, self.law, self.optimizer, self.fit, self.curvature)
        return EpochMaps(problem, WORK * self.effort, self.seed)

    @property
    def sampled_epochs(self) -> int:
        orders = self.maps.orders
        return 0 if orders.complete else len(orders.rows) * orders.segments

    @cached_property
    def max_step(self) -> ValueWithError:
        X = self.regression.X
        is_tiny = X.floats.size <= _EXACT_THRESHOLD_ENTRIES and len(X) <= _EXACT_THRESHOLD_ROWS
        if is_tiny and self.effort == 1 and not (self.regression.like == "sklearn" and self.penalty.any()):
            # So few rows can have a narrow unstable window, which only the exact roots are sure to show.
            return ValueWithError(float(numeric.max_step(X, self.scheme)))
        orders = self.maps.orders
        is_fine = self.effort == 1 and len(orders.rows) >= _MANY_ORDERS
        tolerance = 1e-4 if orders.complete else 2e-3 if is_fine else 1e-2
        return ValueWithError(*threshold.max_step(self.maps, tolerance))

    def mean_max_step(self) -> float:
        if self.sampled_epochs:
            raise m.NoExactAnswerError(
                "Past the threshold of the mean square, a sample of orders cannot show where the average of runs "
                "diverges."
            )
        return threshold.mean_max_step(self.maps)

    def is_stable(self, alpha: float) -> bool:
        """Return whether the mean square converges, without a search for the threshold."""
        return threshold.is_stable(self.maps, alpha)

    def _moments(self, alpha: float) -> tuple[EpochMoments, Sequence[EpochMoments]]:
        """Return the moments from all orders, and from each independent group of them if they are a sample."""
        regression, maps = self.regression, self.maps
        start = maps.start(regression.start - self.fit, np.full(self.design.d, regression.start_variance))
        changes, parts = maps.changes(alpha), maps.size // maps.d
        groups = [EpochMoments(group, *start, parts) for group in changes] if len(changes) > 1 else []
        return EpochMoments(changes.reshape(-1, *changes.shape[2:]), *start, parts), groups

    def _estimated(self, alpha: float, figure: Callable[[EpochMoments], float]) -> ValueWithError:
        """Return a figure with the standard error that its spread over the groups gives."""
        pooled, groups = self._at(alpha)
        value = figure(pooled)
        if not groups or not math.isfinite(value):
            return ValueWithError(value)
        # A group that diverges on its own leaves the figure uncertain by as much as its size.
        if any(group.limit is None for group in groups):
            return ValueWithError(value, abs(value))
        return ValueWithError(
            value, float(np.std([figure(group) for group in groups], ddof=1)) / math.sqrt(len(groups))
        )

    @cached_property
    def _metrics(self) -> tuple[Floats, Floats]:
        """The matrices that turn the state's second moment into the excess loss and the squared error."""
        lift = np.pad(self.maps.lift, ((0, 0), (0, self.maps.size - self.maps.d)))
        predictions = self.regression.factor @ lift
        return predictions.T @ predictions / 2, lift.T @ lift

    def _limit(self, moments: EpochMoments, metric: Floats) -> float:
        is_descent = self.maps.orders.complete and self.law.count == self.law.size
        if is_descent or self.reference.kind == "start":
            return 0.0
        return math.inf if moments.limit is None else max(0.0, float(np.vdot(moments.limit, metric)))

    def floor(self, alpha: float) -> float:
        if alpha not in self._floors:
            self._floors[alpha] = self._limit(self._at(alpha)[0], self._metrics[0])
        return self._floors[alpha]

    def floor_with_error(self, alpha: float) -> ValueWithError:
        return self._estimated(alpha, lambda moments: self._limit(moments, self._metrics[0]))

    def quiet_step(self, high: float) -> ValueWithError:
        level = LEVEL * self.reference.loss
        if not level:
            return ValueWithError(high)
        tolerance = (5e-3 if self.effort == 1 and self.sampled_epochs > 1000 else 2e-2) if self.sampled_epochs else 1e-6
        # The floor grows with the first to third power of the step, and secants follow its root better.
        alpha = step_size_at(lambda alpha: math.sqrt(self.floor(alpha) / level), 1, high, tolerance)
        return ValueWithError(alpha, alpha * self.floor_with_error(alpha).error / level if self.effort == 1 else 0)

    def _decay(self, moments: EpochMoments, metric: Floats, effort: float) -> ErrorDecay:
        reach = moments.reach(_FOLLOWING_WORK * effort)
        return ErrorDecay(
            lambda k: float(np.vdot(moments.transient(k), metric)),
            lambda k: float(np.vdot(moments.second_moment(k), metric)),
            self._limit(moments, metric),
            lambda k: k <= reach,
            reach,
            self.has_momentum,
        )

    def _rise(self, error: Floats) -> float:
        return 0.0 if self.slope is None else float(self.slope @ self.maps.lift @ error[: self.maps.d])

    def _loss_decay(self, moments: EpochMoments, effort: float) -> ErrorDecay:
        decay = self._decay(moments, self._metrics[0], effort)
        return (
            decay
            if self.slope is None
            else decay.with_slope(lambda k: self._rise(moments.mean(k) - moments.limit_mean))
        )

    def forecast_if_stable(self, alpha: float, effort: float) -> StepForecast:
        pooled = self._at(alpha)[0]
        if pooled.limit is None:
            return StepForecast(self.step(alpha), self.rows, stable=False)

        def duration(decay: Callable[[EpochMoments], ErrorDecay], level: float) -> Duration:
            epochs, mean_only = decay(pooled).settling_time(level)

            def in_group(moments: EpochMoments) -> float:
                each = decay(moments)
                return (replace(each, limit=None) if mean_only else each).settling_time(level)[0]

            error = self._estimated(alpha, in_group).error if effort == 1 else 0
            return Duration(epochs * self._batches, epochs, mean_only, error * self._batches)

        floor, reference = self.floor_with_error(alpha), self.reference
        return replace(
            self._with_noise(alpha, floor.value, self._limit(pooled, self._metrics[1])),
            noise_floor_share_error=floor.error and floor.error / reference.loss,
            loss=duration(lambda moments: self._loss_decay(moments, effort), reference.level * reference.loss),
            coefficients=duration(
                lambda moments: self._decay(moments, self._metrics[1], effort), LEVEL**2 * self.initial_error
            ),
        )

    def _quadratic(self, alpha: float, epochs: int) -> Callable[[EpochMoments], float]:
        """Return how moments give E|X e|² / 2 after so many epochs. Past their reach, the floor is the noise."""
        is_followed = epochs <= self._at(alpha)[0].reach(_FOLLOWING_WORK)

        def quadratic(moments: EpochMoments) -> float:
            decay = self._decay(moments, self._metrics[0], 1)
            return decay.expected(epochs) if is_followed else decay.transient(epochs) + (decay.limit or 0)

        return quadratic

    def excess_loss(self, alpha: float, steps: int) -> ValueWithError:
        epochs = steps // self._batches
        quadratic = self._quadratic(alpha, epochs)
        return self._estimated(alpha, lambda moments: quadratic(moments) + self._rise(moments.mean(epochs)))

    def course(self, alpha: float) -> LossCurve:
        duration, pooled = self.forecast(alpha).loss, self._at(alpha)[0]
        assert duration
        epochs, decay = spaced(max(10 * duration.epochs, 20)), self._decay(pooled, self._metrics[0], 1)
        mean_only = epochs[-1] > decay.reach
        losses = [(decay.transient if mean_only else decay.expected)(k) for k in epochs]
        return LossCurve([k * self._batches for k in epochs], losses, mean_only)

    def simulation(self, alpha: float) -> SimulationCheck | None:
        reach = self._at(alpha)[0].reach(_FOLLOWING_WORK)
        return against_epochs(self, alpha, lambda k: self._estimated(alpha, self._quadratic(alpha, k)), reach)
