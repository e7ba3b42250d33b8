"""A straight list of array operations on numbered slots, which can be played many times."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from numeric.simulation.kernels.vectors import aligned_zeros
from symbolic.model import Floats

from .in_place import Operation, call_into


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


class Player:
    """Computes the outputs of a tape, at each call, from what the arrays `changing` hold by then. It serves one thread.

    New memory costs more than arithmetic on it, so each call overwrites the values of the one before, outputs included.
    """

    def __init__(self, tape: Tape, fixed: Sequence[Floats], changing: Sequence[Floats]) -> None:
        self._tape, self._fixed, self._changing = tape, fixed, changing
        self._calls: list[Callable[[], object]] = []
        self._outputs: list[Floats] = []

    def __call__(self) -> list[Floats]:
        if not self._outputs:
            self._first_play()
        else:
            for call in self._calls:
                call()
        return self._outputs

    def _first_play(self) -> None:
        """Give every value its memory, and note the calls that fill it."""
        values = self._tape.constants | dict(enumerate([*self._fixed, *self._changing]))
        changing = set(range(len(self._fixed), self._tape.inputs))
        for result, operation, slots in self._tape.lines:
            arguments = [values[slot] for slot in slots]
            if changing.isdisjoint(slots):
                values[result] = operation(*arguments)
                continue
            changing.add(result)
            first_run = operation(*(argument[..., :1] for argument in arguments))
            if any(np.may_share_memory(first_run, argument) for argument in arguments):
                # A view, such as a transpose, follows its argument by itself.
                values[result] = operation(*arguments)
            else:
                values[result] = aligned_zeros((*first_run.shape[:2], max(each.shape[2] for each in arguments)))
                self._calls.append(call_into(values[result], operation, arguments))
                self._calls[-1]()
        self._outputs = [values[slot] for slot in self._tape.outputs]
