"""The target of a built-in scheme, and the coordinates z of the error around it: beta = target + lift z."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from numeric.analytic.linalg.arithmetic import Arithmetic
from numeric.analytic.linalg.arrays import Array, Scalar, dot, row_products
from numeric.analytic.linalg.design import Design
from numeric.analytic.step.inputs import Directions, Inputs
from symbolic.model import LimitError, Problem

from .decomposition import SchemeParts, is_shuffled
from .sampling import GramSpectrum, MeanGradient, orthonormal, scaled

MAX_ROWS_WITH_ALL_NOISE = 500


class BuiltinCoordinates:
    """The target of a built-in scheme, and the eigenbasis of its mean Hessian E[H] as coordinates for the error.

    The first `rank` coordinates span the range of E[H]; the kernel follows only if anything moves along it. A scheme
    that changes with k has no fixed eigenbasis: it is not `modal`, and keeps the user's coordinates.
    """

    def __init__(
        self, arithmetic: Arithmetic, design: Design, problem: Problem, parts: SchemeParts, modal: bool
    ) -> None:
        self._sees_all_noise = not modal or is_shuffled(problem.scheme, design.X)
        self.arithmetic, self.design, self._problem, self.modal = arithmetic, design, problem, modal
        self.X = design.reader(arithmetic)
        self.gradient = MeanGradient(arithmetic, design, self.X, parts)
        self.basis = basis = self.gradient.basis()
        self.ridge: Scalar = arithmetic.number(parts.decay, "ridge") / self.gradient.weights.level
        self.moves_along_kernel = bool(
            parts.gradient_mask and self.gradient.weights.random and not basis.only_zero_columns
        )
        """Whether the masks push the iterates along the kernel."""
        self._range = self._change_of_basis(basis.vectors, basis.eigenvalues)
        self.lift, self.project = self._range
        self.eigenvalues = basis.eigenvalues
        if not modal:
            self.lift = self.project = arithmetic.eye(design.d)
        elif basis.rank < design.d and (self.ridge != 0 or self.moves_along_kernel or not basis.rank):
            lift, project = self._change_of_basis(basis.kernel, None)
            self.lift, self.project = np.hstack([self.lift, lift]), np.vstack([self.project, project])
            self.eigenvalues = np.concatenate([self.eigenvalues, arithmetic.zeros(design.d - basis.rank)])
        self.size, self.rank = len(self.project), basis.rank
        self.rows = design.kept(lambda block: dot(self.X(block), self.lift))

    def _change_of_basis(self, vectors: Array, eigenvalues: Array | None) -> tuple[Array, Array]:
        if not self.gradient.parts.gradient_mask:
            return vectors, vectors.T
        # H = C XᵀX is symmetric in the inner product of XᵀX.
        lift, project = vectors, vectors
        if eigenvalues is not None:
            singular = self.arithmetic.sqrt(eigenvalues)
            lift, project = vectors / singular, vectors * singular
        roots = self.basis.columns
        return scaled(roots, lift), (project if roots is None else project / roots[:, None]).T

    @property
    def _skewed(self) -> bool:
        return bool(self.gradient.parts.gradient_mask) and self.basis.columns is not None

    @cached_property
    def kernel(self) -> Array:
        """An orthonormal basis of the kernel of E[H], before any decay."""
        kernel = self.basis.kernel
        return orthonormal(self.arithmetic, scaled(self.basis.columns, kernel)) if self._skewed else kernel

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(self.arithmetic, self.design, self.X, self._problem, self._noise_directions)

    def _noise_directions(self) -> Directions:
        """The mean gradient sees y through Xᵀ diag(w) y alone."""
        if self._sees_all_noise and self.design.n <= MAX_ROWS_WITH_ALL_NOISE:
            return every_direction(self.arithmetic, self.design)
        gradient = self.gradient
        basis = (
            self.basis if gradient.uniform else GramSpectrum(self.arithmetic, self.design, self.X, gradient.row_weights)
        )
        whitening = basis.vectors / self.arithmetic.sqrt(basis.eigenvalues)
        return self.design.kept(lambda block: gradient.weighted(block, dot(self.X(block), whitening)))

    @property
    def _is_least_squares(self) -> bool:
        return self.ridge == 0 and not self.gradient.shrinks

    @cached_property
    def _fit(self) -> Array:
        """A solution of E[H] beta = E[g], with no regard to its part in the kernel."""
        inputs, (lift, project), values = self.inputs, self._range, self.basis.eigenvalues
        fit = self.arithmetic.zeros(self.design.d, inputs.response_columns)
        # Each further pass works from the residuals, and wins back what the normal equations lose.
        passes = 0 if not self.rank else 1 if values[0] < values[-1] * 100 else 2 if self.basis.well_conditioned else 3
        for _ in range(passes):
            misfit = self.gradient(fit, inputs.response) + fit * self.ridge
            fit = fit - dot(lift / (values + self.ridge), dot(project, misfit))
        if inputs.beta_star is not None and self._is_least_squares:
            fit[:, 0] = inputs.beta_star
        return inputs.padded(fit)

    @property
    def _keeps_kernel(self) -> bool:
        return self.ridge == 0 and self.rank < self.design.d

    @cached_property
    def _span(self) -> Array:
        """An orthonormal basis of the complement of the kernel."""
        return orthonormal(self.arithmetic, self._range[1].T) if self._skewed else self.basis.vectors

    @cached_property
    def target(self) -> Array:
        if not self._keeps_kernel:
            return self._fit
        away = self.inputs.start - self._fit
        if self.design.d <= max(100, 2 * self.rank):
            return self._fit + dot(self.kernel, dot(self.kernel.T, away))
        return self.inputs.start - dot(self._span, dot(self._span.T, away))

    @property
    def first_error(self) -> Array:
        """beta_0 − target in the coordinates z. The kernel part of beta_0 is never added and then taken away."""
        away = self.inputs.start - self._fit
        return dot(self.project, dot(self._span, dot(self._span.T, away)) if self._keeps_kernel else away)

    @cached_property
    def fits_exactly(self) -> bool:
        """Whether the residual is known to have no part that is linear in w."""
        if not self._is_least_squares:
            return False
        over_the_noise = self.inputs.beta_star is not None and not self._sees_all_noise
        return self.basis.rank == self.design.n or (over_the_noise and self.gradient.row_weights is None)

    def residual(self, block: int) -> Array:
        """Return y − X target for a block of rows."""
        response = self.inputs.full_response(block)
        return response * 0 if self.fits_exactly else response - dot(self.X(block), self.target)

    @cached_property
    def full_gradient_at_target(self) -> Array:
        return -sum(dot(self.X(block).T, self.residual(block)) for block in self.design.blocks)

    @cached_property
    def squared_residuals(self) -> Array:
        return np.concatenate([self.inputs.squares(self.residual(block), block) for block in self.design.blocks])

    @cached_property
    def squared_row_lengths(self) -> Array:
        return np.concatenate([row_products(X, X) for X in map(self.X, self.design.blocks)])

    @cached_property
    def metric(self) -> Array:
        """XᵀX in the coordinates z."""
        if self.modal and self.gradient.uniform and not self.gradient.parts.gradient_mask:
            return self.arithmetic.eye(self.size) * self.eigenvalues
        return sum(dot(self.rows(block).T, self.rows(block)) for block in self.design.blocks)


def every_direction(arithmetic: Arithmetic, design: Design) -> Directions:
    """Return the identity, for rules whose mean can come to depend on all the noise."""
    if design.n > MAX_ROWS_WITH_ALL_NOISE:
        raise too_much_noise(design)
    identity = arithmetic.eye(design.n)
    return lambda block: identity[design.rows(block)]


def too_much_noise(design: Design) -> LimitError:
    return LimitError(
        f"Over the noise, this schedule has exact moments for up to {MAX_ROWS_WITH_ALL_NOISE} rows; got {design.n}. "
        "Give y, or use numeric.simulate."
    )
