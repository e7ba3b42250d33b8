"""One step as a sum over products of mask entries, each with a fixed matrix."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import sympy as sp

from symbolic.model import Law, NoExactAnswerError, Scheme

from .evaluation import ExactEvaluator
from .inputs import ExactInputs
from .limits import MAX_MASK_ENTRIES, MAX_MASK_PRODUCTS, MAX_STATE, MAX_STEP_TERMS, check_count
from .linalg.matrix import Matrix
from .linalg.products import objects
from .linalg.rings import Ring, ring_of
from .templates import template

MaskEntry = tuple[int, int, int]
"""The number of a mask, a row and a column."""
MaskMonomial = tuple[tuple[MaskEntry, int], ...]
"""A product of powers of mask entries."""


@dataclass(frozen=True)
class Expansion:
    """The step state -> M state + N w, where [M N] is the sum of each monomial times its coefficients.

    Row i of `coefficients` is the matrix that belongs to monomial i, row after row. Monomial 0 is the number 1.
    """

    laws: list[Law]
    monomials: list[MaskMonomial]
    coefficients: Matrix
    size: int
    """The number of entries of the state."""


def expand_step(inputs: ExactInputs, scheme: Scheme, alpha: sp.Expr) -> Expansion:
    """Return one step of `scheme` on the data of `inputs`."""
    step, numbers = template(scheme, inputs.trace)
    laws, size = list(step.masks.values()), sum(int(part.rows) for part in step.state)
    check_count(size, MAX_STATE, "entries in the state")
    random_entries = sum(law.shape[0] * (1 if law.diagonal else law.shape[1]) for law in laws)
    check_count(random_entries, MAX_MASK_ENTRIES, "random entries in the masks")
    check_count(random_entries * size**2, MAX_STEP_TERMS, "terms in a step (mask entries × entries of the state²)")
    entries = [(number, i, j) for number, law in enumerate(laws) for i, j in _places(law)]
    values = {step.X: inputs.X} | {
        placeholder: Matrix.of(value) for placeholder, value in {step.alpha: alpha, **numbers}.items()
    }
    unknowns = _Unknowns(entries, size, inputs, list(values.values()))
    values[step.y] = inputs.response @ unknowns.sources
    for number, (mask, law) in enumerate(zip(step.masks, laws, strict=True)):
        values[mask] = unknowns.mask(number, law)
    start = 0
    for part in step.state:
        values[part] = unknowns.state[start : (start := start + int(part.rows))]
    updated = Matrix.stack(list(map(ExactEvaluator(values), step.updated)))
    return Expansion(laws, *unknowns.collect(updated, laws, scheme), size)


def expand_start(inputs: ExactInputs, scheme: Scheme) -> Matrix:
    """Return the matrix R for which the first state of `scheme` is R w."""
    step = template(scheme, inputs.trace)[0]
    if all(part == step.beta0 or isinstance(part, sp.ZeroMatrix) for part in step.initial):
        width = inputs.start.columns
        parts = [inputs.start if part == step.beta0 else Matrix.zeros(int(part.rows), width) for part in step.initial]
        return Matrix.stack(parts)
    unknowns = _Unknowns([], 0, inputs, [inputs.start])
    first = Matrix.stack(list(map(ExactEvaluator({step.beta0: inputs.start @ unknowns.sources}), step.initial)))
    return unknowns.collect(first, [], scheme)[1].reshape(first.rows, -1)


def _places(law: Law) -> list[tuple[int, int]]:
    rows, columns = law.shape
    return [(i, i) for i in range(rows)] if law.diagonal else [(i, j) for i in range(rows) for j in range(columns)]


class _Unknowns:
    """A generator for each mask entry, then for each entry of the state, then for each random entry of w."""

    def __init__(self, entries: list[MaskEntry], size: int, inputs: ExactInputs, data: list[Matrix]) -> None:
        self.entries, self.size, self.width = entries, size, size + inputs.response.columns
        self.count = len(entries) + self.width - 1
        self.ring = ring_of(tuple(range(self.count)))
        for matrix in [inputs.response, *data]:
            self.ring = self.ring.joined(matrix.ring)
        self._generators = self.ring.context.gens()[: self.count]
        self.state = self._column(self._generators[len(entries) : len(entries) + size])
        self.sources = self._column((self.ring.one, *self._generators[len(entries) + size :]))

    def _column(self, elements: tuple[Any, ...]) -> Matrix:
        return Matrix(objects(elements, (len(elements), 1)), self.ring.one, self.ring)

    def mask(self, number: int, law: Law) -> Matrix:
        """Return a mask with an unknown in each place that can be nonzero."""
        top = objects([self.ring.zero] * (law.shape[0] * law.shape[1]), law.shape)
        for (owner, i, j), generator in zip(self.entries, self._generators, strict=False):
            if owner == number:
                top[i, j] = generator
        return Matrix(top, self.ring.one, self.ring)

    def collect(self, column: Matrix, laws: list[Law], scheme: Scheme) -> tuple[list[MaskMonomial], Matrix]:
        """Split a column that is affine in the state and w by the monomials in mask entries."""
        column = column.to(ring_of(tuple(self.ring.places | column.ring.places)))  # The unknowns come first.
        data = ring_of(column.ring.generators[self.count :])
        masked = len(self.entries)
        numbers: dict[MaskMonomial, int] = {(): 0}
        found: dict[tuple[int, int, int | None], dict[Any, Any]] = defaultdict(lambda: defaultdict(int))
        for row, polynomial in enumerate(column.top.flat):
            for powers, factor in _terms(polynomial, column.ring):
                monomial = tuple(
                    (entry, 1 if laws[entry[0]].binary else int(power))
                    for entry, power in compress(zip(self.entries, powers, strict=False), powers)
                )
                place = self._place(powers[masked : self.count])
                if place is None:
                    raise NoExactAnswerError(
                        f"The rule of {type(scheme).__name__} is not affine in the state and the noise, "
                        "so it has no exact moments. Use numeric.simulate."
                    )
                found[numbers.setdefault(monomial, len(numbers)), row, place][powers[self.count :]] += factor
            check_count(len(numbers), MAX_MASK_PRODUCTS, "products of mask entries in one step")
        shape = (len(numbers), column.rows, self.width)
        top = np.empty(shape, dtype=object)
        top.fill(data.zero)
        for index, terms in found.items():
            top[index] = data.context.from_dict(terms) if data.generators else terms[()]
        [bottom] = data.adopt([column.bottom], column.ring)
        return list(numbers), Matrix(top.reshape(len(numbers), -1), bottom, data).reduced()

    def _place(self, powers: tuple[int, ...]) -> int | None:
        """Return the entry of (state, w) that a term is a multiple of, or None if it is not affine."""
        used = list(compress(range(len(powers)), powers))
        if not used:
            return self.size
        return used[0] + (used[0] >= self.size) if len(used) == 1 and powers[used[0]] == 1 else None


def _terms(element: Any, ring: Ring) -> Any:
    return element.terms() if ring.generators else [((), element)]
