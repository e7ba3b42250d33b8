"""The determinant of a matrix of polynomials in one variable, and where it first vanishes."""

from __future__ import annotations

import math

import numpy as np
import sympy as sp
from flint import arb, fmpq_poly, fmpz_mat, fmpz_poly

from symbolic.exact.limits import check_work
from symbolic.model import NoExactAnswerError, working_precision

from .algebraic import RealRoot, endpoints
from .matrix import Matrix
from .rings import Element
from .zero_test import is_zero, sign


def singular_at(matrix: Matrix) -> fmpz_poly:
    """Return a polynomial with the same nonzero roots as the determinant, for a ring with at most one generator."""
    rows = [[univariate(entry) for entry in row] for row in matrix.top.tolist()]
    for row in rows:
        while any(row) and not any(entry[0] for entry in row):
            row[:] = [entry.right_shift(1) for entry in row]
    degrees = [max(0, *(entry.degree() for entry in row)) for row in rows]
    points = sum(degrees) + 1
    check_work(points * matrix.rows**4 * matrix.bits // 640, "the exact threshold")
    layers = [
        fmpz_mat([[entry[power] for entry in row] for row in rows]) for power in range(max(degrees, default=0) + 1)
    ]
    values = []
    for point in range(points):
        value = layers[-1]
        for layer in reversed(layers[:-1]):
            value = value * point + layer
        values.append(value.det())
    numerator = _interpolated(values)
    return numerator // numerator.gcd(univariate(matrix.bottom) ** matrix.rows)


def norm(scalar: Matrix, variable: sp.Symbol) -> fmpz_poly:
    """Return a polynomial with whole coefficients whose roots include those of a 1-by-1 matrix in `variable`."""
    ring, polynomial = scalar.ring, scalar.top[0, 0]
    for place, relation in ring.relations.items():
        polynomial = polynomial.resultant(relation, place)
    if not polynomial or len(ring.relations) < len(set(ring.generators) - {variable}):
        raise NoExactAnswerError("An exact threshold needs fractions or simple radicals in X. Use numeric.max_step.")
    return univariate(polynomial, ring.places.get(variable, 0))


def may_vanish(scalar: Matrix, variable: sp.Symbol, root: RealRoot) -> bool:
    """Return False only if a 1-by-1 matrix of algebraic numbers is certainly not zero where `variable` is `root`."""
    bits = 2 * scalar.bits + 512
    with working_precision(bits):
        point = [(root if number == variable else RealRoot.of(number)).ball() for number in scalar.ring.generators]
        terms = (factor * math.prod(map(pow, point, powers)) for powers, factor in scalar.top[0, 0].terms())
        return bool(sum(terms, arb(0)).contains(0))


def vanishes_at(scalar: Matrix, variable: sp.Symbol, root: RealRoot) -> bool:
    """Return whether a 1-by-1 matrix of algebraic numbers is zero where `variable` is `root`. Slow, but exact."""
    polynomial = scalar.ring.expression(scalar.top[0, 0])
    if root.rational is not None:
        return is_zero(sp.expand(polynomial.xreplace({variable: root.rational})))
    with working_precision():
        minimal = sp.Poly(root.coefficients[::-1], variable)
        common = sp.Poly(sp.expand(polynomial), variable, extension=True).gcd(minimal).as_expr()
    # The common factor has simple roots, and no other root of the minimal polynomial lies in the ball.
    low, high = (sp.Rational(int(end.p), int(end.q)) for end in endpoints(root.ball(96)))
    return sign(common.xreplace({variable: low})) != sign(common.xreplace({variable: high}))


def univariate(element: Element, place: int = 0) -> fmpz_poly:
    """Return an integer, or a polynomial that uses only the generator at `place`, as an fmpz_poly."""
    if not hasattr(element, "terms"):
        return fmpz_poly([element])
    polynomial = fmpz_poly()
    for powers, factor in element.terms():
        polynomial[int(powers[place])] = factor
    return polynomial


def _interpolated(values: list[Element]) -> fmpz_poly:
    """Return the polynomial with these values at 0, 1, 2, ..., by Newton's forward differences."""
    differences, total, basis = np.array(values, dtype=object), fmpq_poly(), fmpq_poly([1])
    for order in range(len(values)):
        total += basis * differences[0]
        differences, basis = np.diff(differences), basis * fmpq_poly([-order, 1], order + 1)
    return total.numer()
