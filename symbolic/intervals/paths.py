"""E|e_k| as a sum over all paths of the masks, where they are few."""

from __future__ import annotations

import numpy as np
import sympy as sp

from . import balls
from .balls import ONE, ZERO, Real, Values
from .dynamics import CentredRun
from .linalg import matrices, spectra
from .linalg.matrices import Reals
from .step.operators import RandomStep, evaluated
from .step.rules import MOST_OUTCOMES, Batch, RuleOnData, UsedRows
from .work import CALL

MOST_PATHS = 5000
"""Paths that end in the same state count as one."""


def expected_norm(dynamics: CentredRun, k: int) -> Real | None:
    """Return E|e_k|, or None if the paths are too many, or the noise or the start is random."""
    if dynamics.sources.count > 1 or k > MOST_PATHS:
        return None
    d, averages = dynamics.d, dynamics.average_from
    start = dynamics.first.start()[:, 0]
    target = dynamics.target.point[:d, 0]
    # Each path has its probability, its state with a 1 below it, and the sum of the iterates that are averaged.
    paths: dict[object, tuple[Real, UsedRows, Reals, Reals]] = {None: (ONE, (), np.array([*start, ONE]), start[:d])}
    draws: dict[tuple[RuleOnData, Batch], list[tuple[Real, Reals]]] = {}
    for step in range(k):
        rule, values = dynamics.rule_at(step)
        if rule.outcome_count() > MOST_OUTCOMES or rule.batches != dynamics.first.batches:
            return None
        arrived: dict[object, tuple[Real, UsedRows, Reals, Reals]] = {}
        draws = draws if dynamics.is_constant else {}
        for chance, used, state, total in paths.values():
            for share, batch, after in rule.next_batches(used, step % len(rule.batches)):
                if (rule, batch) not in draws:
                    draws[rule, batch] = _draws(rule.step(batch, by_outcomes=True), values)
                work = len(draws[rule, batch]) * (5 * CALL + 2 * len(state) ** 2)
                if len(arrived) > MOST_PATHS or not dynamics.budget.allows(work + dynamics.budget.limit / 2):
                    return None
                dynamics.budget.spend(work)
                for probability, matrix in draws[rule, batch]:
                    new = matrices.mapped(balls.tidied, matrices.product(matrix, state))
                    summed = total + new[:d] if averages is not None and step >= averages else new[:d]
                    key = (after, str([*new, *summed])) if matrices.is_rational(new) else len(arrived)
                    before = arrived[key][0] if key in arrived else ZERO
                    arrived[key] = before + chance * share * probability, after, new, summed
        paths = arrived
    count = 1 if averages is None else max(1, k + 1 - averages)
    return sum((chance * spectra.norm(total / count - target) for chance, _, _, total in paths.values()), ZERO)


def _draws(step: RandomStep, values: Values) -> list[tuple[Real, Reals]]:
    shape = step.size, step.size
    alone = ((chance, RandomStep([(sp.S.One, matrix)], {}, step.size, step.budget)) for chance, matrix in step.branches)
    return [
        (balls.from_sympy(chance, values), evaluated(one.mean, shape, values, step.budget).dense())
        for chance, one in alone
    ]
