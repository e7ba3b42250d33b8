"""Rows whose fields have slid into other columns, although their number is right."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from symbolic.model import InputError

from .categories import NO_LABEL
from .columns import Place
from .table import Column

DECIMAL_COMMAS = " If decimal commas were split into fields, export the table again with semicolons between them."


def with_fields_in_place(columns: list[Column], names: Sequence[str], place: Place, has_commas: bool) -> list[Column]:
    """Refuse a table with misplaced fields, whichever columns are wanted. Mark unnamed notes beside it as unfit."""
    last = max(index for index, name in enumerate(names) if name)
    _check_swaps(columns[: last + 1], place)
    numbers = [column.values for column in columns if column.values is not None]
    may_be_split = has_commas and not any((values > np.floor(values)).any() for values in numbers)
    checked = list(columns)
    for index, (column, name) in enumerate(zip(columns, names, strict=True)):
        if name or (filled := column.filled) is None:
            continue
        if column.categories and NO_LABEL in column.categories.levels:
            filled = column.categories.codes != column.categories.levels.index(NO_LABEL)
        is_sparse = 2 * filled.sum() < len(filled)
        if index > last + 1 and columns[last + 1].filled is None:
            is_misplaced = False
        elif column.categories:
            labels = columns[last].categories
            is_misplaced = index == last + 1 and labels is not None and bool(filled[list(columns[last].odd_rows)].any())
        else:
            is_misplaced = is_sparse or (index > last and (may_be_split or not filled.all()))
        if is_misplaced:
            raise InputError(
                f"{place(int(filled.argmax())).capitalize()} has {'text' if column.categories else 'a number'} in "
                f"{column.name}, which has no name, so its values may be shifted. Correct it, or name the column."
                f"{DECIMAL_COMMAS if may_be_split else ''}"
            )
        if is_sparse:
            checked[index] = replace(column, unfit="no name, and mostly empty")
    return checked


def _check_swaps(columns: Sequence[Column], place: Place) -> None:
    """A number among labels is misplaced if its row has text among numbers too, or ends early."""
    text_among_numbers = {row: each for each in columns if each.values is not None for row in each.odd_rows}
    last = columns[-1].filled
    for column in columns:
        for row in column.odd_rows if column.values is None else ():
            if row in text_among_numbers:
                other = f"text in {text_among_numbers[row].name!r}"
            elif not column.unfit and last is not None and not last[row] and np.sum(~last) <= len(column.odd_rows):
                other = f"nothing in {columns[-1].name!r}"
            else:
                continue
            raise InputError(
                f"{place(row).capitalize()} has a number in {column.name!r} and {other}, so its values may be "
                "shifted. Put each value under its name, or delete the row."
            )
