"""Whether an expression in roots and functions is zero. It never guesses."""

from __future__ import annotations

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from symbolic.model import PrecisionError, working_precision


def is_variable(value: sp.Expr) -> bool:
    """Return whether a value is related to no other: a symbol, or a given entry of a plain matrix symbol."""
    if isinstance(value, MatrixElement):
        return type(value.parent) is sp.MatrixSymbol and all(i.is_Integer and i >= 0 for i in value.indices)
    return isinstance(value, sp.Symbol)


def sign(number: sp.Expr) -> int:
    """Return the sign of a real number that is known not to be zero."""
    with working_precision():  # SymPy changes mpmath's precision as it goes.
        return 1 if number.evalf(15, maxn=10**5, strict=True) > 0 else -1


@working_precision()
def is_zero(value: sp.Expr) -> bool:
    """Return whether `value` is zero for all values of its symbols."""
    if value.is_Rational:
        return bool(value == 0)
    value = value.xreplace({entry: sp.Dummy() for entry in sp.ordered(value.atoms(MatrixElement))})
    if _is_clearly_nonzero(value):
        return False
    if value.is_number and value.is_algebraic:
        return bool(sp.minimal_polynomial(value).is_Symbol)
    symbols = list(value.free_symbols)
    if symbols and value.is_polynomial(*symbols):
        return all(map(is_zero, sp.Poly(value, *symbols, domain=sp.EX).coeffs()))
    if sp.simplify(value) == 0:
        return True
    raise PrecisionError(f"SymPy cannot decide whether {str(value)[:200]} is zero. Use fractions or plain symbols.")


def _is_clearly_nonzero(value: sp.Expr) -> bool:
    """Look for digits that are not zero, at one point that the symbols' assumptions allow."""
    point = {}
    for index, symbol in enumerate(sp.ordered(value.free_symbols)):
        size = sp.Integer(sp.prime(index + 5)) / (1 if symbol.is_integer else 101)
        point[symbol] = size * (2 if symbol.is_even else 1) * (-1 if symbol.is_nonpositive else 1)
    try:
        digits = value.xreplace(point).evalf(15, maxn=2000, strict=True)
    except sp.PrecisionExhausted:
        return False
    return bool(digits.is_number and digits.is_finite and digits != 0)
