"""Whether rounding in float32 stops a coefficient before it reaches the fit."""

from __future__ import annotations

import numpy as np

from verify.analysis.findings import Float32Stall

from .forecaster import Forecaster

_POINTS_PER_DECADE = 100
_DEVIATIONS = 2
"""Noise of under half an ulp in so many standard deviations no longer carries an update across the rounding."""


def stall(forecaster: Forecaster, alpha: float) -> Float32Stall | None:
    """Return the coefficient that stalls at the highest loss, if that is above the level at which the loss settles.

    An update under half a unit in the last place is lost. The mean path is followed as a gradient flow; a coefficient
    stalls where its update and the noise in it are that small, and would stay so once all others had adjusted.
    """
    optimizer, regression = forecaster.optimizer, forecaster.regression
    if optimizer is None or optimizer.keep.min() < 1 or regression.like == "sklearn":
        return None
    curvatures, vectors, fit = forecaster.curvature.values, forecaster.curvature.vectors, forecaster.fit
    first, last = np.log10([0.1 / curvatures[0], 50 / curvatures[-1]])
    times = np.logspace(first, last, int(_POINTS_PER_DECADE * (last - first)))
    initial, exponents = (regression.start - fit) @ vectors, -np.outer(times, curvatures)
    modes, path = np.exp(exponents) * initial, regression.start + (np.expm1(exponents) * initial) @ vectors.T
    errors, gradients = modes @ vectors.T, (modes * curvatures) @ vectors.T
    # With one coefficient held and the others at their best, its curvature is one over this.
    compliance = np.maximum(vectors**2 @ (1 / curvatures), 1e-300)
    share, n = forecaster.row_share, forecaster.design.n
    held_excess = errors**2 / compliance / 2
    variances = 2 * (forecaster.fit_loss + held_excess) / n * np.sum(regression.factor**2, axis=0) * share * (1 - share)
    drift = share * np.maximum(np.abs(gradients), np.abs(errors) / compliance) / (1 - optimizer.momentum)
    noise = np.sqrt(np.maximum(variances, 0) / (1 - optimizer.momentum**2))
    with np.errstate(over="ignore"):
        spacing = np.spacing(np.abs(path).astype(np.float32)).astype(float)
    is_stuck = alpha * (drift + _DEVIATIONS * noise) < spacing / 2
    moment, columns = is_stuck.argmax(axis=0), np.arange(len(fit))
    excess = np.where(is_stuck.any(axis=0), held_excess[moment, columns], 0)
    j = int(excess.argmax())
    if not excess[j] > 2 * forecaster.reference.level * forecaster.reference.loss:
        return None
    loss = forecaster.fit_loss + float(excess[j])
    near = float(path[moment[j], j])
    return Float32Stall(forecaster.design.names[j], near, float(fit[j]), loss, regression.mse(loss))
