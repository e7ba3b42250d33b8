"""Why: what sets the threshold, what the thesis's conditions allow beside it, and which columns leave the fit open."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import linalg, sparse

import numeric
from symbolic import model as m
from verify.claims.conditions import allowed_steps

from .conventions import StepSize, innermost, rows_per_step
from .findings import ThresholdCause
from .scheme_names import with_innermost
from .study import SchemeOnDesign
from .tables.table import listed

ROW_SHARE = 0.05
_INVOLVED = 1e-7


def cause_of_threshold(study: SchemeOnDesign) -> ThresholdCause | None:
    """Return the rows and the column that weigh most in the top eigenmatrix, of the scheme without its momentum."""
    inner = innermost(study.scheme)
    if isinstance(inner, m.SingleRow | m.SingleColumn) and inner.weights == "norm":
        # A step of size one fits its row or column exactly, whatever the data.
        return None
    moments = study.moments.with_step(1, inner) if study.has_momentum else study.moments
    mode = study.optional(moments.critical_mode)
    if mode is None:
        return None
    design, weights = study.design, np.diag(mode.matrix)
    shares = np.zeros(design.n) if mode.row_shares is None or study.rows == design.n else mode.row_shares
    heavy = np.flatnonzero(shares > ROW_SHARE)
    # If most rows pass the mark, they do so because there are few of them.
    heavy = heavy[np.argsort(-shares[heavy])] if 2 * len(heavy) <= design.n else heavy[:0]
    without = study.optional(lambda: _max_step_without(study, heavy)) if len(heavy) else None
    rows = {int(design.places[row]): float(shares[row]) for row in heavy}
    return ThresholdCause(rows, without, design.names[int(weights.argmax())], float(weights.max()))


def _max_step_without(study: SchemeOnDesign, rows: np.ndarray[tuple[int], np.dtype[np.intp]]) -> StepSize:
    X, inner = np.delete(study.design.X.floats, rows, axis=0), innermost(study.scheme)
    if isinstance(inner, m.FixedBatch) and not inner.replace:
        inner = replace(inner, size=min(inner.size, len(X)))
    elif isinstance(inner, m.Minibatch) and isinstance(inner.p, m.Numbers):
        inner = m.Minibatch(np.delete(inner.p.floats, rows))
    elif isinstance(inner, m.SingleRow):
        given = [inner.probabilities, inner.weights]
        chances, weights = (each if isinstance(each, str) else np.delete(each.floats, rows) for each in given)
        inner = m.SingleRow(chances if isinstance(chances, str) else chances / chances.sum(), weights)
    scheme = with_innermost(study.scheme, inner).for_design(m.Numbers(X, "X", 2))
    return StepSize.of(numeric.max_step(X, scheme), rows_per_step(scheme, *X.shape))


def thesis_max_steps(study: SchemeOnDesign) -> dict[str, StepSize | None]:
    """Return what the thesis's conditions allow. Batches of a fixed size stand in for minibatches of that mean size."""
    scheme, design = study.scheme, study.design
    names: tuple[str, ...]
    keeps_alike = not isinstance(getattr(scheme, "p", None), m.Numbers)
    if type(scheme) in (m.FixedBatch, m.Minibatch, m.GradientDescent) and keeps_alike and study.rows <= design.n:
        p, names = study.rows / design.n, ("Assumption 3.1", "Lemma 4.6")
    elif isinstance(scheme, m.Dropout | m.SimplifiedDropout) and keeps_alike:
        p, names = float(scheme.p), ("Assumption 3.1",)
    else:
        return {}
    steps = allowed_steps(study.factor, min(p, 1), names)
    if "Lemma 4.6" in steps and study.least_squares.rank < design.d:
        steps["Lemma 4.6"] = 0
    return {name: study.step(alpha) if alpha else None for name, alpha in steps.items()}


def dependence(study: SchemeOnDesign) -> list[str]:
    """Return why the columns do not fix all coefficients, one clause for each reason."""
    design, rank = study.design, study.least_squares.rank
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
    for group in _groups(study.factor[:, rest], rank):
        first, *others = columns = rest[group]
        is_copy = all(np.array_equal(X[:, first], X[:, other]) for other in others)
        reasons.append(f"{listed(list(names[columns]))} {'are the same' if is_copy else 'are linearly dependent'}")
    return reasons


def _subject(names: np.ndarray[tuple[int], np.dtype[np.str_]]) -> str:
    return f"{listed(list(names))} {'is' if len(names) == 1 else 'are'}"


def _groups(factor: m.Floats, rank: int) -> list[np.ndarray[tuple[int], np.dtype[np.intp]]]:
    """Return the sets of columns that are tied to each other: the blocks of the projection on the kernel."""
    if rank >= factor.shape[1]:
        return []
    kernel = linalg.svd(factor / np.linalg.norm(factor, axis=0))[2][rank:]
    count, labels = sparse.csgraph.connected_components(np.abs(kernel.T @ kernel) > _INVOLVED)
    groups = [np.flatnonzero(labels == label) for label in range(count)]
    return [group for group in groups if len(group) > 1]
