"""Whether two expressions are equal at every size."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import sympy as sp

from symbolic.model import InputError, LimitError, Mask

from .evaluation import NoValueError, evaluate
from .explicit import by_mask_entries
from .expressions import is_matrix, read_expressions, shape_of, sizes_in
from .normal_form.normalising import Normaliser
from .printing.notation import latex, text
from .printing.writing import write
from .witnesses import Counterexample, find_witness

_MAX_EXPLICIT_ENTRIES = 400
_MAX_EXPLICIT_INVERSE = 3


@dataclass(frozen=True)
class IdentityCheck:
    """The verdict on an identity. It is true only if the identity is proved."""

    status: Literal["proved", "refuted", "undecided"]
    difference: sp.Expr
    """The left side minus the right side, in normal form."""
    witness: Counterexample | None = None
    every_size: bool = True
    """Whether a size is a symbol, so that a proof covers all sizes and not just the given ones."""

    def __bool__(self) -> bool:
        return self.status == "proved"

    def __repr__(self) -> str:
        if self:
            return "proved for every size" if self.every_size else "proved"
        evidence = self.witness or "the normal forms differ, but the search found no values that tell the sides apart"
        return f"{self.status}: {evidence}\ndifference: {text(self.difference)}"

    def _repr_latex_(self) -> str:
        if self:
            return rf"$\text{{{self!r}}}$"
        values = self.witness.values.items() if self.witness else ()
        at = "".join(rf",\quad {latex(symbol)} = {latex(value)}" for symbol, value in values)
        return rf"$\text{{{self.status}; difference }} {latex(self.difference)}{at}$"


def same(lhs: object, rhs: object, *, seed: int = 0) -> IdentityCheck:
    """Decide whether two matrices or scalars are equal wherever both are defined, for every draw of their masks.

    Equal normal forms prove it. Only exact values at which the sides differ refute it. A 1-by-1 matrix is compared as
    a scalar, and 0 stands for a zero matrix of any shape.

    >>> n = sp.Symbol("n", positive=True)
    >>> A, B = sp.MatrixSymbol("A", n, n), sp.MatrixSymbol("B", n, n)
    >>> same(sp.Trace(A * B), sp.Trace(B * A))
    proved for every size
    >>> same(A * B, B * A).status
    'refuted'
    """
    left, right = _of_one_shape(*read_expressions(lhs, rhs))
    every_size = not all(size.is_Integer for size in sizes_in(left, right))
    difference, vanishes = _difference(left, right)
    if not vanishes:
        if witness := find_witness(left, right, seed):
            explicit = None if every_size or not _has_entries(left, right) else _explicit_difference(left, right)
            return IdentityCheck("refuted", difference if explicit is None else explicit, witness, every_size)
        if every_size or not _is_zero(_explicit_difference(left, right)):
            return IdentityCheck("undecided", difference, None, every_size)
    return IdentityCheck("proved", sp.ZeroMatrix(*left.shape) if is_matrix(left) else sp.S.Zero, None, every_size)


def _of_one_shape(left: sp.Expr, right: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    if is_matrix(left) and right == 0:
        right = sp.ZeroMatrix(*left.shape)
    if is_matrix(right) and left == 0:
        left = sp.ZeroMatrix(*right.shape)
    if shape_of(left) != shape_of(right):
        raise InputError(f"The sides have the shapes {shape_of(left)} and {shape_of(right)}. They must match.")
    if is_matrix(left) != is_matrix(right):
        left, right = (sp.Trace(side) if is_matrix(side) else side for side in (left, right))
    return left, right


def _difference(left: sp.Expr, right: sp.Expr) -> tuple[sp.Expr, bool]:
    """Return the difference in normal form, and whether that shows it to be zero."""
    blocks = [side.blocks for side in (left, right) if isinstance(side, sp.BlockMatrix)]
    if len(blocks) == 2 and (left.rowblocksizes, left.colblocksizes) == (right.rowblocksizes, right.colblocksizes):
        rows = [list(map(_difference, a, b)) for a, b in zip(blocks[0].tolist(), blocks[1].tolist(), strict=True)]
        return sp.BlockMatrix([[block for block, _ in row] for row in rows]), all(z for row in rows for _, z in row)
    normaliser = Normaliser(left, right)
    form = normaliser.cancelled(normaliser.read(left) - normaliser.read(right))
    return write(form, left), normaliser.vanishes(form, shape_of(left))


def _has_entries(*sides: sp.Expr) -> bool:
    return bool(sp.Tuple(*sides).atoms(sp.MatrixBase))


def _explicit_difference(left: sp.Expr, right: sp.Expr) -> sp.Expr | None:
    """Return the difference at a concrete size entry by entry, or None if that is out of reach."""
    symbols = sp.Tuple(left, right).atoms(sp.MatrixSymbol)
    if sum(symbol.rows * symbol.cols for symbol in symbols) > _MAX_EXPLICIT_ENTRIES:
        return None
    sides = sp.Tuple(left, right)
    solved = [power.base for power in sides.atoms(sp.MatPow) if not (power.exp.is_Integer and power.exp >= 0)]
    solved += [determinant.arg for determinant in sides.atoms(sp.Determinant)]
    if any(matrix.rows > _MAX_EXPLICIT_INVERSE and (matrix.free_symbols or matrix.has(Mask)) for matrix in solved):
        return None
    try:
        return _expanded(evaluate(left, {}) - evaluate(right, {}))
    except (NoValueError, LimitError):
        return None


def _expanded(explicit: sp.Expr) -> sp.Expr:
    """Expand, with each power of a mask's entry reduced to the entry."""
    return by_mask_entries(explicit, {}, lambda mask, powers: sp.Mul(*(mask[place] for place in powers)))


def _is_zero(difference: sp.Expr | None) -> bool:
    if difference is None:
        return False
    entries = difference.flat() if is_matrix(difference) else [difference]
    return all(entry == 0 or _expanded(sp.numer(sp.together(entry))) == 0 for entry in entries)
