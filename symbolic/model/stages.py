"""A step with an inner loop, rewritten as a run of simpler steps that draw different masks.

Written out, m inner steps are a polynomial of degree m in the masks, with exponentially many terms. As a run they are
m steps of degree one, on a state that also carries what the earlier ones have computed. No moment is taken here.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache, lru_cache

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement
from sympy.utilities.iterables import strongly_connected_components

from .matrices import Diag, subexpressions
from .scheme import State
from .tracing import TracedStep

MaskSet = frozenset[sp.MatrixSymbol]
_Formulas = tuple[State, list[tuple[MaskSet, State]]]
"""The carried columns, and for each stage its masks and the next state."""

_MOST_CARRIED = 4
"""In multiples of the state, or of 4 entries. Carrying columns as long as y would cost more than it saves."""
_POLYNOMIAL = (
    *(sp.Add, sp.Mul, sp.Sum, sp.Product, sp.Tuple, sp.MatrixSymbol, sp.MatrixBase, sp.MatrixSlice, MatrixElement),
    *(sp.Transpose, sp.Adjoint, sp.Trace, sp.Determinant, sp.HadamardProduct, sp.KroneckerProduct, sp.BlockMatrix),
    *(Diag, sp.DiagMatrix, sp.DiagonalMatrix),
)


def stages(step: TracedStep) -> list[TracedStep]:
    """Return steps with independent masks that, taken in turn, are `step`: just that one, unless a split helps.

    Their state is that of `step`, followed by carried columns that are zero before the first and after the last.
    """
    split = _split(step.updated, step.state, step.y, tuple(step.masks)) if len(step.masks) > 1 else None
    if split is None:
        return [step]
    carried, formulas = split
    state, initial = (*step.state, *carried), (*step.initial, *(sp.ZeroMatrix(*part.shape) for part in carried))
    laws = [{mask: law for mask, law in step.masks.items() if mask in own} for own, _ in formulas]
    return [
        TracedStep(step.X, step.y, step.alpha, step.beta0, state, masks, initial, updated)
        for masks, (_, updated) in zip(laws, formulas, strict=True)
    ]


def needs_outcomes(step: TracedStep) -> bool:
    """Return whether a step may be affine in its state, but inverts a mask or takes a function of one."""
    return _needs_outcomes(step.updated, step.state, tuple(step.masks))


@lru_cache(maxsize=1024)
def _needs_outcomes(updated: State, state: State, masks: tuple[sp.MatrixSymbol, ...]) -> bool:
    functions = [part for part in subexpressions(updated) if part.args and not _is_polynomial(part)]
    inside = subexpressions(functions)
    return inside.isdisjoint(state) and not inside.isdisjoint(masks)


def _is_polynomial(node: sp.Basic) -> bool:
    if isinstance(node, sp.Pow | sp.MatPow | sp.HadamardPower):
        return bool(node.exp.is_Integer and node.exp >= 0)
    return isinstance(node, _POLYNOMIAL)


@lru_cache(maxsize=1024)
def _split(updated: State, state: State, y: sp.MatrixSymbol, masks: tuple[sp.MatrixSymbol, ...]) -> _Formulas | None:
    splitter = _Splitter(state, y, masks)
    groups, is_nested = splitter.groups(updated)
    if len(groups) < 2 or not (is_nested or _needs_outcomes(updated, state, masks)):
        return None
    assignments = []
    for group in groups[:-1]:
        assigned, updated = splitter.computed(updated, group)
        assignments.append(assigned)
    carried = tuple(dict.fromkeys(symbol for assigned in assignments for symbol in assigned))
    if sum(part.rows for part in carried) > _MOST_CARRIED * max(4, sum(part.rows for part in state)):
        return None
    return carried, [
        (group, (*first, *(assigned.get(part, sp.ZeroMatrix(*part.shape)) for part in carried)))
        for group, first, assigned in zip(
            groups, [*[state] * len(assignments), updated], [*assignments, {}], strict=True
        )
    ]


class _Splitter:
    """Reads a column as sums of matrices times columns, which it is linear in. Any other column is a leaf."""

    def __init__(self, state: State, y: sp.MatrixSymbol, masks: tuple[sp.MatrixSymbol, ...]) -> None:
        self._masks, self._inputs, self._carried = masks, {*state, y}, set[sp.MatrixSymbol]()
        self._symbols: Callable[[sp.Basic], MaskSet] = cache(self._symbols_in)

    def _symbols_in(self, node: sp.Basic) -> MaskSet:
        if isinstance(node, sp.MatrixSymbol):
            return frozenset([node])
        return frozenset().union(*map(self._symbols, node.args))

    def _masks_in(self, nodes: Iterable[sp.Basic]) -> MaskSet:
        return frozenset().union(*map(self._symbols, nodes)).intersection(self._masks)

    def _linear_places(self, node: sp.MatrixExpr) -> list[int]:
        """Return the places of the columns among a node's arguments that it is a linear function of."""
        if isinstance(node, sp.MatAdd):
            return list(range(len(node.args)))
        if not isinstance(node, sp.MatMul | sp.HadamardProduct):
            return []
        varying = [i for i, part in enumerate(node.args) if self._symbols(part) & (self._inputs | self._carried)]
        last = len(node.args) - 1
        place = varying[0] if varying and isinstance(node, sp.HadamardProduct) else last
        return [place] if set(varying) <= {place} and node.args[place].is_Matrix else []

    def _own_masks(self, node: sp.MatrixExpr) -> MaskSet:
        """Return the masks of a leaf, or those of the matrices that a node multiplies its columns by."""
        places = self._linear_places(node)
        return self._masks_in([part for i, part in enumerate(node.args) if i not in places] if places else [node])

    def groups(self, columns: State) -> tuple[list[MaskSet], bool]:
        """Return the masks in groups that need only earlier groups, and whether any does need another."""
        needs: dict[sp.MatrixSymbol, MaskSet] = {}
        seen, waiting = set(), list(columns)
        while waiting:
            if (node := waiting.pop()) not in seen:
                seen.add(node)
                waiting += [node.args[place] for place in self._linear_places(node)]
                for mask in self._own_masks(node):
                    needs[mask] = needs.get(mask, frozenset()) | self._masks_in([node])
        used = [mask for mask in self._masks if mask in needs]
        edges = [(mask, other) for mask in used for other in used if other in needs[mask]]
        groups = [frozenset(group) for group in strongly_connected_components((used, edges))]
        return groups, any(not needs[mask] <= group for group in groups for mask in group)

    def computed(self, columns: State, group: MaskSet) -> tuple[dict[sp.MatrixSymbol, sp.MatrixExpr], State]:
        """Return what to carry once `group` is drawn, by the symbol that carries it, and the columns in those."""
        carriers: dict[sp.MatrixExpr, sp.MatrixSymbol] = {}

        def carrier(value: sp.MatrixExpr) -> sp.MatrixSymbol:
            number = sum(other.rows == value.rows for other in carriers)
            return carriers.setdefault(value, sp.MatrixSymbol(f"carried_{value.rows}_{number}", value.rows, 1))

        # The state is never folded into a carried sum, where it would drown the small steps.
        def is_ready(node: sp.MatrixExpr) -> bool:
            if own := self._own_masks(node):
                return own <= group
            if isinstance(node, sp.MatMul) and not any(part.is_Matrix for part in node.args[:-1]):
                return bool(self._linear_places(node)) and is_ready(node.args[-1])
            return all(map(is_ready, node.args)) if isinstance(node, sp.MatAdd) else node in self._carried

        @cache
        def rewritten(node: sp.MatrixExpr) -> sp.MatrixExpr:
            if is_ready(node):
                return carrier(node)
            if isinstance(node, sp.MatAdd) and len(ready := list(filter(is_ready, node.args))) > 1:
                others = [rewritten(part) for part in node.args if part not in ready]
                return sp.MatAdd(carrier(sp.MatAdd(*sp.ordered(ready))), *others)
            places = self._linear_places(node)
            parts = tuple(rewritten(part) if i in places else part for i, part in enumerate(node.args))
            return node if parts == node.args else node.func(*parts)

        remaining = tuple(map(rewritten, columns))
        self._carried.update(carriers.values())
        return {symbol: value for value, symbol in carriers.items()}, remaining
