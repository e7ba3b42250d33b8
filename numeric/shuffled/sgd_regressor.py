"""Runs of scikit-learn's SGDRegressor with its default schedule, as its source has them."""

from __future__ import annotations

import numpy as np

from symbolic.model import Floats

from .kernels import run_sgd_regressor

POWER = 0.25
"""`power_t`: step t, counted from 1, has size eta0 / t**POWER."""
MAX_EPOCHS = 1000
_TOLERANCE, _PATIENCE = 1e-3, 5
_STEPS_AT_ONCE = 200_000


class SGDRegressorRuns:
    """Independent fits of SGDRegressor from zero, epoch by epoch.

    It shuffles with the same seed before every epoch, so a fit's orders are the powers of one permutation.
    """

    def __init__(self, table: Floats, decay: Floats, eta0: float, runs: int, seed: int) -> None:
        """A line of the table holds a row of the design, its response and its weight. `decay` is by column."""
        self._table, self._decay, self._eta0 = table, decay, eta0
        self._orders = np.tile(np.arange(len(table)), (runs, 1))
        self._permutations = np.random.default_rng(seed).permuted(self._orders, axis=1)
        self.path: Floats = np.zeros((runs, 1, len(decay)))
        """The coefficients, by run and by the number of epochs so far."""
        self._objectives = np.empty((runs, 0))

    @property
    def epochs(self) -> int:
        return self._objectives.shape[1]

    def run_to(self, epochs: int) -> None:
        n, runs = len(self._table), len(self.path)
        while (more := min(epochs - self.epochs, _STEPS_AT_ONCE // n + 1)) > 0:
            steps = self._eta0 / np.arange(self.epochs * n + 1, (self.epochs + more) * n + 1) ** POWER
            path, objectives = np.repeat(self.path[:, -1:], more + 1, axis=1), np.empty((runs, more))
            shuffling = self._orders, self._permutations, np.empty(n, np.int64)
            run_sgd_regressor(path, objectives, self._table, *shuffling, steps, self._decay)
            self.path = np.concatenate([self.path, path[:, 1:]], axis=1)
            self._objectives = np.hstack([self._objectives, objectives])

    def summed_steps(self, epochs: float) -> float:
        """Return the sum of the step sizes between the epoch that the runs have reached and this later one."""
        now, then = (each * len(self._table) + 0.5 for each in (self.epochs, epochs))
        return float(self._eta0 * (then ** (1 - POWER) - now ** (1 - POWER)) / (1 - POWER))

    def default_stops(self) -> list[int] | None:
        """Return after how many epochs the default `tol` and `max_iter` end each run, or None if some go on."""
        stops = []
        for objectives in self._objectives[:, :MAX_EPOCHS]:
            best = np.minimum.accumulate(np.r_[np.inf, objectives[:-1]])
            stalled = np.convolve(~(objectives <= best - _TOLERANCE), np.ones(_PATIENCE))[: len(objectives)]
            ends = np.flatnonzero(stalled == _PATIENCE)
            if not len(ends) and len(objectives) < MAX_EPOCHS:
                return None
            stops.append(int(ends[0]) + 1 if len(ends) else MAX_EPOCHS)
        return stops
