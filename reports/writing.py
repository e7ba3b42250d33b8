"""From a document to its files."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import cast

from . import drawing, markdown, output, pdf
from .document import Document, Figure
from .formulas import Typeset, typeset
from .outline import Outline, formulas
from .strict_json import to_json
from .tasks import TaskRunner, in_order

_FORMULAS_PER_TASK = 20


def write(document: Document, results: object, out: str | os.PathLike[str], run: TaskRunner = in_order) -> None:
    """Write report.pdf, report.md, figures/ and results.json into the folder `out`.

    An earlier report there is replaced whole or not at all, and no other file is touched. `run` draws the figures and
    the formulas.
    """
    out = Path(out)
    output.check_writable(out)
    files = {output.RESULTS: (to_json(results) + "\n").encode()}
    outline = Outline(document)
    figures, drawn = _drawn(outline, run)
    files |= figures
    files[output.PDF] = pdf.render(outline, figures, drawn)
    files[output.MARKDOWN] = markdown.render(outline, drawn).encode(errors="replace")
    earlier = (f"{output.FIGURES}/{path.name}" for path in (out / output.FIGURES).glob("*.svg") if drawing.made(path))
    output.replace_files(out, files, obsolete=[name for name in earlier if name not in files])


def typeset_all(wanted: Sequence[tuple[str, bool]]) -> Typeset:
    """Return the drawings of these formulas."""
    return {formula: typeset(*formula) for formula in wanted}


def _drawn(outline: Outline, run: TaskRunner) -> tuple[dict[str, bytes], Typeset]:
    figures = {entry.file: entry.block for entry in outline.entries if isinstance(entry.block, Figure)}
    wanted = list(dict.fromkeys(formulas(outline.document)))
    tasks: list[Callable[[], object]] = [partial(drawing.svg, one, Path(file).name) for file, one in figures.items()]
    starts = range(0, len(wanted), _FORMULAS_PER_TASK)
    tasks += [partial(typeset_all, wanted[start : start + _FORMULAS_PER_TASK]) for start in starts]
    done = run(tasks)
    pictures, batches = cast(list[bytes], done[: len(figures)]), cast(list[Typeset], done[len(figures) :])
    drawn = {formula: pieces for batch in batches for formula, pieces in batch.items()}
    return dict(zip(figures, pictures, strict=True)), drawn
