"""The target alone, for a simulation to measure its errors from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from symbolic.model import Floats, Problem

from .answers import Answers
from .engine import Engine

_TOLERANCE = 1e-5
"""How far a large problem's perturbed run may move the target: a simulation's own rounding errors are of that kind."""


@dataclass(frozen=True)
class TargetMap:
    """The target of one run, as an affine function of that run's noise and start.

    It is mean + of_noise (y − X beta_star) + of_start (beta_0 − E[beta_0]), where None stands for zero.
    """

    mean: Floats
    of_noise: Floats | None
    of_start: Floats | None


def target_map(problem: Problem) -> TargetMap:
    """Return the target as a function of a run's noise and start. No operator is built."""
    answers = Answers(problem, digits=None, checked=True)
    noisy = getattr(problem.y, "sigma", 0) != 0
    of_start = None if problem.start_covariance is None else answers.of("The target", _of_start, is_moment=True)
    return TargetMap(
        answers.target(large_tolerance=_TOLERANCE),
        answers.of("The target", _of_noise, trusted=answers.is_well_posed, large_tolerance=_TOLERANCE)
        if noisy
        else None,
        of_start if np.any(of_start) else None,
    )


def _of_noise(engine: Engine) -> Floats:
    inputs = engine.coordinates.inputs
    assert inputs.directions is not None
    along = engine.coordinates.target[:, 1 : inputs.response_columns] / inputs.sigma
    return np.hstack([along @ inputs.directions(block).T for block in engine.design.blocks])


def _of_start(engine: Engine) -> Floats:
    return np.asarray(engine.coordinates.target[:, engine.coordinates.inputs.response_columns :])
