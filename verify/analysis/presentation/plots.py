"""The panels of the report's figures. Step sizes are in the user's convention."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

import reports as r
from verify.analysis.findings import AnalysisFindings, Duration, LossCurve, ReferenceLoss, StepForecast

from . import wording


def _curve(x: Sequence[float], y: Sequence[float], name: str, colour: r.plot.Colour) -> list[r.Layer]:
    return [r.Line(x, y, name, colour), r.Points(x, y, colour=colour)]


def _durations(x: Sequence[float], plans: Sequence[StepForecast], unit: Callable[[Duration], float]) -> list[r.Layer]:
    loss = _curve(x, [unit(plan.loss) for plan in plans if plan.loss], "loss", "blue")
    return loss + _curve(x, [unit(plan.coefficients) for plan in plans if plan.coefficients], "coefficients", "orange")


def by_step_size(found: AnalysisFindings) -> list[r.Panel]:
    plans, label = found.by_step_size, wording.step_name(found)
    x = [plan.step.under(found.convention) for plan in plans]
    marks: list[r.Layer] = [
        r.ReferenceLine("x", found.recommended_step.under(found.convention), "recommended", "green"),
        r.ReferenceLine("x", found.max_step.under(found.convention), "threshold", "red"),
    ]
    epochs = _durations(x, plans, lambda each: float(each.epochs))
    panels = [r.Panel("Epochs to settle", label, "epochs", epochs + marks, True, True)]
    if any(floors := [100 * (plan.noise_floor_share or 0) for plan in plans]):
        panels.append(r.Panel("Noise floor", label, "percent", _curve(x, floors, "", "blue") + marks, True, True))
    return panels


def by_batch_size(found: AnalysisFindings) -> list[r.Panel]:
    plans, label = [plan for _, plan in found.by_batch_size], "rows per step, at the recommended step"
    x = [plan.rows_per_step for plan in plans]
    return [
        r.Panel("Steps to settle", label, "steps", _durations(x, plans, lambda each: float(each.steps)), True, True),
        r.Panel("Epochs to settle", label, "epochs", _durations(x, plans, lambda each: float(each.epochs)), True, True),
    ]


def _course(course: LossCurve, reference: ReferenceLoss, floor: float | None, others: Sequence[r.Layer]) -> r.Panel:
    shares = np.divide(course.excess_loss, reference.loss)
    label = "without the noise" if course.mean_only else "expected"
    layers: list[r.Layer] = [r.Line(np.array(course.k, float), shares, label, "blue"), *others]
    if floor:
        layers.append(r.ReferenceLine("y", floor, "noise floor", "red"))
    layers.append(r.ReferenceLine("y", reference.level, "counts as settled", "grey", "dotted"))
    limits = min(floor or reference.level, reference.level) / 30, 3 * max(*shares, reference.level, floor or 0)
    return r.Panel("Excess loss", "step", f"part of {wording.reference(reference)}", layers, True, True, limits)


def recipe_course(found: AnalysisFindings) -> r.Panel:
    recipe = found.recipe
    end = r.ReferenceLine("x", float(recipe.outcome.steps), "end of the recipe", "green")
    panel = _course(
        recipe.course, recipe.reference_loss, recipe.noise_floor.share if recipe.noise_floor else None, [end]
    )
    return replace(panel, title="Following the recipe")


def checked_course(found: AnalysisFindings) -> r.Panel:
    scale, layers = found.reference_loss.loss, list[r.Layer]()
    if run := found.simulation:
        if found.course.mean_only:
            layers.append(r.Line(run.k, np.divide(run.exact, scale), "expected", "purple"))
        error = 2 * np.divide(run.standard_error, scale)
        layers.append(
            r.Points(run.k, np.divide(run.estimate, scale), "simulated, ± 2 standard errors", "orange", error)
        )
    return _course(found.course, found.reference_loss, found.plan.noise_floor_share, layers)
