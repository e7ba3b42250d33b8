"""Verdicts on simulations, and the report's budget of false alarms."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import reports
from symbolic.model import Floats, InputError

Agreement = Literal["agrees", "disagrees", "inconclusive"]

FALSE_ALARM = 1e-3
"""A bound on the probability that a report on correct engines says "disagrees" anywhere."""
_SHARES = {"routes": 0.4, "claims": 0.2, "experiments": 0.2, "warm-up": 0.1, "comparison": 0.1}


def share(part: str, comparisons: int = 1) -> float:
    """Return the false-alarm rate for each of the `comparisons` that one part of the main report makes.

    >>> share("claims", 4)
    5e-05
    """
    return FALSE_ALARM * _SHARES[part] / comparisons


def overall(verdicts: Iterable[Agreement]) -> Agreement:
    """Return the worst of several verdicts."""
    return max(verdicts, key=("agrees", "inconclusive", "disagrees").index)


def badge(verdict: Agreement) -> reports.Badge:
    """Return a verdict as a report shows it."""
    return reports.Badge(verdict, "good" if verdict == "agrees" else "bad" if verdict == "disagrees" else "unknown")


@dataclass(frozen=True)
class Check:
    """The verdict on whether the estimates of one quantity agree with its exact values. The arrays have its shape."""

    quantity: str
    k: int | None
    verdict: Agreement
    reason: str
    estimate: Floats = field(repr=False)
    exact: Floats = field(repr=False)
    standard_error: Floats = field(repr=False)
    """From the exact variance if there is one, and else from the sample."""
    tolerance: Floats = field(repr=False)
    score: float
    """The largest error as a part of its tolerance: at most 1 where the sample agrees."""
    resolution: float
    """The largest tolerance for sampling error, as a part of the size of its entry."""
    exact_variance: bool

    @property
    def subject(self) -> str:
        return self.quantity if self.k is None else f"{self.quantity} at k = {self.k}"

    def __str__(self) -> str:
        predicate = "is inconclusive" if self.verdict == "inconclusive" else self.verdict
        return f"{self.subject} {predicate}: {self.reason}"


@dataclass(frozen=True, repr=False)
class Judgement:
    """The verdict on a whole simulation, with a check for each of its moments at each recorded step.

    If the simulation is correct, the probability that any check disagrees is at most `false_alarm`.
    """

    checks: Sequence[Check]
    runs: int
    false_alarm: float

    @property
    def verdict(self) -> Agreement:
        return overall(check.verdict for check in self.checks)

    @property
    def decisive(self) -> Check:
        """The first check that fails to agree in the way of `verdict`, or else the one nearest to its tolerance."""
        verdict = self.verdict
        if verdict == "agrees":
            return max(self.checks, key=lambda check: check.score)
        return next(check for check in self.checks if check.verdict == verdict)

    @property
    def exact_variances(self) -> bool:
        """Whether every check had exact variances. Without them, only too large a mean square can disagree."""
        return all(check.exact_variance for check in self.checks)

    @property
    def reason(self) -> str:
        """One plain sentence on the verdict."""
        if self.verdict != "agrees":
            return f"The {self.decisive}."
        entries = sum(check.exact.size for check in self.checks)
        basis = "" if self.exact_variances else " Exact fourth moments were out of reach, so the sample's stood in."
        return f"All {entries:,} estimates from {self.runs:,} runs lie within their tolerances.{basis}"

    def steps(self, verdict: Agreement) -> list[int]:
        """Return the steps whose checks together have this verdict."""
        by_step: dict[int, list[Agreement]] = {}
        for check in self.checks:
            if check.k is not None:
                by_step.setdefault(check.k, []).append(check.verdict)
        return [k for k, verdicts in by_step.items() if overall(verdicts) == verdict]

    @property
    def label(self) -> reports.Text:
        """The verdict for a report, with the step from which it is inconclusive if earlier ones agree."""
        doubtful, agreeing = self.steps("inconclusive"), self.steps("agrees")
        if self.verdict == "inconclusive" and doubtful and agreeing and agreeing[0] < doubtful[0]:
            return badge("agrees"), f" to step {max(k for k in agreeing if k < doubtful[0]):,}, then inconclusive"
        return badge(self.verdict)

    def as_dict(self) -> dict[str, object]:
        """Return the verdict as plain data."""
        names = ("verdict", "reason", "runs", "false_alarm", "exact_variances")
        return {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        return f"{self.verdict} (false-alarm rate at most {self.false_alarm:.2g}). {self.reason}"


def checked_rate(false_alarm: float) -> float:
    """Return a user's false-alarm rate."""
    if not isinstance(false_alarm, float) or not 0 < false_alarm <= 0.5:
        raise InputError(f"false_alarm must be a probability in (0, 0.5], such as 0.001; got {false_alarm!r}.")
    return false_alarm
