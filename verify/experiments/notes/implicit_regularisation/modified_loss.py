"""The loss whose gradient flow descent follows (Barrett and Dherin, 2021): derived, then measured."""

from __future__ import annotations

import numpy as np
import sympy as sp
from scipy.integrate import solve_ivp

import reports
from reports import Label, Line, Panel, Points, number
from symbolic.model import Floats
from verify.experiments.findings import ChapterPart, Finding, paragraph
from verify.experiments.notes.descent.landscape import Landscape

_VARIABLES = 3
_START, _DURATION, _STEP_COUNTS = (2.0, 0.8), 1.0, (8, 16, 32, 64, 128, 256)
_ORDER_SLACK = 0.1


def penalty_weight(variables: int) -> sp.Expr:
    """Return the c for which the flow of L + c alpha |grad L|^2 matches a step of descent up to order alpha^2.

    L is an undefined function of this many variables, so the result holds for every smooth loss in them.

    >>> penalty_weight(2)
    1/4
    """
    theta, (alpha, c) = sp.Matrix(sp.symbols(f"theta:{variables}")), sp.symbols("alpha c")
    loss = sp.Matrix([sp.Function("L")(*theta)])
    gradient = loss.jacobian(theta).T
    velocity = -(loss + c * alpha * gradient.T @ gradient).jacobian(theta).T
    flow = theta + alpha * velocity + alpha**2 / 2 * velocity.jacobian(theta) @ velocity
    gap = (flow - (theta - alpha * gradient)).expand()
    (weight,) = sp.linsolve([entry.coeff(alpha, order) for entry in gap for order in range(3)], [c]).args[0]
    return sp.cancel(weight)


def _flow(landscape: Landscape, times: Floats) -> Floats:
    span = (0, times[-1])
    solved = solve_ivp(lambda _, point: -landscape.slope(point), span, _START, "DOP853", times, rtol=1e-12, atol=1e-14)
    return np.asarray(solved.y.T)


def backward_error() -> ChapterPart:
    weight = penalty_weight(_VARIABLES)
    a, b = sp.symbols("a b", real=True)
    plain = Landscape((1 - a * b) ** 2 / 2, [a, b])
    alphas = _DURATION / np.array(_STEP_COUNTS)
    times = np.linspace(0, _DURATION, 50)
    paths = [plain.descend(_START, alpha, steps) for alpha, steps in zip(alphas, _STEP_COUNTS, strict=True)]
    penalty = weight * plain.gradient.dot(plain.gradient)
    flow = _flow(plain, times)
    modified = [_flow(Landscape(plain.function + alpha * penalty, [a, b]), times) for alpha in alphas]
    gaps = {
        "plain": np.array([np.linalg.norm(path[-1] - flow[-1]) for path in paths]),
        "modified": np.array([np.linalg.norm(path[-1] - one[-1]) for path, one in zip(paths, modified, strict=True)]),
    }
    orders = {name: float(np.log(gap[-2] / gap[-1]) / np.log(alphas[-2] / alphas[-1])) for name, gap in gaps.items()}
    labels = {"plain": "flow of $L$", "modified": r"flow of $\tilde L$"}
    curves: list[reports.Layer] = [
        Line(flow[:, 0], flow[:, 1], Label(labels["plain"])),
        Line(modified[0][:, 0], modified[0][:, 1], Label(labels["modified"])),
        Points(paths[0][:, 0], paths[0][:, 1], "descent", "black"),
    ]
    slopes: list[reports.Layer] = []
    for name, colour in zip(gaps, reports.COLOURS, strict=False):
        slopes += [
            Line(alphas, gaps[name], Label(f"{labels[name]}: order {orders[name]:.2f}"), colour),
            Points(alphas, gaps[name], "", colour),
        ]
    panels = [
        Panel(Label(rf"The paths at $\alpha = {number(alphas[0])}$"), Label("$a$"), Label("$b$"), curves),
        Panel("Distance from descent at the end", Label(r"step size $\alpha$"), "", slopes, log_x=True, log_y=True),
    ]
    check = paragraph(
        f"We measure it on $L = (1 - ab)^2/2$, which is not quadratic and has a curve of minima, from {_START} up to "
        rf"the time $k\alpha = {number(_DURATION)}$. The orders are those between the two smallest steps."
    )
    finding = Finding(
        "Descent follows the flow of L + (α/4)‖∇L‖² one order in α better than that of L (Barrett and Dherin).",
        f"The derivation gives the weight {weight}. The measured orders are {orders['modified']:.2f} and "
        f"{orders['plain']:.2f}.",
        weight == sp.Rational(1, 4) and abs(orders["modified"] - orders["plain"] - 1) < _ORDER_SLACK,
    )
    figure = reports.Figure(
        "modified-loss", panels, "Gradient descent beside the gradient flows of the loss and of the modified loss."
    )
    section = reports.Section("The modified loss", [*_derivation(weight), check, figure])
    results = {"weight": str(weight), "alpha": alphas, "distance": gaps, "order": orders}
    return ChapterPart([section], {"modified_loss": results}, [finding])


def _derivation(weight: sp.Expr) -> list[reports.Block]:
    lines = [
        (
            r"\dot\theta = -\nabla \tilde L = -\nabla L - 2c\alpha \nabla^2 L \, \nabla L",
            r"the flow of $\tilde L = L + c\alpha \|\nabla L\|^2$",
        ),
        (
            r"\theta(\alpha) = \theta + \alpha \dot\theta + \tfrac{1}{2} \alpha^2 \ddot\theta + O(\alpha^3)",
            "Taylor's formula, over one step",
        ),
        (
            r"\theta(\alpha) = \theta - \alpha \nabla L + \alpha^2 (\tfrac{1}{2} - 2c) \nabla^2 L \, \nabla L + "
            r"O(\alpha^3)",
            r"since $\ddot\theta = \nabla^2 L \, \nabla L + O(\alpha)$",
        ),
        (rf"c = {sp.latex(weight)}", r"descent has no term in $\alpha^2$"),
    ]
    text = paragraph(
        "The notes cite Barrett and Dherin (2021): steps of finite size add a penalty on the gradient. SymPy expands "
        f"the flow for an undefined loss $L$ in {_VARIABLES} variables and solves for the weight $c$, along these "
        "lines."
    )
    return [text, reports.Steps([(latex, reports.prose(reason)) for latex, reason in lines])]
