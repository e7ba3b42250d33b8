import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy as sp

import symbolic
from symbolic import model as m
from tests.cases import CASES
from tests.enumeration import enumerate_moments, outcomes, random_instance

X, Y = [[1, 0], [1, 1], [1, 2]], [1, 2, 2]
LAWS = [
    m.Bernoulli(3, "1/3"),
    m.Bernoulli(3, ["1/4", "2/3", 1]),
    m.Subset(3, 2),
    m.Multinomial(3, 4),
    m.OneOf(["1/6", "1/3", "1/2"], [2, "1/2", 3]),
]


def test_the_judge_reproduces_a_value_computed_independently():
    found = enumerate_moments(X, Y, m.Minibatch("1/2"), "1/10", 2)
    assert found.target == sp.Matrix(["7/6", "1/2"])
    assert found.second_moment == sp.Matrix([["20959/36000", "83/2400"], ["83/2400", "1771/40000"]])


@pytest.mark.parametrize("name", CASES)
def test_every_step_traces_to_a_state_of_the_same_shape(name):
    design, response, start = random_instance(1)
    scheme, _ = m.Problem.read(design, response, *CASES[name], start).step(1)
    traced = m.trace_step(scheme, 3, 2)
    assert [part.shape for part in traced.updated] == [(2, 1)] * len(traced.initial)


@pytest.mark.parametrize("law", LAWS, ids=repr)
@pytest.mark.parametrize("powers", [(0, 0, 0), (1, 0, 0), (0, 3, 0), (1, 1, 0), (2, 0, 2), (1, 2, 1)])
def test_moments_and_samples_follow_the_outcomes(law, powers):
    exact = sum(chance * math.prod(draw ** np.array(powers, dtype=object)) for chance, draw in outcomes(law))
    assert law.moment({(i, i): power for i, power in enumerate(powers) if power}) == exact
    samples = (law.sample(np.random.default_rng(0), 20_000) ** powers).prod(axis=1)
    assert abs(samples.mean() - float(exact)) <= 5 * samples.std() / math.sqrt(len(samples))


def test_a_finite_law_and_a_normal_one_have_their_moments():
    assert m.Finite([[[1, 2]], [[3, 0]]], ["1/4", "3/4"]).moment({(0, 0): 2}) == 7
    assert m.Normal(2, 2, sigma=2).moment({(0, 0): 4, (0, 1): 2}) == 48 * 4


@pytest.mark.parametrize(
    "given",
    [
        [[0.1, 2]],
        [["1/10", Fraction(2)]],
        np.array([[0.1, 2]]),
        sp.Matrix([[0.1, 2]]),
        pd.DataFrame({"a": [0.1], "b": [2]}),
    ],
)
def test_every_container_reads_alike(given):
    numbers = m.Numbers(given, "X", 2)
    assert numbers.exact.tolist() == [[sp.Rational(1, 10), 2]]
    assert numbers.floats.tolist() == [[0.1, 2.0]]


def test_large_integers_stay_exact_beside_floats():
    assert m.Numbers([10**20 + 1, 0.5], "y", 1).exact[0] == 10**20 + 1


def test_later_changes_to_an_array_do_not_reach_the_problem():
    design = np.array(X, dtype=float)
    problem = m.Problem.read(design, Y, m.GradientDescent(), 0.1)
    design[0, 0] = 7
    assert problem.X.floats[0, 0] == 1


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: m.Problem.read(X, [1, 2], m.Minibatch(0.5), 0.1), "y has 2 entries but X has 3 rows"),
        (lambda: m.Problem.read(X, Y, m.Minibatch(0.5), 0.1, [1]), "beta0 has 1 entries but X has 2 columns"),
        (lambda: m.Problem.read([[1, 2], [3]], Y, m.Minibatch(0.5), 0.1), "rows of equal length"),
        (lambda: m.Problem.read([[1, math.nan]], [1], m.Minibatch(0.5), 0.1), r"X\[0, 1\] is nan"),
        (lambda: m.Problem.read(X, Y, m.Minibatch(0.5), 0), "alpha must be positive"),
        (lambda: m.Problem.read(X, Y, m.Minibatch, 0.1), "must be an instance"),
        (lambda: m.Problem.read(X, Y, m.FixedBatch(4), 0.1), "does not fit in 3 rows"),
        (lambda: m.Problem.read(X, Y, m.Minibatch([0.5, 0.5]), 0.1), "2 probabilities for a mask of size 3"),
        (lambda: m.Minibatch(0), r"\(0, 1\]"),
        (lambda: m.Dropout(1.5), r"\(0, 1\]"),
        (lambda: m.Dropout("__import__('os').getpid()"), "must be a finite real number"),
        (lambda: m.exact_number("1e999999999", "alpha"), "exponent"),
        (lambda: m.whole_number(-1, "k"), "k must be a whole number, at least 0"),
        (lambda: m.SingleRow([0.5, 0.6]), "must sum to 1"),
        (lambda: m.Momentum(m.Averaged(m.Minibatch(0.5)), 0.5), "outermost"),
        (lambda: m.RandomStart([0, 0], [[1, 2], [2, 1]]), "positive semidefinite"),
    ],
)
def test_bad_input_names_its_cause(make, cause):
    with pytest.raises(m.InputError, match=cause):
        make()


@dataclass(frozen=True)
class Rescaled(m.Scheme):
    p: object
    factor: object = lambda p: 1 / p

    def masks(self, n, d):
        return {"W": m.Bernoulli(n, self.p)}

    def update(self, state, X, y, alpha, masks):
        return (state[0] + self.factor(self.p) * alpha * X.T @ masks["W"] @ (y - X @ state[0]),)


@pytest.mark.parametrize("rule", [Rescaled(0.3), Rescaled("3/10"), Rescaled(0.3, lambda p: 1 / 0.3)])
def test_floats_in_a_rule_do_not_reach_exact_results(rule):
    expected = enumerate_moments(X, Y, m.Minibatch("3/10"), "1/3", 2).second_moment
    assert symbolic.moments(X, Y, rule, "1/10").second_moment(2) == expected


def test_a_rule_that_draws_its_own_random_numbers_is_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(m.InputError, match="name all randomness in masks"):
        m.trace_step(Rescaled(0.3, lambda p: rng.random()), 3, 2)


def test_a_schedule_that_fails_names_the_step():
    with pytest.raises(m.InputError, match="at k = 0, where it starts"):
        m.Problem.read(X, Y, m.Minibatch(0.5), lambda k: 0.1 / k)
