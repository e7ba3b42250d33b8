"""Columns of cells as numbers, with the decimal mark that the table itself shows, or else as categories."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from symbolic.model import Floats

from .categories import categories_of, has_few_levels
from .cells import DATE, TWO_READINGS, Cell, UnstoredFormula, is_number, number, text_of
from .table import Column, Rows

Stretch = Floats | Sequence[Cell] | str
"""Some rows of a column: typed numbers, cells of any kind, or cells of text that are joined by NUL to save room."""
Place = Callable[[int], str]
"""Names a row for an error."""

_UNSTORED = "formulas without a stored value; open the file in a spreadsheet program and save it"


@dataclass(frozen=True)
class _Cells:
    """A column's typed numbers, and apart from them its text, which alone is open to interpretation."""

    typed: Floats
    """NaN in the rows of the text."""
    rows: Rows
    texts: Sequence[str]

    @classmethod
    def of(cls, stretches: Iterable[Stretch]) -> _Cells:
        typed, is_text = [], []
        texts: list[str] = []
        for stretch in stretches:
            if isinstance(stretch, np.ndarray):
                numbers, found = stretch, np.zeros(len(stretch), bool)
            elif isinstance(stretch, str):
                texts += (cells := stretch.split("\0"))
                numbers, found = np.full(len(cells), np.nan), np.ones(len(cells), bool)
            else:
                texts += [cell for cell in stretch if isinstance(cell, str)]
                numbers = np.array([math.nan if isinstance(cell, str) else cell for cell in stretch])
                found = np.array([isinstance(cell, str) for cell in stretch], bool)
            typed.append(numbers)
            is_text.append(found)
        return cls(np.concatenate(typed), np.flatnonzero(np.concatenate(is_text)), texts)

    def with_values(self, values: Floats | Sequence[float]) -> Floats:
        merged = self.typed.copy()
        merged[self.rows] = values
        return merged

    def labels(self) -> Sequence[str]:
        if len(self.texts) == len(self.typed):
            return self.texts
        labels = np.array([text_of(value) for value in self.typed.tolist()], dtype=object)
        labels[self.rows] = self.texts
        return list(labels)


@dataclass(frozen=True)
class _Reading:
    """A column under one decimal mark. `bad` are the rows that are no numbers under it."""

    values: Floats
    bad: Sequence[int] = ()
    unit: str = ""


def _bare(texts: Sequence[str], mark: str) -> Floats | None:
    """Return the values if the cells are bare numbers or empty, many times faster than `number` does."""
    text = "\0".join(texts)
    if "_" in text or (mark == "," and "." in text):
        return None
    if texts and (mark == "," or "" in texts):
        texts = [cell or "nan" for cell in text.replace(mark, ".").split("\0")]
    try:
        return np.fromiter(map(float, texts), np.float64, len(texts))
    except ValueError:
        return None


def _careful(cells: _Cells, mark: str) -> _Reading:
    distinct = {cell: number(cell, mark) for cell in set(cells.texts)}
    found = [distinct[cell] for cell in cells.texts]
    units = Counter(entry[1] for entry in found if entry and not math.isnan(entry[0]))
    # A typed 0.12 beside "12%" is on another scale.
    unit = max(units, key=units.__getitem__, default="") if np.isnan(cells.typed).all() else ""
    bad = [at for at, entry in enumerate(found) if not entry or (entry[1] != unit and not math.isnan(entry[0]))]
    return _Reading(
        cells.with_values([entry[0] if entry else math.nan for entry in found]), cells.rows[bad].tolist(), unit
    )


def _readings(cells: _Cells, marks: str) -> dict[str, _Reading]:
    """Return the column under each decimal mark that leaves the fewest bad cells."""
    for mark in marks:
        values = _bare(cells.texts, mark)
        if values is not None and not all(TWO_READINGS.fullmatch(cell) for cell in cells.texts if mark in cell):
            return {mark: _Reading(cells.with_values(values))}
        if values is not None and mark not in "".join(cells.texts):
            return dict.fromkeys(marks, _Reading(cells.with_values(values)))
    readings = {mark: _careful(cells, mark) for mark in marks}
    fewest = min(len(reading.bad) for reading in readings.values())
    return {mark: reading for mark, reading in readings.items() if len(reading.bad) == fewest}


def _column(name: str, cells: _Cells, reading: _Reading, place: Place) -> Column:
    values, bad = reading.values, reading.bad
    good = int(np.count_nonzero(~np.isnan(values)))
    if not good and not bad:
        return Column(name, None, "empty")
    faulty = [*bad, *np.flatnonzero(np.isinf(values))]
    if not faulty:
        return Column(name, values, note=f"Read {name!r} without its {reading.unit} sign." if reading.unit else "")
    labels = cells.labels()
    if formulas := [row for row in bad if isinstance(labels[row], UnstoredFormula)]:
        fault = f"Column {name!r} has, from {place(formulas[0])} on, {_UNSTORED}."
        return Column(name, values, fault=fault) if good else Column(name, None, _UNSTORED)
    words = [labels[row].strip() for row in bad[:20] if not is_number(labels[row])]
    if words and len(bad) > min(good, max(3, good // 4)):
        if all(map(DATE.match, words)):
            return Column(name, None, "dates")
        categories = categories_of(labels)
        why = f"numbers mixed with text such as {words[0][:20]!r}" if good else "text"
        numbers = np.flatnonzero(~np.isnan(values)).tolist() if good <= max(1, len(bad) // 20) else []
        return Column(name, None, "" if has_few_levels(categories) else why, categories=categories, odd_rows=numbers)
    cell, others = labels[faulty[0]].strip()[:40], len(faulty) - 1
    why = "is written unlike the other numbers" if bad and is_number(cell) else "is not a finite number"
    fault = (
        f"Column {name!r}, {place(faulty[0])}: {cell!r} {why}{f' (and {others:,} more)' if others else ''}. "
        "Correct the cell, empty it to leave the row out, or choose other columns with --features."
    )
    return Column(name, values, fault=fault, odd_rows=bad)


def _in_doubt(column: Column, cell: str, place: str) -> Column:
    point, comma = (number(cell, mark) for mark in ".,")
    assert point
    assert comma
    fault = (
        f"Column {column.name!r}, {place}: {cell.strip()!r} may mean {point[0]:g} or {comma[0]:g}, and "
        "the table does not show which. Give --decimal . for the first or --decimal , for the second."
    )
    return replace(column, fault=column.fault or fault)


def read_columns(
    named: Iterable[tuple[str, Iterable[Stretch]]],
    place: Place,
    decimal: str | None = None,
    points_are_decimal: bool = True,
) -> list[Column]:
    """Return each column as numbers if it holds numbers, and as categories if it holds labels.

    A column in which every number has two readings follows the other columns. If those show nothing, it is at
    fault, unless its mark is a point and the format is one in which points are decimal.
    """
    columns: list[Column] = []
    doubts: dict[int, dict[str, Column]] = {}
    shown: set[str] = set()
    for name, stretches in named:
        cells = _Cells.of(stretches)
        readings = _readings(cells, decimal or ".,")
        column = _column(name, cells, next(iter(readings.values())), place)
        if column.values is not None and len(readings) == 1:
            shown.update(readings)
        elif column.values is not None and len(rows := _differing_rows(readings)):
            doubts[len(columns)] = {mark: _column(name, cells, each, place) for mark, each in readings.items()}
            cell = cells.labels()[rows[0]]
            if not (points_are_decimal and "." in cell):
                column = _in_doubt(column, cell, place(rows[0]))
        columns.append(column)
    if len(shown) == 1:
        [mark] = shown
        for index, options in doubts.items():
            columns[index] = options[mark]
    return columns


def _differing_rows(readings: dict[str, _Reading]) -> Rows:
    with np.errstate(invalid="ignore"):
        return np.flatnonzero(abs(readings["."].values - readings[","].values) > 0)
