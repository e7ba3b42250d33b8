"""One quantity by the three routes, and which of them stands alone if they differ."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
import sympy as sp

import reports

from .verdicts import Agreement, Check

Route = Literal["symbolic", "numeric", "simulation"]

_SHOWN_FRACTION = 13
_STORED_FRACTION = 200
_SHOWN_DIGITS = 10


@dataclass(frozen=True)
class Row:
    """One quantity as the three routes give it, with the verdict on whether they agree."""

    quantity: str
    symbolic: sp.Matrix | None
    """None if the symbolic route has no answer at this size."""
    simulated: Check
    """The simulation against the numeric route: `exact` holds the numeric values, `estimate` the simulated ones."""
    verdict: Agreement
    reason: str
    alone: Route | None = None
    """The route that differs from the two others, if they agree with each other."""

    @property
    def failure(self) -> str:
        """One line on a disagreement."""
        culprit = f"the {self.alone} route stands alone" if self.alone else "no single route can be blamed"
        return f"{self.quantity}: {culprit} ({self.reason})"

    def cells(self, place: int | None = None) -> list[str]:
        """Return one entry by each route, counted along the rows; by default the one with the largest error."""
        check = self.simulated
        if place is None:
            place = int(np.argmax(np.nan_to_num(np.abs(check.estimate - check.exact), nan=np.inf)))
        return [
            "" if self.symbolic is None else short(self.symbolic[place]),
            reports.number(check.exact.flat[place], _SHOWN_DIGITS),
            reports.with_error(check.estimate.flat[place], check.standard_error.flat[place]),
        ]

    def as_dict(self) -> dict[str, object]:
        """Return the row as plain data, with the entries of a matrix along its rows."""
        check = self.simulated
        arrays = {"numeric": check.exact, "simulation": check.estimate, "standard_error": check.standard_error}
        return {
            "quantity": self.quantity,
            "verdict": self.verdict,
            "alone": self.alone,
            "symbolic": None if self.symbolic is None else list(map(_stored, self.symbolic)),
            **{name: values.ravel().tolist() for name, values in arrays.items()},
            "tolerance": check.tolerance.ravel().tolist(),
        }


def short(value: sp.Expr) -> str:
    """Return an exact number as a fraction if that is short, and else rounded.

    >>> short(sp.Rational(-7, 6)), short(sp.Rational(10**20, 3 * 10**20 + 1))
    ('−7/6', '≈ 0.3333333333')
    """
    if _is_fraction(value, _SHOWN_FRACTION):
        return str(value).replace("-", "−")
    fits_float = 1e-300 < abs(value) < 1e300
    return f"≈ {reports.number(value, _SHOWN_DIGITS) if fits_float else sp.N(value, _SHOWN_DIGITS)}"


def _is_fraction(value: sp.Expr, digits: int) -> bool:
    return bool(value.is_Rational and abs(value.p) * value.q < 10**digits)


def _stored(value: sp.Expr) -> str:
    return str(value if _is_fraction(value, _STORED_FRACTION) else sp.N(value, 30))


def reconciled(symbolic: sp.Matrix | None, by_symbolic: Check | None, by_numeric: Check, rounding: float) -> Row:
    """Return the verdict on a quantity, from the checks of its simulation against each of the exact routes.

    The exact routes agree if they differ by at most `rounding`.
    """

    def row(verdict: Agreement, reason: str, alone: Route | None = None) -> Row:
        return Row(by_numeric.subject, symbolic, by_numeric, verdict, reason, alone)

    if by_symbolic is None:
        return row(by_numeric.verdict, by_numeric.reason)
    with np.errstate(invalid="ignore"):
        gaps = np.where(by_symbolic.exact == by_numeric.exact, 0, np.abs(by_symbolic.exact - by_numeric.exact))
    if gaps.max() <= rounding:
        return row(by_numeric.verdict, by_numeric.reason, "simulation" if by_numeric.verdict == "disagrees" else None)
    place = int(np.argmax(gaps))
    values = (by_symbolic.exact, by_numeric.exact, by_numeric.estimate)
    reason = "symbolic {:.10g}, numeric {:.10g}, simulation {:.6g}".format(*(value.flat[place] for value in values))
    fits_symbolic, fits_numeric = by_symbolic.score <= 1, by_numeric.score <= 1
    if fits_symbolic == fits_numeric:
        return row("disagrees", reason)
    return row("disagrees", reason, "numeric" if fits_symbolic else "symbolic")
