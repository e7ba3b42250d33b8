"""Straight-line code for a polynomial, from running NumPy on arrays of stand-ins that note what is done to them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from numeric.simulation.kernels.interpreting import BY_CONSTANT, FIRST_INPUT, ONE, ZERO
from symbolic.model import Floats


class Code(NamedTuple):
    """Each instruction (result, a, b, c) sets a register to a * b + c. The inputs stand in the first free registers."""

    instructions: NDArray[np.int32]
    constants: Floats
    """For each instruction, the factor that it takes in place of register b if that is BY_CONSTANT."""
    outputs: NDArray[np.int32]
    registers: int


class TooLong(Exception):
    pass


class Scalar:
    """A number that differs from run to run. Whatever is no sum or product raises TypeError."""

    __slots__ = ("number", "writer")

    def __init__(self, writer: Writer, number: int) -> None:
        self.writer, self.number = writer, number

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, Scalar):
            return self.writer.write(self.number, other.number, ZERO)
        factor = float(other)
        return 0.0 if factor == 0 else self if factor == 1 else self.writer.write(self.number, factor, ZERO)

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, Scalar) and other == 0:
            return self
        first, second = self.number, self.writer.number_of(other)
        if product := self.writer.products.get(second):
            return self.writer.write(*product, first)
        return self.writer.write(*self.writer.products.get(first, (first, 1.0)), second)

    def __sub__(self, other: Any) -> Any:
        return self + other * -1

    def __rsub__(self, other: Any) -> Any:
        return self * -1 + other

    def __eq__(self, other: object) -> NoReturn:
        raise TypeError

    def __bool__(self) -> NoReturn:
        raise TypeError

    __rmul__, __radd__ = __mul__, __add__


class Writer:
    """Numbers the values of a computation: ZERO, ONE and its inputs upwards; the results of operations downwards."""

    def __init__(self, longest: int) -> None:
        self.products: dict[int, tuple[int, int | float]] = {}
        """The factors of the values that are plain products. A sum takes these over, at no cost."""
        self._first, self._longest = FIRST_INPUT, longest
        self._operations: list[tuple[int, int | float, int]] = []

    def inputs(self, rows: int, columns: int) -> NDArray[Any]:
        """Return a matrix of the next inputs, in the layout of `batched`."""
        numbers = range(self._first, self._first + rows * columns)
        self._first = numbers.stop
        return np.array([Scalar(self, number) for number in numbers], dtype=object).reshape(rows, columns, 1)

    def write(self, a: int, b: int | float, c: int) -> Scalar:
        """Return a * b + c, where a whole number stands for a value and a float for itself."""
        if len(self._operations) >= self._longest:
            raise TooLong
        self._operations.append((a, b, c))
        number = -len(self._operations)
        if c == ZERO:
            self.products[number] = a, b
        return Scalar(self, number)

    def number_of(self, value: Any) -> int:
        return (value if isinstance(value, Scalar) else self.write(ONE, float(value), ZERO)).number

    def code(self, outputs: Sequence[Any]) -> Code:
        """Return the operations that the outputs need. Registers are used again, so that they stay in the cache."""
        wanted = [self.number_of(output) for output in outputs]
        needed, kept = {ZERO, ONE, *wanted}, []
        for number, (a, b, c) in zip(range(-len(self._operations), 0), reversed(self._operations), strict=True):
            if number in needed:
                last_used = {a, c, ONE if isinstance(b, float) else b} - needed
                needed |= last_used
                kept.append((number, a, b, c, last_used))
        places = {number: number for number in range(self._first)}
        instructions, constants, count = [], [], self._first
        free: list[int] = []
        for number, a, b, c, last_used in reversed(kept):
            free += [places[value] for value in last_used]
            places[number], count = (free.pop(), count) if free else (count, count + 1)
            instructions.append(
                (places[number], places[a], BY_CONSTANT if isinstance(b, float) else places[b], places[c])
            )
            constants.append(b)
        return Code(
            np.array(instructions, np.int32).reshape(-1, 4),
            np.array(constants, np.float64),
            np.array([places[number] for number in wanted], np.int32),
            count,
        )
