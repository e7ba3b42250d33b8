"""Certain moments: from the exact route where its fractions stay short, and otherwise in intervals."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from flint import fmpq

from symbolic import exact
from symbolic.model import LinearModel, NoExactAnswerError, RandomStart

from . import balls
from .balls import Real
from .matrices import Reals, mapped
from .problem import IntervalProblem, ValuedScheme, to_sympy
from .work import WorkBudget


def _exactly(numbers):
    return to_sympy(np.asarray(numbers, dtype=object), "", {})[()]


class CertifiedMoments:
    """The moments of a problem as arrays of fractions and balls."""

    def __init__(self, problem: IntervalProblem, budget: WorkBudget) -> None:
        self.problem, self._budget = problem, budget
        self.only_bounded = False

    @cached_property
    def _exact(self) -> exact.ExactMoments:
        problem = self.problem
        y = _exactly(problem.response)
        start = _exactly(problem.beta0)
        return exact.moments(
            _exactly(problem.X),
            y if problem.sigma is None else LinearModel(y, _exactly(problem.sigma)),
            (lambda k: problem.step(k)[0].exactly()) if callable(problem.scheme) else problem.scheme.exactly(),
            (lambda k: _exactly(problem.step(k)[1])) if callable(problem.alpha) else _exactly(problem.alpha),
            start if problem.start_covariance is None else RandomStart(start, _exactly(problem.start_covariance)),
        )

    def moment(self, name: str, argument: int | Reals | None = None) -> Reals:
        """Return the attribute `name` of `ExactMoments`, at a step or on a matrix if it takes one."""
        self._budget.spend(10_000)
        first, alpha = self.problem.step(0)
        if (
            not (self.problem.has_rational_data and first.is_rational and isinstance(alpha, fmpq))
            or name == "expected_norm"
            or (isinstance(argument, int) and argument > 2000)
        ):
            raise NoExactAnswerError("this needs intervals")
        found = getattr(self._exact, name)
        if callable(found):
            found = (
                found() if argument is None else found(argument if isinstance(argument, int) else _exactly(argument))
            )
        entries = mapped(
            lambda entry: balls.tidied(balls.from_sympy(entry, {})), np.array(found.tolist(), dtype=object)
        )
        return entries[:, 0] if name in ("target", "mean") else entries


def threshold(X: Reals, scheme: ValuedScheme, budget: WorkBudget) -> Real:
    """Return the mean-square threshold."""
    budget.spend(100_000)
    root = exact.threshold(_exactly(X), scheme.exactly())
    if not root.is_finite:
        raise balls.DomainError("its threshold is infinite")
    return root.ball() if root.rational is None else balls.from_sympy(root.rational, {})
