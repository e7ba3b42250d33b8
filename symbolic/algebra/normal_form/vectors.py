"""What a normal form does with the columns in it: derivatives, and moments in place of products."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import TypeVar

import sympy as sp

from .forms import Form, Summand
from .networks import COLUMN, DELTA, ROW, Factor, Network, apart, ones, renamed

SomeForm = TypeVar("SomeForm", bound=Form)
VectorMoments = Mapping[tuple[sp.MatrixSymbol, ...], Form]
"""E[u] under the key (u,), and E[u vᵀ] under (u, v) or, transposed, under (v, u)."""


def degrees(form: Form, columns: Collection[sp.MatrixSymbol]) -> set[int] | None:
    """Return the degrees of the terms in the columns, or None if the form is not a polynomial in them."""
    for network, weight in form:
        if weight.has(*columns) or any(atom.matrix not in columns and atom.matrix.has(*columns) for atom, _ in network):
            return None
    return {sum(atom.matrix in columns for atom, _ in network) for network, _ in form}


def without(form: Form, columns: Collection[sp.MatrixSymbol]) -> Form:
    """Return a polynomial in the columns where they are zero."""
    return Form(term for term in form if not any(atom.matrix in columns for atom, _ in term[0]))


def jacobian(form: SomeForm, column: sp.MatrixSymbol) -> SomeForm:
    """Return the derivative of a polynomial column or scalar, with one column for each entry of `column`."""
    return type(form)(
        ((*network[:at], *network[at + 1 :], *_ranges([factor]), *((DELTA, (i, COLUMN)) for i in factor[1])), weight)
        for network, weight in form
        for at, factor in enumerate(network)
        if factor[0].matrix == column
    )


def with_moments(form: Form, moments: VectorMoments) -> Form:
    """Return the expectation of a polynomial of degree at most two in the random columns that `moments` names."""
    columns = {column for key in moments for column in key}
    return Form(new for network, weight in form for new in _with_moments(network, weight, columns, moments))


def _with_moments(
    network: Network, weight: sp.Expr, columns: set[sp.MatrixSymbol], moments: VectorMoments
) -> Iterator[Summand]:
    random = [factor for factor in network if factor[0].matrix in columns]
    if not random:
        yield network, weight
        return
    if tuple(atom.matrix for atom, _ in random) not in moments:
        random.reverse()
    ends = {end: label for end, (_, labels) in zip((ROW, COLUMN), random, strict=False) for label in labels}
    rest = (*(factor for factor in network if factor not in random), *_ranges(random))
    for moment, coefficient in moments[tuple(atom.matrix for atom, _ in random)]:
        yield (*rest, *renamed(apart(moment), ends)), weight * coefficient


def _ranges(columns: list[Factor]) -> list[Factor]:
    return [(ones(atom.matrix.rows), labels) for atom, labels in columns if labels]
