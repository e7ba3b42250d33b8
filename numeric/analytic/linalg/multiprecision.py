"""Floating point with any number of bits."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction

import flint
import numpy as np
import sympy as sp

from symbolic.model import Numbers, as_float, working_precision

from .arithmetic import Arithmetic, RowBlocks
from .arrays import Array, Scalar, diagonal, dot, from_flint, largest, midpoint, to_flint

_BUDGET_UNASKED = 1e12


class Multiprecision(Arithmetic):
    """The arithmetic of FLINT's floats of `bits` bits, which never overflow. Inputs are always perturbed."""

    def __init__(self, bits: int, asked_for: bool) -> None:
        self.budget = self.budget if asked_for else _BUDGET_UNASKED
        self.bits, self.seed, self.eps, self.one = bits, 1, flint.arf((1, 1 - bits)), flint.arf(1)
        self.slowdown = 1500 * max(1, (bits / 400) ** 1.5)

    @contextmanager
    def active(self) -> Iterator[None]:
        with working_precision(self.bits), np.errstate(all="ignore"):
            yield

    def cast(self, values: Array) -> Array:
        return _each(flint.arf)(np.asarray(values, dtype=np.float64))

    def zeros(self, *shape: int) -> Array:
        return np.full(shape, flint.arf(0), dtype=object)

    def _scalar(self, value: Scalar, name: str) -> Scalar:
        if isinstance(value, Fraction | int | sp.Rational):
            return flint.arf(value.numerator) / value.denominator
        if value.free_symbols:
            as_float(value, name)
        return self._scalar(sp.Rational(sp.N(value, self.bits // 3 + 10)), name)

    def _entries(self, numbers: Numbers, rows: slice) -> Array:
        return _each(lambda entry: self._scalar(entry, numbers.name))(numbers.exact[rows])

    def sqrt(self, values: Array) -> Array:
        return _each(lambda value: midpoint(flint.arb(abs(value)).sqrt()))(values)

    def solve(self, matrix: Array, right: Array) -> Array:
        if not right.size:
            return right
        columns = to_flint(right.reshape(len(right), -1))
        return from_flint(to_flint(matrix).solve(columns, algorithm="approx")).reshape(right.shape)

    def spectrum(self, blocks: RowBlocks) -> tuple[Array, Array]:
        gram: Array = sum(dot(block.T, block) for block in blocks())
        vectors = self.eye(len(gram))
        for _ in range(100):
            if not sum(self._rotate(gram, vectors, i, j) for i in range(len(gram)) for j in range(i)):
                order = np.argsort(-diagonal(gram), kind="stable")
                return diagonal(gram)[order], vectors[:, order]
        raise FloatingPointError("a decomposition that did not converge")

    def _rotate(self, gram: Array, vectors: Array, i: int, j: int) -> bool:
        """Clear gram[i, j] with one of Jacobi's rotations, unless it is negligible."""
        a, b, coupling = gram[i, i], gram[j, j], gram[i, j]
        if coupling * coupling <= self.eps * self.eps * abs(a * b):
            return False
        ratio = (b - a) / (2 * coupling)
        tangent = (1 if ratio >= 0 else -1) / (abs(ratio) + self.sqrt(1 + ratio * ratio))
        cosine = 1 / self.sqrt(1 + tangent * tangent)
        sine = tangent * cosine
        for matrix in (gram, vectors):
            first, second = matrix[:, i], matrix[:, j]
            matrix[:, i], matrix[:, j] = first * cosine - second * sine, first * sine + second * cosine
        gram[i], gram[j] = gram[:, i], gram[:, j]
        gram[i, i], gram[j, j] = a - tangent * coupling, b + tangent * coupling
        gram[i, j] = gram[j, i] = coupling * 0
        return True

    def rightmost(self, matrix: Array, symmetric: bool = False) -> tuple[Scalar, Array]:
        # After the shift the rightmost eigenvalue is the largest, and squaring parts it from however close a neighbour.
        size = np.abs(matrix).sum(axis=1).max()
        power = matrix + self.eye(len(matrix)) * (2 * size or 1)
        start = self.cast(np.random.default_rng(0).uniform(1, 2, len(matrix)))
        for _ in range(self.bits):
            vector = power @ start
            vector = vector / self.norm(vector)
            image = matrix @ vector
            value = image @ vector
            if largest(image - vector * value) <= self.eps * size * (64 * len(matrix)):
                break
            power = dot(power, power)
            power = power / largest(power)
        return value, vector

    def is_definite(self, matrix: Array) -> bool:
        while len(matrix):
            if not matrix[0, 0] > 0:
                return False
            matrix = matrix[1:, 1:] - np.outer(matrix[1:, 0], matrix[0, 1:] / matrix[0, 0])
        return True


def _each(function: Callable[[Scalar], Scalar]) -> np.ufunc:
    return np.frompyfunc(function, 1, 1)
