"""The lecture notes' spline fit to 20 points, as its degrees of freedom pass the number of points."""

from __future__ import annotations

import numpy as np
from scipy.interpolate import CubicSpline

import reports
from reports import Label, Line, Panel, Points, number
from symbolic.model import Floats
from verify.agreement import judge_values
from verify.experiments.findings import ChapterPart, Finding, paragraph
from verify.experiments.simulated import FALSE_ALARM, agreement

POINTS = 20
_SIGMA, _HALF_WIDTH, _GRID = 0.3, 5, 400
_FREEDOMS = np.arange(2, 61)


def smoother(x: Floats, grid: Floats, freedom: int) -> Floats:
    """Return the matrix from responses at x to the fitted natural cubic spline on `grid`.

    The parameters are the values at `freedom` evenly spaced knots, and the fit has the least norm in them.
    """
    basis = CubicSpline(np.linspace(x.min(), x.max(), freedom), np.eye(freedom), bc_type="natural")
    return np.asarray(basis(grid) @ np.linalg.pinv(basis(x)))


def spline_fits(trials: int, seed: int) -> ChapterPart:
    rng = np.random.default_rng(seed)
    x = _HALF_WIDTH * (2 * (np.arange(POINTS) + rng.uniform(size=POINTS)) / POINTS - 1)
    grid = np.linspace(x[0], x[-1], _GRID)
    noise = _SIGMA * rng.standard_normal((POINTS, trials))
    y = np.sin(x)[:, None] + noise
    rows, verdicts = [], []
    for freedom in _FREEDOMS.tolist():
        fit = smoother(x, grid, freedom)
        bias = fit @ np.sin(x) - np.sin(grid)
        # One data set's loss is the quadratic form bias_squared + 2 linear.noise + noise.square.noise.
        linear, square = fit.T @ bias / _GRID, fit.T @ fit / _GRID
        parts = np.mean(bias**2), _SIGMA**2 * np.trace(square)
        spread = 4 * _SIGMA**2 * linear @ linear + 2 * _SIGMA**4 * np.sum(square**2)
        losses = np.mean((fit @ y - np.sin(grid)[:, None]) ** 2, axis=0)
        error, rate = losses.std(ddof=1) / np.sqrt(trials), FALSE_ALARM / (2 * len(_FREEDOMS))
        check = judge_values("risk", losses.mean(), error, sum(parts), runs=trials, variance=spread, false_alarm=rate)
        verdicts.append((f"the spline with {freedom} degrees of freedom", check.verdict))
        rows.append((*parts, _SIGMA**2 + sum(parts), _SIGMA**2 + losses.mean()))
    bias_squared, variance, risk, simulated = np.array(rows).T
    finding, shown = _finding(risk)
    curves: list[reports.Layer] = [
        Line(_FREEDOMS, risk, "exact risk", "blue"),
        Points(_FREEDOMS, simulated, "simulated", "blue"),
        Line(_FREEDOMS, bias_squared, Label("bias$^2$"), "orange", "dashed"),
        Line(_FREEDOMS, variance, "variance", "green", "dashed"),
        reports.ReferenceLine("x", POINTS, "interpolation"),
    ]
    fits = [Line(grid, smoother(x, grid, freedom) @ y[:, 0], f"{freedom} degrees") for freedom in shown]
    panels = [
        Panel("The risk", "degrees of freedom", "", curves, log_y=True, y_limits=(risk.min() / 30, 2 * risk.max())),
        Panel(
            "Fits to one data set",
            Label("$x$"),
            Label("$y$"),
            [*fits, Line(grid, np.sin(grid), "truth", "grey", "dotted"), Points(x, y[:, 0], "", "black")],
            y_limits=(-3, 3),
        ),
    ]
    text = paragraph(
        f"The notes give only the number of points. We draw one $x$ from each of {POINTS} equal parts of "
        rf"$[-{_HALF_WIDTH}, {_HALF_WIDTH}]$ and keep them fixed, with $y = \sin x$ plus $N(0, {_SIGMA}^2)$ noise. "
        "The model is a natural cubic spline with evenly spaced knots, and the fit has the least norm of its values "
        "at the knots. It is linear in $y$, so bias and variance are exact. They are averaged over the range of $x$."
    )
    judged = agreement(verdicts)
    figure = reports.Figure(
        "double-descent-splines",
        panels,
        f"Splines through {POINTS} points. Marks are means over {trials:,} draws of the noise.",
    )
    results = {
        "freedom": _FREEDOMS,
        "risk": risk,
        "bias_squared": bias_squared,
        "variance": variance,
        "simulated": simulated,
    }
    section = reports.Section(f"A spline through {POINTS} points", [text, figure, *judged.blocks])
    return ChapterPart([section], {"splines": {**results, **judged.results}}, [finding], judged.failures)


def _finding(risk: Floats) -> tuple[Finding, list[int]]:
    """Also return the degrees of freedom at the first minimum, the peak and the second minimum."""
    first = int(np.argmin(risk[_FREEDOMS < POINTS]))
    second = int(np.argmin(np.where(_FREEDOMS > POINTS, risk, np.inf)))
    peak = first + int(np.argmax(risk[first : second + 1]))
    places = [int(_FREEDOMS[index]) for index in (first, peak, second)]
    finding = Finding(
        f"A spline fit to {POINTS} points has a second minimum of the risk, not necessarily better than the first.",
        f"The exact risk is {number(risk[first])} at {places[0]} degrees of freedom, {number(risk[peak])} at "
        f"{places[1]}, and {number(risk[second])} at {places[2]}.",
        first < peak < second,
        is_tuned=True,
    )
    return finding, sorted(set(places))
