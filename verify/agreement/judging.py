"""The verdict on a simulation's moments."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

import numeric
from symbolic.model import Floats, InputError, LinearModel, Problem, RandomStart, as_float, whole_number

from .fourth_moments import FourthMoments, fourth_moments
from .protocols import RouteMoments, SampleMoments
from .protocols import as_floats as as_floats
from .rule import judge_values
from .verdicts import FALSE_ALARM, Check, Judgement, checked_rate

ACCURACY = 1e-9
"""The part of a moment's size that is allowed for the rounding of its exact value."""
_MIXED_ROUNDING = 1e-13
"""The part of the largest entry that rounding may carry into any other."""
_COLUMN_SLACK = 100
"""Columns whose norms are within this factor count as equally scaled."""
_MAGNIFIED_ROUNDING = "rounding could explain that, since the step is unstable or the columns differ widely in size"
_STEP_ROUNDING = 16 * float(np.finfo(float).eps)


class Expectation(TypedDict):
    """What is known of one quantity without simulating it, as keyword arguments of `judge_values`."""

    exact: Floats
    size: Floats | float
    rounding: Floats
    variance: NotRequired[Floats]
    variance_rounding: NotRequired[Floats]
    nonnegative: NotRequired[NDArray[np.bool_]]


def judge(
    run: SampleMoments,
    X: object,
    y: object,
    scheme: object,
    alpha: object,
    beta0: object = None,
    *,
    false_alarm: float = FALSE_ALARM,
    exact: RouteMoments | None = None,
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


@dataclass(frozen=True)
class Tolerances:
    """The exact moments and variances of a problem at some steps, against which simulations of it are judged."""

    problem: Problem
    exact: RouteMoments
    steps: list[int]
    moments: list[tuple[Floats, Floats]]
    """The exact mean and second moment at each step."""
    fourth: list[FourthMoments]

    @classmethod
    def of(cls, problem: Problem, exact: RouteMoments, k: Iterable[object]) -> Tolerances:
        steps = [whole_number(step, "k") for step in k]
        if not steps or steps != sorted(steps):
            raise InputError(f"The run must record at least one step, in ascending order; got k = {steps[:8]}.")
        return cls.read(problem, exact, steps, fourth_moments(problem, steps))

    @classmethod
    def read(cls, problem: Problem, exact: RouteMoments, steps: list[int], fourth: list[FourthMoments]) -> Tolerances:
        """Return the tolerances around the moments `exact`, with fourth moments that are known already."""
        moments = [(as_floats(exact.mean(k)).ravel(), as_floats(exact.second_moment(k))) for k in steps]
        return cls(problem, exact, steps, moments, fourth)

    @cached_property
    def sizes(self) -> tuple[float, float]:
        """The sizes of the iterates and of y, which set the rounding however small the error has become."""
        problem, response = self.problem, _response_size(self.problem)
        iterate = np.linalg.norm([self._target, problem.start.floats])
        return float(iterate + response / (np.linalg.norm(problem.X.floats) or np.inf)), response

    def judge(self, run: SampleMoments, false_alarm: float) -> Judgement:
        """Return the verdict on one simulation."""
        if np.shape(run.mean) != (shape := (len(self.steps), self.problem.d)):
            raise InputError(f"The run's means have shape {np.shape(run.mean)}, but k and X call for {shape}.")
        checks = list(self._checks(run, checked_rate(false_alarm), np.ones(len(self.steps)), by_column=True))
        if any(check.verdict == "disagrees" for check in checks):
            lenient = self._checks(run, false_alarm, self._growth(), by_column=False)
            checks = [
                replace(check, verdict="inconclusive", reason=f"{check.reason}; {_MAGNIFIED_ROUNDING}")
                if check.verdict == "disagrees" and second.verdict != "disagrees"
                else check
                for check, second in zip(checks, lenient, strict=True)
            ]
        return Judgement(checks, run.runs, false_alarm)

    def facts(self, row: int, growth: float = 1, *, by_column: bool = False) -> dict[str, Expectation]:
        """Return what is known of the mean and the second moment at the step of this row.

        A small entry is rounded in proportion to the largest one, which it is mixed with. If `by_column`, they are
        compared in the units of their columns of X. Each step's rounding may have grown by the factor `growth`.
        """
        (mean, second), fourth = self.moments[row], self.fourth[row].errors
        with np.errstate(all="ignore"):
            size = np.sqrt(np.abs(np.diag(second)))
            largest, iterate = np.full(len(size), size.max()), np.full(len(size), self.sizes[0])
            if by_column:
                norms, iterates = self._column_norms, np.abs(self._target) + np.abs(self.problem.start.floats)
                largest = np.fmin(largest, _COLUMN_SLACK * (size * norms).max() / norms)
                iterate = np.fmin(iterate, _COLUMN_SLACK * (iterates @ norms + self.sizes[1]) / norms)
            of_squares = _MIXED_ROUNDING * np.outer(largest, largest)
            of_steps = _STEP_ROUNDING * (self.steps[row] + 1) * growth * iterate
            of_mean = ACCURACY * size + _MIXED_ROUNDING * largest + of_steps
            first = Expectation(exact=mean, size=size, rounding=of_mean)
            first["variance"], first["variance_rounding"] = np.diag(second) - mean**2, np.diag(of_squares)
            rounding = np.outer(of_mean, size + of_mean) + np.outer(size, of_mean) + of_squares
            diagonal = np.eye(len(mean), dtype=bool)
            squares = Expectation(exact=second, size=np.outer(size, size), rounding=rounding, nonnegative=diagonal)
            return {"mean": first, "second_moment": _with_variance(squares, fourth)}

    @cached_property
    def _column_norms(self) -> Floats:
        return np.asarray(np.linalg.norm(self.problem.X.floats, axis=0))

    @cached_property
    def _target(self) -> Floats:
        return as_floats(self.exact.target).ravel()

    def _checks(self, run: SampleMoments, false_alarm: float, growth: Floats, *, by_column: bool) -> Iterator[Check]:
        has_cross = getattr(run, "cross_moment", None) is not None
        rate = false_alarm / len(self.steps) / (2 + has_cross)
        for row, k in enumerate(self.steps):
            quantities = self.facts(row, growth[row], by_column=by_column)
            if has_cross:
                quantities["cross_moment"] = self._cross_facts(row, quantities["mean"])
            for name, facts in quantities.items():
                sample = getattr(run, name)[row], getattr(run, f"{name}_se")[row]
                yield judge_values(name.replace("_", " "), *sample, runs=run.runs, false_alarm=rate, k=k, **facts)

    def _cross_facts(self, row: int, of_mean: Expectation) -> Expectation:
        problem, exact = self.problem, as_floats(self.exact.cross_moment(self.steps[row]))
        with np.errstate(all="ignore"):
            size = np.outer(of_mean["size"], self.sizes[1])
            # The residual is a difference, rounded in proportion to X times the target.
            rounding = of_mean["rounding"][:, None] * self.sizes[0] * np.linalg.norm(problem.X.floats)
            cross = Expectation(exact=exact, size=size, rounding=rounding + ACCURACY * size)
            if isinstance(problem.y, LinearModel):
                return _with_variance(cross, self.fourth[row].cross)
            squares = (problem.y.floats - problem.X.floats @ self._target) ** 2
            cross["variance"] = np.outer(of_mean["variance"], squares)
            cross["variance_rounding"] = np.outer(of_mean["variance_rounding"], squares)
            return cross

    def _growth(self) -> Floats:
        """Return how much an error of the iterate may have grown by each step."""
        problem = self.problem
        start = RandomStart(np.zeros(problem.d), np.eye(problem.d))
        free = numeric.moments(problem.X, np.zeros(problem.n), problem.scheme, problem.alpha, start)
        growth = np.array([np.trace(free.second_moment(k)) for k in self.steps])
        return np.sqrt(np.maximum.accumulate(np.maximum(np.nan_to_num(growth, nan=np.inf), 1)))


def _with_variance(product: Expectation, fourth: Floats | None) -> Expectation:
    if fourth is not None:
        product["variance"], product["variance_rounding"] = fourth[0] - product["exact"] ** 2, fourth[1]
    return product


def _response_size(problem: Problem) -> float:
    """Return the root mean square of the norm of y."""
    if not isinstance(y := problem.y, LinearModel):
        return float(np.linalg.norm(y.floats))
    signal = np.linalg.norm(problem.X.floats @ y.beta_star.floats)
    return float(np.hypot(signal, as_float(y.sigma, "sigma") * np.sqrt(problem.n)))
