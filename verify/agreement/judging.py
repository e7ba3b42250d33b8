"""The verdict on a simulation's moments."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

import numeric
from symbolic.model import Floats, InputError, LinearModel, Problem, RandomStart, as_float, whole_number

from .fourth_moments import FourthMoments, fourth_moments
from .rule import judge_values
from .verdicts import FALSE_ALARM, Check, Judgement, checked_rate

ACCURACY = 1e-9
"""The part of a moment's size that is allowed for the rounding of its exact value."""
_SPILL = 1e-13
_STEP_ROUNDING = 16 * float(np.finfo(float).eps)


class Sample(Protocol):
    """What `judge` reads: the result of `numeric.simulate`, or anything with these fields."""

    @property
    def k(self) -> Any: ...
    @property
    def runs(self) -> int: ...
    @property
    def mean(self) -> Floats: ...
    @property
    def mean_se(self) -> Floats: ...
    @property
    def second_moment(self) -> Floats: ...
    @property
    def second_moment_se(self) -> Floats: ...


def judge(
    run: Sample,
    X: object,
    y: object,
    scheme: Any,
    alpha: Any,
    beta0: object = None,
    *,
    false_alarm: float = FALSE_ALARM,
    exact: Any = None,
) -> Judgement:
    """Judge every recorded entry of a simulation's moments against the exact ones of this problem.

    `exact` is the result of `numeric.moments` or `symbolic.moments`, if it is at hand.

    >>> from symbolic import Minibatch
    >>> problem = [[1, 0], [1, 1], [1, 2]], [1, 2, 2], Minibatch(0.3), 0.1
    >>> run = numeric.simulate(*problem, steps=10, runs=10**4)
    >>> judge(run, *problem).verdict, judge(run, *problem[:3], alpha=0.11).verdict
    ('agrees', 'disagrees')
    """
    problem = Problem.read(X, y, scheme, alpha, beta0)
    exact = numeric.moments(X, y, scheme, alpha, beta0) if exact is None else exact
    return Tolerances.of(problem, exact, run.k).judge(run, false_alarm)


def as_floats(values: Any) -> Floats:
    """Return a matrix of any route as an array."""
    return np.array(values.tolist(), dtype=float)


@dataclass(frozen=True)
class Tolerances:
    """What it takes to judge any number of simulations that record the same steps of one problem."""

    problem: Problem
    exact: Any
    steps: list[int]
    moments: list[tuple[Floats, Floats]]
    """The exact mean and second moment at each step."""
    fourth: list[FourthMoments]

    @classmethod
    def of(cls, problem: Problem, exact: Any, k: Any) -> Tolerances:
        steps = [whole_number(step, "k") for step in k]
        if not steps or steps != sorted(steps):
            raise InputError(f"The run must record at least one step, in ascending order; got k = {steps[:8]}.")
        return cls.read(problem, exact, steps, fourth_moments(problem, steps))

    @classmethod
    def read(cls, problem: Problem, exact: Any, steps: list[int], fourth: list[FourthMoments]) -> Tolerances:
        """Return the yardstick of the moments `exact`, with fourth moments that are known already."""
        moments = [(as_floats(exact.mean(k)).ravel(), as_floats(exact.second_moment(k))) for k in steps]
        return cls(problem, exact, steps, moments, fourth)

    @cached_property
    def sizes(self) -> tuple[float, float]:
        """The sizes of the iterates and of y, which set the rounding however small the error has become."""
        problem, response = self.problem, _response_size(self.problem)
        iterate = np.linalg.norm([self._target, problem.start.floats])
        return float(iterate + response / (np.linalg.norm(problem.X.floats) or np.inf)), response

    def judge(self, run: Sample, false_alarm: float) -> Judgement:
        """Return the verdict on one simulation."""
        if np.shape(run.mean) != (shape := (len(self.steps), self.problem.d)):
            raise InputError(f"The run's means have shape {np.shape(run.mean)}, but k and X call for {shape}.")
        checks = list(self._checks(run, checked_rate(false_alarm), np.ones(len(self.steps))))
        if any(check.verdict == "disagrees" for check in checks):
            lenient = self._checks(run, false_alarm, self._growth())
            checks = [
                replace(check, verdict="inconclusive", reason="an unstable step magnifies the rounding errors of a run")
                if check.verdict == "disagrees" and second.verdict != "disagrees"
                else check
                for check, second in zip(checks, lenient, strict=True)
            ]
        return Judgement(checks, run.runs, false_alarm)

    def facts(self, row: int, growth: float = 1) -> dict[str, dict[str, Any]]:
        """Return the arguments of `judge_values` for the mean and the second moment at the step of this row."""
        (mean, second), fourth = self.moments[row], self.fourth[row].errors
        with np.errstate(all="ignore"):
            size = np.sqrt(np.abs(np.diag(second)))
            # A small entry is rounded in proportion to the large ones that it is mixed from.
            spill = _SPILL * size.max() ** 2
            variance = np.diag(second) - mean**2
            slip = (
                ACCURACY * size + _SPILL * size.max() + _STEP_ROUNDING * (self.steps[row] + 1) * growth * self.sizes[0]
            )
            return {
                "mean": {
                    "exact": mean,
                    "variance": variance,
                    "variance_rounding": spill,
                    "size": size,
                    "rounding": slip,
                },
                "second_moment": {
                    "exact": second,
                    **_variance(fourth, second),
                    "nonnegative": np.eye(len(mean), dtype=bool),
                    "size": np.outer(size, size),
                    "rounding": np.outer(slip, size + slip) + np.outer(size, slip) + spill,
                },
            }

    @cached_property
    def _target(self) -> Floats:
        return as_floats(self.exact.target).ravel()

    def _checks(self, run: Sample, false_alarm: float, growth: Floats) -> Iterator[Check]:
        has_cross = getattr(run, "cross_moment", None) is not None
        rate = false_alarm / len(self.steps) / (2 + has_cross)
        for row, k in enumerate(self.steps):
            quantities = self.facts(row, growth[row])
            if has_cross:
                quantities["cross_moment"] = self._cross_facts(row, quantities["mean"])
            for name, facts in quantities.items():
                sample = getattr(run, name)[row], getattr(run, f"{name}_se")[row]
                yield judge_values(name.replace("_", " "), *sample, runs=run.runs, false_alarm=rate, k=k, **facts)

    def _cross_facts(self, row: int, of_mean: dict[str, Any]) -> dict[str, Any]:
        problem, exact = self.problem, as_floats(self.exact.cross_moment(self.steps[row]))
        with np.errstate(all="ignore"):
            if isinstance(problem.y, LinearModel):
                spread = _variance(self.fourth[row].cross, exact)
            else:
                squares = (problem.y.floats - problem.X.floats @ self._target) ** 2
                spread = {name: np.outer(of_mean[name], squares) for name in ("variance", "variance_rounding")}
            size = of_mean["size"][:, None] * self.sizes[1]
            # The residual is a difference, rounded in proportion to X times the target.
            rounding = of_mean["rounding"][:, None] * self.sizes[0] * np.linalg.norm(problem.X.floats)
            return {"exact": exact, **spread, "size": size, "rounding": rounding + ACCURACY * size}

    def _growth(self) -> Floats:
        """Return how much an error of the iterate may have grown by each step."""
        problem = self.problem
        start = RandomStart(np.zeros(problem.d), np.eye(problem.d))
        free = numeric.moments(problem.X, np.zeros(problem.n), problem.scheme, problem.alpha, start)
        growth = np.array([np.trace(free.second_moment(k)) for k in self.steps])
        return np.sqrt(np.maximum.accumulate(np.maximum(np.nan_to_num(growth, nan=np.inf), 1)))


def _variance(fourth: Floats | None, exact: Floats) -> dict[str, Any]:
    return {} if fourth is None else {"variance": fourth[0] - exact**2, "variance_rounding": fourth[1]}


def _response_size(problem: Problem) -> float:
    """Return the root mean square of the norm of y."""
    if not isinstance(y := problem.y, LinearModel):
        return float(np.linalg.norm(y.floats))
    signal = np.linalg.norm(problem.X.floats @ y.beta_star.floats)
    return float(np.hypot(signal, as_float(y.sigma, "sigma") * np.sqrt(problem.n)))
