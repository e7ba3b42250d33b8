"""A question about moments whose numbers are fractions or balls."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import sympy as sp
from flint import arb, fmpq

from symbolic.model import (
    Numbers,
    Scheme,
    Wrapper,
    exact_number,
    layers,
    read_scheme,
    rounded_floats,
    substituted,
    with_settings,
)

from .balls import Real
from .matrices import Reals, is_rational

_SPREAD = sp.Symbol("rounding of a list", positive=True)


def to_sympy(numbers: Reals, name: str, values: dict[sp.Basic, Real]) -> Reals:
    """Return an array of SymPy's fractions, with a symbol for each ball. `values` gains those."""
    entries, known = np.empty(numbers.size, dtype=object), dict[fmpq, sp.Rational]()
    for place, number in enumerate(numbers.flat):
        if isinstance(number, arb):
            entries[place] = sp.Symbol(f"{name} {place}", real=True)
            values[entries[place]] = number
        else:
            if number not in known:
                known[number] = sp.Rational(int(number.p), int(number.q))
            entries[place] = known[number]
    return entries.reshape(numbers.shape)


@dataclass(frozen=True, eq=False)
class ValuedScheme:
    """A scheme that is ready for one design, with the values of the symbols in its settings."""

    scheme: Scheme
    values: Mapping[sp.Basic, Real] = field(default_factory=dict)
    rounded: Mapping[sp.Rational, sp.Symbol] = field(default_factory=dict)
    """The symbol that is to stand for each long decimal in the step and its laws that came from a rounded float."""

    @classmethod
    def on_design(
        cls, scheme: Scheme, values: Mapping[sp.Basic, Real], X: Reals, enclose: Callable[[float], arb | None]
    ) -> ValuedScheme:
        """Fill in what the scheme takes from X. `enclose` gives a ball for each float that only seems rounded."""
        known = dict(values)
        reads_design = any(
            type(layer).for_design not in (Scheme.for_design, Wrapper.for_design) for layer in layers(scheme)
        )
        design = Numbers(to_sympy(X, "entry of X", known) if reads_design else np.zeros(X.shape), "X", 2)
        ready, rounded = read_scheme(scheme, design), {}
        for place, number in enumerate(rounded_floats(ready, *X.shape)):
            if (ball := enclose(number)) is not None:
                symbol = rounded[exact_number(number, "A number")] = sp.Symbol(f"rounded {place}", real=True)
                known[symbol] = ball
                # Probabilities are divided by their sum and weights by those, which may add up four such errors.
                spread = 4 * ball.rad() / abs(number)
                known[_SPREAD] = arb(1, spread.max(arb(known.get(_SPREAD, 0)).rad()))
        unrounded = cls(ready, known, rounded)
        return cls(with_settings(ready, unrounded.with_symbols), known, rounded) if rounded else unrounded

    def with_symbols(self, setting: object) -> object:
        """Return a setting or a formula with symbols for what was rounded."""
        number = exact_number(setting, "A number") if isinstance(setting, float) and np.isfinite(setting) else setting
        if isinstance(number, sp.Basic | sp.MatrixBase):
            changed = number.xreplace(self.rounded)
            return setting if changed == number else changed
        if isinstance(setting, Numbers) and not self.rounded.keys().isdisjoint(setting.source.exact.flat):
            return Numbers(setting.exact * _SPREAD, setting.name, len(setting.shape))
        if isinstance(setting, np.ndarray) and setting.dtype.kind == "f":
            changed = np.frompyfunc(self.with_symbols, 1, 1)(setting)
            return changed if any(isinstance(entry, sp.Basic) for entry in changed.flat) else setting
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
