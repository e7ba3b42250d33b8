"""The Markdown writer, for GitHub's dialect."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import assert_never

from . import document as doc
from .formulas import typeset
from .outline import Heading, Outline, alignments, plain, printable

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&#]|!$|(?<=\w):(?=//|\w+:)|(?<=www)\.|@")
_BLOCK_START = re.compile(r"^(\d*)([-+=]|(?<=\d)[.)](?= |$))")
_RULES = {"l": ":--", "c": ":-:", "r": "--:"}


def render(outline: Outline) -> str:
    writer = _Writer(outline)
    head = [f"# {_literal(outline.document.title)}", writer.line(outline.document.subtitle)]
    return "\n\n".join(filter(None, [*head, *map(writer.block, outline.entries)])) + "\n"


class _Writer:
    def __init__(self, outline: Outline) -> None:
        self.anchors = outline.anchors

    def block(self, entry: Heading) -> str:
        match block := entry.block:
            case doc.Section():
                target = f'<a id="{entry.anchor}"></a>\n\n' if entry.anchor else ""
                title = f"{entry.number} {self.text(block.title)}".strip()
                return f"{target}{'#' * min(entry.level + 1, 6)} {title}"
            case doc.Paragraph():
                return self.line(block.text)
            case doc.Formula():
                return _display(block.latex)
            case doc.Steps():
                parts = (part for latex, why in block.lines for part in (self.line(why), _display(latex)))
                return "\n\n".join(filter(None, parts))
            case doc.Bullets():
                return "\n".join(f"- {self.line(item)}" for item in block.items)
            case doc.Listing():
                return _fenced(block.code, block.language)
            case doc.Table():
                caption = f"**Table {entry.number}.** {self.text(block.caption)}\n\n" if entry.number else ""
                rules = f"| {' | '.join(_RULES[letter] for letter in alignments(block))} |"
                return caption + "\n".join([self.row(block.header), rules, *map(self.row, block.rows)])
            case doc.Figure():
                return (
                    f"![Figure {entry.number}]({entry.file})\n\n**Figure {entry.number}.** {self.text(block.caption)}"
                )
        assert_never(block)

    def row(self, cells: Sequence[doc.Text]) -> str:
        # A table is cut at its pipes before code spans are read, so a pipe is escaped even there.
        return "| " + " | ".join(self.text(cell, pipe=r"\|") for cell in cells) + " |"

    def line(self, text: doc.Text) -> str:
        """Return text that may start a line without starting a list or underlining the line before."""
        return _BLOCK_START.sub(r"\1\\\2", self.text(text).strip())

    def text(self, text: doc.Text, pipe: str = "|") -> str:
        match text:
            case str():
                return _literal(text)
            case tuple():
                return _joined([self.text(part, pipe) for part in text])
            case doc.Math():
                if "`" in text.latex or typeset(text.latex, True) is None:
                    return self.text(doc.Code(text.latex), pipe)
                return f"$`{_github_latex(text.latex)}`$" if text.latex.strip() else ""
            case doc.Code():
                return _code(printable(text.text)).replace("|", pipe)
            case doc.Strong() | doc.Badge():
                return re.sub(r"\S(.*\S)?", r"**\g<0>**", _literal(text.text))
            case doc.Reference():
                anchor = self.anchors.get(text.anchor)
                return f"[{_literal(plain(text))}](#{anchor})" if anchor else _literal(text.text)
        assert_never(text)


def _literal(text: str) -> str:
    # GitHub looks for formulas after it has read the backslashes, so a dollar needs an element of its own.
    return _MARKUP.sub(r"\\\g<0>", printable(text)).replace("$", "<span>$</span>")


def _joined(parts: list[str]) -> str:
    """Join spans, with an empty comment between two whose delimiters would run together or not be seen."""
    joined = ""
    for part in filter(None, parts):
        touching = re.fullmatch(r"[`$*]{2}|\w[$*]|[$*]\w", joined[-1:] + part[0])
        joined += "<!---->" + part if touching else part
    return joined


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    ticks, space = _ticks(text, 1), " " if "`" in text else ""
    return f"{ticks}{space}{text}{space}{ticks}" if text else ""


def _fenced(text: str, language: str) -> str:
    fence = _ticks(text, 3)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _display(latex: str) -> str:
    return _fenced(latex, "text") if typeset(latex, False) is None else _fenced(_github_latex(latex), "math")


def _github_latex(latex: str) -> str:
    """Rewrite what GitHub forbids in a formula, or reads as a table or as HTML."""
    latex = re.sub(r"\\operatorname\*?\s*\{([^{}]*)\}", r"\\mathop{\\mathrm{\1}}\\nolimits ", printable(latex))
    names = {r"\|": r"\Vert ", "|": r"\vert ", "<": r"\lt ", ">": r"\gt "}
    return re.sub(r"\\text\{[^{}|]*\}|\\.|[|<>]", lambda sign: names.get(sign[0], sign[0]), latex).strip()
