"""The batched moments against the exact route and the numeric one, with which they share no formula."""

from dataclasses import dataclass

import numpy as np
import pytest
import sympy as sp

import numeric
import symbolic
from numeric.batched.effort import BatchEffort
from numeric.batched.moments import BatchedData, BatchedMoments, BatchedScheme, thresholds
from numeric.batched.schedules import StepSizes
from symbolic import model as m
from tests.cases import ALPHA, CASES, STEADY
from tests.enumeration import DropConnect


@dataclass(frozen=True)
class NoisySketch(m.Scheme):
    def masks(self, n, d):
        return {"s": m.Normal(n, 1), "z": m.Normal(d, 1, "1/2")}

    def update(self, state, X, y, alpha, masks):
        (beta,), s = state, masks["s"]
        return (beta + alpha * (X.T @ s @ s.T @ (y - X @ beta) + masks["z"]),)


MORE = {
    "one-pass": m.OnePass(2),
    "inputs": m.InputDropout(m.FixedBatch(2), [1, "2/3"]),
    "inputs-replace": m.InputDropout(m.FixedBatch(2, replace=True), "2/3"),
    "inputs-one-row": m.InputDropout(m.SingleRow("norm", "one"), "2/3"),
    "inputs-one-pass": m.InputDropout(m.OnePass(1), "2/3"),
    "own-normal": NoisySketch(),
    "own-momentum": m.Momentum(DropConnect("2/3"), "1/3"),
}
ALL = CASES | {name: (scheme, ALPHA) for name, scheme in MORE.items()}
DESIGNS = {"regular": [[1, 0], [1, 1], [1, 2]], "singular": [[1, 2], [-1, -2], [2, 4]]}
Y, START = [1, 2, -2], [3, -1]


def batched(X, scheme, alpha, y=Y, start=START, noise=False):
    X = np.array([X], dtype=float)
    response, first = (np.array([vector], dtype=float)[..., None] for vector in (y, start))
    if noise:
        response = np.concatenate([X @ response[:, : X.shape[2]], np.eye(X.shape[1])[None]], axis=2)
        first = np.pad(first, ((0, 0), (0, 0), (0, X.shape[1])))
    return BatchedMoments(
        BatchedData(X, response, first),
        (lambda k: BatchedScheme(scheme(k), {})) if callable(scheme) else BatchedScheme(scheme, {}),
        StepSizes(np.vectorize(lambda k: float(alpha(int(k))))) if callable(alpha) else np.array([float(alpha)]),
        BatchEffort(1, 1),
    )


def assert_close(found, expected):
    expected = np.array(expected, dtype=float).reshape(np.shape(found))
    assert np.abs(found - expected).max() <= 1e-9 * np.abs(expected).max() + 1e-13


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize(("design", "noise"), [("regular", False), ("singular", True)])
def test_moments_are_those_of_the_exact_route(name, design, noise):
    X, (scheme, alpha) = DESIGNS[design], ALL[name]
    exact = symbolic.moments(X, m.LinearModel(Y[:2]) if noise else Y, scheme, alpha, START)
    ours = batched(X, scheme, alpha, noise=noise)
    assert_close(ours.target[0, :, 0], exact.target)
    for k in (0, 19 if name == "step-schedule" else 5):
        assert_close(ours.mean(np.array([k])).floats[0, :, 0], exact.mean(k))
        assert_close(ours.second_moment(np.array([k])).floats[0], exact.second_moment(k))


@pytest.mark.parametrize("name", [*STEADY, *MORE, "shuffled", "shuffled-momentum"])
def test_the_limit_and_the_threshold_are_those_of_the_numeric_route(name):
    X, scheme = DESIGNS["regular"], ALL[name][0]
    theirs = numeric.moments(X, Y, scheme, ALPHA, START)
    limit, is_unstable = batched(X, scheme, ALPHA).fixed_point
    assert_close(limit[0], theirs.limit())
    threshold = thresholds(np.array([X], dtype=float), BatchedScheme(scheme, {}), BatchEffort(1, 1))
    assert_close(threshold[0], theirs.max_step())
    assert (is_unstable[0], batched(X, scheme, 1.01 * threshold[0]).fixed_point[1][0]) == (False, True)


def test_a_singular_design_has_its_limits_on_the_range():
    X, scheme = DESIGNS["singular"], m.Averaged(m.Momentum(m.Minibatch("1/3"), "1/3"))
    theirs = numeric.moments(X, Y, scheme, ALPHA, START)
    assert_close(batched(X, scheme, ALPHA).scaled_limit[0][0], theirs.scaled_limit())
    assert_close(
        thresholds(np.array([X], dtype=float), BatchedScheme(scheme, {}), BatchEffort(1, 1))[0], theirs.max_step()
    )


@pytest.mark.parametrize("scheme", [m.Minibatch(0.3), m.Dropout(0.5), m.SingleColumn("norm", "one")])
def test_a_large_design_with_structure_needs_no_lifted_matrix(scheme):
    X, y, start = np.vstack([np.eye(16) + 0.25, np.ones(16)]), np.eye(17)[0], np.eye(16)[1]
    ours, theirs = batched(X, scheme, 0.01, y, start), numeric.moments(X, y, scheme, 0.01, start)
    assert_close(ours.second_moment(np.array([300])).floats[0], theirs.second_moment(300))
    assert_close(ours.fixed_point[0][0], theirs.limit())
    assert_close(thresholds(X[None], BatchedScheme(scheme, {}), BatchEffort(1, 1))[0], theirs.max_step())


def test_a_late_step_keeps_its_digits():
    second = batched([[1], [1]], m.Minibatch(0.5), 0.25, [1, 1], [2]).second_moment(np.array([1e9]))
    assert np.log2(second.mantissa[0, 0, 0]) + second.exponent[0] == pytest.approx(1e9 * np.log2(19 / 32), abs=1e-5)


def test_each_row_has_its_own_settings_and_step():
    p, keeps, steps = sp.Symbol("p"), np.array([0.25, 0.5, 0.75]), np.array([7, 0, 40])
    data = BatchedData(*(np.array([part] * 3, dtype=float) for part in (DESIGNS["regular"], np.c_[Y], np.c_[START])))
    for rule in (m.Dropout, DropConnect):
        scheme = BatchedScheme(rule(p), {p: keeps[:, None, None]})
        found = BatchedMoments(data, scheme, np.full(3, 0.1), BatchEffort(3, 3)).second_moment(steps).floats
        for row, (keep, k) in enumerate(zip(keeps, steps, strict=True)):
            assert_close(found[row], numeric.moments(DESIGNS["regular"], Y, rule(keep), 0.1, START).second_moment(k))


@pytest.mark.parametrize("scheme", [m.Minibatch(0.5), DropConnect(0.5)])
def test_the_expected_norm_is_a_sum_over_paths(scheme):
    assert_close(batched([[1]], scheme, 1.5, [0], [1]).expected_norm(np.array([3]))[0], 0.75**3)
