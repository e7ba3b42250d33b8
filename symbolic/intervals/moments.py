"""The moments of e_k = beta_k - target in fractions and balls, under the names that the exact route gives them."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from flint import fmpq

from symbolic.model import InputError, NoExactAnswerError, UnstableStepError

from .balls import DomainError
from .dynamics import CentredRun
from .linalg import matrices
from .linalg.matrices import Reals, product
from .linalg.tensors import Positions, SparseArray
from .long_run import RepeatedStep
from .problem import IntervalProblem
from .walk import MomentWalk, stepped
from .work import WorkBudget


class IntervalMoments:
    """The moments of a problem, from the update rule and the laws of its masks, at any step and on large designs."""

    def __init__(self, problem: IntervalProblem, budget: WorkBudget) -> None:
        self.dynamics = CentredRun(problem, budget)
        self._sources, self._X = self.dynamics.sources, problem.X

    @cached_property
    def _first(self) -> MomentWalk:
        return MomentWalk(self.dynamics, 1)

    @cached_property
    def _second(self) -> MomentWalk:
        return MomentWalk(self.dynamics, 2)

    @cached_property
    def long_run(self) -> RepeatedStep:
        return RepeatedStep(self.dynamics)

    @property
    def _target(self) -> Reals:
        return self.dynamics.target.point[: self.dynamics.d]

    def _error(self, k: int) -> tuple[Positions, fmpq]:
        """Return the entries of z that hold a multiple of e_k, and that multiple."""
        dynamics, start = self.dynamics, self.dynamics.average_from
        if start is None:
            return np.arange(dynamics.d), fmpq(1)
        return dynamics.size + np.arange(dynamics.d), fmpq(max(1, k + 1 - start))

    def _with_sources(self, k: int) -> Reals:
        """Return E[e_k w^T]."""
        if self._sources.count == 1:
            return self.mean(k)[:, None]
        rows, count = self._error(k)
        return np.asarray(
            self._second.at(k).block(rows, np.arange(self.dynamics.state_size, self.dynamics.size)).dense() / count
        )

    def target(self) -> Reals:
        return self._target[:, 0]

    def target_covariance(self) -> Reals:
        random = self._target.copy()
        random[:, 0] = fmpq(0)
        return self._sources.outer(random, random)

    def mean(self, k: int) -> Reals:
        rows, count = self._error(k)
        return np.asarray(self._first.at(k).dense()[rows] / count)

    def second_moment(self, k: int) -> Reals:
        rows, count = self._error(k)
        return np.asarray(self._second.at(k).block(rows, rows).dense() / count**2)

    def cross_moment(self, k: int) -> Reals:
        return product(self._with_sources(k), (self._sources.response - product(self._X, self._target)).T)

    def covariance(self, k: int) -> Reals:
        mean, mixed = self.mean(k), product(self._with_sources(k)[:, 1:], self._target[:, 1:].T)
        return np.asarray(self.second_moment(k) - np.outer(mean, mean) + mixed + mixed.T + self.target_covariance())

    def fixed_point(self) -> Reals:
        d = self.dynamics.d
        if self.dynamics.average_from is None:
            return self.long_run.second_moment[:d, :d]
        # Where the covariances of the iterates can be summed, their average settles on the target.
        return matrices.zeros(*self.long_run.lagged[:d, :d].shape)

    def limit(self) -> Reals:
        self._check_stable()
        return self.fixed_point()

    def scaled_limit(self) -> Reals:
        if self.dynamics.average_from is None:
            raise InputError("scaled_limit() is for Averaged(scheme). Wrap the scheme in it, or use limit().")
        self._check_stable()
        lagged, d = self.long_run.lagged, self.dynamics.d
        return np.asarray((lagged + lagged.T - self.long_run.second_moment)[:d, :d])

    def operator(self, A: Reals) -> Reals:
        dynamics = self.dynamics
        if np.any(A != A.T):
            raise DomainError("it applies the operator to a matrix that is not symmetric")
        if (
            not dynamics.is_constant
            or dynamics.first.shuffle
            or dynamics.state_size != len(A)
            or dynamics.average_from is not None
        ):
            raise NoExactAnswerError("operator() needs independent, equal steps on a state that is beta alone.")
        (rule, values), given, rows = dynamics.rule_at(0), SparseArray.of(A), np.arange(len(A))
        padded = SparseArray((dynamics.size,) * 2, given.places, given.values)
        return stepped(rule.step(), padded, values).block(rows, rows).dense()

    def _check_stable(self) -> None:
        if not self.long_run.is_stable():
            raise UnstableStepError("limit() needs alpha below the mean-square threshold.")
