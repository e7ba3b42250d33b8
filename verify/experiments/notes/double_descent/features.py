"""The minimum-norm fit on the first m of many independent normal features."""

from __future__ import annotations

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np

from numeric.parallel import ordered_map
from symbolic.model import Floats

_TRIALS_PER_BLOCK = 25


@dataclass(frozen=True)
class Risk:
    """The prediction risk, noise included, and its parts. Entry m of each array is for the model with m features."""

    risk: Floats
    bias_squared: Floats
    variance: Floats


def exact_risk(n: int, beta: Floats, sigma: float) -> Risk:
    """Return the risk from n rows, by the formula of Belkin, Hsu and Xu (2020), which is infinite for |m - n| <= 1.

    By symmetry, the mean of the fit is the kept part of beta times min(1, n/m). That gives the bias.

    >>> exact_risk(3, np.array([1.0, 1.0]), 1).risk
    array([ 3.,  4., inf])
    """
    m = np.arange(len(beta) + 1)
    kept = np.concatenate([[0], np.cumsum(beta**2)])
    omitted = kept[-1] - kept
    unexplained = omitted + sigma**2
    missed = 1 - n / np.maximum(m, n)
    with np.errstate(divide="ignore", invalid="ignore"):
        inflation = np.where(np.abs(m - n) >= 2, np.minimum(m, n) / (np.abs(m - n) - 1), np.inf)
    risk = kept * missed + unexplained * (1 + inflation)
    bias_squared = omitted + missed**2 * kept
    return Risk(risk, bias_squared, np.maximum(risk - sigma**2 - bias_squared, 0))


def simulated_risk(
    n: int, beta: Floats, sigma: float, trials: int, seed: int, executor: Executor | None
) -> tuple[Risk, Floats]:
    """Return estimates from `trials` data sets, and the standard errors of the risk."""
    blocks = [(seed, first, min(_TRIALS_PER_BLOCK, trials - first)) for first in range(0, trials, _TRIALS_PER_BLOCK)]
    total, losses = np.zeros((len(beta) + 1, len(beta))), []
    for errors, squares in ordered_map(
        partial(_block, n, beta, sigma), blocks, executor=executor, label="double-descent"
    ):
        total += errors
        losses.append(squares)
    loss = np.vstack(losses)
    # The square of a sample mean is too large by the variance of that mean.
    variance = (loss.mean(axis=0) - np.sum((total / trials) ** 2, axis=1)) * trials / (trials - 1)
    estimate = Risk(sigma**2 + loss.mean(axis=0), loss.mean(axis=0) - variance, variance)
    return estimate, loss.std(axis=0, ddof=1) / np.sqrt(trials)


def _block(n: int, beta: Floats, sigma: float, block: tuple[int, int, int]) -> tuple[Floats, Floats]:
    """Return the sum of fit - beta over some data sets, and each one's |fit - beta|^2, for every m."""
    seed, first, count = block
    rng = np.random.default_rng([seed, first])
    X = rng.standard_normal((count, n, len(beta)))
    y = X @ beta + sigma * rng.standard_normal((count, n))
    errors = all_fits(X, y) - beta
    return errors.sum(axis=0), np.sum(errors**2, axis=2)


def all_fits(X: Floats, y: Floats) -> Floats:
    """Return for each data set and each m the minimum-norm least-squares fit on the first m columns, padded with 0."""
    count, n, features = X.shape
    fits = np.zeros((count, features + 1, features))
    # One QR factorisation serves every m up to n, because its leading blocks are those of the leading columns.
    Q, R = np.linalg.qr(X[:, :, :n])
    fits[:, 1 : n + 1, :n] = np.cumsum(np.linalg.inv(R) * (y[:, None] @ Q), axis=2).mT
    kernel = X[:, :, :n] @ X[:, :, :n].mT
    for m in range(n + 1, features + 1):
        kernel += X[:, :, m - 1, None] * X[:, None, :, m - 1]
        fits[:, m, :m] = (X[:, :, :m].mT @ np.linalg.solve(kernel, y[:, :, None]))[:, :, 0]
    return fits
