"""A budget that counts operations, so that a result never depends on how fast the machine is."""

from __future__ import annotations

from flint import ctx

from symbolic.model import LimitError

MAX_WORK = 30_000_000
CALL = 20
"""What a call of Python or NumPy costs, in operations on single numbers."""
IN_FLINT = 8
"""How many operations inside one of FLINT's matrix routines cost as much as one from Python."""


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


def _weighted(operations: float) -> float:
    return float(operations * (1 + (ctx.prec / 700) ** 1.5))
