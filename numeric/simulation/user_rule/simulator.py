"""The simulator of any rule: it evaluates the traced step on a batch of runs."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, cycle
from typing import NamedTuple

import numpy as np

from numeric.parallel import raise_if_stopped
from numeric.simulation.blocks import block_size
from numeric.simulation.instance import Draw, SimulationData
from numeric.simulation.kernels.recording import record_tiles
from numeric.simulation.kernels.vectors import LANES
from numeric.simulation.quantities import Quantities
from numeric.simulation.tally import Tally
from numeric.simulation.timeline import Timeline
from symbolic.model import Floats, Law, Problem

from .masks import kind_of, masks_of
from .tracer import StepFormula, Tracer

_CACHED_ENTRIES = 2**17
_MEMORY_ENTRIES = 2**22
_LEAST_BATCH = 128
_NANOSECONDS_PER_ENTRY = 5


class _Step(NamedTuple):
    formula: int
    sources: list[int]
    """For each mask, its place in `GeneralJob.laws`."""


@dataclass(frozen=True)
class GeneralJob:
    """Simulates a block of runs of any rule."""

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
        tracer, steps = Tracer(problem), []
        laws: dict[Hashable, tuple[int, list[Law]]] = {}
        for k, rule in enumerate(timeline.rules):
            masks, sources = rule.masks(problem.n, problem.d), []
            formula = tracer.number(rule, masks, k)
            for name, law in masks.items():
                source, its_laws = laws.setdefault((name, kind_of(law)), (len(laws), []))
                sources.append(source)
                its_laws.append(law)
            steps.append(_Step(formula, sources))
        by_source = [its_laws for _, its_laws in laws.values()]
        return cls(instance, quantities, list(tracer.formulas), steps, by_source, timeline.alphas, timeline.averaging)

    @cached_property
    def entries(self) -> int:
        """The most numbers that a value holds for each run."""
        formula = self.formulas[0]
        (_, y), (_, *state_and_masks) = formula.data, formula.changing
        return max(formula.program().largest_among([y, *state_and_masks]), len(self.instance.y))

    def block_runs(self, runs: int) -> int:
        entries = self.entries
        most = max(_CACHED_ENTRIES // entries, min(_LEAST_BATCH, _MEMORY_ENTRIES // entries), 1)
        nanoseconds = _NANOSECONDS_PER_ENTRY * entries * max(1, int(self.quantities.steps[-1]))
        # Threads fight over the interpreter's lock unless each NumPy call is long, so batches are as large as can be.
        least = min(most, max(most // 8, -(-runs // 2)))
        return block_size(runs, nanoseconds, self.quantities.merge_nanoseconds, least=least, most=most)

    def __call__(self, rng: np.random.Generator, runs: int) -> Tally:
        draw = self.instance.draw(rng, 1, runs)
        recorder = Recorder(self.instance, self.quantities, draw, runs)
        path = enumerate(self._path(draw, self._masks(rng, runs)))
        for index, recorded in enumerate(self.quantities.steps.tolist()):
            recorder.add(index, next(beta for k, beta in path if k == recorded))
        return self.quantities.tally(recorder.sums, recorder.errors, runs)

    def _path(self, draw: Draw, masks: Iterator[list[Floats]]) -> Iterator[Floats]:
        """Yield beta, or its running average, from step 0 on."""
        X, y = self.instance.X[..., None], self.instance.y[:, None, None]
        y = y + draw.noise[0][:, None] if draw.noise.size else y
        programs = [formula.program().tape.player(X, y) for formula in self.formulas]
        state = self.formulas[0].first_state(draw.start[0][:, None])
        reported = state[0]
        for k in count():
            yield reported
            raise_if_stopped()
            step, alpha = self.steps[k % len(self.steps)], self.alphas[k % len(self.alphas)]
            state = programs[step.formula](np.full((1, 1, 1), alpha), *state, *next(masks))
            reported = averaged(reported, state[0], self.averaging[k]) if len(self.averaging) else state[0]

    def _masks(self, rng: np.random.Generator, runs: int) -> Iterator[list[Floats]]:
        """Return the masks of one step after another."""
        sources = [masks_of(laws, rng, runs) for laws in self.laws]
        return ([next(sources[source]) for source in step.sources] for step in cycle(self.steps))


class Recorder:
    """Hands a batch of runs to the compiled sums."""

    def __init__(self, instance: SimulationData, quantities: Quantities, draw: Draw, runs: int) -> None:
        self._runs, targets = runs, tiled(draw.target[0], runs)
        self.references = targets, tiled(draw.residual[0], runs), np.array(instance.root)
        """The targets, residuals and root that the kernels measure errors with."""
        self.sums, self.errors = quantities.new_buffers(len(targets), LANES)

    def add(self, index: int, beta: Floats) -> None:
        tiles, errors = tiled(beta[:, 0], self._runs), self.errors[index % len(self.errors)]
        record_tiles(self.sums[index], tiles, *self.references, errors, self._runs)


def tiled(values: Floats, runs: int) -> Floats:
    """Return values of shape (entries, runs or 1) in the shape (tiles, entries, lanes)."""
    tiles = -(-runs // LANES)
    padded = np.zeros((len(values), tiles * LANES))
    padded[:, :runs] = values
    return np.ascontiguousarray(padded.reshape(len(values), tiles, LANES).swapaxes(0, 1))


def averaged(average: Floats, beta: Floats, weight: Floats) -> Floats:
    return (1 - weight) * average + weight * beta
