"""Which records of a file are titles, names, units, data and footnotes."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from symbolic.model import InputError, LimitError

from .cells import Cell, UnstoredFormula, is_blank, is_missing, is_number, text_of
from .columns import Stretch, read_columns
from .misplaced import DECIMAL_COMMAS, with_fields_in_place
from .summaries import SUMMARY, summary_rows
from .table import DataTable, counted, listed, plain, tidy

Record = tuple[int, Sequence[Cell]]
"""A line's number and its cells."""

MAX_COLUMNS = 20_000
_HEAD = 300
_SAMPLE = 20
_CELLS_AT_ONCE = 20_000
_REMARK = re.compile(r"#|```")


@dataclass(frozen=True)
class RowBlock:
    """Consecutive rows of data, column by column."""

    places: Sequence[int]
    columns: Sequence[Stretch]


@dataclass
class TableLayout:
    """The sorting of one file's records into the names, the rows of data, and all else, which is noted."""

    place_word: str
    header: int | None
    """The line of the names, 0 if there is none, or None to find out."""
    wanted: Sequence[str]
    """Names that the user expects, which settle which of several lines is the header."""
    decimal: str | None
    separator: str | None = None
    """None for a spreadsheet."""
    _skipped: dict[str, list[int]] = field(default_factory=dict)

    def table(
        self,
        records: Iterator[Record],
        remainder: Callable[[list[Sequence[Cell]]], Iterable[Record | RowBlock]] | None = None,
    ) -> DataTable:
        """Return the table in these records, with a note for every record that is not blank and not in it.

        Once the first records have shown the layout, `remainder` may deliver the others faster, given sample rows.
        """
        head = list(itertools.islice((record for record in records if _label(record[1])), _HEAD))
        if not head:
            raise InputError("The file is empty. Export the table again.")
        if (width := max(len(cells) for _, cells in head)) > MAX_COLUMNS:
            raise LimitError(f"The table has {width:,} columns; the limit is {MAX_COLUMNS:,}. Save fewer of them.")
        numeric = _numeric_columns(head)
        names, body = self._split(head, numeric)
        sample = [cells for _, cells in body if len(cells) == len(names)][-_SAMPLE:]
        rest = remainder(sample) if remainder else records
        blocks = list(self._blocks(self._data(itertools.chain(body, rest), names, numeric), names))
        places = [place for block in blocks for place in block.places]
        if not places:
            raise InputError("The table has names but no rows. Export it again, or correct --header.")

        def place(row: int) -> str:
            return f"{self.place_word} {places[row]}"

        labels = [tidy(name) or f"column {number}" for number, name in enumerate(names, start=1)]
        stretches = zip(*(block.columns for block in blocks), strict=True)
        # Spreadsheets that write 1.234 for a thousand and more separate their cells with semicolons or tabs.
        points_are_decimal = self.separator in (None, ",", " ")
        columns = read_columns(zip(labels, stretches, strict=True), place, self.decimal, points_are_decimal)
        if any(names):
            columns = with_fields_in_place(columns, names, place, self.separator == ",")
            for index in range(names.index(next(filter(None, names)))):
                columns[index] = replace(columns[index], is_index=True)
        kept = np.ones(len(places), bool)
        for row, what in summary_rows(columns, len(places)).items():
            kept[row] = False
            self._skip(places[row], what)
        notes = [
            f"Left out {self.place_word}{'s' * (len(lines) > 1)} {listed(sorted(lines))}: {what}."
            for what, lines in self._skipped.items()
        ]
        return DataTable([each.at(kept) for each in columns], np.array(places)[kept].tolist(), self.place_word, notes)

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
        names = [text_of(name) for name in head[at][1]]
        # numpy.savetxt writes "# " before the names, and R's write.table gives the row numbers no name.
        if names[0] == "#" and len(names) == width + 1:
            names = names[1:]
        elif len(names) == width - 1 and [cells[0] for _, cells in body[:2]] in (["0", "1"], ["1", "2"]):
            names = ["", *names] if not is_blank(body[0][1][-1]) else names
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
            names = {plain(text_of(cell).removeprefix("#")) for cell in cells} - {""}
            is_full = 2 * sum(not is_missing(cell) for cell in _at(cells, numeric)) > len(numeric)
            is_full &= not (self.separator == " " and not wanted and len(cells) != width)
            if (names & wanted and len(names) > 1) or (index < first and is_full and not _numbers(cells, numeric)):
                ranks.append((bool(names & wanted), -abs(len(names) - width), -index))
        if ranks:
            return -max(ranks)[-1]
        if _counts_columns(head[first:]):
            self._skip(head[first][0], "it numbers the columns, so it is taken for their names")
            return first
        return None

    def _data(
        self, records: Iterable[Record | RowBlock], names: list[str], numeric: list[int]
    ) -> Iterator[Record | RowBlock]:
        """Yield the rows of data. What may be a footnote is held back until it is known whether data follow."""
        held: list[tuple[Record, str]] = []
        labels_of_data: set[str] = set()
        for record in records:
            if not isinstance(record, RowBlock):
                line, cells = record
                if not (label := _label(cells)):
                    continue
                is_short = len(cells) != len(names) or all(map(is_blank, itertools.islice(cells, 1, None)))
                if is_short and _REMARK.match(label):
                    self._skip(line, "a comment")
                    continue
                if label in names and list(map(text_of, cells)) == names:
                    self._skip(line, "the names again")
                    continue
                if SUMMARY.fullmatch(label) and label not in labels_of_data:
                    held.append((record, "a summary of the rows above"))
                    continue
                if (is_short or isinstance(label, UnstoredFormula)) and _is_wording(cells, numeric):
                    held.append((record, "text below the table"))
                    continue
            for earlier, _ in held:
                labels_of_data.add(_label(earlier[1]))
                yield earlier
            held.clear()
            yield record
        for (line, _), what in held:
            self._skip(line, what)

    def _blocks(self, records: Iterable[Record | RowBlock], names: list[str]) -> Iterator[RowBlock]:
        rows: list[Record] = []
        for record in records:
            if rows and (isinstance(record, RowBlock) or len(rows) > _CELLS_AT_ONCE // len(names) + 16):
                yield self._block(rows)
                rows = []
            if isinstance(record, RowBlock):
                yield record
            else:
                rows.append(record if len(record[1]) == len(names) else self._fitted(record, names))
        if rows:
            yield self._block(rows)

    def _block(self, rows: list[Record]) -> RowBlock:
        columns = zip(*(cells for _, cells in rows), strict=True)
        # One long string takes far less room than one for every cell.
        return RowBlock([line for line, _ in rows], list(map("\0".join, columns) if self.separator else columns))

    def _fitted(self, record: Record, names: list[str]) -> Record:
        """Return the record at the table's width. Only empty cells beyond the last name may come and go."""
        line, cells = record
        needed = max((number for number, name in enumerate(names, start=1) if name), default=len(names))
        is_long = not all(map(is_blank, cells[len(names) :]))
        if is_long or (len(cells) < needed and self.separator):
            is_split = is_long and self.separator == "," and not any("." in text_of(cell) for cell in cells)
            raise InputError(
                f"{self.place_word.capitalize()} {line} has {counted(len(cells), 'cell')} where the table has "
                f"{needed} columns, so its values may be shifted: {_shown(cells)}. Put quotes around cells that hold "
                f"the separator, or give --sep or --header.{DECIMAL_COMMAS if is_split else ''}"
            )
        return line, [*cells, *[""] * len(names)][: len(names)]


def _label(cells: Sequence[Cell]) -> str:
    """Return the first cell that is not blank, as text."""
    for cell in cells:
        if label := cell if isinstance(cell, UnstoredFormula) else text_of(cell):
            return label
    return ""


def _shown(cells: Sequence[Cell]) -> str:
    return repr(" | ".join(map(text_of, cells))[:60])


def _at(cells: Sequence[Cell], columns: list[int]) -> list[Cell]:
    return [cells[column] for column in columns if column < len(cells)]


def _numbers(cells: Sequence[Cell], numeric: list[int]) -> int:
    return sum(map(is_number, _at(cells, numeric)))


def _is_wording(cells: Sequence[Cell], numeric: list[int]) -> bool:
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
            f"The table has no rows of numbers; its last row reads {_shown(head[-1][1])}. "
            "If the separator was misjudged, give --sep."
        )
    return numeric


def _counts_columns(records: list[Record]) -> bool:
    """Whether the first record is the 0, 1, 2, ... that pandas writes over unnamed columns, and unlike the rest."""
    first = [text_of(cell) for cell in records[0][1]]
    cells = first[not first[0] :]
    if len(cells) < 2 or cells != [str(number) for number in range(len(cells))]:
        return False
    below = (text_of(cell) for _, row in records[1:] for cell in row[-len(cells) :])
    return len(cells) > 4 or not any(map(str.isdecimal, below))
