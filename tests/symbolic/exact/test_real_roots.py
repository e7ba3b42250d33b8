"""Thresholds are real algebraic numbers, whose order decides what is stable."""

import itertools
import math

import pytest
import sympy as sp
from flint import fmpz_poly

from symbolic.exact.linalg.algebraic import INFINITY, RealRoot, positive_roots

HAIR = sp.Rational(1, 10**40)
ASCENDING = [-sp.sqrt(2), sp.S.Zero, sp.Rational(1, 3), sp.sqrt(2), sp.sqrt(2) + HAIR, sp.Integer(2)]


@pytest.fixture(scope="module")
def roots():
    return [*map(RealRoot.of, ASCENDING), INFINITY]


def test_roots_are_ordered_however_close_they_lie(roots):
    for (i, one), (j, other) in itertools.product(enumerate(roots), repeat=2):
        assert (one < other, one == other, one > other) == (i < j, i == j, i > j)


def test_a_fraction_lies_strictly_between_any_two(roots):
    for low, high in itertools.combinations(roots, 2):
        assert low < low.fraction_below(high) < high
    with pytest.raises(ValueError, match="not below"):
        roots[1].fraction_below(roots[1])


def test_a_root_is_compared_with_a_float_by_its_value(roots):
    assert 1.41 < roots[3] < 1.42 < INFINITY
    assert roots[5] == 2.0
    assert math.inf == INFINITY
    assert INFINITY != 2.0


def test_positive_roots_are_distinct_and_sorted_across_factors():
    x = fmpz_poly([0, 1])
    found = positive_roots(x * (x + 1) * (x**2 + 1) * (x**2 - 2) ** 2 * (3 * x - 1) * (x - 2))
    assert [sp.sympify(root) for root in found] == [sp.Rational(1, 3), sp.sqrt(2), 2]


def test_a_fraction_above_a_root_clears_its_whole_ball():
    just_above_one = RealRoot.of(1 + HAIR**2)
    assert just_above_one < just_above_one.fraction_below(RealRoot.of(sp.Integer(2))) < 2


def test_a_root_equals_no_greater_number(roots):
    assert roots[2] == "1/3"
    assert roots[2] != 1
