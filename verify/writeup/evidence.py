"""A verdict and its witness, as text and formulas."""

from __future__ import annotations

import re
from fractions import Fraction
from typing import Any, Literal

from reports import Badge, Block, Formula, Math, Paragraph, Text, matrix_latex
from verify.checker.evaluation.instance import START_FACTOR
from verify.checker.search.witness import Witness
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
    blocks: list[Block] = [
        Paragraph((badge(verdict), " The hypotheses hold for")),
        Formula(r", \quad ".join(f"{_name(name)} = {_displayed(value)}" for name, value in witness.values.items())),
    ]
    return [*blocks, Paragraph(("but there it asserts ", *_violation(witness), "."))]


def brief_evidence(verdict: Verdict) -> Text:
    """Return the reason or the witness, for a table cell."""
    if verdict.witness is None:
        return verdict.reason
    return ("At ", instance_text(verdict.witness.values), " it asserts ", *_violation(verdict.witness), ".")


def rounded(value: Any) -> Any:
    """Return a variable with its long fractions as decimals, for a caption. A witness is never rounded."""
    if isinstance(value, list):
        return [rounded(part) for part in value]
    return f"≈{float(Fraction(value)):.4g}" if len(str(value)) > _LONGEST_IN_A_CAPTION else value


def instance_text(values: dict[str, Any]) -> Text:
    """Return values of variables as a running list."""
    parts = [Math(f"{_name(name)} = {_inline(value)}") for name, value in values.items()]
    return tuple(piece for part in parts for piece in (", ", part))[1:]


def _violation(witness: Witness) -> list[Text]:
    if witness.lhs == "False":
        return ["what is false"]
    asserted = Math(f"{_inline(witness.lhs)} {_RELATIONS[witness.relation]} {_inline(witness.rhs)}")
    separated: list[Text] = (
        ["; the fraction ", Math(witness.between), " lies between the sides"] if witness.between else []
    )
    return [asserted, *separated]


def _name(name: str) -> str:
    if name in _NAMES:
        return _NAMES[name]
    stem, _, index = re.sub(r"\W", "", name).partition("_")
    letter = f"\\{stem}" if stem in _GREEK else stem if len(stem) == 1 else rf"\mathrm{{{stem}}}"
    return letter + (rf"_{{\mathrm{{{index.replace('_', ',')}}}}}" if index else "")


def _entry(value: Any) -> str:
    text = str(value)
    if not text.startswith("≈"):
        return text
    mantissa, _, exponent = text[1:].partition("e")
    return mantissa + r"\ldots" + (rf" \times 10^{{{int(exponent)}}}" if exponent else "")


def _inline(value: Any) -> str:
    if not isinstance(value, list):
        return _entry(value)
    if len(value) == 1:
        return _inline(value[0]) if not isinstance(value[0], list) or len(value[0]) == 1 else f"[{_row(value[0])}]"
    return "[" + r";\ ".join(map(_row, value)) + "]" if isinstance(value[0], list) else f"({_row(value)})"


def _row(entries: list[Any]) -> str:
    # The braces keep a leading minus from being spaced as a subtraction.
    return ", ".join(f"{{{_entry(entry)}}}" if str(entry).startswith("-") else _entry(entry) for entry in entries)


def _displayed(value: Any) -> str:
    return matrix_latex(value) if isinstance(value, list) else str(value)
