"""The working precision of FLINT and mpmath, which all threads of a process share."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import flint
import mpmath

_lock = threading.RLock()


@contextmanager
def working_precision(bits: int | None = None) -> Iterator[None]:
    """Calculate with this many bits, or else the present number, while other threads wait to change it.

    It may be nested. Inside it, never wait for another thread that may want it too.

    >>> with working_precision(200):
    ...     flint.ctx.prec, mpmath.mp.prec
    (200, 200)
    """
    with _lock:
        before = flint.ctx.prec, mpmath.mp.prec
        try:
            if bits is not None:
                flint.ctx.prec = mpmath.mp.prec = bits
            yield
        finally:
            flint.ctx.prec, mpmath.mp.prec = before


def midpoint_fraction(ball: flint.arb) -> flint.fmpq:
    """Return the centre of a finite ball, exactly.

    >>> midpoint_fraction(flint.arb(0.75, 0.1))
    3/4
    """
    mantissa, exponent = ball.mid().man_exp()
    return flint.fmpq(mantissa) * flint.fmpq(2) ** int(exponent)


def _renew_lock() -> None:
    # A thread that held the lock at a fork does not exist in the child.
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)
