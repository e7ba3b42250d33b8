"""What all formulas need of an arithmetic, and float64 as one."""

from __future__ import annotations

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from fractions import Fraction

import numpy as np
import sympy as sp
from scipy import linalg

from numeric.parallel import serial_blas
from symbolic.model import LimitError, Numbers, as_float

from .arrays import Array, Scalar

RowBlocks = Callable[[], Iterable[Array]]
"""A tall matrix that can be gone through again and again, a block of rows at a time."""

_PERTURBATIONS = np.resize([1, -1], 256) * np.random.default_rng(0).uniform(0.5, 1, 256)
_GRAM_CONDITION = 1e3
_THREADED_COLUMNS = 800


class Arithmetic(ABC):
    """A number format, with the operations that NumPy does not offer for every format.

    With a nonzero `seed`, every input is perturbed by a few roundings, to show what depends on them.
    """

    bits: int
    seed: int
    eps: Scalar
    one: Scalar
    budget: float = 1e13
    """The most float64 operations, or their equivalent, to spend on one answer."""
    slowdown: float
    """About how many float64 operations one of its operations costs."""

    @abstractmethod
    def active(self) -> AbstractContextManager[object]:
        """Return the context that computations must run in."""

    @abstractmethod
    def cast(self, values: Array) -> Array:
        """Return machine numbers, unchanged, in this arithmetic."""

    @abstractmethod
    def sqrt(self, values: Array) -> Array: ...

    @abstractmethod
    def solve(self, matrix: Array, right: Array) -> Array: ...

    @abstractmethod
    def spectrum(self, blocks: RowBlocks) -> tuple[Array, Array]:
        """Return the eigenvalues of FᵀF, largest first, and its eigenvectors; zero ones may be left out."""

    @abstractmethod
    def rightmost(self, matrix: Array, symmetric: bool = False) -> tuple[Scalar, Array]:
        """Return the eigenvalue with the largest real part, which should be real, and its eigenvector."""

    @abstractmethod
    def is_definite(self, matrix: Array) -> bool: ...

    @abstractmethod
    def _scalar(self, value: Scalar, name: str) -> Scalar: ...

    @abstractmethod
    def _entries(self, numbers: Numbers, rows: slice) -> Array: ...

    def number(self, value: sp.Expr | Fraction | int, name: str) -> Scalar:
        """Return an exact input."""
        number = self._scalar(value, name)
        if not self.seed:
            return number
        return number + number * self.eps * float(64 * _PERTURBATIONS[zlib.crc32(f"{self.seed}{name}".encode()) % 256])

    def array(self, numbers: Numbers, rows: slice = slice(None)) -> Array:
        """Return some rows of an input."""
        values = self._entries(numbers, rows)
        if not self.seed or not values.size:
            return values
        if numbers.is_machine:
            # Equal floats stand for equal numbers, so they move together.
            keys = np.ascontiguousarray(numbers.floats[rows]).view(np.uint64)
        else:
            keys = np.arange(values.size, dtype=np.uint64).reshape(values.shape) + zlib.crc32(numbers.name.encode())
        multiplier = np.uint64(pow(0x9E3779B97F4A7C15, 2 * self.seed + 1, 2**64))
        factors = self.cast(64 * _PERTURBATIONS) * self.eps + 1
        return values * factors[((keys ^ (keys >> 32)) * multiplier >> 56).astype(np.intp)]

    def afford(self, operations: float) -> None:
        """Refuse multiprecision work that is past the budget; in float64 the problem's size alone limits it."""
        if self.slowdown > 1 and operations * self.slowdown > self.budget:
            raise LimitError(
                f"This takes too long at {self.bits} bits. Ask for fewer digits, or leave digits out for float64."
            )

    def zeros(self, *shape: int) -> Array:
        return self.cast(np.zeros(shape))

    def eye(self, size: int) -> Array:
        return self.cast(np.eye(size))

    def norm(self, values: Array) -> Scalar:
        flat = values.ravel()
        return self.sqrt(flat @ flat) if flat.size else self.one * 0


class Float64(Arithmetic):
    """The arithmetic of machine floats, with LAPACK's decompositions."""

    bits, eps, one, slowdown = 53, 2.0**-52, np.float64(1), 1

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def active(self) -> AbstractContextManager[object]:
        return np.errstate(all="ignore")

    def cast(self, values: Array) -> Array:
        return np.asarray(values, dtype=np.float64)

    def _scalar(self, value: Scalar, name: str) -> Scalar:
        return np.float64(value if isinstance(value, Fraction | int) else as_float(value, name))

    def _entries(self, numbers: Numbers, rows: slice) -> Array:
        return numbers.floats[rows]

    def sqrt(self, values: Array) -> Array:
        return np.sqrt(values)

    def solve(self, matrix: Array, right: Array) -> Array:
        scales = np.abs(matrix).max(axis=1, initial=0)
        return np.linalg.solve(matrix / scales[:, None], (right.T / scales).T)

    def spectrum(self, blocks: RowBlocks) -> tuple[Array, Array]:
        first = next(iter(blocks()))
        if len(first) >= first.shape[1]:
            # Squaring F is several times faster, and costs three digits at most where it is accepted.
            values, vectors = np.linalg.eigh(sum(block.T @ block for block in blocks()))
            if values[0] * _GRAM_CONDITION > values[-1]:
                return values[::-1], np.ascontiguousarray(vectors[:, ::-1])
        with threads_to_factor(factor := triangular_factor(blocks)):
            singular, vectors = _graded_svd(factor)
        return singular * singular, vectors

    def rightmost(self, matrix: Array, symmetric: bool = False) -> tuple[Scalar, Array]:
        values, vectors = np.linalg.eigh(matrix) if symmetric else np.linalg.eig(matrix)
        top = values.real.argmax()
        return values[top].real, vectors[:, top].real

    def is_definite(self, matrix: Array) -> bool:
        try:
            return bool(np.isfinite(np.linalg.cholesky(matrix)).all())
        except np.linalg.LinAlgError:
            return False


def threads_to_factor(matrix: Array) -> AbstractContextManager[object]:
    """Return the context for factoring a matrix: on one thread, unless it is very wide or too small to be shared out.

    Threads slow a narrow factorisation down, and those of SciPy's BLAS then spin on the cores that NumPy's need.
    """
    return serial_blas() if matrix.size > 1000 and min(matrix.shape) < _THREADED_COLUMNS else nullcontext()


def triangular_factor(blocks: RowBlocks) -> Array:
    """Return R of the QR decomposition."""
    factor = None
    for block in blocks():
        with threads_to_factor(block):
            factor = np.linalg.qr(block if factor is None else np.vstack([factor, block]), mode="r")
    return factor


def _graded_svd(matrix: Array) -> tuple[Array, Array]:
    """Return the singular values and the right singular vectors, accurately whatever the scales of the columns."""
    if not np.isfinite(matrix).all():
        raise FloatingPointError("an overflow")
    scales = np.abs(matrix).max(axis=0)
    if scales.max() <= 1e3 * scales[scales > 0].min(initial=np.inf) and scales.all():
        _, singular, vectors = np.linalg.svd(matrix, full_matrices=False)
        return singular, vectors.T
    wide = len(matrix) < matrix.shape[1]
    # Jacobi's method with full pivoting (joba=2), which keeps even the tiniest singular values (jobr=0, jobp=0).
    singular, left, right, work, _, failed = linalg.lapack.dgejsv(matrix.T if wide else matrix, joba=2, jobr=0, jobp=0)
    if failed:
        raise FloatingPointError("a decomposition that did not converge")
    return singular * (work[0] / work[1]), left if wide else right
