"""The report on the thesis, put together from its finished chapters."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from reports import Block, Bullets, Document, Paragraph, Reference, Section, Strong, Text, prose
from reports.chapter import Chapter
from verify.writeup.claim_section import Budget, WrittenClaim
from verify.writeup.documents import NOTATION, verdict_meanings, verdict_table

THESIS = (
    "Y. Mash'al, Gradient Descent with Random Minibatches in the Linear Model, BSc thesis, University of Twente, 2024"
)
_READING = (
    "Each statement is read as it stands in our copy of the text, under the thesis's standing hypotheses: $0 < p < 1$, "
    r"$\alpha > 0$, no zero column, and an invertible $\mathbb{X}$ from Lemma 4.2 on. Some slips may be our "
    "copy's rather than the author's. Where a reading needed a choice, the choice is stated."
)
_ROUTES = (
    "Numbers come by three routes that share no formula for a moment. The **symbolic** route knows only the update "
    "rule and the law of the mask, and works in exact fractions; it makes the proofs and certifies the witnesses. The "
    "**numeric** route has its own closed forms, in floating point; it drives the search. The **simulation** only "
    "draws masks and takes steps. The thesis's formulas appear in the statements under test, and in none of the routes."
)


def thesis_document(
    claims: Mapping[str, Sequence[WrittenClaim]],
    chapters: Mapping[str, Chapter],
    experiments: Sequence[Chapter],
    failures: Sequence[str],
    budget: Budget,
    seed: int,
) -> Document:
    """Return the report. `claims` is keyed by group."""

    def sections(group: str) -> list[Block]:
        return [claim.chapter.section for claim in claims.get(group, ())]

    def with_table(group: str, heading: str) -> list[Block]:
        return [verdict_table(claims[group], heading), *sections(group)] if group in claims else []

    audited = [*claims["thesis"], *claims["remarks"]]
    setting = [*NOTATION, Paragraph(prose(_READING)), Paragraph(prose(_ROUTES)), *verdict_meanings(budget)]
    blocks: list[Block] = [
        Paragraph(_abstract(claims["thesis"], claims["remarks"], failures)),
        *([Bullets(list(failures))] if failures else []),
        verdict_table(audited),
        Paragraph(_guide(chapters)),
        Section("Setting and method", setting, new_page=True),
        Section("The statements of the thesis", sections("thesis")),
        Section("Remarks in the text", sections("remarks")),
        Section("Sharper statements", [*with_table("sharper", "Verdict"), chapters["step_sizes"].section], "sharper"),
        chapters["warmup"].section,
        chapters["agreement"].section,
        chapters["comparison"].section,
        Section("Published results", with_table("published", "Verdict")),
        Section("The experiments", [chapter.section for chapter in experiments]),
    ]
    return Document(
        "A check of “Gradient Descent with Random Minibatches in the Linear Model”",
        f"{THESIS}. Checked by sgd-verify with seed {seed}.",
        blocks,
    )


def _abstract(statements: Sequence[WrittenClaim], remarks: Sequence[WrittenClaim], failures: Sequence[str]) -> Text:
    corrections = [claim.corrected for claim in (*statements, *remarks) if claim.corrected is not None]
    holding = sum(verdict.holds for verdict in corrections)
    summary = (
        f"Of the thesis's {len(statements)} formulas and theorems, {_tally(statements)}; of {len(remarks)} remarks in "
        f"its text, {_tally(remarks)}. "
        f"{'All' if holding == len(corrections) else f'{holding} of the'} {len(corrections)} corrections that we offer "
        "are proved or supported. A refutation is a small counterexample in exact arithmetic; “supported” means that a "
        "search found none. "
    )
    if failures:
        return (summary, Strong("This run failed its own checks, so do not rely on it:"))
    return summary + "No check of exact algebra, floating point and simulation against each other found a disagreement."


def _guide(chapters: Mapping[str, Chapter]) -> Text:
    return (
        "Each row leads to the statement, its evidence and its correction. The report goes on to ",
        Reference("sharper statements", "sharper"),
        ", the ",
        Reference("warm-up period", chapters["warmup"].section.anchor),
        " of the thesis's Figures 5 and 6, the ",
        Reference("three routes", chapters["agreement"].section.anchor),
        " side by side, a ",
        Reference("comparison of schemes", chapters["comparison"].section.anchor),
        ", published results, and the thesis's experiments.",
    )


def _tally(claims: Sequence[WrittenClaim]) -> str:
    counts: Counter[str] = Counter(claim.printed.verdict for claim in claims)
    words = [word for word in ("proved", "supported", "refuted", "undecided") if counts[word]]
    parts = [
        f"{counts[word]} {'is' if counts[word] == 1 else 'are'} {word}" + " as printed" * (word == "refuted")
        for word in words
    ]
    return ", ".join(parts[:-1]) + " and " * (len(parts) > 1) + parts[-1]
