"""Run one experiment of the thesis or of the lecture notes, and write its report."""

from __future__ import annotations

import argparse
import inspect
import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from verify.experiments import EXPERIMENTS, Experiment

from . import options
from .ending import finish

if TYPE_CHECKING:
    from verify.experiments.findings import ExperimentChapter

_NOT_SETTABLE = ("seed", "executor")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=EXPERIMENTS, metavar="NAME", help=f"one of: {', '.join(EXPERIMENTS)}")
    parser.add_argument("--data", type=Path, metavar="DIR", help="for mnist: the folder of the four IDX files")
    parser.add_argument("--function", metavar="FORMULA", help="for descent: a function such as 'x^2 + sin(x*y)'")
    parser.add_argument(
        "--set",
        type=_setting,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a parameter of the experiment, such as runs=100, alpha=1/10 or start=[1,2]; may be repeated",
    )
    options.add_out(parser, "out/NAME")
    options.add_seed(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    import reports
    from reports.chapter import publish

    experiment = EXPERIMENTS[arguments.name]
    given = {name: value for name in ("data", "function") if (value := getattr(arguments, name)) is not None}
    parameters = dict(arguments.set) | given
    _check_names(experiment, parameters)
    out = arguments.out or Path("out", experiment.name)
    reports.check_writable(out)
    chapter = experiment.function(seed=arguments.seed, **parameters)
    subtitle = f"The experiment {experiment.name} of sgd-verify, with seed {arguments.seed}"
    results = {"parameters": parameters, "experiments": chapter.results, "failures": chapter.failures}
    stored = publish(reports.Document(experiment.title, subtitle, chapter.section.blocks), results, arguments.seed, out)
    return finish(stored, _summary(experiment, chapter), chapter.failures, out, arguments.json)


def _setting(text: str) -> tuple[str, object]:
    """Read a number or a list as JSON. Anything else stays text, which the experiment reads and never runs."""
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"needs the form NAME=VALUE; got {text!r}")
    try:
        return name.replace("-", "_"), json.loads(value) if name not in ("data", "function") else value
    except (ValueError, RecursionError):
        return name.replace("-", "_"), value


def _check_names(experiment: Experiment, parameters: Mapping[str, object]) -> None:
    known = [name for name in inspect.signature(experiment.function).parameters if name not in _NOT_SETTABLE]
    for name in parameters:
        if name not in known:
            raise ValueError(f"{experiment.name} has no parameter {name!r}. It has: {', '.join(known)}.")


def _summary(experiment: Experiment, chapter: ExperimentChapter) -> str:
    from reports.terminal import text_table

    rows = [row for one in chapter.findings for row in (["", ""], [one.outcome, one.reported], ["", one.computed])]
    table = text_table(
        rows, ["", chapter.summary] if chapter.summary else [], min(shutil.get_terminal_size().columns, 110)
    )
    return f"{experiment.title} ({experiment.source})\n{table}"
