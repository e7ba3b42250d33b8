"""How the second moments of a counterexample with one column follow by hand."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from reports import prose
from verify.checker.language.claim import Claim
from verify.checker.language.context import Context
from verify.checker.language.values import Value
from verify.checker.search.witnesses import Witness
from verify.claims import notation
from verify.writeup.calculation import values_on
from verify.writeup.evidence import Explanation

MOST_STEPS = 3
_FORMULAS: dict[str, Callable[[Context], Value]] = {
    "gram": lambda c: c.G,
    "slope": lambda c: notation.linear_operator(c, c.I),
    "source": lambda c: notation.affine_operator(c, 0 * c.I),
    "start": lambda c: c.second_moment(0),
    "start_by_hand": lambda c: notation.squared(c.beta0 - c.beta_star) + 1 / c.trace(c.G),
    "last": lambda c: c.second_moment(c.k + 1),
}


def explanation(claim: Claim, witness: Witness) -> Explanation | None:
    """Return the recursion in numbers for a witness of a claim on minibatches over the noise, if it is that simple."""
    k = witness.values.get("k")
    if not (claim.noise and isinstance(k, int) and k <= MOST_STEPS and np.array(witness.values["X"]).shape[1] == 1):
        return None
    try:
        found = {name: Fraction(np.array(value).item()) for name, value in values_on(claim, witness, _FORMULAS).items()}
    except (TypeError, ValueError):  # A value is too long to be shown as a fraction.
        return None
    slope, source, moments = found["slope"], found["source"], [found["start"]]
    for _ in range(k + 1):
        moments.append(slope * moments[-1] + source)
    # The text is a second derivation of the exact moments, and stands only if it gives them.
    if (moments[0], moments[-1]) != (found["start_by_hand"], found["last"]):
        return None
    steps = r", \quad ".join(f"A_{step} = {moment}" for step, moment in enumerate(moments))
    opening = (
        rf"With one column, every matrix here is a number: $\mathbb{{X}} = {found['gram']}$, and $S(A) = sA + S_0$ "
        rf"with $s = K^2 + \alpha^2p(1-p)\sum_i x_i^4 = {slope}$ and $S_0 = {source}$. The target has variance "
        r"$1/\mathbb{X}$ and is independent of the residual, so $A_0 = (\beta_0 - \beta^*)^2 + 1/\mathbb{X}$ and "
        "$B_0 = 0$. Each step then applies $S$:"
    )
    return prose(opening), f"{steps}."
