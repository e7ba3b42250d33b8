"""The mean of a product of mask entries whose indices are summed over, from the moments of the mask's law.

Such a mean depends on which of the indices are equal. It is written as a sum over the ways to tie some of them
together, with no condition that the others differ, so that each term is a plain contraction.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import sympy as sp
from sympy.utilities.iterables import multiset_partitions

from symbolic.intervals.balls import Real
from symbolic.intervals.linalg.tensors import IndexedArray, SparseArray, SumIndex
from symbolic.intervals.work import CALL, WorkBudget
from symbolic.model import Bernoulli, BernoulliEntries, Law, Multinomial, Normal, Numbers, OneOf, Subset
from symbolic.model.laws import Entry, Powers

SetPartition = tuple[tuple[int, ...], ...]
Slot = tuple[SumIndex, SumIndex]
"""The row and the column of one mask entry in a product."""

_MOMENT = 10 * CALL


@dataclass(frozen=True)
class TiedMoment:
    """A term of a mean: weight * factors, where the two indices of each pair are equal."""

    weight: sp.Expr
    ties: tuple[tuple[SumIndex, SumIndex], ...] = ()
    factors: tuple[IndexedArray, ...] = ()


@cache
def _partitions(items: tuple[int, ...]) -> list[SetPartition]:
    return [tuple(map(tuple, blocks)) for blocks in multiset_partitions(list(items))]


def _moebius(blocks: SetPartition) -> int:
    return int((-1) ** (len(blocks) - 1) * math.factorial(len(blocks) - 1))


class MaskAverager:
    """Takes means of products of the entries of one mask. `exact` reads a moment, and `number` gives its value."""

    def __init__(
        self, law: Law, exact: Callable[[object], sp.Expr], number: Callable[[sp.Expr], Real], budget: WorkBudget
    ) -> None:
        self._law, self._exact, self._number, self._budget = law, exact, number, budget
        self._arrays: dict[int, SparseArray] = {}
        self._weights: dict[tuple[int, ...], sp.Expr] = {}

    @property
    def is_alike(self) -> bool:
        """Whether the law treats all entries alike, so that its settings are mere factors of every mean."""
        is_listed = isinstance(getattr(self._law, "p", None), Numbers)
        return self._is(Subset, Multinomial, Normal) or (self._is(Bernoulli, BernoulliEntries) and not is_listed)

    def _is(self, *kinds: type[Law]) -> bool:
        # A subclass with moments of its own is another law.
        return any(type(self._law).moment is kind.moment for kind in kinds)

    def _moment(self, powers: Powers) -> sp.Expr:
        self._budget.spend(_MOMENT)
        return self._exact(self._law.moment(powers))

    def terms(self, slots: Sequence[Slot]) -> Iterator[TiedMoment]:
        """Yield terms whose sum is the mean of the product of these entries."""
        law, every = self._law, tuple(range(len(slots)))
        is_alike = self.is_alike
        if not (is_alike or law.independent or self._is(OneOf)):
            yield TiedMoment(sp.S.One, factors=(IndexedArray(self._joint(len(slots)), self._axes(slots)),))
            return
        self._budget.spend(int(sp.bell(len(slots))) * _MOMENT)
        for blocks in [(every,)] if self._is(OneOf) else _partitions(every):
            ties = tuple(
                pair for block in blocks for at in block[1:] for pair in zip(slots[block[0]], slots[at], strict=True)
            )
            if not is_alike:
                cumulants = (
                    IndexedArray(self._cumulants(len(block)), self._axes([slots[block[0]]])) for block in blocks
                )
                yield TiedMoment(sp.S.One, ties, tuple(cumulants))
            elif (weight := self._weight(tuple(sorted(map(len, blocks))))) != 0:
                yield TiedMoment(weight, ties)

    def _axes(self, slots: Sequence[Slot]) -> tuple[SumIndex, ...]:
        return tuple(index for slot in slots for index in slot[: 1 if self._law.diagonal else 2])

    def _entries(self) -> Iterator[Entry]:
        rows, columns = self._law.shape
        return ((i, i) for i in range(rows)) if self._law.diagonal else itertools.product(range(rows), range(columns))

    def _shape(self, count: int) -> tuple[int, ...]:
        return self._law.shape[: 1 if self._law.diagonal else 2] * count

    def _weight(self, lengths: tuple[int, ...]) -> sp.Expr:
        """Return the weight of tying blocks of these lengths, under a law that treats all entries alike."""
        if lengths not in self._weights:
            entries, total = list(itertools.islice(self._entries(), sum(lengths))), sp.S.Zero
            for finer in itertools.product(*(_partitions(tuple(range(length))) for length in lengths)):
                powers = [len(block) for blocks in finer for block in blocks]
                # More distinct entries than there are never occur, so any moment serves for them.
                if self._law.independent:
                    moment = sp.Mul(*(self._moment({entries[0]: power}) for power in powers))
                else:
                    moment = (
                        self._moment(dict(zip(entries, powers, strict=False))) if len(powers) <= len(entries) else 0
                    )
                total += math.prod(map(_moebius, finer)) * moment
            self._weights[lengths] = sp.expand(total)
        return self._weights[lengths]

    def _cumulants(self, order: int) -> SparseArray:
        """Return each entry's cumulant, or its plain moment if just one entry is drawn."""
        if order not in self._arrays:
            splits = _partitions(tuple(range(order)))[: 1 if self._is(OneOf) else None]
            found = []
            for entry in self._entries():
                moments = {power: self._number(self._moment({entry: power})) for power in range(1, order + 1)}
                found.append(
                    sum(_moebius(blocks) * math.prod(moments[len(one)] for one in blocks) for blocks in splits)
                )
            self._arrays[order] = SparseArray.of(np.array(found).reshape(self._shape(1)))
        return self._arrays[order]

    def _joint(self, count: int) -> SparseArray:
        """Return the moment of every choice of so many entries."""
        if count not in self._arrays:
            self._budget.spend(math.prod(self._shape(count)) * CALL)
            moment = cache(lambda entries: self._number(self._moment(Counter(entries))))
            found = [moment(tuple(sorted(entries))) for entries in itertools.product(self._entries(), repeat=count)]
            self._arrays[count] = SparseArray.of(np.array(found).reshape(self._shape(count)))
        return self._arrays[count]
