"""The report's tables of the three routes side by side."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import reports
from reports import Math, number, prose
from verify.agreement.routes import Comparison, compare
from verify.agreement.rows import Row
from verify.agreement.verdicts import badge

from .example import ALPHA, NOISY, START, THESIS_SCHEMES, K, P, X, Y
from .expectations import expectation_rows

STEPS = 20
MEANINGS = {"given y": Y, "over the noise": NOISY}

_HEADER = ("", "Quantity", "Symbolic", "Numeric", "Simulation", "All entries")
_EXPECTATIONS = (
    r"\mathbb{E}[D\mathbb{X}D]_{12}",
    r"\mathbb{E}\|y - XD\beta_0\|^2",
    r"\mathbb{E}\|D(y - X\beta_0)\|^2",
)
_MOMENTS = (
    prose(r"target$_1$"),
    Math(rf"(\mu_{K})_1"),
    Math(rf"(A_{K})_{{11}}"),
    Math(rf"(B_{K})_{{11}}"),
    Math(r"(A_\infty)_{11}"),
)


@dataclass(frozen=True)
class Headline:
    """The three routes compared on one mask and on the thesis's schemes, for the tables of the report."""

    expectations: list[Row]
    comparisons: dict[tuple[str, str], Comparison]
    """By the meaning of E and the name of the scheme."""

    @classmethod
    def of(cls, runs: int, seeds: Iterator[int], false_alarm: float) -> Headline:
        rate = false_alarm / (1 + len(MEANINGS) * len(THESIS_SCHEMES))
        expectations = expectation_rows(X, Y, START, P, runs=runs, seed=next(seeds), false_alarm=rate)
        comparisons = {
            (meaning, name): compare(
                X, y, scheme, ALPHA, START, k=K, steps=STEPS, runs=runs, seed=next(seeds), false_alarm=rate
            )
            for meaning, y in MEANINGS.items()
            for name, scheme in THESIS_SCHEMES.items()
        }
        return cls(expectations, comparisons)

    @property
    def groups(self) -> dict[str, list[Row]]:
        """All rows, by where they belong."""
        moments = {f"{name}, {meaning}": list(found.rows) for (meaning, name), found in self.comparisons.items()}
        return {"One mask": self.expectations, **moments}

    def tables(self) -> Iterator[reports.Table]:
        """Yield a table for each meaning of E."""
        runs = number(next(iter(self.comparisons.values())).run.runs)
        for meaning, caption in zip(MEANINGS, _captions(runs), strict=True):
            lines = []
            if meaning == "given y":
                lines += _lines("One mask", tuple(map(Math, _EXPECTATIONS)), self.expectations, places=(1, 0, 0))
            for name in THESIS_SCHEMES:
                lines += _lines(name, _MOMENTS, list(self.comparisons[meaning, name].rows), places=(0,) * 5)
            yield reports.Table(_HEADER, lines, caption, align="llrrr")


def _captions(runs: str) -> tuple[reports.Text, reports.Text]:
    return (
        prose(
            f"The three routes given $y$, with {runs} runs for each line. One entry is shown and all are compared. "
            f"Simulated values come with their standard error. The target and $A_\\infty$ are estimated at step "
            f"{STEPS}, and their error includes what is then left of the transient."
        ),
        prose(f"The same over the noise, with {runs} runs for each line. Each run draws its own $y$."),
    )


def _lines(
    group: str, labels: tuple[reports.Text, ...], rows: list[Row], places: tuple[int, ...]
) -> list[list[reports.Text]]:
    if len(rows) != len(labels):
        labels, places = tuple(row.quantity for row in rows), (0,) * len(rows)
    return [
        [group if row is rows[0] else "", label, *row.cells(place), badge(row.verdict)]
        for label, row, place in zip(labels, rows, places, strict=True)
    ]
