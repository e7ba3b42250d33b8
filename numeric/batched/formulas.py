"""SymPy's formulas on batches: the settings of a scheme, and the traced step of a user's rule."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Collection, Mapping
from functools import reduce

import numpy as np
import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from symbolic.model import Diag, Floats, Numbers, PseudoInverse

from .effort import BatchEffort, NotBatchedError
from .linalg import LeastSquares, blocks, diagonal, identity

SettingValues = Mapping[sp.Basic, Floats]
"""The values of the symbols in a scheme, as matrices: 1-by-1 for a number, and a column for a vector."""

_FUNCTIONS: dict[type, Callable[..., Floats]] = {
    sp.exp: np.exp, sp.log: np.log, sp.Abs: np.abs, sp.floor: np.floor, sp.ceiling: np.ceil,
    sp.Max: np.maximum, sp.Min: np.minimum,
}  # fmt: skip
_LINEAR = (sp.Transpose, sp.Adjoint, sp.Trace, Diag, sp.DiagMatrix, MatrixElement, sp.MatrixSlice)


class FormulaValues:
    """Evaluates formulas, with each number as a 1-by-1 matrix. Leading axes broadcast."""

    def __init__(self, values: SettingValues, effort: BatchEffort) -> None:
        self._known: dict[sp.Basic, Floats] = dict(values)
        self._effort = effort

    def setting(self, setting: object) -> Floats:
        """Return a number or a list among the settings of a scheme, with an axis for the rows and one for the list."""
        if isinstance(setting, Numbers) and not setting.has_symbols:
            return np.asarray(setting.floats, dtype=float)[None]
        entries = list(setting.exact.flat) if isinstance(setting, Numbers) else [sp.sympify(setting)]
        return np.asarray(blocks([[self(entry) for entry in entries]]).reshape(-1, len(entries)))

    def __call__(self, formula: sp.Basic) -> Floats:
        if formula not in self._known:
            value = self._known[formula] = self._evaluated(formula)
            self._effort.spend(4, value.size)
        return self._known[formula]

    def _evaluated(self, formula: sp.Basic) -> Floats:
        if isinstance(formula, sp.MatrixBase):
            return blocks([[self(entry) for entry in row] for row in formula.tolist()])
        if isinstance(formula, sp.Identity | sp.ZeroMatrix | sp.OneMatrix):
            shape = int(formula.rows), int(formula.cols)
            return np.eye(*shape) if formula.is_Identity else np.full(shape, float(not formula.is_ZeroMatrix))
        if not formula.is_Matrix and formula.is_number:
            return np.full((1, 1), float(formula))
        if isinstance(formula, sp.MatrixSlice):
            return self(formula.parent)[..., slice(*map(int, formula.rowslice)), slice(*map(int, formula.colslice))]
        if isinstance(formula, MatrixElement) and formula.i.is_Integer and formula.j.is_Integer:
            return self(formula.parent)[..., int(formula.i), int(formula.j), None, None]
        if isinstance(formula, sp.BlockMatrix):
            return blocks([[self(block) for block in row] for row in formula.blocks.tolist()])
        if not formula.args or isinstance(formula, sp.MatrixSymbol):
            raise NotBatchedError
        return self._operation(formula)

    def _operation(self, formula: sp.Basic) -> Floats:
        if isinstance(formula, sp.MatPow):
            return self._power(self(formula.base), formula.exp)
        if isinstance(formula, sp.MatMul):
            return reduce(self._product, map(self, reversed(formula.args)))
        if isinstance(formula, sp.Add):
            return reduce(operator.add, map(self, formula.args))
        if isinstance(formula, sp.Mul | sp.HadamardProduct):
            return reduce(operator.mul, map(self, formula.args))
        if isinstance(formula, sp.Pow | sp.HadamardPower):
            return self(formula.base) ** self(formula.exp)
        if function := _FUNCTIONS.get(type(formula)):
            parts = list(map(self, formula.args))
            return function(parts[0]) if len(parts) == 1 else reduce(function, parts)
        if not isinstance(formula, (*_LINEAR[:5], PseudoInverse)):
            raise NotBatchedError
        matrix = self(formula.args[0])
        if isinstance(formula, PseudoInverse):
            return LeastSquares(matrix, self._effort).inverse
        if isinstance(formula, sp.Trace):
            return np.asarray(diagonal(matrix).sum(axis=-1)[..., None, None])
        return matrix * np.eye(max(matrix.shape[-2:])) if isinstance(formula, Diag | sp.DiagMatrix) else matrix.mT

    def _product(self, right: Floats, left: Floats) -> Floats:
        if (1, 1) in (left.shape[-2:], right.shape[-2:]):
            return left * right
        count = math.prod(np.broadcast_shapes(left.shape[:-2], right.shape[:-2]))
        self._effort.products(count, left.shape[-2], left.shape[-1], right.shape[-1] + 2)
        return left @ right

    def _power(self, base: Floats, exponent: sp.Expr) -> Floats:
        if not exponent.is_Integer:
            raise NotBatchedError
        if exponent < 0:
            solver = LeastSquares(base, self._effort)
            base = np.where(solver.is_injective[..., None, None], solver.inverse, np.nan)
        return np.linalg.matrix_power(base, abs(int(exponent))) if exponent else identity(base)


def degree(formulas: Collection[sp.Basic], symbols: Collection[sp.Basic]) -> float:
    """Return a bound on the degree of the formulas in the entries of these symbols, infinite if not polynomial."""
    known: dict[sp.Basic, float] = dict.fromkeys(symbols, 1)

    def of(formula: sp.Basic) -> float:
        if formula not in known:
            parts = [of(part) for part in formula.args] or [0]
            if isinstance(formula, sp.Mul | sp.HadamardProduct):
                known[formula] = sum(parts)
            elif isinstance(formula, (*_LINEAR, sp.Add, sp.MatrixBase, sp.BlockMatrix, sp.Tuple)) or not any(parts):
                known[formula] = max(parts)
            elif isinstance(formula, sp.Pow | sp.MatPow) and formula.exp.is_Integer and formula.exp > 0:
                known[formula] = parts[0] * int(formula.exp)
            else:
                known[formula] = math.inf
        return known[formula]

    return max(map(of, formulas))
