"""One simulation held against both exact routes, quantity by quantity."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp

from numeric.simulation import Simulation
from symbolic.model import Floats

from .judging import ACCURACY, Tolerances
from .protocols import ExactMatrix, as_floats
from .rows import Route, Row, reconciled
from .rule import judge_values
from .verdicts import Check

SETTLED = 1e-4
"""A transient counts as over once it is below the tolerance, or below this part of the value that it approaches."""
_NOISE_FLOOR = 1e-4
"""Rounding is measured against at least this part of the size that a quantity has in this problem."""


@dataclass(frozen=True)
class SimulationAgainstRoutes:
    """One simulation together with the tolerances of the exact routes, from which the rows of a comparison are made.

    The run records the step of the comparison first, and last the step at which it has settled.
    """

    tolerances: dict[Route, Tolerances]
    """Those of the numeric route, and of the symbolic one if it can do the problem."""
    run: Simulation
    false_alarm: float

    def moments(self) -> Iterator[Row]:
        """Yield the mean, the second moment and the cross moment at the first recorded step."""
        judged = {route: each.judge(self.run, self.false_alarm / 2).checks for route, each in self.tolerances.items()}
        iterate, response = self.tolerances["numeric"].sizes
        sizes = {"mean": iterate, "second_moment": iterate**2, "cross_moment": iterate * response}
        for place, (name, size) in enumerate(sizes.items()):
            checks = {route: found[place] for route, found in judged.items()}
            exact = self.tolerances["symbolic"].exact if "symbolic" in self.tolerances else None
            fractions = None if exact is None else getattr(exact, name)(int(self.run.k[0]))
            yield reconciled(
                fractions, checks.get("symbolic"), checks["numeric"], _rounding(checks["numeric"].exact, size)
            )

    def target(self) -> Row:
        # The mean of the last iterates does not depend on the point that their errors are measured from.
        estimate, size = self.run.target + self.run.mean[-1], self.tolerances["numeric"].sizes[0]
        targets = {route: each.exact.target for route, each in self.tolerances.items()}
        transients = [each.moments[-1][0] for each in self.tolerances.values()]
        return self._settled("mean", "target", estimate, targets, transients, size, size)

    def limit(self, limits: Mapping[Route, ExactMatrix]) -> Row:
        floats = self.tolerances["numeric"]
        transients = [self.tolerances[route].moments[-1][1] - as_floats(limit) for route, limit in limits.items()]
        first, last = (np.abs(as_floats(each)).max() for each in (floats.exact.second_moment(0), limits["numeric"]))
        sizes = last if last > ACCURACY * first else first, floats.sizes[0] ** 2
        return self._settled("second_moment", "limit", self.run.second_moment[-1], limits, transients, *sizes)

    def _settled(
        self,
        moment: str,
        quantity: str,
        estimate: Floats,
        answers: Mapping[Route, ExactMatrix],
        transients: list[Floats],
        size: float,
        natural_size: float,
    ) -> Row:
        """Judge the last recorded step against where each route says that it is going."""
        values = {route: as_floats(answer).reshape(estimate.shape) for route, answer in answers.items()}
        rounding, run = _rounding(values["numeric"], natural_size), self.run
        # A wrong answer makes its own transient look long, so a dispute is judged by the shorter one.
        disputed = np.ptp(list(values.values()), axis=0).max() > rounding
        transient = np.abs((min if disputed else max)(transients, key=lambda each: np.abs(each).max()))

        def check(route: Route) -> Check:
            facts, error = self.tolerances[route].facts(-1)[moment], getattr(run, f"{moment}_se")[-1]
            facts["exact"], facts["size"] = values[route], size
            facts["rounding"] = facts["rounding"] + transient.max() + ACCURACY * size
            found = judge_values(quantity, estimate, error, runs=run.runs, false_alarm=self.false_alarm / 4, **facts)
            if found.verdict == "agrees" and transient.max() > max(SETTLED * size, found.tolerance.min() / 2):
                reason = f"the transient is not over after {run.k[-1]:,} steps; ask for more steps"
                found = replace(found, verdict="inconclusive", reason=reason)
            return replace(found, standard_error=found.standard_error + transient)

        fractions: sp.Matrix | None = answers.get("symbolic")
        return reconciled(fractions, None if fractions is None else check("symbolic"), check("numeric"), rounding)


def _rounding(values: Floats, natural_size: float) -> float:
    return float(ACCURACY * max(np.abs(values[np.isfinite(values)]).max(initial=0), _NOISE_FLOOR * natural_size))
