"""One step size as three kinds of trainer write it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, get_args

from symbolic.model import InputError

Convention = Literal["sum", "mean", "torch"]
CONVENTIONS: tuple[Convention, ...] = get_args(Convention)
Library = Literal["torch", "sklearn"]


@dataclass(frozen=True)
class StepSize:
    """One step size in three conventions: for half the summed squares, half their mean, and torch's MSELoss.

    >>> StepSize.of(0.001, rows=32)
    StepSize(sum=0.001, mean=0.032, torch=0.016)
    """

    sum: float
    mean: float
    torch: float

    @classmethod
    def of(cls, alpha: float, rows: float) -> StepSize:
        """Return the step alpha of the summed loss, for steps that use this many rows on average."""
        return cls(*(float(alpha * factor(convention, rows)) for convention in CONVENTIONS))

    def under(self, convention: Convention) -> float:
        return {"sum": self.sum, "mean": self.mean, "torch": self.torch}[convention]


def factor(convention: str, rows: float) -> float:
    """Return a step size in this convention divided by the same step of the summed loss."""
    if convention not in CONVENTIONS:
        raise InputError(f'convention must be "sum", "mean" or "torch"; got {convention!r}.')
    return {"sum": 1, "mean": rows, "torch": rows / 2}[convention]
