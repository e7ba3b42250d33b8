"""Linear systems over exact matrices, by elimination without fractions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from symbolic.exact.limits import WORK_PER_CALL, Forecast, check_work

from .matrix import Matrix, common_factor, without_common_factor
from .products import flint_matrix, objects
from .rings import INTEGERS, Element, Ring


@dataclass(frozen=True)
class Solutions:
    """All x with A x = B: `particular` plus any combination of the columns of `kernel`."""

    particular: Matrix | None
    """None if there is no solution."""
    kernel: Matrix


def solve(A: Matrix, B: Matrix) -> Solutions:
    """Solve A x = B, for A of any shape and rank. With symbols, the rank is the one that almost all values give."""
    unknowns = A.columns
    # Common factors and denominators stay out of the elimination, which would raise them to the power of the size.
    (left, left_factor), (right, right_factor) = _primitive(A), _primitive(B)
    echelon, pivots, consistent = _reduced_echelon(Matrix.stack([left, right], axis=1), unknowns)
    free = [column for column in range(unknowns) if column not in pivots]
    order = np.argsort(pivots + free)
    kernel = Matrix.stack([-echelon[:, free], Matrix.identity(len(free))])[order].reduced()
    if not consistent:
        return Solutions(None, kernel)
    solution = Matrix.stack([echelon[:, unknowns:], Matrix.zeros(len(free), B.columns)])[order]
    scale = Matrix.scalar(A.bottom, left_factor, A.ring) * Matrix.scalar(right_factor, B.bottom, B.ring)
    return Solutions((solution * scale).reduced(), kernel)


def kernel(A: Matrix) -> Matrix:
    """Return columns that are a basis of the kernel."""
    return solve(A, Matrix.zeros(A.rows, 0)).kernel


def solve_uniquely(A: Matrix, B: Matrix) -> Matrix | None:
    """Return the x with A x = B, or None unless there is exactly one."""
    solutions = solve(A, B)
    return None if solutions.kernel.columns else solutions.particular


def least_norm(A: Matrix, B: Matrix, near: Matrix) -> Solutions:
    """Solve A x = B, and pick the solution that is nearest to `near`."""
    solutions = solve(A, B)
    x, K = solutions.particular, solutions.kernel
    if x is None or not K.columns:
        return solutions
    return Solutions((x + K @ left_inverse(K) @ (near - x)).reduced(), K)


def left_inverse(A: Matrix) -> Matrix:
    """Return the pseudo-inverse of a real matrix with independent columns."""
    inverse = solve_uniquely((A.T @ A).reduced(), A.T)
    assert inverse is not None
    return inverse


def pseudo_inverse(A: Matrix) -> Matrix:
    """Return the Moore–Penrose inverse of a real matrix: the least-norm solution of the normal equations."""
    inverse = least_norm((A.T @ A).reduced(), A.T, Matrix.zeros(A.columns, A.rows)).particular
    assert inverse is not None
    return inverse


def determinant(A: Matrix) -> Matrix:
    """Return the determinant, as a 1-by-1 matrix."""
    rows = A.top.tolist()
    pivots, sign = _eliminate(rows, A.columns, A.ring)
    top = sign * rows[-1][-1] if len(pivots) == A.rows else A.ring.zero
    return Matrix.scalar(top, A.bottom**A.rows, A.ring)


def is_positive_definite(A: Matrix) -> bool:
    """Return whether a symmetric matrix without symbols is positive definite, by the signs of its leading minors."""
    rows, previous = (A.top if A.ring.is_positive(A.bottom) else -A.top).tolist(), A.ring.one
    for index in range(A.rows):
        if not A.ring.is_positive(rows[index][index]):
            return False
        _clear_below(rows, index, index, previous, A.ring, symmetric=True)
        previous = rows[index][index]
    return True


def _numerators(A: Matrix) -> Matrix:
    return Matrix(A.top, A.ring.one, A.ring)


def _primitive(A: Matrix) -> tuple[Matrix, Element]:
    """Return the numerators of A without their common factor, and that factor."""
    # A factor such as sqrt(2)^2 - 2 must not be divided by.
    factor = common_factor(A.top.ravel().tolist()) if A.ring.generators and A.ring.is_free and A.top.size else None
    if not factor or factor == 1:
        return _numerators(A), A.ring.one
    return _numerators(A.like(objects((entry / factor for entry in A.top.flat), A.top.shape))), factor


def _is_full_and_symmetric(rows: list[list[Element]], unknowns: int) -> bool:
    """Where entries are zero, a free choice of pivots saves more than symmetry does."""
    pairs = ((rows[i][j], rows[j][i]) for i in range(unknowns) for j in range(i))
    return len(rows) == unknowns and all(entry and entry == mirrored for entry, mirrored in pairs)


def _reduced_echelon(system: Matrix, unknowns: int) -> tuple[Matrix, list[int], bool]:
    """Return the pivot rows of the reduced echelon form, their pivot columns, and whether the other rows vanish."""
    ring, width = system.ring, system.columns
    if not ring.generators and _is_quick(system, unknowns):
        form, denominator, rank = flint_matrix(system.top).rref()
        top = objects(form.entries(), system.top.shape)[:rank]
        leading = [next(column for column, entry in enumerate(row) if entry) for row in top.tolist()]
        pivots = [column for column in leading if column < unknowns]
        return Matrix(top[: len(pivots)], denominator, INTEGERS), pivots, len(pivots) == rank
    rows = system.top.tolist()
    # Cancelling within rows spoils symmetry, so there it must take out more than numbers.
    if not _is_full_and_symmetric(rows, unknowns) or (
        ring.generators and not all(common_factor(row).is_constant() for row in rows)
    ):
        rows = [without_common_factor(row) for row in rows]
    pivots, _ = _eliminate(rows, unknowns, ring)
    consistent = all(ring.vanishes(entry) for row in rows[len(pivots) :] for entry in row[unknowns:])
    bottom = rows[len(pivots) - 1][pivots[-1]] if pivots else ring.one
    top = objects([ring.zero] * (len(pivots) * width), (len(pivots), width))
    for column in (column for column in range(width) if column not in pivots):
        for i in reversed(range(len(pivots))):
            known = sum(rows[i][pivots[j]] * top[j, column] for j in range(i + 1, len(pivots)))
            is_last = i == len(pivots) - 1
            top[i, column] = rows[i][column] if is_last else (bottom * rows[i][column] - known) / rows[i][pivots[i]]
    return Matrix(top, bottom, ring), pivots, consistent


def _is_quick(system: Matrix, unknowns: int) -> bool:
    """Return whether one short call to FLINT solves a system of integers. If not, it must suit plain elimination."""
    if system.rows**3 * (system.bits // 64 + 1) ** 2 < WORK_PER_CALL:
        return True
    words = _numerators(system[:, :unknowns]).bits / 64 + 1
    answer = unknowns * words + system.bits / 64
    if unknowns**2 * words * answer < WORK_PER_CALL:
        return True
    check_work(unknowns**2 * system.columns * answer**1.5, "a linear system")
    return False


def _eliminate(rows: list[list[Element]], unknowns: int, ring: Ring) -> tuple[list[int], int]:
    """Bring rows to Bareiss's echelon form in place. Return the pivot columns and the sign of the row swaps."""
    pivots: list[int] = []
    previous, sign, symmetric = ring.one, 1, _is_full_and_symmetric(rows, unknowns)
    forecast = Forecast(unknowns, "a linear system", lambda done: (len(rows) - done + 1) * (len(rows[0]) - done + 1))
    for column in range(unknowns):
        index = len(pivots)
        usable = [i for i in range(index, len(rows)) if not ring.vanishes(rows[i][column])]
        symmetric = symmetric and index in usable
        if not usable:
            continue
        best = min(usable, key=lambda i: len(rows[i][column])) if ring.generators and not symmetric else usable[0]
        if best != index:
            rows[index], rows[best], sign = rows[best], rows[index], -sign
        if ring.generators:
            longest = max(rows[index], key=len)
            work = ring.work(len(longest), len(rows[index][column]), longest.leading_coefficient().bit_length())
            check_work(work, "one product of polynomials", WORK_PER_CALL)
            forecast.before_round(work, len(longest))
        _clear_below(rows, index, column, previous, ring, pivots, symmetric)
        previous = rows[index][column]
        pivots.append(column)
    return pivots, sign


def _clear_below(
    rows: list[list[Element]],
    index: int,
    column: int,
    previous: Element,
    ring: Ring,
    done: Sequence[int] = (),
    symmetric: bool = False,
) -> None:
    """Clear a column below its pivot. Every entry stays a minor of the first matrix, so each division is exact.

    A pivot on the diagonal keeps what remains of a symmetric matrix symmetric, which halves the work.
    """
    above, pivot = rows[index], rows[index][column]
    # A column that was passed over may be zero only by a relation such as sqrt(2)^2 = 2, so it is carried along.
    columns = [j for j in range(len(above)) if j != column and j not in done]
    for i, row in enumerate(rows[index + 1 :], index + 1):
        factor, row[column] = row[column], ring.zero
        for j in columns:
            row[j] = rows[j][i] if symmetric and j < i else (pivot * row[j] - factor * above[j]) / previous
