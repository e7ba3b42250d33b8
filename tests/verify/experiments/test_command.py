import dataclasses
import inspect
import json
import subprocess
import sys

import pytest

import reports
from reports.formulas import typeset
from verify.cli.main import main
from verify.experiments import EXPERIMENTS


def test_the_catalogue_imports_no_engine():
    code = "import sys, verify.cli.commands.experiment; sys.exit(bool({'numpy', 'sympy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("experiment", EXPERIMENTS.values(), ids=EXPERIMENTS)
def test_each_experiment_needs_only_a_seed(experiment):
    assert inspect.signature(experiment.function).bind(seed=1).arguments == {"seed": 1}


def test_it_prints_the_findings_and_writes_the_report(tmp_path, capsys):
    assert main(["experiment", "step-size-bound", "--set", "p=1/3", "--set", "points=5", "--out", str(tmp_path)]) == 0
    assert "reproduced" in capsys.readouterr().out
    assert (tmp_path / "figures/step-size-bound.svg").exists()
    assert "```text" not in (tmp_path / "report.md").read_text(encoding="utf-8")


def test_json_alone_is_printed(tmp_path, capsys):
    arguments = ["experiment", "descent", "--function", "(x-3)^2 + y^2", "--set", "start=[0,1]", "--json"]
    assert main([*arguments, "--out", str(tmp_path)]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed == json.loads((tmp_path / "results.json").read_text())
    assert printed["experiments"]["descent"]["end"] == pytest.approx([3, 0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["drop-rate", "--data", "x"], "no parameter 'data'"),
        (["drop-rate", "--set", "runs=many"], "runs must be"),
        (["drop-rate", "--set", "minibatch-alpha=1"], "minibatch_alpha is 1"),
        (["step-size-bound", "--set", "points=1e9"], "limit of 10,000"),
        (["descent", "--function", "(-8)^(1/3)*x"], "not defined"),
        (["mnist", "--data", "nowhere"], "no file train-images"),
        (["descent", "--function", "x*y", "--set", "start=1"], "variables are x, y"),
    ],
)
def test_bad_input_is_told_in_one_line(arguments, message, tmp_path, capsys):
    assert main(["experiment", *arguments, "--out", str(tmp_path / "out")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()


def untypeset(blocks):
    """Return the formulas that the writers would have to show as code."""
    found, stack = [], list(blocks)
    while stack:
        item = stack.pop()
        if isinstance(item, reports.Steps):
            stack += [(reports.Formula(latex), reason) for latex, reason in item.lines]
        elif isinstance(item, reports.Math | reports.Formula):
            found += [] if typeset(item.latex, True) else [item.latex]
        elif isinstance(item, list | tuple):
            stack += item
        elif dataclasses.is_dataclass(item):
            stack += vars(item).values()
    return found


@pytest.mark.parametrize(
    ("name", "small"),
    [
        ("drop-rate", {"steps": 1, "runs": 2, "intervals": 2, "dimensions": 2}),
        ("descent", {"steps": 1, "runs": 2}),
        ("double-descent", {"n": 3, "features": 7, "trials": 2}),
        ("implicit-regularisation", {"n": 2, "d": 3, "steps": 1, "runs": 2}),
    ],
)
def test_the_smallest_parameters_give_a_chapter_that_can_be_written(name, small):
    chapter = EXPERIMENTS[name].function(**small)
    assert json.loads(reports.to_json(chapter.results))[name]["findings"]
    assert not untypeset([chapter.section])
    assert not chapter.failures
