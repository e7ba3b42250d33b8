"""Which steps are recorded, and where each recorded quantity stands in a row of sums."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from symbolic.model import Floats, InputError, LimitError, LinearModel, Problem, whole_number

from .tally import Tally

MAX_STEPS = 10**10
MAX_RECORDED_NUMBERS = 2 * 10**7


class NamedQuantities(NamedTuple):
    """The means of the recorded quantities, or their standard errors, each with a row for each recorded step."""

    squared_error: Floats
    excess_loss: Floats
    error: Floats
    second_moment: Floats
    cross_moment: Floats


@dataclass(frozen=True)
class Quantities:
    """What a simulation records, and at which steps.

    The row of a step holds |e|^2, |X e|^2 / 2, e, the lower triangle of e e^T, and e r^T if that is wanted and r is
    random.
    """

    steps: NDArray[np.int64]
    d: int
    random_residuals: int
    keep_runs: bool

    @classmethod
    def read(cls, problem: Problem, steps: object, at: object, cross_moment: bool, kept_runs: int) -> Quantities:
        """Check a user's arguments."""
        if (last := whole_number(steps, "steps")) > MAX_STEPS:
            raise LimitError(f"steps is {steps}, past the limit of {MAX_STEPS:.0e}. numeric.moments reaches any k.")
        per_step = problem.d * (1 + problem.d + problem.n * cross_moment + kept_runs)
        if problem.d * (1 + problem.d) > MAX_RECORDED_NUMBERS:
            raise LimitError(
                f"X has {problem.d:,} columns, so one second moment is past the limit of {MAX_RECORDED_NUMBERS:.0e} "
                "recorded numbers. Use fewer columns, or numeric.moments."
            )
        at = at.tolist() if isinstance(at, np.ndarray) else at
        if at is not None and (isinstance(at, str) or not isinstance(at, Collection)):
            raise InputError(f"at must be a list of steps, such as [0, 10, {last}]; got {at!r}.")
        if (count := last + 1 if at is None else max(1, len(at))) * per_step > MAX_RECORDED_NUMBERS:
            raise LimitError(
                f"Recording {count:,} steps of {per_step:,} numbers each is past the limit of "
                f"{MAX_RECORDED_NUMBERS:.0e} numbers. Record fewer steps with at=[...]"
                f"{', leave out keep_runs' if kept_runs else ''}, or use numeric.moments."
            )
        recorded = np.arange(last + 1) if at is None else _listed_steps(at, last)
        random_residuals = problem.n if cross_moment and isinstance(problem.y, LinearModel) else 0
        return cls(recorded, problem.d, random_residuals, kept_runs > 0)

    @property
    def count(self) -> int:
        return 2 + self.d * (self.d + 3) // 2 + self.d * self.random_residuals

    @property
    def merge_nanoseconds(self) -> int:
        """A rough time for merging the tally of one block."""
        return 15 * len(self.steps) * self.count

    def new_buffers(self, tiles: int, lanes: int) -> tuple[Floats, Floats]:
        """Return the sums of a block, and room for the errors: of every step and tile if they are kept, else of one."""
        copies = (len(self.steps), tiles) if self.keep_runs else (1, 1)
        return np.zeros((len(self.steps), 4, self.count)), np.empty((*copies, self.d, lanes))

    def tally(self, sums: Floats, errors: Floats, runs: int) -> Tally:
        tally = Tally.from_sums(runs, sums[:, 0], sums[:, 1], sums[:, 2:].swapaxes(0, 1))
        if not self.keep_runs:
            return tally
        return replace(tally, samples=(errors.swapaxes(2, 3).reshape(len(errors), -1, self.d)[:, :runs],))

    def split(self, rows: Floats) -> NamedQuantities:
        d, (lower, upper) = self.d, np.tril_indices(self.d)
        places = np.empty((d, d), dtype=np.intp)
        places[lower, upper] = places[upper, lower] = 2 + d + np.arange(len(lower))
        return NamedQuantities(
            squared_error=rows[:, 0].copy(),
            excess_loss=rows[:, 1].copy(),
            error=rows[:, 2 : 2 + d].copy(),
            second_moment=rows.take(places, axis=1),
            cross_moment=rows[:, 2 + d + len(lower) :].reshape(len(rows), d, self.random_residuals).copy(),
        )


def _listed_steps(at: Collection[object], last: int) -> NDArray[np.int64]:
    listed = {whole_number(k, "Each step in at") for k in at}
    if max(listed, default=0) > last:
        raise InputError(f"at lists step {max(listed)}, but steps is {last}. Take more steps, or leave it out.")
    return np.array(sorted(listed | {last}), dtype=np.int64)
