"""A formula typed by a user, read into SymPy without running any of it."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable

import sympy as sp

from symbolic.model import InputError, LimitError, exact_number

MAX_LENGTH = 2000
MAX_EXPONENT = 1000
_MAX_BITS = 2000
_FUNCTIONS = ("sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "exp", "log", "sqrt", "abs")
_CONSTANTS = {"pi": sp.pi, "e": sp.E}
_OPERATORS: dict[type, Callable[..., sp.Expr]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_WAY_OUT = f"Use numbers, variables, + - * / ^, brackets, pi, e and {', '.join(_FUNCTIONS)}, as in '2*x^2 + sin(y)'."


def read_formula(text: str) -> sp.Expr:
    """Return the formula in `text`. Each name that is no function or constant is a real variable.

    >>> read_formula("x^2/2 + 0.1*sin(y)")
    x**2/2 + sin(y)/10
    """
    if len(text) > MAX_LENGTH:
        raise LimitError(
            f"The formula has {len(text)} characters, past the limit of {MAX_LENGTH}. Pass a SymPy expression."
        )
    try:
        return _convert(ast.parse(text.strip().replace("^", "**"), mode="eval").body)
    except (SyntaxError, RecursionError):
        raise InputError(f"Cannot read the formula {text[:80]!r}. {_WAY_OUT}") from None


def _convert(node: ast.expr) -> sp.Expr:
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return _bounded(exact_number(value, "A number in the formula"))
        case ast.Name(id=name) if name not in _FUNCTIONS:
            return _CONSTANTS.get(name, sp.Symbol(name, real=True))
        case ast.UnaryOp() if type(node.op) in _OPERATORS:
            return _OPERATORS[type(node.op)](_convert(node.operand))
        case ast.BinOp() if type(node.op) in _OPERATORS:
            left, right = _convert(node.left), _convert(node.right)
            return _bounded(
                _OPERATORS[type(node.op)](left, _exponent(right) if isinstance(node.op, ast.Pow) else right)
            )
        case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]) if name in _FUNCTIONS:
            inner = _convert(argument)
            function = sp.Abs if name == "abs" else getattr(sp, name)
            return _bounded(function(_exponent(inner) if name in ("exp", "sinh", "cosh") else inner))
    raise InputError(f"The formula cannot hold {ast.unparse(node)[:80]!r}. {_WAY_OUT}")


def _exponent(power: sp.Expr) -> sp.Expr:
    constant = power.as_independent(*power.free_symbols, as_Add=True)[0]
    if constant.is_finite and abs(constant) > MAX_EXPONENT:
        raise LimitError(
            f"The formula has the exponent {sp.N(constant, 3)}, past the limit of {MAX_EXPONENT}. Rescale it."
        )
    return power


def _bounded(formula: sp.Expr) -> sp.Expr:
    """SymPy works out powers of numbers at once, so a tower of them is stopped before its next floor."""
    if any(max(abs(number.p), number.q).bit_length() > _MAX_BITS for number in formula.atoms(sp.Rational)):
        raise LimitError("The formula has a number outside the range of float64. Rescale it.")
    return formula
