"""The laws of masks for a batch: the covariance of a diagonal, and finite sets of points that stand in for a law."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from symbolic.model import (
    Bernoulli,
    BernoulliEntries,
    Finite,
    Floats,
    Law,
    Multinomial,
    Normal,
    OneOf,
    Subset,
    UnitRows,
)

from .effort import NotBatchedError
from .formulas import FormulaValues
from .linalg import Places, diagonal_matrix

MAX_POINTS = 700


@dataclass(frozen=True)
class DiagonalMoments:
    """The mean of a diagonal mask, and its covariance Diag(variance) + coupling * mean mean^T."""

    mean: Floats
    variance: Floats | None = None
    coupling: Floats | None = None

    @property
    def square(self) -> Floats:
        """The mean square of each entry."""
        coupled = self.mean**2 * (1 if self.coupling is None else 1 + self.coupling)
        return np.asarray(coupled if self.variance is None else coupled + self.variance)


@dataclass(frozen=True)
class SingleChoice:
    """A diagonal with one nonzero entry: `weights[i]` in place i, with the probability `probabilities[i]`."""

    probabilities: Floats
    weights: Floats


@dataclass(frozen=True)
class MaskPoints:
    """Values of a mask, on the first axis, from which the mean and the covariance of a function of it follow.

    Either they are all its outcomes, with `probabilities`, or `transform` turns the function's values into its
    coefficients in orthonormal polynomials.
    """

    points: Floats
    probabilities: Floats | None = None
    transform: Floats | None = None

    def components(self, values: Floats) -> Floats:
        """Return the mean, and then vectors whose squares sum to the covariance. `values` is (rows, points, any)."""
        if self.transform is not None:
            return self.transform @ values
        assert self.probabilities is not None
        mean = self.probabilities[:, None, :] @ values
        return np.concatenate([mean, np.sqrt(self.probabilities)[..., None] * (values - mean)], axis=1)


def diagonal_moments(law: Law | SingleChoice, values: FormulaValues) -> DiagonalMoments:
    """Return the moments of a built-in law."""
    if isinstance(law, SingleChoice):
        mean = law.probabilities * law.weights
        return DiagonalMoments(mean, mean * law.weights, np.full((1, 1), -1.0))
    ones = np.ones((1, law.shape[0]))
    if isinstance(law, Bernoulli):
        keep = values.setting(law.p) * ones
        return DiagonalMoments(keep, keep * (1 - keep))
    assert isinstance(law, Subset | Multinomial)
    count, size = law.count, law.size
    if isinstance(law, Multinomial):
        return DiagonalMoments(ones * count / size, ones * count / size, np.full((1, 1), -1 / count))
    if count == size:
        return DiagonalMoments(ones)
    variance = count * (size - count) / (size * (size - 1))
    return DiagonalMoments(ones * count / size, ones * variance, np.full((1, 1), (count - size) / (count * (size - 1))))


def mask_points(law: Law | SingleChoice, values: FormulaValues, degree: float = math.inf) -> MaskPoints:
    """Return points that serve for any function of at most this degree in the mask; for any at all, its outcomes."""
    if type(law) is OneOf:
        law = SingleChoice(values.setting(law.probabilities), values.setting(law.weights))
    if isinstance(law, SingleChoice):
        size = _few(law.weights.shape[-1])
        return MaskPoints(diagonal_matrix(np.eye(size)[:, None] * law.weights), law.probabilities)
    if type(law) is Finite and not any(outcome.has_symbols for outcome in law.outcomes):
        points = np.array([outcome.floats for outcome in law.outcomes])[:, None]
        return MaskPoints(points, values.setting(law.probabilities))
    if type(law) is Normal and degree < math.inf:
        nodes, transform = _hermite(law.rows * law.columns, int(degree))
        return MaskPoints(
            nodes.reshape(-1, 1, *law.shape) * values.setting(law.sigma)[..., None], None, transform[None]
        )
    if type(law) is Bernoulli or type(law) is BernoulliEntries:
        return _bernoulli(law, values.setting(law.p), degree)
    if type(law) is Subset or type(law) is Multinomial:
        return _batches(law)
    if type(law) is UnitRows:
        count = _few(law.columns**law.rows)
        places = np.array(list(itertools.product(range(law.columns), repeat=law.rows)))
        return MaskPoints(np.eye(law.columns)[places][:, None], np.full((1, count), 1 / count))
    raise NotBatchedError


def _few(count: int) -> int:
    if count > MAX_POINTS:
        raise NotBatchedError
    return count


def _batches(law: Subset | Multinomial) -> MaskPoints:
    is_subset = isinstance(law, Subset)
    _few(math.comb(law.size + (0 if is_subset else law.count - 1), law.count))
    choose = itertools.combinations if is_subset else itertools.combinations_with_replacement
    counts = np.array([np.bincount(rows, minlength=law.size) for rows in choose(range(law.size), law.count)])
    ways = np.array([1 / math.prod(map(math.factorial, row)) for row in counts.tolist()])
    return MaskPoints(diagonal_matrix(counts[:, None] * 1.0), ways[None] / ways.sum())


def _bernoulli(law: Bernoulli | BernoulliEntries, p: Floats, degree: float) -> MaskPoints:
    shape = law.shape[:1] if law.diagonal else law.shape
    size = math.prod(shape)
    keep = np.broadcast_to(p if law.diagonal else p[:, None], (len(p), *shape)).reshape(len(p), size)
    sets, pairs, inversion = _small_sets(size, int(min(degree, size)))
    points = sets.reshape(-1, 1, *shape)
    points = diagonal_matrix(points) if law.diagonal else points
    if degree >= size:
        return MaskPoints(points, np.where(sets, keep[:, None], 1 - keep[:, None]).prod(axis=-1))
    # Each product of entries is expanded in their standardised deviations from p.
    part, whole = sets[pairs[0]], sets[pairs[1]]
    logarithms = np.log(np.maximum(keep * (1 - keep), 1e-300)) @ part.T / 2 + np.log(keep) @ (whole - part).T
    expansion = np.zeros((len(keep), len(sets), len(sets)))
    expansion[:, pairs[0], pairs[1]] = np.exp(logarithms)
    return MaskPoints(points, None, expansion @ inversion)


@cache
def _small_sets(size: int, most: int) -> tuple[Floats, tuple[Places, ...], Floats]:
    """Return the sets of at most `most` places, their inclusions, and the map from values on them to coefficients."""
    _few(sum(math.comb(size, count) for count in range(most + 1)))
    listed = [places for count in range(most + 1) for places in itertools.combinations(range(size), count)]
    sets = np.array([np.isin(range(size), places) for places in listed], dtype=float)
    is_inside: NDArray[np.bool_] = sets @ (1 - sets).T == 0
    counts = sets.sum(axis=1)
    return sets, np.nonzero(is_inside), is_inside.T * (-1.0) ** (counts[:, None] - counts)


@cache
def _hermite(size: int, degree: int) -> tuple[Floats, Floats]:
    """Return nodes that determine a polynomial of this degree, and the map to its orthonormal Hermite coefficients."""
    _few(math.comb(size + degree, degree))
    monomials = (itertools.combinations_with_replacement(range(size), count) for count in range(degree + 1))
    listed = [Counter(monomial) for monomial in itertools.chain(*monomials)]
    powers = np.array([[monomial[place] for place in range(size)] for monomial in listed])
    axis = np.array([(-1.0) ** (order + 1) * ((order + 1) // 2) for order in range(degree + 1)])
    table = np.polynomial.hermite_e.hermevander(axis, degree) / np.sqrt([math.factorial(n) for n in range(degree + 1)])
    basis = math.prod(table[column[:, None], column] for column in powers.T)
    return axis[powers], np.asarray(np.linalg.inv(basis))
