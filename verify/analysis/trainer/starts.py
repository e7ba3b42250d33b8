"""The laws from which a trainer may draw its first coefficients."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from symbolic.model import Floats, RandomStart


@dataclass(frozen=True)
class DrawnStarts:
    """Independent starts, one in each row, that a user's function has drawn."""

    rows: Floats

    def law(self) -> RandomStart:
        """Return a law that hands them out in turn, so that the runs of a simulation on one thread are independent."""
        unused = itertools.cycle(range(len(self.rows)))

        def sample(rng: np.random.Generator, runs: int) -> Floats:
            return self.rows[list(itertools.islice(unused, runs))]

        return RandomStart(self.rows.mean(axis=0), np.diag(self.rows.var(axis=0)), sample)


Start = Floats | RandomStart | DrawnStarts


def uniform_start(mean: Floats, covariance: Floats) -> RandomStart:
    """Return the law with these moments that is uniform on a box."""
    variances, axes = np.linalg.eigh(covariance)
    root = axes * np.sqrt(3 * np.maximum(variances, 0)) @ axes.T
    return RandomStart(mean, covariance, lambda rng, runs: mean + rng.uniform(-1, 1, (runs, len(mean))) @ root)


def ones_column(X: Floats) -> int | None:
    """Return the index of the column that stands for an intercept, if there is one."""
    return next((j for j, column in enumerate(X.T) if (column == 1).all()), None)


def torch_starts(X: Floats) -> list[RandomStart]:
    """Return the start of nn.Linear: uniform within 1/sqrt(inputs). A column of ones may be its bias or an input."""
    d = X.shape[1]
    inputs = [d - 1, d] if d > 1 and ones_column(X) is not None else [d]
    return [uniform_start(np.zeros(d), np.eye(d) / (3 * each)) for each in inputs]


def usual_starts(X: Floats) -> Iterator[tuple[str, RandomStart]]:
    """Yield the random starts that trainers often have, each with how to state it."""
    d = X.shape[1]
    for start in torch_starts(X):
        yield 'it starts at random as torch.nn.Linear does (give beta0="torch")', start
    yield "it starts from standard normal numbers (state that in beta0)", RandomStart(np.zeros(d), np.eye(d))
    yield (
        "it starts from uniform numbers in [0, 1] (state that in beta0)",
        uniform_start(np.full(d, 0.5), np.eye(d) / 12),
    )
