import json
import pickle

import numpy as np
import pytest

import reports
from symbolic import model
from tests.cases import CASES
from tests.enumeration import enumerate_moments, random_instance
from verify.agreement import compare
from verify.writeup.thesis.routes.chapter import chapter

X, Y, START = random_instance(4)
SMALL = [[1, 0], [1, 1], [1, 2]], [1, 2, 2]


@pytest.mark.parametrize("name", ["dropout-minibatch", "heavy-ball", "dropconnect", "keep-schedule", "shuffled"])
def test_the_rows_hold_the_enumerated_moments(name):
    found = compare(X, Y, *CASES[name], START, k=2, runs=20_000)
    rows, truth = {row.quantity: row for row in found.rows}, enumerate_moments(X, Y, *CASES[name], 2, START)
    assert found.failures == []
    assert rows["second moment at k = 2"].symbolic == truth.second_moment
    assert rows["cross moment at k = 2"].verdict == "agrees"
    assert ("limit" in rows) == (name != "keep-schedule")


def test_a_limit_that_the_runs_have_not_reached_is_inconclusive():
    found = compare(*SMALL, model.Minibatch("1/2"), "1/1000", k=2, steps=10, runs=10**4)
    assert [row.verdict for row in found.rows] == ["inconclusive", "agrees", "agrees", "agrees", "inconclusive"]
    assert "transient is not over" in repr(found)


def test_an_unstable_step_has_moments_but_no_limit():
    found = compare(*SMALL, model.Minibatch("1/2"), "2/5", k=2, runs=10**4)
    assert (found.verdict, len(found.rows)) == ("agrees", 3)
    assert "0.3600718" in found.notes[0]


def test_routes_that_differ_on_stability_disagree(monkeypatch):
    monkeypatch.setattr("symbolic.exact.stability.Stability.holds", lambda *_: True)
    assert compare(*SMALL, model.Minibatch("1/2"), "2/5", k=2, runs=10**4).failures[0].startswith("stability")


def test_a_problem_too_large_for_fractions_is_compared_by_two_routes():
    table = np.random.default_rng(0).normal(size=(3000, 61))
    found = compare(table[:, 1:], table[:, 0], model.FixedBatch(4), 1e-3, k=2, steps=2, runs=1000)
    assert {row.symbolic for row in found.rows} == {None}
    assert found.rows[1].verdict == "agrees"
    assert "symbolic route is left out" in found._repr_latex_()


def test_the_chapter_finds_no_fault_in_correct_engines():
    found = chapter(0, quick=True)
    results = json.loads(reports.to_json(found.results))["routes"]
    assert found.failures == []
    assert {row["verdict"] for row in results["comparisons"]["Minibatches, over the noise"]} == {"agrees"}
    assert results["comparisons"]["Gradient descent, given y"][0]["symbolic"] == ["81/50", "16/25"]
    assert 0.001 < results["smallest_detected_bias_in_p"] < 0.05


@pytest.mark.parametrize("scheme", [model.OnePass(2), model.InputDropout(model.FixedBatch(2), "4/5")], ids=repr)
def test_fresh_rows_and_dropped_inputs_agree_by_all_routes_in_a_result_that_pickles(scheme):
    comparison = compare([[1, 0], [1, 1], [1, -1]], [1, 2, 2], scheme, "1/10", k=2, runs=20_000)
    assert comparison.verdict == "agrees"
    assert [row.symbolic is not None for row in comparison.rows] == [True] * 5
    assert repr(pickle.loads(pickle.dumps(comparison))) == repr(comparison)
