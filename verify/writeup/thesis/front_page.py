"""Page one of the report: what was found about the four theorems and the warm-up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from reports import Block, Bullets, Figure, Paragraph, Reference, Strong, Table, Text, joined, prose
from verify.checker.verdicts import Word
from verify.writeup.checking import CheckedClaim
from verify.writeup.claim_section import anchor
from verify.writeup.evidence import badge

from .theorems import THEOREMS, Theorem
from .warm_up.chapter import WarmUpChapter

_OUTCOMES: dict[Word, tuple[str, str]] = {
    "proved": (
        "is true, and we prove it for every size and step",
        "are true, and we prove them for every size and step",
    ),
    "supported": ("withstands our search for counterexamples", "withstand our search for counterexamples"),
    "refuted": ("is false, as a small counterexample shows", "are false, as small counterexamples show"),
    "undecided": ("could not be decided", "could not be decided"),
}


def front_page(
    claims: Mapping[str, CheckedClaim], others: Sequence[CheckedClaim], warm_up: WarmUpChapter, failures: Sequence[str]
) -> list[Block]:
    """Return the summary, its table and its figure. `others` are the thesis's other statements and remarks."""
    theorems = [(theorem, claims[theorem.id]) for theorem in THEOREMS if theorem.id in claims]
    warning: list[Block] = [
        Paragraph(Strong("This run failed its own checks, so do not rely on it:")),
        Bullets(list(failures)),
    ]
    return [
        *(warning if failures else []),
        Paragraph((Strong("The theorems."), " ", _on_the_theorems(theorems))),
        _table(theorems),
        Paragraph((Strong("The warm-up."), " ", warm_up.summary)),
        _figure(claims.get("theorem-4.7"), warm_up),
        Paragraph((Strong("The rest."), " ", _on_the_rest(others, has_failed=bool(failures)))),
    ]


def _on_the_theorems(theorems: Sequence[tuple[Theorem, CheckedClaim]]) -> Text:
    def sentence(opening: str, verdicts: Mapping[str, Word]) -> Text:
        groups = {word: [name for name in verdicts if verdicts[name] == word] for word in _OUTCOMES}
        clauses = [
            (joined(names, last=" and "), f" {_OUTCOMES[word][len(names) > 1]}")
            for word, names in groups.items()
            if names
        ]
        return (f" {opening}, ", joined(clauses, "; "), ".") if clauses else ""

    printed = {claim.source: claim.printed.verdict.verdict for _, claim in theorems}
    corrected = {claim.source: claim.corrected.verdict.verdict for _, claim in theorems if claim.corrected}
    opening = prose(
        "The thesis bounds the mean and the second moment $A_k$ of the error of gradient descent in the linear model, "
        "with dropout and with random minibatches. We checked its statements by computer, with proofs, exact "
        "arithmetic and simulation."
    )
    return opening, sentence("As printed", printed), sentence("With the changes in the table", corrected)


def _table(theorems: Sequence[tuple[Theorem, CheckedClaim]]) -> Table:
    rows: list[list[Text]] = [
        [
            Reference(claim.source, anchor(claim.id)),
            prose(theorem.says[0].upper() + theorem.says[1:]),
            badge(claim.printed.verdict),
            (badge(claim.corrected.verdict), " ", prose(theorem.change)) if claim.corrected else "",
        ]
        for theorem, claim in theorems
    ]
    return Table(["", "What it says", "As printed", "Corrected"], rows)


def _figure(limit: CheckedClaim | None, warm_up: WarmUpChapter) -> Figure:
    panels, caption = [warm_up.panel], warm_up.caption
    if limit and (curves := limit.printed.curves):
        panels = [replace(curves.sides, title=f"{limit.source} as printed"), *panels]
        caption = "Left: ", curves.caption, " Right: ", caption
    return Figure("summary", panels, caption)


def _on_the_rest(others: Sequence[CheckedClaim], has_failed: bool) -> Text:
    corrections = [claim.corrected.verdict.verdict for claim in others if claim.corrected]
    agreement = "" if has_failed else ", and no comparison found them to disagree"
    return (
        f"Of {len(others)} other formulas, lemmas and remarks, ",
        _tally([claim.printed.verdict.verdict for claim in others]),
        (f" as printed. Of our {len(corrections)} corrections to them, ", _tally(corrections)) if corrections else "",
        ". The ",
        Reference("appendices", "verdicts"),
        " have each of them. Moments are computed by ",
        Reference("three independent routes", "routes"),
        f"{agreement}. We read our copy of the text, so some slips may be that copy's rather than the author's.",
    )


def _tally(verdicts: Sequence[Word]) -> Text:
    counts = Counter(verdicts)
    parts = [f"{counts[word]} {'is' if counts[word] == 1 else 'are'} {word}" for word in _OUTCOMES if counts[word]]
    return joined(parts, last=" and ")
