"""`analyze`: from a user's data and options to all findings."""

from __future__ import annotations

import os
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from symbolic import model as m

from . import advice, causes, comparisons
from .conventions import Convention, Library
from .design import design_of
from .forecasts.float32 import stall
from .forecasts.forecaster import Forecaster
from .forecasts.independent import IndependentForecaster
from .forecasts.regression import Regression
from .forecasts.sgd_regressor import SGDRegressorForecaster
from .forecasts.shuffled import ShuffledForecaster
from .result import Analysis
from .scheme_names import check_loss, check_optimizer
from .tables import Column, DataTable, read_table, table_of
from .training import DEFAULT_STEPS, RealLike, TrainingOptions, TrainingSetup


def analyze(
    X: object,
    y: object,
    scheme: str | m.Scheme | None = None,
    alpha: RealLike | None = None,
    *,
    like: Library | None = None,
    features: Sequence[str | int] | None = None,
    weights: str | int | ArrayLike | None = None,
    missing: ArrayLike | None = None,
    intercept: bool = True,
    standardize: bool = False,
    degree: int = 1,
    convention: Convention | None = None,
    batch_size: int | None = None,
    dropout: RealLike | None = None,
    momentum: RealLike | None = None,
    nesterov: bool = False,
    weight_decay: RealLike | None = None,
    average: bool = False,
    optimizer: str = "sgd",
    loss: str = "mse",
    seed: int = 0,
) -> Analysis:
    """Return what stochastic gradient descent will do on these data, and a recipe that trains well on them.

    X is an array, a data frame, a dict of columns or a file's path; y is the values to predict, or the name of their
    column in X. `like` is "torch" or "sklearn", for that library's way of training. `scheme` is a name such as
    "batch:32" (the default), or a symbolic.Scheme. `alpha` is a step size to judge, in `convention`, which is "sum"
    unless a library sets it. Print the result, or save its report with `.write(folder)`.

    >>> result = analyze([0, 1, 2], [1, 2, 2], "minibatch:0.5")
    >>> round(result.coefficients["x"], 9), round(result.max_step.sum, 9)
    (0.5, 0.360071845)
    """
    check_optimizer(str(optimizer))
    check_loss(str(loss))
    seed = m.whole_number(seed, "seed")
    design = design_of(*_table(X, y), features, intercept=intercept, degree=degree, weights=weights, missing=missing)
    regression = Regression(design.standardized() if standardize else design, like, [])
    options = TrainingOptions(scheme, like, convention, batch_size, dropout, momentum, nesterov, weight_decay, average)
    training = TrainingSetup.of(options, design)
    given = None if alpha is None else training.on_summed_loss(alpha)
    return _analysis(_forecaster(regression, training, seed), training, given)


def _table(X: object, y: object) -> tuple[DataTable, Column]:
    name = y if isinstance(y, str | int) else None
    if isinstance(X, str | os.PathLike | DataTable):
        if name is None:
            raise m.InputError(f"With a file, y must be the name or number of a column; got {type(y).__name__}.")
        table = X if isinstance(X, DataTable) else read_table(X, wanted=[str(name)])
    elif y is None:
        raise m.InputError("y must be the values to predict, or the name of their column in X; got None.")
    else:
        table = table_of(X, y if name is None else None)
    return table, table.columns[-1] if name is None else table.find(name)


def _forecaster(regression: Regression, training: TrainingSetup, seed: int) -> Forecaster:
    scheme = training.scheme
    if training.like == "sklearn":
        return SGDRegressorForecaster(regression, scheme, seed)
    laws = scheme.for_design(regression.X).masks(*regression.X.shape).values()
    is_shuffled = any(isinstance(law, m.Shuffle) for law in laws)
    return (ShuffledForecaster if is_shuffled else IndependentForecaster)(regression, scheme, seed)


def _analysis(asked: Forecaster, training: TrainingSetup, given: float | None) -> Analysis:
    regression, design, optional = asked.regression, asked.design, asked.regression.optional
    (recommended, recommended_by), plan = asked.recommendation, asked.recommended
    own = None if given is None else asked.forecast(given)
    alpha = given if given and own and own.stable else recommended.value
    course, simulation = asked.course(alpha), optional(lambda: asked.simulation(alpha))
    shuffled = optional(lambda: comparisons.shuffling(asked, alpha, training.ratio))

    scaled = None if design.scaling else optional(lambda: asked.on(regression.standardized()))
    standardized = optional(lambda: advice.standardizing(asked, scaled)) if scaled else None
    best = scaled if scaled and standardized and standardized.matters else asked
    verdict = None if given is None else advice.verdict_on(asked, given, training, best)
    default = training.like and given is None and DEFAULT_STEPS[training.like] / training.ratio
    if verdict and verdict.answer in ("works", "stops early"):
        recipe = advice.recipe(asked, given, training, shuffled)
    else:
        recipe = advice.recipe(best, None, training, shuffled if best is asked and alpha == recommended.value else None)

    def named(values: m.Floats) -> dict[str, float]:
        return dict(zip(design.names, values.tolist(), strict=True))

    fit, least_squares, mean_max_step = asked.fit, regression.least_squares.target, optional(asked.mean_max_step)
    is_averaged = isinstance(training.as_written, m.Averaged)
    return Analysis(
        target=design.target,
        rows=design.n,
        features=list(design.features),
        weights=None if design.weights is None else design.weights_name or "weights",
        scheme=training.description,
        convention=training.convention,
        like=training.like,
        standardize=design.scaling is not None,
        verdict=verdict,
        default_verdict=optional(lambda: advice.verdict_on(asked, default, training, best)) if default else None,
        recipe=recipe,
        coefficients=named(fit),
        coefficients_in_original_units=named(design.in_original_units(fit)),
        least_squares_coefficients=named(least_squares),
        distance_from_least_squares=float(np.linalg.norm(fit - least_squares) / (np.linalg.norm(least_squares) or 1)),
        least_squares_loss=regression.least_squares_loss,
        least_squares_mse=regression.mse(regression.least_squares_loss),
        least_squares_r2=regression.r2(regression.least_squares_loss),
        loss_of_fit=asked.fit_loss,
        reference_loss=asked.reference,
        rank=regression.least_squares.rank,
        dependence=causes.dependence(regression),
        condition_number=regression.condition_number,
        max_step=asked.step(asked.max_step.value),
        max_step_error=asked.step(asked.max_step.error),
        mean_max_step=None if mean_max_step is None else asked.step(mean_max_step),
        thesis_max_steps=causes.thesis_max_steps(asked),
        cause=causes.cause_of_threshold(asked),
        recommended_step=plan.step,
        recommended_step_error=asked.step(recommended.error),
        recommended_by=recommended_by,
        recommended=plan,
        given=own,
        float32_stall=stall(asked, alpha),
        course=course,
        by_step_size=comparisons.by_step_size(asked, alpha),
        by_batch_size=comparisons.by_batch_size(asked),
        standardized=standardized,
        averaging_constant=optional(lambda: comparisons.averaging_constant(asked, alpha)) if is_averaged else None,
        sampled_epochs=asked.sampled_epochs if isinstance(asked, ShuffledForecaster) else None,
        simulation=simulation,
        shuffled=shuffled,
        place_word=design.place_word,
        left_out_columns=design.left_out,
        left_out_rows=len(design.missing_rows),
        left_out_row_places=design.missing_rows,
        indicators=design.indicators,
        sentinels=design.sentinels,
        notes=[*design.notes, *_scheme_notes(asked)],
        warnings=design.warnings,
        unanswered=list(dict.fromkeys(regression.unanswered))[:5],
        seed=asked.seed,
    )


def _scheme_notes(forecaster: Forecaster) -> list[str]:
    notes, inner = [], m.innermost(forecaster.scheme)
    if isinstance(inner, m.Dropout | m.DropoutMinibatch):
        masked = (
            ", the intercept too," if forecaster.design.has_intercept and not isinstance(inner.p, m.Numbers) else ""
        )
        notes.append(
            f"All rows share one mask of the columns{masked} and nothing is rescaled. For nn.Dropout, give --dropout."
        )
    if isinstance(forecaster, IndependentForecaster) and forecaster.moves_along_kernel:
        notes.append("This scheme moves along the dependent columns: runs end at different, equally good coefficients.")
    return notes
