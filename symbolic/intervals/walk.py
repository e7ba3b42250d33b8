"""A first or second moment of z at any step: directly at first, and later on classes of its entries, by squaring."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import sympy as sp
from flint import arb_mat

from symbolic.model import NoExactAnswerError

from .balls import Values, from_sympy
from .dynamics import CentredRun, Projection
from .linalg import matrices
from .linalg.matrices import in_balls
from .linalg.tensors import SparseArray, matrix_product
from .lumping import Lumping, as_list
from .step.operators import Order, RandomStep, evaluated, mirrored
from .step.rules import Batch, RuleOnData, UsedRows
from .work import CALL, in_flint

_DIRECT_STEPS = 4
"""Finding the classes costs more than so many steps on all entries."""
_MOST_DENSE = 150
"""Classes, for steps that are taken one by one as FLINT's matrices."""
_MOST_MULTIPLIED = 16
"""Classes, for steps that are multiplied with each other first."""
_STEPS_TO_PROJECT = 30
"""From here on, what rounding leaves in a resting direction might drown what decays."""


@dataclass(frozen=True)
class _Progress:
    """The moment at step k, split by the rows that the epoch has used, and where in which kind of epoch that is."""

    k: int
    given_rows: dict[UsedRows, arb_mat]
    position: int = 0


class LumpedSteps:
    """The steps of a run as matrices on the classes of the entries of one moment."""

    def __init__(
        self, dynamics: CentredRun, start: SparseArray, rules: Iterable[RuleOnData], projected: Projection
    ) -> None:
        self._dynamics, self._budget, self.rules = dynamics, dynamics.budget, set(rules)
        self._averaged, self.projected = start.shape[0] > dynamics.size, projected
        steps = [self._step(rule, batch) for rule in self.rules for batch in rule.all_batches()]
        self.lumping = Lumping.find(start, steps, dynamics.kinds(self._averaged))
        self.start, self._shape = self.lumping.lumped(start), (self.lumping.count,) * 2
        self._dense: dict[tuple[RuleOnData, Batch], list[tuple[sp.Expr, arb_mat]]] = {}

    def _step(self, rule: RuleOnData, batch: Batch) -> RandomStep:
        return self._dynamics.step(rule, batch, self._averaged, self.projected)

    def matrix(self, rule: RuleOnData, values: Values, batch: Batch = None) -> SparseArray:
        """Return the matrix of one step."""
        return evaluated(self.lumping.map_of(self._step(rule, batch)), self._shape, values, self._budget)

    def in_balls(self, rule: RuleOnData, values: Values, batch: Batch = None) -> arb_mat:
        """Return the matrix of one step quickly, for a run whose steps all differ."""
        if (rule, batch) not in self._dense:
            parts = self.lumping.map_of(self._step(rule, batch))
            self._dense[rule, batch] = [(weight, in_balls(part.dense())) for weight, part in parts.items()]
        parts_in_balls = self._dense[rule, batch]
        self._budget.spend(len(parts_in_balls) * (2 * CALL + in_flint(3 * self._shape[0] ** 2)))
        # The terms cancel, so their errors would add up if each of them met a vector.
        terms = (part * from_sympy(weight, values) for weight, part in parts_in_balls)
        return sum(terms, arb_mat(*self._shape))

    def cycle(self, rule: RuleOnData, values: Values) -> SparseArray:
        """Return the matrix of one step, or of a whole shuffled epoch."""
        if not rule.shuffle:
            return self.matrix(rule, values)
        carried: dict[UsedRows, arb_mat] = {(): in_balls(matrices.identity(self._shape[0]))}
        known: dict[Batch, arb_mat] = {}

        def apply(batch: Batch, before: arb_mat) -> arb_mat:
            if batch not in known:
                known[batch] = in_balls(self.matrix(rule, values, batch).dense())
            return known[batch] * before

        for position in range(len(rule.batches)):
            carried = self._mixed(carried, rule, position, apply)
        return SparseArray.of(matrices.from_flint(carried[()]))

    def advanced(self, place: _Progress, rule: RuleOnData, values: Values) -> _Progress:
        """Return the place one step on."""

        def apply(batch: Batch, before: arb_mat) -> arb_mat:
            if self._shape[0] > _MOST_DENSE:
                column = SparseArray.of(matrices.from_flint(before))
                return in_balls(matrix_product(self.matrix(rule, values, batch), column, self._budget).dense())
            return self.in_balls(rule, values, batch) * before

        given_rows = self._mixed(place.given_rows, rule, place.position, apply)
        return _Progress(place.k + 1, given_rows, (place.position + 1) % len(rule.batches))

    def _mixed(
        self,
        carried: dict[UsedRows, arb_mat],
        rule: RuleOnData,
        position: int,
        apply: Callable[[Batch, arb_mat], arb_mat],
    ) -> dict[UsedRows, arb_mat]:
        """Take one step from each set of used rows. What is carried includes the probability of that set."""
        arrived: dict[UsedRows, arb_mat] = {}
        for used, before in carried.items():
            for chance, batch, after in rule.next_batches(used, position):
                if rule.shuffle:
                    self._budget.spend(2 * CALL + len(used) + in_flint(self._shape[0] ** 2 * before.ncols()))
                image = apply(batch, before) * chance
                arrived[after] = arrived[after] + image if after in arrived else image
        return arrived


class MomentWalk:
    """Goes to any step from the last one that was asked for, or else from the start."""

    def __init__(self, dynamics: CentredRun, order: Order) -> None:
        self._dynamics, self._order, self._budget = dynamics, order, dynamics.budget
        self._averaged = dynamics.average_from is not None
        start = dynamics.start(self._averaged)
        if order == 1:
            self._early = [SparseArray.of(start[:, 0])]
        else:
            sparse = SparseArray.of(start)
            spread = matrix_product(sparse, SparseArray.of(dynamics.sources.spread), self._budget)
            transpose = SparseArray(start.shape[::-1], sparse.places[::-1], sparse.values)
            self._early = [matrix_product(spread, transpose, self._budget)]
        self._lumped: LumpedSteps | None = None
        self._rules: dict[RuleOnData, None] = {}
        self._listed, self._settled_for = 0, (0, False)
        self._place: _Progress | None = None
        self._powers: dict[float, list[SparseArray]] = {}

    def at(self, k: int) -> SparseArray:
        """Return E[z] or E[z z^T] after k steps."""
        dynamics = self._dynamics
        self._budget.spend(0 if dynamics.is_constant else CALL * max(0, min(k, 10**18) - self._listed))
        while self._listed < (min(k, 1) if dynamics.is_constant else k):
            self._rules[dynamics.rule_at(self._listed)[0]] = None
            self._listed += 1
        is_shuffled = any(rule.shuffle for rule in self._rules)
        if is_shuffled and len({(rule.shuffle and rule.shuffle[1], str(rule.row_kinds)) for rule in self._rules}) > 1:
            raise NoExactAnswerError("The scheme changes its shuffled batches.")
        if k == 0 or (k <= _DIRECT_STEPS and not is_shuffled):
            return self._directly(k)
        lumped = self._lumped_for(k)
        if not is_shuffled and 2 * k <= lumped.lumping.count > _MOST_DENSE and k <= _MOST_DENSE:
            # Without structure, the matrix on the classes costs about a direct step for each of them.
            return self._directly(k)
        if not lumped.lumping.count:
            return self._early[0]
        place = (
            self._place if self._place and self._place.k <= k else _Progress(0, {(): in_balls(lumped.start[:, None])})
        )
        if dynamics.is_constant and not is_shuffled and place.k < k - _DIRECT_STEPS**2:
            # From the start the values are still fractions, and what is exactly zero stays so.
            vector, reached = SparseArray.of(lumped.start), 0
            while reached < k:
                steps = int(min(k, dynamics.constant_until(reached))) - reached
                vector, reached = self._repeated(lumped, reached, steps, vector), reached + steps
            self._place = _Progress(k, {(): in_balls(vector.dense()[:, None])})
            return lumped.lumping.spread(vector.dense())
        self._place = self._walked(lumped, place, k)
        first, *others = self._place.given_rows.values()
        return lumped.lumping.spread(matrices.from_flint(sum(others, first))[:, 0])

    def _walked(self, lumped: LumpedSteps, place: _Progress, k: int) -> _Progress:
        is_plain = not any(rule.shuffle for rule in self._rules)
        if is_plain and k - place.k > _DIRECT_STEPS**3 and lumped.lumping.count <= _MOST_MULTIPLIED:
            return _Progress(k, {(): self._product(lumped, place.k, k) * place.given_rows[()]})
        while place.k < k:
            rule, values = self._dynamics.rule_at(place.k)
            cycles = int(min(k, self._dynamics.constant_until(place.k)) - place.k) // len(rule.batches)
            if place.position or cycles < 3 or not rule.shuffle:
                place = lumped.advanced(place, rule, values)
                continue
            vector = self._repeated(lumped, place.k, cycles, SparseArray.of(matrices.from_flint(place.given_rows[()])))
            place = _Progress(place.k + cycles * len(rule.batches), {(): in_balls(vector.dense())})
        return place

    def _product(self, lumped: LumpedSteps, first: int, stop: int) -> arb_mat:
        """Return the matrix of these steps. By halves, the widths of balls multiply log k times and not k times."""
        if stop - first == 1:
            return lumped.in_balls(*self._dynamics.rule_at(first))
        self._budget.spend(CALL + in_flint(lumped.lumping.count**3))
        return self._product(lumped, (middle := (first + stop) // 2), stop) * self._product(lumped, first, middle)

    def _repeated(self, lumped: LumpedSteps, k: int, cycles: int, vector: SparseArray) -> SparseArray:
        """Return the vector after so many equal steps or epochs from k on."""
        until = self._dynamics.constant_until(k)
        if until not in self._powers:
            self._powers[until] = [lumped.cycle(*self._dynamics.rule_at(k))]
        powers = self._powers[until]
        for doublings in range(cycles.bit_length()):
            if doublings == len(powers):
                left = cycles >> (doublings - 1) & ~1
                # Once few applications of the last power are left, they cost less than squaring it.
                if left <= len(powers[-1].values) / (2 * vector.shape[0]):
                    for _ in range(left):
                        vector = matrix_product(powers[-1], vector, self._budget).tidied()
                    break
                powers.append(matrix_product(powers[-1], powers[-1], self._budget).tidied())
            if cycles >> doublings & 1:
                vector = matrix_product(powers[doublings], vector, self._budget).tidied()
        return vector

    def _lumped_for(self, k: int) -> LumpedSteps:
        dynamics, known = self._dynamics, self._lumped
        is_late = k >= _STEPS_TO_PROJECT
        if known is not None and self._settled_for == (len(self._rules), is_late or self._settled_for[1]):
            return known
        self._settled_for = len(self._rules), is_late
        projected: Projection = "unreached" if is_late and dynamics.is_confined(self._rules) else None
        if (
            known is None
            or known.projected != projected
            or not (known.lumping.is_complete or known.rules >= self._rules.keys())
        ):
            known = self._lumped = LumpedSteps(dynamics, self._early[0], self._rules, projected)
            self._place, self._powers = None, {}
        return known

    def _directly(self, k: int) -> SparseArray:
        while len(self._early) <= k:
            rule, values = self._dynamics.rule_at(len(self._early) - 1)
            step = self._dynamics.step(rule, None, self._averaged)
            self._early.append(stepped(step, self._early[-1], values))
        return self._early[k]


def stepped(step: RandomStep, moment: SparseArray, values: Values) -> SparseArray:
    """Return a moment after one step."""
    listed = as_list(moment)
    image = evaluated(step.applied(1 if len(moment.shape) == 1 else 2, listed), listed.shape, values, step.budget)
    image = SparseArray(moment.shape, image.places[:-1], image.values)
    return image if len(moment.shape) == 1 else mirrored(image)
