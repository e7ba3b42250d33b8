"""How the simulation's error falls with the number of runs, and how small a fault a run would show."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

import numeric
import reports
from numeric.simulation.results import Simulation
from reports import Label, number, prose
from symbolic.model import Floats, Minibatch, Problem
from verify.agreement.judging import Tolerances

from .example import ALPHA, START, K, P, RunCounts, X, Y

_PROBLEM = X, Y, Minibatch(P), ALPHA, START
_HALVINGS = 9


@dataclass(frozen=True)
class ConvergenceEstimates:
    """Repeated estimates of the first entry of A_K for minibatches given y, at growing numbers of runs."""

    runs: Floats
    estimates: Floats
    """One row for each number of runs, and one column for each repeat."""
    exact: float
    deviation: float
    """The exact standard deviation of one run's value."""

    @classmethod
    def of(cls, budget: RunCounts, seeds: Iterator[int]) -> ConvergenceEstimates:
        def estimate(runs: int) -> float:
            run = numeric.simulate(*_PROBLEM[:4], beta0=START, steps=K, at=[K], runs=runs, seed=next(seeds))
            return float(run.second_moment[0, 0, 0])

        estimates = np.array([[estimate(runs) for _ in range(budget.repeats)] for runs in budget.study])
        facts = Tolerances.of(Problem.read(*_PROBLEM), numeric.moments(*_PROBLEM), [K]).facts(0)["second_moment"]
        deviation = np.sqrt(max(facts["variance"][0, 0], 0))
        return cls(np.array(budget.study, dtype=float), estimates, float(facts["exact"][0, 0]), float(deviation))

    @property
    def errors(self) -> Floats:
        """The root mean square error at each number of runs."""
        return np.asarray(np.sqrt(np.mean((self.estimates - self.exact) ** 2, axis=1)))

    @property
    def slope(self) -> tuple[float, float]:
        """The fitted exponent of the error, and its standard error if the estimates are normal."""
        logs = np.log(self.runs)
        spread = 1 / np.sqrt(2 * self.estimates.shape[1] * np.sum((logs - logs.mean()) ** 2))
        return float(np.polyfit(logs, np.log(self.errors), 1)[0]), float(spread)

    def figure(self) -> reports.Figure:
        repeats, entry = self.estimates.shape[1], rf"$(A_{K})_{{11}}$"
        fine = np.geomspace(self.runs[0], self.runs[-1], 60)
        errors = self.deviation / np.sqrt(fine)
        estimates: list[reports.Layer] = [
            reports.Band(fine, self.exact - 2 * errors, self.exact + 2 * errors, "two exact standard errors", "grey"),
            reports.Line(fine, np.full(len(fine), self.exact), "exact", "black"),
            reports.Points(np.repeat(self.runs, repeats), self.estimates.ravel(), "simulated", "blue"),
        ]
        falling: list[reports.Layer] = [
            reports.Line(fine, errors, Label(r"exact, $\propto 1/\sqrt{\mathrm{runs}}$"), "black"),
            reports.Points(self.runs, self.errors, "measured", "blue"),
        ]
        panels = [
            reports.Panel("(a) Estimates", "runs", Label(entry), estimates, log_x=True),
            reports.Panel("(b) Their error", "runs", "root mean square error", falling, log_x=True, log_y=True),
        ]
        caption = prose(
            f"{entry} of minibatches given $y$, from {number(repeats)} simulations at each size. "
            "The lines come from exact fourth moments and are not fitted."
        )
        return reports.Figure("error-by-runs", panels, caption)


def smallest_detected_bias(run: Simulation, false_alarm: float) -> float | None:
    """Return the smallest part by which the keep probability may be misstated before this run of minibatches disagrees.

    None if not even a tenth is detected.
    """

    def detected(bias: float) -> bool:
        arguments = X, Y, Minibatch(float(P) * (1 + bias)), ALPHA, START
        tolerances = Tolerances.of(Problem.read(*arguments), numeric.moments(*arguments), run.k)
        return tolerances.judge(run, false_alarm).verdict == "disagrees"

    def detected_either_way(bias: float) -> bool:
        return detected(bias) and detected(-bias)

    missed, caught = 1e-7, 0.1
    if not detected_either_way(caught):
        return None
    for _ in range(_HALVINGS):
        middle = float(np.sqrt(missed * caught))
        missed, caught = (missed, middle) if detected_either_way(middle) else (middle, caught)
    return caught
