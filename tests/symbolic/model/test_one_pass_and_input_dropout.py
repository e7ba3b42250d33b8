"""OnePass against Isserlis's theorem, and InputDropout against a sum over every batch and every mask."""

import itertools
from fractions import Fraction as F

import numpy as np
import pytest
import sympy as sp

import numeric
import symbolic
from symbolic import model as m
from tests.enumeration import enumerate_moments, fractions

X, Y, START, ALPHA = [[1, 0], [1, 1], [1, 2]], [1, 2, 2], [1, -2], F(1, 20)


def assert_all_routes_give(problem, k, mean, second):
    """`mean` and `second` are the raw moments of beta_k."""
    exact, floats = symbolic.moments(*problem), numeric.moments(*problem)
    covariance = sp.Matrix(second) - sp.Matrix(mean) * sp.Matrix(mean).T
    assert (exact.mean(k) + exact.target, exact.covariance(k)) == (sp.Matrix(mean), covariance)
    expected = np.array(exact.second_moment(k), dtype=float)
    np.testing.assert_allclose(floats.second_moment(k), expected, rtol=1e-10)
    run = numeric.simulate(*problem[:4], beta0=problem[4], steps=k, runs=40_000, seed=1)
    np.testing.assert_allclose(run.second_moment[-1], expected, atol=0.02 * expected.max())


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize("design", [X, [[1, -1], [0, 0], [-1, 1]]], ids=["regular", "singular"])
def test_one_pass_has_the_moments_of_fresh_gaussian_rows(design, size):
    A, y, alpha = sp.Matrix(design), sp.Matrix(Y), sp.Rational(ALPHA)
    H, fit = A.T * A / 3, A.pinv() * y
    variance = (y - A * fit).dot(y - A * fit) / 3
    mean = sp.Matrix(START) - fit
    second, step = mean * mean.T, sp.eye(2) - alpha * size * H
    for _ in range(3):
        noise = H * second * H + ((H * second).trace() + variance) * H
        mean, second = step * mean, step * second * step + alpha**2 * size * noise
    raw = second + mean * fit.T + fit * mean.T + fit * fit.T
    assert_all_routes_give((design, Y, m.OnePass(size), ALPHA, START), 3, mean + fit, raw)


def dropout_steps(batches, p):
    """Return (probability, the step as a matrix on (beta, 1)), for equally likely batches with a mask on each row."""
    steps, p = [], np.broadcast_to(fractions(p), 2)
    for batch in batches:
        for bits in itertools.product((0, 1), repeat=2 * len(batch)):
            kept = np.array(bits, dtype=object).reshape(-1, 2)
            rows, step = fractions(X)[list(batch)] * kept / p, fractions(sp.eye(3))
            step[:2] += ALPHA * rows.T @ np.column_stack([-rows, fractions(Y)[list(batch)]])
            steps.append((np.where(kept == 1, p, 1 - p).prod() / len(batches), step))
    return steps


@pytest.mark.parametrize(
    ("sampling", "batches", "p"),
    [
        (m.GradientDescent(), [(0, 1, 2)], "2/3"),
        (m.FixedBatch(2), list(itertools.combinations(range(3), 2)), "2/3"),
        (m.FixedBatch(2, replace=True), list(itertools.product(range(3), repeat=2)), "2/3"),
        (m.FixedBatch(2, replace=True), list(itertools.product(range(3), repeat=2)), [1, "2/3"]),
        (m.SingleRow(), [(0,), (1,), (2,)], ["3/4", "2/3"]),
    ],
    ids=["descent", "batch", "replace", "replace-per-column", "row-per-column"],
)
def test_input_dropout_masks_each_row_of_a_batch_afresh(sampling, batches, p):
    moments, steps = np.outer(*[fractions([*START, 1])] * 2), dropout_steps(batches, p)
    for _ in range(2):
        moments = sum(chance * step @ moments @ step.T for chance, step in steps)
    problem = X, Y, m.InputDropout(sampling, p), ALPHA, START
    assert_all_routes_give(problem, 2, moments[:2, 2].tolist(), moments[:2, :2].tolist())


@pytest.mark.parametrize("sampling", [m.FixedBatch(2, replace=True), m.ShuffledEpochs(1), m.Minibatch("1/3")], ids=repr)
def test_the_enumeration_follows_the_mask_on_the_inputs(sampling):
    problem = [[1], [2]], [1, 0], m.Momentum(m.InputDropout(sampling, "2/3"), "1/2"), ALPHA
    assert enumerate_moments(*problem, 2, [1]).covariance == symbolic.moments(*problem, [1]).covariance(2)


def test_the_enumeration_refuses_a_law_that_it_does_not_know():
    with pytest.raises(NotImplementedError):
        enumerate_moments(X, Y, m.OnePass(1), ALPHA, 1)


def test_input_dropout_falls_on_the_fresh_rows_of_one_pass():
    # The row is x ~ N(0, h), its label is fit * x + noise, and the mask over p has the moments 1/p^(j-1).
    h, fit, variance, p, alpha = F(5, 2), F(1, 5), F(2, 5), F(2, 3), ALPHA
    gain = fit - 1 / p
    square = 3 * h**2 * (fit**2 / p - 2 * fit / p**2 + 1 / p**3) + variance * h / p
    problem = [[1], [2]], [1, 0], m.InputDropout(m.OnePass(1), p), alpha, [1]
    assert_all_routes_give(problem, 1, [1 + alpha * h * gain], [[1 + 2 * alpha * h * gain + alpha**2 * square]])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: m.InputDropout(m.Momentum(m.FixedBatch(1), 0.5), 0.5), r"write Momentum\(InputDropout"),
        (lambda: m.InputDropout(m.FixedBatch(1), 0), r"\(0, 1\]"),
        (lambda: m.InputDropout(m.FixedBatch(1), [0.5]).masks(3, 2), "1 probabilities for 2 columns"),
        (lambda: m.OnePass(0), "at least 1"),
        (lambda: m.ShuffledEpochs(sp.Symbol("b", integer=True)), "whole number"),
    ],
)
def test_bad_settings_name_their_cause(make, cause):
    with pytest.raises(m.InputError, match=cause):
        make()


@pytest.mark.parametrize("make", [m.FixedBatch, m.OnePass, lambda b: m.FixedBatch(b, replace=True)])
def test_a_symbolic_batch_size_is_traced_for_every_size_and_refused_on_a_design(make):
    b, n = sp.symbols("b n", integer=True, positive=True)
    [general], [concrete] = m.trace_step(make(b), n, 2).masks.values(), make(2).masks(3, 2).values()
    powers = {(0, 0): 2, (1, 1): 2}
    assert general.moment(powers).subs({b: 2, n: 3}) == concrete.moment(powers)
    with pytest.raises(m.InputError, match="must be a whole number; got b"):
        numeric.moments(X, Y, make(b), ALPHA)
