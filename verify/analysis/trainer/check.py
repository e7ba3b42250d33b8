"""Run a user's trainer many times, and rank its results among simulated runs of the scheme and of its mistakes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from tqdm import tqdm

import numeric
from symbolic.model import Floats, InputError, LimitError, Numbers, Problem, RandomStart, whole_number
from verify.agreement.verdicts import FALSE_ALARM, Agreement, checked_rate
from verify.analysis.conventions import Convention, factor, rows_per_step
from verify.analysis.design import kernel_of
from verify.analysis.scheme_names import named_scheme

from .mistakes import Mistake, Training, mistakes, scaled
from .ranks import OVERFLOWED, ReferenceRuns, capped
from .result import TrainerCheck

MAX_RUNS = 10**5
HARMLESS = 0.025
"""A mistake that shifts the ranks by less than this, or about 0.09 standard deviations, need not be ruled out."""
_REFERENCE_RUNS = 10_000
_SCREENING_RUNS = 200
_FINALISTS = 4


def check_trainer(
    train: Callable[[int], Any],
    X: Any,
    y: Any,
    scheme: Any,
    alpha: Any,
    steps: int | Sequence[int],
    beta0: Any = None,
    *,
    convention: Convention = "sum",
    runs: int = 2000,
    seed: int = 0,
    false_alarm: float = FALSE_ALARM,
) -> TrainerCheck:
    """Say whether `train(seed)` runs `steps` steps of `scheme` with step size `alpha`, and if not, what it runs.

    `train` returns one coefficient for each column of X, or a row of them for each of several `steps`. X is used as it
    is: add a column of ones for an intercept. `convention` is that of `alpha` and of any weight decay. A correct
    trainer, in float32 or better, whose seeds give independent runs, disagrees with probability at most `false_alarm`.
    """
    if not callable(train):
        raise InputError(f"train must be a function that takes a seed and returns coefficients; got {train!r}.")
    rate, runs, seed = checked_rate(false_alarm), whole_number(runs, "runs", minimum=2), whole_number(seed, "seed")
    if runs > MAX_RUNS:
        raise LimitError(f"runs is {runs:,}; the limit is {MAX_RUNS:,}. Use fewer.")
    meant = _training(X, y, scheme, alpha, steps, beta0, convention)
    rng = np.random.default_rng(seed)
    results = _results(train, rng.choice(2**31, runs, replace=False).tolist(), (len(meant.steps), meant.X.shape[1]))
    # A simulation does not return the part of a random start that the data leave open, so neither side keeps it.
    unseen = kernel_of(meant.X) if isinstance(beta0, RandomStart) else np.empty((meant.X.shape[1], 0))
    trial = _Trial(meant, y, beta0, unseen, _comparable(results, unseen), rate, rng)
    gap, tolerance = trial.test(trial.reference)
    verdict, reason, explanation, open_mistakes = trial.explained() if gap > tolerance else trial.confirmed()
    return TrainerCheck(verdict, reason, explanation, open_mistakes, runs, rate, gap, tolerance)


def _training(X: Any, y: Any, scheme: Any, alpha: Any, steps: Any, beta0: Any, convention: str) -> Training:
    design = Numbers.read(X, "X", 2)
    scheme = named_scheme(scheme, len(design)) if isinstance(scheme, str) else scheme
    problem = Problem.read(design, Numbers.read(y, "y", 1), scheme, alpha, beta0)
    recorded = [whole_number(k, "steps", minimum=1) for k in (steps if np.ndim(steps) else [steps])]
    if not recorded or recorded != sorted(set(recorded)):
        raise InputError(f"steps must be a number, or a list of rising numbers; got {steps}.")
    stated = Training(design.floats, scheme, alpha if callable(alpha) else float(problem.step(0)[1]), recorded)
    return stated.with_steps_times(1 / factor(convention, rows_per_step(problem.step(0)[0], *design.shape)))


def _results(train: Callable[[int], Any], seeds: list[int], shape: tuple[int, int]) -> Floats:
    results = np.empty((len(seeds), *shape))
    for result, seed in zip(results, tqdm(seeds, "Training", leave=False, disable=None, delay=1), strict=True):
        returned = train(seed)
        try:
            values = np.asarray(returned.tolist() if hasattr(returned, "tolist") else returned, dtype=float)
        except (TypeError, ValueError, RuntimeError):
            values = None
        if returned is None or values is None or np.squeeze(values).shape != np.squeeze(result).shape:
            got = type(returned).__name__ if returned is None or values is None else f"shape {values.shape}"
            raise InputError(
                f"train({seed}) must return {shape[1]} coefficients, one for each column of X"
                f"{f', for each of the {shape[0]} steps' * (shape[0] > 1)}; got {got}. "
                "An intercept needs its column of ones in X."
            )
        result[:] = values.reshape(shape)
    return results


def _comparable(runs: Floats, unseen: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return capped(runs - runs @ unseen @ unseen.T)


_Finding = tuple[Agreement, str, str | None, list[str]]


@dataclass
class _Trial:
    meant: Training
    y: Any
    beta0: Any
    unseen: Floats
    results: Floats
    rate: float
    rng: np.random.Generator

    @cached_property
    def reference(self) -> ReferenceRuns:
        return self._ranked(self._simulated(self.meant))

    def test(self, reference: ReferenceRuns) -> tuple[float, float]:
        return reference.gap(self.results), reference.tolerance(len(self.results), self.rate)

    def confirmed(self) -> _Finding:
        """Judge runs that fit the scheme: they agree only if they do not fit a common mistake as well."""
        harmless, doubts = [], []
        for mistake in mistakes(self.meant):
            if mistake.common and not self._is_far(mistake):
                runs = self._simulated(mistake.training)
                gap, tolerance = self.test(self._ranked(runs))
                if gap <= tolerance:
                    effect = self.reference.gap(runs)
                    is_harmless = effect < HARMLESS and mistake.name != "step scale"
                    harmless += [mistake.words] * is_harmless
                    doubts += [(effect, mistake.words)] * (not is_harmless)
        if doubts:
            effect, words = min(doubts)
            needed = len(self.results) * (2 * self.test(self.reference)[1] / max(effect, HARMLESS)) ** 2
            way_out = (
                f"About {needed:,.0f} runs would tell, and so may other `steps`."
                if effect >= HARMLESS
                else "Check after fewer steps, before the runs have settled."
            )
            reason = f"The trainer's runs fit the scheme, but would also fit if {words}. {way_out}"
            return "inconclusive", reason, None, [words for _, words in doubts] + harmless
        reason = "The trainer's runs fit the scheme, and no common mistake that matters here."
        if harmless:
            reason += f" It would make too little difference to be seen if {'; or if '.join(harmless)}."
        return "agrees", reason, None, harmless

    def explained(self) -> _Finding:
        """Judge runs that do not fit the scheme, and name the mistake that they fit best."""
        reason = "The trainer's runs are not those of the scheme. "
        if (diverged := np.mean(self.results[:, -1, 0] == OVERFLOWED)) > 0.5:
            words = f"{diverged:.0%} of them diverge or end in NaN. Check the step's scale, or check after fewer steps."
            return "disagrees", reason + words, "diverges", []
        if (self.results == self.results[0]).all() and self._varies():
            words = "It gives the same result for every seed: it ignores the seed, reuses one mask, or draws none."
            return "disagrees", reason + words, "no randomness", []
        ranked = sorted(((self._distance(each.training), each) for each in mistakes(self.meant)), key=lambda e: e[0])
        fitting = self._fitting([mistake for _, mistake in ranked[:_FINALISTS]])
        if not fitting:
            rescaled = self._best_scale()
            fitting = self._fitting([rescaled])
            ranked.append((self._distance(rescaled.training), rescaled))
        if fitting:
            best, others = fitting[0], [mistake.words for mistake in fitting[1:]]
            reason += f"They fit if {best.words}." + "".join(f" They also fit if {words}." for words in others)
            return "disagrees", reason, best.name, others
        distance, nearest = min(ranked, key=lambda entry: entry[0])
        reason += "No single known mistake fits them."
        if distance < 0.8 * self._distance(self.meant):
            reason += f" The nearest is that {nearest.words}."
        return "disagrees", f"{reason} Check also the start (beta0), the data and the number of steps.", None, []

    def _fitting(self, candidates: list[Mistake]) -> list[Mistake]:
        """Return the mistakes that the trainer's runs fit, the best first."""
        tested = [(self.test(self._ranked(self._simulated(each.training))), each) for each in candidates]
        tested.sort(key=lambda entry: entry[0][0] / entry[0][1])
        return [mistake for (gap, tolerance), mistake in tested if gap <= tolerance]

    def _is_far(self, mistake: Mistake) -> bool:
        """Whether a few runs already rule the mistake out, which saves simulating it in full."""
        runs = self._simulated(mistake.training, _SCREENING_RUNS)
        gap, tolerance = self.test(self._ranked(runs))
        return gap > tolerance

    def _best_scale(self) -> Mistake:
        def distance(power: float) -> float:
            return self._distance(self.meant.with_steps_times(2.0**power))

        coarse = min(range(-16, 17), key=distance)
        best = minimize_scalar(distance, bounds=(coarse - 1, coarse + 1), method="bounded", options={"xatol": 1e-7})
        return scaled(self.meant, 2.0**best.x)

    def _distance(self, training: Training) -> float:
        # One seed for all, so that the distance is a smooth function of the step size.
        return self._trainer.distance(self._simulated(training, 5 * _SCREENING_RUNS, seed=self._common_seed))

    @cached_property
    def _common_seed(self) -> int:
        return int(self.rng.integers(2**63))

    @cached_property
    def _trainer(self) -> ReferenceRuns:
        return self._ranked(np.resize(self.results, (max(10, len(self.results)), *self.results.shape[1:])))

    def _varies(self) -> bool:
        runs = self._simulated(self.meant, _SCREENING_RUNS)
        return not np.allclose(runs, runs[0], rtol=1e-9, atol=0)

    def _ranked(self, runs: Floats) -> ReferenceRuns:
        return ReferenceRuns(runs, np.linalg.norm(self.meant.X, axis=0), np.array(self.meant.steps))

    def _simulated(self, training: Training, runs: int | None = None, seed: int | None = None) -> Floats:
        run = numeric.simulate(
            training.X,
            self.y,
            training.scheme,
            training.alpha,
            steps=training.steps[-1],
            runs=runs or max(_REFERENCE_RUNS, 3 * len(self.results)),
            seed=int(self.rng.integers(2**63)) if seed is None else seed,
            beta0=self.beta0,
            at=training.steps,
            keep_runs=True,
        )
        assert run.errors is not None
        return _comparable(run.errors.swapaxes(0, 1) + run.target, self.unseen)
