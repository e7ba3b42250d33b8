"""A verdict and its witness, as text and formulas."""

from __future__ import annotations

import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Literal

from reports import Badge, Block, Formula, Math, Paragraph, Text, matrix_latex
from verify.checker.evaluation.instance import LONGEST_LIST, Written, diagonal_pattern, repetitions
from verify.checker.language.domains import START_FACTOR
from verify.checker.language.terms import COMPARATORS
from verify.checker.search.witnesses import ComparedSides, Witness
from verify.checker.verdicts import Verdict

_TONES: dict[str, Literal["good", "bad", "fair", "unknown"]] = {
    "proved": "good",
    "supported": "fair",
    "refuted": "bad",
    "undecided": "unknown",
}
_LONGEST_IN_A_CAPTION = 9
_RELATIONS = {"<": "<", "<=": r"\le", "==": "=", "!=": r"\ne", "<<": r"\preceq"}
_NAMES = {"beta_star": r"\beta^*", "beta0": r"\beta_0", START_FACTOR: r"\mathrm{Cov}(\beta_0) = LL^\top,\ L"}
_GREEK = ("alpha", "beta", "gamma", "delta", "epsilon", "eta", "theta", "lambda", "mu", "rho", "sigma", "tau")


def badge(verdict: Verdict) -> Badge:
    return Badge(verdict.verdict, _TONES[verdict.verdict])


def evidence(verdict: Verdict) -> list[Block]:
    """Return the verdict with its reason, or with its witness set out."""
    if verdict.witness is None:
        return [Paragraph((badge(verdict), " ", verdict.reason))]
    witness = verdict.witness
    if not witness.essential:
        return [Paragraph((badge(verdict), " It asserts ", *_violation(witness), "."))]
    values = [f"{_name(name)} = {_displayed(value)}" for name, value in witness.essential.items()]
    return [
        Paragraph((badge(verdict), " The hypotheses hold for")),
        Formula(r", \quad ".join(values)),
        Paragraph(("but there it asserts ", *_violation(witness), ".")),
    ]


def brief_evidence(verdict: Verdict) -> Text:
    """Return the reason or the witness, for a table cell."""
    if (witness := verdict.witness) is None:
        return verdict.reason
    start = ("At ", instance_text(witness.essential), " it") if witness.essential else ("It",)
    return (*start, " asserts ", *_violation(witness, is_brief=True), ".")


def rounded(value: Written) -> Written:
    """Return a variable with its long fractions as decimals, for a caption. A witness is never rounded."""
    if isinstance(value, list):
        return [rounded(part) for part in value]
    return f"≈{float(Fraction(value)):.4g}" if len(str(value)) > _LONGEST_IN_A_CAPTION else value


def instance_text(values: Mapping[str, Written]) -> Text:
    """Return values of variables as a running list."""
    parts = [Math(f"{_name(name)} = {_inline(value)}") for name, value in values.items()]
    return tuple(piece for part in parts for piece in (", ", part))[1:]


def _violation(witness: Witness, is_brief: bool = False) -> list[Text]:
    if witness.formula is None or not witness.parts:
        return ["what is false"]
    formula = Math(witness.formula.latex)
    if witness.relation not in COMPARATORS:
        facts = [(" and ", *_sides(part), " holds" if part.holds else " fails") for part in witness.parts]
        return [formula, ", while ", *[piece for fact in facts for piece in fact][1:]]
    asserted: list[Text] = _sides(witness.parts[0]) if is_brief else [formula, ", that is, ", *_sides(witness.parts[0])]
    if witness.between:
        asserted += ["; the fraction ", Math(witness.between), " lies between the sides"]
    return asserted


def _sides(part: ComparedSides) -> list[Text]:
    compared = Math(f"{_inline(part.lhs)} {_RELATIONS[part.relation]} {_inline(part.rhs)}")
    return [compared, f" {part.place}"] if part.place else [compared]


def _name(name: str) -> str:
    if name in _NAMES:
        return _NAMES[name]
    stem, _, index = re.sub(r"\W", "", name).partition("_")
    letter = f"\\{stem}" if stem in _GREEK else stem if len(stem) == 1 else rf"\mathrm{{{stem}}}"
    return letter + (rf"_{{\mathrm{{{index.replace('_', ',')}}}}}" if index else "")


def _entry(value: Written) -> str:
    text = str(value)
    if not text.startswith("≈"):
        return text
    mantissa, _, exponent = text[1:].partition("e")
    return mantissa + r"\ldots" + (rf" \times 10^{{{int(exponent)}}}" if exponent else "")


def _inline(value: Written) -> str:
    if not isinstance(value, list):
        return _entry(value)
    if pattern := diagonal_pattern(value):
        return _patterned(value, *pattern)
    if len(value) == 1:
        return _inline(value[0]) if not isinstance(value[0], list) or len(value[0]) == 1 else f"[{_listed(value[0])}]"
    return f"[{_listed(value)}]" if isinstance(value[0], list) else f"({_listed(value)})"


def _listed(value: Written) -> str:
    """Return entries between commas, or rows between semicolons. What is repeated stands once, with its count."""
    if not isinstance(value, list):
        # The braces keep a leading minus from being spaced as a subtraction.
        return f"{{{_entry(value)}}}" if str(value).startswith("-") else _entry(value)
    separator = r";\ " if isinstance(value[0], list) else ", "
    pieces = [(separator.join(map(_listed, items)), times) for items, times in repetitions(value)]
    return separator.join(items if times == 1 else rf"({items})_{{\times {times}}}" for items, times in pieces)


def _patterned(matrix: list[Written], diagonal: list[str], elsewhere: str) -> str:
    columns = len(matrix[0]) if isinstance(matrix[0], list) else 1
    shown = _entry(diagonal[0]) if len(set(diagonal)) == 1 else f"({_listed(list(diagonal))})"
    return rf"[{shown} \text{{ on the diagonal, else }} {_entry(elsewhere)}]_{{{len(matrix)} \times {columns}}}"


def _displayed(value: Written) -> str:
    if not isinstance(value, list):
        return str(value)
    is_compact = diagonal_pattern(value) or any(
        isinstance(one, list) and len(one) > LONGEST_LIST for one in (value, value[0])
    )
    return _inline(value) if is_compact else matrix_latex(value)
