"""The panels of the thesis's Figures 5 and 6, with the exact curves over the simulated ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

import reports
from reports import Label, Layer, Line, Panel, Points, Spans
from verify.warmup.regions import BoundSides, Reading, ViolationCause, stretches
from verify.warmup.results import WarmUp

_STEP = Label("step $k$")
_SHADES: dict[ViolationCause, reports.plot.Colour] = {
    "statement": "red",
    "measurement": "red",
    "sampling": "grey",
    "undecided": "purple",
}
_REGIONS: dict[ViolationCause, str] = {
    "statement": "the bound fails",
    "measurement": "crossed as measured",
    "sampling": "crossed by chance",
    "undecided": "undecided",
}
_MOST_MARKS = 50


def bound_panel(title: str, reading: Reading, left: str, right: str) -> Panel:
    """Return both sides of a bound, shaded where the simulated left side is the larger."""
    exact, steps = reading.exact, np.arange(len(reading.exact.left))
    layers: list[Layer] = [
        Spans([(a - 0.5, b + 0.5) for a, b in stretches(red)], _REGIONS[cause], _SHADES[cause])
        for cause, red in reading.red.items()
    ]
    layers.append(Line(steps, reading.simulated.left, Label(f"{left}, simulated"), "blue"))
    if not np.isnan(exact.left).all():
        layers.append(Line(steps, exact.left, Label(f"{left}, exact"), "black", "dotted"))
    layers.append(Line(steps, exact.right, Label(right), "green", "dashed"))
    return Panel(title, _STEP, "", layers, log_y=True)


def margin_panel(title: str, reading: Reading, last: int, left: str, right: str) -> Panel:
    """Return the left side as a multiple of the right up to this step, for curves too close to tell apart."""
    exact, simulated = (
        BoundSides((sides.left / sides.right)[: last + 1], np.ones(last + 1), sides.rounding)
        for sides in (reading.exact, reading.simulated)
    )
    regions = [replace(region, last=min(last, region.last)) for region in reading.regions if region.first <= last]
    panel = bound_panel(title, Reading(reading.title, exact, simulated, regions, ()), "ratio", "bound")
    return replace(panel, y_label=Label(f"{left} / {right}"), log_y=False)


def seeds_panel(title: str, exact: BoundSides, samples: Sequence[BoundSides]) -> Panel:
    """Return the left side of many simulations as a multiple of the right."""
    steps, layers = np.arange(len(exact.left)), list[Layer]()
    for is_red, label in ((False, "seeds that stay below"), (True, "seeds that cross")):
        ratios = [np.append(each.left / each.right, np.nan) for each in samples if each.exceeds.any() == is_red]
        if ratios:
            x = np.tile(np.append(steps, np.nan), len(ratios))
            layers.append(Line(x, np.concatenate(ratios), label, "red" if is_red else "blue"))
    layers += [Line(steps, exact.left / exact.right, "exact", "black"), reports.ReferenceLine("y", 1, "bound", "green")]
    return Panel(title, _STEP, Label(r"$\|\mu_k\|$ / $q^k\|\mu_0\|$"), layers)


def components_panel(title: str, found: WarmUp) -> Panel:
    """Return the entries of the mean iterate and of the target."""
    run, marks = found.run, _marks(len(found.run.k))
    means = found.exact.target + np.array([found.exact.mean(k) for k in run.k])
    layers: list[Layer] = []
    for entry, colour in zip(range(means.shape[1]), reports.COLOURS, strict=False):
        simulated = run.target[entry] + run.mean[marks, entry]
        layers.append(Points(run.k[marks], simulated, f"entry {entry + 1}, simulated", colour))
    for entry, target in enumerate(found.exact.target):
        layers.append(Line(run.k, means[:, entry], "" if entry else "exact", "black", "dotted"))
        layers.append(reports.ReferenceLine("y", target, "" if entry else "target"))
    return Panel(title, _STEP, Label(r"$\mathbb{E}[\beta_k]$"), layers)


def operator_panel(title: str, found: WarmUp) -> Panel:
    """Return the norms of A_{k+1} and of S(A_{k+1}), with S the exact affine part of one step."""
    exact, run, marks = found.exact, found.run, _marks(len(found.run.k) - 1)
    moments, sampled, source = [exact.second_moment(k) for k in run.k[1:]], run.second_moment[1:][marks], exact.source()
    curves = (
        (r"$\|A_{k+1}\|$", sampled, moments),
        (r"$\|S(A_{k+1})\|$", *([exact.operator(A) + source for A in each] for each in (sampled, moments))),
    )
    layers: list[Layer] = []
    for place, (name, simulated, computed) in enumerate(curves):
        norms = [np.linalg.norm(np.array(each), 2, axis=(1, 2)) for each in (simulated, computed)]
        layers.insert(place, Points(run.k[:-1][marks], norms[0], Label(f"{name}, simulated"), reports.COLOURS[place]))
        layers.append(Line(run.k[:-1], norms[1], "" if place else "exact", "black", "dotted"))
    if found.transient is not None:
        layers.append(reports.ReferenceLine("x", found.transient - 1, "end of the transient"))
    return Panel(title, _STEP, "", layers, log_y=True)


def _marks(count: int) -> slice:
    return slice(0, count, -(-count // _MOST_MARKS))
