"""One claim, checked and written up: statement, verdict, derivation, correction and variations."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import symbolic
from reports import Block, Formula, Paragraph, Section, Steps, Strong, Table, prose
from reports.chapter import Chapter
from verify.checker.language.claim import Claim
from verify.checker.verdicts import DEFAULT_INSTANCES, Verdict, check

from .evidence import badge, brief_evidence, evidence
from .stepwise import SimulationBudget, Stepwise, stepwise


@dataclass(frozen=True)
class Budget:
    instances: int
    """For the search on each statement."""
    runs: int
    """For each simulation that follows a statement step by step."""


@dataclass(frozen=True)
class WrittenClaim:
    id: str
    title: str
    source: str
    printed: Verdict
    correction: str
    """The title of the correction, if there is one."""
    corrected: Verdict | None
    chapter: Chapter


def write_up(
    claim: Claim, budget: Budget, seed: int, false_alarm: float, heading: str = "Statement.", always_plot: bool = False
) -> WrittenClaim:
    """Check the claim, its correction and its variations.

    Each that has an example is also followed step by step. With `always_plot`, its witness or its tightest instance
    serves as one.
    """

    def checked(part: Claim) -> Verdict:
        # A statement that comes with a correction is not called supported on less than the default search.
        return check(part, max(budget.instances, DEFAULT_INSTANCES if part.correction else 0), seed)

    printed = checked(claim)
    corrected = checked(claim.correction) if claim.correction else None
    related = [(other, checked(other)) for other in claim.related]

    parts = [(claim, printed, "As printed" if claim.correction else claim.title)]
    parts += [(claim.correction, corrected, "Corrected")] if claim.correction and corrected is not None else []
    parts += [(other, verdict, other.title) for other, verdict in related]
    curves = list(_curves(parts, SimulationBudget(budget.runs, seed, false_alarm / len(parts)), always_plot))

    blocks = [*_statement(claim, heading), *evidence(printed)]
    if claim.derivation:
        steps = symbolic.derive(claim.derivation).steps
        blocks += [Paragraph(Strong("Derivation.")), Steps([(step.latex, prose(step.reason)) for step in steps])]
    if claim.correction and corrected is not None:
        blocks += [*_statement(claim.correction, "Correction.", with_hypotheses=False), *evidence(corrected)]
    if related:
        rows = [(other.title, badge(verdict), brief_evidence(verdict)) for other, verdict in related]
        blocks.append(Table(("Variation", "Verdict", "Evidence"), rows))
    blocks += [found.figure for found in curves]

    results: dict[str, Any] = {
        "id": claim.id,
        "title": claim.title,
        "source": claim.source,
        "as_printed": printed.as_json(),
        "corrected": None if corrected is None else corrected.as_json(),
        "related": [{"title": other.title, **verdict.as_json()} for other, verdict in related],
        "step_by_step": [found.results for found in curves],
    }
    failures = [failure for found in curves for failure in found.failures]
    if corrected is not None and corrected.verdict == "refuted":
        failures.append(f"The correction of {claim.id} is refuted. {corrected.witness}")
    title = f"{claim.source}: {claim.title}" if claim.source else claim.title
    chapter = Chapter(Section(title, blocks, anchor=_slug(claim.id)), results, failures)
    correction = claim.correction.title if claim.correction else ""
    return WrittenClaim(claim.id, claim.title, claim.source, printed, correction, corrected, chapter)


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:60] or "claim"


def _statement(claim: Claim, heading: str, with_hypotheses: bool = True) -> list[Block]:
    formulas = [Formula(latex) for latex in ([claim.latex] if isinstance(claim.latex, str) else claim.latex)]
    if not with_hypotheses:
        return [Paragraph((Strong(heading), " ", claim.note or claim.title)), *formulas]
    meaning = "" if claim.scheme is None else " Over the noise." if claim.noise else " Given y."
    assuming = (meaning, *((" Hypotheses: ", claim.assuming) if claim.assuming else ()))
    opening = [Paragraph((Strong(heading), *assuming))] if formulas or any(assuming) else []
    return [*opening, *formulas, *([Paragraph(claim.note)] if claim.note else [])]


def _curves(
    parts: list[tuple[Claim, Verdict, str]], sampling: SimulationBudget, always_plot: bool
) -> Iterator[Stepwise]:
    for index, (claim, verdict, label) in enumerate(parts):
        found_instance = verdict.witness.values if verdict.witness else verdict.tightest
        values = claim.example or (found_instance if always_plot else None)
        if values and (found := stepwise(claim, values, f"{_slug(parts[0][0].id)}-{index + 1}", label, sampling)):
            yield found
