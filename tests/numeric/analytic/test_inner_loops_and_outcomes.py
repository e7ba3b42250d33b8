"""Rules with an inner loop or a pseudo-inverse, against the exact route, which a sum over all draws judges."""

import numpy as np
import pytest
import sympy as sp

import numeric
import symbolic
from symbolic import model as m
from symbolic.exact import threshold
from tests.enumeration import DropConnect
from tests.numeric.analytic.compare import assert_close
from tests.own_rules import KEPT, RULES, LocalSGD, Rule, descent, kaczmarz

X, PARALLEL_ROWS, Y = [[1, -1], [2, 1], [1, 3]], [[1, 2], [2, 4], [1, 3]], [1, -2, 2]
NOISE, START = m.LinearModel([1, 2], 2), m.RandomStart([2, -1], [[2, 1], [1, 1]])


def assert_routes_agree(*problem):
    exact, floats = symbolic.moments(*problem), numeric.moments(*problem)
    assert_close(floats.second_moment(3), exact.second_moment(3))
    assert_close(floats.limit(), exact.limit())


@pytest.mark.parametrize("name", RULES)
def test_the_routes_agree_over_the_noise_where_some_blocks_are_singular(name):
    assert_routes_agree(PARALLEL_ROWS, NOISE, RULES[name], "1/50", START)


@pytest.mark.parametrize(
    "rule", [RULES["Newton"], RULES["extragradient"], m.Momentum(RULES["block Kaczmarz"], 0.5)], ids=range(3)
)
def test_the_routes_agree_given_y_and_on_the_threshold(rule):
    assert_routes_agree(X, Y, rule, "1/20")
    assert numeric.max_step(X, rule) == pytest.approx(float(threshold(X, rule)))


def test_local_sgd_is_the_average_of_independent_workers():
    rng = np.random.default_rng(0)
    problem = rng.integers(-3, 4, (6, 3)), rng.integers(-3, 4, 6)
    rule, worker = LocalSGD(lambda n: m.Subset(n, 2)), symbolic.moments(*problem, m.FixedBatch(2), "1/100")
    exact = symbolic.moments(*problem, rule, "1/100")
    assert (exact.mean(2), exact.covariance(1)) == (worker.mean(6), worker.covariance(3) / 2)
    assert_routes_agree(*problem, rule, "1/100")


def test_a_long_inner_loop_keeps_the_digits_of_a_tiny_step():
    ours = numeric.moments(X, Y, LocalSGD(lambda n: KEPT, workers=1, steps=7), 1e-12, checked=False)
    np.testing.assert_allclose(ours.limit(), numeric.moments(X, Y, m.Minibatch("1/3"), 1e-12).limit(), rtol=1e-10)


def test_blocks_of_one_row_are_the_kaczmarz_method_in_every_route():
    rule, built_in = Rule(kaczmarz, W=m.Subset(3, 1)), m.SingleRow("uniform", "norm")
    expected = symbolic.moments(X, Y, built_in, 1).limit()
    assert symbolic.moments(X, Y, rule, 1).limit() == expected
    assert abs(numeric.moments(X, Y, rule, 1, digits=40).limit()[0, 0] - expected[0, 0].n(50)) < 1e-38
    run = numeric.simulate(X, Y, RULES["block Kaczmarz"], 1, steps=3, runs=4000)
    expected = numeric.moments(X, Y, RULES["block Kaczmarz"], 1).second_moment(3)
    np.testing.assert_allclose(run.second_moment[-1], expected, atol=0.1 * expected.max())


def test_a_pseudo_inverse_follows_a_shuffled_epoch():
    design = sp.Matrix([[3, 4], [5, 0], [0, 5]])
    exact = symbolic.moments(design, Y, Rule(kaczmarz, W=m.Shuffle(3, 1)), 1)
    assert exact.covariance(4) == symbolic.moments(design, Y, m.ShuffledEpochs(1), "1/25").covariance(4)


def test_nearly_parallel_rows_are_not_taken_for_parallel_ones():
    assert_routes_agree([[1, 1], [1, 1 + 1e-8], [1, 3]], Y, RULES["Kaczmarz by rows"], "1/2")


def test_a_direction_that_rests_at_one_step_size_is_not_in_the_kernel():
    identity = sp.Identity(2)
    twice = Rule(lambda b, X, y, a: descent(descent(b, X, y, a, identity), X, y, a, identity))
    assert numeric.max_step([[1, 1], [0.5, -0.5]], twice) == pytest.approx(1)


class Dependent(m.BernoulliEntries):
    def draws(self, rng, runs):
        yield from [self.sample(rng, runs)] * 10


class Frozen(DropConnect):
    def masks(self, n, d):
        return {"M": Dependent(n, d, self.p)}


@pytest.mark.parametrize("route", [symbolic, numeric])
@pytest.mark.parametrize(
    ("rows", "rule", "error", "cause"),
    [
        (30, Rule(kaczmarz, W=m.Subset(30, 5)), m.LimitError, "There are 142,506.*numeric.simulate"),
        (3, Rule(kaczmarz, W=m.Normal(3, 3)), m.NoExactAnswerError, "Normal cannot be listed"),
        (3, Rule(lambda b, X, y, a, W: descent(b, X, y, a / sp.Trace(W), W), W=KEPT), m.InputError, "singular"),
        (3, Rule(lambda b, X, y, a, W: (X.T @ W @ X).I @ X.T @ W @ y, W=KEPT), m.InputError, "PseudoInverse"),
        (3, Rule(lambda b, X, y, a, W: (W @ X).pinv() @ y, W=KEPT), m.InputError, r"PseudoInverse\(A\)"),
        (3, Frozen(0.5), m.NoExactAnswerError, "depend on each other"),
    ],
)
def test_what_cannot_be_summed_is_refused_with_its_cause(route, rows, rule, error, cause):
    with pytest.raises(error, match=cause):
        route.moments([[1, i] for i in range(rows)], range(rows), rule, 0.1).mean(1)
