"""Ways to reach a far step of one system at once."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np

from numeric.analytic.linalg.arrays import Array, pack, packed_size, unpack
from numeric.analytic.linalg.powers import MatrixPowers, Power
from numeric.analytic.step.inputs import Inputs
from numeric.analytic.step.system import System

from . import contour

MomentKind = Literal["mean", "total", "central"]


@dataclass(frozen=True)
class StateMoments:
    """The moments of the state z at one step.

    `coefficients` gives E[z | w]. `second` is None, E[z zᵀ] or E[Cov(z | w)], for the kinds mean, total and central.
    """

    coefficients: Array
    second: Array = None


class FarStepMethod(ABC):
    """A way to get the moments after k steps of one system without taking each step."""

    @staticmethod
    def serves(system: System, k: int, stepping_cost: float) -> bool:
        """Return whether it gives step k for less than `stepping_cost` operations, once it is set up."""
        return True

    @abstractmethod
    def __init__(self, system: System, inputs: Inputs, kind: MomentKind, origin: StateMoments) -> None: ...

    @abstractmethod
    def at(self, k: int) -> StateMoments: ...


class MeanPowers(FarStepMethod):
    """The mean at a far step, from powers of the mean's transition matrix."""

    def __init__(self, system: System, inputs: Inputs, kind: MomentKind, origin: StateMoments) -> None:
        self._size, self._start = system.size, origin.coefficients
        matrix, changes = system.transition, system.delta.diagonal()
        if system.drift is not None:
            identity = system.arithmetic.eye(system.size + inputs.columns)[system.size :]
            matrix = np.vstack([np.hstack([matrix, system.drift]), identity])
            changes = np.concatenate([changes, system.arithmetic.zeros(inputs.columns)])
            self._start = np.vstack([self._start, identity[:, system.size :]])
        elif system.symmetric:
            matrix, changes, self._start = matrix.diagonal()[:, None, None], changes[:, None], self._start[:, None]
        self._powers = MatrixPowers(Power.of(matrix, changes))

    def at(self, k: int) -> StateMoments:
        return StateMoments(self._powers.apply(k, self._start)[: self._size].reshape(self._size, -1))


class RepeatedSquaring(FarStepMethod):
    """The second moment of a small system at a far step, from powers of its whole recursion as one matrix.

    That matrix acts on (second moment, [second moment of the mean,] entries of Φ, 1).
    E[z | w] is Φ · seed: either Φ is the power of the transition, which is sparse for built-in schemes, and the seed is
    the first state; or Φ is E[z | w] itself.
    """

    @staticmethod
    def _pattern(system: System, inputs: Inputs) -> tuple[Array, bool]:
        """Return the entries of Φ that can be nonzero, and whether it is the power of the transition."""
        if system.symmetric and system.drift is None:
            return np.eye(system.size, dtype=bool), True
        reached = (system.delta != 0) | np.eye(system.size, dtype=bool)
        while ((further := (reached.astype(float) @ reached) > 0) != reached).any():
            reached = further
        if system.drift is None and reached.sum() < system.size * inputs.columns:
            return reached, True
        return np.ones((system.size, inputs.columns), dtype=bool), False

    @classmethod
    def unknowns(cls, system: System, inputs: Inputs, kind: MomentKind) -> int:
        return (
            packed_size(system.size) * (2 if kind == "central" else 1) + int(cls._pattern(system, inputs)[0].sum()) + 1
        )

    def __init__(self, system: System, inputs: Inputs, kind: MomentKind, origin: StateMoments) -> None:
        arithmetic, size, free = system.arithmetic, system.size, packed_size(system.size)
        pattern, is_power = self._pattern(system, inputs)
        self._system, self._pattern_of, (rows, columns) = system, pattern, pattern.nonzero()
        self._seed = origin.coefficients if is_power else arithmetic.eye(inputs.columns)
        first_phi = arithmetic.eye(size) if is_power else origin.coefficients
        moments = [pack(origin.second)]
        if kind == "central":
            moments.append(pack(inputs.product(origin.coefficients, origin.coefficients)))
        self._start = np.concatenate([*moments, first_phi[pattern], arithmetic.cast([1])])[:, None]
        self._phi = phi = slice(free * len(moments), -1)

        units = arithmetic.zeros(len(rows) + 1, size, inputs.columns)
        units[np.arange(len(rows)), rows] = self._seed[columns]
        sources = inputs.joint(arithmetic.zeros(len(units), size, size), units, constant=False)
        sources[-1, size:, size:] = inputs.moment
        matrix = arithmetic.zeros(len(self._start), len(self._start))
        carried, last = system.matrix(system.carry), slice(phi.start - free, phi.start)
        # The larger table of the sources comes first, since it holds the other one.
        matrix[:free, phi.start :] = system.images(system.noise, sources)
        matrix[:free, last] = system.noise_matrix
        matrix[last, last] += carried
        changes = [system.change_matrix.diagonal()]
        if kind == "central":
            matrix[:free, :free] = carried + system.noise_matrix
            changes.append(system.matrix(system.mean_change).diagonal())
        if system.drift is not None:
            matrix[last, phi.start :] += system.images(system.carry, sources)
            matrix[phi, -1] = system.drift[pattern]
        matrix[phi, phi] = system.transition[rows[:, None], rows] * (columns[:, None] == columns)
        matrix[-1, -1] += 1
        changes += [system.delta[rows, rows], arithmetic.zeros(1)]
        self._powers = MatrixPowers(Power.of(matrix, np.concatenate(changes)))
        self._k, self._vector = 0, self._start

    def at(self, k: int) -> StateMoments:
        if k < self._k:
            self._k, self._vector = 0, self._start
        self._k, self._vector = k, self._powers.apply(k - self._k, self._vector)
        size, vector = self._system.size, self._vector[:, 0]
        phi = self._system.arithmetic.zeros(*self._pattern_of.shape)
        phi[self._pattern_of] = vector[self._phi]
        return StateMoments(phi @ self._seed, unpack(vector[: packed_size(size)], size))


class ContourIntegral(FarStepMethod):
    """The moments of a large system at a far step, with the second one from a contour integral."""

    @staticmethod
    def serves(system: System, k: int, stepping_cost: float) -> bool:
        return k >= contour.first_step(system) and stepping_cost > contour.cost(system)

    def __init__(self, system: System, inputs: Inputs, kind: MomentKind, origin: StateMoments) -> None:
        self._inputs, self._kind, self._mean = inputs, kind, MeanPowers(system, inputs, kind, origin)
        total = origin.second + self._left_out(origin.coefficients)
        self._contour = contour.Contour(system, inputs, origin.coefficients, total)

    def _left_out(self, coefficients: Array) -> Array:
        return self._inputs.product(coefficients, coefficients) if self._kind == "central" else 0

    def at(self, k: int) -> StateMoments:
        coefficients = self._mean.at(k).coefficients
        return StateMoments(coefficients, self._contour.at(k) - self._left_out(coefficients))
