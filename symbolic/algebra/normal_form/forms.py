"""The normal form of a matrix or a scalar: a sum of canonical networks with scalar coefficients."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Self

import sympy as sp

from symbolic.model import LimitError

from .networks import COLUMN, DELTA, ROW, Atom, Network, apart, canonical, ones, renamed

MAX_TERMS = 6_000
MAX_FACTORS = 100

Summand = tuple[Network, sp.Expr]


class Form:
    """A sum of networks. Equal forms mean equal values at every size."""

    def __init__(self, terms: Iterable[Summand] = ()) -> None:
        collected: dict[Network, list[sp.Expr]] = {}
        for factors, coefficient in terms:
            if len(factors) > MAX_FACTORS:
                raise LimitError(f"A product has more than {MAX_FACTORS} matrices. Give a part of it a MatrixSymbol.")
            multiplier, network = canonical(factors)
            collected.setdefault(network, []).append(self._weight(multiplier, coefficient))
        sums = {network: self._total(parts) for network, parts in collected.items()}
        self.terms = {network: coefficient for network, coefficient in sums.items() if coefficient != 0}

    @staticmethod
    def _weight(multiplier: sp.Expr, coefficient: sp.Expr) -> sp.Expr:
        return multiplier * coefficient

    @staticmethod
    def _total(parts: list[sp.Expr]) -> sp.Expr:
        return sp.Add(*parts)

    @classmethod
    def constant(cls, value: sp.Expr) -> Self:
        """Return the scalar, or the matrix that has it in every entry."""
        return cls([((), sp.sympify(value))])

    @classmethod
    def identity(cls, size: sp.Expr) -> Self:
        """Return the identity matrix."""
        return cls([(() if size == 1 else ((DELTA, (ROW, COLUMN)),), sp.S.One)])

    @classmethod
    def of(cls, atom: Atom) -> Self:
        """Return the matrix that an atom stands for."""
        labels = [label for label, size in zip((ROW, COLUMN), atom.matrix.shape, strict=True) if size != 1]
        if atom.diagonal and labels:
            return cls([(((atom, (ROW,)), (DELTA, (ROW, COLUMN))), sp.S.One)])
        return cls([(((atom, tuple(labels)),), sp.S.One)])

    def __iter__(self) -> Iterator[Summand]:
        return iter(self.terms.items())

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __add__(self, other: Form) -> Self:
        return type(self)([*self, *other])

    def __sub__(self, other: Form) -> Self:
        return self + type(self)((network, -coefficient) for network, coefficient in other)

    def __mul__(self, other: Form) -> Self:
        """Multiply entry by entry."""
        return type(self)(_products(self, other))

    def scaled(self, scalar: sp.Expr) -> Self:
        """Return the form times a scalar."""
        return type(self)((network, scalar * coefficient) for network, coefficient in self)

    def renamed(self, names: Mapping[str, str]) -> Self:
        """Return the form with labels replaced that are not summed."""
        return type(self)((renamed(network, names), coefficient) for network, coefficient in self)

    def transposed(self) -> Self:
        """Return the transpose."""
        return self.renamed({ROW: COLUMN, COLUMN: ROW})

    def summed(self, label: str, size: sp.Expr) -> Self:
        """Return the sum over the `size` values of a label."""
        return type(self)(_summed(self, label, size))

    def times(self, other: Form, inner: sp.Expr) -> Self:
        """Return the matrix product with a matrix of `inner` rows."""
        left = [(renamed(network, {COLUMN: "inner"}), coefficient) for network, coefficient in self]
        right = [(renamed(network, {ROW: "inner"}), coefficient) for network, coefficient in other]
        return type(self)(_summed(_products(left, right), "inner", inner))

    def simplified(self) -> Self:
        """Return the form with each coefficient as one fraction in lowest terms, so that zeros drop out."""
        lowest = {coefficient: _lowest_terms(coefficient) for coefficient in set(self.terms.values())}
        return type(self)((network, lowest[coefficient]) for network, coefficient in self)


def check_terms(count: int) -> None:
    """Refuse an expansion that would take too long."""
    if count > MAX_TERMS:
        raise LimitError(
            f"The expression expands to {count:,} terms or more; the limit is {MAX_TERMS:,}. Give a part of it a "
            "MatrixSymbol, or use symbolic.moments for many steps of a scheme."
        )


def _lowest_terms(coefficient: sp.Expr) -> sp.Expr:
    if coefficient.is_Rational:
        return coefficient
    # Traces and the like are hidden from cancel, which would otherwise rewrite the matrices in them.
    hidden = {part: sp.Dummy() for part in coefficient.atoms(sp.Trace, sp.Determinant, sp.Sum)}
    return sp.cancel(coefficient.xreplace(hidden)).xreplace({dummy: part for part, dummy in hidden.items()})


def _products(left: Iterable[Summand], right: Iterable[Summand]) -> list[Summand]:
    firsts, seconds = list(left), [(apart(network), coefficient) for network, coefficient in right]
    check_terms(len(firsts) * len(seconds))
    return [(first + second, a * b) for first, a in firsts for second, b in seconds]


def _summed(terms: Iterable[Summand], label: str, size: sp.Expr) -> Iterable[Summand]:
    if size == 1:
        return terms
    return (((*renamed(network, {label: "#"}), (ones(size), ("#",))), coefficient) for network, coefficient in terms)
