"""The report's appendices on claims: each statement in short, and the reach of the search."""

from __future__ import annotations

from collections.abc import Sequence

from reports import Block, LabelledLines, Math, Reference, Section, Strong, Table, Text, number
from verify.checker.verdicts import Verdict
from verify.writeup.checking import Budget, CheckedClaim, CheckedStatement
from verify.writeup.claim_section import anchor, checked_text, heading, wording_lines
from verify.writeup.documents import NOTATION_NAMES, search_method
from verify.writeup.evidence import badge, brief_evidence


def brief_section(claim: CheckedClaim, source: str) -> Section:
    """Return a claim, its correction and its variations, without proofs. `source` labels the wording of its source."""
    printed, base = claim.printed, claim.printed.verdict.checked
    lines = [*wording_lines(printed, source), *([("Note", printed.note)] if printed.note else [])]
    lines.append(
        (badge(printed.verdict), (checked_text(printed, NOTATION_NAMES), " ", brief_evidence(printed.verdict)))
    )
    if corrected := claim.corrected:
        change = corrected.note or f"{corrected.title}.", " ", checked_text(corrected, NOTATION_NAMES, base)
        lines.append(_line(corrected, "Correction", change))
    lines += [_line(one, one.title, checked_text(one, NOTATION_NAMES, base)) for one in claim.variations]
    return Section(heading(claim), [LabelledLines(lines)], anchor(claim.id))


def _line(statement: CheckedStatement, title: str, text: Text) -> tuple[Text, Text]:
    return badge(statement.verdict), (Strong(f"{title}."), " ", text, " ", brief_evidence(statement.verdict))


def search_blocks(claims: Sequence[CheckedClaim], budget: Budget) -> list[Block]:
    """Return the method of the search, and how far it went on each statement that is only supported."""
    rows: list[list[Text]] = [
        [
            Reference(claim.source, anchor(claim.id)),
            f"{claim.title}, corrected" if one is claim.corrected else one.title,
            *_reach(one.verdict),
        ]
        for claim in claims
        for one in claim.statements
        if one.verdict.verdict == "supported"
    ]
    header: list[Text] = ["Where", "Statement", "Instances", *map(Math, "ndk"), "lhs/rhs"]
    caption = (
        "The statements that are supported but not proved: the instances that met the hypotheses and could be decided, "
        "the largest sizes among them, and the largest ratio of the sides."
    )
    return [search_method(budget), *([Table(header, rows, caption, "llrrrrr")] if rows else [])]


def _reach(verdict: Verdict) -> list[str]:
    sizes = (number(verdict.reach[name][1]) if name in verdict.reach else "–" for name in "ndk")
    return [number(verdict.resolved), *sizes, "–" if verdict.ratio is None else number(verdict.ratio)]
