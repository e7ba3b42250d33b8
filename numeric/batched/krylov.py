"""Functions of an operator that is too large to form. On a design with structure a few applications say all."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from symbolic.model import Floats

from .effort import BatchEffort

MAX_DIMENSION, _LEAST_DIMENSION, _ENOUGH_ROWS = 24, 6, 0.6
_INVARIANT, _CONVERGED, _SLOWEST = 1e-11, 1e-5, 100


class KrylovBasis:
    """An orthonormal basis of the span of a vector and its first images, with the operator in it, for a batch."""

    def __init__(self, operator: Callable[[Floats], Floats], start: Floats, images: int, effort: BatchEffort) -> None:
        most = int(min(images, MAX_DIMENSION, max(effort.max_steps, _LEAST_DIMENSION)))
        effort.spend(10, most * start.size)
        self.length = np.linalg.norm(start, axis=-1)
        vectors, matrix = np.zeros((len(start), most + 1, start.shape[-1])), np.zeros((len(start), most + 1, most + 1))
        vectors[:, 0] = start / np.where(self.length > 0, self.length, 1)[:, None]
        self.is_invariant, count = ~(self.length > 0), 1
        self.neglected = np.zeros(len(start))
        """How far the operator leads out of a span that counts as invariant."""
        # A few rows without structure must not hold up a batch that has it.
        while count <= most and self.is_invariant.mean() < (1 if count <= _LEAST_DIMENSION else _ENOUGH_ROWS):
            effort.spend(25, 3 * count * start.size)
            image = operator(vectors[:, count - 1])
            for _ in range(2):
                parts = np.matvec(vectors[:, :count], image)
                image = image - np.vecmat(parts, vectors[:, :count])
                matrix[:, :count, count - 1] += parts
            rest = np.linalg.norm(image, axis=-1)
            ends = ~self.is_invariant & ~(rest > _INVARIANT * np.abs(matrix[:, :count, :count]).max(axis=(1, 2)))
            self.is_invariant, self.neglected = self.is_invariant | ends, np.where(ends, rest, self.neglected)
            matrix[:, count, count - 1] = np.where(self.is_invariant, 0, rest)
            vectors[:, count] = image / np.where(self.is_invariant, np.inf, rest)[:, None]
            count += 1
        self.vectors, self.matrix = vectors[:, :count], matrix[:, :count, :count]

    def truncated(self, dropped: int) -> Floats:
        """Return the operator on all but the last few vectors, with zeros for those."""
        is_kept = np.arange(self.matrix.shape[-1]) < self.matrix.shape[-1] - dropped
        return np.asarray(self.matrix * is_kept * is_kept[:, None])

    @property
    def first(self) -> Floats:
        """The start in this basis, as a column."""
        return np.asarray(self.length[:, None, None] * np.eye(self.matrix.shape[-1], 1))

    def error(self, fine: Floats, coarse: Floats) -> Floats:
        """Return how far two approximations, (..., rows, any), lie apart, or NaN where they have not converged."""
        distance = np.where(self.is_invariant, 0, np.abs(fine - coarse).max(axis=-1))
        # Under slow convergence the error is many times the last improvement.
        return np.where(distance <= _CONVERGED * np.abs(fine).max(axis=-1), _SLOWEST * distance, np.nan)
