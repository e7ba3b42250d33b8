"""The system of any rule that is affine in its state, from its traced step and the laws of its masks."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from functools import cache, partial, reduce

import numpy as np
import sympy as sp

from numeric.analytic.linalg.arithmetic import Arithmetic
from numeric.analytic.linalg.arrays import Array, Scalar, congruent, dot, plus_transpose
from numeric.analytic.linalg.design import Design
from numeric.analytic.step.inputs import Inputs
from numeric.analytic.step.system import System
from symbolic.model import LinearModel, Numbers, Problem, Scheme

from .contraction import FactorValues, Operand, StepData
from .networks import IndexedFactor, IndexedProduct
from .step_terms import CHANCES, DRAW, ONE, Deviation, StepTerms, check_outcome_entries, terms_of_stages

_STACK, _ALONG = 50, 51  # Indices that no term uses.


Centred = Callable[[], tuple[Inputs, Array]]
"""Gives the inputs, and the centre that the state is measured from. A threshold needs neither."""


class TracedRule:
    """One step of a user's rule, with the numbers of one problem in one arithmetic.

    An inner loop makes it several stages, on a longer state whose further entries are zero between steps.
    """

    def __init__(
        self, arithmetic: Arithmetic, design: Design, X: Callable[[int], Array], problem: Problem, scheme: Scheme
    ):
        self.arithmetic, self._design, step = arithmetic, design, problem.trace(scheme)
        self.size = sum(int(part.rows) for part in step.state)
        given: dict[Hashable, Array] = {step.X: np.vstack([X(block) for block in design.blocks])}
        if not isinstance(problem.y, LinearModel):
            given[step.y] = arithmetic.array(problem.y)[:, None]
        stages, probabilities = terms_of_stages(step, type(scheme).__name__, step.y in given)
        data = StepData(arithmetic, design, problem, probabilities)
        self._stages = [_StageInProblem(data, terms, dict(given)) for terms in stages]
        self.is_proportional = len(stages) == 1 and stages[0].is_proportional
        """Whether the step size only scales the change, so that the kernel of its mean is the same for all."""

    def first_state(self, inputs: Inputs) -> Array:
        return self._stages[0].first_state(inputs)[: self.size]

    def mean_step(self, alpha: Scalar) -> MeanStep:
        return reduce(MeanStep.then, (stage.at(alpha).mean for stage in self._stages)).leading(self.size)

    def response_in_means(self, alpha: Scalar) -> Array:
        """Return rows that span the directions of y that reach the mean of any stage."""
        rows: list[Array] = [stage.at(alpha).mean.of_response for stage in self._stages]
        return np.vstack(rows)

    def system(self, alpha: Scalar, data: Centred, drifts: bool) -> System:
        """Return the step of z = state − centre, where `data` gives the inputs and the centre."""
        stages, mean = [stage.at(alpha) for stage in self._stages], self.mean_step(alpha)
        cost = sum(stage.cost for stage in self._stages)
        noise = partial(stages[0].noise, data) if len(stages) == 1 else self._noise_of_stages(stages, data)
        return System(self.arithmetic, mean.delta, mean.drift(*data()) if drifts else None, noise, cost)

    def _noise_of_stages(self, stages: list[_StageAtStep], data: Centred) -> Callable[[Array], Array]:
        arithmetic, size, whole = self.arithmetic, self.size, len(stages[0].mean.delta)

        @cache
        def padded() -> tuple[Inputs, Array]:
            inputs, centre = data()
            return inputs, np.vstack([centre, arithmetic.zeros(whole - size, centre.shape[1])])

        @cache
        def mean_maps(columns: int) -> list[Array]:
            """The matrix that takes (z, w) to the mean of (z, what is carried, w) before each stage."""
            maps = [arithmetic.eye(whole + columns)[:, np.r_[:size, whole : whole + columns]]]
            for stage in stages[:-1]:
                change = np.hstack([stage.mean.delta, stage.mean.drift(*padded())]) if columns else stage.mean.delta
                maps.append(maps[-1] + np.vstack([dot(change, maps[-1]), arithmetic.zeros(columns, size + columns)]))
            return maps

        def noise(joint: Array) -> Array:
            scatter = arithmetic.zeros(*joint.shape[:-2], whole, whole)
            for stage, mean_map in zip(stages, mean_maps(joint.shape[-1] - size), strict=True):
                before = congruent(mean_map, joint)
                before[..., :whole, :whole] += scatter
                scatter = congruent(stage.mean.delta + arithmetic.eye(whole), scatter) + stage.noise(padded, before)
            return scatter[..., :size, :size]

        return noise


class _StageInProblem:
    """The terms of one stage, with the arrays that do not depend on the step size."""

    def __init__(self, data: StepData, terms: StepTerms, known: dict[Hashable, Array]) -> None:
        arithmetic, design = data.arithmetic, data.design
        self.arithmetic, self.design, self.terms = arithmetic, design, terms
        self.values = partial(FactorValues, data, terms, known)
        self._last: tuple[Scalar, _StageAtStep] | None = None
        if terms.outcomes:
            check_outcome_entries(len(terms.outcomes) * terms.size * sum(int(part.rows) for part in terms.inputs))
            chances = Numbers([chance for chance, _ in terms.outcomes], "The probability of a draw", 1)
            known[CHANCES] = self.chances = arithmetic.array(chances)
        per_term = 4 * (design.n + terms.size) * terms.size**2
        self.cost = 4 * len(terms.outcomes) * terms.size**3 if terms.outcomes else len(terms.change) ** 2 * per_term

    def at(self, alpha: Scalar) -> _StageAtStep:
        if (last := self._last) is None or last[0] != alpha:
            last = self._last = alpha, _StageAtStep(self, self.values(alpha))
        return last[1]

    def first_state(self, inputs: Inputs) -> Array:
        maps = self.linear_maps(self.terms.first, self.values(self.arithmetic.one))
        return dot(maps[self.terms.step.beta0], inputs.start) + inputs.padded(maps[ONE])

    def linear_maps(
        self, terms: list[tuple[slice, IndexedProduct]], values: FactorValues, draws: int = 0
    ) -> dict[sp.MatrixSymbol, Array]:
        """Return the matrix that each input is multiplied by, or a stack of them for so many draws."""
        stack, index = ((draws,), (DRAW,)) if draws else ((), ())
        each = [(self.arithmetic.cast(np.ones(draws)), index)] if draws else []
        maps = {
            symbol: self.arithmetic.zeros(*stack, self.terms.size, int(symbol.rows)) for symbol in self.terms.inputs
        }
        for part, term in terms:
            [place] = self.terms.input_places(term)
            symbol, at = term.factors[place]
            ones = self.arithmetic.cast(np.ones(maps[symbol].shape[-1]))
            operands = [*values.operands(term, [place]), (ones, at[:1]), *each]
            maps[symbol][..., part, :] += values.contract(term, operands, (*index, *term.free, at[0]))
        return maps


class _StageAtStep:
    """The mean and the noise of one stage at one step size."""

    def __init__(self, stage: _StageInProblem, values: FactorValues) -> None:
        self._stage, self._values, terms = stage, values, stage.terms
        if terms.outcomes:
            drawn = stage.linear_maps(terms.change, values, len(terms.outcomes))
            # Measured from the first draw, what all draws share has no deviation, however the chances are rounded.
            apart = {symbol: stack - stack[0] for symbol, stack in drawn.items()}
            shifts = {symbol: np.tensordot(stage.chances, stack, 1) for symbol, stack in apart.items()}
            values.at_this_alpha |= {Deviation(symbol): apart[symbol] - shifts[symbol] for symbol in drawn}
            maps = {symbol: drawn[symbol][0] + shifts[symbol] for symbol in drawn}
        else:
            maps = stage.linear_maps(terms.mean, values)
        delta = np.hstack([maps[part] for part in terms.parts])
        self.mean = MeanStep(delta, maps.get(terms.step.y), maps[ONE], stage.design)
        self._operands = cache(lambda term: values.operands(term, terms.input_places(term)))

    def noise(self, data: Centred, joint: Array) -> Array:
        """Return the covariance that the stage adds, for the second moment `joint` of (z, w) or of z alone."""
        terms, stack = self._stage.terms, joint.reshape(-1, *joint.shape[-2:])
        moments = _InputMoments(self._stage, stack, *(data() if joint.shape[-1] > terms.size else (None, None)))
        half = self._stage.arithmetic.zeros(len(stack), terms.size, terms.size)
        for part, other_part, term in terms.noise:
            for pair, ties in moments.of(*(term.factors[place] for place in terms.input_places(term))):
                tied = term.tied(ties) if ties else term
                operands = [*self._operands(tied), *pair]
                half[:, part, other_part] += self._values.contract(tied, operands, (_STACK, *tied.free))
        return plus_transpose(half).reshape(*joint.shape[:-2], terms.size, terms.size)


class MeanStep:
    """The mean of one step, which adds delta · state + of_response · y + constant."""

    def __init__(self, delta: Array, of_response: Array | None, constant: Array, design: Design) -> None:
        self.delta, self.of_response, self._constant, self._design = delta, of_response, constant, design

    def then(self, later: MeanStep) -> MeanStep:
        """Return the mean of this step followed by an independent one."""

        def through(first: Array, second: Array) -> Array:
            return None if first is None else first + second + dot(later.delta, first)

        parts = (self.delta, later.delta), (self.of_response, later.of_response), (self._constant, later._constant)
        delta, of_response, constant = (through(*pair) for pair in parts)
        return MeanStep(delta, of_response, constant, self._design)

    def leading(self, size: int) -> MeanStep:
        """Return the step of the first `size` entries, where the others are zero."""
        of_response = None if self.of_response is None else self.of_response[:size]
        return MeanStep(self.delta[:size, :size], of_response, self._constant[:size], self._design)

    def drift(self, inputs: Inputs, centre: Array) -> Array:
        """Return what the step adds to a state at `centre`."""
        return dot(self.delta, centre) + self.forcing(inputs)

    def forcing(self, inputs: Inputs) -> Array:
        forcing, design = inputs.padded(self._constant), self._design
        if self.of_response is None:
            return forcing
        return forcing + sum(dot(self.of_response[:, design.rows(b)], inputs.full_response(b)) for b in design.blocks)


class _InputMoments:
    """The second moments of the inputs of a stage, from a stack of those of (z, w), or of z alone."""

    def __init__(self, stage: _StageInProblem, stack: Array, inputs: Inputs | None, centre: Array) -> None:
        self._stage, self._stack, self._inputs = stage, stack, inputs
        self._forms: dict[Hashable, Array] = {}
        if inputs is not None:
            identity = stage.arithmetic.eye(stack.shape[-1])
            state, of_w = (
                np.hstack([identity[: stage.terms.size, : stage.terms.size], centre]),
                identity[stage.terms.size :],
            )
            self._forms = {symbol: state[part] for symbol, part in stage.terms.parts.items()} | {ONE: of_w[:1]}
            if stage.terms.step.y in stage.terms.inputs:
                self._forms[stage.terms.step.y] = np.vstack(
                    [dot(inputs.full_response(b), of_w) for b in stage.design.blocks]
                )

    def of(self, first: IndexedFactor, second: IndexedFactor) -> Iterator[tuple[list[Operand], list[tuple[int, int]]]]:
        """Yield the ways in which two inputs enter a term: operands, and the indices that they tie."""
        (a, (i, _)), (b, (j, _)), parts, inputs = first, second, self._stage.terms.parts, self._inputs
        if inputs is None:
            if a in parts and b in parts:
                yield [(self._stack[:, parts[a], parts[b]], (_STACK, i, j))], []
            return
        left, right = self._forms[a] @ self._stack, self._forms[b]
        if not a == b == self._stage.terms.step.y:
            yield [(left @ right.T, (_STACK, i, j))], []
            return
        if inputs.has_orthogonal_noise:
            # The orthogonal noise has covariance σ²I, less the part along the directions.
            size = self._stage.terms.size
            weight, along = self._stack[:, size, size], slice(size + 1, size + inputs.response_columns)
            left[..., along] -= weight[:, None, None] * right[:, along]
            ones = self._stage.arithmetic.cast(np.ones(len(right)))
            yield [(weight * inputs.sigma * inputs.sigma, (_STACK,)), (ones, (min(i, j),))], [(i, j)]
        yield [(left, (_STACK, i, _ALONG)), (right, (j, _ALONG))], []
