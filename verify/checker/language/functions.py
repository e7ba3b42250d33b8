"""The functions that a claim may apply to its numbers, vectors and matrices."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Literal, TypeAlias

from symbolic.model import LimitError

from .domains import whole_product, whole_sum
from .errors import ClaimError, NeedsUnrolling
from .recording import Recorder
from .terms import ONE, Connective, Operation, Term
from .values import Operand, Relation, Value, lift, proposition

Size: TypeAlias = "Value | int | str"
"""The length of an axis: a whole number such as 3, c.n or c.n - 1, or the name of a size."""
Condition: TypeAlias = "Relation | bool"
Indexed = Callable[[Value], Operand]

MAX_UNROLLED = 10_000
_KINDS = ("a number", "a vector", "a matrix")


class Functions:
    """The functions of a claim's context. Each takes its values, or plain numbers and lists."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder

    def _value(self, op: Operation, *args: Term, shape: tuple[Term, ...] = (), whole: bool = False) -> Value:
        return Value(self._recorder, self._recorder.term(op, *args, shape=shape, whole=whole))

    def _shaped(self, operand: Operand, role: str, *dimensions: int) -> Value:
        value = self.array(operand)
        if len(value.shape) not in dimensions:
            raise ClaimError(f"{role} needs {' or '.join(_KINDS[kind] for kind in dimensions)}; got {value.described}.")
        return value

    def _square(self, operand: Operand, role: str) -> Value:
        value = self.array(operand)
        if not value.is_square:
            raise ClaimError(f"{role} needs a square matrix; got {value.described}.")
        return value

    def _axis(self, size: Size) -> Term:
        if isinstance(size, str):
            return self._recorder.size(size)
        term = self.array(size).term
        if not term.whole or (term.value is not None and term.value < 1):
            raise ClaimError(
                'A size is a whole number such as c.n or c.n - 1, a name such as "m", or a fixed positive number.'
            )
        return self._recorder.size(term.name) if term.op == "variable" else whole_sum((1, term))

    def array(self, entries: Operand) -> Value:
        """The number, vector or matrix with these entries; "1/3" is a fraction."""
        return lift(self._recorder, entries)

    def let(self, name: str, value: Operand, *arguments: Value) -> Value:
        """The value, which is printed as `name` or `name(arguments)` and defined once below the statement."""
        named = self.array(value)
        if named.term.args and not named.term.free:
            self._recorder.names.setdefault(named.term, (name, tuple(argument.term for argument in arguments)))
        return named

    def identity(self, size: Size) -> Value:
        """The identity matrix."""
        return self._value("identity", shape=(self._axis(size),) * 2)

    def norm(self, array: Operand) -> Value:
        """The Euclidean norm of a vector, or the spectral norm of a matrix."""
        return self._shaped(array, "c.norm", 1, 2).apply("norm")

    def trace(self, matrix: Operand) -> Value:
        """The sum of the diagonal."""
        return self._square(matrix, "c.trace").apply("trace")

    def diag(self, array: Operand) -> Value:
        """The diagonal matrix that has this matrix's diagonal, or this vector, on its diagonal."""
        value = self.array(array)
        value = value if len(value.shape) == 1 else self._square(value, "c.diag")
        return value.apply("diag", shape=value.term.shape[:1] * 2)

    def outer(self, left: Operand, right: Operand) -> Value:
        """The matrix with the entries left[i] * right[j]."""
        one, other = (self._shaped(vector, "c.outer", 1).term for vector in (left, right))
        return self._value("outer", one, other, shape=one.shape + other.shape)

    def hadamard(self, left: Operand, right: Operand) -> Value:
        """The product entry by entry."""
        one, other = self.array(left), self.array(right)
        if not self._recorder.same_shape(one.term.shape, other.term.shape):
            raise ClaimError(f"c.hadamard needs equal shapes; got {one.described} and {other.described}.")
        return one.apply("hadamard", other.term, shape=one.term.shape) if one.shape else one * other

    def kronecker(self, left: Operand, right: Operand) -> Value:
        """The block matrix whose block (i, j) is left[i, j] * right."""
        one, other = (self._shaped(matrix, "c.kronecker", 2).term for matrix in (left, right))
        return self._value("kronecker", one, other, shape=tuple(map(whole_product, one.shape, other.shape)))

    def stack(self, *parts: Operand, axis: Literal[0, 1] | None = None) -> Value:
        """The parts below each other, or with axis=1 side by side. Among matrices a vector is one row or column.

        Without `axis` the parts go side by side only if they fit no other way. Vectors and numbers join to a vector.
        """
        listed = parts[0] if len(parts) == 1 and isinstance(parts[0], list | tuple) else parts
        values = [self.array(part) for part in listed]
        if len(values) < 2 or axis not in (None, 0, 1):
            raise ClaimError("c.stack needs at least two parts, as in c.stack(c.X, row), and axis 0 or 1.")
        shapes = [value.term.shape for value in values]
        if max(map(len, shapes)) < 2 and not axis:
            length = whole_sum(*((1, (*shape, ONE)[0]) for shape in shapes))
            return values[0].apply("stack", *(value.term for value in values[1:]), shape=(length,), data=0)
        layouts = {
            way: [shape[:: 1 - 2 * way] if len(shape) == 2 else (ONE, *shape) for shape in shapes]
            for way in ((0, 1) if axis is None else (axis,))
        }
        for way in sorted(layouts, key=lambda way: len({shape[1:] for shape in layouts[way]}) > 1):
            across = layouts[way][0][1:]
            if across and all(self._recorder.same_shape(shape[1:], across) for shape in layouts[way]):
                shape = (whole_sum(*((1, shape[0]) for shape in layouts[way])), *across)[:: 1 - 2 * way]
                return values[0].apply("stack", *(value.term for value in values[1:]), shape=shape, data=way)
        raise ClaimError(f"c.stack cannot join {' and '.join(value.described for value in values)}.")

    def inverse(self, matrix: Operand) -> Value:
        """The inverse. A singular matrix gives the claim no value."""
        value = self._square(matrix, "c.inverse")
        return value.apply("inverse", shape=value.term.shape)

    def pseudo_inverse(self, matrix: Operand) -> Value:
        """The Moore–Penrose inverse."""
        value = self._shaped(matrix, "c.pseudo_inverse", 2)
        return value.apply("pseudo_inverse", shape=value.term.shape[::-1])

    def min_eigenvalue(self, matrix: Operand) -> Value:
        """The least eigenvalue of a matrix whose eigenvalues are real."""
        return self._square(matrix, "c.min_eigenvalue").apply("min_eigenvalue")

    def max_eigenvalue(self, matrix: Operand) -> Value:
        """The greatest eigenvalue of a matrix whose eigenvalues are real."""
        return self._square(matrix, "c.max_eigenvalue").apply("max_eigenvalue")

    def eigenvalues(self, matrix: Operand) -> Value:
        """The vector of the eigenvalues, which must be real, in rising order."""
        value = self._square(matrix, "c.eigenvalues")
        return value.apply("eigenvalues", shape=value.term.shape[:1])

    def spectral_radius(self, matrix: Operand) -> Value:
        """The largest modulus of an eigenvalue."""
        return self._square(matrix, "c.spectral_radius").apply("spectral_radius")

    def sqrt(self, operand: Operand) -> Value:
        """The square root of a number or of a symmetric matrix."""
        return self._spectral("sqrt", operand)

    def exp(self, operand: Operand) -> Value:
        """The exponential of a number or of a symmetric matrix."""
        return self._spectral("exp", operand)

    def log(self, operand: Operand) -> Value:
        """The natural logarithm of a number or of a symmetric matrix."""
        return self._spectral("log", operand)

    def _spectral(self, op: Operation, operand: Operand) -> Value:
        value = self._shaped(operand, f"c.{op}", 0, 2)
        return (self._square(value, f"c.{op}") if value.shape else value).apply(op, shape=value.term.shape)

    def floor(self, number: Operand) -> Value:
        """The greatest whole number that is not above this one."""
        value = self._shaped(number, "c.floor", 0)
        return value if value.term.whole else value.apply("floor", whole=True)

    def ceil(self, number: Operand) -> Value:
        """The least whole number that is not below this one."""
        value = self._shaped(number, "c.ceil", 0)
        return value if value.term.whole else value.apply("ceil", whole=True)

    def sum(self, terms: Indexed | Operand | Iterable[Operand], count: Size | None = None) -> Value:
        """The sum of terms(i) over i = 0, ..., count - 1, or of one vector or iterable."""
        if callable(terms) or isinstance(terms, Value):
            return self._over("sum", terms, count)
        return self.array(sum(self._listed((terms,))))

    def max(self, *numbers: Indexed | Operand | Iterable[Operand]) -> Value:
        """The greatest of several numbers, of one vector or iterable, or as c.max(f, count) of f(0), f(1), ..."""
        return self._extreme("max", numbers)

    def min(self, *numbers: Indexed | Operand | Iterable[Operand]) -> Value:
        """The least of several numbers, of one vector or iterable, or as c.min(f, count) of f(0), f(1), ..."""
        return self._extreme("min", numbers)

    def _extreme(self, op: Literal["min", "max"], given: tuple[Indexed | Operand | Iterable[Operand], ...]) -> Value:
        first, *rest = given or [[]]
        if callable(first) or (isinstance(first, Value) and first.shape and not rest):
            count = rest[0] if len(rest) == 1 and isinstance(rest[0], Value | int | str) else None
            return self._over("min_over" if op == "min" else "max_over", first, count)
        terms = [self._shaped(value, "c.max and c.min", 0).term for value in self._listed(given)]
        if not terms:
            raise ClaimError("c.max and c.min need at least one number.")
        if len(terms) == 1:
            return Value(self._recorder, terms[0])
        return self._value(op, *terms, whole=all(term.whole for term in terms))

    def _listed(self, given: tuple[object, ...]) -> list[Value]:
        first = given[0] if len(given) == 1 else None
        items = first if isinstance(first, Iterable) and not isinstance(first, str | Value) else given
        return [lift(self._recorder, item) for item in items]

    def _over(self, op: Literal["sum", "min_over", "max_over"], function: Indexed | Value, count: Size | None) -> Value:
        role = f"c.{op[:3]}"
        if isinstance(function, Value):
            vector = self._shaped(function, role, 1)
            function, count = vector.__getitem__, vector.shape[0]
        if count is None:
            raise ClaimError(f"{role} of a function needs a count, as in {role}(lambda i: c.y[i], c.n).")
        length = self.array(count).as_whole("A count") if not isinstance(count, str) else self._axis(count)
        try:
            with self._recorder.binding() as index:
                body = self._shaped(function(Value(self._recorder, index)), role, *((0, 1, 2) if op == "sum" else (0,)))
        except NeedsUnrolling:
            values = [function(self.array(i)) for i in self._unrolled(length)]
            return self.sum(values) if op == "sum" else self.min(values) if op == "min_over" else self.max(values)
        self._check_shape(body, index)
        return self._value(op, index, length, body.term, shape=body.term.shape, whole=body.term.whole)

    def _unrolled(self, count: Term) -> range:
        steps = range(self._recorder.integer(count))
        if len(steps) > MAX_UNROLLED:
            raise LimitError(f"A function that branches on its index is followed for {MAX_UNROLLED:,} steps at most.")
        return steps

    def _check_shape(self, body: Value, index: Term) -> None:
        if any(index in size.free for size in body.term.shape):
            raise ClaimError(f"The terms of a sum must have one shape; got {body.described}.")

    def iterate(self, step: Callable[[Value, Value], Operand], start: Operand, count: Value | int) -> Value:
        """The state after `count` steps of state = step(state, l), for l = 0, 1, ..., from `start`."""
        first, length = self.array(start), self.array(count).as_whole("A count")
        try:
            with self._recorder.binding() as index, self._recorder.binding(first.term.shape) as state:
                body = self.array(step(Value(self._recorder, state), Value(self._recorder, index)))
        except NeedsUnrolling:
            return reduce(lambda now, l: self.array(step(now, self.array(l))), self._unrolled(length), first)
        if not self._recorder.same_shape(body.term.shape, state.shape):
            raise ClaimError(f"A step of c.iterate turns {first.described} into {body.described}.")
        return self._value("iterate", index, state, first.term, length, body.term, shape=state.shape)

    def _expect(self, function: Indexed, size: Size, p: Operand) -> Value:
        length, keep = self._axis(size), self._shaped(p, "c.expect's p", 0)
        try:
            with self._recorder.binding((length, length)) as mask:
                body = self.array(function(Value(self._recorder, mask))).term
        except NeedsUnrolling:
            places = self._recorder.integer(length)
            if places > math.log2(MAX_UNROLLED):
                raise LimitError(f"c.expect cannot branch on a mask of size {places}.") from None
            weighted = (
                keep ** sum(bits) * (1 - keep) ** (places - sum(bits)) * self.array(function(self.diag(bits)))
                for bits in itertools.product((0, 1), repeat=places)
            )
            return reduce(operator.add, weighted)
        return self._value("expect", mask, keep.term, body, shape=body.shape)

    def all(self, *conditions: Condition | Iterable[Condition]) -> Relation:
        """That each of these comparisons holds."""
        return self._joined("and", conditions)

    def any(self, *conditions: Condition | Iterable[Condition]) -> Relation:
        """That at least one of these comparisons holds."""
        return self._joined("or", conditions)

    def implies(self, premise: Condition, conclusion: Condition) -> Relation:
        """That the conclusion holds wherever the premise does."""
        return self._joined("implies", (premise, conclusion))

    def _joined(self, connective: Connective, given: tuple[Condition | Iterable[Condition], ...]) -> Relation:
        parts = [part for one in given for part in (one if isinstance(one, Iterable) else [one])]
        return Relation(self._recorder, self._recorder.term(connective, *map(proposition, parts)))
