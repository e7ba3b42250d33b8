import json

import numpy as np
import pytest

import numeric
import reports
import symbolic
from tests.verify.agreement import faults
from verify.writeup.thesis.comparison import combination
from verify.writeup.thesis.comparison.chapter import chapter
from verify.writeup.thesis.comparison.standings import FLOOR, GOAL, LEAST_LOSS, SCHEMES, Standing, X, Y, loss


@pytest.mark.parametrize("name", ["Gradient descent", "Minibatches", "Heavy ball", "One row", "Dropout"])
def test_a_tuned_step_is_half_the_threshold_or_gives_the_agreed_floor(name):
    tuned = Standing.tuned(SCHEMES[name])
    assert max(tuned.alpha / (tuned.threshold / 2), tuned.floor / FLOOR) == pytest.approx(1, abs=1e-3)


def test_work_is_the_part_of_the_design_that_a_step_uses():
    names = ("Gradient descent", "Averaging", "Kaczmarz", "Coordinate descent", "Dropout with minibatches")
    assert [Standing(SCHEMES[name], 0.01).work for name in names] == pytest.approx([1, 1 / 4, 1 / 8, 1 / 3, 3 / 16])


def test_the_excess_loss_of_a_biased_scheme_is_that_of_its_runs():
    standing = Standing(SCHEMES["Dropout"], 0.01)
    run = numeric.simulate(X, Y, standing.scheme, 0.01, steps=5, at=[], runs=5000, keep_runs=True)
    losses = np.array([loss(run.target + error) for error in run.errors[0]]) / LEAST_LOSS - 1
    assert standing.excess_of(run.mean[0], run.excess_loss[0]) == pytest.approx(losses.mean())
    assert standing.excess(5) == pytest.approx(losses.mean(), abs=5 * losses.std() / np.sqrt(run.runs))


def test_the_goal_is_met_at_the_step_given_and_not_before():
    standing = Standing.tuned(SCHEMES["Fixed batches"])
    assert standing.excess(standing.steps_to_goal) <= GOAL < standing.excess(standing.steps_to_goal - 1)


def test_the_row_mask_leaves_the_mean_of_a_slower_dropout_and_adds_variance():
    found = combination.variants()
    both, matched = (symbolic.moments(X, Y, found[n].scheme, found[n].alpha) for n in ("Both", "Dropout, same mean"))
    assert (both.target, both.mean(3)) == (matched.target, matched.mean(3))
    assert (both.second_moment(3) - matched.second_moment(3)).is_positive_definite


def test_the_variance_over_the_noise_is_the_limit_of_the_covariance():
    both = combination.variants()["Both"]
    exact = numeric.moments(X, symbolic.LinearModel(combination.TRUTH), both.scheme, both.alpha)
    assert both.variance == pytest.approx(np.trace(exact.covariance(10**6)))


def test_the_chapter_fails_for_exactly_the_schemes_that_a_fault_reaches(monkeypatch):
    faults.simulation_p_squared_for_p(monkeypatch)
    found = chapter(0, quick=True)
    failed = {failure.split(":")[0] for failure in found.failures}
    assert failed == {"Minibatches", "Simplified dropout", "Dropout", "Dropout with minibatches"}
    assert set(json.loads(reports.to_json(found.results))["comparison"]["schemes"]) == set(SCHEMES)
