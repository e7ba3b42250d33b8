"""The built-in schemes on a batch of designs, from the covariance of their stochastic gradients."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np

from symbolic.model import (
    Dropout,
    DropoutMinibatch,
    FixedBatch,
    Floats,
    GradientDescent,
    InputDropout,
    Law,
    Minibatch,
    Momentum,
    OnePass,
    Scheme,
    Shuffle,
    ShuffledEpochs,
    SimplifiedDropout,
    SingleColumn,
    SingleRow,
    WeightDecay,
    is_built_in,
    layers,
)

from .effort import BatchEffort, NotBatchedError
from .formulas import FormulaValues
from .laws import DiagonalMoments, SingleChoice, diagonal_moments, mask_points
from .linalg import LeastSquares, blocks, diagonal, diagonal_matrix, difference
from .noise import AffineForm, DenseNoise, DroppedColumnNoise, FreshRowNoise, MaskNoise, RankOneNoise
from .rules import BatchedRule, Centre
from .step import BatchedStep

_WRAPPERS = (InputDropout, Momentum, WeightDecay)
_ROW_SAMPLING = (GradientDescent, Minibatch, FixedBatch, SingleRow)
_SAMPLING = (*_ROW_SAMPLING, ShuffledEpochs, OnePass, Dropout, DropoutMinibatch, SimplifiedDropout, SingleColumn)


def has_closed_form(scheme: Scheme) -> bool:
    """Return whether BuiltInRule takes this scheme."""
    *wrappers, sampling = layers(scheme)
    if not is_built_in(scheme) or not all(isinstance(layer, _WRAPPERS) for layer in wrappers):
        return False
    if any(isinstance(layer, InputDropout) for layer in wrappers):
        return isinstance(sampling, _ROW_SAMPLING)
    return isinstance(sampling, _SAMPLING)


class BuiltInRule(BatchedRule):
    """A masked gradient of least squares, with weight decay and momentum around it."""

    def __init__(self, scheme: Scheme, values: FormulaValues, X: Floats, effort: BatchEffort) -> None:
        *wrappers, sampling = layers(scheme)
        self._X, self._values, self._effort, self._sampling = X, values, effort, sampling
        (rows, n, d), self._laws = X.shape, self._read_laws()
        effort.products(3 * rows, d, n, d + 20, calls=60)
        self._rows, self._columns = (self._moments(name, size) for name, size in (("W", n), ("D", d)))
        self._drops_columns = isinstance(sampling, Dropout | DropoutMinibatch)
        self._drops_entries, self._momentum, self._is_nesterov = False, None, False
        self._inner_decay = self._outer_decay = np.zeros((1, d))
        for layer in reversed(wrappers):
            if isinstance(layer, InputDropout):
                self._drops_entries, self._columns = True, DiagonalMoments(values.setting(layer.p) * np.ones(d))
            elif isinstance(layer, Momentum):
                self._momentum, self._is_nesterov = values.setting(layer.momentum), layer.nesterov
            elif isinstance(layer, WeightDecay) and self._momentum is None:
                self._inner_decay = self._inner_decay + values.setting(layer.decay)
            elif isinstance(layer, WeightDecay):
                self._outer_decay = self._outer_decay + values.setting(layer.decay)
        self._design = X / self._columns.mean[:, None] if self._drops_entries else X
        self._gram = self._weighted(self._design)
        self.is_linear_in_alpha = self._momentum is None and self.shuffle is None

    def _read_laws(self) -> dict[str, Law | SingleChoice]:
        sampling = self._sampling
        if not isinstance(sampling, SingleRow | SingleColumn):
            return dict(sampling.masks(*self._X.shape[1:]))
        norms = (self._X**2).sum(axis=2 if isinstance(sampling, SingleRow) else 1)

        def read(setting: object, named: dict[str, Floats]) -> Floats:
            listed = named[setting] if isinstance(setting, str) else self._values.setting(setting)
            if listed.shape[-1] != norms.shape[-1]:
                raise NotBatchedError
            return listed

        shares = read(sampling.probabilities, {"uniform": norms**0, "norm": norms})
        shares = shares / shares.sum(axis=1, keepdims=True)
        inverted = {"one": norms**0, "unbiased": shares, "norm": norms}
        weights = read(sampling.weights, {name: 1 / np.where(part == 0, 1, part) for name, part in inverted.items()})
        return {"W" if isinstance(sampling, SingleRow) else "D": SingleChoice(shares, weights)}

    def _moments(self, name: str, size: int) -> DiagonalMoments:
        law = self._laws.get(name)
        if isinstance(self._sampling, OnePass) and name == "W":
            return DiagonalMoments(np.full((1, size), self._sampling.size / size))
        if isinstance(law, Shuffle):
            self.shuffle = law
            return DiagonalMoments(np.full((1, size), law.count / size))
        if law is None:
            return DiagonalMoments(np.ones((1, size)))
        found = diagonal_moments(law, self._values)
        # The parts of a covariance may cancel, which only an error in one of them shows.
        variance = None if found.variance is None else found.variance * np.ones((len(self._X), 1))
        return DiagonalMoments(
            found.mean, None if variance is None else self._effort.perturbed(variance, 1), found.coupling
        )

    def _weighted(self, right: Floats) -> Floats:
        return np.asarray((self._design.mT * self._rows.mean[:, None]) @ right)

    @property
    def _has_dropout(self) -> bool:
        return self._drops_columns or self._drops_entries

    @cached_property
    def _solver(self) -> LeastSquares:
        """The matrix whose least-squares problem the target solves: the weighted design above a ridge."""
        keep, top = self._columns.mean, self._design * np.sqrt(self._rows.mean)[..., None]
        ridge = self._inner_decay + (0 if self._momentum is None else 1 - self._momentum) * self._outer_decay
        if self._has_dropout:
            top, ridge = top * keep[:, None], ridge + keep * (1 - keep) * diagonal(self._gram)
        else:
            ridge = ridge / np.where(keep == 0, np.where(diagonal(self._gram) == 0, 1, np.nan), keep)
        return LeastSquares(blocks([[top], [diagonal_matrix(np.sqrt(ridge))]]) if ridge.any() else top, self._effort)

    def initial(self, start: Floats) -> Floats:
        return start if self._momentum is None else np.concatenate([start, np.zeros(start.shape)], axis=-2)

    def centre(self, response: Floats, start: Floats, alpha: Floats) -> Centre:
        rows, n, d = self._X.shape
        self._effort.products(5 * rows, n, d, response.shape[-1] + 30 * (1 + response.shape[-1] // d), calls=40)
        right, below = response * np.sqrt(self._rows.mean)[..., None], self._solver.matrices.shape[1] - n
        right = blocks([[right], [np.zeros((below, right.shape[-1]))]]) if below else right
        target, kernel = self._effort.perturbed(self._solver.nearest(right, start), 2), self._solver.kernel
        residual = difference(response, self._X @ target, self._effort, np.abs(self._X) @ np.abs(target))
        strays = ~self._solver.is_injective if "D" in self._laws and not self._drops_columns else None
        if self._momentum is not None:
            target = np.concatenate([target, -self._outer_decay[..., None] * target], axis=-2)
            kernel = None if kernel is None else np.pad(kernel, ((0, 0), (0, d), (0, d)))
        return Centre(target, response, residual, True, kernel, strays)

    def steps(self, centre: Centre) -> Callable[[Floats], BatchedStep]:
        gradient, noises = self._with_dropout(centre) if self._has_dropout else self._without_dropout(centre)
        return lambda alpha: self._wrapped(gradient, noises, centre, alpha, has_shift=not centre.is_stationary)

    def _without_dropout(self, centre: Centre) -> tuple[AffineForm, tuple[MaskNoise, ...]]:
        effort, X = self._effort, self._X
        residuals, full = AffineForm(X, -centre.residual), AffineForm(self._gram, -self._weighted(centre.residual))
        keep = self._columns.mean[..., None]
        mean = AffineForm(keep * full.slope, keep * full.offset)
        if isinstance(self._sampling, OnePass):
            return mean, (
                FreshRowNoise(effort, np.full(1, 1 / X.shape[1]), self._gram, residuals),
                *self._coupled(np.full((1, 1), 1 / self._sampling.size), mean),
            )
        if self._columns.variance is not None:
            own = RankOneNoise(effort, self._columns.variance, np.eye(X.shape[2]), full)
            return mean, (own, *self._coupled(self._columns.coupling, mean))
        if self._rows.variance is None:
            return mean, ()
        return mean, (
            RankOneNoise(effort, self._rows.variance, X, residuals),
            *self._coupled(self._rows.coupling, mean),
        )

    def _coupled(self, coupling: Floats | None, mean: AffineForm) -> tuple[MaskNoise, ...]:
        vectors = AffineForm(mean.slope[:, None], mean.offset[:, None])
        return () if coupling is None else (DenseNoise(self._effort, coupling, vectors),)

    def _with_dropout(self, centre: Centre) -> tuple[AffineForm, tuple[MaskNoise, ...]]:
        effort, rows, keep, X = self._effort, self._rows, self._columns.mean, self._design
        target, scaling = centre.state[:, : X.shape[2]], diagonal_matrix(keep)[:, None]
        right = self._weighted(centre.response)
        whole = DroppedColumnNoise(effort, np.ones((1, 1)), self._gram[:, None], right[:, None], keep, target)
        stacked = whole.given_kept.times(scaling)
        mean = AffineForm(stacked.slope[:, 0], stacked.offset[:, 0])
        noises: list[MaskNoise] = [whole] if self._drops_columns else []
        # Rows that share one mask add to the variance only as far as their weights vary.
        is_redrawn = isinstance(self._sampling, FixedBatch) and self._sampling.replace
        weights = rows.variance if self._drops_columns else rows.mean if is_redrawn else rows.square
        if weights is not None:
            effort.spend(20, 8 * X.size * (X.shape[2] + centre.response.shape[-1]))
            grams, rights = X[..., None] * X[:, :, None], X[..., None] * centre.response[:, :, None]
            noises.append(each := DroppedColumnNoise(effort, weights, grams, rights, keep, target))
            if rows.variance is not None:
                noises.append(DenseNoise(effort, rows.variance, each.given_kept.times(scaling)))
        return mean, (*noises, *self._coupled(rows.coupling, mean))

    def _wrapped(
        self, gradient: AffineForm, noises: tuple[MaskNoise, ...], centre: Centre, alpha: Floats, has_shift: bool
    ) -> BatchedStep:
        d, step = self._X.shape[2], alpha[..., None, None]
        self._effort.spend(10 if self._momentum is None else 50, 8 * gradient.slope.size)
        target, slope = centre.state[:, :d], gradient.slope + diagonal_matrix(self._inner_decay)
        offset = gradient.offset + self._inner_decay[..., None] * target
        if self._momentum is None:
            return BatchedStep(self._effort, -step * slope, -step * offset if has_shift else None, -step, noises)
        momentum, unit = self._momentum[..., None], np.eye(d)
        of_gradient, of_velocity = (1 + momentum, momentum**2) if self._is_nesterov else (1, momentum)
        gain = blocks([[-step * of_gradient * unit], [unit]])
        own = blocks(
            [
                [-step * diagonal_matrix(self._outer_decay), -step * of_velocity * unit],
                [0 * unit, (momentum - 1) * unit],
            ]
        )
        drift = own + gain @ slope @ np.eye(d, 2 * d)
        return BatchedStep(self._effort, drift, own @ centre.state + gain @ offset if has_shift else None, gain, noises)

    def given_rows(self, weights: Floats, centre: Centre, alpha: Floats) -> BatchedStep:
        """Return the step for each of these diagonals of the row mask, (outcomes, n)."""
        self._effort.products(len(weights) * len(self._X), self._X.shape[2], self._X.shape[1], self._X.shape[2] + 30)
        rows = AffineForm(self._X, -centre.residual).times(self._X.mT * weights[:, None, None, :])
        return self._wrapped(rows, (), centre, alpha, has_shift=True)

    def outcomes(self, centre: Centre, alpha: Floats) -> tuple[BatchedStep, Floats]:
        if self._drops_entries or len(self._laws) != 1 or self.shuffle or isinstance(self._sampling, OnePass):
            raise NotBatchedError
        [(name, law)] = self._laws.items()
        found, X = mask_points(law, self._values), self._X
        assert found.probabilities is not None
        masks, residuals = found.points, AffineForm(X, -centre.residual)
        self._effort.products(3 * len(masks) * len(X), X.shape[2], X.shape[1], max(X.shape[1:]))
        if self._drops_columns:
            residuals = AffineForm(X @ masks, X @ masks @ centre.state[:, : X.shape[2]] - centre.response)
        gradient = residuals.times(X.mT @ masks if name == "W" else masks @ X.mT)
        return self._wrapped(gradient, (), centre, alpha, has_shift=True), found.probabilities
