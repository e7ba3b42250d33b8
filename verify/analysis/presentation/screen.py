"""The findings on one screen: the verdict on the user's step, what was changed, the recipe, and then the reasons."""

from __future__ import annotations

import textwrap

from reports.terminal import text_table
from verify.analysis.findings import AnalysisFindings

from . import answers, wording

_WIDTH = 100


def screen(found: AnalysisFindings) -> str:
    # Figures for other features than the recipe's stay in the report, where they cannot be taken for its own.
    is_alike = not wording.recipe_rescales(found)
    is_recipe = is_alike and found.recipe.is_given == (found.plan is found.given)
    has_warned = bool(found.shuffled and found.shuffled.last_batch_warning)
    parts = [
        _lines(*answers.verdict(found)),
        _lines(wording.heading(found), *wording.notes(found)),
        _recipe(found),
        textwrap.indent(found.recipe.code or "", "    "),
        _paragraph(wording.standardising(found), answers.stall_without_recipe(found), answers.default_verdict(found)),
        _paragraph(wording.fit(found), wording.dependence(found), wording.threshold(found), wording.cause(found)),
        _paragraph(wording.durations(found), wording.trade_offs(found)) if is_recipe else "",
        _paragraph(
            wording.averaging(found),
            wording.shuffling(found.shuffled) if is_recipe and not has_warned else "",
            wording.method(found),
            wording.simulation(found),
        ),
    ]
    return "\n\n".join(filter(None, parts))


def _paragraph(*sentences: str, width: int = _WIDTH) -> str:
    return textwrap.fill(wording.sentences(*sentences), width, break_on_hyphens=False, break_long_words=False)


def _lines(*paragraphs: str) -> str:
    return "\n".join(_paragraph(each) for each in paragraphs if each)


def _recipe(found: AnalysisFindings) -> str:
    parts = answers.recipe(found)
    width = _WIDTH - 4 - max(len(name) for name, _ in parts)
    cells = [
        [f"  {'' if index else name}", line]
        for name, text in parts
        for index, line in enumerate(_paragraph(text, width=width).splitlines())
    ]
    return f"Recipe\n{text_table(cells)}"
