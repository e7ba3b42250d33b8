"""Shorter sums: terms with the same coefficient share it, and the matrices at both of their ends."""

from __future__ import annotations

import sympy as sp

from symbolic.algebra.products import product, scale, split, total
from symbolic.model import Diag

_Term = tuple[sp.Expr, list[sp.MatrixExpr]]


def collected(matrix: sp.MatrixExpr, *inside: sp.Symbol) -> sp.MatrixExpr:
    """Return a sum of products with what its terms have in common taken out, except the symbols `inside`.

    >>> A, B, C = (sp.MatrixSymbol(name, 2, 2) for name in "ABC")
    >>> collected(sp.MatAdd(2 * A * Diag(B), -4 * A * Diag(C)))
    2*A*Diag(B - 2*C)
    """
    groups: dict[sp.Expr, list[_Term]] = {}
    for term in matrix.args if isinstance(matrix, sp.MatAdd) else [matrix]:
        coefficient, factors = split(term)
        number, rest = coefficient.as_coeff_Mul()
        shared, own = rest.as_independent(*inside, as_Add=False) if inside else (rest, 1)
        groups.setdefault(shared, []).append((number * own, factors))
    return total([_group(shared, terms) for shared, terms in groups.items()])


def _group(shared: sp.Expr, terms: list[_Term]) -> sp.MatrixExpr:
    """Return the terms of one coefficient, with whole weights of which the first is positive."""
    terms = sorted(terms, key=_position)
    numbers = [weight.as_coeff_Mul()[0] for weight, _ in terms]
    common = sp.sign(numbers[0]) * abs(sp.gcd_list(numbers))
    return scale(shared * common, _shared([(weight / common, factors) for weight, factors in terms]))


def _position(term: _Term) -> tuple[bool, int]:
    """Put the identity first, then long products before short ones, and last those that keep a symbol inside."""
    weight, factors = term
    return not isinstance(factors[0], sp.Identity), -product(*factors).count(sp.MatrixSymbol) * weight.is_number


def _shared(terms: list[_Term]) -> sp.MatrixExpr:
    if len(terms) == 1:
        return scale(terms[0][0], product(*terms[0][1]))
    if all(len(factors) > 1 for _, factors in terms):
        if len(firsts := {factors[0] for _, factors in terms}) == 1:
            return product(*firsts, _shared([(number, factors[1:]) for number, factors in terms]))
        if len(lasts := {factors[-1] for _, factors in terms}) == 1:
            return product(_shared([(number, factors[:-1]) for number, factors in terms]), *lasts)
    if all(len(factors) == 1 and isinstance(factors[0], Diag) for _, factors in terms):
        return Diag(total([scale(number, factors[0].arg) for number, factors in terms]))
    return total([_shared([term]) for term in terms])
