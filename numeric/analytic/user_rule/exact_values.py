"""A function in a step, such as a maximum or a branch, evaluated by SymPy before anything is rounded."""

from __future__ import annotations

import math
from functools import lru_cache

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from symbolic.model import InputError, LimitError, Numbers, Problem, subexpressions

from .step_terms import StepTerms

MAX_EXACT_ENTRIES = 100_000
"""The entries of the matrices in a function, times the draws of the masks."""


def exact_values(function: sp.Basic, terms: StepTerms, problem: Problem, alpha: sp.Rational | None) -> Numbers:
    """Return the entries of a function, for one draw after another if it holds a mask."""
    step, used = terms.step, subexpressions([function])
    masks = [(number, mask) for number, mask in enumerate(step.masks) if mask in used]
    draws = [draw for _, draw in terms.outcomes] if masks else [()]
    given = {symbol: numbers for symbol, numbers in ((step.X, problem.X), (step.y, problem.y)) if symbol in used}
    sizes = [math.prod(symbol.shape) for symbol in given] + [mask.rows for _, mask in masks]
    if len(draws) * sum(sizes) > MAX_EXACT_ENTRIES:
        raise LimitError(
            f"{str(function)[:200]} is evaluated in fractions, on at most {MAX_EXACT_ENTRIES:,} entries in all draws "
            "together. Write it with inverses and square roots, fill it in with for_design, or use numeric.simulate."
        )
    fixed = [(symbol, sp.ImmutableMatrix(data.exact)) for symbol, data in given.items() if isinstance(data, Numbers)]
    fixed += [] if alpha is None else [(step.alpha, alpha)]
    entries = []
    for draw in draws:
        drawn = [(mask, sp.ImmutableSparseMatrix(*mask.shape, draw[number])) for number, mask in masks]
        entries += _entries(function, (*fixed, *drawn))
    return Numbers(entries, f"The value of {str(function)[:80]}", 1)


@lru_cache(maxsize=1 << 14)
def _entries(function: sp.Basic, values: tuple[tuple[sp.Basic, sp.Basic], ...]) -> list[sp.Expr]:
    def evaluated(part: sp.Basic) -> sp.Basic:
        return part.xreplace(dict(values)).doit()

    if function.is_Matrix:
        value = evaluated(function)
        return [entry.doit() for entry in (value if isinstance(value, sp.MatrixBase) else value.as_explicit())]
    # With numbers in place of these, a Piecewise picks its branch before it looks at another that may divide by zero.
    scalars = function.atoms(sp.Trace, sp.Determinant, MatrixElement)
    try:
        return [evaluated(function.xreplace({scalar: evaluated(scalar) for scalar in scalars}))]
    except (TypeError, ValueError) as error:
        raise InputError(f"{str(function)[:200]} has no value on this design: {error}.") from error
