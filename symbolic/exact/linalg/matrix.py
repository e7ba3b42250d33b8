"""Exact matrices: FLINT integers or polynomials over one common denominator."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from symbolic.exact.limits import FEWER_SYMBOLS, MAX_RESULT_TERMS, WORK_PER_CALL, check_count, check_work
from symbolic.model.numbers import Index

from .products import Objects, integer_product, layered_product, long_entrywise_product, objects, sparse_product
from .rings import INTEGERS, Element, Ring, ring_for, ring_of


class Matrix:
    """An exact matrix, held as integers or polynomials `top` over one common denominator `bottom`.

    Arithmetic cancels nothing, since that is most of its cost: `reduced` does.
    `*` is the entrywise product, in which a 1-by-1 matrix acts as a scalar.

    >>> half = Matrix.of([[sp.Rational(1, 2), sp.Symbol("a")]])
    >>> (half @ half.T).to_sympy()
    Matrix([[a**2 + 1/4]])
    """

    def __init__(self, top: Objects, bottom: Element, ring: Ring) -> None:
        self.top, self.bottom, self.ring = top, bottom, ring
        self.rows, self.columns = top.shape

    @classmethod
    def of(cls, values: object) -> Matrix:
        """Read SymPy expressions: one alone, a column of them, or rows of them."""
        array = np.array(values, dtype=object)
        entries = [entry if isinstance(entry, sp.Expr) else sp.S(entry) for entry in array.flat]
        shape = (*array.shape, 1, 1)[:2]
        ring = ring_for(entries)
        fractions = {entry: ring.fraction(entry) for entry in set(entries)}
        bottom = _common_multiple((below for _, below in fractions.values()), ring)
        tops = {entry: above * (bottom / below) for entry, (above, below) in fractions.items()}
        return cls(objects(map(tops.get, entries), shape), bottom, ring)

    @classmethod
    def whole(cls, values: NDArray[np.integer]) -> Matrix:
        """Read an array of machine integers."""
        return cls(objects(map(INTEGERS.constant, values.ravel().tolist()), values.shape), INTEGERS.one, INTEGERS)

    @classmethod
    def scalar(cls, top: Element, bottom: Element, ring: Ring) -> Matrix:
        return cls(objects([top], (1, 1)), bottom, ring)

    @classmethod
    def zeros(cls, rows: int, columns: int) -> Matrix:
        return cls(np.full((rows, columns), INTEGERS.zero, dtype=object), INTEGERS.one, INTEGERS)

    @classmethod
    def identity(cls, size: int) -> Matrix:
        return cls.whole(np.eye(size, dtype=int))

    @classmethod
    def stack(cls, parts: Sequence[Matrix], axis: int = 0) -> Matrix:
        """Put matrices below each other, or side by side if axis is 1."""
        tops, bottom, ring = _aligned(parts)
        return cls(np.concatenate(tops, axis=axis), bottom, ring)

    def like(self, top: Objects) -> Matrix:
        """Return other numerators over the same denominator."""
        return Matrix(top, self.bottom, self.ring)

    def __getitem__(self, index: Index) -> Matrix:
        return self.like(self.top[index])

    def reshape(self, rows: int, columns: int) -> Matrix:
        return self.like(self.top.reshape(rows, columns))

    @property
    def T(self) -> Matrix:
        return self.like(self.top.T)

    def to(self, ring: Ring) -> Matrix:
        """Return this matrix in a ring that has all the generators that it uses."""
        if ring is self.ring:
            return self
        bottom, *top = ring.adopt([self.bottom, *self.top.flat], self.ring)
        return Matrix(objects(top, self.top.shape), bottom, ring)

    def __add__(self, other: Matrix) -> Matrix:
        (left, right), bottom, ring = _aligned([self, other])
        return Matrix(left + right, bottom, ring)

    def __neg__(self) -> Matrix:
        return self.like(-self.top)

    def __sub__(self, other: Matrix) -> Matrix:
        return self + -other

    def __mul__(self, other: Matrix) -> Matrix:
        ring = self.ring.joined(other.ring)
        left, right = self.to(ring), other.to(ring)
        return Matrix(_entrywise(left, right), left.bottom * right.bottom, ring)

    def __matmul__(self, other: Matrix) -> Matrix:
        return self.product(other)

    def product(self, other: Matrix, symmetric: bool = False) -> Matrix:
        """Return the matrix product. If it is known to be `symmetric`, half of it may be copied."""
        ring = self.ring.joined(other.ring)
        left, right = self.to(ring), other.to(ring)
        bottom = left.bottom * right.bottom
        if ring.generators:
            return Matrix(_polynomial_product(left, right, symmetric), bottom, ring)
        bits = sum(max(map(abs, [part.bottom, *part.top.flat[:2]])).bit_length() for part in (left, right))
        return Matrix(integer_product(left.top, right.top, bits), bottom, ring)

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        """The number of terms of each numerator."""
        count = len if self.ring.generators else bool
        return np.fromiter(map(count, self.top.flat), dtype=np.int64, count=self.top.size).reshape(self.top.shape)

    @cached_property
    def terms(self) -> int:
        """The number of terms of the longest numerator."""
        return int(self.lengths.max(initial=0))

    @cached_property
    def bits(self) -> int:
        """The length of the largest number; among polynomials, as far as the denominator and one numerator tell."""
        numbers = [self.bottom, *self.top.flat]
        if self.ring.generators:
            numbers = self.bottom.coeffs() + max(numbers, key=len).coeffs()
        return int(max(number.bit_length() for number in numbers))

    def reduced(self) -> Matrix:
        """Return this matrix in lowest terms, in the ring of the generators that it uses."""
        ring, entries = self.ring, [self.bottom, *self.top.flat]
        if not ring.is_free:
            entries = [ring.simplified(entry) for entry in entries]
        bottom, *top = without_common_factor(entries)
        matrix = Matrix(objects(top, self.top.shape), bottom, ring)
        if not ring.generators:
            return matrix
        unused = set(bottom.unused_gens())
        for entry in top:
            if unused and entry:
                unused.intersection_update(entry.unused_gens())
        names = zip(ring.generators, ring.context.names(), strict=True)
        return matrix.to(ring_of(tuple(generator for generator, name in names if name not in unused)))

    @property
    def is_zero(self) -> bool:
        return all(map(self.ring.vanishes, self.top.flat))

    @property
    def has_symbols(self) -> bool:
        """Whether a generator of the ring holds a symbol. Ask a reduced matrix."""
        return any(generator.free_symbols for generator in self.ring.generators)

    def to_sympy(self) -> sp.Matrix:
        """Return the entries as SymPy expressions in lowest terms."""
        matrix = self if self.ring.is_free else self.reduced()
        if matrix.ring.generators:
            terms = int(matrix.lengths.sum()) + matrix.top.size * len(matrix.bottom)
            check_count(terms, MAX_RESULT_TERMS, "terms in the result", FEWER_SYMBOLS)
        top = matrix.top
        mirrored = np.tri(self.rows, self.columns, -1, dtype=bool) & np.array_equal(top, top.T)
        entries = np.empty(top.shape, dtype=object)
        entries[~mirrored] = matrix.ring.quotients(top[~mirrored], matrix.bottom)
        entries[mirrored] = entries.T[mirrored] if mirrored.any() else []
        return sp.Matrix(self.rows, self.columns, entries.ravel().tolist())


def common_factor(entries: list[Element]) -> Element:
    """Return the greatest common divisor of ring elements."""
    common = entries[0]
    for entry in entries:
        if common == 1:
            break
        common = common.gcd(entry)
    return common


def without_common_factor(entries: list[Element]) -> list[Element]:
    """Return ring elements divided by their greatest common divisor."""
    common = common_factor(entries)
    return [entry / common for entry in entries] if common and common != 1 else entries


def _common_multiple(elements: Iterable[Element], ring: Ring) -> Element:
    multiple = ring.one
    for element in elements:
        if element != multiple:
            multiple = multiple * (element / element.gcd(multiple))
    return multiple


def _aligned(parts: Sequence[Matrix]) -> tuple[list[Objects], Element, Ring]:
    """Return the numerators of matrices over one denominator in one ring."""
    ring = INTEGERS
    for part in parts:
        ring = ring.joined(part.ring)
    parts = [part.to(ring) for part in parts]
    bottom = _common_multiple((part.bottom for part in parts), ring)
    tops = [
        part.top if part.bottom == bottom else _entrywise(part, Matrix.scalar(bottom / part.bottom, ring.one, ring))
        for part in parts
    ]
    return tops, bottom, ring


def _check_products(left: Matrix, right: Matrix, term_pairs: int) -> None:
    if term_pairs > 10**5:
        bits = left.bits + right.bits
        check_work(left.ring.work(int(term_pairs), 1, bits), "one product of matrices")
        check_work(left.ring.work(left.terms, right.terms, bits), "one product of polynomials", WORK_PER_CALL)


def _entrywise(left: Matrix, right: Matrix) -> Objects:
    if left.ring.generators:
        term_pairs = int((left.lengths * right.lengths).sum())
        _check_products(left, right, term_pairs)
        if left.terms * right.terms > 1000:
            return long_entrywise_product(left.top, right.top, term_pairs)
    return np.asarray(left.top * right.top)


def _polynomial_product(left: Matrix, right: Matrix, symmetric: bool) -> Objects:
    term_pairs = int(left.lengths.sum(axis=0) @ right.lengths.sum(axis=1))
    entries = left.top.size + right.top.size + left.rows * right.columns
    if max(left.terms, right.terms) <= 12 and term_pairs > 3 * entries * left.terms * right.terms:
        product = layered_product(left.top, right.top, left.ring)
        if product is not None:
            return product
    _check_products(left, right, term_pairs)
    return sparse_product(left.top, right.top, left.ring, symmetric)
