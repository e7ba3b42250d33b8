import itertools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import numeric
import reports
from symbolic.model import InputError
from verify.experiments import drop_rate, step_size_bound

SMALL = {"steps": 500, "runs": 200, "intervals": 4, "dimensions": [4]}
SMALL_STEPS = {"dropout_alpha": "1/750", "minibatch_alpha": "1/80"}


def outcomes(results):
    return [finding["outcome"] for finding in results["findings"]]


def test_the_operator_of_figure_2_is_the_sum_over_all_masks():
    results = step_size_bound(p=0.5, points=6).results["step-size-bound"]
    X, wide = results["X"], results["wide"]
    for alpha, norm, radius in zip(wide.alpha, wide.norm, wide.radius, strict=True):
        maps = [np.eye(2) - alpha * X.T @ np.diag(kept) @ X for kept in itertools.product((0, 1), repeat=3)]
        assert norm == pytest.approx(np.linalg.norm(np.mean([M @ M for M in maps], axis=0), 2))
        assert radius == pytest.approx(np.linalg.norm(np.mean([np.kron(M, M) for M in maps], axis=0), 2))
    assert results["steps"][0]["threshold"] == pytest.approx(0.36007184495)
    assert outcomes(results) == ["reproduced"] * 2


def test_figure_2_needs_independent_columns():
    with pytest.raises(InputError, match="rank 1"):
        step_size_bound([[1, 1], [2, 2]])


def test_the_shapes_of_figures_3_and_4_and_what_moves_them():
    chapter = drop_rate(runs=200, intervals=10, dimensions=())
    results = chapter.results["drop-rate"]
    p = 1 - results["dropout"].drop_rate
    assert results["dropout"].bias == pytest.approx((1 - p * (34 - 33 * p) / 15000) ** 10_000)
    assert results["minibatch"].bias == pytest.approx((1 - p / 400) ** 10_000, abs=1e-12)
    places = [row["drop_rate"] for row in results["minimum_by_overlap"]]
    assert (places[0], places[-1]) == pytest.approx((16 / 33, 0), abs=1e-3)
    assert all(row["knee"] == pytest.approx(row["predicted"], abs=2e-3) for row in results["knees"])
    assert outcomes(results) == ["can arise", "can arise", "not reproduced", "not reproduced"]
    assert not chapter.failures


def test_after_few_steps_the_figures_are_not_reproduced():
    assert outcomes(drop_rate(**SMALL).results["drop-rate"])[:2] == ["not reproduced"] * 2


def test_an_executor_changes_no_number():
    with ThreadPoolExecutor(3) as executor:
        spread = drop_rate(**SMALL, **SMALL_STEPS, executor=executor)
    assert reports.to_json(spread.results) == reports.to_json(drop_rate(**SMALL, **SMALL_STEPS).results)


def test_a_biased_simulation_is_a_failure(monkeypatch):
    real = numeric.simulate

    def shifted(*arguments, **options):
        run = real(*arguments, **options)
        return replace(run, mean=run.mean + 0.1)

    monkeypatch.setattr(numeric, "simulate", shifted)
    assert any("disagrees" in failure for failure in drop_rate(**SMALL, **SMALL_STEPS).failures)
