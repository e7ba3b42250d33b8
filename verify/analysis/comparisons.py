"""What other step sizes, other batch sizes, shuffling and averaging would do."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np
import sympy as sp

from symbolic import model as m
from symbolic.model.laws import LastBatch

from .conventions import StepSize
from .findings import LEVEL, NoiseFloor, ShufflingComparison, StepForecast
from .forecasts.forecaster import Forecaster
from .forecasts.independent import IndependentForecaster
from .forecasts.shuffled import ShuffledForecaster
from .outcomes import pasted, settled_outcome
from .scheme_names import with_decay_times

_TABLE_EFFORT = 1 / 8
_SHUFFLING_EFFORT = 1 / 2
_LARGEST_MOMENTUM_TABLE = 100
_LARGEST_SHUFFLED_TABLE = 5e7
_STEP_RATIOS = (1 / 10, 1 / 3, 1, 3, 10)
_BATCH_SIZES = (1, 8, 32, 128, 512)
_SPOILT = 2


def by_step_size(forecaster: Forecaster, alpha: float) -> list[StepForecast]:
    """Return the forecasts for steps around alpha, and for one near the threshold."""
    limit = forecaster.max_step.value
    ratios = _STEP_RATIOS[1:-1] if forecaster.is_costly else _STEP_RATIOS
    steps = [alpha * ratio for ratio in ratios if ratio == 1 or alpha * ratio < 0.8 * limit]
    if alpha < 0.8 * limit:
        steps.append(0.9 * limit)
    found = (forecaster.regression.optional(partial(forecaster.forecast, step, _TABLE_EFFORT)) for step in steps)
    return [forecast for forecast in found if forecast and forecast.stable]


def by_batch_size(forecaster: Forecaster) -> list[tuple[StepSize, StepForecast]]:
    """Return the threshold and the forecast at the recommended step for some batch sizes, the user's among them."""
    regression, scheme, inner = forecaster.regression, forecaster.scheme, m.innermost(forecaster.scheme)
    n, d = forecaster.design.n, forecaster.design.d
    has_size = type(inner) in (m.FixedBatch, m.ShuffledEpochs) and regression.like != "sklearn"
    if not (has_size or (type(inner) is m.Minibatch and isinstance(inner.p, sp.Expr))):
        return []
    is_shuffled = isinstance(forecaster, ShuffledForecaster)
    if (forecaster.has_momentum and d > _LARGEST_MOMENTUM_TABLE) or (
        is_shuffled and n * d**2 > _LARGEST_SHUFFLED_TABLE
    ):
        regression.unanswered.append("On a table this large, other batch sizes take too long. Give them one by one.")
        return []

    def answer(size: float) -> tuple[StepSize, StepForecast]:
        other = forecaster
        if size != own:
            sampling = m.with_fields(inner, size=int(size)) if has_size else m.Minibatch(sp.Rational(size, n))
            # A decay that keeps pace with the batch leaves the fit as it is.
            resized = with_decay_times(m.with_innermost(scheme, sampling), size / own)
            other = type(forecaster)(regression, resized, forecaster.seed, _TABLE_EFFORT)
        return other.step(other.max_step.value), other.recommended

    own = round(forecaster.rows, 9)
    usual = _BATCH_SIZES[1:-1] if forecaster.is_costly else _BATCH_SIZES
    sizes = sorted({own, *(size for size in usual if size < n), *([] if forecaster.has_momentum else [n])})
    return [found for size in sizes if (found := regression.optional(partial(answer, size))) and found[1].stable]


def averaging_constant(forecaster: Forecaster, alpha: float) -> float | None:
    """Return the limit of k times the excess loss of the averaged iterates, as a part of the reference loss."""
    if not isinstance(forecaster, IndependentForecaster):
        raise m.NoExactAnswerError("The average of shuffled iterates has no limit of k times its excess loss.")
    limit = forecaster.moments.with_step(alpha, m.Averaged(forecaster.scheme)).scaled_limit()
    factor, reference = forecaster.regression.factor, forecaster.reference.loss
    return float(np.sum((factor @ limit) * factor) / 2 / reference) if reference else None


def shuffling(forecaster: Forecaster, alpha: float, ratio: float) -> ShufflingComparison | None:
    """Return what a step for independent rows does in shuffled epochs. `ratio` turns it into the user's convention."""
    inner, n, size = m.innermost(forecaster.scheme), forecaster.design.n, max(1, round(forecaster.rows))
    is_uniform = type(inner) is m.FixedBatch or (type(inner) is m.Minibatch and isinstance(inner.p, sp.Expr))
    share, rest = forecaster.forecast(alpha).noise_floor_share, n % size
    if not (is_uniform or inner == m.SingleRow()) or size >= n or share is None or not (share or rest):
        return None

    def shuffled(last: LastBatch) -> ShuffledForecaster:
        scheme = m.with_innermost(forecaster.scheme, m.ShuffledEpochs(size, last))
        return ShuffledForecaster(forecaster.regression, scheme, forecaster.seed, _SHUFFLING_EFFORT)

    def noise(other: ShuffledForecaster) -> NoiseFloor:
        if not share:
            return NoiseFloor(0.0 if other.is_stable(alpha) else math.inf)
        return NoiseFloor(*(each / other.reference.loss for each in other.floor_with_error(alpha)))

    floors = {"sum": noise(shuffled("sum"))}
    found = ShufflingComparison(size, rest, NoiseFloor(share), floors, last_batch_warning=False)
    if not rest:
        return found
    averaged = shuffled("mean")
    floors |= {"mean": noise(averaged), "drop": noise(shuffled("drop"))}
    if floors["mean"].share <= _SPOILT * max(share, LEVEL):
        return found
    # A floor so far above its level leaves the quiet step well inside the stable range.
    is_finite = math.isfinite(floors["mean"].share)
    safe = pasted((averaged.quiet_step(alpha) if is_finite else averaged.recommendation[0]).value, ratio)
    duration = averaged.forecast_if_stable(safe, _SHUFFLING_EFFORT).loss
    outcome = settled_outcome(averaged, safe, duration) if duration else None
    return replace(found, last_batch_warning=True, safe_step=averaged.step(safe), safe_outcome=outcome)
