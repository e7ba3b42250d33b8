"""The report on the thesis, put together from its finished parts: a short paper, and appendices."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from reports import Block, Document, Paragraph, Section, prose
from reports.chapter import Chapter
from verify.writeup.checking import Budget, CheckedClaim
from verify.writeup.documents import NOTATION, verdict_meanings, verdict_table

from . import theorems
from .appendices import brief_section, search_blocks
from .best_constants import SharpenedConstant
from .front_page import front_page
from .routes.chapter import RoutesChapter
from .warm_up.chapter import WarmUpChapter

THESIS = "Y. Mash'al, BSc thesis, University of Twente, 2024"
_READING = (
    "Each statement is read under the thesis's standing hypotheses: $0 < p < 1$, "
    r"$\alpha > 0$, no zero column, and an invertible $\mathbb{X}$ from Lemma 4.2 on. Below its wording stands the "
    "formula that was **checked**, printed by the program from what it tested. These are the verdicts:"
)
_GUIDE = (
    "The next appendices give each statement as printed and, beside its verdict, as checked, with its counterexample, "
    "its correction and its variations. Their proofs are in results.json, and `sgd-verify claim ID` prints those of "
    "one statement; `sgd-verify list` shows the ids."
)


@dataclass(frozen=True)
class ThesisParts:
    """All that a run of `verify all` has computed."""

    claims: Mapping[str, Sequence[CheckedClaim]]
    """By their group in the catalogue."""
    constants: Mapping[str, SharpenedConstant]
    warm_up: WarmUpChapter
    routes: RoutesChapter
    comparison: Chapter
    step_sizes: Chapter
    experiments: Sequence[Chapter]

    @property
    def all_claims(self) -> list[CheckedClaim]:
        return [claim for group in self.claims.values() for claim in group]

    @property
    def chapters(self) -> list[Chapter]:
        return [self.routes, self.warm_up, self.comparison, self.step_sizes]

    @property
    def failures(self) -> list[str]:
        """One line for each check of our own that failed."""
        parts: list[Chapter | CheckedClaim] = [*self.chapters, *self.all_claims, *self.experiments]
        return [failure for part in parts for failure in part.failures]


def thesis_document(parts: ThesisParts, budget: Budget, seed: int) -> Document:
    """Return the report."""
    by_id = {claim.id: claim for claim in parts.all_claims}
    leading = [theorem for theorem in theorems.THEOREMS if theorem.id in by_id]
    in_front = {theorem.id for theorem in leading}
    in_paper = in_front.union(*(theorem.lemmas for theorem in leading))
    audited = [*parts.claims["thesis"], *parts.claims["remarks"]]
    chapters = [theorems.section(theorem, by_id, list(parts.constants.values())) for theorem in leading]
    blocks: list[Block] = [
        *front_page(by_id, [claim for claim in audited if claim.id not in in_front], parts.warm_up, parts.failures),
        Section(
            "Notation and verdicts",
            [*NOTATION, Paragraph(prose(_READING)), verdict_meanings(parts.all_claims)],
            new_page=True,
        ),
        *(replace(chapter, floats=True) for chapter in (*chapters, parts.warm_up.section, parts.routes.section)),
    ]

    def brief(group: str, source: str) -> list[Block]:
        return [brief_section(claim, source) for claim in parts.claims[group] if claim.id not in in_paper]

    appendices = [
        Section("Every verdict on the thesis", [Paragraph(prose(_GUIDE)), verdict_table(audited)], "verdicts"),
        Section("The other statements of the thesis", brief("thesis", "As printed")),
        Section("Remarks in its text", brief("remarks", "Read as")),
        Section("Sharper statements", [*brief("sharper", "In short"), parts.step_sizes.section]),
        Section("Published results", brief("published", "As cited")),
        Section("Experiments", [chapter.section for chapter in parts.experiments]),
        parts.comparison.section,
        Section("Method", [Section("The search", search_blocks(parts.all_claims, budget)), *parts.routes.details]),
    ]
    return Document(
        "A check of “Gradient Descent with Random Minibatches in the Linear Model”",
        f"{THESIS}. Checked by sgd-verify with seed {seed}.",
        [*blocks, *(replace(section, is_appendix=True) for section in appendices if section.blocks)],
    )
