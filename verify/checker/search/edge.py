"""The step size at which a claim's hypotheses stop holding, where most bounds are tightest."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from verify.checker.evaluation.floats import FloatArithmetic
from verify.checker.evaluation.outcome import Evaluation, evaluate
from verify.checker.language.claim import Claim
from verify.checker.evaluation.instance import Instance

SECANT_STEPS = 14
FARTHEST = 1e4
MARGIN = 1e-4
ON_THE_EDGE = 4
"""From this reach on, a step goes right onto the edge if the hypotheses allow it."""


@dataclass(frozen=True)
class StepScale:
    """What step sizes are measured against: the edge of the hypotheses if they have one, else 1/|X|^2."""

    unit: float
    is_edge: bool = False
    is_allowed: bool = False
    """Whether the edge itself meets the hypotheses."""

    def step(self, reach: float) -> float:
        if self.is_edge and reach > 1 - MARGIN:
            return self.unit * (1 if self.is_allowed and reach >= ON_THE_EDGE else 1 - MARGIN)
        return self.unit * reach


def step_scale(claim: Claim, instance: Instance, arithmetic: FloatArithmetic, is_restricted: bool = True) -> StepScale:
    """Find the edge by the secant method, which is exact at once for the usual hypotheses, linear in alpha."""

    def hypotheses_at(alpha: float) -> Evaluation:
        return evaluate(claim, instance.changed(alpha=np.array(alpha)), arithmetic, statement=False)

    design = instance.values.get("X")
    natural = StepScale(1 if design is None else 1 / (float(np.linalg.norm(design.astype(float), 2)) ** 2 or 1))
    if not is_restricted:
        return natural
    before, alpha = natural.unit / 2, natural.unit
    found = hypotheses_at(alpha)
    earlier_gaps, gaps = _gaps(hypotheses_at(before)), _gaps(found)
    for _ in range(SECANT_STEPS):
        slopes = [(gap - earlier) / (alpha - before) for earlier, gap in zip(earlier_gaps, gaps, strict=False)]
        roots = [alpha - gap / slope for gap, slope in zip(gaps, slopes, strict=False) if slope > 0]
        if not roots and (not any(slopes) or not found.met or alpha > FARTHEST * natural.unit):
            return natural
        # A hypothesis such as q < 1 gets easier with alpha at first, and has its edge further out.
        root = min(roots) if roots else 4 * max(before, alpha)
        root = root if root > 0 else min(before, alpha) / 10
        if abs(root - alpha) <= 1e-9 * alpha:
            break
        before, earlier_gaps, alpha = alpha, gaps, root
        found = hypotheses_at(alpha)
        gaps = _gaps(found)
    return StepScale(alpha, is_edge=True, is_allowed=bool(found.met))


def _gaps(found: Evaluation) -> list[float]:
    ordered = (relation for relation in found.hypotheses if relation.operator in ("<", "<="))
    return [float(relation.left.raw.value - relation.right.raw.value) for relation in ordered]
