"""A straight list of array operations on numbered slots, which can be played many times."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from symbolic.model import Floats

Operation = Callable[..., Floats]


class _Line(NamedTuple):
    result: int
    operation: Operation
    arguments: Sequence[int]


class Tape:
    """A list of operations, each of which fills a new slot from earlier ones. The first slots hold the inputs."""

    def __init__(self, inputs: int) -> None:
        self.inputs = self._slots = inputs
        self.constants: dict[int, Floats] = {}
        self.lines: list[_Line] = []
        self.outputs: list[int] = []

    def append(self, operation: Operation, arguments: Sequence[int]) -> int:
        """Append an operation, or do it now if its arguments are constants, and return the slot of its result."""
        slot, self._slots = self._slots, self._slots + 1
        if all(argument in self.constants for argument in arguments):
            self.constants[slot] = operation(*(self.constants[argument] for argument in arguments))
        else:
            self.lines.append(_Line(slot, operation, arguments))
        return slot

    def add_output(self, slot: int) -> None:
        own_memory = any(line.result == slot and isinstance(line.operation, np.ufunc) for line in self.lines)
        # Anything else may be a view of an input, which the caller overwrites with another output.
        self.outputs.append(slot if own_memory else self.append(np.positive, [slot]))

    def evaluate(self, *inputs: Floats) -> list[Floats]:
        """Return the outputs for one value of the inputs. A `Player` is faster for many."""
        values = self.constants | dict(enumerate(inputs))
        for result, operation, slots in self.lines:
            values[result] = operation(*(values[slot] for slot in slots))
        return [values[slot] for slot in self.outputs]
