"""Functions of scaled floats that take more than one call of NumPy."""

from __future__ import annotations

import math
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from numeric.batched import linalg
from numeric.batched.effort import PERTURBATION, BatchEffort
from numeric.batched.linalg import NEGLIGIBLE, Flags
from numeric.batched.scaled import PLAIN_RANGE, Scaled, aligned, powered
from symbolic.model import Floats

Entry = TypeVar("Entry", bound=np.generic)
LARGEST_WHOLE = 2.0**53
_SYMMETRIC = 1e-9


def spread(number: NDArray[Entry], axes: int) -> NDArray[Entry]:
    """Return numbers with axes to multiply arrays by."""
    return number.reshape(number.shape + (1,) * axes)


def without(value: Scaled, where: Flags) -> Scaled:
    """Return the value with NaN on these rows."""
    return value.mapped(lambda entries: np.where(spread(where, value.axes), np.nan, entries)) if where.any() else value


def multiplied(left: Scaled, right: Scaled) -> Scaled:
    """Return the product, where one side is a number or both have one shape."""
    axes = max(left.axes, right.axes)
    product = left.times(
        right, lambda one, other: spread(one, axes - left.axes) * spread(other, axes - right.axes), axes
    )
    return product if product.exponent is None else product.normalised()


def matrix_product(left: Scaled, right: Scaled) -> Scaled:
    function = {(2, 2): np.matmul, (2, 1): np.matvec, (1, 2): np.vecmat, (1, 1): np.vecdot}[left.axes, right.axes]
    return left.times(right, function, left.axes + right.axes - 2)


def log2(value: Scaled) -> Floats:
    """Return the binary logarithm of the largest absolute entry."""
    return np.asarray(np.log2(value.largest) + (0 if value.exponent is None else value.exponent))


def from_log2(logarithms: Floats, signs: Floats, axes: int = 0) -> Scaled:
    """Return signs * 2 ** logarithms, for numbers or vectors."""
    largest = logarithms.max(axis=-1) if axes else logarithms
    exponent = np.where(np.abs(largest) < np.inf, np.round(largest), 0)
    return Scaled(signs * np.exp2(logarithms - spread(exponent, axes)), axes, exponent).tidied()


def power(base: Scaled, exponent: Floats) -> Scaled:
    """Return numbers, or the entries of vectors, to a power. A negative one has whole powers only."""
    axes, exponent = base.axes, spread(np.where(np.abs(exponent) < np.inf, exponent, np.nan), base.axes)
    # NumPy's power would turn a base or an exponent without a value into 1.
    plain = base.mantissa**exponent + 0 * (base.mantissa * exponent)
    shift = 0 if base.exponent is None else spread(base.exponent, axes)
    logarithms = np.where(exponent == 0, 0, exponent * (np.log2(np.abs(base.mantissa)) + shift))
    if base.exponent is None and not ((np.abs(logarithms) > PLAIN_RANGE) & (base.mantissa != 0)).any():
        return Scaled(plain, axes)
    signs = np.sign(base.mantissa) ** np.where((base.mantissa < 0) & (exponent >= LARGEST_WHOLE), 0.5, exponent)
    return from_log2(logarithms, signs + 0 * (base.mantissa * exponent), axes)


def exponential(value: Scaled) -> Scaled:
    """Return e to the power of numbers, or of the entries of vectors."""
    plain = value.floats
    if not (np.abs(plain) > PLAIN_RANGE / 2).any():
        return Scaled(np.exp(plain), value.axes)
    return from_log2(np.where(np.abs(plain) < LARGEST_WHOLE, plain, np.nan) / math.log(2), np.ones(1), value.axes)


def logarithm(value: Scaled) -> Scaled:
    """Return the natural logarithm of numbers, or of the entries of vectors."""
    shift = 0 if value.exponent is None else spread(value.exponent, value.axes) * math.log(2)
    return Scaled(np.log(np.where(value.mantissa > 0, value.mantissa, np.nan)) + shift, value.axes)


def length(vector: Scaled) -> Scaled:
    return vector.mapped(lambda entries: np.sqrt(np.vecdot(entries, entries)), axes=0)


def is_symmetric(matrices: Floats) -> Flags:
    scale = np.abs(matrices).max(axis=(-2, -1))
    return np.asarray(~(np.abs(matrices - matrices.mT).max(axis=(-2, -1)) > _SYMMETRIC * scale))


def snapped(eigenvalues: Floats, effort: BatchEffort) -> Floats:
    """Return the eigenvalues with zeros for the negligible ones. Perturbed rows keep what these might have been."""
    largest = np.abs(eigenvalues).max(axis=-1)
    negligible = NEGLIGIBLE * largest[..., None]
    # The solver errs relative to the largest eigenvalue, however the entries of the matrix are scaled.
    blurred = effort.blurred(eigenvalues, PERTURBATION * largest, 1)
    is_perturbed = np.arange(eigenvalues.shape[-2])[:, None] >= effort.first_perturbed
    return np.where(np.abs(eigenvalues) <= negligible, negligible * (is_perturbed & (eigenvalues != 0)), blurred)


def real_eigenvalues(matrices: Floats, effort: BatchEffort) -> tuple[Floats, Flags]:
    """Return the rising eigenvalues, and where some are not real."""
    if is_symmetric(matrices).all():
        return snapped(linalg.symmetric_eigenvalues(matrices, effort), effort), np.zeros(1, dtype=bool)
    values = linalg.eigenvalues(matrices, effort)
    is_complex = np.abs(values.imag).max(axis=-1) > 1e-6 * np.abs(values).max(axis=-1)
    return snapped(np.sort(values.real, axis=-1), effort), is_complex


def matrix_power(base: Scaled, exponents: Floats, effort: BatchEffort) -> Scaled:
    """Return matrices to whole powers that are not negative."""
    size = base.mantissa.shape[-1]
    if exponents.size == 1 and 0 < exponents.item() <= 4:
        effort.products(2 * math.prod(base.mantissa.shape[:-2]), size, size, size)
        whole = int(exponents.item())
        return base.mapped(lambda entries: np.linalg.matrix_power(entries, whole).copy(), degree=whole)
    lead = np.broadcast_shapes(base.mantissa.shape[:-2], exponents.shape)
    steps = np.broadcast_to(np.where(exponents < LARGEST_WHOLE, exponents, np.nan), lead).ravel()
    flat = np.broadcast_to(base.mantissa, (*lead, size, size)).reshape(-1, size, size)
    found = powered(flat, steps, Scaled(np.eye(size)[None], 2), effort)
    exponent = np.asarray(found.exponent).reshape(lead) + (0 if base.exponent is None else base.exponent * exponents)
    return Scaled(found.mantissa.reshape(*lead, size, size) + 0 * base.mantissa, 2, exponent).tidied()


def chosen(condition: Flags, where_true: Scaled, where_false: Scaled) -> Scaled:
    """Return one value or the other, row by row."""
    mantissa = np.where(spread(condition, where_true.axes), where_true.mantissa, where_false.mantissa)
    if where_true.exponent is None and where_false.exponent is None:
        return Scaled(mantissa, where_true.axes)
    one, other = (0.0 if part.exponent is None else part.exponent for part in (where_true, where_false))
    return Scaled(mantissa, where_true.axes, np.where(condition, one, other))


def extreme(one: Scaled, other: Scaled, is_greatest: bool) -> Scaled:
    """Return the greater or the lesser number, with its own scale."""
    (left, right), exponent = aligned([one, other])
    if exponent is None:
        return Scaled(np.maximum(left, right) if is_greatest else np.minimum(left, right), 0)
    return without(chosen((left > right) == is_greatest, one, other), np.isnan(left + right))


def joined(parts: list[Scaled], axis: int) -> Scaled:
    """Return arrays with the same number of axes, joined along one of these, counted from the end."""
    arrays, exponent = aligned(parts)
    axes = parts[0].axes
    lead = np.broadcast_shapes(*(array.shape[:-axes] for array in arrays))
    full = [
        array if array.shape[:-axes] == lead else np.broadcast_to(array, lead + array.shape[-axes:]) for array in arrays
    ]
    return Scaled(np.concatenate(full, axis=axis), axes, exponent)


def picked(array: Floats, places: Floats, after: int, axes: int) -> Floats:
    """Return the entries at valid places, which vary by row, on the axis that has `after` of the `axes` after it."""
    if places.size == 1:
        return np.asarray(np.moveaxis(array, -after - 1, 0)[int(places.item())])
    index = spread(places.astype(np.intp), axes)
    depth = max(array.ndim, index.ndim)
    array = array.reshape((1,) * (depth - array.ndim) + array.shape)
    index = index.reshape((1,) * (depth - index.ndim) + index.shape)
    return np.take_along_axis(array, index, axis=-after - 1).squeeze(axis=-after - 1)
