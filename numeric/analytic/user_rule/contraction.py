"""The value of a term, by contracting its factors in a good order."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from numeric.analytic.linalg.arithmetic import Arithmetic
from numeric.analytic.linalg.arrays import Array, Scalar
from symbolic.model import Numbers, TracedStep

from .averaging import Statistic
from .networks import Expander, IndexedProduct, Ones, Selection

Operand = tuple[Array, tuple[int, ...]]

_LEAST_WORK_FOR_A_PATH = 200


class FactorValues:
    """What the factors stand for at one step size. `given` holds X and whatever else is known by name."""

    def __init__(
        self, arithmetic: Arithmetic, step: TracedStep, expand: Expander, given: dict[Hashable, Array], alpha: Scalar
    ) -> None:
        self._arithmetic, self._step, self._expand, self._alpha = arithmetic, step, expand, alpha
        self._lasting, self._arrays = given, dict[Hashable, Array]()

    def operands(self, term: IndexedProduct, without: Sequence[int] = ()) -> list[Operand]:
        """Return the arrays of a term, leaving out the factors at some places; those with equal indices are merged."""
        merged: dict[tuple[int, ...], Array] = {}
        for place, (atom, at) in enumerate(term.factors):
            if place not in without:
                merged[at] = merged[at] * self._array(atom) if at in merged else self._array(atom)
        for at in sorted(merged, key=len):
            if len(at) == 1 and (host := next((other for other in merged if len(other) > 1 and at[0] in other), None)):
                merged[host] = merged[host] * merged.pop(at).reshape(-1, *[1] * (len(host) - 1 - host.index(at[0])))
        return [(array, at) for at, array in merged.items()]

    def coefficient(self, value: sp.Expr) -> Scalar:
        """Return a formula in alpha."""
        if not value.has(self._step.alpha):
            return self._arithmetic.number(value, "A number in the step")
        if value == self._step.alpha:
            return self._alpha
        if isinstance(value, sp.Add | sp.Mul):
            parts = np.array([self.coefficient(part) for part in value.args])
            return parts.sum() if value.is_Add else parts.prod()
        exact = sp.Rational(*self._alpha.as_integer_ratio())
        return self._arithmetic.number(value.xreplace({self._step.alpha: exact}), "A number in the step")

    def _array(self, atom: Any) -> Array:
        store = self._arrays if isinstance(atom, sp.Basic) and atom.has(self._step.alpha) else self._lasting
        if atom not in store:
            store[atom] = self._evaluate(atom)
        return store[atom]

    def _evaluate(self, atom: Any) -> Array:
        arithmetic = self._arithmetic
        if isinstance(atom, Ones):
            return arithmetic.cast(np.ones(atom.size))
        if isinstance(atom, Selection):
            return arithmetic.cast(np.array(atom.chosen)[:, None] == np.arange(atom.size))
        if isinstance(atom, Statistic):
            return atom.value(self._step.masks[atom.mask], arithmetic)
        if isinstance(atom, sp.MatrixBase):
            if atom.has(self._step.alpha):
                return np.array([self.coefficient(entry) for entry in atom]).reshape(atom.shape)
            return arithmetic.array(Numbers(atom, "A matrix in the step", 2))
        base: Array = sum(self.contract(term, self.operands(term), term.free) for term in self._expand(atom.base))
        if isinstance(atom, sp.MatPow):
            return arithmetic.solve(base, arithmetic.eye(len(base)))
        power = np.prod([arithmetic.sqrt(base)] * int(abs(2 * atom.exp)), axis=0)
        return np.asarray(power if atom.exp > 0 else 1 / power)

    def contract(self, term: IndexedProduct, operands: Sequence[Operand], free: Sequence[int]) -> Array:
        """Return the coefficient of the term times the sum over all indices but `free`, of which two may be one."""
        distinct = tuple(dict.fromkeys(free))
        path = _path(tuple((np.shape(array), at) for array, at in operands), distinct)
        flat = [part for array, at in operands for part in (np.asarray(array), list(at))]
        value = np.einsum(*flat, list(distinct), optimize=path) * self.coefficient(term.coefficient)
        if len(distinct) == len(free):
            return value
        full = self._arithmetic.zeros(*(value.shape[distinct.index(index)] for index in free))
        np.einsum(full, list(free), list(distinct))[...] = value
        return full


@lru_cache(maxsize=4096)
def _path(shapes: tuple[tuple[tuple[int, ...], tuple[int, ...]], ...], free: tuple[int, ...]) -> Any:
    """Return the order of the contraction, or False if one loop over all indices is quicker than following any."""
    sizes = {index: size for shape, at in shapes for index, size in zip(at, shape, strict=True)}
    if math.prod(sizes.values()) * len(shapes) < _LEAST_WORK_FOR_A_PATH:
        return False
    flat: list[Any] = [part for shape, at in shapes for part in (np.broadcast_to(0.0, shape), list(at))]
    return np.einsum_path(*flat, list(free), optimize=("greedy", 2**62))[0]
