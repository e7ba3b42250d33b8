"""The built-in schemes, described as arrays for the compiled loop. Only exact types qualify, never a subclass."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from numeric.parallel import stop_flag
from numeric.simulation.blocks import block_size
from numeric.simulation.instance import SimulationData
from numeric.simulation.kernels.compiling import writable
from numeric.simulation.kernels.randomness import ALL_BITS, Words, choice_tables, new_streams, probability_row
from numeric.simulation.kernels.stepping import GradientMethod, Room, SchemeArrays, run_tiles
from numeric.simulation.kernels.vectors import LANES, PACK, aligned_zeros, whole_packs, whole_tiles
from numeric.simulation.quantities import Quantities
from numeric.simulation.tally import Tally
from numeric.simulation.timeline import Timeline, epoch_batches, laws_of_type
from symbolic import model
from symbolic.model import Floats, Law, Scheme, as_float

_MASKS_PREDICTION = (model.Dropout, model.DropoutMinibatch)
_MIXABLE = (*_MASKS_PREDICTION, model.GradientDescent, model.Minibatch)
"""Each is DropoutMinibatch with some probabilities at 1, so a schedule may switch between them."""
_BUILT_IN = (
    *_MIXABLE,
    model.SimplifiedDropout,
    model.FixedBatch,
    model.ShuffledEpochs,
    model.SingleRow,
    model.SingleColumn,
)
_RESIDUAL_ROWS = 32
# Not a power of two, so that the lists of different runs fall into different sets of the cache.
_STRETCH_ROWS = 112
_DRAWN_ENTRIES = 2**18


class _Unwrapped(NamedTuple):
    schemes: Sequence[Scheme]
    wrappers: Floats
    """As in `Rule`."""


def _unwrap(rules: Sequence[Scheme]) -> _Unwrapped | None:
    """Return the innermost schemes and the numbers of their wrappers, or None if only some have a velocity."""
    if {model.WeightDecay, model.Momentum}.isdisjoint(map(type, rules)):
        return _Unwrapped(rules, np.empty((0, 4)))
    schemes, velocities, coefficients = zip(*map(_layers, rules), strict=True)
    wrappers = np.array(coefficients, dtype=np.float64)
    return _Unwrapped(schemes, wrappers if wrappers.any() else wrappers[:0]) if len(set(velocities)) == 1 else None


def _layers(rule: Scheme) -> tuple[Scheme, bool, tuple[float, float, float, float]]:
    decays, momentum = [0.0], None
    while type(rule) is model.WeightDecay or type(rule) is model.Momentum:
        if isinstance(rule, model.Momentum):
            decays, momentum = [0.0, *decays], rule
        else:
            decays[0] += as_float(rule.decay, "decay")
        rule = rule.scheme
    if momentum is None:
        return rule, False, (decays[0], 0, 0, 0)
    return rule, True, (decays[0], as_float(momentum.momentum, "momentum"), momentum.nesterov, decays[1])


@dataclass(frozen=True)
class CompiledJob:
    """Simulates a block of runs of a built-in scheme."""

    instance: SimulationData
    quantities: Quantities
    rule: SchemeArrays
    orders: int
    """How many orders of the rows a tile keeps: one for each run, one for all, or none."""

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, instance: SimulationData, quantities: Quantities, timeline: Timeline, runs: int) -> CompiledJob | None:
        """Return the job, or None unless one built-in scheme covers every step, apart from its numbers."""
        steps = _unwrap(timeline.rules)
        kinds = set(map(type, steps.schemes)) if steps else set()
        if not steps or not kinds.issubset(_BUILT_IN if len(kinds) == 1 else _MIXABLE):
            return None
        n, d = instance.X.shape
        laws = [each.masks(n, d) for each in steps.schemes]
        rows, columns = _laws_of(laws, "W", n), _laws_of(laws, "D", d)
        choices = laws_of_type(model.OneOf, rows or columns)
        if len(choices) > 1 or len(set(map(type, rows))) > 1:
            return None
        method = _method(instance.X, rows, columns, runs)
        cumulative, guide = choice_tables(choices[0].probabilities.floats if choices else np.ones(1))
        uses_gram = method in (GradientMethod.FULL, GradientMethod.COORDINATE)
        rule = SchemeArrays(
            method=int(method),
            table=np.empty((0, 0))
            if uses_gram
            else _table(instance, padded=method in (GradientMethod.KEPT_ROWS, GradientMethod.BATCH)),
            gram=instance.X.T @ instance.X if uses_gram else np.empty((0, 0)),
            row_probabilities=_probabilities(rows),
            column_probabilities=_probabilities(columns),
            masks_prediction=not kinds.isdisjoint(_MASKS_PREDICTION),
            batches=_batches(rows),
            cumulative=cumulative,
            guide=guide,
            weights=np.array(choices[0].weights.floats if choices else []),
            alphas=timeline.alphas,
            wrappers=steps.wrappers,
            averaging=timeline.averaging,
        )
        orders = {model.Shuffle: LANES, model.Subset: 1}.get(type(rows[0]), 0) if rows else 0
        job = cls(instance, quantities, rule, orders)
        if not run_tiles.signatures:
            # Compile now: in a worker thread, Ctrl-C could not stop it.
            job._run(np.random.default_rng(0), 0)
        return job

    def block_runs(self, runs: int) -> int:
        n, d = self.instance.X.shape
        by_rows = {
            GradientMethod.FULL: d,
            GradientMethod.COORDINATE: 8,
            GradientMethod.MASKED_ROWS: 2 * n,
            GradientMethod.KEPT_ROWS: n,
        }
        step = by_rows.get(GradientMethod(self.rule.method), 8 * self.rule.batches[:, 1].mean() + 32) * (d + 4) / 50
        most = max(LANES, _DRAWN_ENTRIES // self.instance.normal_draws) if self.instance.normal_draws else runs
        recorded = self.quantities.steps
        nanoseconds = step * recorded[-1] + len(recorded) * self.quantities.count / 10 + 5 * self.instance.normal_draws
        overhead = self.quantities.merge_nanoseconds + self.orders * n / 2
        return whole_tiles(block_size(runs, nanoseconds, overhead, least=LANES, most=most))

    def __call__(self, rng: np.random.Generator, runs: int) -> Tally:
        return self.quantities.tally(*self._run(rng, runs), runs)

    def _run(self, rng: np.random.Generator, runs: int) -> tuple[Floats, Floats]:
        instance, tile_count = self.instance, max(1, -(-runs // LANES))
        sums, errors = self.quantities.new_buffers(tile_count, LANES)
        draw = instance.draw(rng, tile_count, LANES)
        at_zero = np.empty((1, 0, 1))
        if len(self.rule.gram):
            at_zero = -(instance.X.T @ instance.y)[None, :, None]
            at_zero = at_zero - instance.X.T @ draw.noise if draw.noise.size else at_zero
        tiles = map(_all_lanes, (draw.start, draw.target, draw.noise, at_zero, draw.residual))
        rule = SchemeArrays(*map(writable, self.rule))
        root, recorded = writable(instance.root), writable(self.quantities.steps)
        stop = np.frombuffer(stop_flag(), np.uint8)
        run_tiles(rule, self._room(rng), *tiles, root, recorded, sums, errors, runs, stop)
        return sums, errors

    def _room(self, rng: np.random.Generator) -> Room:
        (n, d), rule = self.instance.X.shape, self.rule
        longest = int(rule.batches[:, 1].max())
        beta, velocity, average, point, gradient = aligned_zeros((5, d, LANES))
        points, sums = aligned_zeros((2, LANES, whole_packs(d + 1)))
        points[:, d] = -1
        by_bits = rule.method in (GradientMethod.MASKED_ROWS, GradientMethod.KEPT_ROWS)
        return Room(
            streams=new_streams(rng),
            words=np.empty(LANES * longest, np.uint64),
            row_bits=_room_for_bits(n if by_bits else 0, rule.row_probabilities),
            column_bits=_room_for_bits(d, rule.column_probabilities),
            beta=beta,
            velocity=velocity,
            average=average,
            point=point,
            gradient=gradient,
            scratch=aligned_zeros((d + 1 if rule.method == GradientMethod.SMALL_BATCH else _RESIDUAL_ROWS, LANES)),
            picked=np.zeros((LANES, _STRETCH_ROWS if rule.method == GradientMethod.KEPT_ROWS else longest), np.uint32),
            counts=np.empty(LANES, np.uint32),
            orders=np.tile(np.arange(n if self.orders else 0, dtype=np.uint32), (self.orders, 1)),
            scales=np.ones(LANES),
            points=points,
            sums=sums,
        )


def _laws_of(steps: Sequence[dict[str, Law]], name: str, size: int) -> list[Law]:
    """Return the law of a mask at each step, if any step has it. The others keep everything."""
    everything = model.Bernoulli(size, 1)
    return [masks.get(name, everything) for masks in steps] if any(name in masks for masks in steps) else []


def _method(X: Floats, rows: Sequence[Law], columns: Sequence[Law], runs: int) -> GradientMethod:
    (n, d), used_lanes = X.shape, min(1, runs / LANES)
    if not rows:
        if columns and isinstance(columns[0], model.OneOf):
            return GradientMethod.COORDINATE
        return GradientMethod.FULL if d <= 2 * n else GradientMethod.MASKED_ROWS
    if isinstance(rows[0], model.Bernoulli):
        # Cycles for one row of one run: it is either masked among all runs, or gathered if it is kept.
        masked, gathered = d / 7, rows[0].probabilities.mean() * (10 + d / 5) + 2 * d / n
        return GradientMethod.MASKED_ROWS if masked <= gathered * used_lanes else GradientMethod.KEPT_ROWS
    # Cycles for the batch of one run: its rows are either copied beside those of the others, or gathered.
    length = getattr(rows[0], "count", 1)
    copied, gathered = length * (d + 1) * 1.5, 45 + 3 * d + length * (10 + d / 5)
    return GradientMethod.SMALL_BATCH if copied <= gathered * used_lanes else GradientMethod.BATCH


def _table(instance: SimulationData, *, padded: bool) -> Floats:
    n, d = instance.X.shape
    table = aligned_zeros((n, whole_packs(d + 1) if padded else d + 1))
    table[:, :d], table[:, d] = instance.X, instance.y
    return table


def _masks_at_once(size: int, steps: int) -> int:
    return PACK if size < LANES and steps == 1 else 1


def _probabilities(laws: Sequence[Law]) -> Floats:
    masks = laws_of_type(model.Bernoulli, laws)
    if not any(isinstance(law.p, model.Numbers) for law in masks):
        return np.outer([as_float(law.p, "p") for law in masks], probability_row(1.0))
    copies = _masks_at_once(masks[0].size, len(masks))
    return probability_row(np.tile([law.probabilities for law in masks], copies))


def _room_for_bits(size: int, probabilities: Floats) -> Words:
    return np.full(whole_packs(size * _masks_at_once(size, len(probabilities))), ALL_BITS)


def _batches(laws: Sequence[Law]) -> Floats:
    if shuffles := laws_of_type(model.Shuffle, laws):
        return epoch_batches(shuffles)
    counts = [law.count for law in laws if type(law) is model.Subset or type(law) is model.Multinomial]
    return np.array([(0, count, 1) for count in counts or [1]], dtype=np.float64)


def _all_lanes(tiles: Floats) -> Floats:
    return tiles if tiles.shape[2] == LANES else np.repeat(tiles, LANES, axis=2)
