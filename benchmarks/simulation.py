"""`simulate` on the stated targets, beside vectorised NumPy and compiled JAX."""

from dataclasses import replace
from functools import partial

import numpy as np

import numeric
import symbolic
from benchmarks.case import Case
from benchmarks.peers import simulation as peers
from tests.enumeration import DropConnect

P = 0.3
LARGEST_SCORE = 6


def work(n, d, descent, steps, runs, *, rows=None, target=peers.least_squares, **options):
    """Return a seeded problem with a stable step. `rows` is how many numbers a run touches in a step."""
    rng = np.random.default_rng(n + d)
    X = rng.standard_normal((n, d))
    y = X @ np.ones(d) + (0 if options.get("sigma") else rng.standard_normal(n))
    alpha = options.pop("alpha", 0.2 / (n + d))
    chunk = max(128, 2**15 // (rows or n))
    return peers.Work(X, y, descent, target, alpha, steps, runs, chunk, **options)


def simulate(work, scheme):
    y = symbolic.LinearModel(np.ones(work.X.shape[1]), work.sigma) if work.sigma else work.y
    at = None if work.every_step else []
    return numeric.simulate(work.X, y, scheme, work.alpha, steps=work.steps, runs=work.runs, seed=1, at=at)


def agree(run, moments):
    """Whether two independent samples of one size differ by no more than chance."""
    ours = (run.mean[-1], run.mean_se[-1]), (run.second_moment[-1], run.second_moment_se[-1])
    return all(
        np.all(np.abs(mean - theirs) <= LARGEST_SCORE * np.sqrt(2) * error + 1e-9)
        for (mean, error), theirs in zip(ours, moments, strict=True)
    )


def case(title, scheme, work, speed_up, *, jax=True):
    n, d = work.X.shape
    others = {"NumPy": partial(peers.in_numpy, work)}
    if work.runs > 4 * work.chunk:
        # Larger chunks lose the cache but let BLAS use both cores.
        others["NumPy, large chunks"] = partial(peers.in_numpy, replace(work, chunk=8 * work.chunk))
    if jax:
        others["JAX"] = peers.in_jax(work)
    name = f"`simulate`, {title}, {n:,}×{d}, {work.runs:,} runs × {work.steps:,} steps"
    return Case(name, partial(simulate, work, scheme), others, agree, speed_up)


def cases():
    rows, masked = symbolic.Minibatch(P), peers.minibatch(P)
    yield case("minibatches", rows, work(3, 3, masked, 200, 10**5), 10)
    yield case("minibatches", rows, work(8, 2, masked, 100, 10**5), 10)
    yield case("minibatches", rows, work(100, 3, masked, 100, 10**4), 5)
    yield case("minibatches", rows, work(442, 10, masked, 100, 2000), 2)
    yield case("minibatches", rows, work(2000, 100, masked, 50, 500), 4)
    batches = work(100_000, 50, peers.gathered(32, "with_replacement"), 1000, 1000, rows=32 * 50, alpha=1e-3)
    yield case("batches of 32 with replacement", symbolic.FixedBatch(32, replace=True), batches, 3)
    distinct = replace(batches, descent=peers.gathered(32, "without_replacement"))
    yield case("batches of 32", symbolic.FixedBatch(32), distinct, 3)
    dropped = work(100, 10, peers.dropout(P), 200, 2 * 10**4, rows=10, target=peers.dropout_fit(P))
    yield case("dropout", symbolic.Dropout(P), dropped, 2)
    yield case("momentum", symbolic.Momentum(rows, 0.5), work(20, 5, masked, 100, 2 * 10**4, momentum=0.5), 2)
    yield case("over the noise", rows, work(20, 5, masked, 100, 2 * 10**4, sigma=1), 2)
    yield case("recording every step", rows, work(20, 5, masked, 100, 2 * 10**4, every_step=True), 2)
    own = work(20, 5, peers.dropconnect(P), 100, 10**4, rows=100, target=peers.dropout_fit(P))
    yield case("a user's rule (DropConnect)", DropConnect(P), own, 2, jax=False)
