"""Tensor networks: products of matrix entries, summed over some of their indices, in one canonical spelling.

The entry (ROW, COLUMN) of A Diag(B) C is the network A[ROW, k] B[k, k] C[k, COLUMN], summed over k. Labels and atoms
are strings, so that networks sort and hash at the speed of tuples. An axis of length 1 has no label.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import sympy as sp

from symbolic.model import Law, settings_key

ROW, COLUMN = "row", "second"
"""The labels of a matrix's own entry. ROW sorts first, so it is the one that stays in a diagonal matrix."""


class Place(str):
    """The label of a given index, as the 0 and the j of A[0, j]."""

    index: Any

    def __new__(cls, index: sp.Expr) -> Place:
        place = super().__new__(cls, "=" + sp.srepr(index))
        place.index = index
        return place


class Atom(str):
    """A matrix that is not taken apart. A diagonal one has one label, and `law` is set if it is to be averaged."""

    matrix: Any
    diagonal: bool
    symmetric: bool
    binary: bool
    law: Law | None

    def __new__(
        cls,
        matrix: sp.Basic,
        *,
        diagonal: bool = False,
        symmetric: bool = False,
        binary: bool = False,
        law: Law | None = None,
    ) -> Atom:
        parameters = repr(settings_key(law)) if law else ""
        name = f"{sp.srepr(matrix)} {diagonal:d}{symmetric:d}{binary:d} {type(law)} {parameters}"
        atom = super().__new__(cls, name)
        atom.matrix, atom.diagonal, atom.symmetric, atom.binary, atom.law = matrix, diagonal, symmetric, binary, law
        return atom

    @property
    def sizes(self) -> list[sp.Expr]:
        """The length of each labelled axis."""
        return [size for size in self.matrix.shape[: 1 if self.diagonal else 2] if size != 1]


Factor = tuple[Atom, tuple[str, ...]]
Network = tuple[Factor, ...]

DELTA = Atom(sp.Symbol("delta"), symmetric=True)
"""The Kronecker delta of two labels."""


@lru_cache(maxsize=256)
def ones(size: sp.Expr) -> Atom:
    """Return a vector of ones. It keeps the range of a summed label that no other factor may hold."""
    return Atom(sp.OneMatrix(size, 1))


def is_summed(label: str) -> bool:
    """Return whether a label is summed over."""
    return label[0] == "#"


def labels_of(factors: Iterable[Factor]) -> list[str]:
    """Return the labels of the factors, each as often as it occurs."""
    return [label for _, labels in factors for label in labels]


def renamed(factors: Iterable[Factor], names: Mapping[str, str]) -> Network:
    """Return the factors with their labels replaced."""
    return tuple(_factor(atom, [names.get(label, label) for label in labels]) for atom, labels in factors)


def apart(network: Network) -> Network:
    """Return the network with summed labels that no canonical network has."""
    return renamed(network, {label: label + "'" for label in labels_of(network) if is_summed(label)})


@lru_cache(maxsize=1 << 15)
def canonical(factors: Network) -> tuple[sp.Expr, Network]:
    """Return a multiplier and the one spelling that all networks share which differ only in summed labels and order."""
    tied = _without_deltas(factors)
    if tied is None:
        return sp.S.Zero, ()
    ranges = {labels[0]: atom.matrix.rows for atom, labels in tied if isinstance(atom.matrix, sp.OneMatrix)}
    kept = [factor for factor in tied if not factor[0].binary and not isinstance(factor[0].matrix, sp.OneMatrix)]
    kept += {factor for factor in tied if factor[0].binary}
    used = set(labels_of(kept))
    multiplier = sp.Mul(*(size for label, size in ranges.items() if is_summed(label) and label not in used))
    _, order = _certificate(kept, 0)
    return multiplier, tuple(sorted(renamed(kept, {label: f"#{number}" for number, label in enumerate(order)})))


def components(factors: Iterable[Factor]) -> list[list[Factor]]:
    """Return the groups of factors that summed labels hold together."""
    groups: list[tuple[set[str], list[Factor]]] = []
    for factor in factors:
        labels, members = {label for label in factor[1] if is_summed(label)}, [factor]
        for group in [group for group in groups if group[0] & labels]:
            groups.remove(group)
            labels, members = labels | group[0], group[1] + members
        groups.append((labels, members))
    return [members for _, members in groups]


def _factor(atom: Atom, labels: list[str]) -> Factor:
    return atom, tuple(sorted(labels) if atom.symmetric else labels)


def _without_deltas(factors: Network) -> Network | None:
    """Give tied labels one name. Deltas remain between labels that are not summed; None means that one is zero."""
    classes: list[set[str]] = []
    for atom, labels in factors:
        if atom == DELTA:
            joined = set(labels).union(*(tied for tied in classes if not tied.isdisjoint(labels)))
            classes = [tied for tied in classes if tied.isdisjoint(labels)] + [joined]
    names: dict[str, str] = {}
    deltas: list[Factor] = []
    for tied in classes:
        first, *others = sorted(tied, key=lambda label: (is_summed(label), label))
        indices = [label.index for label in tied if isinstance(label, Place)]
        if any((a - b).is_nonzero for a, b in itertools.combinations(indices, 2)):
            return None
        names |= dict.fromkeys(others, first)
        deltas += [(DELTA, (first, other)) for other in others if not is_summed(other)]
    return (*renamed((factor for factor in factors if factor[0] != DELTA), names), *deltas)


def _certificate(factors: Sequence[Factor], depth: int) -> tuple[Any, list[str]]:
    """Return a description that does not depend on the names of the summed labels, and these labels in its order."""
    parts = sorted((_connected_certificate(part, depth) for part in components(factors)), key=lambda part: part[0])
    return tuple(description for description, _ in parts), [label for _, order in parts for label in order]


def _connected_certificate(factors: list[Factor], depth: int) -> tuple[Any, list[str]]:
    """Fix each of the labels that are easiest to tell apart, describe the rest, and keep the least description."""
    views: dict[str, list[Factor]] = {}
    for atom, labels in factors:
        for label in filter(is_summed, set(labels)):
            seen = ["!" if other == label else "#" if is_summed(other) else other for other in labels]
            views.setdefault(label, []).append(_factor(atom, seen))
    if not views:
        return (0, factors[0]), []
    alike: dict[Network, list[str]] = {}
    for label, view in views.items():
        alike.setdefault(tuple(sorted(view)), []).append(label)
    choices = []
    for label in alike[min(alike, key=lambda view: (len(alike[view]), view))]:
        description, order = _certificate(renamed(factors, {label: f"@{depth}"}), depth + 1)
        choices.append(((1, description), [label, *order]))
    return min(choices, key=lambda choice: choice[0])
