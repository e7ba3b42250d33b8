"""The verdict on a step and the recipe in words, for the screen and the report alike."""

from __future__ import annotations

import math

from reports import number, percent
from verify.analysis.findings import (
    AnalysisFindings,
    Float32Stall,
    ShufflingComparison,
    StepVerdict,
    TrainingOutcome,
)
from verify.analysis.tables.table import counted, listed

from . import wording

_ANSWERS = {
    "works": "works",
    "diverges": "does not work: training diverges",
    "noisy": "does not work well: it is stable, but too noisy",
    "slow": "does not work well: it is stable, but too slow",
    "stalls": "does not work in float32: it is stable, but training stalls",
    "stops early": "works only with tol=None: the default tol stops it too early",
}
_SHOWN_FEATURES = 8


def _r2(value: float) -> str:
    """Return R² with two digits of what it leaves unexplained."""
    if value < -10:
        return number(value)
    places = min(8, max(3, 1 - math.floor(math.log10(max(1 - value, 1e-9)))))
    return f"{value:z.{places}f}".replace("-", "−")


def _scores(mse: float, r2: float | None, error: float = 0) -> str:
    if not math.isfinite(mse):
        return "an MSE that overflows"
    spread = f" ± {number(error, 1)}" if error > 1e-3 * mse else ""
    return f"MSE {number(mse, 4)}{spread}{'' if r2 is None else f' and R² {_r2(r2)}'}"


def _result(outcome: TrainingOutcome) -> str:
    return _scores(outcome.mse, outcome.r2, outcome.mse_error)


def _after(outcome: TrainingOutcome) -> str:
    return f"{_result(outcome)} after {counted(outcome.epochs, 'epoch')}"


def verdict(found: AnalysisFindings) -> tuple[str, str]:
    """Return the answer on the user's step in one short line, and its grounds."""
    if not (given := found.verdict):
        return "", ""
    answer = _ANSWERS[given.answer]
    if given.answer == "works" and found.shuffled and found.shuffled.last_batch_warning:
        answer += " with independent batches, but not with a shuffled DataLoader's short last batch"
    return f"{wording.step_name(found)}={given.step:.14g} {answer}.", _grounds(found, given)


def default_verdict(found: AnalysisFindings) -> str:
    if not (default := found.default_verdict):
        return ""
    where = "Without standardising, the" if wording.recipe_rescales(found) else "The"
    subject = f"{where} library's default, {wording.step_name(found)}={default.step:g},"
    return f"{subject} {_ANSWERS[default.answer]}. {_grounds(found, default)}"


def _grounds(found: AnalysisFindings, given: StepVerdict) -> str:
    stop = f"The default tol ends the fit at {_after(given.default_stop)}." if given.default_stop else ""
    if not (given.outcome and given.settles_after):
        limit = found.max_step.under(found.convention)
        shown = wording.step(found, found.max_step, found.max_step_error)
        return wording.sentences(f"It is {number(given.step / limit)} times the threshold, {shown}.", stop)
    if given.answer == "stalls" and given.float32_stall:
        return stall(found, given.float32_stall, "At this step")
    words = f"{'With tol=None, expect' if found.like == 'sklearn' else 'Expect'} {_after(given.outcome)}"
    if given.answer == "noisy" and found.given and given is found.verdict:
        words += f" or more: noise adds {wording.floor_of(found.given)} to {wording.reference(found.reference_loss)}"
    elif given.settles_after.epochs > given.outcome.epochs:
        words += f"; it settles only after {wording.epochs(given.settles_after)}"
    return wording.sentences(f"{words}.", stop)


def stall(found: AnalysisFindings, stalled: Float32Stall, when: str) -> str:
    name = "the intercept" if stalled.coefficient == "intercept" else f"the coefficient of {stalled.coefficient!r}"
    least = found.least_squares_loss
    cost = f", {number(stalled.loss / least)} times the least" if least else ""
    return (
        f"{when}, float32 would stall before the fit: {name} stops near {number(stalled.near)} on its way to "
        f"{number(stalled.in_place_of, 4)}, as its updates are lost to rounding, and the MSE stays near "
        f"{number(stalled.mse)}{cost}."
    )


def stall_without_recipe(found: AnalysisFindings) -> str:
    """Return the stall in float32 that neither the verdict nor the recipe names."""
    is_told = (found.verdict and found.verdict.answer == "stalls") or not wording.recipe_rescales(found)
    return "" if is_told or not found.float32_stall else stall(found, found.float32_stall, "Without standardising")


def last_batch(found: AnalysisFindings, run: ShufflingComparison | None) -> str:
    if not (run and run.safe_step):
        return ""
    averaged, dropped = run.last_batch["mean"], run.last_batch["drop"]
    harm = f"raises the noise to {wording.noise(averaged)}" if math.isfinite(averaged.share) else "makes it diverge"
    then = f" ({_after(run.safe_outcome)})" if run.safe_outcome else ""
    safe = f"{wording.step_name(found)}={wording.step(found, run.safe_step)}"
    if found.convention == "sum":
        safe += f", which is lr={wording.pasteable(run.safe_step.torch)} with torch's MSELoss"
    is_cured = dropped.share <= 2 * max(run.independent.share, 0.01)
    return (
        f"Not with a shuffled DataLoader and a mean loss: its last batch, of {counted(run.last_batch_size, 'row')}, "
        f"{harm}. There, take {safe}{then}"
        f"{', or set drop_last=True' if is_cured else ''}."
    )


def recipe(found: AnalysisFindings) -> list[tuple[str, str]]:
    """Return the parts of the recipe by name."""
    plan, outcome = found.recipe, found.recipe.outcome
    parts = [("Prepare", _preparation(found)), ("Start", _start(found)), ("Step", _step(found))]
    if warning := last_batch(found, plan.shuffled):
        parts.append(("Careful", warning))
    if plan.float32_stall:
        parts.append(("Use float64", stall(found, plan.float32_stall, "Here")))
    length = wording.count(outcome.epochs)
    if outcome.steps != outcome.epochs:
        length += f" ({wording.count(outcome.steps)} steps)"
    if plan.settles_after.epochs > outcome.epochs:
        length += (
            f". That is not enough to settle, which takes {wording.epochs(plan.settles_after)}: the columns are nearly "
            "dependent, or the step must be tiny. A direct solver, such as numpy.linalg.lstsq, suits these data better."
        )
    return [*parts, ("Epochs", length), ("Expect", _expectation(found))]


def _preparation(found: AnalysisFindings) -> str:
    columns = f"Take {listed([repr(name) for name in found.features], _SHOWN_FEATURES) or 'no features'}"
    if found.left_out_rows:
        columns += ", in the rows without missing values"
    if not found.recipe.standardize:
        return f"{columns}, and do not rescale."
    if not wording.has_intercept(found):
        return f"{columns}, and divide each by its root mean square."
    return f"{columns}, and standardise each to mean 0 and variance 1. Leave the target as it is."


def _start(found: AnalysisFindings) -> str:
    return {
        "zero": "All coefficients at 0.",
        "nn.Linear": "nn.Linear's own random start.",
        "intercept at the mean": (
            f"The intercept at {found.recipe.intercept_start:.8g}, the target's mean, and all others at 0."
        ),
    }[found.recipe.start]


def _step(found: AnalysisFindings) -> str:
    plan = found.recipe
    words = f"{wording.step_name(found)}={plan.step:.14g} {wording.convention(found)}"
    if found.like == "sklearn":
        return f"{words}, with tol=None so that it does not stop early."
    words += f" (stable below {wording.pasteable(plan.max_step, plan.max_step_error)})."
    if found.convention == "sum" and found.recommended.rows_per_step != 2:
        words += f" With torch's MSELoss, that is lr={plan.step * found.recommended.rows_per_step / 2:.3g}."
    return words


def _expectation(found: AnalysisFindings) -> str:
    plan, floor = found.recipe, found.recipe.noise_floor
    rows = "the weighted rows" if found.weights else "these rows"
    is_random = found.like or not floor or floor.share
    words = f"{_result(plan.outcome)} on {rows}{', on average over runs' if is_random else ''}."
    least = f"Least squares has {_scores(found.least_squares_mse, found.least_squares_r2)}"
    penalty = plan.fit_mse / found.least_squares_mse - 1 if found.least_squares_mse else 0
    causes = [f"the penalty adds {percent(penalty, 2)}"] if penalty > 1e-3 else []
    if floor and floor.share and plan.reference_loss.kind == "least squares":
        causes.append(f"noise adds {percent(floor.share, 2)}")
    return f"{words} {'; '.join([least, *causes])}."
