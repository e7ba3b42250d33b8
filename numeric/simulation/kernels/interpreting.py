"""The loop that runs straight-line code, step after step, on the runs of a tile at once."""

from __future__ import annotations

from typing import Any

import numpy as np

from symbolic.model import Floats

from .compiling import inlined, kernel
from .randomness import Words, draw_bits
from .recording import record
from .vectors import LANES, fill_lanes, fma, load_lanes, store, where

ZERO, ONE, FIRST_INPUT = 0, 1, 2
BY_CONSTANT = -1


@inlined
def _execute(code: Any, registers: Floats) -> None:
    lines = code.instructions
    for line in range(len(lines)):
        result, a, b, c = lines[line, 0], lines[line, 1], lines[line, 2], lines[line, 3]
        if b == BY_CONSTANT:
            value = fma(load_lanes(registers, a), code.constants[line], load_lanes(registers, c))
        else:
            value = fma(load_lanes(registers, a), load_lanes(registers, b), load_lanes(registers, c))
        store(registers, result, value)


@kernel
def interpret_tiles(
    code: Any,
    registers: Floats,
    carried: Floats,
    shared: Floats,
    streams: Words,
    chances: Floats,
    words: Words,
    bits: int,
    drawn: Floats,
    recorded: Any,
    sums: Floats,
    targets: Floats,
    residuals: Floats,
    root: Floats,
    errors: Floats,
    runs: int,
) -> None:
    """Take a step for each row of `shared`, and record after those that `recorded` counts up to, or 0 for before.

    The inputs of the code are: what a tile has `carried` over, whose first entries are recorded and are replaced by
    the outputs; the step's `shared` numbers; its `bits` entries of masks, drawn with `chances`; its `drawn` entries.
    """
    store(registers, ONE, fill_lanes(1.0))
    for tile in range(len(carried)):
        own, index, live = carried[tile], 0, min(LANES, runs - tile * LANES)
        for step in range(len(shared) + 1):
            if index < len(recorded) and recorded[index] == step:
                error = errors[index % len(errors), tile % errors.shape[1]]
                record(sums[index], own, targets[tile], residuals[tile], root, error, live, tile == 0)
                index += 1
            if step == len(shared):
                break
            place = FIRST_INPUT
            for entry in range(len(own)):
                store(registers, place + entry, load_lanes(own, entry))
            place += len(own)
            for entry in range(shared.shape[1]):
                store(registers, place + entry, fill_lanes(shared[step, entry]))
            place += shared.shape[1]
            draw_bits(streams, chances[step if len(chances) > 1 else 0], words)
            for entry in range(bits):
                store(registers, place + entry, where(words[entry], fill_lanes(1.0), 0.0))
            place += bits
            for entry in range(drawn.shape[1]):
                store(registers, place + entry, load_lanes(drawn, (step, entry, np.intp(tile * LANES))))
            _execute(code, registers)
            for entry in range(len(code.outputs)):
                store(own, entry, load_lanes(registers, code.outputs[entry]))
