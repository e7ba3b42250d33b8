"""Eigenvalues, norms and functions of matrices of fractions and balls."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import cast

import numpy as np
from flint import acb, acb_mat, arb, arb_mat, ctx, fmpq, fmpq_poly
from scipy.sparse.csgraph import connected_components

from symbolic.intervals import balls
from symbolic.intervals.balls import ONE, ZERO, DomainError, Real
from symbolic.model import PrecisionError

from .matrices import (
    Reals,
    diagonal_matrix,
    from_flint,
    identity,
    in_balls,
    in_fractions,
    is_diagonal,
    is_rational,
    is_zero,
    listed,
    mapped,
    product,
    whole_power,
)

_MOST_POLYNOMIAL_WORK = 10**9
"""Of size^4 times the bits of an entry, for a characteristic polynomial."""
_HIGHEST_DEGREE = 12
"""Of a factor of that polynomial whose roots are isolated, if the matrix is symmetric and so offers a faster way."""
_CLUSTER = 2**20
"""Eigenvalues that are closer than this many times the error are separated in floats, not to first order."""
_NOT_REAL = "it orders eigenvalues that are not real"


def eigenvalues(matrix: Reals) -> list[Real]:
    """Return the eigenvalues, which must be real, in rising order. Rational ones of a rational matrix are fractions.

    >>> eigenvalues(np.array([[fmpq(2), fmpq(1)], [fmpq(1), fmpq(2)]]))
    [1, 3]
    """
    found: list[Real] = []
    for block in _blocks(matrix):
        roots = _roots(block, isolated=True)
        for place, root in enumerate(roots):
            if isinstance(root, acb) and not root.imag.is_zero():
                if not root.imag.contains(0):
                    raise DomainError(_NOT_REAL)
                # A root is real if no other can be its conjugate.
                if any(root.conjugate().overlaps(acb(other)) for at, other in enumerate(roots) if at != place):
                    raise PrecisionError("intervals cannot tell whether its eigenvalues are real")
            found.append(root.real if isinstance(root, acb) else root)
    return _rising(found)


def _rising(numbers: list[Real]) -> list[Real]:
    """Return enclosures of the least number, the second least and so on, even if their balls overlap."""
    if all(isinstance(number, fmpq) for number in numbers):
        return sorted(numbers)
    # A fraction has a certain place only among balls that it does not touch.
    loose = [number for number in numbers if isinstance(number, arb)]
    numbers = [arb(one) if any(ball.overlaps(arb(one)) for ball in loose) else one for one in numbers]
    lows = sorted(number if isinstance(number, fmpq) else number.lower() for number in numbers)
    highs = sorted(number if isinstance(number, fmpq) else number.upper() for number in numbers)
    return list(map(balls.between, lows, highs))


def spectral_radius(matrix: Reals) -> Real:
    """Return the largest modulus of an eigenvalue."""
    roots = [root for block in _blocks(matrix) for root in _roots(block, isolated=False)]
    return balls.greatest(abs(root) if isinstance(root, acb) else balls.magnitude(root) for root in roots)


def is_positive_definite(matrix: Reals) -> bool | None:
    """Return whether a symmetric matrix is positive definite, or None if intervals cannot tell."""
    if not all(entry > 0 for entry in matrix.diagonal()):
        return False if any(entry <= 0 for entry in matrix.diagonal()) else None
    for block in _blocks(matrix):
        # Gaussian elimination meets only positive pivots exactly if it is.
        rest = block if len(block) <= _HIGHEST_DEGREE else block * arb(1)
        while len(rest) > 1 and rest[0, 0] > 0:
            rest = rest[1:, 1:] - np.outer(rest[0, 1:] / rest[0, 0], rest[0, 1:])
        if not rest[0, 0] > 0:
            return False if rest[0, 0] <= 0 else None
    return True


def squared_norm(array: Reals) -> Real:
    """Return the square of the Euclidean norm of a vector, or of the spectral norm of a matrix."""
    if array.ndim == 1 or 1 in array.shape:
        return sum((balls.power(entry, fmpq(2)) for entry in listed(array)), ZERO)
    tall = array if len(array) >= array.shape[1] else array.T
    return eigenvalues(product(tall.T, tall))[-1]


def norm(array: Reals) -> Real:
    """Return the Euclidean norm of a vector, or the spectral norm of a matrix."""
    if array.size == 1:
        return balls.magnitude(array.item())
    if array.ndim == 2 and (is_diagonal(array) or (is_rational(array) and np.array_equal(array, array.T))):
        return spectral_radius(array)
    return balls.square_root(squared_norm(array))


def _blocks(matrix: Reals) -> Iterator[Reals]:
    """Yield the diagonal blocks of the matrix in its finest block-triangular form."""
    linked = ~is_zero(matrix)
    if linked.all():
        yield matrix
        return
    count, labels = connected_components(linked, connection="strong")
    yield from (matrix[np.ix_(labels == label, labels == label)] for label in range(count))


def _may_be_symmetric(matrix: Reals) -> bool:
    return not np.any(matrix != matrix.T)  # Balls are unequal only if they are apart.


def _roots(matrix: Reals, isolated: bool) -> list[Real | acb]:
    if len(matrix) == 1:
        return [matrix.item()]
    symmetric, rational = _may_be_symmetric(matrix), is_rational(matrix)
    if (
        rational
        and len(matrix) ** 4 * max(entry.height_bits() for entry in matrix.ravel().tolist()) <= _MOST_POLYNOMIAL_WORK
    ):
        factors = in_fractions(matrix).charpoly().factor()[1]
        if not symmetric or max(factor.degree() for factor, _ in factors) <= _HIGHEST_DEGREE:
            roots: list[Real | acb] = []
            for factor, times in factors:
                own = [-factor[0] / factor[1]] if factor.degree() == 1 else [at for at, _ in _isolated(factor)]
                roots += own * times
            return roots
    if symmetric:
        _, centres, error = _diagonalised(matrix)
        enclosures: list[Real | acb] = [centre + arb(0, error) for centre in centres]
        nullity = len(matrix) - in_fractions(matrix).rank() if rational else 0
        if nullity == sum(zero := [not (abs(centre) > error) for centre in centres]):
            return [ZERO if is_null else ball for ball, is_null in zip(enclosures, zero, strict=True)]
        return enclosures
    try:
        return list(acb_mat(in_balls(matrix)).eig(multiple=not isolated))
    except ValueError:
        raise PrecisionError("intervals cannot separate its eigenvalues") from None


def _isolated(polynomial: fmpq_poly) -> list[tuple[acb, int]]:
    return cast(list[tuple[acb, int]], polynomial.complex_roots())


def _diagonalised(matrix: Reals) -> tuple[arb_mat, list[arb], arb]:
    """Return balls around an orthogonal U, rising numbers c, and a bound on the norms of U^T matrix U - Diag(c).

    The bound is twice the sum of the entries' sizes, so by Gershgorin's theorem each eigenvalue is that near its c.
    """
    size, given = len(matrix), in_balls(matrix)
    axes = _approximate_axes(((given + given.transpose()) / 2).mid())
    defect = _entry_sum(axes.transpose() * axes - in_balls(identity(size)))
    if not defect < 0.5:
        raise PrecisionError("intervals cannot separate its eigenvalues")
    # The orthogonal factor of its polar decomposition is no further from it than that.
    orthogonal = axes + arb_mat(size, size, [arb(0, defect)] * size**2)
    turned = orthogonal.transpose() * given * orthogonal
    centres = [turned[i, i].mid() for i in range(size)]
    error = 2 * _entry_sum(turned - in_balls(diagonal_matrix(np.array(centres))))
    return orthogonal, centres, error.upper()


def _entry_sum(matrix: arb_mat) -> arb:
    return sum((entry.abs_upper() for entry in matrix.entries()), arb(0)).upper()


def _approximate_axes(symmetric: arb_mat) -> arb_mat:
    """Return eigenvectors to about the working precision: floats turn each cluster, and first order does the rest."""
    size = symmetric.nrows()
    unit = axes = in_balls(identity(size))
    negligible = _entry_sum(symmetric) * arb(2) ** (10 - ctx.prec)
    for _ in range(4 + ctx.prec.bit_length()):
        turned = from_flint((axes.transpose() * symmetric * axes).mid())
        diagonal = turned.diagonal()
        error = max(entry.abs_upper() for entry in turned[~np.eye(size, dtype=bool)])
        if error <= negligible:
            break
        order = sorted(range(size), key=diagonal.__getitem__)
        cuts = [at + 1 for at, (i, j) in enumerate(pairwise(order)) if diagonal[j] - diagonal[i] > _CLUSTER * error]
        within, across = identity(size), identity(size)
        for cluster in np.split(np.array(order), cuts):
            others = np.setdiff1d(order, cluster)
            across[np.ix_(others, cluster)] = turned[np.ix_(others, cluster)] / (
                diagonal[cluster] - diagonal[others, None]
            )
            block = (turned[np.ix_(cluster, cluster)] - identity(len(cluster)) * diagonal[cluster[0]]) / error
            within[np.ix_(cluster, cluster)] = np.linalg.eigh(block.astype(float))[1]
        axes = (axes * in_balls(across) * in_balls(within)).mid()
        for _ in range(ctx.prec.bit_length()):
            defect = (unit - axes.transpose() * axes).mid()
            if _entry_sum(defect) <= size**2 * arb(2) ** (4 - ctx.prec):
                break
            axes = (axes + axes * defect / 2).mid()
    return axes


def matrix_power(matrix: Reals, exponent: Real) -> Reals:
    """Return a whole power of a square matrix, or any power of a positive semidefinite one."""
    if len(matrix) > 1 and not is_diagonal(matrix) and isinstance(exponent, fmpq) and exponent.q == 1:
        return whole_power(matrix, int(exponent.p))

    def change(low: Real, high: Real, error: arb) -> Real:
        if low > 0:
            return (
                error
                * balls.magnitude(exponent)
                * balls.greatest(balls.power(end, exponent - 1) for end in (low, high))
            )
        if not exponent > 0:
            raise PrecisionError("intervals cannot tell the exponent of a singular matrix from zero")
        # A^r moves by at most |A - B|^r for r <= 1, and by r |A - B| max(|A|, |B|)^(r - 1) in the Frobenius norm above.
        hoelder = balls.power(error, exponent)
        return hoelder if exponent <= 1 else hoelder + error * exponent * balls.power(high, exponent - 1)

    return _function(matrix, lambda number: balls.power(number, exponent), change)


def matrix_exponential(matrix: Reals) -> Reals:
    """Return the exponential of a symmetric matrix."""
    return _function(matrix, balls.exponential, lambda _, high, error: error * balls.exponential(high))


def matrix_logarithm(matrix: Reals) -> Reals:
    """Return the logarithm of a positive definite matrix."""
    return _function(matrix, balls.logarithm, lambda low, _, error: balls.quotient(error, low))


def _function(matrix: Reals, function: Callable[[Real], Real], change: Callable[[Real, Real, arb], Real]) -> Reals:
    """Return a function of a symmetric matrix.

    `change(low, high, error)` bounds how far it moves when a matrix with eigenvalues in [low, high] moves by `error`.
    """
    if is_diagonal(matrix):
        return diagonal_matrix(mapped(function, matrix.diagonal()))
    if not _may_be_symmetric(matrix):
        raise DomainError("it takes a function of a matrix that is not symmetric")
    spectrum = eigenvalues(matrix)
    images = list(map(function, spectrum))
    if all(isinstance(number, fmpq) for number in (*spectrum, *images)):
        return _interpolated(matrix, dict(zip(spectrum, images, strict=True)))
    orthogonal, centres, error = _diagonalised(matrix)
    # A centre outside the spectrum may be outside the function's domain. Moving it in costs at most the error again.
    low, high = arb(spectrum[0]).lower(), arb(spectrum[-1]).upper()
    low = low.max(arb(0)) if spectrum[0] >= 0 else low
    inside = np.array([function(balls.tidied(min(max(centre, low), high))) for centre in centres])
    centre = from_flint(orthogonal * in_balls(diagonal_matrix(inside)) * orthogonal.transpose())
    return np.asarray(centre + arb(0, arb(change(low, high, 2 * error)).abs_upper()))


def _interpolated(matrix: Reals, images: dict[Real, Real]) -> Reals:
    """Return the polynomial in the matrix that takes each eigenvalue to its image, in Newton's form."""
    nodes, differences, unit = list(images), list(images.values()), identity(len(matrix))
    result, basis = unit * differences[0], unit * ONE
    for order in range(1, len(nodes)):
        differences = [(b - a) / (nodes[i + order] - nodes[i]) for i, (a, b) in enumerate(pairwise(differences))]
        basis = product(basis, matrix - unit * nodes[order - 1])
        result = result + basis * differences[0]
    return np.asarray(result)
