"""How many digits of the numeric route the exact fractions confirm."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import mpmath
import sympy as sp

import numeric
import reports
import symbolic
from numeric.analytic.results import Moments
from reports import Math, number, prose
from symbolic.exact import threshold
from symbolic.exact.results import ExactMoments
from symbolic.model import Floats, Scheme
from verify.agreement.judging import ACCURACY

from .example import ALPHA, NOISY, START, THESIS_SCHEMES, X, Y

DIGITS = 60
LATE_STEP = 50
_FLOAT_DIGITS = 16
_Matrix: TypeAlias = "Floats | mpmath.matrix | sp.Matrix"


@dataclass(frozen=True)
class MatchingDigits:
    """The fewest digits in which the numeric route matches the symbolic one."""

    scheme: str
    threshold: str
    threshold_digits: int
    float_digits: int
    many_digits: int

    @classmethod
    def of(cls, name: str, scheme: Scheme) -> MatchingDigits:
        floats, many = list[int](), list[int]()
        for y in (Y, NOISY):
            exact = _quantities(symbolic.moments(X, y, scheme, ALPHA, START))
            floats += map(_matching, _quantities(numeric.moments(X, y, scheme, ALPHA, START)), exact)
            many += map(_matching, _quantities(numeric.moments(X, y, scheme, ALPHA, START, digits=DIGITS)), exact)
        root = sp.sympify(threshold(X, scheme))
        shared = _matching(sp.Matrix([numeric.max_step(X, scheme)]), sp.Matrix([root]))
        return cls(name, number(root, 12), min(shared, _FLOAT_DIGITS), min(*floats, _FLOAT_DIGITS), min(many))

    def failures(self) -> Iterator[str]:
        enough = round(-math.log10(ACCURACY))
        for what, found, wanted in (
            ("threshold", self.threshold_digits, enough),
            ("moments in float64", self.float_digits, enough),
            (f"moments with digits={DIGITS}", self.many_digits, DIGITS - 1),
        ):
            if found < wanted:
                yield f"{self.scheme}, {what}: the symbolic and numeric routes share only {found} digits"


def _quantities(moments: Moments | ExactMoments) -> list[_Matrix]:
    steps = (moments.mean, moments.second_moment, moments.cross_moment)
    return [moments.target, *(moment(LATE_STEP) for moment in steps), moments.limit()]


def _matching(computed: _Matrix, exact: sp.Matrix) -> int:
    """Return the digits that match, counted from the largest entry, or from the point if all entries are zero."""
    with mpmath.workdps(2 * DIGITS):
        truth = [mpmath.mpf(entry.evalf(2 * DIGITS)) for entry in exact]
        error = max(abs(mpmath.mpf(a) - b) for a, b in zip(sp.flatten([computed.tolist()]), truth, strict=True))
        relative = error / (max(map(abs, truth)) or 1)
        return DIGITS if relative == 0 else max(0, min(DIGITS, math.floor(-mpmath.log10(relative))))


def matched_digits() -> list[MatchingDigits]:
    """Return the digits that match for each of the thesis's schemes."""
    return [MatchingDigits.of(name, scheme) for name, scheme in THESIS_SCHEMES.items()]


def digits_table(found: list[MatchingDigits]) -> reports.Table:
    header = ("", ("Threshold ", Math(r"\alpha^*")), "Its digits", "Moments, float64", prose(f"`digits={DIGITS}`"))
    rows = [
        [row.scheme, row.threshold, *map(str, (row.threshold_digits, row.float_digits, row.many_digits))]
        for row in found
    ]
    caption = prose(
        "Digits in which the numeric route matches the symbolic one: for the step size $\\alpha^*$ at which $A_k$ "
        f"stops converging, and the fewest for the target, $\\mu_{{{LATE_STEP}}}$, $A_{{{LATE_STEP}}}$, "
        f"$B_{{{LATE_STEP}}}$ and $A_\\infty$, given $y$ and over the noise. They count from a matrix's largest entry."
    )
    return reports.Table(header, rows, caption, align="lrrrr")
