from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import numeric
import symbolic
from symbolic import model
from tests.cases import CASES
from tests.enumeration import random_instance
from verify.agreement import judge, judge_values, tolerances

X, Y, START = random_instance(4)
HEAVY = [[1, 2], [2, -1], [1, 1]], [1, 3, -1], model.Minibatch("1/3"), 0.42, [1, -1]
WIDE = np.random.default_rng(1).normal(size=(60, 4))
LARGE = WIDE[:, :3], WIDE[:, 3], model.FixedBatch(8), 0.02, [1, 1, 1]


def simulated(X, y, scheme, alpha, beta0, **budget):
    return numeric.simulate(X, y, scheme, alpha, beta0=beta0, **{"steps": 6, "runs": 4000, **budget})


@pytest.mark.parametrize("y", [Y, model.LinearModel([1, -2])], ids=["given", "noise"])
@pytest.mark.parametrize("name", ["descent", "minibatch", "nesterov", "averaged", "shuffled", "dropconnect"])
def test_a_correct_simulation_agrees(name, y):
    problem = X, y, *CASES[name], START
    found = judge(simulated(*problem, runs=20000, cross_moment=True), *problem)
    assert (found.verdict, found.exact_variances) == ("agrees", True)
    assert found.steps("agrees") == list(range(7))


@pytest.mark.parametrize(
    "scheme",
    [
        model.OnePass(1),
        model.Momentum(model.OnePass(1), "1/2"),
        model.InputDropout(model.Minibatch("1/2"), ["2/3", "1/2"]),
        model.InputDropout(model.FixedBatch(2, replace=True), "2/3"),
        model.InputDropout(model.OnePass(1), "2/3"),
    ],
    ids=repr,
)
def test_fresh_rows_and_dropped_inputs_are_judged_with_their_exact_variances(scheme):
    problem = X, Y, scheme, "1/40", START
    run = simulated(*problem, steps=2, runs=10**5, cross_moment=True)
    found = judge(run, *problem)
    assert (found.verdict, found.exact_variances) == ("agrees", True)
    of_squares = next(check for check in found.checks if (check.quantity, check.k) == ("second moment", 2))
    np.testing.assert_allclose(of_squares.standard_error, run.second_moment_se[2], rtol=0.1)
    assert judge(replace(run, second_moment=0.9 * run.second_moment), *problem).verdict == "disagrees"


def test_a_wrong_entry_does_not_pass_for_being_small_on_a_badly_scaled_design():
    design = np.array([[1, 0], [1, 1], [1, 2]]) * [1, 1e8]
    problem = design, [1, 2, 2], model.SingleColumn("uniform", "norm"), 0.5, None
    run = simulated(*problem)
    assert judge(run, *problem).verdict == "agrees"
    assert judge(replace(run, second_moment=run.second_moment * [[1, 1], [1, 2]]), *problem).verdict != "agrees"


@pytest.mark.parametrize("scale", [1e-60, 1e-72, 1e-80, 1e-120, 1e-200])
def test_variances_that_underflow_are_no_disagreement(scale):
    problem = X, np.array(Y, dtype=float) * scale, model.Minibatch(0.5), 0.05, None
    assert judge(simulated(*problem), *problem).verdict == ("agrees" if scale > 1e-70 else "inconclusive")


def test_a_rule_that_cannot_be_hashed_gets_exact_variances():
    class Unhashable(model.Minibatch):
        __hash__ = None

    problem = X, Y, Unhashable("1/3"), "1/20", START
    assert judge(simulated(*problem), *problem).exact_variances


def test_the_symbolic_route_can_give_the_exact_moments():
    problem = X, Y, model.Minibatch("1/3"), "1/20", START
    assert judge(simulated(*problem), *problem, exact=symbolic.moments(*problem)).verdict == "agrees"


@pytest.mark.parametrize("name", ["mean", "second_moment", "cross_moment"])
def test_one_wrong_entry_is_named(name):
    problem = X, Y, model.Minibatch("1/3"), "1/20", START
    run = simulated(*problem, cross_moment=True)
    values = getattr(run, name).copy()
    values[3].flat[1] += 10 * getattr(run, f"{name}_se")[3].flat[1]
    found = judge(replace(run, **{name: values}), *problem)
    assert found.steps("disagrees") == [3]
    assert f"{name.replace('_', ' ')} at k = 3 disagrees: entry [" in found.reason


@pytest.mark.parametrize("rate", [1e-2, 1e-6])
@pytest.mark.parametrize("runs", [5, 1000, 10**5])
def test_the_exact_false_alarm_rate_for_a_coin_of_any_bias_is_within_the_bound(runs, rate):
    share = np.arange(runs + 1) / runs
    for p in [0.5, 0.1, *np.geomspace(1e-3, 3, 20) / runs, *np.geomspace(1e-10, 1e-3, 20) / runs]:
        chances, spread = stats.binom.pmf(np.arange(runs + 1), runs, p), share * (1 - p) ** 2 + (1 - share) * p**2
        likely = chances > 1e-30
        chances, spread, error = chances[likely], spread[likely], share[likely] - p
        assert chances[np.abs(error) > tolerances.two_sided(np.array(p * (1 - p)), spread, runs, rate)].sum() <= rate
        assert chances[error > tolerances.excess(np.array(p), spread, runs, rate)].sum() <= rate


def test_a_value_without_variance_is_held_to_rounding():
    problem = X, Y, model.GradientDescent(), 0.05, START
    run = simulated(*problem, steps=3000, at=[0, 5, 100], runs=1000)
    assert judge(run, *problem).verdict == "agrees"
    assert judge(replace(run, mean=run.mean * (1 + 1e-5)), *problem).verdict == "disagrees"


def test_rounding_on_a_badly_scaled_design_is_not_taken_for_rare_events():
    years = np.arange(1950.0, 1958)
    design = np.column_stack([np.ones(8), years, 1e5 * np.sqrt(years - 1940), np.cos(years)])
    problem = design, design @ [-3e6, 1500, 0.01, 1] + np.sin(years), model.FixedBatch(8), 1e-12, None
    assert judge(simulated(*problem, steps=1600, at=[10, 100], runs=1000), *problem).verdict == "agrees"


@pytest.mark.parametrize("seed", range(5))
def test_heavy_tails_are_inconclusive_in_every_quantity(seed):
    found = judge(simulated(*HEAVY, steps=200, at=[], runs=1000, seed=seed), *HEAVY)
    assert {check.verdict for check in found.checks} == {"inconclusive"}


def test_an_event_that_no_run_has_met_is_inconclusive():
    problem = X, Y, model.Minibatch(1e-7), 0.05, START
    run = simulated(*problem, runs=100)
    assert run.mean_se.max() == 0
    assert "rare events" in judge(run, *problem).reason


def test_overflow_is_inconclusive_if_the_exact_moments_diverge_and_a_disagreement_if_not():
    wild = X, Y, model.Minibatch(0.5), 50, START
    run = simulated(*wild, steps=400, at=[], runs=100)
    assert run.diverged
    assert judge(run, *wild).verdict == "inconclusive"
    assert "diverge" in judge(run, *wild).reason
    assert "overflows" in judge(run, *wild[:3], 0.05, START).reason


def test_rounding_that_an_unstable_step_magnifies_is_no_disagreement():
    problem = [[3]], [1], model.GradientDescent(), 1, ["1/3"]
    run = simulated(*problem, steps=30, at=[], runs=10)
    drifted = replace(run, mean=run.mean + 1e-16 * 8**30)
    assert judge(drifted, *problem, exact=symbolic.moments(*problem)).verdict == "inconclusive"


def test_without_fourth_moments_only_an_excess_disagrees():
    run = simulated(*LARGE, steps=50, at=[])
    found = judge(run, *LARGE)
    assert (found.verdict, found.exact_variances) == ("agrees", False)
    assert "fourth moments" in found.reason
    assert judge(replace(run, second_moment=1.3 * run.second_moment), *LARGE).verdict == "disagrees"
    assert judge(replace(run, second_moment=0.7 * run.second_moment), *LARGE).verdict == "inconclusive"
    assert judge(replace(run, mean=run.mean - 0.05), *LARGE).verdict == "disagrees"


def test_too_few_runs_cannot_agree():
    assert judge_values("x", 1.0, 0.3, 1.0, runs=10, variance=1).verdict == "inconclusive"


def test_a_gross_error_disagrees_even_if_a_few_runs_make_it():
    assert judge_values("x", 1e6, 1e6, 1.0, runs=1000, variance=1).verdict == "disagrees"
    assert judge_values("x", 1e6, 1e6, 1.0, runs=1000, nonnegative=True).verdict == "disagrees"


def test_bad_input_is_refused():
    run = simulated(*HEAVY, runs=10)
    with pytest.raises(model.InputError, match="false_alarm"):
        judge(run, *HEAVY, false_alarm=0.0)
    with pytest.raises(model.InputError, match="shape"):
        judge(run, *LARGE)


def test_rounding_that_lasts_along_a_kernel_is_no_disagreement():
    problem = [[1, 2, 0], [0, 1, 3]], [1, 2], model.Minibatch(0.5), 0.1, None
    found = judge(simulated(*problem, steps=80, runs=200), *problem)
    assert found.steps("disagrees") == []
    assert 1 in found.steps("agrees")
