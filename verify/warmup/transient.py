"""How long the second moment takes to come near its limit."""

from __future__ import annotations

import numpy as np

from numeric.analytic.results import Moments
from numeric.crossings import last_crossing

_ZERO_LIMIT = 1e-20


def transient_length(exact: Moments, tolerance: float) -> int:
    """Return the step from which |A_k - A_inf| <= tolerance |A_inf|; if the limit is zero, A_0 takes its place.

    `exact` is the result of `numeric.moments`. Shuffled epochs are looked at when they end.

    >>> import numeric, symbolic
    >>> transient_length(numeric.moments([[1]], [1], symbolic.GradientDescent(), 0.5), 0.01)
    4
    """
    limit, stride = exact.limit(), int(exact.problem.period)
    size, first = np.linalg.norm(limit, 2), np.linalg.norm(exact.second_moment(0), 2)
    level = tolerance * (size if size > _ZERO_LIMIT * first else first)

    def distance(periods: int) -> float:
        return float(np.linalg.norm(exact.second_moment(periods * stride) - limit, 2))

    return stride * last_crossing(distance, level)
