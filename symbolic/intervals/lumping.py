"""Entries of a moment that start equal and stay equal are one unknown, and those that stay zero are none.

That is what makes a large design with few distinct entries as cheap as a small one. The classes are guessed by steps
with random weights, and then every step is checked, in fractions, to keep them.
"""

from __future__ import annotations

import random
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from flint import fmpq

from symbolic.model import LimitError

from .balls import Real
from .linalg.matrices import Reals
from .linalg.tensors import Positions, SparseArray, matrix_product
from .step.operators import ByWeight, Order, RandomStep, mirrored

_FEW_ENTRIES = 40
"""So many are not worth lumping."""


@dataclass(frozen=True, eq=False)
class Lumping:
    """Classes of the entries of a vector, or of the upper triangle of a symmetric matrix."""

    order: Order
    size: int
    entries: Positions
    """Where each entry that may be nonzero stands, when the moment is flattened; rising."""
    classes: Positions
    is_complete: bool = False
    """Whether every entry is a class of its own, which any step keeps."""
    _maps: dict[RandomStep, ByWeight] = field(default_factory=dict)

    @classmethod
    def find(cls, start: SparseArray, steps: Sequence[RandomStep], kinds: Positions) -> Lumping:
        """Return the coarsest classes that the start and the steps keep. Rows of different `kinds` stay apart."""
        order: Order = 1 if len(start.shape) == 1 else 2
        size = start.shape[0]
        if size * (size + 1) // 2 <= _FEW_ENTRIES or (order == 1 and size <= _FEW_ENTRIES):
            entries = np.arange(size) if order == 1 else np.flatnonzero(np.triu(np.ones((size, size))))
            return cls(order, size, entries, np.arange(len(entries)), is_complete=True)
        rng, lumping = random.Random(0), cls(order, size, np.zeros(0, np.intp), np.zeros(0, np.intp))
        lumping = lumping._refined([start.where(start.places[0] <= start.places[-1])], kinds)
        while True:
            probe = lumping.spread(np.array([fmpq(rng.getrandbits(20) + 1) for _ in range(lumping.count)]))
            images = [image for step in steps for image in step.applied(order, as_list(probe)).values()]
            for step in steps[:1]:
                step.budget.spend(10 * sum(len(image.values) for image in images))
            finer = lumping._refined(images, kinds)
            if finer.count == lumping.count:
                return finer
            lumping = finer

    @property
    def count(self) -> int:
        return int(self.classes.max(initial=-1)) + 1

    @property
    def _shape(self) -> tuple[int, ...]:
        return (self.size,) * self.order

    @property
    def representatives(self) -> Positions:
        """Where one entry of each class stands: its row, and for a matrix its column."""
        return np.array(np.unravel_index(self.entries[np.unique(self.classes, return_index=True)[1]], self._shape))

    def _flat(self, array: SparseArray) -> Positions:
        return np.asarray(np.ravel_multi_index(tuple(array.places[: self.order]), self._shape))

    def _refined(self, arrays: Iterable[SparseArray], kinds: Positions) -> Lumping:
        marks: dict[int, list[Hashable]] = {
            at: [own] for at, own in zip(self.entries.tolist(), self.classes.tolist(), strict=True)
        }
        for number, array in enumerate(arrays):
            for at, value in zip(self._flat(array).tolist(), array.values, strict=True):
                marks.setdefault(at, [-1]).append((number, _mark(value, at)))
        entries, labels = np.array(sorted(marks), np.intp), dict[Hashable, int]()
        blocks = map(tuple, kinds[np.array(np.unravel_index(entries, self._shape))].T.tolist())
        classes = [
            labels.setdefault((*block, *marks[at]), len(labels))
            for at, block in zip(entries.tolist(), blocks, strict=True)
        ]
        return Lumping(self.order, self.size, entries, np.array(classes, np.intp))

    def lumped(self, moment: SparseArray) -> Reals:
        """Return the value of each class in a moment that keeps them."""
        values = dict(zip(self._flat(moment).tolist(), moment.values, strict=True))
        places = np.ravel_multi_index(tuple(self.representatives), self._shape).tolist()
        return np.array([values.get(at, fmpq(0)) for at in places], dtype=object)

    def spread(self, values: Reals) -> SparseArray:
        """Return the moment whose classes have these values."""
        upper = SparseArray(self._shape, np.array(np.unravel_index(self.entries, self._shape)), values[self.classes])
        return upper if self.order == 1 else mirrored(upper)

    def map_of(self, step: RandomStep) -> ByWeight:
        """Return the matrix of a step on the values of the classes."""
        if step not in self._maps:
            places = np.unravel_index(self.entries, self._shape)
            members = SparseArray.ones((*self._shape, self.count), *places, self.classes)
            images = step.applied(self.order, members if self.order == 1 else mirrored(members))
            self._maps[step] = {weight: self._checked(image, step) for weight, image in images.items()}
        return self._maps[step]

    def _checked(self, images: SparseArray, step: RandomStep) -> SparseArray:
        """Return the rows of the representatives, after checking that all other entries have the rows of theirs."""
        total = self.size**self.order
        flat = SparseArray((total, self.count), np.array([self._flat(images), images.places[-1]]), images.values)
        found = flat.block(np.ravel_multi_index(tuple(self.representatives), self._shape), np.arange(self.count))
        if self.is_complete:
            return found
        expected = matrix_product(SparseArray.ones(flat.shape, self.entries, self.classes), found, step.budget)
        alone = self.entries[np.bincount(self.classes)[self.classes] == 1]
        if np.array_equal(expected.places, flat.places):
            shared = ~np.isin(flat.places[0], alone)
            if np.all(expected.values[shared] == flat.values[shared]):
                return found
        raise LimitError("its design has less structure than it seemed to have")


def _mark(value: Real, place: int) -> Hashable:
    """Return what two values share only if they are certainly equal."""
    return str(value) if isinstance(value, fmpq) else place


def as_list(moment: SparseArray) -> SparseArray:
    """Return a moment as a list of one, along a last axis."""
    return SparseArray((*moment.shape, 1), np.vstack([moment.places, 0 * moment.places[:1]]), moment.values)
