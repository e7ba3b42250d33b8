"""The step size with the least expected loss at one step."""

from __future__ import annotations

import math
from functools import cache

import flint
import numpy as np

from symbolic.model import LimitError, LinearModel, Numbers, PrecisionError, Problem, positive_number, with_fields

from .answers import Answers
from .engine import Engine
from .linalg.global_minimum import global_minimum
from .linalg.multiprecision import Multiprecision
from .models import BuiltinModel
from .precision import PLAIN

_STRIDE = math.log(16)
_MOST_STRIDES = 60
_FLAT = 1e-12
_HOPELESS = 75
"""From a loss this many e-folds above the least, no dip can come back that float64 would resolve."""
_SMALLEST, _LARGEST = math.log(1e-280), math.log(1e300)
_MOST_TRIALS, _FEWEST_TRIALS = 50_000, 2000
_MAX_ENTRIES_BEYOND_FLOATS, _MAX_COLUMNS_BEYOND_FLOATS = 2000, 5
_BEYOND_FLOATS = Multiprecision(128, asked_for=False)


class _Underflow(Exception):
    """The loss is too small for float64 at the step size that is the argument, and next to it."""


def least_loss_step(problem: Problem, k: int, excess: bool) -> float:
    """Return the step size with the least loss at step k, or the least excess loss; that of `problem` is ignored."""
    curve = _LossCurve(problem, excess)
    steps, underflows = k, list[float]()
    while steps:
        try:
            alpha = curve.minimiser(steps)
        except _Underflow as underflow:
            # Fewer steps tell the step sizes apart, and the best for them leaves even less after k.
            steps, underflows = steps // 2, [*underflows, underflow.args[0]]
            continue
        if not underflows:
            return curve.checked(alpha, k) if 0 < alpha < math.inf else alpha
        if 0 < alpha < math.inf and curve.log_loss(alpha, k) < 0.9 * _SMALLEST:
            return alpha
        break
    return float(underflows[0])


class _LossCurve:
    """The expected loss of one problem as a function of the step size, up to a constant, in unchecked float64."""

    def __init__(self, problem: Problem, excess: bool) -> None:
        self._shared = Answers(problem, None, checked=False)
        self._scale = 1 / (float(np.square(problem.X.floats).sum()) or 1)
        # The target of a user's rule may depend on the step size.
        at_least_squares = all(
            self._answers(self._scale * share).of("The target", Engine.distance_from_least_squares) < 1e-11
            for share in (0.5, 0.25)
        )
        with PLAIN.active():
            engine = self._shared.engine()
            given_y = isinstance(engine.model, BuiltinModel) and not isinstance(problem.y, LinearModel)
            if given_y and at_least_squares and engine.target_loss <= engine.rounding_of_loss:
                # The rounding errors of an exact fit would put a floor under the loss. Its target can be moved to 0.
                start = Numbers.read(problem.start.floats - engine.coordinates.target[:, 0], "beta0", 1)
                problem = with_fields(problem, y=Numbers.read(np.zeros(problem.n), "y", 1), start=start)
                self._shared = Answers(problem, None, checked=False)
        self._question = Engine.excess_loss if excess or at_least_squares else Engine.expected_loss
        self._trials_left = max(_FEWEST_TRIALS, _MOST_TRIALS * 100 // max(100, problem.d**2))

    def _answers(self, alpha: float, checked: bool = False) -> Answers:
        problem = with_fields(self._shared.problem, alpha=positive_number(alpha, "alpha"))
        return Answers(problem, None, checked, like=self._shared)

    def _spend(self, trials: int, k: int) -> None:
        self._trials_left -= trials
        if self._trials_left < 0:
            raise LimitError(
                f"The loss at step {k} has too many dips in alpha to search them all, as with momentum and no noise. "
                "Ask about a smaller k, or compare rate() at a few step sizes."
            )

    def log_loss(self, alpha: float, k: int) -> float:
        """Return the logarithm of the loss, which is −inf at zero or, for a large problem, below the floats."""
        self._spend(1, k)
        answers = self._answers(alpha)
        # Where float64 fails, as it does on a doubtful rank, this goes on with more bits.
        loss = abs(answers.of("The loss", lambda engine: self._question(engine, k)))
        if loss > math.exp(_SMALLEST):
            return min(math.log(loss), _LARGEST)
        problem = answers.problem
        if problem.n * problem.d > _MAX_ENTRIES_BEYOND_FLOATS or problem.d > _MAX_COLUMNS_BEYOND_FLOATS:
            return -math.inf
        self._spend(10, k)
        with _BEYOND_FLOATS.active():
            loss = abs(self._question(answers.engine(_BEYOND_FLOATS), k))
            return float(flint.arb(loss).log()) if loss != 0 else -math.inf

    def minimiser(self, k: int) -> float:
        @cache
        def log_loss(log_alpha: float) -> float:
            alpha = math.exp(log_alpha)
            if (value := self.log_loss(alpha, k)) == -math.inf == (value := self.log_loss(alpha * (1 + 1e-9), k)):
                raise _Underflow(alpha)
            return value

        if self.log_loss(self._scale, 0) == -math.inf:
            return 0.0
        first = math.log(self._scale) - math.log(k)
        for low in (first - _STRIDE * count for count in range(_MOST_STRIDES)):
            values = [log_loss(low + _STRIDE * count) for count in range(3)]
            gain, next_gain = values[0] - values[1], values[1] - values[2]
            # Below a step size at which the loss is constant or falls in a straight line, nothing is better.
            if values[0] < _LARGEST and (abs(gain) < _FLAT or (0 < gain < 0.01 and 12 < next_gain / gain < 20)):
                break
        least = log_loss(low)
        for high in (low + _STRIDE * count for count in range(2 * _MOST_STRIDES + k.bit_length() // 4)):
            least = min(least, log_loss(high))
            if log_loss(high) >= min(max(least, log_loss(low)) + _HOPELESS, _LARGEST) or high > _LARGEST / 2:
                break
        best = global_minimum(log_loss, low, high)
        if log_loss(best) > log_loss(low) - _FLAT:
            return 0.0
        return math.inf if log_loss(best) > log_loss(high) - _FLAT else math.exp(best)

    def checked(self, alpha: float, k: int) -> float:
        """Return the minimiser, unless rounding errors have made it."""
        answers = self._answers(alpha, checked=True)
        loss, first = (math.exp(self.log_loss(alpha, steps)) for steps in (k, 0))
        if loss < 1e-13 * first:
            return alpha
        checked = answers.of_loss(
            "The least loss", lambda engine: self._question(engine, k), trusted=lambda: answers.is_safe_step(k)
        )
        if abs(checked - loss) > 1e-4 * checked + 1e-13 * first:
            raise PrecisionError(
                "The best step cannot be trusted: rounding decides the loss there. Standardise the columns, or drop "
                "nearly dependent ones."
            )
        return alpha
