"""The bounds (13) and (15) as they might be plotted: faithfully, and with the slips that are easy to make."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from numeric.analytic.results import Moments
from numeric.simulation.results import Simulation
from symbolic.model import Floats, Problem
from verify.agreement import judge_values
from verify.checker.evaluation.simulated import SimulatedRuns

from .regions import BoundSides, Reading, ViolationCause
from .statements import ClaimOnInstance


def mean_readings(
    problem: Problem, exact: Moments, run: Simulation, beta_star: Floats | None, false_alarm: float
) -> dict[str, Reading]:
    """Return the readings of (13), by the step k of the iterate whose error is plotted."""
    last, statement = int(run.k[-1]), ClaimOnInstance.of("theorem-4.3", problem)
    stated = statement.sides(last)
    if np.isnan(stated.left).all():
        return {}
    # The theorem's k speaks of the iterate k + 1, and the iterate 0 meets the bound with equality.
    first = float(np.linalg.norm(exact.mean(0)))
    left, bound = np.append(first, stated.left[:-1]), np.append(first, stated.right)
    rounding, sampled = np.append(stated.rounding[0], stated.rounding[:-1]), np.linalg.norm(run.mean, axis=1)
    failing: dict[int, ViolationCause] = {k + 1: cause for k, cause in statement.failing(stated).items() if k < last}

    def against(title: str, right: Floats) -> Reading:
        sides = BoundSides(left, right, rounding)
        return Reading.of(title, sides, replace(sides, left=sampled), failing, mismeasured=sides.exceeds)

    readings = {
        "mean": against("(13) as stated", bound[:-1]),
        "mean, shifted": against("(13), step k against the bound for k + 1", bound[1:]),
    }
    if beta_star is not None and first > rounding[0]:
        right = bound[:-1] * np.linalg.norm(beta_star) / first
        readings["mean, from beta_star"] = against("(13) with ‖β*‖ for the first error", right)
    if run.errors is not None:
        readings["mean of norms"] = _mean_of_norms(readings["mean"], run, exact, failing, false_alarm)
    return readings


def _mean_of_norms(
    faithful: Reading, run: Simulation, exact: Moments, failing: dict[int, ViolationCause], false_alarm: float
) -> Reading:
    """E|e| is no moment, so its exact curve is unknown. The runs decide whether it lies above the bound."""
    assert run.errors is not None
    norms, stated = np.linalg.norm(run.errors, axis=2), faithful.exact
    plotted = replace(stated, left=norms.mean(axis=1))
    mismeasured = ~faithful.simulated.exceeds
    for k in np.flatnonzero(plotted.exceeds & ~mismeasured).tolist():
        # If E|e| is within the bound, it is between |E e| and that, so this is a bound on its variance.
        variance = np.trace(exact.second_moment(k)) - stated.left[k] ** 2
        sample = plotted.left[k], norms[k].std() / np.sqrt(max(1, run.runs - 1))
        rate = false_alarm / len(norms)
        check = judge_values("E|e|", *sample, stated.right[k], runs=run.runs, variance=variance, false_alarm=rate)
        mismeasured[k] = check.verdict == "disagrees"
    unknown = replace(stated, left=np.full(len(norms), np.nan))
    return Reading.of("(13) with E‖e‖ for ‖E e‖", unknown, plotted, failing, mismeasured)


def second_moment_readings(problem: Problem, run: Simulation) -> dict[str, Reading]:
    """Return (15) as printed and as corrected, by its own k. The last recorded step serves only as a k + 1."""
    last, readings = int(run.k[-1]) - 1, {}
    simulated_runs = SimulatedRuns(run.k.tolist(), run.runs, run.seed)
    for name, title, corrected in (
        ("second moment", "(15) as printed", False),
        ("second moment, corrected", "(15) corrected", True),
    ):
        statement = ClaimOnInstance.of("theorem-4.5", problem, corrected=corrected)
        stated = statement.sides(last)
        if not np.isnan(stated.left).all():
            simulated = replace(statement.sides(last, simulated_runs), rounding=stated.rounding)
            failing = statement.failing(stated, also=np.flatnonzero(simulated.exceeds).tolist())
            readings[name] = Reading.of(title, stated, simulated, failing)
    return readings
