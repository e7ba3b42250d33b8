"""A built-in scheme taken apart: the masks of its gradient, and the small linear system around that gradient."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import sympy as sp

from numeric.analytic.linalg.arithmetic import Arithmetic
from numeric.analytic.linalg.arrays import Array, Scalar
from symbolic import model
from symbolic.model import Law, Numbers, Scheme

_SAMPLING_ROWS = (
    model.GradientDescent,
    model.Minibatch,
    model.FixedBatch,
    model.SingleRow,
    model.ShuffledEpochs,
    model.OnePass,
)
_MASKING_COLUMNS = (model.Dropout, model.DropoutMinibatch, model.SimplifiedDropout, model.SingleColumn)


@dataclass(frozen=True)
class SchemeParts:
    """A built-in scheme as the laws of its masks, its momentum and its weight decay.

    Its gradient is C D Xᵀ W (X D beta − y), with the masks W of `rows`, D of `dropout` and C of `gradient_mask`.
    With `input_dropout`, each entry of X has a mask of its own. A normal law for `rows` means fresh Gaussian rows.
    """

    rows: Law | None = None
    dropout: model.Bernoulli | None = None
    gradient_mask: Law | None = None
    momentum: model.Momentum | None = None
    inner_decay: sp.Expr = sp.S.Zero
    """The decay that is added to the gradient."""
    outer_decay: sp.Expr = sp.S.Zero
    """The decay that bypasses the velocity."""
    input_dropout: model.Bernoulli | None = None

    @property
    def samples_rows_alone(self) -> bool:
        """Whether the gradient is a weighted sum of the gradients of the rows of X."""
        masks_columns = self.dropout or self.gradient_mask or self.input_dropout
        return not masks_columns and not isinstance(self.rows, model.Normal)

    @property
    def decay(self) -> sp.Expr:
        """The ridge penalty of the target."""
        if self.momentum is None:
            return self.inner_decay
        return self.inner_decay + (1 - self.momentum.momentum) * self.outer_decay

    def linear_system(self, arithmetic: Arithmetic, alpha: Scalar) -> tuple[Array, Array]:
        """Return P and b such that a step adds P (beta, velocity) + b gradient to (beta, velocity)."""
        if self.momentum is None:
            return np.array([[-alpha * arithmetic.number(self.inner_decay, "decay")]]), np.array([-alpha])
        momentum, friction, ahead, inner, outer = self._momentum_numbers(arithmetic)
        direct, stored = 1 + ahead, momentum * momentum if self.momentum.nesterov else momentum
        own = [[-alpha * (direct * inner + outer), -alpha * stored], [inner, -friction]]
        return np.array(own), np.array([-alpha * direct, arithmetic.one])

    def _momentum_numbers(self, arithmetic: Arithmetic) -> tuple[Scalar, Scalar, Scalar, Scalar, Scalar]:
        """Return the momentum m, 1 − m, the look-ahead (m or 0), and the inner and outer decay."""
        assert self.momentum is not None
        momentum, number = arithmetic.number(self.momentum.momentum, "momentum"), arithmetic.number
        decays = number(self.inner_decay, "decay"), number(self.outer_decay, "outer decay")
        friction = number(1 - self.momentum.momentum, "friction")
        return momentum, friction, momentum * int(self.momentum.nesterov), *decays

    def mean_threshold(self, arithmetic: Arithmetic, curvature: Scalar) -> Scalar:
        """Return the step size at which the mean of a mode with this curvature stops converging, with momentum."""
        momentum, _, ahead, inner, outer = self._momentum_numbers(arithmetic)
        return 2 / (outer + (curvature + inner) * (1 + 2 * ahead) / (1 + momentum))

    def pair_change(self, arithmetic: Arithmetic, alpha: Scalar, curvatures: Array) -> tuple[Array, Array]:
        """Return −α²/F for momentum, and the rates whose sums are its part that is linear in α.

        Noise of covariance N in the gradient gives beta the stationary covariance F ⊙ N, in the eigenbasis. Mode i is
        an autoregression with the polynomial u² + (q_i + h_i) u + q_i in u = z − 1, and F solves their Stein equation.
        """
        momentum, friction, ahead, inner, outer = self._momentum_numbers(arithmetic)
        q = (curvatures + inner + friction * outer) * alpha
        h = ((curvatures + inner) * ahead + momentum * outer) * alpha + friction
        Q, H = q[:, None], h[:, None]
        either, mixed = h + H - h * H, Q * h + q * H
        resultant = either * mixed + (q - Q) * (q * (1 - H) - Q * (1 - h)) - (q * h) * (Q * H)
        return -resultant / (either + mixed * (ahead * (1 + ahead))), -q * friction


def parts_of(scheme: Scheme, X: Numbers) -> SchemeParts | None:
    """Return the parts of a built-in scheme. Types must match exactly, since a subclass may change anything."""
    momentum, inner, outer = None, sp.S.Zero, sp.S.Zero
    while True:
        if type(scheme) is model.WeightDecay:
            inner += scheme.decay
        elif type(scheme) is model.Momentum:
            momentum, inner, outer = scheme, sp.S.Zero, inner
        else:
            break
        scheme = scheme.scheme
    input_dropout = None
    if type(scheme) is model.InputDropout:
        input_dropout, scheme = model.Bernoulli(X.shape[1], scheme.p), scheme.scheme
    if type(scheme) in _SAMPLING_ROWS:
        rows = next(iter(scheme.masks(*X.shape).values()), None)
        return SchemeParts(rows, None, None, momentum, inner, outer, input_dropout)
    if input_dropout or type(scheme) not in _MASKING_COLUMNS:
        return None
    laws = scheme.masks(*X.shape)
    columns = laws.get("D")
    if isinstance(columns, model.OneOf) and X.floats[:, _never_chosen(columns)].any():
        return None  # A coefficient that never moves leaves E[H] with no symmetric form.
    if isinstance(scheme, model.Dropout | model.DropoutMinibatch) and isinstance(columns, model.Bernoulli):
        return SchemeParts(laws.get("W"), columns, None, momentum, inner, outer)
    return SchemeParts(laws.get("W"), None, columns, momentum, inner, outer)


def is_shuffled(scheme: object, X: Numbers) -> bool:
    """Return whether the batches depend on each other, which one batch of all rows does not."""
    laws = scheme.masks(*X.shape).values() if isinstance(scheme, Scheme) else ()
    return any(isinstance(law, model.Shuffle) and law.count < law.size for law in laws)


def _never_chosen(law: model.OneOf) -> Array:
    return (law.probabilities.floats == 0) | (law.weights.floats == 0)


@dataclass(frozen=True)
class Weights:
    """The first two moments of the diagonal w of a mask, one form for all sampling.

    w = level · u, where E[u] = mean and Cov(u) = diag(variance) + coupling · mean meanᵀ. Where all places are alike,
    `mean` is None and stands for ones, and `variance` is one number.
    """

    level: Scalar
    mean: Array | None
    variance: Array
    coupling: Scalar

    @property
    def random(self) -> bool:
        return bool(np.any(self.variance != 0))


def weights_of(law: Law | None, arithmetic: Arithmetic) -> Weights:
    def alike(level: sp.Expr | Fraction | int, variance: sp.Expr | Fraction | int, coupling: Fraction | int) -> Weights:
        number = arithmetic.number
        return Weights(number(level, "p"), None, number(variance, "variance"), number(coupling, "coupling"))

    zero, one = arithmetic.one * 0, arithmetic.one
    if isinstance(law, model.Bernoulli):
        if not isinstance(law.p, Numbers):
            return alike(law.p, _odds_against(law.p), 0)
        kept, dropped = keep_and_drop(law, arithmetic)
        return Weights(one, kept, kept * dropped, zero)
    if isinstance(law, model.OneOf):
        weights = arithmetic.array(law.weights)
        mean = arithmetic.array(law.probabilities) * weights
        return Weights(one, mean, mean * weights, -one)
    if isinstance(law, model.Normal):
        return alike(Fraction(law.rows, law.columns), Fraction(law.columns, law.rows), Fraction(-1, law.rows))
    if isinstance(law, model.Subset | model.Multinomial | model.Shuffle) and law.size > 1:
        n, size = law.size, law.count
        spread = Fraction(1, size) * (1 if isinstance(law, model.Multinomial) else Fraction(n - size, n - 1))
        return alike(Fraction(size, n), n * spread, -spread)
    return alike(getattr(law, "count", 1), 0, 0)


def _odds_against(p: sp.Expr) -> sp.Expr | Fraction:
    return Fraction(p.q - p.p, p.p) if p.is_Rational else (1 - p) / p


def keep_and_drop(law: model.Bernoulli, arithmetic: Arithmetic) -> tuple[Array, Array]:
    """Return p and 1 − p for each place. The subtraction is exact wherever it would lose digits."""
    if not isinstance(law.p, Numbers):
        kept, dropped = arithmetic.number(law.p, "keep"), arithmetic.number(1 - law.p, "drop")
        return np.full(law.size, kept), np.full(law.size, dropped)
    kept = arithmetic.array(law.p)
    dropped = 1 - kept
    close = law.p.floats > 0.999
    if close.any():
        dropped[close] = [arithmetic.number(1 - p, "drop") for p in law.p.exact[close]]
    return kept, dropped
