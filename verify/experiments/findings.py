"""What a source reports beside what we compute, and the chapter that opens with it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

import reports
from reports.chapter import Chapter

from .catalogue import EXPERIMENTS

FindingOutcome = Literal["reproduced", "can arise", "not reproduced", "not comparable"]
_BADGES: dict[FindingOutcome, reports.Badge] = {
    "reproduced": reports.Badge("reproduced", "good"),
    "can arise": reports.Badge("can arise", "fair"),
    "not reproduced": reports.Badge("not reproduced", "bad"),
    "not comparable": reports.Badge("not comparable", "unknown"),
}


@dataclass(frozen=True)
class Finding:
    """Something that a source reports, beside what this run computes. Both are plain text, for the terminal too."""

    reported: str
    computed: str
    matches: bool | np.bool_ | None
    """None if our setting cannot decide it."""
    is_tuned: bool = False
    """Whether the settings were chosen to give what the source reports."""

    @property
    def outcome(self) -> FindingOutcome:
        if self.matches is None:
            return "not comparable"
        if not self.matches:
            return "not reproduced"
        return "can arise" if self.is_tuned else "reproduced"


@dataclass(frozen=True)
class ChapterPart:
    """A piece of an experiment's chapter, with its results, findings and failed checks."""

    blocks: Sequence[reports.Block]
    results: Mapping[str, object]
    findings: Sequence[Finding] = ()
    failures: Sequence[str] = ()
    summary: str = ""
    """A sentence for the terminal, where there is no source to compare with."""


@dataclass(frozen=True)
class ExperimentChapter(Chapter):
    """The chapter of an experiment, with what the terminal shows of it."""

    findings: Sequence[Finding] = ()
    summary: str = ""


def assemble(name: str, *parts: ChapterPart) -> ExperimentChapter:
    """Return the chapter of the experiment `name`. Its results stand under that name."""
    experiment = EXPERIMENTS[name]
    findings = [finding for part in parts for finding in part.findings]
    blocks = [block for part in parts for block in part.blocks]
    if findings:
        caption = (
            f"The source ({experiment.source}) beside this run. We have the source's text but not its images, "
            "so we compare with the numbers and shapes that the text reports."
        )
        if any(finding.outcome == "can arise" for finding in findings):
            caption += " “Can arise” says that the shape appears in a setting that we chose to give it."
        rows = [(finding.reported, finding.computed, _BADGES[finding.outcome]) for finding in findings]
        blocks.insert(0, reports.Table(["The source reports", "We compute", "Outcome"], rows, caption))
    summary = " ".join(part.summary for part in parts if part.summary)
    results = {
        "findings": [{"reported": one.reported, "computed": one.computed, "outcome": one.outcome} for one in findings],
        **{key: value for part in parts for key, value in part.results.items()},
        **({"summary": summary} if summary else {}),
    }
    failures = [f"{name}: {failure}" for part in parts for failure in part.failures]
    section = reports.Section(experiment.title, blocks, anchor=name)
    return ExperimentChapter(section, {name: results}, failures, findings, summary)


def paragraph(source: str) -> reports.Paragraph:
    """Return a paragraph of the project's own text, with $formulas$."""
    return reports.Paragraph(reports.prose(source))
