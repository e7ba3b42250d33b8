"""The laws of masks: their shape, the moments of their entries, and how to draw them."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar, Literal

import numpy as np
import sympy as sp
from numpy.typing import NDArray
from sympy.functions.combinatorial.numbers import stirling

from .errors import InputError, NoExactAnswerError
from .numbers import ArrayField, Floats, Numbers, as_float, exact_number, positive_number, whole_or_symbol

Entry = tuple[int, int]
Powers = Mapping[Entry, int]
LastBatch = Literal["sum", "mean", "drop"]


def keep_probability(value: object, name: str = "p") -> sp.Expr:
    """Return a probability of keeping, exactly."""
    p = exact_number(value, name)
    if not (0 < p.p <= p.q if p.is_Rational else _may_be_probability(p)):
        raise InputError(f"{name} is the probability of keeping and must lie in (0, 1]; got {value}.")
    return p


@lru_cache
def _may_be_probability(p: sp.Expr) -> bool:
    return p.is_positive is not False and not (p - 1).is_positive


def keep_probabilities(values: object, name: str = "p") -> sp.Expr | Numbers:
    """Return one probability of keeping, or one for each row or column."""
    if not hasattr(values, "__len__") or isinstance(values, str):
        return keep_probability(values, name)
    if isinstance(values, Numbers):
        return values
    each = Numbers(values, name, 1)
    for p in each.extremes():
        keep_probability(p, name)
    return each


class Law(ABC):
    """The law of a random matrix that is drawn afresh at every step."""

    diagonal: ClassVar[bool] = True
    """Whether every draw is a diagonal matrix."""
    binary: ClassVar[bool] = False
    """Whether every entry is 0 or 1."""
    independent: ClassVar[bool] = False
    """Whether the entries are independent of each other."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]: ...

    @abstractmethod
    def moment(self, powers: Powers) -> sp.Expr:
        """Return E[prod M[i, j] ** power], for positive powers of entries that can be nonzero."""

    @abstractmethod
    def sample(self, rng: np.random.Generator, runs: int) -> Floats:
        """Return independent draws: the diagonals, of shape (runs, size), or else matrices, (runs, rows, columns)."""

    def draws(self, rng: np.random.Generator, runs: int) -> Iterator[Floats]:
        """Yield the draws of one step after another, as `sample` gives them.

        A law whose draws depend on each other overrides this. It can then be simulated, but has no exact moments.
        """
        while True:
            yield self.sample(rng, runs)


def check_independent_steps(laws: Iterable[Law]) -> None:
    """Refuse a law whose draws depend on earlier ones in a way of its own."""
    for law in laws:
        if type(law).draws is not Law.draws:
            raise NoExactAnswerError(
                f"The draws of {type(law).__name__} depend on each other from step to step. Use numeric.simulate."
            )


@dataclass(frozen=True)
class _DiagonalLaw(Law):
    size: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.size, self.size


@dataclass(frozen=True)
class _DenseLaw(Law):
    rows: int
    columns: int

    diagonal = False
    independent = True

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns


@dataclass(frozen=True)
class Bernoulli(_DiagonalLaw):
    """A diagonal of independent 0/1 entries, each 1 with probability p, or p[i] if p is a list."""

    p: sp.Expr | Numbers

    binary = independent = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "p", keep_probabilities(self.p))
        if isinstance(self.p, Numbers) and len(self.p) != self.size:
            raise InputError(f"p lists {len(self.p)} probabilities for a mask of size {self.size}. Give one for each.")

    @property
    def probabilities(self) -> Floats:
        """The probability of each entry, as floats."""
        return self.p.floats if isinstance(self.p, Numbers) else np.full(self.size, as_float(self.p, "p"))

    def moment(self, powers: Powers) -> sp.Expr:
        return sp.prod(self.p.exact[i] for i, _ in powers) if isinstance(self.p, Numbers) else self.p ** len(powers)

    def sample(self, rng: np.random.Generator, runs: int) -> Floats:
        return (rng.random((runs, self.size)) < self.probabilities).astype(np.float64)


@dataclass(frozen=True)
class BernoulliEntries(_DenseLaw):
    """A full matrix of independent 0/1 entries, each 1 with probability p, or p[j] in column j if p is a list."""

    p: sp.Expr | Numbers

    binary = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "p", keep_probabilities(self.p))
        if isinstance(self.p, Numbers) and len(self.p) != self.columns:
            raise InputError(f"p lists {len(self.p)} probabilities for {self.columns} columns. Give one for each.")

    @property
    def probabilities(self) -> Floats:
        """The probability of each entry, as a matrix of floats."""
        return np.broadcast_to(self.p.floats if isinstance(self.p, Numbers) else as_float(self.p, "p"), self.shape)

    def moment(self, powers: Powers) -> sp.Expr:
        return sp.prod(self.p.exact[j] for _, j in powers) if isinstance(self.p, Numbers) else self.p ** len(powers)

    def sample(self, rng: np.random.Generator, runs: int) -> Floats:
        return (rng.random((runs, *self.shape)) < self.probabilities).astype(np.float64)


@dataclass(frozen=True)
class Normal(_DenseLaw):
    """A full matrix of independent normal entries with mean zero and standard deviation sigma."""

    sigma: sp.Expr = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "sigma", positive_number(self.sigma, "sigma", or_zero=True))

    def moment(self, powers: Powers) -> sp.Expr:
        if any(power % 2 for power in powers.values()):
            return sp.S.Zero
        return sp.S.One * sp.prod(self.sigma**power * sp.factorial2(power - 1) for power in powers.values())

    def sample(self, rng: np.random.Generator, runs: int) -> Floats:
        return as_float(self.sigma, "sigma") * rng.standard_normal((runs, *self.shape))


@dataclass(frozen=True)
class UnitRows(_DenseLaw):
    """A full matrix whose rows are independent, each with a single 1 in a uniformly random place.

    Times X it gives `rows` rows of X, drawn with replacement.
    """

    binary, independent = True, False

    def moment(self, powers: Powers) -> sp.Expr:
        return sp.S.One / self.columns ** len(powers) if len({i for i, _ in powers}) == len(powers) else sp.S.Zero

    def sample(self, rng: np.random.Generator, runs: int) -> Floats:
        return np.equal(rng.integers(self.columns, size=(runs, self.rows, 1)), np.arange(self.columns)) * 1.0


@dataclass(frozen=True)
class _Batch(_DiagonalLaw):
    count: int
    """A SymPy symbol serves in formulas for every size."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "count", whole_or_symbol(self.count, "The batch size"))

    def _check_fits(self) -> None:
        if isinstance(self.size, int) and isinstance(self.count, int) and self.count > self.size:
            raise InputError(f"A batch of {self.count} rows does not fit in {self.size} rows. Use at most {self.size}.")


@dataclass(frozen=True)
class Subset(_Batch):
    """A 0/1 diagonal with exactly `count` ones, in uniformly random places."""

    binary = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_fits()

    def moment(self, powers: Powers) -> sp.Expr:
        return sp.ff(self.count, len(powers)) / sp.ff(self.size, len(powers))

    def sample(self, rng: np.random.Generator, runs: int) -> Floats:
        if self.count * (1000 + 2 * runs) > self.size * runs:
            return rng.permuted(np.broadcast_to(1.0 * (np.arange(self.size) < self.count), (runs, self.size)), axis=1)
        # Floyd's method, whose work goes with the count and not with the size.
        draws, each = np.zeros((runs, self.size)), np.arange(runs)
        for last in range(self.size - self.count, self.size):
            places = rng.integers(last + 1, size=runs)
            draws[each, np.where(draws[each, places], last, places)] = 1
        return draws


@dataclass(frozen=True)
class Multinomial(_Batch):
    """A diagonal that counts how often each place comes up in `count` uniform draws with replacement."""

    def moment(self, powers: Powers) -> sp.Expr:
        # Stirling numbers turn powers into falling factorials, whose joint moments are ff(count, j) / size^j.
        t = sp.Dummy()
        falling = sp.prod(sum(stirling(m, j) * t**j for j in range(m + 1)) for m in powers.values())
        return sum(weight * sp.ff(self.count, j) / self.size**j for (j,), weight in sp.Poly(falling, t).terms())

    def sample(self, rng: np.random.Generator, runs: int) -> Floats:
        places = rng.integers(self.size, size=(runs, self.count)) + self.size * np.arange(runs)[:, None]
        return np.bincount(places.ravel(), minlength=runs * self.size).reshape(runs, self.size).astype(np.float64)


@dataclass(frozen=True)
class Shuffle(_Batch):
    """Batches of `count` places that go through a random order of all places, which is redrawn every epoch.

    A short last batch has weight 1 ("sum"), weight count / its length ("mean"), or is left out ("drop").
    Its draws depend on each other, so it has no one-step moments or sampler: an engine must follow `batches`.
    """

    last: LastBatch = "sum"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_fits()

    @property
    def batches(self) -> list[tuple[int, sp.Rational]]:
        """The length and the weight of each batch of an epoch."""
        full, rest = divmod(self.size, self.count)
        if not rest or self.last == "drop":
            return [(self.count, sp.S.One)] * full
        return [(self.count, sp.S.One)] * full + [
            (rest, sp.Rational(self.count if self.last == "mean" else rest, rest))
        ]

    def moment(self, powers: Powers) -> sp.Expr:
        raise NoExactAnswerError("The batches of a shuffled epoch depend on each other. Use numeric.simulate.")

    def sample(self, rng: np.random.Generator, runs: int) -> Floats:
        raise InputError("The batches of a shuffled epoch cannot be drawn one at a time. Use numeric.simulate.")


@dataclass(frozen=True)
class OneOf(Law):
    """A diagonal with one nonzero entry: place i has probability `probabilities[i]` and then holds `weights[i]`."""

    probabilities: ArrayField
    weights: ArrayField

    def __post_init__(self) -> None:
        object.__setattr__(self, "probabilities", distribution(self.probabilities))
        object.__setattr__(self, "weights", Numbers.read(self.weights, "weights", 1))
        if len(self.weights) != len(self.probabilities):
            raise InputError(f"There are {len(self.probabilities)} probabilities but {len(self.weights)} weights.")

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.weights), len(self.weights)

    def moment(self, powers: Powers) -> sp.Expr:
        if len(powers) != 1:
            return sp.S.Zero if powers else sp.S.One
        [((i, _), power)] = powers.items()
        return self.probabilities.exact[i] * self.weights.exact[i] ** power

    def sample(self, rng: np.random.Generator, runs: int) -> Floats:
        places = rng.choice(len(self.weights), size=runs, p=self.probabilities.floats)
        draws = np.zeros((runs, len(self.weights)))
        draws[np.arange(runs), places] = self.weights.floats[places]
        return draws


@dataclass(frozen=True)
class Finite(Law):
    """One of the matrices `outcomes`, with the given probabilities, or else equal ones."""

    outcomes: Sequence[ArrayField]
    probabilities: ArrayField = None

    diagonal = False

    def __post_init__(self) -> None:
        outcomes = tuple(Numbers.read(outcome, "an outcome", 2) for outcome in self.outcomes)
        if len({outcome.shape for outcome in outcomes}) != 1:
            raise InputError(f"The outcomes must have one shape; got {[outcome.shape for outcome in outcomes]}.")
        given = self.probabilities
        probabilities = distribution([sp.Rational(1, len(outcomes))] * len(outcomes) if given is None else given)
        if len(probabilities) != len(outcomes):
            raise InputError(f"There are {len(outcomes)} outcomes but {len(probabilities)} probabilities.")
        object.__setattr__(self, "outcomes", outcomes)
        object.__setattr__(self, "probabilities", probabilities)

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = self.outcomes[0].shape
        return rows, columns

    def moment(self, powers: Powers) -> sp.Expr:
        return sum(
            probability * math.prod(outcome.exact[entry] ** power for entry, power in powers.items())
            for outcome, probability in zip(self.outcomes, self.probabilities.exact, strict=True)
        )

    def sample(self, rng: np.random.Generator, runs: int) -> Floats:
        chosen = rng.choice(len(self.outcomes), size=runs, p=self.probabilities.floats)
        return np.array([outcome.floats for outcome in self.outcomes])[chosen]


def distribution(values: object) -> Numbers:
    """Return probabilities that sum to exactly one. Sums that miss it by rounding alone are rescaled."""
    if isinstance(values, Numbers):
        return values
    given = Numbers(values, "probabilities", 1)
    for extreme in given.extremes():
        positive_number(extreme, "each probability", or_zero=True)
    if not given.has_symbols and not math.isclose(total := float(given.floats.sum()), 1, rel_tol=1e-9):
        raise InputError(f"The probabilities must sum to 1; they sum to {total}. Divide them by their sum.")
    return given.map(shares, given.name, given.shape)


def shares(values: NDArray[Any]) -> NDArray[Any]:
    """Return each value's share of their sum."""
    return np.asarray(values / values.sum())
