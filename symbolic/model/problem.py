"""A question put to any of the three routes: data, scheme, step size and start, checked once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeGuard

import numpy as np
import sympy as sp

from .errors import InputError
from .laws import Multinomial, Subset
from .layering import changes_with_k, is_built_in, period, snapshot, unaveraged
from .numbers import ArrayField, Floats, Numbers, positive_number
from .scheme import Scheme
from .schemes import GradientDescent
from .trace_cache import StepTracer
from .tracing import laws_of

Schedule = Callable[[int], object]
StartSampler = Callable[[np.random.Generator, int], Floats]


@dataclass(frozen=True)
class LinearModel:
    """A response y = X beta_star + noise, with independent N(0, sigma^2) noise that is drawn once per run."""

    beta_star: ArrayField
    sigma: sp.Expr = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "beta_star", Numbers.read(self.beta_star, "beta_star", 1))
        object.__setattr__(self, "sigma", positive_number(self.sigma, "sigma", or_zero=True))


@dataclass(frozen=True)
class RandomStart:
    """A random beta_0 that is independent of y and of the masks. Simulations draw it from the normal law.

    Or else they call `sample(rng, runs)` for an array of shape (runs, d), which must have this mean and covariance.
    """

    mean: ArrayField
    covariance: ArrayField
    sample: StartSampler | None = None

    def __post_init__(self) -> None:
        mean, covariance = Numbers.read(self.mean, "beta0", 1), Numbers.read(self.covariance, "covariance", 2)
        if covariance.shape != (len(mean), len(mean)):
            raise InputError(f"The start has {len(mean)} entries but its covariance has shape {covariance.shape}.")
        if not _is_covariance(covariance):
            raise InputError(f"The covariance of the start must be symmetric, positive semidefinite; got {covariance}.")
        object.__setattr__(self, "mean", mean)
        object.__setattr__(self, "covariance", covariance)


def _is_covariance(matrix: Numbers) -> bool:
    if matrix.has_symbols:
        return bool(sp.Matrix(matrix.exact).is_symmetric())
    scales = np.sqrt(np.abs(np.diag(matrix.floats)))
    scales[scales == 0] = np.finfo(float).eps * (scales.max() or 1)
    correlation = matrix.floats / scales / scales[:, None]
    rounding = 1e-14 * len(matrix)
    return bool(
        np.abs(correlation - correlation.T).max() <= rounding and np.linalg.eigvalsh(correlation)[0] >= -rounding
    )


def read_scheme(scheme: object, X: Numbers) -> Scheme:
    """Return a snapshot of a user's scheme, made ready for the design X and checked against its shape."""
    ready = _for_design(scheme, X)
    for law in laws_of(ready, *X.shape).values():
        for size in (*law.shape, law.count if isinstance(law, Subset | Multinomial) else 1):
            if isinstance(size, sp.Expr) and size.free_symbols:
                raise InputError(
                    f"On a given design the batch size must be a whole number; got {size}. "
                    "Substitute a number, or use symbolic.recursions for every size."
                )
    return ready


def _for_design(scheme: object, X: Numbers) -> Scheme:
    if isinstance(scheme, Scheme):
        own = snapshot(scheme)
        ready = own.for_design(X)
        if not isinstance(ready, Scheme):
            raise InputError(f"{type(scheme).__name__}.for_design must return a scheme; got {ready!r}.")
        return ready if ready is own else snapshot(ready)
    if isinstance(scheme, type) and issubclass(scheme, Scheme):
        raise InputError(f"scheme must be an instance, as in {scheme.__name__}(...); got the class itself.")
    raise InputError(f"scheme must be a symbolic.Scheme, such as symbolic.Minibatch(0.5); got {scheme!r}.")


def _at(scheme: Scheme, k: int) -> Scheme:
    """Return the rule of step k. An `at` may hand out one object again and again, with other fields."""
    return snapshot(scheme.at(k)) if changes_with_k(scheme) else scheme


def _is_schedule(value: object) -> TypeGuard[Schedule]:
    return callable(value) and not isinstance(value, sp.Basic | type)


@dataclass(frozen=True)
class Problem:
    """The checked arguments of `moments` and `simulate`. The scheme and the step size may be functions of k."""

    X: Numbers
    y: Numbers | LinearModel
    scheme: Scheme | Schedule
    alpha: sp.Expr | Schedule
    start: Numbers
    """E[beta_0]."""
    start_covariance: Numbers | None
    start_sample: StartSampler | None = None

    @classmethod
    def read(cls, X: object, y: object, scheme: object, alpha: object, beta0: object = None) -> Problem:
        """Check a user's arguments against each other."""
        design = Numbers.read(X, "X", 2)
        n, d = design.shape
        response = y if isinstance(y, LinearModel) else Numbers.read(y, "y", 1)
        if isinstance(response, LinearModel):
            _check_length(response.beta_star, d, "columns")
        else:
            _check_length(response, n, "rows")
        if isinstance(beta0, RandomStart):
            start, covariance = beta0.mean, beta0.covariance
        else:
            start, covariance = Numbers.read(np.zeros(d) if beta0 is None else beta0, "beta0", 1), None
        _check_length(start, d, "columns")
        problem = cls(
            design,
            response,
            scheme if _is_schedule(scheme) else read_scheme(scheme, design),
            alpha if _is_schedule(alpha) else positive_number(alpha, "alpha"),
            start,
            covariance,
            beta0.sample if isinstance(beta0, RandomStart) else None,
        )
        if problem.scheduled:
            try:
                problem.step(0)
            except ZeroDivisionError as error:
                raise InputError("A schedule divides by zero at k = 0, where it starts. Divide by k + 1.") from error
        if isinstance(problem.scheme, Scheme) and not is_built_in(problem.scheme):
            problem.trace.keep(problem.steady)
            if not changes_with_k(iterated := unaveraged(problem.scheme)):
                problem.trace.keep(iterated)
        return problem

    @property
    def n(self) -> int:
        return self.X.shape[0]

    @property
    def d(self) -> int:
        return self.X.shape[1]

    @property
    def scheduled(self) -> bool:
        """Whether the user gave the scheme or the step size as a function of k."""
        return _is_schedule(self.scheme) or _is_schedule(self.alpha)

    @property
    def varies(self) -> bool:
        """Whether `step` depends on k."""
        return self.scheduled or changes_with_k(self.scheme)

    @property
    def period(self) -> int:
        """The steps of a shuffled epoch, at whose ends a limit is taken, or else 1."""
        return period(self.step(0)[0], self.n, self.d)

    def step(self, k: int) -> tuple[Scheme, sp.Expr]:
        """Return the scheme and the step size that lead from k to k + 1."""
        scheme = self.scheme if isinstance(self.scheme, Scheme) else read_scheme(self.scheme(k), self.X)
        return _at(scheme, k), self.step_size(k)

    def step_size(self, k: int) -> sp.Expr:
        """Return the step size that leads from k to k + 1."""
        return positive_number(self.alpha(k), f"alpha({k})", or_zero=True) if _is_schedule(self.alpha) else self.alpha

    def rules(self, steps: int) -> list[Scheme]:
        """Return the schemes of the first steps. Their `masks` have yet to be checked against the shape of X."""
        scheme = self.scheme
        if isinstance(scheme, Scheme):
            return [_at(scheme, k) for k in range(steps)]
        return [_at(_for_design(scheme(k), self.X), k) for k in range(steps)]

    @cached_property
    def trace(self) -> StepTracer:
        """Called with a scheme, it returns one step on this design. A user's rule was traced when it was read."""
        return StepTracer(self.n, self.d)

    @cached_property
    def steady(self) -> Scheme:
        """The scheme that defines the target. A scheme that changes with k has none, so least squares stands in."""
        if not isinstance(self.scheme, Scheme):
            return GradientDescent()
        return snapshot(self.scheme.steady) if changes_with_k(unaveraged(self.scheme)) else self.scheme.steady


def _check_length(vector: Numbers, length: int, of: str) -> None:
    if len(vector) != length:
        raise InputError(f"{vector.name} has {len(vector)} entries but X has {length} {of}. They must match.")
