"""How tight a bound is on each instance, leaving out the ties that every bound of its kind has."""

from __future__ import annotations

import numpy as np

from numeric.batched.linalg import Flags
from symbolic.model import Floats
from verify.checker.evaluation.floats import FloatReader
from verify.checker.evaluation.floats.comparisons import FAR, LEAST_ERROR, FloatTruth
from verify.checker.evaluation.floats.functions import log2
from verify.checker.evaluation.floats.reader import EmptyAxisError
from verify.checker.evaluation.floats.structure import is_zero, variables_in
from verify.checker.language.domains import K
from verify.checker.language.terms import ZERO, Term, replaced

from .arrays import logistic
from .space import InstanceSpace, SearchPoints

LEAST_STEP_SHARE = 0.1
"""Of the largest step allowed, or of 1/|X|^2, divided by k."""
LEAST_PROBABILITY = 0.05
LEAST_MOVEMENT = 0.5
"""By how many bits a side must have moved since k = 0."""
_NEARLY_TIGHT = 0.5


class TightnessRatios:
    """The largest lhs/rhs among the inequalities of a claim."""

    def __init__(self, space: InstanceSpace) -> None:
        self._space, statements = space, space.traced.statements
        self._places = [
            at for at, one in enumerate(statements) if one.op in ("<", "<=", "<<") and not any(map(is_zero, one.args))
        ]
        self._moving = [at for at in self._places if "k" in space.places and "k" in variables_in(statements[at])]
        self._at_start: dict[int, Term] = {}

    def of(self, points: SearchPoints, reader: FloatReader, statements: FloatTruth, holds: Flags) -> Floats:
        """Return it for each point, or 0 where it is trivial or not known."""
        is_known = (
            (statements.noise < 1e-5) & (np.abs(statements.score) < FAR - 6) & holds & self._is_ordinary(points, reader)
        )
        # Sides that are both exactly zero have no ratio, and not even an error.
        is_known &= (statements.score != 0) | (statements.noise > LEAST_ERROR)
        with np.errstate(all="ignore"):
            ratios = np.where(is_known, np.exp(np.sinh(np.minimum(statements.score, 0))), 0)
            for place in self._moving:
                if ratios[place].max() > _NEARLY_TIGHT:
                    ratios[place, (ratios[place] > _NEARLY_TIGHT) & self._has_not_moved(place, reader)] = 0
        return np.asarray(ratios[self._places].max(axis=0, initial=0))

    def _is_ordinary(self, points: SearchPoints, reader: FloatReader) -> Flags:
        """Return the points with a step to take, a step size that is not tiny, and probabilities away from 0 and 1."""
        space, values = self._space, reader.batch.values
        steps = values.get("k", np.ones(1))
        is_ordinary = np.broadcast_to(steps >= 1, len(points)).copy()
        for name, domain in space.traced.variables.items():
            if name == "alpha":
                is_ordinary &= logistic(points.coordinates[:, space.places[name].start]) * steps >= LEAST_STEP_SHARE
            elif domain.kind == "probability" and not domain.axes and not space.is_bounded(name):
                is_ordinary &= np.minimum(values[name], 1 - values[name]) >= LEAST_PROBABILITY
        return is_ordinary

    def _has_not_moved(self, place: int, reader: FloatReader) -> Flags:
        """Return where both sides are still about what they were at k = 0, as in a direction that hardly converges."""
        statement, count = self._space.traced.statements[place], reader.batch.count
        if place not in self._at_start:
            self._at_start[place] = replaced(statement, {K: ZERO})
        try:
            sides = zip(statement.args, self._at_start[place].args, strict=True)
            movement = np.maximum(*(np.abs(log2(reader.value(now)) - log2(reader.value(then))) for now, then in sides))
        except EmptyAxisError:
            return np.zeros(count, dtype=bool)
        return np.asarray(np.broadcast_to(movement, reader.effort.rows)[:count] < LEAST_MOVEMENT)
