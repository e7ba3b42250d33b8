"""From a table to the design that a trainer would see, with a record of all that was left out or changed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

import numeric
from symbolic.model import Floats, GradientDescent, InputError, LimitError, Numbers, whole_number

from .tables import Column, DataTable
from .tables.table import counted, listed

INTERCEPT = "intercept"
MAX_COEFFICIENTS = 2000
MAX_DEGREE = 30
# Squares of squares of the entries must stay inside float64.
_LARGEST, _SMALLEST = 1e60, 1e-60
_HARMLESS_CENTRE = 10


@dataclass(frozen=True)
class PreparedDesign:
    X: Numbers
    y: Numbers
    names: Sequence[str]
    """Of the columns of X. The intercept, if any, is the first."""
    target: str
    has_intercept: bool
    is_exact: bool
    """Whether X holds fractions that floats would round."""
    places: NDArray[np.int64]
    """Where the user finds each row."""
    place_word: str
    left_out: dict[str, str]
    """The reason for each column that was not used."""
    missing_rows: Sequence[int]
    notes: Sequence[str]
    scaling: tuple[Floats, Floats] | None = None
    """What was subtracted from each column and what it was then divided by, if the design is standardised."""

    @property
    def n(self) -> int:
        return self.X.shape[0]

    @property
    def d(self) -> int:
        return self.X.shape[1]

    @property
    def features(self) -> Sequence[str]:
        return self.names[self.has_intercept :]

    @cached_property
    def start(self) -> Floats:
        """Zero, but for the intercept of a standardised design, which starts at the mean of the target."""
        start = np.zeros(self.d)
        if self.scaling and self.has_intercept:
            start[0] = self.y.floats.mean()
        return start

    def standardized(self) -> PreparedDesign:
        """Return the design with features of mean 0 and variance 1, or of mean square 1 if it has no intercept."""
        X = self.X.floats
        centres = np.zeros(self.d)
        if self.has_intercept:
            centres[1:] = np.where(np.ptp(X, axis=0) == 0, X[0], X.mean(axis=0))[1:]
        scales = np.array([np.sqrt(np.mean((X[:, j] - centres[j]) ** 2)) or 1 for j in range(self.d)])
        if self.is_exact:
            shift, divisor = (Numbers(each, "scaling", 1).exact for each in (centres, scales))
            return replace(self, X=Numbers((self.X.exact - shift) / divisor, "X", 2), scaling=(centres, scales))
        scaled = X - centres
        scaled /= scales
        # Centring magnifies the rounding of the data, which must not make dependent columns look independent.
        kernel = kernel_of(self.X) if (np.abs(centres) > _HARMLESS_CENTRE * scales).any() else np.empty((self.d, 0))
        if kernel.size and kernel.shape[1] > kernel_of(scaled).shape[1]:
            moved = kernel * scales[:, None]
            moved[0] += centres @ kernel
            basis = np.linalg.qr(moved)[0]
            scaled -= scaled @ basis @ basis.T
        return replace(self, X=Numbers(scaled, "X", 2), scaling=(centres, scales))

    def in_original_units(self, coefficients: Floats) -> Floats:
        """Return the coefficients that give the same predictions from the columns as they were."""
        if self.scaling is None:
            return coefficients
        centres, scales = self.scaling
        original = coefficients / scales
        original[0] -= original @ centres
        return original


def kernel_of(X: Numbers | Floats) -> Floats:
    """Return orthonormal columns for the coefficients that X maps to zero."""
    return np.asarray(numeric.moments(X, np.zeros(len(X)), GradientDescent(), 1).kernel)


def design_of(
    table: DataTable,
    target: Column,
    features: Sequence[str | int] | None = None,
    *,
    intercept: bool = True,
    degree: int = 1,
) -> PreparedDesign:
    """Return the design for predicting `target` from the named features, or else from all other columns of numbers."""
    degree = whole_number(degree, "degree", minimum=1)
    chosen, left_out = _features(table, target, features)
    if not chosen and not intercept:
        raise InputError("There is no feature and no intercept, so nothing can be fitted. Add a column of numbers.")
    used = [target, *chosen]
    present = ~np.array([np.isnan(_values(column)) for column in used])
    kept, places = np.asarray(present.all(axis=0)), np.asarray(table.places)
    gaps = listed([f"{c.name!r} ({np.sum(~has):,})" for c, has in zip(used, present, strict=True) if not has.all()])
    if not kept.any():
        raise InputError(f"Every row has a missing value, in {gaps}. Choose fuller columns with --features.")
    notes = [*table.notes, *(column.note for column in used if column.note), *_left_out_notes(left_out)]
    if not kept.all():
        notes.append(f"Left out {counted(int(np.sum(~kept)), 'row')} with missing values, in {gaps}.")
    names = [f"{c.name} (column)" if intercept and c.name == INTERCEPT else c.name for c in chosen]
    entries = [_entries(column, kept) for column in chosen]
    if degree > 1:
        names, entries = _powers(names, entries, degree)
    if intercept:
        names, entries = [INTERCEPT, *names], [np.ones(kept.sum(), dtype=int), *entries]
    if len(names) > MAX_COEFFICIENTS:
        raise LimitError(
            f"There are {len(names):,} coefficients; the limit is {MAX_COEFFICIENTS:,}. "
            "Choose fewer with --features, or use numeric.simulate."
        )
    is_exact = any(column.dtype == object for column in entries)
    X, y = Numbers(np.column_stack(entries), "X", 2), Numbers(_entries(target, kept), "y", 1)
    for name, values in zip([target.name, *names], [y.floats, *X.floats.T], strict=True):
        _check_range(name, values)
    origin = places[kept], table.place_word, left_out, places[~kept].tolist(), notes
    return PreparedDesign(X, y, names, target.name, intercept, is_exact, *origin)


def _features(
    table: DataTable, target: Column, wanted: Sequence[str | int] | None
) -> tuple[list[Column], dict[str, str]]:
    _values(target)
    if wanted is None:
        others = [column for column in table.columns if column is not target]
        left_out = {column.name: column.unfit for column in others if column.unfit}
        chosen = [column for column in others if not column.unfit]
        if not chosen:
            found = "".join(f" {note}" for note in _left_out_notes(left_out))
            raise InputError(f"No column besides {target.name!r} holds numbers.{found} Add one, or check --sep.")
        return chosen, left_out
    chosen = [table.find(name) for name in ([wanted] if isinstance(wanted, str | int) else wanted)]
    if any(column is target for column in chosen):
        raise InputError(f"{target.name!r} is the target, so it cannot be a feature too. Take it out of --features.")
    return list({column.name: column for column in chosen}.values()), {}


def _left_out_notes(left_out: dict[str, str]) -> list[str]:
    reasons = {why: [repr(name) for name in left_out if left_out[name] == why] for why in left_out.values()}
    return [f"Left out {'; '.join(f'{listed(names)} ({why})' for why, names in reasons.items())}."] * bool(reasons)


def _values(column: Column) -> Floats:
    if column.fault:
        raise InputError(column.fault)
    if column.values is None:
        raise InputError(f"Column {column.name!r} is not a column of numbers ({column.unfit}). Choose another.")
    return column.values


def _entries(column: Column, kept: NDArray[np.bool_]) -> NDArray[Any]:
    entries = _values(column) if column.exact is None else column.exact
    return entries if kept.all() else entries[kept]


def _powers(names: list[str], entries: list[NDArray[Any]], degree: int) -> tuple[list[str], list[NDArray[Any]]]:
    """Return the exact powers of the one feature: rounding them would cost a fit of degree 10 half its digits."""
    if len(names) != 1:
        raise InputError(f"--degree adds powers of one feature, but there are {len(names)}. Choose it with --features.")
    if degree > MAX_DEGREE:
        raise LimitError(f"--degree is {degree}; the limit is {MAX_DEGREE}. Use a lower degree.")
    base = Numbers(entries[0], names[0], 1).exact
    powers = range(2, degree + 1)
    return [names[0], *(f"{names[0]}^{power}" for power in powers)], [base, *(base**power for power in powers)]


def _check_range(name: str, values: Floats) -> None:
    size = np.abs(values).max()
    if size and not _SMALLEST <= size <= _LARGEST:
        raise LimitError(
            f"Column {name!r} is of size {size:.3g}; the limits are {_SMALLEST} and {_LARGEST}. Rescale it."
        )
