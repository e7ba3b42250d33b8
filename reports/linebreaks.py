"""Where a LaTeX formula may be broken into lines."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

Joint = Literal["start", "relation", "sign", "comma", "space"]

_TOKEN = re.compile(r"\\(?:left|right|[Bb]igg?[lr]?)\s*(?:\\[a-zA-Z]+|\\.|[^a-zA-Z])|\\[a-zA-Z]+|\\.|.", re.DOTALL)
_RELATIONS = {"=", "<", ">"} | {
    "\\" + name
    for name in ("le", "leq", "ge", "geq", "ne", "neq", "approx", "equiv", "preceq", "succeq", "to", "implies", "iff")
}
_SIGNS = {"+", "-", r"\pm"}
_SPACES = {r"\quad", r"\qquad"}
_NEEDS_OPERAND = _RELATIONS | _SIGNS | {"^", "_", ",", ":", "(", "[", r"\not", r"\cdot", r"\times", r"\odot"}
_WHOLE = {"&", "\\\\", r"\over", r"\atop", r"\choose", r"\color", r"\displaystyle", r"\textstyle"}
_SIZING = re.compile(r"\\(?:left|right)(?![a-zA-Z])\s*\.?")


@dataclass(frozen=True)
class Piece:
    """A part of a formula in LaTeX that stays on one line, with the operator before it."""

    joint: Joint
    """What stands between this piece and the one before."""
    operator: str
    latex: str


def split(latex: str, inside_brackets: bool = False) -> list[Piece]:
    """Cut before each relation and sign, and after each comma, that is outside all groups.

    With `inside_brackets`, brackets do not count as groups, and lose the size that they took from their content.

    >>> [(piece.operator, piece.latex) for piece in split("x = -a + (b - c)^{k+1}")]
    [('', 'x'), ('=', '-a'), ('+', '(b - c)^{k+1}')]
    """
    if inside_brackets and r"\begin" not in latex:
        latex = _SIZING.sub("", latex)
    pieces: list[Piece] = []
    joint: Joint = "start"
    operator = body = previous = ""
    depth = 0
    for token in _TOKEN.findall(latex):
        if depth == 0 and token in _WHOLE:
            return [Piece("start", "", latex)]
        following = _joint(token, previous, body) if depth == 0 else None
        if following:
            if following == "comma":
                body += token
            if operator or body.strip():
                pieces.append(Piece(joint, operator, _stripped(body)))
            joint, operator, body = following, token if following in ("relation", "sign") else "", ""
        else:
            body += token
            depth += _nesting(token, inside_brackets)
        previous = token.strip() or previous
    if operator or body.strip():
        pieces.append(Piece(joint, operator, _stripped(body)))
    return pieces if depth == 0 and pieces else [Piece("start", "", latex)]


def _stripped(body: str) -> str:
    return re.sub(r"(?<!\\)\s+$", "", body.lstrip())


def _joint(token: str, previous: str, body: str) -> Joint | None:
    if token in _SPACES:
        return "space"
    if not body.strip() or previous in _NEEDS_OPERAND:
        return None
    return "relation" if token in _RELATIONS else "sign" if token in _SIGNS else "comma" if token == "," else None


def _nesting(token: str, inside_brackets: bool) -> int:
    if _SIZING.match(token):
        return 1 if token.startswith(r"\left") else -1
    if token in ("{", "}", r"\begin", r"\end"):
        return 1 if token in ("{", r"\begin") else -1
    if inside_brackets:
        return 0
    return token.endswith(("(", "[", r"\{", r"\langle", r"\lVert")) - token.endswith(
        (")", "]", r"\}", r"\rangle", r"\rVert")
    )
