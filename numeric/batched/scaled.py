"""Floats with a power of two kept apart, so that the billionth power of a rate neither underflows nor overflows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from symbolic.model import Floats

from .effort import BatchEffort

PLAIN_RANGE = 100
"""Numbers between 2 ** -PLAIN_RANGE and its inverse need no exponent."""
_BEYOND_FLOATS = 2200


@dataclass(frozen=True)
class Scaled:
    """A batch of arrays with `axes` axes each: mantissa * 2 ** exponent, with one exponent for each array."""

    mantissa: Floats
    axes: int
    exponent: Floats | None = None

    @property
    def floats(self) -> Floats:
        """The values, which may underflow or overflow."""
        return self.mantissa if self.exponent is None else _shifted(self.mantissa, self.exponent, self.axes)

    @property
    def largest(self) -> Floats:
        """The largest absolute entry of each mantissa."""
        entries = np.abs(self.mantissa)
        return entries.reshape(*entries.shape[: entries.ndim - self.axes], -1).max(axis=-1) if self.axes else entries

    def normalised(self) -> Scaled:
        """Return the same values with mantissas whose largest entry is near 1."""
        shift = np.frexp(self.largest)[1]
        exponent = shift.astype(float) if self.exponent is None else self.exponent + shift
        return Scaled(np.ldexp(self.mantissa, -shift.reshape(shift.shape + (1,) * self.axes)), self.axes, exponent)

    def tidied(self) -> Scaled:
        """Return the same values, without exponents if none is needed."""
        normal = self.normalised()
        assert normal.exponent is not None
        return normal if (np.abs(normal.exponent) > PLAIN_RANGE).any() else Scaled(normal.floats, self.axes)

    def mapped(self, function: Callable[[Floats], Floats], axes: int | None = None, degree: int = 1) -> Scaled:
        """Return a function of the values that is homogeneous of this degree."""
        exponent = None if self.exponent is None else self.exponent * degree
        return Scaled(function(self.mantissa), self.axes if axes is None else axes, exponent)

    def times(self, other: Scaled, product: Callable[[Floats, Floats], Floats], axes: int) -> Scaled:
        """Return a bilinear function of both."""
        exponents = [part.exponent for part in (self, other) if part.exponent is not None]
        exponent = None if not exponents else exponents[0] if len(exponents) == 1 else exponents[0] + exponents[1]
        return Scaled(product(self.mantissa, other.mantissa), axes, exponent)


def _shifted(mantissa: Floats, shift: Floats, axes: int) -> Floats:
    whole = np.fmin(np.maximum(shift, -_BEYOND_FLOATS), _BEYOND_FLOATS).astype(np.int32)
    return np.asarray(np.ldexp(mantissa, whole.reshape(whole.shape + (1,) * axes)))


def aligned(parts: Sequence[Scaled]) -> tuple[list[Floats], Floats | None]:
    """Return the mantissas for one common exponent, and that exponent."""
    if all(part.exponent is None for part in parts):
        return [part.mantissa for part in parts], None
    normal = [part.normalised() for part in parts]
    exponents = [np.where(part.largest > 0, np.asarray(part.exponent), -np.inf) for part in normal]
    common = np.maximum.reduce(np.broadcast_arrays(*exponents))
    common = np.where(common > -np.inf, common, 0)
    return [
        _shifted(part.mantissa, own - common, part.axes) for part, own in zip(normal, exponents, strict=True)
    ], common


def added(*parts: Scaled) -> Scaled:
    """Return the sum."""
    (first, *rest), exponent = aligned(parts)
    return Scaled(sum(rest, first), parts[0].axes, exponent)


def powered(matrices: Floats, steps: Floats, start: Scaled, effort: BatchEffort) -> Scaled:
    """Return matrices ** steps @ start, by squaring. `steps` and `start` may have axes before that of the rows.

    >>> half = powered(np.full((1, 1, 1), 0.5), np.array([1e9]), Scaled(np.ones((1, 1, 1)), 2), BatchEffort(1, 1))
    >>> float(np.log2(half.mantissa[0, 0, 0]) + half.exponent[0])
    -1000000000.0
    """
    size, width = start.mantissa.shape[-2:]
    shape = np.broadcast_shapes(matrices.shape[:-2], steps.shape, start.mantissa.shape[:-2])
    is_valid = np.broadcast_to(steps >= 0, shape)
    left = np.where(is_valid, steps, 0).astype(np.int64)
    # With the longest first, the rows that still need a square are always a slice.
    longest = left.reshape(-1, shape[-1]).max(axis=0)
    order = np.argsort(-longest, kind="stable")
    left, longest = left[..., order], longest[order]
    first = start.normalised()
    values = np.broadcast_to(first.mantissa, (*shape, size, width))[..., order, :, :]
    exponent = np.broadcast_to(np.asarray(first.exponent), shape)[..., order]
    square = Scaled(np.broadcast_to(matrices, (shape[-1], size, size))[order], 2).normalised()
    for bit in range(int(longest[0]).bit_length()):
        count = int(np.count_nonzero(longest >> bit))
        effort.products(count, size, size, size, calls=25)
        effort.products(count * values[..., 0, 0, 0].size, size, size, 4 * width)
        base, shift = square.mantissa[:count], np.asarray(square.exponent)[:count]
        square = Scaled(base @ base, 2, 2 * shift) if bit else Scaled(base, 2, shift)
        square = square.normalised() if bit % 2 else square
        is_set = (left[..., :count] >> bit & 1).astype(bool)
        stepped = Scaled(square.mantissa @ values[..., :count, :, :], 2, square.exponent).normalised()
        np.copyto(values[..., :count, :, :], stepped.mantissa, where=is_set[..., None, None])
        exponent[..., :count] += np.where(is_set, np.asarray(stepped.exponent), 0)
    back = np.argsort(order)
    result = Scaled(values[..., back, :, :], 2, exponent[..., back])
    # A start that misses the slowest direction altogether underflows against it.
    is_lost = (result.largest == 0) & (first.largest > 0) & (steps > 2 * size + 16)
    result.mantissa[is_lost | ~is_valid] = np.nan
    return result
