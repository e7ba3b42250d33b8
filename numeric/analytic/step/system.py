"""One step as a random linear map, described by the two things that second moments depend on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg

from numeric.analytic.linalg.arithmetic import Arithmetic
from numeric.analytic.linalg.arrays import (
    Array,
    Scalar,
    congruent,
    dot,
    kronecker,
    pack,
    packed_size,
    plus_transpose,
    unpack,
)

_STACK_ENTRIES = 2**22
_LEAST_FOR_BLOCKS = 64


@dataclass(frozen=True)
class GradientNoise:
    """The noise of a step that adds gain[a] times one random gradient to part a of the state.

    Each part has `size` entries. The gradient's `covariance` depends on w and on beta, which is the part `beta_part`.
    If the step is `modal`, its mean couples entry i of a part with entry i of the others alone.
    """

    covariance: Callable[[Array, bool], Array]
    gain: Array
    size: int
    modal: bool = False
    self_adjoint: bool = False
    cost_along_run: float = 0
    beta_part: int = 0

    @property
    def beta(self) -> slice:
        return slice(self.beta_part * self.size, (self.beta_part + 1) * self.size)

    def __call__(self, joint: Array) -> Array:
        if len(self.gain) > 1:
            seen = np.r_[self.beta, len(self.gain) * self.size : joint.shape[-1]]
            joint = joint[..., seen[:, None], seen]
        return self.from_beta(joint)

    def from_beta(self, joint: Array, along_run: bool = False) -> Array:
        """Return the noise from the second moment of (beta's part of z, w), which may be the next `along_run`."""
        return kronecker(self.gain[:, None] * self.gain, self.covariance(joint, along_run))


@dataclass(frozen=True)
class System:
    """The step z ← z + delta z + drift w + ξ, where ξ has mean zero and covariance noise(J) for J = E[(z, w)(z, w)ᵀ].

    The identity is kept apart from `delta`, in which it would drown the slow modes. Given E[z zᵀ] in place of J,
    every method acts as if w were zero, which gives the linear part of the recursion.
    """

    arithmetic: Arithmetic
    delta: Array
    drift: Array | None
    noise: Callable[[Array], Array]
    cost: float
    """About how many operations one call of `noise` takes."""
    symmetric: bool = False
    """Whether `delta` is diagonal and `noise` is self-adjoint."""
    pairs: Array | None = None
    """The `pair_change` of a symmetric system that stands in for one with momentum, in the long run only."""
    gradient: GradientNoise | None = None
    """The structure of `noise`, for the step of a built-in scheme."""

    @property
    def size(self) -> int:
        return len(self.delta)

    @cached_property
    def transition(self) -> Array:
        return self.delta + self.arithmetic.eye(self.size)

    @cached_property
    def pair_change(self) -> Array:
        """For a diagonal `delta`, what the mean map adds to each entry of a second moment, relative to that entry."""
        rates = self.delta.diagonal()
        return rates[:, None] + rates + rates[:, None] * rates if self.pairs is None else self.pairs

    @cached_property
    def units(self) -> Array:
        """Sizes for the entries of a second moment, in which parts as unlike as beta and its velocity weigh alike."""
        if self.symmetric:
            return self.arithmetic.cast(np.ones((self.size, self.size)))
        coupling = np.nan_to_num(self.delta.astype(float)) * (1 - np.eye(self.size))
        scales = self.arithmetic.cast(linalg.lapack.dgebal(coupling, scale=True)[3])
        return scales[:, None] * scales

    def by_mode(self, matrix: Array) -> Array:
        """Return the block of `delta` or `transition` for each mode of a modal step."""
        assert self.gradient is not None
        parts, modes = len(self.gradient.gain), self.gradient.size
        return matrix.reshape(parts, modes, parts, modes).diagonal(0, 1, 3).transpose(2, 0, 1)

    @cached_property
    def _pair_factors(self) -> Array:
        factors = self.transition.diagonal()
        return factors[:, None] * factors

    @cached_property
    def _transition_by_mode(self) -> Array:
        return self.by_mode(self.transition).copy()

    def _times_transition(self, matrix: Array) -> Array:
        blocks = self._transition_by_mode
        by_part, product = (blocks.shape[1], len(blocks), -1), np.empty(matrix.shape, matrix.dtype)
        np.matmul(blocks, matrix.reshape(by_part).swapaxes(0, 1), out=product.reshape(by_part).swapaxes(0, 1))
        return product

    def _with_drift(self, matrix: Array, joint: Array) -> tuple[Array, Array]:
        if self.drift is None or joint.shape[-1] == self.size:
            return matrix, joint[..., : self.size, : self.size]
        return np.hstack([matrix, self.drift]), joint

    def carry(self, joint: Array) -> Array:
        """Return the second moment after a step without noise."""
        form, joint = self._with_drift(self.transition, joint)
        if self.symmetric and self.drift is None:
            return joint * self._pair_factors
        if self.gradient and self.gradient.modal and joint.ndim == 2 and self.size >= _LEAST_FOR_BLOCKS:
            return self._times_transition(self._times_transition(joint).T.copy())
        return congruent(form, joint)

    def mean_change(self, second: Array) -> Array:
        """Return carry(second) − second, without that subtraction."""
        if self.symmetric:
            return second * self.pair_change
        moved = dot(self.delta, second)
        return plus_transpose(moved) + dot(moved, self.delta.T)

    def change(self, second: Array) -> Array:
        """Return (S_lin − id)(second)."""
        return self.mean_change(second) + self.noise(second)

    def step_mean(self, coefficients: Array) -> Array:
        moved = dot(self.transition, coefficients)
        return moved if self.drift is None else moved + self.drift

    def images(self, function: Callable[[Array], Array], stack: Array) -> Array:
        """Return the matrix whose columns are the free entries of `function` of each matrix in the stack."""
        count = max(4, int(_STACK_ENTRIES * stack.shape[-1] / max(self.cost, stack.shape[-1] ** 3)))
        return np.vstack([pack(function(stack[i : i + count])) for i in range(0, len(stack), count)]).T

    def matrix(self, function: Callable[[Array], Array]) -> Array:
        """Return the matrix of a linear map of symmetric matrices, on their free entries."""
        return self.images(function, unpack(self.arithmetic.eye(packed_size(self.size)), self.size))

    @cached_property
    def noise_matrix(self) -> Array:
        return self.matrix(self.noise)

    @cached_property
    def change_matrix(self) -> Array:
        return self.matrix(self.mean_change) + self.noise_matrix

    def without_noise(self) -> System:
        """Return the system of the mean."""
        size = self.size
        return replace(self, noise=lambda joint: joint[..., :size, :size] * 0, cost=size**3, gradient=None)

    def scaled(self, excess: Scalar) -> System:
        """Return the system whose every step is 1 + excess times this one's."""
        factor = (1 + excess) * (1 + excess)
        delta = self.delta + self.transition * excess
        return replace(self, delta=delta, noise=lambda joint: self.noise(joint) * factor, gradient=None)

    def restricted(self, columns: Array) -> System:
        """Return the system on orthonormal `columns`, whose complement must have no effect on them."""

        def noise(joint: Array) -> Array:
            size, extra = columns.shape[1], joint.shape[-1] - columns.shape[1]
            embedding = self.arithmetic.zeros(self.size + extra, size + extra)
            embedding[: self.size, :size], embedding[self.size :, size:] = columns, self.arithmetic.eye(extra)
            return congruent(columns.T, self.noise(congruent(embedding, joint)))

        drift = None if self.drift is None else dot(columns.T, self.drift)
        pairs = None if self.pairs is None else congruent(columns.T, self.pairs)
        return replace(
            self, delta=congruent(columns.T, self.delta), drift=drift, noise=noise, pairs=pairs, gradient=None
        )

    def with_sum(self, size: int, accumulate: bool) -> System:
        """Return the system with the running sum of the first `size` entries put in front, or just their copy."""
        copied = np.concatenate([np.arange(size), np.arange(self.size)])
        delta = self.arithmetic.zeros(size + self.size, size + self.size)
        delta[:size, size:], delta[size:, size:] = self.transition[:size], self.delta
        if not accumulate:
            delta[:size, :size] = -self.arithmetic.eye(size)

        def noise(joint: Array) -> Array:
            return self.noise(joint[..., size:, size:])[..., copied[:, None], copied]

        drift, inner = None if self.drift is None else self.drift[copied], self.gradient
        gradient = inner and replace(inner, gain=np.concatenate([inner.gain[:1], inner.gain]), beta_part=1)
        return System(self.arithmetic, delta, drift, noise, self.cost, gradient=gradient)
