"""A derivation is a chain of equalities. Each link is proved for every size as the chain is built."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import sympy as sp

from symbolic.algebra import expectation, latex, same, text
from symbolic.algebra.averaging import averaged
from symbolic.algebra.expressions import Covariance, Expected, Gradient, PendingOperation
from symbolic.algebra.normal_form.normalising import Normaliser
from symbolic.algebra.normal_form.vectors import VectorMoments, jacobian, with_moments
from symbolic.algebra.printing.writing import write

from .equations import Equation

Definitions = Mapping[sp.MatrixSymbol, sp.MatrixExpr]


@dataclass(frozen=True)
class DerivationLine:
    """One line of a derivation. Only the first has a left side."""

    lhs: sp.MatrixExpr | None
    expression: sp.MatrixExpr
    reason: str
    """In words, with short formulas between dollar signs."""
    value: sp.MatrixExpr
    """The expression with its expectations taken and its abbreviations written out, as `same` takes it."""

    @property
    def text(self) -> str:
        return f"{'' if self.lhs is None else text(self.lhs) + ' '}= {text(self.expression)}"

    @property
    def latex(self) -> str:
        return f"{'' if self.lhs is None else latex(self.lhs) + ' '}= {latex(self.expression)}"

    def __repr__(self) -> str:
        return f"{self.text}\n      {self.reason.replace('$', '')}"

    def _repr_latex_(self) -> str:
        return f"${self.latex}$"


@dataclass(frozen=True)
class Derivation:
    """A chain of equalities between matrices, each proved for every size and given a reason, that ends in `result`."""

    title: str
    """What is derived and what is random, in words."""
    steps: tuple[DerivationLine, ...]
    result: Equation

    @property
    def text(self) -> str:
        lines = [f"  {step!r}" for step in self.steps]
        return "\n".join([self.title.replace("$", ""), *lines, f"So {self.result.text}"])

    @property
    def latex(self) -> str:
        first = latex(self.steps[0].lhs)
        lines = r" \\ ".join(f"&= {latex(step.expression)}" for step in self.steps)
        return rf"\begin{{aligned}} {first} {lines} \end{{aligned}}"

    def __repr__(self) -> str:
        return self.text

    def _repr_latex_(self) -> str:
        return f"${self.latex}$"


@dataclass(frozen=True)
class Meaning:
    """The definitions of the abbreviations in a derivation, by which each of its lines is checked."""

    random: Definitions = field(default_factory=dict)
    """StepSymbols that hold masks, and so are written out before expectations are taken."""
    fixed: Definitions = field(default_factory=dict)
    """StepSymbols that are written out afterwards, in this order."""
    moments: VectorMoments = field(default_factory=dict)
    """The moments of the random columns, for an expectation with no condition."""

    def value(self, expression: sp.MatrixExpr) -> sp.MatrixExpr:
        """Return an expression with nothing left to carry out or to look up."""
        for letter, definition in self.random.items():
            expression = expression.xreplace({letter: definition})
        expression = expression.replace(lambda part: isinstance(part, PendingOperation), self.carried_out)
        for letter, definition in self.fixed.items():
            expression = expression.xreplace({letter: definition})
        return expression

    def carried_out(self, operator: PendingOperation) -> sp.MatrixExpr:
        """Return the value of one expectation, covariance or gradient."""
        inner, *given = operator.args
        if isinstance(operator, Covariance):
            centred = inner - expectation(inner)
            return expectation(sp.MatMul(centred, sp.Transpose(centred)))
        form = Normaliser(inner).read(inner)
        if isinstance(operator, Gradient):
            return write(jacobian(form, *given).transposed(), operator)
        assert isinstance(operator, Expected)
        return write(averaged(form) if given else with_moments(averaged(form), self.moments), operator)

    def chain(
        self, title: str, lhs: sp.MatrixExpr, *lines: tuple[sp.MatrixExpr, str], result: Equation | None = None
    ) -> Derivation:
        """Return the derivation of these lines and reasons, after proving that each line equals the one before."""
        steps = [
            DerivationLine(None if at else lhs, line, reason, self.value(line))
            for at, (line, reason) in enumerate(lines)
        ]
        _prove(title, [self.value(lhs), *(step.value for step in steps)])
        return Derivation(title, tuple(steps), Equation(lhs, lines[-1][0]) if result is None else result)


def _prove(title: str, values: Sequence[sp.MatrixExpr]) -> None:
    for number in range(1, len(values)):
        if not (comparison := same(values[number - 1], values[number])):
            raise ArithmeticError(f"Step {number} of {title!r} is {comparison!r}")
