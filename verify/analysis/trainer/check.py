"""`check_trainer`: run a user's trainer many times, and say what it runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from tqdm import tqdm

from symbolic.model import (
    Floats,
    InputError,
    LimitError,
    Numbers,
    Problem,
    RandomStart,
    Scheme,
    WeightDecay,
    whole_number,
)
from verify.agreement.verdicts import FALSE_ALARM, checked_rate
from verify.analysis.conventions import Convention, factor
from verify.analysis.scheme_names import named_scheme

from .diagnosis import TrainerDiagnosis, reference_runs
from .loops import DecayOfSlopes
from .orders import OrderedEpochs
from .result import TrainerCheck
from .starts import DrawnStarts, Start, ones_column, torch_starts, uniform_start
from .training import StepSchedule, Training

MAX_RUNS = 10**5
# A simulation draws a few more starts than it has runs, to fill its vector registers.
_SPARE_STARTS = 1.1

_Seeded = Callable[[int], object]
_StatedScheme = str | Scheme | Callable[[int], Scheme]
_StatedStart = ArrayLike | RandomStart | _Seeded | None


def check_trainer(
    train: _Seeded,
    X: ArrayLike,
    y: ArrayLike,
    scheme: _StatedScheme,
    alpha: StepSchedule,
    steps: int | Sequence[int],
    beta0: _StatedStart = None,
    *,
    convention: Convention = "sum",
    runs: int = 2000,
    seed: int = 0,
    false_alarm: float = FALSE_ALARM,
) -> TrainerCheck:
    """Say whether `train(seed)` runs `steps` steps of `scheme` with step size `alpha`, and if not, what it runs.

    `train` returns one coefficient for each column of X, or a row of them for each of several `steps`. X is used as it
    is: add a column of ones for an intercept. The scheme "sklearn" is SGDRegressor's without a penalty, and
    "sklearn:0.3" with alpha=0.3. `beta0` is a start, a RandomStart, "torch" for that of nn.Linear, or a function that
    draws a start from a seed; with 0 among the `steps`, the start is the one that `train` returns. `convention` is that
    of `alpha` and of any weight decay. A correct trainer, in float32 or better, whose seeds give independent runs,
    disagrees with probability at most `false_alarm`.
    """
    if not callable(train):
        raise InputError(f"train must be a function that takes a seed and returns coefficients; got {train!r}.")
    rate, runs, seed = checked_rate(false_alarm), whole_number(runs, "runs", minimum=2), whole_number(seed, "seed")
    if runs > MAX_RUNS:
        raise LimitError(f"runs is {runs:,}; the limit is {MAX_RUNS:,}. Use fewer.")
    meant = _training(X, y, scheme, alpha, steps, convention)
    if meant.steps[0] == 0 and beta0 is not None:
        raise InputError("With 0 among the steps, train returns its own start. Leave out beta0.")
    rng = np.random.default_rng(seed)
    seeds = rng.choice(
        2**31, runs + callable(beta0) * int(_SPARE_STARTS * reference_runs(runs)), replace=False
    ).tolist()
    starts = _starts(beta0, meant, seeds[runs:])
    results = _called(train, "train", seeds[:runs], (len(meant.steps), meant.X.shape[1]))
    if meant.steps[0] == 0:
        starts = [_drawn(results[:, 0], "train")]
    readings = [TrainerDiagnosis(replace(meant, start=start), results, rate, rng) for start in starts]
    diagnosis = next((each for each in readings if each.gap <= each.tolerance), readings[0])
    return TrainerCheck(*diagnosis.finding(), runs, rate, diagnosis.gap, diagnosis.tolerance)


def _training(
    X: ArrayLike, y: ArrayLike, scheme: _StatedScheme, alpha: StepSchedule, steps: int | Sequence[int], convention: str
) -> Training:
    design, response = Numbers.read(X, "X", 2), Numbers.read(y, "y", 1)
    if isinstance(scheme, str):
        scheme = _named(scheme, design.floats)
    problem = Problem.read(design, response, scheme, alpha)
    recorded = [whole_number(k, "steps") for k in np.ravel(np.array(steps, dtype=object))]
    if not any(recorded) or recorded != sorted(set(recorded)):
        raise InputError(f"steps must be a positive number, or a list of rising numbers; got {steps}.")
    alpha = alpha if callable(alpha) else float(problem.step_size(0))
    stated = Training(design.floats, response.floats, scheme, alpha, alpha, recorded, np.zeros(problem.d))
    return stated.with_steps_times(1 / factor(convention, stated.rows_per_step))


def _named(text: str, X: Floats) -> Scheme:
    name, _, penalty = text.strip().lower().partition(":")
    if name != "sklearn":
        return named_scheme(text, len(X))
    if not penalty:
        return OrderedEpochs(1)
    ones = ones_column(X)
    return WeightDecay(OrderedEpochs(1), penalty) if ones is None else DecayOfSlopes(OrderedEpochs(1), penalty, ones)


def _starts(beta0: _StatedStart, meant: Training, seeds: list[int]) -> Sequence[Start]:
    """Return the laws of the start that `beta0` may mean, the likeliest first."""
    if isinstance(beta0, str):
        if beta0.strip().lower() != "torch":
            raise InputError(f'beta0 must be numbers, a RandomStart, "torch" or a function of a seed; got {beta0!r}.')
        return torch_starts(meant.X)
    if callable(beta0):
        return [_drawn(_called(beta0, "beta0", seeds, (1, meant.X.shape[1]))[:, 0], "beta0")]
    mean = Problem.read(meant.X, meant.y, meant.scheme, meant.alpha, beta0).start.floats
    if not isinstance(beta0, RandomStart):
        return [mean]
    return [beta0] if beta0.sample else [beta0, uniform_start(mean, beta0.covariance.floats)]


def _drawn(starts: Floats, name: str) -> DrawnStarts:
    if not np.isfinite(starts).all():
        raise InputError(f"The start that {name} returns must be finite, but it holds NaN or infinity.")
    return DrawnStarts(starts)


def _called(function: _Seeded, name: str, seeds: list[int], shape: tuple[int, int]) -> Floats:
    """Return the coefficients that a user's function gives for each seed."""
    results = np.empty((len(seeds), *shape))
    for result, seed in zip(results, tqdm(seeds, f"Calling {name}", leave=False, disable=None, delay=1), strict=True):
        returned = function(seed)
        try:
            values = np.asarray(returned.tolist() if hasattr(returned, "tolist") else returned, dtype=float)
        except (TypeError, ValueError, RuntimeError):
            values = None
        if returned is None or values is None or np.squeeze(values).shape != np.squeeze(result).shape:
            got = type(returned).__name__ if returned is None or values is None else f"shape {values.shape}"
            each_step = f", for each of the {shape[0]} steps" if shape[0] > 1 else ""
            raise InputError(
                f"{name}({seed}) must return {shape[1]} coefficients, one for each column of X{each_step}; got {got}. "
                "An intercept needs its column of ones in X."
            )
        result[:] = values.reshape(shape)
    return results
