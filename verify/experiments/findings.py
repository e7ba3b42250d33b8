"""What a source reports beside what we compute, and the parts of an experiment's chapter."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

import reports
from reports.chapter import Chapter

FindingOutcome = Literal["reproduced", "can arise", "not reproduced", "not comparable"]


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


def paragraph(source: str) -> reports.Paragraph:
    """Return a paragraph of the project's own text, with $formulas$."""
    return reports.Paragraph(reports.prose(source))
