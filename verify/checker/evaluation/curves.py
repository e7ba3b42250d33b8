"""Both sides of an inequality, step by step, on one instance."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from numeric.batched.scaled import Scaled
from symbolic.model import Floats
from verify.checker.language.claim import Claim
from verify.checker.language.terms import Term
from verify.checker.language.tracing import TracedClaim

from .floats import FloatBatch, FloatReader
from .floats.assessment import conditions, float_instance, layout_variables
from .floats.comparisons import error_of, truth
from .floats.reader import EmptyAxisError
from .floats.route import BatchReader, RouteRun
from .floats.runs import FloatRuns
from .floats.structure import variables_in
from .instance import exact_instance
from .outcome import certify, traced_if_possible

RESOLVED = 1e3
"""A side counts as known when it is this many times its error."""
_COPIES, _FIRST_STEPS, _WORK_AT_ONCE = 2, 8, 1e5


@dataclass(frozen=True)
class Curve:
    """The sides of a claim's first inequality at the steps `k`, with their errors. NaN marks a step without a value."""

    k: Floats
    lhs: Floats
    rhs: Floats
    lhs_error: Floats
    rhs_error: Floats
    variables: set[str]
    """Those that the claim used."""


class NumericRuns(FloatRuns):
    """Moments from the numeric route, on a batch whose rows differ in k alone."""

    def of_run(self, reader: BatchReader, term: Term, run: Term, argument: Scaled | None) -> Scaled:
        if run not in self._routes:
            self._routes[run] = RouteRun(self._values[run], is_shared="k" not in variables_in(run))
        return self._routes[run].moment(reader, term, argument)


def curve(claim: Claim, values: Mapping[str, object], steps: Sequence[int], runs: NumericRuns | None = None) -> Curve:
    """Follow the claim through the steps at which its hypotheses hold, on numeric moments or on those of `runs`."""
    instance, subject, runs = exact_instance(values), traced_if_possible(claim), runs or NumericRuns()
    columns, used = np.full((4, len(steps)), np.nan), set[str]()
    done, count = 0, _FIRST_STEPS
    while done < len(steps):
        traced = subject if isinstance(subject, TracedClaim) else certify(claim, instance | {"k": steps[done]}).traced
        count = count if traced is subject and traced and "k" not in layout_variables(traced) else 1
        chosen = np.array(steps[done : done + count], dtype=float)
        if traced is not None:
            shared = {name: value[None] for name, value in float_instance(instance, traced.variables).items()}
            batch = FloatBatch(shared | {"k": chosen}, len(chosen), len(chosen), _COPIES)
            runs.forget("k")
            with np.errstate(all="ignore"):
                columns[:, done : done + count] = _sides(FloatReader(batch, traced.variables, runs=runs), traced)
            used |= traced.variables.keys()
            count = max(2, int(count * _WORK_AT_ONCE / (batch.effort.arithmetic + _WORK_AT_ONCE / 100)))
        done += len(chosen)
    lhs, rhs, lhs_error, rhs_error = columns
    return Curve(np.array(steps, dtype=float), lhs, rhs, lhs_error, rhs_error, used)


def _sides(reader: FloatReader, traced: TracedClaim) -> Floats | float:
    inequality = next((statement for statement in traced.statements if statement.op in ("<", "<=")), None)
    is_met = truth(reader, Term("and", tuple(conditions(traced)))).holds > 0
    if inequality is None or not is_met.any():
        return np.nan
    try:
        sides = list(map(reader.value, inequality.args))
    except EmptyAxisError:
        return np.nan
    values = [reader.batch.copies_of(side.floats)[0] for side in sides]
    errors = [
        error_of(reader, Scaled(side.floats, 0)) + 4 * np.spacing(abs(one))
        for side, one in zip(sides, values, strict=True)
    ]
    return np.where(is_met & np.isfinite(errors).all(axis=0), [*values, *errors], np.nan)
