"""A report as plain data. A `str` is always literal text, so users' words can never become markup."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from .plot import Panel


@dataclass(frozen=True)
class Math:
    """A formula within a line of text."""

    latex: str


@dataclass(frozen=True)
class Code:
    """Text in a fixed-width font."""

    text: str


@dataclass(frozen=True)
class Strong:
    """Text in bold."""

    text: str


@dataclass(frozen=True)
class Badge:
    """A verdict, coloured where the format has colour."""

    text: str
    tone: Literal["good", "bad", "fair", "unknown"]


@dataclass(frozen=True)
class Reference:
    """A link to the section that has this anchor."""

    text: str
    anchor: str


Text = str | Math | Code | Strong | Badge | Reference | tuple["Text", ...]

_MARKED = re.compile(r"\$(?P<math>[^$]+)\$|`(?P<code>[^`]+)`|\*\*(?P<strong>[^*]+)\*\*")


def prose(source: str) -> Text:
    """Read $formulas$, `code` and **strong words** in the project's own text. Never pass it a user's text.

    >>> prose("Let $k = 1$.")
    ('Let ', Math(latex='k = 1'), '.')
    """
    kinds = (str, Math, Code, Strong)
    return tuple(kinds[index % 4](part) for index, part in enumerate(_MARKED.split(source)) if part)


def joined(items: Iterable[Text], separator: Text = ", ", last: Text | None = None) -> Text:
    """Return the items as running text, with `last` before the last one if it is given.

    >>> joined("abc", last=" and ")
    ('a', ', ', 'b', ' and ', 'c')
    """
    pieces = [piece for item in items for piece in (separator, item)][1:]
    if last is not None and len(pieces) > 1:
        pieces[-2] = last
    return tuple(pieces)


@dataclass(frozen=True)
class Paragraph:
    """A paragraph of running text."""

    text: Text


@dataclass(frozen=True)
class Formula:
    """A displayed formula; a long one is broken into lines by the writer."""

    latex: str


@dataclass(frozen=True)
class Steps:
    """A derivation: each line is a formula in LaTeX and the reason for it."""

    lines: Sequence[tuple[str, Text]]


@dataclass(frozen=True)
class LabelledLines:
    """Lines of text that each follow a short label, such as "If" and "Then"."""

    lines: Sequence[tuple[Text, Text]]
    shaded: bool = False
    """Whether they are set off from the page, as a theorem is."""


@dataclass(frozen=True)
class ProofLine:
    """One step of a printed proof: a sentence, the formula that follows it, and the terms that this is the sum of."""

    depth: int
    text: Text
    formula: str = ""
    terms: Sequence[tuple[str, Text]] = ()
    """Each is a formula in LaTeX with its reason."""


@dataclass(frozen=True)
class ProofLines:
    """A printed proof, whose steps are indented by their depth."""

    lines: Sequence[ProofLine]
    title: str = "Proof."
    on_one_page: bool = False
    """Whether it is kept whole, if need be at the top of the next page."""


@dataclass(frozen=True)
class Bullets:
    """A bulleted list."""

    items: Sequence[Text]


@dataclass(frozen=True)
class Listing:
    """A block of source code."""

    code: str
    language: str = "python"


@dataclass(frozen=True)
class Table:
    """A table with one row of headings. It is numbered if it has a caption."""

    header: Sequence[Text]
    rows: Sequence[Sequence[Text]]
    caption: Text = ""
    align: str = ""
    """One letter per column: l, c or r. Columns without one are set left."""


@dataclass(frozen=True)
class Figure:
    """A numbered figure: a grid of panels above a caption."""

    name: str
    """The stem of its file in figures/."""
    panels: Sequence[Panel]
    caption: Text
    columns: int = 2


@dataclass(frozen=True)
class Section:
    """A heading with the blocks under it, which may be sections again."""

    title: Text
    blocks: Sequence[Block]
    anchor: str = ""
    new_page: bool = False
    is_appendix: bool = False
    """Whether it has a letter in place of a number."""
    floats: bool = False
    """Whether the figures in it may move on to the next page, so that text fills the gaps."""


Block = Paragraph | Formula | Steps | LabelledLines | ProofLines | Bullets | Listing | Table | Figure | Section


@dataclass(frozen=True)
class Document:
    """A whole report, ready for either writer."""

    title: str
    subtitle: Text
    blocks: Sequence[Block]
