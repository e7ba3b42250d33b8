"""What an update rule has to say about itself."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping

import sympy as sp

from .laws import Law
from .numbers import Numbers

State = tuple[sp.MatrixExpr, ...]
Masks = Mapping[str, sp.MatrixExpr]


class Scheme(ABC):
    """An update rule: the laws of its masks, and one step. A new rule needs `masks` and `update` alone."""

    @abstractmethod
    def masks(self, n: int, d: int) -> dict[str, Law]:
        """Return the independent masks of one step by name, for a design with n rows and d columns."""

    @abstractmethod
    def update(self, state: State, X: sp.MatrixExpr, y: sp.MatrixExpr, alpha: sp.Expr, masks: Masks) -> State:
        """Return the state after one step. Every argument is a SymPy object; the state is columns, beta first."""

    def initial(self, beta0: sp.MatrixExpr) -> State:
        """Return the state before the first step. A rule with more state than beta says so here."""
        return (beta0,)

    def for_design(self, X: Numbers) -> Scheme:
        """Return the rule with whatever it takes from the design X filled in.

        X[i, j], X[i] and X[:, j] are exact SymPy numbers; `X.floats` is a float array.
        """
        return self

    def at(self, k: int) -> Scheme:
        """Return the rule of the step from k to k + 1."""
        return self

    @property
    def steady(self) -> Scheme:
        """The rule that is the same at every step and whose mean has the target as its fixed point."""
        return self
