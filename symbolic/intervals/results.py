"""Certain moments: from the exact route where its fractions stay short, and otherwise in intervals."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, cached_property
from typing import TypeVar

import numpy as np
from flint import fmpq

from symbolic import exact
from symbolic.model import (
    Averaged,
    LimitError,
    LinearModel,
    NoExactAnswerError,
    PrecisionError,
    RandomStart,
    is_built_in,
    layers,
    period,
)

from . import balls
from .balls import ONE, DomainError, Real
from .linalg import matrices, spectra
from .linalg.matrices import Reals
from .moments import IntervalMoments
from .paths import expected_norm
from .problem import IntervalProblem, ValuedScheme, to_sympy
from .thresholds import ThresholdFinder, real_number
from .work import CALL, WorkBudget

Answer = TypeVar("Answer")

_QUICK_WORK = 300_000
"""Up to this many operations the exact route comes first. Above it, it is left for what intervals cannot do."""
_MOST_VARYING_STEPS = 12
_ONLY_BOUNDED = "E‖e_k‖ is exact only where the paths are few; here it lies between ‖E e_k‖ and the root of tr A_k."
_ONLY_ABOVE = "At this size the threshold of this scheme is known only from above."


def _exactly(numbers: Reals | Real) -> object:
    return to_sympy(np.asarray(numbers, dtype=object), "", {})[()]


class CertifiedMoments:
    """The moments of a problem as arrays of fractions and balls, within a budget of work."""

    def __init__(self, problem: IntervalProblem, budget: WorkBudget) -> None:
        self.problem, self._budget = problem, budget
        self.remarks: dict[str, None] = {}
        """Sentences on results that are mere bounds, which more digits would not bring together."""

    @cached_property
    def _exact(self) -> exact.ExactMoments:
        problem = self.problem
        y, start = _exactly(problem.response), _exactly(problem.beta0)
        return exact.moments(
            _exactly(problem.X),
            y if problem.sigma is None else LinearModel(y, _exactly(problem.sigma)),
            (lambda k: problem.step(k)[0].exactly()) if callable(problem.scheme) else problem.scheme.exactly(),
            (lambda k: _exactly(problem.step(k)[1])) if callable(problem.alpha) else _exactly(problem.alpha),
            start if problem.start_covariance is None else RandomStart(start, _exactly(problem.start_covariance)),
        )

    @cached_property
    def _intervals(self) -> IntervalMoments:
        return IntervalMoments(self.problem, self._budget)

    def moment(self, name: str, argument: int | Reals | None = None) -> Reals:
        """Return "expected_norm" or a moment of `ExactMoments`, at a step or on a matrix if it takes one."""
        if name == "expected_norm" and isinstance(argument, int):
            return np.array(self._expected_norm(argument))
        self._budget.spend(100 * CALL)
        arguments = () if argument is None else (argument,)

        def in_fractions() -> Reals:
            found = getattr(self._exact, name)
            found = (
                found(*(one if isinstance(one, int) else _exactly(one) for one in arguments))
                if callable(found)
                else found
            )
            entries = matrices.mapped(lambda entry: balls.from_sympy(entry, {}), np.array(found.tolist(), dtype=object))
            return entries[:, 0] if name in ("target", "mean") else entries

        k = argument if isinstance(argument, int) else None if "limit" in name or name == "fixed_point" else 0
        is_rational = not isinstance(argument, np.ndarray) or matrices.is_rational(argument)
        work = self._exact_work(k) if is_rational else None
        found = self._either(work, in_fractions, lambda: getattr(self._intervals, name)(*arguments))
        return matrices.mapped(balls.tidied, found)

    def threshold(self) -> Real:
        """Return the mean-square threshold of the problem's scheme on its design."""

        def in_fractions() -> Real:
            root = exact.threshold(_exactly(self.problem.X), self.problem.step(0)[0].exactly())
            if not root.is_finite:
                raise DomainError("its threshold is infinite")
            return real_number(root)

        work = self._exact_work(None)
        steps = period(self.problem.step(0)[0].scheme, *self.problem.X.shape)
        finder = cache(lambda: ThresholdFinder(self._intervals.dynamics))
        try:
            return self._either(work and work * steps**2, in_fractions, lambda: finder().threshold())
        except (LimitError, NoExactAnswerError):
            if finder().fills_in_step:
                raise
            self.remarks[_ONLY_ABOVE] = None
            return finder().bounded()

    def _either(self, work: float | None, in_fractions: Callable[[], Answer], in_balls: Callable[[], Answer]) -> Answer:
        if work is None or work > _QUICK_WORK:
            try:
                return in_balls()
            except (NoExactAnswerError, LimitError, PrecisionError):
                if work is None or not self._budget.allows(work):
                    raise
        self._budget.spend(work)
        try:
            return in_fractions()
        except LimitError:
            return in_balls()

    def _exact_work(self, k: int | None) -> float | None:
        """Return about what the exact route needs for step k, or else a limit; None if it has to do with a ball."""
        problem, (n, d) = self.problem, self.problem.X.shape
        scheme, alpha = problem.step(0)
        varies = problem.scheduled or any(type(layer) is Averaged for layer in layers(scheme.scheme))
        varies = varies or scheme.at(0) is not scheme
        if not problem.has_rational_data or (varies and (k or 0) > _MOST_VARYING_STEPS):
            return None
        for step in range(max(1, k or 0) if varies else 1):
            scheme, alpha = problem.step(step)
            if not (
                isinstance(alpha, fmpq) and (scheme if is_built_in(scheme.scheme) else scheme.at(step)).is_rational
            ):
                return None
        size = d * len(layers(scheme.scheme))
        entries, steps = size * (size + 1) / 2, period(scheme.scheme, n, d)
        bits = max(number.height_bits() for number in np.append(problem.X, np.array(alpha)).tolist())
        products = n + (n * d) ** 2 / 8 * (len(scheme.scheme.masks(n, d)) > 1) + d**2
        setting_up = (3000 + 10 * n**2 + products * size**2 * (size + n * (problem.sigma is not None))) * 2.0 ** min(
            n * (steps > 1), 99
        )
        if k is None:
            return float(setting_up + entries**4 * bits * steps / 8)
        return float(setting_up * (1 + k * varies) + entries**2 * min(k, 10**18) ** 2 * (bits + 4) / 8)

    def _expected_norm(self, k: int) -> Real:
        dynamics = self._intervals.dynamics
        if dynamics.is_constant and dynamics.sources.count == 1 == dynamics.first.outcome_count() == len(
            dynamics.first.batches
        ):
            return spectra.norm(self.moment("mean", k))
        if (summed := expected_norm(dynamics, k)) is not None:
            return summed
        self.remarks[_ONLY_BOUNDED] = None
        return balls.between(
            spectra.norm(self.moment("mean", k)), balls.square_root(np.trace(self.moment("second_moment", k)))
        )


def without_data(X: Reals, scheme: ValuedScheme) -> IntervalProblem:
    """Return the problem with y = 0 and beta_0 = 0, which is all that a threshold needs."""
    return IntervalProblem(X, matrices.zeros(len(X)), scheme, ONE, matrices.zeros(X.shape[1]))
