"""`analyze`: from a user's data and options to all findings."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from symbolic import model as m

from . import causes, trials
from .conventions import Convention, StepSize, factor, innermost, rows_per_step
from .design import PreparedDesign, design_of
from .findings import Standardized, StepForecast
from .plans import Planner
from .result import Analysis
from .scheme_names import described, named_scheme, with_decay_times, with_innermost
from .study import SchemeOnDesign
from .tables import Column, DataTable, read_table, table_of

_GAIN_THAT_MATTERS = 3
_TABLE_EFFORT = 1 / 8
_LARGEST_MOMENTUM_TABLE = 100
_STEP_RATIOS = (1 / 10, 1 / 3, 1, 3, 10)
_BATCH_SIZES = (1, 8, 32, 128, 512)


def analyze(
    X: Any,
    y: Any,
    scheme: str | m.Scheme | None = None,
    alpha: Any = None,
    *,
    features: Sequence[str | int] | None = None,
    intercept: bool = True,
    standardize: bool = False,
    degree: int = 1,
    convention: Convention = "sum",
    momentum: Any = None,
    nesterov: bool = False,
    weight_decay: Any = None,
    average: bool = False,
    seed: int = 0,
) -> Analysis:
    """Return what stochastic gradient descent will do on these data: its fit, its threshold, its noise and its time.

    X is an array, a data frame, a dict of columns or a file's path; y is the values to predict, or the name of their
    column in X. `scheme` is a name such as "batch:32" (the default), or a symbolic.Scheme. `convention` is that of
    `alpha` and of the weight decay. Print the result, or save its report with `.write(folder)`.

    >>> result = analyze([0, 1, 2], [1, 2, 2], "minibatch:0.5")
    >>> round(result.coefficients["x"], 9), round(result.max_step.sum, 9)
    (0.5, 0.360071845)
    """
    seed = m.whole_number(seed, "seed")
    design = design_of(*_table(X, y), features, intercept=intercept, degree=degree)
    design = design.standardized() if standardize else design
    if not design.X.floats.any():
        raise m.InputError("Every feature is zero, so no step changes anything. Choose others, or add an intercept.")
    asked = _wrapped(named_scheme(scheme, design.n), momentum, nesterov, weight_decay, average)
    ratio = factor(convention, rows_per_step(m.read_scheme(asked, design.X), design.n, design.d))
    if callable(alpha) and not isinstance(alpha, sp.Basic):
        raise m.InputError("analyze takes one constant step size. For a schedule, use numeric.moments.")
    given = None if alpha is None else m.as_float(m.positive_number(alpha, "alpha"), "alpha") / ratio
    return _analysis(design, with_decay_times(asked, ratio), given, seed)


def _table(X: Any, y: Any) -> tuple[DataTable, Column]:
    is_name = isinstance(y, str | int)
    if isinstance(X, str | os.PathLike | DataTable):
        if not is_name:
            raise m.InputError(f"With a file, y must be the name or number of a column; got {type(y).__name__}.")
        table = X if isinstance(X, DataTable) else read_table(X, wanted=[str(y)])
    elif y is None:
        raise m.InputError("y must be the values to predict, or the name of their column in X; got None.")
    else:
        table = table_of(X, None if is_name else y)
    return table, table.find(y) if is_name else table.columns[-1]


def _wrapped(scheme: m.Scheme, momentum: Any, nesterov: bool, weight_decay: Any, average: bool) -> m.Scheme:
    if nesterov and momentum is None:
        raise m.InputError("--nesterov needs a momentum, as in --momentum 0.9.")
    if weight_decay is not None and m.positive_number(weight_decay, "weight decay", or_zero=True):
        scheme = m.WeightDecay(scheme, weight_decay)
    if momentum is not None and m.positive_number(momentum, "momentum", or_zero=True):
        scheme = m.Momentum(scheme, momentum, nesterov)
    return m.Averaged(scheme) if average else scheme


def _analysis(design: PreparedDesign, asked: m.Scheme, given: float | None, seed: int) -> Analysis:
    study = SchemeOnDesign(design, asked.steady)
    recommended = Planner.recommended(study)
    own = None if given is None else Planner(study, given)
    chosen = own if own and own.plan.stable else recommended
    plan = chosen.plan
    fit, least_squares = study.fit, study.least_squares.target

    def named(values: m.Floats) -> dict[str, float]:
        return dict(zip(design.names, values.tolist(), strict=True))

    return Analysis(
        target=design.target,
        rows=design.n,
        features=list(design.features),
        scheme=described(asked),
        standardize=design.scaling is not None,
        coefficients=named(fit),
        coefficients_in_original_units=named(design.in_original_units(fit)),
        least_squares_coefficients=named(least_squares),
        distance_from_least_squares=float(np.linalg.norm(fit - least_squares) / (np.linalg.norm(least_squares) or 1)),
        least_squares_loss=study.least_squares_loss,
        loss_of_fit=study.loss_of(study.moments),
        yardstick=study.yardstick,
        rank=study.least_squares.rank,
        dependence=causes.dependence(study),
        condition_number=study.condition_number,
        max_step=study.step(study.max_step),
        mean_max_step=study.step(study.moments.mean_max_step()),
        thesis_max_steps=causes.thesis_max_steps(study),
        cause=causes.cause_of_threshold(study),
        recommended_step=recommended.plan.step,
        recommended_by=study.recommendation[1],
        recommended=recommended.plan,
        given=own.plan if own else None,
        course=chosen.course(),
        simulation=study.optional(lambda: trials.against_exact(study, plan, seed)),
        shuffled=study.optional(lambda: trials.shuffled_epochs(study, plan, seed)),
        averaging_constant=_averaging_constant(study, plan) if isinstance(asked, m.Averaged) else None,
        by_step_size=_by_step_size(study, plan),
        by_batch_size=_by_batch_size(study, recommended.plan),
        standardized=None if design.scaling else study.optional(lambda: _standardized(study, recommended.plan)),
        place_word=design.place_word,
        left_out_columns=design.left_out,
        left_out_rows=len(design.missing_rows),
        left_out_row_places=design.missing_rows,
        notes=[*design.notes, *_scheme_notes(asked, study)],
        unanswered=list(dict.fromkeys(study.gaps))[:5],
        seed=seed,
    )


def _scheme_notes(asked: m.Scheme, study: SchemeOnDesign) -> list[str]:
    notes, inner = [], innermost(asked)
    if isinstance(inner, m.ShuffledEpochs):
        notes.append(
            "Shuffled epochs have no exact answer at most sizes: the exact figures are for independent batches."
        )
    if isinstance(inner, m.Dropout | m.DropoutMinibatch):
        masked = ", the intercept too," * (study.design.has_intercept and not isinstance(inner.p, m.Numbers))
        notes.append(f"All rows share one mask of the columns{masked} and nothing is rescaled, unlike in nn.Dropout.")
    if study.moves_along_kernel:
        notes.append("This scheme moves along the dependent columns: runs end at different, equally good coefficients.")
    return notes


def _by_step_size(study: SchemeOnDesign, plan: StepForecast) -> list[StepForecast]:
    steps = [
        plan.step.sum * ratio for ratio in _STEP_RATIOS if ratio == 1 or plan.step.sum * ratio < 0.8 * study.max_step
    ]
    steps += [0.9 * study.max_step] * (plan.step.sum < 0.8 * study.max_step)

    def answer(alpha: float) -> StepForecast:
        return plan if alpha == plan.step.sum else Planner(study, alpha, _TABLE_EFFORT).plan

    return [found for alpha in steps if (found := study.optional(partial(answer, alpha)))]


def _by_batch_size(study: SchemeOnDesign, recommended: StepForecast) -> list[tuple[StepSize, StepForecast]]:
    inner, n = innermost(study.scheme), study.design.n
    if not (type(inner) is m.FixedBatch or (type(inner) is m.Minibatch and isinstance(inner.p, sp.Expr))):
        return []
    if study.has_momentum and study.design.d > _LARGEST_MOMENTUM_TABLE:
        study.gaps.append(
            "With momentum and this many features, other batch sizes take too long. Give them one by one."
        )
        return []

    def answer(size: float) -> tuple[StepSize, StepForecast]:
        if size == own:
            return study.step(study.max_step), recommended
        share = sp.Rational(size, n)
        sampling = replace(inner, size=int(size)) if isinstance(inner, m.FixedBatch) else m.Minibatch(share)
        # A decay that keeps pace with the batch leaves the fit as it is.
        other = SchemeOnDesign(
            study.design, with_decay_times(with_innermost(study.scheme, sampling), size / own), study
        )
        return other.step(other.max_step), Planner.recommended(other, _TABLE_EFFORT).plan

    own = round(study.rows, 9)
    sizes = sorted({own, *(size for size in _BATCH_SIZES if size < n), *[n] * (not study.has_momentum)})
    return [found for size in sizes if (found := study.optional(partial(answer, size)))]


def _standardized(study: SchemeOnDesign, raw: StepForecast) -> Standardized:
    other = SchemeOnDesign(study.design.standardized(), study.scheme)
    plan = Planner.recommended(other).plan
    assert raw.loss
    assert plan.loss
    matters = raw.loss.steps > _GAIN_THAT_MATTERS * max(plan.loss.steps, 10)
    return Standardized(matters, other.step(other.max_step), other.condition_number, plan)


def _averaging_constant(study: SchemeOnDesign, plan: StepForecast) -> float | None:
    limit = study.optional(study.moments.with_step(plan.step.sum, m.Averaged(study.scheme)).scaled_limit)
    if limit is None or not study.yardstick.loss:
        return None
    return float(np.sum((study.factor @ limit) * study.factor) / 2 / study.yardstick.loss)
