"""What can go wrong in evaluating a claim."""

import traceback
from collections.abc import Container
from pathlib import Path

from symbolic.model import InputError


class ClaimError(InputError):
    """The claim itself has a mistake."""


class UndefinedError(ArithmeticError):
    """The claim has no value on this instance, or none that this arithmetic can give."""


class FloatRangeError(UndefinedError):
    """A value has left the range of floats, which no line of the claim is to blame for."""


class EmptyRangeError(UndefinedError):
    """An integer variable has no possible value on this instance, so the claim says nothing about it."""


def located(error: BaseException, files: Container[str]) -> str:
    """Return the message of `error`, after the last line of one of `files` that led to it."""
    if isinstance(error, FloatRangeError):
        return str(error)
    chain = (link for link in (error.__cause__, error) if link is not None)
    frames = [frame for link in chain for frame in traceback.extract_tb(link.__traceback__)[::-1]]
    place = next(
        (f"{Path(frame.filename).name}, line {frame.lineno}: " for frame in frames if frame.filename in files), ""
    )
    kind = "" if isinstance(error, InputError | UndefinedError) else f"{type(error).__name__}: "
    return f"{place}{kind}{error}"
