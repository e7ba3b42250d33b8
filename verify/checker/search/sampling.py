"""Random values for a claim's variables, weighted towards the corners where bounds break."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symbolic.model import Floats
from verify.checker.evaluation.instance import START_FACTOR, Domain, Instance

EXTREME_P = 1e-4
SMALL_NUMBERS = (0, 0, 1, 1, 1, -1, 2, 2, -2, 3)
SMALL_PROBABILITIES = (1 / 2, 1 / 2, 1 / 4, 3 / 4, 1 / 10, 9 / 10)


def log_uniform(rng: np.random.Generator, low: float, high: float, size: Any = None) -> Any:
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def pick(rng: np.random.Generator, options: Any) -> Any:
    return options[rng.integers(len(options))]


def generic(rng: np.random.Generator, instance: Instance, name: str, domain: Domain) -> NDArray[Any]:
    """Draw a value with no structure, which meets no equation by luck."""
    shape = tuple(map(instance.size, domain.axes))
    if domain.kind in ("integer", "mask"):
        return Sampler(rng)(instance, name, domain)
    return np.asarray(rng.standard_normal(shape) if domain.kind == "real" else rng.uniform(0.2, 0.8, shape))


@dataclass(frozen=True)
class Sampler:
    """Draws what an instance lacks. With `small`, it draws numbers that can be checked by hand."""

    rng: np.random.Generator
    small: bool = False

    def instance(self, n: int, d: int) -> Instance:
        return Instance({"n": n, "d": d}, interpolates=self.rng.random() < 0.2, draw=self)

    def reach(self) -> float:
        """Return a step size as a multiple of the largest one allowed, or of 1/|X|^2 if the hypotheses allow all."""
        if self.small:
            return float(pick(self.rng, (0.1, 0.25, 0.5, 0.5, 0.9, 1, 2, 4, 8)))
        return float(log_uniform(self.rng, *pick(self.rng, ((1e-3, 0.1), (0.1, 1), (0.1, 1), (1, 4), (1, 30)))))

    def __call__(self, instance: Instance, name: str, domain: Domain) -> NDArray[Any]:
        shape = tuple(map(instance.size, domain.axes))
        if domain.kind == "integer":
            return np.array(self._integer(domain.low, domain.high))
        if domain.kind == "mask":
            return self.rng.integers(2, size=shape)
        if domain.kind == "probability":
            return np.asarray(self._probabilities(shape))
        if name == START_FACTOR and self.rng.random() < (0.9 if self.small else 0.5):
            return np.zeros(shape)
        if name == "beta0" and {"X", "y"} <= instance.values.keys() and self.rng.random() < 0.35:
            return self._near_the_fit(instance.values["X"], instance.values["y"])
        if self.small:
            numbers = self.rng.choice(SMALL_NUMBERS, shape).astype(float)
            return np.asarray(2**numbers / 2 if domain.kind == "positive" else numbers)
        if domain.kind == "positive":
            return np.asarray(log_uniform(self.rng, 0.1, 10, shape) ** pick(self.rng, (1, 3)))
        entries = self._matrix(*shape) if len(shape) == 2 else self._vector(shape, instance)
        spread = pick(self.rng, (1.5, 10, 300))
        return np.asarray(entries * log_uniform(self.rng, 1 / spread, spread))

    def _integer(self, low: int, high: int) -> int:
        if self.small:
            return min(high, low + int(pick(self.rng, (0, 1, 1, 2, 3))))
        spread = int(log_uniform(self.rng, 1, high - low + 2)) - 1
        return int(pick(self.rng, (low + spread,) * 4 + (min(low + 1, high), self.rng.integers(low, high + 1), high)))

    def _near_the_fit(self, X: Floats, y: Floats) -> Floats:
        """Return a start about as far from least squares as the noise keeps the iterates: there moments cancel."""
        fit = np.linalg.lstsq(X, y)[0]
        distance = np.linalg.norm(y - X @ fit) / (np.linalg.norm(X) or 1) * log_uniform(self.rng, 0.05, 1)
        return np.asarray(fit + distance * self.rng.standard_normal(len(fit)))

    def _probabilities(self, shape: tuple[int, ...]) -> Any:
        if self.small:
            return self.rng.choice(SMALL_PROBABILITIES, shape)
        rare = log_uniform(self.rng, EXTREME_P, 0.2, shape)
        return pick(self.rng, (self.rng.uniform(0.05, 0.95, shape),) * 2 + (rare, 1 - rare))

    def _vector(self, shape: tuple[int, ...], instance: Instance) -> Any:
        entries = self.rng.standard_normal(shape)
        style = self.rng.random()
        if style < 0.15:
            return np.zeros(shape)
        if style < 0.3:
            return np.round(entries)
        if style < 0.55 and "X" in instance.values and len(shape) == 1:
            left, _, right = np.linalg.svd(instance.values["X"])
            for directions in (right, left.T):
                if len(directions) == shape[0]:
                    return directions[pick(self.rng, (0, -1))]
        return entries

    def _matrix(self, rows: int, columns: int) -> Floats:
        rng = self.rng
        normal = rng.standard_normal((rows, columns))
        left, values, right = np.linalg.svd(normal, full_matrices=False)
        rank = len(values)
        stacked_identities = np.eye(columns)[np.arange(rows) % columns]
        signs = np.sign(normal)
        shapes = {
            "normal": lambda: normal,
            "orthogonal": lambda: left @ right,
            "nearly orthogonal": lambda: left * log_uniform(rng, 0.7, 1, rank) @ right,
            "ill-conditioned": lambda: left * log_uniform(rng, pick(rng, (1e-2, 1e-4)), 1, rank) @ right,
            "one row of high leverage": lambda: (
                normal * np.where(np.arange(rows) == 0, 1, log_uniform(rng, 0.01, 0.5))[:, None]
            ),
            "rows of many sizes": lambda: normal * log_uniform(rng, 0.05, 1, (rows, 1)),
            "columns of many sizes": lambda: normal * log_uniform(rng, 0.05, 1, columns),
            "diagonal": lambda: np.eye(rows, columns) * log_uniform(rng, 0.2, 1, columns),
            "identities": lambda: stacked_identities,
            "scaled identities": lambda: stacked_identities * log_uniform(rng, 0.3, 1, columns),
            "signs": lambda: signs,
            "nearly equal entries": lambda: 1 + normal * log_uniform(rng, 0.02, 1),
            "whole numbers": lambda: np.round(1.5 * normal),
            "a repeated column": lambda: normal[:, np.minimum(np.arange(columns), max(columns - 2, 0))],
            "symmetric": lambda: normal + normal.T if rows == columns else np.abs(normal),
        }
        return np.asarray(pick(rng, list(shapes.values()))())
