"""The lecture notes' regression with a bias column, by full and by stochastic descent."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import sympy as sp

import numeric
import reports
from reports import Label, Line, Panel, Points, number
from symbolic.model import FixedBatch, Floats, GradientDescent
from verify.experiments.findings import ChapterPart, Finding, paragraph
from verify.experiments.simulated import ErrorCurve, agreement, compare

from .examples import THETA
from .landscape import Landscape

ROWS = 50
_INTERCEPT, _SLOPE, _NOISE = 0.9, 0.1, 0.1
_RATE, _HALVING, _FIT_STEPS = 0.2, 50, 400


@dataclass(frozen=True)
class RegressionData:
    """Noisy points on a line, as a design with a column of ones and a response."""

    X: Floats
    y: Floats

    @classmethod
    def draw(cls, seed: int) -> RegressionData:
        rng = np.random.default_rng(seed)
        X = np.column_stack([np.ones(ROWS), rng.uniform(0, 2, ROWS)])
        return cls(X, X @ [_INTERCEPT, _SLOPE] + _NOISE * rng.standard_normal(ROWS))


def bias_column(data: RegressionData) -> ChapterPart:
    residuals = sp.Matrix(data.X) @ sp.Matrix(THETA) - sp.Matrix(data.y)
    landscape = Landscape(sp.expand(residuals.dot(residuals) / ROWS), THETA)
    path = landscape.descend([0, 0], _RATE, _FIT_STEPS)
    # The fit with an intercept, from centred data and so without a column of ones.
    x = data.X[:, 1]
    slope = np.cov(x, data.y)[0, 1] / np.var(x, ddof=1)
    fit = np.array([data.y.mean() - slope * x.mean(), slope])
    text = paragraph(
        f"The notes give no data. We draw {ROWS} points with $x$ uniform on $[0, 2]$ and $y = {_INTERCEPT} + "
        rf"{_SLOPE}x$ plus $N(0, {_NOISE}^2)$ noise, and descend the mean squared error of $\theta_0 + \theta_1 x$ "
        f"for {_FIT_STEPS} steps of size {_RATE}. The notes also fit it with scikit-learn's `LinearRegression`. By "
        "its documentation, that class calls a direct least-squares solver for dense data, and takes no gradient "
        "steps."
    )
    picture = landscape.picture("The path", [("descent", path)])
    ends = np.array([0, 2])
    lines = [Line(ends, path[k] @ [np.ones(2), ends], Label(f"$k = {k}$")) for k in (1, 10, _FIT_STEPS)]
    panels = [
        replace(picture, layers=[*picture.layers, Points(fit[:1], fit[1:], "least squares", "red")]),
        Panel("The line", Label("$x$"), Label("$y$"), [Points(x, data.y, "", "grey"), *lines]),
    ]
    finding = Finding(
        "The coefficient of a column of ones is the intercept.",
        f"Descent ends at {number(path[-1, 0], 6)} for that column; the fit with an intercept has {number(fit[0], 6)}.",
        np.allclose(path[-1], fit, rtol=0, atol=1e-5),
    )
    figure = reports.Figure("descent-regression", panels, "Descent on the mean squared error of a line.")
    section = reports.Section("Regression with a bias column", [text, figure])
    return ChapterPart([section], {"regression": {"descent": path[-1], "least_squares": fit}}, [finding])


def _decaying(k: int, first: float) -> float:
    return first / (1 + k / _HALVING)


def stochastic(
    data: RegressionData, size: int, steps: int, runs: int, seeds: list[int], executor: Executor | None
) -> ChapterPart:
    k = np.unique(np.geomspace(1, steps, 24).round().astype(int))
    # The engines step along the summed loss |y - X beta|^2 / 2, and the notes along the mean of the squares.
    batch_step, full_step = 2 * _RATE / size, 2 * _RATE / ROWS
    alphas: dict[str, float | Callable[[int], float]] = {
        "constant": batch_step,
        "decaying": partial(_decaying, first=batch_step),
    }
    compared: dict[str, ErrorCurve] = {
        name: compare(data.X, data.y, FixedBatch(size), alpha, k, runs=runs, seed=seed, executor=executor)
        for (name, alpha), seed in zip(alphas.items(), seeds, strict=True)
    }
    full = numeric.moments(data.X, data.y, GradientDescent(), partial(_decaying, first=full_step))
    descent = np.array([np.trace(full.second_moment(step)) for step in k])
    layers: list[reports.Layer] = [Line(k, descent, "full descent, decaying", "black", "dashed")]
    for (name, one), colour in zip(compared.items(), reports.COLOURS, strict=False):
        layers += one.layers(f"batches of {size}, {name}", colour)
    constant, decaying = compared["constant"].exact, compared["decaying"].exact
    limits = (min(decaying.min(), constant.min()) / 30, 2)
    by_rows = [
        Line(k * ROWS, descent, "", "black", "dashed"),
        Line(k * size, constant, "", "blue"),
        Line(k * size, decaying, "", "orange"),
    ]
    error = Label(r"$\mathbb{E}\|\theta_k - \hat\theta\|^2$")
    panels = [
        Panel("By steps", Label("step $k$"), error, layers, log_x=True, log_y=True, y_limits=limits),
        Panel("By work", "gradients of single rows", error, by_rows, log_x=True, log_y=True, y_limits=limits),
    ]
    text = paragraph(
        f"Each step draws {size} of the {ROWS} rows and divides their summed gradient by the size $|B|$ of the batch, "
        r"where the notes print the set $B$ itself. They leave the schedule open; we compare the constant $\rho = "
        rf"{_RATE}$ with $\rho(k) = {_RATE}/(1 + k/{_HALVING})$. The error is measured from the least-squares fit "
        r"$\hat\theta$."
    )
    middle = int(np.searchsorted(k, steps / 4))
    finding = Finding(
        "Successive steps on subsets converge towards the solution.",
        f"From step {k[middle]:,} to {steps:,}, the mean squared error goes from {number(decaying[middle])} to "
        f"{number(decaying[-1])} with a decaying step. With a constant one it goes from {number(constant[middle])} to "
        f"{number(constant[-1])}.",
        decaying[-1] < 0.75 * decaying[middle] if k[middle] < steps else None,
    )
    judged = agreement(
        [(f"batches with a {name} step", verdict) for name, one in compared.items() for verdict in one.verdicts]
    )
    caption = f"The mean squared error of descent on batches. Lines are exact, and marks are means of {runs:,} runs."
    figure = reports.Figure("descent-stochastic", panels, caption)
    results = {"k": k, "full": descent, **compared, **judged.results}
    section = reports.Section("Stochastic descent with a schedule", [text, figure, *judged.blocks])
    return ChapterPart([section], {"stochastic": results}, [finding], judged.failures)
