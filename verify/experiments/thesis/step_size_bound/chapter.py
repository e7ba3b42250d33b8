"""The thesis's Figure 2: the quadratic (17), beside the operator that it bounds."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace

import numpy as np
from scipy.optimize import brentq

import numeric
import reports
from reports import Label, Line, Panel, ReferenceLine, number
from symbolic.model import Floats, InputError, Minibatch, Numbers
from verify.claims import notation
from verify.claims.conditions import allowed_steps, along_steps
from verify.experiments.assembling import assemble
from verify.experiments.findings import ChapterPart, ExperimentChapter, Finding, paragraph
from verify.experiments.parameters import count, listed, positive_float

MAX_POINTS = 10_000
_ROUNDING = 1e-12


@dataclass(frozen=True)
class _Curves:
    alpha: Floats
    quadratic: Floats
    contraction: Floats
    """q = |I - alpha p G|."""
    norm: Floats
    radius: Floats


@dataclass(frozen=True)
class _Steps:
    """The step size at which each condition ends, for one keep probability."""

    p: float
    lemma: float
    quadratic_below_one: float
    norm_below_one: float
    threshold: float


class _Operator:
    """S_lin for minibatches that keep rows with probability p, as a function of the step size."""

    def __init__(self, X: Numbers, p: float) -> None:
        singular = np.linalg.svd(X.floats, compute_uv=False)
        self.X, self.p = X.floats, p
        self.least, self.largest = singular[-1] ** 2, singular[0] ** 2
        self.moments = numeric.moments(X, np.zeros(len(X)), Minibatch(p), 1 / self.largest)
        self.lemma = allowed_steps(X.floats, p, ("Lemma 4.6",))["Lemma 4.6"]
        self.identity = np.eye(X.shape[1])
        if self.moments.rank < X.shape[1]:
            raise InputError(f"X has rank {self.moments.rank}, and (17) needs independent columns. Leave some out.")

    def norm(self, alpha: float) -> float:
        # A positive map attains its norm at the identity.
        return float(np.linalg.norm(self.moments.with_step(alpha).operator(self.identity), 2))

    def curves(self, end: float, points: int) -> _Curves:
        alpha = np.linspace(0, end, points + 1)[1:]
        return _Curves(
            alpha,
            quadratic=along_steps(notation.quadratic, self.X, self.p, alpha),
            contraction=along_steps(notation.rate, self.X, self.p, alpha),
            norm=np.array([self.norm(step) for step in alpha]),
            radius=np.array([self.moments.with_step(step).rate() for step in alpha]),
        )

    def steps(self) -> _Steps:
        vertex = self.least / ((2 - self.p) * self.largest**2)
        threshold = float(self.moments.max_step())
        if not self.norm(vertex) < 1 - _ROUNDING:
            raise InputError(
                f"X is too badly conditioned to draw: Lemma 4.6 allows only steps below {vertex:.3g}, where the "
                "operator is the identity to within rounding. Rescale its columns."
            )
        crossing = brentq(lambda alpha: self.norm(alpha) - 1, vertex, 1.01 * threshold, xtol=1e-9 * vertex)
        return _Steps(self.p, self.lemma, 2 * vertex, crossing, threshold)


def step_size_bound(
    X: object = ((1, 0), (1, 1), (1, 2)),
    *,
    p: object = (0.5, 0.25, 0.75, 1),
    points: int = 40,
    seed: int = 0,
) -> ExperimentChapter:
    """Draw the quadratic (17) in the step size, beside the true norm and spectral radius of S_lin on the design X.

    `p` is one keep probability or several; the first is drawn in detail. Nothing is sampled, so `seed` has no effect.
    """
    design, points = Numbers.read(X, "X", 2), count(points, "points", 2, MAX_POINTS)
    if not design.floats.any() or not listed(p):
        raise InputError(f"step-size-bound needs a nonzero X and at least one p; got X={design}, p={p}.")
    operators = [_Operator(design, positive_float(keep, "p")) for keep in listed(p)]
    steps = [operator.steps() for operator in operators]
    near = [operator.curves(2.4 * ends.lemma, points) for operator, ends in zip(operators, steps, strict=True)]
    wide = operators[0].curves(1.1 * steps[0].threshold, points)
    results = {"X": design.floats, "steps": [asdict(ends) for ends in steps], "near": near, "wide": wide}
    blocks = [*_text(design, steps[0]), _figure(steps, near, wide), _table(steps)]
    return assemble("step-size-bound", ChapterPart(blocks, results, _findings(steps, near)))


def _findings(steps: list[_Steps], near: list[_Curves]) -> list[Finding]:
    inside = [(curves, curves.alpha < ends.lemma) for ends, curves in zip(steps, near, strict=True)]
    below = np.concatenate([((c.quadratic <= c.contraction + _ROUNDING) & (c.contraction < 1))[at] for c, at in inside])
    bounded = np.concatenate([curves.norm <= curves.quadratic + _ROUNDING for curves in near])
    ratios = [ends.threshold / ends.lemma for ends in steps]
    return [
        Finding(
            "The quadratic (17) stays below 1 in the grey region of Lemma 4.6.",
            f"It is at most q, and q is below 1, at {below.sum()} of the {below.size} steps tried there.",
            below.all() if below.size else None,
        ),
        Finding(
            "The quadratic bounds the norm of the operator.",
            f"It does at {bounded.sum()} of {bounded.size} steps. The exact threshold is {number(min(ratios))} to "
            f"{number(max(ratios))} times the step that the lemma allows.",
            bounded.all(),
        ),
    ]


def _text(design: Numbers, ends: _Steps) -> list[reports.Block]:
    n, d = design.shape
    shown = f"the given {n} × {d} design"
    if n <= 8 and d <= 3:
        shown = rf"$X^\top = {reports.matrix_latex(map(reports.number_latex, row) for row in design.floats.T)}$"
    return [
        paragraph(
            r"The linear part $S_{\mathrm{lin}}$ of the recursion for the second moment of minibatch descent does not "
            r"depend on $y$. With $\mathbb{X} = X^\top X$, its least eigenvalue $\lambda$ and "
            r"$q = \|I - \alpha p \mathbb{X}\|$, the "
            "proof of Lemma 4.6 bounds it by the quadratic (17):"
        ),
        reports.Formula(r"\|S_{\mathrm{lin}}\| \le 1 - 2\alpha p \lambda + \alpha^2 p (2 - p) \|X\|^4."),
        paragraph(
            f"The thesis does not give the design behind its Figure 2. We take {shown}. "
            r"The true norm is $\|S_{\mathrm{lin}}(I)\|$, because the map is positive. The second moment converges "
            r"from every start exactly when the spectral radius is below 1, that is for $\alpha < \alpha^*$. At "
            rf"$p = {number(ends.p)}$ the lemma allows $\alpha < {reports.number_latex(ends.lemma)}$, and "
            rf"$\alpha^* = {reports.number_latex(ends.threshold)}$."
        ),
    ]


def _figure(steps: list[_Steps], near: list[_Curves], wide: _Curves) -> reports.Figure:
    ends, step = steps[0], Label(r"step size $\alpha$")
    grey = reports.Spans([(0, ends.lemma)], "the lemma", "grey")

    def lines(curves: _Curves) -> list[Line | ReferenceLine | reports.Spans]:
        return [
            Line(curves.alpha, curves.quadratic, "(17)"),
            Line(curves.alpha, curves.contraction, Label("$q$"), "black", "dotted"),
            Line(curves.alpha, curves.norm, Label(r"$\|S_{\mathrm{lin}}\|$")),
            Line(curves.alpha, curves.radius, Label(r"$\rho(S_{\mathrm{lin}})$"), dashes="dashed"),
            grey,
            ReferenceLine("y", 1, dashes="solid"),
        ]

    family = [
        Line(one.alpha, one.quadratic, Label(f"$p = {number(at.p)}$")) for at, one in zip(steps, near, strict=True)
    ]
    limits = (wide.radius.min() - 0.05, 1.15)
    threshold = ReferenceLine("x", ends.threshold, Label(r"$\alpha^*$"), "red")
    panels = [
        Panel("The quadratic (17)", step, "", [*family, ReferenceLine("y", 1, dashes="solid")]),
        Panel(Label(f"Near the bound, $p = {number(ends.p)}$"), step, "", lines(near[0])),
        Panel(
            "Up to the threshold",
            step,
            "",
            [*(replace(layer, label="") for layer in lines(wide)), threshold],
            y_limits=limits,
        ),
    ]
    caption = "The thesis's Figure 2 on our design, with the norm and the spectral radius ρ of the operator."
    return reports.Figure("step-size-bound", panels, caption, columns=3)


def _table(steps: list[_Steps]) -> reports.Table:
    header = ["$p$", "Lemma 4.6", "(17) below 1", r"$\|S_{\mathrm{lin}}\| < 1$", r"$\alpha^*$", r"$\alpha^*$ / lemma"]
    rows = [[number(value) for value in (*asdict(ends).values(), ends.threshold / ends.lemma)] for ends in steps]
    caption = "The step size at which each condition ends."
    return reports.Table([reports.prose(title) for title in header], rows, caption, "rrrrrr")
