"""Explicit matrices: networks contracted on their entries, and polynomials in the entries of masks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray
from sympy.matrices.expressions.matexpr import MatrixElement

from symbolic.model import Law, Mask

from .evaluation import Assignment, evaluate
from .expressions import is_matrix, shape_of
from .normal_form.forms import Form
from .normal_form.networks import COLUMN, DELTA, ROW, Atom, Factor, components
from .polynomials import Monomial, Polynomial, PolynomialConverter

Moment = Callable[[sp.MatrixExpr, Mapping[tuple[int, int], int]], sp.Expr]


def contracted(form: Form, like: sp.Expr, values: Assignment) -> sp.Expr:
    """Return a form of concrete size entry by entry, expanded. `values` holds the explicit matrices."""
    ring, (rows, columns) = PolynomialConverter(), map(int, shape_of(like))
    arrays: dict[Atom, NDArray[Any]] = {}
    for atom in {atom for network, _ in form for atom, _ in network} - {DELTA}:
        matrix = evaluate(atom.matrix, values)
        entries = matrix.diagonal().flat() if atom.diagonal else matrix.flat()
        numbers = [ring.element(entry) for entry in entries]
        arrays[atom] = np.array(numbers, dtype=object).reshape([int(size) for size in atom.sizes])
    result = np.zeros((rows, columns), dtype=object)
    for network, weight in form:
        term = np.full((1, 1), ring.element(evaluate(weight, values)), dtype=object)
        for part in components(factor for factor in network if factor[0] != DELTA):
            term = term * _contraction(part, arrays)
        if any(atom == DELTA for atom, _ in network):
            result[np.diag_indices(rows)] += term[:, 0]
        else:
            result += term
    return _shaped(ring.write(list(result.flat)), like)


def _contraction(factors: list[Factor], arrays: dict[Atom, NDArray[Any]]) -> NDArray[Any]:
    """Return a connected network as a matrix, with length 1 along each axis that it does not depend on."""
    sizes = {label: size for atom, labels in factors for label, size in zip(labels, arrays[atom].shape, strict=True)}
    axes = {label: number for number, label in enumerate(sizes)}
    operands = [part for atom, labels in factors for part in (arrays[atom], [axes[label] for label in labels])]
    own = [axes[label] for label in (ROW, COLUMN) if label in axes]
    entries = np.einsum(*operands, own, optimize=("greedy", max(sizes.values(), default=1) ** 4))
    return np.array(entries, dtype=object).reshape(sizes.get(ROW, 1), sizes.get(COLUMN, 1))


def by_mask_entries(expression: sp.Expr, laws: Mapping[sp.MatrixSymbol, Law], moment: Moment) -> sp.Expr:
    """Expand an explicit matrix or a scalar, and replace each product of one mask's entries by its `moment`."""
    ring = PolynomialConverter()
    polynomials = [ring.read(entry) for entry in (expression.flat() if is_matrix(expression) else [expression])]
    random = {at: part for at, part in enumerate(ring.generators) if _is_mask_entry(part, laws)}

    @cache
    def replacement(monomial: Monomial) -> Polynomial:
        powers: dict[sp.MatrixExpr, Counter[tuple[int, int]]] = {}
        for at in monomial:
            powers.setdefault(random[at].parent, Counter())[int(random[at].i), int(random[at].j)] += 1
        return ring.read(sp.Mul(*(moment(mask, entries) for mask, entries in powers.items())))

    def substituted(polynomial: Polynomial) -> Iterator[tuple[Monomial, Any]]:
        for monomial, coefficient in polynomial.terms.items():
            rest = Polynomial({tuple(at for at in monomial if at not in random): coefficient})
            yield from (rest * replacement(tuple(at for at in monomial if at in random))).terms.items()

    return _shaped(ring.write([Polynomial.collected(substituted(each)) for each in polynomials]), expression)


def _is_mask_entry(part: sp.Expr, laws: Mapping[sp.MatrixSymbol, Law]) -> bool:
    """Return whether an expression is a given entry of a mask."""
    if not isinstance(part, MatrixElement) or not (part.i.is_Integer and part.j.is_Integer):
        return False
    return isinstance(part.parent, Mask) or part.parent in laws


def _shaped(entries: list[sp.Expr], like: sp.Expr) -> sp.Expr:
    return sp.ImmutableMatrix(*like.shape, entries) if is_matrix(like) else entries[0]
