import json

import numpy as np
import pytest

import numeric
import reports
import symbolic
import verify
from symbolic import model
from verify.warmup import statements
from verify.warmup.regions import Region
from verify.writeup.thesis.warm_up.chapter import chapter

HALF = model.Minibatch("1/2")
DIAGONAL = [[1, 0], [0, 2]]
FIGURE_6 = [[1]] * 4, ["3/2", "-1/2", "-1/2", "-1/2"], HALF, "1/10", [40]


def causes(reading):
    return {region.cause for region in reading.regions}


def test_a_shifted_index_is_a_fault_of_measuring():
    found = verify.warm_up(DIAGONAL, [0, 0], HALF, "1/50", [6, 1], steps=40, bounds=["mean"])
    shifted = found.readings["mean, shifted"]
    assert shifted.red_without_sampling == list(range(22))
    assert shifted.regions[0].cause == "measurement"
    assert found.readings["mean"].red_without_sampling == []


def test_the_wrong_first_error_is_a_fault_of_measuring():
    found = verify.warm_up(DIAGONAL, [2, 4], HALF, "1/45", steps=40, beta_star=[1, 2], bounds=["mean"])
    assert found.readings["mean, from beta_star"].regions == [Region(0, 20, "measurement")]


def test_a_tie_is_no_violation_and_the_floor_of_the_sample_is_sampling_error():
    """With one column, (13) holds with equality at every step."""
    found = verify.warm_up([[1], [1]], [1, -1], HALF, "1/10", [1], steps=150, bounds=["mean"])
    stated, norms = found.readings["mean"], found.readings["mean of norms"]
    assert (stated.refuted, stated.red_without_sampling, causes(stated)) == ([], [], {"sampling"})
    assert stated.regions[-1].last == 150
    assert set(range(20, 151)) <= set(norms.red["measurement"])


def test_steps_beyond_the_range_of_the_search_are_followed():
    found = verify.warm_up([[1], [1]], [1, -1], HALF, "1/10", [1], steps=520, runs=20, bounds=["mean"])
    assert found.readings["mean"].regions[-1].last == 520


def test_the_printed_bound_on_the_second_moment_fails_and_the_corrected_one_does_not():
    found = verify.warm_up(*FIGURE_6, steps=70)
    printed, corrected = found.readings["second moment"], found.readings["second moment, corrected"]
    assert printed.refuted == list(range(1, 21))
    assert causes(printed) == {"statement", "sampling"}
    assert (corrected.refuted, causes(corrected)) == ([], {"sampling"})


def test_over_the_noise_it_fails_even_where_floats_cannot_see_it():
    found = verify.warm_up(FIGURE_6[0], model.LinearModel([0]), *FIGURE_6[2:], steps=130, bounds=["second moment"])
    printed = found.readings["second moment"]
    assert not printed.exact.exceeds[-1]
    assert causes(printed) == {"statement"}
    assert printed.regions[-1].last > 120


def test_floats_alone_never_blame_the_statement(monkeypatch):
    monkeypatch.setattr(statements, "MAX_CERTIFIED_WORK", 4 * 5)
    printed = verify.warm_up(*FIGURE_6, steps=15, bounds=["second moment"]).readings["second moment"]
    assert printed.regions == [Region(1, 5, "statement"), Region(6, 14, "undecided")]
    assert printed.exact_text == "1–14 (not certified)"


def test_the_plotted_moments_are_those_of_the_judged_run():
    found = verify.warm_up(*FIGURE_6, steps=10)
    moments = found.run.second_moment[2:]
    remainders = [abs(A - found.exact.operator(A) - found.exact.source()).item() for A in moments]
    np.testing.assert_allclose(found.readings["second moment"].simulated.left[1:], remainders)


@pytest.mark.parametrize("scheme", [HALF, model.Momentum(model.Dropout("2/3"), "3/4"), model.SimplifiedDropout("1/3")])
def test_the_transient_ends_at_the_last_step_that_is_too_far(scheme):
    problem = [[1, 0], [1, 1], [1, 2]], [1, 2, 2], scheme, "1/25", [9, -9]
    exact = numeric.moments(*problem)
    size = np.linalg.norm(exact.limit(), 2) or np.linalg.norm(exact.second_moment(0), 2)
    far = [k for k in range(600) if np.linalg.norm(exact.second_moment(k) - exact.limit(), 2) > 0.05 * size]
    assert verify.warm_up(*problem, steps=2, runs=10, tolerance=0.05, bounds=[]).transient == far[-1] + 1


@pytest.mark.parametrize(
    ("changes", "note"),
    [
        ({"scheme": symbolic.FixedBatch(2)}, "about Minibatch(p)"),
        ({"alpha": 1}, "Assumption 3.1"),
        ({"alpha": 1}, "no length"),
        ({"alpha": lambda k: 0.1 / (k + 1)}, "no length"),
        ({"y": model.LinearModel([1], 2)}, "sigma = 1"),
        ({"beta0": model.RandomStart([1], [[1]])}, "fixed start"),
    ],
)
def test_what_does_not_apply_is_said(changes, note):
    arguments = dict(zip(("X", "y", "scheme", "alpha", "beta0"), FIGURE_6, strict=True)) | changes
    found = verify.warm_up(**arguments, steps=3, runs=50)
    assert found.readings == {}
    assert note in repr(found)
    assert found._repr_latex_().startswith(r"$\begin{array}")


@pytest.mark.parametrize(
    "options",
    [{"steps": 1}, {"steps": 10**6}, {"tolerance": 0}, {"beta_star": [1, 2]}, {"bounds": "mean"}, {"runs": 0}],
)
def test_bad_options_are_refused_by_name(options):
    with pytest.raises(model.InputError, match=next(iter(options))):
        verify.warm_up(*FIGURE_6, **options)


def test_the_chapter_records_each_instance():
    found = chapter(0, quick=True)
    instances = json.loads(reports.to_json(found.results))["warm_up"]["instances"]
    assert found.failures == []
    assert instances["E"]["readings"]["second moment"]["refuted"] == list(range(1, 21))
    assert instances["A"]["readings"]["mean, shifted"]["red_without_sampling"] == list(range(22))


@pytest.mark.parametrize("tolerance", [0.03, 0.01, 0.001])
def test_the_transient_outlasts_a_narrow_last_peak(tolerance):
    error, velocity, last = 1.0, 0.0, 0
    for k in range(10_000):
        last = k if error**2 > tolerance else last
        velocity = 0.999 * velocity + error
        error -= 0.003 * velocity
    scheme = model.Momentum(model.GradientDescent(), 0.999)
    assert verify.warm_up([[1]], [0], scheme, 0.003, [1], steps=2, runs=2, tolerance=tolerance).transient == last + 1
