"""What moves the minimum of the thesis's Figure 3 and the knee of its Figure 4. All values here are exact."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq, minimize_scalar

import reports
from reports import Label, Line, Panel, number
from symbolic.model import Floats
from verify.experiments.findings import ChapterPart, Finding, paragraph

from .panels import DROP_RATE, ERROR, FLOOR
from .sweep import DropRateProblem, dropout_study, error_of_mean, relative_errors

KNEE = 0.01
"""The knee is the drop rate at which the bias reaches this share of the target."""

_OVERLAPS = (3, 1, 0.5, 0)
_HIGHEST_RATE = 0.9999
_SAME_PLACE = 0.05


def best_rate(study: DropRateProblem) -> float:
    """Return the drop rate of least bias. The start lies in one eigenspace of E[H], so one step decides it."""
    found = minimize_scalar(study.bias, args=(1,), bounds=(0, _HIGHEST_RATE), method="bounded", options={"xatol": 1e-4})
    return round(float(found.x), 3)


def knee(study: DropRateProblem, steps: int) -> float:
    """Return the drop rate above which the bias is larger than KNEE."""
    if study.bias(0, steps) >= KNEE:
        return 0.0
    return float(brentq(lambda rate: study.bias(rate, steps) - KNEE, 0, 1, xtol=1e-4))


def minimum(study: DropRateProblem, rates: Floats, steps: int, runs: int) -> ChapterPart:
    """Vary the design and the number of steps behind Figure 3."""
    designs = [_with_overlap(study, overlap) for overlap in _OVERLAPS]
    best = [best_rate(design) for design in designs]
    by_design = [
        Line(rates, [100 * design.bias(rate, steps) for rate in rates], Label(f"$c = {overlap}$"))
        for overlap, design in zip(_OVERLAPS, designs, strict=True)
    ]
    moments = [study.moments(rate) for rate in rates[:-1]]
    lengths = [steps, 3 * steps, 10 * steps, 100 * steps]
    errors = [np.array([error_of_mean(*relative_errors(one, k), runs) for one in moments]) for k in lengths]
    lowest = [float(rates[np.argmin(curve)]) for curve in errors]
    by_length = [Line(rates[:-1], 100 * curve, _steps(k)) for k, curve in zip(lengths, errors, strict=True)]
    panels = [
        Panel("By the design", DROP_RATE, "bias (%)", by_design, log_y=True),
        Panel("By the number of steps", DROP_RATE, ERROR, by_length, log_y=True, y_limits=(FLOOR, 200)),
    ]
    text = paragraph(
        r"**What moves the minimum.** The mean of dropout contracts at the rate "
        r"$\alpha p \lambda_{\min}(\mathbb{X}_p)$, where $\mathbb{X}_p$ is $\mathbb{X} = X^\top X$ with its "
        "off-diagonal part times $p$. "
        "Dropping more slows it through the factor $p$, and speeds it up by shrinking that part. "
        r"For nearly collinear columns the product is close to $p(1-p)$ times a constant, which is largest at $1/2$. "
        rf"On $X = I + cJ$ with $c$ = {_series(_OVERLAPS)}, the least bias lies at the "
        f"drop rates {_series(best)}. After {_series(lengths)} steps, the least error of the mean of {runs:,} runs "
        f"lies at {_series(lowest)}."
    )
    finding = Finding(
        "The minimum at 0.5 shows a trade-off between robustness and accuracy.",
        f"It lies at {number(best[-1], 2)} for orthogonal columns, and at {number(lowest[-1], 2)} after "
        f"{lengths[-1]:,} steps.",
        max(abs(place - 0.5) for place in (*best, *lowest)) <= _SAME_PLACE,
    )
    results = {
        "minimum_by_overlap": [{"overlap": c, "drop_rate": rate} for c, rate in zip(_OVERLAPS, best, strict=True)],
        "minimum_by_steps": [{"steps": k, "drop_rate": rate} for k, rate in zip(lengths, lowest, strict=True)],
    }
    caption = "Dropout, exactly. On the left, the step size is scaled to the squared norm of a column."
    return ChapterPart([text, reports.Figure("drop-rate-minimum", panels, caption)], results, [finding])


def _with_overlap(study: DropRateProblem, overlap: float) -> DropRateProblem:
    changed = dropout_study(study.X.shape[1], study.alpha, overlap)
    return replace(changed, alpha=study.alpha * np.sum(study.X**2) / np.sum(changed.X**2))


def knees(study: DropRateProblem, steps: int) -> ChapterPart:
    """Vary the step size and the number of steps behind Figure 4."""
    least = np.linalg.norm(study.X, -2) ** 2
    settings = [
        (study.alpha, max(1, steps // 4)),
        (study.alpha / 2, steps),
        (study.alpha, steps),
        (study.alpha / 2, 2 * steps),
        (study.alpha, 4 * steps),
    ]
    rows = [
        {
            "alpha": alpha,
            "steps": k,
            "alpha_lambda_k": alpha * least * k,
            "knee": knee(replace(study, alpha=alpha), k),
            "predicted": max(0.0, 1 + np.log(KNEE) / (alpha * least * k)),
        }
        for alpha, k in settings
    ]
    places = [row["knee"] for row in rows]
    text = paragraph(
        "**What moves the knee**, the drop rate above which the error rises steeply. With minibatches the bias is $(1 "
        r"- \alpha p \lambda)^k \approx e^{-\alpha p \lambda k}$, where $\lambda = \lambda_{\min}(\mathbb{X})$. It "
        r"reaches 1% at the drop rate $1 - \ln(100)/(\alpha\lambda k)$, so the knee depends on the product $\alpha "
        r"\lambda k$ alone. The table sets this beside the exact knee."
    )
    header = [r"$\alpha$", "$k$", r"$\alpha\lambda k$", "Knee", r"$1 - \ln(100)/(\alpha\lambda k)$"]
    table = reports.Table(
        [reports.prose(title) for title in header],
        [[number(value) for value in row.values()] for row in rows],
        "The drop rate at which the exact bias of minibatch descent reaches 1%.",
        "rrrrr",
    )
    finding = Finding(
        "The drop rate 0.8 is a threshold beyond which dropping does harm.",
        f"The knee moves from {number(min(places), 2)} to {number(max(places), 2)} with the step size and the number "
        "of steps.",
        max(abs(place - 0.8) for place in places) <= _SAME_PLACE,
    )
    return ChapterPart([text, table], {"knees": rows}, [finding])


def _steps(k: int) -> str:
    return f"{k:,} steps"


def _series(values: tuple[float, ...] | list[float] | list[int]) -> str:
    *first, last = map(number, values)
    return f"{', '.join(first)} and {last}"
