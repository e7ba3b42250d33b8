"""What a user must be told about the data of a fit: what was left out or changed, and what looks wrong."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .categories import is_yes_or_no
from .choice import ChosenData, counts_of, left_out_note
from .sentinels import sentinels_in
from .table import counted, listed

_MANY_GAPS = 1 / 5
_NAMES_TO_PASTE = 8


@dataclass(frozen=True)
class DataRemarks:
    """The notes on the data of a fit, with the facts behind the warnings. `PreparedDesign` describes the fields."""

    warnings: list[str]
    changes: list[str]
    sentinels: dict[str, dict[float, int]]
    rows_without: dict[str, int]
    binary_target: bool


def remarks_on(data: ChosenData, intercept: bool) -> DataRemarks:
    numbers = {c.name: c.values for c in (data.target, *data.features) if c.values is not None and not c.categories}
    sentinels = {name: found for name, values in numbers.items() if (found := sentinels_in(values))}
    rows_without = _rows_without_sparse_features(data)
    target = numbers[data.target.name]
    is_binary = bool(np.isin(target, (0, 1)).all() and np.ptp(target))
    warnings = [_sentinel_warning(sentinels)] if sentinels else []
    if rows_without:
        warnings.append(_sparse_warning(data, rows_without))
    if is_binary:
        warnings.append(
            f"The target {data.target.name!r} is 0 or 1, but this is least squares, not logistic regression, whose "
            "loss has no exact answer. These figures do not hold for it."
        )
    return DataRemarks(warnings, list(_changes(data, intercept)), sentinels, rows_without, is_binary)


def _sentinel_warning(sentinels: dict[str, dict[float, int]]) -> str:
    places = [
        f"{value:.12g} in {name!r} ({counted(count, 'row')})"
        for name, found in sentinels.items()
        for value, count in found.items()
    ]
    values = sorted({value for found in sentinels.values() for value in found})
    is_one = len(values) == 1
    return (
        f"{listed(places)} may stand for a missing value, but {'was' if is_one else 'were'} fitted as "
        f"{'a number' if is_one else 'numbers'}. To leave out such rows, give "
        f"--missing {' '.join(f'{value:.12g}' for value in values[:_NAMES_TO_PASTE])}."
    )


def _rows_without_sparse_features(data: ChosenData) -> dict[str, int]:
    """Find the features whose gaps cost many rows. They count together, as their gaps often fall in the same rows."""
    shares = {column.name: data.gaps[column.name].mean() for column in data.features if column.name in data.gaps}
    sparse = [name for name, share in shares.items() if share >= _MANY_GAPS]
    lost = np.logical_or.reduce([rows for name, rows in data.gaps.items() if name not in sparse])
    rows = len(data.kept) - int(np.sum(lost))
    return dict.fromkeys(sparse, rows) if data.kept.sum() <= (1 - _MANY_GAPS) * rows else {}


def _sparse_warning(data: ChosenData, rows_without: dict[str, int]) -> str:
    others = [column.name for column in data.features if column.name not in rows_without]
    way = f"give --features {shlex.join(others)}" if len(others) <= _NAMES_TO_PASTE else "name the others in --features"
    return (
        f"Without {listed([repr(name) for name in rows_without])}, which "
        f"{'has' if len(rows_without) == 1 else 'have'} many gaps, there would be "
        f"{max(rows_without.values()):,} rows and not {data.kept.sum():,}{f': {way}' if others else ''}."
    )


def _changes(data: ChosenData, intercept: bool) -> Iterator[str]:
    yield from (column.note for column in (data.target, *data.features) if column.note)
    if data.left_out:
        yield left_out_note(data.left_out)
    if data.gaps:
        yield f"Left out {counted(int(np.sum(~data.kept)), 'row')} with missing values, in {counts_of(data.gaps)}."
    made = []
    for column in data.features:
        if labels := column.categories:
            first, *others = (repr(level[:30]) for level in labels.levels)
            if is_yes_or_no(labels):
                made.append(f"{column.name!r} (1 for {others[0]})")
            elif intercept:
                made.append(f"{column.name!r} ({listed(others, most=3)}, against {first})")
            else:
                made.append(f"{column.name!r} ({listed([first, *others], most=3)})")
    if made:
        yield f"Made indicators of {listed(made)}."
