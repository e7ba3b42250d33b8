"""Moments at step k: by stepping while that is cheaper, and at once after that."""

from __future__ import annotations

import math
from collections.abc import Callable

from numeric.analytic.linalg.arrays import Array
from numeric.analytic.step.inputs import Inputs
from numeric.analytic.step.system import System
from symbolic.model import LimitError

from .far_step import ContourIntegral, FarStepMethod, MeanPowers, MomentKind, RepeatedSquaring, StateMoments

SystemSchedule = Callable[[int], tuple[System, float]]
"""For a step, its system and the first later step with another one."""

MAX_SQUARED = 2700
"""The most unknowns in a recursion that is squared."""
_PREFER_CONTOUR = 1500
_CALL = 3e6  # What Python's share of a step is worth in operations.


def step(system: System, inputs: Inputs, kind: MomentKind, state: StateMoments) -> StateMoments:
    coefficients, second = system.step_mean(state.coefficients), state.second
    if kind == "total":
        joint = inputs.joint(second, state.coefficients)
        second = system.carry(joint) + system.noise(joint)
    elif kind == "central":
        joint = inputs.joint(second + inputs.product(state.coefficients, state.coefficients), state.coefficients)
        second = system.carry(second) + system.noise(joint)
    return StateMoments(coefficients, second)


def _step_cost(system: System, kind: MomentKind) -> float:
    return _CALL + (system.size**2 if kind == "mean" else system.cost + 4 * system.size**3) * system.arithmetic.slowdown


def _most_steps(system: System, kind: MomentKind) -> int:
    return int(system.arithmetic.budget / _step_cost(system, kind))


class MomentSequence:
    """The moments of one kind at steps 0, 1, 2, ..., each computed from the last one asked for.

    `stepwise` says that no two steps are alike.
    """

    def __init__(
        self, timeline: SystemSchedule, inputs: Inputs, kind: MomentKind, initial: Array, stepwise: bool
    ) -> None:
        self._stepwise = stepwise
        self._timeline, self._inputs, self._kind = timeline, inputs, kind
        second = None if kind == "mean" else inputs.product(initial, initial) * int(kind == "total")
        self._initial = StateMoments(initial, second)
        self._enter(0, self._initial)

    def _enter(self, first: int, state: StateMoments) -> None:
        system, end = self._timeline(first)
        self._first, self._end, self._segment = first, end, _Segment(system, self._inputs, self._kind, state)

    def at(self, k: int) -> StateMoments:
        if k < self._first:
            self._enter(0, self._initial)
        if self._stepwise and k > self._end:
            most, steps = _most_steps(self._segment.system, self._kind), k - self._first
            if steps > most:
                raise LimitError(
                    f"This schedule is followed step by step, for up to {most:,} steps at a time; got {steps:,}. "
                    "Ask for a smaller k, or use a constant step."
                )
        while k > self._end:
            self._enter(int(self._end), self._segment.at(int(self._end) - self._first))
        return self._segment.at(k - self._first)


class _Segment:
    """The moments along consecutive steps that share one system, counted from `origin`."""

    def __init__(self, system: System, inputs: Inputs, kind: MomentKind, origin: StateMoments) -> None:
        self.system, self._inputs, self._kind, self._origin = system, inputs, kind, origin
        self._k, self._state, self._steps_taken = 0, origin, 0
        self._method: FarStepMethod | None = None

    def at(self, k: int) -> StateMoments:
        if k < self._k:
            self._k, self._state = 0, self._origin
        if k == self._k:
            return self._state
        if self._method is None and k > 1 and (method := self._choose_method(k)):
            self._method = method(self.system, self._inputs, self._kind, self._origin)
        if self._method is not None and k - self._k >= self._method.shortest:
            self._k, self._state = k, self._method.at(k)
        while self._k < k:
            self._k, self._state = self._k + 1, step(self.system, self._inputs, self._kind, self._state)
            self._steps_taken += 1
        return self._state

    def _choose_method(self, k: int) -> type[FarStepMethod] | None:
        """Return a way to reach k at once, if it costs less than the steps that have been and would be taken."""
        system, steps, slowdown = self.system, k - self._k, self.system.arithmetic.slowdown
        if self._kind == "mean":
            return MeanPowers if steps > 4 else None
        budget = system.arithmetic.budget
        size = RepeatedSquaring.unknowns(system, self._inputs, self._kind)
        one_step, most = _step_cost(system, self._kind), _most_steps(system, self._kind)
        squaring = 5 * _CALL + (size * system.cost / 8 + 2 * size**3 * math.log2(k)) * slowdown
        if size > _PREFER_CONTOUR and system.symmetric and system.drift is None and slowdown == 1:
            if min(steps, most) >= ContourIntegral.shortest:
                return ContourIntegral
        elif size <= MAX_SQUARED and squaring <= min(budget, (self._steps_taken + steps) * one_step):
            return RepeatedSquaring
        if steps > most:
            raise LimitError(
                f"With a state of {system.size} numbers, second moments go up to {most:,} steps at a time; "
                f"got {steps:,}. Ask for a smaller k, for mean(k), or for limit()."
            )
        return None


Path = MomentSequence
