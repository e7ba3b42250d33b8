"""A straight list of NumPy operations on numbered slots, which can be played many times."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from symbolic.model import Floats


class _Operation(NamedTuple):
    result: int
    function: Callable[..., Any]
    arguments: Sequence[int]


class Tape:
    """The first slots hold the inputs."""

    def __init__(self, inputs: int) -> None:
        self._constants: list[Any] = [None] * inputs
        self._operations: list[_Operation] = []
        self._outputs: list[int] = []

    def append(self, function: Callable[..., Any], arguments: Sequence[int]) -> int:
        """Append an operation, or do it now if its arguments are constants, and return the slot of its result."""
        slot, known = len(self._constants), [self._constants[argument] for argument in arguments]
        if any(value is None for value in known):
            self._operations.append(_Operation(slot, function, arguments))
            self._constants.append(None)
        else:
            self._constants.append(function(*known))
        return slot

    def add_output(self, slot: int) -> None:
        fresh = any(result == slot and isinstance(function, np.ufunc) for result, function, _ in self._operations)
        # Anything else may be a view of memory that the next play overwrites.
        self._outputs.append(slot if fresh else self.append(np.copy, [slot]))

    def player(self, *fixed: Floats) -> Callable[..., list[Floats]]:
        """Return the function from the inputs after the `fixed` ones to the outputs, for use by one thread.

        It writes over the intermediate values of its last call, since new memory costs more than arithmetic on it.
        """
        values, operations = [*fixed, *self._constants[len(fixed) :]], []
        for result, function, arguments in self._operations:
            if all(values[argument] is not None for argument in arguments):
                values[result] = function(*[values[argument] for argument in arguments])
            else:
                in_place = isinstance(function, np.ufunc) and result not in self._outputs
                operations.append((result, function, arguments, in_place))
        last_shapes: list[tuple[int, ...]] = []

        def play(*inputs: Floats) -> list[Floats]:
            shapes = [value.shape for value in inputs]
            same_shapes = shapes == last_shapes
            values[len(fixed) : len(fixed) + len(inputs)], last_shapes[:] = inputs, shapes
            for result, function, arguments, in_place in operations:
                if in_place and same_shapes:
                    function(*[values[argument] for argument in arguments], out=values[result])
                else:
                    values[result] = function(*[values[argument] for argument in arguments])
            return [values[slot] for slot in self._outputs]

        return play
