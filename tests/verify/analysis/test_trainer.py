"""Trainers in plain NumPy, right and wrong, and the rank test's rate of false alarms."""

import numpy as np
import pytest

import verify
from symbolic import Averaged, Dropout, FixedBatch, InputDropout, Momentum, RandomStart, ShuffledEpochs, WeightDecay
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


def loop(fault="", start=None, size=4, epochs=3, lr=0.08, momentum=0, decay=0):
    """A loop as in PyTorch: shuffled epochs, the mean of the squares, and SGD, with at most one fault."""

    def train(seed):
        rng = np.random.default_rng(seed)
        beta = start(rng) if start else np.zeros(2)
        gradient = velocity = squares = k = 0
        order, permutation = np.arange(8), rng.permutation(8)
        for _ in range(epochs):
            orders = {"no shuffling": order, "shuffled once": permutation, "same permutation": order[permutation]}
            order = orders.get(fault, rng.permutation(8))
            for rows in order.reshape(-1, size):
                x = X[rows] * (rng.random((size, 2)) < [1, 0.7]) / [1, 0.7] if fault == "dropout" else X[rows]
                residuals = (
                    (x @ beta)[:, None] - Y[rows] if fault == "broadcast loss" else (x @ beta - Y[rows])[:, None]
                )
                residuals = np.sign(residuals) if fault == "absolute loss" else residuals
                gradient = gradient * (fault == "no zero_grad") + 2 * x.T @ residuals.mean(axis=1) / size
                velocity, k = momentum * velocity + gradient + decay * beta, k + 1
                step = velocity
                if fault == "adaptive optimiser":
                    squares = 0.999 * squares + 0.001 * gradient**2
                    step = (1 - momentum) * velocity / (1 - momentum**k) / (np.sqrt(squares / (1 - 0.999**k)) + 1e-8)
                beta = beta - lr * step
        return beta[::-1] if fault == "coefficient order" else beta

    return train


def linear_layer(rng):
    return rng.uniform(-1, 1, 2)


def check(train, scheme="shuffle:4,mean", alpha=0.08, steps=6, **options):
    return verify.check_trainer(train, X, Y, scheme, alpha, steps, convention="torch", runs=400, **options)


@pytest.mark.parametrize("fault", ["no zero_grad", "broadcast loss", "no shuffling", "coefficient order"])
def test_a_fault_of_the_loop_is_named_and_no_other(fault):
    result = check(loop(fault))
    assert (result.verdict, result.explanation, result.not_ruled_out) == ("disagrees", fault, [])


def test_a_fault_is_named_under_momentum_and_decay():
    result = check(loop("no zero_grad", momentum=0.5, decay=0.5), Momentum(WeightDecay(ShuffledEpochs(4), 0.5), 0.5))
    assert result.explanation == "no zero_grad"


def test_adam_is_named_also_from_a_start_that_was_not_stated():
    result = check(loop("adaptive optimiser", linear_layer, momentum=0.9))
    assert result.explanation == "adaptive optimiser"
    assert 'beta0="torch"' in result.reason


def test_a_fault_that_is_not_known_gets_no_cause():
    result = check(loop("absolute loss"))
    assert (result.verdict, result.explanation, result.not_ruled_out) == ("disagrees", None, [])
    assert "step is" not in result.reason


def test_the_start_of_a_linear_layer_is_named_and_can_be_stated():
    train = loop(start=linear_layer, epochs=1, size=8)
    assert check(train, "descent", steps=1).explanation == "start"
    for beta0 in ("torch", RandomStart(np.zeros(2), np.eye(2) / 3)):
        assert check(train, "descent", steps=1, beta0=beta0)
    assert check(train, "descent", steps=1, beta0=RandomStart(np.zeros(2), np.eye(2))).verdict == "disagrees"


def test_a_start_of_any_law_is_a_function_of_the_seed():
    def skewed(rng):
        return 0.3 * rng.exponential(size=2).cumsum()

    def beta0(seed):
        return skewed(np.random.default_rng(seed))

    assert check(loop(start=skewed), beta0=beta0).verdict != "disagrees"
    assert check(loop("no zero_grad", skewed), beta0=beta0).explanation == "no zero_grad"
    for wrong, message in [(lambda seed: [1.0], r"beta0\(\d+\) must return 2"), ("keras", '"torch"')]:
        with pytest.raises(InputError, match=message):
            check(loop(), beta0=wrong)


def test_a_trainer_that_returns_its_start_is_judged_given_that_start():
    def with_start(train):
        return lambda seed: np.float32([linear_layer(np.random.default_rng(seed)), train(seed)])

    assert check(with_start(loop(start=linear_layer)), steps=[0, 6])
    assert check(with_start(loop("no shuffling", linear_layer)), steps=[0, 6]).explanation == "no shuffling"
    assert check(with_start(loop(start=linear_layer, size=8)), "descent", steps=[0, 3])
    assert check(lambda seed: [[0.1, 0.3], loop(start=lambda rng: np.array([0.1, 0.3]))(seed)], steps=[0, 6])


def test_the_orders_of_scikit_learn_are_not_fresh_shuffles():
    train, stated = loop("same permutation", size=1, epochs=6, lr=0.02), {"alpha": 0.02, "steps": 48}
    assert check(train, "sklearn", **stated).verdict != "disagrees"
    assert check(train, "shuffle:1", **stated).explanation == "same permutation"


def test_the_penalty_of_scikit_learn_spares_the_intercept():
    train = loop("same permutation", size=1, epochs=2, lr=0.04, decay=np.array([0, 1]))
    assert check(train, "sklearn:1", 0.04, 16).verdict != "disagrees"


def test_dropout_on_the_inputs_that_is_switched_off():
    scheme = InputDropout(ShuffledEpochs(4), [1, 0.7])
    assert check(loop("dropout"), scheme).verdict != "disagrees"
    assert check(loop(), scheme).explanation == "no dropout"


def test_mistakes_go_inside_the_averaging():
    def train(seed):
        return np.mean([trainer(reused, steps=steps)(seed) for steps in range(4)], axis=0)

    assert verify.check_trainer(train, X, Y, Averaged(Dropout(0.7)), ALPHA, 3, runs=400).explanation == "reused mask"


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
