"""Why: what sets the threshold, what the thesis's conditions allow beside it, and which columns leave the fit open."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from symbolic import model as m
from verify.claims.conditions import allowed_steps

from .conventions import StepSize
from .findings import ThresholdCause
from .forecasts.forecaster import Forecaster
from .forecasts.independent import IndependentForecaster
from .forecasts.regression import Regression
from .tables.table import listed

ROW_SHARE = 0.05
_INVOLVED = 1e-7
_EFFORT = 1 / 8


def cause_of_threshold(forecaster: Forecaster) -> ThresholdCause | None:
    """Return the rows and the column that weigh most in the top eigenmatrix.

    With momentum, shuffling or dropout on the inputs, it is that of the bare sampling, in independent steps.
    """
    regression, design, inner = forecaster.regression, forecaster.design, m.innermost(forecaster.scheme)
    if isinstance(inner, m.SingleRow | m.SingleColumn) and inner.weights == "norm":
        # A step of size one fits its row or column exactly, whatever the data.
        return None
    is_bare = not any(isinstance(layer, m.Momentum | m.InputDropout) for layer in m.layers(forecaster.scheme))
    if isinstance(forecaster, IndependentForecaster) and is_bare:
        moments = forecaster.moments
    else:
        moments = regression.least_squares.with_step(1, inner.steady)
    mode = regression.optional(moments.critical_mode)
    if mode is None:
        return None
    weights = np.diag(mode.matrix) * np.sum(regression.factor**2, axis=0)
    weights = weights / (weights.sum() or 1)
    shares = np.zeros(design.n) if mode.row_shares is None or forecaster.rows == design.n else mode.row_shares
    heavy = np.flatnonzero(shares > ROW_SHARE)
    # If most rows pass the mark, they do so because there are few of them.
    heavy = heavy[np.argsort(-shares[heavy])] if 2 * len(heavy) <= design.n else heavy[:0]
    # Fewer rows make another last batch, which could move the threshold more than they do.
    is_comparable = len(heavy) and not (isinstance(inner, m.ShuffledEpochs) and inner.last == "mean")
    without = None
    if is_comparable and np.delete(regression.X.floats.any(axis=1), heavy).any():
        without = regression.optional(lambda: _max_step_without(forecaster, heavy))
    rows = {int(design.places[row]): float(shares[row]) for row in heavy}
    return ThresholdCause(rows, without, design.names[int(weights.argmax())], float(weights.max()))


def _max_step_without(forecaster: Forecaster, rows: NDArray[np.intp]) -> StepSize:
    regression, inner = forecaster.regression.without(rows), m.innermost(forecaster.scheme)
    if isinstance(inner, m.ShuffledEpochs) or (isinstance(inner, m.FixedBatch) and not inner.replace):
        inner = replace(inner, size=min(inner.size, regression.design.n))
    elif isinstance(inner, m.Minibatch) and isinstance(inner.p, m.Numbers):
        inner = m.Minibatch(np.delete(inner.p.floats, rows))
    elif isinstance(inner, m.SingleRow):
        given = [inner.probabilities, inner.weights]
        chances, weights = (each if isinstance(each, str) else np.delete(each.floats, rows) for each in given)
        inner = m.SingleRow(chances if isinstance(chances, str) else chances / chances.sum(), weights)
    other = type(forecaster)(regression, m.with_innermost(forecaster.scheme, inner), forecaster.seed, _EFFORT)
    return other.step(other.max_step.value)


def thesis_max_steps(forecaster: Forecaster) -> dict[str, StepSize | None]:
    """Return what the thesis's conditions allow. Batches of a fixed size stand in for minibatches of that mean size."""
    scheme, regression, n = forecaster.scheme.steady, forecaster.regression, forecaster.design.n
    names: tuple[str, ...]
    keeps_alike = not isinstance(getattr(scheme, "p", None), m.Numbers)
    if type(scheme) in (m.FixedBatch, m.Minibatch, m.GradientDescent) and keeps_alike and forecaster.rows <= n:
        p, names = forecaster.rows / n, ("Assumption 3.1", "Lemma 4.6")
    elif isinstance(scheme, m.Dropout | m.SimplifiedDropout) and not isinstance(scheme.p, m.Numbers):
        p, names = float(scheme.p), ("Assumption 3.1",)
    else:
        return {}
    steps = allowed_steps(regression.factor, min(p, 1), names)
    if "Lemma 4.6" in steps and regression.least_squares.rank < forecaster.design.d:
        steps["Lemma 4.6"] = 0
    return {name: forecaster.step(alpha) if alpha else None for name, alpha in steps.items()}


def dependence(regression: Regression) -> list[str]:
    """Return why the columns do not fix all coefficients, one clause for each reason."""
    design, rank = regression.design, regression.least_squares.rank
    if rank == design.d:
        return []
    X, names = design.X.floats, np.array([repr(name) for name in design.names])
    zero = ~X.any(axis=0)
    constant = (np.ptp(X, axis=0) == 0) & ~zero & design.has_intercept
    constant[0] = False
    reasons = []
    if zero.any():
        reasons.append(f"{_subject(names[zero])} {'constant' if design.scaling and design.has_intercept else 'zero'}")
    if rank == design.n < design.d - zero.sum():
        return [*reasons, f"there are more coefficients ({design.d:,}) than rows ({design.n:,})"]
    if constant.any():
        reasons.append(f"{_subject(names[constant])} constant, like the intercept")
    rest = np.flatnonzero(~zero & ~constant)
    for group in _groups(regression.factor[:, rest], rank):
        first, *others = columns = rest[group]
        is_copy = all(np.array_equal(X[:, first], X[:, other]) for other in others)
        reasons.append(f"{listed(list(names[columns]))} {'are the same' if is_copy else 'are linearly dependent'}")
    return reasons


def _subject(names: NDArray[np.str_]) -> str:
    return f"{listed(list(names))} {'is' if len(names) == 1 else 'are'}"


def _groups(factor: m.Floats, rank: int) -> list[NDArray[np.intp]]:
    """Return the sets of columns that are tied to each other: the blocks of the projection on the kernel."""
    if rank >= factor.shape[1]:
        return []
    kernel = linalg.svd(factor / np.linalg.norm(factor, axis=0))[2][rank:]
    count, labels = sparse.csgraph.connected_components(np.abs(kernel.T @ kernel) > _INVOLVED)
    groups = [np.flatnonzero(labels == label) for label in range(count)]
    return [group for group in groups if len(group) > 1]
