"""A workbook's sheet as records, with numbers as the file types them."""

from __future__ import annotations

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from symbolic.model import InputError

from .cells import Cell, UnstoredFormula
from .layout import Record
from .table import listed, plain

_FORMULA = re.compile(rb"<(\w+:)?f[ >]")


def sheet_records(path: Path, name: str | None, wanted: Sequence[str]) -> tuple[Iterator[Record], list[str]]:
    """Return the records of the named sheet, or else of the first visible one with the wanted names, or the largest."""
    suffix = path.suffix.lower()
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            if name is not None and name not in names:
                raise InputError(f"{path.name} has no sheet {name!r}; it has {listed([repr(n) for n in names])}.")
            visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
            sheets = [
                book.get_sheet_by_name(each, load_merged_cells=suffix != ".ods")
                for each in (visible if name is None else [name])
            ]
        sheets = [sheet for sheet in sheets if sheet.height]
        hidden = [repr(each) for each in names if name is None and each not in visible]
        if not sheets:
            if hidden:
                raise InputError(f"The visible sheets are empty. Give --sheet for a hidden one: {listed(hidden)}.")
            return iter(()), []
        matching = (sheet for sheet in sheets if _mentions(sheet, wanted))
        sheet = next(matching, None) or max(sheets, key=lambda sheet: sheet.height * sheet.width)
        formulas = _unstored_formulas(path, sheet.name) if suffix in (".xlsx", ".xlsm") else {}
        merged = _merged_in_ods(path, names.index(sheet.name)) if suffix == ".ods" else sheet.merged_cell_ranges
    except (CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError, KeyError) as error:
        raise InputError(f"{path.name} cannot be read as a spreadsheet: {error}. Save it again, or as CSV.") from None
    rows = [[_cell(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
    for (row, column), formula in formulas.items():
        if row < len(rows):
            rows[row] += [""] * (column + 1 - len(rows[row]))
            rows[row][column] = formula
    notes = []
    if len(sheets) > 1 or hidden:
        others = f", and not the hidden {listed(hidden)}" if hidden else f", one of {len(sheets)}"
        notes.append(f"Read the sheet {sheet.name!r}{others}; --sheet chooses another.")
    if _fill(rows, merged):
        notes.append("Gave the value of each merged cell to every row that it spans.")
    return enumerate(rows, start=1), notes


def _mentions(sheet: CalamineSheet, wanted: Sequence[str]) -> bool:
    words = {plain(cell) for row in sheet.to_python(nrows=30) for cell in row if isinstance(cell, str)}
    return bool(wanted) and words.issuperset(map(plain, wanted))


def _cell(cell: object) -> Cell:
    if isinstance(cell, float | int):
        return float(cell)
    return cell.value if isinstance(cell, CellError) else str(cell).replace("\0", "")


_Range = tuple[tuple[int, int], tuple[int, int]]


def _fill(rows: list[list[Cell]], merged: Sequence[_Range]) -> bool:
    """Copy merged cells down, and say whether any spans rows of numbers. Text is not copied across: it is a title."""
    spans_data = False
    for (top, left), (bottom, right) in merged:
        if top < len(rows) and left < len(rows[top]):
            value = rows[top][left]
            for row in rows[top : bottom + 1]:
                spans_data |= row is not rows[top] and any(isinstance(cell, float) for cell in row)
                width = len(row[left : right + 1 if isinstance(value, float) else left + 1])
                row[left : left + width] = [value] * width
    return spans_data


def _merged_in_ods(path: Path, index: int) -> list[_Range]:
    """Return the merged ranges of a sheet, which calamine gives for Excel's formats alone."""
    with zipfile.ZipFile(path) as archive:
        content = archive.read("content.xml")
    if b"-spanned=" not in content:
        return []

    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{{urn:oasis:names:tc:opendocument:xmlns:table:1.0}}number-{what}", 1))

    ranges, top = [], 0
    for row in ElementTree.fromstring(content).findall(".//{*}spreadsheet/{*}table")[index].iterfind(".//{*}table-row"):
        left = 0
        for cell in row:
            end = top + count(cell, "rows-spanned") - 1, left + count(cell, "columns-spanned") - 1
            if end != (top, left):
                ranges.append(((top, left), end))
            left += count(cell, "columns-repeated")
        top += count(row, "rows-repeated")
    return ranges


def _unstored_formulas(path: Path, name: str) -> dict[tuple[int, int], UnstoredFormula]:
    """Return the formulas that no spreadsheet program has computed, by row and column. Calamine shows only values."""
    with zipfile.ZipFile(path) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        entry = next(each for each in book.iterfind("{*}sheets/{*}sheet") if each.get("name") == name)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
        content = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    if not _FORMULA.search(content):
        return {}
    cells = ElementTree.fromstring(content).findall(".//{*}c[@r][{*}f]")
    # XlsxWriter stores 0 for every formula, and asks that the workbook be computed when it is opened.
    are_placeholders = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None and all(
        cell.findtext("{*}v") == "0" for cell in cells
    )
    return {
        _position(cell.attrib["r"]): UnstoredFormula(f"={cell.findtext('{*}f')}")
        for cell in cells
        if are_placeholders or not (cell.findtext("{*}v") or cell.get("t") == "str")
    }


def _position(reference: str) -> tuple[int, int]:
    """Return the row and the column, counted from 0.

    >>> _position("AB3")
    (2, 27)
    """
    letters = reference.rstrip("0123456789")
    column = sum((ord(letter) - ord("@")) * 26**power for power, letter in enumerate(reversed(letters)))
    return int(reference[len(letters) :]) - 1, column - 1
