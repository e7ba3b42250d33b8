"""The findings in plain words, for the screen and the report alike. A finding that does not apply gives ""."""

from __future__ import annotations

import math

from reports import number, percent
from verify.analysis.conventions import StepSize
from verify.analysis.findings import (
    LEVEL,
    AnalysisFindings,
    Duration,
    NoiseFloor,
    ReferenceLoss,
    ShufflingComparison,
    StepForecast,
)
from verify.analysis.tables.table import counted, listed

_SHOWN_COEFFICIENTS = 4
_SAME_FIT = 1e-9
_NEGLIGIBLE = 1e-4
_REFERENCES = {"least squares": "the least-squares loss", "fit": "the loss of the fit", "start": "the initial loss"}
_LOSSES = {
    "sum": "on half the summed squares of a step's residuals",
    "mean": "on half the mean square of a step's residuals",
    "torch": "in torch.optim.SGD with MSELoss",
}


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def count(value: float) -> str:
    """Return a count in full, or to three digits from a million on."""
    return number(round(value) if value < 10**6 else float(value))


def pasteable(value: float, error: float = 0) -> str:
    """Return a step size as a program would read it, with its standard error if it has one.

    >>> pasteable(0.0000449123), pasteable(0.35323, 0.00412)
    ('4.49e-05', '0.353 ± 0.004')
    """
    if not error:
        return f"{value:.3g}"
    digits = math.floor(math.log10(value)) - math.floor(math.log10(float(f"{error:.1g}"))) + 1
    return f"{value:#.{max(digits, 2)}g} ± {error:.1g}"


def step_name(found: AnalysisFindings) -> str:
    """Return what the user calls the step size."""
    return "eta0" if found.like == "sklearn" else "lr" if found.convention == "torch" else "alpha"


def convention(found: AnalysisFindings) -> str:
    return "in SGDRegressor" if found.like == "sklearn" else _LOSSES[found.convention]


def step(found: AnalysisFindings, size: StepSize, error: StepSize | None = None) -> str:
    return pasteable(size.under(found.convention), error.under(found.convention) if error else 0)


def reference(loss: ReferenceLoss) -> str:
    return _REFERENCES[loss.kind]


def level(loss: ReferenceLoss) -> str:
    return f"{'1%' if loss.level == LEVEL else number(loss.level)} of {reference(loss)}"


def noise(floor: NoiseFloor) -> str:
    if not math.isfinite(floor.share):
        return "infinite"
    error = f" ± {percent(floor.standard_error, 1)}" if floor.standard_error else ""
    return f"{percent(floor.share, 2 if error else 3)}{error}"


def floor_of(plan: StepForecast) -> str:
    share = plan.noise_floor_share
    return "unknown" if share is None else noise(NoiseFloor(share, plan.noise_floor_share_error))


def qualifier(duration: Duration) -> str:
    return "at least " if duration.mean_only else "roughly " if duration.extrapolated else ""


def epochs(duration: Duration) -> str:
    """Return a duration in epochs, or in steps if it is under one epoch."""
    if duration.epochs < 1:
        return f"{qualifier(duration)}{counted(duration.steps, 'step')}"
    error = duration.steps_error * duration.epochs / duration.steps
    amount = count(duration.epochs) if duration.epochs >= 100 else number(duration.epochs)
    spread = f" ± {number(error, 1)}" if error >= 0.5 else ""
    return f"{qualifier(duration)}{amount}{spread} epoch{'' if duration.epochs == 1 else 's'}"


def is_shrunk(found: AnalysisFindings) -> bool:
    """Whether the scheme approaches another fit than least squares."""
    return found.distance_from_least_squares > _SAME_FIT


def has_intercept(found: AnalysisFindings) -> bool:
    return len(found.coefficients) > len(found.features)


def recipe_rescales(found: AnalysisFindings) -> bool:
    """Whether the recipe is for other features than the rest of the findings."""
    return found.recipe.standardize and not found.standardize


def heading(found: AnalysisFindings) -> str:
    features = counted(len(found.features), "standardised feature" if found.standardize else "feature")
    intercept = " and an intercept" if has_intercept(found) else ""
    weights = f" weighted by {found.weights!r}" if found.weights else ""
    rows = f"{counted(found.rows, 'row')}{weights}"
    return f"Predicting {found.target!r} from {features}{intercept}, on {rows}, by {found.scheme}."


def notes(found: AnalysisFindings) -> list[str]:
    return [f"Warning: {note}" if note in found.warnings else note for note in found.notes]


def standardising(found: AnalysisFindings) -> str:
    other = found.standardized
    if not (other and other.matters and other.plan.loss and found.recommended.loss):
        return ""
    slower = (
        f"Standardising matters here: at the best step for each, the loss settles in {epochs(other.plan.loss)} with "
        f"it, and in {epochs(found.recommended.loss)} without."
    )
    return sentences(slower, "It also changes the fit." if is_shrunk(found) and found.like != "sklearn" else "")


def fit(found: AnalysisFindings, with_coefficients: bool = True) -> str:
    shown = listed([f"{name} {number(value, 4)}" for name, value in found.coefficients.items()], _SHOWN_COEFFICIENTS)
    shown = f": {shown}" if with_coefficients else ""
    runs = "Runs on the features as they are" if recipe_rescales(found) else "Runs"
    if not is_shrunk(found):
        exact = "It has no residuals, so the noise dies out too." if found.least_squares_loss == 0 else ""
        return sentences(f"{runs} approach the least-squares fit{shown}.", exact)
    if found.distance_from_least_squares < LEVEL and found.loss_of_fit <= (1 + _NEGLIGIBLE) * found.least_squares_loss:
        return f"{runs} approach a fit that the penalty barely moves from least squares{shown}."
    if found.least_squares_loss:
        cost = f"its loss is {percent(found.loss_of_fit / found.least_squares_loss - 1, 2)} higher"
    else:
        cost = f"its loss is {number(found.loss_of_fit)}, where least squares has none"
    return (
        f"{runs} approach a penalised fit{shown}. It is {percent(found.distance_from_least_squares, 2)} "
        f"away from the least-squares coefficients, and {cost}."
    )


def dependence(found: AnalysisFindings) -> str:
    if found.rank == len(found.coefficients):
        return ""
    why = f": {'; '.join(found.dependence[:4])}" if found.dependence else ""
    choice = "" if is_shrunk(found) else "Of the equally good fits, this is the one nearest to the start."
    return sentences(f"The data fix only {found.rank:,} of the {len(found.coefficients):,} coefficients{why}.", choice)


def threshold(found: AnalysisFindings) -> str:
    limit = f"{step_name(found)}={step(found, found.max_step, found.max_step_error)}"
    subject = "a step that does not fall is" if found.like == "sklearn" else "steps are"
    subject = f"Without standardising, {subject}" if recipe_rescales(found) else subject.capitalize()
    above = "Above that the expected loss grows without bound"
    if found.mean_max_step is None or found.max_step.sum < (1 - 1e-6) * found.mean_max_step.sum:
        above += ", though single runs may still converge, with rare huge spikes"
    return f"{subject} stable below {limit}. {above}."


def cause(found: AnalysisFindings) -> str:
    if not (cause := found.cause):
        return ""
    if not cause.rows:
        weight = percent(cause.column_share, 2)
        if cause.column_share < 0.5:
            return f"No row or column sets the threshold alone; {cause.column!r} weighs most in it ({weight})."
        return f"The threshold is set by the column {cause.column!r} ({weight} of the direction that turns unstable)."
    rows = listed([f"{place} ({percent(share, 2)})" for place, share in cause.rows.items()], 5)
    several, without = len(cause.rows) > 1, cause.max_step_without_rows
    noun = _plural(found.place_word) if several else found.place_word
    words = f"{noun.capitalize()} {rows} {'weigh' if several else 'weighs'} most in the threshold"
    if without:
        words += (
            f"; without {'them' if several else 'it'} it is {step(found, without)}, "
            f"{number(without.sum / found.max_step.sum, 2)} times as large"
        )
    return f"{words}."


def _plural(place_word: str) -> str:
    return "row indices" if place_word == "row index" else f"{place_word}s"


def durations(found: AnalysisFindings) -> str:
    plan = found.plan
    assert plan.loss
    assert plan.coefficients
    words = (
        f"At {step_name(found)}={step(found, plan.step)}, the loss settles after {epochs(plan.loss)} and the "
        f"coefficients after {epochs(plan.coefficients)}."
    )
    if (spread := plan.coefficient_noise or 0) > LEVEL:
        words += f" In a single run, noise holds their error at {percent(spread, 2)} of the initial one."
    return words


def trade_offs(found: AnalysisFindings) -> str:
    plan, parts = found.plan, []
    larger = [each for each in found.by_step_size if each.step.sum > plan.step.sum]
    for other in larger[:1] or found.by_step_size[-2:-1]:
        parts.append(f"At {step(found, other.step)} the loss takes {_outcome(other)}.")
    for _, other in [each for each in found.by_batch_size if each[1].rows_per_step > 1.01 * plan.rows_per_step][:1]:
        parts.append(f"Batches of {count(other.rows_per_step)} at {step(found, other.step)} take {_outcome(other)}.")
    return " ".join(parts)


def _outcome(plan: StepForecast) -> str:
    assert plan.loss
    return f"{epochs(plan.loss)}, with noise of {floor_of(plan)}" if plan.noise_floor_share else epochs(plan.loss)


def averaging(found: AnalysisFindings) -> str:
    if not found.averaging_constant:
        return ""
    return (
        "These figures are for the last iterate. The average of k iterates has no floor: once the start is forgotten, "
        f"its excess loss is about {number(found.averaging_constant)}/k of {reference(found.reference_loss)}."
    )


def method(found: AnalysisFindings) -> str:
    if found.like == "sklearn":
        return "The figures are estimates from simulated fits of SGDRegressor; ± gives a standard error."
    if found.sampled_epochs is None:
        return ""
    if not found.sampled_epochs:
        return "The figures hold at the ends of epochs, and are exact: they go through every way to fill the batches."
    return (
        f"The figures hold at the ends of epochs, and are estimates from {found.sampled_epochs:,} shuffled epochs; "
        "± gives a standard error."
    )


def simulation(found: AnalysisFindings) -> str:
    if not (run := found.simulation):
        return "" if found.like == "sklearn" else "No simulation fits the budget on these data."
    what = f"A simulation ({run.runs:,} runs of {counted(run.k[-1], 'step')})"
    against = "the estimates" if found.sampled_epochs else "the exact moments"
    if run.verdict == "agrees":
        return f"{what} agrees with {against}{'' if run.reached else ', as far as it goes'}."
    if run.verdict == "disagrees":
        return f"{what} DISAGREES with {against}, so do not trust these figures. {run.reason}"
    until = f"agrees with {against} up to step {run.agrees_until:,}, and then " if run.agrees_until else ""
    return f"{what} {until}is inconclusive."


def shuffling(run: ShufflingComparison | None) -> str:
    if not (run and run.independent.share):
        return ""
    shuffled = run.last_batch.get("mean", run.last_batch["sum"])
    return (
        f"Most trainers shuffle: under a mean loss, shuffled epochs at this step end with noise of {noise(shuffled)}, "
        f"against {noise(run.independent)} for independent batches."
    )
