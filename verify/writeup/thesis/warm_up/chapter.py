"""The report's chapter on the red regions of the thesis's Figures 5 and 6."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

import numeric
import reports
from reports import Figure, Paragraph, Section, Table, Text, number, percent, prose
from reports.chapter import Chapter
from symbolic.model import LinearModel, Minibatch
from verify.agreement import seed_stream, share
from verify.warmup.regions import CAUSES, BoundSides, Reading, is_scattered, steps_text
from verify.warmup.results import WarmUp, warm_up

from .figures import bound_panel, components_panel, margin_panel, operator_panel, seeds_panel

RUNS = 1000
"""As many as the thesis used."""
SCHEME = Minibatch("1/2")
_QUICK_STEPS = 24
_SEEDS = 10
_CLOSE_UP = 60


@dataclass(frozen=True)
class WarmUpInstance:
    """A problem for minibatches, with the steps and the bound that the chapter follows on it."""

    X: list[list[int]]
    y: Sequence[int | str] | LinearModel
    alpha: str
    beta0: list[int]
    steps: int
    bound: str
    beta_star: list[int] | None = None

    def followed(self, seed: int, false_alarm: float) -> WarmUp:
        problem = self.X, self.y, SCHEME, self.alpha, self.beta0
        return warm_up(
            *problem,
            steps=self.steps,
            runs=RUNS,
            seed=seed,
            beta_star=self.beta_star,
            bounds=[self.bound],
            false_alarm=false_alarm,
        )

    def cells(self) -> list[Text]:
        response = (
            f"noise, β* = {_tuple(self.y.beta_star.exact)}" if isinstance(self.y, LinearModel) else _tuple(self.y)
        )
        response += f", β* = {_tuple(self.beta_star)}" if self.beta_star else ""
        return [", ".join(map(_tuple, self.X)), response, self.alpha, _tuple(self.beta0)]


_DIAGONAL, _ONES = [[1, 0], [0, 2]], [[1]] * 4
EXAMPLES = {
    "A": WarmUpInstance(_DIAGONAL, [2, -2], "1/50", [8, 0], 200, "mean"),
    "B": WarmUpInstance(_DIAGONAL, [2, 4], "1/45", [0, 0], 60, "mean", beta_star=[1, 2]),
    "C": WarmUpInstance(_DIAGONAL, [0, 0], "1/500", [20, 1], 120, "mean"),
    "D": WarmUpInstance([[1], [1]], [1, -1], "1/10", [1], 100, "mean"),
    "E": WarmUpInstance(_ONES, ["3/2", "-1/2", "-1/2", "-1/2"], "1/10", [40], 60, "second moment"),
    "F": WarmUpInstance(_ONES, LinearModel([0]), "1/10", [40], 60, "second moment"),
}
_LINES = (
    ("A", "mean"),
    ("A", "mean, shifted"),
    ("B", "mean, from beta_star"),
    ("C", "mean"),
    ("D", "mean"),
    ("D", "mean of norms"),
    ("E", "second moment"),
    ("E", "second moment, corrected"),
    ("F", "second moment"),
    ("F", "second moment, corrected"),
)
_ERROR, _BOUND = r"$\|\mu_k\|$", r"$q^k\|\mu_0\|$"
_NEXT_BOUND = r"$q^{k+1}\|\mu_0\|$"
_REMAINDER, _REMAINDER_BOUND = r"$\|A_{k+1} - S(A_{k+1})\|$", r"$2\alpha^2p\|X\|^3\|B_0\|q^k$"


@dataclass(frozen=True, kw_only=True)
class WarmUpChapter(Chapter):
    """The chapter on the warm-up, with what page one says and shows of it."""

    summary: Text
    panel: reports.Panel
    caption: Text


def chapter(seed: int, quick: bool = False) -> WarmUpChapter:
    """Return the chapter on the thesis's warm-up period."""
    seeds, rate = seed_stream(seed, "warm-up"), share("warm-up", len(EXAMPLES))
    examples = {name: replace(each, steps=_QUICK_STEPS) if quick else each for name, each in EXAMPLES.items()}
    found = {name: example.followed(next(seeds), rate) for name, example in examples.items()}
    tries = 2 if quick else _SEEDS
    samples = [_sampled(examples["C"], found["C"].readings["mean"].exact, next(seeds)) for _ in range(tries)]
    blocks: list[reports.Block] = [
        _opening(),
        _examples_table(examples, found),
        Section("The mean: the thesis's Figure 5", list(_on_the_mean(found, samples))),
        Section("The second moment: the thesis's Figure 6", list(_on_the_second_moment(found))),
        Section("The real transient, and every red region", [_on_the_transient(found), _causes_table(found)]),
    ]
    failures = [
        f"Warm-up instance {name}: {each.judgement.reason}"
        for name, each in found.items()
        if each.judgement.verdict == "disagrees"
    ]
    results = {"runs": RUNS, "instances": {name: each.as_dict() for name, each in found.items()}}
    printed = found["E"].readings["second moment"]
    return WarmUpChapter(
        Section("The warm-up period", blocks, anchor="warm-up"),
        {"warm_up": results},
        failures,
        summary=_summary(found),
        panel=bound_panel("Theorem 4.5 as printed: a warm-up", printed, _REMAINDER, _REMAINDER_BOUND),
        caption=prose(
            f"given $y$, on one column of {len(_ONES)} ones and from a distant start, the bound {_fails(printed)} with "
            f"the exact moments. The shades mark where a simulation of {number(RUNS)} runs crosses it."
        ),
    )


def _summary(found: Mapping[str, WarmUp]) -> Text:
    is_mean_refuted = any(found[name].readings["mean"].refuted for name in "ABCD")
    shifted, given = found["A"].readings["mean, shifted"], found["E"].readings
    mean = "fails on some of our instances" if is_mean_refuted else "holds at every step of our instances"
    return prose(
        "In Figures 5 and 6 of the thesis, the bounds of Theorems 4.3 and 4.5 fail for about the first 20 steps. It "
        "calls this a warm-up period and puts it down to chance. But the bounds are about expectations, which we "
        f"compute exactly. The bound of Theorem 4.3 {mean}; plotted one step out of line, it fails "
        f"{_at(shifted.red_without_sampling)} on one of them. The bound of Theorem 4.5 as printed "
        f"{_fails(given['second moment'])} on another, with no sampling at all; corrected, it "
        f"{_fails(given['second moment, corrected'])} there. We have not seen the code behind those figures, so we "
        "show how such a period can arise, and not what caused it there."
    )


def _tuple(values: Iterable[object]) -> str:
    entries = [str(value).replace("-", "−") for value in values]
    return f"({', '.join(entries)})" if len(entries) > 1 else entries[0]


def _sampled(example: WarmUpInstance, exact: BoundSides, seed: int) -> BoundSides:
    problem = example.X, example.y, SCHEME, example.alpha
    run = numeric.simulate(*problem, beta0=example.beta0, steps=example.steps, runs=RUNS, seed=seed)
    return replace(exact, left=np.linalg.norm(run.mean, axis=1))


def _opening() -> Paragraph:
    return Paragraph(
        prose(
            "The thesis's Figures 5 and 6 shade in red the first 20 or so steps, at which its bounds (13) and (15), "
            "those of Theorems 4.3 and 4.5, fail. It puts that down to chance. But the bounds are about expectations, "
            "in which no chance is left, so a red step has one of three causes. It is **the statement** if the bound "
            "fails in exact or interval arithmetic. It is **the way of measuring** if the bound holds but the plotted "
            "curves cross however many runs are made. Otherwise it is **sampling error**. We have not seen the code "
            "behind those figures, so what follows are mechanisms that give such regions; we do not claim that any of "
            "them is the cause there."
        )
    )


def _examples_table(examples: Mapping[str, WarmUpInstance], found: Mapping[str, WarmUp]) -> Table:
    header = ("", prose("Rows of $X$"), prose("$y$"), prose(r"$\alpha$"), prose(r"$\beta_0$"), "Steps", "Simulation")
    rows = [
        [name, *example.cells(), number(example.steps), found[name].judgement.label]
        for name, example in examples.items()
    ]
    caption = prose(
        f"The instances, all with minibatches at $p = {SCHEME.p}$ and {number(RUNS)} runs, as many as the thesis used. "
        "The last column judges each simulation against the exact moments."
    )
    return Table(header, rows, caption, align="lllrlrl")


def _at(steps: Sequence[int] | None) -> str:
    if not steps:
        return "at no step"
    return f"at {steps_text(steps)}" if is_scattered(steps) else f"at $k$ = {steps_text(steps)}"


def _on_the_mean(found: Mapping[str, WarmUp], samples: Sequence[BoundSides]) -> Iterator[reports.Block]:
    a, b, c, d = (found[name].readings for name in "ABCD")
    refuted = [name for name, each in zip("ABCD", (a, b, c, d), strict=True) if each["mean"].refuted]
    finding = f"fails on {', '.join(refuted)}" if refuted else "fails at no step of the instances A to D"
    yield Paragraph(
        prose(
            f"With exact moments, (13) {finding}. But it is an equality at $k = 0$, so a small slip can open a red "
            f"region. If step $k$ is plotted against the bound for $k + 1$, instance A is red "
            f"{_at(a['mean, shifted'].red_without_sampling)}. If $\\|\\beta^*\\|$ stands in for $\\|\\mu_0\\|$, B is "
            f"red {_at(b['mean, from beta_star'].red_without_sampling)}. If $\\mathbb{{E}}\\|e_k\\|$ is plotted for "
            f"$\\|\\mathbb{{E}}\\,e_k\\|$, D is red {_at(d['mean of norms'].red.get('measurement'))}."
        )
    )
    last = min(_CLOSE_UP, found["A"].run.k[-1])
    panels = [
        bound_panel("(a) The error and the bound", a["mean, shifted"], _ERROR, _NEXT_BOUND),
        components_panel("(b) The entries of the iterate", found["A"]),
        margin_panel("(c) The start of (a), enlarged", a["mean, shifted"], last, _ERROR, _NEXT_BOUND),
        margin_panel("(d) The same, plotted as stated", a["mean"], last, _ERROR, _BOUND),
    ]
    caption = (
        "How the thesis's Figure 5 can arise: instance A, with the bound one step ahead of the error. Here and below, "
        "the steps at which the simulation passes the bound are shaded: grey for sampling error, and otherwise red."
    )
    yield Figure("warm-up-mean", panels, caption)
    yield Paragraph(
        prose(
            "Sampling error can do it too, in two ways. Where the bound stays nearly tight, as on C, luck decides: "
            f"{sum(each.exceeds.any() for each in samples)} of {len(samples)} further seeds show a red step. And "
            f"where the iterates keep fluctuating, the bound falls to zero while a mean of {number(RUNS)} runs does "
            "not, so in the end it is passed for good; on D, sampling error makes it red "
            f"{_at(d['mean'].red.get('sampling'))}."
        )
    )
    panels = [
        bound_panel("(a) B: the wrong first error", b["mean, from beta_star"], _ERROR, r"$q^k\|\beta^*\|$"),
        bound_panel("(b) D: the mean of the norms", d["mean of norms"], r"$\mathbb{E}\|e_k\|$", _BOUND),
        seeds_panel("(c) C: a nearly tight bound", c["mean"].exact, samples),
        bound_panel("(d) D: the error of a sample mean", d["mean"], _ERROR, _BOUND),
    ]
    yield Figure("warm-up-artefacts", panels, "Four more ways for a plot to show (13) failing.")


def _fails(reading: Reading) -> str:
    return f"fails {_at(reading.refuted)}"


def _on_the_second_moment(found: Mapping[str, WarmUp]) -> Iterator[reports.Block]:
    given, noisy = found["E"].readings, found["F"].readings
    yield Paragraph(
        prose(
            "As printed, (15) compares $A_{k+1}$ with $S(A_{k+1})$, where the recursion gives $S(A_k)$. It therefore "
            "bounds the change of the second moment in one step, which is large at first. With exact moments and no "
            f"sampling, on instance E it {_fails(given['second moment'])}, of the "
            f"{len(given['second moment'].exact.left) - 1} steps followed. Over the noise, on F, it "
            f"{_fails(noisy['second moment'])}; there $B_0$, and so its right side, is zero. With $S(A_k)$ it "
            f"{_fails(given['second moment, corrected'])} on E, and {_at(noisy['second moment, corrected'].refuted)} "
            "on F. A simulation still cannot confirm the corrected bound wherever its own error is larger than the "
            "right side."
        )
    )
    panels = [
        bound_panel("(a) Both sides of (15)", given["second moment"], _REMAINDER, _REMAINDER_BOUND),
        operator_panel("(b) The second moment and its image", found["E"]),
    ]
    yield Figure(
        "warm-up-second-moment", panels, "How the thesis's Figure 6 can arise: instance E, with (15) as printed."
    )


def _causes_table(found: Mapping[str, WarmUp]) -> Table:
    readings = [(name, found[name].readings[key]) for name, key in _LINES]
    causes = [cause for cause in CAUSES if cause != "undecided" or any(cause in each.red for _, each in readings)]

    def line(name: str, reading: Reading) -> list[Text]:
        red = reading.red
        by_cause = (steps_text(red[cause]) if cause in red else "–" for cause in causes)
        return [name, reading.title, reading.exact_text, *by_cause]

    header = ("", "What is plotted", "Exact", *(CAUSES[cause].capitalize() for cause in causes))
    caption = "The red steps with exact moments, and those of the simulation by cause. A tie is no violation."
    return Table(header, [line(*pair) for pair in readings], caption)


def _on_the_transient(found: Mapping[str, WarmUp]) -> Paragraph:
    lengths = ", ".join(f"{number(each.transient or 0)} on {name}" for name, each in found.items())
    tolerance = percent(found["E"].tolerance)
    return Paragraph(
        prose(
            "There is a real warm-up, the **transient**, and it can be computed: the number of steps after which "
            f"$\\|A_k - A_\\infty\\|$ stays within {tolerance} of $\\|A_\\infty\\|$, or of $\\|A_0\\|$ if the limit "
            f"is zero. It is {lengths}. It depends on the step size and the start, and a true bound holds during it "
            "as it does afterwards."
        )
    )
