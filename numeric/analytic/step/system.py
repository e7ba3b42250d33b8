"""One step as a random linear map, described by the two things that second moments depend on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg

from numeric.analytic.linalg.arithmetic import Arithmetic
from numeric.analytic.linalg.arrays import Array, Scalar, congruent, dot, pack, packed_size, plus_transpose, unpack

_STACK_ENTRIES = 2**22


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

    def _with_drift(self, matrix: Array, joint: Array) -> tuple[Array, Array]:
        if self.drift is None or joint.shape[-1] == self.size:
            return matrix, joint[..., : self.size, : self.size]
        return np.hstack([matrix, self.drift]), joint

    def carry(self, joint: Array) -> Array:
        """Return the second moment after a step without noise."""
        form, joint = self._with_drift(self.transition, joint)
        if self.symmetric and self.drift is None:
            factors = form.diagonal()
            return joint * (factors[:, None] * factors)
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
        return replace(self, noise=lambda joint: joint[..., : self.size, : self.size] * 0, cost=self.size**3)

    def scaled(self, excess: Scalar) -> System:
        """Return the system whose every step is 1 + excess times this one's."""
        factor = (1 + excess) * (1 + excess)
        return replace(
            self, delta=self.delta + self.transition * excess, noise=lambda joint: self.noise(joint) * factor
        )

    def restricted(self, columns: Array) -> System:
        """Return the system on orthonormal `columns`, whose complement must have no effect on them."""

        def noise(joint: Array) -> Array:
            size, extra = columns.shape[1], joint.shape[-1] - columns.shape[1]
            embedding = self.arithmetic.zeros(self.size + extra, size + extra)
            embedding[: self.size, :size], embedding[self.size :, size:] = columns, self.arithmetic.eye(extra)
            return congruent(columns.T, self.noise(congruent(embedding, joint)))

        drift = None if self.drift is None else dot(columns.T, self.drift)
        pairs = None if self.pairs is None else congruent(columns.T, self.pairs)
        return replace(self, delta=congruent(columns.T, self.delta), drift=drift, noise=noise, pairs=pairs)

    def with_sum(self, size: int, accumulate: bool) -> System:
        """Return the system with the running sum of the first `size` entries put in front, or just their copy."""
        copied = np.concatenate([np.arange(size), np.arange(self.size)])
        delta = self.arithmetic.zeros(size + self.size, size + self.size)
        delta[:size, size:], delta[size:, size:] = self.transition[:size], self.delta
        if not accumulate:
            delta[:size, :size] = -self.arithmetic.eye(size)

        def noise(joint: Array) -> Array:
            return self.noise(joint[..., size:, size:])[..., copied[:, None], copied]

        return System(self.arithmetic, delta, None if self.drift is None else self.drift[copied], noise, self.cost)
