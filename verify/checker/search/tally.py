"""What the search has seen."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field

from symbolic.model import Floats
from verify.checker.evaluation.floats import MissingValue

FloatInstance = dict[str, int | Floats]
"""The values of one instance: ints for integers, and arrays of floats for the rest."""

_CLOSER = 1e-4
"""A later instance is larger, so it takes the place of the tightest only if it is this much tighter."""
MOST_KEPT = 3


def size_class(value: int) -> int:
    """Return 0 for 1, 1 for 2 and 3, 2 for 4 to 7, and so on, with wider classes from 128 on."""
    bits = max(value, 1).bit_length() - 1
    return bits if bits < 7 else 7 + (bits - 7) // 3


@dataclass
class SearchTally:
    """The counts and the notable instances of some rounds of the search."""

    work: float = 0
    overhead: float = 0
    """The most work that one evaluation of a batch took, whatever its number of rows."""
    has_climbed: bool = False
    tried: int = 0
    met: int = 0
    resolved: int = 0
    """Those of the `met` on which floats could compare the sides."""
    tied: int = 0
    separated: bool = False
    """Whether the sides ever differed by more than rounding."""
    gaps: Counter[MissingValue] = field(default_factory=Counter)
    """Why the statement had no value on instances that met the hypotheses."""
    hypothesis_gaps: Counter[MissingValue] = field(default_factory=Counter)
    examples: dict[MissingValue, FloatInstance] = field(default_factory=dict)
    blind_sizes: int = 0
    """At how many small sizes nothing could be evaluated."""
    seen_sizes: int = 0
    skipped: dict[str, dict[str, int]] = field(default_factory=dict)
    """For each reason, the least sizes that were left out for it."""
    solved: set[bool] = field(default_factory=set)
    """Whether the equations among the hypotheses could be solved, in rounds with several rows and columns."""
    least: dict[str, int] = field(default_factory=dict)
    greatest: dict[str, int] = field(default_factory=dict)
    """The range of each integer over the resolved instances."""
    suspects: list[FloatInstance] = field(default_factory=list)
    ties: list[FloatInstance] = field(default_factory=list)
    """Instances on which floats cannot tell the sides of a strict inequality apart."""
    equal: list[FloatInstance] = field(default_factory=list)
    unresolved: list[FloatInstance] = field(default_factory=list)
    """Small instances on which the sides tie, or cannot be resolved, to be looked at with more digits."""
    ratio: float = -math.inf
    tightest: FloatInstance | None = None
    is_on_edge: bool = False
    """Whether the tightest instance has about the largest step that the hypotheses allow."""
    ratios: dict[tuple[str, int], tuple[float, int]] = field(default_factory=dict)
    """For an integer and a `size_class`, the largest lhs/rhs, and the integer's value there."""

    def add(self, other: SearchTally) -> None:
        """Count another's instances too. Its suspects and ties are left to the caller."""
        for name in (
            "work",
            "tried",
            "met",
            "resolved",
            "tied",
            "blind_sizes",
            "seen_sizes",
            "gaps",
            "hypothesis_gaps",
        ):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.overhead, self.separated = max(self.overhead, other.overhead), self.separated or other.separated
        self.examples, self.solved = other.examples | self.examples, self.solved | other.solved
        self.equal += other.equal
        self.unresolved += other.unresolved
        self.has_climbed |= other.has_climbed
        for reason, sizes in other.skipped.items():
            self.skip(reason, sizes)
        for name in other.least:
            self.reach(name, other.least[name], other.greatest[name])
        for (name, _), (ratio, value) in other.ratios.items():
            self.offer_ratio(name, value, ratio)
        if self.is_tighter(other.ratio):
            self.ratio, self.tightest, self.is_on_edge = other.ratio, other.tightest, other.is_on_edge

    def skip(self, reason: str, sizes: dict[str, int]) -> None:
        self.skipped[reason] = min(self.skipped.get(reason, sizes), sizes, key=lambda one: math.prod(one.values()))

    def reach(self, name: str, least: int, greatest: int) -> None:
        self.least[name] = min(self.least.get(name, least), least)
        self.greatest[name] = max(self.greatest.get(name, greatest), greatest)

    def offer_ratio(self, name: str, value: int, ratio: float) -> None:
        key = name, size_class(value)
        self.ratios[key] = max(self.ratios.get(key, (ratio, value)), (ratio, value))

    def is_tighter(self, ratio: float) -> bool:
        return ratio > self.ratio * (1 + _CLOSER)
