"""One task of the search: at each of a few growing sizes, draw instances and climb from the best of them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from numeric.batched.effort import TooCostlyError
from numeric.batched.linalg import Places
from symbolic.model import Floats
from verify.checker.language.tracing import TracedClaim

from .climbing import CANDIDATES, NEAR_A_TIE, Climb
from .ranges import SearchRanges
from .sampling import INFEASIBLE, PointEvaluator, Scores
from .sizes import Sizes
from .space import Family, InstanceSpace, SearchPoints
from .tally import SearchTally

_PROBES, _PROBED_STEPS = (3, 6, 60), 24
_CARRIED = 8
_GROUP = 6
"""How many drawn points share their step size, step and probabilities, and compete for one start."""
_SAMPLED_SHARE = 0.25
_MOST_DRAWN, _MOST_CLIMBERS, _MOST_COORDINATES = 3000, 96, 400
_SMALL_SIZE = 6
_TIE_MAKERS = ("alpha", "k", "p")


@dataclass(frozen=True)
class Rung:
    """A claim at one size, with the work that may go into it."""

    traced: TracedClaim
    sizes: Sizes
    work: float


@dataclass(frozen=True)
class SearchTask:
    """Rungs of growing size. The climbers of each go on at the next, which follows a ratio that rises with the size."""

    rungs: tuple[Rung, ...]
    family: Family
    ranges: SearchRanges
    seed: tuple[int, ...]
    max_steps: int
    climbs: bool = True
    known: SearchPoints | None = None
    """Where to go on from, instead of drawing many points."""


@dataclass(frozen=True)
class Lead:
    """Climbers that came near a violation without a tie, and may get further with more work or at a larger size."""

    score: float
    family: Family
    rung: Rung
    points: SearchPoints


@dataclass
class TaskResult:
    """What one task saw."""

    seed: tuple[int, ...]
    tally: SearchTally
    leads: list[Lead]


def run_task(task: SearchTask) -> TaskResult:
    """Return what the task saw. It depends on nothing but the task."""
    total, rng, leads = SearchTally(), np.random.default_rng(task.seed), []
    known = task.known
    for rung in task.rungs:
        space = InstanceSpace(rung.traced, rung.sizes, task.family, task.ranges, min(task.max_steps, _PROBED_STEPS))
        evaluator = PointEvaluator(space, rung.work)
        tally, is_given_up = evaluator.tally, False
        try:
            known, scores = _searched(evaluator, known if space.has(known) else None, task, rng)
            if (rows := np.flatnonzero(scores < -NEAR_A_TIE)).size:
                leads.append(Lead(float(scores[rows[0]]), task.family, rung, known[rows[:_CARRIED]]))
            known = known[np.concatenate([rows[:_CARRIED], np.setdiff1d(np.arange(len(known)), rows)[:_CARRIED]])]
        except TooCostlyError as error:
            is_given_up = not tally.resolved
            if is_given_up:
                tally.skip(str(error).rstrip("."), rung.sizes)
        tally.work += space.work + 500
        if max(rung.sizes.values(), default=0) <= _SMALL_SIZE:
            has_gaps = is_given_up or any(gap.kind != "undefined" for gap in (*tally.gaps, *tally.hypothesis_gaps))
            tally.seen_sizes, tally.blind_sizes = int(tally.resolved > 0), int(has_gaps and not tally.resolved)
        total.add(tally)
        total.suspects, total.ties = tally.suspects, total.ties or tally.ties
        if total.suspects or is_given_up:
            break
    return TaskResult(task.seed, total, leads)


def _searched(
    evaluator: PointEvaluator, known: SearchPoints | None, task: SearchTask, rng: np.random.Generator
) -> tuple[SearchPoints, Floats]:
    """Search at one size, and return the points that are worth following, with the scores of those that climbed."""
    space, tally, no_scores = evaluator.space, evaluator.tally, np.zeros(0)
    is_solved = space.solve_equations(rng, 2 * evaluator.allowance + 1e5)
    if min(space.sizes.get("n", 2), space.sizes.get("d", 2)) > 1:
        tally.solved.add(is_solved)
    for count in _PROBES:
        probed = evaluator.scores(points := space.draw(rng, count)).statements
        if tally.met or count * evaluator.per_row > evaluator.left / 30:
            break
    if not tally.met and count == _PROBES[-1] and len(np.unique(probed)) == 1 and space.family != "small":
        # Nothing leads towards the hypotheses, as with full rank on a wide design.
        return points[:0], no_scores
    tally.overhead = evaluator.overhead
    if evaluator.longest_count < space.max_count:
        _fit_loops(evaluator, task.max_steps, rng)
    if (tally.suspects or evaluator.left < evaluator.overhead / 4) and space.family != "small":
        return points if known is None else known, no_scores
    share = _SAMPLED_SHARE if task.climbs and evaluator.left > 12 * evaluator.overhead else 1
    count = int(np.clip(share * evaluator.left / (2 * evaluator.per_row + 1), 0, _MOST_DRAWN)) // _GROUP * _GROUP
    count = min(count, _GROUP * 3 ** min(space.size + 1, 5)) if space.family == "small" else count
    count = _GROUP if task.known is not None and known is not None else count
    points = _grouped(space, max(count, _GROUP), rng)
    points += known[: max(4, int(evaluator.left / (10 * evaluator.per_row + 1)))] if known is not None else points[:0]
    scores = evaluator.scores(points := replace(points, coordinates=space.limited(points.coordinates)))
    starts, aims = _starts(evaluator, points, scores, max(count, _GROUP), rng)
    if tally.suspects or share == 1 or not len(starts) or not is_solved or not 0 < space.size <= _MOST_COORDINATES:
        return starts, no_scores
    free = starts.is_free.sum(axis=1).mean()
    each_step = (free + 2 * CANDIDATES) * evaluator.per_row + 0.006 * space.size**2
    steps = min(12 + free, evaluator.left / (4 * evaluator.overhead + 1500))
    climbers = int(np.clip((evaluator.left / max(steps, 4) - 2 * evaluator.overhead) / each_step, 1, _MOST_CLIMBERS))
    if each_step * 2 > evaluator.left:
        return starts, no_scores
    climb = Climb(evaluator, starts, aims, min(climbers, len(starts)), rng)
    climb.run()
    tally.has_climbed = True
    return climb.summits()


def _fit_loops(evaluator: PointEvaluator, max_steps: int, rng: np.random.Generator) -> None:
    """Draw only counts that the claim's loops allow, and make these as long as the task asks and its work pays for."""
    space = evaluator.space
    space.max_count = max(1, min(space.max_count, int(evaluator.longest_count) - 2))
    if max_steps <= space.max_steps:
        return
    longest = space.draw(rng, 1)
    longest.coordinates[:, space.is_whole] = np.log1p(space.max_count)
    evaluator.scores(longest)
    affordable = evaluator.left / (2 * evaluator.overhead + 6 * _GROUP * evaluator.per_row)
    times = float(np.clip(affordable, 1, max_steps / space.max_steps))
    space.max_steps, space.max_count = int(space.max_steps * times), min(space.ranges.k, int(space.max_count * times))
    space.prefers_late_steps = True
    evaluator.overhead, evaluator.per_row = evaluator.overhead * times, evaluator.per_row * (1 + times) / 2


def _grouped(space: InstanceSpace, count: int, rng: np.random.Generator) -> SearchPoints:
    """Draw points in groups. Many bounds tend to a tie as alpha, k or p nears an end, and a group shares those."""
    points = space.draw(rng, count)
    for name in _TIE_MAKERS if count > 10 * _GROUP and space.family != "small" else ():
        if name in space.places:
            column = points.coordinates[:, space.places[name].start]
            column[:] = np.repeat(column[::_GROUP], _GROUP)
    return points


def _starts(
    evaluator: PointEvaluator, points: SearchPoints, scores: Scores, drawn: int, rng: np.random.Generator
) -> tuple[SearchPoints, Places]:
    """Return the starts in the order in which to use them, and the statement that each is to break."""
    space, statements = evaluator.space, scores.statements
    is_equation = np.array([statement.op == "==" for statement in space.traced.statements])[:, None]
    merits = np.where(scores.is_tie | (is_equation & (statements > INFEASIBLE)), -np.inf, statements)
    groups = np.arange(drawn).reshape(-1, _GROUP)
    aims = rng.choice(np.flatnonzero((merits > -np.inf).any(axis=1)) if (merits > -np.inf).any() else [0], len(groups))
    winners = groups[np.arange(len(groups)), merits[aims[:, None], groups].argmax(axis=1)]
    carried = np.arange(drawn, len(points))
    rows, aims = np.concatenate([winners, carried]), np.concatenate([aims, merits[:, carried].argmax(axis=0)])
    merit = merits[aims, rows]
    # The best come early, but not alone: they are often those next to a trivial tie.
    ranks = np.argsort(np.argsort(-merit)) + 1
    priority = np.where(rng.random(len(rows)) < 0.5, ranks, len(rows) * rng.random(len(rows)))
    priority = np.where(merit < INFEASIBLE, priority + len(rows) / 2, np.minimum(priority, 3 * ranks))
    order = np.argsort(priority)
    order = order[merit[order] > -np.inf]
    starts = points[rows[order]]
    for name in _TIE_MAKERS:
        if name in space.places and space.size > 3:
            chance = np.where(rows[order] < drawn, 0.5, 0.8)
            starts.is_free[:, space.places[name].start] = rng.random(len(starts)) < chance
    return starts, aims[order]
