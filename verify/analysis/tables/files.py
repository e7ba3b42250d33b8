"""A file of any supported format as a table."""

from __future__ import annotations

import os
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import charset_normalizer
import numpy as np

from symbolic.model import InputError, LimitError

from .delimited import DelimitedText
from .frames import table_of_arrays
from .layout import TableLayout
from .sheets import sheet_records
from .table import DataTable

MAX_BYTES = 10**9
_SHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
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
        records, notes = sheet_records(path, sheet, wanted)
        table = TableLayout("row", header, wanted, decimal).table(records)
        return replace(table, notes=[*notes, *table.notes])
    text = DelimitedText(_text(path), sep, decimal)
    return TableLayout("line", header, wanted, decimal, text.separator).table(text.records(), text.remainder)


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
    except PermissionError:
        raise
    except Exception:  # NumPy passes on whatever zlib, zipfile and Python's parser raise on damaged bytes.
        raise InputError(
            f"{path.name} is damaged or holds Python objects, which are never unpickled. "
            "Save an array of numbers, as with numpy.save(file, array.astype(float))."
        ) from None
    return table_of_arrays(arrays)


def _text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise LimitError(f"{path.name} holds more than the limit of {MAX_BYTES / 1e9:g} GB. Save a sample of its rows.")
    matches = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
    # Not .best(): it ranks by likeness to prose, and so reads the minus signs of valid UTF-8 as cp1252.
    match = min(matches, key=lambda each: each.encoding == "cp1252", default=None)
    if match is None:
        raise InputError(f"{path.name} is not a table that can be read. Save it as {_FORMATS}.")
    return str(match)
