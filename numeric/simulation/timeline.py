"""What changes from step to step, worked out before the first run: users' functions of k never reach a worker."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeVar

import numpy as np
import sympy as sp

from symbolic.model import (
    Averaged,
    Floats,
    InputError,
    Law,
    LimitError,
    Problem,
    RunningAverage,
    Scheme,
    Shuffle,
    as_float,
    changes_with_k,
    unaveraged,
)

SomeLaw = TypeVar("SomeLaw", bound=Law)

MAX_VARYING_STEPS = 10**7


@dataclass(frozen=True)
class Timeline:
    """The rule and the step size of every step of a simulation. A single entry stands for all steps."""

    rules: Sequence[Scheme]
    """Without the averaging."""
    alphas: Floats
    averaging: Floats
    """The weight of the new iterate in the running average at each step. Empty if nothing is averaged."""

    @classmethod
    def of(cls, problem: Problem, steps: int) -> Timeline:
        if steps > MAX_VARYING_STEPS and problem.varies:
            raise LimitError(
                f"steps is {steps}, past the limit of {MAX_VARYING_STEPS:.0e} for schedules and averaging. Use fewer."
            )
        scheme, ks = problem.scheme, range(max(1, steps))
        alphas = np.array([_alpha(problem, k) for k in (ks[:1] if isinstance(problem.alpha, sp.Expr) else ks)])
        if not isinstance(scheme, Scheme) or changes_with_k(unaveraged(scheme)):
            rules, weights = _without_averaging(problem.rules(len(ks)))
            return cls(rules, alphas, weights)
        weights = np.empty(0)
        if type(scheme) is Averaged:
            weights = 1 / np.maximum(1, np.arange(len(ks)) + 2 - min(scheme.start, len(ks)))
        return cls([unaveraged(scheme)], alphas, weights)


def _without_averaging(rules: list[Scheme]) -> tuple[list[Scheme], Floats]:
    averages = [rule for rule in rules if type(rule) is RunningAverage]
    if not averages:
        return rules, np.empty(0)
    if len(averages) < len(rules):
        k = [type(rule) is RunningAverage for rule in rules].index(rules[0] is not averages[0])
        raise InputError(f"The scheme starts or stops averaging at step {k}. Use Averaged(..., start={k}).")
    weights = [as_float(average.weight, "The weight of the average") for average in averages]
    return [average.scheme for average in averages], np.array(weights)


def _alpha(problem: Problem, k: int) -> float:
    # Reading a number exactly costs more than a step of a thousand runs, and leads to the same float.
    if not isinstance(problem.alpha, sp.Expr) and isinstance(alpha := problem.alpha(k), float | Fraction):
        with suppress(OverflowError):
            if 0 < (value := float(alpha)) < math.inf:
                return value
    return as_float(problem.step_size(k), "alpha")


def laws_of_type(kind: type[SomeLaw], laws: Sequence[Law]) -> list[SomeLaw]:
    """Return the laws of exactly this type. A user's subclass may draw differently."""
    return [law for law in laws if type(law) is kind]


def epoch_batches(laws: Sequence[Shuffle]) -> Floats:
    """Return for each step the rows of its epoch that are used up, and the length and the weight of its batch.

    A single law stands for all steps, and gives one epoch.

    >>> epoch_batches([Shuffle(5, 2, "mean")]).tolist()
    [[0.0, 2.0, 1.0], [2.0, 2.0, 1.0], [4.0, 1.0, 2.0]]
    """
    batches, used = [], 0
    for law in list(laws) * (len(laws[0].batches) if len(laws) == 1 else 1):
        length, weight = law.count, 1.0
        if (left := law.size - used) < law.count:
            if short := Shuffle(law.count + left, law.count, law.last).batches[1:]:
                length, weight = left, float(short[0][1])
            else:
                used = 0
        batches.append((used, length, weight))
        used += length
    return np.array(batches, dtype=np.float64)
