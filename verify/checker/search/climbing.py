"""One round of the search: sample instances of one size, then climb from the best towards a violation."""

from __future__ import annotations

from collections import Counter
from collections.abc import Set
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from numeric.parallel import raise_if_stopped
from symbolic.model import InputError, LimitError, PrecisionError, UnstableStepError
from verify.checker.evaluation.floats import FloatArithmetic
from verify.checker.evaluation.outcome import Evaluation, evaluate
from verify.checker.language.claim import Claim
from verify.checker.language.errors import located
from verify.checker.evaluation.instance import Domain, Instance

from .edge import StepScale, step_scale
from .equations import RepairPlan, plan, settled
from .moves import Move, random_move
from .sampling import Sampler, generic

SMALL_SIZES = ((1, 1), (2, 1), (1, 2), (2, 2), (3, 1), (3, 2), (3, 3))
SIZES = (
    (2, 1), (3, 2), (4, 3), (2, 2), (3, 1), (6, 4), (1, 1), (16, 2), (3, 3), (2, 1), (2, 3), (8, 3), (4, 2),
    (4, 4), (5, 1), (7, 5), (3, 2), (1, 2), (24, 1), (2, 2), (6, 6), (5, 3), (2, 1), (3, 5), (6, 2),
)  # fmt: skip
SAMPLED_SHARE = 0.3
STEPS_PAST_A_VIOLATION = 25
MAX_TIES = 3
TIE_SCORE = -0.9
_OF_THE_INSTANCE = (LimitError, UnstableStepError, PrecisionError)


@dataclass(frozen=True)
class Round:
    claim: Claim
    seed: int
    index: int
    instances: int


@dataclass
class SearchTally:
    """What rounds of the search saw."""

    tried: int = 0
    met: int = 0
    undefined: Counter[str] = field(default_factory=Counter)
    """Why the statement had no value on instances that met the hypotheses."""
    undefined_hypotheses: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    """Those of both kinds on which an engine rejected the claim's arguments."""
    solved: set[bool] = field(default_factory=set)
    """Whether the equations among the hypotheses could be solved, in rounds with several rows and columns."""
    unstable: Instance | None = None
    """An instance that met the hypotheses, on which the statement asked for a limit that does not exist."""
    violation: Instance | None = None
    ties: list[Instance] = field(default_factory=list)
    """Instances on which floats cannot tell the sides of a strict inequality apart."""
    separated: bool = False
    """Whether the sides ever differed by more than rounding."""
    ratio: float | None = None
    tightest: Instance | None = None

    def add(self, other: SearchTally) -> None:
        self.tried += other.tried
        self.met += other.met
        self.undefined += other.undefined
        self.undefined_hypotheses += other.undefined_hypotheses
        self.rejected += other.rejected
        self.solved |= other.solved
        self.unstable = self.unstable or other.unstable
        self.separated |= other.separated
        self.offer(other.ratio, other.tightest)

    def offer(self, ratio: float | None, instance: Instance | None) -> None:
        if ratio is not None and (self.ratio is None or ratio > self.ratio):
            self.ratio, self.tightest = ratio, instance


@dataclass(frozen=True)
class _Point:
    instance: Instance
    reach: float
    scale: StepScale | None = None
    score: float = -np.inf
    broken: bool = False


def run_round(task: Round) -> SearchTally:
    """Round 0 tries numbers that can be checked by hand; each later one samples and climbs at one size."""
    climber = _Climber(task)
    if task.index == 0:
        climber.try_small_numbers()
    else:
        climber.climb(*SIZES[(task.index - 1) % len(SIZES)])
    return climber.findings


class _Climber:
    def __init__(self, task: Round) -> None:
        self.claim, self.budget = task.claim, task.instances
        self.rng = np.random.default_rng(np.random.SeedSequence(task.seed, spawn_key=(task.index,)))
        self.arithmetic = FloatArithmetic()
        self.findings = SearchTally()
        self.too_large = self.avoids_ties = False
        self.in_hypotheses: set[str] = set()
        self.repairs: RepairPlan = ()

    def try_small_numbers(self) -> None:
        sampler = Sampler(self.rng, small=True)
        for index in range(self.budget):
            point = self._sample(sampler, *SMALL_SIZES[index * len(SMALL_SIZES) // self.budget])
            if point.broken:
                self.findings.violation = point.instance
                return

    def climb(self, n: int, d: int) -> None:
        sampler = Sampler(self.rng)
        self._plan(n, d)
        # Many bounds tend to equality as alpha, k or p nears an end, which would draw every climb away from violations.
        frozen = {name for name in ("alpha", "k", "p") if self.rng.random() < 0.5}
        self.avoids_ties = self.rng.random() < 0.5
        best = self._best_sample(sampler, n, d, frozen)
        names = [name for name in best.instance.domains if name not in frozen] or list(best.instance.domains)
        weights = np.sqrt([best.instance.values[name].size for name in names])
        move: Move | None = None
        name, end = "", self.budget
        while names and self.findings.tried < end:
            if best.broken:
                end = min(end, self.findings.tried + STEPS_PAST_A_VIOLATION)
            if move is None:
                name = self.rng.choice(names, p=weights / weights.sum())
                move = self._move(sampler, best.instance, name)
            point = self._moved(best, name, move)
            if point.score <= best.score + 1e-12:
                move = None
            best = point if point.score >= best.score else best
        if best.broken:
            self.findings.violation = best.instance

    def _plan(self, n: int, d: int) -> None:
        # Its own stream leaves the search of a claim without equations as it is.
        rng = self.rng.spawn(1)[0]
        sample = Instance({"n": n, "d": d}, draw=partial(generic, rng))
        repairs = plan(self.claim, sample, self.arithmetic)
        self.repairs = repairs or ()
        if min(n, d) > 1:
            self.findings.solved.add(repairs is not None)

    def _best_sample(self, sampler: Sampler, n: int, d: int, frozen: set[str]) -> _Point:
        best = _Point(Instance({}), 0)
        while not best.broken and self.findings.tried < max(1, SAMPLED_SHARE * self.budget):
            point = self._sample(sampler, n, d, best, frozen if best.score >= -1 else set())
            if self.too_large:
                n, d, self.too_large = min(n, max(n // 2, 3)), min(d, max(d - 1, 3)), False
            best = point if point.score >= best.score else best
        return best

    def _move(self, sampler: Sampler, instance: Instance, name: str) -> Move:
        domain = instance.domains[name]
        if name != "alpha" and self.rng.random() < 0.15:
            return lambda _: sampler(instance, name, domain)
        return random_move(self.rng, domain, instance.values[name].shape)

    def _moved(self, point: _Point, name: str, move: Move) -> _Point:
        if name == "alpha":
            reach = min(point.reach, 1) if point.scale and point.scale.is_edge else point.reach
            return self._visit(replace(point, instance=point.instance.changed(), reach=float(move(np.array(reach)))))
        instance = point.instance.changed(**{name: move(point.instance.values[name])})
        reach = point.reach
        if name == "k" and self.rng.random() < 0.5:
            # The iterates depend mostly on alpha k, so the ridge of a bound often keeps that product.
            reach = min(reach, 1) * (1 + point.instance.values["k"]) / (1 + max(0, int(instance.values["k"])))
        return self._visit(_Point(instance, reach, None if name in {"X", *self.in_hypotheses} else point.scale))

    def _sample(
        self, sampler: Sampler, n: int, d: int, model: _Point | None = None, frozen: Set[str] = frozenset()
    ) -> _Point:
        """Draw an instance that shares its frozen variables with the model."""
        instance, reach = sampler.instance(n, d), sampler.reach()
        instance.repairs = self.repairs
        if model is not None:
            instance.values |= {name: value for name, value in model.instance.used().items() if name in frozen}
            reach = model.reach if "alpha" in frozen else reach
        # The first evaluation draws the variables of the hypotheses, on which the range of alpha depends.
        evaluate(self.claim, instance, self.arithmetic, statement=False)
        self.in_hypotheses |= set(instance.domains)
        if "X" not in instance.values:
            instance.values["X"] = sampler(instance, "X", Domain("real", (n, d)))
        return self._visit(_Point(instance, reach))

    def _visit(self, point: _Point) -> _Point:
        """Place alpha, evaluate, and record what was seen."""
        raise_if_stopped()
        instance = settled(self.claim, point.instance, self.arithmetic)
        scale = point.scale or step_scale(self.claim, instance, self.arithmetic, "alpha" in self.in_hypotheses)
        instance.values["alpha"] = np.array(scale.step(point.reach))
        instance = settled(self.claim, instance, self.arithmetic)
        found = evaluate(self.claim, instance, self.arithmetic)
        self._record(found, instance)
        return _Point(instance, point.reach, scale, _score(found, self.avoids_ties), found.broken is not None)

    def _record(self, found: Evaluation, instance: Instance) -> None:
        findings = self.findings
        findings.tried += 1
        if isinstance(found.error, LimitError) and min(instance.sizes["n"], instance.sizes["d"] + 2) > 3:
            self.too_large = True
            return
        findings.met += bool(found.met)
        if found.error is not None:
            is_unstable = isinstance(found.error, UnstableStepError)
            reason = (
                "it asks for a limit that does not exist" if is_unstable else located(found.error, self.claim.files)
            )
            (findings.undefined if found.met else findings.undefined_hypotheses)[reason] += 1
            if isinstance(found.error, InputError) and not isinstance(found.error, _OF_THE_INSTANCE):
                findings.rejected[reason] += 1
            if is_unstable and found.met:
                findings.unstable = findings.unstable or instance
        elif found.met:
            findings.offer(found.ratio, instance)
            findings.separated |= any(relation.judgement.holds for relation in found.statements)
            if found.doubtful and len(findings.ties) < MAX_TIES:
                findings.ties.append(instance)


def _score(found: Evaluation, avoids_ties: bool) -> float:
    """Rank instances: first by how nearly they meet the hypotheses, then by how nearly they break the statement."""
    if found.error is not None:
        return -1e6
    if not found.met:
        return -2 - sum(max(0, relation.judgement.excess) for relation in found.hypotheses)
    judgements = [relation.judgement for relation in found.statements]
    # Equality is often trivial, as at k = 0, and then a plateau from which no small move leads anywhere.
    return max(TIE_SCORE if avoids_ties and one.holds is None else one.excess for one in judgements)
