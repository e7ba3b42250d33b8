"""The systems that follow each other as k grows: schedules, averaging and epochs around a model's step."""

from __future__ import annotations

import math
from functools import cached_property, lru_cache

import numpy as np

from numeric.analytic.builtin.decomposition import is_shuffled
from numeric.analytic.linalg.arithmetic import Arithmetic
from numeric.analytic.linalg.arrays import Array, Scalar
from numeric.analytic.models import BuiltinModel, Model
from numeric.analytic.solvers.far_step import MomentKind, StateMoments
from numeric.analytic.solvers.finite_step import MomentSequence, step
from symbolic.model import (
    Averaged,
    InputError,
    NoExactAnswerError,
    Problem,
    Scheme,
    Shuffle,
    changes_with_k,
    snapshot,
    unaveraged,
)

from .epochs import Epoch
from .system import System


class Dynamics:
    """The sequence of steps in a run, and the moments that it leads to. Under shuffling, time counts epochs."""

    def __init__(self, arithmetic: Arithmetic, problem: Problem, model: Model) -> None:
        self.arithmetic, self.problem, self.model = arithmetic, problem, model
        scheme = problem.scheme
        self.average_from = scheme.start if type(scheme) is Averaged else None
        self._inner = unaveraged(scheme) if isinstance(scheme, Scheme) else scheme
        self.rule_changes = changes_with_k(self._inner)
        self._fixed_rule = self._inner if isinstance(self._inner, Scheme) else None
        self.scheduled = self.rule_changes or problem.scheduled
        self.epoch = None
        if isinstance(model, BuiltinModel) and isinstance(scheme, Scheme) and is_shuffled(scheme, problem.X):
            law = model.step.parts.rows
            assert isinstance(law, Shuffle)
            self.epoch = Epoch(model.step, law)
        self._sequences: dict[MomentKind, MomentSequence] = {}
        self._epoch_systems = lru_cache(maxsize=2)(self._systems_of_epoch) if self.epoch else self._systems_of_epoch

    def alpha(self, k: int) -> Scalar:
        problem = self.problem
        return self.arithmetic.number(problem.step(k)[1] if problem.scheduled else problem.alpha, "alpha")

    @cached_property
    def constant(self) -> System:
        return self.model.system(self.alpha(0), self._fixed_rule)

    def _inner_at(self, k: int) -> System:
        if not self.scheduled:
            return self.constant
        if not self.rule_changes:
            return self.model.system(self.alpha(k), self._fixed_rule)
        scheme = snapshot(self._inner.at(k)) if isinstance(self._inner, Scheme) else self.problem.step(k)[0]
        system = self.model.system(self.alpha(k), scheme)
        if system.size != len(self._initial):
            raise InputError(f"The rule of step {k}, {scheme}, has another state than that of step 0. Keep one state.")
        return system

    def _averaging(self, k: int, system: System) -> System:
        if self.average_from is None:
            return system
        return system.with_sum(self.model.coordinates.size, accumulate=k >= self.average_from)

    def _segment(self, time: int) -> tuple[int, float]:
        """Return the first time with the same system as this one, and the first later time with another."""
        if self.scheduled:
            return time, time + 1
        start, rest = divmod(self.average_from or 0, self.epoch.length if self.epoch else 1)
        if time < start:
            return 0, start
        return (start, start + 1) if rest and time == start else (start + bool(rest), math.inf)

    def _systems_of_epoch(self, number: int) -> list[System]:
        assert self.epoch is not None
        first = number * self.epoch.length
        size = self._state_size + (0 if self.average_from is None else self.model.coordinates.size)
        return self.epoch.systems(
            lambda j: self.alpha(first + j), lambda j, batch: self._averaging(first + j, batch), size, with_data=True
        )

    @property
    def _state_size(self) -> int:
        assert isinstance(self.model, BuiltinModel)
        return self.model.coordinates.size * (2 if self.model.step.parts.momentum else 1)

    def _timeline(self, time: int) -> tuple[System, float]:
        first, end = self._segment(time)
        return self._epoch_systems(first)[-1] if self.epoch else self._averaging(time, self._inner_at(time)), end

    @cached_property
    def _initial(self) -> Array:
        return self.model.initial()

    def state(self, kind: MomentKind, k: int) -> StateMoments:
        """Return the moments of beta_k − target, or of the average's error, in the model's coordinates."""
        inputs, size = self.model.coordinates.inputs, self.model.coordinates.size
        if kind not in self._sequences:
            initial = self._initial if self.average_from is None else np.vstack([self._initial[:size], self._initial])
            self._sequences[kind] = MomentSequence(self._timeline, inputs, kind, initial, stepwise=self.scheduled)
        time, batches = divmod(k, self.epoch.length if self.epoch else 1)
        state = self._sequences[kind].at(time)
        if batches:
            state = step(self._epoch_systems(self._segment(time)[0])[batches - 1], inputs, kind, state)
        coefficients, second = state.coefficients[:size], None if kind == "mean" else state.second[:size, :size]
        if self.average_from is None:
            return StateMoments(coefficients, second)
        count = self.arithmetic.number(max(1, k + 1 - self.average_from), "count")
        return StateMoments(coefficients / count, None if second is None else second / count / count)

    def plain_epoch(self, alpha: Scalar | None = None) -> list[System]:
        """Return the systems from an epoch's start to each of its batches, before any averaging."""
        assert self.epoch is not None
        if alpha is None and self.average_from is None:
            return self._epoch_systems(0)
        size = self.alpha(0) if alpha is None else alpha
        return self.epoch.systems(lambda _: size, lambda _, batch: batch, self._state_size, with_data=alpha is None)

    def recurring(self, alpha: Scalar | None = None) -> System:
        """Return the step or epoch that repeats for ever, before any averaging and on the subspace where it contracts.

        At another step size than the problem's it is good for its linear part only.
        """
        if self.rule_changes or (alpha is None and self.scheduled):
            raise NoExactAnswerError(
                "A schedule has no step that repeats, and so no limit or threshold. Ask for second_moment(k) at a "
                "large k, or use numeric.simulate."
            )
        if self.epoch:
            system = self.plain_epoch(alpha)[-1]
        else:
            system = self.constant if alpha is None else self.model.system(alpha, self._fixed_rule)
        return system if self.model.contracting_subspace is None else system.restricted(self.model.contracting_subspace)
