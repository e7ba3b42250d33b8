"""The figure that follows an inequality through the steps, on exact and on simulated moments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reports import Label, Layer, Line, Panel, Points, Text, number
from symbolic.model import Floats
from verify.agreement import Agreement, badge, judge, overall
from verify.checker.evaluation.curves import RESOLVED, Curve, curve
from verify.checker.evaluation.instance import Written, exact_instance, written
from verify.checker.evaluation.outcome import certify, traced_if_possible
from verify.checker.evaluation.simulated import SimulatedRuns
from verify.checker.language.claim import Claim
from verify.checker.language.presentation import Notation
from verify.checker.language.printing import Shown
from verify.checker.language.tracing import TracedClaim

from .values import instance_text, rounded

LEAST_STEPS, MOST_STEPS = 20, 500
MOST_ENTRIES = 5000
"""Of a design that is followed. The search may find its witness on a larger one."""
MOST_POINTS = 81
MOST_MARKS = 28
FAR_BEYOND = 100
LOOK_AHEAD = 2
"""Statements often speak of k + 1, so the steps just after each point are simulated too."""
_STEP = Label("step $k$")


@dataclass(frozen=True)
class SimulationBudget:
    """The size and seed of a simulation, and the chance that it may wrongly be judged to disagree."""

    runs: int
    seed: int
    false_alarm: float


@dataclass(frozen=True)
class Stepwise:
    """Both sides of an inequality at each step k on one instance, ready to be drawn."""

    sides: Panel
    ratio: Panel | None
    caption: Text
    """The instance, how tight the inequality is there, and whether the simulation agrees."""
    results: Mapping[str, object]
    failures: Sequence[str]


def stepwise(claim: Claim, values: Mapping[str, object], sampling: SimulationBudget) -> Stepwise | None:
    """Return the comparison on this instance, or None if the claim has no inequality that moves with k."""
    if "k" not in values or np.size(np.array(values.get("X", 0))) > MOST_ENTRIES:
        return None
    instance = exact_instance(values)
    last = min(MOST_STEPS, max(LEAST_STEPS, int(instance["k"])))
    steps = np.unique(np.linspace(0, last, MOST_POINTS).round()).astype(int)
    exact = curve(claim, values, steps.tolist())
    if np.isfinite(exact.lhs).sum() < 2 or (traced := _traced(claim, values, exact)) is None:
        return None
    recorded = [k + ahead for k in steps.tolist() for ahead in range(-1, LOOK_AHEAD + 1) if k + ahead >= 0]
    runs = SimulatedRuns(recorded, sampling.runs, sampling.seed)
    simulated = curve(claim, values, steps.tolist(), runs)
    level = sampling.false_alarm / max(1, len(runs.simulations))
    judged = [judge(run, *arguments, false_alarm=level) for arguments, run in runs.simulations]
    agreement = overall([one.verdict for one in judged]) if judged else None

    resolved = exact.rhs > RESOLVED * exact.rhs_error
    ratios = np.divide(exact.lhs, exact.rhs, out=np.full(len(steps), np.nan), where=resolved)
    shown = {name: value for name, value in written(instance, traced.variables).items() if name != "k"}
    inequality = next(statement for statement in traced.statements if statement.op in ("<", "<="))
    names = list(map(Notation(traced), inequality.args))
    results: dict[str, object] = {
        "title": claim.title,
        "instance": shown,
        "k": steps,
        "lhs": exact.lhs,
        "rhs": exact.rhs,
    }
    results |= {"simulated_lhs": simulated.lhs, "runs": sampling.runs, "simulation": agreement} if judged else {}
    return Stepwise(
        _sides_panel(exact, simulated if judged else None, *names),
        _ratio_panel(exact.k, ratios, names[0]),
        _caption(shown, ratios, sampling.runs, agreement),
        results,
        [f"{claim.title}: the simulation disagrees. {one.reason}" for one in judged if one.verdict == "disagrees"],
    )


def _traced(claim: Claim, values: Mapping[str, object], exact: Curve) -> TracedClaim | None:
    """Return the claim as terms; if it branches in Python, as it stands at the last step that has a value."""
    if isinstance(traced := traced_if_possible(claim), TracedClaim):
        return traced
    return certify(claim, {**values, "k": int(exact.k[np.isfinite(exact.lhs)][-1])}).traced


def _caption(values: Mapping[str, Written], ratios: Floats, runs: int, agreement: Agreement | None) -> Text:
    tightness = "the bound is not positive at any step"
    if not np.isnan(ratios).all():
        least, most = number(np.nanmin(ratios)), number(np.nanmax(ratios))
        tightness = f"the exact value is {least if least == most else f'between {least} and {most}'} times its bound"
    instance = instance_text({name: rounded(value) for name, value in values.items()})
    caption: Text = ("at ", instance, f", {tightness}.") if values else f"{tightness}."
    if agreement is None:
        return caption
    if agreement == "inconclusive":
        return (
            caption,
            f" A simulation of {runs:,} runs is ",
            badge(agreement),
            ", being too small for the tails of its law.",
        )
    return caption, f" A simulation of {runs:,} runs ", badge(agreement), " with the exact moments."


def _label(formula: Shown, suffix: str = "") -> Label:
    return Label(f"${formula.latex}${suffix}", formula.text + suffix)


def _sides_panel(exact: Curve, simulated: Curve | None, smaller: Shown, larger: Shown) -> Panel:
    def visible(values: Floats, errors: Floats) -> Floats:
        return np.where(np.abs(values) > errors, values, np.where(np.isnan(values), np.nan, 0))

    lhs, rhs = visible(exact.lhs, exact.lhs_error), visible(exact.rhs, exact.rhs_error)
    is_logarithmic = bool(np.nanmax(lhs) > 0 <= np.nanmin(lhs) and np.nanmax(rhs) > 0 <= np.nanmin(rhs))
    steps = exact.k.astype(int)
    layers: list[Layer] = [
        Line(steps, rhs, _label(larger), "orange", "dashed"),
        Line(steps, lhs, _label(smaller, "" if simulated is None else ", exact"), "blue"),
    ]
    if simulated is not None:
        marked = slice(None, None, 1 + len(steps) // MOST_MARKS)
        layers.append(Points(steps[marked], simulated.lhs[marked], _label(smaller, ", simulated"), "black"))
    return Panel("The value and its bound", _STEP, "", layers, log_y=is_logarithmic)


def _ratio_panel(steps: Floats, ratios: Floats, smaller: Shown) -> Panel | None:
    if np.isnan(ratios).all():
        return None
    least, most = np.nanmin(ratios), np.nanmax(ratios)
    is_wide = bool(least > 0 and most > FAR_BEYOND)
    limits = None if is_wide else (min(0, least), 1.05 * max(1, most))
    line = Line(steps.astype(int), ratios, _label(smaller, " over its bound"), "blue")
    return Panel("Their ratio", _STEP, "", [line], log_y=is_wide, y_limits=limits)
