"""The loss whose gradient a scheme follows, averaged over its masks."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Mapping

import sympy as sp

from symbolic.algebra import expectation
from symbolic.algebra.expressions import is_matrix
from symbolic.algebra.normal_form.forms import Form
from symbolic.algebra.normal_form.normalising import Normaliser
from symbolic.algebra.normal_form.vectors import degrees, jacobian, without
from symbolic.model import InputError, Law, NoExactAnswerError, Numbers, Scheme, read_scheme

from .affine import X, check_scheme, d, n, written, y

beta = sp.MatrixSymbol("beta", d, 1)

MaskSymbols = Mapping[str, sp.MatrixSymbol]


def averaged_loss(X: object, y: object, scheme: Scheme, beta: object) -> sp.Expr:
    """Return the mean over the masks of the loss L for which a step of the scheme is beta - alpha ∇L / 2.

    This is E‖y - X D beta‖² for dropout and E‖W (y - X beta)‖² for minibatches: as in the thesis, it has no factor ½.
    The arguments may be matrix symbols of any size, or explicit. The result is a scalar.

    >>> from symbolic import Dropout
    >>> averaged_loss([[1]], [0], Dropout("1/2"), [1])
    1/2
    """
    design, response, coefficients = _matrix(X, "X", 2), _matrix(y, "y", 1), _matrix(beta, "beta", 1)
    rows, columns = design.shape
    for name, column, length in (("y", response, rows), ("beta", coefficients, columns)):
        if column.shape != (length, 1):
            raise InputError(f"{name} has the shape {column.shape} but X has {design.shape}. It must be ({length}, 1).")
    check_scheme(scheme)
    if isinstance(design, sp.MatrixBase):
        scheme = read_scheme(scheme, Numbers(design.tolist(), "X", 2))
    laws = scheme.masks(*(int(size) if sp.sympify(size).is_Integer else size for size in design.shape))
    masks, loss = _loss_of_one_draw(scheme, laws, rows, columns)
    drawn = {name: sp.MatrixSymbol(f"mask {name}", *law.shape) for name, law in laws.items()}
    values = _given(design, response, coefficients) | {masks[name]: drawn[name] for name in laws}
    mean = expectation(sp.Trace(loss.xreplace(values)), {drawn[name]: law for name, law in laws.items()})
    return mean.doit() if not laws else mean


def _given(design: sp.MatrixExpr, response: sp.MatrixExpr, coefficients: sp.MatrixExpr) -> dict[sp.Basic, sp.Basic]:
    return {X: design, y: response, beta: coefficients, n: design.rows, d: design.cols}


def _matrix(value: object, name: str, dimensions: int) -> sp.MatrixExpr:
    if isinstance(value, sp.Basic) and is_matrix(value) and not isinstance(value, sp.MatrixBase):
        return value
    return sp.ImmutableMatrix(Numbers.read(value, name, dimensions).exact.tolist())


def _loss_of_one_draw(
    scheme: Scheme, laws: Mapping[str, Law], rows: sp.Expr, columns: sp.Expr
) -> tuple[MaskSymbols, sp.MatrixExpr]:
    """Return symbols for the masks, and the loss in them and in X, y and beta, all of symbolic size."""
    name = type(scheme).__name__
    if len(scheme.initial(beta)) > 1:
        raise InputError(
            f"{name} has more state than beta, and no loss of its own. Pass the scheme that it is built on."
        )
    for masks in _symbolic_masks(laws, rows, columns):
        reader = Normaliser(X, laws={masks[name]: law for name, law in laws.items()})
        with contextlib.suppress(InputError, sp.ShapeError):
            gradient = reader.read(_gradient(scheme, X, beta, masks))
            break
    else:
        raise InputError(f"{name}.update does not work on a design of symbolic size, so its loss cannot be derived.")
    hessian = jacobian(gradient, beta)
    constant = None
    if degrees(gradient, [beta]) in ({1}, {0, 1}) and not (hessian - hessian.transposed()).simplified():
        constant = _constant(scheme, masks, reader)
    if constant is None:
        raise NoExactAnswerError(
            f"A step of {name} is not the gradient of a squared error in its masks, so it has no averaged loss. "
            "symbolic.recursions gives its mean step."
        )
    # Half the gradient is H beta - g, so the loss is betaᵀ (H beta - 2 g) plus a constant.
    varying = reader.read(beta.T).times(gradient + without(gradient, [beta]), d)
    return masks, written(constant + varying, sp.S.One)


def _symbolic_masks(laws: Mapping[str, Law], rows: sp.Expr, columns: sp.Expr) -> Iterator[MaskSymbols]:
    """Yield each way to read the lengths of the masks as n and d. If these are equal, only `update` tells which."""

    def shapes(law: Law) -> list[tuple[sp.Expr, sp.Expr]]:
        first, second = ([s for s, size in ((n, rows), (d, columns)) if size == axis] + [axis] for axis in law.shape)
        return [(a, a) for a in first] if law.diagonal else list(itertools.product(first, second))

    for chosen in itertools.product(*map(shapes, laws.values())):
        yield {name: sp.MatrixSymbol(f"mask_{name}", *shape) for name, shape in zip(laws, chosen, strict=True)}


def _gradient(scheme: Scheme, design: sp.MatrixExpr, at: sp.MatrixExpr, masks: MaskSymbols) -> sp.MatrixExpr:
    return at - scheme.update((at,), design, y, sp.S.One, masks)[0]


def _constant(scheme: Scheme, masks: MaskSymbols, reader: Normaliser) -> Form | None:
    """Return the loss at beta = 0, which the gradient does not show; None if the loss is no squared error.

    It does not depend on X, and a squared error vanishes at a perfect fit. So take y itself as the only column, and
    keep it. The error is then h b² - 2 g b + constant, which has a double root if the constant is g² / h.
    """
    kept = {
        name: sp.OneMatrix(*(1 if size == d else size for size in mask.shape)) if mask.has(d) else mask
        for name, mask in masks.items()
    }
    b = sp.MatrixSymbol("b", 1, 1)
    fit = reader.read(_gradient(scheme, y, b, kept))
    fit -= without(fit, [y])
    g, h = without(fit, [b]).scaled(sp.S.NegativeOne).simplified(), jacobian(fit, b).simplified()
    if not g or g.terms.keys() != h.terms.keys():
        return None
    ratios = {sp.cancel(weight / h.terms[network]) for network, weight in g}
    return g.scaled(*ratios) if len(ratios) == 1 else None
