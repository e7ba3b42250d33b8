"""Drawing the layers of one panel on Matplotlib axes."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import assert_never

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.typing import LineStyleType
from numpy.typing import ArrayLike, NDArray

from . import plot

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
PALETTE: dict[plot.Colour, str] = {
    "blue": "#0072B2",
    "orange": "#E69F00",
    "green": "#009E73",
    "purple": "#CC79A7",
    "red": "#D62728",
    "black": "#000000",
    "grey": "#777777",
}
_DASHES: dict[plot.Dashes, LineStyleType] = {"solid": "-", "dashed": (0, (4, 2)), "dotted": (0, (1, 1.5))}
_MARKERS = "os^Dv"
# Matplotlib's margins and ticks overflow near the ends of the range of floats.
_LARGEST = 1e150
_MANY_POINTS = 2000
_SHADE = 0.2


def draw(axes: Axes, panel: plot.Panel) -> list[tuple[Artist, str]]:
    """Draw the layers, and return the legend's entries."""
    taken = {
        getattr(layer, "colour", None)
        for layer in panel.layers
        if not isinstance(layer, plot.Spans | plot.ReferenceLine)
    }
    colours = itertools.cycle([name for name in PALETTE if name not in taken] or list(PALETTE))
    markers = itertools.cycle(_MARKERS)
    entries = []
    for layer in panel.layers:
        if isinstance(layer, plot.Contours):
            _contours(axes, layer)
            continue
        handle = _layer(axes, panel, layer, PALETTE[layer.colour or next(colours)], markers)
        if layer.label:
            entries.append((handle, layer.label))
    return entries


def visible(values: ArrayLike, log: bool) -> NDArray[np.float64]:
    """Return `values` with NaN, a gap in the plot, for each that the axis cannot show."""
    array = np.atleast_1d(np.asarray(values, dtype=float))
    return np.where((array > (1 / _LARGEST if log else -_LARGEST)) & (array < _LARGEST), array, np.nan)


def _layer(
    axes: Axes,
    panel: plot.Panel,
    layer: plot.Line | plot.Points | plot.Band | plot.Spans | plot.ReferenceLine,
    colour: str,
    markers: Iterator[str],
) -> Artist:
    match layer:
        case plot.Line():
            x, y = visible(layer.x, panel.log_x), visible(layer.y, panel.log_y)
            return axes.plot(x, y, color=colour, linestyle=_DASHES[layer.dashes], linewidth=1.2)[0]
        case plot.Points():
            return _points(axes, panel, layer, colour, next(markers))
        case plot.Band():
            return _band(axes, panel, layer, colour)
        case plot.Spans():
            for interval in layer.intervals:
                axes.axvspan(*_within_data(interval, panel), zorder=0, facecolor=colour, alpha=_SHADE, linewidth=0)
            return Patch(facecolor=colour, alpha=_SHADE, linewidth=0)
        case plot.ReferenceLine():
            line, log = (axes.axvline, panel.log_x) if layer.axis == "x" else (axes.axhline, panel.log_y)
            return line(visible(layer.value, log)[0], color=colour, linestyle=_DASHES[layer.dashes], linewidth=0.9)
    assert_never(layer)


def _within_data(interval: tuple[float, float], panel: plot.Panel) -> tuple[float, float]:
    """Replace an end that the axis cannot show, such as infinity, by the end of the data."""
    low, high = visible(interval, panel.log_x)
    if np.isnan(low + high):
        x = np.concatenate([[low, high], *(visible(getattr(layer, "x", []), panel.log_x) for layer in panel.layers)])
        low, high = np.fmin.reduce(x) if np.isnan(low) else low, np.fmax.reduce(x) if np.isnan(high) else high
    return low, high


def _points(axes: Axes, panel: plot.Panel, layer: plot.Points, colour: str, marker: str) -> Artist:
    x, y = visible(layer.x, panel.log_x), visible(layer.y, panel.log_y)
    if layer.error is not None:
        error = visible(layer.error, log=False)
        ends = np.column_stack([y - error, y + error, np.full_like(y, np.nan)])
        axes.plot(np.repeat(x, 3), ends.ravel(), color=colour, linewidth=0.7)
    size = 3 if x.size <= 60 else 1.6
    dots = axes.plot(x, y, marker, color=colour, markersize=size, markeredgewidth=0, rasterized=x.size > _MANY_POINTS)
    return dots[0]


def _band(axes: Axes, panel: plot.Panel, layer: plot.Band, colour: str) -> Artist:
    # On a log axis, a lower edge at or below zero is drawn down to the bottom of the panel.
    x, low, high = visible(layer.x, panel.log_x), visible(layer.low, log=False), visible(layer.high, panel.log_y)
    return axes.fill_between(x, low, high, color=colour, alpha=0.22, linewidth=0)


def _contours(axes: Axes, layer: plot.Contours) -> None:
    z = np.ma.masked_invalid(np.asarray(layer.z, dtype=float))
    if z.count() and z.min() < z.max():
        # Levels at quantiles spread the lines evenly over the panel, however steep the function is.
        levels = np.unique(np.quantile(z.compressed(), np.linspace(0, 1, 16)[1:-1] ** 1.5))
        axes.contour(layer.x, layer.y, z, levels=levels, colors="#AAAAAA", linewidths=0.5, linestyles="solid", zorder=1)
