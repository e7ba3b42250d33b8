"""Instances that meet the equations among the hypotheses, such as G = I, which random numbers never do."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from verify.checker.evaluation.approximate import Approximate
from verify.checker.evaluation.concrete import ConcreteArithmetic
from verify.checker.evaluation.outcome import evaluate
from verify.checker.language.claim import Claim
from verify.checker.evaluation.instance import Instance
from verify.checker.language.values import Relation, Whole

from .repairs import GENERAL, OF_MATRICES, Entries, Repair, as_fractions

RepairPlan = tuple[tuple[str, Repair], ...]
"""Repairs, each with the name of its variable."""
MOST_REPAIRS = 5
_DOES_NOT_APPLY = (ArithmeticError, AttributeError, LookupError, ValueError)


def is_unmet_equation(relation: Relation) -> bool:
    """Whether this is an equation that fails, other than one such as n = d, which the sizes meet now and then."""
    is_whole = isinstance(relation.left, Whole) and isinstance(relation.right, Whole)
    return relation.operator == "==" and not is_whole and relation.judgement.holds is False


def plan(claim: Claim, sample: Instance, arithmetic: ConcreteArithmetic) -> RepairPlan | None:
    """Return the repairs that make a sample meet the equations, or None if none do."""
    solver = _Solver(claim, arithmetic)
    # The search builds instances with r = 0 anyway, which is the commonest equation.
    if not solver.unmet(replace(sample.changed(), interpolates=True)):
        return ()
    sample = replace(sample.changed(), interpolates=False)
    solver.unmet(sample)  # This draws the variables.
    solved, used = solver.solve(sample, tuple(_options(sample)))
    return None if solver.unmet(solved) else tuple(dict.fromkeys(used))


def settled(claim: Claim, instance: Instance, arithmetic: ConcreteArithmetic) -> Instance:
    """Return the instance after those of its repairs that it needs."""
    return _Solver(claim, arithmetic).solve(instance, instance.repairs)[0] if instance.repairs else instance


def _options(instance: Instance) -> Iterator[tuple[str, Repair]]:
    """Numbers give way before vectors, and vectors before matrices."""
    for name, domain in sorted(instance.domains.items(), key=lambda item: (len(item[1].axes), item[0] != "alpha")):
        if domain.kind not in ("integer", "mask"):
            yield from ((name, repair) for repair in GENERAL + OF_MATRICES * (len(domain.axes) == 2))


class _Solver:
    def __init__(self, claim: Claim, arithmetic: ConcreteArithmetic) -> None:
        self.claim, self.arithmetic = claim, arithmetic

    def unmet(self, instance: Instance) -> list[int]:
        return [index for index, relation in enumerate(self._hypotheses(instance)) if is_unmet_equation(relation)]

    def solve(self, instance: Instance, options: RepairPlan) -> tuple[Instance, RepairPlan]:
        """Repair one equation after another. One that a later repair undoes gets its turn again."""
        used: RepairPlan = ()
        unmet = self.unmet(instance)
        while unmet and len(used) < MOST_REPAIRS:
            tried = ((option, self._repaired(instance, unmet[0], *option)) for option in options)
            outcomes = [(self.unmet(repaired), repaired, option) for option, repaired in tried if repaired]
            helpful = [outcome for outcome in outcomes if unmet[0] not in outcome[0]]
            if not helpful:
                break
            unmet, instance, option = min(helpful, key=lambda outcome: len(outcome[0]))
            used += (option,)
        return instance, used

    def _repaired(self, instance: Instance, index: int, name: str, repair: Repair) -> Instance | None:
        try:
            with np.errstate(all="ignore"):
                value = repair(instance.values[name], partial(self._sides, instance, index, name))
            repaired = instance.changed(**{name: value})
            is_valid = np.isfinite(value.astype(float)).all() and instance.domains[name].contains(value)
            return repaired if is_valid and index < len(self._hypotheses(repaired)) else None
        except _DOES_NOT_APPLY:
            return None

    def _sides(self, instance: Instance, index: int, name: str, value: Entries) -> tuple[Entries, Entries]:
        relation = self._hypotheses(instance.changed(**{name: np.asarray(value)}))[index]
        raws = relation.left.raw, relation.right.raw
        left, right = (np.ravel(raw.value if isinstance(raw, Approximate) else as_fractions(raw)) for raw in raws)
        return left, right

    def _hypotheses(self, instance: Instance) -> list[Relation]:
        return evaluate(self.claim, instance, self.arithmetic, statement=False).hypotheses
