"""An experiment's chapter, put together from its parts under a table of its findings."""

from __future__ import annotations

import reports

from .catalogue import EXPERIMENTS
from .findings import ChapterPart, ExperimentChapter, FindingOutcome

_BADGES: dict[FindingOutcome, reports.Badge] = {
    "reproduced": reports.Badge("reproduced", "good"),
    "can arise": reports.Badge("can arise", "fair"),
    "not reproduced": reports.Badge("not reproduced", "bad"),
    "not comparable": reports.Badge("not comparable", "unknown"),
}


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
