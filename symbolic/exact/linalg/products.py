"""Products of arrays of FLINT integers or polynomials."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from flint import fmpz_mat
from numpy.typing import NDArray

from symbolic.exact.limits import FEWER_SYMBOLS, MAX_RESULT_TERMS, MAX_TERMS, WORK_PER_CALL, check_count

from .rings import INTEGERS, Element, Ring

Objects = NDArray[Any]


def objects(elements: Iterable[Element], shape: tuple[int, ...]) -> Objects:
    """Return an array of ring elements, which np.array would take for sequences."""
    return np.fromiter(elements, dtype=object, count=math.prod(shape)).reshape(shape)


def flint_matrix(integers: Objects) -> fmpz_mat:
    """Return an array of integers as FLINT's matrix."""
    rows, columns = integers.shape
    return fmpz_mat(rows, columns, integers.ravel().tolist())


def integer_product(left: Objects, right: Objects, bits: int) -> Objects:
    """Multiply matrices of integers whose products have about this many bits, in calls that are short."""
    factor, shape = flint_matrix(right), (len(left), right.shape[1])
    calls = min(len(left), left.size * right.shape[1] * (bits + 64) // (2 * WORK_PER_CALL))
    blocks = np.array_split(left, calls) if calls > 1 else [left]
    return objects([entry for block in blocks for entry in (flint_matrix(block) * factor).entries()], shape)


def sparse_product(left: Objects, right: Objects, ring: Ring, symmetric: bool) -> Objects:
    """Multiply matrices of polynomials, skipping zeros: masks and their covariances are mostly zero."""
    filled = [[(j, entry) for j, entry in enumerate(row) if entry] for row in right.tolist()]
    entries: list[Element] = []
    for i, row in enumerate(left.tolist()):
        known = entries[i :: len(left)] if symmetric else []
        first = len(known)
        terms: list[list[Element]] = [[] for _ in range(right.shape[1])]
        for factor, others in zip(row, filled, strict=True):
            if factor:
                for j, other in others:
                    if j >= first:
                        terms[j].append(factor * other)
        entries += known + [_sum(summands, ring) for summands in terms[first:]]
    return objects(entries, (len(left), right.shape[1]))


def long_entrywise_product(left: Objects, right: Objects, term_pairs: int) -> Objects:
    """Multiply long polynomials one by one, so that Ctrl-C is heard and the first entries tell the size of all."""
    pairs, entries, done, terms = np.broadcast(left, right), [], 0, 0
    for first, second in pairs:
        entries.append(first * second)
        done, terms = done + len(first) * len(second), terms + len(entries[-1])
        if terms > MAX_TERMS:
            check_count(terms * term_pairs / done, MAX_RESULT_TERMS, "terms in a matrix", FEWER_SYMBOLS)
    return objects(entries, pairs.shape)


def layered_product(left: Objects, right: Objects, ring: Ring) -> Objects | None:
    """Multiply matrices of polynomials through one integer matrix per monomial, or return None if there are many."""
    first, second = _layers(left), _layers(right)
    if first is None or second is None:
        return None
    sums: dict[tuple[int, ...], Objects] = {}
    for powers, layer in first.items():
        for other_powers, other in second.items():
            total = tuple(a + b for a, b in zip(powers, other_powers, strict=True))
            sums[total] = sums.get(total, 0) + integer_product(layer, other, 64)
    columns = zip(*(layer.flat for layer in sums.values()), strict=True)
    entries = (ring.context.from_dict(dict(zip(sums, factors, strict=True))) for factors in columns)
    return objects(entries, (len(left), right.shape[1]))


def _layers(polynomials: Objects) -> dict[tuple[int, ...], Objects] | None:
    layers: dict[tuple[int, ...], Objects] = defaultdict(lambda: np.full(polynomials.shape, INTEGERS.zero))
    for place, polynomial in np.ndenumerate(polynomials):
        for powers, factor in polynomial.terms():
            layers[powers][place] = factor
            if len(layers) > 12:
                return None
    return layers


def _sum(terms: list[Element], ring: Ring) -> Element:
    """Add by halves, so that a long sum does not copy its growing total once per term."""
    if len(terms) > 8:
        return _sum(terms[: len(terms) // 2], ring) + _sum(terms[len(terms) // 2 :], ring)
    return sum(terms[1:], terms[0]) if terms else ring.zero
