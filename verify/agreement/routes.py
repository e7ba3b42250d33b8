"""The three routes side by side on one problem."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

import numeric
import symbolic
from numeric.simulation import Simulation
from reports.terminal import latex_table, text_table
from symbolic.model import (
    InputError,
    LimitError,
    NoExactAnswerError,
    Problem,
    UnstableStepError,
    whole_number,
)

from .judging import Tolerances
from .protocols import ExactMatrix, RouteMoments, as_floats
from .reference import allowing_for_reference
from .rows import Route, Row
from .sides import SETTLED, SimulationAgainstRoutes
from .verdicts import FALSE_ALARM, Agreement, checked_rate, overall

MAX_SETTLING = 512
"""The most steps that are simulated by default, to estimate the target and the limit."""


@dataclass(frozen=True, repr=False)
class Comparison:
    """A table of the target, the moments at one step and the limit, by the symbolic, numeric and simulation routes.

    Where they differ, the row says which route stands alone.
    """

    rows: Sequence[Row]
    run: Simulation
    notes: Sequence[str]
    """What a route could not give, and why."""
    false_alarm: float

    @property
    def verdict(self) -> Agreement:
        return overall(row.verdict for row in self.rows)

    @property
    def failures(self) -> list[str]:
        return [row.failure for row in self.rows if row.verdict == "disagrees"]

    def _table(self) -> list[list[str]]:
        header = ["", "symbolic", "numeric", "simulation", "all entries"]
        return [header, *([row.quantity, *row.cells(0), row.verdict] for row in self.rows)]

    def _lines(self) -> list[str]:
        doubts = [f"{row.quantity}: {row.reason}." for row in self.rows if row.verdict == "inconclusive"]
        budget = f"First entries are shown. {self.run.runs:,} runs of {self.run.k[-1]:,} steps."
        return [budget, *(f"{failure}." for failure in self.failures), *doubts, *self.notes]

    def __repr__(self) -> str:
        return text_table(self._table(), self._lines())

    def _repr_latex_(self) -> str:
        return latex_table(self._table(), self._lines())


def compare(
    X: object,
    y: object,
    scheme: object,
    alpha: object,
    beta0: object = None,
    *,
    k: int = 10,
    runs: int = 10**5,
    steps: int | None = None,
    seed: int | None = 0,
    false_alarm: float = FALSE_ALARM,
) -> Comparison:
    """Put the symbolic, numeric and simulated target, moments at step k, and limit side by side.

    The runs go on to `steps`, where they estimate the target and the limit; by default, until the transient is over.

    >>> from symbolic import Minibatch
    >>> compare([[1, 0], [1, 1], [1, 2]], [1, 2, 2], Minibatch("1/2"), "1/10", k=2).verdict
    'agrees'
    """
    problem, k = Problem.read(X, y, scheme, alpha, beta0), whole_number(k, "k")
    arguments, false_alarm = (problem.X, problem.y, scheme, alpha), checked_rate(false_alarm)
    floats, notes = numeric.moments(*arguments, beta0), list[str]()
    limits: dict[Route, ExactMatrix | InputError] = {"numeric": _attempt(floats.limit)}
    has_limit = not problem.varies and not isinstance(limits["numeric"], InputError)
    if steps is None:
        steps = _settling_steps(floats, k, problem.period) if has_limit else k
    recorded = sorted({k, whole_number(steps, "steps", minimum=k)})
    run = numeric.simulate(*arguments, beta0=beta0, steps=steps, at=recorded, runs=runs, seed=seed, cross_moment=True)

    tolerances: dict[Route, Tolerances] = {"numeric": Tolerances.of(problem, floats, recorded)}
    try:
        exact = symbolic.moments(*arguments, beta0)
        tolerances["symbolic"] = Tolerances.read(problem, exact, recorded, tolerances["numeric"].fourth)
        limits["symbolic"] = _attempt(exact.limit)
    except LimitError as error:
        exact = None
        notes.append(f"The symbolic route is left out: {error}")
    sides = SimulationAgainstRoutes(tolerances, run, false_alarm)
    on_target, rows = sides.target() if has_limit else None, list(sides.moments())
    if on_target is not None:
        given = {route: limit for route, limit in limits.items() if not isinstance(limit, InputError)}
        rows = [on_target, *rows, sides.limit(given)]
    if not problem.varies:
        notes += [f"No {route} limit: {limit}" for route, limit in limits.items() if isinstance(limit, InputError)][:1]
    if _differ_on_stability(limits.values()):
        reason = "only one of the exact routes calls the step unstable"
        rows.append(Row("stability", None, rows[-1].simulated, "disagrees", reason))
    return Comparison(allowing_for_reference(rows, on_target, problem, exact, run), run, notes, false_alarm)


def _attempt(answer: Callable[[], ExactMatrix]) -> ExactMatrix | InputError:
    try:
        return answer()
    except (UnstableStepError, NoExactAnswerError, LimitError) as refusal:
        return refusal


def _differ_on_stability(limits: Collection[ExactMatrix | InputError]) -> bool:
    unstable = any(isinstance(limit, UnstableStepError) for limit in limits)
    return unstable and any(not isinstance(limit, InputError) for limit in limits)


def _settling_steps(floats: RouteMoments, k: int, period: int) -> int:
    steps, first = max(k, 8), np.sqrt(np.trace(as_floats(floats.second_moment(0))))
    while 2 * steps <= MAX_SETTLING and np.linalg.norm(as_floats(floats.mean(steps))) > SETTLED / 10 * first:
        steps *= 2
    return steps + -steps % period
