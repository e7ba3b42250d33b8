"""What one step size does: its noise, and how long the start takes to be forgotten."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from numeric.analytic import Moments
from numeric.crossings import first_step_under, last_crossing, scanned_step_under
from symbolic.model import Floats

from .findings import LEVEL, Course, Duration, StepForecast
from .study import SchemeOnDesign

_COURSE_POINTS = 60
_SAME = 1e-3


@dataclass(frozen=True)
class _Error:
    """A squared error at step k: that of the mean, and the expected one, which adds the spread of the runs."""

    of_mean: Callable[[Moments, int], float]
    expected: Callable[[Moments, int], float]
    oscillates: bool = False


_LOSS = _Error(Moments.mean_excess_loss, Moments.excess_loss)
_COEFFICIENTS = _Error(lambda at, k: float(np.sum(at.mean(k) ** 2)), lambda at, k: float(np.trace(at.second_moment(k))))


def _sloping_loss(slope: Floats) -> _Error:
    """Return the loss's distance from that of a fit at which its gradient is `slope`, where that exceeds |Xe|²/2."""

    def of_mean(at: Moments, k: int) -> float:
        quadratic = float(at.mean_excess_loss(k))
        return max(quadratic, abs(quadratic + float(slope @ at.mean(k))))

    return _Error(of_mean, lambda at, k: at.excess_loss(k) + max(0.0, float(slope @ at.mean(k))), oscillates=True)


@dataclass
class Planner:
    study: SchemeOnDesign
    alpha: float
    effort: float = 1
    """The part of the budget for second moments that this plan may use."""

    @classmethod
    def recommended(cls, study: SchemeOnDesign, effort: float = 1) -> Planner:
        return cls(study, study.recommendation[0], effort)

    @cached_property
    def plan(self) -> StepForecast:
        study, step = self.study, self.study.step(self.alpha)
        if self.alpha >= study.max_step:
            return StepForecast(step, study.rows, stable=False)
        floor, yardstick = study.floor(self.alpha), study.yardstick
        initial = float(np.sum((study.fit - study.design.start) ** 2))
        spread = None if study.moves_along_kernel else floor and study.optional(self._spread)
        loss = _LOSS if study.slope is None else _sloping_loss(study.slope)
        return StepForecast(
            step,
            study.rows,
            stable=True,
            noise_floor=floor,
            noise_floor_share=floor and floor / yardstick.loss,
            coefficient_noise=math.sqrt(spread / initial) if spread is not None and initial else None,
            loss=self._duration(loss, floor, yardstick.level * yardstick.loss),
            coefficients=self._duration(_COEFFICIENTS, spread, LEVEL**2 * initial),
        )

    @cached_property
    def _moments(self) -> Moments:
        return self.study.at(self.alpha)

    @cached_property
    def _unchecked(self) -> Moments:
        return self.study.unchecked.with_step(self.alpha, self.study.scheme)

    def _spread(self) -> float:
        return float(np.trace(self._moments.limit()))

    def _duration(self, error: _Error, limit: float | None, level: float) -> Duration:
        """Return the first k at which the mean's error is under `level`, and the expected one within it of its limit.

        The second takes longer where the noise feeds on the error itself: near the threshold, and with zero residuals.
        """
        study, steps, longer = self.study, 0, 0 if not level else None
        if level:
            search = last_crossing if study.has_momentum or error.oscillates else first_step_under
            steps = search(lambda k: error.of_mean(self._moments, k), level)
        if level and limit is not None:
            longer = study.optional(lambda: self._in_mean_square(error, limit + level, level, steps))
        steps = steps if longer is None else longer
        return Duration(steps, steps * study.rows / study.design.n, mean_only=longer is None)

    def _in_mean_square(self, error: _Error, bound: float, level: float, start: int) -> int | None:
        """Return the first k from `start` on with an expected error under `bound`, if float64 can follow it."""
        reach = self.study.affordable_steps * self.effort
        if start > reach:
            return None
        if abs(error.of_mean(self._unchecked, start) - error.of_mean(self._moments, start)) > _SAME * level:
            return None

        def expected(k: int) -> float:
            return error.expected(self._unchecked, k)

        if reach == math.inf:
            return first_step_under(expected, bound, start)
        return scanned_step_under(expected, bound, start, int(reach))

    def course(self) -> Course:
        """Return the excess loss from the first step until well after it has settled."""
        assert self.plan.loss
        last = max(10 * self.plan.loss.steps, 50)
        steps = sorted({round(k) for k in np.geomspace(1, float(last), _COURSE_POINTS)})
        mean_only = self.plan.loss.mean_only or last > self.study.affordable_steps
        loss = self._moments.mean_excess_loss if mean_only else self._unchecked.excess_loss
        return Course(steps, [loss(k) for k in steps], mean_only)
