"""The rule that says whether estimates agree with exact values."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from symbolic.model import whole_number

from . import tolerances
from .verdicts import FALSE_ALARM, Agreement, Check, checked_rate

COARSEST = 0.5
"""A sample that would pass with an error of more than this part of the quantity's size cannot agree."""
_SEEN_SPREAD = 0.5
"""A sample with less than this part of the exact standard deviation has missed the events that make it."""
_VARIANCE_ROUNDING = 1e-11
"""A variance is a difference of two moments, so it is known only to this part of the squared mean."""
_LEAST_VARIANCE, _TOO_SMALL = 1e-290, 1e-140
"""A smaller variance may have lost its digits to underflow, so values that are too small cannot be judged."""
_OVERFLOWED = 1e60
"""An estimate is at least this large if the fourth power of one run overflows."""


def judge_values(
    quantity: str,
    estimate: ArrayLike,
    standard_error: ArrayLike,
    exact: ArrayLike,
    *,
    runs: int,
    variance: ArrayLike | None = None,
    nonnegative: ArrayLike = False,
    size: ArrayLike | None = None,
    rounding: ArrayLike = 0.0,
    variance_rounding: ArrayLike = 0.0,
    false_alarm: float = FALSE_ALARM,
    k: int | None = None,
) -> Check:
    """Judge means over independent runs, with their sample standard errors, against their exact expectations.

    `variance` is the exact variance of one run's value, or a bound on it. Without it a miss is inconclusive, since
    events too rare for the sample could explain it, unless the value is `nonnegative` and the estimate too large.
    `size` is what a tolerance is measured against (default: the largest exact entry), and the roundings are absolute
    allowances for floating-point error. All arrays broadcast to the shape of `exact`.

    >>> judge_values("share of heads", 0.51, 0.005, 0.5, runs=10**4, variance=0.25).verdict
    'agrees'
    >>> judge_values("share of heads", 0.55, 0.005, 0.5, runs=10**4, variance=0.25).verdict
    'disagrees'
    """
    runs, exact = whole_number(runs, "runs", minimum=1), np.array(exact, dtype=float)
    rate = checked_rate(false_alarm) / exact.size
    estimate, sample_error, rounding, size = (
        np.broadcast_to(np.array(values, dtype=float), exact.shape)
        for values in (estimate, standard_error, rounding, np.abs(exact).max() if size is None else size)
    )
    with np.errstate(all="ignore"):
        difference = np.where(np.isfinite(estimate), estimate - exact, _OVERFLOWED)
        error = np.maximum(np.abs(difference) - rounding, 0)
        sample_variance = runs * sample_error**2
        spread = (runs - 1) * sample_error**2 + error**2
        used = sample_variance if variance is None else np.maximum(np.asarray(variance, dtype=float), 0)
        padding = _VARIANCE_ROUNDING * exact**2 + np.asarray(variance_rounding, dtype=float) + _LEAST_VARIANCE
        largest = np.maximum(size, np.abs(exact))
        underflowed = (rounding < largest) & (largest < _TOO_SMALL)
        padded = used + padding
        allowed = tolerances.two_sided(padded, padded if variance is None else spread, runs, rate)
        if variance is None:
            too_large = error > np.maximum(tolerances.excess(np.abs(exact), spread, runs, rate), _TOO_SMALL)
            refuted = np.asarray(nonnegative, dtype=bool) & (difference > 0) & too_large
        else:
            refuted = error > allowed
        # An entry or a variance that is zero, for all that float64 can tell, has no tails.
        sampled = (allowed > rounding) & (used > 100 * padding)
        coarseness = np.where(sampled, np.maximum(allowed, tolerances.two_sided(padded, padded, runs, rate)) / size, 0)
        unseen = sampled & (used > 100 * _VARIANCE_ROUNDING * size**2) & (sample_variance < _SEEN_SPREAD**2 * used)
        scores = np.nan_to_num(np.abs(difference) / (allowed + rounding), nan=0, posinf=np.inf)
        errors = np.where(used > padding, np.sqrt(used / runs), sample_error)

    def miss(among: ArrayLike) -> str:
        place = np.unravel_index(np.argmax(np.where(among, scores, -1)), exact.shape)
        entry = f"entry {[int(index) for index in place]}" if place else "it"
        found = f"is {estimate[place]:.6g}" if np.isfinite(estimate[place]) else "overflows"
        return f"{entry} {found} where the exact value is {exact[place]:.6g} ± {(allowed + rounding)[place]:.2g}"

    verdict: Agreement = "inconclusive"
    if np.any(refuted):
        verdict, reason = "disagrees", miss(refuted)
    elif not np.isfinite([exact, estimate, allowed]).all():
        reason = "the runs or their moments diverge beyond the range of float64"
    elif np.any(underflowed):
        reason = "the values are so small that their variances underflow float64"
    elif np.any(error > allowed):
        reason = f"{miss(error > allowed)}; without exact fourth moments, rare events cannot be ruled out"
    elif coarseness.max() > COARSEST:
        reason = f"the tails are too heavy for {runs:,} runs, which would pass an error of {_part(coarseness.max())}"
    elif np.any(unseen):
        reason = f"{runs:,} runs have missed the rare events that make most of the variance"
    else:
        verdict, reason = "agrees", miss(True)
    score, resolution = float(scores.max()), float(coarseness.max())
    return Check(
        quantity,
        k,
        verdict,
        reason,
        estimate,
        exact,
        errors,
        allowed + rounding,
        score,
        resolution,
        variance is not None,
    )


def _part(ratio: float) -> str:
    return f"{ratio:.0%} of its size" if ratio < 2 else f"{ratio:.2g} times its size"
