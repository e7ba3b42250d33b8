"""The first two moments of a state that one of many affine maps, drawn at random, moves in each epoch."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np
from scipy.sparse.linalg import LinearOperator, gmres

from symbolic.model import Floats

from .congruences import DENSE_UP_TO, MeanCongruence, packed, packed_operator, unpacked

_TOLERANCE = 1e-8
_MOST_ITERATIONS = 80
_MOST_DIRECTIONS = 16
_CALL = 5e5
"""What Python's share of one epoch is worth in operations."""


class _Powers:
    """The powers of I + change, held without the identity so that a small change keeps its digits."""

    def __init__(self, change: Floats) -> None:
        self._squares = [change]

    def times(self, k: int, vectors: Floats) -> Floats:
        # In two halves, so that the second damps what rounding leaves of a large start in the first.
        for part in (k // 2, k - k // 2):
            for bit in range(part.bit_length()):
                if bit == len(self._squares):
                    self._squares.append(2 * self._squares[-1] + self._squares[-1] @ self._squares[-1])
                if part >> bit & 1:
                    vectors = vectors + self._squares[bit] @ vectors
        return vectors


class EpochMoments:
    """The moments after whole epochs, each of which adds changes[r] (state, 1) to the state for a random r.

    The state has the given mean and covariance at the start, and consists of `parts` vectors with like coordinates.
    """

    def __init__(self, changes: Floats, mean: Floats, covariance: Floats, parts: int) -> None:
        self._changes, self._start, self._covariance, self._parts = changes, mean, covariance, parts
        self._size, self._mean_change = len(mean), changes.mean(axis=0)
        self._linear = self._mean_change[:, :-1]
        self._mean_powers = _Powers(self._linear)
        # Rows of flat directions are tiny, and each equation is divided by its own size.
        self._row_sizes = np.clip(np.abs(self._linear).max(axis=1), 1e-150, 1)
        self._is_dense = self._size <= DENSE_UP_TO

    @cached_property
    def limit_mean(self) -> Floats:
        """The state that the mean approaches. Shuffling keeps it a little off zero."""
        scaled = self._mean_change / self._row_sizes[:, None]
        return np.linalg.solve(scaled[:, :-1], -scaled[:, -1])

    @cached_property
    def limit(self) -> Floats | None:
        """The limit of the second moment, or None if there is none."""
        if not np.isfinite(self._changes).all() or np.abs(self._changes).max() > 1e100:
            return None
        try:
            kicks = self._changes @ np.r_[self.limit_mean, 1]
            covariance = self._stationary(kicks.T @ kicks / len(kicks))
        except np.linalg.LinAlgError:
            return None
        # Past the threshold the equations still have a solution, but it is no covariance.
        if covariance is None or not np.isfinite(covariance).all():
            return None
        if (variances := np.linalg.eigvalsh(covariance))[0] < -1e-5 * variances[-1] - 1e-200:
            return None
        return covariance + np.outer(self.limit_mean, self.limit_mean)

    def mean(self, k: int) -> Floats:
        """Return the mean after k epochs."""
        return self.limit_mean + self._mean_powers.times(k, self._start - self.limit_mean)

    def transient(self, k: int) -> Floats:
        """Return the second moment about the limit of the mean that k epochs of the mean map leave of the start."""
        left = self._mean_powers.times(k, self._start_factor)
        return left @ left.T

    @cached_property
    def _start_factor(self) -> Floats:
        scales = np.sqrt(np.diag(self._covariance))
        divisors = np.where(scales > 0, scales, 1)
        variances, vectors = np.linalg.eigh(self._covariance / divisors / divisors[:, None])
        spread = scales[:, None] * vectors[:, variances > 0] * np.sqrt(variances[variances > 0])
        if spread.shape[1] > 4 * _MOST_DIRECTIONS:
            # The mean map hardly mixes the coordinates, so a few columns of random signs stand for all.
            signs = np.random.default_rng(0).choice([-1, 1], (self._size, _MOST_DIRECTIONS))
            spread = scales[:, None] * signs / math.sqrt(_MOST_DIRECTIONS)
        return np.column_stack([self._start - self.limit_mean, spread])

    def reach(self, work: float) -> float:
        """Return up to which epoch `second_moment` takes no more than `work` operations."""
        return math.inf if self._is_dense else max(2, work // (4 * len(self._changes) * self._size**3 + _CALL))

    def second_moment(self, k: int) -> Floats:
        """Return the second moment after k epochs."""
        path = self._path
        if self._is_dense:
            return unpacked(self._powers.times(k, packed(path[0])))[:-1, :-1]
        while len(path) <= k:
            path.append(path[-1] + self._change_of(path[-1]))
        return path[k][:-1, :-1]

    @cached_property
    def _path(self) -> list[Floats]:
        """The second moments of (state, 1) so far."""
        mean = np.r_[self._start, 1]
        return [np.outer(mean, mean) + np.pad(self._covariance, (0, 1))]

    @cached_property
    def _congruence(self) -> MeanCongruence:
        return MeanCongruence(np.pad(self._changes, ((0, 0), (0, 1), (0, 0))))

    @cached_property
    def _drift(self) -> Floats:
        return np.pad(self._mean_change, ((0, 1), (0, 0)))

    def _change_of(self, A: Floats) -> Floats:
        """Return what an epoch adds to a second moment of (state, 1)."""
        # Symmetric to the last bit: nothing would damp a skew part that rounding left.
        half = self._drift @ A + self._congruence(A) / 2
        return half + half.T

    @cached_property
    def _dense_change(self) -> Floats:
        return packed_operator(_kronecker_sum(self._drift, self._drift) + self._congruence.tensor())

    @cached_property
    def _powers(self) -> _Powers:
        return _Powers(self._dense_change)

    def _stationary(self, source: Floats) -> Floats | None:
        """Return the covariance of which an epoch removes as much as `source` adds."""
        unknown = packed(np.minimum.outer(self._row_sizes, self._row_sizes))
        if self._is_dense:
            equation = unknown * packed(np.maximum.outer(self._row_sizes, self._row_sizes))
            system = self._dense_change[: len(unknown), : len(unknown)] * unknown / equation[:, None]
            return unpacked(unknown * np.linalg.solve(system, -packed(source) / equation))

        def preconditioned(entries: Floats) -> Floats:
            change = self._change_of(np.pad(unpacked(unknown * entries), (0, 1)))[:-1, :-1]
            return packed(self._solve_uncoupled(change)) / unknown

        operator = LinearOperator((len(unknown),) * 2, preconditioned, dtype=float)
        right = -packed(self._solve_uncoupled(source)) / unknown
        solution, failed = gmres(operator, right, rtol=_TOLERANCE, restart=_MOST_ITERATIONS, maxiter=2)
        return None if failed else unpacked(unknown * solution)

    def _solve_uncoupled(self, change: Floats) -> Floats:
        """Return the matrix that would change by so much if there were no noise, and no coordinate moved another."""
        parts, d = self._parts, self._size // self._parts
        blocks = change.reshape(parts, d, parts, d).transpose(1, 3, 0, 2).reshape(d, d, -1, 1)
        solved = (self._uncoupled_inverse @ blocks).reshape(d, d, parts, parts)
        return solved.transpose(2, 0, 3, 1).reshape(change.shape)

    @cached_property
    def _uncoupled_inverse(self) -> Floats:
        parts, d = self._parts, self._size // self._parts
        own = np.einsum("aibi->iab", self._linear.reshape(parts, d, parts, d))
        left, right = own[:, None], own[None]
        tensor = _kronecker_sum(left, right) + np.einsum("...ik,...jl->...ijkl", left, right)
        return np.linalg.inv(tensor.reshape(d, d, parts**2, parts**2))


def _kronecker_sum(left: Floats, right: Floats) -> Floats:
    """Return the tensor of A ↦ left A + A rightᵀ."""
    identity = np.eye(left.shape[-1])
    return np.asarray(np.einsum("...ik,jl->...ijkl", left, identity) + np.einsum("ik,...jl->...ijkl", identity, right))
