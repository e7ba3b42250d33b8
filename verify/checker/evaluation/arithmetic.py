"""What an arithmetic offers to a claim. Its own representation of a number, vector or matrix is called `Raw`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import sympy as sp

from symbolic.model import Scheme

from .instance import Domain

Raw = Any
"""Supports + - * / @ and unary minus, with NumPy's meaning."""
Comparator = Literal["<", "<=", "==", "!=", "<<"]
STRICT = ("<", "!=")
Extreme = Literal["least", "greatest", "radius"]
VECTORS = ("target", "mean")
WRITTEN_DIGITS = 12


def was_rounded(value: object) -> bool:
    """Whether a number in a claim is a float with more digits than anyone writes, such as Python's 1/3."""
    return isinstance(value, float) and float(f"{value:.{WRITTEN_DIGITS}g}") != value


@dataclass(frozen=True)
class Outcome:
    """How a comparison came out."""

    holds: bool | None
    """None if the arithmetic cannot tell the sides apart."""
    excess: float = 0.0
    """By how much it fails, at the least, on a scale from -1 to 1. It guides the search."""
    ratio: float | None = None
    """The smaller side over the larger one, if that is more than a ratio of rounding errors."""
    blurred: bool = False
    """Whether `holds` is None because the sides are known too roughly, rather than because they tie."""


@dataclass(frozen=True)
class Question:
    """The arguments of `moments`. With `sigma`, the response is beta_star; otherwise it is y."""

    X: Raw
    response: Raw
    sigma: Raw | None
    scheme: Any
    alpha: Raw | Callable[[int], object]
    beta0: Raw
    start_covariance: Raw | None


class ClaimArithmetic(ABC):
    """One way to evaluate claims."""

    @abstractmethod
    def size(self, axis: str | int) -> Any:
        """Return the length of an axis, as an int or a symbol."""

    @abstractmethod
    def variable(self, name: str, domain: Domain) -> Raw:
        """Return a variable. An integer one is an int, if it has a value; a mask is a diagonal matrix."""

    @abstractmethod
    def response(self, X: Raw) -> Raw:
        """Return the given y."""

    @abstractmethod
    def constant(self, value: Any) -> Raw:
        """Return a number, or nested lists of numbers, that the claim spells out."""

    @abstractmethod
    def as_sympy(self, scalar: Raw) -> sp.Expr: ...

    @abstractmethod
    def shape(self, raw: Raw) -> tuple[Any, ...]: ...

    @abstractmethod
    def identity(self, size: Any) -> Raw: ...

    @abstractmethod
    def transpose(self, matrix: Raw) -> Raw: ...

    @abstractmethod
    def trace(self, matrix: Raw) -> Raw: ...

    @abstractmethod
    def diag(self, matrix: Raw) -> Raw:
        """Return the matrix with zeros off its diagonal."""

    @abstractmethod
    def outer(self, left: Raw, right: Raw) -> Raw: ...

    @abstractmethod
    def kronecker(self, left: Raw, right: Raw) -> Raw: ...

    @abstractmethod
    def entries(self, array: Raw, index: Any) -> Raw:
        """Return array[index]."""

    @abstractmethod
    def stack(self, parts: Sequence[Raw]) -> Raw:
        """Return the vector of these numbers, or the matrix of these rows."""

    @abstractmethod
    def power(self, base: Raw, exponent: Raw | int) -> Raw:
        """Return a number to any power, or a matrix to a whole one."""

    @abstractmethod
    def function(self, name: Literal["sqrt", "exp", "log", "abs"], scalar: Raw) -> Raw: ...

    @abstractmethod
    def greatest(self, scalars: Sequence[Raw]) -> Raw: ...

    @abstractmethod
    def norm(self, array: Raw) -> Raw:
        """Return the Euclidean norm of a vector or the spectral norm of a matrix."""

    @abstractmethod
    def eigenvalue(self, matrix: Raw, which: Extreme) -> Raw: ...

    @abstractmethod
    def inverse(self, matrix: Raw) -> Raw: ...

    @abstractmethod
    def pseudo_inverse(self, matrix: Raw) -> Raw: ...

    @abstractmethod
    def expect(self, function: Callable[[Raw], Raw], axis: str | int, p: Raw) -> Raw:
        """Return the mean of function(D) over a diagonal Bernoulli(p) mask D."""

    @abstractmethod
    def moment(self, question: Question, name: str, *arguments: Any) -> Raw:
        """Return the attribute `name` of the question's moments, called with a step or a matrix if it takes one."""

    @abstractmethod
    def threshold(self, X: Raw, scheme: Scheme) -> Raw: ...

    @abstractmethod
    def compare(self, operator: Comparator, left: Raw, right: Raw) -> Outcome: ...

    def decide(self, operator: Comparator, holds: bool | None) -> bool:
        """Return the branch that a claim takes on a comparison. Sides that cannot be told apart count as equal."""
        return operator not in STRICT if holds is None else holds
