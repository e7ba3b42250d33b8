"""Matrix expressions that SymPy lacks: a random mask, the diagonal part and the pseudo-inverse. Also two walks."""

from __future__ import annotations

from collections.abc import Iterable

import sympy as sp
from sympy.core.symbol import Str
from sympy.matrices.expressions.matexpr import MatrixElement
from sympy.printing.pretty.stringpict import prettyForm
from sympy.printing.printer import Printer

from .errors import InputError
from .laws import keep_probability


class Mask(sp.MatrixExpr):  # type: ignore[misc]
    """An n-by-n diagonal matrix with independent Bernoulli(p) entries.

    Masks of one name are the same draw; masks of different names are independent.

    >>> Mask(2, "1/2").as_explicit()
    Matrix([
    [D[0, 0],       0],
    [      0, D[1, 1]]])
    """

    def __new__(cls, n: object, p: object, name: str | Str = "D") -> sp.MatrixExpr:
        size = sp.sympify(n, strict=True)
        if size.is_number and not (size.is_Integer and size > 0):
            raise InputError(f"A mask's size must be a positive whole number or a symbol; got {n}.")
        return sp.Basic.__new__(cls, size, keep_probability(p), Str(str(name)))

    @property
    def shape(self) -> tuple[sp.Expr, sp.Expr]:
        return self.args[0], self.args[0]

    @property
    def p(self) -> sp.Expr:
        return self.args[1]

    @property
    def name(self) -> str:
        return str(self.args[2])

    def _entry(self, i: sp.Expr, j: sp.Expr, **_: object) -> sp.Expr:
        place = _diagonal_place(i, j)
        return sp.KroneckerDelta(i, j) * MatrixElement(self, place, place)

    def _eval_transpose(self) -> Mask:
        return self

    _eval_adjoint = _eval_conjugate = _eval_transpose

    def _sympystr(self, _printer: object) -> str:
        return self.name

    def _latex(self, printer: Printer) -> str:
        return str(printer._print(sp.Symbol(self.name)))

    def _pretty(self, printer: Printer) -> prettyForm:
        return printer._print(sp.Symbol(self.name))


class _OfOneMatrix(sp.MatrixExpr):  # type: ignore[misc]
    @property
    def arg(self) -> sp.MatrixExpr:
        return self.args[0]


class Diag(_OfOneMatrix):
    """The square matrix that keeps the diagonal of its argument and is zero elsewhere.

    >>> Diag(sp.Matrix([[1, 2], [3, 4]])).as_explicit()
    Matrix([
    [1, 0],
    [0, 4]])
    """

    def __new__(cls, matrix: sp.MatrixExpr) -> sp.MatrixExpr:
        matrix = sp.sympify(matrix, strict=True)
        if not matrix.is_Matrix or matrix.rows != matrix.cols:
            raise InputError(f"Diag needs a square matrix; got {matrix}. For a vector v, use Diag(v * v.T).")
        return sp.Basic.__new__(cls, matrix)

    @property
    def shape(self) -> tuple[sp.Expr, sp.Expr]:
        return self.arg.rows, self.arg.cols

    def doit(self, **hints: object) -> sp.MatrixExpr:
        matrix = self.arg.doit(**hints) if hints.get("deep", True) else self.arg
        if isinstance(matrix, sp.MatrixBase):
            return sp.ImmutableMatrix(sp.diag(*matrix.diagonal()))
        return matrix if isinstance(matrix, Diag | Mask | sp.Identity | sp.ZeroMatrix) else Diag(matrix)

    def _entry(self, i: sp.Expr, j: sp.Expr, **hints: object) -> sp.Expr:
        place = _diagonal_place(i, j)
        return sp.KroneckerDelta(i, j) * self.arg._entry(place, place, **hints)

    def _eval_transpose(self) -> Diag:
        return self

    def _sympystr(self, printer: Printer) -> str:
        return f"Diag({printer._print(self.arg)})"

    def _latex(self, printer: Printer) -> str:
        return rf"\operatorname{{Diag}}\left({printer._print(self.arg)}\right)"

    def _pretty(self, printer: Printer) -> prettyForm:
        return printer._helper_print_function(type(self), self.args)


class PseudoInverse(_OfOneMatrix):
    """The Moore–Penrose inverse of a matrix of any shape and rank, for use in a rule's `update`.

    >>> PseudoInverse(sp.Matrix([[1, 2], [0, 0]])).doit()
    Matrix([
    [1/5, 0],
    [2/5, 0]])
    """

    def __new__(cls, matrix: sp.MatrixExpr) -> sp.MatrixExpr:
        matrix = sp.sympify(matrix, strict=True)
        if not matrix.is_Matrix:
            raise InputError(f"PseudoInverse needs a matrix; got {matrix}.")
        return sp.Basic.__new__(cls, matrix)

    @property
    def shape(self) -> tuple[sp.Expr, sp.Expr]:
        return self.arg.cols, self.arg.rows

    def doit(self, **hints: object) -> sp.MatrixExpr:
        matrix = self.arg.doit(**hints) if hints.get("deep", True) else self.arg
        # With symbols in it the rank is not known.
        is_known = isinstance(matrix, sp.MatrixBase) and not matrix.free_symbols
        return sp.ImmutableMatrix(matrix.pinv()) if is_known else PseudoInverse(matrix)

    def _entry(self, i: sp.Expr, j: sp.Expr, **_: object) -> sp.Expr:
        return MatrixElement(self, i, j)

    def _latex(self, printer: Printer) -> str:
        return rf"\left({printer._print(self.arg)}\right)^{{+}}"


def _diagonal_place(i: sp.Expr, j: sp.Expr) -> sp.Expr:
    # A number is known to be in range, which a sum over a symbolic size would forget.
    return j if sp.sympify(j).is_number else i


def subexpressions(expressions: Iterable[sp.Basic]) -> set[sp.Basic]:
    """Return every part of the expressions. Unlike SymPy's walks it visits a part once, however often it is used."""
    found, waiting = set(), list(expressions)
    while waiting:
        if (part := waiting.pop()) not in found:
            found.add(part)
            waiting += part.args
    return found


def written_out(total: sp.Sum | sp.Product) -> sp.Expr:
    """Return a Sum or Product with its outermost index written out, and the next for as long as the limits are numbers.

    >>> i, j = sp.symbols("i j")
    >>> written_out(sp.Sum(sp.Function("f")(i, j), (j, 0, i), (i, 0, 1)))
    f(0, 0) + f(1, 0) + f(1, 1)
    """
    *inner, (index, first, last) = total.limits
    if not (first.is_Integer and last.is_Integer):
        return total
    body = total.func(total.function, *inner) if inner else total.function
    terms = [body.xreplace({index: sp.Integer(i)}) for i in range(first, last + 1)]
    terms = [written_out(term) if inner and isinstance(term, total.func) else term for term in terms]
    return (sp.Add if isinstance(total, sp.Sum) else sp.Mul)(*terms)
