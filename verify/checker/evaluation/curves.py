"""Both sides of an inequality, step by step, on one instance."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symbolic.model import Floats
from verify.checker.language.claim import Claim
from verify.checker.evaluation.instance import Instance

from .floats import FloatArithmetic
from .outcome import evaluate


@dataclass(frozen=True)
class Curve:
    """The sides of a claim's first inequality at the steps `k`, with their errors. NaN marks a step without a value."""

    k: Floats
    lhs: Floats
    rhs: Floats
    lhs_error: Floats
    rhs_error: Floats
    variables: set[str]
    """Those that the claim used."""


def curve(
    claim: Claim, values: Mapping[str, Any], steps: Sequence[int], arithmetic: FloatArithmetic | None = None
) -> Curve:
    """Follow the claim through the steps at which its hypotheses hold, on exact moments or on simulated ones."""
    instance, arithmetic = Instance.of(values), arithmetic or FloatArithmetic()
    instance = instance.changed(**{name: value.astype(float) for name, value in instance.values.items() if value.ndim})
    rows = np.full((len(steps), 4), np.nan)
    for row, k in zip(rows, steps, strict=True):
        instance = instance.changed(k=np.array(k))
        found = evaluate(claim, instance, arithmetic)
        for relation in found.statements:
            if relation.operator in ("<", "<="):
                left, right = relation.left.raw, relation.right.raw
                row[:] = left.value, right.value, left.error, right.error
                break
    lhs, rhs, lhs_error, rhs_error = rows.T
    return Curve(np.array(steps, dtype=float), lhs, rhs, lhs_error, rhs_error, set(instance.domains))
