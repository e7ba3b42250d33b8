"""The whole check of the thesis: every claim, the agreement of the routes, and the experiments."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from reports import Document, Paragraph, Section
from reports.chapter import Chapter
from symbolic.model import InputError
from verify.agreement import FALSE_ALARM, share
from verify.checker.verdicts import DEFAULT_INSTANCES
from verify.claims import catalogue
from verify.experiments import EXPERIMENTS, Experiment
from verify.writeup.claim_section import Budget, WrittenClaim, write_up

from . import step_sizes
from .comparison.chapter import chapter as comparison_chapter
from .document import thesis_document
from .routes.chapter import chapter as routes_chapter
from .second_process import Task, sharing
from .warm_up.chapter import chapter as warm_up_chapter

_HEADINGS = {"thesis": "As printed.", "remarks": "As we read it."}
_CHAPTERS = {"agreement": routes_chapter, "warmup": warm_up_chapter, "comparison": comparison_chapter}


@dataclass(frozen=True)
class Effort:
    budget: Budget
    experiments: tuple[str, ...]
    quick: bool = False
    """Whether to use the smallest budgets and a single process, as tests do."""


STANDARD = Effort(Budget(500, 10**5), tuple(name for name, found in EXPERIMENTS.items() if not found.full_only))
FULL = Effort(Budget(DEFAULT_INSTANCES, 10**6), tuple(EXPERIMENTS))


@dataclass(frozen=True)
class Report:
    document: Document
    results: dict[str, Any]
    claims: Mapping[str, list[WrittenClaim]]
    failures: list[str]


def full_report(effort: Effort, seed: int, data: Path | None = None) -> Report:
    """Run everything. `data` is the folder of the MNIST files."""
    entries = [entry for entry in catalogue.entries() if entry.group != "notes"]
    level = share("claims", len(entries))
    tasks: dict[str, Task] = {name: partial(write, seed, quick=effort.quick) for name, write in _CHAPTERS.items()}
    tasks["step_sizes"] = partial(step_sizes.chapter, seed)
    tasks |= {name: partial(_experiment, EXPERIMENTS[name], seed, data) for name in effort.experiments}
    checks = {entry.module: partial(_claim, entry, effort.budget, seed, level) for entry in entries}
    done = _run(tasks, checks, alone=effort.quick)

    claims = {group: [done[entry.module] for entry in entries if entry.group == group] for group in catalogue.GROUPS}
    chapters: dict[str, Chapter] = {name: done[name] for name in (*_CHAPTERS, "step_sizes")}
    experiments: list[Chapter] = [done[name] for name in effort.experiments]
    written: list[Chapter] = [done[entry.module].chapter for entry in entries]
    failures = [failure for chapter in (*chapters.values(), *written, *experiments) for failure in chapter.failures]
    results = {
        "claims": [{**chapter.results, "group": entry.group} for entry, chapter in zip(entries, written, strict=True)],
        **{key: value for chapter in chapters.values() for key, value in chapter.results.items()},
        "experiments": {key: value for chapter in experiments for key, value in chapter.results.items()},
        "budget": effort.budget,
        "false_alarm": FALSE_ALARM,
        "failures": failures,
    }
    return Report(
        thesis_document(claims, chapters, experiments, failures, effort.budget, seed), results, claims, failures
    )


def _claim(entry: catalogue.CatalogueEntry, budget: Budget, seed: int, false_alarm: float) -> WrittenClaim:
    # The rounding of BLAS depends on its threads, and either process may get this claim.
    with threadpool_limits(1):
        return write_up(entry.load(), budget, seed, false_alarm, _HEADINGS.get(entry.group, "Statement."))


def _experiment(experiment: Experiment, seed: int, data: Path | None) -> Any:
    if experiment.name != "mnist":
        return experiment.function(seed=seed)
    try:
        return experiment.function(seed=seed, data=data)
    except InputError as error:
        if data is not None:
            raise
        return Chapter(
            Section(experiment.title, [Paragraph(f"Not run. {error}")]), {experiment.name: {"not_run": str(error)}}
        )


def _run(tasks: Mapping[str, Task], checks: Mapping[str, Task], alone: bool) -> dict[str, Any]:
    """Searches hold the interpreter's lock, so a second process starts on them; this one joins in from the far end."""

    def check_here(name: str) -> Any:
        return checks[name]()

    with nullcontext(check_here) if alone else sharing(checks) as check:
        order: dict[str, Task] = {**tasks, **{name: partial(check, name) for name in reversed(list(checks))}}
        # The parts differ too much in length for a forecast of the time left.
        layout = "Checking {n}/{total} |{bar:30}| {elapsed}"
        return {
            name: task() for name, task in tqdm(order.items(), bar_format=layout, miniters=1, disable=None, leave=False)
        }
