"""Users' numbers, read once and served either exactly or as floats."""

from __future__ import annotations

import math
import numbers
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from .errors import InputError, LimitError

Floats = NDArray[np.float64]
_Axis = int | slice | Sequence[int] | NDArray[np.integer] | NDArray[np.bool_]
Index = _Axis | tuple[_Axis, ...]

# Fraction would spend minutes on writing out the digits of "1e999999999".
_HUGE_EXPONENT = re.compile(r"[eE][-+]?[0_]*[1-9][\d_]{4,}")
_NOT_FINITE = (sp.nan, sp.oo, -sp.oo, sp.zoo)
WRITTEN_DIGITS = 12
"""The most significant digits that anyone writes by hand."""


class Quantity(ABC):
    """A number of another type that can say what it is exactly, such as a variable of a claim."""

    @abstractmethod
    def as_sympy(self) -> sp.Expr: ...


def exact_number(value: object, name: str) -> sp.Expr:
    """Return `value` as an exact SymPy number or formula. A float means its shortest decimal; text is never evaluated.

    >>> exact_number(0.1, "alpha"), exact_number("1/3", "p")
    (1/10, 1/3)
    """
    if isinstance(value, float) and math.isfinite(value):
        return sp.Rational.from_coprime_ints(*Decimal(float.__repr__(value)).as_integer_ratio())
    if isinstance(value, sp.Rational):
        return value
    if isinstance(value, Quantity):
        return value.as_sympy()
    if isinstance(value, sp.Expr) and not value.is_Matrix:
        if value.has(*_NOT_FINITE) or (value.is_number and value.is_real is False):
            raise InputError(f"{name} must be a finite real number; got {value}.")
        return value.xreplace({decimal: sp.Rational(str(decimal)) for decimal in value.atoms(sp.Float)})
    if isinstance(value, numbers.Rational):
        return sp.Rational(int(value.numerator), int(value.denominator))
    text = str(int(value) if isinstance(value, np.bool_) else value)
    if _HUGE_EXPONENT.search(text):
        raise LimitError(f"{name} has an exponent of more than four digits: {text[:40]!r}. Rescale it.")
    try:
        fraction = Fraction(text)
    except (ValueError, ZeroDivisionError):
        raise InputError(
            f'{name} must be a finite real number such as 2, 0.5 or "1/3", or a SymPy expression; got {text[:40]!r}.'
        ) from None
    return sp.Rational(fraction.numerator, fraction.denominator)


def positive_number(value: object, name: str, *, or_zero: bool = False) -> sp.Expr:
    """Return `value` exactly, refusing it if it is known not to be positive."""
    number = exact_number(value, name)
    sign_is_known = number.is_Rational and number.p > 0
    if not sign_is_known and (number.is_nonnegative if or_zero else number.is_positive) is False:
        raise InputError(f"{name} must be {'zero or ' if or_zero else ''}positive; got {value}.")
    return number


def whole_number(value: object, name: str, minimum: int = 0) -> int:
    """Return a count such as k or runs as an int; 1e6 counts as whole."""
    number = value if isinstance(value, int) else exact_number(value, name)
    if isinstance(value, bool) or not isinstance(number, int | sp.Integer) or number < minimum:
        raise InputError(f"{name} must be a whole number, at least {minimum}; got {value}.")
    return int(number)


def whole_or_symbol(value: object, name: str, minimum: int = 0) -> int | sp.Expr:
    """Return a count as an int, or as it is if it is a formula in symbols that may be such a count."""
    number = value if isinstance(value, int) else exact_number(value, name)
    is_formula = isinstance(number, sp.Expr) and number.free_symbols and number.is_integer is not False
    return number if is_formula and not sp.sympify(number - minimum).is_negative else whole_number(value, name, minimum)


def was_rounded(value: object) -> bool:
    """Return whether a value is a float with more digits than anyone writes, such as Python's 1/3."""
    return isinstance(value, float) and math.isfinite(value) and float(f"{value:.{WRITTEN_DIGITS}g}") != value


def as_float(number: sp.Expr, name: str) -> float:
    """Return an exact number as the nearest float, refusing symbols and what float64 cannot hold."""
    if not number.is_Rational and number.free_symbols:
        raise InputError(f"{name} must be a number here; got {number}. Symbols work in symbolic.moments.")
    try:
        value = number.p / number.q if number.is_Rational else float(number)
    except OverflowError:
        value = math.inf
    if math.isinf(value) or (value == 0 and number != 0):
        raise InputError(f"{name} is about {sp.N(number, 3)}, outside the range of float64. Rescale it.")
    return float(value)


class Numbers:
    """An array from a user: a list, an array, a data frame or a SymPy matrix.

    Large arrays are seldom wanted exactly and symbolic ones never as floats, so each view is made on first use.

    Both views are read-only. Indexing and iterating give exact entries.

    >>> Numbers([0.1, "1/4"], "y", 1).exact.tolist(), Numbers([[1, 0.5]], "X", 2)[0, 1]
    ([1/10, 1/4], 1/2)
    """

    def __init__(self, values: object, name: str, dimensions: int) -> None:
        self.name = name
        self._given = _checked_entries(_shaped(values, name, dimensions), name)
        self.shape: tuple[int, ...] = self._given.shape

    @classmethod
    def read(cls, values: object, name: str, dimensions: int) -> Numbers:
        """Return `values` as Numbers, without a second copy if they are Numbers already."""
        return values if isinstance(values, Numbers) else Numbers(values, name, dimensions)

    @cached_property
    def exact(self) -> NDArray[Any]:
        """The entries as SymPy numbers or formulas, in an object array."""
        return self._given if self._given.dtype == object else _read_only(_exact_entries(self._given, self.name))

    @cached_property
    def floats(self) -> Floats:
        """The entries as float64."""
        if self._given.dtype == object:
            return _read_only(np.array([as_float(entry, self.name) for entry in self._given.flat]).reshape(self.shape))
        return _read_only(self._given.astype(np.float64, copy=False))

    @property
    def source(self) -> Numbers:
        """The numbers as the user gave them, before any `map`."""
        return self

    @property
    def is_machine(self) -> bool:
        """Whether the user gave machine numbers, and not fractions, strings or SymPy numbers."""
        return bool(self._given.dtype != object)

    @property
    def has_symbols(self) -> bool:
        """Whether an entry holds a free symbol."""
        return self._given.dtype == object and any(entry.free_symbols for entry in self._given.flat)

    def extremes(self) -> list[object]:
        """Return entries among which the least and the greatest are: enough to check a range."""
        return list(self._given.flat) if self._given.dtype == object else [self._given.min(), self._given.max()]

    def map(self, function: Callable[[NDArray[Any]], NDArray[Any]], name: str, shape: tuple[int, ...]) -> Numbers:
        """Return the numbers that `function` computes from these, in whichever view is asked for."""
        # A schedule asks for the same norms and probabilities at every step.
        if (mapped := self._mapped.get((function, name))) is None:
            mapped = self._mapped[function, name] = _Derived(self, function, name, shape)
        return mapped

    @cached_property
    def _mapped(self) -> dict[tuple[object, str], Numbers]:
        return {}

    @cached_property
    def is_zero(self) -> bool:
        """Whether every entry is zero."""
        return all(extreme == 0 for extreme in self.extremes())

    def substituted(self, values: Mapping[sp.Basic, sp.Basic]) -> Numbers:
        """Return these numbers with values for symbols."""
        if not self.has_symbols:
            return self
        return Numbers(
            np.frompyfunc(lambda entry: entry.xreplace(values), 1, 1)(self.exact), self.name, len(self.shape)
        )

    def __setstate__(self, state: dict[str, object]) -> None:
        # A pickle forgets that an array was read-only.
        vars(self).update({name: _read_only(v) if isinstance(v, np.ndarray) else v for name, v in state.items()})

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Index) -> sp.Expr | NDArray[np.object_]:
        if not self.is_machine:
            return self.exact[index]
        return _exact_entries(np.asarray(self._given[index]), self.name)[()]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Numbers) and (self is other or np.array_equal(self.exact, other.exact))

    def __hash__(self) -> int:
        return hash(self.shape)

    def __repr__(self) -> str:
        return (
            str(self.exact.tolist()) if np.prod(self.shape) <= 16 else f"<{' × '.join(map(str, self.shape))} numbers>"
        )


ArrayField: TypeAlias = Numbers | sp.MatrixBase
"""A field that takes an array in any form that `Numbers` reads, and holds it as Numbers."""


class _Derived(Numbers):
    def __init__(
        self, source: Numbers, function: Callable[[NDArray[Any]], NDArray[Any]], name: str, shape: tuple[int, ...]
    ) -> None:
        self._source, self._function, self.name, self.shape = source, function, name, shape

    @property
    def source(self) -> Numbers:
        return self._source.source

    @property
    def is_machine(self) -> bool:
        return False

    @property
    def has_symbols(self) -> bool:
        return self._source.has_symbols

    def substituted(self, values: Mapping[sp.Basic, sp.Basic]) -> Numbers:
        return _Derived(self._source.substituted(values), self._function, self.name, self.shape)

    def extremes(self) -> list[object]:
        return list(self.exact.flat) if self.has_symbols else [self.floats.min(), self.floats.max()]

    @cached_property
    def exact(self) -> NDArray[Any]:
        return _read_only(self._function(self._source.exact))

    @cached_property
    def floats(self) -> Floats:
        return _read_only(self._function(self._source.floats))


def _shaped(values: object, name: str, dimensions: int) -> NDArray[Any]:
    if isinstance(values, sp.MatrixExpr):
        if not all(sp.sympify(size).is_Integer for size in values.shape):
            raise InputError(
                f"{name} needs a concrete size; got {values.shape}. For any size, use symbolic.recursions."
            )
        values = values.as_explicit()
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked entries. Remove or fill them.")
    is_array = hasattr(values, "dtype") or hasattr(values, "dtypes")
    listed = values.tolist() if hasattr(values, "tolist") and not is_array else values
    # The copy keeps later changes to the user's array out of results that are computed on demand.
    array = np.array(listed, dtype=None if is_array else object, order="C")
    if dimensions == 1 and (array.ndim == 0 or (array.ndim == 2 and 1 in array.shape)):
        array = array.reshape(-1)
    if array.ndim != dimensions or array.size == 0:
        wanted = "a list of numbers" if dimensions == 1 else "a list of rows of equal length, such as [[1, 0], [1, 1]]"
        raise InputError(f"{name} must be {wanted}; got {type(values).__name__} of shape {array.shape}.")
    return array


def _checked_entries(array: NDArray[Any], name: str) -> NDArray[Any]:
    if array.dtype == object and all(_fits_float(entry) for entry in array.flat):
        array = array.astype(np.float64)
    if array.dtype.kind not in "biuf":
        array = _exact_entries(array, name)
    elif not np.isfinite(array).all():
        place = tuple(np.argwhere(~np.isfinite(array))[0])
        raise InputError(f"{_entry_name(name, place)} is {array[place]}. Remove or fill entries that are not finite.")
    elif array.dtype.kind == "f":
        array = array.astype(np.float64, copy=False)
    return _read_only(array)


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def _fits_float(entry: object) -> bool:
    return isinstance(entry, float) or (isinstance(entry, int) and abs(entry) < 2**53)


def _exact_entries(array: NDArray[Any], name: str) -> NDArray[Any]:
    exact = np.empty(array.shape, dtype=object)
    for place, entry in np.ndenumerate(array):
        exact[place] = entry if isinstance(entry, sp.Rational) else exact_number(entry, _entry_name(name, place))
    return exact


def _entry_name(name: str, place: tuple[int, ...]) -> str:
    return f"{name}[{', '.join(map(str, place))}]"
