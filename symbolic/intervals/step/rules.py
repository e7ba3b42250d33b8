"""The steps of one problem as random matrices on z = (state, w)."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import sympy as sp
from flint import fmpq

from symbolic.intervals.balls import ONE, Real, Values, from_sympy
from symbolic.intervals.linalg import matrices
from symbolic.intervals.linalg.matrices import Reals
from symbolic.intervals.linalg.tensors import SparseArray
from symbolic.intervals.problem import IntervalProblem, ValuedScheme, holds_symbols, symbols_for_balls
from symbolic.intervals.work import CALL, WorkBudget
from symbolic.model import (
    NoExactAnswerError,
    Shuffle,
    StepTracer,
    TracedStep,
    exact_number,
    is_built_in,
    settings,
    with_settings,
)
from symbolic.model.laws import check_independent_steps
from symbolic.model.outcomes import joint_outcomes, outcome_count
from symbolic.model.stages import needs_outcomes

from .averaging import MaskAverager
from .operators import RandomStep, evaluated
from .random_matrices import RandomAlgebra, RandomMatrix, fixed
from .reading import RuleReader, drawn, linear_in_z, selection

Batch = tuple[tuple[int, ...], sp.Rational] | None
"""The rows of a shuffled batch and their weight, or None where nothing is shuffled."""
UsedRows = tuple[int, ...]
"""How many rows of each kind an epoch has used."""

MOST_OUTCOMES = 1024


class Sources:
    """The response and the start as matrices times w = (1, noise, beta_0 - E[beta_0]), less the fixed parts."""

    def __init__(self, problem: IntervalProblem) -> None:
        n, d = problem.X.shape
        sigma, covariance = problem.sigma, problem.start_covariance
        noises, starts = 0 if sigma is None or sigma == 0 else n, 0 if covariance is None else d
        self.count = 1 + noises + starts
        self.response, self.start = matrices.zeros(n, self.count), matrices.zeros(d, self.count)
        self.spread = matrices.identity(self.count)
        """E[w w^T]."""
        self.response[:, 0] = problem.response if sigma is None else matrices.product(problem.X, problem.response)
        self.start[:, 0] = problem.beta0
        for place in range(noises):
            self.response[place, 1 + place], self.spread[1 + place, 1 + place] = ONE, sigma and sigma * sigma
        if covariance is not None:
            self.start[:, -d:], self.spread[-d:, -d:] = matrices.identity(d), covariance

    def outer(self, left: Reals, right: Reals) -> Reals:
        """Return E[(left w) (right w)^T]."""
        return matrices.product(left, matrices.product(self.spread, right.T))


@dataclass(eq=False)
class RuleOnData:
    """One formula of a step with the laws of its masks, for all values of the symbols that are mere factors in it."""

    traced: TracedStep
    scheme: ValuedScheme
    values: Values
    design: RuleCache
    filled_in: set[sp.Basic] = field(default_factory=set)
    """The symbols whose values are part of its arrays."""
    _steps: dict[Hashable, RandomStep] = field(default_factory=dict)

    @cached_property
    def state_size(self) -> int:
        return sum(int(part.rows) for part in self.traced.state)

    @cached_property
    def shuffle(self) -> tuple[sp.MatrixSymbol, Shuffle] | None:
        """The mask that goes through the rows in epochs, if there is one."""
        shuffles = [(mask, law) for mask, law in self.traced.masks.items() if isinstance(law, Shuffle)]
        if len(shuffles) > 1:
            raise NoExactAnswerError("Exact moments can follow only one shuffled mask.")
        return shuffles[0] if shuffles else None

    @cached_property
    def batches(self) -> list[tuple[int, sp.Rational]]:
        """The length and the weight of each batch of an epoch, or one empty batch."""
        return self.shuffle[1].batches if self.shuffle else [(0, sp.S.One)]

    @cached_property
    def row_kinds(self) -> list[list[int]]:
        """The places of the shuffled mask, in groups that are interchangeable: under a built-in scheme, equal rows."""
        design, groups = self.design, defaultdict(list)
        for row in range(self.shuffle[1].size if self.shuffle else 0):
            data = (
                np.concatenate([design.X[row], design.sources.response[row]])
                if is_built_in(self.scheme.scheme)
                else None
            )
            groups[row if data is None or not matrices.is_rational(data) else str(data.tolist())].append(row)
        return list(groups.values())

    def next_batches(self, used: UsedRows, position: int) -> Iterator[tuple[fmpq, Batch, UsedRows]]:
        """Yield each kind of batch at a position in the epoch, after its probability and before the rows then used."""
        if not self.shuffle:
            yield ONE, None, ()
            return
        (length, weight), kinds = self.batches[position], self.row_kinds
        used = used or (0,) * len(kinds)
        left = [len(rows) - taken for rows, taken in zip(kinds, used, strict=True)]
        choices, is_last = math.comb(sum(left), length), position + 1 == len(self.batches)
        for taken in _splits(length, left):
            rows = tuple(row for own, count in zip(kinds, taken, strict=True) for row in own[:count])
            after = () if is_last else tuple(map(sum, zip(used, taken, strict=True)))
            yield fmpq(math.prod(map(math.comb, left, taken)), choices), (rows, weight), after

    def all_batches(self) -> Iterator[Batch]:
        """Yield each kind of batch that an epoch may hold."""
        for position in {self.batches.index(batch) for batch in self.batches}:
            yield from (batch for _, batch, _ in self.next_batches((), position))

    def outcome_count(self) -> float:
        """Return how many draws the masks have, other than the shuffled one."""
        return outcome_count(law for law in self.traced.masks.values() if not isinstance(law, Shuffle))

    def step(self, batch: Batch = None, by_outcomes: bool = False) -> RandomStep:
        """Return the step on (state, w). With `by_outcomes` each draw of the masks is a branch, which holds no mask."""
        key = batch, by_outcomes
        if key not in self._steps:
            design, size = self.design, self.state_size + self.design.sources.count
            laws = {mask: law for mask, law in self.traced.masks.items() if not isinstance(law, Shuffle)}
            masks = {mask: drawn(mask, law.diagonal) for mask, law in laws.items()}
            if self.shuffle and batch:
                masks[self.shuffle[0]] = self._mask(self.shuffle[0], {(row, row): batch[1] for row in batch[0]})
            draws: list[tuple[sp.Expr, dict[sp.MatrixSymbol, RandomMatrix]]] = [(sp.S.One, {})]
            if by_outcomes or needs_outcomes(self.traced):
                outcomes = joint_outcomes(list(laws.values()), MOST_OUTCOMES, type(self.scheme.scheme).__name__)
                draws = [
                    (chance, dict(zip(laws, map(self._mask, laws, draw), strict=True))) for chance, draw in outcomes
                ]
            branches = [(chance, self._matrix(masks | draw, size)) for chance, draw in draws]
            averagers = {
                mask: MaskAverager(law, self._exact, self._number, design.budget) for mask, law in laws.items()
            }
            self._steps[key] = RandomStep(branches, averagers, size, design.budget)
        return self._steps[key]

    def start(self) -> Reals:
        """Return the matrix that takes w to the first state."""
        count, size = self.design.sources.count, max(self.state_size, self.design.sources.count)
        start = SparseArray.of(self.design.sources.start)
        given = {self.traced.beta0: linear_in_z(replace(start, shape=(start.shape[0], size)))}
        matrix = RuleReader(given, self.values, self.design.algebra).stacked(self.traced.initial, size, 0)
        mean = RandomStep([(sp.S.One, matrix)], {}, size, self.design.budget).mean
        return evaluated(mean, (size, size), self.values, self.design.budget).dense()[: self.state_size, :count]

    def _exact(self, moment: object) -> sp.Expr:
        return exact_number(moment, "A moment of a mask").xreplace(self.scheme.rounded)

    def _number(self, formula: sp.Expr) -> Real:
        self.filled_in |= formula.free_symbols
        return from_sympy(formula, self.values)

    def _mask(self, mask: sp.MatrixSymbol, entries: Mapping[tuple[int, int], sp.Expr]) -> RandomMatrix:
        values = np.array([self._number(sp.S(entry)) for entry in entries.values()], dtype=object)
        places = np.array(list(entries), np.intp).reshape(-1, 2).T
        return fixed(SparseArray.summing((int(mask.rows), int(mask.cols)), places, values))

    def _matrix(self, masks: Mapping[sp.MatrixSymbol, RandomMatrix], size: int) -> RandomMatrix:
        design, traced, first = self.design, self.traced, self.state_size
        response = design.response
        shifted = SparseArray((response.shape[0], size), response.places + np.array([[0], [first]]), response.values)
        given, start = {traced.X: design.fixed_X, traced.y: linear_in_z(shifted), **masks}, 0
        for part in traced.state:
            given[part] = linear_in_z(selection(range(start, start := start + int(part.rows)), size))
        reader = RuleReader(given, self.values, design.algebra)
        stepped = reader.stacked(traced.updated, size, first)
        self.filled_in |= reader.filled_in
        return design.algebra.sum(stepped, fixed(SparseArray.ones((size, size), *[np.arange(first, size)] * 2)))


def _splits(total: int, most: list[int]) -> Iterator[tuple[int, ...]]:
    """Yield the ways to take `total` things from heaps of these sizes."""
    if total == 1:
        yield from (tuple(int(at == heap) for at in range(len(most))) for heap, size in enumerate(most) if size)
    elif len(most) == 1:
        yield (total,)
    else:
        for first in range(max(0, total - sum(most[1:])), min(total, most[0]) + 1):
            yield from ((first, *rest) for rest in _splits(total - first, most[1:]))


class RuleCache:
    """Turns the schemes of one problem into rules on its data, each once."""

    def __init__(self, problem: IntervalProblem, budget: WorkBudget) -> None:
        budget.spend(3 * problem.X.size + len(problem.X) ** 2 * (problem.sigma is not None))
        self.X, self.sources, self.budget, self.algebra = problem.X, Sources(problem), budget, RandomAlgebra(budget)
        self.fixed_X, self.response = fixed(problem.X), SparseArray.of(self.sources.response)
        self._tracer = StepTracer(*problem.X.shape)
        self._traced: dict[int, tuple[object, TracedStep]] = {}
        self._rules: dict[Hashable, list[RuleOnData]] = defaultdict(list)

    def rule(self, scheme: ValuedScheme, alpha: Real) -> tuple[RuleOnData, Values]:
        """Return the rule of a scheme, and the values of its symbols."""
        if id(scheme.scheme) not in self._traced:
            self.budget.spend(200 * CALL)
            with symbols_for_balls(scheme.scheme, bool(scheme.values)):
                traced = self._tracer(scheme.scheme)
            check_independent_steps(traced.masks.values())
            if scheme.rounded:
                laws = (with_settings(law, scheme.with_symbols) for law in traced.masks.values())
                initial, updated = (
                    sp.Tuple(*parts).xreplace(scheme.rounded).args for parts in (traced.initial, traced.updated)
                )
                traced = replace(traced, initial=initial, updated=updated).under(laws)
            # The scheme is kept, so that no other gets its id.
            known = next((other for _, other in self._traced.values() if other.key == traced.key), traced)
            self._traced[id(scheme.scheme)] = scheme.scheme, known
        traced = self._traced[id(scheme.scheme)][1]
        values, alike = {**scheme.values, traced.alpha: alpha}, self._rules[traced]
        for rule in alike[-1:]:
            if all(values[symbol] is rule.values[symbol] for symbol in rule.filled_in):
                return rule, values
        alike.append(rule := RuleOnData(traced, scheme, values, self))
        # Only reading a step shows which values it has to fill in.
        step = rule.step(next(rule.all_batches()))
        if any(
            not law.is_alike and any(map(holds_symbols, settings(traced.masks[mask])))
            for mask, law in step.laws.items()
        ):
            rule.filled_in |= scheme.values.keys()
        return rule, values
