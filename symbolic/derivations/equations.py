"""A SymPy equation that prints in the notation of the thesis."""

from __future__ import annotations

import sympy as sp

from symbolic.algebra import latex, text


class Equation(sp.Eq):  # type: ignore[misc]
    """An equation with `.lhs` and `.rhs`, which SymPy never tries to decide."""

    def __new__(cls, lhs: sp.Expr, rhs: sp.Expr, **_: object) -> sp.Eq:
        return sp.Basic.__new__(cls, lhs, rhs)

    @property
    def text(self) -> str:
        return text(self)

    @property
    def latex(self) -> str:
        return latex(self)

    def _sympystr(self, _printer: object) -> str:
        return self.text

    def _latex(self, _printer: object) -> str:
        return self.latex
