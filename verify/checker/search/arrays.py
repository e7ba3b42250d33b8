"""Coordinates for the vectors and matrices of a claim, drawn towards the corners where bounds break."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from numeric.batched.linalg import Flags, Places
from symbolic.model import Floats
from verify.checker.evaluation.floats.functions import spread
from verify.checker.language.domains import Kind

SMALL_NUMBERS = (0, 0, 1, 1, 1, -1, 2, 2, -2, 3)
SMALL_PROBABILITIES = (1 / 2, 1 / 2, 1 / 4, 3 / 4, 1 / 10, 9 / 10)


def mixed(rng: np.random.Generator, count: int, *options: tuple[float, Floats | Flags | float]) -> Floats:
    """Return for each of `count` rows one of the options, with chances in proportion to their weights."""
    ends = np.cumsum([weight for weight, _ in options])
    places = np.searchsorted(ends, rng.random(count) * ends[-1])
    axes = max(np.ndim(option) for _, option in options)
    return np.asarray(np.choose(spread(places, max(axes - 1, 0)), [option for _, option in options]), dtype=float)


def logits(rng: np.random.Generator, shape: tuple[int, ...], is_small: bool) -> Floats:
    """Return the logits of probabilities, some of them near 0 or 1."""
    if is_small:
        p = rng.choice(SMALL_PROBABILITIES, shape)
        return np.asarray(np.log(p / (1 - p)))
    plain, far = rng.logistic(0, 0.8, shape), rng.uniform(2, 9, shape)
    return mixed(rng, shape[0], (6, plain), (1.5, far), (1.5, -far), (0.4, 2 * far), (0.4, -2 * far))


def logistic(logit: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-logit)))


@dataclass(frozen=True)
class ArrayCoordinates(ABC):
    """Maps a few numbers to an array of one kind and shape."""

    kind: Kind
    shape: tuple[int, ...]
    depth: float
    """The logarithm of the largest ratio between the scales of two columns."""

    @property
    @abstractmethod
    def size(self) -> int: ...

    @abstractmethod
    def draw(self, rng: np.random.Generator, count: int, is_small: bool) -> tuple[Floats, Flags, Floats]:
        """Return coordinates, those of them that a climb may change, and the `floor` of each row."""

    @abstractmethod
    def values(self, coordinates: Floats, floor: Floats) -> Floats:
        """Return the arrays. Entries well above the floor move by factors, and those below it by amounts."""

    def _of_kind(self, raw: Floats, scale: Floats) -> Floats:
        if self.kind in ("mask", "masks"):
            return np.asarray(raw > 0, dtype=float)
        scale = spread(scale, len(self.shape))
        if self.kind == "real":
            return np.asarray(raw * np.exp(scale))
        return (
            logistic(np.clip(raw + scale, -25, 25))
            if self.kind == "probability"
            else np.exp(np.clip(raw, -40, 40) + scale)
        )

    def _scales(self, rng: np.random.Generator, count: int) -> Floats:
        plain = rng.uniform(-1, 1, count)
        return mixed(rng, count, (3, 0), (3, 0.4 * plain), (3, 2.3 * plain), (1.5, 6 * plain), (0.3, 13 * plain))


@dataclass(frozen=True)
class EntryCoordinates(ArrayCoordinates):
    """A coordinate for each entry, and one for the scale. Along an axis with `groups`, a group shares its entries."""

    groups: tuple[Places | None, ...] = ()

    @property
    def _free_shape(self) -> tuple[int, ...]:
        return tuple(
            length if group is None else int(group.max()) + 1
            for length, group in zip(self.shape, self.groups, strict=True)
        )

    @property
    def size(self) -> int:
        return math.prod(self._free_shape) + 1

    def values(self, coordinates: Floats, floor: Floats) -> Floats:
        raw = floor[:, None] * np.sinh(coordinates[:, :-1]) if self.kind == "real" else coordinates[:, :-1]
        raw = raw.reshape(-1, *self._free_shape)
        for axis, group in enumerate(self.groups, start=1):
            raw = raw if group is None else raw.take(group, axis)
        return self._of_kind(raw, coordinates[:, -1])

    def draw(self, rng: np.random.Generator, count: int, is_small: bool) -> tuple[Floats, Flags, Floats]:
        shape, floor = (count, *self._free_shape), np.ones(count)
        scales = np.zeros(count) if is_small or self.kind == "probability" else self._scales(rng, count)
        if self.kind == "probability":
            raw = logits(rng, shape, is_small)
        elif self.kind != "real":
            widths = spread(rng.choice([0.3, 1, 1, 3], count), len(self.shape))
            raw = rng.choice([-1, 0, 0, 1, 2], shape) * math.log(2) if is_small else rng.standard_normal(shape) * widths
        elif is_small:
            raw = np.arcsinh(rng.choice(SMALL_NUMBERS, shape))
        else:
            entries = self._matrices(rng, shape) if len(shape) == 3 else self._vectors(rng, shape)
            sizes = np.abs(entries).reshape(count, -1)
            # The floor lies below the smallest column, so that a climb can make that smaller still.
            least = np.abs(entries).max(axis=1).min(axis=-1) if len(shape) == 3 else sizes.max(axis=1)
            floor = np.where(least > 0, least, 1) * rng.choice([0.5, 0.5, 0.05, 1e-3], count)
            raw = np.arcsinh(entries / spread(floor, len(self.shape)))
        coordinates = np.column_stack([raw.reshape(count, -1), scales])
        return coordinates, np.ones(coordinates.shape, dtype=bool), floor

    def _weights(self, rng: np.random.Generator, count: int, length: int, far: float) -> Floats:
        """Return scales for rows, columns or entries: equal, mixed, or with one that stands out."""
        places, depth = np.arange(length), rng.uniform(0, 1, (count, 1))
        depth = mixed(rng, count, (3, 3 * depth), (far, self.depth * depth), (far / 3, self.depth))
        each = rng.random((count, length))
        profile = mixed(rng, count, (6, 0), (2, each), (2, places[None] > 0), (2, places[None] == max(1, length - 1)))
        return np.asarray(np.exp(-depth * profile))

    def _vectors(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        (count, length), normal = shape, rng.standard_normal(shape)
        axes = np.eye(length)[rng.choice([0, -1, -1, int(rng.integers(length))], count)]
        entries = mixed(
            rng, count, (5, normal), (1, 0), (1, np.round(normal)), (1, np.sign(normal)), (1, 1), (2.5, axes)
        )
        return entries * self._weights(rng, count, length, 1)

    def _matrices(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        (count, rows, columns), normal = shape, rng.standard_normal(shape)
        orthonormal = np.linalg.qr(normal)[0] if rows >= columns else np.linalg.qr(normal.mT)[0].mT
        jitter = normal * np.exp(rng.uniform(-5, 0, (count, 1, 1)))
        identities = np.eye(columns)[None, np.arange(rows) % columns]
        entries = mixed(
            rng,
            count,
            (4, normal),
            (2, orthonormal),
            (1, np.eye(rows, columns)[None]),
            (2, identities),
            (1, identities + jitter),
            (1, np.sign(normal)),
            (1.5, 1 + jitter),
            (0.3, 1),
            (1, np.round(1.5 * normal)),
            (0.4, normal[..., np.minimum(np.arange(columns), max(columns - 2, 0))]),
            (1, normal + normal.mT if rows == columns else np.abs(normal)),
        )
        return (
            entries * self._weights(rng, count, rows, 0.5)[..., None] * self._weights(rng, count, columns, 3)[:, None]
        )


@lru_cache(maxsize=8)
def _patterns(shape: tuple[int, ...]) -> tuple[Floats, Floats, Floats]:
    """Return patterns as rows, the chance that each leads, and the chance that it is added to the leading one."""
    i, *rest = np.indices(shape)
    normal = np.round(2 * np.random.default_rng(0).standard_normal(shape)) / 2
    alternating, halves = 1 - 2 * (i % 2), np.where(2 * i < shape[0], 1, -1)
    table: list[tuple[object, float, float]]
    if not rest:
        table = [(i >= 0, 4, 3), (i == 0, 3, 3), (i == shape[0] - 1, 2, 1), (alternating, 1.5, 1), (halves, 1, 1)]
        table += [(alternating * (i < 2), 1, 0.5), (normal, 0.5, 0.2), (0 * i, 1, 0)]
    else:
        [j], short = rest, min(shape)
        hadamard = 1 - 2 * (np.bitwise_count(i & j) % 2).astype(int)
        table = [(i % short == j % short, 6, 3), (i == j, 2, 2), (i >= 0, 4, 4), (i == 0, 0.5, 2), (j == 0, 0.5, 1.5)]
        table += [
            (i + j == 0, 0.2, 1),
            (i == shape[0] - 1, 0.2, 1),
            (i >= j, 1, 0.3),
            (i == j + 1, 0.2, 1),
            (i + 1 == j, 0.2, 0.5),
        ]
        table += [
            (hadamard, 1.2, 0.2),
            (alternating * (j == shape[1] - 1), 0.1, 0.7),
            (halves, 0.2, 0.3),
            (normal, 0.5, 0.2),
            (np.sign(i - j), 0.2, 0.1),
        ]
    patterns, leading, added = (np.array(column, dtype=float) for column in zip(*table, strict=True))
    return patterns.reshape(len(table), -1), leading / leading.sum(), added / added.sum()


@dataclass(frozen=True)
class PatternCoordinates(ArrayCoordinates):
    """A sum of a few patterns, such as the identity and a constant, with scales for rows and columns.

    The coordinates mean the same at every size, so a climb can go on at a larger one.
    """

    _PROFILES = 4

    @property
    def size(self) -> int:
        return len(_patterns(self.shape)[0]) + self._PROFILES * len(self.shape) + 1

    def values(self, coordinates: Floats, floor: Floats) -> Floats:
        patterns = _patterns(self.shape)[0]
        raw = ((floor[:, None] * np.sinh(coordinates[:, : len(patterns)])) @ patterns).reshape(-1, *self.shape)
        for axis, length in enumerate(self.shape):
            first = len(patterns) + axis * self._PROFILES
            places = np.arange(length)
            profiles = np.array([np.log1p(places), places / length, places > 0, places == max(1, length - 1)])
            logarithms = np.clip(-coordinates[:, first : first + self._PROFILES] @ profiles, -30, 30)
            logarithms = logarithms.reshape(-1, *(1,) * axis, length, *(1,) * (len(self.shape) - axis - 1))
            raw = raw * np.exp(logarithms) if self.kind == "real" else raw + logarithms
        return self._of_kind(raw, coordinates[:, -1])

    def draw(self, rng: np.random.Generator, count: int, is_small: bool) -> tuple[Floats, Flags, Floats]:
        patterns, leading, added = _patterns(self.shape)
        rows, weights = np.arange(count), np.zeros((count, len(patterns)))
        for chance in (0.5, 0.15):
            sizes = mixed(rng, count, (1, 1), (3, np.exp(rng.uniform(-5, 4, count)))) * rng.choice([1, 1, -1], count)
            weights[rows, rng.choice(len(patterns), count, p=added)] = sizes * (rng.random(count) < chance)
        is_free, first = weights != 0, rng.choice(len(patterns), count, p=leading)
        weights[rows, first], is_free[rows, first] = 1, self.kind != "real"
        shape = (count, len(self.shape), self._PROFILES)
        depths = rng.uniform(0, 1, shape) * mixed(rng, count, (3, 3), (1, self.depth), (0.5, -3))[:, None, None]
        depths[..., 0] = rng.choice([0.25, 0.5, 0.5, 1, 1, 2], shape[:2])
        chances = np.array([[0.05, 0.02, 0.12, 0.03], [0.18, 0.08, 0.1, 0.1]])[-len(self.shape) :]
        depths = (depths * (rng.random(shape) < chances)).reshape(count, -1)
        floor = np.full(count, 0.02 if self.kind == "real" else 1.0)
        coordinates = np.column_stack([np.arcsinh(weights / floor[:, None]), depths, self._scales(rng, count)])
        return coordinates, np.column_stack([is_free, depths != 0, np.ones(count, dtype=bool)]), floor
