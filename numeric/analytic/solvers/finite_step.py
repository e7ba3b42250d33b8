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
_MODAL_CARRY = 300  # What a step without noise is worth for each entry, where it needs no matrix product.
_CALL = 3e6  # What Python's share of a step is worth in operations.


def step(system: System, inputs: Inputs, kind: MomentKind, state: StateMoments) -> StateMoments:
    before, second = state.coefficients, state.second
    if kind == "mean":
        return StateMoments(system.step_mean(before))
    total = second if kind == "total" else second + inputs.product(before, before)
    if system.gradient:
        beta = system.gradient.beta
        noise = system.gradient.from_beta(inputs.joint(total[beta, beta], before[beta]), along_run=True)
    else:
        noise = system.noise(inputs.joint(total, before))
    carried = system.carry(inputs.joint(second, before) if kind == "total" and system.drift is not None else second)
    return StateMoments(system.step_mean(before), carried + noise)


def _step_cost(system: System, kind: MomentKind) -> float:
    size, gradient = system.size, system.gradient
    noise = gradient.cost_along_run if gradient else system.cost
    carry = size * size * (min(4 * size, _MODAL_CARRY) if gradient and gradient.modal else 4 * size)
    return _CALL + (size * size if kind == "mean" else noise + carry) * system.arithmetic.slowdown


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
        if self._method is not None and self._method.serves(self.system, k, self._stepping_cost(k)):
            self._k, self._state = k, self._method.at(k)
        if k - self._k > (most := _most_steps(self.system, self._kind)):
            raise LimitError(
                f"With a state of {self.system.size} numbers, second moments go up to {most:,} steps at a time; "
                f"got {k - self._k:,}. Ask for a smaller k, for mean(k), or for limit()."
            )
        while self._k < k:
            self._k, self._state = self._k + 1, step(self.system, self._inputs, self._kind, self._state)
            self._steps_taken += 1
        return self._state

    def _stepping_cost(self, k: int) -> float:
        return min(k - self._k, 1e200) * _step_cost(self.system, self._kind)

    def _choose_method(self, k: int) -> type[FarStepMethod] | None:
        """Return a way to reach k at once, if it costs less than the steps that have been and would be taken."""
        system, arithmetic, stepping = self.system, self.system.arithmetic, self._stepping_cost(k)
        if self._kind == "mean":
            return MeanPowers if k - self._k > 4 else None
        size = RepeatedSquaring.unknowns(system, self._inputs, self._kind)
        if size > _PREFER_CONTOUR and ContourIntegral.serves(system, k, stepping):
            return ContourIntegral
        squaring = 5 * _CALL + (size * system.cost / 8 + 2 * size**3 * math.log2(k)) * arithmetic.slowdown
        stepping += self._steps_taken * _step_cost(system, self._kind)
        return RepeatedSquaring if size <= MAX_SQUARED and squaring <= min(arithmetic.budget, stepping) else None
