"""Gradients for a tile of runs at once. Each row of a tile holds one coefficient, with a lane for each run."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from symbolic.model import Floats

from .compiling import inlined, part
from .gathered import CACHED_ENTRIES
from .randomness import choose
from .vectors import (
    LANES,
    PACK,
    Vector,
    Words,
    fill_half,
    fill_lanes,
    fma,
    interleave_high,
    interleave_low,
    load_half,
    load_lanes,
    load_pack,
    local_array,
    prefetch,
    store,
    where,
)


@inlined
def combination(start: Vector, weights: Floats, tile: Floats, low: int, high: int) -> Vector:
    """Return start plus the sum of weights[j] * tile[j] over low <= j < high."""
    for j in range(low, high):
        start = fma(load_lanes(tile, j), weights[np.uintp(j)], start)
    return start


@inlined
def _narrow_gradient(gradient: Floats, point: Floats, table: Floats, noise: Floats, kept: Words, d: int) -> None:
    """Do `masked_rows_gradient` for two or three columns. Half a tile then fits the registers, and stores are dear."""
    for lane in (0, LANES // 2):
        first = second = third = fill_half(0.0)
        for i in range(len(table)):
            row = table[np.uintp(i)]
            residual = fill_half(-row[d])
            if len(noise):
                residual = residual - load_half(noise, (i, lane))
            for j in range(d):
                residual = fma(load_half(point, (j, lane)), row[j], residual)
            residual = where(np.uint32(kept[np.uintp(i)] >> np.uint64(lane)), residual, 0.0)
            first, second = fma(residual, row[0], first), fma(residual, row[1], second)
            third = fma(residual, row[2], third)
        store(gradient, (0, lane), first)
        store(gradient, (1, lane), second)
        if d == 3:
            store(gradient, (2, lane), third)


@part
def masked_rows_gradient(
    gradient: Floats, point: Floats, table: Floats, noise: Floats, kept: Words, residuals: Floats
) -> None:
    """Set gradient to X^T W (X point - y - noise), for the table [X, y] and the row mask W whose bits are `kept`.

    The rows go in groups whose residuals stay in the first cache. A noise of no rows is zero.
    """
    d = len(point)
    # With d as a constant, the compiler unrolls the loops over it.
    if d == 3:
        _narrow_gradient(gradient, point, table, noise, kept, 3)
        return
    if d == 2:
        _narrow_gradient(gradient, point, table, noise, kept, 2)
        return
    for low in range(0, len(table), len(residuals)):
        rows = min(len(residuals), len(table) - low)
        for i in range(rows):
            row = table[np.uintp(low + i)]
            residual = fill_lanes(-row[np.uintp(d)])
            if len(noise):
                residual = residual - load_lanes(noise, low + i)
            store(residuals, i, where(kept[np.uintp(low + i)], combination(residual, row, point, 0, d), 0.0))
        for j in range(d):
            entry = load_lanes(gradient, j) if low else fill_lanes(0.0)
            for i in range(rows):
                entry = fma(load_lanes(residuals, i), table[np.uintp(low + i), np.uintp(j)], entry)
            store(gradient, j, entry)


@inlined
def dot(left: Floats, right: Floats, length: int) -> Vector:
    """Return for each run the product of its first `length` entries in two tiles."""
    product = fill_lanes(0.0)
    for j in range(length):
        product = fma(load_lanes(left, j), load_lanes(right, j), product)
    return product


@inlined
def _shuffle(shuffled: Floats, packs: Floats) -> None:
    """Interleave the two halves of PACK by PACK numbers. Three such shuffles transpose them."""
    for i in range(PACK // 2):
        upper, lower = load_pack(packs, i), load_pack(packs, i + PACK // 2)
        store(shuffled, 2 * i, interleave_low(upper, lower))
        store(shuffled, 2 * i + 1, interleave_high(upper, lower))


@part
def copy_picked_row(rows: Floats, table: Floats, noise: Floats, picked: NDArray[np.uint32], slot: int) -> None:
    """Copy the row of [X, y + noise] that each run picked beside those of the others. The table is padded."""
    packs, shuffled, d = local_array(0.0), local_array(0.0), len(rows) - 1
    if table.size > CACHED_ENTRIES:
        for lane in range(LANES):
            for j in range(0, table.shape[1], PACK):
                prefetch(table, (picked[lane, slot], j))
    for lane in range(0, LANES, PACK):
        for j in range(0, table.shape[1], PACK):
            for i in range(PACK):
                store(packs, i, load_pack(table, (picked[np.uintp(lane + i), slot], j)))
            _shuffle(shuffled, packs)
            _shuffle(packs, shuffled)
            _shuffle(shuffled, packs)
            for i in range(PACK):
                if j + i <= d:
                    store(rows, (j + i, lane), load_pack(shuffled, i))
    if len(noise):
        for lane in range(LANES):
            rows[d, lane] += noise[picked[lane, slot], lane]


@inlined
def spread_row(rows: Floats, table: Floats, noise: Floats, i: int, kept: np.uint64) -> None:
    """Copy row i of [X, y + noise] to each run that keeps it. For the others its part of X is zero."""
    d = len(rows) - 1
    for j in range(d):
        store(rows, j, where(kept, fill_lanes(table[i, j]), 0.0))
    store(rows, d, load_lanes(noise, i) + table[i, d] if len(noise) else fill_lanes(table[i, d]))


@inlined
def add_row(gradient: Floats, point: Floats, rows: Floats, scales: Floats) -> None:
    """Add the scaled x (x . point - y) to each run's gradient, for its row [x, y] in `rows`."""
    d = len(point)
    residual = (dot(rows, point, d) - load_lanes(rows, d)) * load_lanes(scales, 0)
    for j in range(d):
        store(gradient, j, fma(load_lanes(rows, j), residual, load_lanes(gradient, j)))


@part
def times_triangle(product: Floats, triangle: Floats, tile: Floats) -> None:
    """Set product to R tile, for an upper triangular R."""
    for i in range(len(triangle)):
        store(product, i, combination(fill_lanes(0.0), triangle[i], tile, i, triangle.shape[1]))


@part
def times_transposed_triangle(product: Floats, triangle: Floats, tile: Floats) -> None:
    """Set product to R^T tile, for an upper triangular R."""
    for j in range(triangle.shape[1]):
        store(product, j, combination(fill_lanes(0.0), triangle[:, j], tile, 0, min(j + 1, len(triangle))))


@part
def full_gradient(gradient: Floats, point: Floats, gram: Floats, at_zero: Floats) -> None:
    """Set gradient to X^T X point + at_zero."""
    d = len(point)
    # Three rows share each load of the point.
    for i in range(0, d - 2, 3):
        upper, middle, lower = load_lanes(at_zero, i), load_lanes(at_zero, i + 1), load_lanes(at_zero, i + 2)
        for j in range(d):
            entry = load_lanes(point, j)
            upper = fma(entry, gram[i, j], upper)
            middle = fma(entry, gram[i + 1, j], middle)
            lower = fma(entry, gram[i + 2, j], lower)
        store(gradient, i, upper)
        store(gradient, i + 1, middle)
        store(gradient, i + 2, lower)
    for i in range(d - d % 3, d):
        store(gradient, i, combination(load_lanes(at_zero, i), gram[i], point, 0, d))


@part
def coordinate_gradient(
    gradient: Floats,
    point: Floats,
    gram: Floats,
    at_zero: Floats,
    words: Words,
    cumulative: Floats,
    guide: NDArray[np.intp],
    weights: Floats,
) -> None:
    """Set gradient to one weighted entry of the full gradient, which each run chooses with its random word."""
    for j in range(len(point)):
        store(gradient, j, fill_lanes(0.0))
    for lane in range(LANES):
        i = choose(words[lane], cumulative, guide)
        entry = at_zero[i, lane]
        for j in range(len(point)):
            entry += gram[i, j] * point[j, lane]
        gradient[i, lane] = weights[i] * entry
