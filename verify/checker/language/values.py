"""The numbers, vectors and matrices that a claim computes with, and the comparisons that it returns."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import sympy as sp

from symbolic.model import Quantity

from .arithmetic import ClaimArithmetic, Comparator, Outcome, Raw
from .errors import ClaimError, UndefinedError


@dataclass(frozen=True, eq=False)
class Relation:
    """A comparison, with the side that should be smaller on the left."""

    operator: Comparator
    left: Value
    right: Value

    @cached_property
    def judgement(self) -> Outcome:
        return self.left.arithmetic.compare(self.operator, self.left.raw, self.right.raw)

    def __bool__(self) -> bool:
        return self.left.arithmetic.decide(self.operator, self.judgement.holds)

    def __eq__(self, other: object) -> bool:
        """Whether both hold or both fail, which is how a claim says "if and only if"."""
        return bool(self) == bool(other)


class Truth(Relation):
    """A plain True or False that a claim returned, as a comparison of two numbers with that outcome."""


def lift(arithmetic: ClaimArithmetic, operand: Any) -> Value:
    """Return a claim's operand, which may be a plain number or nested lists, as a Value."""
    if isinstance(operand, Value):
        return operand
    if isinstance(operand, numbers.Integral):
        return Whole(arithmetic, int(operand))
    if isinstance(operand, list | tuple | np.ndarray):
        parts = [lift(arithmetic, part) for part in operand]
        if len({part.shape for part in parts}) != 1 or len(parts[0].shape) > 1:
            raise ClaimError("A vector is a list of numbers, and a matrix a list of rows of equal length.")
        return wrap(arithmetic, arithmetic.stack([part.raw for part in parts]))
    if isinstance(operand, Relation):
        raise ClaimError("A comparison cannot be calculated with. To ask for several, return a list of them.")
    if not isinstance(operand, numbers.Real | str | sp.Number):
        raise ClaimError(f"A claim calculates with numbers and with values from its context; got {operand!r}.")
    return Value(arithmetic, arithmetic.constant(operand))


def wrap(arithmetic: ClaimArithmetic, raw: Raw) -> Value:
    """Return an arithmetic's own number as a Value."""
    if isinstance(raw, int):
        return Whole(arithmetic, raw)
    shape = arithmetic.shape(raw)
    return ArrayValue(arithmetic, raw, shape) if shape else Value(arithmetic, raw)


class Value(Quantity):
    """A number in a claim. Comparing two gives a Relation."""

    shape: tuple[Any, ...] = ()
    __array_ufunc__ = None
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, arithmetic: ClaimArithmetic, raw: Raw) -> None:
        self.arithmetic, self.raw = arithmetic, raw

    def as_sympy(self) -> sp.Expr:
        return self.arithmetic.as_sympy(self.raw)

    def _apply(self, function: Callable[[Raw, Raw], Raw], other: Value) -> Value:
        return wrap(self.arithmetic, function(self.raw, other.raw))

    def _alike(self, operand: Any, verb: str) -> tuple[Value, Value]:
        """Return both operands in one shape. Only the number 0 stands for an array."""
        other = lift(self.arithmetic, operand)
        if self.shape == other.shape:
            return self, other
        if isinstance(operand, int) and operand == 0:
            return self, self * 0
        hint = " For a multiple of the identity, write a * c.I." if () in (self.shape, other.shape) else ""
        raise ClaimError(f"Cannot {verb} {self.described} and {other.described}.{hint}")

    def _number(self, role: str) -> Value:
        if self.shape:
            raise ClaimError(f"{role} must be a number; got {self.described}.")
        return self

    @property
    def described(self) -> str:
        return ("a number", "a vector of length {}", "a {}×{} matrix")[len(self.shape)].format(*self.shape)

    def __add__(self, operand: Any) -> Value:
        left, right = self._alike(operand, "add")
        return left._apply(operator.add, right)

    def __sub__(self, operand: Any) -> Value:
        left, right = self._alike(operand, "subtract")
        return left._apply(operator.sub, right)

    def __mul__(self, operand: Any) -> Value:
        other = lift(self.arithmetic, operand)
        if self.shape and other.shape:
            raise ClaimError("Between arrays, * is ambiguous. Write A @ B, or c.hadamard(A, B) for entry by entry.")
        return self._apply(operator.mul, other)

    def __truediv__(self, operand: Any) -> Value:
        return self._apply(operator.truediv, lift(self.arithmetic, operand)._number("A divisor"))

    def __pow__(self, operand: Any) -> Value:
        exponent = lift(self.arithmetic, operand)._number("An exponent")
        if self.shape and (len(self.shape) != 2 or self.shape[0] != self.shape[1]):
            raise ClaimError(f"Only numbers and square matrices have powers; got {self.described}.")
        return wrap(self.arithmetic, self.arithmetic.power(self.raw, exponent.as_index))

    def __radd__(self, operand: Any) -> Value:
        return self.__add__(operand)

    def __rsub__(self, operand: Any) -> Value:
        return -self.__sub__(operand)

    def __rmul__(self, operand: Any) -> Value:
        return self.__mul__(operand)

    def __rtruediv__(self, operand: Any) -> Value:
        return lift(self.arithmetic, operand) / self

    def __rpow__(self, operand: Any) -> Value:
        return lift(self.arithmetic, operand) ** self

    def __neg__(self) -> Value:
        return wrap(self.arithmetic, -self.raw)

    def __abs__(self) -> Value:
        return Value(self.arithmetic, self.arithmetic.function("abs", self._number("The argument of abs").raw))

    def _ordered(self, operand: Any) -> tuple[Value, Value]:
        left, right = self._alike(operand, "compare")
        if left.shape:
            raise ClaimError("Only numbers have < and <=. Compare norms, or write A << B for the semidefinite order.")
        return left, right

    def __lt__(self, operand: Any) -> Relation:
        return Relation("<", *self._ordered(operand))

    def __le__(self, operand: Any) -> Relation:
        return Relation("<=", *self._ordered(operand))

    def __gt__(self, operand: Any) -> Relation:
        return Relation("<", *self._ordered(operand)[::-1])

    def __ge__(self, operand: Any) -> Relation:
        return Relation("<=", *self._ordered(operand)[::-1])

    def __eq__(self, operand: object) -> Relation:  # type: ignore[override]
        return Relation("==", *self._alike(operand, "compare"))

    def __ne__(self, operand: object) -> Relation:  # type: ignore[override]
        return Relation("!=", *self._alike(operand, "compare"))

    @property
    def as_index(self) -> Any:
        """An int if this is one, else the arithmetic's own number."""
        return self.raw

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __float__(self) -> NoReturn:
        raise ClaimError("A claim also runs exactly, so it cannot use math or NumPy. Use c.sqrt, c.norm and the like.")

    def __array__(self, *_: object, **__: object) -> NoReturn:
        self.__float__()

    def __repr__(self) -> str:
        return f"<{self.described}>" if self.shape else str(self.as_sympy())


class Whole(Value):
    """A whole number, such as k or n. It can count and index, and it divides without rounding."""

    def __init__(self, arithmetic: ClaimArithmetic, whole: int) -> None:
        self.arithmetic, self.whole = arithmetic, whole

    @cached_property
    def raw(self) -> Raw:
        return self.arithmetic.constant(self.whole)

    @property
    def as_index(self) -> int:
        return self.whole

    def as_sympy(self) -> sp.Expr:
        return sp.Integer(self.whole)

    def __index__(self) -> int:
        return self.whole

    def _apply(self, function: Callable[[Raw, Raw], Raw], other: Value) -> Value:
        if isinstance(other, Whole) and function is not operator.truediv:
            return Whole(self.arithmetic, function(self.whole, other.whole))
        return super()._apply(function, other)

    def __neg__(self) -> Value:
        return Whole(self.arithmetic, -self.whole)

    def __mul__(self, operand: Any) -> Any:
        # [1] * c.n is a list of n ones, as it is for Python's own whole numbers.
        return operand * self.whole if isinstance(operand, list | tuple) else super().__mul__(operand)

    def __floordiv__(self, operand: Any) -> Value:
        return Whole(self.arithmetic, self.whole // operator.index(operand))

    def __mod__(self, operand: Any) -> Value:
        return Whole(self.arithmetic, self.whole % operator.index(operand))


class ArrayValue(Value):
    """A vector or a matrix in a claim, with NumPy's meaning of @, .T and indexing."""

    def __init__(self, arithmetic: ClaimArithmetic, raw: Raw, shape: tuple[Any, ...]) -> None:
        self.arithmetic, self.raw, self.shape = arithmetic, raw, shape

    @property
    def T(self) -> Value:
        if len(self.shape) == 1:
            raise ClaimError(
                "A vector has no transpose. Write u @ v for the inner product, c.outer(u, v) for the outer."
            )
        return wrap(self.arithmetic, self.arithmetic.transpose(self.raw))

    def __matmul__(self, operand: Any) -> Value:
        other = lift(self.arithmetic, operand)
        if self.shape[-1:] != other.shape[:1]:
            raise ClaimError(f"Cannot multiply {self.described} by {other.described}.")
        return self._apply(operator.matmul, other)

    def __rmatmul__(self, operand: Any) -> Value:
        return lift(self.arithmetic, operand) @ self

    def _semidefinite(self, operand: Any) -> tuple[Value, Value]:
        if len(self.shape) != 2 or self.shape[0] != self.shape[1]:
            raise ClaimError(f"The semidefinite order compares square matrices; got {self.described}.")
        return self._alike(operand, "compare")

    def __lshift__(self, operand: Any) -> Relation:
        return Relation("<<", *self._semidefinite(operand))

    def __rshift__(self, operand: Any) -> Relation:
        return Relation("<<", *self._semidefinite(operand)[::-1])

    __rlshift__, __rrshift__ = __rshift__, __lshift__

    def __getitem__(self, index: Any) -> Value:
        parts = index if isinstance(index, tuple) else (index,)
        places = tuple(part if isinstance(part, slice) else operator.index(part) for part in parts)
        picked = wrap(self.arithmetic, self.arithmetic.entries(self.raw, places))
        if 0 in picked.shape:
            raise UndefinedError("it takes an empty slice")
        return picked

    def __len__(self) -> int:
        return operator.index(self.shape[0])

    def __iter__(self) -> Iterator[Value]:
        return (self[index] for index in range(len(self)))

    def tolist(self) -> list[Any]:
        """Return the entries exactly, which is how a scheme reads a vector of probabilities."""
        return [part.tolist() if isinstance(part, ArrayValue) else part.as_sympy() for part in self]
