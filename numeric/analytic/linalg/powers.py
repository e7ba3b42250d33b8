"""High powers of a matrix by squaring, without losing its slow modes or its fast ones."""

from __future__ import annotations

import numpy as np

from .arrays import Array, add_to_diagonal, diagonal, dot

_ALL_SQUARES_UP_TO = 300


class Power:
    """A power of a matrix, or of each in a stack, held as diag(ones) + rest.

    `ones` marks the diagonal entries that are still near one. Such an entry is held as its distance from one, and any
    other as it is, so that both keep their digits.
    """

    def __init__(self, ones: Array, rest: Array) -> None:
        self.ones, self.rest = ones, rest

    @classmethod
    def of(cls, matrix: Array, diagonal_less_one: Array) -> Power:
        ones = np.abs(diagonal_less_one) < 0.5
        rest, places = matrix.copy(), np.arange(matrix.shape[-1])
        rest[..., places, places] = np.where(ones, diagonal_less_one, diagonal(matrix))
        return cls(ones.astype(int).astype(matrix.dtype), rest)

    def squared(self) -> Power:
        rest = dot(self.rest, self.rest) + self.rest * (self.ones[..., :, None] + self.ones[..., None, :])
        left = self.ones * (diagonal(rest) < -0.5)
        return Power(self.ones - left, add_to_diagonal(rest, left)) if left.any() else Power(self.ones, rest)

    def __matmul__(self, columns: Array) -> Array:
        return dot(self.rest, columns) + self.ones[..., None] * columns


class MatrixPowers:
    """All powers of one matrix. Of a large one only every fourth square is kept."""

    def __init__(self, first: Power) -> None:
        self._kept, self._settled = [first], False
        self._stride = 1 if first.rest.shape[-1] <= _ALL_SQUARES_UP_TO else 4

    def _level(self, level: int) -> Power:
        while len(self._kept) <= level and not self._settled:
            power = self._kept[-1]
            for _ in range(self._stride):
                previous, power = power, power.squared()
                # Comparing costs as much as squaring a small matrix, so the first squares go without.
                self._settled = len(self._kept) * self._stride > 12 and np.array_equal(power.rest, previous.rest)
                if self._settled:
                    break
            self._kept.append(power)
        return self._kept[min(level, len(self._kept) - 1)]

    def apply(self, k: int, columns: Array) -> Array:
        """Return the k-th power times `columns`."""
        level = 0
        while k:
            k, digit = divmod(k, 2**self._stride)
            for _ in range(digit):
                columns = self._level(level) @ columns
            level += 1
        return columns
