"""What one cell holds: a number under some decimal mark, a missing value, a date or other text."""

from __future__ import annotations

import math
import re


class UnstoredFormula(str):
    """The text of a spreadsheet formula whose value the file does not hold."""


Cell = str | float
"""Text, or a number that the file's format or a library has already typed."""

MISSING = frozenset({"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "null", "none", "?", "-", "–", "—", "."})
_TRUTH = {"true": 1.0, "false": 0.0}
_INFINITE = re.compile(r"[-+]?(inf|infinity|∞)")
DATE = re.compile(
    r"\d{1,4}([-/.])\d\d?\1\d{1,4}|\d\d?:\d\d|(19|20)\d\d[-/][01]\d$"
    r"|\d\d?\.?[ -][A-Za-z]{3,9}[ -]\d\d|([A-Za-z]{3,9},? )?[A-Za-z]{3,9}\.? \d\d?, \d{4}"
)
_GROUPED = r"[1-9]\d{0,2}(?:[%s '’\u00a0\u202f\u2009]\d{3})+"
_DIGITS = {
    mark: re.compile(rf"(?:(?:\d+|{_GROUPED % other})(?:[{mark}]\d+|\.?)|[{mark}]\d+)(?:(?:e[-+]?|d[-+])\d+)?")
    for mark, other in (".,", ",.")
}
_DECORATED = re.compile(
    r"(?P<open>\()?(?P<sign>[-+−–])?(?P<before>[$€£¥₹₩])?\s?(?P<inner>[-−])?(?P<digits>[\d.,].*?)"
    r"(?P<trailing>-)?\s?(?P<after>[$€£¥₹₩%])?(?(open)\))"
)
# What "1.234" and "1,234" have in common: either mark may separate thousands.
TWO_READINGS = re.compile(r"\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*")


def number(cell: str, mark: str) -> tuple[float, str] | None:
    """Return a cell's value (NaN if missing) and its unit under this decimal mark, or None if it is no number.

    >>> number("1.234,5 €", ","), number("(12)", "."), number("1,5", ".")
    ((1234.5, '€'), (-12.0, ''), None)
    """
    text = cell.strip().lower()
    if text in MISSING:
        return math.nan, ""
    if text in _TRUTH or _INFINITE.fullmatch(text):
        return _TRUTH.get(text, math.inf), ""
    parts = _DECORATED.fullmatch(text) if len(text) < 400 else None
    if not parts or not _DIGITS[mark].fullmatch(parts["digits"]):
        return None
    signs = [sign for sign in parts.group("open", "sign", "inner", "trailing") if sign]
    if len(signs) > 1:
        return None
    value = float(re.sub(rf"[^\d{mark}e+-]", "", parts["digits"].replace("d", "e")).replace(",", "."))
    return -value if signs and signs != ["+"] else value, parts["before"] or parts["after"] or ""


def is_blank(cell: Cell) -> bool:
    return isinstance(cell, str) and not cell.strip()


def is_missing(cell: Cell) -> bool:
    return cell.strip().lower() in MISSING if isinstance(cell, str) else math.isnan(cell)


def is_number(cell: Cell) -> bool:
    """Whether the cell holds a number under either decimal mark."""
    return not is_missing(cell) and (isinstance(cell, float) or any(number(cell, mark) for mark in ".,"))


def text_of(cell: Cell) -> str:
    """Return a cell as a name or a label."""
    return cell.strip() if isinstance(cell, str) else repr(cell).removesuffix(".0")
