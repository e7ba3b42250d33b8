"""The conditions on the step size of minibatches, evaluated on a design of any size."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from symbolic.model import Floats
from verify.checker.evaluation.floats import FloatArithmetic
from verify.checker.evaluation.instance import Instance
from verify.checker.language.claim import Claim
from verify.checker.language.context import Context

from . import notation

CONDITIONS = {
    "Assumption 3.1": notation.assumption_step,
    "Theorem 4.7 as printed": notation.theorem_step,
    "Lemma 4.6": notation.lemma_step,
    "The longest row": notation.row_step,
}


def allowed_steps(X: Floats, p: float, names: tuple[str, ...] = tuple(CONDITIONS)) -> dict[str, float]:
    """Return the largest step that each named condition allows, or 0 where floats cannot tell that from 0.

    Only "The longest row" looks at the rows, so for the others any matrix with the Gram matrix of X serves.

    >>> allowed_steps(np.array([[2.0]]), 0.5, ("Assumption 3.1",))
    {'Assumption 3.1': 0.5}
    """
    context = _context(X, p)
    steps = {name: CONDITIONS[name](context).raw for name in names}
    return {name: float(step.value) if step.value > step.error else 0.0 for name, step in steps.items()}


def along_steps(formula: Callable[[Context], Any], X: Floats, p: float, alphas: Floats) -> Floats:
    """Return a formula of `notation` that gives a number, at each of these step sizes."""
    context, values = _context(X, p), []
    for alpha in alphas.tolist():
        context.alpha = context.array(alpha)
        values.append(formula(context).raw.value)
    return np.array(values)


def _context(X: Floats, p: float) -> Context:
    instance = Instance(dict(zip("nd", X.shape, strict=True)), {"X": X})
    context = Context(Claim("Step sizes", statement=lambda _: True), FloatArithmetic().on(instance))
    # Set directly, since p = 1 is a scheme but not a value of the variable.
    context.p = context.array(p)
    return context
