"""SymPy matrix expressions, translated once into a list of NumPy operations on batches of runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial, reduce
from itertools import pairwise
from operator import itemgetter

import numpy as np
import sympy as sp
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from symbolic.model import Diag, Floats, PseudoInverse, as_float

from . import batched
from .formulas import cannot_evaluate, scalar_function
from .tape import Operation, Tape

Nodes = tuple[sp.Basic, ...]


@dataclass(frozen=True)
class _Slot:
    """Where a value is kept while the program runs, and whether it is held as a diagonal."""

    index: int
    diagonal: bool = False


class Program:
    """SymPy expressions as a tape of array operations, in the layout of `batched`. Shared parts are computed once.

    The tape's inputs are `fixed`, which keep their values from step to step, and then `changing`. Those in `diagonal`
    are given as their diagonals; the outputs are always full matrices.
    """

    def __init__(self, fixed: Nodes, changing: Nodes, diagonal: Nodes, outputs: Nodes) -> None:
        inputs, self._changing = (*fixed, *changing), changing
        self._slots = {symbol: _Slot(index, symbol in diagonal) for index, symbol in enumerate(inputs)}
        self._inputs_in: dict[sp.Basic, frozenset[sp.Basic]] = {symbol: frozenset([symbol]) for symbol in inputs}
        self.tape = Tape(len(inputs))
        for output in outputs:
            self.tape.add_output(self._full(self._slot(output)).index)

    def largest_among(self, varying: Sequence[sp.Basic]) -> int:
        """Return the most numbers that a value holds for each run, if these inputs differ from run to run."""
        held = [(node, slot) for node, slot in self._slots.items() if isinstance(node, sp.MatrixExpr)]
        sizes = [node.rows * (1 if slot.diagonal else node.cols) for node, slot in held if self._uses(node, varying)]
        return int(max(sizes, default=1))

    def _uses(self, node: sp.Basic, inputs: Sequence[sp.Basic]) -> bool:
        return not self._inputs_of(node).isdisjoint(inputs)

    def _inputs_of(self, node: sp.Basic) -> frozenset[sp.Basic]:
        # SymPy's `has` would visit a shared part once for each use, which doubles with every step of an inner loop.
        if node not in self._inputs_in:
            self._inputs_in[node] = frozenset[sp.Basic]().union(*map(self._inputs_of, node.args))
        return self._inputs_in[node]

    def _apply(self, function: Operation, *arguments: _Slot, diagonal: bool = False) -> _Slot:
        return _Slot(self.tape.append(function, [argument.index for argument in arguments]), diagonal)

    def _full(self, slot: _Slot) -> _Slot:
        return self._apply(batched.diagonal_matrix, slot) if slot.diagonal else slot

    def _diagonal(self, slot: _Slot) -> _Slot:
        return slot if slot.diagonal else self._apply(batched.diagonal, slot, diagonal=True)

    def _slot(self, node: sp.Basic) -> _Slot:
        if node not in self._slots:
            is_matrix = isinstance(node, sp.MatrixExpr)
            self._slots[node] = self._matrix(node) if is_matrix else self._scalar(node)
        return self._slots[node]

    def _matrix(self, node: sp.MatrixExpr) -> _Slot:
        match node:
            case sp.Identity():
                return self._apply(partial(np.ones, (int(node.rows), 1, 1)), diagonal=True)
            case sp.ZeroMatrix() | sp.OneMatrix():
                return self._apply(partial(np.full, (*map(int, node.shape), 1), float(node[0, 0])))
            case sp.MatrixBase():
                return self._explicit(node)
            case sp.Transpose() | sp.Adjoint():
                slot = self._slot(node.arg)
                return slot if slot.diagonal else self._apply(batched.transpose, slot)
            case Diag() | sp.DiagonalMatrix():
                return self._diagonal(self._slot(node.arg))
            case sp.DiagMatrix():
                column = node.args[0] if node.args[0].cols == 1 else sp.Transpose(node.args[0])
                return _Slot(self._slot(column).index, diagonal=True)
            case sp.MatAdd():
                return self._sum(node.args)
            case sp.MatMul():
                return self._product(node)
            case sp.HadamardProduct():
                return self._hadamard(node.args)
            case sp.MatPow() if node.exp.is_Integer:
                return self._power(node.base, int(node.exp))
            case PseudoInverse():
                slot = self._slot(node.arg)
                inverse = batched.reciprocal_or_zero if slot.diagonal else batched.pseudo_inverse
                return self._apply(inverse, slot, diagonal=slot.diagonal)
            case sp.HadamardPower():
                return self._apply(np.power, *self._full_slots(node.args))
            case ElementwiseApplyFunction():
                [entry] = node.function.variables
                spread = partial(_spread, shape=tuple(map(int, node.shape)))
                return self._formulas([node.function.expr], {entry: self._full(self._slot(node.expr))}, spread)
            case sp.KroneckerProduct():
                return reduce(partial(self._apply, batched.kronecker), self._full_slots(node.args))
            case sp.MatrixSlice():
                part = tuple(slice(*map(int, bounds)) for bounds in (node.rowslice, node.colslice))
                return self._apply(itemgetter(part), self._full(self._slot(node.parent)))
            case sp.BlockMatrix():
                join_row = partial(self._apply, partial(batched.join, axis=1))
                rows = [join_row(*self._full_slots(row)) for row in node.blocks.tolist()]
                return self._apply(partial(batched.join, axis=0), *rows)
        raise cannot_evaluate(node)

    def _full_slots(self, nodes: Sequence[sp.Basic]) -> list[_Slot]:
        return [self._full(self._slot(node)) for node in nodes]

    def _explicit(self, matrix: sp.MatrixBase) -> _Slot:
        entries = matrix.flat()
        if all(entry.is_Number for entry in entries):
            floats = np.array([as_float(entry, "An entry") for entry in entries])
            return self._apply(partial(floats.reshape, *matrix.shape, 1))
        return self._formulas(entries, {}, partial(batched.assemble, shape=matrix.shape))

    def _sum(self, terms: Sequence[sp.MatrixExpr]) -> _Slot:
        first, *others = sorted(terms, key=_is_negated)
        total = self._slot(first)
        for term in others:
            if _is_negated(term):
                total = self._entrywise(np.subtract, total, self._slot(_without_sign(term)))
            else:
                total = self._entrywise(np.add, total, self._slot(term))
        return total

    def _entrywise(self, function: np.ufunc, left: _Slot, right: _Slot) -> _Slot:
        if left.diagonal and right.diagonal:
            return self._apply(function, left, right, diagonal=True)
        return self._apply(function, self._full(left), self._full(right))

    def _hadamard(self, factors: Sequence[sp.MatrixExpr]) -> _Slot:
        if all(isinstance(factor, sp.Transpose) for factor in factors):
            # SymPy pushes a transpose into the factors, which hides that the product is already known.
            return self._slot(sp.Transpose(sp.HadamardProduct(*(factor.arg for factor in factors))))
        slots = [self._slot(factor) for factor in factors]
        if any(slot.diagonal for slot in slots):
            slots = [self._diagonal(slot) for slot in slots]
        return reduce(partial(self._entrywise, np.multiply), slots)

    def _product(self, node: sp.MatMul) -> _Slot:
        scalar, factors = node.as_coeff_matrices()
        for place, (left, right) in enumerate(pairwise(factors)):
            if (
                len(factors) > 2
                and left.cols > max(left.rows, right.cols)
                and not self._uses(sp.Tuple(left, right), self._changing)
            ):
                # X^T X is smaller than its factors, and is formed only once.
                factors[place : place + 2] = [sp.MatMul(left, right)]
                return self._product(sp.MatMul(scalar, *factors))
        # Starting at a narrowest place makes every partial product narrow: X^T W X beta never forms a matrix.
        widths = [factors[0].rows, *(factor.cols for factor in factors)]
        cut = min(reversed(range(len(widths))), key=widths.__getitem__)
        slots = [self._slot(factor) for factor in factors]
        halves = [reduce(lambda right, left: self._times(left, right), reversed(slots[:cut]))] if cut else []
        halves += [reduce(self._times, slots[cut:])] if slots[cut:] else []
        product = reduce(self._times, halves)
        if scalar == 1:
            return product
        return self._apply(np.multiply, self._slot(scalar), product, diagonal=product.diagonal)

    def _times(self, left: _Slot, right: _Slot) -> _Slot:
        if left.diagonal:
            return self._apply(np.multiply, left, right, diagonal=right.diagonal)
        if right.diagonal:
            return self._apply(np.multiply, left, self._apply(batched.transpose, right))
        return self._apply(batched.product, left, right)

    def _power(self, base: sp.MatrixExpr, exponent: int) -> _Slot:
        if exponent == 0:
            return self._slot(sp.Identity(base.rows))
        slot = self._slot(base)
        if exponent < 0:
            slot = self._apply(batched.reciprocal if slot.diagonal else batched.inverse, slot, diagonal=slot.diagonal)
        if abs(exponent) == 1:
            return slot
        raised = np.power if slot.diagonal else batched.power
        return self._apply(lambda value: raised(value, abs(exponent)), slot, diagonal=slot.diagonal)

    def _scalar(self, node: sp.Basic) -> _Slot:
        match node:
            case MatrixElement() if node.i.is_Integer and node.j.is_Integer:
                parent, i, j = self._slot(node.parent), int(node.i), int(node.j)
                if parent.diagonal and i != j:
                    return self._slot(sp.S.Zero)
                return self._apply(itemgetter((None, None, i, 0 if parent.diagonal else j)), parent)
            case sp.Trace():
                return self._apply(partial(np.sum, axis=0, keepdims=True), self._diagonal(self._slot(node.arg)))
            case sp.Determinant():
                return self._apply(batched.determinant, self._full(self._slot(node.arg)))
            case sp.Number():
                return self._apply(partial(np.full, (1, 1, 1), as_float(node, "A coefficient")))
            case sp.Symbol() | MatrixElement():
                raise cannot_evaluate(node)
            case sp.Add() | sp.Mul() if not node.is_number:
                function = np.add if node.is_Add else np.multiply
                return reduce(partial(self._apply, function), map(self._slot, node.args))
        return self._formulas([node], {}, partial(batched.assemble, shape=(1, 1)))

    def _formulas(
        self, formulas: Sequence[sp.Expr], bound: dict[sp.Basic, _Slot], to_matrix: Callable[[list[Floats]], Floats]
    ) -> _Slot:
        """Return the matrix of the values of scalar formulas, whose leaves are inputs or are taken from matrices."""
        function, leaves = scalar_function(formulas)
        slots = [bound.get(leaf) or self._slot(leaf) for leaf in leaves]
        return self._apply(lambda *values: to_matrix(function(*values)), *slots)


@lru_cache(maxsize=256)
def translate(fixed: Nodes, changing: Nodes, diagonal: Nodes, outputs: Nodes) -> Program:
    """Return the program of these expressions. A program cannot be pickled, so each process makes its own."""
    return Program(fixed, changing, diagonal, outputs)


def _is_negated(term: sp.MatrixExpr) -> bool:
    return isinstance(term, sp.MatMul) and term.args[0] == -1


def _without_sign(term: sp.MatMul) -> sp.MatrixExpr:
    return term.args[1] if len(term.args) == 2 else sp.MatMul(*term.args[1:])


def _spread(values: list[Floats], shape: tuple[int, ...]) -> Floats:
    value = np.asarray(values[0], dtype=np.float64)
    return np.broadcast_to(value, (*shape, value.shape[2] if value.ndim else 1))
