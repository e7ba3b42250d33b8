"""Small exact assignments at which two expressions differ: found by a seeded search, shrunk and replayed."""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import sympy as sp
from sympy.core.assumptions import check_assumptions
from sympy.matrices.expressions.matexpr import MatrixElement

from symbolic.model import Mask

from .evaluation import NoValueError, evaluate
from .expressions import Symmetric, is_matrix, sizes_in

_TRIALS = 60
_SHRINKS = 400
_LARGEST_SIZE = 5
_PROBABILITIES = [sp.Rational(*pair) for pair in ((1, 2), (1, 3), (2, 3), (1, 4), (3, 4), (1, 5), (2, 7), (9, 10))]
_OTHER_NUMBERS = [sp.Integer(number) for number in (1, 2, 0, 3, 4, 5, -1, -2, -3)] + [-sp.S.Half, sp.sqrt(2)]

Assignment = dict[sp.Basic, sp.Expr]


@dataclass(frozen=True)
class Counterexample:
    """Exact values of all sizes, scalars, matrices and masks at which the two sides of an identity differ."""

    values: Assignment
    lhs: sp.Expr
    rhs: sp.Expr

    def __getitem__(self, name: object) -> sp.Expr:
        """Return the value of a symbol, given as itself or by its name."""
        return {str(symbol): value for symbol, value in self.values.items()}[str(name)]

    def __repr__(self) -> str:
        given = ", ".join(f"{symbol} = {_plain(value)}" for symbol, value in self.values.items())
        return f"{given}{': ' if given else ''}the left side is {_plain(self.lhs)}, the right side {_plain(self.rhs)}"


def _plain(value: sp.Expr) -> str:
    return str(value.tolist() if is_matrix(value) else value)


def find_witness(lhs: sp.Expr, rhs: sp.Expr, seed: int) -> Counterexample | None:
    """Return a witness with the smallest sizes at which the search finds one, or None."""
    search = _Search(lhs, rhs, random.Random(seed))
    found = next(filter(None, map(search.replayed, search.candidates())), None)
    return found and search.shrunk(found)


class _Search:
    def __init__(self, lhs: sp.Expr, rhs: sp.Expr, rng: random.Random) -> None:
        self.sides, self.rng = sp.Tuple(lhs, rhs), rng
        self.masks = sorted(self.sides.atoms(Mask), key=str)
        self.matrices = sorted(self.sides.atoms(sp.MatrixSymbol), key=str) + self.masks
        self.shapes = sizes_in(lhs, rhs)
        self.sizes = sorted(sp.Tuple(*self.shapes).free_symbols, key=str)
        indices = [index for entry in self.sides.atoms(MatrixElement) for index in (entry.i, entry.j)]
        indices += [power.exp for power in self.sides.atoms(sp.MatPow)]
        indices += [limit for total in self.sides.atoms(sp.Sum) for limits in total.limits for limit in limits[1:]]
        whole = sp.Tuple(*indices).free_symbols
        scalars = {symbol for symbol in self.sides.free_symbols if symbol.is_Symbol and not is_matrix(symbol)}
        # SymPy leaves the sizes of matrices and the indices of entries out of the free symbols.
        scalars |= whole - {index for total in self.sides.atoms(sp.Sum) for index in total.variables}
        self.choices = {
            symbol: [
                value
                for value in _PROBABILITIES + _OTHER_NUMBERS
                if _admits(symbol, value) and (symbol not in whole or (value.is_Integer and value >= 0))
            ]
            for symbol in sorted(scalars - set(self.sizes), key=str)
        }

    def candidates(self) -> Iterator[Assignment]:
        """Yield assignments, smallest sizes first. Scalars stay in (0, 1), where they can, until the last third."""
        if not all(self.choices.values()):
            return
        growing = [[size] * len(self.sizes) for size in range(1, _LARGEST_SIZE + 1)]
        mixed = itertools.islice(itertools.product(range(1, 4), repeat=len(self.sizes)), 27)
        shapes = sorted({*map(tuple, growing), *mixed}, key=lambda sizes: (sum(sizes), sizes))
        for wide, trials in ((False, 2 * _TRIALS // 3), (True, _TRIALS // 3)):
            for sizes in shapes:
                values = dict(zip(self.sizes, map(sp.Integer, sizes), strict=True))
                if all(_admits(*pair) for pair in values.items()) and self._has_shapes(values):
                    yield from (self._drawn(values, wide) for _ in range(max(3, trials // len(shapes))))

    def _has_shapes(self, sizes: Assignment) -> bool:
        return all(size.is_Integer and size > 0 for size in (shape.xreplace(sizes) for shape in self.shapes))

    def _drawn(self, sizes: Assignment, wide: bool) -> Assignment:
        values = dict(sizes)
        for symbol, choices in self.choices.items():
            values[symbol] = self.rng.choice(choices if wide else choices[: len(_PROBABILITIES)])
        for matrix in self.matrices:
            rows, columns = (int(size.xreplace(sizes)) for size in matrix.shape)
            if isinstance(matrix, Mask):
                drawn = sp.diag(*(self.rng.randint(0, 1) for _ in range(rows)))
            else:
                drawn = sp.Matrix(rows, columns, lambda *_: self.rng.choice((-3, -2, -1, 1, 2, 3, 4)))
            symmetric = isinstance(matrix, Symmetric)
            values[matrix] = sp.ImmutableMatrix(
                drawn.upper_triangular() + drawn.upper_triangular(1).T if symmetric else drawn
            )
        return values

    def replayed(self, values: Assignment) -> Counterexample | None:
        """Return a witness if the values are possible and both sides are defined and certainly differ."""
        try:
            for mask in self.masks:
                p = evaluate(mask.p, values)
                if not (p.is_positive and (p - 1).is_nonpositive) or (p == 1 and 0 in values[mask].diagonal()):
                    return None
            lhs, rhs = (evaluate(side, values) for side in self.sides)
        except NoValueError:
            return None
        left, right = (side.flat() if is_matrix(side) else [side] for side in (lhs, rhs))
        gaps = [a - b for a, b in zip(left, right, strict=True)]
        if all(gap.is_number and gap.is_finite for gap in gaps) and any(gap.is_zero is False for gap in gaps):
            return Counterexample(values, lhs, rhs)
        return None

    def shrunk(self, witness: Counterexample) -> Counterexample:
        """Make one value after another simpler, as long as the sides still differ."""
        changes = itertools.chain(self._changes(witness.values), self._changes(witness.values))
        budget = _SHRINKS
        for symbol, change in changes:
            if budget and (value := change(witness.values[symbol])) != witness.values[symbol]:
                budget -= 1
                witness = self.replayed(witness.values | {symbol: value}) or witness
        return witness

    def _changes(self, values: Assignment) -> Iterator[tuple[sp.Basic, Callable[[sp.Expr], sp.Expr]]]:
        """Yield ways to simplify one value: runs of zeros, long ones first, then small entries and simple scalars."""
        counts = {matrix: len(values[matrix]) for matrix in self.matrices}
        for power in reversed(range(max(counts.values(), default=0).bit_length())):
            for matrix, count in counts.items():
                for start in range(0, count, 2**power):
                    yield matrix, partial(_with_entries, matrix, range(start, min(count, start + 2**power)), 0)
        for number, (matrix, count) in itertools.product((1, -1, 2), counts.items()):
            yield from ((matrix, partial(_with_entries, matrix, [at], number)) for at in range(count))
        for symbol, choices in self.choices.items():
            yield from ((symbol, partial(min, choice, key=choices.index)) for choice in choices)


def _with_entries(matrix: sp.MatrixExpr, places: Iterable[int], number: int, value: sp.ImmutableMatrix) -> sp.Expr:
    """Return the value of a matrix with the number in each of the places that holds something less simple."""
    entries = value.todok()
    for i, j in (divmod(at, value.cols) for at in places):
        entry = entries.get((i, j), 0)
        if (abs(number), -number) < (abs(entry), -entry):
            entries |= dict.fromkeys([(i, j), (j, i)] if isinstance(matrix, Symmetric) else [(i, j)], number)
    return value if entries == value.todok() else sp.ImmutableMatrix.from_dok(*value.shape, entries)


def _admits(symbol: sp.Symbol, value: sp.Expr) -> bool:
    return check_assumptions(value, symbol) is True
