"""The two sides of a comparison on a witness, with just enough digits to check it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from flint import arb, ctx, fmpq

from symbolic.intervals import balls
from symbolic.intervals.balls import ZERO, Real
from symbolic.intervals.linalg import spectra
from symbolic.intervals.linalg.matrices import Reals, mapped
from symbolic.model import midpoint_fraction, working_precision
from verify.checker.evaluation.exact import ExactReader
from verify.checker.evaluation.instance import Written, spelt
from verify.checker.language.terms import Term

LONGEST_FRACTION = 24
"""A side with more characters than this is shown as a decimal."""
_MOST_ENTRIES = 36
_DIGITS = 6
_SHORT = 200
"""In bits, of a fraction or of an exponent that is worth writing out."""


@dataclass(frozen=True)
class ComparedSides:
    """A comparison with numbers for its sides. Fractions are strings, and a rounded number starts with "≈"."""

    lhs: Written
    relation: str
    rhs: Written
    holds: bool
    between: str | None = None
    """A fraction that lies strictly between sides that are shown rounded."""
    place: str | None = None
    """Which part of large arrays the sides are."""

    def __str__(self) -> str:
        return f"{spelt(self.lhs)} {self.relation} {spelt(self.rhs)}" + (f" {self.place}" if self.place else "")


def compared_sides(reader: ExactReader, comparison: Term) -> ComparedSides:
    """Return the sides of a comparison that the reader has settled."""
    left, right = map(reader.array, comparison.args)
    relation, place, gaps = str(comparison.op), None, mapped(lambda gap: arb(gap).abs_lower(), right - left)
    widest = np.unravel_index(np.argmax(gaps), left.shape)
    size, gap = max(arb(entry).abs_upper() for entry in (*left.flat, *right.flat)), gaps[widest]
    if comparison.op == "<<":
        least = spectra.eigenvalues((right - left + (right - left).T) / 2)[0]
        gap = arb(least).abs_lower()
        if left.size > _MOST_ENTRIES:
            left, relation, right, place = (
                np.array(ZERO),
                "<=",
                np.array(least),
                "for the least eigenvalue of rhs - lhs",
            )
    elif left.size > _MOST_ENTRIES and gap > 0:
        left, right = np.array(left[widest]), np.array(right[widest])
        place = f"in entry [{', '.join(map(str, widest))}]"
    digits = max(_DIGITS, 3 + int(float((size / gap).log_base(10).mid()))) if gap > 0 else _DIGITS
    lhs, rhs = _shown(left, digits), _shown(right, digits)
    between = _between(left.item(), right.item()) if not left.ndim and "≈" in f"{lhs}{rhs}" and gap > 0 else None
    return ComparedSides(lhs, relation, rhs, bool(reader.truth(comparison)), between, place)


def _between(one: Real, other: Real) -> str | None:
    low, high = (one, other) if one < other else (other, one)
    ends = [arb(low).upper(), arb(high).lower()]
    if not ends[0] < ends[1] or any(not (end == 0 or 2.0**-_SHORT < abs(end) < 2.0**_SHORT) for end in ends):
        return None
    text = str(balls.simplest_between(*map(midpoint_fraction, ends)))
    return text if len(text) <= LONGEST_FRACTION else None


def _shown(side: Reals, digits: int) -> Written:
    def show(entry: Real) -> str:
        if isinstance(entry, fmpq) and entry.height_bits() < _SHORT and len(str(entry)) <= LONGEST_FRACTION:
            return str(entry)
        if balls.sign(entry) is None:
            return "≈0"
        with working_precision(max(ctx.prec, 4 * digits + 10)):
            return "≈" + str(arb(entry).mid().str(digits, radius=False))

    text: Written = mapped(show, side).tolist()
    return text
