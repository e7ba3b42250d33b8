"""How long an error takes to come near its limit."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from numeric.crossings import first_step_under, last_crossing, scanned_step_under


@dataclass(frozen=True)
class ErrorDecay:
    """A squared error as a function of the number of steps, or of shuffled epochs."""

    transient: Callable[[int], float]
    """What the mean step leaves of the start."""
    expected: Callable[[int], float]
    """The same with the noise."""
    limit: float | None
    follows: Callable[[int], bool]
    """Whether `expected` is affordable and accurate at k."""
    reach: float
    """The last k at which it is affordable. If that is finite, it is cheap only while k rises."""
    oscillates: bool = False

    def with_slope(self, rise: Callable[[int], float]) -> ErrorDecay:
        """Return the loss's distance from its limit, where it has the linear term `rise` beside this quadratic one."""

        def transient(k: int) -> float:
            quadratic = self.transient(k)
            return max(quadratic, abs(quadratic + rise(k)))

        return replace(
            self, transient=transient, expected=lambda k: self.expected(k) + max(0, rise(k)), oscillates=True
        )

    def settling_time(self, level: float) -> tuple[int, bool]:
        """Return the first k at which the transient is under `level`, and the expected error within it of its limit.

        The second takes longer where the noise feeds on the error itself: near the threshold, and with zero residuals.
        The flag says whether it was out of reach.
        """
        if not level:
            return 0, False
        start = (last_crossing if self.oscillates else first_step_under)(self.transient, level)
        if self.limit is None or not self.follows(start):
            return start, True
        if self.reach == math.inf:
            return first_step_under(self.expected, self.limit + level, start), False
        longer = scanned_step_under(self.expected, self.limit + level, start, int(self.reach))
        return (start, True) if longer is None else (longer, False)
