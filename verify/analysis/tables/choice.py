"""Which columns and rows of a table enter a fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from symbolic.model import InputError

from .categories import in_use
from .frames import column_of
from .identifiers import COUNTER, is_named_as_identifier, unmeasured
from .table import Column, DataTable, listed

RowFlags = NDArray[np.bool_]


@dataclass(frozen=True)
class ChosenData:
    """The target, the features and the sample weights of a fit, in the rows in which all of them have a value."""

    target: Column
    features: Sequence[Column]
    weights: Column | None
    kept: RowFlags
    """Which rows of the table these are."""
    gaps: dict[str, RowFlags]
    """For each of these columns that lacks values, the rows of the table in which it does."""
    left_out: dict[str, str]
    """The reason for each column that is no feature, if the user did not choose them."""

    @classmethod
    def of(
        cls,
        table: DataTable,
        target: Column,
        wanted: Sequence[str | int] | None,
        weights: str | int | ArrayLike | None,
        missing: ArrayLike | None,
        *,
        needs_numbers: bool,
    ) -> ChosenData:
        """Choose from a table as `design_of` describes. With `needs_numbers`, categories alone are too few features."""
        codes = _codes(missing)
        weighing = None if weights is None else _weights(table, weights)
        if weighing is target:
            raise InputError(f"{target.name!r} is the target, so it cannot be the weights too. Choose another column.")
        response = _as_target(_without(target, codes))
        if wanted is None:
            others = [each for each in table.columns if each is not target and each is not weighing]
            features, left_out = _by_default([_without(c, codes) for c in others], response, table, needs_numbers)
        else:
            features, left_out = [_without(each, codes) for each in _named(table, wanted, target)], {}
        weighing = weighing and _without(weighing, codes)
        used = [response, *features, *filter(None, [weighing])]
        gaps = {column.name: ~filled for column in used if not (filled := _filled(column)).all()}
        kept = ~np.logical_or.reduce([np.zeros(len(table.places), bool), *gaps.values()])
        if not kept.any():
            raise InputError(
                f"Every row has a missing value, in {counts_of(gaps)}. Choose fuller columns with --features."
            )
        if weighing:
            weighing = _checked_weights(weighing.at(kept), table, kept)
        features = [_with_levels_in_use(column.at(kept)) for column in features]
        left_out |= {c.name: "one label only" for c in features if c.categories and len(c.categories.levels) == 1}
        features = [column for column in features if column.name not in left_out]
        if not features and wanted is None:
            found = f" {left_out_note(left_out)}" if left_out else ""
            raise InputError(f"No column besides {target.name!r} holds numbers.{found} Add one, or check --sep.")
        return cls(response.at(kept), features, weighing, kept, gaps, left_out)


def counts_of(gaps: dict[str, RowFlags]) -> str:
    return listed([f"{name!r} ({rows.sum():,})" for name, rows in gaps.items()])


def left_out_note(left_out: dict[str, str]) -> str:
    reasons = {why: [repr(name) for name in left_out if left_out[name] == why] for why in left_out.values()}
    return f"Left out {'; '.join(f'{listed(names)} ({why})' for why, names in reasons.items())}."


def _by_default(
    others: list[Column], target: Column, table: DataTable, needs_numbers: bool
) -> tuple[list[Column], dict[str, str]]:
    assert target.values is not None
    fit = [column for column in others if not column.unfit]
    found = {} if table.is_matrix else unmeasured(fit, target.values)
    if not any(column.name not in found and not (needs_numbers and column.categories) for column in fit):
        # Nothing else is left to predict from, as in a time series.
        counters = [column for column in fit if found.get(column.name) == COUNTER]
        for column in [each for each in counters if not is_named_as_identifier(each)] or counters or fit:
            found.pop(column.name, None)
    left_out = {column.name: why for column in others if (why := column.unfit or found.get(column.name))}
    return [column for column in others if column.name not in left_out], left_out


def _named(table: DataTable, wanted: Sequence[str | int], target: Column) -> list[Column]:
    chosen = [table.find(name) for name in ([wanted] if isinstance(wanted, str | int) else wanted)]
    if any(column is target for column in chosen):
        raise InputError(f"{target.name!r} is the target, so it cannot be a feature too. Take it out of --features.")
    return list({column.name: column for column in chosen}.values())


def _filled(column: Column) -> RowFlags:
    if column.fault:
        raise InputError(column.fault)
    if (filled := column.filled) is None:
        raise InputError(f"Column {column.name!r} is not a column of numbers ({column.unfit}). Choose another.")
    return filled


def _as_target(column: Column) -> Column:
    """Return the column as numbers. Two labels become 0 and 1."""
    filled = _filled(column)
    if column.categories is None or column.values is not None:
        return replace(column, categories=None)
    labels = in_use(replace(column.categories, codes=column.categories.codes[filled]))
    if len(labels.levels) != 2:
        why = column.unfit or f"text with {len(labels.levels):,} labels; classification has no exact answer"
        raise InputError(f"Column {column.name!r} is not a column of numbers ({why}). Choose another.")
    values = np.full(len(filled), np.nan)
    values[filled] = labels.codes
    note = f"Read the target {column.name!r} as 0 for {labels.levels[0]!r} and 1 for {labels.levels[1]!r}."
    return Column(column.name, values, note=note)


def _with_levels_in_use(column: Column) -> Column:
    return replace(column, categories=in_use(column.categories)) if column.categories else column


def _codes(missing: ArrayLike | None) -> NDArray[np.float64]:
    try:
        return np.array(() if missing is None else missing, float).reshape(-1)
    except (TypeError, ValueError):
        raise InputError(f"missing must be numbers, such as [-999]; got {missing!r}.") from None


def _without(column: Column, codes: NDArray[np.float64]) -> Column:
    """Return the column with the numbers that stand for a missing value taken as missing."""
    if (
        column.values is None
        or column.categories
        or not len(codes)
        or not (found := np.isin(column.values, codes)).any()
    ):
        return column
    note = f"Took {listed([f'{code:.12g}' for code in np.unique(column.values[found])])} in {column.name!r} as missing."
    return replace(column, values=np.where(found, np.nan, column.values), note=f"{column.note} {note}".strip())


def _weights(table: DataTable, weights: str | int | ArrayLike) -> Column:
    if isinstance(weights, str | int):
        return table.find(weights)
    column, length = column_of("sample weights", weights)
    if length != len(table.places):
        raise InputError(f"There are {length:,} weights for {len(table.places):,} rows. Give one for each row.")
    return column


def _checked_weights(column: Column, table: DataTable, kept: RowFlags) -> Column:
    if column.values is None:
        raise InputError(f"The weights must be numbers, but {column.name!r} holds text. Choose another column.")
    if (negative := column.values < 0).any():
        place = np.asarray(table.places)[kept][negative.argmax()]
        raise InputError(
            f"Column {column.name!r}, {table.place_word} {place}: the weight {column.values[negative][0]:g} is "
            "negative. Weights must be zero or positive."
        )
    if not column.values.any():
        raise InputError(f"Every weight in {column.name!r} is zero, so no row counts. Choose another column.")
    return column
