"""What `simulate` records and reports, users' own rules, and what it refuses."""

import pickle
import re
import subprocess
import sys
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest
import sympy as sp

from numeric import estimate, max_step, simulate
from symbolic import model
from tests.enumeration import DropConnect
from tests.numeric.simulation.support import assert_close, assert_same_bits

X, y = np.array([[1.0, 0], [1, 1], [1, 2]]), np.array([1.0, 2, 2])
BOTH_SIMULATORS = pytest.mark.parametrize("scheme", [model.Minibatch(0.5), DropConnect(0.5)])


@BOTH_SIMULATORS
def test_every_statistic_is_that_of_the_single_runs(scheme):
    run = simulate(X, y, scheme, 0.1, steps=40, runs=150_001, at=[3, 1], cross_moment=True, keep_runs=True)
    e = run.errors
    assert run.k.tolist() == [1, 3, 40]
    assert e.shape == (3, 150_001, 2)
    samples = {
        "mean": e,
        "second_moment": e[..., None] * e[:, :, None],
        "cross_moment": e[..., None] * (y - X @ run.target),
        "squared_error": (e**2).sum(axis=2),
        "excess_loss": ((e @ X.T) ** 2).sum(axis=2) / 2,
    }
    for name, values in samples.items():
        np.testing.assert_allclose(getattr(run, name), values.mean(axis=1), rtol=1e-8)
        np.testing.assert_allclose(getattr(run, f"{name}_se"), values.std(axis=1, ddof=1) / 150_001**0.5, rtol=1e-8)
    assert len(np.unique(e[-1, :, 1])) > 150_000, "No two blocks or tiles share their draws."


def test_what_is_not_random_has_no_error():
    run = simulate(X, y, model.GradientDescent(), 0.1, steps=20, runs=10**6, beta0=[0.1, 1e9])
    assert not run.mean_se.any()
    assert not run.second_moment_se.any()
    assert run.cross_moment is None
    assert run.errors is None


def test_a_single_run_has_no_standard_error_and_no_steps_are_none():
    run = simulate(X, y, model.Averaged(model.Minibatch(0.5)), 0.1, steps=0, runs=1)
    np.testing.assert_allclose(run.mean, [[-7 / 6, -1 / 2]])
    assert np.isinf(run.mean_se).all()
    assert not run.diverged


def test_a_fresh_seed_is_kept_and_replays():
    first, second = (simulate(X, y, model.Minibatch(0.5), 0.1, steps=3, seed=None) for _ in range(2))
    assert first.seed != second.seed
    assert np.array_equal(first.mean, simulate(X, y, model.Minibatch(0.5), 0.1, steps=3, seed=first.seed).mean)


def test_the_excess_loss_keeps_its_digits_on_collinear_columns():
    collinear, beta0 = np.array([[1, 1], [1, 1 + 2**-30]]), np.array([1.0, -1])
    run = simulate(collinear, [0, 0], model.GradientDescent(), 0.1, steps=0, runs=2, beta0=beta0)
    assert run.excess_loss[0] == pytest.approx(2.0**-61, rel=1e-5, abs=0)


@BOTH_SIMULATORS
@pytest.mark.parametrize("response", [y, model.LinearModel([1, 2])])
@pytest.mark.filterwarnings("error")
def test_overflow_is_divergence_and_never_nan(scheme, response):
    run = simulate(X, response, scheme, 50, steps=400, runs=200, cross_moment=True)
    assert not any(np.isnan(value).any() for value in vars(run).values() if isinstance(value, np.ndarray))
    assert np.isfinite(run.second_moment_se[: run.diverged_at]).all()
    assert np.isinf(run.squared_error_se[run.diverged_at])
    assert np.isposinf(run.second_moment[-1]).all()
    assert f"by step {run.diverged_at}" in repr(run)
    assert r"\infty" in run._repr_latex_()


@BOTH_SIMULATORS
@pytest.mark.parametrize("power", [-200, -260, -330, -480])
def test_standard_errors_scale_with_the_data_where_their_squares_underflow(scheme, power):
    unit, scale = simulate(X, y, scheme, 0.1, steps=40, runs=70_000), 2.0**power
    tiny = simulate(X, y * scale, scheme, 0.1, steps=40, runs=70_000)
    np.testing.assert_allclose(tiny.mean_se, unit.mean_se * scale, rtol=1e-9)
    np.testing.assert_allclose(tiny.second_moment_se, unit.second_moment_se * scale**2, rtol=1e-9)


def test_a_mean_that_rare_runs_carry_is_shown_as_a_lower_estimate():
    # One row ends the error and the other triples it, so E|e|^2 = 4.5^k while every run of the sample soon has none.
    run = simulate([[1], [2]], [0, 0], model.SingleRow(), 1, steps=40, beta0=[1])
    assert run.squared_error[-1] == 0
    assert run.heavy_tailed.tolist() == [k >= 4 for k in run.k]
    assert "40     ≳ 0" in re.sub("(?<=40) +", "     ", repr(run))
    assert r"\gtrsim" in run._repr_latex_()
    for runs in (2, 100, 10**4):
        assert not simulate(X, y, model.Minibatch(0.5), 0.1, steps=200, runs=runs).heavy_tailed.any()


def test_tails_are_heavy_near_the_threshold_and_not_once_a_long_transient_is_over():
    scheme = model.Minibatch(0.5)
    threshold = max_step(X, scheme)
    for seed in range(10):
        assert simulate(X, y, scheme, 0.99 * threshold, steps=300, at=[], seed=seed).heavy_tailed[-1]
    run = simulate(X, y, scheme, 0.7 * threshold, steps=300, beta0=[1e6, -1e6])
    assert run.heavy_tailed.any()
    assert not run.heavy_tailed[-1]


def test_results_cannot_be_changed_and_can_be_pickled():
    run = simulate(X, y, lambda k: model.Dropout(0.5), lambda k: 0.1, steps=2, cross_moment=True, keep_runs=True)
    for result in (run, estimate(model.Mask(2, "1/2"), runs=10)):
        copy = pickle.loads(pickle.dumps(result))
        assert_same_bits(result, copy)
        assert repr(copy) == repr(result)
        arrays = [value for each in (result, copy) for value in vars(each).values() if isinstance(value, np.ndarray)]
        assert not any(array.flags.writeable for array in arrays)


@BOTH_SIMULATORS
def test_a_start_with_its_own_law(scheme):
    start = model.RandomStart([1, 1], np.eye(2), lambda rng, runs: rng.choice([0, 2], (runs, 2)))
    run = simulate(X, y, scheme, 0.1, steps=1, runs=99, beta0=start, keep_runs=True)
    assert len(np.unique(run.errors[0], axis=0)) == 4
    np.testing.assert_allclose(np.abs(run.errors[0] + run.target - 1), 1)
    with pytest.raises(model.InputError, match="shape"):
        simulate(X, y, scheme, 0.1, steps=1, beta0=model.RandomStart([1, 1], np.eye(2), lambda rng, runs: [0, 2]))


def test_memory_does_not_grow_with_the_runs():
    def peak(runs):
        tracemalloc.start()
        simulate(X, model.LinearModel([1, 2]), model.Minibatch(0.5), 0.1, steps=1, runs=runs, workers=1)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(8 * 10**6) < 1.5 * peak(2 * 10**6) < 30e6


@dataclass(frozen=True)
class SignDescent(model.Scheme):
    def masks(self, n, d):
        return {"W": model.Subset(n, 1)}

    def update(self, state, X, y, alpha, masks):
        (beta,) = state
        return (beta + alpha * (X.T @ masks["W"] @ (y - X @ beta)).applyfunc(sp.sign),)


def test_a_rule_that_is_not_affine_is_measured_from_least_squares():
    def path_ends(beta, steps):
        moved = (beta + 0.7 * np.sign(X[i] * (y[i] - X[i] @ beta)) for i in range(3))
        return [end for stepped in moved for end in path_ends(stepped, steps - 1)] if steps else [beta]

    run = simulate(X, y, SignDescent(), 0.7, steps=4, runs=20_000)
    errors = np.array(path_ends(np.zeros(2), 4)) - [7 / 6, 1 / 2]
    assert_close(run.second_moment[-1], run.second_moment_se[-1], errors.T @ errors / len(errors))
    assert run.from_least_squares
    assert "least squares" in repr(run)


class TwoStep(model.Scheme):
    """Heavy ball through the previous iterate, with added noise and a preconditioner that takes the design's trace."""

    def masks(self, n, d):
        return {"Z": model.Normal(d, 1, "1/10"), "S": model.Finite([[[1]], [[3]]])}

    def initial(self, beta0):
        return beta0, beta0

    def update(self, state, X, y, alpha, masks):
        beta, previous = state
        step = alpha * masks["S"][0, 0] / sp.Trace(X.T @ X) * (X.T @ y - X.T @ X @ beta)
        return beta + step + (beta - previous) / 2 + masks["Z"], beta


def test_a_rule_with_its_own_state_and_laws():
    beta = previous = np.array([1.0, -1])
    run = simulate(X, y, TwoStep(), 0.3, steps=6, runs=20_000, beta0=beta)
    for _ in range(6):
        beta, previous = beta + 0.3 * 2 / 8 * X.T @ (y - X @ beta) + (beta - previous) / 2, beta
    assert_close(run.mean[-1] + run.target, run.mean_se[-1], beta)


def test_a_subclass_never_inherits_a_kernel():
    class Frozen(model.Minibatch):
        def update(self, state, X, y, alpha, masks):
            return state

    class Doubled(model.Bernoulli):
        def sample(self, rng, runs):
            return np.full((runs, self.size), 2)

    class DoubledRows(model.Minibatch):
        def masks(self, n, d):
            return {"W": Doubled(n, self.p)}

    frozen = simulate(X, y, model.Momentum(Frozen(0.5), 0.5), 0.1, steps=2, runs=10)
    assert np.array_equal(frozen.mean[0], frozen.mean[2])
    doubled = simulate(X, y, DoubledRows(0.5), 0.1, steps=1, runs=10)
    np.testing.assert_allclose(doubled.mean[1] + doubled.target, 0.2 * X.T @ y)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"steps": -1}, "steps must be a whole number"),
        ({"runs": 0}, "runs must be a whole number"),
        ({"seed": -1}, "seed must be a whole number"),
        ({"at": [11]}, "at lists step 11"),
        ({"at": [-1]}, "Each step in at"),
        ({"at": np.array(5)}, "at must be a list"),
        ({"alpha": sp.Symbol("a")}, "alpha must be a number"),
        ({"alpha": lambda k: 0.5 - k / 10}, r"alpha\(6\) must be zero or positive"),
        ({"alpha": lambda k: float("nan") if k else 0.1}, r"alpha\(1\) must be a finite"),
        ({"scheme": model.Minibatch(sp.Symbol("p"))}, "must be a number"),
        ({"scheme": lambda k: model.Momentum(model.Dropout(1), 0.5) if k else model.Dropout(1)}, "another state"),
        ({"scheme": lambda k: model.Averaged(model.Dropout(1)) if k else model.Dropout(1)}, "averaging at step 1"),
        ({"scheme": lambda k: model.SingleRow("uniform", [1] * (2 if k == 4 else 3))}, "3 probabilities but 2 weights"),
        ({"runs": 10**13}, "past the limit"),
        ({"steps": 10**11, "at": []}, "past the limit"),
        ({"steps": 10**8}, r"fewer steps with at="),
        ({"runs": 10**7, "keep_runs": True}, "keep_runs"),
        ({"steps": 10**8, "at": [], "alpha": lambda k: 0.1}, "for schedules"),
    ],
)
def test_bad_input_is_refused(changes, message):
    arguments = {"scheme": model.Minibatch(0.5), "alpha": 0.1, "steps": 10, "runs": 10} | changes
    with pytest.raises(model.InputError, match=message):
        simulate(X, y, **arguments)


def test_a_design_too_wide_for_one_second_moment_is_refused():
    with pytest.raises(model.LimitError, match="5,000 columns"):
        simulate(np.ones((1, 5000)), [1], model.Dropout(0.5), 0.1, steps=0)


def test_numba_is_loaded_only_to_simulate():
    check = "import sys, numeric, verify.agreement.judging; numeric.simulate; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
