"""Interval moments against the exact route where that reaches, and against closed forms where it does not."""

from fractions import Fraction as F

import numpy as np
import pytest
import sympy as sp
from flint import arb, fmpq

import symbolic
from symbolic import model as m
from symbolic.intervals.moments import IntervalMoments
from symbolic.intervals.problem import IntervalProblem, ValuedScheme
from symbolic.intervals.results import CertifiedMoments, without_data
from symbolic.intervals.thresholds import ThresholdFinder
from symbolic.intervals.work import WorkBudget
from tests.cases import ALPHA, CASES, STEADY
from tests.own_rules import RULES

X, Y, START = [[1, 2], [-1, 1], [2, F(1, 2)]], [1, -2, 3], [1, F(-1, 2)]


@pytest.fixture(autouse=True)
def precision():
    with m.working_precision(128):
        yield


def reals(values):
    read = np.frompyfunc(lambda one: one if isinstance(one, arb) else fmpq(*F(one).as_integer_ratio()), 1, 1)
    return read(np.array(values, dtype=object))


def problem(X, y, scheme, alpha, beta0, sigma=None, covariance=None, values=None):
    def ready(rule):
        return ValuedScheme.on_design(rule, values or {}, reals(X), lambda _: None)

    return IntervalProblem(
        reals(X),
        reals(y),
        (lambda k: ready(scheme(k))) if callable(scheme) else ready(scheme),
        (lambda k: reals(alpha(k))) if callable(alpha) else reals(alpha),
        reals(beta0),
        sigma and reals(sigma),
        covariance and reals(covariance),
    )


def intervals(*arguments, **more):
    return IntervalMoments(problem(*arguments, **more), WorkBudget())


def assert_encloses(found, truth, digits=20):
    """Each ball holds the true value, and is narrow."""
    true = [one if isinstance(one, arb) else arb(fmpq(one.p, one.q)) for one in np.ravel(np.array(truth, dtype=object))]
    balls = [arb(one) for one in np.ravel(found)]
    assert all(ball.overlaps(value) for ball, value in zip(balls, true, strict=True))
    scale = max(value.abs_upper() for value in true)
    assert max(ball.rad() for ball in balls) <= (scale if scale > 0 else 1) * arb(10) ** -digits


@pytest.mark.parametrize("name", CASES)
def test_every_scheme_has_the_moments_of_the_exact_route(name):
    scheme, alpha = CASES[name]
    exact, found = symbolic.moments(X, Y, scheme, alpha, START), intervals(X, Y, scheme, alpha, START)
    assert_encloses(found.target(), exact.target)
    for k in (2, 23 if name in STEADY else 7):
        assert_encloses(found.mean(k), exact.mean(k))
        assert_encloses(found.second_moment(k), exact.second_moment(k))
    if name in STEADY or name.startswith("shuffled"):
        assert_encloses(found.limit(), exact.limit())


OTHERS = {
    "one pass": m.OnePass(2),
    "input dropout": m.InputDropout(m.Minibatch("1/2"), ["1/2", "2/3"]),
    "input dropout with replacement": m.InputDropout(m.FixedBatch(2, replace=True), "1/2"),
    **{name: rule for name, rule in RULES.items() if name not in ("two workers", "one batch thrice")},
}


@pytest.mark.parametrize("name", OTHERS)
def test_dense_masks_and_rules_that_are_no_polynomial(name):
    arguments = X, Y, OTHERS[name], ALPHA, START
    assert_encloses(intervals(*arguments).second_moment(2), symbolic.moments(*arguments).second_moment(2))


@pytest.mark.parametrize("name", ["dropout", "batch-replace", "tail-averaged", "shuffled"])
def test_noise_and_a_random_start(name):
    scheme, alpha = CASES[name]
    spread = [[2, 1], [1, 1]]
    exact = symbolic.moments(X, m.LinearModel([1, 2], "1/2"), scheme, alpha, m.RandomStart(START, spread))
    found = intervals(X, [1, 2], scheme, alpha, START, F(1, 2), spread)
    assert_encloses(found.target_covariance(), exact.target_covariance)
    for moment in ("second_moment", "cross_moment", "covariance"):
        assert_encloses(getattr(found, moment)(9), getattr(exact, moment)(9))


STRUCTURED = {
    "equal correlations": np.vstack([np.eye(9, dtype=int), np.ones((1, 9), dtype=int)]).tolist(),
    "a power law": np.diag([F(1, j) for j in range(1, 10)]).tolist(),
    "equal entries": np.ones((2, 9), dtype=int).tolist(),
}


@pytest.mark.parametrize("scheme", [m.Minibatch("1/3"), m.SimplifiedDropout("1/4"), m.Dropout("1/2")], ids=str)
@pytest.mark.parametrize("name", STRUCTURED)
def test_lumped_entries_have_the_moments_of_the_exact_route(name, scheme):
    design = STRUCTURED[name]
    arguments = design, [1] + [0] * (len(design) - 1), scheme, F(1, 16), [0] * 8 + [1]
    assert_encloses(intervals(*arguments).second_moment(40), symbolic.moments(*arguments).second_moment(40))


@pytest.mark.parametrize("name", ["minibatch", "dropout", "heavy-ball", "kaczmarz"])
def test_thresholds_operators_and_averages(name):
    scheme = STEADY[name]
    root = symbolic.exact.threshold(X, scheme).ball()
    assert_encloses(ThresholdFinder(intervals(X, Y, scheme, ALPHA, START).dynamics).threshold(), root)
    average = X, Y, m.Averaged(scheme), ALPHA, START
    assert_encloses(intervals(*average).scaled_limit(), symbolic.moments(*average).scaled_limit())
    with pytest.raises(m.UnstableStepError):
        intervals(X, Y, scheme, root * arb("1.000001"), START).limit()
    if name != "heavy-ball":
        A = [[1, 2], [2, -3]]
        exact = symbolic.moments(X, Y, scheme, ALPHA).operator(A)
        assert_encloses(intervals(X, Y, scheme, ALPHA, START).operator(reals(A)), exact)


def test_a_billion_steps_keep_their_digits_on_a_singular_design_with_an_irrational_step():
    alpha, k = arb(2).sqrt() / 10, 10**9
    found = intervals([[1, 1], [1, 1]], [2, 2], m.Minibatch("1/2"), alpha, [3, 1])
    # The error (1, 1) is multiplied by 1 - 2 alpha B, for a binomial B with mean 1 and second moment 3/2.
    assert_encloses(found.second_moment(k), [(1 - 4 * alpha + 6 * alpha**2) ** k] * 4, digits=15)
    assert found.limit().tolist() == [[0, 0], [0, 0]]


def test_momentum_on_a_wide_design_keeps_its_digits_and_has_a_limit():
    scheme = m.Momentum(m.Minibatch("1/2"), "1/2")
    wide = intervals([[3, 4], [6, 8]], [5, 10], scheme, F(1, 400), [0, 0])
    narrow = intervals([[5], [10]], [5, 10], scheme, F(1, 400), [0])
    assert_encloses([np.trace(wide.second_moment(10**6))], narrow.second_moment(10**6), digits=15)
    noisy = [[3, 4], [6, 8]], [1, 0], scheme, F(1, 400), [1, 0]
    assert_encloses(intervals(*noisy).limit(), symbolic.moments(*noisy).limit())


def test_a_threshold_that_is_too_costly_is_bounded_from_above():
    design, scheme = reals([[1]] * 12), m.ShuffledEpochs(1)
    run = CertifiedMoments(without_data(design, ValuedScheme.on_design(scheme, {}, design, None)), WorkBudget())
    found = run.threshold()
    assert run.remarks
    assert found.contains(2)
    assert found < arb("2.001")


def test_a_schedule_of_irrational_steps():
    steps = [1 / arb(k + 1).sqrt() / 4 for k in range(2000)]
    found = intervals([[1], [1]], [0, 0], m.Minibatch("1/2"), steps.__getitem__, [1]).second_moment(2000)
    assert_encloses(found, [np.prod([1 - 2 * step + step**2 * 3 / 2 for step in steps])])


@pytest.mark.parametrize("scheme", [m.Minibatch, lambda p: m.Momentum(m.GradientDescent(), p)])
def test_the_threshold_of_an_irrational_setting(scheme):
    symbol, value, design = sp.Symbol("value"), 1 / arb(2).sqrt(), reals([[1, 0], [0, 2], [0, 2]])
    ready = ValuedScheme.on_design(scheme(symbol), {symbol: value}, design, None)
    found = CertifiedMoments(without_data(design, ready), WorkBudget()).threshold()
    assert_encloses(found, 1 / (2 + 2 * value) if scheme is m.Minibatch else (1 + value) / 4, digits=9)


def test_sixty_four_columns_and_a_thousand_rows():
    d, copies, p, alpha = 64, 15, arb(1) / 4, arb(1) / 100
    design = np.tile(np.eye(d, dtype=int), (copies, 1)).tolist()
    found = intervals(design, [0] * len(design), m.Minibatch("1/4"), F(1, 100), [1] * d).second_moment(10**6)
    shrinks = (1 - alpha * copies * p) ** 2
    assert_encloses(found[0, :2], [(shrinks + alpha**2 * copies * p * (1 - p)) ** 10**6, shrinks**10**6])


def test_shuffled_epochs_with_repeated_rows():
    n, alpha = 60, fmpq(1, 120)
    found = intervals([[1]] * n, [1, -1] * (n // 2), m.ShuffledEpochs(1), F(1, 120), [0]).limit()
    # An epoch adds the labels with these weights, and two labels have covariance -1 / (n - 1).
    weights = [alpha * (1 - alpha) ** j for j in range(n)]
    squares = sum(weight**2 for weight in weights)
    assert_encloses(found, [arb((squares - (sum(weights) ** 2 - squares) / (n - 1)) / (1 - (1 - alpha) ** (2 * n)))])


def test_the_expected_norm_is_exact_on_few_paths_and_otherwise_enclosed():
    few = CertifiedMoments(problem([[1]], [0], m.Minibatch("1/3"), 3, [1]), WorkBudget())
    assert few.moment("expected_norm", 40).item() == fmpq(4, 3) ** 40
    assert not few.remarks
    many = CertifiedMoments(problem([[1]] * 20, [0] * 20, m.Minibatch("1/2"), F(1, 20), [1]), WorkBudget())
    found = many.moment("expected_norm", 3).item()
    assert many.remarks
    assert found.contains(arb(1) / 8)
    assert found < arb("0.14")


def test_a_large_design_without_structure_is_followed_step_by_step():
    design = np.random.default_rng(0).integers(-3, 4, (20, 18)).tolist()
    found = intervals(design, [1] * 20, m.GradientDescent(), F(1, 400), [0] * 18)
    assert_encloses(found.second_moment(6), np.outer(found.mean(6), found.mean(6)) * arb(1))


def test_work_beyond_the_budget_is_refused():
    design = np.random.default_rng(0).integers(-9, 10, (30, 20)).tolist()
    arguments = design, [1] * 30, m.Minibatch("1/2"), F(1, 10**4), [0] * 20
    with pytest.raises(m.LimitError, match="operations"):
        CertifiedMoments(problem(*arguments), WorkBudget(10**6)).moment("second_moment", 10**6)
