import itertools
import math

import numpy as np
import pytest

import numeric
from symbolic import model
from tests import enumeration
from tests.cases import CASES
from verify.agreement.fourth_moments import fourth_moments

X, Y, START = enumeration.random_instance(4)


def over_all_paths(y, scheme, alpha, beta0, k):
    """Return E[(e_a e_b)^2] and E[(e_a r_b)^2] for a fixed y and start, from every sequence of draws."""
    problem = model.Problem.read(X, y, scheme, alpha, beta0)
    design, y = enumeration.fractions(X), enumeration.fractions(y)[:, None]
    first = enumeration._initial(problem.step(0)[0], enumeration.fractions(beta0)[:, None])
    paths = [(1, first, frozenset())]
    for index in range(k):
        stepper, size = problem.step(index)
        paths = enumeration._advance(stepper, paths, design, y, enumeration.fractions(size))
    target = enumeration._target(problem, design, y)
    squares = [(chance, (state[0] - target) ** 2) for chance, state, _ in paths]
    residual = (y - design @ target) ** 2
    moments = sum(c * e @ e.T for c, e in squares), sum(c * e @ residual.T for c, e in squares)
    return [moment.astype(float) for moment in moments]


@pytest.mark.parametrize("name", CASES)
def test_fourth_moments_equal_the_sum_over_all_paths(name):
    scheme, alpha = CASES[name]
    k = 3 if name.startswith("shuffled") else 1 if name in ("dropconnect", "both-per-entry") else 2
    found = fourth_moments(model.Problem.read(X, Y, scheme, alpha, START), [0, k])
    errors, cross = over_all_paths(Y, scheme, alpha, START, k)
    np.testing.assert_allclose(found[1].errors[0], errors, rtol=1e-11)
    np.testing.assert_allclose(found[1].cross[0], cross, rtol=1e-11)


def test_noise_and_a_random_start_are_integrated_exactly():
    """Three Gauss-Hermite nodes per normal variable are exact up to degree five."""
    scheme, design = model.Dropout("2/3"), np.array(X, dtype=float)
    start = model.RandomStart([1, -1], [[1, 2], [2, 4]])
    [found] = fourth_moments(model.Problem.read(X, model.LinearModel([1, 2], "1/2"), scheme, 0.05, start), [3])
    nodes, errors, cross = {-math.sqrt(3): 1 / 6, 0: 2 / 3, math.sqrt(3): 1 / 6}, 0, 0
    for point in itertools.product(nodes, repeat=4):
        y, beta0 = design @ [1, 2] + np.array(point[:3]) / 2, np.array([1, -1]) + point[3] * np.array([1, 2])
        [fixed] = fourth_moments(model.Problem.read(design, y, scheme, 0.05, beta0), [3])
        weight = math.prod(map(nodes.get, point))
        errors, cross = errors + weight * fixed.errors[0], cross + weight * fixed.cross[0]
    np.testing.assert_allclose(found.errors[0], errors, rtol=1e-10)
    np.testing.assert_allclose(found.cross[0], cross, rtol=1e-10)


def test_a_late_step_is_reached_at_once_and_a_tiny_error_keeps_its_digits():
    arguments = X, [10**6 * entry for entry in Y], model.GradientDescent(), 0.01, START
    found = fourth_moments(model.Problem.read(*arguments), [400, 10**9])
    np.testing.assert_allclose(found[0].errors[0], numeric.moments(*arguments).second_moment(400) ** 2, rtol=1e-4)
    assert found[1].errors[0].max() < 1e-28


@pytest.mark.parametrize(
    ("n", "d", "scheme"),
    [
        (40, 2, model.Minibatch(0.5)),
        (10**5, 2, model.FixedBatch(32)),
        (12, 12, model.Dropout(0.5)),
        (8, 2, model.ShuffledEpochs(2)),
    ],
)
def test_large_problems_are_declined(n, d, scheme):
    design = np.random.default_rng(0).normal(size=(n, d))
    assert fourth_moments(model.Problem.read(design, design[:, 0], scheme, 1e-6), [5])[0].errors is None
