"""Every answer about one problem, in one arithmetic, in the user's coordinates and without any check of its digits."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from symbolic.model import NoExactAnswerError, Problem

from .builtin.system import BuiltinStep
from .linalg.arithmetic import Arithmetic
from .linalg.arrays import Array, Scalar, congruent, dot, largest
from .linalg.design import Design
from .models import BuiltinModel, Coordinates, Model, ScheduledModel
from .solvers.long_run import LongRun
from .step.dynamics import Dynamics
from .step.system import System

_ROUNDING = 1e-12
_MOST_TRUSTED_MOMENTUM = 0.995


class Engine:
    """The unchecked moments, limits and operators of one problem in one arithmetic, in the coordinates of beta."""

    def __init__(self, arithmetic: Arithmetic, design: Design, problem: Problem, model: Model) -> None:
        self.arithmetic, self.design, self.problem, self.model = arithmetic, design, problem, model
        self.coordinates, self.dynamics = model.coordinates, Dynamics(arithmetic, problem, model)
        self.long_run = LongRun(self.dynamics)

    def lifted(self, second: Array) -> Array:
        matrix = congruent(self.coordinates.lift, second)
        return (matrix + matrix.T) / 2

    def loss(self, second: Array) -> Scalar:
        return (self.coordinates.metric * second).sum() / 2

    def mean(self, k: int) -> Array:
        return self.coordinates.lift @ self.dynamics.state("mean", k).coefficients[:, 0]

    def mean_loss(self, k: int) -> Scalar:
        mean = self.dynamics.state("mean", k).coefficients[:, 0]
        return mean @ self.coordinates.metric @ mean / 2

    def second(self, k: int) -> Array:
        return self.dynamics.state("total", k).second

    def excess_loss(self, k: int) -> Scalar:
        return self.loss(self.second(k))

    def expected_loss(self, k: int) -> Scalar:
        """Return E|y − X beta_k|² / 2."""
        state, coordinates = self.dynamics.state("total", k), self.coordinates
        error = dot(coordinates.lift, state.coefficients)
        return (
            self.target_loss - coordinates.inputs.product(error, self._correlations).trace() + self.loss(state.second)
        )

    @cached_property
    def _correlations(self) -> Array:
        """Xᵀ r, for the residual r at the target."""
        X = self.design.reader(self.arithmetic)
        return sum(dot(X(block).T, self.coordinates.residual(block)) for block in self.design.blocks)

    def distance_from_least_squares(self) -> Scalar:
        """Return the largest product of a column of X with the residual, over the lengths of that column and of y."""
        squares = self.arithmetic.cast(np.square(self.design.X.floats).sum(axis=0)) * (
            self.target_loss + self._fitted_loss
        )
        return largest(
            self._correlations / self.arithmetic.sqrt(np.where(squares == 0, self.arithmetic.one, squares))[:, None]
        )

    def cross_moment(self, k: int) -> Array:
        error = dot(self.coordinates.lift, self.dynamics.state("mean", k).coefficients)
        return np.hstack(
            [self.coordinates.inputs.product(error, self.coordinates.residual(block)) for block in self.design.blocks]
        )

    def covariance(self, k: int) -> Array:
        state = self.dynamics.state("central", k)
        beta = self.coordinates.target + dot(self.coordinates.lift, state.coefficients)
        return self.lifted(state.second) + self.coordinates.inputs.covariance(beta)

    def target_covariance(self) -> Array:
        return self.coordinates.inputs.covariance(self.coordinates.target)

    def kernel_projection(self) -> Array:
        return self.coordinates.kernel @ self.coordinates.kernel.T

    @cached_property
    def target_loss(self) -> Scalar:
        coordinates = self.coordinates
        return (
            sum(coordinates.inputs.squares(coordinates.residual(block), block).sum() for block in self.design.blocks)
            / 2
        )

    def critical_mode(self) -> tuple[Array, Array | None, Array | None]:
        mode, whole, own = self.long_run.critical_mode()
        matrix = self.lifted(mode)
        return matrix / (matrix.trace() or 1), whole, own

    @cached_property
    def _step_on_beta(self) -> System:
        dynamics = self.dynamics
        repeats = not dynamics.scheduled and not dynamics.epoch and dynamics.average_from is None
        if not repeats or dynamics.constant.size > self.coordinates.size:
            raise NoExactAnswerError(
                "S_lin and S_0 act on d-by-d matrices only if the state is beta alone and the steps are alike and "
                "independent. Ask for second_moment(k) or limit()."
            )
        return dynamics.constant

    @cached_property
    def _step_with_kernel(self) -> tuple[Coordinates, System]:
        system, model = self._step_on_beta, self.model
        if isinstance(model, BuiltinModel) and self.coordinates.size < self.design.d:
            model = ScheduledModel(self.arithmetic, self.design, self.problem, model.step.parts)
            system = model.system(self.dynamics.alpha(0))
        return model.coordinates, system

    def operator(self, matrix: Array) -> Array:
        coordinates, system = self._step_with_kernel
        second = congruent(coordinates.project, (matrix + matrix.T) / 2)
        return congruent(coordinates.lift, system.carry(second) + system.noise(second))

    def source(self) -> Array:
        system, inputs, size = self._step_on_beta, self.coordinates.inputs, self.coordinates.size
        at_target = inputs.joint(self.arithmetic.zeros(size, size), self.arithmetic.zeros(size, inputs.columns))
        return self.lifted(system.noise(at_target))

    @property
    def _regular_step(self) -> BuiltinStep | None:
        """The step, if it is built in, has independent masks and moderate momentum, and X has full rank."""
        model = self.model
        if not isinstance(model, BuiltinModel) or self.dynamics.epoch or model.coordinates.basis.dependence:
            return None
        momentum = model.step.parts.momentum
        return None if momentum and momentum.momentum > _MOST_TRUSTED_MOMENTUM else model.step

    @property
    def is_well_conditioned(self) -> bool:
        """Whether thresholds in float64 are known to be accurate without a second run."""
        step = self._regular_step
        return step is not None and step.coordinates.basis.well_conditioned

    @cached_property
    def _fitted_loss(self) -> Scalar:
        target = dot(self.coordinates.project, self.coordinates.target)
        return self.loss(self.coordinates.inputs.product(target, target))

    @cached_property
    def is_well_posed(self) -> bool:
        """Whether the same goes for the target and the residual: neither is lost in the rounding of y."""
        return self.is_well_conditioned and bool(1e-6 * self._fitted_loss < self.target_loss < 1e6 * self._fitted_loss)

    def is_above_rounding(self, k: int) -> bool:
        """Return whether the target and the start have known rounding errors, which step k and its loss dwarf."""
        step, coordinates, inputs = self._regular_step, self.coordinates, self.coordinates.inputs
        if step is None:
            return False
        basis, weighted = step.coordinates.basis, step.weights.mean is not None
        if not (self.is_well_posed or (basis.well_conditioned_but_for_scale and not weighted)):
            return False
        start = dot(coordinates.project, inputs.start)
        loss = self._fitted_loss + self.target_loss + self.loss(inputs.product(start, start))
        size = sum(largest(inputs.product(given, given)) for given in (coordinates.target, inputs.start))
        if not self.is_well_posed:
            size = size + 0.01 * loss / basis.eigenvalues[-1]
        return bool(largest(self.lifted(self.second(k))) > 1e-8 * size and self.excess_loss(k) > 1e-8 * loss)

    @property
    def rounding_of_loss(self) -> float:
        """A loss that cannot be told from zero in float64."""
        return float(_ROUNDING**2 * self._fitted_loss)

    @property
    def rounding_of_target(self) -> float:
        """An error that cannot be told from zero in float64. A target that collinearity inflates sets no such scale."""
        sets_scale = self.is_well_conditioned or self.target_loss <= self.rounding_of_loss
        return float(_ROUNDING * largest(self.coordinates.target)) if sets_scale else 0
