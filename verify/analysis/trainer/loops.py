"""Training loops that differ from a scheme in one respect, written as schemes so that they can be simulated."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp

from symbolic import model as m
from symbolic.model import Masks, State

from .orders import DependentDraws

_EPSILON = sp.Rational(1, 10**8)


class _Simulated(m.Wrapper):
    @property
    def steady(self) -> m.Scheme:
        """Only the runs themselves are used, so any target serves."""
        return m.GradientDescent()


@dataclass(frozen=True)
class ReusedMasks(_Simulated):
    """A scheme that draws its diagonal masks at the first step and keeps them."""

    def masks(self, n: int, d: int) -> dict[str, m.Law]:
        return {name: _Repeated(law) if law.diagonal else law for name, law in self.scheme.masks(n, d).items()}

    def update(self, state: State, X: sp.MatrixExpr, y: sp.MatrixExpr, alpha: sp.Expr, masks: Masks) -> State:
        return self.scheme.update(state, X, y, alpha, masks)


class _Repeated(DependentDraws):
    def draws(self, rng: np.random.Generator, runs: int) -> Iterator[m.Floats]:
        return itertools.repeat(self.law.sample(rng, runs))


@dataclass(frozen=True)
class BroadcastLoss(_Simulated):
    """A scheme whose loss compares every prediction with every target of the batch, in effect with their mean."""

    def update(self, state: State, X: sp.MatrixExpr, y: sp.MatrixExpr, alpha: sp.Expr, masks: Masks) -> State:
        ones = sp.OneMatrix(X.rows, 1)
        weights = masks["W"] @ ones if "W" in masks else ones
        # An empty batch must not divide by zero.
        share = sp.HadamardPower(weights.T @ ones + _EPSILON**2 * sp.OneMatrix(1, 1), -1)
        return self.scheme.update(state, X, ones @ share @ (weights.T @ y), alpha, masks)


@dataclass(frozen=True)
class AccumulatedGradients(_Simulated):
    """A scheme that steps along the sum of all gradients so far, as PyTorch does without zero_grad."""

    def initial(self, beta0: sp.MatrixExpr) -> State:
        return (*self.scheme.initial(beta0), sp.ZeroMatrix(*beta0.shape))

    def update(self, state: State, X: sp.MatrixExpr, y: sp.MatrixExpr, alpha: sp.Expr, masks: Masks) -> State:
        total = state[-1] + _gradient(sampling_of(self.scheme), state[0], X, y, masks)
        return (*with_sampling(self.scheme, _GivenGradient(total)).update(state[:-1], X, y, alpha, masks), total)


@dataclass(frozen=True)
class _GivenGradient(m.GradientDescent):
    gradient: sp.MatrixExpr

    def update(self, state: State, X: sp.MatrixExpr, y: sp.MatrixExpr, alpha: sp.Expr, masks: Masks) -> State:
        return (state[0] - alpha * self.gradient,)


@dataclass(frozen=True)
class Adam(_Simulated):
    """Adam with PyTorch's defaults, on the gradients of a scheme. With a decoupled `decay` it is AdamW."""

    decay: sp.Rational = sp.S.Zero

    def initial(self, beta0: sp.MatrixExpr) -> State:
        return (beta0, *[sp.ZeroMatrix(*beta0.shape)] * 4)

    def update(self, state: State, X: sp.MatrixExpr, y: sp.MatrixExpr, alpha: sp.Expr, masks: Masks) -> State:
        beta, *averages = state
        gradient, ones = _gradient(self.scheme, beta, X, y, masks), sp.OneMatrix(*beta.shape)
        # The running averages of ones are the corrections for bias.
        news = gradient, ones, sp.HadamardProduct(gradient, gradient), ones
        rates = [sp.Rational(1, 10)] * 2 + [sp.Rational(1, 1000)] * 2
        averages = [(1 - rate) * old + rate * new for rate, old, new in zip(rates, averages, news, strict=True)]
        direction = _normalised(_ratio(*averages[:2]), _ratio(*averages[2:]))
        return (beta - alpha * self.decay * beta - alpha * direction, *averages)


@dataclass(frozen=True)
class RootMeanSquare(_Simulated):
    """RMSprop or Adagrad: each gradient g is divided by the root of s, which becomes memory * s + rate * g^2."""

    memory: sp.Rational
    rate: sp.Rational

    def initial(self, beta0: sp.MatrixExpr) -> State:
        return (beta0, sp.ZeroMatrix(*beta0.shape))

    def update(self, state: State, X: sp.MatrixExpr, y: sp.MatrixExpr, alpha: sp.Expr, masks: Masks) -> State:
        gradient = _gradient(self.scheme, state[0], X, y, masks)
        squares = self.memory * state[1] + self.rate * sp.HadamardProduct(gradient, gradient)
        return (state[0] - alpha * _normalised(gradient, squares), squares)


@dataclass(frozen=True)
class DecayOfSlopes(_Simulated, m.WeightDecay):
    """Weight decay that spares the coefficient of one column, as scikit-learn spares the intercept."""

    spared: int

    def update(self, state: State, X: sp.MatrixExpr, y: sp.MatrixExpr, alpha: sp.Expr, masks: Masks) -> State:
        stepped, *rest = self.scheme.update(state, X, y, alpha, masks)
        slopes = sp.ImmutableMatrix([int(j != self.spared) for j in range(X.cols)])
        return (stepped - alpha * self.decay * sp.HadamardProduct(slopes, state[0]), *rest)


def sampling_of(scheme: m.Scheme) -> m.Scheme:
    """Return the part of a scheme that makes the gradient: all but its momentum, weight decay and averaging."""
    return sampling_of(scheme.scheme) if isinstance(scheme, m.Momentum | m.WeightDecay | m.Averaged) else scheme


def with_sampling(scheme: m.Scheme, sampling: m.Scheme) -> m.Scheme:
    """Return the scheme with another part that makes the gradient."""
    if isinstance(scheme, m.Momentum | m.WeightDecay | m.Averaged):
        return replace(scheme, scheme=with_sampling(scheme.scheme, sampling))
    return sampling


def _gradient(scheme: m.Scheme, beta: sp.MatrixExpr, X: sp.MatrixExpr, y: sp.MatrixExpr, masks: Masks) -> sp.MatrixExpr:
    return beta - scheme.update((beta,), X, y, sp.S.One, masks)[0]


def _ratio(top: sp.MatrixExpr, bottom: sp.MatrixExpr) -> sp.MatrixExpr:
    return sp.HadamardProduct(top, sp.HadamardPower(bottom, -1))


def _normalised(direction: sp.MatrixExpr, squares: sp.MatrixExpr) -> sp.MatrixExpr:
    return _ratio(direction, sp.HadamardPower(squares, sp.S.Half) + _EPSILON * sp.OneMatrix(*squares.shape))
