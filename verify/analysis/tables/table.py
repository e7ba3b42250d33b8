"""A table as named columns of numbers, each with what is known about its cells."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from numpy.typing import NDArray

from symbolic.model import Floats, InputError


@dataclass(frozen=True)
class Column:
    name: str
    values: Floats | None
    """NaN marks a missing value. A column that holds no numbers has None."""
    unfit: str = ""
    """Why it is no feature by default, such as "text"."""
    fault: str = ""
    """The error to raise if it is used. A fault in a column that nobody asked for stops nothing."""
    note: str = ""
    exact: NDArray[Any] | None = None
    """The entries, if they were given more exactly than floats hold them."""


@dataclass(frozen=True)
class DataTable:
    columns: Sequence[Column]
    places: Sequence[int]
    """Where the user finds each row."""
    place_word: str = "row"
    notes: Sequence[str] = field(default_factory=tuple)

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
