"""The sections on Theorems 3.2, 4.3, 4.5 and 4.7, with which the report opens."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from reports import Block, Figure, LabelledLines, Paragraph, ProofLines, Section, Strong, prose
from verify.claims import catalogue
from verify.writeup import claim_section
from verify.writeup.checking import CheckedClaim
from verify.writeup.claim_section import anchor, correction, heading, note, statement_box, variation_text, variations
from verify.writeup.documents import NOTATION_NAMES
from verify.writeup.evidence import badge, evidence

from .best_constants import SharpenedConstant
from .one_column import explanation


@dataclass(frozen=True)
class Theorem:
    """What the report needs to know of one of the thesis's theorems, apart from any verdict."""

    id: str
    says: str
    """Its content, as a predicate in plain words."""
    change: str = ""
    """What its correction changes, in plain words."""
    lemmas: Sequence[str] = ()
    """The ids of the claims that its proof cites, which get sections under it."""
    beside: Sequence[str] = ()
    """The ids of the claims that sharpen it."""


THEOREMS = (
    Theorem("theorem-3.2", "under dropout, the mean of the iterates converges geometrically"),
    Theorem("theorem-4.3", "with random minibatches, the mean converges geometrically"),
    Theorem(
        "theorem-4.5",
        "the second moment follows the operator $S$, up to a remainder that decays",
        "with $S(A_k)$ for $S(A_{k+1})$",
    ),
    Theorem(
        "theorem-4.7",
        "the second moment converges geometrically to the fixed point of $S$",
        r"with $\|X\|^4$ for $\|X\|^2$ in the step condition",
        lemmas=["lemma-4.6"],
        beside=["sharper-limit", "sharper-step"],
    ),
)


def section(theorem: Theorem, claims: Mapping[str, CheckedClaim], constants: Sequence[SharpenedConstant]) -> Section:
    """Return the statement, its counterexample or proof, its correction and sharpest form, and its figure."""
    claim, lemmas = claims[theorem.id], [claims[name] for name in theorem.lemmas if name in claims]
    witness = claim.printed.verdict.witness
    by_hand = explanation(catalogue.find(claim.id).load(), witness) if witness else None
    blocks: list[Block] = [
        Paragraph(prose(f"The theorem says that {theorem.says}.")),
        statement_box(claim.printed, NOTATION_NAMES),
        *_figure(claim),
        *evidence(claim.printed, by_hand),
        *(correction(claim.corrected, NOTATION_NAMES) if claim.corrected else []),
    ]
    sharpest = _sharpest(claim, [claims[name] for name in theorem.beside if name in claims], constants)
    if claim.corrected and lemmas:
        proof = ProofLines(claim.corrected.proof, f"Proof of {claim.source}, corrected.", on_one_page=True)
        blocks += [proof] if proof.lines else evidence(claim.corrected)
    elif claim.corrected:
        blocks += evidence(claim.corrected)
    blocks += [*sharpest, *(_lemma(lemma, constants) for lemma in lemmas)]
    return Section(heading(claim), blocks, anchor(claim.id))


def _lemma(lemma: CheckedClaim, constants: Sequence[SharpenedConstant]) -> Section:
    blocks = [
        *note(lemma.printed),
        statement_box(lemma.printed, NOTATION_NAMES),
        *evidence(lemma.printed, title=f"Proof of {lemma.source}."),
    ]
    return Section(heading(lemma), [*blocks, *_sharpest(lemma, [], constants)], anchor(lemma.id))


def _sharpest(
    claim: CheckedClaim, beside: Sequence[CheckedClaim], constants: Sequence[SharpenedConstant]
) -> list[Block]:
    blocks: list[Block] = [
        Paragraph((Strong("Sharpest form."), " These variations test which hypotheses and constants are needed.")),
        variations(claim, claim.variations, NOTATION_NAMES),
    ]
    if beside:
        lines = [(badge(one.printed.verdict), variation_text(one.printed, NOTATION_NAMES, None)) for one in beside]
        blocks.append(LabelledLines(lines))
    return [*blocks, *(constant.paragraph for constant in constants if constant.claim_id == claim.id)]


def _figure(claim: CheckedClaim) -> list[Figure]:
    """Return the theorem's two sides; if it has a correction, as printed beside corrected."""
    printed, corrected = claim.printed.curves, next((one for one in claim.statements[1:] if one.curves), None)
    if not (claim.corrected and printed and corrected and corrected.curves):
        return list(claim_section.figure(claim.printed, anchor(claim.id), claim.source))
    title = "Corrected" if corrected is claim.corrected else corrected.title
    panels = [
        replace(printed.sides, title=f"(a) {claim.source} as printed"),
        replace(corrected.curves.sides, title=f"(b) {title}"),
    ]
    caption = f"{claim.source}. (a) As printed, ", printed.caption, f" (b) {title}, ", corrected.curves.caption
    return [Figure(anchor(claim.id), panels, caption)]
