"""Sums and products of one matrix per run, which NumPy's broadcasting does several times more slowly.

Arrays have the shape (rows, columns, runs), with contiguous runs in whole tiles. An operand may have a single run.
"""

from __future__ import annotations

from symbolic.model import Floats

from .compiling import inlined, kernel_for
from .vectors import LANES, Vector, fill_lanes, fma, load_lanes, store

ADD, SUBTRACT, MULTIPLY = range(3)

_OPERAND = "Array(float64, 3, 'A', readonly=True)"
_ARRAYS = f"{_OPERAND}, {_OPERAND}, float64[:, :, :]"


@inlined
def _entry(matrix: Floats, i: int, j: int, lane: int) -> Vector:
    return load_lanes(matrix, (i, j, lane)) if matrix.shape[2] > 1 else fill_lanes(matrix[i, j, 0])


@kernel_for(f"void(intp, {_ARRAYS})")
def entrywise(operation: int, left: Floats, right: Floats, out: Floats) -> None:
    """Add, subtract or multiply matrices of the shape of `out`."""
    rows, columns, runs = out.shape
    for i in range(rows):
        for j in range(columns):
            for lane in range(0, runs, LANES):
                a, b = _entry(left, i, j, lane), _entry(right, i, j, lane)
                store(out, (i, j, lane), a * b if operation == MULTIPLY else a + b if operation == ADD else a - b)


@kernel_for(f"void({_ARRAYS})")
def matrix_product(left: Floats, right: Floats, out: Floats) -> None:
    rows, columns, runs = out.shape
    for lane in range(0, runs, LANES):
        for i in range(rows):
            for j in range(columns):
                total = fill_lanes(0.0)
                for term in range(len(right)):
                    total = fma(_entry(left, i, term, lane), _entry(right, term, j, lane), total)
                store(out, (i, j, lane), total)
