"""The report's chapter that compares the schemes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

import numeric
import reports
from numeric.simulation.results import Simulation
from reports import Figure, Line, Panel, Paragraph, Points, Section, Table, Text, matrix_latex, number, percent, prose
from reports.chapter import Chapter
from verify.agreement import Judgement, judge, seed_stream, share

from . import combination
from .standings import BATCH, FLOOR, GOAL, Standing, X, Y, standings

RUNS = 20_000
PASSES = 36
_QUICK_RUNS, _QUICK_PASSES = 2000, 6
_MARKS, _LINE_POINTS = 6, 36
_PANELS = {
    "(a) Sampling rows": ("Gradient descent", "Fixed batches", "Shuffled epochs", "Importance sampling", "Kaczmarz"),
    "(b) Other rules": (
        "Gradient descent",
        "Heavy ball",
        "Averaging",
        "Coordinate descent",
        "Dropout",
    ),
}


@dataclass(frozen=True)
class _Trial:
    """A scheme's standing, with the simulation that checks it."""

    standing: Standing
    run: Simulation
    judgement: Judgement

    @classmethod
    def of(cls, standing: Standing, passes: int, runs: int, seed: int, false_alarm: float) -> _Trial:
        problem, steps = (X, Y, standing.scheme, standing.alpha), _steps(standing, passes, _MARKS)[1:]
        run = numeric.simulate(*problem, steps=steps[-1], at=steps, runs=runs, seed=seed)
        return cls(standing, run, judge(run, *problem, false_alarm=false_alarm, exact=standing.moments))

    def layers(self, name: str, passes: int, colour: reports.plot.Colour) -> list[reports.Layer]:
        standing, run, steps = self.standing, self.run, _steps(self.standing, passes, _LINE_POINTS)
        simulated = list(map(standing.excess_of, run.mean, run.excess_loss))
        return [
            Line(np.array(steps) * standing.work, list(map(standing.excess, steps)), name, colour),
            Points(run.k * standing.work, simulated, colour=colour),
        ]


def chapter(seed: int, quick: bool = False) -> Chapter:
    """Return the chapter that compares the schemes on one problem."""
    runs, passes = (_QUICK_RUNS, _QUICK_PASSES) if quick else (RUNS, PASSES)
    found, variants, seeds = standings(), combination.variants(), seed_stream(seed, "comparison")
    rate = share("comparison", len(found))
    trials = {name: _Trial.of(standing, passes, runs, next(seeds), rate) for name, standing in found.items()}
    blocks: list[reports.Block] = [
        *_setting(),
        _table(trials, runs, passes),
        _findings(found),
        _figure(trials, passes),
        Section(
            "Dropout with minibatches", list(combination.blocks(variants, found)), anchor="dropout-with-minibatches"
        ),
    ]
    results = {
        "X": X,
        "y": Y,
        "schemes": {
            name: {**each.standing.as_dict(), "simulation": each.judgement.as_dict()} for name, each in trials.items()
        },
        "dropout_with_minibatches": {name: each.as_dict() for name, each in variants.items()},
    }
    failures = [
        f"{name}: {each.judgement.reason}" for name, each in trials.items() if each.judgement.verdict == "disagrees"
    ]
    return Chapter(Section("The schemes compared", blocks, anchor="schemes"), {"comparison": results}, failures)


def _steps(standing: Standing, passes: int, count: int) -> list[int]:
    """Return about `count` even steps after 0 within this many passes, at the ends of any epochs."""
    periods = np.linspace(0, passes / standing.work / standing.period, count + 1).round().astype(int)
    return [standing.period * int(period) for period in np.unique(periods)]


def _setting() -> list[reports.Block]:
    return [
        Paragraph(prose(r"All schemes start from $\beta_0 = 0$ on one problem, given $y$:")),
        reports.Formula(rf"X^\top = {matrix_latex(X.T)}, \quad y^\top = {matrix_latex([Y])}."),
        Paragraph(
            prose(
                "One step size for all would be unfair, since the schemes scale their gradients differently. So each "
                "takes half its threshold $\\alpha^*$, or less if that is needed to keep its noise floor, the loss "
                f"that remains above that of its target, at {percent(FLOOR)} of the least-squares loss; Kaczmarz's "
                "method and coordinate descent have $\\alpha = 1$ by definition. Work is counted in passes: a step "
                f"costs the part of $X$ that its gradient uses. Batches have {BATCH} rows, on average for minibatches. "
                "Momentum (1/2) and averaging go around fixed batches, and dropout keeps 3/4 of the columns."
            )
        ),
    ]


def _table(trials: Mapping[str, _Trial], runs: int, passes: int) -> Table:
    def line(name: str, trial: _Trial) -> list[Text]:
        each = trial.standing
        tenfold = prose("as $1/k$") if np.isinf(each.tenfold_passes) else number(each.tenfold_passes)
        goal = "never" if each.passes_to_goal is None else number(each.passes_to_goal)
        measures = number(each.threshold), number(each.alpha), tenfold, percent(each.floor, 2), percent(each.bias, 2)
        return [name, *measures, goal, trial.judgement.label]

    header = ("", prose(r"$\alpha^*$"), prose(r"$\alpha$"), "Rate", "Floor", "Bias", "Goal", "Simulation")
    caption = prose(
        r"**Rate**: the passes in which $A_k - A_\infty$ falls tenfold, in the end. **Floor**: the limit of "
        r"$\mathbb{E}\|Xe_k\|^2/2$. **Bias**: the excess loss of the target. Both are parts of the least-squares loss. "
        f"**Goal**: the passes until the expected loss stays within {percent(GOAL)} of it. Shuffled epochs are "
        f"measured at their ends. All are exact; {number(runs)} runs of {passes} passes check the moments."
    )
    return Table(header, [line(name, trial) for name, trial in trials.items()], caption, align="lrrrrrrl")


def _findings(found: Mapping[str, Standing]) -> Paragraph:
    passes = {name: np.inf if each.passes_to_goal is None else each.passes_to_goal for name, each in found.items()}
    needs = {name: number(count) for name, count in passes.items()}
    first = min(passes, key=passes.__getitem__)
    held = [f"{name} ({percent(each.floor + each.bias)})" for name, each in found.items() if passes[name] == np.inf]
    return Paragraph(
        (
            "The first to reach the goal here: ",
            reports.Strong(first),
            f", in {needs[first]} passes, where gradient descent needs {needs['Gradient descent']}. Fixed batches need "
            f"{needs['Fixed batches']}; the heavy ball makes that {needs['Heavy ball']}, and averaging "
            f"{needs['Averaging']}, with a floor of {percent(found['Averaging'].floor)}. Importance sampling needs "
            f"{needs['Importance sampling']} against {needs['One row']} for a uniform choice of row. ",
            f"These end above the goal: {', '.join(held)}. " if held else "",
            "The order belongs to this problem and this goal.",
        )
    )


def _figure(trials: Mapping[str, _Trial], passes: int) -> Figure:
    def panel(title: str, names: tuple[str, ...]) -> Panel:
        coloured = zip(names, ("black", *reports.COLOURS), strict=False)
        layers = [layer for name, colour in coloured for layer in trials[name].layers(name, passes, colour)]
        return Panel(title, "passes", "excess loss", [*layers, reports.ReferenceLine("y", GOAL, "goal")], log_y=True)

    caption = "The expected loss above that of least squares, as a part of it. Lines are exact and marks simulated."
    return Figure("schemes", [panel(*each) for each in _PANELS.items()], caption)
