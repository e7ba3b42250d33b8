"""The numbers, vectors and matrices that a claim computes with, and the comparisons that it returns."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, NoReturn, TypeAlias

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from symbolic.model import Quantity, exact_number, was_rounded

from .domains import whole_sum
from .errors import ClaimError
from .printing import shown
from .recording import Recorder
from .terms import FALSE, ONE, TRUE, ZERO, Comparator, Connective, Operation, Term, number

Operand: TypeAlias = "Value | float | Fraction | str | Sequence[Operand] | NDArray[np.float64] | NDArray[np.int64]"
"""A value from the context, a plain number, a fraction such as "1/3", or nested lists of these."""
Index: TypeAlias = "Value | int | slice"

_FOLDED = {"+": operator.add, "-": operator.sub, "*": operator.mul, "//": operator.floordiv, "%": operator.mod}


def lift(recorder: Recorder, operand: object) -> Value:
    """Return a claim's operand, which may be a plain number or nested lists, as a Value."""
    if isinstance(operand, Value):
        return operand
    if isinstance(operand, list | tuple | np.ndarray):
        parts = [lift(recorder, part).term for part in operand]
        inner = parts[0].shape if parts else ()
        if not parts or len(inner) > 1 or not all(recorder.same_shape(part.shape, inner) for part in parts):
            raise ClaimError("A vector is a list of numbers, and a matrix a list of rows of equal length.")
        return Value(recorder, recorder.term("array", *parts, shape=(number(len(parts)), *inner)))
    if isinstance(operand, Relation):
        raise ClaimError("A comparison cannot be calculated with. To ask for several, return a list of them.")
    if not isinstance(operand, numbers.Real | str | sp.Number):
        raise ClaimError(f"A claim calculates with numbers and with values from its context; got {operand!r}.")
    if isinstance(operand, float) and was_rounded(operand):
        return Value(recorder, recorder.term("rounded", data=float(operand)))
    exact = exact_number(operand, "A number")
    return Value(recorder, number(Fraction(exact.p, exact.q)))


def proposition(condition: object) -> Term:
    """Return the term of a comparison, or of a plain True or False."""
    if isinstance(condition, Relation):
        return condition.term
    if isinstance(condition, bool | np.bool_):
        return TRUE if condition else FALSE
    raise ClaimError(f"Expected a comparison such as a <= b; got {condition!r}.")


class _Recorded:
    def __init__(self, recorder: Recorder, term: Term) -> None:
        self.recorder, self.term = recorder, term

    def __repr__(self) -> str:
        return shown(self.term, self.recorder.names).text

    def _repr_latex_(self) -> str:
        return f"${shown(self.term, self.recorder.names).latex}$"


class Relation(_Recorded):
    """A comparison in a claim. `&`, `|` and `~` join and negate them, and `==` says "if and only if"."""

    __hash__ = None  # type: ignore[assignment]
    __array_ufunc__ = None

    def _joined(self, connective: Connective, *conditions: object) -> Relation:
        return Relation(self.recorder, self.recorder.term(connective, *map(proposition, conditions)))

    def __bool__(self) -> bool:
        return self.recorder.decide(self.term)

    def __and__(self, other: Relation | bool) -> Relation:
        return self._joined("and", self, other)

    def __or__(self, other: Relation | bool) -> Relation:
        return self._joined("or", self, other)

    __rand__, __ror__ = __and__, __or__

    def __invert__(self) -> Relation:
        return self._joined("not", self)

    def __eq__(self, other: object) -> Relation:  # type: ignore[override]
        return self._joined("iff", self, other)

    def __ne__(self, other: object) -> Relation:  # type: ignore[override]
        return ~(self == other)


class Value(_Recorded, Quantity):
    """A number, vector or matrix in a claim, with NumPy's meaning of its operators. Comparing two gives a Relation."""

    __array_ufunc__ = None
    __hash__ = None  # type: ignore[assignment]

    def __new__(cls, recorder: Recorder, term: Term) -> Value:
        return super().__new__(_ArrayValue if term.shape else Value)

    def __deepcopy__(self, memo: object = None) -> Value:
        return self

    __copy__ = __deepcopy__

    def apply(
        self, op: Operation, *others: Term, shape: tuple[Term, ...] = (), data: int | None = None, whole: bool = False
    ) -> Value:
        """Return the operation on this value and the others."""
        return Value(self.recorder, self.recorder.term(op, self.term, *others, shape=shape, data=data, whole=whole))

    def _lift(self, operand: object) -> Value:
        return lift(self.recorder, operand)

    @property
    def shape(self) -> tuple[Value, ...]:
        """The length of each axis."""
        return tuple(Value(self.recorder, size) for size in self.term.shape)

    @property
    def described(self) -> str:
        """What kind of thing it is, for a message."""
        sizes = [f"({size})" if size.term.args else str(size) for size in self.shape]
        return ("a number", "a vector of length {}", "a {}×{} matrix")[len(sizes)].format(*sizes)

    @property
    def is_square(self) -> bool:
        """Whether it is a square matrix."""
        shape = self.term.shape
        return len(shape) == 2 and self.recorder.same_shape(shape[:1], shape[1:])

    def as_number(self, role: str) -> Value:
        """Return itself, unless it is an array."""
        if self.term.shape:
            raise ClaimError(f"{role} must be a number; got {self.described}.")
        return self

    def as_whole(self, role: str) -> Term:
        """Return the term of a whole number."""
        if not self.term.whole:
            got = self.described if self.term.shape else f"{self}, which need not be one. Use // or c.floor"
            raise ClaimError(f"{role} must be a whole number; got {got}.")
        return self.term

    def as_sympy(self) -> sp.Expr:
        return self.recorder.placeholder(self.term)

    def tolist(self) -> list[object]:
        """Return the entries as SymPy holds them, which is how a scheme reads a vector of probabilities."""
        return [part.tolist() if part.term.shape else part.as_sympy() for part in self]

    def _alike(self, operand: object, verb: str) -> tuple[Value, Value]:
        """Return both operands in one shape. Only the number 0 stands for an array."""
        other = self._lift(operand)
        if self.recorder.same_shape(self.term.shape, other.term.shape):
            return self, other
        if other.term is ZERO:
            return self, Value(self.recorder, Term("zero", shape=self.term.shape))
        hint = "" if self.term.shape and other.term.shape else " For a multiple of the identity, write a * c.I."
        raise ClaimError(f"Cannot {verb} {self.described} and {other.described}.{hint}")

    def _combined(self, op: Operation, other: Value) -> Value:
        left, right = self.term, other.term
        if left.value is not None and right.value is not None:
            return Value(self.recorder, number(_FOLDED[op](left.value, right.value)))
        if op == "*" and ONE in (left, right):
            return other if left is ONE else self
        if op != "*" and (right is ZERO or right.op == "zero"):
            return self
        if op != "*" and (left is ZERO or left.op == "zero"):
            return other if op == "+" else -other
        return self.apply(op, right, shape=left.shape or right.shape, whole=left.whole and right.whole)

    def __add__(self, operand: Operand) -> Value:
        left, right = self._alike(operand, "add")
        return left._combined("+", right)

    def __radd__(self, operand: Operand) -> Value:
        right, left = self._alike(operand, "add")
        return left._combined("+", right)

    def __sub__(self, operand: Operand) -> Value:
        left, right = self._alike(operand, "subtract")
        return left._combined("-", right)

    def __rsub__(self, operand: Operand) -> Value:
        right, left = self._alike(operand, "subtract")
        return left._combined("-", right)

    def __mul__(self, operand: Operand) -> Value:
        if self.term.whole and isinstance(operand, list | tuple):
            # [1] * c.n is a list of n ones, as it is for Python's own whole numbers.
            return operand * operator.index(self)  # type: ignore[return-value]
        other = self._lift(operand)
        if self.term.shape and other.term.shape:
            raise ClaimError("Between arrays, * is ambiguous. Write A @ B, or c.hadamard(A, B) for entry by entry.")
        return self._combined("*", other)

    def __rmul__(self, operand: Operand) -> Value:
        return self * operand if isinstance(operand, list | tuple) else self._lift(operand) * self

    def __truediv__(self, operand: Operand) -> Value:
        divisor = self._lift(operand).as_number("A divisor").term
        if self.term.value is not None and divisor.value:
            return Value(self.recorder, number(self.term.value / divisor.value))
        return self.apply("/", divisor, shape=self.term.shape)

    def __rtruediv__(self, operand: Operand) -> Value:
        return self._lift(operand) / self

    def __floordiv__(self, operand: Operand) -> Value:
        return self._divided("//", operand)

    def __rfloordiv__(self, operand: Operand) -> Value:
        return self._lift(operand) // self

    def __mod__(self, operand: Operand) -> Value:
        return self._divided("%", operand)

    def __rmod__(self, operand: Operand) -> Value:
        return self._lift(operand) % self

    def _divided(self, op: Operation, operand: Operand) -> Value:
        left, right = (side.as_whole(f"Each side of {op}") for side in (self, self._lift(operand)))
        if left.value is not None and right.value:
            return Value(self.recorder, number(_FOLDED[op](left.value, right.value)))
        return self.apply(op, right, whole=True)

    def __pow__(self, operand: Operand) -> Value:
        exponent = self._lift(operand).as_number("An exponent").term
        if self.term.shape and not self.is_square:
            raise ClaimError(f"Only numbers and square matrices have powers; got {self.described}.")
        if exponent is ONE:
            return self
        whole = self.term.whole and exponent.whole and self.recorder.at_least(exponent, 0)
        return self.apply("power", exponent, shape=self.term.shape, whole=whole)

    def __rpow__(self, operand: Operand) -> Value:
        return self._lift(operand) ** self

    def __neg__(self) -> Value:
        if self.term.value is not None:
            return Value(self.recorder, number(-self.term.value))
        return self.apply("neg", shape=self.term.shape, whole=self.term.whole)

    def __pos__(self) -> Value:
        return self

    def __abs__(self) -> Value:
        return self.as_number("The argument of abs").apply("abs", whole=self.term.whole)

    @property
    def T(self) -> Value:
        """The transpose."""
        if len(self.term.shape) != 2:
            kind = "vector" if self.term.shape else "number"
            raise ClaimError(
                f"A {kind} has no transpose. Write u @ v for the inner product, c.outer(u, v) for the outer."
            )
        return self.apply("T", shape=self.term.shape[::-1])

    def __matmul__(self, operand: Operand) -> Value:
        other = self._lift(operand)
        left, right = self.term.shape, other.term.shape
        if not left or not self.recorder.same_shape(left[-1:], right[:1]):
            raise ClaimError(f"Cannot multiply {self.described} by {other.described}.")
        return self.apply("@", other.term, shape=(*left[:-1], *right[1:]))

    def __rmatmul__(self, operand: Operand) -> Value:
        return self._lift(operand) @ self

    def _compared(self, comparator: Comparator, operand: object, reverse: bool = False) -> Relation:
        if comparator == "<<" and not self.is_square:
            raise ClaimError(f"The semidefinite order compares square matrices; got {self.described}.")
        left, right = (side.term for side in self._alike(operand, "compare"))
        if comparator in ("<", "<=") and left.shape:
            raise ClaimError("Only numbers have < and <=. Compare norms, or write A << B for the semidefinite order.")
        return Relation(self.recorder, self.recorder.term(comparator, *((right, left) if reverse else (left, right))))

    def __lt__(self, operand: Operand) -> Relation:
        return self._compared("<", operand)

    def __le__(self, operand: Operand) -> Relation:
        return self._compared("<=", operand)

    def __gt__(self, operand: Operand) -> Relation:
        return self._compared("<", operand, reverse=True)

    def __ge__(self, operand: Operand) -> Relation:
        return self._compared("<=", operand, reverse=True)

    def __eq__(self, operand: object) -> Relation:  # type: ignore[override]
        return self._compared("==", operand)

    def __ne__(self, operand: object) -> Relation:  # type: ignore[override]
        return self._compared("!=", operand)

    def __lshift__(self, operand: Operand) -> Relation:
        return self._compared("<<", operand)

    def __rshift__(self, operand: Operand) -> Relation:
        return self._compared("<<", operand, reverse=True)

    __rlshift__, __rrshift__ = __rshift__, __lshift__

    def __getitem__(self, index: Index | tuple[Index, ...]) -> Value:
        given = index if isinstance(index, tuple) else (index,)
        if len(given) > len(self.term.shape):
            raise ClaimError(f"Cannot take {len(given)} indices of {self.described}.")
        parts = [*given, *[slice(None)] * (len(self.term.shape) - len(given))]
        for axis, part in enumerate(parts):
            if isinstance(part, slice) and part.step is not None:
                places = range(operator.index(self.shape[axis]))[part]
                listed = self._lift([self[(*parts[:axis], place, *parts[axis + 1 :])] for place in places])
                return listed.T if axis and isinstance(parts[0], slice) else listed
        picks = [
            self._range(part, size) if isinstance(part, slice) else self._lift(part).as_whole("An index")
            for part, size in zip(parts, self.term.shape, strict=True)
        ]
        shape = tuple(whole_sum((1, pick.args[1]), (-1, pick.args[0])) for pick in picks if pick.op == "range")
        return self.apply("entries", *picks, shape=shape)

    def _range(self, part: slice, size: Term) -> Term:
        """Return a slice with its ends counted from the front, and clipped as Python clips them."""
        ends: list[Term] = []
        for given, default in ((part.start, ZERO), (part.stop, size)):
            end = default if given is None else self._lift(given).as_whole("The end of a slice")
            if end is not default and not self.recorder.at_least(end, 0) and Value(self.recorder, end) < 0:
                end = whole_sum((1, size), (1, end))
                if not ends and not self.recorder.at_least(end, 0):
                    end = Term("max", (ZERO, end), whole=True)
            elif ends and not self.recorder.at_least(whole_sum((1, size), (-1, end)), 0):
                end = Term("min", (end, size), whole=True)
            ends.append(whole_sum((1, end)))
        return self.recorder.term("range", *ends)

    if TYPE_CHECKING:

        def __len__(self) -> int: ...

        def __iter__(self) -> Iterator[Value]: ...

    def __index__(self) -> int:
        return self.recorder.integer(self.as_whole("What Python counts with"))

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __float__(self) -> NoReturn:
        raise ClaimError("A claim also runs exactly, so it cannot use math or NumPy. Use c.sqrt, c.norm and the like.")

    def __array__(self, *_: object, **__: object) -> NoReturn:
        self.__float__()


class _ArrayValue(Value):
    """Only an array has a length, which is how a scheme tells one probability from several."""

    def __len__(self) -> int:
        return self.recorder.integer(self.term.shape[0])

    def __iter__(self) -> Iterator[Value]:
        return iter([self[index] for index in range(len(self))])
