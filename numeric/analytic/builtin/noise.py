"""The covariance that the masks give to the gradient, in closed form.

Each operator takes the second moment J of (z, w), or that of z alone for the part that is free of the data, or a stack
of either. A "form" is a matrix whose rows are linear functions of (z, w).
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy import linalg

from numeric.analytic.linalg.arrays import (
    Array,
    Scalar,
    add_to_diagonal,
    congruent,
    diagonal,
    dot,
    plus_transpose,
    row_products,
)
from numeric.analytic.linalg.memoised import MemoisedMap
from numeric.analytic.linalg.rank_one import RankOneSum

from .decomposition import Weights
from .eigenbasis import BuiltinCoordinates
from .sampling import MeanGradient

_LEAST_TO_MEMOISE = 400, 2e6
"""The least number of rows n, and the least n·d²."""


class _RowSum:
    """The base of the sums over rows x_i and their misfits, in the eigenbasis or else in the user's coordinates."""

    def __init__(self, coordinates: BuiltinCoordinates, in_eigenbasis: bool) -> None:
        self._coordinates, self.count = coordinates, coordinates.design.n
        self._rows = coordinates.rows if in_eigenbasis else coordinates.X
        self._size = coordinates.size if in_eigenbasis else coordinates.design.d

    def _misfit_form(self, block: int) -> Array:
        coordinates = self._coordinates
        return np.hstack([self._rows(block), -coordinates.residual(block)[:, : coordinates.inputs.response_columns]])


class RowNoise(_RowSum):
    """The gradient's covariance from row weights of variances v_i: Σ_i v_i E[(x_iᵀ beta − y_i)²] x_i x_iᵀ."""

    def __init__(self, coordinates: BuiltinCoordinates, variance: Array, in_eigenbasis: bool = True) -> None:
        super().__init__(coordinates, in_eigenbasis)
        self._variance, self._misfit = variance, coordinates.design.kept(self._misfit_form)
        self._sum = RankOneSum(self.terms, self.count, self._size, repeats=True)

    def terms(self, extended: bool) -> Iterator[tuple[Array, Array, Array]]:
        """Yield blocks of the rows, of their misfits as forms, and of their variances."""
        for block in self._coordinates.design.blocks:
            misfit = self._misfit(block) if extended else self._rows(block)
            yield misfit[:, : self._size], misfit, self._coordinates.design.part(self._variance, block)

    @cached_property
    def _from_orthogonal_noise(self) -> Array:
        coordinates = self._coordinates
        return sum(
            dot(rows.T * (coordinates.inputs.orthogonal_variance(block) * variance), rows)
            for block, (rows, _, variance) in zip(coordinates.design.blocks, self.terms(False), strict=True)
        )

    def __call__(self, joint: Array) -> Array:
        coordinates, size = self._coordinates, self._size
        if joint.shape[-1] == size:
            return self._sum(joint)
        used = size + (0 if coordinates.fits_exactly else coordinates.inputs.response_columns)
        noise = self._sum(joint[..., :used, :used])
        if coordinates.inputs.has_orthogonal_noise:
            noise = noise + joint[..., size : size + 1, size : size + 1] * self._from_orthogonal_noise
        return noise

    @cached_property
    def along_run(self) -> Callable[[Array], Array]:
        return memoised(self, self._coordinates)


class GaussianRowNoise(_RowSum):
    """The sum of RowNoise at variance one, for n Gaussian rows and labels with the second moments of the data."""

    def __init__(self, coordinates: BuiltinCoordinates, in_eigenbasis: bool = True) -> None:
        super().__init__(coordinates, in_eigenbasis)
        self.gram = cache(self._gram)

    def _gram(self, extended: bool) -> Array:
        forms = map(self._misfit_form if extended else self._rows, self._coordinates.design.blocks)
        return sum(dot(form.T, form) for form in forms)

    @cached_property
    def _orthogonal_variance(self) -> Scalar:
        coordinates = self._coordinates
        return sum(coordinates.inputs.orthogonal_variance(block).sum() for block in coordinates.design.blocks)

    def __call__(self, joint: Array) -> Array:
        size = self._size
        gram = self.gram(joint.shape[-1] > size)
        joint = joint[..., : len(gram), : len(gram)]
        loss = (joint * gram).sum(axis=(-2, -1), keepdims=True)
        if len(gram) > size and self._coordinates.inputs.has_orthogonal_noise:
            loss = loss + joint[..., size : size + 1, size : size + 1] * self._orthogonal_variance
        return (loss * gram[:size, :size] + 2 * congruent(gram[:size], joint)) / self.count


def is_worth_memoising(coordinates: BuiltinCoordinates) -> bool:
    """Return whether a sum over the rows costs far more than looking its result up."""
    n, size, (rows, work) = coordinates.design.n, coordinates.size, _LEAST_TO_MEMOISE
    return coordinates.arithmetic.slowdown == 1 and n >= rows and n * size * size >= work


def memoised(noise: Callable[[Array], Array], coordinates: BuiltinCoordinates) -> Callable[[Array], Array]:
    """Return a noise operator for the steps of a run, accurate relative to the noise of each step."""
    inputs, basis, size = coordinates.inputs, coordinates.basis, coordinates.size
    losses: Array = sum(np.square(coordinates.residual(block)).sum(axis=0) for block in coordinates.design.blocks)
    if inputs.has_orthogonal_noise:
        losses[0] += sum(inputs.orthogonal_variance(block).sum() for block in coordinates.design.blocks)
    if (penalty := coordinates.gradient.penalty) is not None:
        losses = losses + penalty @ np.square(coordinates.target)
    directions, roots = np.eye(size)[: basis.rank] if coordinates.modal else basis.vectors.T, np.sqrt(basis.eigenvalues)
    # z is measured in the curvature's units, and w in those in which it makes as much noise as a unit of z does.
    unit = (directions.T / basis.eigenvalues) @ directions
    of_z, of_w = ((noise(J) * unit).sum() for J in (unit, linalg.block_diag(unit * 0, inputs.moment)))
    of_z = of_z / np.sqrt(basis.rank)
    losses = losses * (abs(of_w / of_z) / losses.sum() if of_z and losses.any() else 1)
    whitening = linalg.block_diag(roots[:, None] * directions, np.diag(np.sqrt(losses)))
    # A perturbed run remembers more coarsely, so that the comparison of runs also shows this error.
    return MemoisedMap(noise, whitening, size, 1e-10 if coordinates.arithmetic.seed else 1e-11)


@dataclass(frozen=True)
class SampledRows:
    """The noise operator of a step that samples rows alone, in the eigenbasis, with the terms that solvers exploit.

    On z alone it is Z ↦ entrywise ⊙ Z + Σ_i variance_i (x_iᵀ Z x_i) x_i x_iᵀ. A step is `gain` times the gradient.
    """

    noise: Callable[[Array], Array]
    coordinates: BuiltinCoordinates
    weights: Weights
    gain: Scalar

    def __call__(self, joint: Array) -> Array:
        return self.noise(joint)

    @property
    def count(self) -> int:
        return self.coordinates.design.n

    @property
    def variance(self) -> Array:
        return self.weights.variance * self.gain * self.gain

    def entrywise(self) -> Array:
        rates = self.coordinates.eigenvalues * self.gain
        return np.outer(rates * self.weights.coupling, rates)

    def scaled_rows(self, factors: Array) -> Array:
        """Return a new matrix of the rows x_i ⊙ factors."""
        coordinates, design = self.coordinates, self.coordinates.design
        rows, lift = np.empty((design.n, coordinates.size)), coordinates.lift * factors
        for block in design.blocks:
            np.matmul(coordinates.X(block), lift, out=rows[design.rows(block)])
        return rows

    @property
    def residuals_are_the_source(self) -> bool:
        """Whether S_0 is the sum over rows alone. Under decay the mean gradient at the target has a part in it."""
        return bool(self.coordinates.ridge == 0 or self.weights.coupling == 0)

    def ceiling(self) -> Array:
        """Return a diagonal that the noise of the identity is below: no row is longer than the longest."""
        coordinates, mean = self.coordinates, self.weights.mean
        ratios = (
            self.variance if mean is None else self.variance / np.where(mean == 0, coordinates.arithmetic.one, mean)
        )
        longest = (coordinates.squared_row_lengths * ratios).max()
        return coordinates.eigenvalues * (
            longest + coordinates.eigenvalues * self.gain * self.gain * self.weights.coupling
        )


def gradient_mask_noise(
    coordinates: BuiltinCoordinates, gradient: MeanGradient, mean_form: Callable[[bool], Array]
) -> RankOneSum:
    """Return the noise of a mask on the entries of the full gradient: it is row sampling with the rows of I."""

    def terms(extended: bool) -> Iterator[tuple[Array, Array, Array]]:
        masked = dot(coordinates.lift, mean_form(extended))
        full = masked if gradient.left is None else masked / gradient.left[:, None]
        yield coordinates.project.T, full, gradient.weights.variance

    return RankOneSum(terms, coordinates.design.d, coordinates.size, repeats=False)


class DropoutNoise:
    """The covariance of dropout's gradient D Xᵀ W (X D beta − y).

    It is the covariance of its mean given D, plus the mean of its covariance given D.
    """

    def __init__(
        self, coordinates: BuiltinCoordinates, gradient: MeanGradient, mean_form: Callable[[bool], Array]
    ) -> None:
        self._coordinates, self._gradient, self._mean_form = coordinates, gradient, mean_form
        self._kept: Array = gradient.right
        self._dropped: Array = gradient.dropped
        self._off_diagonal = gradient.gram * (1 - np.eye(coordinates.design.d))

    def __call__(self, joint: Array) -> Array:
        coordinates, extended = self._coordinates, joint.shape[-1] > self._coordinates.size
        beta = np.hstack([coordinates.lift, coordinates.target]) if extended else coordinates.lift
        with_beta = dot(joint, beta.T)
        second = dot(beta, with_beta)
        noise = self._from_columns(joint, with_beta, second, extended)
        if self._gradient.weights.random:
            noise = noise + sum(
                self._from_rows(block, joint, beta, with_beta, second) for block in coordinates.design.blocks
            )
        return congruent(coordinates.project, noise)

    def _from_columns(self, joint: Array, with_beta: Array, second: Array, extended: bool) -> Array:
        """With δ = D − p, Ḡ the Gram matrix off its diagonal and p ⊙ a the mean, entry i of the gradient deviates by

        δ_i a_i + p_i Σ_j Ḡ_ij beta_j δ_j + δ_i Σ_j Ḡ_ij beta_j δ_j, whose last term is uncorrelated with the others.
        """
        variance, coupled = self._kept * self._dropped, self._off_diagonal * self._kept
        a = dot(self._coordinates.lift, self._mean_form(extended)) / self._kept[:, None]
        spread, squared = diagonal(second) * variance, self._off_diagonal * self._off_diagonal
        noise = plus_transpose((row_products(a, with_beta.mT) * variance)[..., None] * coupled)
        noise = (
            noise + dot(coupled.T * spread[..., None, :], coupled) + second * (squared * np.outer(variance, variance))
        )
        return add_to_diagonal(noise, (row_products(dot(a, joint), a) + spread @ squared) * variance)

    def _from_rows(self, block: int, joint: Array, beta: Array, with_beta: Array, second: Array) -> Array:
        """Return Σ_i v_i x_ia x_ib E[D_a D_b (x_iᵀ D beta − y_i)²], by conditioning on D_a = D_b = 1."""
        coordinates, kept, dropped = self._coordinates, self._kept, self._dropped
        X, size = coordinates.X(block), coordinates.size
        squares, misfit = X * X, dot(X * kept, beta)
        square_of_beta = diagonal(second)
        loss = (square_of_beta * kept * dropped) @ squares.T
        if joint.shape[-1] > size:
            misfit[:, size:] -= coordinates.inputs.full_response(block)
            if coordinates.inputs.has_orthogonal_noise:
                loss = loss + joint[..., size, size : size + 1] * coordinates.inputs.orthogonal_variance(block)
        loss = loss + row_products(dot(misfit, joint), misfit)
        # How the squared misfit of row i changes once column a is known to be kept.
        gain = dot(misfit, with_beta) * X * (2 * dropped)
        gain = gain + squares * (square_of_beta * dropped * (dropped - kept))[..., None, :]
        variance = coordinates.design.part(self._gradient.weights.variance, block)
        weighted = X.T * variance
        common, one_sided = dot(weighted * loss[..., None, :], X), dot(weighted, X * gain)
        both = second * (dot(squares.T * variance, squares) * np.outer(2 * dropped, dropped))
        apart = (common + plus_transpose(one_sided) + both) * (np.outer(kept, kept) * (1 - np.eye(len(kept))))
        return add_to_diagonal(apart, diagonal(common + one_sided) * kept)
