"""The system of any rule that is affine in its state, from its traced step and the laws of its masks."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from functools import cache

import numpy as np
import sympy as sp

from numeric.analytic.linalg.arithmetic import Arithmetic
from numeric.analytic.linalg.arrays import Array, Scalar, dot, plus_transpose
from numeric.analytic.linalg.design import Design
from numeric.analytic.step.inputs import Inputs
from numeric.analytic.step.system import System
from symbolic.model import LinearModel, Problem, Scheme

from .contraction import FactorValues, Operand
from .networks import IndexedFactor, IndexedProduct
from .step_terms import ONE, terms_of

_STACK, _ALONG = 50, 51  # Indices that no term uses.


class TracedRule:
    """The terms of a step, with the numbers of one problem in one arithmetic."""

    def __init__(
        self, arithmetic: Arithmetic, design: Design, X: Callable[[int], Array], problem: Problem, scheme: Scheme
    ):
        self.arithmetic, self.design = arithmetic, design
        self.step = step = problem.trace(scheme)
        self.terms = terms_of(step, type(scheme).__name__, not isinstance(problem.y, LinearModel))
        self.size = self.terms.size
        self._given: dict[Hashable, Array] = {step.X: np.vstack([X(block) for block in design.blocks])}
        if not isinstance(problem.y, LinearModel):
            self._given[step.y] = arithmetic.array(problem.y)[:, None]

    def _values(self, alpha: Scalar) -> FactorValues:
        return FactorValues(self.arithmetic, self.step, self.terms.expand, self._given, alpha)

    def _linear_maps(self, terms: list[tuple[slice, IndexedProduct]], alpha: Scalar) -> dict[sp.MatrixSymbol, Array]:
        """Return the matrix that each input is multiplied by."""
        values = self._values(alpha)
        maps = {symbol: self.arithmetic.zeros(self.size, int(symbol.rows)) for symbol in self.terms.inputs}
        for part, term in terms:
            [place] = self.terms.input_places(term)
            symbol, at = term.factors[place]
            ones = self.arithmetic.cast(np.ones(len(maps[symbol].T)))
            operands = [*values.operands(term, [place]), (ones, at[:1])]
            maps[symbol][part] += values.contract(term, operands, (*term.free, at[0]))
        return maps

    def mean_step(self, alpha: Scalar) -> MeanStep:
        maps = self._linear_maps(self.terms.mean, alpha)
        delta = np.hstack([maps[part] for part in self.terms.parts])
        return MeanStep(delta, maps.get(self.step.y), maps[ONE], self.design)

    def first_state(self, inputs: Inputs) -> Array:
        maps = self._linear_maps(self.terms.first, self.arithmetic.one)
        return dot(maps[self.step.beta0], inputs.start) + inputs.padded(maps[ONE])

    def system(self, alpha: Scalar, data: Callable[[], tuple[Inputs, Array]], drifts: bool) -> System:
        """Return the step of z = state − centre, where `data` gives the inputs and the centre."""
        mean, values = self.mean_step(alpha), self._values(alpha)
        drift = dot(mean.delta, data()[1]) + mean.forcing(data()[0]) if drifts else None
        known = cache(lambda term: values.operands(term, self.terms.input_places(term)))

        def noise(joint: Array) -> Array:
            stack = joint.reshape(-1, *joint.shape[-2:])
            moments = _InputMoments(self, stack, *(data() if joint.shape[-1] > self.size else (None, None)))
            half = self.arithmetic.zeros(len(stack), self.size, self.size)
            for part, other_part, term in self.terms.noise:
                for pair, ties in moments.of(*(term.factors[place] for place in self.terms.input_places(term))):
                    tied = term.tied(ties) if ties else term
                    half[:, part, other_part] += values.contract(tied, [*known(tied), *pair], (_STACK, *tied.free))
            return plus_transpose(half).reshape(*joint.shape[:-2], self.size, self.size)

        cost = 4 * len(self.terms.change) ** 2 * (self.design.n + self.size) * self.size**2
        return System(self.arithmetic, mean.delta, drift, noise, cost)


class MeanStep:
    """The mean of a step adds delta · state + of_response · y + constant."""

    def __init__(self, delta: Array, of_response: Array | None, constant: Array, design: Design) -> None:
        self.delta, self.of_response, self._constant, self._design = delta, of_response, constant, design

    def forcing(self, inputs: Inputs) -> Array:
        forcing, design = inputs.padded(self._constant), self._design
        if self.of_response is None:
            return forcing
        return forcing + sum(dot(self.of_response[:, design.rows(b)], inputs.full_response(b)) for b in design.blocks)


class _InputMoments:
    """The second moments of the inputs of a rule, from a stack of those of (z, w), or of z alone."""

    def __init__(self, rule: TracedRule, stack: Array, inputs: Inputs | None, centre: Array) -> None:
        self._rule, self._stack, self._inputs = rule, stack, inputs
        self._forms: dict[Hashable, Array] = {}
        if inputs is not None:
            identity = rule.arithmetic.eye(stack.shape[-1])
            state, of_w = np.hstack([identity[: rule.size, : rule.size], centre]), identity[rule.size :]
            self._forms = {symbol: state[part] for symbol, part in rule.terms.parts.items()} | {ONE: of_w[:1]}
            if rule.step.y in rule.terms.inputs:
                self._forms[rule.step.y] = np.vstack([dot(inputs.full_response(b), of_w) for b in rule.design.blocks])

    def of(self, first: IndexedFactor, second: IndexedFactor) -> Iterator[tuple[list[Operand], list[tuple[int, int]]]]:
        """Yield the ways in which two inputs enter a term: operands, and the indices that they tie."""
        (a, (i, _)), (b, (j, _)), parts, inputs = first, second, self._rule.terms.parts, self._inputs
        if inputs is None:
            if a in parts and b in parts:
                yield [(self._stack[:, parts[a], parts[b]], (_STACK, i, j))], []
            return
        left, right = self._forms[a] @ self._stack, self._forms[b]
        if not a == b == self._rule.step.y:
            yield [(left @ right.T, (_STACK, i, j))], []
            return
        if inputs.has_orthogonal_noise:
            # The orthogonal noise has covariance σ²I, less the part along the directions.
            size = self._rule.size
            weight, along = self._stack[:, size, size], slice(size + 1, size + inputs.response_columns)
            left[..., along] -= weight[:, None, None] * right[:, along]
            ones = self._rule.arithmetic.cast(np.ones(len(right)))
            yield [(weight * inputs.sigma * inputs.sigma, (_STACK,)), (ones, (min(i, j),))], [(i, j)]
        yield [(left, (_STACK, i, _ALONG)), (right, (j, _ALONG))], []
