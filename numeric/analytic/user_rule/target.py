"""The target and the kernel of a user's rule, found from the mean of its step."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import sympy as sp

from numeric.analytic.builtin.eigenbasis import MAX_ROWS_WITH_ALL_NOISE, every_direction, too_much_noise
from numeric.analytic.builtin.sampling import orthonormal
from numeric.analytic.linalg.arithmetic import Arithmetic, Float64
from numeric.analytic.linalg.arrays import Array, Scalar, dot, largest
from numeric.analytic.linalg.design import ROUNDING, Design
from numeric.analytic.step.inputs import Directions, Inputs
from numeric.analytic.step.system import System
from symbolic.model import NoExactAnswerError, Problem, Scheme

from .pseudo_inverse import BITS_FOR_RANK, pivots, rank_tolerance
from .system import TracedRule

_RANK_CHECKED_UP_TO = 2000
_ODD_FACTOR = sp.Rational(618_033_989, 10**9)
"""Takes a step size to another that no design or rule is special at."""


class GeneralModel:
    """A user's rule on one data set: its target, kernel and step, for z = state − the fixed point of its mean."""

    def __init__(
        self, arithmetic: Arithmetic, design: Design, problem: Problem, varies: bool, scale: sp.Expr = sp.S.One
    ) -> None:
        self.arithmetic, self._design, self._problem, self._varies = arithmetic, design, problem, varies
        self._X = design.reader(arithmetic)
        self.coordinates, self.size = self, design.d
        self.lift = self.project = arithmetic.eye(design.d)
        problem.trace.keep(problem.steady)
        self._rule = self._traced(problem.steady)
        self._alpha = arithmetic.number(scale if problem.scheduled else scale * problem.alpha, "alpha")
        self._mean = self._rule.mean_step(self._alpha)

    def _traced(self, scheme: Scheme) -> TracedRule:
        return TracedRule(self.arithmetic, self._design, self._X, self._problem, scheme)

    @cached_property
    def _pivots(self) -> tuple[Array, Array]:
        """The rows and columns of a largest invertible part of delta."""
        arithmetic, design, delta = self.arithmetic, self._design, self._mean.delta
        rows, columns = pivots(arithmetic, delta, rank_tolerance(arithmetic))
        in_floats = isinstance(arithmetic, Float64)
        if len(rows) == len(delta) and in_floats:
            return rows, columns
        dependent = len(design.dependence(np.ones(design.n, bool), np.zeros(design.d, bool)).dependent)
        if dependent and design.is_rounded and not in_floats:
            rows, columns = pivots(arithmetic, delta, ROUNDING**2 * 100)
        # delta squares the condition number of X, so it can pass for singular when it is not.
        unexplained = len(delta) - len(rows) > dependent and arithmetic.bits < BITS_FOR_RANK
        if unexplained or (in_floats and design.n * design.d <= _RANK_CHECKED_UP_TO):
            raise FloatingPointError("a doubtful rank")
        return rows, columns

    def _solve(self, right: Array) -> Array:
        """Return a solution of delta x = right, if there is one."""
        rows, columns = self._pivots
        solution = self.arithmetic.zeros(*right.shape)
        solution[columns] = self.arithmetic.solve(self._mean.delta[np.ix_(rows, columns)], right[rows])
        return solution

    @cached_property
    def _kernel(self) -> Array:
        if len(self._pivots[1]) == self._rule.size:
            return self.arithmetic.zeros(self._rule.size, 0)
        free = np.setdiff1d(np.arange(self._rule.size), self._pivots[1])
        units = self.arithmetic.eye(self._rule.size)[:, free]
        return orthonormal(self.arithmetic, units - self._solve(self._mean.delta[:, free]))

    @property
    def kernel(self) -> Array:
        kernel = self._kernel[: self.size]
        return orthonormal(self.arithmetic, kernel[:, pivots(self.arithmetic, kernel, ROUNDING)[1]])

    @property
    def rank(self) -> int:
        return self.size - len(self.kernel.T)

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(self.arithmetic, self._design, self._X, self._problem, self._noise_directions)

    def _noise_directions(self) -> Directions:
        if self._varies and self._design.n <= MAX_ROWS_WITH_ALL_NOISE:
            return every_direction(self.arithmetic, self._design)
        seen = self._rule.response_in_means(self._alpha)
        independent = pivots(self.arithmetic, seen, rank_tolerance(self.arithmetic))[0]
        directions = orthonormal(self.arithmetic, seen[independent].T)
        return lambda block: directions[self._design.rows(block)]

    @cached_property
    def _centre(self) -> Array:
        forcing, delta, kernel = self._mean.forcing(self.inputs), self._mean.delta, self._kernel
        centre = self._solve(-forcing)
        if not kernel.size:
            return centre
        if not self._is_zero(dot(delta, centre) + forcing, largest(dot(np.abs(delta), np.abs(centre)))):
            raise NoExactAnswerError(
                f"The mean of {self._problem.steady} has no fixed point, so there is no target. Use numeric.simulate."
            )
        return centre + dot(kernel, dot(kernel.T, self._rule.first_state(self.inputs) - centre))

    def _is_zero(self, values: Array, beside: Scalar) -> bool:
        return bool(
            largest(values) <= beside * max(self.arithmetic.sqrt(self.arithmetic.eps), self._design.is_rounded * 1e-11)
        )

    @property
    def target(self) -> Array:
        return self._centre[: self.size]

    def residual(self, block: int) -> Array:
        return self.inputs.full_response(block) - dot(self._X(block), self.target)

    @cached_property
    def metric(self) -> Array:
        return sum(dot(self._X(block).T, self._X(block)) for block in self._design.blocks)

    @cached_property
    def _range(self) -> Array:
        return orthonormal(self.arithmetic, self._mean.delta[:, self._pivots[1]])

    def _outside_range(self, columns: Array) -> bool:
        return not self._is_zero(columns - dot(self._range, dot(self._range.T, columns)), largest(columns))

    @cached_property
    def _any_noise(self) -> Array:
        """A covariance that reaches every direction that the noise can."""
        size, arithmetic = self._rule.size, self.arithmetic
        joint = self.inputs.joint(arithmetic.eye(size), arithmetic.zeros(size, self.inputs.columns))
        return self.system(self._alpha).noise(joint)

    @cached_property
    def _generic(self) -> GeneralModel:
        """This model, or its twin at another step size if a direction may rest at this one alone.

        Such a direction is on the edge of stability, and not in the kernel.
        """
        if self._rule.is_proportional:
            return self
        return GeneralModel(self.arithmetic, self._design, self._problem, self._varies, _ODD_FACTOR)

    @property
    def contracting_subspace(self) -> Array | None:
        return self._generic._contracting

    @property
    def moves_along_kernel(self) -> bool:
        return self._generic._moves

    @cached_property
    def _contracting(self) -> Array | None:
        """The range of delta if the noise stays in it; else the complement of the kernel, if that acts on nothing."""
        kernel = self._kernel
        if not kernel.size:
            return None
        if not self._outside_range(self._any_noise):
            return self._range
        if not self._is_zero(self.system(self._alpha).noise(dot(kernel, kernel.T)), largest(self._any_noise)):
            raise NoExactAnswerError(
                f"The noise of {self._problem.steady} grows along the kernel of its mean, so no step size is stable. "
                "Drop the dependent columns of X, or ask for second_moment(k)."
            )
        return orthonormal(self.arithmetic, self._mean.delta[self._pivots[0]].T)

    @cached_property
    def _moves(self) -> bool:
        return bool(self._kernel.size) and (self._outside_range(self._any_noise) or self._outside_range(self.initial()))

    def initial(self) -> Array:
        return self._rule.first_state(self.inputs) - self._centre

    def system(self, alpha: Scalar, scheme: Scheme | None = None) -> System:
        if self._varies and self.inputs.has_orthogonal_noise and self._design.n > MAX_ROWS_WITH_ALL_NOISE:
            raise too_much_noise(self._design)
        rule = self._rule if scheme is None or scheme is self._problem.steady else self._traced(scheme)
        return rule.system(alpha, lambda: (self.inputs, self._centre), drifts=self._varies)
