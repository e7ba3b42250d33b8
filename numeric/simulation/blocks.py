"""Runs in fixed, separately seeded blocks, so that a result does not depend on who computes which block."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from numeric.parallel import ordered_map
from symbolic.model import LimitError, whole_number

from .tally import Tally

MAX_RUNS = 10**12
_WANTED_BLOCKS = 32
_SHORTEST_NANOSECONDS = 2e6
_LONGEST_NANOSECONDS = 1e8

Job = Callable[[np.random.Generator, int], Tally]
"""Tallies that many runs with random numbers from that generator. It must be picklable."""


@dataclass(frozen=True)
class RunSettings:
    """The number of runs of a simulation, their seed, and the workers that make them."""

    runs: int
    seed: int
    workers: int | None
    executor: Executor | None

    @classmethod
    def read(cls, runs: object, seed: object, workers: int | None, executor: Executor | None) -> RunSettings:
        """Check a user's arguments. Without a seed, take a fresh one from the operating system."""
        if (count := whole_number(runs, "runs", minimum=1)) > MAX_RUNS:
            raise LimitError(
                f"runs is {runs}, past the limit of {MAX_RUNS:.0e}. Use fewer, or numeric.moments, which needs none."
            )
        chosen = np.random.SeedSequence().entropy if seed is None else seed
        return cls(count, whole_number(chosen, "seed"), workers, executor)

    def tally(self, job: Job, block_runs: int) -> Tally:
        """Return the tally of all runs, merged block by block in a fixed order."""
        blocks = range(-(-self.runs // block_runs))
        work = partial(_run_block, job, self.seed, self.runs, block_runs)
        tallies = ordered_map(work, blocks, workers=self.workers, executor=self.executor, label="Simulating")
        with closing(tallies), np.errstate(all="ignore"):
            return reduce(Tally.merge, tallies)


def block_size(runs: int, run_nanoseconds: float, overhead_nanoseconds: float, *, least: int, most: int) -> int:
    """Return how many runs make a block, from rough times that depend on the problem alone and never on the workers.

    There are enough blocks to share out, each worth its overhead and soon over.
    """
    total = runs * run_nanoseconds
    duration = max(min(total / _WANTED_BLOCKS, _LONGEST_NANOSECONDS), _SHORTEST_NANOSECONDS + 5 * overhead_nanoseconds)
    # An even number of equal blocks leaves no second core idle at the end.
    blocks = 2 * round(total / duration / 2) or 1
    return min(max(-(-runs // blocks), least), most)


def _run_block(job: Job, seed: int, runs: int, block_runs: int, block: int) -> Tally:
    rng = np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=(block,))))
    # Overflow is a finding, which the result reports.
    with np.errstate(all="ignore"):
        return job(rng, min(block_runs, runs - block * block_runs))
