"""Small tables of the project's own words and numbers, for a terminal and for Jupyter."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

Cells = Sequence[Sequence[str]]

_ESCAPES = str.maketrans({sign: rf"\{sign}" for sign in "%&_#${}"})


def text_table(cells: Cells, notes: Sequence[str] = (), width: int | None = None) -> str:
    """Return the rows in aligned columns, with a line for each note below them.

    With `width`, the last column and the notes are wrapped to it.

    >>> print(text_table([["k", "error"], ["10", "0.5"]], ["A note."]))
    k   error
    10  0.5
    A note.
    """
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = [
        ("".join(cell.ljust(room + 2) for cell, room in zip(row[:-1], widths, strict=False)), row[-1]) for row in cells
    ]
    return "\n".join(_wrapped(start, rest, width).rstrip() for start, rest in [*lines, *(("", note) for note in notes)])


def _wrapped(start: str, rest: str, width: int | None) -> str:
    if width is None:
        return start + rest
    return textwrap.fill(rest, max(width, len(start) + 20), initial_indent=start, subsequent_indent=" " * len(start))


def latex_table(cells: Cells, notes: Sequence[str] = ()) -> str:
    """Return the same as a LaTeX formula; the first row is the header."""
    lines = [" & ".join(map(_text, row)) for row in cells]
    body = r" \\ ".join(lines).replace(r" \\ ", r" \\ \hline ", 1)
    table = [rf"\begin{{array}}{{{'l' * len(cells[0])}}}{body}\end{{array}}"] if cells else []
    return r"$\begin{array}{l}" + r" \\ ".join([*table, *map(_text, notes)]) + r"\end{array}$"


def _text(words: str) -> str:
    return rf"\text{{{words.translate(_ESCAPES)}}}"
