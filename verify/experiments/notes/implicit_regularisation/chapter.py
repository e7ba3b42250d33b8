"""The lecture notes' implicit regularisation, in two senses that can be checked."""

from __future__ import annotations

from concurrent.futures import Executor

from symbolic.model import whole_number
from verify.experiments.assembling import assemble
from verify.experiments.findings import ExperimentChapter
from verify.experiments.parameters import count

from .minimum_norm import interpolant
from .modified_loss import backward_error

MAX_COLUMNS = 100


def implicit_regularisation(
    *, n: int = 4, d: int = 12, steps: int = 600, runs: int = 10_000, seed: int = 0, executor: Executor | None = None
) -> ExperimentChapter:
    """Run descent and row sampling on a random n × d design with d > n, and check the modified loss."""
    n = count(n, "n", 2, MAX_COLUMNS - 1)
    d = count(d, "d", n + 1, MAX_COLUMNS)
    steps, runs = whole_number(steps, "steps", minimum=1), whole_number(runs, "runs", minimum=2)
    return assemble("implicit-regularisation", interpolant(n, d, steps, runs, seed, executor), backward_error())
