"""The steps of a run on z = (state - its target, w), followed by the sum of the errors if the run averages them."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np
import sympy as sp

from symbolic.model import Averaged, GradientDescent, NoExactAnswerError, changes_with_k, snapshot

from .balls import ONE, ZERO, Values
from .linalg import matrices
from .linalg.matrices import Reals
from .linalg.tensors import Positions, SparseArray
from .problem import IntervalProblem, ValuedScheme
from .step.operators import RandomStep
from .step.random_matrices import RandomMatrix, fixed, scaled
from .step.reading import selection
from .step.rules import Batch, RuleCache, RuleOnData
from .step.target import FixedPoint, fixed_point
from .work import WorkBudget

Projection = Literal["resting", "unreached"] | None
"""What a step drops before and after: directions that no draw depends on, or those that the run never enters."""

_KEEPS_SUM = sp.Dummy("keeps_sum")
"""0 before a tail average starts, and 1 from then on."""


class CentredRun:
    """One problem's steps, measured from the target so that small errors keep their digits."""

    def __init__(self, problem: IntervalProblem, budget: WorkBudget) -> None:
        self.budget, self._rules = budget, RuleCache(problem, budget)
        self.sources, self.d = self._rules.sources, problem.X.shape[1]
        self.average_from: int | None = None
        if isinstance(scheme := problem.scheme, ValuedScheme) and type(scheme.scheme) is Averaged:
            self.average_from = scheme.scheme.start
            problem = replace(problem, scheme=replace(scheme, scheme=scheme.scheme.scheme))
        self.problem = problem
        self.is_constant = not problem.scheduled and not changes_with_k(problem.step(0)[0].scheme)
        self._at: dict[int, tuple[RuleOnData, Values]] = {}
        self._steps: dict[Hashable, RandomStep] = {}
        self._frames: dict[Projection, tuple[RandomMatrix, RandomMatrix]] = {}
        self.first = self.rule_at(0)[0]
        self.state_size = self.first.state_size
        self.size = self.state_size + self.sources.count

    def rule_at(self, k: int) -> tuple[RuleOnData, Values]:
        """Return the rule that leads from k to k + 1, and the values of its symbols."""
        step = 0 if self.is_constant else k
        if step not in self._at:
            scheme, alpha = self.problem.step(step)
            self._at[step] = self._rules.rule(scheme.at(step), alpha)
            if self._at[step][0].state_size != self._at[0][0].state_size:
                raise NoExactAnswerError(f"At k = {k} the scheme changes the size of its state.")
        rule, values = self._at[step]
        return rule, values if self.average_from is None else {
            **values,
            _KEEPS_SUM: ONE if k >= self.average_from else ZERO,
        }

    def constant_until(self, k: int) -> float:
        """Return the first step after k that may differ from it."""
        if not self.is_constant:
            return k + 1
        return self.average_from if self.average_from is not None and k < self.average_from else math.inf

    @cached_property
    def target(self) -> FixedPoint:
        """The target of the state. A scheme that is given as a function of k has none, so least squares stands in."""
        scheme, alpha = self.problem.scheme, self.problem.alpha
        steady = ValuedScheme(GradientDescent()) if callable(scheme) else scheme
        if steady.scheme.steady is not steady.scheme:
            steady = replace(steady, scheme=snapshot(steady.scheme.steady))
        found = fixed_point(*self._rules.rule(steady, ONE if callable(alpha) else alpha))
        if len(found.point) == self.state_size:
            return found
        return FixedPoint(
            np.vstack([found.point[: self.d], matrices.zeros(self.state_size - self.d, self.sources.count)])
        )

    def start(self, averaged: bool) -> Reals:
        """Return the matrix that takes w to the first z."""
        error = self.first.start() - self.target.point
        return np.vstack([error, matrices.identity(self.sources.count), error[: self.d * averaged]])

    def kinds(self, averaged: bool) -> Positions:
        """Return for each entry of z whether it belongs to the state (0), to w (1) or to the sum (2)."""
        return np.repeat(np.arange(3), [self.state_size, self.sources.count, self.d * averaged])

    def step(self, rule: RuleOnData, batch: Batch, averaged: bool = False, projected: Projection = None) -> RandomStep:
        """Return one step of a rule."""
        key = rule, batch, averaged, projected
        if key not in self._steps:
            step, algebra = rule.step(batch), self._rules.algebra
            outer, inner = self._frame(projected)
            branches = [(chance, algebra.product(outer, matrix, inner)) for chance, matrix in step.branches]
            if averaged:
                branches = [(chance, self._with_sum(matrix)) for chance, matrix in branches]
            self._steps[key] = RandomStep(branches, step.laws, self.size + self.d * averaged, self.budget)
        return self._steps[key]

    def _square(self, state: Reals, w: Reals | None = None) -> RandomMatrix:
        """Return the matrix on z that has these blocks in the rows of the state, and leaves w alone if it is given."""
        top = SparseArray.of(state if w is None else np.hstack([state, w]))
        rest = np.arange(self.state_size, self.state_size if w is None else self.size)
        shape = self.size, self.size
        return fixed(
            SparseArray.total(shape, [(ONE, replace(top, shape=shape)), (ONE, SparseArray.ones(shape, rest, rest))])
        )

    def _dropped(self, projected: Projection) -> Reals:
        """Return the projection onto what is dropped from the state."""
        resting, d = self.target.resting, self.d
        if projected is None or resting is None:
            return matrices.zeros(self.state_size, self.state_size)
        if projected == "resting" or self.state_size % d or not matrices.is_zero(resting[d:]).all():
            return resting
        # A velocity does not rest along the kernel of X, but it never gets there.
        return np.kron(matrices.identity(self.state_size // d), resting[:d, :d])

    def _frame(self, projected: Projection) -> tuple[RandomMatrix, RandomMatrix]:
        """Return what takes (state, w) to z, and back."""
        if projected not in self._frames:
            point, kept = self.target.point, matrices.identity(self.state_size) - self._dropped(projected)
            self._frames[projected] = self._square(kept, -matrices.product(kept, point)), self._square(kept, point)
        return self._frames[projected]

    def _with_sum(self, matrix: RandomMatrix) -> RandomMatrix:
        algebra, total = self._rules.algebra, self.size + self.d
        inner = fixed(selection(range(self.size), total))
        copied = SparseArray.ones((total, self.size), np.arange(total), np.arange(total) % self.size)
        kept = fixed(SparseArray.ones((total, total), *[np.arange(self.size, total)] * 2), _KEEPS_SUM)
        return algebra.sum(algebra.product(fixed(copied), matrix, inner), kept)

    def _matrices(self, rules: Iterable[RuleOnData]) -> Iterator[RandomMatrix]:
        steps = (self.step(rule, batch) for rule in rules for batch in rule.all_batches())
        return (matrix for step in steps for _, matrix in step.branches)

    def ignores_resting(self, rule: RuleOnData) -> bool:
        """Return whether every draw leaves the resting directions as they are."""
        algebra, resting = self._rules.algebra, self._square(self._dropped("resting"))
        moved = (algebra.product(matrix, resting) for matrix in self._matrices([rule]))
        return not any(algebra.sum(one, scaled(resting, -sp.S.One)) for one in moved)

    def is_confined(self, rules: Iterable[RuleOnData]) -> bool:
        """Return whether the run starts with no error along a kernel, and no draw of these rules gives it one."""
        if self.target.resting is None:
            return False
        dropped = self._dropped("unreached")
        if not matrices.is_zero(matrices.product(dropped, self.start(False)[: self.state_size])).all():
            return False
        outside = self._square(dropped)
        inside = self._square(matrices.identity(self.state_size) - dropped, matrices.zeros(*self.target.point.shape))
        return not any(self._rules.algebra.product(outside, matrix, inside) for matrix in self._matrices(rules))
