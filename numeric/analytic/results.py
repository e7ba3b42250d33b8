"""What `moments` returns."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import SupportsFloat

import mpmath
import sympy as sp
from sympy.printing.latex import latex_escape

from symbolic.model import (
    Averaged,
    InputError,
    LinearModel,
    Numbers,
    Problem,
    RandomStart,
    UnstableStepError,
    whole_number,
)

from .answers import Answers
from .engine import Engine
from .linalg.arrays import Array, Scalar, largest


@dataclass(frozen=True)
class CriticalMode:
    """What sets the threshold: the top eigenmatrix V of L⁻¹Q, with trace one, and the rows' shares of ⟨V, Q(V)⟩.

    `row_shares` sum to one. `noise_shares` count only the term that the variance of a row's own weight adds.
    Both are None unless the scheme samples rows alone.
    """

    matrix: Array
    row_shares: Array | None
    noise_shares: Array | None


class Moments:
    """The moments of e_k = beta_k − target. Each is computed when it is asked for, and is accurate or refused.

    Every array that it returns is the caller's own. It can be pickled, and used by several threads.
    """

    def __init__(self, answers: Answers) -> None:
        self._answers, self.problem, self.digits = answers, answers.problem, answers.precision.digits

    def with_step(self, alpha: object, scheme: object = None) -> Moments:
        """Return the moments at another step size, and perhaps of another scheme, without decomposing X again."""
        old = self.problem
        start = old.start if old.start_covariance is None else RandomStart(old.start, old.start_covariance)
        problem = Problem.read(old.X, old.y, old.scheme if scheme is None else scheme, alpha, start)
        if scheme is None:
            problem = replace(problem, scheme=old.scheme)
        return Moments(Answers(problem, self.digits, self._answers.precision.checked, like=self._answers))

    @property
    def target(self) -> Array:
        """The point that the mean approaches; over the noise or a random start, its expectation."""
        return self._answers.remembered("target", self._answers.target)

    @property
    def target_covariance(self) -> Array:
        """Cov(target), which is zero given y and a fixed start."""
        checked = partial(self._answers.of_moment, "Cov(target)", Engine.target_covariance)
        return self._answers.remembered("target covariance", checked)

    @property
    def kernel(self) -> Array:
        """An orthonormal basis, as columns, of the directions that the data leave open."""
        answers = self._answers
        checked = partial(answers.of, "The kernel", Engine.kernel_projection, is_moment=True)
        return answers.remembered(
            "kernel", lambda: answers.not_unique(checked, lambda engine: (engine.coordinates.kernel,))[0]
        )

    @property
    def rank(self) -> int:
        """The rank of E[H], before any weight decay."""
        rank = self._answers.of(
            "The rank", lambda engine: engine.arithmetic.cast(engine.coordinates.rank), trusted=lambda: True
        )
        return round(float(rank))

    def mean(self, k: int) -> Array:
        """Return E[e_k]."""
        k = whole_number(k, "k")
        return self._answers.of_mean(f"The mean at k={k}", lambda engine: engine.mean(k))

    def second_moment(self, k: int) -> Array:
        """Return E[e_k e_kᵀ]."""
        k = whole_number(k, "k")
        return self._answers.of_moment(
            f"The second moment at k={k}",
            lambda engine: engine.lifted(engine.second(k)),
            trusted=partial(self._answers.is_safe_step, k),
        )

    def cross_moment(self, k: int) -> Array:
        """Return E[e_k rᵀ], of shape (d, n), for the residual r = y − X target."""
        k = whole_number(k, "k")
        return self._answers.of(f"The cross moment at k={k}", lambda engine: engine.cross_moment(k))

    def covariance(self, k: int) -> Array:
        """Return Cov(beta_k)."""
        k = whole_number(k, "k")
        return self._answers.of_moment(f"The covariance at k={k}", lambda engine: engine.covariance(k))

    def excess_loss(self, k: int | None = None) -> Scalar:
        """Return E|X e_k|² / 2, or its limit if k is left out."""
        if k is None:
            self._demand_stability("excess_loss()")
            return self._answers.of_loss(
                "The noise floor",
                lambda engine: engine.loss(engine.long_run.fixed_point()),
                trusted=self._answers.is_safely_stable,
                too_near_threshold=self._answers.is_too_near_threshold,
            )
        step = whole_number(k, "k")
        return self._answers.of_loss(
            f"The excess loss at k={k}",
            lambda engine: engine.excess_loss(step),
            trusted=partial(self._answers.is_safe_step, step),
        )

    def mean_excess_loss(self, k: int) -> Scalar:
        """Return |X E[e_k]|² / 2."""
        k = whole_number(k, "k")
        return self._answers.of_loss(f"The excess loss of the mean at k={k}", lambda engine: engine.mean_loss(k))

    def target_loss(self) -> Scalar:
        """Return E|y − X target|² / 2."""
        return self._answers.of_loss(
            "The loss at the target", lambda engine: engine.target_loss, trusted=self._answers.is_well_posed
        )

    def fixed_point(self) -> Array:
        """Return the formal solution (id − S_lin)⁻¹ S_0. Past the threshold it is no limit."""
        return self._answers.of_moment(
            "The fixed point",
            lambda engine: engine.lifted(engine.long_run.fixed_point()),
            trusted=self._answers.is_safely_stable,
            too_near_threshold=self._answers.is_too_near_threshold,
        )

    def limit(self) -> Array:
        """Return the limit of the second moment, at the ends of epochs for shuffled ones."""
        self._demand_stability("limit()")
        return self.fixed_point()

    def scaled_limit(self) -> Array:
        """Return the limit of k times the second moment, for an Averaged scheme."""
        if type(self.problem.scheme) is not Averaged:
            raise InputError(f"scaled_limit() is for Averaged schemes; got {self.problem.scheme}. Use limit().")
        self._demand_stability("scaled_limit()")
        return self._answers.of_moment(
            "The scaled limit",
            lambda engine: engine.lifted(engine.long_run.scaled_limit()),
            too_near_threshold=self._answers.is_too_near_threshold,
        )

    def _demand_stability(self, call: str) -> None:
        if not self._answers.margin > 0:
            raise UnstableStepError(
                f"{call} needs alpha < {_shown(self.max_step())}, the max_step of {self.problem.scheme} on this X; got "
                f"alpha={_shown(sp.N(self.problem.alpha, 20))}. Use a smaller alpha, or call second_moment(k) for "
                "a finite k."
            )

    def _threshold(self, of_mean: bool) -> Scalar:
        inverse = self._answers.of(
            "The threshold",
            lambda engine: engine.long_run.inverse_threshold(of_mean),
            trusted=self._answers.is_well_conditioned,
        )
        if self.digits is None:
            return 1 / inverse if inverse else math.inf
        return mpmath.fdiv(1, inverse, dps=self.digits + 4) if inverse else mpmath.inf

    def max_step(self) -> Scalar:
        """Return the first step size at which the second moment stops converging."""
        return self._threshold(of_mean=False)

    def mean_max_step(self) -> Scalar:
        """Return the first step size at which the mean stops converging."""
        return self._threshold(of_mean=True)

    def rate(self) -> Scalar:
        """Return the spectral radius of S_lin: the factor per step, or per shuffled epoch, of the slowest decay."""
        return self._answers.of("The rate", lambda engine: 1 - engine.long_run.gap)

    def gap(self) -> Scalar:
        """Return 1 − rate(), with all its digits however small it is."""
        return self._answers.of("The gap", lambda engine: engine.long_run.gap)

    def critical_mode(self) -> CriticalMode:
        """Return what sets the threshold. Where the top eigenvalue is repeated, it is one of the eigenmatrices."""
        return CriticalMode(*self._answers.not_unique(self.max_step, Engine.critical_mode))

    def operator(self, A: object) -> Array:
        """Return S_lin(A) = E[(I − αH) A (I − αH)ᵀ], for a symmetric A."""
        matrix, d = Numbers.read(A, "A", 2), self.problem.d
        if matrix.shape != (d, d) or largest(matrix.floats - matrix.floats.T) > 1e-9 * largest(matrix.floats):
            raise InputError(f"A must be a symmetric {d}-by-{d} matrix; got {matrix}.")
        return self._answers.of(
            "S_lin(A)", lambda engine: engine.operator(engine.arithmetic.array(matrix)), is_moment=True
        )

    def source(self) -> Array:
        """Return S_0, the second moment one step after a start at the target."""
        return self._answers.of_moment("S_0", Engine.source)

    def _facts(self) -> tuple[str, str, str]:
        problem, digits = self.problem, self.digits
        meaning = "over the noise" if isinstance(problem.y, LinearModel) else "given y"
        scheme = "a schedule of schemes" if callable(problem.scheme) else str(problem.scheme)
        alpha = _shown(sp.N(problem.alpha, 12)) if isinstance(problem.alpha, sp.Expr) else "a schedule"
        return (
            scheme,
            alpha,
            f"{problem.n}×{problem.d}, {meaning}, {'float64' if digits is None else f'{digits} digits'}",
        )

    def __repr__(self) -> str:
        return "<numeric moments of {}, alpha = {}, {}>".format(*self._facts())

    def _repr_latex_(self) -> str:
        scheme, alpha, rest = (latex_escape(fact) for fact in self._facts())
        return rf"$\text{{numeric moments of {scheme}}},\ \alpha = \text{{{alpha}, {rest}}}$"


def _shown(number: SupportsFloat) -> str:
    return f"{float(number):.12g}"
