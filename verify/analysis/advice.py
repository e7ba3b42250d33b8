"""The answers that come first: whether a step works, and one recipe to follow."""

from __future__ import annotations

from dataclasses import replace

from .comparisons import shuffling
from .findings import NoiseFloor, ShufflingComparison, Standardized, StepVerdict, TrainingRecipe
from .forecasts.float32 import stall
from .forecasts.forecaster import Forecaster
from .outcomes import pasted, round_epochs, settled_outcome
from .presentation.code import program
from .training import TrainingSetup

TOLERABLE_NOISE = 0.05
TOLERABLE_EPOCHS = 1000
_GAIN_THAT_MATTERS = 3


def standardizing(raw: Forecaster, other: Forecaster) -> Standardized:
    """Return what standardising gives. It matters if it saves two thirds of the steps, or a stall in float32."""
    before, after = raw.recommended, other.recommended
    assert before.loss
    assert after.loss
    saves_steps = before.loss.steps > _GAIN_THAT_MATTERS * max(after.loss.steps, 10)
    saves_stall = stall(raw, before.step.sum) is not None and stall(other, after.step.sum) is None
    return Standardized(
        saves_steps or saves_stall, other.step(other.max_step.value), other.regression.condition_number, after
    )


def verdict_on(forecaster: Forecaster, alpha: float, training: TrainingSetup, best: Forecaster) -> StepVerdict:
    """Return whether a step works. It is too slow only if `best`, at its recommended step, is much faster."""
    forecast, fastest = forecaster.forecast(alpha), best.recommended.loss
    assert fastest
    step = float(f"{alpha * training.ratio:.14g}")
    found = StepVerdict(step, "diverges", None, None, None, forecaster.default_stop(alpha))
    if not forecast.loss:
        return found
    found = replace(found, settles_after=forecast.loss, float32_stall=stall(forecaster, alpha))
    if (forecast.noise_floor_share or 0) > TOLERABLE_NOISE:
        # Such noise is still building up when the start is forgotten.
        return replace(
            found, answer="noisy", outcome=forecaster.outcome(alpha, round_epochs(10 * forecast.loss.epochs))
        )
    outcome = settled_outcome(forecaster, alpha, forecast.loss)
    found = replace(found, outcome=outcome)
    if found.float32_stall and training.convention == "torch":
        return replace(found, answer="stalls")
    if forecast.loss.epochs > max(TOLERABLE_EPOCHS, _GAIN_THAT_MATTERS * fastest.epochs):
        return replace(found, answer="slow")
    is_cut_short = found.default_stop is not None and found.default_stop.mse > (1 + TOLERABLE_NOISE) * outcome.mse
    return replace(found, answer="stops early" if is_cut_short else "works")


def recipe(
    forecaster: Forecaster, given: float | None, training: TrainingSetup, shuffled: ShufflingComparison | None = None
) -> TrainingRecipe:
    """Return the recipe for the user's step, or else the recommended one. `shuffled` is passed if it is at hand."""
    regression, design, ratio = forecaster.regression, forecaster.design, training.ratio
    planned = given or forecaster.recommendation[0].value
    # The count is that of the rounded step: one that ends a mode at once leaves much of it when rounded.
    alpha = given or pasted(planned, ratio)
    forecast = forecaster.forecast(alpha)
    assert forecast.loss
    if shuffled is None and design.n % max(1, round(forecaster.rows)):
        shuffled = regression.optional(lambda: shuffling(forecaster, planned, ratio))
    share = forecast.noise_floor_share
    found = TrainingRecipe(
        standardize=design.scaling is not None,
        start="nn.Linear"
        if training.like == "torch"
        else "intercept at the mean"
        if regression.start.any()
        else "zero",
        intercept_start=float(regression.start[0]),
        step=float(f"{alpha * ratio:.14g}"),
        is_given=given is not None,
        course=forecaster.course(alpha),
        outcome=settled_outcome(forecaster, alpha, forecast.loss),
        settles_after=forecast.loss,
        noise_floor=None if share is None else NoiseFloor(share, forecast.noise_floor_share_error),
        max_step=forecaster.max_step.value * ratio,
        max_step_error=forecaster.max_step.error * ratio,
        fit_mse=regression.mse(forecaster.fit_loss),
        float32_stall=stall(forecaster, alpha),
        shuffled=shuffled,
        reference_loss=forecaster.reference,
        code=None,
    )
    return replace(found, code=program(found, training, design))
