"""Evaluating points of a space within a share of the budget, and keeping count of what they show."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from numeric.batched.linalg import Flags, Places
from numeric.batched.long_run import MAX_LIFTED
from symbolic.model import Floats
from verify.checker.evaluation.floats import Assessment, FloatBatch, FloatReader, assess
from verify.checker.evaluation.floats.assessment import ClaimTruths
from verify.checker.evaluation.floats.comparisons import FAR
from verify.checker.language.terms import Term, subterms

from .space import InstanceSpace, SearchPoints
from .tally import MOST_KEPT, FloatInstance, SearchTally
from .tightness import TightnessRatios

INFEASIBLE = -4.0 * FAR
LONGEST_BATCH = 60_000
"""The work of one batch, which also bounds its memory."""
_RECHECKED, _COPIES = 8, 5
_NEAR_A_TIE, _CLEAR = 1e-7, 1e-5
_MOST_SPOT_CHECKED = 40
"""The most coordinates of an instance that is evaluated exactly without a suspicion."""
_LEADING = 40


@dataclass(frozen=True)
class Scores:
    """How near some points are to a witness. The last axis is that of the points."""

    statements: Floats
    """For each statement its score less its error, or less than INFEASIBLE where the hypotheses fail."""
    raw: Floats
    """The scores of the statements, followed by those of the hypotheses that the climb has to keep to."""
    noise: Floats
    is_tie: Flags
    """For each statement, whether its sides agree up to rounding. Its score is then zero."""


def is_strict(statement: Term) -> bool:
    """Return whether a tie may break a statement."""
    return any(term.op in ("<", "!=", "not", "iff", "implies") for term in subterms([statement]))


class PointEvaluator:
    """Evaluates a claim at points, and records what it sees in `tally`."""

    def __init__(self, space: InstanceSpace, allowance: float) -> None:
        self.space, self.allowance, self.tally = space, allowance, SearchTally()
        self.overhead, self.per_row, self.longest_count = 0.0, math.inf, math.inf
        statements = space.traced.statements
        self.is_strict: Flags = np.array(list(map(is_strict, statements)))
        self._ratios = TightnessRatios(space)
        self._integers = [name for name, domain in space.traced.variables.items() if domain.kind == "integer"]
        self._suspects: list[tuple[float, FloatInstance]] = []
        self._best_tie = -math.inf

    @property
    def left(self) -> float:
        """The work that may still be done."""
        return self.allowance - self.tally.work - self.space.work

    def _truths(self, points: SearchPoints, checked: int, copies: int = 1) -> tuple[FloatReader, ClaimTruths]:
        most = max(4 * LONGEST_BATCH, 2 * self.allowance)
        # A batch that is given up has done some of its work.
        self.tally.work += most / 4
        reader = self.space.reader(points, checked, copies, most)
        truths, effort = assess(reader, self.space.traced), reader.effort
        self.tally.work += effort.work - most / 4
        self.overhead, self.longest_count = effort.overhead, min(self.longest_count, effort.longest_count)
        self.per_row = effort.arithmetic / effort.rows
        return reader, truths

    def _chunks(self, count: int, rows_each: int) -> list[slice]:
        length = max(4, int(LONGEST_BATCH / rows_each / self.per_row))
        return [slice(start, start + length) for start in range(0, count, length)]

    def _raw(self, truths: ClaimTruths) -> Floats:
        return np.concatenate([truths.statements.score, truths.hypotheses.score[self.space.is_steered]])

    def raw_scores(self, points: SearchPoints) -> Floats:
        """Return `Scores.raw` alone. Without errors the points count for nothing."""
        return np.hstack([self._raw(self._truths(points[rows], 0)[1]) for rows in self._chunks(len(points), 1)])

    def scores(self, points: SearchPoints) -> Scores:
        """Return the scores, and count the points as instances."""
        parts = [self._scores(points[rows]) for rows in self._chunks(len(points), 2)]
        return Scores(*(np.hstack(arrays) for arrays in zip(*(vars(part).values() for part in parts), strict=True)))

    def _scores(self, points: SearchPoints) -> Scores:
        reader, truths = self._truths(points, len(points))
        batch, spent = reader.batch, reader.effort.work
        found, statements = truths.assessment, truths.statements
        self.tally.work += 300 + 0.3 * len(points)
        self._count(batch, found, statements.clearly)
        self._keep_notable(points, batch, truths, found)
        self._record_tightness(points, batch, self._ratios.of(points, reader, truths.statements, found.holds))
        self.tally.work += reader.effort.work - spent
        is_compared = found.met & (statements.holds != 0)
        shortfall = np.nansum(np.maximum(truths.hypotheses.score, 0), axis=0)
        unmet = np.where(found.unmet, INFEASIBLE - 1 - shortfall, -np.inf)
        is_tie = is_compared & (statements.clearly == 0)
        scores = np.where(is_tie, 0, np.where(is_compared, statements.score - statements.noise, unmet))
        # Noise against an exact zero scores high without being a violation.
        scores = np.where(statements.clearly > 0, np.minimum(scores, 0), scores)
        return Scores(np.nan_to_num(scores, nan=-np.inf, neginf=-np.inf), self._raw(truths), statements.noise, is_tie)

    def _instance(self, batch: FloatBatch, row: int) -> FloatInstance:
        values = {name: value[row % len(value)] for name, value in batch.values.items()}
        return {name: int(value) if name in self._integers else np.array(value) for name, value in values.items()}

    def _is_usable(self, batch: FloatBatch) -> Flags:
        """Return the rows on which every variable has a value."""
        finite = (np.isfinite(value).reshape(len(value), -1).all(axis=1) for value in batch.values.values())
        return np.asarray(np.logical_and.reduce(np.broadcast_arrays(np.ones(batch.count, dtype=bool), *finite)))

    def _count(self, batch: FloatBatch, found: Assessment, clearly: Floats) -> None:
        tally, is_usable = self.tally, self._is_usable(batch)
        found.met[:] &= is_usable
        for flags in (found.holds, found.violated, found.tied):
            flags &= is_usable
        tally.tried += batch.count
        tally.met += int(found.met.sum())
        tally.resolved += int((found.holds | found.violated).sum())
        tally.tied += int(found.tied.sum())
        tally.separated |= bool((clearly[:, found.holds] > 0).any())
        is_open = found.met & ~(found.holds | found.violated)
        for gaps, rows in ((tally.gaps, is_open), (tally.hypothesis_gaps, is_usable & ~found.met & ~found.unmet)):
            for place in np.unique(batch.gap_of[rows]):
                alike = np.flatnonzero(rows & (batch.gap_of == place))
                gaps[batch.gaps[place]] += len(alike)
                if batch.gaps[place] not in tally.examples and (
                    gaps is tally.gaps or batch.gaps[place].kind == "rejected"
                ):
                    tally.examples[batch.gaps[place]] = self._instance(batch, alike[0])
        for name in self._integers if found.holds.any() else []:
            values = np.broadcast_to(batch.values[name], batch.count)[found.holds]
            tally.reach(name, int(values.min()), int(values.max()))

    def _awkwardness(self, points: SearchPoints) -> Floats:
        """Return a measure of how hard each point is to round and to certify."""
        sizes = np.abs(points.coordinates)
        return np.asarray(
            sizes[:, self.space.is_whole].sum(axis=1) + 0.2 * sizes.max(axis=1, initial=0) + points.mixing
        )

    def _keep_notable(self, points: SearchPoints, batch: FloatBatch, truths: ClaimTruths, found: Assessment) -> None:
        tally, statements = self.tally, truths.statements
        # On a large design a certificate is dear, and the moments are approximations.
        is_suspect = found.violated & (
            found.excess > (_CLEAR if self.space.sizes.get("d", 1) > MAX_LIFTED else -np.inf)
        )
        if is_suspect.any():
            merit = np.log(np.clip(found.excess, 1e-12, 0.1)) - self._awkwardness(points)
            rows: Places = np.argsort(np.where(is_suspect, -merit, np.inf))[: min(_RECHECKED, is_suspect.sum())]
            # One copy now and then lands near its original by chance.
            confirmed = self._truths(points[rows], len(rows), _COPIES)[1].assessment.violated
            self._suspects += [(merit[row], self._instance(batch, row)) for row in rows[confirmed][:MOST_KEPT]]
            self._suspects.sort(key=lambda suspect: -suspect[0])
            tally.suspects = [instance for _, instance in self._suspects[:MOST_KEPT]]
        if self.is_strict.any():
            scores = np.fmax.reduce(np.where(statements.clearly != 0, statements.score, np.nan)[self.is_strict])
            awkwardness = self._awkwardness(points)
            is_near = found.met & ~found.violated & (found.tied | (scores > -_NEAR_A_TIE))
            merit = np.where(is_near, 2 * found.tied - awkwardness, -np.inf)
            if is_near.any() and merit.max() > self._best_tie + 0.5:
                self._best_tie = merit.max()
                tally.ties = [self._instance(batch, int(merit.argmax())), *tally.ties[:1]]
        if self.space.size > _MOST_SPOT_CHECKED:
            return
        is_blurred = (
            found.met & ~found.violated & ~found.tied & (statements.clearly == 0).any(axis=0) & (batch.gap_of == 0)
        )
        if not tally.equal and (rows := np.flatnonzero(is_blurred & found.holds)).size:
            # An ordinary instance is more likely to show a difference than the very simplest.
            tally.equal = [
                self._instance(batch, rows[np.argsort(self._awkwardness(points[rows]))[min(len(rows) // 2, 12)]])
            ]
        if not tally.unresolved and (rows := np.flatnonzero(is_blurred & ~found.holds)).size > len(points) // 200:
            tally.unresolved = [self._instance(batch, row) for row in rows[:MOST_KEPT]]

    def _record_tightness(self, points: SearchPoints, batch: FloatBatch, ratios: Floats) -> None:
        tally, space = self.tally, self.space
        if not ratios.any():
            return
        near_best = np.flatnonzero(ratios >= ratios.max() * (1 - 1e-5))
        row = int(near_best[self._awkwardness(points[near_best]).argmin()])
        if tally.is_tighter(ratios[row]):
            tally.ratio, tally.tightest = float(ratios[row]), self._instance(batch, row)
            tally.is_on_edge = space.is_bounded("alpha") and bool(
                points.coordinates[row, space.places["alpha"].start] > 4
            )
        leading = np.argsort(-ratios)[: min(_LEADING, np.count_nonzero(ratios))]
        for name in self._integers:
            values = batch.values[name]
            for place in [row] if len(values) == 1 else leading[np.unique(values[leading], return_index=True)[1]]:
                tally.offer_ratio(name, int(values[place % len(values)]), float(ratios[place]))
