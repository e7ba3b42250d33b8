"""The `c` that a claim's functions receive: its variables, its moments, and functions of them."""

from __future__ import annotations

import operator
from collections.abc import Callable
from copy import copy
from functools import cached_property
from inspect import signature
from typing import Any

import sympy as sp

from symbolic.model import Scheme

from .arithmetic import ClaimArithmetic, Question
from .claim import Claim
from .errors import ClaimError, EmptyRangeError
from .instance import START_FACTOR, Domain, Kind
from .moments import MomentsOf, Run
from .values import ArrayValue, Value

MAX_K = 500
"""The largest k, or other integer without a stated end, that the search tries."""
_RESERVED = {"X": Domain("real", ("n", "d")), "y": Domain("real", ("n",)), "alpha": Domain("positive")}


class Context(MomentsOf):
    """A claim is about every value of each variable that it uses. Using one is all it takes to declare it."""

    def __init__(self, claim: Claim, arithmetic: ClaimArithmetic) -> None:
        super().__init__(arithmetic)
        self._claim = claim
        self._declared = dict(_RESERVED)
        self.noise = claim.noise

    def _variable(self, name: str, kind: Kind, *sizes: object, low: int = 0, high: int = 0) -> Any:
        domain = Domain(kind, tuple(map(self._axis, sizes)), low, high)
        if self._declared.setdefault(name, domain) != domain:
            raise ClaimError(f"The variable {name} is used with two kinds, shapes or ranges. Give each its own name.")
        return self._wrap(self._arithmetic.variable(name, domain))

    def _axis(self, size: object) -> str | int:
        return next((name for name in "nd" if name in vars(self) and vars(self)[name] is size), None) or super()._axis(
            size
        )

    def real(self, name: str, *sizes: str | int) -> Any:
        """Any number; with one size, such as "n", any vector; with two, any matrix."""
        return self._variable(name, "real", *sizes)

    def positive(self, name: str, *sizes: str | int) -> Any:
        """Any positive number, or array of them."""
        return self._variable(name, "positive", *sizes)

    def probability(self, name: str, *sizes: str | int) -> Any:
        """Any number strictly between 0 and 1, or array of them."""
        return self._variable(name, "probability", *sizes)

    def integer(self, name: str, low: Any = 0, high: Any = MAX_K) -> Any:
        """Any whole number from low to high, both included."""
        low, high = operator.index(low), operator.index(high)
        if low > high:
            raise EmptyRangeError(f"{name} has no value from {low} to {high}")
        return self._variable(name, "integer", low=low, high=high)

    def mask(self, name: str, size: str | int) -> Any:
        """Any diagonal matrix of zeros and ones: one draw of a mask."""
        return self._variable(name, "mask", size)

    def size(self, name: str) -> Any:
        """The size that has this name."""
        return self._wrap(self._arithmetic.size(name))

    def expect(self, function: Callable[[Any], Any], size: str | int, p: Any = None) -> Any:
        """The mean of function(D), for a diagonal D of independent Bernoulli(p) entries; p defaults to c.p."""
        keep = self._raw(self.p if p is None else p, "c.expect's p", 0)
        return self._wrap(
            self._arithmetic.expect(lambda D: self.array(function(self._wrap(D))).raw, self._axis(size), keep)
        )

    @cached_property
    def n(self) -> Any:
        return self.size("n")

    @cached_property
    def d(self) -> Any:
        return self.size("d")

    @cached_property
    def k(self) -> Any:
        return self.integer("k")

    @cached_property
    def X(self) -> Any:
        return self.real("X", "n", "d")

    @cached_property
    def y(self) -> Any:
        if self.noise:
            raise ClaimError("With noise=True, y is random. Use c.beta_star, or drop noise=True.")
        return self._wrap(self._arithmetic.response(self.X.raw))

    @cached_property
    def beta_star(self) -> Any:
        return self.real("beta_star", "d")

    @cached_property
    def beta0(self) -> Any:
        """The start, or its mean."""
        return self.real("beta0", "d")

    @cached_property
    def start_covariance(self) -> Any:
        factor = self.real(START_FACTOR, "d", "d") if self._claim.random_start else 0 * self.I
        return factor @ factor.T

    @cached_property
    def alpha(self) -> Any:
        return self.positive("alpha")

    @cached_property
    def p(self) -> Any:
        return self.probability("p")

    @cached_property
    def I(self) -> Any:  # noqa: E743
        """The d-by-d identity."""
        return self.identity("d")

    @cached_property
    def G(self) -> Any:
        """The Gram matrix X^T X."""
        return self.X.T @ self.X

    @cached_property
    def full_rank(self) -> Any:
        """The hypothesis that G is invertible."""
        return self.min_eigenvalue(self.G) > 0

    @cached_property
    def residual(self) -> Any:
        """y - X target."""
        return self.y - self.X @ self.target

    @cached_property
    def scheme(self) -> Any:
        """The claim's scheme on this instance."""
        given = self._claim.scheme
        if given is None:
            raise ClaimError("The claim uses moments but has no scheme. Add one, as in Claim(..., scheme=Minibatch).")
        return self._made(given if isinstance(given, Scheme | type) else given(self))

    def _made(self, scheme: Any) -> Any:
        """Return a scheme as the engines take it. A class that needs an argument is given c.p."""
        if isinstance(scheme, type):
            needs_p = any(one.name == "p" or one.default is one.empty for one in signature(scheme).parameters.values())
            return _plain(scheme(self.p) if needs_p else scheme())
        return (lambda k: _plain(scheme(k))) if callable(scheme) else _plain(scheme)

    def moments(
        self,
        scheme: Any = None,
        alpha: Any = None,
        *,
        X: Any = None,
        y: Any = None,
        beta0: Any = None,
        sigma: Any = None,
    ) -> Run:
        """The moments with another scheme, step, design, response, start or noise level; the rest is the claim's.

        As in `symbolic.moments`, the scheme and the step may be functions of k.
        """
        is_noisy = y is None and (self.noise or sigma is not None)
        response = (self.beta_star if is_noisy else self.y) if y is None else y
        step = self.alpha if alpha is None else alpha
        question = Question(
            X=self._raw(self.X if X is None else X, "X", 2),
            response=self._raw(response, "y", 1),
            sigma=self._raw(1 if sigma is None else sigma, "sigma", 0) if is_noisy else None,
            scheme=self.scheme if scheme is None else self._made(scheme),
            alpha=step if callable(step) else self._raw(step, "alpha", 0),
            beta0=self._raw(self.beta0 if beta0 is None else beta0, "beta0", 1),
            start_covariance=self.start_covariance.raw if self._claim.random_start and beta0 is None else None,
        )
        return Run(self._arithmetic, question)

    @cached_property
    def _question(self) -> Question:
        return self.moments()._question

    def threshold(self, scheme: Any = None, *, X: Any = None) -> Any:
        """The step size below which the second moment converges, for the claim's scheme and design or these."""
        design = self._raw(self.X if X is None else X, "X", 2)
        return self._wrap(self._arithmetic.threshold(design, self.scheme if scheme is None else self._made(scheme)))


def _plain(setting: Any) -> Any:
    """Return a scheme with SymPy numbers for the claim's values, which a user's rule keeps as it was given them."""
    if isinstance(setting, Value):
        return sp.ImmutableMatrix(setting.tolist()) if isinstance(setting, ArrayValue) else setting.as_sympy()
    if not isinstance(setting, Scheme):
        return setting
    parts = getattr(setting, "__dict__", {})
    changes = {name: plain for name, part in parts.items() if (plain := _plain(part)) is not part}
    if changes:
        setting = copy(setting)
        vars(setting).update(changes)
    return setting
