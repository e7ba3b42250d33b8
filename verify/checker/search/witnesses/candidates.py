"""Instances in fractions that are cheap to change, to weigh and to turn into floats, however large their arrays are."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from symbolic.intervals.balls import as_fraction, simplest_between
from symbolic.model import Floats
from verify.checker.evaluation.instance import Fractions, Instance, domain_of
from verify.checker.language.domains import START_FACTOR, Domain, Kind

INTERPOLANT = "w with y = Xw"
"""Where the hypotheses put y in the range of X, this is changed in its place."""
_MANY_DENOMINATORS = 6
"""More fine fractions than this in one array get a common denominator, or else their products grow long."""


@dataclass(frozen=True, eq=False)
class CodedArray:
    """An array of fractions, as a list of numbers and the place in it of each entry."""

    numbers: tuple[Fraction, ...]
    codes: NDArray[np.intp]

    @classmethod
    def of(cls, entries: Fractions | Floats | Fraction) -> CodedArray:
        """Read fractions, or floats at their exact binary values."""
        array = np.asarray(entries)
        if array.dtype != object:
            distinct, codes = np.unique(array, return_inverse=True)
            return cls(tuple(map(Fraction, distinct.tolist())), codes.reshape(array.shape))
        places: dict[tuple[int, int], int] = {}
        listed = [places.setdefault(entry.as_integer_ratio(), len(places)) for entry in array.flat]
        return cls(tuple(Fraction(*pair) for pair in places), np.array(listed).reshape(array.shape))

    @cached_property
    def counts(self) -> list[int]:
        """How many entries each number is."""
        return list(np.bincount(self.codes.ravel(), minlength=len(self.numbers)).tolist())

    @cached_property
    def present(self) -> list[Fraction]:
        """The numbers that some entry is."""
        return [number for number, count in zip(self.numbers, self.counts, strict=True) if count]

    @cached_property
    def floats(self) -> Floats:
        return np.asarray(np.array([number.numerator / number.denominator for number in self.numbers])[self.codes])

    @cached_property
    def fractions(self) -> Fractions:
        return np.asarray(np.array(self.numbers, dtype=object)[self.codes], dtype=object)

    @cached_property
    def digits(self) -> float:
        """About how many bits it takes to write it down."""
        return sum(count * _bits(number) for number, count in zip(self.numbers, self.counts, strict=True) if count)

    @cached_property
    def key(self) -> Hashable:
        return self.codes.shape, self.floats.tobytes(), round(self.digits, 6)

    def mapped(self, change: Callable[[Fraction], Fraction]) -> CodedArray:
        """Return the array with each entry changed."""
        changed = (change(number) if count else number for number, count in zip(self.numbers, self.counts, strict=True))
        return CodedArray(tuple(changed), self.codes)

    def scaled(self, factor: Fraction) -> CodedArray:
        return self if factor == 1 else self.mapped(lambda number: number * factor)

    def negated(self, where: NDArray[np.bool_]) -> CodedArray:
        """Return the array with the other sign in some places."""
        return CodedArray((*self.numbers, *(-one for one in self.numbers)), self.codes + len(self.numbers) * where)

    def put(self, places: tuple[int, ...] | NDArray[np.bool_], number: Fraction) -> CodedArray:
        """Return the array with this number in some places."""
        codes = self.codes.copy()
        codes[places] = len(self.numbers)
        return CodedArray((*self.numbers, number), codes)

    def rounded(self, kind: Kind, tolerance: float, zero_below: float = 0) -> CodedArray:
        """Return the array with simple fractions that are within a relative tolerance."""
        near = decimal_near if len(self.present) > _MANY_DENOMINATORS and tolerance < 1e-2 else simple_near

        def entry(number: Fraction) -> Fraction:
            top, bottom = number.as_integer_ratio()
            if not tolerance or (bottom <= 2 and abs(top) <= 3 and max(tolerance, zero_below) < 0.25):
                return number
            if kind == "probability" and 2 * top > bottom:
                return 1 - near((bottom - top) / bottom, tolerance)
            return Fraction(0) if kind == "real" and abs(top / bottom) < zero_below else near(top / bottom, tolerance)

        return self.mapped(entry)

    def is_of_kind(self, kind: Kind) -> bool:
        """Return whether every entry is of this kind."""
        if kind in ("mask", "masks"):
            return all(number in (0, 1) for number in self.present)
        return kind == "real" or all(number > 0 and (kind == "positive" or number < 1) for number in self.present)


Candidate = dict[str, int | CodedArray]


def _bits(number: Fraction) -> float:
    top, bottom = number.as_integer_ratio()
    # Whole numbers are easier to calculate with than their length says.
    return math.log2(abs(top) + 1) + (1.5 * math.log2(bottom) + 1 if bottom > 1 else 0) + 0.5 * (top < 0)


@lru_cache(maxsize=4096)
def simple_near(number: float, tolerance: float) -> Fraction:
    """Return the simplest fraction within a relative tolerance. Far from 1, that is a round number or its inverse.

    >>> simple_near(0.6666, 0.01), simple_near(1 / 66782, 0.1)
    (Fraction(2, 3), Fraction(1, 70000))
    """
    size = abs(number)
    if not size or abs(round(number) - number) < tolerance * size:
        return Fraction(round(number)) if size < 20 else decimal_near(number, tolerance)
    if size * 20 < tolerance < 0.5:
        return 1 / decimal_near(1 / number, tolerance / (1 + tolerance))
    centre = fmpq(*number.as_integer_ratio())
    radius = abs(centre) * fmpq(*tolerance.as_integer_ratio())
    return as_fraction(simplest_between(centre - radius, centre + radius))


@lru_cache(maxsize=4096)
def decimal_near(number: float, tolerance: float) -> Fraction:
    """Return the decimal with the fewest digits within a relative tolerance."""
    decimals = (f"{number:.{digits}g}" for digits in range(1, 18))
    return Fraction(next(text for text in decimals if abs(float(text) - number) <= tolerance * abs(number)))


def coded(values: Mapping[str, object], variables: Mapping[str, Domain]) -> Candidate:
    """Return the values as a candidate. They may be floats or fractions."""
    candidate: Candidate = {}
    for name, value in values.items():
        domain, array = domain_of(name, variables), np.asarray(value)
        is_integer = domain.kind == "integer" if domain else isinstance(value, int | np.integer)
        candidate[name] = int(array.item()) if is_integer else CodedArray.of(array)
    return candidate


def arrays_of(candidate: Candidate) -> dict[str, CodedArray]:
    """Return all but the integers."""
    return {name: value for name, value in candidate.items() if isinstance(value, CodedArray)}


def as_instance(candidate: Candidate) -> Instance:
    """Return the candidate in fractions."""
    values = candidate.items()
    return {name: one if isinstance(one, int) else one.fractions for name, one in values if name != INTERPOLANT}


def as_floats(candidate: Candidate) -> dict[str, int | Floats]:
    """Return the candidate in floats."""
    values = candidate.items()
    return {name: one if isinstance(one, int) else one.floats for name, one in values if name != INTERPOLANT}


def identity_of(candidate: Candidate) -> Hashable:
    """Return a key that equal candidates share."""
    return tuple(value if isinstance(value, int) else value.key for value in candidate.values())


def complexity(candidate: Candidate) -> tuple[int, float]:
    """Return what a witness should have least of: first entries, then digits. A step costs more than a digit."""
    entries, digits = 0, 0.0
    for name, value in candidate.items():
        if isinstance(value, int):
            digits += 4 * math.log2(abs(value) + 1) + 0.5 * (value < 0)
        else:
            entries += value.codes.size
            digits += value.digits * (4 if name == START_FACTOR else 1)
    return entries, round(digits, 9)
