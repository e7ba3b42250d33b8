"""The simulator of any rule: it evaluates the traced step on a batch of runs."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count, islice, repeat
from typing import NamedTuple, TypeVar

import numpy as np

from numeric.parallel import stop_flag
from numeric.simulation.blocks import block_size
from numeric.simulation.instance import Draw, SimulationData
from numeric.simulation.kernels.recording import record_tiles
from numeric.simulation.kernels.vectors import LANES, aligned_zeros, whole_tiles
from numeric.simulation.quantities import Quantities
from numeric.simulation.tally import Tally
from numeric.simulation.timeline import Timeline
from symbolic.model import Floats, InputError, Law, Problem

from .masks import MaskSource, kind_of, masks_of
from .player import Player
from .step_formula import StepFormula

Item = TypeVar("Item")

_CACHED_ENTRIES = 2**17
_MEMORY_ENTRIES = 2**22
_NANOSECONDS_PER_ENTRY = 1
_KEPT_PLAYERS = 8


class _Step(NamedTuple):
    formula: int
    """Its place in `GeneralJob.formulas`."""
    sources: tuple[int, ...]
    """For each mask, its place in `GeneralJob.laws`."""


@dataclass(frozen=True)
class GeneralJob:
    """The simulation of any rule, one array operation at a time. A call tallies one block of runs."""

    instance: SimulationData
    quantities: Quantities
    formulas: Sequence[StepFormula]
    steps: Sequence[_Step]
    """A single one stands for all."""
    laws: Sequence[Sequence[Law]]
    """For each mask, its laws in the steps that draw it."""
    alphas: Floats
    averaging: Floats

    @classmethod
    def of(cls, problem: Problem, instance: SimulationData, quantities: Quantities, timeline: Timeline) -> GeneralJob:
        formulas: dict[StepFormula, int] = {}
        laws: dict[Hashable, tuple[int, list[Law]]] = {}
        steps: list[_Step] = []
        last = None
        for k, rule in enumerate(timeline.rules):
            masks, sources = rule.masks(problem.n, problem.d), []
            if (traced := problem.trace.formula(rule, masks)) is not last:
                if last is not None and traced.state != last.state:
                    raise InputError(
                        f"The scheme of step {k} has another state than that of step 0. Keep the same wrappers "
                        "throughout; a momentum of 0 does nothing."
                    )
                last, formula = traced, formulas.setdefault(StepFormula.of(traced), len(formulas))
            for name, law in masks.items():
                source, its_laws = laws.setdefault((name, kind_of(law)), (len(laws), []))
                sources.append(source)
                its_laws.append(law)
            steps.append(_Step(formula, tuple(sources)))
        by_source = [its_laws for _, its_laws in laws.values()]
        return cls(instance, quantities, list(formulas), steps, by_source, timeline.alphas, timeline.averaging)

    @cached_property
    def entries(self) -> int:
        """The most numbers that a value holds for each run."""
        formula = self.formulas[0]
        (_, y), (_, *state_and_masks) = formula.data, formula.changing
        return max(formula.program().largest_among([y, *state_and_masks]), len(self.instance.y))

    def block_runs(self, runs: int) -> int:
        entries = self.entries
        most = max(_CACHED_ENTRIES // entries, min(LANES, _MEMORY_ENTRIES // entries), 1)
        nanoseconds = _NANOSECONDS_PER_ENTRY * entries * max(1, int(self.quantities.steps[-1]))
        # Threads fight over the interpreter's lock unless each call is long, so batches are as large as can be.
        least = min(most, max(most // 4, -(-runs // 2)))
        size = block_size(runs, nanoseconds, self.quantities.merge_nanoseconds, least=least, most=most)
        return whole_tiles(size) if most >= LANES else size

    def __call__(self, rng: np.random.Generator, runs: int) -> Tally:
        # The kernels need whole tiles. A few spare runs cost less than going without them.
        width = whole_tiles(runs) if 4 * runs > LANES and LANES * self.entries <= _MEMORY_ENTRIES else runs
        draw = self.instance.draw(rng, 1, width)
        recorder = _Recorder(self.instance, self.quantities, draw, runs, width)
        path = self._path(draw, [masks_of(laws, rng, width) for laws in self.laws], width)
        for index, beta in enumerate(path):
            recorder.add(index, beta)
        return self.quantities.tally(recorder.sums, recorder.errors, runs)

    def _path(self, draw: Draw, sources: Sequence[MaskSource], width: int) -> Iterator[Floats]:
        """Yield beta, or its running average, at the recorded steps."""
        X, y = self.instance.X[..., None], self.instance.y[:, None, None]
        y = y + draw.noise[0][:, None] if draw.noise.size else y
        first, alpha = self.formulas[0].first_state(draw.start[0][:, None]), np.empty((1, 1, 1))
        state = [aligned_zeros((len(part), 1, width if sources or self.instance.normal_draws else 1)) for part in first]
        for part, value in zip(state, first, strict=True):
            part[...] = value
        reported = state[0].copy() if len(self.averaging) else state[0]

        @lru_cache(_KEPT_PLAYERS)
        def player(step: _Step) -> Player:
            masks = (sources[source].mask for source in step.sources)
            return Player(self.formulas[step.formula].program().tape, (X, y), (alpha, *state, *masks))

        timeline, stop = zip(count(), _in_turn(self.steps), _in_turn(self.alphas.tolist())), stop_flag()
        for gap in np.diff(self.quantities.steps, prepend=0).tolist():
            for k, step, step_size in islice(timeline, gap):
                if stop[0]:
                    raise KeyboardInterrupt
                alpha.fill(step_size)
                for source in step.sources:
                    sources[source].draw()
                for index, value in enumerate(player(step)()):
                    state[index][...] = value
                if len(self.averaging):
                    reported *= 1 - self.averaging[k]
                    reported += self.averaging[k] * state[0]
            yield reported


def _in_turn(values: Sequence[Item]) -> Iterator[Item]:
    """Return a value for each step, from a list of them or from a single one that stands for all."""
    return repeat(values[0]) if len(values) == 1 else iter(values)


class _Recorder:
    """Hands a batch of `width` runs to the compiled sums, of which the first `runs` count."""

    def __init__(self, instance: SimulationData, quantities: Quantities, draw: Draw, runs: int, width: int) -> None:
        self._runs, self._width = runs, width
        self._references = self._tiled(draw.target[0]), self._tiled(draw.residual[0]), np.array(instance.root)
        self.sums, self.errors = quantities.new_buffers(whole_tiles(runs) // LANES, LANES)

    def add(self, index: int, beta: Floats) -> None:
        errors = self.errors[index % len(self.errors)]
        record_tiles(self.sums[index], self._tiled(beta[:, 0]), *self._references, errors, self._runs)

    def _tiled(self, values: Floats) -> Floats:
        """Return values of shape (entries, width or 1) in the shape (tiles, entries, lanes)."""
        if values.shape[1] % LANES:
            padded = np.zeros((len(values), whole_tiles(self._width)))
            padded[:, : self._width] = values
            values = padded
        return np.ascontiguousarray(values.reshape(len(values), values.shape[1] // LANES, LANES).swapaxes(0, 1))
