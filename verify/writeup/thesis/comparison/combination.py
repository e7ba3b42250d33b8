"""What dropout and minibatches do together, beside each alone."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

import numeric
import reports
from numeric.analytic.results import Moments
from reports import Paragraph, Table, Text, number, percent, prose
from symbolic import model

from .standings import BATCH, Standing, X

ALPHA = Fraction(1, 128)
KEEP_COLUMNS, KEEP_ROWS = Fraction(3, 4), Fraction(BATCH, len(X))
TRUTH = (1, 1, 1)

_SIMILAR = 0.02


@dataclass(frozen=True)
class Variant(Standing):
    """One scheme at one step size on the chapter's problem, given y and over the noise."""

    @cached_property
    def _over_noise(self) -> Moments:
        return numeric.moments(X, model.LinearModel(TRUTH), self.scheme, self.alpha)

    @cached_property
    def variance(self) -> float:
        """The trace of the limit of Cov(beta_k), over the noise: that of the target, and the scatter about it."""
        return float(np.trace(self._over_noise.target_covariance + self._over_noise.limit()))

    @property
    def squared_error(self) -> float:
        """The limit of E|beta_k - beta_star|^2."""
        return self.variance + float(np.sum((self._over_noise.target - TRUTH) ** 2))

    def as_dict(self) -> dict[str, object]:
        names = ("alpha", "tenfold_steps", "work", "floor", "bias", "variance", "squared_error")
        return {"scheme": str(self.scheme), **{name: getattr(self, name) for name in names}}


def variants() -> dict[str, Variant]:
    """Return the schemes at one step size, and dropout also at the step that gives it the combination's mean."""
    dropout, alpha = model.Dropout(KEEP_COLUMNS), float(ALPHA)
    return {
        "Gradient descent": Variant(model.GradientDescent(), alpha),
        "Minibatches": Variant(model.Minibatch(KEEP_ROWS), alpha),
        "Dropout": Variant(dropout, alpha),
        "Both": Variant(model.DropoutMinibatch(KEEP_COLUMNS, KEEP_ROWS), alpha),
        "Dropout, same mean": Variant(dropout, float(ALPHA * KEEP_ROWS)),
    }


def blocks(found: dict[str, Variant], tuned: Mapping[str, Standing]) -> Iterator[reports.Block]:
    """Yield the report's account of the combination. `tuned` has the schemes at equal noise floors."""
    descent, _, dropout, both, matched = found.values()
    yield Paragraph(
        prose(
            "The thesis concludes that dropout with minibatches speeds convergence and lowers variance, but does not "
            "analyse the combination. With a column mask $D$ that keeps with probability $p$ and an independent row "
            r"mask $W$ that keeps with probability $p'$, its step is $\beta + \alpha DX^\top W(y - XD\beta)$. "
            r"Averaged over $W$, this is dropout at the step $\alpha p'$. So it has dropout's target, and the mean "
            "of that slower dropout at every step; the row mask adds only variance."
        )
    )
    yield _table(found)
    rates = [tuned[name].tenfold_passes for name in ("Dropout with minibatches", "Dropout", "Minibatches")]
    yield Paragraph(
        prose(
            f"**Speed.** At one step size the combination needs {_times(both.tenfold_steps, dropout.tenfold_steps)} "
            f"steps as dropout, and {_times(both.tenfold_steps, descent.tenfold_steps)} as gradient descent. Its steps "
            f"are cheaper, so it needs {_times(both.tenfold_passes, descent.tenfold_passes)} passes as gradient "
            f"descent, towards a target whose loss is {percent(both.bias)} above the least. With steps chosen by the "
            f"rule above, it needs {_times(rates[0], rates[1])} passes as dropout and {_times(rates[0], rates[2])} as "
            f"minibatches."
        )
    )
    yield Paragraph(
        prose(
            f"**Variance.** Given $y$, its noise floor is {percent(both.floor)}, where gradient descent has "
            f"{percent(descent.floor)}. That is {_side(both.floor, dropout.floor)} dropout's at the same step size, "
            f"and {_side(both.floor, matched.floor)} dropout's with the same mean, by a factor of "
            f"{number(both.floor / matched.floor, 2)}. Over the noise, the variance of its estimate is "
            f"{_side(both.variance, descent.variance)} that of least squares, {number(both.variance)} against "
            f"{number(descent.variance)}. Dropout shrinks the estimate, and with the same mean has "
            f"{number(matched.variance)} without minibatches."
        )
    )
    yield Paragraph(prose(_summary(both, descent)))


def _summary(both: Variant, descent: Variant) -> str:
    per_step = "faster" if both.tenfold_steps < descent.tenfold_steps else "slower"
    per_pass = "faster" if both.tenfold_passes < descent.tenfold_passes else "slower"
    given_y = "less" if both.floor < descent.floor else "more"
    over_noise = "less" if both.variance < descent.variance else "more"
    return (
        f"So here, beside gradient descent at the same step size, the combination is {per_step} per step and "
        f"{per_pass} per pass. It varies {given_y} given $y$, and {over_noise} over the noise."
    )


def _times(value: float, other: float) -> str:
    return "about as many" if abs(value / other - 1) < _SIMILAR else f"{number(value / other, 2)} times as many"


def _side(value: float, other: float) -> str:
    return "below" if value < other else "above"


def _table(found: dict[str, Variant]) -> Table:
    header: tuple[Text, ...] = (
        "",
        prose(r"$\alpha$"),
        "Steps per tenfold",
        "Passes per tenfold",
        "Noise floor",
        "Variance",
        "Squared error",
    )
    rows = [
        [
            name,
            str(Fraction(each.alpha)),
            *map(number, (each.tenfold_steps, each.tenfold_passes)),
            percent(each.floor),
            *map(number, (each.variance, each.squared_error)),
        ]
        for name, each in found.items()
    ]
    caption = prose(
        f"Dropout at $p = {KEEP_COLUMNS}$ and minibatches at $p' = {KEEP_ROWS}$. The last two columns are limits over "
        rf"the noise, with $\beta^* = {TRUTH}$: the trace of $\operatorname{{Cov}}(\beta_k)$, and "
        r"$\mathbb{E}\|\beta_k - \beta^*\|^2$."
    )
    return Table(header, rows, caption, align="lrrrrrr")
