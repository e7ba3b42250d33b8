"""The built-in ways to mask the rows and columns of the design."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any, get_args

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from .errors import InputError
from .fields import with_fields
from .laws import (
    Bernoulli,
    LastBatch,
    Law,
    Multinomial,
    Normal,
    OneOf,
    Shuffle,
    Subset,
    distribution,
    keep_probabilities,
    shares,
)
from .numbers import ArrayField, Numbers, positive_number, whole_number, whole_or_symbol
from .scheme import Masks, Scheme, State


@dataclass(frozen=True)
class GradientDescent(Scheme):
    """Step along the full gradient of the summed loss |y - X beta|^2 / 2."""

    def masks(self, n: int, d: int) -> dict[str, Law]:
        return {}

    def update(self, state: State, X: sp.MatrixExpr, y: sp.MatrixExpr, alpha: sp.Expr, masks: Masks) -> State:
        (beta,) = state
        return (beta + alpha * X.T @ (y - X @ beta),)


class _MaskedRows(Scheme):
    def update(self, state: State, X: sp.MatrixExpr, y: sp.MatrixExpr, alpha: sp.Expr, masks: Masks) -> State:
        """Step beta to beta + alpha X^T W (y - X beta), for the row mask W."""
        (beta,) = state
        return (beta + alpha * X.T @ masks["W"] @ (y - X @ beta),)


class _MaskedGradient(Scheme):
    def update(self, state: State, X: sp.MatrixExpr, y: sp.MatrixExpr, alpha: sp.Expr, masks: Masks) -> State:
        """Step beta to beta + alpha D X^T (y - X beta), for the column mask D."""
        (beta,) = state
        return (beta + alpha * masks["D"] @ X.T @ (y - X @ beta),)


@dataclass(frozen=True)
class _Keeping:
    p: sp.Expr | Numbers

    def __post_init__(self) -> None:
        object.__setattr__(self, "p", keep_probabilities(self.p))


@dataclass(frozen=True)
class Minibatch(_Keeping, _MaskedRows):
    """Keep each row independently with probability p, or row i with p[i]."""

    def masks(self, n: int, d: int) -> dict[str, Law]:
        return {"W": Bernoulli(n, self.p)}


@dataclass(frozen=True)
class Dropout(_Keeping, Scheme):
    """Keep each column independently with probability p, or column j with p[j], in the prediction and the step."""

    def masks(self, n: int, d: int) -> dict[str, Law]:
        return {"D": Bernoulli(d, self.p)}

    def update(self, state: State, X: sp.MatrixExpr, y: sp.MatrixExpr, alpha: sp.Expr, masks: Masks) -> State:
        """Step beta to beta + alpha D X^T (y - X D beta), for the column mask D."""
        (beta,), D = state, masks["D"]
        return (beta + alpha * D @ X.T @ (y - X @ D @ beta),)


@dataclass(frozen=True)
class SimplifiedDropout(_Keeping, _MaskedGradient):
    """Keep each entry of the full gradient independently with probability p, or entry j with p[j]."""

    def masks(self, n: int, d: int) -> dict[str, Law]:
        return {"D": Bernoulli(d, self.p)}


@dataclass(frozen=True)
class DropoutMinibatch(_Keeping, Scheme):
    """Dropout that keeps columns with probability p, on a minibatch that keeps rows with probability p_rows."""

    p_rows: sp.Expr | Numbers

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "p_rows", keep_probabilities(self.p_rows, "p_rows"))

    def masks(self, n: int, d: int) -> dict[str, Law]:
        return {"D": Bernoulli(d, self.p), "W": Bernoulli(n, self.p_rows)}

    def update(self, state: State, X: sp.MatrixExpr, y: sp.MatrixExpr, alpha: sp.Expr, masks: Masks) -> State:
        """Step beta to beta + alpha D X^T W (y - X D beta), for the column mask D and the row mask W."""
        (beta,), D = state, masks["D"]
        return (beta + alpha * D @ X.T @ masks["W"] @ (y - X @ D @ beta),)


@dataclass(frozen=True)
class _Batched:
    size: int | sp.Expr
    """A SymPy symbol serves in formulas for every size."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", whole_or_symbol(self.size, "The batch size", minimum=1))


@dataclass(frozen=True)
class FixedBatch(_Batched, _MaskedRows):
    """Sum the gradient over `size` rows, drawn afresh at every step, without replacement unless asked."""

    replace: bool = False

    def masks(self, n: int, d: int) -> dict[str, Law]:
        return {"W": (Multinomial if self.replace else Subset)(n, self.size)}


@dataclass(frozen=True)
class OnePass(_Batched, Scheme):
    """Sum the gradient over `size` fresh Gaussian rows with covariance G / n, where G = X^T X.

    A row's label is its least-squares fit plus independent normal noise of variance |r|^2 / n, for the residual r.
    Such a row and its label are z^T X and z^T y over sqrt(n), for a standard normal z: the noise z^T r is independent
    of the row because X^T r = 0, whatever the rank of X.
    """

    def masks(self, n: int, d: int) -> dict[str, Law]:
        return {"Z": Normal(self.size, n)}

    def update(self, state: State, X: sp.MatrixExpr, y: sp.MatrixExpr, alpha: sp.Expr, masks: Masks) -> State:
        """Step beta to beta + (alpha / n) X^T Z^T Z (y - X beta), where each row of Z is one z."""
        (beta,), Z = state, masks["Z"]
        return (beta + alpha / X.rows * X.T @ Z.T @ Z @ (y - X @ beta),)


@dataclass(frozen=True)
class ShuffledEpochs(_Batched, _MaskedRows):
    """Shuffle the rows before every epoch and go through them in batches of `size`; k counts batches.

    A short last batch is summed like the others ("sum"), weighs as much as a full one, as it does under a mean loss
    ("mean"), or is left out ("drop").
    """

    last: LastBatch = "sum"

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", whole_number(self.size, "The batch size", minimum=1))
        if self.last not in get_args(LastBatch):
            raise InputError(f"last must be one of {get_args(LastBatch)}; got {self.last!r}.")

    def masks(self, n: int, d: int) -> dict[str, Law]:
        return {"W": Shuffle(n, self.size, self.last)}

    @property
    def steady(self) -> Scheme:
        return FixedBatch(self.size)


@dataclass(frozen=True)
class _SingleChoice(Scheme):
    probabilities: str | ArrayField = "uniform"
    weights: str | ArrayField = "one"

    def __post_init__(self) -> None:
        if not isinstance(self.probabilities, str):
            object.__setattr__(self, "probabilities", distribution(self.probabilities))
        elif self.probabilities not in ("uniform", "norm"):
            raise InputError(f'probabilities must be "uniform", "norm" or a list; got {self.probabilities!r}.')
        if not isinstance(self.weights, str | Numbers):
            object.__setattr__(self, "weights", Numbers(self.weights, "weights", 1))
            # Reading the extremes exactly costs more than a step of a simulation.
            if not (self.weights.is_machine and self.weights.floats.min() >= 0):
                for extreme in self.weights.extremes():
                    positive_number(extreme, "each weight", or_zero=True)
        elif isinstance(self.weights, str) and self.weights not in ("one", "unbiased", "norm"):
            raise InputError(f'weights must be "one", "unbiased", "norm" or a list; got {self.weights!r}.')

    def _filled_in(self, X: Numbers, axis: int) -> Scheme:
        shape = (X.shape[axis],)
        norms = X.map(_SQUARED_NORMS[axis], "squared norms", shape)
        ones = norms.map(_ones, "weights", shape)
        probabilities = self.probabilities
        if isinstance(probabilities, str):
            if probabilities == "norm" and X.is_zero:
                raise InputError('X is zero, so its norms give no probabilities. Use "uniform".')
            probabilities = (norms if probabilities == "norm" else ones).map(shares, "probabilities", shape)
        if len(probabilities) != shape[0]:
            raise InputError(
                f"There are {len(probabilities)} probabilities for {shape[0]} {('rows', 'columns')[axis]}."
            )
        weights = self.weights
        if isinstance(weights, str):
            inverted = {"one": ones, "unbiased": probabilities, "norm": norms}[weights]
            weights = inverted.map(_reciprocals, "weights", shape)
        return with_fields(self, probabilities=probabilities, weights=weights)

    def _law(self) -> Law:
        if isinstance(self.probabilities, str) or isinstance(self.weights, str):
            raise InputError(f"{self} takes its law from a concrete design. Use symbolic.moments or numeric.moments.")
        return OneOf(self.probabilities, self.weights)


@dataclass(frozen=True)
class SingleRow(_SingleChoice, _MaskedRows):
    """Step along one row's gradient, times that row's weight.

    `probabilities` is "uniform", "norm" (in proportion to the squared norm) or a list. `weights` is "one", "unbiased"
    (one over the probability), "norm" (one over the squared norm) or a list. SingleRow("norm", "unbiased") is
    importance sampling; SingleRow("norm", "norm") with alpha = 1 is the randomised Kaczmarz method.
    """

    def for_design(self, X: Numbers) -> Scheme:
        return self._filled_in(X, axis=0)

    def masks(self, n: int, d: int) -> dict[str, Law]:
        return {"W": self._law()}


@dataclass(frozen=True)
class SingleColumn(_SingleChoice, _MaskedGradient):
    """Step one coefficient along the full gradient, times that column's weight.

    The arguments are those of SingleRow. SingleColumn("norm", "norm") with alpha = 1 is randomised coordinate descent.
    """

    def for_design(self, X: Numbers) -> Scheme:
        return self._filled_in(X, axis=1)

    def masks(self, n: int, d: int) -> dict[str, Law]:
        return {"D": self._law()}


def _squared_norms(X: NDArray[Any], axis: int) -> NDArray[Any]:
    return np.asarray(np.einsum("ij,ij->" + "ij"[axis], X, X))


_SQUARED_NORMS = partial(_squared_norms, axis=0), partial(_squared_norms, axis=1)


def _ones(values: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(values**0)


def _reciprocals(values: NDArray[Any]) -> NDArray[Any]:
    # A zero row is never drawn, or adds nothing if it is, so any finite weight serves.
    return np.asarray(1 / np.where(values == 0, _ones(values), values))
