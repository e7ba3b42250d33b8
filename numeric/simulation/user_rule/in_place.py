"""The fastest way to repeat an operation of `batched` into memory that is already there."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from numeric.simulation.kernels import arithmetic
from numeric.simulation.kernels.vectors import LANES
from symbolic.model import Floats

from . import batched

Operation = Callable[..., Floats]

_ENTRYWISE: dict[Operation, int] = {
    np.add: arithmetic.ADD,
    np.subtract: arithmetic.SUBTRACT,
    np.multiply: arithmetic.MULTIPLY,
}
# From this many entries on, BLAS is faster with a matrix that all runs share.
_BLAS_ENTRIES = 2000


def call_into(out: Floats, operation: Operation, arguments: Sequence[Floats]) -> Callable[[], object]:
    """Return the call that sets `out` to operation(*arguments), for whatever the arguments hold by then."""
    if out.shape[2] % LANES == 0 and all(map(_fits_kernels, arguments)):
        if operation in _ENTRYWISE:
            left, right = (np.broadcast_to(argument, (*out.shape[:2], argument.shape[2])) for argument in arguments)
            return partial(arithmetic.entrywise, _ENTRYWISE[operation], left, right, out)
        if operation is batched.product and not _suits_blas(*arguments):
            return partial(arithmetic.matrix_product, arguments[0], arguments[1], out)
    if isinstance(operation, np.ufunc):
        return partial(operation, *arguments, out)
    if operation is batched.product and arguments[0].shape[2] == out.shape[1] == 1:
        return partial(np.matmul, arguments[0][..., 0], arguments[1][:, 0], out[:, 0])
    return lambda: np.copyto(out, operation(*arguments))


def _fits_kernels(value: Floats) -> bool:
    contiguous_runs = value.shape[2] == 1 or value.strides[2] == value.itemsize
    return contiguous_runs and value.dtype == np.float64


def _suits_blas(left: Floats, right: Floats) -> bool:
    return any(factor.shape[2] == 1 and factor.size >= _BLAS_ENTRIES for factor in (left, right))
