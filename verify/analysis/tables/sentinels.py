"""Numbers such as -999 that may stand for a missing value."""

from __future__ import annotations

import re

import numpy as np

from symbolic.model import Floats

_NINES = re.compile(r"-?9+[89](\.(9+|25))?|-9(\.9+)?|-?(7{3,}|8{3,})")
_FEWEST_LEVELS = 5


def sentinels_in(values: Floats) -> dict[float, int]:
    """Return each value at either end of a column that looks like a code and not a measurement, with its count.

    >>> sentinels_in(np.array([3, -999, 5, 4, 9999, -999]))
    {-999.0: 2, 9999.0: 1}
    """
    low, high = values.min(), values.max()
    if not any(_is_nines(end) or np.count_nonzero(values == end) > 1 for end in (low, high)):
        return {}
    distinct, counts = np.unique(values, return_counts=True)
    first, last = 0, len(distinct) - 1
    while first < last and _is_nines(distinct[first]) and distinct[first] < 0:
        first += 1
    while first < last and _is_nines(distinct[last]) and distinct[last] > 0:
        last -= 1
    rest = distinct[first : last + 1]
    codes = [index for index in range(len(distinct)) if not first <= index <= last] if len(distinct) > 2 else []
    found = [i for i in codes if _stands_apart(distinct[i], rest, 1) or (distinct[i] <= -999 and counts[i] > 1)]
    if len(rest) > _FEWEST_LEVELS:
        # Any other number has to be repeated, and farther off.
        for index, others in ((first, rest[1:]), (last, rest[:-1])):
            if counts[index] > 2 and _stands_apart(distinct[index], others, 3):
                found.append(index)
    return {float(distinct[index]): int(counts[index]) for index in sorted(found)}


def _is_nines(value: float) -> bool:
    return bool(_NINES.fullmatch(f"{value:.12g}"))


def _stands_apart(value: float, others: Floats, ranges: float) -> bool:
    """Whether a value lies this many ranges outside the sorted others, or is the one negative among positives."""
    gap = max(others[0] - value, value - others[-1])
    is_only_negative = value < 0 < others[0] or (value <= -9 and others[0] == 0)
    return bool(gap > ranges * (others[-1] - others[0]) or is_only_negative)
