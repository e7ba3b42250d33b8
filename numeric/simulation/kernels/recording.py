"""Sums over runs of everything that a simulation reports, in the order of `Quantities`."""

from __future__ import annotations

import numpy as np

from numeric.simulation.tally import MAGNIFICATION, NEEDS_MAGNIFYING
from symbolic.model import Floats

from .compiling import inlined, kernel, part
from .randomness import first_lanes
from .side_by_side import combination
from .vectors import LANES, Vector, fill_lanes, first, fma, load_lanes, store, total, where


@inlined
def _add(sums: Floats, place: int, values: Vector, live: np.uint64, opening: bool) -> None:
    if opening:
        sums[0, place] = first(values)
    differences = where(live, values - sums[0, place], 0.0)
    sums[1, place] += total(differences)
    squares = total(differences * differences)
    sums[2, place] += squares
    if squares < NEEDS_MAGNIFYING:
        magnified = differences * MAGNIFICATION
        sums[3, place] += total(magnified * magnified)


@part
def record(
    sums: Floats, beta: Floats, target: Floats, residual: Floats, root: Floats, error: Floats, runs: int, opening: bool
) -> None:
    """Add the first `runs` lanes of a tile to `sums`, whose rows are the arguments of `Tally.from_sums`.

    The opening tile sets the pivots. `root` has |root e| = |X e|, and `error` is room for e.
    """
    d, live = len(error), first_lanes(runs)
    zero = fill_lanes(0.0)
    squared_error = squared_image = zero
    for i in range(d):
        e = load_lanes(beta, i) - load_lanes(target, i)
        store(error, i, e)
        squared_error = fma(e, e, squared_error)
        _add(sums, 2 + i, e, live, opening)
    for i in range(len(root)):
        image = combination(zero, root[i], error, i, d)
        squared_image = fma(image, image, squared_image)
    _add(sums, 0, squared_error, live, opening)
    _add(sums, 1, squared_image * 0.5, live, opening)
    place = 2 + d
    for i in range(d):
        e = load_lanes(error, i)
        for j in range(i + 1):
            _add(sums, place + j, e * load_lanes(error, j), live, opening)
        place += i + 1
    for i in range(d):
        e = load_lanes(error, i)
        for j in range(len(residual)):
            _add(sums, place + j, e * load_lanes(residual, j), live, opening)
        place += len(residual)


@kernel
def record_tiles(
    sums: Floats, betas: Floats, targets: Floats, residuals: Floats, root: Floats, errors: Floats, runs: int
) -> None:
    """Record all runs of a block, of which the last tile may hold only a few."""
    for tile in range(len(betas)):
        live = min(LANES, runs - tile * LANES)
        record(sums, betas[tile], targets[tile], residuals[tile], root, errors[tile % len(errors)], live, tile == 0)
