"""`warm_up`: the thesis's bounds on the first steps of any instance."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np

import numeric
from numeric.analytic.results import Moments
from numeric.simulation.results import Simulation
from reports import number, percent
from reports.terminal import latex_table, text_table
from symbolic.model import (
    Floats,
    InputError,
    LimitError,
    LinearModel,
    NoExactAnswerError,
    Numbers,
    Problem,
    UnstableStepError,
    as_float,
    positive_number,
    whole_number,
)
from verify.agreement import FALSE_ALARM, Judgement, judge

from .readings import mean_readings, second_moment_readings
from .regions import CAUSES, Reading, steps_text
from .statements import MAX_STEPS, out_of_scope
from .transient import transient_length

BOUNDS = ("mean", "second moment")
_MAX_KEPT_ENTRIES = 10**7
_FINEST_TOLERANCE = 1e-8


@dataclass(frozen=True, repr=False)
class WarmUp:
    """What `warm_up` finds: where plots of the thesis's bounds are red and why, and how long the transient is."""

    readings: Mapping[str, Reading]
    """The ways to plot the thesis's bounds, by name; empty where they say nothing about the problem."""
    transient: int | None
    """The step from which A_k stays within `tolerance` of its limit; None if it has none."""
    tolerance: float
    exact: Moments
    """The result of `numeric.moments`."""
    run: Simulation
    """The result of `numeric.simulate`."""
    judgement: Judgement
    """Whether that simulation agrees with the exact moments."""
    notes: Sequence[str]

    def as_dict(self) -> dict[str, object]:
        """Return the findings as plain data."""
        readings = {
            name: {
                "regions": list(map(asdict, reading.regions)),
                "refuted": list(reading.refuted),
                "red_without_sampling": reading.red_without_sampling,
            }
            for name, reading in self.readings.items()
        }
        summary = {"steps": int(self.run.k[-1]), "transient": self.transient, "tolerance": self.tolerance}
        return {**summary, "readings": readings, "simulation": self.judgement.as_dict()}

    def _table(self) -> list[list[str]]:
        rows = [
            [
                *((reading.title, reading.exact_text) if place == 0 else ("", "")),
                steps_text(steps),
                CAUSES[cause] if cause else "",
            ]
            for reading in self.readings.values()
            for place, (cause, steps) in enumerate(reading.red.items() or [(None, list[int]())])
        ]
        return [["plotted", "red with exact moments", "red in the simulation", "cause"], *rows] if rows else []

    def _lines(self) -> list[str]:
        budget = f"{number(self.run.runs)} runs of {number(self.run.k[-1])} steps"
        lines = [f"Against the exact moments, the simulation ({budget}): {self.judgement.verdict}."]
        if self.judgement.verdict != "agrees":
            lines.append(self.judgement.reason)
        if self.transient is not None:
            lines.append(
                f"The transient lasts {number(self.transient)} steps, at a tolerance of {percent(self.tolerance)}."
            )
        return [*lines, *self.notes]

    def __repr__(self) -> str:
        return text_table(self._table(), self._lines())

    def _repr_latex_(self) -> str:
        return latex_table(self._table(), self._lines())


def warm_up(
    X: object,
    y: object,
    scheme: object,
    alpha: object,
    beta0: object = None,
    *,
    steps: int = 100,
    runs: int = 1000,
    seed: int | None = 0,
    tolerance: float = 0.01,
    beta_star: object = None,
    bounds: Collection[str] = BOUNDS,
    false_alarm: float = FALSE_ALARM,
) -> WarmUp:
    """Find where plots of the thesis's bounds (13) and (15) would be red, and why; and the length of the transient.

    Each red step is put down to the statement, the way of measuring or sampling error. `beta_star` adds the reading
    that takes its norm for the first error. `bounds` chooses among "mean" and "second moment".

    >>> from symbolic import Minibatch
    >>> found = warm_up([[1]] * 4, [1.5, -0.5, -0.5, -0.5], Minibatch(0.5), 0.1, [40], steps=25)
    >>> found.readings["second moment"].regions
    [Region(first=1, last=20, cause='statement')]
    """
    problem, steps = Problem.read(X, y, scheme, alpha, beta0), whole_number(steps, "steps", minimum=2)
    runs, tolerance = whole_number(runs, "runs", 2), as_float(positive_number(tolerance, "tolerance"), "tolerance")
    truth = _truth(problem, beta_star)
    _check(steps, tolerance, bounds)
    arguments, notes = (problem.X, problem.y, scheme, alpha), []
    exact, obstacle = numeric.moments(*arguments, beta0), out_of_scope(problem)
    keep = not obstacle and "mean" in bounds and (steps + 1) * runs * problem.d <= _MAX_KEPT_ENTRIES
    run = numeric.simulate(*arguments, beta0=beta0, steps=steps, runs=runs, seed=seed, keep_runs=keep)
    judgement = judge(run, *arguments, beta0, false_alarm=false_alarm, exact=exact)

    readings: dict[str, Reading] = {}
    if not obstacle and "mean" in bounds:
        readings |= mean_readings(problem, exact, run, truth, false_alarm)
    if not obstacle and "second moment" in bounds:
        readings |= second_moment_readings(problem, run)
    if bounds and not readings:
        notes.append(f"The thesis's bounds are not followed: {obstacle or 'Assumption 3.1 or 4.1 is not met'}.")
    if any(np.isnan(reading.exact.right[1:]).any() for reading in readings.values()):
        notes.append("At some steps a bound has no value in float64; those steps are not judged.")
    try:
        transient = transient_length(exact, tolerance)
    except (UnstableStepError, NoExactAnswerError, LimitError) as refusal:
        transient = None
        notes.append(f"The transient has no length: {refusal}")
    return WarmUp(readings, transient, tolerance, exact, run, judgement, notes)


def _truth(problem: Problem, beta_star: object) -> Floats | None:
    if beta_star is None:
        return problem.y.beta_star.floats if isinstance(problem.y, LinearModel) else None
    if len(truth := Numbers.read(beta_star, "beta_star", 1)) != problem.d:
        raise InputError(f"beta_star has {len(truth)} entries but X has {problem.d} columns. They must match.")
    return truth.floats


def _check(steps: int, tolerance: float, bounds: Collection[str]) -> None:
    if steps > MAX_STEPS:
        raise LimitError(
            f"warm_up follows at most {MAX_STEPS:,} steps; got {steps:,}. The transient is found whatever `steps` is."
        )
    if tolerance < _FINEST_TOLERANCE:
        raise InputError(f"tolerance must be at least {_FINEST_TOLERANCE}; got {tolerance}. For less, use digits=.")
    if not set(bounds) <= set(BOUNDS):
        raise InputError(f"bounds must be a list of some of {BOUNDS}; got {bounds!r}.")
