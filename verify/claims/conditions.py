"""The conditions on the step size of minibatches, evaluated on a design of any size."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from symbolic.model import Floats
from verify.checker.evaluation.floats import FloatBatch, FloatReader
from verify.checker.language.context import Context
from verify.checker.language.domains import Domain
from verify.checker.language.tracing import traced_value
from verify.checker.language.values import Value

from . import notation

CONDITIONS = {
    "Assumption 3.1": notation.assumption_step,
    "Theorem 4.7 as printed": notation.theorem_step,
    "Lemma 4.6": notation.lemma_step,
    "The longest row": notation.row_step,
}
_ENTRIES_AT_ONCE = 10**7


def allowed_steps(X: Floats, p: float, names: tuple[str, ...] = tuple(CONDITIONS)) -> dict[str, float]:
    """Return the largest step that each named condition allows, or 0 where floats cannot tell that from 0.

    Only "The longest row" looks at the rows, so for the others any matrix with the Gram matrix of X serves.

    >>> allowed_steps(np.array([[2.0]]), 0.5, ("Assumption 3.1",))
    {'Assumption 3.1': 0.5}
    """
    reader = _reader(X, p, np.ones(1))
    with np.errstate(all="ignore"):
        steps = {name: reader.value(traced_value(CONDITIONS[name])).floats.item() for name in names}
    return {name: step if step > 0 else 0.0 for name, step in steps.items()}


def along_steps(formula: Callable[[Context], Value], X: Floats, p: float, alphas: Floats) -> Floats:
    """Return a formula of `notation` that gives a number, at each of these step sizes."""
    term, chunks = traced_value(formula), np.array_split(alphas, 1 + len(alphas) * X.shape[1] ** 2 // _ENTRIES_AT_ONCE)
    with np.errstate(all="ignore"):
        return np.concatenate([_reader(X, p, chunk).value(term).floats + 0 * chunk for chunk in chunks if chunk.size])


def _reader(X: Floats, p: float, alphas: Floats) -> FloatReader:
    values = {"X": X[None], "n": np.array(X.shape[:1]), "d": np.array(X.shape[1:]), "p": np.array([p]), "alpha": alphas}
    # Here p may be 1, which is a scheme but not a value of the claims' variable.
    batch = FloatBatch({name: value.astype(float, copy=False) for name, value in values.items()}, len(alphas))
    return FloatReader(batch, dict.fromkeys(values, Domain("real")))
