"""The covariance that the masks add to a step, as a linear function of the moments of the error.

The error is e = E w given the masks, for uncorrelated inputs w of unit size: first the constant 1, then the noise in y
and that in the start. So a mean has a column for each input, and a second moment is a sum over them.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symbolic.model import Floats

from .effort import BatchEffort
from .linalg import congruence, diagonal, diagonal_matrix, identity, triangle


@dataclass(frozen=True)
class AffineForm:
    """The random vector slope @ e + offset @ w, for a batch."""

    slope: Floats
    offset: Floats

    def times(self, matrices: Floats) -> AffineForm:
        return AffineForm(matrices @ self.slope, matrices @ self.offset)


@dataclass(frozen=True)
class ErrorMoments:
    """E[e e^T], E[e w^T] and the weight of E[w w^T], for a batch. None stands for zero."""

    second: Floats | None = None
    mean: Floats | None = None
    one: Floats | None = None
    """With two axes of length one."""

    def leading(self, size: int) -> ErrorMoments:
        """Return the moments of the first entries of the error."""
        second = None if self.second is None else self.second[..., :size, :size]
        return ErrorMoments(second, None if self.mean is None else self.mean[..., :size, :], self.one)

    def with_axis(self) -> ErrorMoments:
        """Return them with one more axis after that of the rows."""
        return ErrorMoments(*(None if part is None else part[..., None, :, :] for part in vars(self).values()))

    def product(self, left: AffineForm, right: AffineForm, only_diagonal: bool = False) -> Floats:
        """Return E[left right^T]."""
        pairs = []
        if self.second is not None:
            pairs.append((left.slope @ self.second, right.slope))
        if self.mean is not None:
            pairs += [(left.slope @ self.mean, right.offset), (left.offset, right.slope @ self.mean)]
        if self.one is not None:
            pairs.append((left.offset * self.one, right.offset))
        first, *rest = (np.einsum("...j,...j", one, other) if only_diagonal else one @ other.mT for one, other in pairs)
        return np.asarray(sum(rest, first))

    def count(self, effort: BatchEffort, rows: int, height: int, size: int, times: float = 1) -> None:
        """Count the work of `times` products of forms with so many rows each."""
        given = [part for part in (self.second, self.mean, self.one) if part is not None]
        count = max(math.prod(part.shape[:-3]) for part in given) * rows
        effort.products(
            times * count * (1 + len(given)), height, size, max(part.shape[-1] for part in given) + size, 20
        )


@dataclass(frozen=True)
class MaskNoise(ABC):
    """A part of the covariance of a step's increment, given the error."""

    effort: BatchEffort

    @property
    @abstractmethod
    def size(self) -> int:
        """The length of the increment, and of the part of the error that it depends on."""

    @abstractmethod
    def covariance(self, moments: ErrorMoments) -> Floats:
        """Return its mean under these moments of the error."""

    @cached_property
    def matrix(self) -> Floats:
        """The part that is linear in the second moment, on free entries."""
        free = triangle(self.size)
        units = free.unpacked(np.eye(len(free)))[:, None]
        return np.moveaxis(free.packed(self.covariance(ErrorMoments(units))), 0, -1)


@dataclass(frozen=True)
class RankOneNoise(MaskNoise):
    """sum_j weights[j] * directions[j] directions[j]^T * lengths[j]^2."""

    weights: Floats
    directions: Floats
    lengths: AffineForm

    @property
    def size(self) -> int:
        return int(self.directions.shape[-1])

    def covariance(self, moments: ErrorMoments) -> Floats:
        moments.count(self.effort, len(self.lengths.slope), self.weights.shape[-1], self.size)
        squares = self.weights * moments.product(self.lengths, self.lengths, only_diagonal=True)
        return np.asarray((self.directions.mT * squares[..., None, :]) @ self.directions)

    @cached_property
    def matrix(self) -> Floats:
        free, (rows, terms, _) = triangle(self.size), self.lengths.slope.shape
        self.effort.products(rows, len(free), terms, len(free) + 150, calls=10)
        weighted = free.outer(self.directions) * self.weights[..., None]
        return np.asarray(weighted.mT @ free.outer(self.lengths.slope) * free.multiplicities)


@dataclass(frozen=True)
class DenseNoise(MaskNoise):
    """sum_j weights[j] * vectors[j] vectors[j]^T."""

    weights: Floats
    vectors: AffineForm

    @property
    def size(self) -> int:
        return int(self.vectors.slope.shape[-1])

    def covariance(self, moments: ErrorMoments) -> Floats:
        moments.count(self.effort, math.prod(self.vectors.slope.shape[:2]), self.size, self.size, 1.5)
        return _weighted_sum(self.weights, moments.with_axis().product(self.vectors, self.vectors))

    @cached_property
    def matrix(self) -> Floats:
        return congruence(self.vectors.slope * self.weights[..., None, None], self.vectors.slope, self.effort)


@dataclass(frozen=True)
class FreshRowNoise(MaskNoise):
    """weight * gram * |residuals|^2: what Isserlis' theorem adds to the square of the mean gradient."""

    weight: Floats
    gram: Floats
    residuals: AffineForm

    @property
    def size(self) -> int:
        return int(self.gram.shape[-1])

    def covariance(self, moments: ErrorMoments) -> Floats:
        moments.count(self.effort, len(self.gram), self.residuals.slope.shape[-2], self.size)
        total = moments.product(self.residuals, self.residuals, only_diagonal=True).sum(axis=-1)
        return np.asarray((self.weight * total)[..., None, None] * self.gram)


@dataclass(frozen=True)
class DroppedColumnNoise(MaskNoise):
    """sum_j weights[j] * Cov(D (grams[j] D beta - right[j])), for a Bernoulli(keep) mask D and beta = e + target.

    In the centred entries x of D the vector is its mean, plus sum_l x_l (unit_l h_l + (keep * off_l) beta_l), plus
    sum_il x_i x_l off_il unit_i beta_l. Here `off` is the Gram matrix without its diagonal, and h is `given_kept`.
    """

    weights: Floats
    grams: Floats
    right: Floats
    keep: Floats
    target: Floats

    @property
    def size(self) -> int:
        return int(self.keep.shape[-1])

    @cached_property
    def _off_diagonal(self) -> Floats:
        return np.asarray(self.grams * (1 - identity(self.grams)))

    @cached_property
    def given_kept(self) -> AffineForm:
        """The mean of each entry of the vector, given that this entry is kept."""
        slope = self.grams * identity(self.grams) + self._off_diagonal * self.keep[:, None, None, :]
        return AffineForm(slope, slope @ self.target[:, None] - self.right)

    def covariance(self, moments: ErrorMoments) -> Floats:
        moments.count(self.effort, math.prod(self.grams.shape[:2]), self.size, self.size, 7)
        moments, keep, off = moments.with_axis(), self.keep[:, None, :], self._off_diagonal
        beta, variance = AffineForm(identity(off), self.target[:, None]), keep * (1 - keep)
        second, spread = moments.product(beta, beta), keep[..., None] * off
        squares = variance * diagonal(second)
        own = moments.product(self.given_kept, self.given_kept, only_diagonal=True) + np.matvec(off**2, squares)
        mixed = spread * (variance * moments.product(self.given_kept, beta, only_diagonal=True))[..., None, :]
        pairs = variance[..., None] * variance[..., None, :] * off**2 * second
        total = (
            diagonal_matrix(variance * own) + (spread * squares[..., None, :]) @ spread.mT + mixed + mixed.mT + pairs
        )
        return _weighted_sum(self.weights, total)


def _weighted_sum(weights: Floats, matrices: Floats) -> Floats:
    return np.asarray(np.einsum("...j,...jkl->...kl", weights, matrices))
