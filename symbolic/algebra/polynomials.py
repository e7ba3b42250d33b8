"""Sparse polynomials in the entries of explicit matrices.

Hundreds of symbols are usual and each term holds a few. The polynomials of SymPy and FLINT list an exponent for every
symbol in every term, and SymPy's own sums sort their terms by slow comparisons; both would dominate the work.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from functools import cmp_to_key

import sympy as sp
from flint import fmpq
from sympy.matrices.expressions.matexpr import MatrixElement

from symbolic.model import LimitError

MAX_MONOMIALS = 200_000

Monomial = tuple[int, ...]
"""The numbers of the generators in a product, in order and with repeats."""


class Polynomial:
    """A polynomial with rational coefficients."""

    __slots__ = ("terms",)

    def __init__(self, terms: dict[Monomial, fmpq | int]) -> None:
        self.terms = terms

    @classmethod
    def collected(cls, terms: Iterable[tuple[Monomial, fmpq | int]], start: Polynomial | None = None) -> Polynomial:
        """Return the sum of the terms."""
        sums = dict(start.terms) if start else {}
        for monomial, coefficient in terms:
            sums[monomial] = sums.get(monomial, 0) + coefficient
        return cls(sums)

    def __add__(self, other: Polynomial | fmpq | int) -> Polynomial:
        return self.collected(other.terms.items() if isinstance(other, Polynomial) else [((), other)], self)

    def __mul__(self, other: Polynomial | fmpq | int) -> Polynomial:
        seconds = other.terms.items() if isinstance(other, Polynomial) else [((), other)]
        if len(self.terms) * len(seconds) > MAX_MONOMIALS:
            raise LimitError(f"An entry has over {MAX_MONOMIALS:,} terms. Use MatrixSymbols for the large matrices.")
        return self.collected((tuple(sorted(m + n)), a * b) for m, a in self.terms.items() for n, b in seconds)

    __radd__, __rmul__ = __add__, __mul__


class PolynomialConverter:
    """A converter between SymPy and polynomials. What is not a sum, a product or a whole power is a generator."""

    def __init__(self) -> None:
        self.generators: list[sp.Expr] = []
        self._known: dict[sp.Expr, Polynomial] = {}

    def read(self, expression: sp.Expr) -> Polynomial:
        """Return a scalar as a polynomial."""
        if expression not in self._known:
            self._known[expression] = self._read(expression)
        return self._known[expression]

    def element(self, expression: sp.Expr) -> Polynomial | fmpq | int:
        """Return a scalar as a polynomial, or as a plain number, which is faster and mixes with polynomials."""
        return _coefficient(expression) if expression.is_Rational else self.read(expression)

    def _read(self, expression: sp.Expr) -> Polynomial:
        if expression.is_Rational:
            return Polynomial({(): _coefficient(expression)} if expression else {})
        if expression.is_Add:
            return Polynomial.collected(term for part in expression.args for term in self.read(part).terms.items())
        if expression.is_Mul:
            return math.prod(map(self.read, expression.args), start=Polynomial({(): 1}))
        if expression.is_Pow and expression.exp.is_Integer and 0 < expression.exp <= 1000:
            return math.prod([self.read(expression.base)] * int(expression.exp), start=Polynomial({(): 1}))
        self.generators.append(expression)
        return Polynomial({(len(self.generators) - 1,): 1})

    def write(self, polynomials: Sequence[Polynomial | fmpq | int]) -> list[sp.Expr]:
        """Return the polynomials as the very expressions that sympy.expand would give."""
        if not self.generators:
            return [_number(p.terms.get((), 0) if isinstance(p, Polynomial) else p) for p in polynomials]
        polynomials = [p if isinstance(p, Polynomial) else Polynomial({(): p}) for p in polynomials]
        powers: dict[tuple[int, int], sp.Expr] = {}

        def factors(monomial: Monomial, coefficient: fmpq | int) -> list[sp.Expr]:
            runs = [(generator, len(list(run))) for generator, run in itertools.groupby(monomial)]
            for run in runs:
                if run not in powers:
                    powers[run] = self.generators[run[0]] ** run[1]
            return [powers[run] for run in runs] + ([] if coefficient == 1 else [_number(coefficient)])

        sums = [[factors(*term) for term in polynomial.terms.items() if term[1]] for polynomial in polynomials]
        if not all(isinstance(generator, sp.Symbol | MatrixElement) for generator in self.generators):
            return [sp.Add(*(sp.Mul(*term) for term in terms)) for terms in sums]
        distinct = sorted({part for terms in sums for term in terms for part in term}, key=cmp_to_key(sp.Basic.compare))
        rank = {part: number for number, part in enumerate(distinct)}
        return [_assembled([sorted(map(rank.__getitem__, term)) for term in terms], distinct) for terms in sums]


def _coefficient(number: sp.Rational) -> fmpq | int:
    return int(number.p) if number.q == 1 else fmpq(number.p, number.q)


def _number(value: fmpq | int) -> sp.Rational:
    return sp.Rational(int(value.numerator), int(value.denominator))


def _assembled(terms: list[list[int]], parts: list[sp.Expr]) -> sp.Expr:
    """Build a sum of products from the ranks of their factors, which already tell SymPy's order."""
    terms.sort(key=lambda term: (len(term), term))
    products = [sp.Mul._from_args([parts[rank] for rank in term], is_commutative=True) for term in terms]
    if terms and len(terms[0]) < 2:
        return sp.Add(*products)
    return sp.Add._from_args(products, is_commutative=True)
