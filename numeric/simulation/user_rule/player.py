"""A tape played again and again in the same memory, with compiled sums and products."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from numeric.simulation.kernels import arithmetic
from numeric.simulation.kernels.vectors import LANES, aligned_zeros
from symbolic.model import Floats

from . import batched
from .tape import Operation, Tape

_ENTRYWISE: dict[Operation, int] = {
    np.add: arithmetic.ADD,
    np.subtract: arithmetic.SUBTRACT,
    np.multiply: arithmetic.MULTIPLY,
}


class Player:
    """A tape that is bound to its memory, for one thread. A call computes the outputs from what `changing` holds.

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


def call_into(out: Floats, operation: Operation, arguments: Sequence[Floats]) -> Callable[[], object]:
    """Return the call that sets `out` to operation(*arguments), for whatever the arguments hold by then."""
    if out.shape[2] % LANES == 0 and all(map(_fits_kernels, arguments)):
        if operation in _ENTRYWISE:
            left, right = (np.broadcast_to(argument, (*out.shape[:2], argument.shape[2])) for argument in arguments)
            return partial(arithmetic.entrywise, _ENTRYWISE[operation], left, right, out)
        if operation is batched.product:
            return _product_into(out, arguments[0], arguments[1])
    if isinstance(operation, np.ufunc):
        return partial(operation, *arguments, out)
    return lambda: np.copyto(out, operation(*arguments))


def _fits_kernels(value: Floats) -> bool:
    contiguous_runs = value.shape[2] == 1 or value.strides[2] == value.itemsize
    return contiguous_runs and value.dtype == np.float64


def _product_into(out: Floats, left: Floats, right: Floats) -> Callable[[], object]:
    if right.shape[2] == 1:
        out, left, right = batched.transpose(out), batched.transpose(right), batched.transpose(left)
    shares_loads = left.shape[2] == 1 and len(left) > 2
    return partial(arithmetic.shared_product if shares_loads else arithmetic.matrix_product, left, right, out)
