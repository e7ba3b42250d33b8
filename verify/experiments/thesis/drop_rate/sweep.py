"""The error after a fixed number of steps, exact and simulated, at each drop rate."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

import numeric
from numeric.analytic.results import Moments
from numeric.parallel import ordered_map
from symbolic.model import Dropout, Floats, Minibatch, Scheme
from verify.agreement import Agreement, judge
from verify.experiments.parameters import seeds


@dataclass(frozen=True)
class DropRateProblem:
    """A problem, given y and from beta_0 = 0, whose keep probability is left open."""

    scheme: Callable[[float], Scheme]
    X: Floats
    y: Floats
    alpha: float

    def arguments(self, drop_rate: float) -> tuple[Floats, Floats, Scheme, float]:
        return self.X, self.y, self.scheme(round(1 - drop_rate, 12)), self.alpha

    def moments(self, drop_rate: float) -> Moments:
        return numeric.moments(*self.arguments(drop_rate))

    def bias(self, drop_rate: float, steps: int) -> float:
        """Return |E beta_k - target| / |target|. If everything is dropped, beta stays at 0."""
        return 1.0 if drop_rate == 1 else relative_errors(self.moments(drop_rate), steps, spread=False)[0]


def dropout_study(d: int, alpha: float, overlap: float = 3) -> DropRateProblem:
    """Return dropout on X = I + overlap * ones, with y = (1, -1, 0, ...)."""
    return DropRateProblem(Dropout, np.eye(d) + overlap, _contrast(d), alpha)


def minibatch_study(d: int, alpha: float) -> DropRateProblem:
    """Return minibatches on the unit vectors and their sums in pairs. A square design would leave no noise."""
    X = np.array([*np.eye(d), *map(sum, itertools.combinations(np.eye(d), 2))])
    return DropRateProblem(Minibatch, X, _contrast(len(X)), alpha)


def _contrast(length: int) -> Floats:
    return np.concatenate([[1.0, -1.0], np.zeros(length - 2)])


def relative_errors(moments: Moments, steps: int, spread: bool = True) -> tuple[float, float]:
    """Return the bias |E e_k| and the root of the variance tr Cov(e_k), both over |target|."""
    size = np.linalg.norm(moments.target)
    variance = max(0, np.trace(moments.covariance(steps))) if spread else np.nan
    return float(np.linalg.norm(moments.mean(steps)) / size), float(np.sqrt(variance) / size)


@dataclass(frozen=True)
class Sweep:
    """The error at each drop rate, relative to the size of the target. NaN marks a rate that was not simulated."""

    d: int
    runs: int
    drop_rate: Floats
    bias: Floats
    deviation: Floats
    """The root of the variance of one run."""
    simulated_bias: Floats
    simulated_deviation: Floats

    @property
    def expected(self) -> Floats:
        """The root mean square of `simulated_bias`: the mean of the runs keeps a part of their variance."""
        return error_of_mean(self.bias, self.deviation, self.runs)


def error_of_mean(bias: Floats | float, deviation: Floats | float, runs: int) -> Floats:
    return np.asarray(np.hypot(bias, deviation / np.sqrt(runs)))


@dataclass(frozen=True)
class SweepBudget:
    """A problem to sweep over the drop rates, with the runs of each simulation and the rates that get one."""

    study: DropRateProblem
    runs: int
    simulate_every: int = 1


@dataclass(frozen=True)
class _Point:
    study: DropRateProblem
    drop_rate: float
    steps: int
    runs: int
    seed: int
    false_alarm: float


def run_sweeps(
    plans: Sequence[SweepBudget], rates: Floats, steps: int, seed: int, false_alarm: float, executor: Executor | None
) -> tuple[list[Sweep], list[tuple[str, Agreement]]]:
    """Return a sweep for each plan, and the verdict on each simulation."""
    grid = [(plan, index, rate) for plan in plans for index, rate in enumerate(rates)]
    points = [
        _Point(plan.study, rate, steps, 0 if index % plan.simulate_every else plan.runs, own, false_alarm / len(grid))
        for (plan, index, rate), own in zip(grid, seeds(seed, len(grid)), strict=True)
    ]
    measured = list(ordered_map(_measure, points, executor=executor, label="drop-rate"))
    tables = np.array([errors for errors, _ in measured]).reshape(len(plans), len(rates), -1)
    sweeps = [
        Sweep(plan.study.X.shape[1], plan.runs, rates, *table.T) for plan, table in zip(plans, tables, strict=True)
    ]
    verdicts = [
        (f"{point.study.arguments(point.drop_rate)[2]} at d = {point.study.X.shape[1]}", verdict)
        for point, (_, verdict) in zip(points, measured, strict=True)
        if verdict
    ]
    return sweeps, verdicts


def _measure(point: _Point) -> tuple[tuple[float, float, float, float], Agreement | None]:
    if point.drop_rate == 1:
        # No scheme has p = 0. Every step is then zero, so the whole of the target remains as bias.
        return (1, 0, np.nan, np.nan), None
    arguments, exact = point.study.arguments(point.drop_rate), point.study.moments(point.drop_rate)
    errors = relative_errors(exact, point.steps)
    if not point.runs:
        return (*errors, np.nan, np.nan), None
    run = numeric.simulate(*arguments, steps=point.steps, runs=point.runs, seed=point.seed, at=[], workers=1)
    size = np.linalg.norm(exact.target)
    bias, deviation = np.linalg.norm(run.mean[-1]) / size, np.linalg.norm(run.mean_se[-1]) * np.sqrt(point.runs) / size
    verdict = judge(run, *arguments, false_alarm=point.false_alarm, exact=exact).verdict
    return (*errors, float(bias), float(deviation)), verdict
