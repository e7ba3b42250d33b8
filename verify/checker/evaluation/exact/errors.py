"""Why a term has no value on an instance."""

from __future__ import annotations

from symbolic.model import InputError, LimitError, NoExactAnswerError, PrecisionError, UnstableStepError
from verify.checker.language.errors import UndefinedError


class InstanceError(InputError):
    """A variable of the claim is missing from the instance, or lies outside its domain."""


class UndefinedTermError(UndefinedError):
    """A term has no value on this instance, or none that can be certified. It names the line that made the term."""

    def __init__(self, reason: InputError, place: str = "") -> None:
        super().__init__(reason, place)
        self.reason, self.place = reason, place

    def __str__(self) -> str:
        return f"{self.place}: {self.reason}" if self.place else str(self.reason)

    @property
    def is_unstable(self) -> bool:
        """Whether it is a limit at a step size where there is none."""
        return isinstance(self.reason, UnstableStepError)

    @property
    def is_certain(self) -> bool:
        """Whether the term has no value at all, and not just none within reach."""
        return not isinstance(self.reason, PrecisionError | LimitError | NoExactAnswerError)
