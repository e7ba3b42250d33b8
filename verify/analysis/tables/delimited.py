"""CSV and its relatives as records: the separator, quoted cells, and long stretches of plain rows at once."""

from __future__ import annotations

import csv
import itertools
import re
from collections.abc import Iterator, Sequence

import clevercsv
import numpy as np

from symbolic.model import InputError

from .cells import TWO_READINGS, Cell, is_missing, is_number, text_of
from .columns import Stretch
from .layout import Record, RowBlock
from .table import listed

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_BARE_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_CELLS_AT_ONCE = 50_000
_FOOTER_LINES = 50


class DelimitedText:
    """The lines of a text file, with their separator and a position that moves on as they are read."""

    def __init__(self, text: str, sep: str | None, decimal: str | None) -> None:
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        if "\0" in text:
            text = text.replace("\0", "")
        self._lines, self._position = text.split("\n"), 0
        self._has_quotes, self._decimal = '"' in text, decimal
        declared = _blank_preamble(self._lines)
        self.separator = _SEPARATOR_NAMES.get(sep, sep) if sep else declared or _separator(self._lines)
        if len(self.separator) != 1 or self.separator in '"\r\n':
            raise InputError(f"--sep must be one character, or one of {listed(list(_SEPARATOR_NAMES))}; got {sep!r}.")

    def records(self) -> Iterator[Record]:
        """Yield the records from the present position on."""
        separator, start = self.separator, self._position
        try:
            for cells in csv.reader(self._unread(), delimiter=separator, skipinitialspace=True, strict=True):
                if self._position > start + 1 and any(cell.count(separator) >= len(cells) - 1 > 0 for cell in cells):
                    _check_no_rows_inside(self._lines[start : self._position], separator, len(cells))
                yield start + 1, cells
                start = self._position
        except csv.Error as error:
            raise InputError(
                f"Line {start + 1} has a quotation mark that is not closed properly, so rows could be lost ({error}). "
                'Close it, or write a mark inside a cell as "".'
            ) from None

    def remainder(self, sample: Sequence[Sequence[Cell]]) -> Iterator[Record | RowBlock]:
        """Yield all that is unread. Stretches of rows like those of the sample come typed by NumPy, in blocks."""
        columns = [[text_of(cell) for cell in cells if not is_missing(cell)] for cells in zip(*sample, strict=True)]
        is_bare = [bool(cells) and all(map(_BARE_NUMBER.fullmatch, cells)) for cells in columns]
        numbers = itertools.chain.from_iterable(itertools.compress(columns, is_bare))
        shows_point = any("." in cell and not TWO_READINGS.fullmatch(cell) for cell in numbers)
        is_point = self._decimal == "." or (self._decimal is None and shows_point)
        size = _CELLS_AT_ONCE // max(1, len(columns)) + 16
        while any(is_bare) and (end := min(self._position + size, len(self._lines) - _FOOTER_LINES)) > self._position:
            lines = self._lines[self._position : end]
            if (is_point or "." not in "".join(lines)) and (typed := self._typed(lines, is_bare)):
                yield RowBlock(range(self._position + 1, end + 1), typed)
                self._position = end
            else:
                yield from itertools.islice(self.records(), len(lines))
        yield from self.records()

    def _unread(self) -> Iterator[str]:
        while self._position < len(self._lines):
            line = self._lines[self._position]
            self._position += 1
            yield (line.replace("\t", " ").strip() if self.separator == " " else line) + "\n"

    def _typed(self, lines: list[str], is_bare: list[bool]) -> list[Stretch] | None:
        """Return the columns of lines that are one row of data each, with numbers where expected, or else None."""
        sep = self.separator
        quoted = [line for line in lines if '"' in line] if self._has_quotes else []
        if not lines[0].strip() or any(line.count('"') % 2 or (sep != " " and f'{sep} "' in line) for line in quoted):
            return None
        fields = np.dtype([("", float if bare else object) for bare in is_bare])
        rows = _loaded(lines, sep, fields)
        if rows is None and not quoted and sep != " ":
            rows = _loaded(_with_nan_in_gaps(lines, sep), sep, fields)
        if rows is None or len(rows) != len(lines):
            return None
        columns = [rows[name] for name in fields.names or ()]
        # A row without any number may be blank or a comment.
        gaps = np.flatnonzero(np.isnan(columns[is_bare.index(True)]))
        if len(gaps) and np.isnan([each[gaps] for each in itertools.compress(columns, is_bare)]).all(axis=0).any():
            return None
        return [each.copy() if bare else "\0".join(each) for each, bare in zip(columns, is_bare, strict=True)]


def _loaded(lines: list[str], separator: str, fields: np.dtype[np.void]) -> np.typing.NDArray[np.void] | None:
    try:
        return np.loadtxt(lines, fields, comments=None, delimiter=separator.strip(" ") or None, quotechar='"', ndmin=1)
    except ValueError:
        return None


def _with_nan_in_gaps(lines: list[str], sep: str) -> list[str]:
    text = sep + f"{sep}\n{sep}".join(lines) + sep
    # Twice each, as neighbouring gaps share a separator.
    for gap in ("", "", "NA", "NA"):
        text = text.replace(f"{sep}{gap}{sep}", f"{sep}nan{sep}")
    return text[1:-1].split(f"{sep}\n{sep}")


def _blank_preamble(lines: list[str]) -> str | None:
    """Blank what Excel and NIST put above a table, so that lines keep their numbers. Return the separator it states."""
    if lines and (stated := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):
        lines[0] = ""
        return stated[1]
    labels = [index for index, line in enumerate(lines[:100]) if line.startswith("Data:")]
    if labels and lines[0].startswith("NIST/ITL StRD"):
        lines[: labels[-1] + 1] = [""] * labels[-1] + [lines[labels[-1]].removeprefix("Data:")]
        return " "
    return None


def _separator(lines: list[str]) -> str:
    # The end of a file has no titles.
    sample = [line[:2000] for line in lines[-200:] if line.strip() and not line.startswith("#")][-30:]
    dialect = clevercsv.Detector().detect("\n".join(sample), delimiters=",;\t|")
    if not dialect or not dialect.delimiter:
        return " "
    # CleverCSV does not know runs of spaces, and takes decimal commas or a lone tab between them for separators.
    last = sample[len(sample) // 2 :]
    found, spaced = _in_numbers(last, dialect.delimiter), _in_numbers([line.replace("\t", " ") for line in last], " ")
    if dialect.delimiter == "\t" and found and not all(re.search(r"\d  +[-+.]?\d", line) for line in last):
        return "\t"
    return " " if spaced > found else dialect.delimiter


def _in_numbers(lines: list[str], separator: str) -> int:
    """Return how many characters stand in numbers, if the lines are split at this separator."""
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return sum(len(cell) for cells in rows if len(cells) > 1 for cell in cells if is_number(cell))


def _check_no_rows_inside(lines: list[str], separator: str, width: int) -> None:
    """Two stray quotation marks make one valid cell of all the rows between them."""
    if all(line.count(separator) == width - 1 for line in lines):
        raise csv.Error(f"one cell spans {len(lines)} lines that each look like a row")
