"""Quasi-Newton ascent towards a violation, from many starts at once. One batch of differences gives their gradients."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from numeric.batched.linalg import Flags, Places
from symbolic.model import Floats

from .sampling import INFEASIBLE, PointEvaluator
from .space import SearchPoints

STRIDES = (0.04, 0.25, 1.0, 3.0)
"""The multiples of the quasi-Newton step that are tried."""
JUMPS = 2
"""The random changes that are tried beside them, for plateaus, integers and masks."""
CANDIDATES = len(STRIDES) + 1 + JUMPS
NEAR_A_TIE = 1e-3
"""Scores nearer to zero than this are mostly those of a tie."""
_LONGEST_STEP = 3.0
_PATIENCE, _PROGRESS = 4, 2e-3
_STEPS_PAST_A_VIOLATION = 2
_SMOOTH_COUNT = 3.0
"""The logarithm of the integer from which it is climbed in like a real number."""


class Climb:
    """A number of climbers. One that has stalled starts afresh from the next of `starts`."""

    def __init__(
        self, evaluator: PointEvaluator, starts: SearchPoints, aims: Places, climbers: int, rng: np.random.Generator
    ) -> None:
        """`aims` says which statement each start is to break."""
        self._evaluator, self._space, self._rng = evaluator, evaluator.space, rng
        self._starts, self._aims, self._next = starts, aims, climbers
        self._origin = np.arange(climbers)
        self.coordinates = starts.coordinates[:climbers].copy()
        size = self._space.size
        self._score, self._first_score = np.full(climbers, -np.inf), np.full(climbers, np.nan)
        self._noise, self._idle = np.zeros(climbers), np.zeros(climbers, dtype=int)
        self._inverse_hessian = np.zeros((climbers, size, size))
        self._gradient, self._step = np.zeros((climbers, size)), np.zeros((climbers, size))
        self._stride = np.full(climbers, 0.5)
        self._summits: list[tuple[SearchPoints, Floats]] = []
        self._is_released = np.zeros(len(starts), dtype=bool)

    @property
    def points(self) -> SearchPoints:
        """Where the climbers are."""
        return replace(self._starts[self._origin], coordinates=self.coordinates)

    def summits(self) -> tuple[SearchPoints, Floats]:
        """Return where each start has ended or now is, and its score, from the best down."""
        points, scores = self.points, self._score
        for earlier, their_scores in self._summits:
            points, scores = points + earlier, np.concatenate([scores, their_scores])
        order = np.argsort(-scores)[: np.count_nonzero(scores > INFEASIBLE)]
        return points[order], scores[order]

    def run(self) -> None:
        """Climb until the work is spent, the starts are used up, or a violation has been made a little clearer."""
        evaluator, past, cost = self._evaluator, 0, 0.0
        while evaluator.left > cost / 2 and past <= _STEPS_PAST_A_VIOLATION and (self._idle < _PATIENCE).any():
            before = evaluator.left
            with np.errstate(all="ignore"):
                self._advance()
            evaluator.tally.work += 500 + 0.006 * self._inverse_hessian.size + 0.2 * self.coordinates.size
            past, cost = past + bool(evaluator.tally.suspects), before - evaluator.left
            self._release()
            self._restart(np.flatnonzero(self._idle >= _PATIENCE)[: len(self._starts) - self._next])

    def _release(self) -> None:
        """Let the better of the stalled climbers go on with the numbers that were held fixed."""
        is_short_of_a_tie = (self._score < -NEAR_A_TIE) & (self._score > INFEASIBLE)
        rivals = np.concatenate([self._score, *(scores for _, scores in self._summits)])
        rivals = rivals[(rivals < -NEAR_A_TIE) & (rivals > INFEASIBLE)]
        is_stalled = (self._idle >= _PATIENCE) & is_short_of_a_tie & ~self._is_released[self._origin]
        if is_stalled.any():
            climbers = np.flatnonzero(is_stalled & (self._score >= np.quantile(rivals, 0.6)))
            self._starts.is_free[self._origin[climbers]] |= self._space.is_number
            self._is_released[self._origin[climbers]] = True
            self._idle[climbers], self._stride[climbers] = 1, 0.5
            self._inverse_hessian[climbers] = self._step[climbers] = 0

    def _restart(self, climbers: Places) -> None:
        if not climbers.size:
            return
        self._summits.append((self.points[climbers], self._score[climbers]))
        self._origin[climbers] = self._next + np.arange(len(climbers))
        self._next += len(climbers)
        self.coordinates[climbers] = self._starts.coordinates[self._origin[climbers]]
        self._score[climbers], self._first_score[climbers], self._stride[climbers] = -np.inf, np.nan, 0.5
        self._idle[climbers] = self._inverse_hessian[climbers] = self._step[climbers] = self._noise[climbers] = 0

    def _slopes(self, points: SearchPoints, is_moving: Flags) -> tuple[Floats, Floats]:
        """Return the raw scores at the points, (scores, climbers), and their gradients, (scores, climbers, size)."""
        space, count = self._space, len(points)
        is_smooth = ~space.is_discrete | (space.is_whole & (points.coordinates > _SMOOTH_COUNT))
        climbers, places = np.nonzero(points.is_free & is_smooth & is_moving[:, None])
        at, widths = points.coordinates[climbers, places], np.clip(np.sqrt(self._noise[climbers]) / 2, 2e-7, 1e-2)
        # Two steps back keep the parity of an integer, and stay in its range.
        widths = -np.where(space.is_whole[places], np.maximum(-np.log1p(-2 * np.exp(-at)), 1e-3), widths)
        probes = points[np.concatenate([np.arange(count), climbers])]
        probes.coordinates[count + np.arange(len(places)), places] += widths
        raw = self._evaluator.raw_scores(probes)
        slopes = np.zeros((len(raw), count, space.size))
        slopes[:, climbers, places] = (raw[:, count:] - raw[:, climbers]) / widths
        return raw[:, :count], np.nan_to_num(slopes, nan=0, posinf=0, neginf=0)

    def _learn(self, gradient: Floats) -> None:
        """Update the inverse Hessians by the formula of Broyden, Fletcher, Goldfarb and Shanno."""
        step, change, inverse = self._step, self._gradient - gradient, self._inverse_hessian
        curvature, lengths = np.vecdot(step, change), np.vecdot(change, change)
        is_usable = curvature > 1e-8 * np.sqrt(np.vecdot(step, step) * lengths)
        is_new = ~inverse.any(axis=(1, 2))
        inverse[is_new & is_usable] = (curvature / lengths)[is_new & is_usable, None, None] * np.eye(step.shape[1])
        scaled = np.where(is_usable[:, None], step / curvature[:, None], 0)
        image = np.matvec(inverse, change)
        half = scaled[:, :, None] * ((curvature + np.vecdot(change, image))[:, None] * scaled / 2 - image)[:, None, :]
        inverse += np.nan_to_num(half + half.mT, nan=0, posinf=0, neginf=0)
        # Where the score is convex, the model says nothing, and the step has to grow.
        inverse[~is_usable & step.any(axis=1)] *= 3
        self._gradient = gradient

    def _advance(self) -> None:
        points, rows = self.points, np.arange(len(self._origin))
        aims, is_moving = self._aims[self._origin], self._idle < _PATIENCE
        raw, slopes = self._slopes(points, is_moving)
        statements = len(self._space.traced.statements)
        limits, normals = raw[statements:], slopes[statements:]
        is_outside = np.asarray((limits > 0).any(axis=0))
        gradient = np.where(is_outside[:, None], -(normals * (limits > 0)[..., None]).sum(axis=0), slopes[aims, rows])
        score = np.where(is_outside, -np.where(limits > 0, limits, 0).sum(axis=0), raw[aims, rows])
        self._learn(gradient)
        plain = gradient / (np.linalg.norm(gradient, axis=1, keepdims=True) + 1e-300)
        has_model = np.any(self._inverse_hessian, axis=(1, 2), keepdims=True)[:, 0]
        direction = np.where(has_model, np.matvec(self._inverse_hessian, gradient), plain * self._stride[:, None])
        direction = _capped(direction * points.is_free * ~(self._space.is_discrete & (gradient == 0)))
        direction, inwards = _within(direction, np.where(is_outside, -np.inf, limits), normals)
        # The last stride goes as far as the slope says it takes to cross zero, which finds a thin region.
        crossing = np.clip(np.nan_to_num(-1.02 * score / np.vecdot(gradient, direction), nan=9), 0, 1e6)
        strides = np.array([*(np.full(len(rows), stride) for stride in STRIDES), np.where(score < 0, crossing, 9)])
        steps = _capped(strides[..., None] * direction, 3)
        bends = self._rng.choice([0, 0.03, 0.3], strides.shape) * np.vecdot(steps, steps)
        steps = np.concatenate([steps + np.minimum(bends, 1)[..., None] * inwards, self._jumps(points)])
        self._choose(points, self._space.limited(points.coordinates + steps), aims, is_moving, is_outside)

    def _choose(
        self, points: SearchPoints, candidates: Floats, aims: Places, is_moving: Flags, was_outside: Flags
    ) -> None:
        rows = np.flatnonzero(is_moving)
        tried = replace(points[np.tile(rows, len(candidates))], coordinates=np.concatenate(candidates[:, rows]))
        found, each = self._evaluator.scores(tried), (np.tile(aims[rows], len(candidates)), np.arange(len(tried)))
        scores, noises = (part[each].reshape(len(candidates), -1) for part in (found.statements, found.noise))
        is_tie = found.is_tie[each].reshape(scores.shape)
        is_strict = self._evaluator.is_strict[aims[rows]]
        # A tie is often trivial, as at k = 0, and then a plateau from which no small step leads anywhere.
        scores = np.where(is_tie & (~is_strict | (self._score[rows] < -NEAR_A_TIE)), INFEASIBLE, scores)
        best, before = scores.argmax(axis=0), self._score[rows]
        score, noise = (part[best, np.arange(len(rows))] for part in (scores, noises))
        is_better = score > before
        moved, step = rows[is_better], (candidates[best, rows] - points.coordinates[rows])
        self._step[:] = 0
        is_smooth = is_better & (best < len(candidates) - JUMPS) & (was_outside[rows] == (score < INFEASIBLE))
        self._step[rows[is_smooth]] = step[is_smooth]
        self._inverse_hessian[rows[~is_better | (was_outside[rows] != (score < INFEASIBLE))]] = 0
        self._stride[rows] = np.where(
            is_smooth, np.linalg.norm(step, axis=1), self._stride[rows] * np.where(is_better, 1, 0.03)
        )
        self.coordinates[moved] += step[is_better]
        self._score[moved], self._noise[moved] = score[is_better], np.nan_to_num(noise[is_better], nan=0, posinf=1)
        self._first_score[rows] = np.where(
            np.isnan(self._first_score[rows]) & (score > INFEASIBLE), score, self._first_score[rows]
        )
        distance = np.abs(np.where(score < INFEASIBLE, score - INFEASIBLE + 1, score))
        self._idle[rows] = np.where(score - before > _PROGRESS * distance, 0, self._idle[rows] + 1 + ~is_better)
        has_tied = (score <= 0) & (score > 1e-6 * self._first_score[rows]) & (~is_strict | (score > -1e-12))
        self._idle[rows[has_tied]] = _PATIENCE

    def _jumps(self, points: SearchPoints) -> Floats:
        rng, space, (count, size) = self._rng, self._space, points.coordinates.shape
        shape = (JUMPS, count)
        weights = points.is_free * (1 + space.is_whole * size / 4) * rng.exponential(size=(*shape, size))
        is_chosen = weights.argmax(axis=-1)[..., None] == np.arange(size)
        strides = (rng.standard_normal(shape) * rng.choice([0.5, 1.5, 5], shape))[..., None]
        others = self._starts.coordinates[rng.integers(len(self._starts), size=shape)] - points.coordinates
        everywhere = rng.standard_normal((*shape, size)) * np.abs(strides) / 10
        kinds = rng.integers(6, size=shape)[..., None]
        one = np.where(
            kinds < 3, strides, np.where(kinds == 3, others, -points.coordinates * rng.choice([1, 2], shape)[..., None])
        )
        jumps = np.where(kinds == 5, everywhere, is_chosen * one) * points.is_free
        if "alpha" in space.places and "k" in space.places:
            # The ridge of a bound often keeps alpha k as it is.
            alpha, k = space.places["alpha"].start, space.places["k"].start
            jumps[..., alpha] -= jumps[..., k] * (rng.random(shape) < 0.5)
        return np.asarray(jumps)


def _capped(steps: Floats, times: float = 1) -> Floats:
    longest = np.abs(steps).max(axis=-1, keepdims=True, initial=0)
    return np.asarray(np.nan_to_num(steps / np.maximum(1, longest / (times * _LONGEST_STEP))))


def _within(direction: Floats, limits: Floats, normals: Floats) -> tuple[Floats, Floats]:
    """Return the direction, turned so that no hypothesis fails to first order, and the way inwards from those."""
    inwards = np.zeros(direction.shape)
    for _ in range(2):
        for limit, normal in zip(limits, normals, strict=True):
            length = np.vecdot(normal, normal) + 1e-300
            overshoot = np.fmax(0.9 * limit + np.vecdot(normal, direction), 0)
            direction = direction - (overshoot / length)[:, None] * normal
            inwards -= ((overshoot > 0) / np.sqrt(length))[:, None] * normal
    return direction, inwards
