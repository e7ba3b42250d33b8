"""The functions that the lecture notes descend: a quartic and a saddle."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

import numpy as np
import sympy as sp
from scipy.optimize import minimize

import reports
from reports import Label, Line, Panel, Points, number
from verify.experiments.findings import ChapterPart, Finding, paragraph

from .landscape import Landscape

THETA = sp.symbols("theta_0 theta_1", real=True)

_QUARTIC_RANGE, _QUARTIC_STARTS, _QUARTIC_ALPHA, _QUARTIC_STEPS = (1, 6.75), (1, 6), 0.1, 500
_SADDLE_START, _SADDLE_ALPHA, _SADDLE_STEPS = (1, 0.4), 0.03, 120


def quartic() -> ChapterPart:
    x = sp.Symbol("x", real=True)
    landscape = Landscape((x**4 - 15 * x**3 + 80 * x**2 - 180 * x + 144) / 10, [x])
    low, ridge, high = (float(root) for root in sp.real_roots(landscape.gradient[0]))
    starts = np.linspace(*_QUARTIC_RANGE, 200)
    ends = landscape.descend([starts], _QUARTIC_ALPHA, _QUARTIC_STEPS)[-1, 0]
    as_predicted = int(np.isclose(ends, np.where(starts < ridge, low, high)).sum())
    paths = [(f"from {start}", landscape.descend([start], _QUARTIC_ALPHA, _QUARTIC_STEPS)) for start in _QUARTIC_STARTS]
    first, second = (float(path[-1, 0]) for _, path in paths)
    heights = landscape.value([[first, second]])
    text = paragraph(
        r"Descent steps $x_{k+1} = x_k - \alpha f'(x_k)$. The notes' quartic $f(x) = "
        f"{sp.latex(landscape.function)}$ has minima at {number(low, 6)} and {number(high, 6)}, and a maximum at "
        rf"{number(ridge, 6)} between them: these are the roots of its derivative. With $\alpha = {_QUARTIC_ALPHA}$, "
        f"our choice, {as_predicted} of {len(starts)} starts end at the minimum on their side of the maximum."
    )
    basins: list[reports.Layer] = [
        Points(starts, ends, "descent", "orange"),
        Line(
            [starts[0], ridge, np.nan, ridge, starts[-1]],
            [low, low, np.nan, high, high],
            "exact minima",
            "black",
            "dotted",
        ),
        reports.ReferenceLine("x", ridge, "maximum"),
    ]
    panels = [
        landscape.picture("The quartic", paths, np.array(_QUARTIC_RANGE)[:, None]),
        Panel("Its basins", "start", "end", basins),
    ]
    findings = [
        Finding(
            "On the quartic, the starts 1 and 6 lead to different results.",
            f"They end at {number(first, 6)} and {number(second, 6)}.",
            not np.isclose(first, second),
        ),
        Finding(
            "Gradient descent finds the minimum of any function.",
            f"It finds a local one: the two ends have the values {number(heights[0])} and {number(heights[1])}.",
            np.isclose(*heights),
        ),
        _scipy_finding(landscape),
    ]
    results = {"minima": [low, high], "maximum": ridge, "ends": [first, second], "starts_as_predicted": as_predicted}
    figure = reports.Figure("descent-quartic", panels, "Two paths on the quartic, and where each start ends.")
    return ChapterPart([reports.Section("A quartic with two basins", [text, figure])], {"quartic": results}, findings)


def _scipy_finding(landscape: Landscape) -> Finding:
    def iterates(method: Literal["BFGS"] | None) -> list[float]:
        seen: list[float] = []
        minimize(lambda x: float(landscape.value(x)), [6], method=method, callback=lambda x: seen.append(float(x[0])))
        return seen

    default = iterates(None)
    is_bfgs = default == iterates("BFGS")
    return Finding(
        "SciPy's minimize fits by gradient descent.",
        f"The call as shown takes {len(default)} steps, "
        + ("exactly those of BFGS, a quasi-Newton method." if is_bfgs else "by a method that we did not recognise."),
        False if is_bfgs else None,
    )


def saddle() -> ChapterPart:
    first, second = THETA
    landscape = Landscape(8 * first**2 + 3 * first * second, THETA)
    printed = sp.Matrix([16 * first + 3 * second, 3 * first])
    negative, positive = sorted(landscape.hessian.eigenvals(), key=float)
    path = landscape.descend(_SADDLE_START, _SADDLE_ALPHA, _SADDLE_STEPS)
    step = np.eye(2) - _SADDLE_ALPHA * np.array(landscape.hessian, dtype=float)
    k = np.arange(len(path))
    exact = np.array([np.linalg.matrix_power(step, power) @ _SADDLE_START for power in k])
    values = landscape.value(path.T)
    text = paragraph(
        f"The notes' example in two variables, $f = {sp.latex(landscape.function)}$, has a constant Hessian $H$ with "
        f"the eigenvalues ${sp.latex(positive)}$ and ${sp.latex(negative)}$. Its stationary point is a "
        rf"{landscape.ending(np.zeros((1, 2)))}. The iterates are $\theta_k = (I - \alpha H)^k \theta_0$, so they "
        f"leave it by the factor {number(1 - _SADDLE_ALPHA * float(negative), 4)} at each step. We start from "
        rf"{_SADDLE_START} with $\alpha = {_SADDLE_ALPHA}$."
    )
    falling: list[reports.Layer] = [Line(k, landscape.value(exact.T), "exact"), Points(k[::4], values[::4], "descent")]
    picture = landscape.picture("The path", [("", path)], np.array([[-1.2, -1.2], [1.2, path[:, 1].max() + 0.3]]))
    panels = [
        replace(picture, layers=[*picture.layers, Points([0], [0], "stationary point", "red")]),
        Panel("The value along it", Label("step $k$"), "value", falling),
    ]
    finding = Finding(
        "The gradient of 8θ₀² + 3θ₀θ₁ is (16θ₀ + 3θ₁, 3θ₀).",
        f"Differentiation gives {tuple(landscape.gradient)}.".replace("theta_0", "θ₀")
        .replace("theta_1", "θ₁")
        .replace("*", ""),
        (landscape.gradient - printed).expand().is_zero_matrix,
    )
    results = {"eigenvalues": [float(negative), float(positive)], "end": path[-1], "exact_end": exact[-1]}
    figure = reports.Figure("descent-saddle", panels, "Descent nears the stationary point and then leaves it.")
    return ChapterPart([reports.Section("Two variables", [text, figure])], {"saddle": results}, [finding])
