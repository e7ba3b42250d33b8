"""Fourth moments of a vector u, as a list of E[u_a u_b u_c u_d] for a <= b <= c <= d, and their linear maps."""

from __future__ import annotations

import itertools
import math
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from symbolic.model import Floats

QuarticIndices = NDArray[np.intp]


@cache
def monomials(size: int) -> QuarticIndices:
    """Return (a, b, c, d) for each place in the list of moments."""
    return np.array(list(itertools.combinations_with_replacement(range(size), 4)))


@cache
def _collector(size: int, degree: int) -> sparse.csr_array:
    """Return the matrix that sums the products of two monomials of this degree into those of twice the degree."""
    halves = list(itertools.combinations_with_replacement(range(size), degree))
    wholes = itertools.combinations_with_replacement(range(size), 2 * degree)
    place = {monomial: index for index, monomial in enumerate(wholes)}
    rows = [place[tuple(sorted(left + right))] for left in halves for right in halves]
    return sparse.csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))))


def moment_map(matrices: Floats, probabilities: Floats, wanted: QuarticIndices) -> Floats:
    """Return the matrix from the moments of u to E[v_a v_b v_c v_d] for each (a, b, c, d) in `wanted`.

    Here v = M u, and M is one of `matrices`, drawn independently of u.

    >>> moment_map(np.array([[[1.0, 2.0]]]), np.ones(1), monomials(1))
    array([[ 1.,  8., 24., 32., 16.]])
    """
    count, _, size = matrices.shape
    pairs, places = np.unique(wanted.reshape(-1, 2), axis=0, return_inverse=True)
    products = np.einsum("rpi,rpj->ijpr", matrices[:, pairs[:, 0]], matrices[:, pairs[:, 1]])
    quadratics = (_collector(size, 1) @ products.reshape(size**2, -1)).reshape(-1, len(pairs), count).swapaxes(0, 1)
    weighted = quadratics * probabilities
    quartics = np.array([(weighted[left] @ quadratics[right].T).ravel() for left, right in places.reshape(-1, 2)])
    return np.asarray((_collector(size, 2) @ quartics.T).T)


def standard_normal(size: int) -> Floats:
    """Return the moments of (1, g), for a vector g of size - 1 independent standard normal entries."""
    by_power = (1.0, 0.0, 1.0, 0.0, 3.0)
    return np.array([math.prod(by_power[power] for power in np.bincount(row)[1:]) for row in monomials(size)], float)
