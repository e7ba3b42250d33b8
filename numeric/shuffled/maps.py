"""What an epoch does to the error, as one affine map for each order of the rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symbolic.model import Floats, Shuffle

from .curvature import Curvature
from .kernels import Indices, apply_batches
from .optimizer import Optimizer
from .orders import Orders


@dataclass(frozen=True)
class ShuffledProblem:
    """Data, a way to go through them in shuffled batches, and the fit from which errors are measured."""

    X: Floats
    y: Floats
    law: Shuffle
    optimizer: Optimizer
    fit: Floats
    curvature: Curvature


class EpochMaps:
    """The maps of many shuffled epochs at any step size, always for the same orders and masks.

    The state is the error in coordinates of unit curvature, followed by the velocity if there is momentum.
    """

    def __init__(self, problem: ShuffledProblem, work: float, seed: int) -> None:
        self.problem, optimizer = problem, problem.optimizer
        basis, self._curvatures = problem.curvature.vectors, problem.curvature.values
        decays = np.array([optimizer.decay, optimizer.decoupled_decay])
        if np.ptp(decays, axis=1).any():
            # A decay that differs by column is diagonal only in the coordinates that it was given in.
            diagonal = basis**2 @ self._curvatures
            basis, self._curvatures = np.eye(len(basis))[:, diagonal > 0], diagonal[diagonal > 0]
        self._decays = decays @ basis**2
        self.lift: Floats = basis / np.sqrt(self._curvatures)
        """From the coordinates of the error to the coefficients."""
        self.d = basis.shape[1]
        self.size = self.d * (2 if optimizer.momentum else 1)
        self._rng, self._drops = np.random.default_rng(seed), bool((optimizer.keep < 1).any())
        self.orders = Orders.of(len(problem.y), problem.law.count, self.size, work, self._rng, not self._drops)
        self._last_rows, self._last_weight = problem.law.batches[-1]
        self._is_short = self._last_rows < problem.law.count

    def start(self, error: Floats, variances: Floats) -> tuple[Floats, Floats]:
        """Return the mean and the covariance of the state, for a start with independent coefficients."""
        optimizer, project = self.problem.optimizer, self.lift * self._curvatures
        mean, covariance = error @ project, np.zeros((self.size, self.size))
        covariance[: self.d, : self.d] = (project.T * variances) @ project
        # At the fit, the velocity is what balances a decoupled decay.
        velocity = (optimizer.decoupled_decay * self.problem.fit) @ self.lift
        return np.r_[mean, velocity][: self.size], covariance

    @cached_property
    def _table(self) -> Floats:
        """Each row in the state's coordinates, and its residual. Under dropout, each order has rows of its own."""
        problem, keep = self.problem, self.problem.optimizer.keep
        X = problem.X
        if self._drops:
            X = np.vstack([X * (self._rng.random(X.shape) < keep) / keep for _ in self.orders.rows])
        return np.ascontiguousarray(np.c_[X @ self.lift, np.resize(problem.y, len(X)) - X @ problem.fit])

    @cached_property
    def _rows(self) -> Indices:
        passes, n = self.orders.rows.shape
        return self.orders.rows + n * np.arange(passes)[:, None] if self._drops else self.orders.rows

    @cached_property
    def _cuts(self) -> Indices:
        """Where in an order each segment begins, and where the last one ends."""
        law, segments = self.problem.law, self.orders.segments
        return law.count * (law.size // law.count * np.arange(segments + 1) // segments)

    @cached_property
    def _endings(self) -> Indices:
        """For the epoch that ends in each segment, its last full batch and the rows that are left over.

        The rows left over in an order change places with some of that batch, so that each epoch has others.
        """
        size, end = self.problem.law.count, self._cuts[-1]
        left_over = np.arange(end, self.problem.law.size)
        places = [np.r_[left_over, cut - size : cut] for cut in self._cuts[1:-1]]
        return np.ascontiguousarray(self._rows[:, np.array([*places, np.r_[end - size : end, left_over]])])

    @cached_property
    def _offsets(self) -> Floats:
        """For each order, the constant that makes the gradient at the fit sum to zero over its group's epochs.

        It does so in expectation anyway; the sample's chance excess would pile up along the flat directions.
        """
        law, (passes, n) = self.problem.law, self._rows.shape
        whole, left_over = self._table.reshape(-1, n, self.d + 1), self._table[self._endings[..., law.count :]]
        extra = float(self._last_weight) - 1 if self._is_short else -1
        totals = _pull(whole) + extra * _pull(left_over).mean(axis=1)
        means = totals.reshape(self.orders.groups, -1, self.d).mean(axis=1) / len(law.batches)
        return np.repeat(means, passes // self.orders.groups, axis=0)

    def _apply(
        self, maps: Floats, alpha: float, shift: float, rows: Indices, bounds: Indices, size: int, weight: float = 1
    ) -> None:
        """Step maps[i, j] through rows[i, bounds[j, 0] : bounds[j, 1]], in batches of `size`."""
        optimizer, (passes, segments, *shape) = self.problem.optimizer, maps.shape
        places = (bounds + rows.shape[1] * np.arange(passes)[:, None, None]).reshape(-1, 2)
        coefficients = np.array([alpha * self._curvatures, self._decays[0] / self._curvatures, alpha * self._decays[1]])
        rule = weight, coefficients, np.repeat(self._offsets, segments, axis=0), float(optimizer.momentum)
        buffers = np.zeros((size, self.d)), np.zeros((size, shape[1])), np.zeros((self.d, shape[1]))
        flat = maps.reshape(-1, *shape)
        apply_batches(flat, shift, self._table, rows.ravel(), places, *rule, bool(optimizer.nesterov), *buffers)

    def _segments(self, alpha: float, shift: float) -> tuple[Floats, Floats]:
        """Return each segment's map less `shift` times the identity, and the same where it ends an epoch."""
        size, (passes, segments, length) = self.problem.law.count, self._endings.shape
        identity = np.eye(self.size, self.size + 1)
        velocity = identity * (np.arange(self.size) >= self.d)[:, None]
        inner = np.tile((1 - shift) * identity + shift * velocity, (passes, segments, 1, 1))
        starts, stops = self._cuts[:-1], self._cuts[1:]
        self._apply(inner, alpha, shift, self._rows, np.c_[starts, stops - size], size)
        final, endings, first = inner.copy(), self._endings.reshape(passes, -1), length * np.arange(segments)
        self._apply(final, alpha, shift, endings, np.c_[first, first + size], size)
        if self._is_short:
            short = np.c_[first + size, first + length]
            self._apply(final, alpha, shift, endings, short, self._last_rows, float(self._last_weight))
        if segments > 1:
            self._apply(inner, alpha, shift, self._rows, np.c_[stops - size, stops], size)
        return inner - shift * velocity, final - shift * velocity

    @np.errstate(all="ignore")
    def changes(self, alpha: float) -> Floats:
        """Return by group the matrices that send (state, 1) to the state's change in an epoch."""
        inner, final = self._segments(alpha, 1.0)
        before, after = np.zeros_like(inner), np.zeros_like(inner)
        for j in range(1, self.orders.segments):
            before[:, j] = _composed(inner[:, j - 1], before[:, j - 1])
            after[:, -j - 1] = _composed(after[:, -j], inner[:, -j])
        if self.orders.segments > 1:
            final = _composed(final, _composed(before, after))
        return final.reshape(self.orders.groups, -1, *final.shape[2:])

    @np.errstate(all="ignore")
    def linear_parts(self, alpha: float) -> tuple[Floats, Floats]:
        """Return by group each order's matrix on the state, scaled to entries of at most 1, and the scales' logs."""
        inner, final = self._segments(alpha, 0.0)
        inner[:, -1] = final[:, -1]
        product, logs = np.eye(self.size), np.zeros(len(inner))
        for j in range(self.orders.segments):
            product = inner[:, j, :, :-1] @ product
            scales = np.maximum(np.abs(product).max(axis=(1, 2)), 1e-300)
            product /= scales[:, None, None]
            logs += np.log(scales)
        return product.reshape(self.orders.groups, -1, self.size, self.size), logs.reshape(self.orders.groups, -1)


def _pull(rows: Floats) -> Floats:
    """Return minus the gradient at the fit, summed over each stack of lines of the table."""
    return (rows[..., -1:].mT @ rows)[..., 0, :-1]


def _composed(later: Floats, earlier: Floats) -> Floats:
    """Return the change of one affine map after another. The identity is never added, so small changes keep digits."""
    return later + earlier + later[..., :-1] @ earlier
