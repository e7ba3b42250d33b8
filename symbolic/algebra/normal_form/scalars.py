"""Coefficients that are quick to calculate with: polynomials in numbered unknowns, which may have negative powers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

import sympy as sp
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from symbolic.model import LimitError

from .forms import Form

PowerProduct = tuple[tuple[int, int], ...]
"""The number of each unknown in it, rising, with its exponent."""

MAX_MONOMIALS = 20_000
MAX_FACTORED = 6_000
"""The most terms times unknowns of a polynomial that is factored."""


@lru_cache(maxsize=1 << 16)
def power_product(left: PowerProduct, right: PowerProduct) -> PowerProduct:
    """Return the product of two monomials."""
    powers = dict(left)
    for unknown, exponent in right:
        powers[unknown] = powers.get(unknown, 0) + exponent
    return tuple(sorted(pair for pair in powers.items() if pair[1]))


class Laurent:
    """An immutable polynomial with rational coefficients, whose exponents may be negative.

    >>> x = Laurent.unknown(0)
    >>> ((x + 1) * (x - 1) - x * x).constant
    -1
    """

    __slots__ = ("terms",)

    def __init__(self, terms: Iterable[tuple[PowerProduct, fmpq]] = ()) -> None:
        total: dict[PowerProduct, fmpq] = {}
        for monomial, coefficient in terms:
            total[monomial] = total[monomial] + coefficient if monomial in total else coefficient
        self.terms = {monomial: coefficient for monomial, coefficient in total.items() if coefficient}

    @classmethod
    def unknown(cls, number: int, exponent: int = 1) -> Laurent:
        """Return a power of one unknown."""
        return cls([(((number, exponent),) if exponent else (), fmpq(1))])

    @classmethod
    def of(cls, value: Laurent | sp.Expr | fmpq | int) -> Laurent:
        """Return a number as a polynomial, or a SymPy polynomial in the symbols of `symbol`."""
        if isinstance(value, Laurent):
            return value
        return cls([((), fmpq(value))]) if isinstance(value, int | fmpq) else _from_sympy(value)

    @staticmethod
    def symbol(number: int) -> sp.Symbol:
        """Return the SymPy symbol of an unknown."""
        return sp.Symbol(f"s{number}")

    def as_sympy(self) -> sp.Expr:
        """Return it in the symbols of `symbol`."""
        powers = ((c, (self.symbol(unknown) ** exponent for unknown, exponent in monomial)) for monomial, c in self)
        return sp.Add(*(sp.Mul(sp.Rational(int(c.p), int(c.q)), *factors) for c, factors in powers))

    def __iter__(self) -> Iterator[tuple[PowerProduct, fmpq]]:
        return iter(self.terms.items())

    def __len__(self) -> int:
        return len(self.terms)

    def __eq__(self, other: object) -> bool:
        return self.terms == other.terms if isinstance(other, Laurent) else self.constant == other

    def __hash__(self) -> int:
        return hash(frozenset(self.terms))

    def __repr__(self) -> str:
        return str(sorted(self))

    def __add__(self, other: Laurent | int) -> Laurent:
        return Laurent([*self, *Laurent.of(other)])

    def __neg__(self) -> Laurent:
        return Laurent((monomial, -coefficient) for monomial, coefficient in self)

    def __sub__(self, other: Laurent | int) -> Laurent:
        return self + -Laurent.of(other)

    def __mul__(self, other: Laurent | sp.Expr | fmpq | int) -> Laurent:
        factor = Laurent.of(other)
        if len(self) * len(factor) > MAX_MONOMIALS:
            raise LimitError(f"A polynomial would have more than {MAX_MONOMIALS:,} terms.")
        return Laurent((power_product(one, two), a * b) for one, a in self for two, b in factor)

    def __pow__(self, exponent: int) -> Laurent:
        """Only a single term has negative powers."""
        if len(self) == 1:
            [(monomial, coefficient)] = self
            return Laurent([(tuple((u, e * exponent) for u, e in monomial if exponent), coefficient**exponent)])
        if exponent < 0:
            raise ValueError("A sum has no negative power.")
        return self ** (exponent - 1) * self if exponent else Laurent.of(1)

    @property
    def constant(self) -> fmpq | None:
        """Its value, if it holds no unknown."""
        return self.terms.get((), fmpq(0)) if self.terms.keys() <= {()} else None

    @property
    def unknowns(self) -> set[int]:
        """The numbers of the unknowns in it."""
        return {unknown for monomial in self.terms for unknown, _ in monomial}

    @property
    def content(self) -> Laurent:
        """The monomial that has each unknown to the least power that any term has."""
        powers = [dict(monomial) for monomial in self.terms]
        least = ((unknown, min(one.get(unknown, 0) for one in powers)) for unknown in sorted(self.unknowns))
        return Laurent([(tuple(pair for pair in least if pair[1]), fmpq(1))])

    def factored(self) -> tuple[Laurent, list[tuple[Laurent, int]]]:
        """Return a single term and the irreducible sums, with their exponents, whose product it is. It is not zero."""
        return _factored(self)

    def substituted(self, values: Mapping[int, Laurent]) -> Laurent:
        """Return it with polynomials for some of the unknowns."""
        terms: list[tuple[PowerProduct, fmpq]] = []
        for monomial, coefficient in self:
            term = Laurent([(tuple(pair for pair in monomial if pair[0] not in values), coefficient)])
            for unknown, exponent in monomial:
                term = term * values[unknown] ** exponent if unknown in values else term
            terms += term
        return Laurent(terms)


@lru_cache(maxsize=4096)
def _from_sympy(expression: sp.Expr) -> Laurent:
    if expression.is_Rational:
        return Laurent([((), fmpq(expression.p, expression.q))])
    if expression.is_Symbol:
        return Laurent.unknown(int(expression.name[1:]))
    if expression.is_Pow and expression.exp.is_Integer:
        return _from_sympy(expression.base) ** int(expression.exp)
    if not (expression.is_Add or expression.is_Mul):
        raise ValueError(f"{expression} is no polynomial.")
    first, *rest = map(_from_sympy, expression.args)
    for part in rest:
        first = first + part if expression.is_Add else first * part
    return first


@lru_cache(maxsize=4096)
def _factored(polynomial: Laurent) -> tuple[Laurent, list[tuple[Laurent, int]]]:
    if len(polynomial) == 1:
        return polynomial, []
    content = polynomial.content
    rest = polynomial * content**-1
    unknowns = sorted(rest.unknowns)
    if len(rest) * len(unknowns) > MAX_FACTORED:
        raise LimitError("A polynomial is too long to be factored.")
    ring = fmpq_mpoly_ctx.get(("x", len(unknowns)), "lex")
    number, factors = ring.from_dict({tuple(dict(m).get(u, 0) for u in unknowns): c for m, c in rest}).factor()

    def back(factor: fmpq_mpoly) -> Laurent:
        pairs = ((zip(unknowns, powers, strict=True), c) for powers, c in factor.terms())
        return Laurent((tuple((u, int(e)) for u, e in powers if e), c) for powers, c in pairs)

    return content * number, [(back(factor), int(exponent)) for factor, exponent in factors]


class LaurentForm(Form):
    """A normal form whose coefficients are Laurent polynomials. The length of an axis is one in SymPy's spelling."""

    @staticmethod
    def _weight(multiplier: sp.Expr, coefficient: Laurent | sp.Expr) -> Laurent:
        weight = Laurent.of(coefficient)
        return weight if multiplier is sp.S.One else weight * multiplier

    @staticmethod
    def _total(parts: list[Laurent]) -> Laurent:
        return parts[0] if len(parts) == 1 else Laurent(term for part in parts for term in part)

    @classmethod
    def constant(cls, value: Laurent | int) -> LaurentForm:
        """Return the scalar, or the matrix that has it in every entry."""
        return cls([((), value)])
