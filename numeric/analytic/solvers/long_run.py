"""Fixed points, thresholds and rates of one problem, in one arithmetic and in the model's coordinates."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np

from numeric.analytic.builtin.system import BuiltinStep
from numeric.analytic.linalg.arrays import Array, Scalar, congruent, dot, largest, row_products
from numeric.analytic.linalg.krylov import Stalled
from numeric.analytic.models import BuiltinModel
from numeric.analytic.step.dynamics import Dynamics
from numeric.analytic.step.system import System
from symbolic.model import NoExactAnswerError

from . import stationary
from .first_root import first_unstable
from .threshold import Pencil, gap, momentum_threshold

AMPLE_MARGIN = 0.01


class LongRun:
    """What a repeated step leads to: its fixed point, its stability, its rate and its threshold."""

    def __init__(self, dynamics: Dynamics) -> None:
        self._dynamics, self._arithmetic, self._model = dynamics, dynamics.arithmetic, dynamics.model
        self._coordinates = dynamics.model.coordinates

    @cached_property
    def _system(self) -> System:
        return self._dynamics.recurring()

    @cached_property
    def _momentum_step(self) -> BuiltinStep | None:
        """The step, if it has momentum and a symmetric system on beta alone can stand in for it."""
        model = self._model
        if not isinstance(model, BuiltinModel) or self._dynamics.epoch or not self._unit.size:
            return None
        return model.step if model.step.parts.momentum and model.step.is_self_adjoint else None

    def _equivalent(self, alpha: Scalar) -> System:
        assert self._momentum_step is not None
        system, subspace = self._momentum_step.equivalent_system(alpha), self._model.contracting_subspace
        return system if subspace is None else system.restricted(subspace[: system.size, : self._coordinates.rank])

    @property
    def solving_cost(self) -> float:
        """About how many operations the fixed point takes."""
        system = self._equivalent(self._dynamics.alpha(0)) if self._momentum_step else self._system
        return stationary.solving_cost(system)

    def _beta_part(self, second: Array) -> Array:
        subspace, size = self._model.contracting_subspace, self._coordinates.size
        return second[:size, :size] if subspace is None else congruent(subspace[:size], second)

    @cached_property
    def _mean(self) -> Array:
        """E[z | w] at the fixed point, which only shuffling moves away from zero."""
        system = self._system
        if system.drift is None:
            return self._arithmetic.zeros(system.size, self._coordinates.inputs.columns)
        return self._arithmetic.solve(-system.delta, system.drift)

    @cached_property
    def _second(self) -> Array:
        """E[z zᵀ] at the fixed point. The part of a velocity, on which the noise does not depend, may be left zero."""
        system, inputs = self._system, self._coordinates.inputs
        outer = self._arithmetic.zeros(system.size, system.size)
        if self._momentum_step:
            beta = slice(system.size // 2)
            at_target = inputs.joint(outer[beta, beta], self._mean[beta])
            outer[beta, beta] = stationary.fixed_point(self._equivalent(self._dynamics.alpha(0)), at_target)
            return outer
        if system.drift is not None:
            outer = inputs.product(self._mean, self._mean)
        return outer + stationary.fixed_point(system, inputs.joint(outer, self._mean))

    def fixed_point(self) -> Array:
        dynamics, size = self._dynamics, self._coordinates.size
        if not self._system.size:
            return self._arithmetic.zeros(size, size)
        if self._model.moves_along_kernel:
            return self._left_in_kernel()
        if dynamics.average_from is None:
            return self._beta_part(self._second)
        if not dynamics.epoch:
            return self._arithmetic.zeros(size, size)
        within_epoch = [system.step_mean(self._mean)[:size] for system in dynamics.plain_epoch()]
        bias: Array = sum(within_epoch) / len(within_epoch)
        return self._coordinates.inputs.product(bias, bias)

    def _left_in_kernel(self) -> Array:
        """On the range the error dies out. What its noise pushed into the kernel on the way stays there."""
        model, system = self._model, self._dynamics.constant
        if not isinstance(model, BuiltinModel):
            raise NoExactAnswerError(
                "This rule's mean step leaves a direction of the state as it is, so its limit depends on the path. "
                "Ask for second_moment(k) at a large k, or drop any dependent columns of X and any constant state."
            )
        first = self._coordinates.inputs.product(model.initial(), model.initial())
        contracting_subspace: Array = model.contracting_subspace
        visited = stationary.solver(self._system)(congruent(contracting_subspace.T, first))
        kernel = np.arange(self._coordinates.rank, self._coordinates.size)
        rest = np.setdiff1d(np.arange(system.size), kernel)
        ending = self._arithmetic.zeros(self._coordinates.size, system.size)
        ending[kernel, kernel] += 1
        onward = self._arithmetic.solve(system.delta[np.ix_(rest, rest)].T, system.delta[np.ix_(kernel, rest)].T)
        ending[np.ix_(kernel, rest)] = -onward.T
        return congruent(ending, first + system.noise(congruent(contracting_subspace, visited)))

    def scaled_limit(self) -> Array:
        """Return lim k A_k of the average: the noise at the fixed point, as seen through delta⁻¹."""
        if self._dynamics.epoch or self._model.moves_along_kernel:
            cause = (
                "Shuffling biases the iterates" if self._dynamics.epoch else "This scheme moves along the kernel of X"
            )
            raise NoExactAnswerError(
                f"{cause}, so their average misses the target and k·A_k has no limit. Use limit()."
            )
        system, solve = self._system, self._arithmetic.solve
        if not system.size:
            return self.fixed_point()
        noise = system.noise(self._coordinates.inputs.joint(self._second, self._mean))
        return self._beta_part(solve(system.delta, solve(system.delta, noise).T))

    @cached_property
    def _unit(self) -> System:
        return self._dynamics.recurring(self._arithmetic.one)

    @cached_property
    def _pencil(self) -> Pencil | None:
        return Pencil(self._unit) if self._unit.symmetric and self._unit.size else None

    def inverse_threshold(self, of_mean: bool) -> Scalar:
        """Return one over the threshold, which is zero if every step size is stable."""
        if self._pencil:
            return largest(self._unit.delta) / 2 if of_mean else self._pencil.top[0]
        if self._momentum_step and of_mean:
            return 1 / self._momentum_mean_threshold
        return self._scanned_for_mean if of_mean else self._scanned

    @cached_property
    def _momentum_mean_threshold(self) -> Scalar:
        step = self._momentum_step
        assert step is not None
        return step.parts.mean_threshold(self._arithmetic, step.coordinates.eigenvalues[0] * step.weights.level)

    @cached_property
    def _scanned(self) -> Scalar:
        if self._momentum_step:
            return 1 / momentum_threshold(self._equivalent, self._momentum_mean_threshold)
        return self._scan(self._dynamics.recurring)

    @cached_property
    def _scanned_for_mean(self) -> Scalar:
        return self._scan(lambda alpha: self._dynamics.recurring(alpha).without_noise())

    def _scan(self, system_at: Callable[[Scalar], System]) -> Scalar:
        one = self._arithmetic.one
        found = first_unstable(system_at, 1 / (self._coordinates.metric.trace() or one)) if self._unit.size else None
        return one * 0 if found is None else 1 / found

    @cached_property
    def margin(self) -> Scalar:
        """A number that is positive exactly if the step is stable, and small if it is only just so."""
        one, system = self._arithmetic.one, self._system
        if not system.size:
            return one
        if system.symmetric and self._pencil:
            alpha = self._dynamics.alpha(0)
            if self._pencil.is_below((1 - AMPLE_MARGIN) / alpha):
                return one * AMPLE_MARGIN
            return min(1 - alpha * self._pencil.top[0], one * AMPLE_MARGIN)
        if self._momentum_step:
            alpha = self._dynamics.alpha(0)
            of_mean = min(1 - alpha / self._momentum_mean_threshold, one * AMPLE_MARGIN)
            if of_mean <= 0 or (pencil := Pencil(self._equivalent(alpha))).is_below(one * (1 - AMPLE_MARGIN)):
                return of_mean
            return min(1 - pencil.top[0], of_mean)
        try:
            return stationary.margin(system)
        except Stalled:
            return 1 - self._dynamics.alpha(0) * self._scanned

    @cached_property
    def gap(self) -> Scalar:
        return gap(self._system, stable=self.margin > 0) if self._system.size else self._arithmetic.one

    def critical_mode(self) -> tuple[Array, Array | None, Array | None]:
        """Return the top eigenmatrix V of L⁻¹Q, and each row's part of ⟨V, Q(V)⟩ = E[tr(V H V H)]: all, and its own."""
        model = self._model
        if not self._pencil or not isinstance(model, BuiltinModel):
            raise NoExactAnswerError(
                "L⁻¹Q sets the threshold of built-in schemes with independent steps and no momentum; got "
                f"{self._dynamics.problem.scheme}. Ask about such a scheme, as FixedBatch(32)."
            )
        mode, coordinates, weights = self._beta_part(self._pencil.top[1]), model.coordinates, model.step.weights
        if not model.step.parts.samples_rows_alone:
            return mode, None, None
        pulled = dot(mode * (coordinates.eigenvalues * (1 + weights.coupling) + coordinates.ridge), mode)
        alone, together = (
            np.concatenate(
                [row_products(dot(rows, matrix), rows) for rows in map(coordinates.rows, coordinates.design.blocks)]
            )
            for matrix in (mode, pulled)
        )
        own = alone * alone * weights.variance
        whole = own + (together if weights.mean is None else together * weights.mean)
        return mode, whole / whole.sum(), own / whole.sum()
