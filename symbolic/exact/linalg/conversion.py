"""FLINT polynomials in plain symbols as SymPy expressions, without SymPy's search for like terms and factors."""

from __future__ import annotations

from functools import cmp_to_key, lru_cache

import sympy as sp
from flint import fmpz_mpoly

_SYMPY_ORDER = cmp_to_key(sp.Basic.compare)


def expanded(polynomial: fmpz_mpoly, symbols: tuple[sp.Symbol, ...]) -> sp.Expr:
    """Return the expression that SymPy would build, argument for argument."""
    ranks, factors = _ordered_powers(symbols, tuple(map(int, polynomial.degrees())))
    constant, keys = [], []
    for exponents, coefficient in zip(polynomial.monoms(), map(int, polynomial.coeffs()), strict=True):
        used = sorted([rank[n] for rank, n in zip(ranks, exponents, strict=True) if n])
        if used:
            keys.append((len(used) + (coefficient != 1), coefficient == 1, coefficient != -1, coefficient, used))
        else:
            constant.append(sp.Integer(coefficient))
    # The keys give SymPy's order among products with a coefficient. Its own slow comparison places the other terms.
    terms: list[sp.Expr] = []
    plain = []
    for _, is_one, _, coefficient, used in sorted(keys):
        powers = map(factors.__getitem__, used)
        if is_one:
            plain.append(sp.Mul._from_args(tuple(powers), True))
        else:
            terms.append(sp.Mul._from_args((sp.Integer(coefficient), *powers), True))
    return sp.Add._from_args((*constant, *(sorted(terms + plain, key=_SYMPY_ORDER) if plain else terms)), True)


def times(top: sp.Expr, reciprocal: sp.Expr) -> sp.Expr:
    """Return the product. A sum over another sum has nothing to simplify, so SymPy need not hash their terms."""
    if top.is_Add and reciprocal.is_Pow and reciprocal.base.is_Add and top.args != reciprocal.base.args:
        return sp.Mul._from_args(sorted([top, reciprocal], key=_SYMPY_ORDER), True)
    return top * reciprocal


@lru_cache
def _ordered_powers(symbols: tuple[sp.Symbol, ...], degrees: tuple[int, ...]) -> tuple[list[list[int]], list[sp.Expr]]:
    """Return the rank in SymPy's order of each symbol's powers, by exponent, and all the powers in that order."""
    powers = {(place, n): symbols[place] ** n for place, degree in enumerate(degrees) for n in range(1, degree + 1)}
    pairs = sorted(powers, key=lambda pair: _SYMPY_ORDER(powers[pair]))
    ranks = [[0] * (degree + 1) for degree in degrees]
    for rank, (place, n) in enumerate(pairs):
        ranks[place][n] = rank
    return ranks, [powers[pair] for pair in pairs]
