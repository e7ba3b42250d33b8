"""Where the moments of the state settle when one transition is repeated."""

from __future__ import annotations

from dataclasses import dataclass

from symbolic.model import NoExactAnswerError, UnstableStepError

from .inputs import ExactInputs
from .linalg.elimination import Solutions, kernel, solve, solve_uniquely
from .linalg.matrix import Matrix
from .linalg.symmetric import multiplicities, unpacked
from .transition import ExactStateMoments, Transition


@dataclass(frozen=True)
class Stationary:
    """The long-run moments of the state: `centre` w plus a deviation of mean zero given w and covariance `scatter`."""

    centre: Matrix
    scatter: Matrix


def stationary(cycle: Transition, start: ExactStateMoments, inputs: ExactInputs) -> Stationary:
    """Return the fixed point of `cycle`, stable or not. If there are many, it is the one that `start` leads to."""
    drift = Matrix.identity(cycle.mean_map.rows) - cycle.mean_map
    means = solve(drift, cycle.offset.mean)
    centre = _conserving(drift, means, start.mean)
    if centre is None:
        raise UnstableStepError("The mean has no fixed point at this step size. Use a smaller alpha.")
    at_centre, resting = ExactStateMoments.at(centre, inputs), means.kernel.columns
    gap = Matrix.identity(cycle.second_map.rows) - cycle.second_map
    weights = multiplicities(gap.rows)
    seconds = solve(gap * weights, source(cycle, centre, inputs) * weights)
    if seconds.kernel.columns > resting * (resting + 1) // 2:
        raise UnstableStepError(
            "id - S_lin is singular at this step size, so there is no single fixed point. Use a smaller alpha."
        )
    scatter = seconds.particular
    if resting and (transient := summed(cycle, start.mean - centre)) is not None:
        scatter = _conserving(gap, seconds, start.second - at_centre.second + cycle.coupled(transient))
    if scatter is None:
        raise NoExactAnswerError(
            "The scheme keeps moving along the kernel of its mean step, so the second moment has no limit. "
            "Use second_moment(k), or numeric.simulate."
        )
    return Stationary(centre, unpacked(scatter))


def source(cycle: Transition, centre: Matrix, inputs: ExactInputs) -> Matrix:
    """Return the free entries of the scatter that one transition gives to a state at a fixed point of the mean."""
    at_centre = ExactStateMoments.at(centre, inputs)
    return (at_centre.then(cycle).second - at_centre.second).reduced()


def summed(cycle: Transition, first: Matrix) -> Matrix | None:
    """Return the sum of E[M]^k `first` over all k, or None if `first` has a part that never decays."""
    drift = Matrix.identity(cycle.mean_map.rows) - cycle.mean_map
    return _conserving(drift, solve(drift, first), Matrix.zeros(first.rows, first.columns))


def _conserving(gap: Matrix, solutions: Solutions, start: Matrix) -> Matrix | None:
    """Return the solution of gap x = b that agrees with `start` in all that x -> x - gap x + b conserves."""
    x, K = solutions.particular, solutions.kernel
    if x is None or not K.columns:
        return x
    conserved = kernel(gap.T).T
    shift = solve_uniquely(conserved @ K, conserved @ (start - x))
    return None if shift is None else (x + K @ shift).reduced()
