"""Arrays, lists and data frames as tables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symbolic.model import InputError, Numbers

from .cells import read_columns
from .table import Column, DataTable, listed, tidy


def table_of(X: Any, y: Any = None) -> DataTable:
    """Return the columns of X, then y if it is given, as one table. Rows are counted from 0, as Python does."""
    if hasattr(X, "columns"):
        names = list(X.columns)
        parts = [X.iloc[:, j] if hasattr(X, "iloc") else X[name] for j, name in enumerate(names)]
        columns = [_column(str(name), part) for name, part in zip(names, parts, strict=True)]
    elif isinstance(X, Mapping):
        columns = [_column(str(name), part) for name, part in X.items()]
    else:
        columns = list(_columns("x", _array(X, "X")))
    if y is not None:
        response = _array(y, "y")
        if response.ndim == 0 or response.size != len(response):
            raise InputError(f"y must be one column of numbers, or a column's name; got shape {response.shape}.")
        columns.append(_column(str(getattr(y, "name", None) or "y"), response.reshape(-1)))
    return _table(columns, first_row=0)


def table_of_arrays(arrays: Mapping[str, NDArray[Any]]) -> DataTable:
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


def _array(values: Any, name: str) -> NDArray[Any]:
    if np.ma.isMaskedArray(values):
        return np.asarray(np.ma.filled(values.astype(float), np.nan))
    try:
        return np.asarray(values)
    except ValueError:
        raise InputError(f"{name} must be a list of rows of equal length, such as [[1, 0], [1, 1]].") from None


def _columns(name: str, array: NDArray[Any]) -> Iterator[tuple[Column, int]]:
    if array.dtype.names:
        yield from (_column(field, array[field]) for field in array.dtype.names)
    elif array.ndim == 1:
        yield _column(name or "column 1", array)
    elif array.ndim == 2:
        for number, values in enumerate(array.T, start=1):
            yield _column(name if name and array.shape[1] == 1 else f"{name or 'column '}{number}", values)
    else:
        raise InputError(f"A table has rows and columns, but {name or 'this array'} has shape {array.shape}.")


def _column(name: str, given: Any) -> tuple[Column, int]:
    name, values = tidy(name), np.asarray(given)
    if values.ndim != 1 or values.dtype.kind == "c":
        raise InputError(f"Column {name!r} must be a list of real numbers; got {values.dtype}, shape {values.shape}.")
    if values.dtype.kind in "mM":
        return Column(name, None, "dates"), len(values)
    if values.dtype.kind in "biuf" and not np.isinf(values).any():
        floats = values.astype(np.float64, copy=False)
        return Column(name, None, "empty") if np.isnan(floats).all() else Column(name, floats), len(values)
    cells = [str(cell).replace("\0", "") for cell in values.astype(str)]
    [column] = read_columns([(name, cells)], lambda row: f"row index {row}")
    if (column.fault or column.values is None) and any("/" in cell for cell in cells):
        column = _fractions(name, values) or column
    return column, len(values)


def _fractions(name: str, values: NDArray[Any]) -> Column | None:
    try:
        numbers = Numbers(values, name, 1)
        return Column(name, numbers.floats, exact=numbers.exact)
    except InputError:
        return None
