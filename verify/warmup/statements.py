"""A claim of the thesis on one instance: its sides step by step, and where it is certified to fail."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from symbolic.model import LinearModel, Minibatch, Numbers, Problem
from verify.checker.evaluation.curves import NumericRuns, curve
from verify.checker.evaluation.instance import Instance, exact_instance
from verify.checker.evaluation.outcome import certify
from verify.checker.language.claim import Claim
from verify.checker.language.tracing import trace
from verify.claims.catalogue import find

from .regions import BoundSides, ViolationCause

MAX_ROWS = 500
MAX_ENTRIES = 5000
"""The most entries of X for which the thesis's bounds are followed."""
MAX_STEPS = 10**4
MAX_CERTIFIED_ENTRIES, MAX_CERTIFIED_WORK = 120, 10**4
"""A step k is certified if X has at most so many entries, and k times their number is at most the second limit."""


def out_of_scope(problem: Problem) -> str | None:
    """Return why the thesis's bounds cannot be followed on this problem, if so."""
    scheme, y = problem.scheme, problem.y
    if type(scheme) is not Minibatch or isinstance(scheme.p, Numbers) or scheme.p == 1 or problem.scheduled:
        return "they are about Minibatch(p) with one p below 1 and a constant step"
    if isinstance(y, LinearModel) and y.sigma != 1:
        return "they are about noise with sigma = 1"
    if problem.start_covariance is not None:
        return "that needs a fixed start"
    if problem.n > MAX_ROWS or problem.n * problem.d > MAX_ENTRIES:
        return f"that is done for at most {MAX_ROWS} rows and {MAX_ENTRIES:,} entries of X"
    return None


@dataclass(frozen=True)
class ClaimOnInstance:
    """A claim of the thesis with values for all its variables but k."""

    claim: Claim
    values: Instance

    @classmethod
    def of(cls, claim_id: str, problem: Problem, *, corrected: bool = False) -> ClaimOnInstance:
        """Return the thesis's claim with E meaning what it does in this problem."""
        printed, y = find(claim_id).load(), problem.y
        claim = printed.correction if corrected and printed.correction else printed
        response = {"beta_star": y.beta_star.exact} if isinstance(y, LinearModel) else {"y": y.exact}
        keep = problem.step(0)[0].p  # type: ignore[attr-defined]
        values = {"X": problem.X.exact, **response, "beta0": problem.start.exact, "alpha": problem.alpha, "p": keep}
        return cls(claim.but(claim.title, noise=isinstance(y, LinearModel), random_start=False), exact_instance(values))

    def sides(self, last: int, runs: NumericRuns | None = None) -> BoundSides:
        """Return both sides for k = 0, ..., last: on exact moments, or on those of `runs`."""
        found = curve(self.claim, self.values, range(last + 1), runs)
        return BoundSides(found.lhs, found.rhs, found.lhs_error + found.rhs_error)

    def failing(self, sides: BoundSides, also: Iterable[int] = ()) -> dict[int, ViolationCause]:
        """Return the steps at which it fails. Floats choose where to look, and never decide that it does.

        Steps where they cannot tell the sides apart are looked at only if they are in `also`.
        """
        suspects = set(np.flatnonzero(sides.exceeds).tolist())
        close = {k for k in also if np.isfinite(sides.left[k]) and not sides.holds[k]}
        traced, entries = trace(self.claim), np.size(self.values["X"])
        found: dict[int, ViolationCause] = {}
        for k in sorted(suspects | close):
            if entries <= MAX_CERTIFIED_ENTRIES and k * entries <= MAX_CERTIFIED_WORK:
                exact = certify(traced, self.values | {"k": k})
                if exact.broken is not None:
                    found[k] = "statement"
                if exact.broken is not None or (exact.met and not exact.error and exact.is_settled):
                    continue
            if k in suspects:
                found[k] = "undecided"
        return found
