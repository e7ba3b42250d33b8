"""The arithmetic that refutes: fractions stay exact, balls enclose the truth, and only a sure order counts."""

import numpy as np
import pytest
import sympy as sp
from flint import arb, ctx, fmpq

from symbolic import GradientDescent
from symbolic.model import UnstableStepError
from verify import Claim
from verify.checker.evaluation import balls
from verify.checker.evaluation.exact import ExactArithmetic
from verify.checker.evaluation.outcome import certify
from verify.checker.language.errors import UndefinedError


@pytest.fixture(autouse=True)
def _precision():
    with ctx.workprec(256):
        yield


def matrix(rows):
    return np.frompyfunc(lambda entry: entry if isinstance(entry, arb) else fmpq(entry), 1, 1)(np.array(rows, object))


def compared(operator, left, right):
    return ExactArithmetic().compare(operator, left, right)


def certified(statement, values=None, **fields):
    return certify(Claim("A claim", statement=statement, **fields), values or {})


@pytest.mark.parametrize(
    ("number", "sign", "magnitude"),
    [("1/9", 1, "1/9"), ("-1/9", -1, "1/9"), (0, 0, 0), (1, 1, 1), (-1, -1, 1)],
)
def test_a_fraction_has_its_sign_and_magnitude(number, sign, magnitude):
    assert (balls.sign(fmpq(number)), balls.magnitude(fmpq(number))) == (sign, fmpq(magnitude))


@pytest.mark.parametrize(
    ("base", "exponent", "power"),
    [(-2, 3, -8), ("-2/3", -2, "9/4"), ("4/9", "1/2", "2/3"), ("8/27", "-2/3", "9/4"), (0, "1/2", 0), (1, "5/7", 1)],
)
def test_a_rational_power_is_a_fraction(base, exponent, power):
    found = balls.power(fmpq(base), fmpq(exponent))
    assert isinstance(found, fmpq)
    assert found == fmpq(power)


@pytest.mark.parametrize(("base", "p", "q"), [("2", 1, 2), ("4/3", 3, 2), ("1/5", -2, 3)])
def test_an_irrational_power_is_a_narrow_ball(base, p, q):
    found = balls.power(fmpq(base), fmpq(p, q))
    assert (found**q).overlaps(arb(fmpq(base) ** p))
    assert found.rad() < 1e-70


def test_the_root_of_a_ball_around_zero_encloses_every_root_that_exists():
    root = balls.power(arb(0, 0.25), fmpq(1, 2))
    assert root.contains(0)
    assert root.contains(0.5)
    assert -0.01 < root < 0.51
    assert not balls.power(arb(0, 0.25), fmpq(-1, 2)).is_finite()
    with pytest.raises(UndefinedError, match="negative"):
        balls.power(fmpq(-1, 4), fmpq(1, 2))


def test_the_greatest_of_overlapping_balls_encloses_both_candidates():
    assert balls.greatest([fmpq(1, 3), fmpq(1, 2), fmpq(-2)]) == fmpq(1, 2)
    for pair in ([arb(1, 1), arb(1.5, 0.125)], [arb(1.5, 0.125), arb(1, 1)]):
        assert balls.greatest(pair).contains(2)
        assert balls.greatest(pair) > 1


def test_a_midpoint_is_exact():
    assert balls.midpoint(arb(0.375, 0.1)) == fmpq(3, 8)
    assert balls.midpoint(fmpq(1, 3)) == fmpq(1, 3)
    with pytest.raises(UndefinedError, match="without bound"):
        balls.midpoint(1 / arb(0, 1))


def test_a_formula_is_evaluated_on_the_balls_of_its_symbols():
    x = sp.Symbol("x")
    assert balls.from_sympy((3 * x**2 + 1) / (x - 1) / 2, {x: arb(3)}).overlaps(arb(7))
    with pytest.raises(UndefinedError, match="sin"):
        balls.from_sympy(sp.sin(x), {x: arb(3)})


@pytest.mark.parametrize(
    ("rows", "extremes"),
    [
        ([[-1, 2], [2, -1]], lambda: (-3, 1, 3)),
        ([["1/2", 7], [0, "-1/3"]], lambda: (fmpq(-1, 3), fmpq(1, 2), fmpq(1, 2))),
        ([[-1, 1], [1, 0]], lambda: ((-1 - arb(5).sqrt()) / 2, (-1 + arb(5).sqrt()) / 2, (1 + arb(5).sqrt()) / 2)),
    ],
)
def test_the_extreme_eigenvalues_are_told_apart(rows, extremes):
    for which, expected in zip(("least", "greatest", "radius"), extremes(), strict=True):
        assert abs(arb(balls.eigenvalue(matrix(rows), which) - expected)) < 1e-70


def test_complex_eigenvalues_have_a_radius_but_no_order():
    rotation = matrix([[3, -4], [4, 3]])
    assert abs(balls.eigenvalue(rotation, "radius") - 5) < 1e-70
    for which in ("least", "greatest"):
        with pytest.raises(UndefinedError, match="not real"):
            balls.eigenvalue(rotation, which)


def test_an_eigenvalue_of_balls_encloses_that_of_every_matrix_in_them():
    wide = arb(2, 0.125)
    found = balls.eigenvalue(matrix([[1, wide], [wide, 1]]), "greatest")
    assert found.contains(arb(3, 0.12))
    assert abs(found - 3) < 0.3
    with pytest.raises(UndefinedError, match="symmetric"):
        balls.eigenvalue(matrix([[1, wide], [0, 1]]), "greatest")


def test_a_matrix_of_balls_has_a_pseudo_inverse_only_at_full_column_rank():
    column = matrix([[arb(2).sqrt()], [1]])
    assert abs((balls.pseudo_inverse(column) @ column)[0, 0] - 1) < 1e-70
    with pytest.raises(UndefinedError, match="singular"):
        balls.pseudo_inverse(column.T)


@pytest.mark.parametrize(
    ("operator", "outcomes"),
    [
        ("<", [True, False, False]),
        ("<=", [True, True, False]),
        ("==", [False, True, False]),
        ("!=", [True, False, True]),
    ],
)
def test_fractions_are_compared_exactly(operator, outcomes):
    third, hair = fmpq(1, 3), fmpq(1, 10**100)
    assert [compared(operator, third + step * hair, third).holds for step in (-1, 0, 1)] == outcomes


@pytest.mark.parametrize("operator", ["<", "<=", "==", "!="])
@pytest.mark.parametrize(
    ("centre", "radius", "blurred"),
    [(1, 1e-11, False), (1, 1e-7, True), (1e20, 1e9, False), (1e-6, 1e-13, True), (0, 1e-21, False), (0, 1e-18, True)],
)
def test_overlapping_balls_tie_if_they_are_narrow_and_are_blurred_if_not(operator, centre, radius, blurred):
    found = compared(operator, arb(centre, radius), arb(centre))
    assert (found.holds, found.blurred) == (None, blurred)


@pytest.mark.parametrize("other", [-1, 1])
def test_one_entry_that_surely_differs_settles_an_equation(other):
    unsure = arb(0, 1)
    assert compared("==", matrix([unsure, other]), matrix([0, 0])).holds is False
    assert compared("!=", matrix([unsure, other]), matrix([0, 0])).holds is True
    assert compared("==", matrix([unsure, other]), matrix([0, other])).holds is None


def test_the_semidefinite_order_is_that_of_quadratic_forms():
    zero = matrix([[0, 0], [0, 0]])
    corners = ([[1, 2], [0, 1]], [[1, "201/100"], [0, 1]], [[1, 9], [-9, 1]])
    assert [compared("<<", zero, matrix(rows)).holds for rows in corners] == [True, False, True]


def test_a_ratio_needs_a_positive_right_side_and_sharp_numbers():
    ratios = [compared("<=", fmpq(1, 8), fmpq(right)).ratio for right in ("1/2", 0, "-1/2")]
    assert ratios == [0.25, None, None]
    assert compared("<=", arb(1, 1e-30), arb(1)).ratio == 1
    assert compared("<=", arb(1, 0.5), arb(1)).ratio is None


def test_a_written_decimal_is_exact_and_a_rounded_float_encloses_what_was_meant():
    assert ExactArithmetic().constant(0.1) == fmpq(1, 10)
    third = ExactArithmetic().constant(1 / 3)
    assert third.contains(arb(fmpq(1, 3)))
    assert third.rad() < 1e-12


def test_only_equal_balls_share_a_symbol():
    arithmetic = ExactArithmetic()
    numbers = [arb(0.5, 0.25), arb(0.75, 0.25), arb(0.5, 0.125), arb(0.25, 0.25), arb(0.5, 0.375), arb(-0.5, 0.25)]
    symbols = [arithmetic.as_sympy(number) for number in numbers]
    assert len(set(symbols)) == len(numbers)
    assert [arithmetic.as_sympy(number) for number in numbers] == symbols
    assert [symbol.is_positive for symbol in symbols] == [True, True, True, None, True, None]
    assert all(symbol.is_real for symbol in symbols)
    assert not ExactArithmetic().as_sympy(arb(0)).is_positive


def test_more_bits_settle_what_few_cannot():
    def close(c):
        return c.sqrt(2) + c.array("1/10") ** 100 < c.sqrt(2)

    assert certified(close).broken is not None
    assert certified(lambda c: False, hypotheses=close).met is False
    assert certified(lambda c: c.array(1) > (1 if close(c) else 0)).statements[0].judgement.holds is True


def test_a_tie_of_irrational_numbers_never_refutes():
    weak, strict = certified(lambda c: c.sqrt(2) ** 2 <= 2), certified(lambda c: c.sqrt(2) ** 2 < 2)
    assert (weak.broken, weak.doubtful, strict.broken, strict.doubtful) == (None, False, None, True)
    unsure = certified(lambda c: False, hypotheses=lambda c: [True, c.sqrt(2) ** 2 <= 2])
    assert (unsure.met, unsure.broken) == (None, None)
    assert certified(lambda c: False, hypotheses=lambda c: [False, c.sqrt(2) ** 2 <= 2]).met is False
    assert "branches" in str(certified(lambda c: bool(c.sqrt(2) ** 2 <= 2)).error)


@pytest.mark.parametrize(
    ("square", "error"), [("39/10", type(None)), ("41/10", UnstableStepError), ("4", UndefinedError)]
)
def test_a_limit_at_an_irrational_step_needs_it_to_be_surely_below_the_threshold(square, error):
    def statement(c):
        return c.moments(GradientDescent(), c.sqrt(2) * c.sqrt(c.array(square) / 2)).limit() == 0

    assert type(certified(statement, {"X": [[1]], "y": [1], "beta0": [0]}).error) is error


def test_an_irrational_design_has_moments_only_if_its_rank_is_certain():
    def statement(c):
        return c.moments(GradientDescent(), "1/10", X=c.sqrt(2) * c.X).target[0] * c.sqrt(2) < c.array("101/100")

    regular = certified(statement, {"X": [[1], [2]], "y": [1, 2], "beta0": [0]})
    assert regular.ratio == pytest.approx(100 / 101)
    assert "may be singular" in str(certified(statement, {"X": [[1, 2]], "y": [1], "beta0": [0, 0]}).error)


@pytest.mark.parametrize(("low", "high", "simplest"), [("-1/2", 0, "-1/3"), (0, "1/2", "1/3"), (1, 2, "3/2")])
def test_the_simplest_fraction_between_is_never_an_end(low, high, simplest):
    assert balls.simplest_between(fmpq(low), fmpq(high)) == fmpq(simplest)
