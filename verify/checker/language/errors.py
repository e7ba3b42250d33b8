"""What can go wrong in tracing or evaluating a claim."""

import traceback
from collections.abc import Container
from pathlib import Path

from symbolic.model import InputError


class ClaimError(InputError):
    """The claim itself has a mistake."""


class UndefinedError(ArithmeticError):
    """The claim has no value on this instance, or none that this arithmetic can give."""


class NeedsValue(BaseException):
    """Python asked for the value of a variable, to branch or to count. A claim's own `except` must not catch this."""


class NeedsUnrolling(BaseException):
    """Python asked for the value of a bound variable, so its binder has to be written out."""


def place_of(error: BaseException, files: Container[str]) -> str:
    """Return the last line of one of `files` that led to the error, as "claim.py, line 3", or "" if none did."""
    chain = (link for link in (error.__cause__, error) if link is not None)
    frames = [frame for link in chain for frame in traceback.extract_tb(link.__traceback__)[::-1]]
    return next(
        (f"{Path(frame.filename).name}, line {frame.lineno}" for frame in frames if frame.filename in files), ""
    )


def located(error: BaseException, files: Container[str]) -> str:
    """Return the message of `error`, after the last line of one of `files` that led to it."""
    place = place_of(error, files)
    kind = "" if isinstance(error, InputError | UndefinedError) else f"{type(error).__name__}: "
    return f"{place}: {kind}{error}" if place else f"{kind}{error}"
