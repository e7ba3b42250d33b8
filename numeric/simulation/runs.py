"""Many independent runs of a scheme, summed up step by step."""

from __future__ import annotations

from collections.abc import Collection
from concurrent.futures import Executor

import numpy as np

from numeric.parallel import serial_blas
from symbolic.model import LinearModel, Problem

from .blocks import RunSettings
from .instance import SimulationData
from .quantities import Quantities
from .results import Simulation
from .timeline import Timeline


def simulate(
    X: object,
    y: object,
    scheme: object,
    alpha: object,
    *,
    steps: int,
    runs: int = 10**4,
    seed: int | None = 0,
    beta0: object = None,
    workers: int | None = None,
    at: Collection[int] | None = None,
    cross_moment: bool = False,
    keep_runs: bool = False,
    executor: Executor | None = None,
) -> Simulation:
    """Return the sample moments of e_k = beta_k - target over independent runs, with their standard errors.

    X, y, scheme, alpha and beta0 are those of `moments`. Every step from 0 to `steps` is recorded, or only those in
    `at` and the last. `cross_moment` also records e_k r^T, and `keep_runs` the e_k of every single run. The same
    arguments and seed give the same bits for any number of `workers` and on any `executor`; seed=None takes a fresh
    seed, which the result keeps.

    >>> from symbolic import Minibatch
    >>> run = simulate([[1], [1]], [1, -1], Minibatch(0.5), 0.25, steps=50, runs=10**5, seed=1, at=[0])
    >>> run.k, run.second_moment[-1].round(2)  # The limit is 1/13.
    (array([ 0, 50]), array([[0.08]]))
    """
    sampling = RunSettings.read(runs, seed, workers, executor)
    problem = Problem.read(X, y, scheme, alpha, beta0)
    quantities = Quantities.read(problem, steps, at, bool(cross_moment), sampling.runs if keep_runs else 0)
    timeline = Timeline.of(problem, int(quantities.steps[-1]))
    # Once woken, BLAS's threads spin for some 50 ms, on the cores that the runs need.
    with serial_blas():
        instance = SimulationData.of(problem, with_residuals=quantities.random_residuals > 0)

    # These load Numba, which nothing else should wait for.
    from .builtin.compiled import CompiledJob
    from .user_rule.simulator import GeneralJob

    compiled = CompiledJob.of(instance, quantities, timeline, sampling.runs)
    job = compiled or GeneralJob.of(problem, instance, quantities, timeline)
    tally = sampling.tally(job, job.block_runs(sampling.runs))
    means, errors = tally.estimates()
    overflowed = ~np.isfinite(errors if sampling.runs > 1 else means).all(axis=1)
    mean, se = quantities.split(means), quantities.split(errors)
    if not quantities.random_residuals and cross_moment:
        mean = mean._replace(cross_moment=instance.times_residual(mean.error))
        se = se._replace(cross_moment=abs(instance.times_residual(se.error)))
    return Simulation(
        k=quantities.steps,
        target=instance.target.copy(),
        mean=mean.error,
        mean_se=se.error,
        second_moment=mean.second_moment,
        second_moment_se=se.second_moment,
        cross_moment=mean.cross_moment if cross_moment else None,
        cross_moment_se=se.cross_moment if cross_moment else None,
        squared_error=mean.squared_error,
        squared_error_se=se.squared_error,
        excess_loss=mean.excess_loss,
        excess_loss_se=se.excess_loss,
        errors=np.concatenate(tally.samples, axis=1) if keep_runs else None,
        over_noise=isinstance(problem.y, LinearModel),
        runs=sampling.runs,
        seed=sampling.seed,
        from_least_squares=instance.from_least_squares,
        diverged_at=int(quantities.steps[overflowed.argmax()]) if overflowed.any() else None,
    )
