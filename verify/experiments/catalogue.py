"""The list of experiments. It imports none of them, so that `list` and `--help` start at once."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .findings import ExperimentChapter


@dataclass(frozen=True)
class Experiment:
    """An experiment of the thesis or of the lecture notes, under the name that the command takes."""

    name: str
    title: str
    source: str
    full_only: bool = True
    """Whether `verify all` runs it only with --full."""

    @property
    def function(self) -> Callable[..., ExperimentChapter]:
        """The Python function. Each takes `seed`, and needs no other argument."""
        found: Callable[..., ExperimentChapter] = getattr(
            importlib.import_module(__package__), self.name.replace("-", "_")
        )
        return found


EXPERIMENTS = {
    experiment.name: experiment
    for experiment in (
        Experiment("step-size-bound", "The step-size bound and the true operator", "thesis, Figure 2", full_only=False),
        Experiment("drop-rate", "The error against the drop rate", "thesis, Figures 3 and 4", full_only=False),
        Experiment("mnist", "Dropout and random minibatches on handwritten digits", "thesis, Figure 7"),
        Experiment("descent", "Gradient descent on any function", "lecture notes, 1.1 to 1.4"),
        Experiment("double-descent", "The risk through the interpolation threshold", "lecture notes, 1.5"),
        Experiment("implicit-regularisation", "Which solution descent chooses", "lecture notes, 1.5"),
    )
}
