"""The verdict on a trainer."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from verify.agreement import Agreement
from verify.analysis.display import latex_lines


@dataclass(frozen=True, repr=False)
class TrainerCheck:
    """The answer of `check_trainer`: whether a trainer runs the stated scheme, and if not, why. True if it agrees."""

    verdict: Agreement
    reason: str
    explanation: str | None
    """The key of the mistake that fits the trainer's runs, such as "step scale", if it disagrees and one does."""
    not_ruled_out: Sequence[str]
    """The other mistakes that fit its runs, in words."""
    runs: int
    false_alarm: float
    """A bound on the probability that a correct trainer is said to disagree."""
    gap: float
    """How far the trainer's runs rank from the scheme's, from 0 to 1/2."""
    tolerance: float
    """The gap above which they disagree."""

    @property
    def matches(self) -> bool:
        return self.verdict == "agrees"

    def __bool__(self) -> bool:
        return self.matches

    def __repr__(self) -> str:
        basis = f"From {self.runs:,} runs. A correct trainer disagrees with probability at most {self.false_alarm:g}."
        return f"{textwrap.fill(f'{self.verdict}: {self.reason}', 100)}\n{basis}"

    def _repr_latex_(self) -> str:
        return latex_lines(repr(self))
