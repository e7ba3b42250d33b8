"""The whole check of the thesis: every claim, the agreement of the routes, and the experiments."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import cast

from threadpoolctl import threadpool_limits

from reports import Paragraph, Section
from reports.chapter import Chapter
from reports.tasks import Result, TaskRunner, in_order
from symbolic.model import InputError
from verify.agreement import FALSE_ALARM, share
from verify.checker.verdicts import DEFAULT_INSTANCES
from verify.claims import catalogue
from verify.experiments import EXPERIMENTS, Experiment
from verify.writeup.checking import Budget, CheckedClaim, check_claim

from . import best_constants, step_sizes
from .comparison.chapter import chapter as comparison_chapter
from .document import ThesisParts
from .routes.chapter import RoutesChapter
from .routes.chapter import chapter as routes_chapter
from .theorems import THEOREMS
from .warm_up.chapter import WarmUpChapter
from .warm_up.chapter import chapter as warm_up_chapter


@dataclass(frozen=True)
class ReportBudget:
    """How much `verify all` does."""

    budget: Budget
    experiments: tuple[str, ...]
    constants: tuple[str, ...] = ()
    """The names of the constants to sharpen."""
    quick: bool = False
    """Whether to use the smallest budgets and to check in one process, as tests do."""


STANDARD = ReportBudget(Budget(500, 10**5), tuple(name for name, found in EXPERIMENTS.items() if not found.full_only))
FULL = ReportBudget(Budget(DEFAULT_INSTANCES, 10**6), tuple(EXPERIMENTS), tuple(best_constants.CONSTANTS))


def check_thesis(effort: ReportBudget, seed: int, data: Path | None = None, run: TaskRunner = in_order) -> ThesisParts:
    """Run everything. `data` is the folder of the MNIST files."""
    entries = [entry for entry in catalogue.entries() if entry.group != "notes"]
    level, leading = share("claims", len(entries)), {theorem.id for theorem in THEOREMS}
    # Two processes work through this list from its ends, so the long tasks stand there and the short ones between.
    tasks: dict[str, Callable[[], object]] = {
        **{name: partial(best_constants.sharpened, name, seed) for name in effort.constants},
        **{
            entry.module: partial(_claim, entry, effort.budget, seed, level)
            for entry in sorted(entries, key=lambda entry: entry.id not in leading)
        },
        "step_sizes": partial(step_sizes.chapter, seed),
        "comparison": partial(comparison_chapter, seed, quick=effort.quick),
        "warm_up": partial(warm_up_chapter, seed, quick=effort.quick),
        "routes": partial(routes_chapter, seed, quick=effort.quick),
        **{name: partial(_experiment, EXPERIMENTS[name], seed, data) for name in effort.experiments},
    }
    done = dict(zip(tasks, run([partial(_on_one_blas_thread, task) for task in tasks.values()]), strict=True))
    return ThesisParts(
        {
            group: [cast(CheckedClaim, done[entry.module]) for entry in entries if entry.group == group]
            for group in catalogue.GROUPS
        },
        {name: cast(best_constants.SharpenedConstant, done[name]) for name in effort.constants},
        cast(WarmUpChapter, done["warm_up"]),
        cast(RoutesChapter, done["routes"]),
        cast(Chapter, done["comparison"]),
        cast(Chapter, done["step_sizes"]),
        [cast(Chapter, done[name]) for name in effort.experiments],
    )


def results(parts: ThesisParts, budget: Budget) -> dict[str, object]:
    """Return what results.json holds of a run."""
    return {
        "claims": [{**claim.results, "group": group} for group, claims in parts.claims.items() for claim in claims],
        "best_constants": {name: constant.results for name, constant in parts.constants.items()},
        **{key: value for chapter in parts.chapters for key, value in chapter.results.items()},
        "experiments": {key: value for chapter in parts.experiments for key, value in chapter.results.items()},
        "budget": budget,
        "false_alarm": FALSE_ALARM,
        "failures": parts.failures,
    }


def _on_one_blas_thread(task: Callable[[], Result]) -> Result:
    # The rounding of BLAS depends on its threads, and either process may get this task.
    with threadpool_limits(1, "blas"):
        return task()


def _claim(entry: catalogue.CatalogueEntry, budget: Budget, seed: int, false_alarm: float) -> CheckedClaim:
    return check_claim(entry.load(), budget, seed, false_alarm)


def _experiment(experiment: Experiment, seed: int, data: Path | None) -> Chapter:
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
