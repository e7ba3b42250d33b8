"""Ways to make a candidate simpler. Each proposes many; whether they still break the claim is for others to see."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial

import numpy as np

from verify.checker.language.domains import START_FACTOR, D, Kind, N
from verify.checker.language.terms import Term

from .candidates import INTERPOLANT, Candidate, CodedArray, arrays_of, simple_near
from .sizes import SMALL, SizeMoves, with_steps

Move = Callable[[Candidate], Iterator[Candidate]]

DEFAULTS: dict[Kind, Fraction] = {
    "real": Fraction(0),
    "positive": Fraction(1),
    "probability": Fraction(1, 2),
    "mask": Fraction(1),
}
"""The value of a variable that a violation does not depend on."""
_PLAIN = {
    kind: tuple(map(Fraction, numbers.split()))
    for kind, numbers in {
        "real": "0 1 -1 2 -2 3",
        "positive": "1 2 3 1/2 4 1/3 1/4 1/5 1/10",
        "probability": "1/2 1/3 2/3 1/4 3/4 1/10 9/10",
        "mask": "0 1",
    }.items()
}
_COEFFICIENTS = ("beta0", "beta_star", INTERPOLANT, START_FACTOR)
_FRESH_DRAWS = 250


class Moves(SizeMoves):
    """The moves on the candidates of one claim."""

    def in_order(self, candidate: Candidate) -> list[Move]:
        """Return the moves, with the bold ones first."""
        each = [name for name in arrays_of(candidate) if name != "y" or INTERPOLANT not in candidate]
        return [
            self.smaller,
            self.lower_integers,
            self.rescaled,
            *(partial(self.plainer_variable, name) for name in each),
            self.turned,
            self.reflected,
            *(partial(self.plainer_entries, name) for name in each),
        ]

    def rounded(self, candidate: Candidate, tolerance: float, zero_below: float = 0) -> Candidate:
        """Return the candidate in simple fractions. An entry becomes 0 below a share of its array's size, or of 1."""
        changed = {}
        for name, array in arrays_of(candidate).items():
            scale = np.abs(array.floats).max() if array.codes.size > 1 else 1
            changed[name] = array.rounded(self.domain(name).kind, tolerance, zero_below * scale)
        return {**candidate, **changed}

    def rescaled(self, candidate: Candidate) -> Iterator[Candidate]:
        """Change the units of X, of y or of everything, or move the origin, which often leaves the claim as it was."""
        arrays = arrays_of(candidate)

        def units(*names: str) -> list[Fraction]:
            sizes = sorted({abs(number) for name in names if name in arrays for number in arrays[name].present} - {0})
            return sorted({size / multiple for size in sizes[:1] + sizes[-1:] for multiple in (1, 2, 3, 10)})

        free = [name for name in arrays if self.domain(name).kind in ("real", "positive") and name != "alpha"]
        changes: list[dict[str, Fraction]] = [{}]
        changes += [{"X": 1 / unit, "y": 1 / unit, "alpha": unit**2} for unit in units("X")]
        changes += [{"X": 1 / unit, "alpha": unit**2} | dict.fromkeys(_COEFFICIENTS, unit) for unit in units("X")]
        changes += [dict.fromkeys(("y", *_COEFFICIENTS), 1 / unit) for unit in units("y", *_COEFFICIENTS)]
        for factors in changes:
            scaled = {**candidate, **{name: arrays[name].scaled(factors[name]) for name in factors if name in arrays}}
            yield scaled
            for tolerance in (0.1, 0.01, 1e-4):
                yield (near := self.rounded(scaled, tolerance, tolerance))
                if all(array.present == arrays_of(scaled)[name].present for name, array in arrays_of(near).items()):
                    break
        for largest in (1, 2, 3, 5, 10, 30, 100, 300, 1000, 10_000) if units(*free) else ():
            unit = units(*free)[-1] / largest
            yield {**candidate, **{name: self._on_grid(name, arrays[name], unit) for name in free}}
        start = arrays.get("beta0")
        for name in ("beta_star", INTERPOLANT, "y"):
            if start is not None and name in arrays and "X" in arrays and arrays["X"].codes.size <= SMALL**2:
                shift = arrays["X"].fractions @ start.fractions if name == "y" else start.fractions
                moved = CodedArray.of(arrays[name].fractions - shift)
                yield {**candidate, name: moved, "beta0": start.scaled(Fraction(0))}
                if name != "y":
                    yield {**candidate, name: moved.scaled(Fraction(0)), "beta0": moved.scaled(Fraction(-1))}

    def _on_grid(self, name: str, array: CodedArray, unit: Fraction) -> CodedArray:
        is_positive = self.domain(name).kind == "positive"
        return array.mapped(lambda number: Fraction(round(number / unit) or int(is_positive)))

    def _along(self, candidate: Candidate, axis: Term) -> Iterator[tuple[str, CodedArray, int]]:
        """Yield each array that has this axis, with its position."""
        for name, array in arrays_of(candidate).items():
            yield from ((name, array, at) for at, own in enumerate(self.domain(name).axes) if own is axis)

    def reflected(self, candidate: Candidate) -> Iterator[Candidate]:
        """Change the signs of all rows or all columns that are mostly negative, or of the response and the start."""
        arrays = arrays_of(candidate)
        yield {
            **candidate,
            **{name: arrays[name].scaled(Fraction(-1)) for name in ("y", *_COEFFICIENTS) if name in arrays},
        }
        for position, axis in enumerate((N, D) if "X" in arrays else ()):
            flipped, is_negative = dict(arrays), np.sign(arrays["X"].floats).sum(axis=1 - position) < 0
            for name, _, at in self._along(candidate, axis):
                if self.domain(name).kind == "real":
                    flipped[name] = flipped[name].negated(
                        is_negative[:, None] if at < flipped[name].codes.ndim - 1 else is_negative
                    )
            if is_negative.any():
                yield {**candidate, **flipped}
                yield {**candidate, "X": flipped["X"]}

    def arranged(self, candidate: Candidate) -> Candidate:
        """Return the candidate with equal rows side by side, and with its large rows first."""
        if not isinstance(X := candidate.get("X"), CodedArray):
            return candidate
        nonzero = X.floats != 0
        # Columns with few entries come last, so that what is nearly diagonal shows as such.
        columns = np.argsort(-nonzero.sum(axis=0), kind="stable")
        rows = np.column_stack([array.floats for _, array, at in self._along(candidate, N) if at == 0])
        ordered = arrays_of(candidate)
        for axis, order in ((N, np.lexsort(-np.hstack([nonzero[:, columns], rows]).T[::-1])), (D, columns)):
            for name, _, at in self._along(candidate, axis):
                ordered[name] = CodedArray(ordered[name].numbers, ordered[name].codes.take(order, axis=at))
        return {**candidate, **ordered}

    def turned(self, candidate: Candidate) -> Iterator[Candidate]:
        """Turn the design into a diagonal or triangular one."""
        for rotated in self.rotations(candidate):
            for tolerance in (0.1, 0.01, 1e-4):
                yield from with_steps(candidate, self.rounded(rotated, tolerance, 1e-14))

    def rotations(self, candidate: Candidate) -> Iterator[Candidate]:
        """Yield the candidate in axes where X is diagonal, so that its norms are rational, or else has many zeros."""
        X = candidate.get("X")
        if not isinstance(X, CodedArray) or not 1 < X.codes.size <= 30 * SMALL**2 or len(X.codes) > 10 * SMALL:
            return
        left, _, right = np.linalg.svd(X.floats)
        (n, d), by_rows, by_columns = (
            X.codes.shape,
            np.linalg.qr(X.floats, "complete")[0],
            np.linalg.qr(X.floats.T, "complete")[0],
        )
        for of_rows, of_columns in (
            (left.T, right),
            (np.eye(n), right),
            (by_rows.T, np.eye(d)),
            (np.eye(n), by_columns.T),
        ):
            changed = {}
            for name, array in arrays_of(candidate).items():
                domain, floats = self.domain(name), array.floats
                if domain.kind == "real" and not {N, D}.isdisjoint(domain.axes):
                    for position, axis in enumerate(domain.axes):
                        turn = {N: of_rows, D: of_columns}.get(axis, np.eye(floats.shape[position]))
                        floats = floats @ turn.T if position else turn @ floats
                    changed[name] = CodedArray.of(np.where(np.abs(floats) < 1e-14 * np.abs(floats).max(), 0, floats))
            yield {**candidate, **changed}

    def plainer_variable(self, name: str, candidate: Candidate) -> Iterator[Candidate]:
        """Make a whole variable constant, a single entry, or small whole numbers."""
        array, kind = candidate.get(name), self.domain(name).kind
        if not isinstance(array, CodedArray) or kind not in _PLAIN:
            return
        constants = _PLAIN[kind][: 2 if array.codes.ndim else None]
        options = [CodedArray((number,), np.zeros_like(array.codes)) for number in constants]
        options += [array.rounded(kind, tolerance) for tolerance in (0.5, 0.2, 0.05, 0.01, 1e-3, 1e-4, 1e-6, 1e-9)]
        largest = max(map(abs, array.present))
        if array.codes.ndim and kind in ("real", "positive") and largest:
            for cells in (1, 2, 3, 4, 5, 7, 9, 15, 30, 100, 1000):
                grid = self._on_grid(name, array, largest / cells)
                options += [grid, grid.scaled(simple_near(float(largest / cells), 0.1))]
        if array.codes.ndim == 1 and kind == "real":
            options += [options[0].put((place,), Fraction(1)) for place in {*range(len(array.codes))[:SMALL], -1}]
        if array.codes.ndim == 2 and kind == "real":
            options.append(options[0].put(np.eye(len(array.codes), array.codes.shape[1]) == 1, Fraction(1)))
        if not array.codes.ndim:
            options += map(CodedArray.of, _nearer_to_one(array.present[0], kind))
        elif array.codes.ndim == 2 and kind == "real" and array.codes.size <= SMALL**2:
            options += _with_milder_scales(array)
        for option in {option.key: option for option in options if option.digits < array.digits}.values():
            yield from with_steps(candidate, {**candidate, name: option})

    def plainer_entries(self, name: str, candidate: Candidate) -> Iterator[Candidate]:
        """Change one entry, or all that are equal."""
        array, kind = candidate.get(name), self.domain(name).kind
        if not isinstance(array, CodedArray) or not array.codes.ndim or kind not in _PLAIN:
            return
        groups = [array.floats == value for value in np.unique(array.floats)[: SMALL**2]]
        if array.codes.size <= SMALL**2:
            singles = np.eye(array.codes.size, dtype=bool).reshape(-1, *array.codes.shape)
            groups = [group for group in groups if group.sum() > 1] + list(singles)
        for group in groups:
            entry = CodedArray.of(array.numbers[array.codes[group][0]])
            near = [entry.rounded(kind, tolerance).numbers[0] for tolerance in (0.5, 0.2, 0.05, 0.01, 1e-3, 1e-5)]
            number = entry.numbers[0]
            near += _nearer_to_one(number, kind)
            for option in dict.fromkeys(
                [
                    *_PLAIN[kind][:3],
                    abs(number),
                    Fraction(round(number)),
                    Fraction(int(number) - (number > 0) + (number < 0)),
                    *near,
                ]
            ):
                if CodedArray.of(option).digits < entry.digits:
                    yield {**candidate, name: array.put(group, option)}

    def fresh(self, candidate: Candidate) -> Iterator[Candidate]:
        """Draw new small whole numbers at the same sizes or the next smaller ones, which no small change reaches."""
        if sum(array.codes.size for array in arrays_of(candidate).values()) > 3 * SMALL:
            return
        rng = np.random.default_rng(0)
        shapes = {tuple(one for one in less.values() if isinstance(one, int)): less for less in self.smaller(candidate)}
        bases = [candidate] * max(1, len(shapes)) + list(shapes.values())
        for draw, base in zip(range(_FRESH_DRAWS), itertools.cycle(bases)):
            drawn = dict(base)
            for name, array in arrays_of(base).items():
                numbers = _PLAIN.get(self.domain(name).kind, array.numbers)
                if name == "X" or rng.random() < 0.7:
                    drawn[name] = CodedArray(numbers, rng.integers(len(numbers), size=array.codes.shape))
            variants = list(with_steps(base, drawn)) if drawn.get("alpha") is base.get("alpha") else [drawn]
            yield variants[draw % len(variants)]


def _nearer_to_one(number: Fraction, kind: Kind) -> list[Fraction]:
    """Return round numbers whose order of magnitude is a part of this one's, or of its distance from 1."""
    if kind == "probability" and 2 * number > 1:
        return [1 - other for other in _nearer_to_one(1 - number, kind)]
    if not number or 0.05 < (size := abs(float(number))) < 20:
        return []
    return [simple_near(size**share, 0.3) * (1 if number > 0 else -1) for share in (0.3, 0.5, 0.7, 0.85, 0.95)]


def _with_milder_scales(matrix: CodedArray) -> Iterator[CodedArray]:
    """Yield the matrix with a tiny or huge row or column brought nearer to 1."""
    for axis in (0, 1):
        for place, size in enumerate(np.abs(matrix.floats).max(axis=1 - axis)):
            for milder in _nearer_to_one(Fraction(size), "real"):
                floats = matrix.floats.copy()
                np.moveaxis(floats, axis, 0)[place] *= float(milder) / size
                yield CodedArray.of(floats).rounded("real", 0.1)
