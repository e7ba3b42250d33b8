"""The covariance that a mask on each entry of the sampled rows gives to the gradient, in closed form.

Everything here is in the user's coordinates, on b_i = (x_i, −r_i), whose product with (e, w) is the misfit of row i.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from numeric.analytic.linalg.arrays import (
    Array,
    Scalar,
    add_to_diagonal,
    congruent,
    diagonal,
    dot,
    plus_transpose,
)

from .eigenbasis import BuiltinCoordinates
from .noise import GaussianRowNoise, RowNoise

_MAX_TABLE_ENTRIES = 2**21


class RowProducts(RowNoise):
    """The weighted sums over the rows of X of products of four entries. Called on J, it is Σ v (bᵀ J b) x xᵀ."""

    def __init__(self, coordinates: BuiltinCoordinates, weights: Array) -> None:
        super().__init__(coordinates, weights, in_eigenbasis=False)
        self._table: Array = None
        self._applications = 0

    def _squares(self, extended: bool) -> Iterator[tuple[Array, Array, Array]]:
        for x, b, weights in self.terms(extended):
            yield (x * x).T * weights, x, b

    @cached_property
    def squares(self) -> Array:
        """Σ v x_a² x_b²."""
        return sum(dot(squares, x * x) for squares, x, _ in self._squares(False))

    def by_column(self, forms: Array) -> Array:
        """Return Σ v x_a² x_b (bᵀ forms[a]) at (a, b), for each matrix in a stack."""
        d, width = forms.shape[-2:]
        self._applications += forms.size // (d * width)
        if self._table is None or self._table.shape[1] < width:
            if 2 * self._applications < d or d * d * width > _MAX_TABLE_ENTRIES:
                return sum(dot(dot(forms, b.T) * squares, x) for squares, x, b in self._squares(width > d))
            self._table = sum(
                np.array([dot(b.T * square, x) for square in squares]) for squares, x, b in self._squares(width > d)
            )
        return (forms[..., None, :] @ self._table[:, :width])[..., 0, :]


class GaussianProducts(GaussianRowNoise):
    """The same sums for n Gaussian rows with the second moments of the data, by Isserlis's theorem."""

    def __init__(self, coordinates: BuiltinCoordinates) -> None:
        super().__init__(coordinates, in_eigenbasis=False)

    @cached_property
    def squares(self) -> Array:
        gram = self.gram(False)
        return (np.outer(gram.diagonal(), gram.diagonal()) + 2 * gram * gram) / self.count

    def by_column(self, forms: Array) -> Array:
        gram = self.gram(False)
        paired = dot(forms, self.gram(forms.shape[-1] > len(gram))[:, : len(gram)])
        return (gram.diagonal()[:, None] * paired + 2 * gram * diagonal(paired)[..., None]) / self.count


WeightedProducts = tuple[RowProducts | GaussianProducts, Scalar]
"""Sums over rows, and a factor that all their weights share."""


class InputDropoutNoise:
    """The covariance Σ_i c_i Cov(g_i) + v_i E[g_i] E[g_i]ᵀ of a weighted sum of the gradients g_i of masked rows.

    `squares` holds the weights' second moments c, and `variances` their variances v, or is None if they are fixed.
    With the odds o = (1 − p) / p, u = x ⊙ beta and the misfit ρ, entry a of g is x_a times a number with the mean
    ρ + o_a u_a and the deviation δ_a (ρ + o_a u_a) + (1 + δ_a) Σ_(j ≠ a) u_j δ_j, for independent δ of variances o.
    """

    def __init__(
        self,
        coordinates: BuiltinCoordinates,
        odds: Array,
        squares: WeightedProducts,
        variances: WeightedProducts | None,
    ) -> None:
        self._coordinates, self._odds = coordinates, odds
        self._squares, self._variances = squares, variances or (squares[0], 0)

    @cached_property
    def _cubes(self) -> Array:
        """Σ c x_a³ x_b."""
        products, factor = self._squares
        return products.by_column(self._coordinates.arithmetic.eye(len(self._odds))) * factor

    def _forms(self, extended: bool) -> tuple[Array, Array]:
        """Return beta and (e, the part of w that y depends on) as functions of z, or of (z, w)."""
        coordinates = self._coordinates
        if not extended:
            return coordinates.lift, coordinates.lift
        inputs, size = coordinates.inputs, coordinates.size
        of_w = coordinates.arithmetic.eye(size + inputs.columns)[size : size + inputs.response_columns]
        error = np.hstack([coordinates.lift, coordinates.target * 0])
        return np.hstack([coordinates.lift, coordinates.target]), np.vstack([error, of_w])

    def __call__(self, joint: Array) -> Array:
        (by_c, c), (by_v, v), odds = self._squares, self._variances, self._odds
        beta, error = self._forms(joint.shape[-1] > self._coordinates.size)
        of_beta = dot(beta, joint)
        second, cross, misfit = dot(of_beta, beta.T), dot(of_beta, error.T), congruent(error, joint)
        own = diagonal(second)

        scatter = by_c(add_to_diagonal(second * 0, own * odds)) * c
        losses, slopes = by_c(misfit), by_c.by_column(cross)
        other_losses, other_slopes = (losses, slopes) if by_v is by_c else (by_v(misfit), by_v.by_column(cross))
        one_sided = (slopes * c + other_slopes * v + ((odds - 1) * own)[..., None] * self._cubes) * odds[:, None]
        both = second * ((by_c.squares * c + by_v.squares * v) * np.outer(odds, odds))
        noise = scatter + other_losses * v + plus_transpose(one_sided) + both
        # On the diagonal one mask appears twice more than the formula for two entries has it.
        repeated = (diagonal(losses) + 2 * (odds - 1) * diagonal(slopes)) * c + diagonal(scatter)
        repeated = repeated + (odds * odds - 4 * odds + 1) * self._cubes.diagonal() * own
        return congruent(self._coordinates.project, add_to_diagonal(noise, odds * repeated))
