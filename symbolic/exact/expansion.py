"""One step as a sum of fixed matrices, each times a product of mask entries or the indicator of one draw."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import compress

import numpy as np
import sympy as sp

from symbolic.model import Law, NoExactAnswerError, Scheme, Shuffle, TracedStep
from symbolic.model.laws import check_independent_steps
from symbolic.model.outcomes import MaskValue, joint_outcomes
from symbolic.model.stages import needs_outcomes, stages

from .evaluation import ExactEvaluator
from .inputs import ExactInputs
from .limits import (
    MAX_MASK_ENTRIES,
    MAX_MASK_PRODUCTS,
    MAX_OUTCOMES,
    MAX_STAGED_STATE,
    MAX_STATE,
    MAX_STEP_TERMS,
    check_count,
    check_work,
)
from .linalg.matrix import Matrix
from .linalg.products import objects
from .linalg.rings import Element, Ring, ring_of
from .mask_moments import KnownBatch, MaskEntry, MaskMonomial, monomial_moments
from .templates import template
from .transition import RandomAffineMap, Transition


class ExpandedStep:
    """One step of a scheme on the data of `inputs`, ready for expectations to be taken."""

    def __init__(self, inputs: ExactInputs, scheme: Scheme, alpha: sp.Expr) -> None:
        step, numbers = template(scheme, inputs.trace)
        self.laws, self.size = list(step.masks.values()), _size(step)
        check_count(self.size, MAX_STATE, "entries in the state")
        check_independent_steps(self.laws)
        parts = stages(step)
        parts = parts if _size(parts[0]) <= MAX_STAGED_STATE else [step]
        values = {step.X: inputs.X} | {
            symbol: Matrix.of(value) for symbol, value in {step.alpha: alpha, **numbers}.items()
        }
        self._inputs = inputs
        self._stages = [
            (_ByOutcomes if needs_outcomes(part) else _ByMonomials)(_Stage(part, values, inputs, type(scheme).__name__))
            for part in parts
        ]

    def transition(self, batch: KnownBatch | None = None) -> Transition:
        """Return what the step does to the moments. Under shuffling its `batch` must be given."""
        first, *later = (Transition.of(stage.random_map(batch), self._inputs) for stage in self._stages)
        if not later:
            return first
        whole = reduce(lambda so_far, stage: so_far.then(stage).reduced(), later, first.from_leading(self.size))
        return whole.to_leading(self.size).reduced()


@dataclass(frozen=True)
class _Stage:
    """A traced step, or one stage of it, with the values of X and of the numbers in it."""

    step: TracedStep
    values: Mapping[sp.Basic, Matrix]
    inputs: ExactInputs
    rule_name: str

    def unknowns(self, entries: list[MaskEntry]) -> _Unknowns:
        return _Unknowns(entries, _size(self.step), self.inputs, list(self.values.values()))

    def collected(self, unknowns: _Unknowns, masks: Iterable[Matrix]) -> tuple[list[MaskMonomial], Matrix]:
        """Return the monomials in the next state and their matrices [M N], with these values of the masks."""
        step, start = self.step, 0
        values = {**self.values, step.y: self.inputs.response @ unknowns.sources}
        values |= zip(step.masks, masks, strict=True)
        for part in step.state:
            values[part] = unknowns.state[start : (start := start + int(part.rows))]
        updated = Matrix.stack(list(map(ExactEvaluator(values), step.updated)))
        return unknowns.collect(updated, list(step.masks.values()), self.rule_name)

    def laws(self, shuffled: Law | None) -> list[Law]:
        return [shuffled if shuffled and isinstance(law, Shuffle) else law for law in self.step.masks.values()]


class _ByMonomials:
    """A stage that is a polynomial in its masks: the sum of each monomial times a matrix. Monomial 0 is 1."""

    def __init__(self, stage: _Stage) -> None:
        self._stage, laws = stage, stage.laws(None)
        random_entries = sum(law.shape[0] * (1 if law.diagonal else law.shape[1]) for law in laws)
        check_count(random_entries, MAX_MASK_ENTRIES, "random entries in the masks")
        terms = random_entries * _size(stage.step) ** 2
        check_count(terms, MAX_STEP_TERMS, "terms in a step (mask entries × entries of the state²)")
        unknowns = stage.unknowns([(number, i, j) for number, law in enumerate(laws) for i, j in _places(law)])
        self._monomials, self._matrices = stage.collected(unknowns, map(unknowns.mask, range(len(laws)), laws))

    def random_map(self, batch: KnownBatch | None) -> RandomAffineMap:
        means, covariance = monomial_moments(self._stage.laws(batch), self._monomials)
        # Centred monomials have a sparse Gram matrix: 1 for the constant, and their covariances.
        terms = Matrix.stack([means.T @ self._matrices, self._matrices[1:]])
        gram = Matrix.stack([Matrix.identity(terms.rows)[:1], covariance[1:]])
        return RandomAffineMap(terms, gram, _size(self._stage.step))


class _ByOutcomes:
    """A stage that is any function of masks with few values: one matrix for each draw."""

    def __init__(self, stage: _Stage) -> None:
        self._stage, self._unknowns = stage, stage.unknowns([])
        is_shuffled = any(isinstance(law, Shuffle) for law in stage.laws(None))
        self._map = None if is_shuffled else self._summed(stage.laws(None))

    def random_map(self, batch: KnownBatch | None) -> RandomAffineMap:
        return self._map or self._summed(self._stage.laws(batch and batch.as_finite()))

    def _summed(self, laws: list[Law]) -> RandomAffineMap:
        stage, size = self._stage, _size(self._stage.step)
        outcomes = joint_outcomes(laws, MAX_OUTCOMES, stage.rule_name)
        entries = sum(law.shape[0] * law.shape[1] for law in laws) * (size + self._unknowns.width)
        check_work(len(outcomes) * entries * 100, "a sum over the draws of the masks")
        matrices = Matrix.stack(
            [stage.collected(self._unknowns, map(_explicit, laws, draw))[1] for _, draw in outcomes]
        )
        check_work(matrices.top.size * size**2 * (matrices.bits / 64) ** 1.5, "a sum over the draws of the masks")
        chances = Matrix.of([0, *(chance for chance, _ in outcomes)])
        return RandomAffineMap(Matrix.stack([chances[1:].T @ matrices, matrices]), chances, size)


def expand_start(inputs: ExactInputs, scheme: Scheme) -> Matrix:
    """Return the matrix R for which the first state of `scheme` is R w."""
    step = template(scheme, inputs.trace)[0]
    if all(part == step.beta0 or isinstance(part, sp.ZeroMatrix) for part in step.initial):
        width = inputs.start.columns
        parts = [inputs.start if part == step.beta0 else Matrix.zeros(int(part.rows), width) for part in step.initial]
        return Matrix.stack(parts)
    unknowns = _Unknowns([], 0, inputs, [inputs.start])
    first = Matrix.stack(list(map(ExactEvaluator({step.beta0: inputs.start @ unknowns.sources}), step.initial)))
    return unknowns.collect(first, [], type(scheme).__name__)[1].reshape(first.rows, -1)


def _size(step: TracedStep) -> int:
    return sum(int(part.rows) for part in step.state)


def _explicit(law: Law, value: MaskValue) -> Matrix:
    entries = Matrix.of([0, *value.values()])
    places = np.zeros(law.shape, dtype=int)
    for number, entry in enumerate(value, 1):
        places[entry] = number
    return entries.like(entries.top[places, 0])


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

    def _column(self, elements: tuple[Element, ...]) -> Matrix:
        return Matrix(objects(elements, (len(elements), 1)), self.ring.one, self.ring)

    def mask(self, number: int, law: Law) -> Matrix:
        """Return a mask with an unknown in each place that can be nonzero."""
        top = objects([self.ring.zero] * (law.shape[0] * law.shape[1]), law.shape)
        for (owner, i, j), generator in zip(self.entries, self._generators, strict=False):
            if owner == number:
                top[i, j] = generator
        return Matrix(top, self.ring.one, self.ring)

    def collect(self, column: Matrix, laws: list[Law], rule_name: str) -> tuple[list[MaskMonomial], Matrix]:
        """Split a column that is affine in the state and w by the monomials in mask entries."""
        column = column.to(ring_of(tuple(self.ring.places | column.ring.places)))  # The unknowns come first.
        data = ring_of(column.ring.generators[self.count :])
        masked = len(self.entries)
        numbers: dict[MaskMonomial, int] = {(): 0}
        found: dict[tuple[int, int, int | None], dict[tuple[int, ...], Element]] = defaultdict(lambda: defaultdict(int))
        for row, polynomial in enumerate(column.top.flat):
            for powers, factor in _terms(polynomial, column.ring):
                monomial = tuple(
                    (entry, 1 if laws[entry[0]].binary else int(power))
                    for entry, power in compress(zip(self.entries, powers, strict=False), powers)
                )
                place = self._place(powers[masked : self.count])
                if place is None:
                    raise NoExactAnswerError(
                        f"The rule of {rule_name} is not affine in the state and the noise, "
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


def _terms(element: Element, ring: Ring) -> list[tuple[tuple[int, ...], Element]]:
    return list(element.terms()) if ring.generators else [((), element)]
