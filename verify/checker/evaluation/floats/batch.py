"""Instances of one size side by side, and why some of them have no value."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from numeric.batched.effort import BatchEffort
from numeric.batched.linalg import Flags
from symbolic.model import Floats

MissingKind = Literal["undefined", "unstable", "rejected", "skipped"]
"""No value in any arithmetic; a limit that does not exist; an argument that is refused; out of the reach of floats."""
SAFETY = 4
"""A value is taken to be within this many times its distance from its perturbed copies."""


@dataclass(frozen=True)
class MissingValue:
    """Why an instance has no value in floats."""

    kind: MissingKind
    reason: str


UNRESOLVED = MissingValue("skipped", "floats cannot resolve it")


class FloatBatch:
    """`count` instances as rows, followed by `copies` perturbed copies of the first `checked` of them.

    Each value has an axis for the rows, which may have length one. A mask is its diagonal, and a sequence of masks has
    an axis for the steps, along which it repeats.
    """

    def __init__(
        self,
        values: Mapping[str, Floats],
        count: int,
        checked: int = 0,
        copies: int = 1,
        max_steps: float = math.inf,
        max_work: float = math.inf,
    ) -> None:
        self.count, self.checked, self.copies = count, checked, copies
        self.origins = np.concatenate([np.arange(count), *[np.arange(checked)] * copies])
        """The row that each row is a copy of."""
        self.effort = BatchEffort(len(self.origins), count, max_steps, max_work)
        self.values = dict(values)
        self.gaps: list[MissingValue] = [UNRESOLVED]
        self.gap_of = np.zeros(count, dtype=int)
        """For each instance, the place in `gaps` of the first that it met."""
        self.is_set_aside = np.zeros(count, dtype=bool)

    def set_aside(self, where: Flags) -> None:
        """Note rows whose values mean nothing, because their arrays would have other lengths than the rest."""
        self.is_set_aside |= where[: self.count]

    def rows(self, name: str) -> Floats:
        """Return a variable on all rows, as a new array unless they share it."""
        value = self.values[name]
        return value if len(value) < self.count else value[self.origins]

    def note(self, where: Flags, gap: MissingValue) -> None:
        """Note why these rows, on the last axis, have no value."""
        if where.any():
            self.gaps += [] if gap in self.gaps else [gap]
            flagged = np.any(where.reshape(-1, where.shape[-1])[:, : self.count], axis=0)
            self.gap_of[flagged & (self.gap_of == 0)] = self.gaps.index(gap)

    def copies_of(self, array: Floats) -> tuple[Floats, Floats]:
        """Return the checked rows of an array, and their copies on a new first axis."""
        full = np.broadcast_to(array, (self.effort.rows, *array.shape[1:]))
        return full[: self.checked], full[self.count :].reshape(self.copies, self.checked, *array.shape[1:])
