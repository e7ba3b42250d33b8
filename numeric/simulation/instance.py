"""The data in float64, and what each run draws once: its noise and its start, and with them its target."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from numeric.analytic import target_map
from symbolic.model import (
    Floats,
    GradientDescent,
    InputError,
    LimitError,
    LinearModel,
    NoExactAnswerError,
    Problem,
    Scheme,
    as_float,
)
from symbolic.model.problem import StartSampler

_WELL_CONDITIONED = 1e4


class Draw(NamedTuple):
    """What the runs of one block draw before their first step, and what follows from it.

    Each array has the shape (tiles, entries, lanes), or (1, entries, 1) if all runs agree. An absent one is empty.
    """

    start: Floats
    target: Floats
    noise: Floats
    residual: Floats


@dataclass(frozen=True)
class SimulationData:
    """The design, response, start and target of a simulation in float64. The last three are means over the runs."""

    X: Floats
    y: Floats
    sigma: float
    start: Floats
    start_root: Floats | None
    """Times standard normals, this has the covariance of the start."""
    start_sample: StartSampler | None
    """The user's own way to draw that many starts, in place of the normal law."""
    target: Floats
    target_of_noise: Floats | None
    """The matrix that takes a run's noise to the change in its target; the next does that for its start."""
    target_of_start: Floats | None
    from_least_squares: bool
    root: Floats
    """An upper triangular matrix with |root e| = |X e|."""
    with_residuals: bool

    @classmethod
    def of(cls, problem: Problem, *, with_residuals: bool) -> SimulationData:
        X, y = problem.X.floats, problem.y
        try:
            target, stand_in = target_map(problem), not isinstance(problem.scheme, Scheme)
        except (NoExactAnswerError, LimitError):
            target, stand_in = target_map(replace(problem, scheme=GradientDescent())), True
        covariance = problem.start_covariance
        return cls(
            X=X,
            y=X @ y.beta_star.floats if isinstance(y, LinearModel) else y.floats,
            sigma=as_float(y.sigma, "sigma") if isinstance(y, LinearModel) else 0,
            start=problem.start.floats,
            start_root=None if covariance is None else _covariance_root(covariance.floats),
            start_sample=problem.start_sample,
            target=target.mean,
            target_of_noise=target.of_noise,
            target_of_start=target.of_start,
            from_least_squares=stand_in,
            root=_triangle(X),
            with_residuals=with_residuals,
        )

    @property
    def normal_draws(self) -> int:
        """How many normal numbers a run draws before its first step."""
        return len(self.y) * (self.sigma > 0) + len(self.start) * (self.start_root is not None)

    def draw(self, rng: np.random.Generator, tiles: int, lanes: int) -> Draw:
        """Return the starts, targets, noises and residuals of tiles * lanes runs."""
        start, target = self.start[None, :, None], self.target[None, :, None]
        noise = residual = np.empty((1, 0, 1))
        if self.start_root is not None:
            if self.start_sample is None:
                offset = self.start_root @ rng.standard_normal((tiles, len(self.start), lanes))
            else:
                offset = _own_starts(self.start_sample, rng, tiles, len(self.start), lanes) - start
            start = start + offset
            target = target if self.target_of_start is None else target + self.target_of_start @ offset
        if self.sigma:
            noise = rng.standard_normal((tiles, len(self.y), lanes))
            noise *= self.sigma
            target = target if self.target_of_noise is None else target + self.target_of_noise @ noise
        if self.with_residuals:
            residual = self.y[:, None] - self.X @ target + (noise if self.sigma else 0)
        return Draw(start, target, noise, residual)

    def times_residual(self, errors: Floats) -> Floats:
        """Return e r^T for each row e, given y. What overflowed stays inf."""
        overflowed = np.isinf(errors)[..., None]
        return np.where(
            overflowed, np.inf, np.where(overflowed, 0, errors[..., None]) * (self.y - self.X @ self.target)
        )


def _own_starts(sample: StartSampler, rng: np.random.Generator, tiles: int, d: int, lanes: int) -> Floats:
    starts = np.asarray(sample(rng, tiles * lanes), dtype=np.float64)
    if starts.shape != (expected := (tiles * lanes, d)):
        raise InputError(f"The start's sample must return an array of shape {expected}; got {starts.shape}.")
    if not np.isfinite(starts).all():
        raise InputError("The start's sample returned an entry that is not finite.")
    return np.ascontiguousarray(starts.reshape(tiles, lanes, d).swapaxes(1, 2))


def _covariance_root(covariance: Floats) -> Floats:
    # As a correlation matrix, so that entries of very different scales all keep their digits.
    scales = np.sqrt(np.diag(covariance))
    divisors = np.where(scales > 0, scales, 1)
    values, vectors = np.linalg.eigh(covariance / divisors / divisors[:, None])
    significant = values > len(values) * np.finfo(float).eps * values[-1]
    return np.asarray(scales[:, None] * vectors * np.sqrt(np.where(significant, values, 0)))


def _triangle(X: Floats) -> Floats:
    """Return the R of X = QR. Cholesky is many times faster on a tall X, but squares the condition number."""
    with np.errstate(all="ignore"):
        gram = X.T @ X
        norms = np.sqrt(np.diag(gram))
        correlation = gram / norms / norms[:, None]
    if np.isfinite(correlation).all() and np.linalg.eigvalsh(correlation)[0] * _WELL_CONDITIONED > 1:
        return np.ascontiguousarray(np.linalg.cholesky(correlation, upper=True) * norms)
    return np.ascontiguousarray(np.linalg.qr(X, mode="r"))
