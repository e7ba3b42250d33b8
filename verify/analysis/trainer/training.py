"""A training as data, and simulated runs of it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

import numeric
from symbolic import model as m
from symbolic.model import Floats
from verify.analysis.scheme_names import with_decay_times

from .starts import DrawnStarts, Start

StepSchedule = float | Callable[[int], float]


@dataclass(frozen=True)
class Training:
    """All that decides the law of a trainer's results."""

    X: Floats
    y: Floats
    scheme: m.Scheme | Callable[[int], m.Scheme]
    alpha: StepSchedule
    """For the summed loss."""
    stated_alpha: StepSchedule
    """As the user's optimiser gets it."""
    steps: Sequence[int]
    start: Start
    returned: Sequence[int] | None = None
    """The order in which the coefficients are returned, if it is not that of the columns."""

    @property
    def starts_at_random(self) -> bool:
        return not isinstance(self.start, np.ndarray)

    @property
    def rows_per_step(self) -> float:
        scheme = self.scheme if isinstance(self.scheme, m.Scheme) else self.scheme(0)
        sampling = m.innermost(m.read_scheme(scheme, m.Numbers(self.X, "X", 2)))
        return m.rows_per_step(sampling.steady if isinstance(sampling, m.ShuffledEpochs) else sampling, *self.X.shape)

    def with_steps_times(self, ratio: float) -> Training:
        """Return the training under a loss that is `ratio` times as large. Weight decay is no part of the loss."""
        alpha, scheme = self.alpha, self.scheme
        scaled = (lambda k: float(alpha(k)) * ratio) if callable(alpha) else alpha * ratio
        if isinstance(scheme, m.Scheme):
            return replace(self, alpha=scaled, scheme=with_decay_times(scheme, 1 / ratio))
        return replace(self, alpha=scaled, scheme=lambda k: with_decay_times(scheme(k), 1 / ratio))

    def simulated(self, runs: int, seed: int) -> Floats:
        """Return the coefficients by run and recorded step. Along the kernel of X, a random start gives its mean."""
        start = self.start
        run = numeric.simulate(
            self.X,
            self.y,
            self.scheme,
            self.alpha,
            steps=self.steps[-1],
            runs=runs,
            seed=seed,
            beta0=start.law() if isinstance(start, DrawnStarts) else start,
            workers=1 if isinstance(start, DrawnStarts) else None,
            at=self.steps,
            keep_runs=True,
        )
        assert run.errors is not None
        coefficients: Floats = run.errors.swapaxes(0, 1) + run.target
        return coefficients if self.returned is None else coefficients[..., self.returned]
