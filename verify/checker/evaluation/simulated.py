"""Claims on simulated moments, to see a statement as an experimenter would."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numeric
from verify.checker.evaluation.arithmetic import Question
from verify.checker.language.errors import UndefinedError

from .approximate import Approximate
from .floats import FloatArithmetic

SAMPLED = ("mean", "second_moment", "cross_moment")


class SimulatedArithmetic(FloatArithmetic):
    """Floats in which the moments at `steps` are sample means, with their standard errors as errors.

    Targets, limits, covariances and thresholds still come from the numeric route. `simulations` lists the arguments
    and the result of each simulation that was made.
    """

    def __init__(self, steps: Sequence[int], runs: int, seed: int) -> None:
        super().__init__()
        self._steps, self._runs, self._seed = sorted(set(steps)), runs, seed
        self.simulations: list[tuple[tuple[Any, ...], Any]] = []

    def moment(self, question: Question, name: str, *arguments: Any) -> Approximate:
        if name not in SAMPLED:
            return super().moment(question, name, *arguments)
        if arguments[0] not in self._steps:
            raise UndefinedError(f"step {arguments[0]} was not recorded")
        run, row = self.solved(question, self._simulate), self._steps.index(arguments[0])
        return Approximate(getattr(run, name)[row], getattr(run, f"{name}_se")[row])

    def _simulate(self, X: Any, y: Any, scheme: Any, alpha: Any, beta0: Any) -> Any:
        budget: dict[str, Any] = {"steps": self._steps[-1], "at": self._steps, "runs": self._runs, "seed": self._seed}
        run = numeric.simulate(X, y, scheme, alpha, beta0=beta0, cross_moment=True, **budget)
        self.simulations.append(((X, y, scheme, alpha, beta0), run))
        return run
