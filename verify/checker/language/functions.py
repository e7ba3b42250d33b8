"""The functions that a claim may apply to its numbers, vectors and matrices."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .arithmetic import ClaimArithmetic, Raw
from .errors import ClaimError
from .values import Value, Whole, lift, wrap

_KINDS = ("a number", "a vector", "a matrix")


class Functions:
    """Each takes values from the context, or plain numbers and lists, and returns a value."""

    def __init__(self, arithmetic: ClaimArithmetic) -> None:
        self._arithmetic = arithmetic

    def _wrap(self, raw: Raw) -> Any:
        return wrap(self._arithmetic, raw)

    def _raw(self, operand: Any, role: str, *dimensions: int) -> Raw:
        value = lift(self._arithmetic, operand)
        if len(value.shape) not in dimensions:
            raise ClaimError(f"{role} needs {' or '.join(_KINDS[kind] for kind in dimensions)}; got {value.described}.")
        return value.raw

    def _square(self, operand: Any, role: str) -> Raw:
        value = lift(self._arithmetic, operand)
        if len(value.shape) != 2 or value.shape[0] != value.shape[1]:
            raise ClaimError(f"{role} needs a square matrix; got {value.described}.")
        return value.raw

    def array(self, entries: Any) -> Any:
        """The number, vector or matrix with these entries; "1/3" is a fraction."""
        return lift(self._arithmetic, entries)

    def identity(self, size: str | int) -> Any:
        """The identity matrix; the size is a number or a name such as "n"."""
        return self._wrap(self._arithmetic.identity(self._arithmetic.size(self._axis(size))))

    def norm(self, array: Any) -> Any:
        """The Euclidean norm of a vector, or the spectral norm of a matrix."""
        return self._wrap(self._arithmetic.norm(self._raw(array, "c.norm", 1, 2)))

    def trace(self, matrix: Any) -> Any:
        return self._wrap(self._arithmetic.trace(self._square(matrix, "c.trace")))

    def diag(self, array: Any) -> Any:
        """The diagonal matrix that has this matrix's diagonal, or this vector, on its diagonal."""
        value = self.array(array)
        matrix = self.outer(value, [1] * len(value)) if len(value.shape) == 1 else value
        return self._wrap(self._arithmetic.diag(self._square(matrix, "c.diag")))

    def outer(self, left: Any, right: Any) -> Any:
        return self._wrap(self._arithmetic.outer(self._raw(left, "c.outer", 1), self._raw(right, "c.outer", 1)))

    def hadamard(self, left: Any, right: Any) -> Any:
        """The product entry by entry."""
        one, other = self.array(left), self.array(right)
        if one.shape != other.shape:
            raise ClaimError(f"c.hadamard needs equal shapes; got {one.described} and {other.described}.")
        return self._wrap(one.raw * other.raw)

    def kronecker(self, left: Any, right: Any) -> Any:
        """The block matrix whose block (i, j) is left[i, j] * right."""
        factors = (self._raw(factor, "c.kronecker", 2) for factor in (left, right))
        return self._wrap(self._arithmetic.kronecker(*factors))

    def inverse(self, matrix: Any) -> Any:
        return self._wrap(self._arithmetic.inverse(self._square(matrix, "c.inverse")))

    def pseudo_inverse(self, matrix: Any) -> Any:
        return self._wrap(self._arithmetic.pseudo_inverse(self._raw(matrix, "c.pseudo_inverse", 2)))

    def min_eigenvalue(self, matrix: Any) -> Any:
        return self._wrap(self._arithmetic.eigenvalue(self._square(matrix, "c.min_eigenvalue"), "least"))

    def max_eigenvalue(self, matrix: Any) -> Any:
        return self._wrap(self._arithmetic.eigenvalue(self._square(matrix, "c.max_eigenvalue"), "greatest"))

    def spectral_radius(self, matrix: Any) -> Any:
        return self._wrap(self._arithmetic.eigenvalue(self._square(matrix, "c.spectral_radius"), "radius"))

    def sqrt(self, number: Any) -> Any:
        return self._wrap(self._arithmetic.function("sqrt", self._raw(number, "c.sqrt", 0)))

    def exp(self, number: Any) -> Any:
        return self._wrap(self._arithmetic.function("exp", self._raw(number, "c.exp", 0)))

    def log(self, number: Any) -> Any:
        return self._wrap(self._arithmetic.function("log", self._raw(number, "c.log", 0)))

    def max(self, *numbers: Any) -> Any:
        """The greatest of several numbers, or of one vector or iterable."""
        values = self._listed(numbers)
        if all(isinstance(value, Whole) for value in values):
            return self._wrap(max(value.as_index for value in values))
        return self._wrap(self._arithmetic.greatest([self._raw(value, "c.max and c.min", 0) for value in values]))

    def min(self, *numbers: Any) -> Any:
        """The least of several numbers, or of one vector or iterable."""
        return -self.max([-value for value in self._listed(numbers)])

    def _listed(self, numbers: tuple[Any, ...]) -> list[Value]:
        is_collection = len(numbers) == 1 and isinstance(numbers[0], Iterable) and not isinstance(numbers[0], str)
        values = [self.array(number) for number in (numbers[0] if is_collection else numbers)]
        if not values:
            raise ClaimError("c.max and c.min need at least one number.")
        return values

    def _axis(self, size: object) -> str | int:
        if isinstance(size, str) or (isinstance(size, int) and size > 0):
            return size
        raise ClaimError('A size is c.n, c.d, a name in quotes such as "m", or a fixed positive number.')
