"""Moments at a symbolic step and size: letters at step k, and the derived recursions from there."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy as sp

import symbolic
from symbolic.algebra import Symmetric
from symbolic.model import NoExactAnswerError, Scheme

MAX_STEPS_AHEAD = 2


@dataclass(frozen=True)
class SymbolicMoments:
    """The arguments of `moments` as formulas. With `sigma`, the response is beta_star. `run` keeps letters apart."""

    X: sp.MatrixExpr
    response: sp.MatrixExpr
    sigma: sp.Expr | None
    scheme: Scheme
    alpha: sp.Expr
    beta0: sp.MatrixExpr
    start_covariance: sp.MatrixExpr | None
    run: int

    def mean(self, k: sp.Expr) -> sp.MatrixExpr:
        return self._at(k)[0]

    def second_moment(self, k: sp.Expr) -> sp.MatrixExpr:
        return self._at(k)[1]

    def cross_moment(self, k: sp.Expr) -> sp.MatrixExpr:
        return self._at(k)[2]

    @cached_property
    def target(self) -> sp.MatrixExpr:
        return self._recursions.target.xreplace(self._given | {self._recursions.symbols.y: self._mean_response})

    @cached_property
    def _recursions(self) -> Any:
        found = symbolic.recursions(self.scheme, over_noise=self.sigma is not None)
        if found.target is None or found.target_moment is not None or isinstance(found.target, sp.BlockMatrix):
            raise NoExactAnswerError("These recursions need more than the three moments of the error.")
        return found

    @property
    def _given(self) -> dict[sp.Basic, sp.Basic]:
        letters = self._recursions.symbols
        given = {letters.X: self.X, letters.n: self.X.rows, letters.d: self.X.cols, letters.alpha: self.alpha}
        return given if self.sigma is None else given | {letters.sigma: self.sigma, letters.beta_star: self.response}

    @property
    def _mean_response(self) -> sp.MatrixExpr:
        return self.response if self.sigma is None else self.X * self.response

    @property
    def _mean_residual(self) -> sp.MatrixExpr:
        return self._mean_response - self.X * self.target

    @cached_property
    def _start(self) -> tuple[sp.MatrixExpr, ...]:
        """The moments of e_0 = beta_0 - T y, for the matrix T that takes y to the target."""
        mean = self.beta0 - self.target
        second, cross = mean * mean.T, mean * self._mean_residual.T
        if self.start_covariance is not None:
            second += self.start_covariance
        if self.sigma is not None:
            identity = sp.Identity(self.X.rows)
            T = self._recursions.target.xreplace(self._given | {self._recursions.symbols.y: identity})
            second += self.sigma**2 * T * T.T
            cross -= self.sigma**2 * T * (identity - self.X * T).T
        return mean, second, cross

    def _at(self, k: sp.Expr) -> tuple[sp.MatrixExpr, ...]:
        ahead, base = sp.sympify(k).as_coeff_Add()
        if ahead not in range(MAX_STEPS_AHEAD + 1):
            raise NoExactAnswerError(f"A proof follows at most {MAX_STEPS_AHEAD} steps on from a letter.")
        moments = self._start if base == 0 else self._letters(f"of run {self.run} at {base}")
        for _ in range(ahead):
            moments = self._stepped(moments)
        return moments

    def _letters(self, suffix: str) -> tuple[sp.MatrixExpr, ...]:
        n, d = self.X.shape
        mean, second = sp.MatrixSymbol(f"mu {suffix}", d, 1), Symmetric(f"A {suffix}", d)
        if self.sigma is None:
            return mean, second, mean * self._mean_residual.T
        # By induction, a cross moment that starts at zero, and that a step keeps at zero, is always zero.
        zero = sp.ZeroMatrix(d, n)
        vanishes = symbolic.same(self._start[2], 0) and symbolic.same(self._stepped((mean, second, zero))[2], 0)
        return mean, second, zero if vanishes else sp.MatrixSymbol(f"B {suffix}", d, n)

    def _stepped(self, moments: tuple[sp.MatrixExpr, ...]) -> tuple[sp.MatrixExpr, ...]:
        found, letters = self._recursions, self._recursions.symbols
        values = self._given | dict(zip((letters.mu, letters.A, letters.B), moments, strict=True))
        values |= {letters.target: self.target, letters.r: self._mean_residual, letters.y: self._mean_response}
        return tuple(
            equation.rhs.xreplace(values) for equation in (found.mean, found.second_moment, found.cross_moment)
        )
