"""The mean of a built-in scheme's gradient, and the coordinates in which its E[H] is diagonal."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from numeric.analytic.linalg.arithmetic import Arithmetic, Float64, RowBlocks
from numeric.analytic.linalg.arrays import Array, dot, row_products
from numeric.analytic.linalg.design import Dependence, Design

from .decomposition import SchemeParts, keep_and_drop, weights_of

_SURELY_INDEPENDENT = 1e18


class MeanGradient:
    """The expected gradient of a built-in scheme, as a function of beta and y.

    E[gradient] / level = left ⊙ Xᵀ diag(w) (X (right ⊙ beta) − y) + penalty ⊙ beta, where None stands for no factor.
    """

    def __init__(self, arithmetic: Arithmetic, design: Design, X: Callable[[int], Array], parts: SchemeParts) -> None:
        self.arithmetic, self.design, self.X, self.parts = arithmetic, design, X, parts
        self.weights = weights_of(parts.gradient_mask or parts.rows, arithmetic)
        self.row_weights = None if parts.gradient_mask else self.weights.mean
        self.left = self.right = self.penalty = self.dropped = self.odds = None
        if parts.dropout:
            self.right, self.dropped = keep_and_drop(parts.dropout, arithmetic)
            self.left, self.penalty = self.right, self.right * self.dropped * self.gram.diagonal()
        elif parts.input_dropout:
            kept, dropped = keep_and_drop(parts.input_dropout, arithmetic)
            self.odds = dropped / kept
            self.penalty = self.odds * self.gram.diagonal()
        elif parts.gradient_mask and self.weights.mean is not None:
            # Only zero columns have weight zero here, and any weight serves for those.
            self.left = np.where(self.weights.mean == 0, self.weights.level, self.weights.mean)

    def weighted(self, block: int, values: Array) -> Array:
        return scaled(self.design.part(self.row_weights, block), values)

    @cached_property
    def gram(self) -> Array:
        return sum(dot(self.X(block).T, self.weighted(block, self.X(block))) for block in self.design.blocks)

    def __call__(self, beta: Array, response: Callable[[int], Array] | None) -> Array:
        """Return the mean gradient for each column of beta and of the response, which may be left out."""
        total: Array = 0
        for block in self.design.blocks:
            X = self.X(block)
            misfit = dot(X, scaled(self.right, beta))
            total = total + dot(X.T, self.weighted(block, misfit - response(block) if response else misfit))
        total = scaled(self.left, total)
        return total if self.penalty is None else total + self.penalty[:, None] * beta

    @property
    def shrinks(self) -> bool:
        """Whether dropout pulls the target away from a least-squares fit."""
        return self.penalty is not None and bool(self.penalty.any())

    @property
    def uniform(self) -> bool:
        """Whether E[H] is a multiple of XᵀX."""
        return self.row_weights is None and self.left is None and self.penalty is None

    def basis(self) -> GramSpectrum:
        if self.parts.gradient_mask:
            roots = None if self.left is None else self.arithmetic.sqrt(self.left)
            return GramSpectrum(self.arithmetic, self.design, self.X, columns=roots)
        rows = None if self.row_weights is None else self.arithmetic.sqrt(self.row_weights)
        return GramSpectrum(self.arithmetic, self.design, self.X, rows, self.right, self.penalty)


def scaled(factors: Array | None, matrix: Array) -> Array:
    """Return diag(factors) matrix."""
    return matrix if factors is None else factors[:, None] * matrix


class GramSpectrum:
    """The nonzero `eigenvalues`, the eigenvectors and the kernel of a weighted Gram matrix FᵀF.

    F is diag(rows) X diag(columns), stacked above diag(√penalty).
    """

    def __init__(
        self,
        arithmetic: Arithmetic,
        design: Design,
        X: Callable[[int], Array],
        rows: Array | None = None,
        columns: Array | None = None,
        penalty: Array | None = None,
    ) -> None:
        self.arithmetic, self.columns = arithmetic, columns

        def factor() -> Iterator[Array]:
            for block in design.blocks:
                part = scaled(design.part(rows, block), X(block))
                yield part if columns is None else part * columns
            if penalty is not None:
                yield arithmetic.eye(design.d) * arithmetic.sqrt(penalty)

        whole = None
        if isinstance(arithmetic, Float64) and (design.n >= design.d or penalty is not None):
            whole = arithmetic.spectrum(factor)
        self.dependence = None
        if whole is None or not _collinearity(*whole) < _SURELY_INDEPENDENT:
            used_rows = np.ones(design.n, bool) if rows is None else rows != 0
            found = design.dependence(used_rows, np.zeros(design.d, bool) if penalty is None else penalty != 0)
            self.dependence = found if len(found.dependent) else None
        if self.dependence:
            whole = self._deficient(factor, self.dependence)
        self.eigenvalues, self.vectors = whole or arithmetic.spectrum(factor)
        self.rank = len(self.eigenvalues)
        if self.dependence and design.d <= 2 * self.rank:
            # The kernel is known entry by entry, which a decomposition across columns of unlike sizes is not.
            self.vectors = self.vectors - dot(self.kernel, dot(self.kernel.T, self.vectors))

    def _deficient(self, factor: RowBlocks, dependence: Dependence) -> tuple[Array, Array]:
        """Write F = F_I [I C] for its independent columns I, so that no rounding error passes for an eigenvalue."""
        arithmetic, independent, dependent = self.arithmetic, dependence.independent, dependence.dependent
        rank, d = len(independent), len(independent) + len(dependent)
        self._coefficients = arithmetic.zeros(rank, len(dependent))
        if not rank:
            return arithmetic.zeros(0), arithmetic.zeros(d, 0)
        values, vectors = arithmetic.spectrum(lambda: (block[:, independent] for block in factor()))
        for _ in range(3):
            misfit: Array = sum(
                dot(block[:, independent].T, block[:, dependent] - dot(block[:, independent], self._coefficients))
                for block in factor()
            )
            self._coefficients = self._coefficients + dot(vectors / values, dot(vectors.T, misfit))
        self._coefficients = self._coefficients * dependence.involved
        small = arithmetic.zeros(rank, d)
        small[:, independent] = (vectors * arithmetic.sqrt(values)).T
        small[:, dependent] = dot(small[:, independent], self._coefficients)
        values, vectors = arithmetic.spectrum(lambda: [small])
        vectors = vectors[:, :rank].copy()
        vectors[~(small != 0).any(axis=0)] *= 0
        return values[:rank], vectors

    @cached_property
    def kernel(self) -> Array:
        """An orthonormal basis of the kernel of F."""
        d = len(self.vectors)
        kernel = self.arithmetic.zeros(d, d - self.rank)
        if self.dependence is None:
            return kernel
        kernel[self.dependence.independent] = -self._coefficients
        kernel[self.dependence.dependent] = self.arithmetic.eye(d - self.rank)
        return orthonormal(self.arithmetic, kernel)

    @property
    def only_zero_columns(self) -> bool:
        """Whether the kernel comes from columns of zeros alone."""
        return self.dependence is None or not self.dependence.involved.any()

    @cached_property
    def well_conditioned(self) -> bool:
        return not self.rank or bool(self.eigenvalues[0] < self.eigenvalues[-1] * 1e4)

    @cached_property
    def well_conditioned_but_for_scale(self) -> bool:
        """Whether the columns are far from dependent, and their sizes cost the decomposition four digits at most."""
        values = self.eigenvalues
        return bool(self.rank and values[0] < values[-1] * 1e8 and _collinearity(values, self.vectors) < 100)


def _collinearity(values: Array, vectors: Array) -> float:
    """Return the largest variance inflation factor: about the condition number of FᵀF with its columns scaled."""
    if len(values) < len(vectors):
        return np.inf
    squares = vectors * vectors
    return float(((squares @ values) * (squares @ (1 / values))).max()) if values[-1] > 0 else np.inf


def orthonormal(arithmetic: Arithmetic, columns: Array) -> Array:
    """Return an orthonormal basis of the span of independent columns, by Gram–Schmidt with a second pass."""
    rows = columns.T.copy()
    for j in range(len(rows)):
        for _ in range(2 if j else 0):
            rows[j] -= (rows[:j] @ rows[j]) @ rows[:j]
        rows[j] /= arithmetic.sqrt(row_products(rows[j], rows[j]))
    return rows.T
