"""Each scheme's rate, noise floor and threshold on one problem, with steps chosen by one rule."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

import numeric
from numeric.analytic.results import Moments
from numeric.crossings import last_crossing, step_size_at
from symbolic import model
from symbolic.model import Averaged, Floats, Scheme, rows_per_step

X = np.array([[1, 2, 1], [1, -1, 0], [1, 0, -1], [1, 1, 2], [1, -2, -1], [1, 1, 0], [1, 0, 1], [1, 5, 3]])
Y = np.array([4, 0, 1, 2, -3, 3, -1, 9])
"""An intercept and two correlated features, with one long row."""
BATCH = 2
FLOOR = 0.05
"""The noise floor that a step size may cause, as a part of the least-squares loss."""
GOAL = 2 * FLOOR

_BATCHES = model.FixedBatch(BATCH)
SCHEMES: dict[str, Scheme] = {
    "Gradient descent": model.GradientDescent(),
    "Minibatches": model.Minibatch(BATCH / len(X)),
    "Fixed batches": _BATCHES,
    "Batches with replacement": model.FixedBatch(BATCH, replace=True),
    "Shuffled epochs": model.ShuffledEpochs(BATCH),
    "Heavy ball": model.Momentum(_BATCHES, "1/2"),
    "Nesterov": model.Momentum(_BATCHES, "1/2", nesterov=True),
    "Averaging": Averaged(_BATCHES),
    "One row": model.SingleRow(),
    "Importance sampling": model.SingleRow("norm", "unbiased"),
    "Kaczmarz": model.SingleRow("norm", "norm"),
    "Coordinate descent": model.SingleColumn("norm", "norm"),
    "Simplified dropout": model.SimplifiedDropout("3/4"),
    "Dropout": model.Dropout("3/4"),
    "Dropout with minibatches": model.DropoutMinibatch("3/4", BATCH / len(X)),
}
FIXED_STEPS = {"Kaczmarz": 1.0, "Coordinate descent": 1.0}
"""Methods whose definition includes the step size."""


def loss(beta: Floats) -> float:
    """Return |y - X beta|^2 / 2."""
    return float(np.sum((Y - X @ beta) ** 2) / 2)


LEAST_LOSS = loss(np.linalg.lstsq(X, Y)[0])


@dataclass(frozen=True)
class Standing:
    """The rate, noise floor and bias of one scheme at one step size, as parts of the least-squares loss."""

    scheme: Scheme
    alpha: float
    threshold: float = math.nan

    @classmethod
    def tuned(cls, scheme: Scheme, alpha: float | None = None) -> Standing:
        """Unless alpha is given, take half the threshold, or less if that is needed to keep the floor at FLOOR."""
        threshold = numeric.max_step(X, scheme)
        half = cls(scheme, alpha or threshold / 2, threshold)
        if alpha or half.floor <= FLOOR:
            return half
        alpha = step_size_at(
            lambda alpha: half.moments.with_step(alpha).excess_loss(), FLOOR * LEAST_LOSS, half.alpha, 1e-4
        )
        return cls(scheme, float(f"{alpha:.4g}"), threshold)

    @cached_property
    def moments(self) -> Moments:
        return numeric.moments(X, Y, self.scheme, self.alpha)

    @cached_property
    def period(self) -> int:
        """The steps of a shuffled epoch, or else 1."""
        return int(self.moments.problem.period)

    @property
    def _rule(self) -> Scheme:
        return self.moments.problem.step(0)[0]

    @property
    def work(self) -> float:
        """The part of the entries of X that a step's gradient uses, on average."""
        columns = self._rule.masks(*X.shape).get("D")
        kept = (
            columns.probabilities.mean() if isinstance(columns, model.Bernoulli) else 1 / X.shape[1] if columns else 1
        )
        return float(kept * rows_per_step(self._rule, *X.shape) / len(X))

    @cached_property
    def tenfold_steps(self) -> float:
        """The steps in which the slowest part of A_k - A_inf falls tenfold; infinite if it falls only as 1/k."""
        return math.inf if isinstance(self.scheme, Averaged) else -self.period / math.log10(self.moments.rate())

    @property
    def tenfold_passes(self) -> float:
        return self.tenfold_steps * self.work

    @cached_property
    def floor(self) -> float:
        """The limit of E|X e_k|^2 / 2."""
        return float(self.moments.excess_loss()) / LEAST_LOSS

    @property
    def bias(self) -> float:
        """The excess loss of the target."""
        excess = loss(self.moments.target) / LEAST_LOSS - 1
        return excess if excess > 1e-12 else 0

    def excess(self, k: int) -> float:
        """Return the expected loss at step k above that of least squares."""
        return self.excess_of(self.moments.mean(k), self.moments.excess_loss(k))

    def excess_of(self, mean: Floats, from_target: float) -> float:
        """Return the same from E[e] and E|X e|^2 / 2."""
        slope = X.T @ (X @ self.moments.target - Y) if self.bias else np.zeros(len(mean))
        return self.bias + float(slope @ mean + from_target) / LEAST_LOSS

    @cached_property
    def steps_to_goal(self) -> int | None:
        """The step from which the expected excess loss stays below GOAL, if there is one."""
        if self.bias + self.floor >= GOAL:
            return None
        return self.period * last_crossing(lambda periods: self.excess(periods * self.period), GOAL)

    @property
    def passes_to_goal(self) -> float | None:
        return None if self.steps_to_goal is None else self.steps_to_goal * self.work

    def as_dict(self) -> dict[str, object]:
        names = ("alpha", "threshold", "work", "tenfold_steps", "floor", "bias", "steps_to_goal")
        return {"scheme": str(self.scheme), **{name: getattr(self, name) for name in names}}


def standings() -> dict[str, Standing]:
    """Return every scheme at its step size."""
    return {name: Standing.tuned(scheme, FIXED_STEPS.get(name)) for name, scheme in SCHEMES.items()}
