"""With more columns than rows, descent and row sampling reach the interpolant of least norm."""

from __future__ import annotations

from concurrent.futures import Executor

import numpy as np

import numeric
import reports
from reports import Label, number
from symbolic.model import Dropout, FixedBatch, Floats, GradientDescent, Minibatch, Scheme, SingleRow
from verify.experiments.findings import ChapterPart, Finding, paragraph
from verify.experiments.parameters import seeds
from verify.experiments.simulated import ErrorCurve, agreement, compare

_REACHED = 1e-6
_SMALLEST_SHOWN = 1e-24


def interpolant(n: int, d: int, steps: int, runs: int, seed: int, executor: Executor | None) -> ChapterPart:
    data_seed, *run_seeds = seeds(seed, 5)
    rng = np.random.default_rng(data_seed)
    X, y, elsewhere = rng.standard_normal((n, d)), rng.standard_normal(n), rng.standard_normal(d)
    least = np.linalg.pinv(X) @ y
    schemes: dict[str, Scheme] = {
        "gradient descent": GradientDescent(),
        "minibatches, p = 1/2": Minibatch(0.5),
        f"batches of {n - 1}": FixedBatch(n - 1),
        "one row, by its norm": SingleRow("norm", "norm"),
    }
    k = np.unique(np.linspace(0, steps, 41).round().astype(int))
    alphas = {name: float(numeric.max_step(X, scheme)) / 2 for name, scheme in schemes.items()}
    curves = {
        name: compare(X, y, scheme, alphas[name], k, runs=runs, seed=own, executor=executor)
        for (name, scheme), own in zip(schemes.items(), run_seeds, strict=True)
    }
    ends = [_end(name, X, y, scheme, alphas[name], None, steps, least) for name, scheme in schemes.items()]
    others = [
        _end(
            "gradient descent, random start",
            X,
            y,
            GradientDescent(),
            alphas["gradient descent"],
            elsewhere,
            steps,
            least,
        ),
        _end("dropout, p = 1/2", X, y, Dropout(0.5), float(numeric.max_step(X, Dropout(0.5))) / 2, None, steps, least),
    ]
    judged = agreement([(name, verdict) for name, curve in curves.items() for verdict in curve.verdicts])
    text = paragraph(
        rf"A normal design with $n = {n}$ rows and $d = {d}$ columns is fitted exactly by infinitely many $\beta$. "
        "Every step of descent or of row sampling lies in the span of the rows, and the only interpolant there is the "
        r"one of least norm, $X^+ y$. So from $\beta_0 = 0$ they reach it, for any step below the threshold "
        r"$\alpha^*$; we take $\alpha^*/2$. Another start keeps its part outside that span, and dropout steps outside "
        "it."
    )
    table = reports.Table(
        [
            "Scheme",
            *map(
                reports.prose,
                [
                    r"$\alpha$",
                    r"$\|y - X\,\mathbb{E}[\beta_k]\|$",
                    r"$\|\mathbb{E}[\beta_k]\|$",
                    "Distance from $X^+ y$",
                ],
            ),
        ],
        [[name, *map(number, values)] for name, *values in ends + others],
        reports.prose(
            f"After {steps:,} steps, from the exact moments in float64. The distance is the root mean square, and "
            rf"$\|X^+ y\| = {reports.number_latex(np.linalg.norm(least))}$."
        ),
        "lrrrr",
    )
    farthest = max(end[-1] for end in ends)
    limits = [numeric.moments(X, y, scheme, alphas[name]) for name, scheme in schemes.items()]
    in_the_limit = max(np.sqrt(abs(np.trace(one.limit())) + np.sum((one.target - least) ** 2)) for one in limits)
    finding = Finding(
        "Among the fits with no training error, stochastic descent chooses a regularised one, with no penalty.",
        f"From 0, descent and three kinds of row sampling are within {number(farthest, 2)} of the interpolant of "
        f"least norm after {steps:,} steps, and within {number(in_the_limit, 2)} in the limit. From a random start, "
        f"descent ends {number(others[0][-1])} away.",
        in_the_limit < _REACHED,
    )
    columns = ("scheme", "alpha", "residual", "norm", "distance")
    results = {
        "ends": [dict(zip(columns, end, strict=True)) for end in ends + others],
        "curves": curves,
        **judged.results,
    }
    section = reports.Section("The interpolant of least norm", [text, table, _figure(curves, runs), *judged.blocks])
    return ChapterPart([section], {"minimum_norm": results}, [finding], judged.failures)


def _end(
    name: str, X: Floats, y: Floats, scheme: Scheme, alpha: float, start: Floats | None, k: int, least: Floats
) -> tuple[str, float, float, float, float]:
    moments = numeric.moments(X, y, scheme, alpha, start)
    mean = moments.target + moments.mean(k)
    distance = np.sqrt(max(0, np.trace(moments.covariance(k))) + np.sum((mean - least) ** 2))
    return name, alpha, float(np.linalg.norm(y - X @ mean)), float(np.linalg.norm(mean)), float(distance)


def _figure(curves: dict[str, ErrorCurve], runs: int) -> reports.Figure:
    layers = [
        layer
        for (name, one), colour in zip(curves.items(), reports.COLOURS, strict=False)
        for layer in one.layers(name, colour)
    ]
    top = 10 * max(one.exact.max() for one in curves.values())
    error = Label(r"$\mathbb{E}\|\beta_k - X^+ y\|^2$")
    panel = reports.Panel("", Label("step $k$"), error, layers, log_y=True, y_limits=(_SMALLEST_SHOWN, top))
    caption = (
        "The mean squared distance from the interpolant of least norm. Lines are exact, and marks are means of "
        f"{runs:,} runs. Late in the descent the mean square is carried by rare slow runs, so a sample mean tends to "
        "fall below it."
    )
    return reports.Figure("implicit-regularisation", [panel], caption)
