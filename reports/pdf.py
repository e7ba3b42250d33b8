"""The PDF writer. The document reaches the Typst template as JSON, so that text stays text."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import assert_never

import matplotlib
import typst
import ziamath

from . import document as doc
from .formulas import SIZE, Typeset
from .outline import NumberedBlock, Outline, alignments, plain, printable

_Json = dict[str, object]


def render(outline: Outline, figures: Mapping[str, bytes], typeset: Typeset) -> bytes:
    """Return the PDF; `figures` holds the SVG for each figure's file."""
    encoder = _Encoder(outline, figures, typeset)
    data: _Json = {
        "title": printable(outline.document.title),
        "subtitle": encoder.text(outline.document.subtitle),
        "blocks": [encoder.block(entry) for entry in outline.entries],
        "formula-size": SIZE,
        "pictures": list(encoder.pictures),
    }
    return _interruptibly(lambda: _compile(data))


def _interruptibly(work: Callable[[], bytes]) -> bytes:
    """Wait for `work` in another thread, since Python hears no Ctrl-C while this one is inside Typst."""
    outcome: Future[bytes] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result()


def _compile(data: _Json) -> bytes:
    folders = [Path(matplotlib.get_data_path(), "fonts", "ttf"), Path(ziamath.__file__).with_name("fonts")]
    fonts = typst.Fonts(include_system_fonts=False, font_paths=folders)
    template = Path(__file__).with_name("template.typ")
    return typst.compile(template, font_paths=fonts, sys_inputs={"report": json.dumps(data)})


class _Encoder:
    def __init__(self, outline: Outline, figures: Mapping[str, bytes], typeset: Typeset) -> None:
        self.anchors = outline.anchors
        self.figures, self.typeset = figures, typeset
        self.pictures: dict[str, int] = {}
        """The place of each SVG in one list. Typst would hash it again in every call that it is passed to."""

    def _picture(self, svg: str) -> int:
        return self.pictures.setdefault(svg, len(self.pictures))

    def block(self, entry: NumberedBlock) -> _Json:
        return {
            "kind": type(entry.block).__name__,
            "number": entry.number,
            "floats": entry.floats,
            **self._fields(entry),
        }

    def _fields(self, entry: NumberedBlock) -> _Json:
        match block := entry.block:
            case doc.Section():
                place = {"level": entry.level, "anchor": entry.anchor, "new-page": block.new_page}
                place["appendix"] = block.is_appendix
                return {"title": self.text(block.title), "bookmark": plain(block.title), **place}
            case doc.Paragraph():
                return {"text": self.text(block.text)}
            case doc.Formula():
                return {"formula": self._formula(block.latex, inline=False)}
            case doc.Steps():
                return {"lines": [(self._formula(latex, inline=False), self.text(why)) for latex, why in block.lines]}
            case doc.LabelledLines():
                return {"lines": [list(map(self.text, line)) for line in block.lines], "shaded": block.shaded}
            case doc.ProofLines():
                steps = list(map(self._proof_line, block.lines))
                return {"title": self.text(block.title), "lines": steps, "whole": block.on_one_page}
            case doc.Bullets():
                return {"items": [self.text(item) for item in block.items]}
            case doc.Listing():
                lines = block.code.rstrip().expandtabs(4).splitlines()
                return {"code": "\n".join(map(printable, lines)), "language": block.language}
            case doc.Table():
                rows = [[self.text(cell) for cell in row] for row in (block.header, *block.rows)]
                return {"rows": rows, "align": list(alignments(block)), "caption": self.text(block.caption)}
            case doc.Figure():
                svg = self._picture(self.figures[entry.file].decode())
                return {"svg": svg, "caption": self.text(block.caption), "alt": plain(block.caption)}
        assert_never(block)

    def text(self, text: doc.Text) -> list[_Json]:
        if isinstance(text, tuple):
            return [span for part in text for span in self.text(part)]
        if isinstance(text, doc.Math):
            return [self._formula(text.latex, inline=True)]
        span: _Json = {"kind": "str" if isinstance(text, str) else type(text).__name__, "text": plain(text)}
        if isinstance(text, doc.Badge):
            span["tone"] = text.tone
        if isinstance(text, doc.Reference):
            span["anchor"] = self.anchors.get(text.anchor, "")
        return [span] if span["text"] else []

    def _proof_line(self, line: doc.ProofLine) -> _Json:
        return {
            "depth": line.depth,
            "text": self.text(line.text),
            "formula": self._formula(line.formula, inline=True) if line.formula else None,
            "terms": [(self._formula(latex, inline=True), self.text(why)) for latex, why in line.terms],
        }

    def _formula(self, latex: str, inline: bool) -> _Json:
        if (pieces := self.typeset[latex, inline]) is None:
            return {"kind": "Code", "text": printable(latex)}
        drawn = [
            {**vars(piece), "svg": self._picture(piece.svg), "latex": printable(piece.latex)}
            for piece in pieces
            if piece.svg
        ]
        return {"kind": "Math", "pieces": drawn}
