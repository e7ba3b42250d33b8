"""A user's rule on a batch of designs, from its traced step at a few values of the masks."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import sympy as sp

from symbolic.model import Floats, Law, Scheme, TracedStep, Wrapper, changes_with_k, layers, settings_key, trace_step

from .effort import BatchEffort, NotBatchedError
from .formulas import FormulaValues, SettingValues, degree
from .laws import MAX_POINTS, MaskPoints, mask_points
from .linalg import LeastSquares, blocks, difference, singular_values
from .noise import AffineForm, DenseNoise
from .rules import BatchedRule, Centre
from .step import BatchedStep

_TRACING_WORK = 1500
_ROUNDING = 1e-13


class _Keyed:
    """A scheme that is equal to those with the same types and settings."""

    def __init__(self, scheme: Scheme, owner: object) -> None:
        self.scheme, self._key = scheme, (owner, settings_key(scheme))

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Keyed) and self._key == other._key


@lru_cache(maxsize=64)
def _traced(keyed: _Keyed, n: int, d: int) -> tuple[TracedStep, list[float]] | None:
    """Return the step with its degree in each mask, or None if it is not affine or needs numbers for its settings."""
    try:
        step = trace_step(keyed.scheme, n, d)
    except Exception:  # The numeric route meets it again with numbers, and then reports it.
        return None
    if degree(step.updated, (*step.state, step.y)) > 1 or degree(step.initial, (step.beta0,)) > 1:
        return None
    return step, [degree(step.updated, (mask,)) for mask in step.masks]


class UserRule(BatchedRule):
    """Any rule that is affine in the state and in y. Traces are shared among rules with the same `owner`."""

    def __init__(self, scheme: Scheme, values: SettingValues, X: Floats, effort: BatchEffort, owner: object) -> None:
        reads_design = any(
            type(one).for_design not in (Scheme.for_design, Wrapper.for_design) for one in layers(scheme)
        )
        effort.spend(_TRACING_WORK / 10)
        if reads_design or changes_with_k(scheme) or not (traced := _traced(_Keyed(scheme, owner), *X.shape[1:])):
            raise NotBatchedError
        if scheme.steady is not scheme or any(type(law).draws is not Law.draws for law in traced[0].masks.values()):
            raise NotBatchedError
        self._step, self._degrees = traced
        self._X, self._values, self._effort = X, {**values, self._step.X: X}, effort
        self._size = sum(int(part.rows) for part in self._step.state)
        self._points = self._mask_points(self._degrees)
        self._last: tuple[Floats, Floats, Floats] | None = None

    def _mask_points(self, degrees: list[float]) -> list[MaskPoints]:
        values, laws = FormulaValues(self._values, self._effort), self._step.masks.values()
        points = [mask_points(law, values, most) for law, most in zip(laws, degrees, strict=True)]
        if math.prod(len(found.points) for found in points) > MAX_POINTS:
            raise NotBatchedError
        return points

    def _stacked(self, formulas: tuple[sp.MatrixExpr, ...], values: SettingValues) -> Floats:
        evaluate = FormulaValues({**self._values, **values}, self._effort)
        return blocks([[evaluate(part)] for part in formulas])[..., 0]

    def initial(self, start: Floats) -> Floats:
        columns = np.concatenate([np.moveaxis(start, -1, 0), np.zeros((1, *start.shape[:-1]))])
        states = self._stacked(self._step.initial, {self._step.beta0: columns[..., None]})
        states[1:-1] -= states[-1]
        return np.moveaxis(states[:-1], 0, -1)

    def _maps(self, points: list[MaskPoints], response: Floats, alpha: Floats) -> Floats:
        """Return [M, offset] of state -> M state + offset w, as (rows, an axis for each mask, size, columns)."""
        step, size, (rows, n, inputs) = self._step, self._size, response.shape
        states = np.eye(size + inputs + 1, size)[:, None, :, None]
        responses = np.zeros((size + inputs + 1, rows, n, 1))
        responses[size:-1, ..., 0] = np.moveaxis(response, -1, 0)
        ends = np.cumsum([int(part.rows) for part in step.state])[:-1]
        values = dict(zip(step.state, np.split(states, ends, axis=2), strict=True))
        values |= {step.y: responses, step.alpha: alpha[:, None, None]}
        for place, (mask, found) in enumerate(zip(step.masks, points, strict=True)):
            values[mask] = np.expand_dims(found.points, tuple(range(1, len(points) - place + 1)))
        shape = (*(len(found.points) for found in points), size + inputs + 1, rows, size)
        self._effort.spend(30, 10 * math.prod(shape))
        images = np.moveaxis(np.broadcast_to(self._stacked(step.updated, values), shape), (-2, -3), (0, -1))
        # Only the first input is the constant, so only it keeps what the rule adds to a state and a y of zero.
        maps = images[..., :-1] - images[..., -1:] * (np.arange(size + inputs) != size)
        return self._effort.perturbed(maps, maps.ndim - 1)

    def _components(self, response: Floats, alpha: Floats) -> Floats:
        if self._last is None or self._last[0] is not response or self._last[1] is not alpha:
            maps = self._maps(self._points, response, alpha)
            for axis, found in enumerate(self._points, start=1):
                moved = np.moveaxis(maps, axis, 1)
                flat = moved.reshape(*moved.shape[:2], -1)
                self._effort.products(len(flat), flat.shape[1], flat.shape[1] + 30, flat.shape[1] + flat.shape[2], 10)
                maps = np.moveaxis(found.components(flat).reshape(len(moved), -1, *moved.shape[2:]), 1, axis)
            self._last = response, alpha, maps.reshape(len(maps), -1, *maps.shape[-2:])
        return self._last[2]

    def centre(self, response: Floats, start: Floats, alpha: Floats) -> Centre:
        maps, size, d = self._components(response, alpha), self._size, self._X.shape[2]
        solver = LeastSquares(np.eye(size) - maps[:, 0, :, :size], self._effort, floor=_ROUNDING)
        state, kernel, strays = solver.nearest(maps[:, 0, :, size:], self.initial(start)), solver.kernel, None
        if kernel is not None:
            # Against the identity a slow direction looks like one that rests.
            values = singular_values(self._X, self._effort)
            least = np.where(values > 0, values, np.inf).min(axis=-1)
            fastest = np.minimum(solver.values[:, 0], alpha * values[:, 0] ** 2)
            is_slow = (least < 1e-5 * values[:, 0]) | (fastest * (least / values[:, 0]) ** 2 < 1e3 * _ROUNDING)
            state[is_slow & ~solver.is_injective] = np.nan
            moves = maps.copy()
            moves[:, 0, :, :size] -= np.eye(size)
            strays = np.abs(kernel[:, None] @ moves).max(axis=(1, 2, 3)) > 1e-9 * np.abs(moves).max(axis=(1, 2, 3))
            # There may be no fixed point, or the masks may scatter what the mean leaves alone.
            is_missed = np.abs(solver.matrices @ state - maps[:, 0, :, size:]).max(axis=(1, 2))
            state[is_missed > 1e-7 * np.abs(moves[:, 0]).max(axis=(1, 2)) * (1 + np.abs(state).max(axis=(1, 2)))] = (
                np.nan
            )
        residual = difference(response, self._X @ state[:, :d], self._effort, np.abs(self._X) @ np.abs(state[:, :d]))
        return Centre(state, response, residual, True, kernel, strays)

    def _around(self, maps: Floats, state: Floats, moved: Floats) -> AffineForm:
        """Return the maps less `moved`, as forms in the error."""
        slope, offset = maps[..., : self._size], maps[..., self._size :]
        terms = np.abs(slope) @ np.abs(state) + np.abs(moved @ state)
        return AffineForm(slope - moved, difference(offset, (moved - slope) @ state, self._effort, terms))

    def steps(self, centre: Centre) -> Callable[[Floats], BatchedStep]:
        def step(alpha: Floats) -> BatchedStep:
            maps, unit = self._components(centre.response, alpha), np.eye(self._size)
            mean = self._around(maps[:, 0], centre.state, unit)
            spread = self._around(maps[:, 1:], centre.state[:, None], 0 * unit)
            noises = (DenseNoise(self._effort, np.ones((1, maps.shape[1] - 1)), spread),) if maps.shape[1] > 1 else ()
            # The target of a rule may move with its step size.
            is_centred = centre.is_stationary and not self._moves(mean, centre)
            return BatchedStep(
                self._effort, mean.slope, None if is_centred else mean.offset, np.ones((1, 1, 1)), noises
            )

        return step

    def _moves(self, mean: AffineForm, centre: Centre) -> bool:
        return bool((np.abs(mean.offset).max(axis=(1, 2)) > 1e-9 * np.abs(centre.state).max(axis=(1, 2))).any())

    def outcomes(self, centre: Centre, alpha: Floats) -> tuple[BatchedStep, Floats]:
        points = self._mask_points([math.inf] * len(self._degrees))
        maps, probabilities = self._maps(points, centre.response, alpha), np.ones((1, 1))
        for found in points:
            assert found.probabilities is not None
            joint = probabilities[:, :, None] * found.probabilities[:, None, :]
            probabilities = joint.reshape(len(joint), -1)
        form = self._around(maps.reshape(len(maps), -1, *maps.shape[-2:]), centre.state[:, None], np.eye(self._size))
        return BatchedStep(
            self._effort, form.slope.swapaxes(0, 1), form.offset.swapaxes(0, 1), np.ones((1, 1, 1))
        ), probabilities
