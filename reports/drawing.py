"""Figures as SVG. Each is drawn once: the layout is computed from the text, not from a trial drawing."""

from __future__ import annotations

import io
import math
import re
import textwrap
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import matplotlib.figure
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from . import layers
from .document import Figure
from .formatting import number
from .outline import printable
from .plot import Label, Line, Panel, Points

# Lengths are in points.
_WIDTH, _SINGLE_WIDTH, _TALLEST = 468, 340, 620
_LEFT, _RIGHT, _BOTTOM, _LINE = 47, 9, 32, 11.5
_LEFT_UNLABELLED = 34
_LEGEND_SIZE, _LEGEND_LINE, _HANDLE = 8, 10.8, 28
_LONGEST_LABEL = 120
_SYNONYMS = {r"\lVert": r"\|", r"\rVert": r"\|", r"\le": r"\leq", r"\ge": r"\geq", r"\tfrac": r"\frac"}
_STYLE: dict[str, object] = {
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "font.size": 9,
    "text.hinting": "no_hinting",
    "mathtext.fontset": "stix",
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,
    "axes.titlepad": 5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 6),
    "axes.formatter.use_mathtext": True,
    "grid.color": "#E8E8E8",
    "grid.linewidth": 0.5,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "legend.fontsize": _LEGEND_SIZE,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0,
    "legend.labelspacing": 0.3,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.8,
    "legend.handletextpad": 0.5,
    "svg.hashsalt": "sgd-verify",
}


def svg(figure: Figure, file_name: str) -> bytes:
    """Return the figure as an SVG file that `made` recognises under this name."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        file = io.BytesIO()
        metadata = {"Date": None, "Creator": None, "Identifier": _identifier(file_name)}
        _compose(figure).savefig(file, format="svg", dpi=250, metadata=metadata)
    return file.getvalue()


def made(path: Path) -> bool:
    """Tell whether `svg` made this file. A user's own figure, or a renamed copy of ours, is not."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return f">{_identifier(path.name)}<".encode(errors="replace") in file.read(2000)


def _identifier(file_name: str) -> str:
    return f"sgd-verify:{file_name}"


def _compose(figure: Figure) -> matplotlib.figure.Figure:
    """Set the panels in a grid, each with its legend below it, where it can hide no data."""
    columns = max(1, min(figure.columns, len(figure.panels)))
    width = _WIDTH if columns > 1 else _SINGLE_WIDTH
    cell = width / columns
    canvas = matplotlib.figure.Figure()
    rows = [
        [_Cell(canvas.add_axes((0, 0, 1, 1)), panel, cell) for panel in figure.panels[start : start + columns]]
        for start in range(0, len(figure.panels), columns)
    ]
    margins = [(max(one.above for one in row), max(one.below for one in row)) for row in rows]
    fixed = sum(map(sum, margins))
    tall = max(40, min(0.38 * cell + 30, 150, (_TALLEST - fixed) / max(1, len(rows))))
    height = top = max(1, fixed + tall * len(rows))
    canvas.set_size_inches(width / 72, height / 72)
    for row, (above, below) in zip(rows, margins, strict=True):
        bottom = top - above - tall
        for column, one in enumerate(row):
            left = column * cell + one.left
            one.axes.set_position((left / width, bottom / height, (cell - one.left - _RIGHT) / width, tall / height))
            one.finish(tall)
        top = bottom - below
    return canvas


class _Cell:
    """One panel, and the room that its title and legend need above and below the axes."""

    def __init__(self, axes: Axes, panel: Panel, width: float) -> None:
        self.axes, self.width = axes, width
        self.left = _LEFT if panel.y_label else _LEFT_UNLABELLED
        self.panel = panel = replace(panel, log_x=_logarithmic(panel, "x"), log_y=_logarithmic(panel, "y"))
        if panel.log_x:
            axes.set_xscale("log")
        if panel.log_y:
            axes.set_yscale("log")
        entries = layers.draw(axes, panel)
        self.handles = [handle for handle, _ in entries]
        self.labels = [_text(label, _LEGEND_SIZE, width - _HANDLE - _RIGHT) for _, label in entries]
        widest = max((_width(label, _LEGEND_SIZE) for label in self.labels), default=0)
        self.legend_columns = max(1, min(len(entries), int((width - _RIGHT) // (widest + _HANDLE))))
        self.legend_width = self.legend_columns * (widest + _HANDLE)
        lines = math.ceil(len(entries) / self.legend_columns) + sum(label.count("\n") for label in self.labels)
        title = axes.set_title(_text(panel.title, 9.5, width - self.left)).get_text()
        x_label = axes.set_xlabel(_text(panel.x_label, 9, width - self.left)).get_text()
        self.legend_drop = _BOTTOM + _LINE * x_label.count("\n")
        self.above = 9 + _LINE * len(title.splitlines())
        self.below = self.legend_drop + (_LEGEND_LINE + 1.2 * any("$" in label for label in self.labels)) * lines + 3

    def finish(self, height: float) -> None:
        """Add what depends on the height of the axes."""
        axes, panel, inner = self.axes, self.panel, self.width - self.left - _RIGHT
        if panel.y_limits and np.ptp(layers.visible(panel.y_limits, panel.log_y)) > 0:
            axes.set_ylim(panel.y_limits)
        _ticks(axes.xaxis, axes.get_xlim(), inner / 38, whole=_whole(panel))
        _ticks(axes.yaxis, axes.get_ylim(), height / 17, whole=False)
        y_label = axes.set_ylabel(_text(panel.y_label, 9, height + 30), linespacing=1).get_text()
        numbers = axes.yaxis.get_major_formatter().format_ticks(list(axes.yaxis.get_majorticklocs()))
        clear = 9 + max((_width(text, _LEGEND_SIZE) for text in numbers), default=0)
        axes.yaxis.set_label_coords(-min(clear, _LEFT - 11 * len(y_label.splitlines())) / inner, 0.5)
        axes.xaxis.set_label_coords(0.5, -17 / height)
        if self.handles:
            centre = min(0.5, (inner - self.legend_width / 2 + _RIGHT) / inner)
            anchor = (centre, -self.legend_drop / height)
            axes.legend(self.handles, self.labels, loc="upper center", bbox_to_anchor=anchor, ncols=self.legend_columns)


def _logarithmic(panel: Panel, axis: str) -> bool:
    """A log axis with nothing positive to show becomes a linear one, on which the zeros can be seen."""
    values = [getattr(layer, axis, getattr(layer, "high", [])) for layer in panel.layers]
    return getattr(panel, f"log_{axis}") and any(np.isfinite(layers.visible(part, log=True)).any() for part in values)


def _whole(panel: Panel) -> bool:
    return all(np.asarray(layer.x).dtype.kind in "iu" for layer in panel.layers if isinstance(layer, Line | Points))


def _ticks(axis: Axis, limits: tuple[float, float], most: float, whole: bool) -> None:
    axis.set_minor_locator(NullLocator())
    decades = abs(math.log10(limits[1]) - math.log10(limits[0])) if axis.get_scale() == "log" else 0
    if decades < 0.8:
        axis.set_major_locator(MaxNLocator(max(3, int(most)), steps=[1, 2, 5, 10], integer=whole))
    else:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 2 else (1,), numticks=max(4, int(most) + 2)))
    if axis.get_scale() == "log":
        axis.set_major_formatter(FuncFormatter(lambda value, _: _power(value) if decades >= 2 else number(value, 5)))


def _power(value: float) -> str:
    return f"$10^{{{round(math.log10(value))}}}$"


def _text(label: str, size: float, room: float) -> str:
    """Return a label in lines that fit `room`. Only in a `Label` does a dollar start a formula."""
    if isinstance(label, Label):
        with suppress(ValueError):
            lines = _wrapped(_for_mathtext(label).split("$"), size, room)
            if not label.fallback or _width(lines, size) <= room:
                return lines
        label = label.fallback or label
    words = printable(label)
    words = words if len(words) <= _LONGEST_LABEL else words[:_LONGEST_LABEL] + "…"
    words = " ".join(textwrap.wrap(words, max(8, int(room / (0.42 * size)))))
    return _wrapped([words.replace("$", r"\$")], size, room)


def _for_mathtext(latex: str) -> str:
    """Respell the commands that Matplotlib lacks."""
    return re.sub(r"\\[a-zA-Z]+", lambda command: _SYNONYMS.get(command[0], command[0]), latex)


def _wrapped(parts: list[str], size: float, room: float) -> str:
    """Fill lines with words; every second one of `parts` is a formula, which is never broken."""
    source = "$".join(part if index % 2 else part.replace(" ", "\n") for index, part in enumerate(parts))
    if _width(whole := source.replace("\n", " "), size) <= room:
        return whole
    lines: list[str] = []
    for word in source.split("\n"):
        if lines and _width(f"{lines[-1]} {word}", size) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return "\n".join(lines)


def _width(text: str, size: float) -> float:
    font = FontProperties(size=size)
    lines = [(line, "$" in line.replace(r"\$", "")) for line in text.splitlines() if line]
    return max(
        (text_to_path.get_text_width_height_descent(line, font, formula)[0] for line, formula in lines), default=0
    )
