"""The figure that follows an inequality through the steps, on exact and on simulated moments."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from reports import Figure, Label, Layer, Line, Panel, Points, Text, number
from verify.agreement import badge, judge, overall
from verify.checker.evaluation.curves import RESOLVED, Curve, curve
from verify.checker.evaluation.simulated import SimulatedRuns
from verify.checker.language.claim import Claim

from .evidence import instance_text, rounded

LEAST_STEPS, MOST_STEPS = 20, 500
MOST_ENTRIES = 5000
"""Of a design that is followed. The search may find its witness on a larger one."""
MOST_POINTS = 81
MOST_MARKS = 28
FAR_BEYOND = 100
LOOK_AHEAD = 2
"""Statements often speak of k + 1, so the steps just after each point are simulated too."""


@dataclass(frozen=True)
class SimulationBudget:
    runs: int
    seed: int
    false_alarm: float


@dataclass(frozen=True)
class Stepwise:
    figure: Figure
    results: dict[str, Any]
    failures: list[str]


def stepwise(
    claim: Claim, values: Mapping[str, Any], name: str, label: str, sampling: SimulationBudget
) -> Stepwise | None:
    """Return the comparison on this instance, or None if the claim has no inequality that moves with k."""
    if "k" not in values or np.size(values.get("X", 0)) > MOST_ENTRIES:
        return None
    steps = np.unique(np.linspace(0, min(MOST_STEPS, max(LEAST_STEPS, int(values["k"]))), MOST_POINTS).round()).astype(
        int
    )
    exact = curve(claim, values, steps.tolist())
    if np.isfinite(exact.lhs).sum() < 2:
        return None
    recorded = [k + ahead for k in steps.tolist() for ahead in range(-1, LOOK_AHEAD + 1) if k + ahead >= 0]
    runs = SimulatedRuns(recorded, sampling.runs, sampling.seed)
    simulated = curve(claim, values, steps.tolist(), runs)
    level = sampling.false_alarm / max(1, len(runs.simulations))
    judged = [judge(run, *arguments, false_alarm=level) for arguments, run in runs.simulations]
    agreement = overall([one.verdict for one in judged]) if judged else None

    resolved = exact.rhs > RESOLVED * exact.rhs_error
    ratios = np.divide(exact.lhs, exact.rhs, out=np.full(len(steps), np.nan), where=resolved)
    shown = {name: value for name, value in values.items() if name != "k" and name in exact.variables}
    caption: list[Text] = [
        f"{label}, step by step at ",
        instance_text({name: rounded(value) for name, value in shown.items()}),
        ". ",
        _tightness(ratios),
    ]
    if agreement:
        verb = "is " if agreement == "inconclusive" else ""
        caption += [f" Against the exact moments, a simulation of {sampling.runs:,} runs {verb}", badge(agreement), "."]
    figure = Figure(name, _panels(exact, simulated if judged else None, ratios), tuple(caption))
    results: dict[str, Any] = {"title": claim.title, "instance": shown, "k": steps, "lhs": exact.lhs, "rhs": exact.rhs}
    results |= {"simulated_lhs": simulated.lhs, "runs": sampling.runs, "simulation": agreement} if judged else {}
    failures = [f"{label}: the simulation disagrees. {one.reason}" for one in judged if one.verdict == "disagrees"]
    return Stepwise(figure, results, failures)


def _tightness(ratios: Any) -> str:
    if np.isnan(ratios).all():
        return "The right side is zero throughout, up to rounding."
    least, most = number(np.nanmin(ratios)), number(np.nanmax(ratios))
    return f"The left side is {least if least == most else f'between {least} and {most}'} times the right."


def _panels(exact: Curve, simulated: Curve | None, ratios: Any) -> list[Panel]:
    def visible(values: Any, errors: Any) -> Any:
        return np.where(np.abs(values) > errors, values, np.where(np.isnan(values), np.nan, 0))

    lhs, rhs = visible(exact.lhs, exact.lhs_error), visible(exact.rhs, exact.rhs_error)
    is_logarithmic = bool(np.nanmax(lhs) > 0 <= np.nanmin(lhs) and np.nanmax(rhs) > 0 <= np.nanmin(rhs))
    sides: list[Layer] = [Line(exact.k, rhs, "right side", "orange", "dashed"), Line(exact.k, lhs, "left side", "blue")]
    if simulated is not None:
        marked = slice(None, None, 1 + len(simulated.k) // MOST_MARKS)
        sides.append(Points(simulated.k[marked], simulated.lhs[marked], "left side, simulated", "black"))
    step = Label("step $k$")
    panels = [Panel("Both sides", step, "", sides, log_y=is_logarithmic)]
    if not np.isnan(ratios).all():
        least, most = np.nanmin(ratios), np.nanmax(ratios)
        is_wide = bool(least > 0 and most > FAR_BEYOND)
        limits = None if is_wide else (min(0, least), 1.05 * max(1, most))
        line = Line(exact.k, ratios, colour="blue")
        panels.append(Panel("Tightness", step, "left side / right side", [line], log_y=is_wide, y_limits=limits))
    return panels
