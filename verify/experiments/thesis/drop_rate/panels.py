"""Plots of sweeps over the drop rate, in percent of the target."""

from __future__ import annotations

from collections.abc import Sequence

from reports import COLOURS, Label, Layer, Line, Panel, Points

from .sweep import Sweep

DROP_RATE = Label("drop rate $1 - p$")
ERROR = "error of the mean (%)"
FLOOR = 1e-3
"""The least percentage on a log axis. Without masks the error falls to rounding, which would squash the rest."""


def error(title: str, sweep: Sweep, reported: Layer) -> Panel:
    layers: list[Layer] = [
        Line(sweep.drop_rate, 100 * sweep.expected, "exact", "blue"),
        Points(sweep.drop_rate, 100 * sweep.simulated_bias, f"{sweep.runs:,} runs", "orange"),
        reported,
    ]
    return Panel(title, DROP_RATE, ERROR, layers)


def split(title: str, sweep: Sweep) -> Panel:
    rates = sweep.drop_rate
    layers: list[Layer] = [
        Line(rates, 100 * sweep.bias, "bias", "blue"),
        Line(rates, 100 * sweep.deviation, "deviation of one run", "green"),
        Line(rates, 100 * sweep.expected, "bias with sampling error", "grey", "dotted"),
        Points(rates, 100 * sweep.simulated_bias, "simulated", "blue"),
        Points(rates, 100 * sweep.simulated_deviation, "", "green"),
    ]
    return Panel(title, DROP_RATE, "share of the target (%)", layers, log_y=True, y_limits=(FLOOR, 200))


def by_dimension(title: str, sweeps: Sequence[Sweep]) -> Panel:
    layers: list[Layer] = []
    for index, sweep in enumerate(sweeps):
        colour = COLOURS[index % len(COLOURS)]
        layers.append(Line(sweep.drop_rate, 100 * sweep.expected, Label(f"$d = {sweep.d}$"), colour))
        layers.append(Points(sweep.drop_rate, 100 * sweep.simulated_bias, "", colour))
    return Panel(title, DROP_RATE, ERROR, layers, log_y=True, y_limits=(FLOOR, 200))
