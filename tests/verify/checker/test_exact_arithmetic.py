"""The arithmetic that refutes: fractions stay exact, balls enclose the truth, and only a sure order counts."""

import math
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from flint import arb, fmpq

from symbolic import Bernoulli, GradientDescent, Minibatch, Momentum, Scheme, SingleRow
from symbolic.intervals import balls
from symbolic.intervals.balls import DomainError
from symbolic.intervals.linalg import matrices, spectra
from symbolic.model import NoExactAnswerError, PrecisionError, working_precision
from verify import Claim
from verify.checker.evaluation.exact import operations
from verify.checker.evaluation.exact.comparisons import compared
from verify.checker.evaluation.outcome import certify

RUN = {"X": [[1, 0], [1, 1], [1, 2]], "y": [1, 2, 2], "beta0": [1, -1], "alpha": "1/10", "p": "1/2"}


@pytest.fixture(autouse=True)
def _precision():
    with working_precision(256):
        yield


def matrix(rows):
    return matrices.mapped(lambda entry: entry if isinstance(entry, arb) else fmpq(entry), np.array(rows, object))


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


def test_a_root_needs_a_base_that_is_certainly_not_negative():
    root = balls.power(balls.between(fmpq(0), fmpq(1, 4)), fmpq(1, 2))
    assert root.contains(0)
    assert root.contains(0.5)
    with pytest.raises(PrecisionError):
        balls.power(arb(0, 0.25), fmpq(1, 2))
    with pytest.raises(DomainError, match="negative"):
        balls.power(fmpq(-1, 4), fmpq(1, 2))


def test_the_greatest_of_overlapping_balls_encloses_both_candidates():
    assert balls.greatest([fmpq(1, 3), fmpq(1, 2), fmpq(-2)]) == fmpq(1, 2)
    for pair in ([arb(1, 1), arb(1.5, 0.125)], [arb(1.5, 0.125), arb(1, 1)]):
        assert balls.greatest(pair).contains(2)
        assert balls.greatest(pair) > 1


def test_a_formula_is_evaluated_on_the_balls_of_its_symbols():
    x = sp.Symbol("x")
    assert balls.from_sympy((3 * x**2 + 1) / (x - 1) / 2, {x: arb(3)}).overlaps(arb(7))
    with pytest.raises(NoExactAnswerError, match="sin"):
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
    found = *spectra.eigenvalues(matrix(rows)), spectra.spectral_radius(matrix(rows))
    assert all(abs(arb(one - expected)) < 1e-70 for one, expected in zip(found, extremes(), strict=True))


@pytest.mark.parametrize("unit", [fmpq(1), arb(1)])
def test_complex_eigenvalues_have_a_radius_but_no_order(unit):
    rotation = matrix([[3, -4], [4, 3]]) * unit
    assert abs(spectra.spectral_radius(rotation) - 5) < 1e-70
    with pytest.raises(DomainError, match="not real"):
        spectra.eigenvalues(rotation)


def test_an_eigenvalue_of_balls_encloses_that_of_every_matrix_in_them():
    wide = arb(2, 0.03125)
    found = spectra.eigenvalues(matrix([[1, wide], [wide, 1]]))[-1]
    assert found.contains(arb(3, 0.03))
    assert abs(found - 3) < 0.3


@pytest.mark.parametrize(
    "spectrum",
    [
        [1, 1, 1, 1, 2],
        [1, 1 + fmpq(1, 10**20), 2, 2 + fmpq(1, 10**40), 3],
        [fmpq(1, 10**j) for j in (48, 36, 24, 12, 0)],
    ],
)
def test_equal_close_and_graded_eigenvalues_keep_their_digits(spectrum):
    normal = matrix([1, 2, 3, 4, 5])
    reflection = matrices.identity(5) - np.outer(normal, normal) * fmpq(2, 55)
    found = spectra.eigenvalues(reflection * (matrix(spectrum) * arb(2).sqrt()) @ reflection)
    assert all(
        ball.overlaps(arb(2).sqrt() * one) and ball.rad() < 1e-65 for ball, one in zip(found, spectrum, strict=True)
    )


def test_a_matrix_of_balls_has_a_pseudo_inverse_only_at_full_rank():
    column = matrix([[arb(2).sqrt()], [1]])
    assert abs((matrices.pseudo_inverse(column) @ column)[0, 0] - 1) < 1e-70
    assert abs((column.T @ matrices.pseudo_inverse(column.T))[0, 0] - 1) < 1e-70
    with pytest.raises(PrecisionError, match="singular"):
        matrices.pseudo_inverse(column @ column.T)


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
    assert [compared(operator, matrix(third + step * hair), matrix(third)).holds for step in (-1, 0, 1)] == outcomes


@pytest.mark.parametrize("operator", ["<", "<=", "==", "!="])
@pytest.mark.parametrize(
    ("centre", "radius", "is_tie"),
    [
        (1, 1e-60, True),
        (1, 1e-20, False),
        (1e30, 1e-20, True),
        (1e-40, 1e-60, False),
        (0, 1e-60, True),
        (0, 1e-20, False),
    ],
)
def test_overlapping_balls_tie_only_if_they_are_narrow(operator, centre, radius, is_tie):
    found = compared(operator, matrix(arb(centre, radius)), matrix(arb(centre)))
    assert (found.holds, found.is_tie) == (None, is_tie)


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
    ratios = [compared("<=", matrix("1/8"), matrix(right)).ratio for right in ("1/2", 0, "-1/2")]
    assert ratios == [0.25, None, None]
    assert compared("<=", matrix(arb(1, 1e-60)), matrix(1)).ratio == 1
    assert compared("<=", matrix(arb(1, 0.5)), matrix(1)).ratio is None


@pytest.mark.parametrize(
    ("number", "meant"),
    [
        (1 / 3, "1/3"),
        (0.1 + 0.2, "3/10"),
        (1 - 0.99999, "1/100000"),
        (1 / (1 - 0.999999999), "1000000000"),
        ((1 - 0.9999999) / 3, "1/30000000"),
        (1 - 0.9 - 0.1, "0"),
        ((1 - 0.9 - 0.1) * 3 / 7, "0"),
        (1e6 - 999999.9 - 0.1, "0"),
        (1000.1 - 1000, "1/10"),
        (1 - (1 - 1e-15), "1/1000000000000000"),
    ],
)
def test_a_rounded_float_never_refutes_what_was_meant_but_a_clear_violation_does(number, meant):
    for statement in (lambda c: c.p * number <= c.p * meant, lambda c: c.p * number >= c.p * meant):
        assert certified(statement, RUN).broken is None
    assert repr(number) in certified(lambda c: c.p * number == c.p * meant, RUN).doubt
    assert certified(lambda c: c.p * number >= c.p * meant * 1.01 + "1e-9", RUN).broken is not None


def test_a_doubt_says_how_to_write_the_number():
    assert 'write c.array("1/100000")' in certified(lambda c: c.p / (1 - 0.99999) <= 100000 * c.p, RUN).doubt


class Gain(Scheme):
    """A minibatch whose law and step may hold floats."""

    def __init__(self, keep, gain):
        self.keep, self.gain = keep, gain

    def masks(self, n, d):
        return {"W": Bernoulli(n, self.keep())}

    def update(self, state, X, y, alpha, masks):
        return (state[0] + alpha * self.gain() * X.T @ masks["W"] @ (y - X @ state[0]),)


class Fading(Minibatch):
    def at(self, k):
        return Minibatch(1 / (k + 2))


@pytest.mark.parametrize(
    ("rounded", "exact"),
    [
        (lambda c: Minibatch(1 / 3), lambda c: Minibatch("1/3")),
        (lambda c: Minibatch([1 / 3, 0.5, 1]), lambda c: Minibatch(["1/3", 0.5, 1])),
        (lambda c: SingleRow([1 / 3, 1 / 6, 0.5], "unbiased"), lambda c: SingleRow(["1/3", "1/6", 0.5], "unbiased")),
        (lambda c: Momentum(Minibatch(0.5), 1 - 0.9), lambda c: Momentum(Minibatch(0.5), 0.1)),
        (lambda c: Gain(lambda: 1 / 3, lambda: 1), lambda c: Minibatch("1/3")),
        (lambda c: Gain(lambda: 0.5, lambda: math.sqrt(2)), lambda c: Gain(lambda: 0.5, lambda: sp.sqrt(2))),
        (lambda c: Fading(0.5), lambda c: lambda k: Minibatch(Fraction(1) / (k + 2))),
    ],
)
def test_a_float_that_was_rounded_inside_a_scheme_never_refutes(rounded, exact):
    def sides(c):
        return [c.trace(c.moments(scheme(c)).second_moment(3)) for scheme in (rounded, exact)]

    tie = certified(lambda c: sides(c)[0] != sides(c)[1], RUN)
    assert tie.truths == (None,)
    assert "Python rounded" in tie.doubt
    assert certified(lambda c: sides(c)[0] < sides(c)[1] * 0.99999, RUN).broken is not None


def test_a_rounded_setting_leaves_the_threshold_sharp_enough():
    scheme, values = Momentum(GradientDescent(), 1 / 3), {"X": [[1]]}
    assert certified(lambda c: c.threshold() * 3 == 8, values, scheme=scheme).truths == (None,)
    assert certified(lambda c: c.threshold() * 3 >= 8.001, values, scheme=scheme).broken is not None


def test_schemes_that_call_themselves_equal_share_no_result():
    class Scaled(Minibatch):
        def __init__(self, gain):
            super().__init__("1/2")
            self.gain = gain

        def update(self, state, X, y, alpha, masks):
            return super().update(state, X, y, alpha * self.gain, masks)

    assert Scaled(1) == Scaled(2)
    for k in (1, 10**6):
        assert certified(lambda c, k=k: c.moments(Scaled(1)).mean(k) == c.moments(Scaled(2)).mean(k), RUN).broken


def test_a_bug_in_the_arithmetic_does_not_pass_for_no_value(monkeypatch):
    monkeypatch.setitem(operations._OPERATIONS, "abs", lambda number: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        certified(lambda c: abs(c.p) < 0, RUN)


def test_more_bits_settle_what_few_cannot():
    def close(c):
        return c.sqrt(2) + c.array("1/10") ** 100 < c.sqrt(2)

    assert certified(close).broken is not None
    assert certified(lambda c: False, hypotheses=close).met is False
    assert certified(lambda c: c.array(1) > (1 if close(c) else 0)).holds
    assert certified(lambda c: 1 - 0.5**c.k == 1, {"k": 5000}).broken is not None


def test_a_tie_of_irrational_numbers_refutes_only_if_their_squares_show_it():
    def one(c):
        return c.log(c.exp(1))

    weak, strict = certified(lambda c: one(c) <= 1), certified(lambda c: one(c) < 1)
    assert (weak.broken, weak.doubt, weak.is_tie, strict.broken) == (None, None, True, None)
    assert "intervals cannot settle" in strict.doubt
    unsure = certified(lambda c: False, hypotheses=lambda c: [True, one(c) <= 1])
    assert (unsure.met, unsure.broken) == (None, None)
    assert certified(lambda c: False, hypotheses=lambda c: [False, one(c) <= 1]).met is False
    assert "cannot settle" in certified(lambda c: bool(one(c) <= 1)).doubt
    assert certified(lambda c: c.norm([1, 1]) * 2 < c.sqrt(8)).broken is not None


@pytest.mark.parametrize(("square", "is_unstable"), [("39/10", None), ("41/10", True), ("4", False)])
def test_a_limit_at_an_irrational_step_needs_it_to_be_surely_below_the_threshold(square, is_unstable):
    def statement(c):
        return c.moments(GradientDescent(), c.sqrt(2) * c.sqrt(c.array(square) / 2)).limit() == 0

    error = certified(statement, {"X": [[1]], "y": [1], "beta0": [0]}).error
    assert (error and error.is_unstable) is is_unstable


def test_an_irrational_design_has_moments_only_if_its_rank_is_certain():
    def statement(c):
        return c.moments(GradientDescent(), "1/10", X=c.sqrt(2) * c.X).target[0] * c.sqrt(2) < c.array("101/100")

    regular = certified(statement, {"X": [[1], [2]], "y": [1, 2], "beta0": [0]})
    assert regular.ratio == pytest.approx(100 / 101)
    assert "singular" in certified(statement, {"X": [[1, 2]], "y": [1], "beta0": [0, 0]}).doubt


@pytest.mark.parametrize(("low", "high", "simplest"), [("-1/2", 0, "-1/3"), (0, "1/2", "1/3"), (1, 2, "3/2")])
def test_the_simplest_fraction_between_is_never_an_end(low, high, simplest):
    assert balls.simplest_between(fmpq(low), fmpq(high)) == fmpq(simplest)
