"""From a forecast to numbers that a user can type, and what training with them gives."""

from __future__ import annotations

import math

from .findings import Duration, TrainingOutcome
from .forecasts.forecaster import Forecaster

_ALWAYS_AFFORDABLE_EPOCHS = 100


def pasted(alpha: float, ratio: float) -> float:
    """Return the nearest step on the summed loss that has three digits once it is multiplied by `ratio`.

    >>> 16 * pasted(0.0055123, 16)
    0.0882
    """
    return float(f"{alpha * ratio:.3g}") / ratio


def round_epochs(epochs: float) -> int:
    """Return a number of epochs rounded up to a whole one with two digits.

    >>> [round_epochs(each) for each in (0, 4.2, 99, 1234)]
    [1, 5, 99, 1300]
    """
    whole = max(1, math.ceil(epochs - 1e-9))
    unit: int = 10 ** max(0, len(str(whole)) - 2)
    return -(-whole // unit) * unit


def settled_outcome(forecaster: Forecaster, alpha: float, duration: Duration) -> TrainingOutcome:
    """Return what training gives once the loss has settled, or after as many epochs as one would wait."""
    epochs = duration.epochs
    if duration.mean_only and forecaster.reference.kind == "start":
        # All noise then feeds on the error. At half the threshold, that at most doubles the time.
        epochs *= 2
    most = max(_ALWAYS_AFFORDABLE_EPOCHS, forecaster.patience / forecaster.steps_per_epoch)
    return forecaster.outcome(alpha, round_epochs(min(epochs, most)))
