"""The built-in schemes, described as arrays for the compiled loop. Only exact types qualify, never a subclass."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from numeric.parallel import stop_flag
from numeric.simulation.blocks import block_size
from numeric.simulation.instance import SimulationData
from numeric.simulation.kernels.arguments import Buffers, GradientMethod, SchemeArrays, Tiles
from numeric.simulation.kernels.compiling import writable
from numeric.simulation.kernels.gathered import GROUP
from numeric.simulation.kernels.randomness import ALL_BITS, choice_tables, new_streams, probability_row
from numeric.simulation.kernels.stepping import run_tiles
from numeric.simulation.kernels.vectors import LANES, PACK, Words, aligned_zeros, whole_packs, whole_tiles
from numeric.simulation.quantities import Quantities
from numeric.simulation.tally import Tally
from numeric.simulation.timeline import Timeline, epoch_batches, laws_of_type
from symbolic import model
from symbolic.model import Floats, Law, as_float

from .layers import unwrap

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
    model.OnePass,
)
_RESIDUAL_ROWS = 32
_STRETCH_ENTRIES, _SHORTEST_STRETCH, _LONGEST_STRETCH = 6000, 32, 224
_LINE_OF_INDICES = 16
_DRAWN_ENTRIES = 2**18


@dataclass(frozen=True)
class CompiledJob:
    """The simulation of a built-in scheme in the compiled stepping loop. A call tallies one block of runs."""

    instance: SimulationData
    quantities: Quantities
    rule: SchemeArrays
    orders: int
    """How many orders of the rows a tile keeps: one for each run, one for all, or none."""

    basis: Floats | None
    """For Gaussian rows, the Q of X = QR."""

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, instance: SimulationData, quantities: Quantities, timeline: Timeline, runs: int) -> CompiledJob | None:
        """Return the job, or None unless one built-in scheme covers every step, apart from its numbers."""
        steps = unwrap(timeline.rules)
        kinds = set(map(type, steps.samplings)) if steps else set()
        if not steps or not kinds.issubset(_BUILT_IN if len(kinds) == 1 else _MIXABLE):
            return None
        n, d = instance.X.shape
        laws = [each.masks(n, d) for each in steps.samplings]
        rows, columns = _laws_of(laws, "W", n) or _laws_of(laws, "Z", n), _laws_of(laws, "D", d)
        # One row of the mask on the inputs stands for all. Making it checks a list of probabilities against d.
        inputs = [model.Bernoulli(d, p) for p in steps.input_chances]
        if len(set(map(type, rows))) > 1 or (inputs and model.SingleColumn in kinds):
            return None
        method = _method_with_input_dropout(rows) if inputs else _method(instance.X, rows, columns, runs)
        choices = laws_of_type(model.OneOf, rows or columns)
        cumulative, guide = choice_tables(
            _by_step([law.probabilities for law in choices]) if choices else np.ones((1, 1))
        )
        basis, table, gram = None, np.empty((0, 0)), np.empty((0, 0))
        if method == GradientMethod.GAUSSIAN_ROWS:
            basis, triangle = np.linalg.qr(instance.X)
            table = np.ascontiguousarray(triangle / np.sqrt(n))
        elif method in (GradientMethod.FULL, GradientMethod.COORDINATE):
            gram = instance.X.T @ instance.X
        else:
            table = _table(instance, padded=method not in (GradientMethod.MASKED_ROWS, GradientMethod.ROW_BY_ROW))
        rule = SchemeArrays(
            method=int(method),
            table=table,
            gram=gram,
            row_probabilities=_probabilities(rows),
            column_probabilities=_probabilities(columns),
            input_probabilities=_probabilities(inputs, PACK),
            masks_prediction=not kinds.isdisjoint(_MASKS_PREDICTION),
            batches=_batches(rows),
            cumulative=cumulative,
            guide=guide,
            weights=_by_step([law.weights for law in choices]) if choices else np.empty((0, 0)),
            alphas=timeline.alphas,
            wrappers=steps.wrappers,
            averaging=timeline.averaging,
        )
        orders = {model.Shuffle: LANES, model.Subset: 1}.get(type(rows[0]), 0) if rows else 0
        job = cls(instance, quantities, rule, orders, basis)
        if not getattr(run_tiles, "signatures", None):
            # Compile now: in a worker thread, Ctrl-C could not stop it.
            job._run(np.random.default_rng(0), 0)
        return job

    def block_runs(self, runs: int) -> int:
        (n, d), batch = self.instance.X.shape, self.rule.batches[:, 1].mean()
        by_rows = {
            GradientMethod.FULL: d,
            GradientMethod.COORDINATE: 8,
            GradientMethod.MASKED_ROWS: 2 * n,
            GradientMethod.KEPT_ROWS: n,
            GradientMethod.ROW_BY_ROW: 6 * n,
            GradientMethod.GAUSSIAN_ROWS: 40 * batch + d,
        }
        step = by_rows.get(GradientMethod(self.rule.method), 8 * batch + 32) * (d + 4) / 50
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
        tiles = Tiles(*map(_all_lanes, (*draw, self._responses(draw.noise))))
        rule = SchemeArrays._make(map(writable, self.rule))
        root, recorded = writable(instance.root), writable(self.quantities.steps)
        stop = np.frombuffer(stop_flag(), np.uint8)
        run_tiles(rule, self._buffers(rng), tiles, root, recorded, sums, errors, runs, stop)
        return sums, errors

    def _responses(self, noise: Floats) -> Floats:
        """Return the `responses` of `Tiles`."""
        X, y = self.instance.X, self.instance.y
        if self.basis is not None:
            labels = y[None, :, None] + noise if noise.size else y[None, :, None]
            fitted = self.basis.T @ labels
            rest = np.linalg.norm(labels - self.basis @ fitted, axis=1, keepdims=True)
            return np.asarray(np.concatenate([fitted, rest], axis=1) / np.sqrt(len(y)))
        if not len(self.rule.gram):
            return np.empty((1, 0, 1))
        at_zero = -(X.T @ y)[None, :, None]
        return at_zero - X.T @ noise if noise.size else at_zero

    def _buffers(self, rng: np.random.Generator) -> Buffers:
        (n, d), rule, method = self.instance.X.shape, self.rule, GradientMethod(self.rule.method)
        rank = len(rule.table) if method == GradientMethod.GAUSSIAN_ROWS else 0
        # Normal numbers come in pairs, and a label needs one more than a row.
        normals = aligned_zeros((rank + 2 - rank % 2, LANES))
        longest = len(normals) if rank else int(rule.batches[:, 1].max())
        beta, velocity, average, point, gradient = aligned_zeros((5, d, LANES))
        points, sums = aligned_zeros((2, LANES, whole_packs(d + 1)))
        points[:, d] = -1
        by_bits = method in (GradientMethod.MASKED_ROWS, GradientMethod.KEPT_ROWS, GradientMethod.ROW_BY_ROW)
        return Buffers(
            streams=new_streams(rng),
            words=np.empty(LANES * longest, np.uint64),
            row_bits=_room_for_bits(n if by_bits else 0, rule.row_probabilities),
            column_bits=_room_for_bits(d, rule.column_probabilities),
            input_bits=np.empty(PACK * d, np.uint64),
            beta=beta,
            velocity=velocity,
            average=average,
            point=point,
            gradient=gradient,
            scratch=aligned_zeros((_RESIDUAL_ROWS if method == GradientMethod.MASKED_ROWS else d + 1, LANES)),
            normals=normals,
            whitened=aligned_zeros((2, rank, LANES)),
            picked=np.zeros((LANES, _list_length(rule) if method == GradientMethod.KEPT_ROWS else longest), np.uint32),
            counts=np.empty(LANES, np.uint32),
            orders=np.tile(np.arange(n if self.orders else 0, dtype=np.uint32), (self.orders, 1)),
            scales=np.ones(LANES),
            points=points,
            sums=sums,
        )


def _list_length(rule: SchemeArrays) -> int:
    """Return the room for a run's kept rows: those of a stretch of X that fits the cache, and those left waiting."""
    worth_a_pass = 2 * GROUP / rule.row_probabilities[0].mean()
    stretch = np.clip(max(_STRETCH_ENTRIES / rule.table.shape[1], worth_a_pass), _SHORTEST_STRETCH, _LONGEST_STRETCH)
    # An odd number of cache lines makes the lists of different runs fall into different sets of the cache.
    return _LINE_OF_INDICES * (int(stretch + 2 * GROUP) // _LINE_OF_INDICES | 1)


def _by_step(values: Sequence[model.Numbers]) -> Floats:
    """Return a row of floats for each step, or a single one if they are all the same."""
    same = all(each is values[0] or np.array_equal(each.floats, values[0].floats) for each in values)
    return np.array([each.floats for each in (values[:1] if same else values)])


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
    if isinstance(rows[0], model.Normal):
        return GradientMethod.GAUSSIAN_ROWS
    if isinstance(rows[0], model.Bernoulli):
        # Cycles for one row of one run: it is either masked among all runs, or gathered if it is kept.
        masked, gathered = d / 7, rows[0].probabilities.mean() * (10 + d / 5) + 2 * d / n
        return GradientMethod.MASKED_ROWS if masked <= gathered * used_lanes else GradientMethod.KEPT_ROWS
    # Cycles for the batch of one run: its rows are either copied beside those of the others, or gathered.
    length = getattr(rows[0], "count", 1)
    copied, gathered = length * (d + 1) * 1.5, 45 + 3 * d + length * (10 + d / 5)
    return GradientMethod.SMALL_BATCH if copied <= gathered * used_lanes else GradientMethod.BATCH


def _method_with_input_dropout(rows: Sequence[Law]) -> GradientMethod:
    """Return a method that has the runs' rows side by side, where a random word masks one entry of them all."""
    if not rows or isinstance(rows[0], model.Bernoulli):
        return GradientMethod.ROW_BY_ROW
    return GradientMethod.GAUSSIAN_ROWS if isinstance(rows[0], model.Normal) else GradientMethod.SMALL_BATCH


def _table(instance: SimulationData, *, padded: bool) -> Floats:
    n, d = instance.X.shape
    table = aligned_zeros((n, whole_packs(d + 1) if padded else d + 1))
    table[:, :d], table[:, d] = instance.X, instance.y
    return table


def _masks_at_once(size: int, steps: int) -> int:
    return PACK if size < LANES and steps == 1 else 1


def _probabilities(laws: Sequence[Law], copies: int | None = None) -> Floats:
    masks = laws_of_type(model.Bernoulli, laws)
    if not any(isinstance(law.p, model.Numbers) for law in masks):
        return np.outer([as_float(law.p, "p") for law in masks], probability_row(1.0))
    copies = copies or _masks_at_once(masks[0].size, len(masks))
    return probability_row(np.tile([law.probabilities for law in masks], copies))


def _room_for_bits(size: int, probabilities: Floats) -> Words:
    return np.full(whole_packs(size * _masks_at_once(size, len(probabilities))), ALL_BITS)


def _batches(laws: Sequence[Law]) -> Floats:
    if shuffles := laws_of_type(model.Shuffle, laws):
        return epoch_batches(shuffles)
    counts = [law.count for law in laws if type(law) is model.Subset or type(law) is model.Multinomial]
    counts += [law.rows for law in laws_of_type(model.Normal, laws)]
    return np.array([(0, count, 1) for count in counts or [1]], dtype=np.float64)


def _all_lanes(tiles: Floats) -> Floats:
    return tiles if tiles.shape[2] == LANES else np.repeat(tiles, LANES, axis=2)
