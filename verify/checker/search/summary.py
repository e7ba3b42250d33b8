"""What a search without a witness has shown, in sentences: its reach, what it left out, and how tight the bound is."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from itertools import pairwise

from verify.checker.evaluation.floats import MissingValue

from .tally import SearchTally

_ATTAINED, _TIGHT, _RISE = 1 - 1e-9, 0.99, 1.03
_FIRST = ("n", "d", "k")


def _ordered(names: Mapping[str, object]) -> list[str]:
    return sorted(names, key=lambda name: (*_FIRST, name).index(name))


def _number(value: int) -> str:
    if abs(value) < 100_000:
        return f"{value:,}"
    mantissa, exponent = f"{value:.1e}".split("e")
    return f"{'' if mantissa == '1.0' else mantissa + '·'}10^{int(exponent)}"


def _sizes(sizes: Mapping[str, int]) -> str:
    return ", ".join(f"{name} = {_number(sizes[name])}" for name in _ordered(sizes))


def most_often(gaps: Counter[MissingValue]) -> str:
    return gaps.most_common(1)[0][0].reason.rstrip(".")


def reach(tally: SearchTally) -> str:
    """Return how many instances count, and the ranges of their integers."""
    spans = [
        f"{name} = {_number(low)}" if low == high else f"{_number(low)} ≤ {name} ≤ {_number(high)}"
        for name in _ordered(tally.least)
        for low, high in [(tally.least[name], tally.greatest[name])]
    ]
    within = f", with {', '.join(spans)}" if spans else ""
    return f"No witness among {tally.resolved:,} instances that met the hypotheses, of {tally.tried:,} tried{within}."


def omissions(tally: SearchTally) -> list[str]:
    """Return a sentence on each kind of instance that was left out."""
    sentences = []
    if tally.gaps:
        sentences.append(
            f"Another {tally.gaps.total():,} could not be evaluated; most often: {most_often(tally.gaps)}."
        )
    if 20 * tally.hypothesis_gaps.total() > tally.met:
        gaps = tally.hypothesis_gaps
        sentences.append(f"On {gaps.total():,} the hypotheses could not be evaluated; most often: {most_often(gaps)}.")
    return sentences + [f"It stopped at {_sizes(sizes)}: {reason}." for reason, sizes in tally.skipped.items() if sizes]


def tightness(tally: SearchTally, ratio: float | None) -> list[str]:
    """Return the largest lhs/rhs away from trivial ties, where it is, and whether it rises with a size."""
    if not tally.separated:
        return ["The sides were equal on all of them, up to rounding."]
    if ratio is None or tally.tightest is None:
        return []
    shown = f"{ratio:.4g}"
    shown = "just under 1" if shown == "1" and ratio < _ATTAINED else shown
    integers = {name: value for name, value in tally.tightest.items() if isinstance(value, int)}
    where = [*([_sizes(integers)] if integers else []), *(["the largest step allowed"] if tally.is_on_edge else [])]
    aside = ", trivial ties aside," if {"k", "alpha"} & tally.tightest.keys() else ""
    sentences = [f"The largest lhs/rhs{aside} was {shown}{', at ' if where else ''}{' and '.join(where)}."]
    trends = {name: _trend(name, tally) for name in _ordered(integers)}
    everywhere = [name for name, trend in trends.items() if trend is None]
    if everywhere:
        sentences.append(
            f"It is as tight for large {' and '.join(filter(None, [', '.join(everywhere[:-1]), everywhere[-1]]))}."
        )
    return sentences + [trend for trend in trends.values() if trend]


def _trend(name: str, tally: SearchTally) -> str | None:
    """Return a sentence on how the ratio moves with an integer, None if it stays near 1, or "" if nothing shows."""
    series = [found for (other, _), found in sorted(tally.ratios.items()) if other == name]
    if len(series) < 3:
        return ""
    ratios, values = zip(*series, strict=True)
    late = max(ratios[len(ratios) * 2 // 3 :])
    if late >= _TIGHT and ratios[0] >= _TIGHT:
        return None
    if all(after >= before / _RISE for before, after in pairwise(ratios[:3])) and late > _RISE * max(
        ratios[: len(ratios) // 2]
    ):
        first, last = (f"{ratios[at]:.3g} at {_number(values[at])}" for at in (0, ratios.index(late)))
        return f"It grows with {name}, from {first} to {last}."
    if ratios[0] >= _TIGHT > (rest := max(ratios[1:])) * _RISE:
        return f"For {name} above {_number(values[0])} it was at most {rest:.3g}."
    return ""
