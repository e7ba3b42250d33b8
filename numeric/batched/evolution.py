"""The moments of the state at step k: by powers, where the steps are equal."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from symbolic.model import Floats

from .effort import BatchEffort
from .krylov import KrylovBasis
from .linalg import diagonal_matrix, identity, triangle
from .long_run import MAX_LIFTED
from .noise import ErrorMoments
from .scaled import Scaled, powered
from .step import BatchedStep

_NEARBY = 3


@dataclass
class Evolution:
    """The moments under equal steps. `phases` is one step, or one that is taken until `switch` and then another.

    For shuffled epochs `epoch` takes their place: the lifted increment after each batch.
    """

    phases: list[BatchedStep]
    switch: int
    epoch: list[Floats]
    start: Floats
    effort: BatchEffort
    _reached: dict[bool, tuple[Floats, Scaled]] = field(default_factory=dict)

    @classmethod
    def of_steps(cls, phases: list[BatchedStep], switch: int, start: Floats, effort: BatchEffort) -> Evolution:
        return cls(phases, switch, [], start, effort)

    @classmethod
    def of_epoch(cls, increments: list[Floats], start: Floats, effort: BatchEffort) -> Evolution:
        return cls([], 0, increments, start, effort)

    @property
    def _has_shift(self) -> bool:
        return bool(self.epoch) or self.phases[0].shift is not None

    def _maps(self, increments: list[Floats]) -> list[Floats]:
        perturbed = self.effort.perturbed
        return [perturbed(identity(increment) + perturbed(increment.copy(), 2), 2) for increment in increments]

    @cached_property
    def _of_mean(self) -> tuple[list[Floats], Floats]:
        """The maps of the mean, and its start. With a shift it is flat, and followed by a 1 where that acts."""
        if not self._has_shift:
            return self._maps([step.drift for step in self.phases]), self.start
        (maps, start), free = self._lifted, len(triangle(self.start.shape[1]))
        return _unforced_apart([one[:, free:, free:] for one in maps], start[:, free:], self.start[0].size)

    @cached_property
    def _lifted(self) -> tuple[list[Floats], Floats]:
        """The maps of (second moment, mean, 1), and its start."""
        factor, first = lifted_start(self.start, self._has_shift)
        return self._maps(self.epoch or [step.lifted(factor) for step in self.phases]), first

    @cached_property
    def _of_second(self) -> tuple[list[Floats], Floats]:
        return _unforced_apart(*self._lifted, len(triangle(self.start.shape[1])))

    def _at(self, k: Floats, of_mean: bool) -> Scaled:
        (maps, start), effort = self._of_mean if of_mean else self._of_second, self.effort
        if self.epoch:
            whole = powered(maps[-1], k // len(maps), Scaled(start, 2), effort)
            stacked = np.stack([0 * maps[0] + identity(maps[0]), *maps[:-1]])
            rest = stacked[np.nan_to_num(k % len(maps)).astype(int), np.arange(len(start))]
            return whole.mapped(lambda state: rest @ state)
        if len(maps) == 2:
            before = powered(maps[0], np.minimum(k, self.switch), Scaled(start, 2), effort)
            return powered(maps[1], np.maximum(k - self.switch, 0), before, effort)
        if k.max(initial=0, where=k > 0) <= _NEARBY:
            return powered(maps[0], k, Scaled(start, 2), effort)
        # Claims often ask for k + 1 beside k.
        known = self._reached.get(of_mean)
        if known is None or known[0].shape != k.shape or ((k < known[0]) | (k > known[0] + _NEARBY)).any():
            base = np.where(k > 0, k - 1, k)
            known = self._reached[of_mean] = base, powered(maps[0], base, Scaled(start, 2), effort)
        return powered(maps[0], k - known[0], known[1], effort)

    def mean(self, k: Floats) -> Scaled:
        state = self._at(k, of_mean=True)
        shape = self.start.shape[1:]
        return state.mapped(lambda z: z[..., :-1, 0].reshape(*z.shape[:-2], *shape)) if self._has_shift else state

    def second(self, k: Floats) -> Scaled:
        size = self.start.shape[1]
        if not self.epoch and not self.phases[0].noises:
            return (mean := self.mean(k)).times(mean, lambda left, right: left @ right.mT, 2)
        if size > MAX_LIFTED and len(self.phases) == 1:
            return self._large_second(k)
        free = triangle(size)
        return self._at(k, of_mean=False).mapped(lambda z: free.unpacked(z[..., : len(free), 0]))

    def second_beyond(self, fixed_point: Floats, k: Floats) -> Scaled:
        """Return the second moment less its fixed point, which decays by itself and so loses no digits to that."""
        ([matrix], start), free = self._lifted, triangle(self.start.shape[1])
        first = start[:, :-1].copy()
        first[:, : len(free), 0] -= self.effort.perturbed(free.packed(fixed_point), 1)
        [matrix], first = _unforced_apart([matrix[:, :-1, :-1]], first, len(free))
        return powered(matrix, k, Scaled(first, 2), self.effort).mapped(lambda z: free.unpacked(z[..., : len(free), 0]))

    def _large_second(self, k: Floats) -> Scaled:
        [step], effort, (rows, size, _) = self.phases, self.effort, self.start.shape
        one = np.ones((rows, 1, 1))
        is_forced = np.any(step.second_increment(ErrorMoments(one=one)), axis=(1, 2), keepdims=True)
        parts = self.start @ self.start.mT, self.start * is_forced, one * is_forced
        ends = np.cumsum([part[0].size for part in parts])[:-1]

        def flat(*matrices: Floats) -> Floats:
            return np.concatenate([matrix.reshape(rows, -1) for matrix in matrices], axis=1)

        def increment(vectors: Floats) -> Floats:
            second, mean, weight = (
                entries.reshape(part.shape) for entries, part in zip(np.split(vectors, ends, 1), parts, strict=True)
            )
            moments = ErrorMoments(second, mean, weight) if is_forced.any() else ErrorMoments(second)
            return flat(step.second_increment(moments), step.mean_increment(mean, weight), 0 * weight)

        basis = KrylovBasis(increment, flat(*parts), int(k.max(initial=0, where=k > 0)), effort)
        # What the basis leaves out must decay, or it would set the scale of the power.
        increments = [matrix - _unreached(matrix) for matrix in (basis.matrix, basis.truncated(3))]
        fine, coarse = (powered(matrix, k, Scaled(basis.first, 2), effort) for matrix in self._maps(increments))
        shift = np.asarray(fine.exponent)
        other_way, first = (
            Scaled(one.mantissa, 2, one.exponent - shift).floats
            for one in (coarse, Scaled(basis.first, 2).normalised())
        )
        error = np.where(k < basis.matrix.shape[-1], 0, basis.error(fine.mantissa[..., 0], other_way[..., 0]))
        # What was neglected need not decay.
        error += np.where(basis.neglected > 0, basis.neglected * k * np.maximum(first[..., 0, 0], 1), 0)
        effort.spend(15, k.size / rows * basis.vectors.size)
        second = np.vecmat(fine.mantissa[..., 0], basis.vectors[:, :, : size * size]) + 0 * error[..., None]
        second = effort.blurred(second.reshape(*second.shape[:-1], size, size), error, 2)
        return Scaled((second + second.mT) / 2, 2, fine.exponent)


def lifted_start(start: Floats, has_shift: bool) -> tuple[Floats, Floats]:
    """Return the factor of `BatchedStep.lifted`, and the first lifted moments as columns."""
    rows, size, inputs = start.shape
    # With more inputs than entries, the power of the mean map is the shorter way to hold the mean.
    factor, mean = (start, np.eye(size)) if inputs > size and not has_shift else (np.eye(inputs), start)
    flat = np.broadcast_to(mean, (rows, *mean.shape[-2:])).reshape(rows, -1)
    return factor, np.concatenate([triangle(size).packed(start @ start.mT), flat, np.ones((rows, 1))], axis=1)[
        ..., None
    ]


def _unreached(matrix: Floats) -> Floats:
    """Return the projection on the coordinates, other than the first, that the matrix never writes to."""
    return diagonal_matrix(np.where(matrix.any(axis=2), 0.0, np.arange(matrix.shape[-1]) > 0))


def _unforced_apart(maps: list[Floats], start: Floats, wanted: int) -> tuple[list[Floats], Floats]:
    """Drop the entries after the `wanted` ones on the rows where they feed nothing: they would set the scale."""
    is_forced = np.any([one[:, :wanted, wanted:].any(axis=(1, 2)) for one in maps], axis=0)
    if is_forced.all():
        return maps, start
    is_kept = (is_forced[:, None] | (np.arange(start.shape[1]) < wanted))[..., None]
    return [one * is_kept for one in maps], start * is_kept
