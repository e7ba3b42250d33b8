"""The blocks of a document in reading order, numbered once for both writers."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass
from itertools import count
from string import ascii_uppercase

from .document import Block, Document, Figure, Formula, Math, ProofLine, Section, Steps, Table, Text
from .output import FIGURES

NUMBERED_LEVELS = 2
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class NumberedBlock:
    """A block of a document, with the number that both writers give it."""

    block: Block
    number: str = ""
    level: int = 0
    anchor: str = ""
    """A section's link target, unique and safe in both formats."""
    file: str = ""
    """A figure's path, relative to the report."""
    floats: bool = False
    """Whether it is a section whose figures float, or such a figure."""


class Outline:
    """The blocks of a document in reading order, with their numbers and link targets."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.anchors: dict[str, str] = {}
        """The link target for each section's anchor."""
        self._counts: Counter[type] = Counter()
        self._names: set[tuple[type, str]] = set()
        self.entries = list(self._walk(document.blocks, ()))

    def _walk(self, blocks: Sequence[Block], path: tuple[str, ...], floats: bool = False) -> Iterator[NumberedBlock]:
        numbers, letters = map(str, count(1)), iter(ascii_uppercase)
        for block in blocks:
            if isinstance(block, Section):
                here = (*path, next(letters if block.is_appendix else numbers))
                anchor = self._unique(Section, block.anchor) if block.anchor else ""
                self.anchors.setdefault(block.anchor, anchor)
                number = ".".join(here) if len(here) <= NUMBERED_LEVELS else ""
                yield NumberedBlock(block, number, len(here), anchor, floats=floats or block.floats)
                yield from self._walk(block.blocks, here, floats or block.floats)
            elif isinstance(block, Figure):
                yield NumberedBlock(
                    block, self._next(Figure), file=f"{FIGURES}/{self._unique(Figure, block.name)}.svg", floats=floats
                )
            elif isinstance(block, Table) and block.caption:
                yield NumberedBlock(block, self._next(Table))
            else:
                yield NumberedBlock(block)

    def _next(self, kind: type) -> str:
        self._counts[kind] += 1
        return str(self._counts[kind])

    def _unique(self, kind: type, name: str) -> str:
        stem = re.sub(r"[^a-z0-9._]+", "-", name.lower())[:80].strip("-.") or kind.__name__.lower()
        name, copy = stem, 1
        while (kind, name) in self._names:
            copy += 1
            name = f"{stem}-{copy}"
        self._names.add((kind, name))
        return name


def formulas(part: object) -> Iterator[tuple[str, bool]]:
    """Yield each formula in a document or in a part of one, with whether it stands within a line."""
    match part:
        case Math() | Formula():
            yield part.latex, isinstance(part, Math)
        case Steps():
            yield from ((latex, False) for latex, _ in part.lines)
        case ProofLine():
            yield from ((latex, True) for latex in (part.formula, *(term for term, _ in part.terms)) if latex)
    if isinstance(part, Figure):
        yield from formulas(part.caption)
    elif is_dataclass(part):
        yield from formulas([getattr(part, field.name) for field in fields(part)])
    elif isinstance(part, Sequence) and not isinstance(part, str):
        for inner in part:
            yield from formulas(inner)


def printable(text: str) -> str:
    """Return `text` on one line, with a space for each control character."""
    return _UNPRINTABLE.sub(" ", text)


def plain(text: Text) -> str:
    """Return `text` without its styles, for bookmarks and alt text."""
    if isinstance(text, tuple):
        return "".join(map(plain, text))
    return printable(text if isinstance(text, str) else text.latex if isinstance(text, Math) else text.text)


def alignments(table: Table) -> str:
    """Return one of l, c and r for each column."""
    columns = len(table.header)
    if not columns:
        raise ValueError("a table needs at least one heading")
    for row in table.rows:
        if len(row) != columns:
            raise ValueError(f"a table with {columns} headings has a row of {len(row)} cells: {plain(tuple(row))!r}")
    return table.align.ljust(columns, "l")[:columns]
