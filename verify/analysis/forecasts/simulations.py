"""Simulations that fit a budget, as a check on the forecasts."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable

import numpy as np

import numeric
from numeric.analytic import Moments
from numeric.simulation import Simulation
from verify.agreement import Agreement, judge
from verify.analysis.findings import SimulationCheck

from .forecaster import Forecaster, ValueWithError

BUDGET = 3e8
"""For a simulation, in entries of X that all its runs read."""
_OVERHEAD = 100
"""What drawing a mask and taking a step cost beside that, in the same unit."""
_FEWEST_RUNS, _MOST_RUNS = 1000, 10_000
_FEWEST_SHUFFLED_RUNS, _ENOUGH_SHUFFLED_RUNS = 16, 200
_FEWEST_STEPS = 20
_RECORDED = 10
_RECORDED_ENTRIES = 2e9
_STANDARD_ERRORS = 5


def _affordable_steps(forecaster: Forecaster) -> int:
    return int(BUDGET / (forecaster.rows * (forecaster.design.d + 10) + _OVERHEAD))


def _simulate(forecaster: Forecaster, alpha: float, last: int, period: int, runs: int) -> tuple[list[int], Simulation]:
    """Return a few whole periods up to the last, and the runs from the start as they are after each."""
    regression = forecaster.regression
    recorded = int(np.clip(_RECORDED_ENTRIES / (runs * forecaster.design.d**2 * 20), 1, _RECORDED))
    at = sorted({period * round(k) for k in np.geomspace(last, 1, recorded)})
    problem = regression.X, regression.y, forecaster.scheme, alpha
    return at, numeric.simulate(*problem, steps=at[-1], runs=runs, seed=forecaster.seed, beta0=regression.beta0, at=at)


def against_exact(forecaster: Forecaster, alpha: float, exact: Moments, reach: float) -> SimulationCheck | None:
    """Return runs against the exact moments, for as long as the loss takes to settle or as the budget allows."""
    plan, regression, affordable = forecaster.forecast(alpha), forecaster.regression, _affordable_steps(forecaster)
    assert plan.loss
    steps = int(min(max(2 * plan.loss.steps, _FEWEST_STEPS), affordable // _FEWEST_RUNS, reach))
    if not steps:
        return None
    at, run = _simulate(forecaster, alpha, steps, 1, min(_MOST_RUNS, affordable // steps))
    judged = judge(run, regression.X, regression.y, forecaster.scheme, alpha, regression.beta0, exact=exact)
    losses = [float(exact.excess_loss(k)) for k in at], run.excess_loss.tolist(), run.excess_loss_se.tolist()
    until = max(itertools.takewhile(judged.steps("agrees").__contains__, at), default=0)
    verdict = judged.verdict, judged.reason, judged.false_alarm
    return SimulationCheck(*verdict, run.runs, plan.step, at, *losses, until, reached=steps >= plan.loss.steps)


def against_epochs(
    forecaster: Forecaster, alpha: float, excess_loss: Callable[[int], ValueWithError], reach: float
) -> SimulationCheck | None:
    """Return runs against the excess loss that the epochs' maps give.

    Neither side has exact variances, so a difference is inconclusive and never a disagreement.
    """
    plan, period = forecaster.forecast(alpha), int(forecaster.steps_per_epoch)
    assert plan.loss
    affordable = _affordable_steps(forecaster) // period
    epochs = int(min(max(2 * plan.loss.epochs, 4), affordable // _ENOUGH_SHUFFLED_RUNS or 1, reach))
    if affordable < _FEWEST_SHUFFLED_RUNS:
        return None
    at, run = _simulate(forecaster, alpha, epochs, period, min(_MOST_RUNS, affordable // epochs))
    expected = [excess_loss(k // period) for k in at]
    # Under a weight decay, a summed short batch moves the fit away from the target that the runs are measured from.
    factor = forecaster.regression.factor
    offset = factor @ (run.target - forecaster.fit)
    estimates = run.excess_loss + (run.mean @ factor.T + offset / 2) @ offset
    negligible = 1e-3 * forecaster.reference.level * forecaster.reference.loss
    agrees = [
        abs(estimate - figure.value)
        <= _STANDARD_ERRORS * math.hypot(error, figure.error) + 1e-6 * estimate + negligible
        for figure, estimate, error in zip(expected, estimates, run.excess_loss_se, strict=True)
    ]
    verdict: Agreement = "agrees"
    reason, until = f"Their excess loss lies within {_STANDARD_ERRORS} standard errors of the forecast.", at[-1]
    if not all(agrees):
        first = agrees.index(False)
        verdict, until = "inconclusive", at[first - 1] if first else 0
        reason = (
            f"At step {at[first]:,} the two differ by over {_STANDARD_ERRORS} standard errors, as they can where rare "
            "orders carry the mean."
        )
    losses = [figure.value for figure in expected], estimates.tolist(), run.excess_loss_se.tolist()
    return SimulationCheck(verdict, reason, None, run.runs, plan.step, at, *losses, until, epochs >= plan.loss.epochs)
