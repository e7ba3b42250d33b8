"""Every draw of masks that take finitely many values, for steps whose moments are a sum over them."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import sympy as sp

from .errors import LimitError, NoExactAnswerError
from .laws import Bernoulli, BernoulliEntries, Entry, Finite, Law, Multinomial, OneOf, Subset, UnitRows

MaskValue = dict[Entry, sp.Expr]
"""The entries of one draw; those left out are zero."""

_FINITE_LAWS = (Bernoulli, BernoulliEntries, Subset, Multinomial, UnitRows, OneOf, Finite)
_COUNTLESS = 64
"""Counts stop growing past this many choices, where they are beyond every limit."""


def outcome_count(laws: Iterable[Law]) -> float:
    """Return how many joint draws the masks have, or some count past 2^63 if more, or infinity if there is no list."""
    counts = [_count(law) for law in laws]
    return math.inf if math.inf in counts else math.prod(counts)


def joint_outcomes(laws: Sequence[Law], most: int, rule: str) -> list[tuple[sp.Expr, tuple[MaskValue, ...]]]:
    """Return each joint draw that has a chance, after its probability. More than `most` are refused.

    >>> joint_outcomes([Bernoulli(2, ["1/3", 1])], 10, "Rule")
    [(2/3, ({(1, 1): 1},)), (1/3, ({(0, 0): 1, (1, 1): 1},))]
    """
    needs = f"The step of {rule} is no polynomial in its masks, so its moments are a sum over all their draws"
    if unlisted := [type(law).__name__ for law in laws if _count(law) == math.inf]:
        raise NoExactAnswerError(
            f"{needs}, and those of {unlisted[0]} cannot be listed. Use numeric.simulate, or a law such as Finite."
        )
    if (count := outcome_count(laws)) > most:
        found = f"{count:,}" if count < 10**15 else "over 10^15"
        raise LimitError(f"{needs}. There are {found}, and at most {most:,} are taken. Use numeric.simulate.")
    possible = [[outcome for outcome in _outcomes(law) if outcome[0] != 0] for law in laws]
    return [
        (sp.Mul(*(chance for chance, _ in joint)), tuple(value for _, value in joint))
        for joint in itertools.product(*possible)
    ]


def _count(law: Law) -> float:
    # A subclass with moments of its own is another law.
    if not any(type(law).moment is kind.moment for kind in _FINITE_LAWS):
        return math.inf
    match law:
        case Bernoulli() | BernoulliEntries():
            return 1 << len(list(itertools.islice((1 for _, p in _chances(law) if p != 1), _COUNTLESS)))
        case Subset():
            return _choices(law.size, law.count)
        case Multinomial():
            return _choices(law.size + law.count - 1, law.count)
        case UnitRows():
            return int(law.columns ** min(law.rows, _COUNTLESS))
        case OneOf() | Finite():
            return len(law.probabilities)
    return math.inf


def _choices(size: int, count: int) -> int:
    return math.comb(size, min(count, size - count, _COUNTLESS))


def _chances(law: Law) -> Iterator[tuple[Entry, sp.Expr]]:
    rows, columns = law.shape
    entries = ((i, i) for i in range(rows)) if law.diagonal else itertools.product(range(rows), range(columns))
    return ((entry, law.moment({entry: 1})) for entry in entries)


def _outcomes(law: Law) -> Iterator[tuple[sp.Expr, MaskValue]]:
    one = sp.S.One
    match law:
        case Bernoulli() | BernoulliEntries():
            each = [[(p, [entry])] if p == 1 else [(1 - p, []), (p, [entry])] for entry, p in _chances(law)]
            for joint in itertools.product(*each):
                yield sp.Mul(*(p for p, _ in joint)), {entry: one for _, kept in joint for entry in kept}
        case Subset():
            for rows in itertools.combinations(range(law.size), law.count):
                yield one / _choices(law.size, law.count), {(i, i): one for i in rows}
        case Multinomial():
            for times in map(Counter, itertools.combinations_with_replacement(range(law.size), law.count)):
                orders = math.factorial(law.count) // math.prod(map(math.factorial, times.values()))
                yield one * orders / law.size**law.count, {(i, i): one * count for i, count in times.items()}
        case UnitRows():
            for places in itertools.product(range(law.columns), repeat=law.rows):
                yield one / law.columns**law.rows, dict.fromkeys(enumerate(places), one)
        case OneOf():
            for i, (chance, weight) in enumerate(zip(law.probabilities.exact, law.weights.exact, strict=True)):
                yield chance, {(i, i): weight}
        case Finite():
            for chance, outcome in zip(law.probabilities.exact, law.outcomes, strict=True):
                yield chance, sp.Matrix(outcome.exact).todok()
