"""Small tables of the project's own words and numbers, for a terminal and for Jupyter."""

from __future__ import annotations

from collections.abc import Sequence

Cells = Sequence[Sequence[str]]

_ESCAPES = str.maketrans({sign: rf"\{sign}" for sign in "%&_#${}"})


def text_table(cells: Cells, notes: Sequence[str] = ()) -> str:
    """Return the rows in aligned columns, with a line for each note below them.

    >>> print(text_table([["k", "error"], ["10", "0.5"]], ["A note."]))
    k   error
    10  0.5
    A note.
    """
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join([*("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells), *notes])


def latex_table(cells: Cells, notes: Sequence[str] = ()) -> str:
    """Return the same as a LaTeX formula; the first row is the header."""
    lines = [" & ".join(map(_text, row)) for row in cells]
    body = r" \\ ".join(lines).replace(r" \\ ", r" \\ \hline ", 1)
    table = [rf"\begin{{array}}{{{'l' * len(cells[0])}}}{body}\end{{array}}"] if cells else []
    return r"$\begin{array}{l}" + r" \\ ".join([*table, *map(_text, notes)]) + r"\end{array}$"


def _text(words: str) -> str:
    return rf"\text{{{words.translate(_ESCAPES)}}}"
