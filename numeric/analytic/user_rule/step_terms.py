"""A traced step that is affine in its state, as terms in index notation. These hold in every arithmetic."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache

import numpy as np
import sympy as sp

from numeric.analytic.linalg.arithmetic import Arithmetic
from numeric.analytic.linalg.arrays import Array
from symbolic.model import Bernoulli, BernoulliEntries, Law, LimitError, Numbers, TracedStep, with_fields
from symbolic.model.laws import check_independent_steps
from symbolic.model.outcomes import MaskValue, joint_outcomes, outcome_count
from symbolic.model.stages import stages

from .averaging import covariance, expectation, stored_shape
from .networks import Expander, IndexedProduct

Probabilities = dict[sp.Dummy, sp.Expr]

ONE = sp.MatrixSymbol("one", 1, 1)
CHANCES = "the probability of each draw"
DRAW = 49
"""The index of the draws, which no term uses."""

MAX_OUTCOMES = 20_000
MAX_OUTCOME_ENTRIES = 2 * 10**7
"""The entries of one matrix, times the draws of the masks."""
_FEW_OUTCOMES = 5000
"""From three copies of a mask on, so many draws are summed more quickly than their moments are expanded."""
_SMALL_MASK = 10_000


@dataclass(frozen=True)
class Deviation:
    """For each draw of the masks, how far the matrix that multiplies `symbol` is from its mean."""

    symbol: sp.MatrixSymbol


class StepTerms:
    """The terms of a step's change, mean and covariance, each with the slice of the state that it adds to.

    Each term of the change is linear in one of the `inputs`: a part of the state, y over the noise, or ONE. A step that
    is no polynomial in its masks, or one of high degree, has `outcomes` to sum over in place of terms for its mean.
    """

    def __init__(self, step: TracedStep, name: str, y_is_given: bool) -> None:
        self.step, self.expand = step, Expander.of(step, name, y_is_given)
        ends = np.cumsum([0, *(int(part.rows) for part in step.state)])
        self.parts = {part: slice(first, last) for part, first, last in zip(step.state, ends, ends[1:], strict=False)}
        self.size = int(ends[-1])
        self.inputs = dict.fromkeys([*step.state, step.beta0, ONE, *([] if y_is_given else [step.y])])
        changes = [sp.MatAdd(new, sp.MatMul(-1, old)) for new, old in zip(step.updated, step.state, strict=True)]
        self.change, self.first = list(self._affine_terms(changes)), list(self._affine_terms(step.initial))
        self._name = name

    @cached_property
    def outcomes(self) -> list[tuple[sp.Expr, tuple[MaskValue, ...]]]:
        return joint_outcomes(list(self.step.masks.values()), MAX_OUTCOMES, self._name) if self.by_outcomes else []

    @cached_property
    def by_outcomes(self) -> bool:
        masks, terms = self.step.masks, [term for _, term in self.change]
        atoms = {atom for term in terms for atom, _ in term.factors if isinstance(atom, sp.Basic)}
        if any(atom.has(*masks) for atom in atoms - masks.keys()):
            return True
        copies = max((sum(atom == mask for atom, _ in term.factors) for term in terms for mask in masks), default=0)
        entries = self.size**2 + sum(math.prod(stored_shape(law)) for law in masks.values())
        return copies > 2 and outcome_count(masks.values()) <= min(_FEW_OUTCOMES, MAX_OUTCOME_ENTRIES / entries)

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

    def outcomes_of(self, mask: sp.MatrixSymbol, arithmetic: Arithmetic) -> Array:
        """Return the value of a mask in each draw: its diagonal, if it is diagonal."""
        number, shape = list(self.step.masks).index(mask), stored_shape(self.step.masks[mask])
        check_outcome_entries(len(self.outcomes) * math.prod(shape))
        places, distinct = np.zeros((len(self.outcomes), *shape), dtype=np.intp), {sp.S.Zero: 0}
        for outcome, (_, draw) in zip(places, self.outcomes, strict=True):
            for entry, value in draw[number].items():
                outcome[entry[: len(shape)]] = distinct.setdefault(value, len(distinct))
        values = Numbers(list(distinct), mask.name, 1)
        # Whole numbers are not perturbed, so that I − W has its zeros.
        is_whole = all(value.is_Integer and abs(value) < 2**53 for value in distinct)
        return (arithmetic.cast(values.floats) if is_whole else arithmetic.array(values))[places]

    @cached_property
    def is_proportional(self) -> bool:
        """Whether the change is alpha times something that does not depend on alpha."""
        alpha, terms = self.step.alpha, [term for _, term in self.change]
        atoms = [atom for term in terms for atom, _ in term.factors if isinstance(atom, sp.Basic)]
        return not any(part.has(alpha) for part in (*atoms, *(term.coefficient / alpha for term in terms)))

    @cached_property
    def mean(self) -> list[tuple[slice, IndexedProduct]]:
        return [(part, mean) for part, term in self.change for mean in expectation(term, self.step.masks)]

    @cached_property
    def noise(self) -> list[tuple[slice, slice, IndexedProduct]]:
        """Half of the covariance of the step: the other half is its transpose."""
        if self.outcomes:
            used = list(dict.fromkeys(term.factors[self.input_places(term)[0]][0] for _, term in self.change))
            pairs = [(a, b) for i, a in enumerate(used) for b in used[: i + 1]]
            return [(slice(None), slice(None), _product_of_deviations(a, b)) for a, b in pairs]
        return [
            (part, other_part, term if j < i else replace(term, coefficient=term.coefficient / 2))
            for i, (part, first) in enumerate(self.change)
            for j, (other_part, second) in enumerate(self.change[: i + 1])
            for term in covariance(first, second, self.step.masks)
        ]


def _product_of_deviations(a: sp.MatrixSymbol, b: sp.MatrixSymbol) -> IndexedProduct:
    factors = (CHANCES, (4,)), (Deviation(a), (4, 0, 2)), (Deviation(b), (4, 1, 3)), (a, (2, 5)), (b, (3, 6))
    return IndexedProduct(sp.S.Half if a == b else sp.S.One, factors, (0, 1))


def check_outcome_entries(entries: int) -> None:
    """Refuse a sum over the draws of the masks that needs too much memory."""
    if entries > MAX_OUTCOME_ENTRIES:
        raise LimitError(
            f"A matrix in the step has {entries:,} entries in all draws of the masks together, and the most is "
            f"{MAX_OUTCOME_ENTRIES:,}. Use numeric.simulate."
        )


def terms_of_stages(step: TracedStep, name: str, y_is_given: bool) -> tuple[list[StepTerms], Probabilities]:
    """Return the terms of each stage of a step, and the probabilities that their coefficients have symbols for.

    So the terms are shared by the runs that check each other's digits, and by the instances of a search.
    """
    laws = list(step.masks.values())
    check_independent_steps(laws)
    # A user's law may read anything, and a key of many probabilities takes long.
    if not all(type(law).__module__ == Law.__module__ and law.shape[0] < _SMALL_MASK for law in laws):
        return _terms_of_stages(_KeyedStep(step, step), name, y_is_given), {}
    symbols: dict[sp.Expr, sp.Dummy] = {}
    for place, law in enumerate(laws):
        if isinstance(law, Bernoulli | BernoulliEntries) and isinstance(law.p, sp.Expr):
            laws[place] = with_fields(law, p=symbols.setdefault(law.p, _probability(len(symbols))))
    general = step.under(laws)
    terms = _terms_of_stages(_KeyedStep(general.key, general), name, y_is_given)
    if any(stage.by_outcomes for stage in terms):
        return _terms_of_stages(_KeyedStep(step.key, step), name, y_is_given), {}
    return terms, {symbol: p for p, symbol in symbols.items()}


@cache
def _probability(number: int) -> sp.Dummy:
    return sp.Dummy(f"p_{number}")


@dataclass(frozen=True)
class _KeyedStep:
    key: Hashable
    step: TracedStep = field(compare=False)


@lru_cache(maxsize=64)
def _terms_of_stages(keyed: _KeyedStep, name: str, y_is_given: bool) -> list[StepTerms]:
    return [StepTerms(stage, name, y_is_given) for stage in stages(keyed.step)]
