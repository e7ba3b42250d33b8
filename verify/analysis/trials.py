"""Simulations that fit a budget: one against the exact moments, and one of shuffled epochs."""

from __future__ import annotations

import itertools

import numpy as np

import numeric
from numeric.simulation import Simulation
from symbolic import model as m
from symbolic.model import Floats
from verify.agreement import judge

from .conventions import innermost
from .findings import Noise, Shuffled, Simulated, StepForecast
from .scheme_names import with_innermost
from .study import SchemeOnDesign

BUDGET = 6e8
"""For each simulation, in entries of X that all its runs read."""
_OVERHEAD = 100
"""What drawing a mask and taking a step cost beside that, in the same unit."""
_FEWEST_RUNS, _MOST_RUNS = 1000, 10_000
_FEWEST_SHUFFLED_RUNS, _ENOUGH_SHUFFLED_RUNS = 24, 400
_FEWEST_STEPS = 20
_RECORDED = 10
_RECORDED_ENTRIES = 2e9


def _cost(study: SchemeOnDesign) -> float:
    return study.rows * (study.design.d + 10) + _OVERHEAD


def _simulate(
    study: SchemeOnDesign, scheme: m.Scheme, plan: StepForecast, beta0: Floats, at: list[int], runs: int, seed: int
) -> Simulation:
    problem = study.design.X, study.design.y, scheme, plan.step.sum
    return numeric.simulate(*problem, steps=at[-1], runs=runs, seed=seed, beta0=beta0, at=at)


def against_exact(study: SchemeOnDesign, plan: StepForecast, seed: int) -> Simulated | None:
    """Return a simulation from the start for as long as the plan takes, or as the budget allows."""
    assert plan.loss
    design, affordable = study.design, int(BUDGET / _cost(study))
    steps = int(min(max(2 * plan.loss.steps, _FEWEST_STEPS), affordable // _FEWEST_RUNS, study.affordable_steps))
    if not steps:
        return None
    runs = min(_MOST_RUNS, affordable // steps)
    recorded = int(np.clip(_RECORDED_ENTRIES / (runs * design.d**2 * 20), 1, _RECORDED))
    at = sorted({round(k) for k in np.geomspace(steps, 1, recorded)})
    run = _simulate(study, study.scheme, plan, design.start, at, runs, seed)
    exact = study.at(plan.step.sum)
    judged = judge(run, design.X, design.y, study.scheme, plan.step.sum, design.start, exact=exact)
    losses = [float(exact.excess_loss(k)) for k in at], run.excess_loss.tolist(), run.excess_loss_se.tolist()
    until = max(itertools.takewhile(judged.steps("agrees").__contains__, at), default=0)
    verdict = judged.verdict, judged.reason, judged.false_alarm
    return Simulated(*verdict, runs, plan.step, at, *losses, until, reached=steps >= plan.loss.steps)


def shuffled_epochs(study: SchemeOnDesign, plan: StepForecast, seed: int) -> Shuffled | None:
    """Return the noise of shuffled epochs beside that of independent batches, for schemes that only sample rows.

    All runs start at the fit: from the user's start, the transient would hide the noise for as long as it lasts.
    """
    inner, n, size = innermost(study.scheme), study.design.n, max(1, round(study.rows))
    is_uniform = isinstance(inner, m.FixedBatch | m.Minibatch) or inner == m.SingleRow()
    if not is_uniform or size >= n or not plan.noise_floor or not (plan.loss and plan.coefficients):
        return None
    rest, per_epoch = n % size, -(-n // size)
    affordable = max(_FEWEST_SHUFFLED_RUNS, int(BUDGET / 2 / _cost(study) / per_epoch))
    settling = max(plan.loss.steps, plan.coefficients.steps, _FEWEST_STEPS)
    epochs = min(affordable // _ENOUGH_SHUFFLED_RUNS or 1, settling // per_epoch + 2)
    runs = min(_MOST_RUNS, affordable // epochs)

    def noise(sampling: m.Scheme, steps_per_epoch: int) -> Noise:
        scheme = with_innermost(study.scheme, sampling)
        run = _simulate(study, scheme, plan, study.fit, [epochs * steps_per_epoch], runs, seed)
        return Noise(*(float(values[-1]) / study.yardstick.loss for values in (run.excess_loss, run.excess_loss_se)))

    independent = noise(inner, per_epoch)
    last = {"sum": noise(m.ShuffledEpochs(size), per_epoch)}
    if rest:
        last["mean"] = noise(m.ShuffledEpochs(size, "mean"), per_epoch)
        last["drop"] = noise(m.ShuffledEpochs(size, "drop"), per_epoch - 1)
    warning = bool(rest) and last["mean"].is_clearly_above(last["sum"])
    settled = (independent.share + 2 * independent.standard_error) * study.yardstick.loss > 0.8 * plan.noise_floor
    return Shuffled(size, rest, epochs, runs, independent, last, warning, settled)
