"""A table as named columns of numbers, each with what is known about its cells."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from symbolic.model import Floats, InputError

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Categories:
    """A column of labels, as its distinct labels (the levels) and the index of each row's level."""

    levels: Sequence[str]
    codes: Rows
    """-1 marks a missing label."""


@dataclass(frozen=True)
class Column:
    """One column of a user's table: its numbers or its labels, and whatever stands in the way of using it."""

    name: str
    values: Floats | None
    """NaN marks a missing value. A column that holds no numbers has None."""
    unfit: str = ""
    """Why it is no feature by default, such as "dates"."""
    fault: str = ""
    """The error to raise if it is used. A fault in a column that nobody asked for stops nothing."""
    note: str = ""
    exact: NDArray[np.object_] | None = None
    """The entries, if they were given more exactly than floats hold them."""
    categories: Categories | None = None
    odd_rows: Sequence[int] = ()
    """The rows that hold text among numbers, or a number among text."""
    is_index: bool = False
    """Whether it stands before the first name, where pandas and R write the labels of the rows."""

    @property
    def filled(self) -> NDArray[np.bool_] | None:
        """Which rows have a value, or None if the column has neither numbers nor labels."""
        if self.categories:
            return self.categories.codes >= 0
        return None if self.values is None else ~np.isnan(self.values)

    def at(self, kept: NDArray[np.bool_]) -> Column:
        """Return the column with only these rows."""
        if kept.all():
            return self
        return replace(
            self,
            values=None if self.values is None else self.values[kept],
            exact=None if self.exact is None else self.exact[kept],
            categories=self.categories and replace(self.categories, codes=self.categories.codes[kept]),
            odd_rows=(),
        )


@dataclass(frozen=True)
class DataTable:
    """A user's table as named columns, with notes on the parts of its file that are no data."""

    columns: Sequence[Column]
    places: Sequence[int]
    """Where the user finds each row."""
    place_word: str = "row"
    notes: Sequence[str] = field(default_factory=tuple)
    is_matrix: bool = False
    """Whether it was given as a bare matrix of features, so that every column counts as asked for."""

    def __post_init__(self) -> None:
        counts = Counter(column.name for column in self.columns)
        columns = [
            column if counts[column.name] == 1 else replace(column, name=f"{column.name} (column {number})")
            for number, column in enumerate(self.columns, start=1)
        ]
        object.__setattr__(self, "columns", columns)

    def find(self, wanted: str | int) -> Column:
        """Return the column of this name, in any letter case, or else of this number, counted from 1."""
        for spelling in (tidy, plain):
            found = [column for column in self.columns if spelling(column.name) == spelling(str(wanted))]
            if len(found) == 1:
                return found[0]
        if str(wanted).isdecimal() and 1 <= int(wanted) <= len(self.columns):
            return self.columns[int(wanted) - 1]
        raise InputError(f"There is no column {str(wanted)!r}. {self._suggestion(plain(str(wanted)))}")

    def _suggestion(self, wanted: str) -> str:
        names = {plain(column.name): column.name for column in self.columns}
        close = [name for name in names if wanted and name.startswith(wanted)]
        close = close[:3] or difflib.get_close_matches(wanted, names, n=1)
        if close:
            return f"Did you mean {' or '.join(repr(names[name]) for name in close)}?"
        every = listed([repr(column.name) for column in self.columns], most=15)
        return f"The columns are {every}. Give a name, or a number from 1 to {len(self.columns)}."


def tidy(name: str) -> str:
    """Return a name on one line, with nothing in it that could steer a terminal."""
    return "".join(filter(str.isprintable, " ".join(unicodedata.normalize("NFC", name).split())))


def plain(name: str) -> str:
    """Return what stays the same when a name is typed in another style.

    >>> plain("Floor_Area"), plain(" floor area")
    ('floorarea', 'floorarea')
    """
    return re.sub(r"[ _-]", "", tidy(name).casefold())


def listed(items: Sequence[object], most: int = 6) -> str:
    """Return the first few items as a phrase.

    >>> listed([1, 2, 3]), listed(range(9), most=2)
    ('1, 2 and 3', '0, 1 and 7 more')
    """
    shown = [str(item) for item in items[:most]] + ([f"{len(items) - most:,} more"] if len(items) > most else [])
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, in the singular or the plural."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
