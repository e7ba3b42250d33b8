"""The blame for a disagreement, given that a simulation measures its errors from the numeric route's target."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

import numeric
import symbolic
from numeric.analytic import target_map
from numeric.simulation import Simulation
from symbolic.model import Floats, Problem

from .judging import ACCURACY
from .protocols import RouteMoments, as_floats
from .rows import Route, Row

_WHY = "; the simulation measures from the numeric route's target, which is not the symbolic one"


def allowing_for_reference(
    rows: list[Row], on_target: Row | None, problem: Problem, exact: RouteMoments | None, run: Simulation
) -> list[Row]:
    """Return the rows with the blame set right, given the symbolic moments `exact` if there are any.

    A verdict between the exact routes in the row `on_target` stands: the mean of the iterates does not depend on the
    point of reference.
    """
    if exact is None or all(row.verdict != "disagrees" for row in rows):
        return rows
    slope = target_map(problem).of_noise
    used = np.column_stack([run.target] if slope is None else [run.target, slope])
    by_symbolic, by_numeric = (
        _targets(route, problem, slope is not None) for route in (symbolic.moments, numeric.moments)
    )
    if _close(used, by_symbolic):
        return rows
    judged = on_target.alone if on_target and on_target.alone != "simulation" else None
    alone: Route | None = "numeric" if _close(by_numeric, by_symbolic) else judged
    return [
        replace(row, alone=alone, reason=row.reason + _WHY)
        if row.verdict == "disagrees" and (row is not on_target or row.alone == "simulation")
        else row
        for row in rows
    ]


def _targets(moments: Callable[..., RouteMoments], problem: Problem, with_slope: bool) -> Floats:
    """Return E[target] as a first column, and if asked its slope in each entry of y."""
    cases: list[tuple[object, object]] = [(problem.y, problem.start)]
    cases += [(unit, None) for unit in np.eye(problem.n)] if with_slope else []
    found = (moments(problem.X, y, problem.scheme, problem.alpha, beta0).target for y, beta0 in cases)
    return np.column_stack([as_floats(target).ravel() for target in found])


def _close(values: Floats, exact: Floats) -> bool:
    return bool(np.abs(values - exact).max() <= ACCURACY * (np.abs(exact).max() or 1))
