"""Results are safe to change, to pickle and to use from several threads."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fractions import Fraction as F

import numpy as np
import pytest

import numeric
from symbolic import model
from tests.enumeration import DropConnect
from tests.numeric.analytic.compare import X, Y, assert_close, assert_digits

HALF = model.Minibatch("1/2")


@pytest.fixture
def eager_threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.parametrize("options", [{}, {"checked": False}, {"digits": 20}], ids=str)
def test_changing_an_answer_changes_no_later_one(options):
    result = numeric.moments([[1, 1], [1, 1], [2, 2]], model.LinearModel([1, 2]), HALF, 0.05, **options)
    questions = [
        *(lambda name=name: getattr(result, name) for name in ("target", "target_covariance", "kernel")),
        *(lambda name=name: getattr(result, name)(0) for name in ("mean", "second_moment", "covariance")),
        result.limit,
        result.source,
        lambda: result.critical_mode().matrix,
    ]
    before = [question().tolist() for question in questions]
    for question in questions:
        question()[(0, 0) if np.ndim(question().tolist()) == 2 else 0] += 1
    assert [question().tolist() for question in questions] == before


def test_a_rule_counts_as_it_was_when_asked_for():
    @dataclass
    class Changing(model.Scheme):
        p: F

        def masks(self, n, d):
            return {"W": model.Bernoulli(n, self.p)}

        update = model.Minibatch.update

    def schedule(k):
        rule.p = F(1, k + 2)
        return rule

    rule = Changing(F(1, 2))
    fixed, scheduled = numeric.moments(X, Y, rule, 0.1), numeric.moments(X, Y, schedule, 0.1)
    expected = numeric.moments(X, Y, lambda k: model.Minibatch(F(1, k + 2)), 0.1)
    assert_close(scheduled.second_moment(3), expected.second_moment(3))
    for result in (fixed, fixed.with_step(0.1)):
        assert_close(result.limit() * 2268, [[3, 1], [1, 3]])


@pytest.mark.parametrize("digits", [None, 30])
@pytest.mark.parametrize("scheme", [model.SingleRow("norm", "unbiased"), DropConnect("1/2")], ids=["built-in", "own"])
def test_results_can_be_pickled(scheme, digits):
    result = numeric.moments(X, Y, scheme, 0.05, model.RandomStart([1, 2], np.eye(2)), digits=digits)
    expected = result.second_moment(5).tolist(), result.max_step()
    twin = pickle.loads(pickle.dumps(result))
    assert (twin.second_moment(5).tolist(), twin.max_step()) == expected


def test_threads_share_one_result(eager_threads):
    steps = np.random.default_rng(0).integers(30, size=24).tolist()
    shared, alone = (numeric.moments(X, Y, HALF, lambda k: 0.1 / (k + 1)) for _ in range(2))
    with ThreadPoolExecutor(4) as pool:
        for k, value in zip(steps, pool.map(shared.second_moment, steps), strict=True):
            assert_close(value, alone.second_moment(k))


def test_digits_beside_work_at_another_precision(eager_threads):
    def limit(digits):
        return numeric.moments(X, Y, HALF, 0.1, digits=digits).limit()

    asked = [200, 5] * 4
    with ThreadPoolExecutor(4) as pool:
        for digits, value in zip(asked, list(pool.map(limit, asked)), strict=True):
            assert_digits(value, [[F(1, 756), F(1, 2268)], [F(1, 2268), F(1, 756)]], digits)
