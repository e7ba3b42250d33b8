"""Columns of labels, and the indicators (dummy variables) that stand for them in a design."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from symbolic.model import Floats

from .cells import is_missing
from .table import Categories, tidy

FEW_LEVELS = 20
NO_LABEL = "(missing)"
_RARE_GAPS = 1 / 20
# Among numbers these mark a gap, but among labels they are an answer.
_ANSWERS = {"none", "-", "–", "—"}
_YES_OR_NO = {
    **dict.fromkeys(("no", "n", "false", "nein", "non", "nee"), "no"),
    **dict.fromkeys(("yes", "y", "true", "ja", "oui", "si", "sí"), "yes"),
}


def categories_of(labels: Sequence[str]) -> Categories:
    """Return the labels as sorted levels. Letter case, spacing and a full stop make no level of their own.

    >>> categories_of(["b", "A", "B ", "b"])
    Categories(levels=['A', 'b'], codes=array([1, 0, 1, 1]))
    """
    keys = {label: _key(label) for label, _ in Counter(labels).most_common() if not _is_gap(label)}
    if _YES_OR_NO.keys() >= set(keys.values()):
        keys = {label: _YES_OR_NO[key] for label, key in keys.items()}
    commonest = {key: label for label, key in reversed(keys.items())}
    code = {key: index for index, key in enumerate(sorted(commonest))}
    codes = np.array([code[keys[label]] if label in keys else -1 for label in labels], dtype=np.intp)
    return with_gaps_as_level(Categories([tidy(commonest[key]) for key in code], codes))


def _key(label: str) -> str:
    return unicodedata.normalize("NFKC", tidy(label)).casefold().removesuffix(".")


def _is_gap(label: str) -> bool:
    return is_missing(label) and _key(label) not in _ANSWERS


def with_gaps_as_level(categories: Categories) -> Categories:
    """Give frequent gaps a level: they mean something, such as "no garage", and would cost too many rows."""
    levels, codes = categories.levels, categories.codes
    if np.mean(codes < 0) <= _RARE_GAPS:
        return categories
    if len(levels) == 1:
        return Categories([NO_LABEL, *levels], codes + 1)
    return Categories([*levels, NO_LABEL], np.where(codes < 0, len(levels), codes))


def has_few_levels(categories: Categories) -> bool:
    """Whether the labels sort the rows into groups, unlike names and free text."""
    return len(categories.levels) <= max(min(FEW_LEVELS, len(categories.codes) // 2), 2 * is_yes_or_no(categories))


def is_yes_or_no(categories: Categories) -> bool:
    return len(categories.levels) == 2 and set(_answers(categories.levels)) == {"no", "yes"}


def _answers(levels: Sequence[str]) -> list[str | None]:
    return [_YES_OR_NO.get(_key(level)) for level in levels]


def in_use(categories: Categories) -> Categories:
    """Return the categories of rows that all have a label, without the levels that no row has. No precedes yes."""
    used, codes = np.unique(categories.codes, return_inverse=True)
    levels = [categories.levels[index] for index in used]
    if _answers(levels) == ["yes", "no"]:
        return Categories(levels[::-1], 1 - codes)
    return Categories(levels, codes)


def indicators(name: str, categories: Categories, *, baseline: bool) -> dict[str, Floats]:
    """Return a column of 0 and 1 for each level, but none for the first if an intercept stands for it.

    >>> indicators("town", categories_of(["Oslo", "Bern", "Oslo"]), baseline=True)
    {'town=Oslo': array([1., 0., 1.])}
    """
    if is_yes_or_no(categories):
        return {name: categories.codes.astype(float)}
    levels = list(enumerate(categories.levels))[baseline:]
    return {f"{name}={level}": (categories.codes == code).astype(float) for code, level in levels}
