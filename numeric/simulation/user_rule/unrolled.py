"""The simulator of a small rule that only adds and multiplies: its step is written out entry by entry."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from numeric.parallel import raise_if_stopped
from numeric.simulation.builtin.compiled import block_of_tiles
from numeric.simulation.kernels.compiling import writable
from numeric.simulation.kernels.interpreting import interpret_tiles
from numeric.simulation.kernels.randomness import new_streams, probability_row
from numeric.simulation.kernels.vectors import LANES, aligned_zeros, whole_packs
from numeric.simulation.tally import Tally
from symbolic.model import Floats, Law

from .masks import held_shape, keep_chances, masks_of
from .scalar_code import Code, TooLong, Writer
from .simulator import GeneralJob, Recorder, averaged, tiled

_MAX_OPERATIONS = 20_000
_STRETCH_ENTRIES = 2**17
_STRETCH_OPERATIONS = 2**28


@dataclass(frozen=True)
class UnrolledJob:
    """Simulates a block of runs of a rule whose formula is the same at every step."""

    general: GeneralJob
    code: Code
    chances: Sequence[Floats]
    """For each mask of independent bits, the result of `keep_chances`. The kernel draws these masks itself."""
    other_laws: Sequence[Sequence[Law]]

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, general: GeneralJob, runs: int) -> UnrolledJob | None:
        """Return the job, or None if the step cannot be written out, or if that would take longer than it saves."""
        longest, expected = _operations_that_pay(general, runs), 3 * max(general.entries, general.instance.X.size)
        if expected > longest or any(step != general.steps[0] for step in general.steps):
            return None
        chances = [keep_chances(laws) for laws in general.laws]
        try:
            code = _written_out(general, [each is not None for each in chances], 3 * longest)
        except (TypeError, ArithmeticError, TooLong):
            return None
        other_laws = [laws for laws, each in zip(general.laws, chances, strict=True) if each is None]
        job = cls(general, code, [each for each in chances if each is not None], other_laws)
        if not interpret_tiles.signatures:
            # Compile now: in a worker thread, Ctrl-C could not stop it.
            job._run(np.random.default_rng(0), 1, last=0)
        return job

    def block_runs(self, runs: int) -> int:
        if self.other_laws:
            return self.general.block_runs(runs)
        instance, step = self.general.instance, (len(self.code.instructions) + self.code.registers) / 12
        most = max(LANES, _STRETCH_ENTRIES // (instance.normal_draws + len(self.code.outputs)))
        return block_of_tiles(instance, self.general.quantities, runs, step, most)

    def __call__(self, rng: np.random.Generator, runs: int) -> Tally:
        quantities = self.general.quantities
        return quantities.tally(*self._run(rng, runs, int(quantities.steps[-1])), runs)

    def _run(self, rng: np.random.Generator, runs: int, last: int) -> tuple[Floats, Floats]:
        general, code, recorded = self.general, Code(*map(writable, self.code)), self.general.quantities.steps
        draw = general.instance.draw(rng, 1, runs)
        state = general.formulas[0].first_state(draw.start[0][:, None])
        parts = [part[:, 0] for part in state[: len(general.averaging) > 0] + state] + [draw.noise[0]]
        carried = np.concatenate([tiled(part, runs) for part in parts], axis=1)
        recorder = Recorder(general.instance, general.quantities, draw, runs)
        sums, errors, references = recorder.sums, recorder.errors, recorder.references
        registers, streams = aligned_zeros((code.registers, LANES)), new_streams(rng)
        bits, done = sum(each.shape[1] for each in self.chances), 0
        words = np.empty(whole_packs(bits), np.uint64)
        for ks, drawn in self._stretches(rng, runs, last):
            raise_if_stopped()
            upto = np.searchsorted(recorded, ks.stop, side="right")
            shared = np.hstack(
                [np.empty((len(ks), 0)), *(each[ks.start : ks.stop, None] for each in _changing(general))]
            )
            masks = streams, self._chances_at(ks), words, bits, drawn
            kept = errors[done:] if general.quantities.keep_runs else errors
            steps = recorded[done:upto] - ks.start
            interpret_tiles(code, registers, carried, shared, *masks, steps, sums[done:], *references, kept, runs)
            done = int(upto)
        return sums, errors

    def _chances_at(self, ks: range) -> Floats:
        rows = slice(ks.start, ks.stop) if len(self.general.steps) > 1 else slice(1)
        return probability_row(np.hstack([each[rows] for each in self.chances] or [np.empty((1, 0))]))

    def _stretches(self, rng: np.random.Generator, runs: int, last: int) -> Iterator[tuple[range, Floats]]:
        """Yield a few steps at a time, with those of their masks that the kernel does not draw."""
        sources = [masks_of(laws, rng, runs) for laws in self.other_laws]
        ends = np.cumsum([0, *(math.prod(held_shape(laws[0])) for laws in self.other_laws)]).tolist()
        lanes = -(-runs // LANES) * LANES
        length = min(
            _STRETCH_ENTRIES // (ends[-1] * lanes + self.code.registers),
            _STRETCH_OPERATIONS // (lanes * (len(self.code.instructions) + self.code.registers)),
        )
        drawn = aligned_zeros((length := max(1, min(length, last)), ends[-1], lanes))
        for first in range(0, max(last, 1), length):
            ks = range(first, min(last, first + length))
            for source, start, end in zip(sources, ends, ends[1:], strict=False):
                for place, mask in zip(drawn[: len(ks)], source, strict=False):
                    place[start:end, :runs] = mask.reshape(end - start, runs)
            yield ks, drawn


def _operations_that_pay(general: GeneralJob, runs: int) -> int:
    """Return the length of code that is about as fast as NumPy, from rough times in nanoseconds."""
    steps, tiles = int(general.quantities.steps[-1]), -(-runs // LANES)
    in_numpy, to_write, on_a_tile = 20_000 + 2 * general.entries * runs, 8000, 7
    return min(_MAX_OPERATIONS, steps * in_numpy // (to_write + steps * tiles * on_a_tile))


def _changing(general: GeneralJob) -> list[Floats]:
    """Return the numbers that all runs share and that depend on k: the step sizes and the weights of the average."""
    return [general.alphas] * (len(general.alphas) > 1) + [general.averaging] * (len(general.averaging) > 0)


def _written_out(general: GeneralJob, is_bits: list[bool], longest: int) -> Code:
    """Return the code of one step, with its inputs in the order of `interpret_tiles`."""
    instance, formula, writer = general.instance, general.formulas[0], Writer(longest)
    averages = len(general.averaging) > 0
    average = writer.inputs(len(instance.start) * averages, 1)
    state = [writer.inputs(*part.shape) for part in formula.initial]
    y = instance.y[:, None, None] + (writer.inputs(len(instance.y), 1) if instance.sigma else 0)
    alpha = writer.inputs(1, 1) if len(general.alphas) > 1 else general.alphas.reshape(1, 1, 1)
    weight = writer.inputs(int(averages), 1)
    order = sorted(range(len(is_bits)), key=lambda source: not is_bits[source])
    masks = {source: writer.inputs(*held_shape(general.laws[source][0])) for source in order}
    play = formula.program().tape.player(instance.X[..., None], y)
    state = play(alpha, *state, *(masks[source] for source in general.steps[0].sources))
    reported = [averaged(average, state[0], weight)] if averages else []
    return writer.code([entry for part in reported + state for entry in part.flat])
