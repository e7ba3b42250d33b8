"""Expressions in the notation of the thesis, as text and as LaTeX: 𝕏 for XᵀX, A_p, Ā, Diag and ⊙."""

from __future__ import annotations

import itertools

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from symbolic.algebra.expressions import Covariance, Expected, Gradient, OrderedSum
from symbolic.algebra.products import product, split
from symbolic.model import Diag, Mask, PseudoInverse

from .styles import ATOM, POWER, PRODUCT, SUM, LaTeX, Printed, UnicodeStyle, held

_Signed = tuple[bool, Printed]
"""Whether a term is subtracted, and the term."""


def text(expression: object) -> str:
    """Return a matrix, a scalar or an equation as plain text.

    >>> X, p = sp.MatrixSymbol("X", 3, 2), sp.Symbol("p")
    >>> text(p**2 * X.T * X + p * (1 - p) * Diag(X.T * X))
    'p 𝕏_p'
    """
    return _Printer(UnicodeStyle()).show(sp.sympify(expression, strict=True))


def latex(expression: object) -> str:
    r"""Return a matrix, a scalar or an equation as LaTeX that needs no package beyond amsmath and amssymb.

    >>> X = sp.MatrixSymbol("X", 3, 2)
    >>> print(latex(X.T * X - Diag(X.T * X)))
    \overline{\mathbb{X}}
    """
    return _Printer(LaTeX()).show(sp.sympify(expression, strict=True))


class _Printer:
    def __init__(self, style: UnicodeStyle | LaTeX) -> None:
        self.style = style

    def show(self, expression: sp.Basic, at_least: int = SUM) -> str:
        return held(self.style, self._print(expression), at_least)

    def _print(self, e: sp.Basic) -> Printed:
        style = self.style
        match e:
            case sp.Symbol() | sp.MatrixSymbol() | Mask():
                return style.name(e.name), POWER if "^" in e.name else ATOM
            case sp.Eq():
                return f"{self.show(e.lhs)} = {self.show(e.rhs)}", SUM
            case sp.MatrixBase() | sp.BlockMatrix():
                rows = (e.blocks if isinstance(e, sp.BlockMatrix) else e).tolist()
                return style.matrix([[self.show(entry) for entry in row] for row in rows]), ATOM
            case sp.MatAdd():
                return self._sum(self._matrix_terms(e))
            case sp.Add():
                terms = sorted(e.as_ordered_terms(), key=lambda term: term.could_extract_minus_sign())
                terms = terms if len(terms) == 2 else e.as_ordered_terms()
                return self._sum([self._term(term, []) for term in terms])
            case sp.MatMul():
                return self._sum([self._term(*self._split(e))])
            case sp.Mul() | sp.Rational():
                return self._sum([self._term(e, [])])
            case sp.Pow() if e.exp.is_Rational and e.exp < 0:
                return self._sum([self._term(e, [])])
            case sp.MatPow() | sp.Pow():
                return style.power(self.show(e.base, ATOM), self.show(e.exp)), POWER
            case PseudoInverse():
                return style.power(self.show(e.arg, ATOM), "+"), POWER
            case sp.Transpose():
                return style.transposed(self.show(e.arg, ATOM)), POWER
            case sp.HadamardProduct():
                return style.hadamard.join(self.show(part, POWER) for part in e.args), SUM
        return self._print_named(e)

    def _print_named(self, e: sp.Basic) -> Printed:
        style = self.style
        match e:
            case sp.Identity() | sp.ZeroMatrix():
                return "I" if isinstance(e, sp.Identity) else "0", ATOM
            case sp.OneMatrix():
                sides = [style.ones] * (e.rows != 1) + [style.transposed(style.ones)] * (e.cols != 1)
                return " ".join(sides) or "1", ATOM if e.cols == 1 else PRODUCT
            case sp.Trace() if e.arg.shape == (1, 1):
                return self._print(e.arg)
            case Diag() | sp.Trace() | sp.Determinant() | Covariance():
                name = {Diag: "Diag", sp.Trace: "tr", sp.Determinant: "det", Covariance: "Cov"}[type(e)]
                return style.function(name) + style.brackets(self.show(e.args[0])), ATOM
            case Expected():
                return style.expected(self.show(e.args[0]), ", ".join(map(self.show, e.args[1:]))), ATOM
            case Gradient():
                return f"{style.subscript(style.nabla, self.show(e.args[1]))} {self.show(e.args[0], POWER)}", PRODUCT
            case MatrixElement():
                indices = [index for index, size in zip(e.args[1:], e.parent.shape, strict=True) if size != 1]
                return self._indexed(self._print(e.parent), ",".join(map(self.show, indices))), ATOM
            case sp.KroneckerDelta():
                return style.subscript(style.name("delta"), ",".join(map(self.show, e.args[:2]))), ATOM
            case sp.Sum():
                signs = [style.sum(*map(self.show, limits)) for limits in e.limits[::-1]]
                return " ".join([*signs, self.show(e.function, PRODUCT)]), SUM
            case sp.FunctionMatrix():
                names = ",".join(map(self.show, e.lamda.variables))
                return style.subscript(f"[{self.show(e.lamda.expr)}]", names), ATOM
            case sp.Function() if e.has(sp.MatrixExpr) and not isinstance(e, sp.Piecewise):
                return style.function(type(e).__name__) + style.brackets(", ".join(map(self.show, e.args))), ATOM
        return style.other(e), ATOM if e.is_Atom else POWER

    def _indexed(self, base: Printed, index: str) -> str:
        if not index:
            return held(self.style, base, ATOM)
        return self.style.subscript(held(self.style, (base[0], SUM) if "_" in base[0] else base, ATOM), index)

    def _sum(self, terms: list[_Signed]) -> Printed:
        (negative, first), *others = terms
        if not negative and not others:
            return first
        minus = self.style.minus
        shown = [(minus if negative else "") + held(self.style, first, PRODUCT)]
        shown += [f"{minus if subtracted else '+'} {held(self.style, term, PRODUCT)}" for subtracted, term in others]
        return " ".join(shown), SUM

    def _split(self, matrix: sp.MatrixExpr) -> tuple[sp.Expr, list[Printed]]:
        """Return the coefficient of a product and its matrices, with XᵀX as 𝕏 and vᵀv as a squared norm."""
        coefficient, factors = split(matrix)
        if len(factors) == 2 and factors[0] == sp.Transpose(factors[1]) and factors[1].cols == 1:
            return coefficient, [(self.style.power(self.style.norm(self.show(factors[1])), "2"), POWER)]
        printed: list[Printed] = []
        for before, factor in zip([None, *factors], factors, strict=False):
            if getattr(factor, "name", None) == "X" and before == sp.Transpose(factor):
                printed[-1] = (self.style.gram, ATOM)
            else:
                printed.append(self._print(factor))
        return coefficient, printed

    def _term(self, coefficient: sp.Expr, matrices: list[Printed]) -> _Signed:
        number, rest = coefficient.as_coeff_Mul()
        negative = bool(number.is_negative)
        above, below = [], []
        for part in sorted(sp.Mul.make_args(rest), key=lambda part: (part.has(sp.MatrixExpr), *_scalar_order(part))):
            base, exponent = part.as_base_exp()
            if exponent.is_Rational and exponent < 0 and not isinstance(part, sp.exp):
                below.append(self._print(base**-exponent))
            elif part != 1:
                above.append(self._print(part))
        top, bottom = (abs(number.p), number.q) if number.is_Rational else (abs(number), 1)
        above, below = [(str(top), ATOM)] * (top != 1) + above, [(str(bottom), ATOM)] * (bottom != 1) + below
        if below:
            above = [self.style.fraction(self._side_by_side(above), self._side_by_side(below), alone=not matrices)]
        return negative, self._side_by_side(above + matrices)

    def _side_by_side(self, factors: list[Printed]) -> Printed:
        if len(factors) < 2:
            return factors[0] if factors else ("1", ATOM)
        return self.style.product([held(self.style, factor, PRODUCT) for factor in factors]), PRODUCT

    def _matrix_terms(self, total: sp.MatAdd) -> list[_Signed]:
        """Return the terms of a sum, with a A + b Diag(A) as a multiple of Ā or of A_p where it is one."""
        parts = list(total.args)
        if not isinstance(total, OrderedSum) and parts == sorted(parts, key=sp.default_sort_key):
            # This is SymPy's order, not an author's.
            parts.sort(key=_shortest_first)
        pairs = [(split(part)[0], product(*split(part)[1])) for part in parts]
        terms = {at: self._term(*self._split(part)) for at, part in enumerate(parts)}
        for (at, (a, matrix)), (other, (b, diagonal)) in itertools.permutations(enumerate(pairs), 2):
            matches = isinstance(diagonal, Diag) and diagonal.arg == matrix and {at, other} <= terms.keys()
            if matches and (folded := self._folded(a, b, matrix)):
                terms[at] = folded
                del terms[other]
        shown = list(terms.values())
        first = next((at for at, (negative, _) in enumerate(shown) if not negative), 0)
        return [shown.pop(first), *shown]

    def _folded(self, a: sp.Expr, b: sp.Expr, matrix: sp.MatrixExpr) -> _Signed | None:
        if (a + b).has(sp.MatrixExpr):
            return None
        if (both := sp.factor(a + b)) == 0:
            return self._term(a, [(self.style.overline(self.show(matrix)), ATOM)])
        if (p := sp.cancel(a / both)).is_Symbol:
            return self._term(both, [(self._indexed(self._print(matrix), self.show(p)), ATOM)])
        return None


def _shortest_first(term: sp.MatrixExpr) -> tuple[int, int]:
    return term.count(sp.MatrixSymbol) + term.count(Mask), term.count(Diag)


def _scalar_order(factor: sp.Expr) -> tuple[bool, int, str]:
    base = factor.as_base_exp()[0]
    return not base.is_number, sp.count_ops(base), str(base)
