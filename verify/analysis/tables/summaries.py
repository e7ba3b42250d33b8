"""Rows that hold the sums or the means of other rows."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from symbolic.model import Floats

from .table import Column, Rows

SUMMARY = re.compile(r"(grand |sub-?)?(totals?|sum|summe|gesamt|totaal|average|mean)( \(.*\))?\s*:?", re.IGNORECASE)
_SUBTOTAL = re.compile(rf"{SUMMARY.pattern}|.* (sub-?)?total|(sub-?)?total .*|zwischensumme.*", re.IGNORECASE)
_ROUNDING = 2e-3


def summary_rows(columns: Sequence[Column], n: int) -> dict[int, str]:
    """Return the rows that summarise others, each with what it is. A label such as "Total" alone proves nothing."""
    numbers = [column.values for column in columns if column.values is not None and not column.unfit]
    if not numbers or any(column.fault for column in columns):
        return {}
    is_labelled = np.zeros(n, bool)
    for labels in filter(None, (column.categories for column in columns)):
        is_labelled |= np.isin(labels.codes, [i for i, level in enumerate(labels.levels) if _SUBTOTAL.fullmatch(level)])
    rows = np.flatnonzero(is_labelled)
    if len(rows) and _are_subtotals(np.column_stack(numbers), rows):
        return dict.fromkeys(rows.tolist(), "summaries of the rows above")
    are_sums = (each[-1] != 0 and abs(np.nansum(each[:-1]) - each[-1]) <= 1e-9 * abs(each[-1]) for each in numbers)
    return {n - 1: "the sums of the columns"} if len(numbers) > 1 and n > 5 and all(are_sums) else {}


def _are_subtotals(numbers: Floats, rows: Rows) -> bool:
    """Whether most numbers in each of these rows are the sums or means of the group above, or of all groups."""
    data = np.delete(numbers, rows, axis=0)
    ends = rows - np.arange(len(rows))
    for row, end in zip(numbers[rows], ends, strict=True):
        groups = data[ends[ends < end].max(initial=0) : end], data[:end]
        if not any(2 * _matches(row, group) > np.sum(~np.isnan(row)) for group in groups):
            return False
    return True


def _matches(row: Floats, group: Floats) -> int:
    sums, counts = np.nansum(group, axis=0), np.sum(~np.isnan(group), axis=0)
    is_close = np.isclose(row, [sums, sums / np.maximum(counts, 1)], rtol=_ROUNDING, atol=0)
    return int(np.sum(is_close.any(axis=0) & (counts > 0)))
