"""Which records of a file are titles, names, units, data and footnotes."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from symbolic.model import InputError, LimitError

from .cells import is_missing, is_number, read_columns
from .table import Column, DataTable, counted, listed, plain, tidy

Record = tuple[int, list[str]]
"""A line's number and its cells."""

MAX_COLUMNS = 20_000
_HEAD = 300
_CELLS_AT_ONCE = 20_000
_REMARK = re.compile(r"\s*(#|```)")
_SUMMARY = re.compile(r"(grand |sub-?)?(totals?|sum|summe|gesamt|totaal|average|mean)( \(.*\))?\s*:?", re.IGNORECASE)
_DATE_NAME = re.compile(r"(\b|_)(date|datum|datetime|timestamp)(\b|_)", re.IGNORECASE)
# Spreadsheet serial numbers, yyyymmdd, and seconds or milliseconds since 1970.
_DATE_RANGES = ((1e4, 8e4), (1.9e7, 2.2e7), (1e8, 5e9), (1e11, 5e12))


@dataclass
class Layout:
    """The reading of one file. `header` is the line of the names, 0 if there is none, or None to find out."""

    place_word: str
    header: int | None
    wanted: Sequence[str]
    """Names that the user expects, which settle which of several lines is the header."""
    decimal: str | None
    points_are_decimal: bool = True
    spaced: bool = False
    """Whether spaces separate the cells, so that a title has cells too."""
    _skipped: dict[str, list[int]] = field(default_factory=dict)

    def table(self, records: Iterable[Record]) -> DataTable:
        """Return the table in these records, with a note for every record that is not blank and not in it."""
        filled = (record for record in records if any(map(str.strip, record[1])))
        head = list(itertools.islice(filled, _HEAD))
        if not head:
            raise InputError("The file is empty. Export the table again.")
        if (width := max(len(cells) for _, cells in head)) > MAX_COLUMNS:
            raise LimitError(f"The table has {width:,} columns; the limit is {MAX_COLUMNS:,}. Save fewer of them.")
        numeric = _numeric_columns(head)
        names, body = self._split(head, numeric)
        places, texts = _transposed(self._fitted(self._data(itertools.chain(body, filled), names, numeric), names))
        if not places:
            raise InputError("The table has names but no rows. Export it again, or correct --header.")
        labels = [tidy(name) or f"column {number}" for number, name in enumerate(names, start=1)]
        columns = read_columns(
            ((label, "\0".join(parts).split("\0")) for label, parts in zip(labels, texts, strict=True)),
            lambda row: f"{self.place_word} {places[row]}",
            self.decimal,
            self.points_are_decimal,
        )
        if any(names):
            columns = [self._judged(column, name, places) for column, name in zip(columns, names, strict=True)]
        if _ends_with_sums(columns):
            self._skip(places.pop(), "the sums of the columns")
            columns = [replace(each, values=None if each.values is None else each.values[:-1]) for each in columns]
        notes = [
            f"Left out {self.place_word}{'s' * (len(lines) > 1)} {listed(lines)}: {what}."
            for what, lines in self._skipped.items()
        ]
        return DataTable(columns, places, self.place_word, notes)

    def _skip(self, line: int, what: str) -> None:
        self._skipped.setdefault(what, []).append(line)

    def _split(self, head: list[Record], numeric: list[int]) -> tuple[list[str], list[Record]]:
        """Return the names, empty where there are none, and the records from the first row of data on."""
        first = next((i for i, (_, cells) in enumerate(head) if 2 * _numbers(cells, numeric) > len(numeric)), 0)
        at = self._header_index(head, first, numeric)
        start = 0 if at is None else at + 1
        while start < first and _is_wording(head[start][1], numeric):
            start += 1
        for index, (line, _) in enumerate(head[:start]):
            if index != at:
                self._skip(line, "text under the names" if at is not None and index > at else "text above the table")
        body = head[start:]
        width = Counter(len(cells) for _, cells in body).most_common(1)[0][0] if body else 0
        if at is None:
            return [""] * width, body
        names = [name.strip() for name in head[at][1]]
        # numpy.savetxt writes "# " before the names, and R's write.table gives the row numbers no name.
        if names[0] == "#" and len(names) == width + 1:
            names = names[1:]
        elif len(names) == width - 1 and [cells[0] for _, cells in body[:2]] in (["0", "1"], ["1", "2"]):
            names = ["", *names] if body[0][1][-1].strip() else names
        return [names[0].removeprefix("# "), *names[1:]], body

    def _header_index(self, head: list[Record], first: int, numeric: list[int]) -> int | None:
        if self.header == 0:
            return None
        if self.header is not None:
            lines = [line for line, _ in head]
            if self.header not in lines:
                raise InputError(f"--header {self.header} is not among the first {_HEAD} filled {self.place_word}s.")
            return lines.index(self.header)
        width = len(head[first][1])
        wanted = {plain(name) for name in self.wanted if not (name.isdecimal() and int(name) <= width)}
        ranks = []
        for index, (_, cells) in enumerate(head[: first + 1]):
            names = {plain(cell.removeprefix("#")) for cell in cells} - {""}
            is_full = 2 * sum(not is_missing(cell) for cell in _at(cells, numeric)) > len(numeric)
            is_full &= not (self.spaced and not wanted and len(cells) != width)
            if (names & wanted and len(names) > 1) or (index < first and is_full and not _numbers(cells, numeric)):
                ranks.append((bool(names & wanted), -abs(len(names) - width), -index))
        if ranks:
            return -max(ranks)[-1]
        if _counts_columns(head[first:]):
            self._skip(head[first][0], "it numbers the columns, so it is taken for their names")
            return first
        return None

    def _data(self, records: Iterable[Record], names: list[str], numeric: list[int]) -> Iterator[Record]:
        """Yield the rows of data. What may be a footnote is held back until it is known whether data follow."""
        held: list[tuple[Record, str]] = []
        for record in records:
            line, cells = record
            label = cells[0].strip() or next(cell.strip() for cell in cells if cell.strip())
            if _REMARK.match(label) and (len(cells) != len(names) or not any(cells[1:])):
                self._skip(line, "a comment")
            elif cells == names:
                self._skip(line, "the names again")
            elif _SUMMARY.fullmatch(label):
                held.append((record, "a summary of the rows above"))
            elif (len(cells) != len(names) or not any(cells[1:])) and _is_wording(cells, numeric):
                held.append((record, "text below the table"))
            else:
                yield from (earlier for earlier, _ in held)
                held.clear()
                yield record
        for (line, _), what in held:
            self._skip(line, what)

    def _fitted(self, records: Iterable[Record], names: list[str]) -> Iterator[Record]:
        """Yield the records at the table's width. Only empty cells beyond the last name may come and go."""
        width = len(names)
        needed = max((number for number, name in enumerate(names, start=1) if name), default=width)
        for line, cells in records:
            if len(cells) != width:
                if len(cells) < needed or any(map(str.strip, cells[width:])):
                    raise InputError(
                        f"{self.place_word.capitalize()} {line} has {counted(len(cells), 'cell')} where the table has "
                        f"{needed} columns, so its values may be shifted: {' | '.join(cells)[:60]!r}. Put quotes "
                        "around cells that hold the separator, or give --sep or --header."
                    )
                cells = (cells + [""] * width)[:width]
            yield line, cells

    def _judged(self, column: Column, name: str, places: list[int]) -> Column:
        """Mark the numbers that are no measurements: row labels, dates, and cells that slid past the last name."""
        if column.values is None or column.fault:
            return column
        present = ~np.isnan(column.values)
        values = column.values[present]
        if not name and 2 * len(values) < len(places):
            raise InputError(
                f"{self.place_word.capitalize()} {places[present.argmax()]} has a number in {column.name}, which has "
                "no name and is mostly empty, so its values may be shifted. Correct it, or name the column."
            )
        if name.lower() in ("", "unnamed: 0", "id") and np.array_equal(np.sort(values), np.unique(values.round())):
            return replace(column, unfit="row numbers")
        if _DATE_NAME.search(name) and any(low < values.min() and values.max() < high for low, high in _DATE_RANGES):
            return replace(column, unfit="dates, written as numbers")
        return column


def _at(cells: list[str], columns: list[int]) -> list[str]:
    return [cells[column] for column in columns if column < len(cells)]


def _numbers(cells: list[str], numeric: list[int]) -> int:
    return sum(map(is_number, _at(cells, numeric)))


def _is_wording(cells: list[str], numeric: list[int]) -> bool:
    """Whether a record has words, and no number where the table has numbers."""
    return not _numbers(cells, numeric) and not all(map(is_missing, cells))


def _numeric_columns(head: list[Record]) -> list[int]:
    """Return the columns that mostly hold numbers, going by the last records that have any."""
    with_numbers = (cells for _, cells in reversed(head) if any(map(is_number, cells)))
    rows = list(itertools.islice(with_numbers, 15))
    columns = itertools.zip_longest(*rows, fillvalue="text")
    numeric = [
        index
        for index, cells in enumerate(columns)
        if 2 * sum(map(is_number, cells)) >= max(1, sum(not is_missing(cell) for cell in cells))
    ]
    if not numeric:
        raise InputError(
            f"The table has no rows of numbers; its last row reads {' | '.join(head[-1][1])[:60]!r}. "
            "If the separator was misjudged, give --sep."
        )
    return numeric


def _counts_columns(records: list[Record]) -> bool:
    """Whether the first record is the 0, 1, 2, ... that pandas writes over unnamed columns, and unlike the rest."""
    cells = records[0][1][not records[0][1][0] :]
    if len(cells) < 2 or cells != [str(number) for number in range(len(cells))]:
        return False
    return len(cells) > 4 or not any(cell.isdecimal() for _, row in records[1:] for cell in row[-len(cells) :])


def _ends_with_sums(columns: Sequence[Column]) -> bool:
    numbers = [column.values for column in columns if column.values is not None and not column.unfit]
    if len(numbers) < 2 or len(numbers[0]) < 6 or any(column.fault for column in columns):
        return False
    return all(each[-1] != 0 and abs(np.nansum(each[:-1]) - each[-1]) <= 1e-9 * abs(each[-1]) for each in numbers)


def _transposed(records: Iterator[Record]) -> tuple[list[int], list[list[str]]]:
    """Return the lines, and each column as a few long strings, which take far less room than one for every cell."""
    places: list[int] = []
    blocks = []
    for first in records:
        lines, rows = zip(first, *itertools.islice(records, _CELLS_AT_ONCE // len(first[1]) + 16), strict=True)
        places += lines
        blocks.append(["\0".join(cells) for cells in zip(*rows, strict=True)])
    return places, [list(parts) for parts in zip(*blocks, strict=True)]
