"""LaTeX formulas drawn as SVG, in pieces between which a line may break."""

from __future__ import annotations

import re
import xml.etree.ElementTree as ET
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from ziamath.tex import tex2mml
from ziamath.zmath import Math, denamespace

from .linebreaks import Joint, Piece, split

SIZE = 10.0
"""The font size of the drawings, in points. The template scales them with the text."""

_WIDEST_PIECE = 24 * SIZE
_LONGEST_UNBROKEN = 24
_LONGEST = 20_000
# ziamath lays out each row twice, so its time doubles with each level of nesting.
_MOST_LAYOUTS = 50_000


@dataclass(frozen=True)
class DrawnPiece:
    """A part of a formula as SVG, with its extent in points."""

    latex: str
    svg: str
    width: float
    ascent: float
    depth: float
    joint: Joint = "start"


Typeset = Mapping[tuple[str, bool], tuple[DrawnPiece, ...] | None]
"""What `typeset` returns for each formula of a document, by its arguments."""


def typeset(latex: str, inline: bool) -> tuple[DrawnPiece, ...] | None:
    """Return the pieces of a formula, or None if it cannot be typeset."""
    if len(latex) > _LONGEST:
        return None
    try:
        pieces = split(latex) if len(latex) > _LONGEST_UNBROKEN else [Piece("start", "", latex)]
        return tuple(drawn for piece in pieces for drawn in _narrow(piece, inline))
    except Exception:  # Users write their own LaTeX, and the parser's errors have no common class.
        return None


def _narrow(piece: Piece, inline: bool) -> list[DrawnPiece]:
    whole = _piece(piece, inline)
    if whole.width <= _WIDEST_PIECE:
        return [whole]
    first, *rest = split(piece.latex, inside_brackets=True)
    if not rest:
        return [whole]
    return [_piece(part, inline) for part in (replace(piece, latex=first.latex), *rest)]


def _piece(piece: Piece, inline: bool) -> DrawnPiece:
    return replace(_draw(piece.operator, piece.latex, inline), joint=piece.joint)


@lru_cache(maxsize=4096)
def _draw(operator: str, latex: str, inline: bool) -> DrawnPiece:
    source = f"{operator} {latex}".lstrip()
    mathml = _mathml(source, inline, infix=bool(operator))
    formula = Math(mathml, size=SIZE, margin=0)
    box = formula.node.bbox
    if box.ymax < box.ymin:
        return DrawnPiece(source, "", 0, 0, 0)
    svg = formula.svgxml()
    # The drawing has a margin, so that no overhanging glyph is clipped; the template takes it off again.
    width = max(box.xmax, formula.node.xadvance())
    frame = (-SIZE, -box.ymax - SIZE, width + 2 * SIZE, box.ymax - box.ymin + 2 * SIZE)
    svg.attrib.update(
        viewBox=" ".join(f"{edge:.3f}" for edge in frame), width=f"{frame[2]:.3f}", height=f"{frame[3]:.3f}"
    )
    for symbol in svg.iter("symbol"):
        symbol.set("overflow", "visible")
    return DrawnPiece(source, ET.tostring(svg, encoding="unicode"), width, box.ymax, -box.ymin)


def _mathml(latex: str, inline: bool, infix: bool) -> ET.Element:
    bare = re.sub(r"\\.", "", latex)
    if bare.count("{") != bare.count("}"):
        raise ValueError("unbalanced braces")
    root = denamespace(ET.fromstring(tex2mml(_normalised(latex), inline=inline)))
    if any("\\" in text for text in root.itertext()):
        raise ValueError("unknown command")
    _space_as_tex(root)
    if infix:
        operator = next(element for element in root.iter() if element.text)
        operator.tag = "mo"
        operator.attrib.update(
            form="infix", lspace="0em", rspace="0.222em" if operator.text in ("+", "−", "±") else "0.278em"
        )
    _flatten(root)
    if _layouts(root) > _MOST_LAYOUTS:
        raise ValueError("nested too deeply")
    return root


def _normalised(latex: str) -> str:
    """Rewrite what the converter sets badly."""
    latex = re.sub(r"\\[lr]Vert(?![a-zA-Z])", r"\\|", latex)
    latex = re.sub(r"\\top(?![a-zA-Z])", r"{\\mathsf{T}}", latex)
    latex = re.sub(r"(?<=[)a-zA-Z])\s*(?=\\(?:max|min|sup|inf|lim)_)", r"\\,", latex)
    for name, left, right in (("pmatrix", "(", ")"), ("bmatrix", "[", "]")):
        latex = latex.replace(rf"\begin{{{name}}}", rf"\left{left}\begin{{matrix}}")
        latex = latex.replace(rf"\end{{{name}}}", rf"\end{{matrix}}\right{right}")
    return latex


def _space_as_tex(row: ET.Element) -> None:
    """Give signs, bars, matrices and operator names the spacing that TeX gives them."""
    for index, child in enumerate(row):
        _space_as_tex(child)
        text = child.text or ""
        before = row[index - 1] if index else None
        after = row[index + 1] if index + 1 < len(row) else None
        if child.tag == "mtext" and not text:
            child.tag = "mspace"
        if child.tag == "mtable":
            child.attrib.setdefault("columnspacing", "0.8em")
        if child.tag != "mo":
            continue
        if text == "¯":
            child.text = "\N{COMBINING OVERLINE}"
        elif text in ("×", "⊙", "⊗") and before is not None:
            child.attrib.update(lspace="0.222em", rspace="0.222em")
        elif text in ("‖", "|", "/", "∇", "∂") or (text == "," and len(row) == 1):
            child.attrib.update(lspace="0em", rspace="0em")
        elif text == ",":
            child.set("rspace", "0.2em")
        elif text in ("−", "+") and (before is None or _opens(before)):
            child.set("form", "prefix")
        elif text.isalpha() and len(text) > 1:
            bracket = after is None or "".join(after.itertext())[:1] in ("(", "[")
            tight = before is None or before.tag == "mspace" or _opens(before)
            child.attrib.update(lspace="0em" if tight else "0.167em", rspace="0em" if bracket else "0.167em")


def _opens(element: ET.Element) -> bool:
    return element.tag == "mo" and (element.text or "") in "([{=<>≤≥≈≠,+−×⋅"


def _flatten(element: ET.Element) -> None:
    """Drop rows that hold a single element, each of which would double the time of what it holds."""
    for index, child in enumerate(element):
        _flatten(child)
        if child.tag == "mrow" and len(child) == 1 and not child.attrib and child[0].tag != "mo":
            element[index] = child[0]
    if element.tag == "math" and len(element) == 1 and element[0].tag == "mrow":
        element[:] = list(element[0])


def _layouts(element: ET.Element) -> int:
    return 1 + (2 if element.tag in ("math", "mrow", "mtd", "msqrt") else 1) * sum(map(_layouts, element))
