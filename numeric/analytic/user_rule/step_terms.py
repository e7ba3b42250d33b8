"""A traced step that is affine in its state, as terms in index notation. These hold in every arithmetic."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
import sympy as sp

from symbolic.model import TracedStep

from .averaging import covariance, expectation
from .networks import Expander, IndexedProduct

ONE = sp.MatrixSymbol("one", 1, 1)


class StepTerms:
    """Each term is linear in one of the `inputs`: a part of the state, the start, y over the noise, or ONE.

    It comes with the slice of the state that it adds to.
    """

    def __init__(self, step: TracedStep, name: str, y_is_given: bool) -> None:
        self.step, self.expand = step, Expander.of(step, name)
        ends = np.cumsum([0, *(int(part.rows) for part in step.state)])
        self.parts = {part: slice(first, last) for part, first, last in zip(step.state, ends, ends[1:], strict=False)}
        self.size = int(ends[-1])
        self.inputs = {*step.state, step.beta0, ONE} | (set() if y_is_given else {step.y})
        changes = [sp.MatAdd(new, sp.MatMul(-1, old)) for new, old in zip(step.updated, step.state, strict=True)]
        self.change, self.first = list(self._affine_terms(changes)), list(self._affine_terms(step.initial))
        self.mean = [(part, mean) for part, term in self.change for mean in expectation(term, step.masks)]

    def _affine_terms(self, columns: Sequence[sp.MatrixExpr]) -> Iterator[tuple[slice, IndexedProduct]]:
        for part, column in zip(self.parts.values(), columns, strict=True):
            for term in self.expand(column):
                count, spare = len(self.input_places(term)), 1 + max(term.indices)
                if count > 1:
                    raise self.expand.not_affine()
                factors = term.factors if count else (*term.factors, (ONE, (spare, spare)))
                yield part, replace(term, factors=factors, free=term.free[:1])

    def input_places(self, term: IndexedProduct) -> list[int]:
        return [place for place, (atom, _) in enumerate(term.factors) if atom in self.inputs]

    @cached_property
    def noise(self) -> list[tuple[slice, slice, IndexedProduct]]:
        """Half of the covariance of the step: the other half is its transpose."""
        return [
            (part, other_part, term if j < i else replace(term, coefficient=term.coefficient / 2))
            for i, (part, first) in enumerate(self.change)
            for j, (other_part, second) in enumerate(self.change[: i + 1])
            for term in covariance(first, second, self.step.masks)
        ]


terms_of = lru_cache(maxsize=4)(StepTerms)
"""The runs that check each other's digits share one traced step, and so its terms."""
