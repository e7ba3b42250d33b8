"""One step of a rule as a program on arrays."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp

from symbolic.model import Floats, TracedStep

from .program import Nodes, Program, translate


@dataclass(frozen=True)
class StepFormula:
    """The SymPy formula of one step of a rule, without the laws of its masks.

    Its inputs are the `data`, X and y, and then what is `changing`: alpha, the state and the masks.
    """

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
        return translate((), (self.beta0,), (), self.initial).tape.evaluate(start)
