"""Files as tables: delimited text, spreadsheets and NumPy's formats."""

from __future__ import annotations

import csv
import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import charset_normalizer
import clevercsv
import numpy as np
import python_calamine

from symbolic.model import InputError, LimitError

from .cells import is_number
from .frames import table_of_arrays
from .layout import Layout, Record
from .table import DataTable, listed, plain

MAX_BYTES = 10**9
_SHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_FORMATS = "CSV, TSV or space-separated text (in UTF-8, UTF-16 or cp1252), xlsx, npy or npz"


def read_table(
    path: str | os.PathLike[str],
    *,
    sep: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
    sheet: str | None = None,
    wanted: Sequence[str] = (),
) -> DataTable:
    """Return the table in a file. The options settle what the file leaves open; `wanted` are names it should have."""
    path = Path(path)
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal must be . or , but is {decimal!r}.")
    _check_size(path)
    if path.suffix.lower() in (".npy", ".npz"):
        return _arrays(path)
    if path.suffix.lower() in _SHEETS:
        records, notes = _sheet(path, sheet, wanted)
        table = Layout("row", header, wanted, decimal).table(records)
        return replace(table, notes=[*notes, *table.notes])
    lines = _lines(path)
    declared = _blank_preamble(lines)
    separator = _SEPARATOR_NAMES.get(sep, sep) if sep else declared or _separator(lines)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--sep must be one character, or one of {listed(list(_SEPARATOR_NAMES))}; got {sep!r}.")
    # Spreadsheets that write 1.234 for a thousand and more separate their cells with semicolons or tabs.
    layout = Layout("line", header, wanted, decimal, points_are_decimal=separator in ", ", spaced=separator == " ")
    return layout.table(_records(lines, separator))


def _check_size(path: Path) -> None:
    if not path.exists() or path.is_dir():
        raise InputError(f"There is no file {str(path)!r}. Give the path of a table: {_FORMATS}.")
    size = path.stat().st_size
    if size <= MAX_BYTES and path.is_file() and zipfile.is_zipfile(path):
        try:
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
        except zipfile.BadZipFile as error:
            raise InputError(f"{path.name} is damaged: {error}. Save it again.") from None
    if size > MAX_BYTES:
        raise LimitError(
            f"{path.name} holds {size / 1e9:.3g} GB; the limit is {MAX_BYTES / 1e9:g} GB. "
            "Save a sample of its rows, or load it yourself and call verify.analyze(X, y)."
        )


def _arrays(path: Path) -> DataTable:
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            arrays = {"": loaded}
        else:
            with loaded:
                arrays = {name: np.asarray(loaded[name]) for name in loaded.files}
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile):
        raise InputError(
            f"{path.name} is damaged or holds Python objects, which are never unpickled. "
            "Save an array of numbers, as with numpy.save(file, array.astype(float))."
        ) from None
    return table_of_arrays(arrays)


def _sheet(path: Path, name: str | None, wanted: Sequence[str]) -> tuple[Iterator[Record], list[str]]:
    """Return the records of the named sheet, or else of the first that has the wanted names, or else of the largest."""
    try:
        with python_calamine.CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            if name is not None and name not in names:
                raise InputError(f"{path.name} has no sheet {name!r}; it has {listed([repr(n) for n in names])}.")
            sheets = [
                book.get_sheet_by_name(each, load_merged_cells=False) for each in (names if name is None else [name])
            ]
    except python_calamine.CalamineError as error:
        raise InputError(f"{path.name} cannot be read as a spreadsheet: {error}. Save it again, or as CSV.") from None
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        return iter(()), []
    matching = (sheet for sheet in sheets if _mentions(sheet, wanted))
    sheet = next(matching, None) or max(sheets, key=lambda sheet: sheet.height * sheet.width)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    notes = [f"Read the sheet {sheet.name!r}, one of {len(sheets)}; --sheet chooses another."] * (len(sheets) > 1)
    return enumerate(([_cell_text(cell) for cell in row] for row in rows), start=1), notes


def _mentions(sheet: python_calamine.CalamineSheet, wanted: Sequence[str]) -> bool:
    words = {plain(cell) for row in sheet.to_python(nrows=30) for cell in row if isinstance(cell, str)}
    return bool(wanted) and words.issuperset(map(plain, wanted))


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return cell.value if isinstance(cell, python_calamine.CellError) else str(cell).replace("\0", "")


def _lines(path: Path) -> list[str]:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise LimitError(f"{path.name} holds more than the limit of {MAX_BYTES / 1e9:g} GB. Save a sample of its rows.")
    match = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if match is None:
        raise InputError(f"{path.name} is not a table that can be read. Save it as {_FORMATS}.")
    # Unlike str.splitlines, this splits at line ends alone.
    return [line.decode() for line in str(match).replace("\0", "").encode().splitlines(keepends=True)]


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
    sample = [line.rstrip("\r\n") for line in lines[-200:] if line.strip() and not line.startswith("#")][-30:]
    dialect = clevercsv.Detector().detect("\n".join(line[:2000] for line in sample), delimiters=",;\t|")
    if not dialect or not dialect.delimiter:
        return " "
    # CleverCSV does not know runs of spaces, and takes decimal commas between them for separators.
    last = sample[len(sample) // 2 :]
    is_spaced = dialect.delimiter != "\t" and _in_numbers(last, " ") > _in_numbers(last, dialect.delimiter)
    return " " if is_spaced else dialect.delimiter


def _in_numbers(lines: list[str], separator: str) -> int:
    """Return how many characters stand in numbers, if the lines are split at this separator."""
    rows = csv.reader((line[:2000] for line in lines), delimiter=separator, skipinitialspace=True)
    return sum(len(cell) for cells in rows if len(cells) > 1 for cell in cells if is_number(cell))


def _records(lines: list[str], separator: str) -> Iterator[Record]:
    source = (line.replace("\t", " ").strip() for line in lines) if separator == " " else lines
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and any(cell.count(separator) >= len(cells) - 1 > 0 for cell in cells):
                _check_no_rows_inside(lines[line - 1 : reader.line_num], separator, len(cells))
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"Line {line} has a quotation mark that is not closed properly, so rows could be lost ({error}). "
            'Close it, or write a mark inside a cell as "".'
        ) from None


def _check_no_rows_inside(lines: list[str], separator: str, width: int) -> None:
    """Two stray quotation marks make one valid cell of all the rows between them."""
    if all(line.count(separator) == width - 1 for line in lines):
        raise csv.Error(f"one cell spans {len(lines)} lines that each look like a row")
