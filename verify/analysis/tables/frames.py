"""Arrays, lists, sparse matrices and data frames as tables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from symbolic.model import InputError, LimitError, Numbers

from .categories import with_gaps_as_level
from .cells import Cell, text_of
from .columns import read_columns
from .layout import MAX_COLUMNS
from .table import Categories, Column, DataTable, listed, tidy

MAX_SPARSE_ENTRIES = 250_000_000

_Array = NDArray[np.generic]


def table_of(X: object, y: object = None) -> DataTable:
    """Return the columns of X, then y if it is given, as one table. Rows are counted from 0, as Python does."""
    is_matrix = False
    if hasattr(X, "columns") and hasattr(X, "__getitem__"):
        names = list(X.columns)
        parts = [X.iloc[:, j] if hasattr(X, "iloc") else X[name] for j, name in enumerate(names)]
        columns = [column_of(str(name), part) for name, part in zip(names, parts, strict=True)]
    elif isinstance(X, Mapping):
        columns = [column_of(str(name), part) for name, part in X.items()]
    elif _declared_categories(X):
        columns = [column_of("x", X)]
    else:
        array = _array(X, "X")
        columns, is_matrix = list(_columns("x", array)), not array.dtype.names
    if y is not None:
        response = _array(y, "y")
        if response.ndim == 0 or response.size != len(response):
            raise InputError(f"y must be one column of numbers, or a column's name; got shape {response.shape}.")
        columns.append(column_of(str(getattr(y, "name", None) or "y"), response.reshape(-1)))
    return replace(_table(columns, first_row=0), is_matrix=is_matrix)


def table_of_arrays(arrays: Mapping[str, _Array]) -> DataTable:
    """Return the arrays of an npy or npz file side by side."""
    columns = [column for name, array in arrays.items() if array.ndim for column in _columns(name, array)]
    single = [repr(name) for name, array in arrays.items() if not array.ndim]
    return _table(columns, first_row=1, notes=[f"Left out {listed(single)}: single values."] if single else [])


def _table(columns: list[tuple[Column, int]], first_row: int, notes: list[str] | None = None) -> DataTable:
    lengths = {length: column.name for column, length in columns}
    if len(lengths) > 1:
        sizes = listed([f"{name!r} has {length:,}" for length, name in lengths.items()])
        raise InputError(f"All columns must have the same number of rows, but {sizes}.")
    if not any(lengths):
        raise InputError("The table is empty. Give at least one row and one column.")
    places = range(first_row, first_row + max(lengths))
    return DataTable([column for column, _ in columns], places, "row" if first_row else "row index", notes or [])


def _array(values: object, name: str) -> _Array:
    if isinstance(values, np.ma.MaskedArray):
        return np.asarray(np.ma.filled(values.astype(float), np.nan))
    if hasattr(values, "toarray") and hasattr(values, "shape"):
        if np.prod(values.shape, dtype=float) > MAX_SPARSE_ENTRIES or values.shape[-1] > MAX_COLUMNS:
            raise LimitError(
                f"{name} has shape {values.shape}; a sparse matrix is made dense, up to {MAX_SPARSE_ENTRIES:,} entries "
                f"and {MAX_COLUMNS:,} columns. Give a sample of its rows, or fewer columns."
            )
        return np.asarray(values.toarray())
    try:
        return np.asarray(values)
    except ValueError:
        raise InputError(f"{name} must be a list of rows of equal length, such as [[1, 0], [1, 1]].") from None


def _columns(name: str, array: _Array) -> Iterator[tuple[Column, int]]:
    if array.dtype.names:
        yield from (column_of(field, cast(NDArray[np.void], array)[field]) for field in array.dtype.names)
    elif array.ndim == 1:
        yield column_of(name or "column 1", array)
    elif array.ndim == 2:
        for number, values in enumerate(array.T, start=1):
            yield column_of(name if name and array.shape[1] == 1 else f"{name or 'column '}{number}", values)
    else:
        raise InputError(f"A table has rows and columns, but {name or 'this array'} has shape {array.shape}.")


def column_of(name: str, given: object) -> tuple[Column, int]:
    """Return a list, an array or a series as a column, and its length."""
    name, values = tidy(name), _array(given, name)
    if values.ndim != 1 or values.dtype.kind == "c":
        raise InputError(f"Column {name!r} must be a list of real numbers; got {values.dtype}, shape {values.shape}.")
    if values.dtype.kind in "mM":
        column = Column(name, None, "dates")
    else:
        is_typed = values.dtype.kind in "biuf"
        cells = values.astype(np.float64) if is_typed else [_cell(each) for each in values.tolist()]
        [column] = read_columns([(name, [cells])], lambda row: f"row index {row}")
        if (column.fault or column.values is None) and any(isinstance(cell, str) and "/" in cell for cell in cells):
            column = _fractions(name, values) or column
    if (categories := _declared_categories(given)) and (categories.codes >= 0).any():
        numbers = None if column.fault else column.values
        column = Column(name, numbers, categories=with_gaps_as_level(categories))
    return column, len(values)


def _cell(value: object) -> Cell:
    if value is None:
        return ""
    if isinstance(value, float):
        return float(value)
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).replace("\0", "")


def _declared_categories(given: object) -> Categories | None:
    """Return the levels and codes of a pandas Categorical, or of a series that holds one."""
    declared = getattr(given, "cat", given)
    if not (hasattr(declared, "categories") and hasattr(declared, "codes")):
        return None
    return Categories([tidy(text_of(_cell(level))) for level in declared.categories], np.array(declared.codes, np.intp))


def _fractions(name: str, values: _Array) -> Column | None:
    try:
        numbers = Numbers(values, name, 1)
        return Column(name, numbers.floats, exact=numbers.exact)
    except InputError:
        return None
