"""What the batched moments need of a scheme, whether it is built in or a user's."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from symbolic.model import Floats, Shuffle

from .linalg import Flags
from .step import BatchedStep


@dataclass(frozen=True)
class Centre:
    """The state that errors are measured from, and the data. Each has a column for each input."""

    state: Floats
    response: Floats
    residual: Floats
    is_stationary: bool
    """Whether the mean step leaves it as it is."""
    kernel: Floats | None = None
    """The projection on the directions that the mean step leaves as they are."""
    strays: Flags | None = None
    """The rows on which the error may enter the kernel."""


class BatchedRule(ABC):
    """One scheme on a batch of designs."""

    shuffle: Shuffle | None = None
    is_linear_in_alpha: bool = False
    """Whether a step subtracts alpha times a gradient from beta, with no other state."""

    @abstractmethod
    def initial(self, start: Floats) -> Floats:
        """Return the first state."""

    @abstractmethod
    def centre(self, response: Floats, start: Floats, alpha: Floats) -> Centre:
        """Return the fixed point of the mean step that is nearest to the first state."""

    @abstractmethod
    def steps(self, centre: Centre) -> Callable[[Floats], BatchedStep]:
        """Return the step as a function of the step size."""

    @abstractmethod
    def outcomes(self, centre: Centre, alpha: Floats) -> tuple[BatchedStep, Floats]:
        """Return the step for each outcome of the masks, on a first axis, and the probabilities, (rows, outcomes)."""
