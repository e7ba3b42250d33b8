"""Real algebraic numbers that can be compared exactly and enclosed at any precision."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache, total_ordering
from itertools import pairwise
from typing import cast

import sympy as sp
from flint import acb, arb, ctx, fmpq, fmpz_poly

from symbolic.model import InputError, exact_number, midpoint_fraction, working_precision


@total_ordering
@dataclass(frozen=True, eq=False)
class RealRoot:
    """An exact real algebraic number or infinity, held as a real root of an irreducible polynomial.

    >>> root = RealRoot((-2, 0, 1), 1)
    >>> root.ball(100), root.rational, root < "3/2", sp.sympify(root)
    ([1.41421356237310 +/- 4.96e-15], None, True, sqrt(2))
    """

    coefficients: tuple[int, ...]
    """Of the minimal polynomial, constant first: coprime, and the last one positive. (1,) stands for infinity."""
    index: int = 0
    """The number of real roots to its left."""

    @classmethod
    def of(cls, value: sp.Expr) -> RealRoot:
        """Return a real algebraic SymPy number as a root."""
        if value.is_Rational:
            return cls((-int(value.p), int(value.q)))
        if not (value.is_number and value.is_algebraic and value.is_real):
            raise InputError(f"Exact thresholds work with real algebraic numbers; got {value}. Use a fraction.")
        with working_precision():
            minimal = sp.minimal_polynomial(value, polys=True)
            index = next(i for i, root in enumerate(minimal.real_roots()) if minimal.same_root(root, value))
        return cls(tuple(map(int, reversed(minimal.all_coeffs()))), index)

    @property
    def polynomial(self) -> fmpz_poly:
        """A new copy of the minimal polynomial."""
        return fmpz_poly(list(self.coefficients))

    @property
    def is_finite(self) -> bool:
        return len(self.coefficients) > 1

    @property
    def rational(self) -> sp.Rational | None:
        """The number as a fraction, if it is one."""
        return sp.Rational(-self.coefficients[0], self.coefficients[1]) if len(self.coefficients) == 2 else None

    def ball(self, bits: int | None = None) -> arb:
        """Return a ball around the number with this relative precision, or else FLINT's working precision."""
        with working_precision(bits):
            return _real_roots(self.coefficients, ctx.prec)[self.index] if self.is_finite else arb.pos_inf()

    def fraction_below(self, other: RealRoot) -> sp.Rational:
        """Return a short fraction that lies strictly between this number and a greater one."""
        if not self < other:
            raise ValueError(f"{self} is not below {other}.")
        low, high = self._apart(other) if other.is_finite else (self.ball(53), None)
        start, scale = endpoints(low)[1], 1
        end = start + 2 if high is None else endpoints(high)[0]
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
            return (self.coefficients, self.index) == (other.coefficients, other.index)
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
        polynomial = sp.Poly(self.coefficients[::-1], sp.Symbol("x"))
        with working_precision():
            return sp.CRootOf(polynomial, self.index, radicals=polynomial.degree() <= 2)

    def __repr__(self) -> str:
        if not self.is_finite or self.rational is not None:
            return str(self._sympy_())
        return f"{self.ball(80).str(12, radius=False)} (algebraic, of degree {self.polynomial.degree()})"

    def _repr_latex_(self) -> str:
        if self.polynomial.degree() <= 2:
            return f"${sp.latex(self._sympy_())}$"
        return rf"$\approx {sp.latex(sp.Float(self.ball(80).str(12, radius=False), 12))}$"


ZERO, INFINITY = RealRoot.of(sp.S.Zero), RealRoot((1,))


def endpoints(ball: arb) -> tuple[fmpq, fmpq]:
    """Return the ends of a finite ball, exactly."""
    centre, radius = midpoint_fraction(ball), midpoint_fraction(ball.rad())
    return centre - radius, centre + radius


def positive_roots(polynomial: fmpz_poly) -> list[RealRoot]:
    """Return the distinct positive roots of a nonzero polynomial, in increasing order."""
    found = []
    for factor, _ in polynomial.factor()[1]:
        coefficients = tuple(map(int, factor.coeffs()))
        balls = _real_roots(coefficients, 0)
        found += [(ball, RealRoot(coefficients, index)) for index, ball in enumerate(balls) if ball > 0]
    found.sort(key=lambda pair: pair[0].mid())
    roots = [root for _, root in found]
    return roots if all(a < b for (a, _), (b, _) in pairwise(found)) else sorted(roots)


def _real_roots(coefficients: tuple[int, ...], bits: int) -> list[arb]:
    # Low precisions share one isolation, which is most of the cost of a threshold.
    return _isolated(coefficients, max(bits, 96))


@lru_cache(maxsize=64)
def _isolated(coefficients: tuple[int, ...], bits: int) -> list[arb]:
    with working_precision(bits):
        roots = cast(list[tuple[acb, int]], fmpz_poly(list(coefficients)).complex_roots())
    # FLINT lists the real roots first, in increasing order, with imaginary parts that are exactly zero.
    return [root.real for root, _ in roots if root.imag.is_zero()]


def _as_root(value: object) -> RealRoot:
    if isinstance(value, RealRoot):
        return value
    if value is sp.oo or (isinstance(value, float) and value == math.inf):
        return INFINITY
    return RealRoot.of(exact_number(value, "A number that is compared with a threshold"))
