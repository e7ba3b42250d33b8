"""A budget that counts operations, so that a result never depends on how fast the machine is."""

from __future__ import annotations

import numpy as np
from flint import ctx, fmpq
from numpy.typing import NDArray

from symbolic.model import LimitError

MAX_WORK = 30_000_000
CALL = 20
"""What a call of Python or NumPy costs, in operations on single numbers."""


class WorkBudget:
    """How many operations on numbers a computation has done, and may do."""

    def __init__(self, limit: float = MAX_WORK) -> None:
        self.limit, self.spent = limit, 0.0

    def allows(self, operations: float) -> bool:
        """Return whether so many more operations at the working precision stay within the limit."""
        return self.spent + _weighted(operations) <= self.limit

    def spend(self, operations: float) -> None:
        """Count operations that are about to be done, or refuse them."""
        if not self.allows(operations):
            raise LimitError(f"it needs more than the {self.limit:,.0f} operations that a certificate may take")
        self.spent += _weighted(operations)


def in_flint(products: float) -> float:
    """Return how many operations so many products of balls count as inside FLINT's matrix routines."""
    return products * (1 / 8 + _of_digits()) / (1 + _of_digits())


def of_fractions(numbers: NDArray[np.object_]) -> float:
    """Return how many more operations an array counts as if it holds long fractions, which have to be cancelled."""
    sample = numbers.flat[:: max(1, numbers.size // 3)].tolist()
    bits = max((number.height_bits() for number in sample if isinstance(number, fmpq)), default=0)
    return float(numbers.size * (bits / 150) ** 1.4 / (1 + _of_digits()))


def _of_digits() -> float:
    """Return what the digits of a ball cost in a product, where the call itself costs 1."""
    return float((ctx.prec / 700) ** 1.5)


def _weighted(operations: float) -> float:
    return operations * (1 + _of_digits())
