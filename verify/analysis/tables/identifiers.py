"""Columns of numbers that measure nothing: row counters, identifiers, and dates written as numbers."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from symbolic.model import Floats

from .table import Column

COUNTER, IDENTIFIER, DATES = "row numbers", "identifiers", "dates, written as numbers"

# These match a column's name as lower-case words.
_IDENTIFIER = re.compile(r"(.* )?(id|uid|uuid|guid|identifier)( .*)?|unnamed 0.*")
_LABEL = re.compile(
    r"(row )?(index|idx)|level 0|row|rownames?|obs|record|serial( num(ber)?)?|case|num(ber)?|\w*nummer"
    r"|(.* )?(no|nr|key|code|#)|\w+(?<!ac|gr|um|qu|lu|ol|ip|al|ov|br|ro|ap|am)(?<![ab])id"
)
_NUMBERED = re.compile(
    r".* num(ber)?|account|acct|customer|client|user|member|employee|student|patient|subject|participant|sample|order"
    r"|invoice|ticket|item|product|sku|ref|reference|phone"
)
_QUANTITY = re.compile(
    r"(.* )?(years?|yr|jahr|age|months?|weeks?|days?|hours?|minutes?|seconds?|time|dose|temp|temperature)( .*)?"
)
_AMOUNT = re.compile(
    r"(.* )?(revenues?|sales|turnover|umsatz|income|profits?|earnings|assets|debt|budget|costs?|prices?|amount|value"
    r"|gross|cap|gdp|population|volume|size|bytes|views|total|count|usd|eur)( .*)?"
)
_UNIT = re.compile(r".+[(\[].+[)\]]")
_DATE = re.compile(r"(.* )?(date|datum|datetime|timestamp)( .*)?")
# Spreadsheet serial numbers, yyyymmdd, and seconds or milliseconds since 1970.
_DATE_RANGES = ((1e4, 8e4), (1.9e7, 2.2e7), (1e8, 5e9), (1e11, 5e12))
_YEARS = (1500, 2200)
_FEWEST_ROWS = 6
_MOSTLY_BY_ONE = 0.75
_SHORT_CODE, _LONG_CODE = 1e3, 1e7
_SIGNIFICANT = 3
_ROWS_TO_SHOW_A_SHAPE = 100


def unmeasured(columns: Sequence[Column], target: Floats) -> dict[str, str]:
    """Return the names of the columns that measure nothing, each with what it holds."""
    numeric = [(each, each.values) for each in columns if each.values is not None and not each.categories]
    kinds = {
        column.name: _kind(column, values, [each for _, each in numeric if each is not values], target)
        for column, values in numeric
    }
    return {name: kind for name, kind in kinds.items() if kind}


def is_named_as_identifier(column: Column) -> bool:
    """Whether the name is one that identifiers have. NO in capitals may be nitric oxide.

    >>> [is_named_as_identifier(Column(name, None)) for name in ("HouseId", "Serial No.", "paid", "No. of rooms")]
    [True, True, False, False]
    """
    words = _words(column.name)
    return column.is_index or (column.name != "NO" and bool(_IDENTIFIER.fullmatch(words) or _LABEL.fullmatch(words)))


def _kind(column: Column, entries: Floats, others: Sequence[Floats], target: Floats) -> str | None:
    values, words = entries[np.isfinite(entries)], _words(column.name)
    if not len(values):
        return None
    if _DATE.fullmatch(words) and any(low < values.min() and values.max() < high for low, high in _DATE_RANGES):
        return DATES
    if (values != values.round()).any() or len(distinct := np.unique(values)) < min(3, max(2, len(values))):
        return None
    is_named = is_named_as_identifier(column)
    if not is_named and (_QUANTITY.fullmatch(words) or _UNIT.fullmatch(column.name)):
        return None
    if _counts_rows(values, distinct, is_named):
        # Nobody squares a row number, and shuffled row numbers predict nothing, unlike ranks.
        is_squared = any(np.array_equal(each, entries**2) for each in others)
        is_rank = np.ptp(np.sign(np.diff(values))) and _predicts(entries, others, target)
        return COUNTER if is_named or not (is_squared or is_rank) else None
    is_distinct = len(distinct) >= 0.8 * len(values)
    are_labels = is_distinct or distinct[0] >= _SHORT_CODE or np.mean(np.diff(values) == 1) >= _MOSTLY_BY_ONE
    if column.is_index or _IDENTIFIER.fullmatch(words) or (is_named and are_labels):
        return IDENTIFIER
    # An order number is an identifier and a Reynolds number is not, which only their effect shows.
    are_codes = is_distinct and not _AMOUNT.fullmatch(words) and _are_long_codes(values) and _are_assigned(distinct)
    is_doubtful = (are_labels and _NUMBERED.fullmatch(words)) or are_codes
    return IDENTIFIER if is_doubtful and not _predicts(entries, others, target) else None


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _counts_rows(values: Floats, distinct: Floats, is_named: bool) -> bool:
    """Whether the numbers run on by one: in any order, or rising with a few rows deleted."""
    low, high, n = distinct[0], distinct[-1], len(values)
    steps = np.diff(values)
    is_run = high - low == n - 1 or ((steps > 0).all() and np.mean(steps == 1) >= _MOSTLY_BY_ONE)
    if len(distinct) < n or low < 0 or not is_run:
        return False
    are_years = _YEARS[0] <= low and high <= _YEARS[1]
    # A short run from 20 or so is more likely a grid of measurements.
    return is_named or (n >= _FEWEST_ROWS and not are_years and (low <= 2 or low >= 100 or n > 100))


def _are_long_codes(values: Floats) -> bool:
    """Whether the numbers are long, nearly all of one length, and not round, as account numbers are."""
    if len(values) < _FEWEST_ROWS or values.min() <= 0 or np.median(values) < _LONG_CODE:
        return False
    lengths = np.log10(values).astype(int)
    return bool(np.bincount(lengths).max() >= 0.8 * len(values) and np.mean(values % 1000 == 0) < 0.5)


def _are_assigned(distinct: Floats) -> bool:
    """Whether rising numbers lie evenly or bunch under a few prefixes. Measurements thin out towards their ends."""
    n, span = len(distinct), distinct[-1] - distinct[0]
    if n * np.median(np.diff(distinct)) < 0.05 * np.ptp(np.quantile(distinct, [0.1, 0.9])):
        return True
    places = (distinct - distinct[0]) / span
    # Even numbers span sqrt(12) standard deviations. Each allowance is passed by about one sample of them in 200.
    has_tails = places.std() * np.sqrt(12) * (1 + 1.2 / np.sqrt(n)) < 1
    is_uneven = np.abs(places - np.linspace(0, 1, n)).max() > 1.7 / np.sqrt(n)
    # A few measurements may look even, but they seldom share their first digits or use every value of a digit.
    block = 10 ** np.ceil(np.log10(span))
    is_block = span < 0.01 * distinct[0] or (span > 0.7 * block and distinct[0] // block == distinct[-1] // block)
    return not (has_tails or is_uneven) and bool(n >= _ROWS_TO_SHOW_A_SHAPE or is_block)


def _predicts(column: Floats, others: Sequence[Floats], target: Floats) -> bool:
    """Whether the column's t statistic beside the others is significant, or the rows are too few to tell."""
    table = np.column_stack([*others, column, target])
    table = table[np.isfinite(table).all(axis=1)]
    freedom = len(table) - len(others) - 2
    if freedom < _FEWEST_ROWS:
        return True
    table -= table.mean(axis=0)
    table /= np.where(spread := np.abs(table).max(axis=0), spread, 1)
    own, wanted = (table[:, -2:] - table[:, :-2] @ np.linalg.lstsq(table[:, :-2], table[:, -2:])[0]).T
    explained, total = (own @ wanted) ** 2, (own @ own) * (wanted @ wanted)
    return bool(freedom * explained >= _SIGNIFICANT**2 * (total - explained))
