"""Which sizes and kinds of instance the search tries, in which order, and with what share of the budget."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from numeric.batched.effort import TooCostlyError
from verify.checker.evaluation.floats import MissingValue
from verify.checker.language.claim import Claim
from verify.checker.language.errors import UndefinedError
from verify.checker.language.tracing import BranchesError, TracedClaim

from .branches import BranchChooser, NoSizesError
from .ranges import SearchRanges
from .rounds import Lead, Rung, SearchTask
from .sizes import SizeChooser, Sizes
from .space import Family
from .tally import SearchTally, size_class

_LONGEST_TRACE = 2500
_GLANCE, _OPENING, _MAIN, _FOLLOWING = range(4)
_FEWEST_WORK = 6000
_LEADS, _FOLLOWED_STEPS = 4, 24


@dataclass(frozen=True)
class _Stage:
    """Sizes to try, each with its weight in the budget. A size of 0 is the end of its range."""

    family: Family
    rungs: tuple[tuple[int, int, float], ...]
    max_steps: int = 24
    climbs: bool = True


def _one(n: int, d: int, weight: float = 1, max_steps: int = 24) -> _Stage:
    return _Stage("entries", ((n, d, weight),), max_steps)


GLANCE = (
    *(_Stage("small", ((n, d, 0.5),), 8, False) for n, d in ((1, 1), (2, 1), (2, 2))),
    _Stage("entries", ((3, 2, 0.7),), 8, False),
)
"""What is tried before the prover. It is also the check on a proof."""
OPENING = (
    *(_Stage("small", ((n, d, 0.5),), 8, False) for n, d in ((1, 2), (3, 1), (3, 2), (3, 3))),
    *(_Stage("entries", ((n, d, 1),), climbs=False) for n, d in ((2, 1), (2, 2), (5, 3))),
    _Stage("patterns", ((8, 6, 2),), climbs=False),
    _one(3, 2, 5),
    _Stage("patterns", ((40, 2, 1.5), (24, 24, 3)), 8, False),
)
"""A little of each kind, which finds most errors."""
MAIN = (
    _one(2, 1, 0.6),
    _one(2, 2),
    _Stage("patterns", ((8, 8, 1), (16, 16, 1), (32, 32, 1.5), (-1, 0, 2.2)), 12),
    _Stage("patterns", ((16, 2, 0.6), (128, 2, 0.7), (0, 2, 1.0)), 12),
    _one(4, 3, 1.4),
    _Stage("outlier", ((8, 1, 1.2), (64, 1, 1), (0, 1, 0.6))),
    _Stage("entries", ((2, 1, 1.5),), 400, False),
    _Stage("patterns", ((1, 6, 0.4), (2, 20, 0.5), (1, 0, 0.7)), 8),
    _one(3, 2, 1.2, 60),
    _Stage("halves", ((12, 1, 0.4), (64, 1, 0.8), (128, 1, 0.6), (0, 1, 0.5))),
    _one(1, 1, 0.5, 100),
    _Stage("patterns", ((12, 5, 0.8), (24, 10, 1), (66, 32, 1.2), (0, 0, 1.5)), 12),
    _one(3, 3, 1.2),
    _one(2, 3, 0.6),
    _one(6, 4, 1.4),
    _Stage("outlier", ((8, 2, 0.7), (50, 2, 0.7), (400, 2, 0.8))),
    _one(4, 1, 0.6),
    _Stage("entries", ((2, 2, 3),), 2000, False),
    _one(12, 6, 1.4),
    _Stage("patterns", ((7, 6, 0.7), (13, 12, 0.8), (49, 48, 1.6))),
    _one(4, 2),
    _one(24, 2),
    _one(5, 5, 1.2),
)
_WEIGHTS = {stages: sum(weight for stage in stages for *_, weight in stage.rungs) for stages in (OPENING, MAIN)}


class SearchPlanner:
    """Turns the stages into tasks for one claim. A claim that branches in Python is traced here, for each rung."""

    def __init__(self, claim: Claim, traced: TracedClaim | BranchesError, ranges: SearchRanges, seed: int) -> None:
        self._claim, self._traced, self._ranges, self._seed = claim, traced, ranges, seed
        self._chooser = SizeChooser(traced, ranges) if isinstance(traced, TracedClaim) else None
        self.tallies: dict[tuple[int, ...], SearchTally] = {}
        """For the seed of each task, what was left out of it in planning."""

    @cached_property
    def has_sizes(self) -> bool:
        """Whether the claim has sizes that its hypotheses leave open."""
        if self._chooser is None:
            return True
        rng = np.random.default_rng(0)
        first, *others = (self._chooser.near(n, d, rng) for n, d in ((1, 1), (40, 2), (30, 30)))
        return any(other != first for other in others)

    def opening(self, work: float, is_glance: bool) -> Iterator[SearchTask]:
        """Yield short tasks: those of the glance, or those after it, which have about this much work in all."""
        stages: tuple[_Stage, ...] = GLANCE if is_glance else OPENING
        if not self.has_sizes:
            stages = GLANCE[-2:] if is_glance else (_one(1, 1, _WEIGHTS[OPENING]),)
        unit, phase = work / _WEIGHTS[OPENING], _GLANCE if is_glance else _OPENING
        return (self._task(stage, unit, (phase, place)) for place, stage in enumerate(stages))

    def main(self, work: float, round_work: float) -> Iterator[SearchTask]:
        """Yield tasks without end. They go through all stages with `round_work`, or with `work` if that is less."""
        unit = max(min(work, round_work) / _WEIGHTS[MAIN], _FEWEST_WORK)
        if not self.has_sizes:
            # With one size only, a few long climbs are worth more than many short ones.
            stages = (
                _one(1, 1, 4),
                _Stage("patterns", ((1, 1, 1),)),
                _one(1, 1, 3, 400),
                _one(1, 1, 16),
                _one(1, 1, 20),
            )
            return (self._task(stage, unit, (_MAIN, place)) for place, stage in enumerate(itertools.cycle(stages)))
        return (self._task(stage, unit, (_MAIN, place)) for place, stage in enumerate(itertools.cycle(MAIN)))

    def following(self, leads: list[Lead], work: float) -> Iterator[SearchTask]:
        """Yield tasks that go on from the best leads of different kinds, at their size and then at larger ones."""
        best: dict[tuple[Family, int], Lead] = {}
        for lead in sorted(leads, key=lambda lead: -lead.score):
            best.setdefault((lead.family, size_class(lead.rung.sizes.get("d", 1))), lead)
        chosen = list(best.values())[:_LEADS]
        for place, lead in enumerate(chosen):
            seed, sizes, share = (self._seed, _FOLLOWING, place), lead.rung.sizes, work / len(chosen)
            rng, rungs = np.random.default_rng((*seed, 1)), [replace(lead.rung, work=share)]
            self.tallies[seed] = SearchTally(work=1000)
            if self._chooser is not None and lead.family != "entries":
                most = max(sizes.values(), default=1)
                n, d = sizes.get("n", most), sizes.get("d", most if "n" not in sizes else 1)
                grows_in_d = lead.family == "patterns" and 2 < d < self._ranges.d
                larger = self._chooser.near(*((2 * n, 2 * d) if grows_in_d else (8 * n, d)), rng)
                if larger and larger != sizes:
                    rungs = [replace(lead.rung, work=share / 2), Rung(lead.rung.traced, larger, share / 2)]
            yield SearchTask(tuple(rungs), lead.family, self._ranges, seed, _FOLLOWED_STEPS, known=lead.points)

    def _task(self, stage: _Stage, unit: float, place: tuple[int, int]) -> SearchTask:
        seed, ranges = (self._seed, *place), self._ranges
        rng, tally = np.random.default_rng((*seed, 1)), SearchTally(work=200)
        self.tallies[seed] = tally
        rungs: list[Rung] = []
        for rows, columns, weight in stage.rungs:
            d = min(columns or ranges.d, ranges.d)
            n = min(d if rows < 0 else rows or ranges.n, ranges.n)
            if place[1] >= len(MAIN) and place[0] == _MAIN and rows > 0 and columns:
                # Later rounds take sizes in between.
                n, d = (max(1, round(size * 1.6 ** rng.uniform(-1, 1))) for size in (n, d))
            if not (found := self._at_size(n, d, stage, rng, tally)):
                continue
            if all(found[1] != rung.sizes for rung in rungs):
                rungs.append(Rung(*found, weight * unit))
            if self._chooser is None and len(found[0].places) > _LONGEST_TRACE:
                tally.skip("Python's loops in it take too long to trace beyond that", found[1])
                break
        family = stage.family
        if family in ("small", "entries") and any(
            np.prod(list(rung.sizes.values()), dtype=float) > 400 for rung in rungs
        ):
            family = "patterns"
        return SearchTask(tuple(rungs), family, ranges, seed, stage.max_steps, stage.climbs)

    def _at_size(
        self, n: int, d: int, stage: _Stage, rng: np.random.Generator, tally: SearchTally
    ) -> tuple[TracedClaim, Sizes] | None:
        traced, chooser = self._traced, self._chooser
        tally.work += 500
        if isinstance(traced, BranchesError):
            branches = BranchChooser(traced.hypotheses, n, d, self._ranges, min(stage.max_steps, 100), rng)
            try:
                traced = branches.path(self._claim)
            except NoSizesError:
                return None
            except UndefinedError as error:
                tally.tried, tally.met = tally.tried + 1, tally.met + 1
                tally.gaps[MissingValue("undefined", str(error))] += 1
                return None
            except TooCostlyError as error:
                tally.skip(str(error), {"n": n, "d": d})
                return None
            finally:
                tally.work += branches.work
            chooser = SizeChooser(traced, self._ranges)
        assert chooser is not None
        sizes = chooser.near(n, d, rng)
        tally.work += 10_000 * (sizes is None)
        return None if sizes is None or not traced.statements else (traced, sizes)
