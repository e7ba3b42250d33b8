"""From a table to the design that a trainer would see, with a record of all that was left out or changed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

import numeric
from symbolic.model import Floats, GradientDescent, InputError, LimitError, Numbers, whole_number

from .tables import Column, DataTable
from .tables.categories import indicators
from .tables.choice import ChosenData
from .tables.remarks import remarks_on

INTERCEPT = "intercept"
MAX_COEFFICIENTS = 2000
MAX_DEGREE = 30
# Squares of squares of the entries must stay inside float64.
_LARGEST, _SMALLEST = 1e60, 1e-60
_HARMLESS_CENTRE = 10

_Entries = Floats | NDArray[np.object_]


@dataclass(frozen=True)
class PreparedDesign:
    """The matrix X and the response y that a trainer would see, with a record of how they came from the table."""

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
    """All that was left out, changed or found suspicious, in sentences. The warnings come first."""
    warnings: Sequence[str] = ()
    """The notes that cast doubt on the fit."""
    indicators: dict[str, list[str]] = field(default_factory=dict)
    """The levels of each column that became indicators. With an intercept, the first level has none."""
    sentinels: dict[str, dict[float, int]] = field(default_factory=dict)
    """By column, the numbers that may stand for a missing value, with their counts. Their rows are in the design."""
    rows_without: dict[str, int] = field(default_factory=dict)
    """For each feature with many gaps, the number of rows that there would be without all such features."""
    binary_target: bool = False
    weights: Floats | None = None
    """The sample weights as they were given. X and y are not scaled by them."""
    weights_name: str | None = None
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
    weights: str | int | ArrayLike | None = None,
    missing: ArrayLike | None = None,
) -> PreparedDesign:
    """Return the design for predicting `target` from the named features, or else from all that measure something.

    `weights` names a column or has an entry for each row. `missing` are numbers that stand for a missing value.
    """
    degree = whole_number(degree, "degree", minimum=1)
    data = ChosenData.of(table, target, features, weights, missing, needs_numbers=degree > 1)
    if not data.features and not intercept:
        raise InputError("There is no feature and no intercept, so nothing can be fitted. Add a column of numbers.")
    _check_powers([column for column in data.features if not column.categories], degree)
    width = intercept + sum(len(c.categories.levels) - intercept if c.categories else degree for c in data.features)
    if width > MAX_COEFFICIENTS:
        raise LimitError(
            f"There are {width:,} coefficients; the limit is {MAX_COEFFICIENTS:,}. "
            "Choose fewer with --features, or use numeric.simulate."
        )
    entries: dict[str, _Entries] = {INTERCEPT: np.ones(data.kept.sum(), dtype=int)} if intercept else {}
    for column in data.features:
        for name, values in _expanded(column, degree, intercept).items():
            entries[f"{name} (column)" if name in entries else name] = values
    X = Numbers(np.column_stack(list(entries.values())), "X", 2)
    y = Numbers(_entries(data.target), "y", 1)
    for name, values in zip([target.name, *entries], [y.floats, *X.floats.T], strict=True):
        _check_range(name, values)
    remarks, places = remarks_on(data, intercept), np.asarray(table.places)
    return PreparedDesign(
        X,
        y,
        names=list(entries),
        target=target.name,
        has_intercept=intercept,
        is_exact=any(values.dtype == object for values in entries.values()),
        places=places[data.kept],
        place_word=table.place_word,
        left_out=data.left_out,
        missing_rows=places[~data.kept].tolist(),
        notes=[*remarks.warnings, *table.notes, *remarks.changes],
        warnings=remarks.warnings,
        indicators={column.name: list(column.categories.levels) for column in data.features if column.categories},
        sentinels=remarks.sentinels,
        rows_without=remarks.rows_without,
        binary_target=remarks.binary_target,
        weights=data.weights.values if data.weights else None,
        weights_name=data.weights.name if data.weights else None,
    )


def _entries(column: Column) -> _Entries:
    assert column.values is not None
    return column.values if column.exact is None else column.exact


def _check_powers(numbers: Sequence[Column], degree: int) -> None:
    if degree > 1 and len(numbers) != 1:
        raise InputError(
            f"--degree adds powers of one feature, but there are {len(numbers)}. Choose it with --features."
        )
    if degree > MAX_DEGREE:
        raise LimitError(f"--degree is {degree}; the limit is {MAX_DEGREE}. Use a lower degree.")


def _expanded(column: Column, degree: int, intercept: bool) -> Mapping[str, _Entries]:
    """Return a feature's columns of X. Powers are exact: rounding would cost a fit of degree 10 half its digits."""
    if column.categories:
        return indicators(column.name, column.categories, baseline=intercept)
    if degree == 1:
        return {column.name: _entries(column)}
    base = Numbers(_entries(column), column.name, 1).exact
    return {column.name: base, **{f"{column.name}^{power}": base**power for power in range(2, degree + 1)}}


def _check_range(name: str, values: Floats) -> None:
    size = np.abs(values).max()
    if size and not _SMALLEST <= size <= _LARGEST:
        raise LimitError(
            f"Column {name!r} is of size {size:.3g}; the limits are {_SMALLEST} and {_LARGEST}. Rescale it."
        )
