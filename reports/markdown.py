"""The Markdown writer, for GitHub's dialect."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import assert_never

from . import document as doc
from .formulas import Typeset
from .outline import NumberedBlock, Outline, alignments, plain, printable

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&#]|!$|(?<=\w):(?=//|\w+:)|(?<=www)\.|@")
_BLOCK_START = re.compile(r"^(\d*)([-+=]|(?<=\d)[.)](?= |$))")
_FONTS = {"bb": "DOUBLE-STRUCK", "cal": "SCRIPT", "bf": "BOLD"}
_RULES = {"l": ":--", "c": ":-:", "r": "--:"}


def render(outline: Outline, typeset: Typeset) -> str:
    """Return the Markdown. A formula that could not be typeset is shown as code."""
    writer = _Writer(outline, typeset)
    head = [f"# {_literal(outline.document.title)}", writer.line(outline.document.subtitle)]
    return "\n\n".join(filter(None, [*head, *map(writer.block, outline.entries)])) + "\n"


class _Writer:
    def __init__(self, outline: Outline, typeset: Typeset) -> None:
        self.anchors, self.typeset = outline.anchors, typeset

    def block(self, entry: NumberedBlock) -> str:
        match block := entry.block:
            case doc.Section():
                target = f'<a id="{entry.anchor}"></a>\n\n' if entry.anchor else ""
                number = f"Appendix {entry.number}." if block.is_appendix else entry.number
                title = f"{number} {self.text(block.title)}".strip()
                return f"{target}{'#' * min(entry.level + 1, 6)} {title}"
            case doc.Paragraph():
                return self.line(block.text)
            case doc.Formula():
                return self.display(block.latex)
            case doc.Steps():
                parts = (part for latex, why in block.lines for part in (self.line(why), self.display(latex)))
                return "\n\n".join(filter(None, parts))
            case doc.LabelledLines():
                lines = [self.line((_bold(label), ": " if label else "", text)) for label, text in block.lines]
                return "\n>\n".join(f"> {line}" for line in lines) if block.shaded else "\n\n".join(lines)
            case doc.ProofLines():
                return "\n".join([self.line(doc.Strong(block.title)), "", *self.proof(block.lines)])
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

    def proof(self, lines: Sequence[doc.ProofLine]) -> Iterator[str]:
        """Yield a nested list, in which no item may be more than one level below the one before."""
        depth = -1
        for line in lines:
            depth = min(line.depth, depth + 1)
            formula = (" ", doc.Math(line.formula)) if line.formula else ()
            yield f"{'  ' * depth}- {self.line((line.text, *formula))}"
            for place, (latex, why) in enumerate(line.terms):
                term = "+ " if place else "", doc.Math(latex), (" — ", why) if why else ""
                yield f"{'  ' * depth}  - {self.line(term)}"

    def display(self, latex: str) -> str:
        return _fenced(latex, "text") if self.typeset[latex, False] is None else _fenced(_github_latex(latex), "math")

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
                if "`" in text.latex or self.typeset[text.latex, True] is None:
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


def _bold(label: doc.Text) -> doc.Text:
    return doc.Strong(label) if isinstance(label, str) else label


def _styled_letter(command: re.Match[str]) -> str:
    """Return the character of its own that Unicode has for a letter in another font. MathML ignores such fonts."""
    font, letter = _FONTS[command[1]], command[2] or command[3]
    name = f"{font} {'CAPITAL' if letter.isupper() else 'SMALL'} {letter.upper()}"
    try:
        return f"{{{unicodedata.lookup(f'MATHEMATICAL {name}')}}}"
    except KeyError:  # A few, such as ℝ, are older than the mathematical alphabets.
        return f"{{{unicodedata.lookup(name)}}}"


def _github_latex(latex: str) -> str:
    """Rewrite what GitHub forbids in a formula, or reads as a table or as HTML."""
    latex = re.sub(r"\\operatorname\*?\s*\{([^{}]*)\}", r"\\mathop{\\mathrm{\1}}\\nolimits ", printable(latex))
    latex = re.sub(r"\\math(bb|cal|bf)(?:\s*\{([A-Za-z])\}|\s+([A-Za-z]))", _styled_letter, latex)
    names = {r"\|": r"\Vert ", "|": r"\vert ", "<": r"\lt ", ">": r"\gt "}
    return re.sub(r"\\text\{[^{}|]*\}|\\.|[|<>]", lambda sign: names.get(sign[0], sign[0]), latex).strip()
