"""The findings as a report with tables and plots. Users' names go in as plain strings, which stay text."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

import reports as r
from reports import number, percent, prose
from verify.agreement import badge

from . import wording
from .conventions import LABELS, StepSize
from .findings import Duration, Findings, StepForecast

_MOST_COEFFICIENTS = 60
_LAST_BATCH = {
    "sum": "a short last batch summed",
    "mean": "a short last batch averaged, as under a mean loss",
    "drop": "a short last batch left out",
}


def document(found: Findings) -> r.Document:
    summary = [
        wording.standardising(found),
        wording.fit(found, with_coefficients=False),
        f"Steps are stable below {_in_words(found.max_step)}.",
        f"The recommended step is {_in_words(found.recommended_step)}.",
        wording.threshold(found) if found.given and not found.given.stable else "",
        wording.durations(found),
        wording.floor(found),
        *found.notes,
    ]
    sections = [_steps(found), _time(found), _simulation(found), _fit(found)]
    title = "What stochastic gradient descent will do on these data"
    return r.Document(title, wording.heading(found), [r.Bullets([line for line in summary if line]), *sections])


def _paragraphs(*texts: str) -> list[r.Block]:
    return [r.Paragraph(text) for text in texts if text]


def _in_words(step: StepSize) -> str:
    return (
        f"{number(step.sum)} on the summed loss, which is {number(step.mean)} on the mean gradient and "
        f"lr = {number(step.torch)} in torch.optim.SGD with MSELoss"
    )


def _cells(step: StepSize) -> list[str]:
    return [number(getattr(step, name)) for name in LABELS]


def _steps(found: Findings) -> r.Section:
    rows = [
        [label, *(_cells(step) if step else [wording.no_step(found)] * len(LABELS))]
        for label, step in wording.step_rows(found)
    ]
    conventions = prose(
        r"The summed loss is $\frac{1}{2}\sum_i r_i^2$ over the residuals $r_i$ of a step's rows. With $B$ rows in a "
        r"step on average, a step $\alpha$ on it is $\alpha B$ on the mean gradient, and $\alpha B/2$ in "
        f"`torch.optim.SGD` with `MSELoss`. Here $B$ is {number(found.recommended.rows_per_step, 6)}."
    )
    binding = "the first" if found.recommended_by == "threshold" else "the second"
    rule = (
        f"The recommended step is the smaller of half the threshold and the step whose noise floor is 1% of "
        f"{found.yardstick.name}; here it is {binding}. A step near the threshold buys little speed with much noise."
    )
    thesis = (
        "The thesis is Y. Mash'al, Gradient Descent with Random Minibatches in the Linear Model, University of Twente, "
        "2024. Its Assumption 3.1 makes the average of runs converge, but not their mean square. Its Lemma 4.6 does "
        "both, for independent columns. They are evaluated for masks that keep the same share on average."
    )
    blocks = [
        r.Table(["Step size", *LABELS.values()], rows, align="lrrr"),
        r.Paragraph(conventions),
        *_paragraphs(f"{wording.threshold(found)} {wording.cause(found)}", rule, thesis * bool(found.thesis_max_steps)),
    ]
    return r.Section("Step sizes", blocks)


def _outcome(plan: StepForecast) -> list[str]:
    share = "unknown" if plan.noise_floor_share is None else percent(plan.noise_floor_share)
    durations = [each for each in (plan.loss, plan.coefficients) if each]
    return [
        share,
        *(
            text
            for each in durations
            for text in ("≥ " * each.mean_only + wording.count(each.steps), number(each.epochs))
        ),
    ]


def _time(found: Findings) -> r.Section:
    outcome = ["Noise floor", "Loss: steps", "epochs", "Coefficients: steps", "epochs"]
    start = "zero, with the intercept at the mean of the target" if found.standardize else "zero"
    floors = f"Noise floors are parts of {found.yardstick.name}."
    meaning = (
        f"Runs start at {start}. The loss has settled once the excess loss of the average of runs is under "
        f"{wording.level(found)}, and the expected loss is within as much of its limit. The coefficients have settled "
        "once the same holds for their error and 1% of the initial error. A count marked ≥ meets the first condition; "
        "the second was too costly to follow. The noise floor is the expected excess loss that remains for ever."
    )
    blocks = _paragraphs(meaning, wording.averaging(found))
    by_step = [[*_cells(plan.step), *_outcome(plan)] for plan in found.by_step_size]
    blocks.append(r.Table([*LABELS.values(), *outcome], by_step, f"Other step sizes. {floors}", "r" * 8))
    panels = _trade_off(found.by_step_size, lambda plan: plan.step.sum, "step size on the summed loss", found)
    if len(found.by_batch_size) > 1:
        plans = [plan for _, plan in found.by_batch_size]
        rows = [
            [number(plan.rows_per_step, 6), number(limit.mean), number(plan.step.mean), *_outcome(plan)]
            for limit, plan in found.by_batch_size
        ]
        caption = "Other batch sizes, each at its own recommended step. Step sizes are on the mean gradient."
        blocks.append(r.Table(["Batch", "Stable below", "Step", *outcome], rows, caption, "r" * 8))
        panels += _trade_off(plans, lambda plan: plan.rows_per_step, "rows per step, at the recommended step", None)
    blocks.append(r.Figure("trade-offs", panels, f"Time and noise against the step size and the batch size. {floors}"))
    if other := found.standardized:
        rows = [
            [label, number(condition, 2), number(plan.step.mean), *_outcome(plan)]
            for label, condition, plan in [
                ("as they are", found.condition_number, found.recommended),
                ("standardised", other.condition_number, other.plan),
            ]
        ]
        caption = (
            "What standardising changes. The condition number is the largest curvature of the loss over the least."
        )
        blocks.append(r.Table(["Features", "Condition", "Step", *outcome], rows, caption, "l" + "r" * 7))
    return r.Section("Time and noise", blocks)


def _trade_off(
    plans: Sequence[StepForecast], place: Callable[[StepForecast], float], label: str, marks: Findings | None
) -> list[r.Panel]:
    x = [place(plan) for plan in plans]

    def curve(values: Sequence[float], name: str, colour: r.plot.Colour) -> list[r.Layer]:
        return [r.Line(x, values, name, colour), r.Points(x, values, colour=colour)]

    def durations(unit: Callable[[Duration], float]) -> list[r.Layer]:
        loss = curve([unit(plan.loss) for plan in plans if plan.loss], "loss", "blue")
        return loss + curve([unit(plan.coefficients) for plan in plans if plan.coefficients], "coefficients", "orange")

    rules: list[r.Layer] = []
    if marks:
        rules = [
            r.ReferenceLine("x", marks.recommended_step.sum, "recommended", "green"),
            r.ReferenceLine("x", marks.max_step.sum, "threshold", "red"),
        ]
    panels = [r.Panel("Steps to settle", label, "steps", durations(lambda each: float(each.steps)) + rules, True, True)]
    floors = [100 * (plan.noise_floor_share or 0) for plan in plans]
    if not marks:
        panels.append(r.Panel("Epochs to settle", label, "epochs", durations(lambda each: each.epochs), True, True))
    elif any(floors):
        panels.append(r.Panel("Noise floor", label, "percent", curve(floors, "", "blue") + rules, True, True))
    return panels


def _simulation(found: Findings) -> r.Section:
    blocks = _paragraphs(wording.simulation(found))
    if run := found.simulation:
        rate = f" Correct engines disagree with probability at most {number(run.false_alarm)}."
        reason = f" {run.reason}" * (run.verdict == "agrees")
        blocks = [r.Paragraph((badge(run.verdict), f" {wording.simulation(found)}{reason}{rate}"))]
    if found.yardstick.loss:
        caption = f"The expected loss above that of the fit, as a part of {found.yardstick.name}."
        if wording.is_shrunk(found):
            caption = (
                "Half the expected squared distance of the predictions from the fit's, as a part of "
                f"{found.yardstick.name}. It tends to the noise floor, as does the expected loss above the fit's."
            )
        blocks.append(r.Figure("excess-loss", [_course(found)], caption, columns=1))
    if shuffled := found.shuffled:
        kinds = {"independent batches": shuffled.independent}
        for kind, noise in shuffled.last_batch.items():
            kinds["shuffled" + f", {_LAST_BATCH[kind]}" * bool(shuffled.last_batch_size)] = noise
        rows = [[kind, r.with_error(100 * each.share, 100 * each.standard_error)] for kind, each in kinds.items()]
        caption = (
            f"Excess loss at the end of an epoch in percent of {found.yardstick.name}, ± its standard error, from "
            f"{shuffled.runs:,} runs."
        )
        blocks += [r.Paragraph(wording.shuffling(found)), r.Table(["Batches", "Noise, %"], rows, caption, "lr")]
    return r.Section("Simulation and shuffling", blocks)


def _course(found: Findings) -> r.Panel:
    scale, level, course = found.yardstick.loss, found.yardstick.level, found.course
    label = "the average of runs, exact" if course.mean_only else "exact"
    layers: list[r.Layer] = [r.Line(np.array(course.k, float), np.divide(course.excess_loss, scale), label, "blue")]
    if run := found.simulation:
        if course.mean_only:
            layers.append(r.Line(run.k, np.divide(run.exact, scale), "exact, with the noise", "purple"))
        error = 2 * np.divide(run.standard_error, scale)
        layers.append(
            r.Points(run.k, np.divide(run.estimate, scale), "simulated, ± 2 standard errors", "orange", error)
        )
    if share := found.plan.noise_floor_share:
        layers.append(r.ReferenceLine("y", share, "noise floor", "red"))
    layers.append(r.ReferenceLine("y", level, "counts as settled", "grey", "dotted"))
    low = min(share or level, level) / 30
    high = 3 * max(*course.excess_loss, *(run.exact if run else ()), level * scale, (share or 0) * scale) / scale
    return r.Panel("Excess loss", "step", f"part of {found.yardstick.name}", layers, True, True, (low, high))


def _fit(found: Findings) -> r.Section:
    columns = {"Approached": found.coefficients}
    if found.standardize:
        columns["In the original units"] = found.coefficients_in_original_units
    if wording.is_shrunk(found):
        columns["Least squares"] = found.least_squares_coefficients
    names = list(found.coefficients)
    rows = [[name, *(number(values[name], 10) for values in columns.values())] for name in names[:_MOST_COEFFICIENTS]]
    more = f" The other {len(names) - len(rows):,} are in results.json." * (len(names) > len(rows))
    loss = f"The least-squares loss, half the sum of the squared residuals, is {number(found.least_squares_loss, 6)}."
    blocks = _paragraphs(f"{wording.fit(found, with_coefficients=False)} {wording.dependence(found)} {loss}")
    blocks.append(r.Table(["Coefficient", *columns], rows, f"The coefficients.{more}", "lrrr"))
    if found.unanswered:
        blocks += [r.Paragraph("Some figures could not be had:"), r.Bullets(list(found.unanswered))]
    return r.Section("The fit", blocks)
