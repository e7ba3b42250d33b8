"""The steps at which a plot shows a bound failing, and why."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from symbolic.model import Floats

ViolationCause = Literal["statement", "measurement", "sampling", "undecided"]
"""What makes a step red:

statement: the statement itself fails there, in exact or interval arithmetic.
measurement: it holds, but what is plotted is not what it says, and no number of runs would mend that.
sampling: the plot would not be red with the exact moments.
undecided: floats suggest that the statement fails, but that could not be certified.
"""

CAUSES: dict[ViolationCause, str] = {
    "statement": "the statement",
    "measurement": "the way of measuring",
    "sampling": "sampling error",
    "undecided": "undecided",
}
_SHOWN_STRETCHES = 3


@dataclass(frozen=True)
class Region:
    """Consecutive steps at which a plot shows a bound failing, all for one cause."""

    first: int
    last: int
    cause: ViolationCause


@dataclass(frozen=True)
class BoundSides:
    """Both sides of a bound at steps 0, 1, ...; NaN where it says nothing."""

    left: Floats
    right: Floats
    rounding: Floats

    @property
    def exceeds(self) -> NDArray[np.bool_]:
        """Where the left side is the larger by more than rounding. A tie is no violation."""
        return self.left - self.right > self.rounding

    @property
    def holds(self) -> NDArray[np.bool_]:
        """Where the left side is the smaller by more than rounding."""
        return self.right - self.left > self.rounding


@dataclass(frozen=True)
class Reading:
    """One way to plot one bound: what the exact moments give, what the runs give, and the causes of its red steps."""

    title: str
    exact: BoundSides = field(repr=False)
    simulated: BoundSides = field(repr=False)
    regions: Sequence[Region]
    """The steps that are red in the simulation."""
    refuted: Sequence[int]
    """The steps at which the statement itself is certified to fail, whatever the simulation shows."""
    suspected: Sequence[int] = ()
    """Those at which only floats suggest that it does."""

    @classmethod
    def of(
        cls,
        title: str,
        exact: BoundSides,
        simulated: BoundSides,
        failing: dict[int, ViolationCause],
        mismeasured: NDArray[np.bool_] | None = None,
    ) -> Reading:
        """Find the causes. `failing` has the steps at which the statement does not hold."""
        causes: list[ViolationCause | None] = [None] * len(exact.left)
        for k in np.flatnonzero(simulated.exceeds).tolist():
            causes[k] = failing.get(k, "measurement" if mismeasured is not None and mismeasured[k] else "sampling")
        regions = []
        for cause, group in itertools.groupby(range(len(causes)), key=causes.__getitem__):
            if cause is not None:
                steps = list(group)
                regions.append(Region(steps[0], steps[-1], cause))
        refuted, suspected = ([k for k in failing if failing[k] == cause] for cause in ("statement", "undecided"))
        return cls(title, exact, simulated, regions, refuted, suspected)

    @property
    def red_without_sampling(self) -> list[int] | None:
        """The steps that are red with the exact moments; None if what is plotted is not a moment."""
        if np.isnan(self.exact.left).all():
            return None
        return sorted({*np.flatnonzero(self.exact.exceeds).tolist(), *self.refuted})

    @property
    def exact_text(self) -> str:
        steps = self.red_without_sampling
        return "not a moment" if steps is None else steps_text(steps) + (" (not certified)" if self.suspected else "")

    @property
    def red(self) -> dict[ViolationCause, list[int]]:
        """The red steps of each cause that has any, the earliest cause first."""
        steps: dict[ViolationCause, list[int]] = {}
        for region in self.regions:
            steps.setdefault(region.cause, []).extend(range(region.first, region.last + 1))
        return steps


def stretches(steps: Iterable[int]) -> list[tuple[int, int]]:
    """Return the first and last of each run of consecutive steps."""
    groups = (list(group) for _, group in itertools.groupby(enumerate(steps), key=lambda pair: pair[1] - pair[0]))
    return [(group[0][1], group[-1][1]) for group in groups]


def is_scattered(steps: Sequence[int]) -> bool:
    """Return whether the steps fall into too many stretches to list."""
    return len(stretches(steps)) > _SHOWN_STRETCHES


def steps_text(steps: Sequence[int]) -> str:
    """Return ascending steps in short.

    >>> steps_text([]), steps_text([0, 1, 2, 7]), steps_text([1, 3, 5, 7, 8])
    ('none', '0–2, 7', '5 steps in 1–8')
    """
    found = stretches(steps)
    if is_scattered(steps):
        return f"{len(steps)} steps in {steps[0]}–{steps[-1]}"
    return ", ".join(str(first) if first == last else f"{first}–{last}" for first, last in found) or "none"
