"""The evidence for a verdict: a counterexample worked out, a proof, or how far the search went."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from reports import Badge, Block, Formula, Math, Paragraph, ProofLines, Strong, Text, joined
from verify.checker.evaluation.instance import Written
from verify.checker.language.terms import COMPARATORS
from verify.checker.search.witnesses import ComparedSides, Witness
from verify.checker.verdicts import Verdict

from .checking import CheckedStatement
from .values import displayed_latex, instance_text, value_latex, variable_latex

Explanation = tuple[Text, str]
"""Sentences, and the formula in LaTeX that they lead to."""

_TONES: dict[str, Literal["good", "bad", "fair", "unknown"]] = {
    "proved": "good",
    "supported": "fair",
    "refuted": "bad",
    "undecided": "unknown",
}
_RELATIONS = {"<": "<", "<=": r"\le", "==": "=", "!=": r"\ne", "<<": r"\preceq"}


def badge(verdict: Verdict) -> Badge:
    return Badge(verdict.verdict, _TONES[verdict.verdict])


def evidence(statement: CheckedStatement, explanation: Explanation | None = None, title: str = "Proof.") -> list[Block]:
    """Return all the evidence. `explanation` tells how the moments of a counterexample come about."""
    verdict = statement.verdict
    if verdict.witness is not None:
        return _counterexample(statement, verdict.witness, explanation)
    if statement.proof:
        return [ProofLines(statement.proof, title)]
    open_step = [Paragraph((Strong("The open step."), " ", verdict.obstacle))] if verdict.obstacle else []
    return [Paragraph((Strong("The search."), " ", verdict.reason)), *open_step]


def lemma_proofs(statement: CheckedStatement) -> list[Block]:
    """Return the proofs of the claims that a statement's proof cites."""
    return [
        ProofLines(lines, f"Proof of “{title}”, as far as it is used.") for title, lines in statement.lemmas.items()
    ]


def brief_evidence(verdict: Verdict) -> Text:
    """Return a counterexample in one sentence, or why nothing is decided. Other verdicts need no words."""
    if (witness := verdict.witness) is None:
        return "" if verdict.holds else verdict.reason
    start = ("At ", instance_text(witness.essential), " it") if witness.essential else ("It",)
    return (*start, " asserts ", *_violation(witness, is_brief=True), ".")


def equations(values: Sequence[tuple[str, Written]]) -> Formula:
    """Return formulas with their values, side by side."""
    return Formula(r", \quad ".join(f"{latex} = {displayed_latex(value)}" for latex, value in values) + ".")


def _counterexample(statement: CheckedStatement, witness: Witness, explanation: Explanation | None) -> list[Block]:
    heading, found = Strong("Counterexample."), statement.calculation
    # What plays no part in the violation may still enter the values on the way to it.
    values = witness.values if found and (found.hypotheses or found.statement) else witness.essential
    if not values:
        return [Paragraph((heading, " It asserts ", *_violation(witness), "."))]
    blocks: list[Block] = [
        Paragraph((heading, " Take")),
        equations([(variable_latex(name), value) for name, value in values.items()]),
    ]
    sides = [Math(f"{latex} = {value_latex(value)}") for latex, value in found.hypotheses] if found else []
    met: Text = ("The hypotheses hold", (", since " if sides else ""), joined(sides, last=" and "), ". ")
    met = met if statement.verdict.checked.hypotheses else ""
    if explanation:
        blocks, met = [*blocks, Paragraph((met, explanation[0])), Formula(explanation[1])], ""
    if found and found.statement:
        blocks, met = [*blocks, Paragraph((met, "The terms of the statement are")), equations(found.statement)], ""
    if witness.relation not in COMPARATORS or not witness.parts:
        return [*blocks, Paragraph((met, "It asserts ", *_violation(witness), "."))]
    between = (": the fraction ", Math(witness.between), " lies between the sides") if witness.between else ()
    return [*blocks, Paragraph((met, "It asserts ", *_violation(witness), ", which is false", *between, "."))]


def _violation(witness: Witness, is_brief: bool = False) -> list[Text]:
    if witness.formula is None or not witness.parts:
        return ["what is false"]
    formula = Math(witness.formula.latex)
    if witness.relation not in COMPARATORS:
        facts = [(*_sides(part), " holds" if part.holds else " fails") for part in witness.parts]
        return [formula, ", while ", joined(facts, " and ")]
    return _sides(witness.parts[0]) if is_brief else [formula, ", that is, ", *_sides(witness.parts[0])]


def _sides(part: ComparedSides) -> list[Text]:
    compared = Math(f"{value_latex(part.lhs)} {_RELATIONS[part.relation]} {value_latex(part.rhs)}")
    return [compared, f" {part.place}"] if part.place else [compared]
