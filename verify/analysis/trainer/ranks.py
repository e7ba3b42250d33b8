"""Whether two sets of runs have one law, by rank tests that hold for any law: heavy tails and ties included.

Runs are arrays of shape (runs, recorded steps, d). Each is reduced to a few statistics, and each statistic is tested
by the share of pairs in which one set's run lies above the other's (Mann and Whitney). If the laws are the same, that
share is sub-Gaussian around 1/2 with variance (a + b + 1) / (12 a b), for sets of a and b runs.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import pinv
from scipy.special import chdtri

from symbolic.model import Floats

OVERFLOWED = 1e30
"""Stands for every entry of a run that diverged, which float32 does sooner than float64."""
_TRUE_CAUSE_MISSED = 1e-3
_FLOAT32 = float(np.finfo(np.float32).eps)


def capped(runs: Floats) -> Floats:
    """Return the runs with all that diverged made equal."""
    return np.where((np.abs(runs) < OVERFLOWED).all(axis=-1, keepdims=True), runs, OVERFLOWED)


@dataclass(frozen=True)
class RunStatistics:
    """The numbers by which runs are ranked: the place and the distance along each principal axis, and over all."""

    centre: Floats
    axes: Floats
    """Of shape (recorded steps, d, d), scaled by the law's spread."""
    slack: Floats
    """How far rounding may move each statistic."""

    @classmethod
    def fitted(cls, pilot: Floats, rounding: Floats) -> RunStatistics:
        """Return the statistics that suit these runs, which must not be tested themselves."""
        centre = np.median(pilot, axis=0)
        # The floor keeps directions in which runs do not vary from magnifying rounding errors.
        floor = 10 * rounding * math.sqrt(pilot.shape[-1])
        scale = np.maximum(np.quantile(np.abs(pilot - centre), 0.9, axis=0), floor)
        scaled = np.clip((pilot - centre) / scale, -20, 20).swapaxes(0, 1)
        spreads, directions = np.linalg.eigh(scaled.swapaxes(1, 2) @ scaled / len(pilot))
        axes = directions / scale[:, :, None]
        axes /= np.maximum(np.sqrt(np.abs(spreads)), np.linalg.norm(axes * floor[:, :, None], axis=1))[:, None, :]
        along = np.einsum("kj,kja->ka", rounding, np.abs(axes))
        return cls(centre, axes, _joined(along[None])[0])

    def places(self, runs: Floats) -> Floats:
        return np.asarray(((runs - self.centre).swapaxes(0, 1) @ self.axes).swapaxes(0, 1))

    def __call__(self, runs: Floats) -> Floats:
        return _joined(self.places(runs))


def _joined(places: Floats) -> Floats:
    parts = [places, np.abs(places), np.linalg.norm(places, axis=-1, keepdims=True)]
    return np.concatenate(parts, axis=-1).reshape(len(places), -1)


def rounding_of(runs: Floats, column_norms: Floats, steps: Floats) -> Floats:
    """Return how far training in float32 may move each coefficient, at each recorded step."""
    sizes = np.median(np.abs(runs), axis=0)
    # A small coefficient is computed from predictions that are as large as the large ones make them.
    shared = np.linalg.norm(sizes * column_norms, axis=-1, keepdims=True) / np.where(column_norms, column_norms, np.inf)
    return np.asarray(_FLOAT32 * (4 + np.sqrt(steps))[:, None] * (sizes + shared) + 1e-30)


def _effect_of_start(pilot: Floats) -> Floats:
    """Return the slopes of the later steps on the start, of shape (d, later steps, d)."""
    starts, later = pilot[:, 0], pilot[:, 1:].reshape(len(pilot), -1)
    # Directions in which the starts differ by rounding alone explain nothing.
    noise = 10 * _FLOAT32 * np.linalg.norm(starts)
    slopes = pinv(starts - starts.mean(axis=0), atol=noise) @ (later - later.mean(axis=0))
    return np.asarray(slopes.reshape(-1, *pilot[0, 1:].shape))


class ReferenceRuns:
    """Runs of a known law, ready for other runs to be ranked among them.

    If step 0 is recorded, runs are ranked by the part of their later steps that their start does not explain.
    """

    def __init__(self, runs: Floats, column_norms: Floats, steps: Floats) -> None:
        pilot, rest = np.split(runs, [len(runs) // 5])
        rounding = rounding_of(pilot, column_norms, steps)
        self._effect_of_start = _effect_of_start(pilot) if steps[0] == 0 else None
        if self._effect_of_start is not None:
            rounding = rounding[1:] + rounding[0] + np.tensordot(rounding[0], np.abs(self._effect_of_start), 1)
        self.statistics = RunStatistics.fitted(self._unexplained(pilot), rounding)
        self._values = self._statistics_of(rest)
        self._sorted = np.sort(self._values, axis=1)

    def gap(self, runs: Floats) -> float:
        """Return the largest distance of a share of pairs from 1/2 that rounding cannot explain: at most 1/2."""
        surely_above, perhaps_above = self._shares(self._statistics_of(runs)).mean(axis=-1)
        return float(max(0, surely_above.max() - 0.5, 0.5 - perhaps_above.min()))

    def misfit(self, runs: Floats) -> float:
        """Return Hotelling's T^2 of all ranks together. For runs of this law it is about chi-square distributed.

        It is sharper than `gap`, but its rate of false alarms is only approximate, so it convicts no trainer.
        """
        ours, theirs = (self._shares(values).mean(axis=0) for values in (self._values, self._statistics_of(runs)))
        difference = theirs.mean(axis=1) - ours.mean(axis=1)
        # The ridge keeps statistics that repeat each other, or never vary, from magnifying a chance difference.
        covariance = np.cov(ours) + np.eye(len(ours)) / 500
        return float(difference @ np.linalg.solve(covariance, difference) / (1 / len(runs) + 1 / ours.shape[1]))

    @property
    def most_misfit(self) -> float:
        """The misfit that runs of this law seldom exceed."""
        return float(chdtri(len(self._sorted), _TRUE_CAUSE_MISSED))

    def _statistics_of(self, runs: Floats) -> Floats:
        return self.statistics(self._unexplained(runs)).T

    def _unexplained(self, runs: Floats) -> Floats:
        if self._effect_of_start is None:
            return runs
        return runs[:, 1:] - np.tensordot(runs[:, 0], self._effect_of_start, 1)

    def _shares(self, values: Floats) -> Floats:
        """Return for each statistic and run the share of our runs that lie below it: surely, and perhaps."""
        counts = [
            [np.searchsorted(known, each - slack, "left"), np.searchsorted(known, each + slack, "right")]
            for known, each, slack in zip(self._sorted, values, self.statistics.slack, strict=True)
        ]
        return np.asarray(np.swapaxes(counts, 0, 1) / self._sorted.shape[1])

    def tolerance(self, runs: int, rate: float) -> float:
        """Return the gap that this many runs of the same law exceed with probability at most `rate`."""
        tests, known = self._sorted.shape
        return math.sqrt(2 * math.log(2 * tests / rate) * (runs + known + 1) / (12 * runs * known))

    def distance(self, runs: Floats) -> float:
        """Return how unlike the law these runs are in place and spread. Unlike `gap`, it keeps growing."""
        ours = np.quantile(self._sorted, [0.25, 0.5, 0.75], axis=1)
        theirs = np.quantile(self._statistics_of(runs), [0.25, 0.5, 0.75], axis=1)
        return float(np.log1p(np.abs(ours - theirs)).mean())
