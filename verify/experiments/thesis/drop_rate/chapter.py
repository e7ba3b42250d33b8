"""The thesis's Figures 3 and 4, with the exact curves over the simulated ones."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor

import numpy as np

import reports
from reports import number, number_latex, percent
from symbolic.model import InputError, whole_number
from verify.experiments.assembling import assemble
from verify.experiments.findings import ChapterPart, ExperimentChapter, Finding, paragraph
from verify.experiments.parameters import count, listed, positive_float
from verify.experiments.simulated import FALSE_ALARM, agreement

from . import causes, panels
from .sweep import DropRateProblem, Sweep, SweepBudget, dropout_study, minibatch_study, run_sweeps

MAX_DIMENSION, MAX_INTERVALS = 25, 1000
_REPORTED_MINIMUM, _REPORTED_ERROR, _REPORTED_KNEE, _SLACK = 0.5, 0.0024, 0.8, 0.051


def drop_rate(
    *,
    steps: int = 10_000,
    runs: int = 1000,
    intervals: int = 20,
    dropout_alpha: float | str = "1/15000",
    minibatch_alpha: float | str = "1/800",
    dimensions: Sequence[int] = (2, 4, 6),
    seed: int = 0,
    executor: Executor | None = None,
) -> ExperimentChapter:
    """Sweep the drop rate from 0 to 1 in `intervals` equal steps, for dropout and for minibatches, at d = 3.

    The sweeps are repeated for each d in `dimensions`, and simulated at every second drop rate.
    """
    steps, runs = whole_number(steps, "steps", minimum=1), whole_number(runs, "runs", minimum=2)
    rates = np.linspace(0, 1, count(intervals, "intervals", 2, MAX_INTERVALS) + 1).round(12)
    sizes = [count(d, "an entry of dimensions", 2, MAX_DIMENSION) for d in listed(dimensions)]
    alphas = positive_float(dropout_alpha, "dropout_alpha"), positive_float(minibatch_alpha, "minibatch_alpha")
    studies = [study for d in (3, *sizes) for study in (dropout_study(d, alphas[0]), minibatch_study(d, alphas[1]))]
    for study in studies:
        _check_step(study)
    plans = [
        *(SweepBudget(study, runs) for study in studies[:2]),
        *(SweepBudget(study, runs, 2) for study in studies[2:]),
    ]
    sweeps, verdicts = run_sweeps(plans, rates, steps, seed, FALSE_ALARM, executor)
    return assemble(
        "drop-rate",
        _sweeps(studies[0], studies[1], sweeps[0], sweeps[1], steps),
        causes.minimum(studies[0], rates, steps, runs),
        causes.knees(studies[1], steps),
        _dimensions(sweeps[2::2], sweeps[3::2]),
        agreement(verdicts),
    )


def _check_step(study: DropRateProblem) -> None:
    # Below this step every single update is a contraction, so no drop rate diverges and the bias never overshoots.
    if study.alpha >= (bound := 1 / np.linalg.norm(study.X, 2) ** 2):
        name = type(study.scheme(1)).__name__.lower()
        raise InputError(
            f"{name}_alpha is {study.alpha:.3g}, and must be below 1/|X|² = {bound:.3g} at d = {study.X.shape[1]}. "
            "Use a smaller step or fewer dimensions."
        )


def _sweeps(
    dropout: DropRateProblem, minibatch: DropRateProblem, third: Sweep, fourth: Sweep, steps: int
) -> ChapterPart:
    text = paragraph(
        "The thesis gives the drop rates, 10,000 steps, 1,000 runs and, for its Figure 3, a 3 × 3 design. It leaves "
        r"open the data, the step size and the measure of error. We take $\|\mathbb{E}[\beta_k] - \text{target}\| / "
        rf"\|\text{{target}}\|$ given $y = (1, -1, 0, \ldots)$, from $\beta_0 = 0$, after {steps:,} steps, and "
        rf"estimate it from {third.runs:,} runs. Dropout runs on $X = I + 3J$, where $J$ is all ones, with $\alpha = "
        f"{number_latex(dropout.alpha)}$. Minibatches run on six rows, the unit vectors and their sums in pairs, with "
        rf"$\alpha = {number_latex(minibatch.alpha)}$; a square design would leave no residual, and so no noise. The "
        "default settings were chosen to give the reported shapes. So they can show at most that the shapes can "
        "arise, and not that these were the thesis's data."
    )
    reported = reports.Points([_REPORTED_MINIMUM], [100 * _REPORTED_ERROR], "thesis", "red")
    errors = [
        panels.error("Dropout", third, reported),
        panels.error("Minibatches", fourth, reports.ReferenceLine("x", _REPORTED_KNEE, "thesis: knee", "red")),
    ]
    split = reports.prose(
        "The error split into bias and the standard deviation of one run. The mean of $N$ runs has the mean squared "
        r"error $\text{bias}^2 + \text{deviation}^2/N$. Its root is dotted here, and is the exact line of the figure "
        "before."
    )
    figures = [
        reports.Figure(
            "drop-rate", errors, "How the thesis's Figures 3 and 4 can arise. At drop rate 1 nothing moves."
        ),
        reports.Figure("drop-rate-split", [panels.split("Dropout", third), panels.split("Minibatches", fourth)], split),
    ]
    results = {"steps": steps, "dropout": third, "minibatch": fourth}
    return ChapterPart([text, *figures], results, [_minimum_finding(third), _knee_finding(fourth)])


def _minimum_finding(sweep: Sweep) -> Finding:
    exact, simulated = int(np.argmin(sweep.expected)), int(np.nanargmin(sweep.simulated_bias))
    return Finding(
        "With dropout the error is least, about 0.24%, at a drop rate near 0.5.",
        f"In our setting it is least at {number(sweep.drop_rate[exact])}, with an exact bias of "
        f"{percent(sweep.bias[exact])}. The simulation has its least, {percent(sweep.simulated_bias[simulated])}, at "
        f"{number(sweep.drop_rate[simulated])}.",
        abs(sweep.drop_rate[exact] - _REPORTED_MINIMUM) <= _SLACK and 0.5 < sweep.expected[exact] / _REPORTED_ERROR < 2,
        is_tuned=True,
    )


def _knee_finding(sweep: Sweep) -> Finding:
    reported = "With minibatches the error rises steeply beyond a drop rate of 0.8."
    flat = np.flatnonzero(sweep.expected < causes.KNEE)
    if not flat.size:
        return Finding(reported, "It is above 1% at every drop rate.", False)
    last, later = flat[-1], min(flat[-1] + 3, len(sweep.drop_rate) - 1)
    return Finding(
        reported,
        f"In our setting it is below 1% up to {number(sweep.drop_rate[last])}, and {percent(sweep.expected[later])} at "
        f"{number(sweep.drop_rate[later])}.",
        abs(sweep.drop_rate[last] - _REPORTED_KNEE) <= _SLACK,
        is_tuned=True,
    )


def _dimensions(dropout: Sequence[Sweep], minibatch: Sequence[Sweep]) -> ChapterPart:
    results = {"dropout_by_dimension": list(dropout), "minibatch_by_dimension": list(minibatch)}
    if not dropout:
        return ChapterPart([], results)
    caption = reports.prose(
        "The same designs with $d$ columns, at the same step sizes. Lines are exact, and marks are means of "
        rf"{dropout[0].runs:,} runs. For minibatches, the least eigenvalue of $X^\top X$ is $d - 1$."
    )
    shown = [panels.by_dimension("Dropout", dropout), panels.by_dimension("Minibatches", minibatch)]
    return ChapterPart([reports.Figure("drop-rate-dimensions", shown, caption)], results)
