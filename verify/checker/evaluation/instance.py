"""Values for the variables of a claim."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from symbolic.model import InputError, Numbers, exact_number

Kind = Literal["real", "positive", "probability", "integer", "mask"]
Axes = tuple[str | int, ...]

SOLUTION = "interpolant"
"""The variable that stands in for y where y = X @ interpolant, so that the residual stays exactly zero."""
START_FACTOR = "beta0_factor"
"""The variable L for which Cov(beta_0) = L L^T."""


@dataclass(frozen=True)
class Domain:
    """Where a variable lives. Each axis is the name of a size, such as "n", or a fixed length."""

    kind: Kind
    axes: Axes = ()
    low: int = 0
    high: int = 0

    def contains(self, value: NDArray[Any]) -> bool:
        """Whether every entry of `value` is of this kind."""
        if self.kind == "mask":
            return bool(np.all((value == 0) | (value == 1)))
        if self.kind == "integer":
            return bool(value % 1 == 0)
        return self.kind == "real" or bool(np.all(value > 0) and (self.kind == "positive" or np.all(value < 1)))


@dataclass
class Instance:
    """Sizes and values, as floats or as Fractions. What is missing is drawn when a claim first asks for it."""

    sizes: dict[str, int]
    values: dict[str, NDArray[Any]] = field(default_factory=dict)
    domains: dict[str, Domain] = field(default_factory=dict)
    interpolates: bool = False
    draw: Callable[[Instance, str, Domain], NDArray[Any]] | None = None
    asked_sizes: set[str] = field(default_factory=set)
    repairs: tuple[tuple[str, Any], ...] = ()
    """How the search keeps it on the equations among the hypotheses."""

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Instance:
        """Return the instance with these values, which may be numbers, fractions as text, or lists of them."""
        values = {name: _fractions(value, name) for name, value in given.items()}
        sizes: dict[str, int] = {}
        if "X" in values:
            sizes.update(zip("nd", values["X"].shape, strict=False))
            values.setdefault(START_FACTOR, np.full((sizes.get("d", 0),) * 2, Fraction(0)))
        return cls(sizes, values)

    def size(self, axis: str | int) -> int:
        """Return the length of an axis."""
        if isinstance(axis, int):
            return axis
        self.asked_sizes.add(axis)
        if axis not in self.sizes:
            given = self.values.get(axis)
            self.sizes[axis] = int(self._drawn(axis, Domain("integer", low=1, high=4)) if given is None else given)
        return self.sizes[axis]

    def value(self, name: str, domain: Domain) -> NDArray[Any]:
        """Return the variable `name`."""
        if name not in self.values:
            self.values[name] = self._drawn(name, domain)
        value = self.values[name]
        if self.draw is None:
            self._check(name, value, domain)
        elif domain.kind == "integer":
            # Its range may have moved with the variables that it depends on.
            value = self.values[name] = np.array(min(max(int(value), domain.low), domain.high))
        self.domains[name] = domain
        return value

    def changed(self, **values: NDArray[Any]) -> Instance:
        """Return a copy with these values replaced."""
        return replace(self, sizes=dict(self.sizes), values=self.values | values, domains=dict(self.domains))

    def used(self) -> dict[str, NDArray[Any]]:
        """Return the values that the claim has asked for."""
        return {name: self.values[name] for name in self.domains}

    def _drawn(self, name: str, domain: Domain) -> NDArray[Any]:
        if self.draw is None:
            raise InputError(f"The claim needs a value for {name}.")
        return self.draw(self, name, domain)

    def _check(self, name: str, value: NDArray[Any], domain: Domain) -> None:
        for axis, length in zip(domain.axes, value.shape, strict=False):
            if isinstance(axis, str):
                self.sizes.setdefault(axis, length)
        if value.ndim != len(domain.axes) or value.shape != tuple(map(self.size, domain.axes)):
            raise InputError(f"{name} has shape {value.shape}, but the claim needs {domain.axes} with {self.sizes}.")
        if not domain.contains(value) or (domain.kind == "integer" and not domain.low <= value <= domain.high):
            raise InputError(f"{name} = {value} is outside its range as a variable of kind {domain.kind}.")


def _fractions(value: Any, name: str) -> NDArray[Any]:
    dimensions = np.ndim(value)
    exact = Numbers(value, name, dimensions).exact if dimensions else exact_number(np.asarray(value).item(), name)
    return np.asarray(np.frompyfunc(lambda entry: Fraction(entry.p, entry.q), 1, 1)(exact), dtype=object)
