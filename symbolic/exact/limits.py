"""How much the exact route takes on. Work is counted in operations on machine words, never in seconds."""

from __future__ import annotations

import math
from collections.abc import Callable

from symbolic.model import LimitError

MAX_ROWS = 500
MAX_STATE = 20
"""Entries of the state: d, or a multiple of it with momentum or averaging."""
MAX_STAGED_STATE = 30
"""With what an inner loop carries. Past it the step is expanded in one piece."""
MAX_THRESHOLD_STATE = 16
MAX_SYMBOLIC_LIMIT_STATE = 15
"""For a limit with a symbol in X or alpha."""
MAX_CLOSED_FORM_STATE = 6
MAX_SYMBOLS = 100
MAX_MASK_ENTRIES = 1000
MAX_MASK_PRODUCTS = 1500
"""Different products of mask entries in one step."""
MAX_OUTCOMES = 2000
"""Joint draws of the masks of a step that is no polynomial in them."""
MAX_STEP_TERMS = 60_000
"""Mask entries times the squared size of the state."""
MAX_EPOCH_BRANCHES = 30_000
"""Pairs of a set of used rows and the batch that follows it, in one shuffled epoch."""
MAX_VARYING_STEPS = 10_000
MAX_DIGITS = 500_000
"""Of one numerator or denominator."""
MAX_TERMS = 50_000
"""Of one polynomial."""
MAX_RESULT_TERMS = 1_000_000
MAX_WORK = 10**10
WORK_PER_CALL = 10**8
"""FLINT cannot be interrupted, so no single call may do more."""
INTEGER_CALL, POLYNOMIAL_CALL = 30, 500
"""What a product costs, however short its factors are."""
_WORK_BEFORE_FORECASTS = 10**7
_WORK_BEFORE_COMMITMENT = 5 * 10**7
_SLACK = 4

FEWER_SYMBOLS = "numeric.moments, or fewer symbols"


def check_count(count: float, limit: int, what: str, way_out: str = "numeric.moments") -> None:
    """Refuse a count of `what` above its limit."""
    if count > limit:
        size = f"{round(count):,}" if count < 10**7 else f"about 10^{math.log10(min(count, 1e300)):.0f}"
        raise LimitError(f"This needs {size} {what}; symbolic.moments takes at most {limit:,}. Use {way_out}.")


def check_work(work: float, what: str, limit: int = MAX_WORK) -> None:
    """Refuse a computation that needs too many operations."""
    check_count(work, limit, f"operations for {what}", "numeric.moments, or fewer symbols and digits")


class Forecast:
    """An estimate of how large the formulas of a computation will end, from its rounds so far, to refuse it early.

    Sizes grow like a power of the round's number. The first rounds say little about which, so cheap ones just run.
    Forecasts wobble, so work that is well under way is given up only if it would end far past a limit.
    """

    def __init__(self, rounds: int, what: str, repeats: Callable[[float], float] = lambda _: 1) -> None:
        self._rounds, self._what, self._repeats = min(rounds, 10**12), what, repeats
        self._seen: list[tuple[float, float]] = []
        self._spent = self._accepted = 0.0

    def before_round(self, work: float, terms: int) -> None:
        """Announce a round that does `work`, `repeats(round)` times over, on polynomials of this many terms."""
        self._seen.append((max(work, 1), max(terms, 1)))
        now = len(self._seen)
        self._spent += work * self._repeats(now)
        if self._spent < _WORK_BEFORE_FORECASTS:
            return
        earlier = (now + 1) // 2
        work_power, terms_power = (
            max(0, math.log(new / old) / math.log(now / earlier)) if now > 2 else 0
            for new, old in zip(self._seen[-1], self._seen[earlier - 1], strict=True)
        )

        def growth(later: float, power: float) -> float:
            return math.exp(min(power * math.log(later / now), 600))

        stride = (self._rounds - now) / 16
        samples = [now + stride * (index + 0.5) for index in range(16)]
        left = stride * sum(work * growth(later, work_power) * self._repeats(later) for later in samples)
        slack = _SLACK if self._accepted > _WORK_BEFORE_COMMITMENT else 1
        check_work(self._spent + left, self._what, slack * MAX_WORK)
        final_terms = terms * growth(self._rounds, terms_power)
        check_count(final_terms, slack * MAX_TERMS, f"terms in a polynomial for {self._what}", FEWER_SYMBOLS)
        self._accepted = self._spent
