"""The moments of the state under steps that differ from each other."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from symbolic.model import Floats

from .effort import BatchEffort
from .linalg import identity
from .noise import ErrorMoments
from .scaled import Scaled
from .step import BatchedStep

STEPS_AT_ONCE = 25
"""How many steps of a product of matrices take about the work of one that is taken alone."""
_BLOCK, _RESCALING, _ENTRIES_AT_ONCE = 64, 8, 300_000


@dataclass
class StepSizes:
    """A schedule of step sizes for a batch. `at` maps a column of steps to an array of (steps, rows)."""

    at: Callable[[Floats], Floats]
    _blocks: dict[int, Floats] = field(default_factory=dict)

    def __call__(self, k: int) -> Floats:
        place = k // _BLOCK
        if place not in self._blocks:
            self._blocks[place] = self.at(np.arange(place * _BLOCK, (place + 1) * _BLOCK, dtype=float)[:, None])
        return np.asarray(self._blocks[place][k % _BLOCK])


def quadratic_product(
    increment: Callable[[Floats], Floats], alpha: StepSizes, start: Floats, k: Floats, effort: BatchEffort
) -> Scaled:
    """Return the product of I + increment(alpha_j) over j < k, times `start`, for increments that are quadratic."""
    k, (rows, size, _) = effort.loop(np.where(k >= 0, k, np.nan), STEPS_AT_ONCE) + np.zeros(len(start)), start.shape
    unit = np.where(alpha(0) > 0, alpha(0), alpha(1) + (alpha(1) == 0))
    below, middle, above = (increment(sign * unit) for sign in (-1, 0, 1))
    constant = effort.perturbed(identity(middle) + middle, 2)
    coefficients = np.stack([constant, (above - below) / 2, (above + below) / 2 - middle], axis=1).reshape(rows, 3, -1)
    effort.perturbed(coefficients, 2)
    state, done = Scaled(start + 0 * k[:, None, None], 2).normalised(), 0
    while (active := np.flatnonzero(k > done)).size:
        most = max(2, min(max(16, done), _ENTRIES_AT_ONCE // (len(active) * size**2)))
        count = 2 ** min(most.bit_length() - 1, int(k[active].max() - done - 1).bit_length())
        effort.products(count * len(active), size, size, size + 100, calls=30 + 8 * count.bit_length())
        steps = np.arange(done, done + count, dtype=float)
        shares = (alpha.at(steps[:, None]) / unit).T[active]
        matrices = (np.stack([shares**0, shares, shares**2], axis=-1) @ coefficients[active]).reshape(
            -1, count, size, size
        )
        matrices[steps >= k[active, None]] = np.eye(size)
        product = Scaled(matrices, 2, np.zeros(matrices.shape[:2]))
        for level in range(count.bit_length() - 1):
            product = product.normalised() if level % 3 == 2 else product
            entries, exponent = product.mantissa, np.asarray(product.exponent)
            product = Scaled(entries[:, 1::2] @ entries[:, ::2], 2, exponent[:, 1::2] + exponent[:, ::2])
        moved = Scaled(
            product.mantissa[:, 0] @ state.mantissa[active], 2, np.asarray(product.exponent)[:, 0]
        ).normalised()
        state.mantissa[active] = moved.mantissa
        np.asarray(state.exponent)[active] += moved.exponent
        done += count
    return state


def stepwise(
    step_at: Callable[[int], BatchedStep], start: Floats, k: Floats, effort: BatchEffort, of_mean: bool
) -> Scaled:
    """Return the mean or the second moment of the state under steps that differ."""
    k = effort.loop(np.where(k >= 0, k, np.nan)) + np.zeros(len(start))
    mean, one, exponent = start, np.ones((len(start), 1, 1)), np.zeros(len(start))
    second = None if of_mean else start @ start.mT
    wanted = set(k[k >= 0].tolist())
    result = Scaled(np.full((*k.shape, *(mean if second is None else second).shape[1:]), np.nan), 2, np.zeros(k.shape))
    for done in range(last := int(max(wanted, default=-1)) + 1):
        if done in wanted:
            effort.spend(6, result.mantissa.size)
            np.copyto(result.mantissa, mean if second is None else second, where=(k == done)[..., None, None])
            np.copyto(np.asarray(result.exponent), exponent, where=k == done)
        if done == last - 1:
            break
        step = step_at(done)
        effort.spend(12, 6 * mean.size)
        if second is not None:
            second = second + effort.perturbed(step.second_increment(ErrorMoments(second, mean, one)), 2)
        mean = mean + effort.perturbed(step.mean_increment(mean, one), 2)
        if done % _RESCALING == _RESCALING - 1:
            # The map is linear in all three, so they share a scale.
            shift = np.clip(np.frexp(Scaled(mean if second is None else second, 2).largest)[1], -300, 300)
            factor, exponent = np.ldexp(1.0, -shift)[:, None, None], exponent + shift
            mean, one = (np.clip(part * factor, -1e200, 1e200) for part in (mean, one))
            second = None if second is None else second * factor
    return result
