"""How two certain values compare."""

from __future__ import annotations

import math
from dataclasses import dataclass

from flint import arb, ctx

from symbolic.intervals import balls
from symbolic.intervals.balls import Real
from symbolic.intervals.linalg import spectra
from symbolic.intervals.linalg.matrices import Reals
from verify.checker.language.terms import Operation

STRICT = ("<", "!=")


@dataclass(frozen=True)
class ExactComparison:
    """How one comparison came out in fractions and intervals."""

    holds: bool | None
    """None if intervals cannot tell the sides apart."""
    is_tie: bool = False
    """Whether the sides are equal, or agree in at least half the digits that were carried."""
    ratio: float | None = None
    """The left side of an inequality between numbers over its right side, if that is positive."""


def compared(comparator: Operation, left: Reals, right: Reals) -> ExactComparison:
    """Return how the comparison of two values of one shape comes out."""
    gap = right - left
    if comparator == "<<":
        gaps = spectra.eigenvalues((gap + gap.T) / 2)[:1]
    else:
        gaps = list(gap.flat) if left.ndim else [right.item() - left.item()]
    signs = set(map(balls.sign, gaps))
    is_tie = signs <= {0, None} and (None not in signs or _are_narrow(gaps, [*left.flat, *right.flat]))
    if comparator in ("==", "!="):
        equal = False if signs & {-1, 1} else None if None in signs else True
        return ExactComparison(equal if equal is None else equal == (comparator == "=="), is_tie)
    holds = (gaps[0] > 0) if comparator == "<" else (gaps[0] >= 0)
    fails = (gaps[0] <= 0) if comparator == "<" else (gaps[0] < 0)
    ratio = _ratio(left.item(), right.item()) if comparator != "<<" and (holds or fails or is_tie) else None
    return ExactComparison(True if holds else False if fails else None, is_tie, ratio)


def _are_narrow(gaps: list[Real], sides: list[Real]) -> bool:
    width, size = max(arb(gap).rad() for gap in gaps), max(arb(side).abs_lower() for side in sides)
    # Sides that both may be zero give no scale, so their balls must be narrow in themselves.
    return bool(width <= (size if size > 0 else arb(1)) * arb(2) ** (-ctx.prec // 2))


def _ratio(left: Real, right: Real) -> float | None:
    if not right > 0:
        return None
    ratio = float(arb(left / right).mid())
    return math.nextafter(1, 0) if ratio == 1 and left < right else ratio
