"""The lecture notes' double descent, simulated and exact."""

from __future__ import annotations

from concurrent.futures import Executor

import numpy as np

import reports
from reports import Label, Line, Panel, Points, number
from symbolic.model import Floats
from verify.agreement import judge_values
from verify.experiments.assembling import assemble
from verify.experiments.findings import ChapterPart, ExperimentChapter, Finding, paragraph
from verify.experiments.parameters import count, positive_float, seeds
from verify.experiments.simulated import FALSE_ALARM, agreement

from .features import Risk, exact_risk, simulated_risk
from .splines import spline_fits

MAX_FEATURES, MAX_TRIALS = 1000, 100_000
# Nearer to m = n than this, one data set's risk has no finite variance.
_FINITE_VARIANCE = 4


def double_descent(
    *,
    n: int = 30,
    features: int = 120,
    sigma: float | str = 0.2,
    decay: float | str = 0.5,
    trials: int = 1000,
    seed: int = 0,
    executor: Executor | None = None,
) -> ExperimentChapter:
    """Fit n rows with the first m of `features` normal features, for every m, on `trials` data sets.

    The true coefficient of feature j is in proportion to j^-decay, with norm 1 in all; `sigma` is the noise.
    """
    n = count(n, "n", 3, MAX_FEATURES - _FINITE_VARIANCE)
    features = count(features, "features", n + _FINITE_VARIANCE, MAX_FEATURES)
    trials = count(trials, "trials", 2, MAX_TRIALS)
    noise, power = positive_float(sigma, "sigma"), positive_float(decay, "decay", or_zero=True)
    beta = np.arange(1.0, features + 1) ** -power
    beta /= np.linalg.norm(beta)
    feature_seed, spline_seed = seeds(seed, 2)
    exact = exact_risk(n, beta, noise)
    simulated, errors = simulated_risk(n, beta, noise, trials, feature_seed, executor)
    judged = _judged(n, exact, simulated, errors, trials)
    blocks = [*_text(n, features, noise, power), _figure(n, noise, exact, simulated, trials), *judged.blocks]
    results = {"n": n, "exact": exact, "simulated": simulated, "risk_se": errors, **judged.results}
    part = ChapterPart(
        [reports.Section("Normal features", blocks)],
        {"features": results},
        [_second_descent(n, exact), _decomposition(n, noise, exact, simulated, errors)],
        judged.failures,
    )
    return assemble("double-descent", part, spline_fits(trials, spline_seed))


def _comparable(n: int, risk: Risk) -> list[int]:
    return [m for m in range(1, len(risk.risk)) if abs(m - n) >= _FINITE_VARIANCE]


def _judged(n: int, exact: Risk, simulated: Risk, errors: Floats, trials: int) -> ChapterPart:
    rate = FALSE_ALARM / (2 * len(errors))
    checks = {
        m: judge_values(
            "risk", simulated.risk[m], errors[m], exact.risk[m], runs=trials, nonnegative=True, false_alarm=rate
        )
        for m in _comparable(n, exact)
    }
    return agreement([(f"the risk with {m} features", check.verdict) for m, check in checks.items()])


def _text(n: int, features: int, sigma: float, decay: float) -> list[reports.Block]:
    return [
        paragraph(
            f"The notes draw the curve without a setting. We take one with an exact answer: $n = {n}$ rows, "
            rf"{features} independent $N(0, 1)$ features, coefficients $\beta_j \propto j^{{-{number(decay)}}}$ with "
            rf"$\|\beta\| = 1$, and noise $\sigma = {number(sigma)}$. The model keeps the first $m$ features and "
            r"takes the least-squares fit of minimum norm. With $s = \|\beta_{\text{omitted}}\|^2 + \sigma^2$, its "
            "risk is (Belkin, Hsu and Xu, 2020)"
        ),
        reports.Formula(
            r"s \left(1 + \frac{m}{n - m - 1}\right) \text{ for } m \le n - 2, \qquad \|\beta_{\text{kept}}\|^2 "
            r"\left(1 - \frac{n}{m}\right) + s \left(1 + \frac{n}{m - n - 1}\right) \text{ for } m \ge n + 2,"
        ),
        paragraph(
            "and infinite in between, where every sample mean is therefore too low. We compare the simulation with it "
            rf"for $|m - n| \ge {_FINITE_VARIANCE}$, where the risk of one data set has a finite variance."
        ),
    ]


def _figure(n: int, sigma: float, exact: Risk, simulated: Risk, trials: int) -> reports.Figure:
    m, size = np.arange(len(exact.risk)), Label("features $m$")
    marks = slice(None, None, max(1, len(m) // 30))
    threshold = reports.ReferenceLine("x", n, Label("$m = n$"))
    top = 3 * exact.risk[np.isfinite(exact.risk)].max()
    risk: list[reports.Layer] = [
        Line(m, exact.risk, "exact"),
        Points(m[marks], simulated.risk[marks], "simulated"),
        threshold,
    ]
    split: list[reports.Layer] = [
        Line(m, exact.bias_squared, Label("bias$^2$"), "orange"),
        Points(m[marks], simulated.bias_squared[marks], "", "orange"),
        Line(m, exact.variance, "variance", "green"),
        Points(m[marks], simulated.variance[marks], "", "green"),
        reports.ReferenceLine("y", sigma**2, Label(r"noise $\sigma^2$"), "black", "dotted"),
        threshold,
    ]
    panels = [
        Panel("The risk", size, "", risk, log_y=True, y_limits=(exact.risk.min() / 1.5, top)),
        Panel("Its parts", size, "", split, log_y=True, y_limits=(min(sigma**2, 0.1) / 3, top)),
    ]
    return reports.Figure(
        "double-descent",
        panels,
        f"The risk and its parts. Lines are exact, and marks are estimates from {trials:,} data sets.",
    )


def _second_descent(n: int, exact: Risk) -> Finding:
    first, second = int(np.argmin(exact.risk[:n])), n + int(np.argmin(exact.risk[n:]))
    return Finding(
        "The risk falls, rises to a peak where the training error reaches 0, and falls again.",
        f"It goes from {number(exact.risk[0])} to {number(exact.risk[first])} at m = {first}, is "
        f"{number(exact.risk[n])} at m = n = {n}, and falls to {number(exact.risk[second])} at m = {second}.",
        first > 0 and exact.risk[second] < exact.risk[n],
        is_tuned=True,
    )


def _decomposition(n: int, sigma: float, exact: Risk, simulated: Risk, errors: Floats) -> Finding:
    """The estimated bias and variance add up to the estimated risk by construction, so compare with the formula."""
    m = _comparable(n, exact)
    total = sigma**2 + simulated.bias_squared[m] + simulated.variance[m]
    gap, scores = np.abs(total / exact.risk[m] - 1), np.abs(total - exact.risk[m]) / errors[m]
    return Finding(
        "The risk is σ² + bias² + variance.",
        f"The sum of the simulated parts is within 3 standard errors of the exact risk at {np.sum(scores <= 3)} of "
        f"{len(m)} model sizes. The median gap is {reports.percent(np.median(gap), 2)}.",
        np.median(scores) <= 3,
    )
