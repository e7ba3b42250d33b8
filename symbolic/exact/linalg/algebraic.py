"""Real algebraic numbers that can be compared exactly and enclosed at any precision."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache, total_ordering
from itertools import pairwise
from typing import Any

import sympy as sp
from flint import arb, ctx, fmpq, fmpz, fmpz_poly

from symbolic.model import InputError, exact_number, midpoint_fraction, working_precision


@total_ordering
@dataclass(frozen=True, eq=False)
class RealRoot:
    """Real root number `index`, from the left, of an irreducible polynomial; or infinity, if that is the constant 1.

    >>> root = RealRoot(fmpz_poly([-2, 0, 1]), 1)
    >>> root.ball(100), root.rational, root < "3/2", sp.sympify(root)
    ([1.41421356237310 +/- 4.96e-15], None, True, sqrt(2))
    """

    polynomial: fmpz_poly
    """The minimal polynomial, primitive and with a positive leading coefficient."""
    index: int = 0

    @classmethod
    def of(cls, value: sp.Expr) -> RealRoot:
        """Return a real algebraic SymPy number as a root."""
        if value.is_Rational:
            return cls(fmpz_poly([-value.p, value.q]))
        if not (value.is_number and value.is_algebraic and value.is_real):
            raise InputError(f"Exact thresholds work with real algebraic numbers; got {value}. Use a fraction.")
        minimal = sp.minimal_polynomial(value, polys=True)
        index = next(i for i, root in enumerate(minimal.real_roots()) if minimal.same_root(root, value))
        return cls(fmpz_poly([int(factor) for factor in reversed(minimal.all_coeffs())]), index)

    @property
    def is_finite(self) -> bool:
        return bool(self.polynomial.degree() > 0)

    @property
    def rational(self) -> sp.Rational | None:
        """The number as a fraction, if it is one."""
        return sp.Rational(-int(self.polynomial[0]), int(self.polynomial[1])) if self.polynomial.degree() == 1 else None

    def ball(self, bits: int | None = None) -> arb:
        """Return a ball around the number with this relative precision, or else FLINT's working precision."""
        with working_precision(bits):
            return _real_roots(self.polynomial, ctx.prec)[self.index] if self.is_finite else arb.pos_inf()

    def fraction_below(self, other: RealRoot) -> sp.Rational:
        """Return a short fraction that lies strictly between this number and a greater one."""
        if not self < other:
            raise ValueError(f"{self} is not below {other}.")
        low, high = self._apart(other) if other.is_finite else (self.ball(53), None)
        start, scale = midpoint_fraction(low) + midpoint_fraction(low.rad()), 1
        end = start + 2 if high is None else midpoint_fraction(high) - midpoint_fraction(high.rad())
        while not (fraction := fmpq((start * scale).floor() + 1, scale)) < end:
            scale *= 2
        return sp.Rational(int(fraction.p), int(fraction.q))

    def _apart(self, other: RealRoot) -> tuple[arb, arb]:
        bits = 64
        while (mine := self.ball(bits)).overlaps(theirs := other.ball(bits)):
            bits *= 2
        return mine, theirs

    def __eq__(self, other: object) -> bool:
        if isinstance(other, RealRoot):
            return self.polynomial == other.polynomial and self.index == other.index
        try:
            return self == _as_root(other)
        except InputError:
            return False

    def __lt__(self, other: object) -> bool:
        root = _as_root(other)
        if self == root:
            return False
        mine, theirs = self._apart(root)
        return bool(mine < theirs)

    def __hash__(self) -> int:
        return hash(self.rational if self.rational is not None else float(self))

    def __float__(self) -> float:
        return float(self.ball(80))

    def _sympy_(self) -> sp.Expr:
        if not self.is_finite:
            return sp.oo
        polynomial = sp.Poly([int(factor) for factor in reversed(self.polynomial.coeffs())], sp.Symbol("x"))
        return sp.CRootOf(polynomial, self.index, radicals=polynomial.degree() <= 2)

    def __repr__(self) -> str:
        if not self.is_finite or self.rational is not None:
            return str(self._sympy_())
        return f"{self.ball(80).str(12, radius=False)} (algebraic, of degree {self.polynomial.degree()})"

    def _repr_latex_(self) -> str:
        if self.polynomial.degree() <= 2:
            return f"${sp.latex(self._sympy_())}$"
        return rf"$\approx {sp.latex(sp.Float(self.ball(80).str(12, radius=False), 12))}$"


ZERO, INFINITY = RealRoot.of(sp.S.Zero), RealRoot(fmpz_poly([1]))


def positive_roots(polynomial: fmpz_poly) -> list[RealRoot]:
    """Return the distinct positive roots of a nonzero polynomial, in increasing order."""
    found = []
    for factor, _ in polynomial.factor()[1]:
        balls = _real_roots(factor, 0)
        found += [(ball, RealRoot(factor, index)) for index, ball in enumerate(balls) if ball > 0]
    found.sort(key=lambda pair: pair[0].mid())
    roots = [root for _, root in found]
    return roots if all(a < b for (a, _), (b, _) in pairwise(found)) else sorted(roots)


def _real_roots(polynomial: fmpz_poly, bits: int) -> list[arb]:
    # Low precisions share one isolation, which is most of the cost of a threshold.
    return _isolated(tuple(polynomial.coeffs()), max(bits, 96))


@lru_cache(maxsize=64)
def _isolated(coefficients: tuple[fmpz, ...], bits: int) -> list[arb]:
    with working_precision(bits):
        roots: list[Any] = fmpz_poly(list(coefficients)).complex_roots()
    # FLINT lists the real roots first, in increasing order, with imaginary parts that are exactly zero.
    return [root.real for root, _ in roots if root.imag.is_zero()]


def _as_root(value: object) -> RealRoot:
    if isinstance(value, RealRoot):
        return value
    if value is sp.oo or (isinstance(value, float) and value == math.inf):
        return INFINITY
    return RealRoot.of(exact_number(value, "A number that is compared with a threshold"))
