"""A question about moments whose numbers are fractions or balls."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
import sympy as sp
from flint import arb, fmpq

from symbolic.model import (
    InputError,
    Masks,
    NoExactAnswerError,
    Numbers,
    Scheme,
    State,
    Wrapper,
    changes_with_k,
    exact_number,
    is_built_in,
    layers,
    read_scheme,
    rounded_floats,
    settings,
    snapshot,
    substituted,
    trace_step,
    unaveraged,
    with_settings,
)

from .balls import Real
from .linalg.matrices import Reals, is_rational, listed

_SPREAD = sp.Symbol("rounding of a list", positive=True)


def to_sympy(numbers: Reals, name: str, values: dict[sp.Basic, Real]) -> Reals:
    """Return an array of SymPy's fractions, with a symbol for each ball. `values` gains those."""
    entries, known = np.empty(numbers.size, dtype=object), dict[fmpq, sp.Rational]()
    for place, number in enumerate(listed(numbers)):
        if isinstance(number, arb):
            entries[place] = sp.Symbol(f"{name} {place}", real=True)
            values[entries[place]] = number
        else:
            if number not in known:
                known[number] = sp.Rational(int(number.p), int(number.q))
            entries[place] = known[number]
    return entries.reshape(numbers.shape)


def holds_symbols(setting: object) -> bool:
    """Return whether a setting of a scheme or of a law is a formula in symbols."""
    return bool(setting.has_symbols if isinstance(setting, Numbers) else getattr(setting, "free_symbols", False))


@contextmanager
def symbols_for_balls(scheme: Scheme, has_symbols: bool) -> Iterator[None]:
    """Where a user's rule fails on the symbols that stand for balls, say so, as it may well have a value."""
    try:
        yield
    except (InputError, TypeError) as error:
        if not has_symbols or is_built_in(scheme):
            raise
        raise NoExactAnswerError(f"{type(scheme).__name__} cannot take an irrational number: {error}") from error


class _OneStep(Wrapper):
    """The rule of one step of a scheme that changes with k, which no longer does."""

    at = Scheme.at

    def update(self, state: State, X: sp.MatrixExpr, y: sp.MatrixExpr, alpha: sp.Expr, masks: Masks) -> State:
        return self.scheme.update(state, X, y, alpha, masks)


@dataclass(frozen=True, eq=False)
class ValuedScheme:
    """A scheme that is ready for one design, with the values of the symbols in its settings."""

    scheme: Scheme
    values: Mapping[sp.Basic, Real] = field(default_factory=dict)
    rounded: Mapping[sp.Rational, sp.Symbol] = field(default_factory=dict)
    """The symbol that is to stand for each long decimal in the step and its laws that came from a rounded float."""
    enclose: Callable[[float], arb | None] = lambda _: None
    """Gives the ball around what a rounded float may have meant, or None if it is exact after all."""
    shape: tuple[int, ...] = ()

    @classmethod
    def on_design(
        cls, scheme: Scheme, values: Mapping[sp.Basic, Real], X: Reals, enclose: Callable[[float], arb | None]
    ) -> ValuedScheme:
        """Fill in what the scheme takes from X."""
        known = dict(values)
        reads_design = any(
            type(layer).for_design not in (Scheme.for_design, Wrapper.for_design) for layer in layers(scheme)
        )
        design = Numbers(to_sympy(X, "entry of X", known) if reads_design else np.zeros(X.shape), "X", 2)
        with symbols_for_balls(scheme, bool(known) or any(map(holds_symbols, settings(scheme)))):
            return cls(read_scheme(scheme, design), known, {}, enclose, X.shape)._unrounded()

    def at(self, k: int) -> ValuedScheme:
        """Return the rule of the step from k to k + 1. Its own `at` may have calculated it in floats."""
        if not changes_with_k(self.scheme):
            return self
        return replace(self, scheme=_OneStep(snapshot(self.scheme.at(k))))._unrounded()

    def _unrounded(self) -> ValuedScheme:
        known, rounded = dict(self.values), dict(self.rounded)
        for number in rounded_floats(self.scheme, *self.shape):
            if (ball := self.enclose(number)) is not None:
                symbol = sp.Symbol(f"rounded {len(rounded)}", real=True)
                known[rounded.setdefault(exact_number(number, "A number"), symbol)] = ball
                # Probabilities are divided by their sum and weights by those, which may add up four such errors.
                spread = 4 * ball.rad() / abs(number)
                known[_SPREAD] = arb(1, spread.max(arb(known.get(_SPREAD, 0)).rad()))
        if not rounded:
            return self
        marked = replace(self, values=known, rounded=rounded)
        scheme = with_settings(self.scheme, marked.with_symbols)
        try:
            trace_step(unaveraged(scheme).at(0), *self.shape)
        except (InputError, TypeError):
            # The rule needs its settings as numbers. What it calculates from them in floats is marked in its step.
            return marked
        return replace(marked, scheme=scheme)

    def with_symbols(self, setting: object) -> object:
        """Return a setting or a formula with symbols for what was rounded."""
        number = exact_number(setting, "A number") if isinstance(setting, float) and np.isfinite(setting) else setting
        if isinstance(number, sp.Basic | sp.MatrixBase):
            changed = number.xreplace(self.rounded)
            return setting if changed == number else changed
        if isinstance(setting, Numbers) and not self.rounded.keys().isdisjoint(setting.source.exact.flat):
            return Numbers(setting.exact * _SPREAD, setting.name, len(setting.shape))
        if isinstance(setting, np.ndarray) and setting.dtype.kind == "f":
            entries = np.array([self.with_symbols(entry) for entry in setting.ravel().tolist()], dtype=object)
            return entries.reshape(setting.shape) if any(isinstance(one, sp.Basic) for one in entries) else setting
        return setting

    @property
    def is_rational(self) -> bool:
        """Whether none of its values is a ball."""
        return all(isinstance(value, fmpq) for value in self.values.values())

    def exactly(self) -> Scheme:
        """Return the scheme with its values, which must be fractions."""
        values = {symbol: to_sympy(np.array(value), "", {}).item() for symbol, value in self.values.items()}
        return substituted(self.scheme, values) if values else self.scheme


@dataclass(frozen=True, eq=False)
class IntervalProblem:
    """The arguments of `symbolic.moments`, in fractions and balls. The scheme and the step may be functions of k."""

    X: Reals
    response: Reals
    """beta_star where there is a `sigma`, and otherwise y."""
    scheme: ValuedScheme | Callable[[int], ValuedScheme]
    alpha: Real | Callable[[int], Real]
    beta0: Reals
    sigma: Real | None = None
    start_covariance: Reals | None = None

    def step(self, k: int) -> tuple[ValuedScheme, Real]:
        """Return the scheme and the step size that lead from k to k + 1."""
        return self.scheme(k) if callable(self.scheme) else self.scheme, self.alpha(k) if callable(
            self.alpha
        ) else self.alpha

    @property
    def scheduled(self) -> bool:
        """Whether the scheme or the step size is given as a function of k."""
        return callable(self.scheme) or callable(self.alpha)

    @property
    def has_rational_data(self) -> bool:
        """Whether there is no ball in the design, the response and the start."""
        arrays = self.X, self.response, self.beta0, self.start_covariance
        return not isinstance(self.sigma, arb) and all(array is None or is_rational(array) for array in arrays)
