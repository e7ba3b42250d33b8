"""Scalar formulas as NumPy functions that act entry by entry."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from symbolic.model import Floats, InputError, written_out

_LEAVES = (sp.Symbol, sp.MatrixExpr, MatrixElement, sp.Trace, sp.Determinant)


def scalar_function(formulas: Sequence[sp.Expr]) -> tuple[Callable[..., list[Floats]], list[sp.Basic]]:
    """Return a function that lists the values of the formulas, and its arguments: symbols and scalars of matrices."""
    expanded = sp.Tuple(*map(_without_sums, formulas))
    names = {leaf: sp.Symbol(f"v{index}") for index, leaf in enumerate(_leaves(expanded))}
    plain = expanded.xreplace(names)
    if unknown := plain.atoms(AppliedUndef):
        raise cannot_evaluate(unknown.pop())
    try:
        function = sp.lambdify(list(names.values()), list(plain), ["scipy", "numpy"], docstring_limit=0)
        # A function that NumPy lacks shows only when it is called.
        with np.errstate(all="ignore"):
            trial = function(*[np.ones(2)] * len(names))
    except (NameError, NotImplementedError, TypeError):
        raise cannot_evaluate(formulas[0]) from None
    if any(map(np.iscomplexobj, trial)):
        raise InputError(f"{str(formulas[0])[:80]} takes complex values. Only real ones can be simulated.")
    return function, list(names)


def cannot_evaluate(node: sp.Basic) -> InputError:
    if isinstance(node, sp.Symbol | sp.MatrixSymbol):
        return InputError(f"{node} has no value. Substitute a number for it; symbols work in the symbolic route.")
    return InputError(
        f"{type(node).__name__} cannot be simulated: {str(node)[:80]}. Write it with sums, products, whole powers, "
        "inverses, PseudoInverse, Diag, traces, entries and the elementwise functions that NumPy or SciPy has."
    )


def _without_sums(formula: sp.Basic) -> sp.Basic:
    if isinstance(formula, sp.Sum | sp.Product):
        if (terms := written_out(formula)) == formula:
            raise cannot_evaluate(formula)
        return _without_sums(terms)
    if isinstance(formula, _LEAVES):
        return formula
    parts = tuple(map(_without_sums, formula.args))
    return formula if parts == formula.args else formula.func(*parts)


def _leaves(formula: sp.Basic) -> list[sp.Basic]:
    if isinstance(formula, _LEAVES):
        return [formula]
    return list(dict.fromkeys(leaf for part in formula.args for leaf in _leaves(part)))
