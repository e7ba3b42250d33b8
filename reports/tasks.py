"""Independent pieces of work, which a caller may spread over several processes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

Result = TypeVar("Result")


class TaskRunner(Protocol):
    """A function that does picklable tasks, in any order and anywhere, and returns their results in order."""

    def __call__(self, tasks: Sequence[Callable[[], Result]], /) -> list[Result]: ...


def in_order(tasks: Sequence[Callable[[], Result]], /) -> list[Result]:
    """Do the tasks one by one, in this process."""
    return [task() for task in tasks]
