"""The operations whose value follows from those of their arguments alone. A number is an array without axes."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

import numpy as np
from flint import fmpq

from symbolic.intervals import balls
from symbolic.intervals.balls import HALF, ONE, DomainError, Real
from symbolic.intervals.linalg import matrices, spectra
from symbolic.intervals.linalg.matrices import Reals
from symbolic.intervals.work import CALL, in_flint
from verify.checker.language.terms import Operation, Term

_CUBIC = {
    **dict.fromkeys(("inverse", "pseudo_inverse"), 4),
    **dict.fromkeys(("norm", "min_eigenvalue", "max_eigenvalue", "eigenvalues", "spectral_radius"), 25),
    **dict.fromkeys(("sqrt", "exp", "log", "power"), 60),
}
"""How many products of matrices each of these is worth."""


def whole(number: Reals) -> int:
    """Return a number that is known to be whole."""
    return int(balls.floor(number.item()))


def _by_kind(of_number: Callable[[Real], Real], of_matrix: Callable[[Reals], Reals]) -> Callable[[Reals], object]:
    return lambda operand: of_matrix(operand) if operand.ndim else of_number(operand.item())


def _power(base: Reals, exponent: Reals) -> Real | Reals:
    return spectra.matrix_power(base, exponent.item()) if base.ndim else balls.power(base.item(), exponent.item())


def _floor_quotient(top: Reals, bottom: Reals) -> fmpq:
    return balls.floor(balls.quotient(top.item(), bottom.item()))


def _diag(array: Reals) -> Reals:
    return matrices.diagonal_matrix(array if array.ndim == 1 else array.diagonal())


def _range(start: Reals, stop: Reals) -> Reals:
    return np.array([start.item(), stop.item()])


def _entries(array: Reals, *picks: Reals) -> object:
    places: list[int | slice] = []
    for pick, length in zip(picks, array.shape, strict=True):
        if pick.ndim:
            start, stop = (int(balls.floor(end)) for end in pick)
            if not 0 <= start < stop <= length:
                raise DomainError(f"it takes the entries {start}:{stop} of {length}")
            places.append(slice(start, stop))
        elif -length <= whole(pick) < length:
            places.append(whole(pick))
        else:
            raise DomainError(f"it takes entry {whole(pick)} of {length}")
    return array[tuple(places)]


_OPERATIONS: dict[Operation, Callable[..., object]] = {
    "+": operator.add,
    "-": operator.sub,
    "neg": operator.neg,
    "*": operator.mul,
    "hadamard": operator.mul,
    "/": lambda top, bottom: top * balls.quotient(ONE, bottom.item()),
    "@": matrices.product,
    "T": np.transpose,
    "//": _floor_quotient,
    "%": lambda top, bottom: top.item() - bottom.item() * _floor_quotient(top, bottom),
    "floor": lambda number: balls.floor(number.item()),
    "ceil": lambda number: -balls.floor(-number.item()),
    "abs": lambda number: balls.magnitude(number.item()),
    "power": _power,
    "sqrt": lambda operand: _power(operand, np.array(HALF)),
    "exp": _by_kind(balls.exponential, spectra.matrix_exponential),
    "log": _by_kind(balls.logarithm, spectra.matrix_logarithm),
    "norm": spectra.norm,
    "trace": np.trace,
    "inverse": matrices.inverse,
    "pseudo_inverse": matrices.pseudo_inverse,
    "diag": _diag,
    "outer": np.outer,
    "kronecker": np.kron,
    "min_eigenvalue": lambda matrix: spectra.eigenvalues(matrix)[0],
    "max_eigenvalue": lambda matrix: spectra.eigenvalues(matrix)[-1],
    "eigenvalues": spectra.eigenvalues,
    "spectral_radius": spectra.spectral_radius,
    "min": lambda *numbers: balls.least(number.item() for number in numbers),
    "max": lambda *numbers: balls.greatest(number.item() for number in numbers),
    "array": lambda *parts: np.stack(parts),
    "range": _range,
    "entries": _entries,
}


def applied(term: Term, operands: list[Reals]) -> Reals:
    """Return the value of a term's operation on these values."""
    if term.op == "stack":
        axis, dimensions = int(term.data == 1), len(term.shape)
        parts = [part if part.ndim == dimensions else np.expand_dims(part, axis) for part in operands]
        return np.concatenate(parts, axis=axis)
    return np.asarray(_OPERATIONS[term.op](*operands), dtype=object)


def cost(term: Term, operands: list[Reals]) -> float:
    """Return about how many operations on numbers `applied` takes."""
    sizes = [operand.size for operand in operands]
    if term.op in ("outer", "kronecker"):
        return CALL + math.prod(sizes)
    if term.op in ("T", "entries") or max(sizes) == 1:
        return 2 * CALL
    products, discount = 0.0, 4 if all(map(matrices.is_rational, operands)) else 1
    if term.op == "@" and sizes[0] * sizes[1] > 10**4 and not any(map(matrices.is_diagonal, operands)):
        products = sizes[0] * sizes[1] / len(operands[1]) / discount
    elif term.op in _CUBIC and operands[0].ndim == 2 and not matrices.is_diagonal(operands[0]):
        side = min(operands[0].shape)
        products = sizes[0] * side / discount + _CUBIC[term.op] * side**3
        if term.op == "power" and term.args[1].whole:
            products = 2 * whole(operands[1]).bit_length() * side**3 + 4 * side**3
    return 2 * CALL + sum(sizes) + in_flint(products)
