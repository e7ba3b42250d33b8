"""A simulation, judged against the exact moments."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import numeric
import reports
from reports.plot import Colour
from symbolic.model import Floats, Scheme
from verify.agreement import Agreement, judge, share

from .catalogue import EXPERIMENTS
from .findings import ChapterPart, paragraph

FALSE_ALARM = share("experiments", len(EXPERIMENTS))
"""Each experiment's part of the chance that a report wrongly says "disagrees"."""

_MOST_CURVES = 8


@dataclass(frozen=True)
class ErrorCurve:
    """The mean squared error E|beta_k - target|^2 at the steps k, exact and simulated."""

    k: NDArray[np.int64]
    exact: Floats
    simulated: Floats
    verdicts: Sequence[Agreement]
    """For the mean and for the second moment, at each step."""

    def layers(self, label: str, colour: Colour) -> list[reports.Layer]:
        return [reports.Line(self.k, self.exact, label, colour), reports.Points(self.k, self.simulated, "", colour)]


def compare(
    X: Floats,
    y: Floats,
    scheme: Scheme,
    alpha: float | Callable[[int], float],
    k: NDArray[np.int64],
    *,
    runs: int,
    seed: int,
    executor: Executor | None,
) -> ErrorCurve:
    """Return one of an experiment's few curves from beta_0 = 0, exact and simulated."""
    exact = numeric.moments(X, y, scheme, alpha)
    run = numeric.simulate(X, y, scheme, alpha, steps=k[-1], runs=runs, seed=seed, at=k, executor=executor)
    checks = judge(run, X, y, scheme, alpha, false_alarm=FALSE_ALARM / _MOST_CURVES, exact=exact).checks
    return ErrorCurve(
        k,
        np.array([np.trace(exact.second_moment(step)) for step in k]),
        run.squared_error,
        [check.verdict for check in checks],
    )


def agreement(verdicts: Sequence[tuple[str, Agreement]]) -> ChapterPart:
    """Return a sentence on how the simulations compare with the exact values; each comes with what it is of."""
    counts = Counter(verdict for _, verdict in verdicts)
    text = f"All {len(verdicts)} comparisons of the simulation with the exact values agree."
    if counts["agrees"] < len(verdicts):
        text = (
            f"Of the {len(verdicts)} comparisons of the simulation with the exact values, {counts['agrees']} agree and "
            f"{counts['disagrees']} disagree. In {counts['inconclusive']} the runs are too few to decide."
        )
    wrong = dict.fromkeys(what for what, verdict in verdicts if verdict == "disagrees")
    failures = [f"the simulation disagrees with the exact value for {what}" for what in wrong]
    return ChapterPart([paragraph(text)], {"simulations": dict(counts)}, failures=failures)
