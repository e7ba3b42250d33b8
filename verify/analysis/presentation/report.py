"""The findings as a report with tables and plots. Users' names go in as plain strings, which stay text."""

from __future__ import annotations

import reports as r
from reports import number, prose
from verify.agreement import badge
from verify.analysis.conventions import StepSize
from verify.analysis.findings import AnalysisFindings, Duration, StepForecast

from . import answers, plots, wording

_MOST_COEFFICIENTS = 60
_LAST_BATCH = {
    "sum": "a short last batch summed",
    "mean": "a short last batch averaged, as under a mean loss",
    "drop": "a short last batch left out",
}
_OUTCOME = ["Noise floor", "Loss: steps", "epochs", "Coefficients: steps", "epochs"]


def document(found: AnalysisFindings) -> r.Document:
    answer, grounds = answers.verdict(found)
    blocks: list[r.Block] = [r.Paragraph((r.Strong(answer), f" {grounds}"))] if answer else []
    if found.notes:
        blocks.append(r.Bullets(wording.notes(found)))
    blocks += [_recipe(found), _steps(found), _time(found), _simulation(found), _fit(found)]
    return r.Document("What stochastic gradient descent will do on these data", wording.heading(found), blocks)


def _paragraphs(*texts: str) -> list[r.Block]:
    return [r.Paragraph(text) for text in texts if text]


def _title(found: AnalysisFindings, title: str) -> str:
    return f"{title}, without standardising" if wording.recipe_rescales(found) else title


def _recipe(found: AnalysisFindings) -> r.Section:
    recipe = found.recipe
    blocks: list[r.Block] = [r.Bullets([(r.Strong(f"{name}."), f" {text}") for name, text in answers.recipe(found)])]
    if recipe.code:
        arrays = "`X`, the target `y` and the weights `w`" if found.weights else "`X` and the target `y`"
        blocks += [r.Paragraph(prose(f"With the features {arrays} as NumPy arrays:")), r.Listing(recipe.code)]
    reasons = wording.sentences(wording.standardising(found), answers.stall_without_recipe(found))
    blocks += _paragraphs(reasons, answers.default_verdict(found), wording.method(found))
    if recipe.reference_loss.loss:
        blocks.append(r.Figure("recipe", [plots.recipe_course(found)], _course_caption(found), columns=1))
    if other := found.standardized:
        rows = [
            [
                label,
                number(condition, 2),
                wording.step(found, limit),
                wording.step(found, plan.step),
                *_outcome(plan)[:3],
            ]
            for label, condition, limit, plan in [
                ("as they are", found.condition_number, found.max_step, found.recommended),
                ("standardised", other.condition_number, other.max_step, other.plan),
            ]
        ]
        caption = "What standardising changes. The condition number is the loss's largest curvature over its least."
        header = ["Features", "Condition", "Stable below", wording.step_name(found), *_OUTCOME[:3]]
        blocks.append(r.Table(header, rows, caption, "l" + "r" * 6))
    return r.Section("Recipe", blocks)


def _course_caption(found: AnalysisFindings) -> str:
    if wording.is_shrunk(found):
        return "Half the expected squared distance of the predictions from those of the penalised fit."
    return "The expected loss above that of the fit."


def _steps(found: AnalysisFindings) -> r.Section:
    def row(label: str, size: StepSize | None, error: StepSize | None = None) -> list[str]:
        missing = "none" if found.rank < len(found.coefficients) else "near 0"
        return [label, wording.step(found, size, error) if size else missing]

    rows = [row("yours", found.given.step)] if found.given else []
    rows.append(row("recommended", found.recommended_step, found.recommended_step_error))
    if found.shuffled and found.shuffled.safe_step:
        rows.append(row("safe with a short last batch under a mean loss", found.shuffled.safe_step))
    rows.append(row("stable below (mean square)", found.max_step, found.max_step_error))
    if found.mean_max_step:
        rows.append(row("the average of runs converges below", found.mean_max_step))
    rows += [row(f"the thesis's {name} allows", size) for name, size in found.thesis_max_steps.items()]
    thesis = (
        "The thesis is Y. Mash'al, Gradient Descent with Random Minibatches in the Linear Model, University of Twente, "
        "2024. Its Assumption 3.1 makes the average of runs converge, but not their mean square. Its Lemma 4.6 does "
        "both, for independent columns. They are evaluated for independent masks that keep the same share on average."
    )
    table = r.Table(["Step size", wording.step_name(found)], rows, f"Step sizes {wording.convention(found)}.", "lr")
    words = _paragraphs(
        wording.sentences(wording.threshold(found), wording.cause(found)),
        _rule(found),
        thesis if found.thesis_max_steps else "",
    )
    return r.Section(_title(found, "Step sizes"), [table, *words, *_conversions(found)])


def _rule(found: AnalysisFindings) -> str:
    if found.recommended_by == "fewest epochs":
        return (
            "The recommended eta0 is the one that settles in the fewest epochs, of 1, 2 and 5 times the powers of ten "
            "under half the threshold."
        )
    return (
        "The recommended step is the smaller of half the threshold and the step whose noise floor is 1% of "
        f"{wording.reference(found.reference_loss)}; here it is the "
        f"{'first' if found.recommended_by == 'threshold' else 'second'}. A step near the threshold buys little speed "
        "with much noise."
    )


def _conversions(found: AnalysisFindings) -> list[r.Block]:
    if found.like:
        return []
    words = (
        r"With $B$ rows in a step on average, a step $\alpha$ on the summed loss $\frac{1}{2}\sum_i r_i^2$ is "
        r"$\alpha B$ on half the mean square, and $\alpha B/2$ in `torch.optim.SGD` with `MSELoss`. "
        f"Here $B$ is {number(found.recommended.rows_per_step, 6)}. `--convention` chooses among the three."
    )
    return [r.Paragraph(prose(words))]


def _outcome(plan: StepForecast) -> list[str]:
    def cells(duration: Duration | None) -> list[str]:
        assert duration
        sign = "≥ " if duration.mean_only else "≈ " if duration.extrapolated else ""
        error = f" ± {number(duration.steps_error, 1)}" if duration.steps_error >= 1 else ""
        return [f"{sign}{wording.count(duration.steps)}{error}", number(float(duration.epochs))]

    return [wording.floor_of(plan), *cells(plan.loss), *cells(plan.coefficients)]


def _time(found: AnalysisFindings) -> r.Section:
    name, reference = wording.step_name(found), found.reference_loss
    floors = f"Noise floors are parts of {wording.reference(reference)}."
    meaning = (
        f"The loss has settled once what is left of the start is under {wording.level(reference)}, and the expected "
        "loss is within as much of its limit. The coefficients have settled once the same holds for their error and 1% "
        "of the initial error. A count marked ≥ meets the first condition; the second was too costly to follow. The "
        "noise floor is the expected excess loss that remains for ever."
    )
    if found.like == "sklearn":
        meaning = (
            f"The loss has settled once it is within {wording.level(reference)} of the fit's, and the coefficients "
            "once their error is 1% of the initial one. The step keeps falling, so no noise remains for ever. A count "
            "marked ≈ lies past the end of the simulated fits."
        )
    blocks = _paragraphs(meaning, wording.durations(found), wording.averaging(found))
    by_step = [[wording.step(found, plan.step), *_outcome(plan)] for plan in found.by_step_size]
    blocks.append(r.Table([name, *_OUTCOME], by_step, f"Other step sizes. {floors}", "r" * 6))
    blocks.append(r.Figure("trade-offs", plots.by_step_size(found), "What other step sizes cost in time and noise."))
    if len(found.by_batch_size) > 1:
        rows = [
            [number(plan.rows_per_step, 6), wording.step(found, limit), wording.step(found, plan.step), *_outcome(plan)]
            for limit, plan in found.by_batch_size
        ]
        caption = "Other batch sizes, each at its own recommended step."
        if found.sampled_epochs is not None:
            caption += " They are estimated from fewer orders."
        blocks.append(r.Table(["Batch", "Stable below", name, *_OUTCOME], rows, caption, "r" * 8))
        blocks.append(r.Figure("batch-sizes", plots.by_batch_size(found), "What other batch sizes cost in time."))
    return r.Section(_title(found, "Time and noise"), blocks)


def _simulation(found: AnalysisFindings) -> r.Section:
    blocks = _paragraphs(wording.simulation(found))
    if run := found.simulation:
        rate = run.false_alarm and f"Correct engines disagree with probability at most {number(run.false_alarm)}."
        words = wording.sentences(
            wording.simulation(found), "" if run.verdict == "disagrees" else run.reason, rate or ""
        )
        blocks = [r.Paragraph((badge(run.verdict), f" {words}"))]
    at_step = f"{wording.step_name(found)}={wording.step(found, found.plan.step)}"
    if found.reference_loss.loss:
        caption = f"{_course_caption(found)} The step is {at_step}."
        blocks.append(r.Figure("excess-loss", [plots.checked_course(found)], caption, columns=1))
    if shuffled := found.shuffled:
        rows = [["independent batches", wording.noise(shuffled.independent)]]
        for kind, floor in shuffled.last_batch.items():
            rows.append(
                [f"shuffled, {_LAST_BATCH[kind]}" if shuffled.last_batch_size else "shuffled", wording.noise(floor)]
            )
        caption = (
            f"The noise floor at {at_step}, as a part of {wording.reference(found.reference_loss)}. Under shuffling it "
            "holds at the ends of epochs; ± gives the standard error of an estimate."
        )
        blocks += _paragraphs(answers.last_batch(found, shuffled) or wording.shuffling(shuffled))
        blocks.append(r.Table(["Batches", "Noise floor"], rows, caption, "lr"))
    return r.Section(_title(found, "The course of training"), blocks)


def _fit(found: AnalysisFindings) -> r.Section:
    columns = {"Approached": found.coefficients}
    if found.standardize:
        columns["In the original units"] = found.coefficients_in_original_units
    if wording.is_shrunk(found):
        columns["Least squares"] = found.least_squares_coefficients
    names = list(found.coefficients)
    rows = [[name, *(number(values[name], 10) for values in columns.values())] for name in names[:_MOST_COEFFICIENTS]]
    more = f" The other {len(names) - len(rows):,} are in results.json." if len(names) > len(rows) else ""
    loss = f"The least-squares loss, half the sum of the squared residuals, is {number(found.least_squares_loss, 6)}."
    blocks = _paragraphs(
        wording.sentences(wording.fit(found, with_coefficients=False), wording.dependence(found), loss)
    )
    blocks.append(r.Table(["Coefficient", *columns], rows, f"The coefficients.{more}", "lrrr"))
    if found.unanswered:
        blocks += [r.Paragraph("Some figures could not be had:"), r.Bullets(list(found.unanswered))]
    return r.Section("The fit", blocks)
