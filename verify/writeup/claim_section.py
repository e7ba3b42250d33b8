"""A checked claim in print: its statement, the evidence, its correction and its variations."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence

import symbolic
from reports import Block, Figure, LabelledLines, Math, Paragraph, Section, Steps, Strong, Text, joined, prose
from verify.checker.language.presentation import ClaimText
from verify.checker.language.printing import Shown

from .checking import CheckedClaim, CheckedStatement
from .evidence import badge, brief_evidence, evidence, lemma_proofs

_BRANCHES = "The statement branches in Python, so it has no single formula."


def anchor(claim_id: str) -> str:
    """Return the link target of a claim's section."""
    return re.sub(r"[^a-z0-9]+", "-", claim_id.lower()).strip("-")[:60] or "claim"


def heading(claim: CheckedClaim) -> str:
    return f"{claim.source}: {claim.title}" if claim.source else claim.title


def full_section(claim: CheckedClaim) -> Section:
    """Return the section of a report that is about this claim alone."""
    blocks: list[Block] = [statement_box(claim.printed), *note(claim.printed), *evidence(claim.printed)]
    blocks += [*lemma_proofs(claim.printed), *derivation(claim)]
    if claim.corrected:
        blocks += [*correction(claim.corrected), *evidence(claim.corrected), *lemma_proofs(claim.corrected)]
    if claim.variations:
        blocks += [Paragraph(Strong("Variations.")), variations(claim, claim.variations)]
    for place, one in enumerate(claim.statements, 1):
        label = f"{claim.title}, corrected" if one is claim.corrected else one.title
        blocks += figure(one, f"{anchor(claim.id)}-{place}", label)
    return Section(heading(claim), blocks, anchor=anchor(claim.id))


def statement_box(statement: CheckedStatement, known: Collection[str] = ()) -> Block:
    """Return the wording of the source above the formulas that were checked. `known` names need no definition."""
    return LabelledLines([*wording_lines(statement, "As printed"), *_checked_lines(statement, known)], shaded=True)


def wording_lines(statement: CheckedStatement, label: str) -> list[tuple[Text, Text]]:
    """Return a statement as its source has it."""
    formulas: list[tuple[Text, Text]] = [
        ("" if at else label, Math(latex)) for at, latex in enumerate(statement.wording)
    ]
    return [*formulas, *([("Assuming", statement.assuming)] if statement.assuming else [])]


def correction(corrected: CheckedStatement, known: Collection[str] = ()) -> list[Block]:
    """Return what a correction changes, and the statement that results."""
    change = Paragraph((Strong("Correction."), " ", corrected.note or corrected.title))
    return [change, LabelledLines(_checked_lines(corrected, known), shaded=True)]


def _checked_lines(statement: CheckedStatement, known: Collection[str]) -> list[tuple[Text, Text]]:
    text = statement.verdict.checked
    setting = (*_runs(text), *(("For all ", _formulas(text.variables, ", ")) if text.variables else ()))
    lines: list[Text] = [
        setting,
        ("If ", _formulas(text.hypotheses), ",") if text.hypotheses else (),
        ("then " if text.hypotheses else "", _formulas(text.statements), _where(statement, known, ClaimText()), ".")
        if text.statements
        else _BRANCHES,
    ]
    checked = [("" if place else "Checked", line) for place, line in enumerate(filter(None, lines))]
    return [*checked, ("Verdict", badge(statement.verdict))]


def note(statement: CheckedStatement) -> list[Block]:
    return [Paragraph(statement.note)] if statement.note else []


def checked_text(statement: CheckedStatement, known: Collection[str] = (), base: ClaimText | None = None) -> Text:
    """Return a statement as it was checked, in one sentence. What it shares with `base` is left out."""
    text, same = statement.verdict.checked, base or ClaimText()
    if not text.statements:
        return _BRANCHES
    has_variables, is_same = not set(text.variables) <= set(same.variables), text.statements == same.statements
    condition: Text = ("If ", _formulas(text.hypotheses), ", then ")
    if not text.hypotheses:
        condition = "With no hypothesis, " if same.hypotheses or is_same else ""
    elif text.hypotheses == same.hypotheses:
        condition = "Under the same hypotheses, "
    return (
        tuple(_runs(text)) if text.runs != same.runs else (),
        ("For all ", _formulas(text.variables, ", "), ": ") if has_variables else (),
        condition,
        "the same conclusion" if is_same else _formulas(text.statements),
        _where(statement, known, same),
        ".",
    )


def _where(statement: CheckedStatement, known: Collection[str], base: ClaimText) -> Text:
    new = [formula for name, formula in statement.definitions if name not in known and formula not in base.definitions]
    return (", where ", _formulas(new)) if new else ()


def variations(claim: CheckedClaim, chosen: Sequence[CheckedStatement], known: Collection[str] = ()) -> Block:
    """Return a line for each variation, with what sets it apart from the claim or from its correction."""
    base = (claim.corrected or claim.printed).verdict.checked
    return LabelledLines([(badge(one.verdict), variation_text(one, known, base)) for one in chosen])


def variation_text(statement: CheckedStatement, known: Collection[str], base: ClaimText | None) -> Text:
    title = Strong(statement.title.rstrip(".") + ".")
    return title, " ", checked_text(statement, known, base), " ", brief_evidence(statement.verdict)


def derivation(claim: CheckedClaim) -> list[Block]:
    """Return the derivation from the update rule that the claim names, if any."""
    if not claim.derivation:
        return []
    steps = [(step.latex, prose(step.reason)) for step in symbolic.derive(claim.derivation).steps]
    return [Paragraph((Strong("Derivation"), " from the update rule.")), Steps(steps)]


def figure(statement: CheckedStatement, name: str, label: str) -> Iterator[Figure]:
    """Yield the figure that follows a statement through the steps, if it has one."""
    if curves := statement.curves:
        yield Figure(name, [curves.sides, *([curves.ratio] if curves.ratio else [])], (f"{label}: ", curves.caption))


def _formulas(formulas: Sequence[Shown | str], last: str = " and ") -> Text:
    return joined((Math(one if isinstance(one, str) else one.latex) for one in formulas), last=last)


def _runs(text: ClaimText) -> list[Text]:
    return [
        (
            (Math(run.moments.latex), " belong to ") if len(text.runs) > 1 else (),
            _formulas((run.scheme, *run.arguments), ", "),
            f", {run.randomness}. ",
        )
        for run in text.runs
    ]
