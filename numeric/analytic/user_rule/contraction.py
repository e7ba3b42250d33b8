"""The value of a term, by contracting its factors in a good order."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import sympy as sp

from numeric.analytic.linalg.arithmetic import Arithmetic
from numeric.analytic.linalg.arrays import Array, Scalar
from numeric.analytic.linalg.design import ROUNDING, Design
from symbolic.model import InputError, Numbers, Problem, PseudoInverse
from symbolic.model.errors import singular_error

from .averaging import Statistic
from .exact_values import exact_values
from .networks import IndexedProduct, Ones, Selection
from .pseudo_inverse import BITS_FOR_RANK, pseudo_inverses
from .step_terms import DRAW, Deviation, Probabilities, StepTerms, check_outcome_entries

Operand = tuple[Array, tuple[int, ...]]

_LEAST_WORK_FOR_A_PATH = 200


@dataclass(frozen=True)
class StepData:
    """One problem in one arithmetic, with the values of the symbols for probabilities in its step's terms."""

    arithmetic: Arithmetic
    design: Design
    problem: Problem
    probabilities: Probabilities


class FactorValues:
    """The arrays that the factors of a step's terms stand for, at one step size.

    `known` holds X and whatever else does not depend on the step size, and gains what is computed here. In a step that
    is a sum over the draws of its masks, every factor that holds a mask has one more index, DRAW.
    """

    def __init__(self, data: StepData, terms: StepTerms, known: dict[Hashable, Array], alpha: Scalar) -> None:
        self._data, self._arithmetic, self._terms, self._step = data, data.arithmetic, terms, terms.step
        self._alpha, self._known = alpha, known
        self._coefficients: dict[sp.Expr, Scalar] = {}
        self.at_this_alpha: dict[Hashable, Array] = {}

    def operands(self, term: IndexedProduct, without: Sequence[int] = ()) -> list[Operand]:
        """Return the arrays of a term, leaving out the factors at some places; those with equal indices are merged."""
        merged: dict[tuple[int, ...], Array] = {}
        for place, (atom, at) in enumerate(term.factors):
            if place not in without:
                if self._is_drawn(atom):
                    at = (DRAW, *(at[:1] if atom in self._step.diagonal_masks else at))
                merged[at] = merged[at] * self._array(atom) if at in merged else self._array(atom)
        for at in sorted(merged, key=len):
            if len(at) == 1 and (host := next((other for other in merged if len(other) > 1 and at[0] in other), None)):
                merged[host] = merged[host] * merged.pop(at).reshape(-1, *[1] * (len(host) - 1 - host.index(at[0])))
        return [(array, at) for at, array in merged.items()]

    def coefficient(self, value: sp.Expr) -> Scalar:
        """Return the value of a formula in alpha and the probabilities."""
        if value not in self._coefficients:
            self._coefficients[value] = self._in_alpha(value.xreplace(self._data.probabilities))
        return self._coefficients[value]

    def _in_alpha(self, value: sp.Expr) -> Scalar:
        if not value.has(self._step.alpha):
            return self._arithmetic.number(value, "A number in the step")
        if value == self._step.alpha:
            return self._alpha
        if isinstance(value, sp.Add | sp.Mul):
            parts = np.array([self._in_alpha(part) for part in value.args])
            return parts.sum() if value.is_Add else parts.prod()
        exact = sp.Rational(*self._alpha.as_integer_ratio())
        return self._arithmetic.number(value.xreplace({self._step.alpha: exact}), "A number in the step")

    def _is_drawn(self, atom: Hashable) -> bool:
        return bool(self._terms.outcomes) and isinstance(atom, sp.Basic) and atom.has(*self._step.masks)

    def _array(self, atom: Hashable) -> Array:
        varies = isinstance(atom, Deviation) or (isinstance(atom, sp.Basic) and atom.has(self._step.alpha))
        store = self.at_this_alpha if varies else self._known
        if atom not in store:
            store[atom] = self._evaluate(atom)
        return store[atom]

    def _evaluate(self, atom: Hashable) -> Array:
        arithmetic = self._arithmetic
        if isinstance(atom, Ones):
            return arithmetic.cast(np.ones(atom.size))
        if isinstance(atom, Selection):
            return arithmetic.cast(np.array(atom.chosen)[:, None] == np.arange(atom.size))
        if isinstance(atom, Statistic):
            return atom.value(self._step.masks[atom.mask], arithmetic)
        assert isinstance(atom, sp.Basic)
        if atom in self._step.masks:
            return self._terms.outcomes_of(atom, arithmetic)
        if isinstance(atom, sp.MatrixBase):
            if atom.has(self._step.alpha):
                return np.array([self.coefficient(entry) for entry in atom]).reshape(atom.shape)
            return arithmetic.array(Numbers(atom, "A matrix in the step", 2))
        stack = self._function(atom)
        return stack if self._is_drawn(atom) else stack[0]

    def _function(self, atom: sp.Basic) -> Array:
        """Return an inverse, a root or another function, for each draw if it holds a mask, else in a stack of one."""
        if isinstance(atom, PseudoInverse | sp.Inverse):
            return self._inverted(atom)
        if isinstance(atom, sp.Pow | sp.HadamardPower) and (2 * atom.exp).is_Integer:
            base = self._stack(atom.base)
            if atom.exp < 0 and (base == 0).any():
                raise singular_error(atom.base)
            if not atom.exp.is_Integer and (base < 0).any():
                raise InputError(f"The update rule takes the root of {atom.base}, which is negative on this design.")
            root = base if atom.exp.is_Integer else self._arithmetic.sqrt(base)
            power = np.prod([root] * abs(atom.exp.p), axis=0)
            return power if atom.exp > 0 else 1 / power
        alpha = sp.Rational(*self._alpha.as_integer_ratio()) if atom.has(self._step.alpha) else None
        values = exact_values(atom, self._terms, self._data.problem, alpha)
        return self._arithmetic.array(values).reshape(-1, *map(int, getattr(atom, "shape", ())))

    def _stack(self, expression: sp.Expr) -> Array:
        count = len(self._terms.outcomes) if self._is_drawn(expression) else 1
        shape = tuple(map(int, getattr(expression, "shape", ())))
        check_outcome_entries(count * math.prod(shape))
        stack, each = self._arithmetic.zeros(count, *shape), (self._arithmetic.cast(np.ones(count)), (DRAW,))
        for term in self._terms.expand(expression):
            stack += self.contract(term, [*self.operands(term), each], (DRAW, *term.free))
        return stack

    def _inverted(self, atom: PseudoInverse | sp.Inverse) -> Array:
        stack, terms = self._stack(atom.arg), self._terms.expand(atom.arg)
        filled = stack != 0
        most_rank = np.minimum(filled.any(axis=1).sum(axis=1), filled.any(axis=2).sum(axis=1))
        for factor in atom.arg.as_coeff_matrices()[1] if isinstance(atom.arg, sp.MatMul) else ():
            is_mask = factor in self._step.diagonal_masks
            most_rank = np.minimum(
                most_rank, (self._array(factor) != 0).sum(axis=1) if is_mask else int(min(factor.shape))
            )
        # Rounding in X can break a dependence only if every term holds X, and is squared along with X.
        degrees = [sum(part == self._step.X for part, _ in term.factors) for term in terms]
        is_inverse = isinstance(atom, sp.Inverse)
        rounding = ROUNDING ** max(degrees) if self._data.design.is_rounded and min(degrees, default=0) else 0
        inverses, ranks = pseudo_inverses(self._arithmetic, stack, most_rank, 0 if is_inverse else rounding)
        if is_inverse and ranks.min() < atom.rows:
            if most_rank.min() == atom.rows and self._arithmetic.bits < BITS_FOR_RANK:
                raise FloatingPointError("a doubtful rank")
            raise singular_error(atom.arg)
        return inverses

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
def _path(
    shapes: tuple[tuple[tuple[int, ...], tuple[int, ...]], ...], free: tuple[int, ...]
) -> Sequence[object] | bool:
    """Return the order of the contraction, or False if one loop over all indices is quicker than following any."""
    sizes = {index: size for shape, at in shapes for index, size in zip(at, shape, strict=True)}
    if math.prod(sizes.values()) * len(shapes) < _LEAST_WORK_FOR_A_PATH:
        return False
    flat: list[Array] = [part for shape, at in shapes for part in (np.broadcast_to(0.0, shape), list(at))]
    return np.einsum_path(*flat, list(free), optimize=("greedy", 2**62))[0]
