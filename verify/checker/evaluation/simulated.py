"""Claims on simulated moments, to see a statement as an experimenter would."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

import numeric
from numeric.batched.scaled import Scaled
from numeric.simulation.results import Simulation
from symbolic.model import Floats
from verify.checker.language.terms import Term

from .curves import NumericRuns
from .floats.route import BatchReader
from .floats.structure import variables_in

SAMPLED = ("mean", "second_moment", "cross_moment")


class SimulatedRuns(NumericRuns):
    """Runs whose moments at `steps` are sample means, and which have none at other steps.

    Targets, limits, covariances and thresholds still come from the numeric route, and so does a run that changes with
    the claim's k. `simulations` lists the arguments and the result of each simulation that was made.
    """

    def __init__(self, steps: Sequence[int], runs: int, seed: int) -> None:
        super().__init__()
        self._steps, self._runs, self._seed = sorted(set(steps)), runs, seed
        self._simulated: dict[Term, tuple[tuple[Floats, object, object, object, object], Simulation]] = {}

    @property
    def simulations(self) -> list[tuple[tuple[Floats, object, object, object, object], Simulation]]:
        return list(self._simulated.values())

    def for_index(self) -> NumericRuns:
        return NumericRuns()

    def of_run(self, reader: BatchReader, term: Term, run: Term, argument: Scaled | None) -> Scaled:
        if term.op not in SAMPLED or argument is None or "k" in variables_in(run):
            return super().of_run(reader, term, run, argument)
        if run not in self._simulated:
            X, y, scheme, alpha, beta0 = problem = self._values[run].problem(0)
            found = numeric.simulate(
                X,
                y,
                scheme,
                alpha,
                beta0=beta0,
                cross_moment=True,
                steps=self._steps[-1],
                at=self._steps,
                runs=self._runs,
                seed=self._seed,
            )
            self._simulated[run] = problem, found
        recorded, axes = getattr(self._simulated[run][1], term.op), len(term.shape)
        rows = np.minimum(np.searchsorted(self._steps, argument.mantissa), len(self._steps) - 1)
        is_recorded = np.array(self._steps)[rows] == argument.mantissa
        return Scaled(np.where(is_recorded.reshape(*rows.shape, *(1,) * axes), recorded[rows], np.nan), axes)
