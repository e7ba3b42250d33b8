"""Ways to lower the sizes and the integers of a candidate, and the domains that these set."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from symbolic.model import Floats
from verify.checker.evaluation.exact import ExactReader, InstanceError, UndefinedTermError
from verify.checker.evaluation.instance import domain_of
from verify.checker.language.domains import D, Domain
from verify.checker.language.terms import Term

from .candidates import INTERPOLANT, Candidate, CodedArray, arrays_of, simple_near

SMALL = 12
"""Up to this length each index of an axis is tried, and up to its square each entry of an array."""


class SizeMoves:
    """The moves on the sizes and integers of one claim's candidates."""

    def __init__(self, variables: Mapping[str, Domain]) -> None:
        self._variables = {**variables, INTERPOLANT: Domain("real", (D,))}
        self._lengths: dict[tuple[Term, tuple[tuple[str, int], ...]], int | None] = {}

    def domain(self, name: str) -> Domain:
        """Return the domain of a variable. One that only another branch of the claim has may be anything."""
        return domain_of(name, self._variables) or Domain("real")

    def is_valid(self, candidate: Candidate) -> bool:
        """Return whether every variable is in its domain."""
        for name, value in candidate.items():
            domain = self.domain(name)
            if isinstance(value, int):
                low, high = self._ends(name, candidate)
                if low is None or value < low or (domain.high is not None and (high is None or value > high)):
                    return False
            elif not value.is_of_kind(domain.kind) or not all(map(_fits_a_float, value.present)):
                return False
        return True

    def _length(self, term: Term, candidate: Candidate) -> int | None:
        if term.value is not None:
            return int(term.value)
        integers = {name: value for name, value in candidate.items() if isinstance(value, int)}
        if term.op == "variable":
            return integers.get(term.name)
        key = term, tuple(integers.items())
        if key not in self._lengths:
            try:
                self._lengths[key] = ExactReader(integers).integer(term)
            except (UndefinedTermError, InstanceError):
                self._lengths[key] = None
        return self._lengths[key]

    def _ends(self, name: str, candidate: Candidate) -> tuple[int | None, int | None]:
        domain = self.domain(name)
        low = 0 if domain.low is None else self._length(domain.low, candidate)
        high = None if domain.high is None else self._length(domain.high, candidate)
        return (max(1, low) if domain.is_size and low is not None else low), high

    def _kept(self, candidate: Candidate, kept: Mapping[str, NDArray[np.intp]]) -> Iterator[Candidate]:
        """Yield the candidate with only these indices of some sizes, if its other shapes and ranges can follow."""
        smaller: Candidate = {**candidate, **{size: len(places) for size, places in kept.items()}}
        for name, value in smaller.items():
            if isinstance(value, int) and name not in kept and (high := self._ends(name, smaller)[1]) is not None:
                smaller[name] = min(value, high)
        for name, array in arrays_of(candidate).items():
            codes = array.codes
            for position, axis in enumerate(self.domain(name).axes):
                length = self._length(axis, smaller)
                if length is None or not 0 < length <= codes.shape[position]:
                    return
                is_cut = axis.op == "variable" and axis.name in kept
                codes = codes.take(kept[axis.name] if is_cut else np.arange(length), axis=position)
            smaller[name] = CodedArray(array.numbers, codes)
        yield from with_steps(candidate, smaller)

    def smaller(self, candidate: Candidate) -> Iterator[Candidate]:
        """Leave out rows, columns or both, and likewise for the claim's own sizes."""
        sizes = {name: size for name, size in candidate.items() if isinstance(size, int) and self.domain(name).is_size}
        options = {name: _subsets(size) for name, size in sizes.items()}
        for name, subsets in options.items():
            for places in subsets:
                yield from self._kept(candidate, {name: places})
        if not (isinstance(X := candidate.get("X"), CodedArray) and {"n", "d"} <= sizes.keys()):
            return
        for columns in options["d"]:
            # The rows that served only the columns that go may go with them.
            part = X.floats[:, columns]
            for rows in (np.flatnonzero(part.any(axis=1)), np.sort(np.unique(part, axis=0, return_index=True)[1])):
                if 0 < len(rows) < sizes["n"]:
                    yield from self._kept(candidate, {"n": rows, "d": columns})
            for rows in options["n"] if sizes["n"] * sizes["d"] <= SMALL else [columns] * (sizes["n"] == sizes["d"]):
                yield from self._kept(candidate, {"n": rows, "d": columns})

    def lower_integers(self, candidate: Candidate) -> Iterator[Candidate]:
        """Lower k and the other integers that are no sizes. A longer step may make up for fewer steps."""
        for name, value in candidate.items():
            if not isinstance(value, int) or self.domain(name).is_size:
                continue
            for lower in _ladder(max(self._ends(name, candidate)[0] or 0, 0), abs(value)):
                lowered: Candidate = {**candidate, name: lower if value > 0 else -lower}
                yield lowered
                if name == "k" and lower and isinstance(alpha := candidate.get("alpha"), CodedArray):
                    yield {**lowered, "alpha": alpha.scaled(Fraction(value, lower)).rounded("positive", 0.03)}


def with_steps(before: Candidate, after: Candidate) -> Iterator[Candidate]:
    """Yield a changed candidate, and again with step sizes that are to its design what they were to the old one."""
    yield after
    old, new, alpha = before.get("X"), after.get("X"), before.get("alpha")
    if isinstance(old, CodedArray) and isinstance(new, CodedArray) and isinstance(alpha, CodedArray) and old is not new:
        with np.errstate(all="ignore"):
            steps = alpha.floats * _curvatures(old.floats) / _curvatures(new.floats)
        near = (simple_near(float(step) * 0.97, 0.03) for step in steps if 1e-200 < step < 1e200)
        yield from ({**after, "alpha": CodedArray.of(step)} for step in dict.fromkeys(near))


def _fits_a_float(number: Fraction) -> bool:
    return abs(number.numerator.bit_length() - number.denominator.bit_length()) < 900


def _curvatures(X: Floats) -> Floats:
    """Return the largest eigenvalue of G, and the largest squared length of a row."""
    return np.array([np.linalg.eigvalsh(X.T @ X)[-1] if X.size > 1 else X.item() ** 2, (X * X).sum(axis=1).max()])


def _ladder(low: int, value: int) -> list[int]:
    """Return numbers from `low` to just below `value`, with wide gaps in the middle."""
    span = value - low
    rungs = {low + (span >> halvings) for halvings in range(1, span.bit_length() + 1, 1 + span.bit_length() // 12)}
    rungs |= {value - (span >> halvings) for halvings in range(2, 7)} | {low, low + 1, low + 2, value - 1, value - 2}
    # A late step is wanted round, and no nearer to the first that fails than a few percent.
    rounded = {int(simple_near(float(rung), 0.02)) if rung > 200 else rung for rung in rungs}
    return sorted(rung for rung in rounded if low <= rung < value)


def _subsets(size: int) -> list[NDArray[np.intp]]:
    """Return shorter lists of the indices of an axis."""
    every, lengths = np.arange(size), _ladder(1, size)
    found = [np.delete(every, place) for place in every] if 1 < size <= SMALL else []
    found += [every[place : place + 1] for place in every] if 2 < size <= SMALL else []
    for length in lengths:
        found += [every[:length], every[-length:], np.linspace(0, size - 1, length).round().astype(np.intp)]
    return list({places.tobytes(): places for places in found}.values())
