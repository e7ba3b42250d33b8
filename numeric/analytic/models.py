"""All that is known of a problem at one precision before the step size is: coordinates, target and steps."""

from __future__ import annotations

from functools import cached_property
from typing import Protocol

import numpy as np

from symbolic.model import (
    Bernoulli,
    NoExactAnswerError,
    Numbers,
    OneOf,
    Problem,
    Scheme,
    Shuffle,
    changes_with_k,
    unaveraged,
)

from .builtin.decomposition import SchemeParts, is_shuffled, parts_of
from .builtin.eigenbasis import BuiltinCoordinates, too_much_noise
from .builtin.noise import RowNoise
from .builtin.system import BuiltinStep
from .linalg.arithmetic import Arithmetic
from .linalg.arrays import Array, Scalar
from .linalg.design import Design
from .step.inputs import Inputs
from .step.system import System
from .user_rule.system import TracedRule
from .user_rule.target import GeneralModel


class Coordinates(Protocol):
    """The target of a problem, and the coordinates z of the error around it: beta = target + lift z[:size].

    `target` has one column per entry of the random vector of `inputs`, and `project` undoes `lift`.
    """

    size: int
    lift: Array
    project: Array

    @property
    def rank(self) -> int: ...
    @property
    def inputs(self) -> Inputs: ...
    @property
    def target(self) -> Array: ...
    @property
    def kernel(self) -> Array: ...
    @property
    def metric(self) -> Array: ...
    def residual(self, block: int) -> Array: ...


class Model(Protocol):
    """A scheme on one data set in one arithmetic: its coordinates, its first state and its step at any step size."""

    @property
    def coordinates(self) -> Coordinates: ...

    @property
    def contracting_subspace(self) -> Array | None:
        """Orthonormal columns for the part of z that limits and thresholds live on, if that is not all of it."""

    @property
    def moves_along_kernel(self) -> bool:
        """Whether the rest of z moves, so that the limit depends on the way there."""

    def initial(self) -> Array: ...

    def system(self, alpha: Scalar, scheme: Scheme | None = None) -> System:
        """Return one step of `scheme`, or of the steady scheme."""


class BuiltinModel:
    """A built-in scheme on one data set, in the eigenbasis of its mean Hessian E[H].

    It takes the eigenbasis from `like` if the two schemes have the same one.
    """

    coordinates: BuiltinCoordinates
    _row_noise: RowNoise

    def __init__(
        self, arithmetic: Arithmetic, design: Design, problem: Problem, parts: SchemeParts, like: BuiltinModel | None
    ):
        if like and _samples_alike(parts) and _samples_alike(like.step.parts):
            self.coordinates, self._row_noise = like.coordinates, like._row_noise
        else:
            self.coordinates = BuiltinCoordinates(arithmetic, design, problem, parts, modal=True)
            self._row_noise = RowNoise(self.coordinates, 1)
        self.step: BuiltinStep = BuiltinStep(self.coordinates, parts, self._row_noise)
        self.initial = self.step.initial

    @cached_property
    def contracting_subspace(self) -> Array | None:
        coordinates = self.coordinates
        if coordinates.ridge != 0 or coordinates.size == coordinates.basis.rank:
            return None
        copies = 2 if self.step.parts.momentum else 1
        return coordinates.arithmetic.eye(copies * coordinates.size)[
            :, np.tile(np.arange(coordinates.size) < coordinates.basis.rank, copies)
        ]

    @property
    def moves_along_kernel(self) -> bool:
        return self.coordinates.moves_along_kernel and self.coordinates.ridge == 0

    def system(self, alpha: Scalar, scheme: Scheme | None = None) -> System:
        return self.step.system(alpha)


def _samples_alike(parts: SchemeParts) -> bool:
    """Return whether the scheme has the eigenbasis and the target of plain gradient descent."""
    law = parts.rows
    weighs_rows = isinstance(law, OneOf | Shuffle) or (isinstance(law, Bernoulli) and isinstance(law.p, Numbers))
    return not (weighs_rows or parts.dropout or parts.gradient_mask or parts.input_dropout) and parts.decay == 0


class ScheduledModel:
    """A scheme that is a function of k, on one data set, in the user's coordinates around the target of `parts`."""

    contracting_subspace, moves_along_kernel = None, False

    def __init__(self, arithmetic: Arithmetic, design: Design, problem: Problem, parts: SchemeParts) -> None:
        self.coordinates = BuiltinCoordinates(arithmetic, design, problem, parts, modal=False)
        self._problem, self._row_noise, self._first = problem, RowNoise(self.coordinates, 1), problem.step(0)[0]
        self._last: tuple[Scheme, BuiltinStep | TracedRule] | None = None

    def _step(self, scheme: Scheme) -> BuiltinStep | TracedRule:
        if self._last is None or self._last[0] is not scheme:
            coordinates, design = self.coordinates, self.coordinates.design
            if is_shuffled(scheme, design.X):
                raise NoExactAnswerError("A schedule of shuffled epochs has no exact answer. Use numeric.simulate.")
            if parts := parts_of(scheme, design.X):
                self._last = scheme, BuiltinStep(coordinates, parts, self._row_noise)
            elif coordinates.inputs.has_orthogonal_noise:
                raise too_much_noise(design)
            else:
                self._last = scheme, TracedRule(coordinates.arithmetic, design, coordinates.X, self._problem, scheme)
        return self._last[1]

    def _centre(self, rule: TracedRule) -> Array:
        target = self.coordinates.target
        return np.vstack([target, rule.arithmetic.zeros(rule.size - len(target), target.shape[1])])

    def initial(self) -> Array:
        step = self._step(self._first)
        return (
            step.initial()
            if isinstance(step, BuiltinStep)
            else step.first_state(self.coordinates.inputs) - self._centre(step)
        )

    def system(self, alpha: Scalar, scheme: Scheme | None = None) -> System:
        step = self._step(scheme or self._first)
        if isinstance(step, BuiltinStep):
            return step.system(alpha)
        return step.system(alpha, lambda: (self.coordinates.inputs, self._centre(step)), drifts=True)


def model_of(arithmetic: Arithmetic, design: Design, problem: Problem, like: Model | None = None) -> Model:
    """Return the model of a problem; `like` is one of the same data, whose work may be shared."""
    if not isinstance(problem.scheme, Scheme):
        return ScheduledModel(arithmetic, design, problem, SchemeParts())
    inner = unaveraged(problem.scheme)
    if parts := parts_of(inner, design.X):
        earlier = like if isinstance(like, BuiltinModel) else None
        if earlier and earlier.step.parts == parts:
            return earlier
        return BuiltinModel(arithmetic, design, problem, parts, earlier)
    return GeneralModel(
        arithmetic, design, problem, varies=problem.scheduled or changes_with_k(inner) or inner.steady is not inner
    )
