"""The search for a witness to one claim: floats propose, and exact arithmetic examines what they find."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import AbstractContextManager, closing, nullcontext
from itertools import compress

import numpy as np

from numeric.parallel import ordered_map, serial_blas
from symbolic.intervals.work import WorkBudget
from verify.checker.evaluation.floats import assess_instances
from verify.checker.evaluation.floats.assessment import float_instance
from verify.checker.evaluation.outcome import Evaluation, certify
from verify.checker.language.claim import Claim
from verify.checker.language.tracing import BranchesError, TracedClaim

from .planning import SearchPlanner
from .ranges import SearchRanges
from .rounds import Lead, SearchTask, TaskResult, run_task
from .tally import FloatInstance, SearchTally
from .witnesses import Witness, exactly, examine

WORK_PER_INSTANCE = 1000
"""What one unit of `instances` buys: about a millisecond."""
OPENING_WORK, ROUND_WORK = 120_000, 2_400_000
_FOLLOWED_SHARE, _LEADS_KEPT = 0.2, 50
_USUAL_OVERHEAD = 3000
_SUSPECTS, _DOUBTS, _TIES = 4, 3, 6
"""How many of each are examined at most. Past that many suspects, each task has only its first examined."""
_TASKS_PAST_A_TIE = 8
"""A tie refutes a strict inequality, but a clear violation convinces more and is worth a short wait."""
_SPOT_CHECK_WORK, _PATH_WORK = 1_000_000, 200_000


class WitnessSearch:
    """The state of one search. What it finds depends on the seed alone, not on the executor."""

    def __init__(
        self,
        claim: Claim,
        traced: TracedClaim | BranchesError,
        ranges: SearchRanges,
        seed: int,
        executor: Executor | None = None,
        shrinks: bool = True,
    ) -> None:
        self.subject = traced if isinstance(traced, TracedClaim) else claim
        self._planner, self._executor, self._shrinks = SearchPlanner(claim, traced, ranges, seed), executor, shrinks
        self.tally = SearchTally()
        self.witness: Witness | None = None
        self.suspect: FloatInstance | None = None
        """The instance in floats that the witness came from."""
        self.doubts: list[str] = []
        """About violations that exact arithmetic can neither confirm nor dismiss."""
        self.tie_doubts: list[str] = []
        self._waiting_ties: list[FloatInstance] | None = None
        self._leads: list[Lead] = []
        self._suspects = self._ties = self._tasks_past_a_tie = 0

    @property
    def is_over(self) -> bool:
        """Whether more tasks could change nothing."""
        has_witness = self.witness is not None and (
            not self.witness.is_tie or self._tasks_past_a_tie > _TASKS_PAST_A_TIE
        )
        return has_witness or len(self.doubts) >= _DOUBTS

    def glance(self, instances: int) -> None:
        """Try a few small instances. Ties wait, since a proof may make it needless to look at them."""
        self._waiting_ties = []
        self._run(self._planner.opening(min(OPENING_WORK, instances * WORK_PER_INSTANCE), is_glance=True), np.inf, None)

    def open(self, instances: int) -> None:
        """Try a few instances of each kind."""
        ties, self._waiting_ties = self._waiting_ties or [], None
        for tie in ties[:2]:
            self._examine(SearchTally(ties=[tie]))
        self._run(
            self._planner.opening(min(OPENING_WORK, instances * WORK_PER_INSTANCE), is_glance=False), np.inf, None
        )
        self._look_closer(equal=2, unresolved=2)

    def try_instances(self, instances: list[FloatInstance]) -> None:
        """Examine those of these instances that floats suspect."""
        if instances and isinstance(self.subject, TracedClaim) and not self.is_over:
            suspects = compress(instances, assess_instances(self.subject, instances).violated)
            self._examine(SearchTally(suspects=list(suspects)))

    def widen(self, instances: int) -> None:
        """Spend the budget. A claim that takes long to evaluate once gets a little more."""
        weight = float(np.clip(self.tally.overhead / _USUAL_OVERHEAD, 1, 1.7))
        work = instances * WORK_PER_INSTANCE * weight
        round_work, broad = max(ROUND_WORK * weight, work / 4), (1 - _FOLLOWED_SHARE) * work
        self._run(_limited(self._planner.main(broad - self.tally.work, round_work), 1.3 * broad), broad, self._executor)
        self._run(self._planner.following(self._leads, _FOLLOWED_SHARE * work), 1.1 * work, self._executor)
        self._look_closer(equal=2, unresolved=min(24, instances // 100))

    def _run(self, tasks: Iterator[SearchTask], most_work: float, executor: Executor | None) -> None:
        if self.is_over or self.tally.work >= most_work:
            return
        results: AbstractContextManager[Iterator[TaskResult]] = (
            nullcontext(map(run_task, tasks))
            if executor is None
            else closing(ordered_map(run_task, tasks, executor=executor, label="Searching"))
        )
        with serial_blas(), results as finished:
            for result in finished:
                self.tally.add(self._planner.tallies.pop(result.seed))
                self.tally.add(result.tally)
                self._leads = sorted([*self._leads, *result.leads], key=lambda lead: -lead.score)[:_LEADS_KEPT]
                self._examine(result.tally)
                if self.is_over or self.tally.work >= most_work:
                    break

    def _examine(self, tally: SearchTally) -> None:
        self._tasks_past_a_tie += self.witness is not None
        for suspect in tally.suspects[: max(1, _SUSPECTS - self._suspects)]:
            self._suspects += 1
            found = examine(self.subject, suspect, shrink=self._shrinks)
            self.witness, self.suspect = (found.witness, suspect) if found.witness else (self.witness, self.suspect)
            doubt = found.doubt or (None if found.witness else self._off_the_fractions(suspect))
            self.doubts += [doubt] if doubt else []
            if found.witness or doubt:
                return
        if self._waiting_ties is not None:
            self._waiting_ties += tally.ties[:1]
        elif tally.ties and self.witness is None and self._ties < _TIES * (1 + tally.has_climbed):
            self._examine_tie(tally.ties[0])

    def _off_the_fractions(self, suspect: FloatInstance) -> str | None:
        """Return a doubt if a clear violation was dismissed because solving its equations exactly led elsewhere."""
        traced = self.subject
        if not isinstance(traced, TracedClaim) or not any(
            one.op == "==" and not one.args[0].whole for one in traced.hypotheses
        ):
            return None
        solved = float_instance(exactly(traced, suspect, 1e-9), traced.variables)
        is_elsewhere = any(
            np.abs(solved[name] - value).max() > 0.01 * np.abs(value).max()
            for name, value in suspect.items()
            if np.shape(solved.get(name, ())) == np.shape(value)
        )
        if not is_elsewhere or assess_instances(traced, [suspect]).excess[0] < 0.01:
            return None
        return "Floats suggest that it fails, but no fractions near that instance meet its equations."

    def _examine_tie(self, tie: FloatInstance) -> None:
        """Most are trivial, as where a rate rounds to 1, so only some get more than a look at the nearest fractions."""
        self._ties += 1
        if self._ties % _TIES in (1, 3) or any(self.evaluated(tie, tolerance).broken for tolerance in (1e-2, 1e-5)):
            found = examine(self.subject, tie, shrink=self._shrinks)
            self.witness = found.witness
            self.tie_doubts += [found.doubt] if found.doubt else []

    def evaluated(self, instance: FloatInstance, tolerance: float, budget: WorkBudget | None = None) -> Evaluation:
        """Return the claim on simple fractions near an instance, within a small budget."""
        path = (
            self.subject
            if isinstance(self.subject, TracedClaim)
            else certify(self.subject, instance, WorkBudget(_PATH_WORK)).traced
        )
        rounded = instance if path is None else exactly(path, instance, tolerance)
        return certify(self.subject, rounded, budget or WorkBudget(_SPOT_CHECK_WORK))

    def _look_closer(self, equal: int, unresolved: int) -> None:
        """Evaluate a few instances exactly on which floats could not tell the sides apart."""
        tally, budget = self.tally, WorkBudget(_SPOT_CHECK_WORK * (1 + unresolved // 8))
        chosen = [*_spaced(tally.equal, equal), *_spaced(tally.unresolved, unresolved)]
        tally.equal, tally.unresolved = [], []
        for instance in chosen:
            if self.witness is not None or budget.spent > budget.limit:
                return
            found = self.evaluated(instance, 1e-3, budget)
            if found.broken is not None:
                self.witness = examine(self.subject, found.reader.instance, shrink=self._shrinks).witness


def _spaced(instances: list[FloatInstance], count: int) -> list[FloatInstance]:
    places = np.linspace(0, len(instances), min(count, len(instances)) + 2)[1:-1]
    return [instances[int(place)] for place in places]


def _limited(tasks: Iterator[SearchTask], work: float) -> Iterator[SearchTask]:
    while work > 0:
        yield (task := next(tasks))
        work -= max(sum(rung.work for rung in task.rungs), 20_000)
