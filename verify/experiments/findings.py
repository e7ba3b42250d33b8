"""What a source reports beside what we compute, and the chapter that opens with it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import reports
from reports.chapter import Chapter

from .catalogue import EXPERIMENTS

_BADGES = {
    True: reports.Badge("reproduced", "good"),
    False: reports.Badge("not reproduced", "bad"),
    None: reports.Badge("not comparable", "unknown"),
}


@dataclass(frozen=True)
class Finding:
    """Both texts are plain, since they also go to the terminal and into results.json."""

    reported: str
    computed: str
    reproduced: bool | np.bool_ | None
    """None if our setting cannot decide it."""

    @property
    def badge(self) -> reports.Badge:
        return _BADGES[None if self.reproduced is None else bool(self.reproduced)]


@dataclass(frozen=True)
class Part:
    """A piece of an experiment's chapter."""

    blocks: Sequence[reports.Block]
    results: Mapping[str, Any]
    findings: Sequence[Finding] = ()
    failures: Sequence[str] = ()


def assemble(name: str, *parts: Part) -> Chapter:
    """Return the chapter of the experiment `name`. Its results stand under that name."""
    experiment = EXPERIMENTS[name]
    findings = [finding for part in parts for finding in part.findings]
    blocks = [block for part in parts for block in part.blocks]
    if findings:
        caption = (
            f"The source ({experiment.source}) beside this run. We have the source's text but not its images, "
            "so we compare with the numbers and shapes that the text reports."
        )
        rows = [(finding.reported, finding.computed, finding.badge) for finding in findings]
        blocks.insert(0, reports.Table(["The source reports", "We compute", "Outcome"], rows, caption))
    results = {
        "findings": [
            {"reported": one.reported, "computed": one.computed, "outcome": one.badge.text} for one in findings
        ],
        **{key: value for part in parts for key, value in part.results.items()},
    }
    failures = [f"{name}: {failure}" for part in parts for failure in part.failures]
    return Chapter(reports.Section(experiment.title, blocks, anchor=name), {name: results}, failures)


def paragraph(source: str) -> reports.Paragraph:
    """Return a paragraph of the project's own text, with $formulas$."""
    return reports.Paragraph(reports.prose(source))
