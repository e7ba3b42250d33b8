"""The mean of a term over its masks, as more terms: a law's moments tie indices together and weigh them."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np
import sympy as sp
from sympy.utilities.iterables import multiset_partitions

from numeric.analytic.linalg.arithmetic import Arithmetic
from numeric.analytic.linalg.arrays import Array
from symbolic import model
from symbolic.model import Law, LimitError, Numbers

from .networks import IndexedFactor, IndexedProduct, collected

MAX_COPIES = 8
_MAX_LISTED_MOMENTS = 10**5

Partition = tuple[tuple[int, ...], ...]
Ties = list[tuple[int, int]]
Places = Sequence[tuple[int, ...]]


@dataclass(frozen=True)
class Statistic:
    """The name of an array that describes the law of a mask, such as the second cumulant of each entry."""

    mask: sp.MatrixSymbol
    kind: Literal["cumulant", "power", "joint", "outcomes", "chances"]
    order: int = 0

    def value(self, law: Law, arithmetic: Arithmetic) -> Array:
        if self.kind == "cumulant":
            return _cumulant([_entry_moments(law, power, arithmetic) for power in range(1, self.order + 1)])
        if self.kind == "power" and isinstance(law, model.OneOf):
            return math.prod([arithmetic.array(law.weights)] * self.order) * arithmetic.array(law.probabilities)
        if self.kind == "outcomes" and isinstance(law, model.Finite):
            return np.array([arithmetic.array(outcome) for outcome in law.outcomes])
        if self.kind == "chances" and isinstance(law, model.Finite):
            return arithmetic.array(law.probabilities)
        listed = [law.moment(Counter(places)) for places in itertools.product(_entries(law), repeat=self.order)]
        return arithmetic.array(Numbers(listed, "moments", 1)).reshape(stored_shape(law) * self.order)


def stored_shape(law: Law) -> tuple[int, ...]:
    """Return the shape of the array that holds one draw: a diagonal mask is held as its diagonal."""
    return law.shape[:1] if law.diagonal else law.shape


def _entries(law: Law) -> Iterator[tuple[int, int]]:
    return ((place[0], place[-1]) for place in np.ndindex(stored_shape(law)))


def _entry_moments(law: Law, power: int, arithmetic: Arithmetic) -> Array:
    if type(law) is model.Bernoulli:
        return arithmetic.array(law.p)
    if type(law) is model.BernoulliEntries:
        return np.broadcast_to(arithmetic.array(law.p), law.shape)
    listed = [law.moment({entry: power}) for entry in _entries(law)]
    return arithmetic.array(Numbers(listed, "moments", 1)).reshape(stored_shape(law))


def _cumulant(moments: Sequence[Array]) -> Array:
    """Return the cumulant of the same order as the last of the first few moments."""
    cumulants: list[Array] = []
    for j, moment in enumerate(moments):
        cumulants.append(moment - sum(cumulants[i] * moments[j - 1 - i] * math.comb(j, i) for i in range(j)))
    return cumulants[-1]


@cache
def _partitions(count: int) -> list[Partition]:
    return [tuple(map(tuple, blocks)) for blocks in multiset_partitions(list(range(count)))]


def _moebius(splits: Sequence[Partition]) -> int:
    """Return the Möbius function between a partition and the finer one that splits its blocks in these ways."""
    return math.prod(int((-1) ** (len(split) - 1)) * math.factorial(len(split) - 1) for split in splits)


def _exchangeable_weight(law: Law, blocks: Partition) -> sp.Expr:
    """Return the weight of a partition's ties, by Möbius inversion of the moments over the finer partitions."""
    total = sp.S.Zero
    for splits in itertools.product(*(_partitions(len(block)) for block in blocks)):
        powers = [len(part) for split in splits for part in split]
        if len(powers) <= law.shape[0]:
            total += _moebius(splits) * law.moment({(i, i): power for i, power in enumerate(powers)})
    return total


def _expansions(
    mask: sp.MatrixSymbol, law: Law, places: Places, spare: int
) -> Iterator[tuple[sp.Expr, Ties, list[IndexedFactor]]]:
    """Write E[Π mask[place]] as a sum of a weight, ties among the places, and factors. `spare` is an unused index."""
    count, own = len(places), [place[: len(stored_shape(law))] for place in places]

    def tying(blocks: Partition, axes: slice = slice(None)) -> Ties:
        pairs = ((places[first][axes], places[other][axes]) for first, *rest in blocks for other in rest)
        return [tie for first, other in pairs for tie in zip(first, other, strict=True)]

    alike = type(law) in (model.Bernoulli, model.BernoulliEntries, model.Normal)
    if alike and not isinstance(getattr(law, "p", None), Numbers):
        moments = [law.moment({(0, 0): power}) for power in range(1, count + 1)]
        for blocks in _partitions(count):
            yield math.prod(_cumulant(moments[: len(block)]) for block in blocks), tying(blocks), []
    elif law.independent:
        for blocks in _partitions(count):
            yield 1, tying(blocks), [(Statistic(mask, "cumulant", len(block)), own[block[0]]) for block in blocks]
    elif type(law) in (model.Subset, model.Multinomial, model.Shuffle):
        for blocks in _partitions(count):
            yield _exchangeable_weight(law, blocks), tying(blocks), []
    elif type(law) is model.UnitRows:
        # The rows are independent, so each block of a partition is one row's cumulant, which ties columns in its turn.
        for blocks in _partitions(count):
            for splits in itertools.product(*(_partitions(len(block)) for block in blocks)):
                parts = [
                    [block[i] for i in part] for block, split in zip(blocks, splits, strict=True) for part in split
                ]
                weight = sp.Rational(_moebius(splits), law.columns ** len(parts))
                yield weight, tying(blocks, slice(1)) + tying(tuple(map(tuple, parts)), slice(1, 2)), []
    elif type(law) is model.OneOf:
        yield 1, tying((tuple(range(count)),)), [(Statistic(mask, "power", count), own[0])]
    elif type(law) is model.Finite:
        outcomes: list[IndexedFactor] = [(Statistic(mask, "outcomes"), (spare, *place)) for place in own]
        yield 1, [], [*outcomes, (Statistic(mask, "chances"), (spare,))]
    elif math.prod(stored_shape(law)) ** count <= _MAX_LISTED_MOMENTS:
        yield 1, [], [(Statistic(mask, "joint", count), tuple(itertools.chain(*own)))]
    else:
        raise LimitError(
            f"A law with dependent entries is asked for each of its moments, and {type(law).__name__} has more than "
            f"{_MAX_LISTED_MOMENTS:,} here. Use a built-in law or numeric.simulate."
        )


def expectation(term: IndexedProduct, laws: Mapping[sp.MatrixSymbol, Law]) -> list[IndexedProduct]:
    terms = [term]
    for mask, law in laws.items():
        terms = collected(averaged for term in terms for averaged in _over_one_mask(term, mask, law))
    return terms


def _over_one_mask(term: IndexedProduct, mask: sp.MatrixSymbol, law: Law) -> Iterator[IndexedProduct]:
    places = [at for atom, at in term.factors if atom == mask]
    if not places:
        yield term
        return
    if len(places) > MAX_COPIES:
        raise LimitError(f"A step may multiply a mask by itself {MAX_COPIES // 2} times at most. Use numeric.simulate.")
    others = tuple(factor for factor in term.factors if factor[0] != mask)
    for weight, ties, factors in _expansions(mask, law, places, 1 + max(term.indices)):
        yield IndexedProduct(term.coefficient * weight, (*others, *factors), term.free).tied(ties)


def covariance(
    first: IndexedProduct, second: IndexedProduct, laws: Mapping[sp.MatrixSymbol, Law]
) -> list[IndexedProduct]:
    """Return E[first second] − E[first] E[second]. Whatever cancels does so here, exactly."""
    if not {atom for atom, _ in first.factors} & {atom for atom, _ in second.factors} & laws.keys():
        return []
    apart = [a * b for a in expectation(first, laws) for b in expectation(second, laws)]
    return collected([*expectation(first * second, laws), *(replace(t, coefficient=-t.coefficient) for t in apart)])
