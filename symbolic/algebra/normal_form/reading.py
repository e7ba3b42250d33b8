"""From a SymPy expression to its normal form."""

from __future__ import annotations

import itertools
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import reduce

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from symbolic.algebra.expressions import Symmetric, is_matrix, shape_of
from symbolic.model import Bernoulli, Diag, InputError, Law, Mask

from .forms import Form
from .networks import COLUMN, DELTA, ROW, Atom, Place

MAX_EXPONENT = 32


class Reader(ABC):
    """Takes apart sums, products, powers, transposes, Diag, ⊙, traces, entries and sums over a whole axis."""

    def __init__(self, laws: Mapping[sp.MatrixSymbol, Law] | None = None) -> None:
        self.laws = laws or {}
        self._forms: dict[sp.Expr, Form] = {}

    @abstractmethod
    def opens(self, expression: sp.Expr) -> bool:
        """Return whether to look inside an expression."""

    @abstractmethod
    def whole(self, expression: sp.Expr) -> Form:
        """Return the form of an expression that is not taken apart."""

    def read(self, expression: sp.Expr) -> Form:
        """Return the form of a matrix or a scalar."""
        if expression not in self._forms:
            parts = self._matrix if is_matrix(expression) else self._scalar
            form = parts(expression) if self.opens(expression) else None
            self._forms[expression] = self.whole(expression) if form is None else form
        return self._forms[expression]

    def atom(self, matrix: sp.MatrixExpr) -> Atom:
        """Return a matrix as an atom, with what is known of it at first sight."""
        if law := Bernoulli(matrix.rows, matrix.p) if isinstance(matrix, Mask) else self.laws.get(matrix):
            return Atom(matrix, diagonal=law.diagonal, binary=law.binary, law=law)
        return Atom(matrix, symmetric=isinstance(matrix, Symmetric) or matrix == matrix.T)

    def _matrix(self, matrix: sp.MatrixExpr) -> Form | None:
        match matrix:
            case Mask() if matrix.p == 1:
                return Form.identity(matrix.rows)
            case Mask() | sp.MatrixSymbol():
                return Form.of(self.atom(matrix))
            case sp.ZeroMatrix():
                return Form()
            case sp.OneMatrix():
                return Form.constant(1)
            case sp.Identity():
                return Form.identity(matrix.rows)
            case sp.MatAdd():
                _check_fit(matrix, all(shape_of(part) == shape_of(matrix) for part in matrix.args))
                return Form(term for part in matrix.args for term in self.read(part))
            case sp.MatMul():
                return self._product(matrix)
            case sp.HadamardProduct():
                _check_fit(matrix, all(shape_of(part) == shape_of(matrix) for part in matrix.args))
                return reduce(operator.mul, map(self.read, matrix.args))
            case sp.Transpose():
                return self.read(matrix.arg).transposed()
            case Diag() | sp.DiagonalMatrix() if matrix.args[0].rows == matrix.args[0].cols:
                return self.read(matrix.args[0]) * Form.identity(matrix.args[0].rows)
            case sp.DiagMatrix():
                vector = self.read(matrix.args[0]).renamed({COLUMN: ROW})
                return vector * Form.identity(matrix.rows)
            case sp.MatPow():
                return self._matrix_power(matrix)
            case sp.HadamardPower() if is_matrix(matrix.base):
                return self._power(matrix.base, matrix.exp, Form.constant(1), operator.mul)
            case sp.FunctionMatrix():
                return self._by_entries(matrix)
        return None

    def _scalar(self, scalar: sp.Expr) -> Form | None:
        match scalar:
            case sp.Add():
                return Form(term for part in scalar.args for term in self.read(part))
            case sp.Mul():
                return reduce(operator.mul, map(self.read, scalar.args))
            case sp.Pow():
                return self._power(scalar.base, scalar.exp, Form.constant(1), operator.mul)
            case sp.Trace():
                return self.read(scalar.arg).renamed({COLUMN: ROW}).summed(ROW, scalar.arg.rows)
            case sp.KroneckerDelta():
                return Form([(((DELTA, tuple(map(Place, scalar.args[:2]))),), sp.S.One)])
            case MatrixElement():
                (i, _), (j, _) = _axes(scalar)
                return self.read(scalar.parent).renamed({ROW: Place(i), COLUMN: Place(j)})
            case sp.Sum() if all(low == 0 for _, low, _ in scalar.limits):
                ranges = {index: high + 1 for index, _, high in scalar.limits}
                form = self._over(scalar.function, ranges) if len(ranges) == len(scalar.limits) else None
                for index, size in ranges.items():
                    form = form and form.summed(Place(index), size)
                return form
        return None

    def _product(self, product: sp.MatMul) -> Form:
        matrices = [part for part in product.args if is_matrix(part)]
        form = self.read(matrices[0])
        for left, right in itertools.pairwise(matrices):
            _check_fit(product, left.cols == right.rows)
            form = form.times(self.read(right), right.rows)
        return reduce(operator.mul, (self.read(part) for part in product.args if not is_matrix(part)), form)

    def _matrix_power(self, power: sp.MatPow) -> Form | None:
        size = power.rows
        return self._power(power.base, power.exp, Form.identity(size), lambda a, b: a.times(b, size))

    def _power(self, base: sp.Expr, exponent: sp.Expr, one: Form, times: Callable[[Form, Form], Form]) -> Form | None:
        if not exponent.is_Integer or exponent == -1 or abs(exponent) > MAX_EXPONENT:
            return None
        if exponent < 0:
            if is_matrix(base) and times is operator.mul:
                return None
            base = sp.Inverse(base) if is_matrix(base) else sp.Pow(base, -1, evaluate=False)
        return reduce(times, [self.read(base)] * abs(int(exponent)), one)

    def _by_entries(self, matrix: sp.FunctionMatrix) -> Form | None:
        i, j = sp.Dummy("i"), sp.Dummy("j")
        i, j = (sp.S.Zero if size == 1 else index for index, size in zip((i, j), matrix.shape, strict=True))
        ranges = {index: size for index, size in zip((i, j), matrix.shape, strict=True) if size != 1}
        form = self._over(matrix.lamda(i, j), ranges)
        return form and form.renamed({Place(index): name for index, name in ((i, ROW), (j, COLUMN)) if index != 0})

    def _over(self, scalar: sp.Expr, ranges: dict[sp.Symbol, sp.Expr]) -> Form | None:
        """Return the form of a scalar in which each index runs along whole axes and does nothing else, or None."""
        uses = {axis for entry in scalar.atoms(MatrixElement) for axis in _axes(entry)} | set(ranges.items())
        uses |= {(index, high + 1) for total in scalar.atoms(sp.Sum) for index, low, high in total.limits if low == 0}
        if any(size == 1 or size.has(*ranges) for size in ranges.values()):
            return None
        if any(index.has(*ranges) and ranges.get(index) != size for index, size in uses):
            return None
        for delta in scalar.atoms(sp.KroneckerDelta):
            for index, other in (delta.args[:2], delta.args[1::-1]):
                if index.has(*ranges) and other != 0 and (other, ranges.get(index)) not in uses:
                    return None
                if index.has(*ranges) and index not in ranges:
                    return None
        form = self.read(scalar)
        leftovers = [part for network, weight in form for part in (weight, *(atom.matrix for atom, _ in network))]
        return None if any(part.has(*ranges) for part in leftovers) else form


def _axes(entry: MatrixElement) -> list[tuple[sp.Expr, sp.Expr]]:
    """Return each index of an entry, counted from the front, with the length of its axis."""
    pairs = zip(entry.args[1:], shape_of(entry.parent), strict=True)
    return [(index + size if index.is_negative else index, size) for index, size in pairs]


def _check_fit(expression: sp.MatrixExpr, fits: bool) -> None:
    # SymPy lets any two symbolic sizes pass as equal.
    if not fits:
        shapes = ", ".join(str(part.shape) for part in expression.args if is_matrix(part))
        raise InputError(f"The shapes {shapes} do not fit together in {expression}. Check the size of each mask.")
