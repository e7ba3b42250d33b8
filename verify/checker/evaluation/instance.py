"""Values for the variables of a claim: as fractions, as plain data and as text."""

from __future__ import annotations

import numbers
from collections.abc import Mapping
from fractions import Fraction
from itertools import groupby, product
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from symbolic.model import InputError, exact_number
from verify.checker.language.domains import START_FACTOR, Domain

Fractions: TypeAlias = NDArray[np.object_]
Instance: TypeAlias = dict[str, int | Fractions]
"""Sizes and integers as ints, and all else as arrays of Fraction, without axes for a number. A mask is its diagonal."""
Written: TypeAlias = "int | str | list[Written]"
"""A value as results.json holds it, with fractions as text."""

Given = TypeVar("Given")

LONGEST_LIST = 12
"""A list with more entries or rows than this is printed by its structure, if it has one."""
_FIRST = ("X", "y", "beta_star", "beta0", "alpha", "p", "k")


def exact_instance(values: Mapping[str, object]) -> Instance:
    """Return the instance with these values: numbers, fractions as text, or arrays of them. 0.1 means 1/10."""
    return {
        name: int(value) if isinstance(value, numbers.Integral) else fractions(value, name)
        for name, value in values.items()
    }


def fractions(value: object, name: str = "A value") -> Fractions:
    """Return a number or an array as an array of Fraction."""
    known: dict[object, Fraction] = {}

    def read(entry: object) -> Fraction:
        if type(entry) is Fraction:
            return entry
        if isinstance(entry, list | tuple):
            raise InputError(f"{name} must be a number, a list of numbers, or a list of rows of equal length.")
        if entry not in known:
            exact = exact_number(entry, name)
            if not exact.is_Rational:
                raise InputError(f"{name} must hold fractions; got {exact}.")
            known[entry] = Fraction(exact.p, exact.q)
        return known[entry]

    return np.asarray(np.frompyfunc(read, 1, 1)(np.asarray(value, dtype=object)), dtype=object)


def domain_of(name: str, variables: Mapping[str, Domain]) -> Domain | None:
    """Return the domain of a variable or of a member such as D_3 of a sequence of masks, if the claim has it."""
    if name in variables:
        return variables[name]
    sequence, _, step = name.rpartition("_")
    is_member = step.removeprefix("-").isdecimal() and sequence in variables and variables[sequence].kind == "masks"
    return Domain("mask", variables[sequence].axes) if is_member else None


def completed(instance: Mapping[str, Given], variables: Mapping[str, Domain]) -> dict[str, Given | int | Fractions]:
    """Return the instance with the sizes that its arrays show, and with a fixed start unless it says otherwise."""
    whole: dict[str, Given | int | Fractions] = dict(instance)
    for name, value in instance.items():
        if (domain := domain_of(name, variables)) is None:
            continue
        if domain.kind == "integer" and not (array := np.asarray(value)).ndim and array.item() % 1 == 0:
            whole[name] = int(array.item())
        elif domain.kind != "integer" and isinstance(value, int):
            whole[name] = fractions(value)
        for axis, length in zip(reversed(domain.axes), reversed(np.asarray(value).shape), strict=False):
            if axis.op == "variable":
                whole.setdefault(axis.name, length)
    if START_FACTOR in variables and isinstance(d := whole.get("d"), int):
        whole.setdefault(START_FACTOR, np.full((d, d), Fraction(0)))
    return whole


def written(instance: Instance, variables: Mapping[str, Domain]) -> dict[str, Written]:
    """Return the claim's variables as plain data, which `exact_instance` reads back."""
    values = {name: value for name, value in completed(instance, variables).items() if domain_of(name, variables)}
    if "X" in values:
        values = {name: value for name, value in values.items() if name not in ("n", "d")}
        if not np.any(values.get(START_FACTOR, 0)):
            values.pop(START_FACTOR, None)

    def place(name: str) -> int:
        return -1 if name in variables and variables[name].is_size and name != "k" else (*_FIRST, name).index(name)

    return {name: _as_text(values[name]) for name in sorted(values, key=place)}


def _as_text(value: int | Fractions) -> Written:
    if isinstance(value, int):
        return value
    text: Written = np.asarray(np.frompyfunc(str, 1, 1)(value)).tolist()
    return text


def listed(values: Mapping[str, Written]) -> str:
    """Return values as running text."""
    return ", ".join(f"{name} = {spelt(value)}" for name, value in values.items())


def spelt(value: Written) -> str:
    """Return one value as text. A large one is told by its structure, in words or as Python repeats lists.

    >>> spelt([["1", "1/2"]] * 30 + [["0", "1"]])
    '[[1, 1/2]] * 30 + [[0, 1]]'
    """
    if not isinstance(value, list):
        return str(value)
    if pattern := diagonal_pattern(value):
        diagonal, elsewhere = pattern
        shown = diagonal[0] if len(set(diagonal)) == 1 else spelt(list(diagonal))
        return f"({len(value)}×{np.shape(value)[1]}, with {shown} on the diagonal and {elsewhere} elsewhere)"
    if len(blocks := row_blocks(value)) > 1:
        return " above ".join(map(spelt, blocks))
    pieces = [(", ".join(map(spelt, items)), times) for items, times in repetitions(value)]
    return " + ".join(f"[{items}]" if times == 1 else f"[{items}] * {times}" for items, times in pieces)


def diagonal_pattern(value: list[Written]) -> tuple[list[str], str] | None:
    """Return the diagonal of a large matrix and its one other entry, if it is of that kind."""
    matrix = np.array(value, dtype=object)
    if matrix.ndim != 2 or min(matrix.shape) <= LONGEST_LIST // 3:
        return None
    others = set(matrix[np.eye(len(matrix), matrix.shape[1]) == 0])
    return (matrix.diagonal().tolist(), others.pop()) if len(others) == 1 and len(set(matrix.flat)) > 1 else None


def row_blocks(value: list[Written]) -> list[list[Written]]:
    """Return a matrix with a few rows split off, if the others then have a `diagonal_pattern`, or else in one piece."""
    if isinstance(value[0], list) and len(value) > LONGEST_LIST // 2:
        for above, below in sorted(product(range(3), repeat=2), key=sum):
            if diagonal_pattern(middle := value[above : len(value) - below]):
                return [block for block in (value[:above], middle, value[len(value) - below :]) if block]
    return [value]


def repetitions(value: list[Written]) -> list[tuple[list[Written], int]]:
    """Return a list as pieces, each with how often it is repeated. A short list is one piece."""
    if len(value) <= LONGEST_LIST:
        return [(value, 1)]
    for period in range(1, len(value) // 2 + 1):
        if value[period:] == value[:-period]:
            times, rest = divmod(len(value), period)
            return [(value[:period], times), *([(value[:rest], 1)] if rest else [])]
    pieces: list[tuple[list[Written], int]] = []
    for item, equal in groupby(value):
        if (times := len(list(equal))) > 2:
            pieces.append(([item], times))
        elif pieces and pieces[-1][1] == 1:
            pieces[-1][0].extend([item] * times)
        else:
            pieces.append(([item] * times, 1))
    return pieces
