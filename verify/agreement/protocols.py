"""What the judge reads of a simulation and of an exact route."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Protocol

import numpy as np

from symbolic.model import Floats


class ExactMatrix(Protocol):
    """A matrix as an exact route gives it: a NumPy array or a SymPy matrix."""

    def tolist(self) -> object: ...


class SampleMoments(Protocol):
    """Sample moments at the steps k, with standard errors: the result of `numeric.simulate`, or anything like it."""

    @property
    def k(self) -> Iterable[object]: ...
    @property
    def runs(self) -> int: ...
    @property
    def mean(self) -> Floats: ...
    @property
    def mean_se(self) -> Floats: ...
    @property
    def second_moment(self) -> Floats: ...
    @property
    def second_moment_se(self) -> Floats: ...


class RouteMoments(Protocol):
    """The exact moments of a problem at every step: the result of `numeric.moments` or `symbolic.moments`."""

    @property
    def target(self) -> ExactMatrix: ...
    def mean(self, k: int, /) -> ExactMatrix: ...
    def second_moment(self, k: int, /) -> ExactMatrix: ...
    def cross_moment(self, k: int, /) -> ExactMatrix: ...
    def limit(self) -> ExactMatrix: ...


def as_floats(values: ExactMatrix) -> Floats:
    """Return a matrix of any route as an array."""
    return np.array(values.tolist(), dtype=float)
