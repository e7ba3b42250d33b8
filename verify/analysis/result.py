"""The result of `analyze`, which prints as one screen and can write its report."""

from __future__ import annotations

import os
from dataclasses import asdict
from pathlib import Path

from reports.chapter import publish

from .display import latex_lines
from .findings import AnalysisFindings
from .presentation.report import document
from .presentation.screen import screen


class Analysis(AnalysisFindings):
    """The result of `analyze`: its findings, which print as one screen and can be written as a report."""

    @property
    def disagrees(self) -> bool:
        """Whether the simulation contradicts the exact moments."""
        return self.simulation is not None and self.simulation.verdict == "disagrees"

    def as_dict(self) -> dict[str, object]:
        """Return the findings as plain data, as in results.json."""
        return asdict(self)

    def write(self, out: str | os.PathLike[str]) -> None:
        """Write report.pdf, report.md, figures/ and results.json into the folder `out`."""
        publish(document(self), self.as_dict(), self.seed, Path(out))

    def __repr__(self) -> str:
        return screen(self)

    def _repr_latex_(self) -> str:
        return latex_lines(screen(self))
