"""The findings in plain words, for the screen and the report alike. A finding that does not apply gives ""."""

from __future__ import annotations

import math

from reports import number, percent

from .conventions import StepSize
from .findings import LEVEL, Duration, Findings, Noise, StepForecast
from .tables.table import counted, listed

_SHOWN_COEFFICIENTS = 4
_SAME_FIT = 1e-9


def count(value: float) -> str:
    """Return a count in full, or to three digits from a million on."""
    return number(round(value) if value < 10**6 else float(value))


def is_shrunk(found: Findings) -> bool:
    """Whether the scheme approaches another fit than least squares."""
    return found.distance_from_least_squares > _SAME_FIT


def heading(found: Findings) -> str:
    features = counted(len(found.features), "standardised feature" if found.standardize else "feature")
    intercept = " and an intercept" * (len(found.coefficients) > len(found.features))
    return (
        f"Predicting {found.target!r} from {features}{intercept}, on {counted(found.rows, 'row')}, by {found.scheme}."
    )


def standardising(found: Findings) -> str:
    other = found.standardized
    if not (other and other.matters and other.plan.loss and found.recommended.loss):
        return ""
    changes = " It also changes the fit of this scheme." * is_shrunk(found)
    how = "features of mean 0 and variance 1, and the intercept started at the target's mean"
    if len(found.coefficients) == len(found.features):
        how = "features of mean square 1"
    return (
        f"Standardise first (--standardize): with {how}, the loss settles in {steps(other.plan.loss)} "
        f"in place of {steps(found.recommended.loss)}.{changes}"
    )


def fit(found: Findings, with_coefficients: bool = True) -> str:
    shown = listed([f"{name} {number(value, 4)}" for name, value in found.coefficients.items()], _SHOWN_COEFFICIENTS)
    shown = f": {shown}" * with_coefficients
    if not is_shrunk(found):
        exact = " It has no residuals, so the noise dies out too." * (found.least_squares_loss == 0)
        return f"Runs approach the least-squares fit{shown}.{exact}"
    if found.least_squares_loss:
        cost = f"its loss is {percent(found.loss_of_fit / found.least_squares_loss - 1)} higher"
    else:
        cost = f"its loss is {number(found.loss_of_fit)}, where least squares has none"
    return (
        f"Runs approach a fit that is not least squares{shown}. It is {percent(found.distance_from_least_squares)} "
        f"away from the least-squares coefficients, and {cost}."
    )


def dependence(found: Findings) -> str:
    if found.rank == len(found.coefficients):
        return ""
    why = f": {'; '.join(found.dependence[:4])}" * bool(found.dependence)
    choice = " Of the equally good fits, this is the one nearest to the start."
    return (
        f"The data fix only {found.rank:,} of the {len(found.coefficients):,} coefficients{why}."
        f"{choice * (not is_shrunk(found))}"
    )


def step_rows(found: Findings) -> list[tuple[str, StepSize | None]]:
    rows: list[tuple[str, StepSize | None]] = [("yours", found.given.step)] if found.given else []
    rows += [("recommended", found.recommended_step), ("stable below (mean square)", found.max_step)]
    rows.append(("the average of runs converges below", found.mean_max_step))
    return rows + [(f"the thesis's {name} allows", step) for name, step in found.thesis_max_steps.items()]


def no_step(found: Findings) -> str:
    """Return what stands in place of a step size that a condition of the thesis does not give."""
    return "none" if found.rank < len(found.coefficients) else "near 0"


def threshold(found: Findings) -> str:
    above = "Above the stable step the expected loss grows without bound"
    if found.max_step.sum < (1 - 1e-6) * found.mean_max_step.sum:
        above += ", though single runs may still converge, with rare huge spikes"
    if found.given and not found.given.stable:
        ratio = number(found.given.step.sum / found.max_step.sum)
        average = ", and even the average of runs diverges" * (found.given.step.sum > found.mean_max_step.sum)
        return f"Your step is not stable: it is {ratio} times the threshold{average}. {above}."
    return f"{above}."


def cause(found: Findings) -> str:
    if not (cause := found.cause):
        return ""
    if not cause.rows:
        weight = percent(cause.column_share, 2)
        if cause.column_share < 0.5:
            return f"No row or column sets the threshold alone; {cause.column!r} weighs most in it ({weight})."
        return f"The threshold is set by the column {cause.column!r} ({weight} of the direction that turns unstable)."
    rows = listed([f"{place} ({percent(share, 2)})" for place, share in cause.rows.items()], 5)
    several, without = len(cause.rows) > 1, cause.max_step_without_rows
    noun = found.place_word.capitalize() if not several else _plural(found.place_word).capitalize()
    words = f"{noun} {rows} {'weigh' if several else 'weighs'} most in the threshold"
    if without:
        words += (
            f"; without {'them' if several else 'it'} the stable step is {number(without.sum)} on the summed loss, "
            f"{number(without.sum / found.max_step.sum)} times as large"
        )
    return f"{words}."


def _plural(place_word: str) -> str:
    return "row indices" if place_word == "row index" else f"{place_word}s"


def steps(duration: Duration) -> str:
    return f"{'at least ' * duration.mean_only}{count(duration.steps)} step{'s' * (duration.steps != 1)}"


def _duration(duration: Duration) -> str:
    if math.isclose(duration.epochs, duration.steps):
        return steps(duration)
    return f"{steps(duration)} ({number(duration.epochs)} epoch{'s' * (duration.epochs != 1)})"


def level(found: Findings) -> str:
    return f"{'1%' if found.yardstick.level == LEVEL else number(found.yardstick.level)} of {found.yardstick.name}"


def durations(found: Findings) -> str:
    plan = found.plan
    assert plan.loss
    assert plan.coefficients
    step = "your step" if plan is found.given else "the recommended step"
    return (
        f"At {step}, the excess loss left from the start is under {level(found)} after "
        f"{_duration(plan.loss)}, and the error left in the coefficients is 1% of the initial one after "
        f"{_duration(plan.coefficients)}."
    )


def floor(found: Findings) -> str:
    plan, share = found.plan, found.plan.noise_floor_share
    if share is None:
        return "The noise floor has no exact answer here."
    if share == 0:
        return "No noise remains in the loss."
    words = f"Noise keeps the expected loss above the fit's by {percent(share)} of {found.yardstick.name}"
    if share > 1.001 * LEVEL:
        words += ", so it never comes within 1%; the recommended step holds it to that"
    if (noise := plan.coefficient_noise or 0) > LEVEL:
        return (
            f"{words}. In a single run, noise holds the coefficients' error at {percent(noise, 2)} of the initial one."
        )
    return f"{words}."


def trade_offs(found: Findings) -> str:
    plan, parts = found.plan, []
    larger = [each for each in found.by_step_size if each.step.sum > plan.step.sum]
    for other in larger[:1] or found.by_step_size[-2:-1]:
        parts.append(f"At {number(other.step.sum / plan.step.sum, 2)} times the step the loss takes {_outcome(other)}.")
    for _, other in [each for each in found.by_batch_size if each[1].rows_per_step > 1.01 * plan.rows_per_step][:1]:
        parts.append(f"Batches of {count(other.rows_per_step)} at their recommended step take {_outcome(other)}.")
    return " ".join(parts)


def _outcome(plan: StepForecast) -> str:
    assert plan.loss
    noise = f", with noise of {percent(plan.noise_floor_share, 2)}" if plan.noise_floor_share else ""
    return f"{steps(plan.loss)}{noise}"


def averaging(found: Findings) -> str:
    if not found.averaging_constant:
        return ""
    return (
        "These figures are for the last iterate. The average of k iterates has no floor: once the start is forgotten, "
        f"its excess loss is about {number(found.averaging_constant)}/k of {found.yardstick.name}."
    )


def simulation(found: Findings) -> str:
    if not (run := found.simulation):
        return "No simulation fits the budget on these data."
    assert found.plan.loss
    what = f"A simulation ({run.runs:,} runs of {counted(run.k[-1], 'step')})"
    if run.verdict == "agrees":
        words = f"{what} agrees with the exact moments."
    elif run.verdict == "disagrees":
        words = f"{what} DISAGREES with the exact moments, so do not trust these figures. {run.reason}"
    else:
        until = f"agrees with the exact moments up to step {run.agrees_until:,}, and then " * bool(run.agrees_until)
        words = f"{what} {until}is inconclusive: {run.reason.partition('inconclusive: ')[2]}"
    return words + f" It did not reach the {count(found.plan.loss.steps)} steps that the loss needs." * (
        not run.reached
    )


def _noise(value: Noise) -> str:
    return percent(value.share, 2) if math.isfinite(value.share) else "infinity (runs diverge)"


def shuffling(found: Findings) -> str:
    if not (run := found.shuffled):
        return ""
    shuffled, independent = run.last_batch["sum"], run.independent
    differ = shuffled.is_clearly_above(independent) or independent.is_clearly_above(shuffled)
    words = (
        f"Most trainers shuffle. Simulated for {counted(run.epochs, 'epoch')} from the fit, shuffled epochs end with "
        f"noise of {_noise(shuffled)}, {'against' if differ else 'much like the'} {_noise(independent)} "
        f"{'for' if differ else 'of'} independent batches{'' if run.settled else ', which are short of their floor'}."
    )
    if run.last_batch_warning:
        averaged, dropped = run.last_batch["mean"], run.last_batch["drop"]
        cure = f"; leaving it out (drop_last=True) gives {_noise(dropped)}" * averaged.is_clearly_above(dropped)
        words += (
            f" Warning: under a mean loss the short last batch, of {counted(run.last_batch_size, 'row')}, raises the "
            f"noise to {_noise(averaged)}{cure}."
        )
    return words
