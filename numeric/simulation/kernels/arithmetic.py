"""Sums and products of one matrix per run, at two to four times the speed of NumPy's broadcasting and BLAS.

Arrays have the shape (rows, columns, runs), with contiguous runs in whole tiles. An operand may have a single run.
"""

from __future__ import annotations

import numpy as np

from symbolic.model import Floats

from .compiling import inlined, kernel_for
from .vectors import LANES, Vector, fill_half, fill_lanes, fma, load_half, load_lanes, store

ADD, SUBTRACT, MULTIPLY = range(3)

_CACHED_TERMS = 64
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
    """Set out to the product of each run's two matrices."""
    rows, columns, runs = out.shape
    for lane in range(0, runs, LANES):
        for i in range(rows):
            for j in range(columns):
                total = fill_lanes(0.0)
                for term in range(len(right)):
                    total = fma(_entry(left, i, term, lane), _entry(right, term, j, lane), total)
                store(out, (i, j, lane), total)


@kernel_for(f"void({_ARRAYS})")
def shared_product(left: Floats, right: Floats, out: Floats) -> None:
    """Do `matrix_product` for a left factor with a single run. Four of its rows share each load of the other."""
    rows, columns, runs = out.shape
    for lane in range(0, runs, LANES // 2):
        for j in range(columns):
            for low in range(0, len(right), _CACHED_TERMS):
                for i in range(0, rows, 4):
                    # A short last group repeats a row.
                    a, b = np.uintp(i), np.uintp(min(i + 1, rows - 1))
                    c, e = np.uintp(min(i + 2, rows - 1)), np.uintp(min(i + 3, rows - 1))
                    sum_a = sum_b = sum_c = sum_e = fill_half(0.0)
                    if low:
                        sum_a, sum_b = load_half(out, (a, j, lane)), load_half(out, (b, j, lane))
                        sum_c, sum_e = load_half(out, (c, j, lane)), load_half(out, (e, j, lane))
                    for term in range(np.uintp(low), np.uintp(min(len(right), low + _CACHED_TERMS))):
                        entry = load_half(right, (term, j, lane))
                        sum_a, sum_b = fma(entry, left[a, term, 0], sum_a), fma(entry, left[b, term, 0], sum_b)
                        sum_c, sum_e = fma(entry, left[c, term, 0], sum_c), fma(entry, left[e, term, 0], sum_e)
                    store(out, (a, j, lane), sum_a)
                    store(out, (b, j, lane), sum_b)
                    store(out, (c, j, lane), sum_c)
                    store(out, (e, j, lane), sum_e)
