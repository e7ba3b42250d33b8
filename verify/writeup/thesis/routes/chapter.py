"""The report's chapter on the agreement of the three routes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass

import numpy as np

import numeric
import reports
from reports import Paragraph, Section, matrix_latex, number, percent, prose, with_error
from reports.chapter import Chapter
from symbolic.model import Minibatch
from verify.agreement.judging import judge
from verify.agreement.routes import Comparison, compare
from verify.agreement.rows import Row
from verify.agreement.seeds import seed_stream
from verify.agreement.verdicts import FALSE_ALARM, badge, overall, share

from . import example
from .convergence import ConvergenceEstimates, smallest_detected_bias
from .digits import digits_table, matched_digits
from .headline import MEANINGS, Headline

_OTHER_K = 5
_LISTED_FAILURES = 8
_HEAVY = [[1, 2], [2, -1], [1, 1]], [1, 3, -1], Minibatch("1/3"), "21/50"
_HEAVY_START, _HEAVY_STEPS, _HEAVY_RUNS = [1, -1], 200, 1000


@dataclass(frozen=True)
class RoutesChapter(Chapter):
    """The chapter on the three routes, with the sections that go into the appendix on method."""

    details: Sequence[Section] = ()


def chapter(seed: int, quick: bool = False) -> RoutesChapter:
    """Return the chapter that puts the three routes side by side."""
    budget, seeds, rate = example.QUICK if quick else example.FULL, seed_stream(seed, "routes"), share("routes", 3)
    headline = Headline.of(budget.headline, seeds, rate)
    others = _other_schemes(budget.others, seeds, rate)
    digits, study = matched_digits(), ConvergenceEstimates.of(budget, seeds)
    minibatches = headline.comparisons["given y", "Minibatches"]
    bias = smallest_detected_bias(minibatches.run, minibatches.false_alarm / 2)
    heavy, heavy_failures = _heavy_tails(next(seeds), rate)

    groups = headline.groups | {f"{name}, {meaning}": list(found.rows) for (name, meaning), found in others.items()}
    failures = [
        f"{group}, {row.failure}" for group, rows in groups.items() for row in rows if row.verdict == "disagrees"
    ]
    failures += [*(failure for row in digits for failure in row.failures()), *heavy_failures]
    rows = [row for rows in groups.values() for row in rows]
    blocks: list[reports.Block] = [*_opening(rows, failures), _method(), *headline.tables()]
    details = [
        Section(
            "The routes on more digits and other schemes", [digits_table(digits), _others_table(others, budget.others)]
        ),
        Section("What the simulation can tell", [_sensitivity(study, minibatches, bias), study.figure(), heavy]),
    ]
    results = {
        "verdict": "disagrees" if failures else overall(row.verdict for row in rows),
        "false_alarm": FALSE_ALARM,
        "budget": asdict(budget),
        "comparisons": {group: [row.as_dict() for row in rows] for group, rows in groups.items()},
        "digits": [asdict(row) for row in digits],
        "error_by_runs": {"runs": study.runs, "errors": study.errors, "slope": study.slope[0]},
        "smallest_detected_bias_in_p": bias,
    }
    section = Section("Three routes to every moment", blocks, anchor="routes")
    return RoutesChapter(section, {"routes": results}, failures, details)


def _opening(rows: Sequence[Row], failures: Sequence[str]) -> Iterator[reports.Block]:
    counts = Counter(row.verdict for row in rows)
    tally = ", ".join(f"{count} {_VERBS[verdict][count == 1]}" for verdict, count in counts.most_common())
    outcome = (
        f"All {len(rows)} comparisons agree." if set(counts) == {"agrees"} else f"Of {len(rows)} comparisons, {tally}."
    )
    yield Paragraph(
        prose(
            "The moments in this report can be computed in three ways. The **symbolic** route derives "
            "fractions from the update rule and the law of the mask. The **numeric** route applies, in floating point, "
            "closed forms that were written separately. The **simulation** only draws masks and takes steps. They "
            "share no formula for a moment, so a fault in one shows against the other two, and none uses a formula of "
            f"the thesis. {outcome} The tables show the thesis's schemes; simplified dropout is the one that masks "
            "only the gradient."
        )
    )
    if failures:
        yield Paragraph(prose("**The routes differ, so do not rely on this report:**"))
        unlisted = len(failures) - _LISTED_FAILURES
        more = [f"{unlisted} more, in results.json."] if unlisted > 0 else []
        yield reports.Bullets([*failures[:_LISTED_FAILURES], *more])
    X, y, start, truth = (
        matrix_latex(values.tolist()) for values in (example.X, example.Y, example.START, example.NOISY.beta_star.exact)
    )
    yield Paragraph("The problem is the same throughout:")
    yield reports.Formula(
        rf"X = {X}, \quad y = {y} \text{{ or }} \beta^* = {truth}, \quad \beta_0 = {start}, "
        rf"\quad \alpha = {example.ALPHA}, \quad p = {example.P}."
    )


_VERBS = {
    "agrees": ("agree", "agrees"),
    "disagrees": ("disagree", "disagrees"),
    "inconclusive": ("are inconclusive", "is inconclusive"),
}


def _other_schemes(runs: int, seeds: Iterator[int], false_alarm: float) -> dict[tuple[str, str], Comparison]:
    rate = false_alarm / (len(example.OTHER_SCHEMES) * len(MEANINGS))
    return {
        (name, meaning): compare(
            example.X, y, scheme, alpha, example.START, k=_OTHER_K, runs=runs, seed=next(seeds), false_alarm=rate
        )
        for name, (scheme, alpha) in example.OTHER_SCHEMES.items()
        for meaning, y in MEANINGS.items()
    }


def _others_table(others: dict[tuple[str, str], Comparison], runs: int) -> reports.Table:
    def line(name: str) -> list[reports.Text]:
        both = [others[name, meaning] for meaning in MEANINGS]
        has_limit = any(row.quantity == "limit" for row in both[0].rows)
        scope = "moments, target, limit" if has_limit else "moments"
        return [name, scope, *(badge(found.verdict) for found in both), number(_nearest_miss(both), 2)]

    caption = prose(
        f"The other built-in schemes by all three routes, with the moments at $k = {_OTHER_K}$ and {number(runs)} runs "
        "for each verdict. The last column is the largest error of a simulated moment as a part of its tolerance."
    )
    header = ("", "Compared", prose("Given $y$"), "Over the noise", "Largest error")
    return reports.Table(header, [line(name) for name in example.OTHER_SCHEMES], caption, align="llllr")


def _nearest_miss(comparisons: Iterable[Comparison]) -> float:
    return max(row.simulated.score for found in comparisons for row in found.rows if row.simulated.k is not None)


def _method() -> Paragraph:
    return Paragraph(
        prose(
            "A simulated value **disagrees** if it lies outside a tolerance that is set by the exact variance of one "
            "run, and so by exact fourth moments for $A_k$. The tolerance assumes no normal law: if the routes are "
            f"correct, the chance of any disagreement in this whole report is at most {number(FALSE_ALARM)}. "
            "A value is **inconclusive** if the sample is too small for the tails of its law."
        )
    )


def _sensitivity(study: ConvergenceEstimates, minibatches: Comparison, bias: float | None) -> Paragraph:
    check = next(row.simulated for row in minibatches.rows if row.quantity.startswith("second moment"))
    finest = np.min(np.diag(check.tolerance) / np.abs(np.diag(check.exact)))
    detected = "It does not detect a keep probability that is misstated by a tenth."
    if bias is not None:
        detected = f"It disagrees as soon as the keep probability is misstated by {percent(bias, 2)}, either way."
    return Paragraph(
        prose(
            f"The error falls as the number of runs to the power {with_error(*study.slope)}, where theory gives −1/2. "
            f"With {number(minibatches.run.runs)} runs, the simulation of minibatches given $y$ has a tolerance of "
            f"{percent(finest, 2)} on its best-known diagonal entry of $A_{example.K}$. {detected}"
        )
    )


def _heavy_tails(seed: int, false_alarm: float) -> tuple[Paragraph, list[str]]:
    X, _, scheme, alpha = _HEAVY
    run = numeric.simulate(*_HEAVY, beta0=_HEAVY_START, steps=_HEAVY_STEPS, at=[], runs=_HEAVY_RUNS, seed=seed)
    exact = numeric.moments(*_HEAVY, _HEAVY_START)
    found = judge(run, *_HEAVY, _HEAVY_START, false_alarm=false_alarm, exact=exact)
    text = prose(
        "A simulation is no guide to the threshold, because near and past it $A_k$ is carried by rare runs. "
        f"Take minibatches with $X^\\top = {matrix_latex(np.transpose(X))}$, $p = {scheme.p}$ and $\\alpha = {alpha}$, "
        f"where $\\alpha^* = {number(numeric.max_step(X, scheme))}$. The trace of $A_{{{_HEAVY_STEPS}}}$ is "
        f"{number(np.trace(exact.second_moment(_HEAVY_STEPS)), 2)}, and {number(run.runs)} runs give "
        f"{with_error(run.squared_error[-1], run.squared_error_se[-1])}. The verdict on them: "
    )
    failures = [f"Minibatches past the threshold: {found.reason}"] if found.verdict == "disagrees" else []
    return Paragraph((text, badge(found.verdict), ".")), failures
