"""The variables of an instance and their values, in LaTeX."""

from __future__ import annotations

import re
from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from reports import Math, Text, joined, matrix_latex
from verify.checker.evaluation.instance import LONGEST_LIST, Written, diagonal_pattern, repetitions, row_blocks
from verify.checker.language.domains import START_FACTOR

_LONGEST_IN_A_CAPTION = 9
_NAMES = {"beta_star": r"\beta^*", "beta0": r"\beta_0", START_FACTOR: r"\mathrm{Cov}(\beta_0) = LL^\top,\ L"}
_GREEK = ("alpha", "beta", "gamma", "delta", "epsilon", "eta", "theta", "lambda", "mu", "rho", "sigma", "tau")


def rounded(value: Written) -> Written:
    """Return a variable with its long fractions as decimals, for a caption. A witness is never rounded."""
    if isinstance(value, list):
        return [rounded(part) for part in value]
    return f"≈{float(Fraction(value)):.4g}" if len(str(value)) > _LONGEST_IN_A_CAPTION else value


def instance_text(values: Mapping[str, Written]) -> Text:
    """Return values of variables as a running list."""
    return joined(Math(f"{variable_latex(name)} = {value_latex(value)}") for name, value in values.items())


def variable_latex(name: str) -> str:
    """Return the name of a variable of a claim."""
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


def value_latex(value: Written) -> str:
    """Return a value within a line: commas stand between entries, and semicolons between rows."""
    if not isinstance(value, list):
        return _entry(value)
    if pattern := diagonal_pattern(value):
        return _patterned(value, *pattern)
    if len(blocks := row_blocks(value)) > 1:
        return r" \text{ above } ".join(map(value_latex, blocks))
    if len(value) == 1:
        return (
            value_latex(value[0]) if not isinstance(value[0], list) or len(value[0]) == 1 else f"[{_listed(value[0])}]"
        )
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


def displayed_latex(value: Written) -> str:
    """Return a value for a line of its own. An array of one entry is that number."""
    if not isinstance(value, list) or np.size(np.array(value)) == 1:
        return value_latex(value)
    is_compact = diagonal_pattern(value) or any(
        isinstance(one, list) and len(one) > LONGEST_LIST for one in (value, value[0])
    )
    return value_latex(value) if is_compact else matrix_latex(np.vectorize(_entry)(value).tolist())
