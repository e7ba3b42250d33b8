"""The steps of a rule as formulas. Tracing costs milliseconds, so steps that must have the same formula share it."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

import sympy as sp

from symbolic.model import Floats, InputError, Law, Problem, Scheme, State, TracedStep

from .program import Nodes, Program, translate
from .watching import Reads, agrees, attributes_read


@dataclass(frozen=True)
class StepFormula:
    """A traced step without its laws. The data are X and y, and what changes is alpha, the state and the masks."""

    data: Nodes
    changing: Nodes
    diagonal: tuple[sp.MatrixSymbol, ...]
    updated: tuple[sp.MatrixExpr, ...]
    beta0: sp.MatrixSymbol
    initial: tuple[sp.MatrixExpr, ...]

    @classmethod
    def of(cls, step: TracedStep) -> StepFormula:
        changing = step.alpha, *step.state, *step.masks
        return cls((step.X, step.y), changing, step.diagonal_masks, step.updated, step.beta0, step.initial)

    def program(self) -> Program:
        return translate(self.data, self.changing, self.diagonal, self.updated)

    def first_state(self, start: Floats) -> list[Floats]:
        return translate((), (self.beta0,), (), self.initial).evaluate(start)


class Tracer:
    """Numbers the different formulas among the steps of a problem."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.formulas: dict[StepFormula, int] = {}
        self._state: State = ()
        self._known: list[tuple[Hashable, Reads, int]] = []
        self._last: tuple[Scheme | None, int] = None, 0
        self._traces = 0

    def number(self, rule: Scheme, laws: dict[str, Law], k: int) -> int:
        """Return the number of the formula of step k, which has this rule and these masks."""
        if rule is not self._last[0]:
            known = (n for masks, reads, n in self._known if masks == _outline(laws) and agrees(rule, reads))
            number = next(known, None)
            self._last = rule, self._trace(rule, laws, k) if number is None else number
        return self._last[1]

    def _trace(self, rule: Scheme, laws: dict[str, Law], k: int) -> int:
        step = self._problem.trace(rule)
        if k and step.state != self._state:
            raise InputError(
                f"The scheme of step {k} has another state than that of step 0. Keep the same wrappers "
                "throughout; a momentum of 0 does nothing."
            )
        number = self.formulas.setdefault(StepFormula.of(step), len(self.formulas))
        # Watching costs a second trace. Doing it ever more rarely spares a rule whose formula always changes.
        if self._traces.bit_count() == 1 and (reads := attributes_read(rule, laws, step)):
            self._known.append((_outline(laws), reads, number))
        self._state, self._traces = step.state, self._traces + 1
        return number


def _outline(laws: dict[str, Law]) -> Hashable:
    return tuple((name, law.shape, law.diagonal) for name, law in laws.items())
