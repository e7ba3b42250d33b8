"""A figure's content as plain data. Labels are literal text, or `Label`s of the project's own with $formulas$."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from numpy.typing import ArrayLike

Colour = Literal["blue", "orange", "green", "red", "purple", "grey", "black"]
COLOURS: tuple[Colour, ...] = get_args(Colour)
"""For giving a line and its marks one colour."""
Dashes = Literal["solid", "dashed", "dotted"]


class Label(str):
    """A label whose $formulas$ are typeset. Never make one from a user's text."""

    fallback: str
    """Literal text to show if the formulas cannot be typeset, or are too wide."""

    def __new__(cls, source: str, fallback: str = "") -> Label:
        label = super().__new__(cls, source)
        label.fallback = fallback
        return label


@dataclass(frozen=True)
class Line:
    """A curve through the points (x, y)."""

    x: ArrayLike
    y: ArrayLike
    label: str = ""
    colour: Colour | None = None
    dashes: Dashes = "solid"


@dataclass(frozen=True)
class Points:
    """Marks at the points (x, y), with error bars if `error` is given."""

    x: ArrayLike
    y: ArrayLike
    label: str = ""
    colour: Colour | None = None
    error: ArrayLike | None = None


@dataclass(frozen=True)
class Band:
    """A shaded area between two curves."""

    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    label: str = ""
    colour: Colour | None = None


@dataclass(frozen=True)
class Spans:
    """Shaded intervals of the horizontal axis."""

    intervals: Sequence[tuple[float, float]]
    label: str = ""
    colour: Colour = "red"


@dataclass(frozen=True)
class ReferenceLine:
    """A line across the panel, at this value of the named axis."""

    axis: Literal["x", "y"]
    value: float
    label: str = ""
    colour: Colour = "grey"
    dashes: Dashes = "dashed"


@dataclass(frozen=True)
class Contours:
    """Level lines of z[j, i], the value at (x[i], y[j])."""

    x: ArrayLike
    y: ArrayLike
    z: ArrayLike


Layer = Line | Points | Band | Spans | ReferenceLine | Contours


@dataclass(frozen=True)
class Panel:
    """One pair of axes, with what is drawn on it."""

    title: str
    x_label: str
    y_label: str
    layers: Sequence[Layer]
    log_x: bool = False
    log_y: bool = False
    y_limits: tuple[float, float] | None = None
