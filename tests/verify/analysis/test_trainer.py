"""Trainers in plain NumPy, right and wrong, and the rank test's rate of false alarms."""

import numpy as np
import pytest

import verify
from symbolic import Dropout, FixedBatch, RandomStart
from symbolic.model import InputError
from verify.analysis.trainer.ranks import ReferenceRuns

RNG = np.random.default_rng(1)
X = np.c_[np.ones(8), RNG.normal(size=8)]
Y = X @ [1, 2] + RNG.normal(size=8)
ALPHA, STEPS = 0.04, 6


def trainer(masks, alpha=ALPHA, dtype=np.float64, steps=STEPS, start=0):
    """`masks` takes a generator and gives each step's weights of the rows and of the columns."""

    def train(seed):
        beta = np.full(2, start, dtype)
        for _, (rows, columns) in zip(range(steps), masks(np.random.default_rng(seed)), strict=False):
            masked = (X * columns).astype(dtype)
            beta = beta + alpha * masked.T @ (rows * (Y - masked @ beta)).astype(dtype)
        return beta

    return train


def batches(replace=False):
    return lambda rng: iter(lambda: (np.bincount(rng.choice(8, 4, replace), minlength=8), 1), None)


def epochs(rng):
    while True:
        first = rng.permutation(8) < 4
        yield from ((first, 1), (~first, 1))


def dropout(p, scale=1):
    return lambda rng: iter(lambda: (1, scale * (rng.random(2) < p)), None)


def reused(rng):
    return [(1, rng.random(2) < 0.7)] * STEPS


CASES = {
    "batches": (FixedBatch(4), trainer(batches()), "agrees"),
    "dropout in float32, whose runs tie": (Dropout(0.7), trainer(dropout(0.7), dtype=np.float32), "agrees"),
    "descent in float32": ("descent", trainer(dropout(1), dtype=np.float32), "agrees"),
    "shuffled": ("shuffle:4", trainer(epochs), "agrees"),
    "mean for sum": (FixedBatch(4), trainer(batches(), ALPHA / 4), "step scale"),
    "replacement": (FixedBatch(4), trainer(batches(replace=True)), "with replacement"),
    "epochs": (FixedBatch(4), trainer(epochs), "shuffled epochs"),
    "drop rate": (Dropout(0.7), trainer(dropout(0.3)), "p for 1-p"),
    "inverted": (Dropout(0.7), trainer(dropout(0.7, 1 / 0.7)), "inverted dropout"),
    "reused": (Dropout(0.7), trainer(reused), "reused mask"),
    "seed ignored": (FixedBatch(4), lambda seed: trainer(batches())(0), "no randomness"),
    "another start": (FixedBatch(4), trainer(batches(), start=-9), "disagrees"),
    "not a number": (FixedBatch(4), lambda seed: [np.nan, np.inf], "diverges"),
}


@pytest.mark.parametrize(("scheme", "train", "expected"), CASES.values(), ids=CASES)
def test_the_diagnosis(scheme, train, expected):
    result = verify.check_trainer(train, X, Y, scheme, ALPHA, STEPS, runs=600)
    assert (result.explanation or result.verdict) == expected, result
    assert result.matches == (expected == "agrees")


def test_an_odd_scale_is_measured():
    result = verify.check_trainer(trainer(dropout(1), 1.37 * ALPHA), X, Y, "descent", ALPHA, STEPS, runs=100)
    assert "its step is 1.37 times the one stated" in result.reason


def test_the_convention_is_that_of_the_step():
    assert verify.check_trainer(trainer(batches()), X, Y, "batch:4", 2 * ALPHA, STEPS, convention="torch", runs=600)


def test_too_few_runs_or_a_settled_descent_are_inconclusive():
    few = verify.check_trainer(trainer(batches(replace=True)), X, Y, FixedBatch(4), ALPHA, STEPS, runs=20)
    assert few.verdict == "inconclusive"
    assert "it draws its rows with replacement" in few.not_ruled_out
    settled = verify.check_trainer(lambda seed: np.linalg.lstsq(X, Y)[0], X, Y, "descent", ALPHA, 2000, runs=100)
    assert settled.verdict == "inconclusive"
    assert "fewer steps" in settled.reason


def test_a_random_start_on_dependent_columns():
    doubled = X[:, [0, 1, 1]]

    def train(seed):
        beta = np.random.default_rng(seed).normal(size=3)
        return beta + ALPHA * doubled.T @ (Y - doubled @ beta)

    start = RandomStart(np.zeros(3), np.eye(3))
    assert verify.check_trainer(train, doubled, Y, "descent", ALPHA, 1, start, runs=600).matches


def test_several_steps_of_each_run():
    def train(seed):
        return [trainer(batches(), steps=steps)(seed) for steps in (1, 3)]

    assert verify.check_trainer(train, X, Y, FixedBatch(4), ALPHA, [1, 3], runs=600).matches


@pytest.mark.parametrize("returned", [None, [1.0], "text"])
def test_a_wrong_result_is_named(returned):
    with pytest.raises(InputError, match="must return 2 coefficients"):
        verify.check_trainer(lambda seed: returned, X, Y, FixedBatch(4), ALPHA, STEPS)


@pytest.mark.parametrize("law", ["standard_normal", "standard_cauchy"])
def test_false_alarms_are_as_rare_as_stated_and_a_shift_is_seen(law):
    draw = getattr(np.random.default_rng(0), law)

    def alarm(shift):
        reference = ReferenceRuns(draw((500, 1, 2)), np.ones(2), np.ones(1))
        return reference.gap(draw((100, 1, 2)) + shift) > reference.tolerance(100, rate=0.1)

    assert np.mean([alarm(0) for _ in range(200)]) <= 0.1
    assert all(alarm(3) for _ in range(20))
