"""Changes to one array that make an equation among the hypotheses hold, such as G = I. Random numbers never do."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from numeric.batched.linalg import LeastSquares, guarded
from symbolic.model import Floats
from verify.checker.evaluation.floats import FloatBatch, FloatReader
from verify.checker.evaluation.floats.functions import spread
from verify.checker.evaluation.floats.structure import variables_in
from verify.checker.language.terms import Term

_NEWTON_STEPS = 10
_LINEAR = ("+", "-", "neg", "T", "trace", "diag", "entries", "array", "stack", "sum", "expect")
_BILINEAR = ("*", "@", "outer", "hadamard", "kronecker")


@dataclass(frozen=True)
class EquationRepair:
    """A way to change the variable `name` so that the equation holds."""

    equation: Term
    name: str
    method: Callable[[FloatReader, Term, str], Floats]

    def apply(self, reader: FloatReader) -> None:
        reader.effort.spend(20, 10 * reader.batch.values[self.name].size)
        reader.assign(self.name, self.method(reader, self.equation, self.name))


def repairs_for(equation: Term, reader: FloatReader, equations: Sequence[Term]) -> Iterator[EquationRepair]:
    """Yield the repairs that may help, vectors before matrices, and Newton's method last.

    A repair that imposes more conditions than the equations have would solve only a special case, and is left out.
    """
    variables = reader.variables
    arrays = [name for name in variables if name in variables_in(equation) and variables[name].axes]
    arrays = [name for name in arrays if variables[name].kind not in ("mask", "masks")]
    arrays.sort(key=lambda name: len(variables[name].axes))
    for name in arrays:
        methods: list[Callable[[FloatReader, Term, str], Floats]] = []
        if any(side.op == "variable" and side.name == name for side in equation.args):
            methods += [partial(_towards_other_side, 1.0), partial(_towards_other_side, 0.5)]
        methods += [] if equation.args[0].shape else [_scaled]
        methods += [_projected] if all(_is_affine(side, name, 30) for side in equation.args) else []
        lengths = reader.batch.values[name].shape[1:]
        allowed = sum(math.prod(reader.shape(one.args[0])) for one in equations if name in variables_in(one))
        for (shape, conditions), across in product(_SHAPES.items(), (False, True)) if len(lengths) == 2 else ():
            methods += [partial(_of_rows, shape, across)] if conditions(lengths[across]) <= allowed else []
        yield from (EquationRepair(equation, name, method) for method in methods)
    yield from (EquationRepair(equation, name, _by_newton) for name in arrays if variables[name].kind == "real")


def _is_affine(term: Term, name: str, depth: int) -> bool:
    parts = [part for part in term.args if name in variables_in(part)]
    if not parts or not depth:
        return not parts
    if term.op in ("target", "mean"):
        return name != "X"
    is_linear = term.op in _LINEAR or (term.op in _BILINEAR and len(parts) == 1)
    is_linear |= term.op == "/" and name not in variables_in(term.args[1])
    return is_linear and all(_is_affine(part, name, depth - 1) for part in parts)


def _sides(reader: FloatReader, equation: Term, name: str, values: Floats) -> tuple[Floats, Floats]:
    """Return both sides as flat arrays, for values of the variable that have an axis before that of the rows."""
    batch, (times, count) = reader.batch, values.shape[:2]
    used = {other: batch.values[other] for other in batch.values if other in variables_in(equation)}
    reader.effort.spend(10, times * sum(value.size for value in used.values()))
    repeated = {
        other: value if len(value) < count else np.concatenate([value] * times) for other, value in used.items()
    }
    repeated |= {other: value[:1] for other, value in used.items() if reader.variables[other].is_size}
    effort = batch.effort
    wide = FloatBatch(
        repeated | {name: values.reshape(-1, *values.shape[2:])},
        times * count,
        0,
        1,
        effort.max_steps,
        effort.max_work - effort.work,
    )
    try:
        sides = [FloatReader(wide, reader.variables).value(side).floats for side in equation.args]
    finally:
        effort.overhead += wide.effort.overhead
        effort.arithmetic += wide.effort.arithmetic
    left, right = (np.broadcast_to(side, (times * count, *side.shape[1:])).reshape(times, count, -1) for side in sides)
    return left, right


def _towards_other_side(share: float, reader: FloatReader, equation: Term, name: str) -> Floats:
    """Set the variable to the other side, or for A = A^T to the mean of both."""
    own, other = sorted(equation.args, key=lambda side: side.op != "variable" or side.name != name)
    return np.asarray((1 - share) * reader.value(own).floats + share * reader.value(other).floats)


def _scaled(reader: FloatReader, equation: Term, name: str) -> Floats:
    """Solve an equation that is a matter of scale, such as sum(q) = 1 or tr G = d."""
    value = reader.batch.values[name]
    left, right = _sides(reader, equation, name, np.stack([value, 2 * value]))
    ratio, doubled = (left / right)[..., 0]
    degree = np.round(2 * np.log2(doubled / ratio)) / 2
    return np.asarray(value / spread(ratio ** (1 / np.where(degree == 0, np.nan, degree)), value.ndim - 1))


def _linearised(reader: FloatReader, equation: Term, name: str, value: Floats, width: float) -> tuple[Floats, Floats]:
    """Return the gap between the sides, and the pseudo-inverse of its slopes, from differences of this width."""
    flat = value.reshape(len(value), -1)
    reader.effort.spend(5, flat.size * flat.shape[1])
    stride = width * (np.abs(flat).max(axis=1, keepdims=True) + ~flat.any(axis=1, keepdims=True))
    moved = flat + stride * np.eye(flat.shape[1] + 1, flat.shape[1])[:, None]
    gaps = np.subtract(*_sides(reader, equation, name, moved.reshape(-1, *value.shape)))
    slopes = np.moveaxis((gaps[:-1] - gaps[-1]) / stride, 0, -1)
    scale = np.abs(slopes).max(axis=(1, 2), keepdims=True) + 1e-300
    return gaps[-1], LeastSquares(slopes / scale, reader.effort, 1e-10 if width == 1 else 100 * width).inverse / scale


def _projected(reader: FloatReader, equation: Term, name: str) -> Floats:
    """Move to the nearest solution of an equation that is affine in the variable, such as X^T y = 0."""
    value = reader.batch.values[name]
    gap, inverse = _linearised(reader, equation, name, value, 1)
    value = value - np.matvec(inverse, gap).reshape(value.shape)
    # The second step removes the rounding error of the first.
    gap = np.subtract(*_sides(reader, equation, name, value[None]))[0]
    return np.asarray(value - np.matvec(inverse, gap).reshape(value.shape))


def _by_newton(reader: FloatReader, equation: Term, name: str) -> Floats:
    value = reader.batch.values[name]
    for _ in range(_NEWTON_STEPS):
        gap, inverse = _linearised(reader, equation, name, value, 1e-7)
        value = value - np.matvec(inverse, gap).reshape(value.shape)
    return value


def _unit(matrices: Floats) -> Floats:
    return np.asarray(matrices / np.linalg.norm(matrices, axis=-1, keepdims=True))


def _orthonormal(matrices: Floats) -> Floats:
    if matrices.shape[-2] > matrices.shape[-1]:
        return matrices
    (axes, triangular), validity = guarded(np.linalg.qr, matrices.mT)
    signs = np.where(np.diagonal(triangular, axis1=1, axis2=2) < 0, -1, 1)
    return np.asarray(axes.mT * (signs * validity[:, None])[..., None])


def _orthogonal(matrices: Floats) -> Floats:
    return np.asarray(_orthonormal(matrices) * np.linalg.norm(matrices, axis=-1, keepdims=True))


def _dependent(matrices: Floats) -> Floats:
    """Move the last row into the span of the others."""
    axis, last = _orthonormal(matrices)[:, -1:], matrices[:, -1:]
    return np.concatenate([matrices[:, :-1], last - axis * np.vecdot(axis, last)[..., None]], axis=1)


_SHAPES: dict[Callable[[Floats], Floats], Callable[[int], int]] = {
    _unit: lambda rows: rows,
    _orthogonal: lambda rows: math.comb(rows, 2) + (rows == 1),
    _orthonormal: lambda rows: math.comb(rows + 1, 2),
    _dependent: lambda rows: 1,
}
"""Each with the number of conditions that it imposes on so many rows."""


def _of_rows(shape: Callable[[Floats], Floats], across: bool, reader: FloatReader, _: Term, name: str) -> Floats:
    matrices = reader.batch.values[name]
    reader.effort.decompositions(matrices, 0.1 if shape is _unit else 0.7)
    return shape(matrices.mT).mT if across else shape(matrices)
