"""Gradient descent on a user's function, or on the examples of the lecture notes."""

from __future__ import annotations

from concurrent.futures import Executor

import numpy as np
import sympy as sp

import reports
from reports import number
from symbolic.model import InputError, Numbers, whole_number
from verify.experiments.assembling import assemble
from verify.experiments.findings import ChapterPart, ExperimentChapter
from verify.experiments.parameters import count, listed, positive_float, seeds

from . import convexity, examples, regression
from .landscape import Ending, Landscape
from .reading import read_formula

MAX_STEPS = 10**6
_DEFAULT_ALPHA = 0.05
_ENDINGS: dict[Ending, str] = {
    "local minimum": "It has come to rest at a local minimum.",
    "local maximum": "It rests at a local maximum, where the gradient is zero. Try another start.",
    "saddle": "It has come to rest at a saddle. Try another start.",
    "stationary point": "It has come to rest at a stationary point whose kind the Hessian does not decide.",
    "still moving": "It has not come to rest. Try more steps or another step size.",
    "diverged": "It diverged. Try a smaller step size, unless the function has no lower bound.",
    "undefined": "It left the region where the function and its gradient are defined. Try a smaller step size.",
}


def descent(
    function: sp.Expr | str | None = None,
    *,
    start: object = None,
    alpha: float | str | None = None,
    steps: int = 1000,
    batch_size: int = 5,
    runs: int = 2000,
    seed: int = 0,
    executor: Executor | None = None,
) -> ExperimentChapter:
    """Descend `function` for `steps` steps and draw the path. Without a function, run the lecture notes' examples.

    `start` has one number for each variable, in the order of their names, and defaults to ones; `alpha` defaults to
    0.05. `batch_size` and `runs` belong to the notes' stochastic descent.
    """
    steps = count(steps, "steps", 1, MAX_STEPS)
    if function is not None:
        landscape = Landscape.read(read_formula(function) if isinstance(function, str) else function)
        step = positive_float(_DEFAULT_ALPHA if alpha is None else alpha, "alpha")
        return assemble("descent", _own_function(landscape, start, step, steps))
    if start is not None or alpha is not None:
        raise InputError("start and alpha belong to a function of your own. Pass one, as in --function 'x^2'.")
    size, runs = whole_number(batch_size, "batch_size", minimum=1), whole_number(runs, "runs", minimum=2)
    data_seed, *run_seeds = seeds(seed, 3)
    data = regression.RegressionData.draw(data_seed)
    stochastic = regression.stochastic(data, size, steps, runs, run_seeds, executor)
    parts = examples.quartic(), convexity.checked(runs, seed), regression.bias_column(data), examples.saddle()
    return assemble("descent", *parts, stochastic)


def _own_function(landscape: Landscape, start: object, alpha: float, steps: int) -> ChapterPart:
    names = [variable.name for variable in landscape.variables]
    first = np.ones(len(names)) if start is None else Numbers(listed(start), "start", 1).floats
    if len(first) != len(names):
        raise InputError(
            f"start has {len(first)} entries, but the variables are {', '.join(names)}. Give one for each."
        )
    if not (np.isfinite(landscape.value(first)) and np.isfinite(landscape.slope(first)).all()):
        raise InputError(f"{landscape.function} or its gradient is not defined at {first.tolist()}. Set another start.")
    path = landscape.descend(first, alpha, steps)
    ending = landscape.ending(path)
    path = path[np.isfinite(path).all(axis=1)]
    values, k = landscape.value(path.T), np.arange(len(path))
    place = ", ".join(f"{name} = {number(value, 6)}" for name, value in zip(names, path[-1], strict=True))
    summary = (
        f"After {k[-1]:,} steps of size {number(alpha)} from ({', '.join(map(number, first))}), descent is at {place}, "
        f"with the value {number(values[-1], 6)}. {_ENDINGS[ending]}"
    )
    panels = [
        landscape.picture("The path", [("", path[:12] if ending == "diverged" else path)]),
        reports.Panel("The value along it", reports.Label("step $k$"), "value", [reports.Line(k, values)]),
    ]
    blocks: list[reports.Block] = [
        reports.Formula(f"f = {sp.latex(landscape.function)}"),
        reports.Formula(rf"\nabla f = {reports.matrix_latex(map(sp.latex, landscape.gradient))}"),
        reports.Paragraph(summary),
        reports.Figure(
            "descent",
            panels,
            "Gradient descent on the function." + " Its first steps are drawn." * (ending == "diverged"),
        ),
    ]
    results = {"function": str(landscape.function), "variables": names, "end": path[-1], "value": float(values[-1])}
    return ChapterPart(blocks, {**results, "ending": ending, "steps": int(k[-1])}, summary=summary)
