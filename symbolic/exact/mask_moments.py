"""Means and covariances of products of mask entries, from the laws' moments."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement

import numpy as np
import sympy as sp

from symbolic.model import Finite, Floats, Law, exact_number
from symbolic.model.laws import Powers

from .linalg.matrix import Matrix

MaskEntry = tuple[int, int, int]
"""The number of a mask, a row and a column."""
MaskMonomial = tuple[tuple[MaskEntry, int], ...]
"""A product of powers of mask entries."""


@dataclass(frozen=True)
class KnownBatch(Law):
    """The mask of one batch of a shuffled epoch, given its rows."""

    size: int
    rows: frozenset[int]
    weight: sp.Rational

    independent = True

    @property
    def shape(self) -> tuple[int, int]:
        return self.size, self.size

    def moment(self, powers: Powers) -> sp.Expr:
        return self.weight ** sum(powers.values()) if all(i in self.rows for i, _ in powers) else sp.S.Zero

    def sample(self, rng: np.random.Generator, runs: int) -> Floats:
        return np.tile(float(self.weight) * np.isin(np.arange(self.size), list(self.rows)), (runs, 1))

    def as_finite(self) -> Finite:
        return Finite([sp.diag(*(self.weight if i in self.rows else 0 for i in range(self.size)))])


def monomial_moments(laws: Sequence[Law], monomials: list[MaskMonomial]) -> tuple[Matrix, Matrix]:
    """Return the means of the monomials, as a column, and their covariance matrix. Monomial 0 must be 1."""
    joint = Matrix.whole(np.ones((len(monomials), len(monomials)), dtype=int))
    for number, law in enumerate(laws):
        # Different masks are independent, and far fewer monomials differ within one mask.
        parts = [tuple(factor for factor in monomial if factor[0][0] == number) for monomial in monomials]
        distinct = {part: place for place, part in enumerate(dict.fromkeys(parts))}
        places = [distinct[part] for part in parts]
        joint *= _joint_moments(law, list(distinct))[np.ix_(places, places)]
    means = joint[:, :1]
    return means, joint - means * means.T


def _joint_moments(law: Law, monomials: list[MaskMonomial]) -> Matrix:
    """Return E[m m'] for all pairs of monomials in one mask."""
    values: dict[sp.Expr, int] = {}

    @cache
    def moment(monomial: MaskMonomial) -> int:
        value = law.moment({(i, j): power for (_, i, j), power in monomial}) if monomial else 1
        return values.setdefault(exact_number(value, f"A moment of {type(law).__name__}"), len(values))

    size = len(monomials)
    pairs = _overlapping(monomials) if law.independent else combinations_with_replacement(range(size), 2)
    means, table = [moment(monomial) for monomial in monomials], np.full((size, size), -1)
    multiply = _binary_product if law.binary else _product
    for i, j in pairs:
        table[i, j] = table[j, i] = moment(multiply(monomials[i], monomials[j]))
    moments = Matrix.of(list(values)).T
    unrelated, related = moments[:, means].T * moments[:, means], moments.like(moments.top[0][table])
    both = Matrix.stack([unrelated, related])
    return both.like(np.where(table < 0, both.top[:size], both.top[size:]))


def _overlapping(monomials: list[MaskMonomial]) -> set[tuple[int, int]]:
    users = defaultdict(list)
    for place, monomial in enumerate(monomials):
        for entry, _ in monomial:
            users[entry].append(place)
    return {pair for places in users.values() for pair in combinations_with_replacement(places, 2)}


def _binary_product(left: MaskMonomial, right: MaskMonomial) -> MaskMonomial:
    return tuple(sorted({*left, *right}))


def _product(left: MaskMonomial, right: MaskMonomial) -> MaskMonomial:
    powers = dict(left)
    for entry, power in right:
        powers[entry] = powers.get(entry, 0) + power
    return tuple(sorted(powers.items()))
