import json

import pytest

import symbolic
from tests.verify.agreement import faults
from verify.agreement import compare
from verify.claims import catalogue
from verify.cli.main import main as cli
from verify.writeup.checking import Budget
from verify.writeup.thesis import full_report
from verify.writeup.thesis.routes import example
from verify.writeup.thesis.routes.expectations import expectation_rows

FEW_CLAIMS = ("theorem-4.3", "theorem-4.5", next(e.id for e in catalogue.entries() if e.group == "remarks"))
SECOND = "second moment at k = 2"
MEAN = "mean at k = 2"
PLANTED = [
    (faults.symbolic_sign, "Minibatches", SECOND),
    (faults.symbolic_p_for_p_squared, "Dropout", "target"),
    (faults.symbolic_missing_cross_term, "Minibatches", SECOND),
    (faults.symbolic_shifted_step, "Gradient descent", MEAN),
    (faults.numeric_sign, "Minibatches", SECOND),
    (faults.numeric_p_for_p_squared, "Simplified dropout", SECOND),
    (faults.numeric_missing_cross_term, "Minibatches", SECOND),
    (faults.numeric_shifted_step, "Dropout", SECOND),
    (faults.numeric_wrong_target, "Dropout", "target"),
    (faults.numeric_wrong_reference, "Minibatches", MEAN),
    (faults.simulation_sign, "Gradient descent", MEAN),
    (faults.simulation_p_squared_for_p, "Dropout", "target"),
    (faults.simulation_biased_mask, "Minibatches", MEAN),
    (faults.simulation_shifted_step, "Simplified dropout", MEAN),
    (faults.simulation_mask_reused_by_steps, "Minibatches", "limit"),
    (faults.simulation_mask_reused_by_runs, "Minibatches", SECOND),
]


def compared(scheme, y=example.Y):
    scheme = example.THESIS_SCHEMES[scheme]
    return compare(example.X, y, scheme, example.ALPHA, example.START, k=2, steps=20, runs=50_000)


@pytest.mark.parametrize(("plant", "scheme", "quantity"), PLANTED, ids=[plant.__name__ for plant, *_ in PLANTED])
def test_the_faulty_route_and_no_other_stands_alone(plant, scheme, quantity, monkeypatch):
    route = plant.__name__.split("_")[0]
    assert compared(scheme).verdict == "agrees"
    plant(monkeypatch)
    found = compared(scheme)
    assert any(failure.startswith(f"{quantity}: the {route} route stands alone") for failure in found.failures)
    assert {row.alone for row in found.rows} <= {route, None}


def test_a_wrong_slope_of_the_target_in_the_noise_is_not_blamed_on_the_simulation(monkeypatch):
    faults.numeric_wrong_slope(monkeypatch)
    found = compared("Minibatches", example.NOISY)
    assert {row.alone for row in found.rows if row.verdict == "disagrees"} == {"numeric"}


def test_a_fault_too_small_for_the_simulation_still_fails_without_blame(monkeypatch):
    faults.numeric_slightly_wrong_variance(monkeypatch)
    found = compared("Minibatches")
    assert f"{SECOND}: no single route can be blamed" in found.failures[0]


def test_the_thesis_slip_in_the_averaged_loss_would_be_caught(monkeypatch):
    def change(original, X, y, scheme, beta):
        return original(X, y, scheme, beta) + scheme.p * (1 - scheme.p) * (X * beta).dot(X * beta)

    faults.wrap(monkeypatch, symbolic, "averaged_loss", change)
    rows = expectation_rows(example.X, example.Y, example.START, example.P, runs=10**4, seed=0, false_alarm=1e-3)
    assert [row.alone for row in rows] == [None, "symbolic", "symbolic"]


def test_the_command_exits_with_1_and_names_the_quantity_and_the_route(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(full_report, "STANDARD", full_report.ReportBudget(Budget(5, 100), (), quick=True))
    faults.wrap(monkeypatch, catalogue, "entries", lambda f: [e for e in f() if e.id in FEW_CLAIMS])
    monkeypatch.setattr(example, "OTHER_SCHEMES", {"Kaczmarz": example.OTHER_SCHEMES["Kaczmarz"]})
    faults.numeric_missing_cross_term(monkeypatch)
    assert cli(["all", "--out", str(tmp_path)]) == 1
    failure = f"Minibatches, given y, {SECOND}: the numeric route stands alone"
    assert failure in capsys.readouterr().err
    assert failure in (tmp_path / "report.md").read_text(encoding="utf-8")
    assert json.loads((tmp_path / "results.json").read_bytes())["routes"]["verdict"] == "disagrees"
