"""Simulations in vectorised NumPy and in compiled JAX, in float64. They record two moments and no standard errors.

A step is written once for both: `step(beta, y, draws)` returns minus the gradient, with a column for each run.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Work:
    X: np.ndarray
    y: np.ndarray
    descent: Callable
    """Makes the step from X, as an array of either library."""
    target: Callable
    """Solves for the target of each column of y."""
    alpha: float | Callable
    steps: int
    runs: int
    chunk: int
    """The runs that are stepped together, chosen so that NumPy's temporaries stay in the cache."""
    momentum: float = 0
    decay: float = 0
    averaged: bool = False
    sigma: float = 0
    every_step: bool = False


def least_squares(X, y):
    return np.linalg.solve(X.T @ X, X.T @ y)


def ridge_fit(penalty):
    return lambda X, y: np.linalg.solve(X.T @ X + penalty * np.eye(X.shape[1]), X.T @ y)


def dropout_fit(p):
    def solve(X, y):
        gram = X.T @ X
        return np.linalg.solve(p * gram + (1 - p) * np.diag(np.diag(gram)), X.T @ y)

    return solve


def minibatch(p):
    return lambda X, y: lambda beta, draws: X.T @ ((y - X @ beta) * draws.bernoulli(p, len(X)))


def dropout(p, in_prediction=True):
    def prepare(X, y):
        gram, pull = X.T @ X, X.T @ y

        def step(beta, draws):
            kept = draws.bernoulli(p, len(gram)) if p != 1 else 1
            return (pull - gram @ (beta * kept if in_prediction else beta)) * kept

        return step

    return prepare


def dropout_minibatch(p, p_rows):
    def prepare(X, y):
        def step(beta, draws):
            kept = draws.bernoulli(p, X.shape[1])
            return X.T @ ((y - X @ (beta * kept)) * draws.bernoulli(p_rows, len(X))) * kept

        return step

    return prepare


def gathered(size, how):
    """Steps on the rows that `draws.<how>` lists for each run."""

    def prepare(X, y):
        def step(beta, draws):
            rows = getattr(draws, how)(len(X), size)
            batch = X.take(rows, axis=0)
            if size == 1:
                return batch[:, 0].T * (y[:, 0].take(rows[:, 0]) - draws.xp.einsum("rd,dr->r", batch[:, 0], beta))
            residuals = y[:, 0].take(rows) - (batch @ beta.T[:, :, None])[..., 0]
            return (residuals[:, None] @ batch)[:, 0].T

        return step

    return prepare


def coordinate(X, y):
    gram, pull = X.T @ X, X.T @ y[:, 0]

    def step(beta, draws):
        columns = draws.with_replacement(len(gram), 1)[:, 0]
        change = np.zeros_like(beta)
        change[columns, np.arange(len(columns))] = pull[columns] - np.einsum("rd,dr->r", gram.take(columns, 0), beta)
        return change

    return step


def dropconnect(p):
    def prepare(X, y):
        def step(beta, draws):
            thinned = X[..., None] * draws.bernoulli(p, X.size).reshape(*X.shape, -1)
            return np.einsum("ijr,ir->jr", thinned, y - np.einsum("ijr,jr->ir", thinned, beta))

        return step

    return prepare


def input_dropout(p, size, how):
    """Steps on the rows that `draws.<how>` lists, with a mask for each of their entries."""

    def prepare(X, y):
        def step(beta, draws):
            rows = getattr(draws, how)(len(X), size)
            batch = X.take(rows, axis=0)
            batch *= draws.rng.random(batch.shape, np.float32) < p
            residuals = y[:, 0].take(rows) - (batch @ (beta.T / p)[:, :, None])[..., 0]
            return (residuals[:, None] @ batch)[:, 0].T / p

        return step

    return prepare


def input_dropout_minibatch(p, p_rows):
    def prepare(X, y):
        def step(beta, draws):
            thinned = X[..., None] * (draws.rng.random((*X.shape, draws.runs), np.float32) < p)
            residuals = (y - np.einsum("ijr,jr->ir", thinned, beta / p)) * draws.bernoulli(p_rows, len(X))
            return np.einsum("ijr,ir->jr", thinned, residuals) / p

        return step

    return prepare


def one_pass(size):
    """Steps on Gaussian rows z^T R, for the triangle R of [X, y] / sqrt(n), which is applied once to each side."""

    def prepare(X, y):
        root = np.linalg.qr(np.hstack([X, y]), mode="r") / np.sqrt(len(X))

        def step(beta, draws):
            z = draws.rng.standard_normal((size, len(root), draws.runs))
            residuals = np.einsum("bir,ir->br", z, root[:, -1:] - root[:, :-1] @ beta)
            return root[:, :-1].T @ np.einsum("bir,br->ir", z, residuals)

        return step

    return prepare


def weighted_row(weights):
    """Steps on one uniformly drawn row, times its entry in `weights(k)`."""

    def prepare(X, y):
        def step(beta, draws):
            rows = draws.with_replacement(len(X), 1)[:, 0]
            batch = X.take(rows, axis=0)
            return batch.T * (weights(draws.k).take(rows) * (y[:, 0].take(rows) - np.einsum("rd,dr->r", batch, beta)))

        return step

    return prepare


class NumpyDraws:
    xp = np

    def __init__(self, rng, runs):
        self.rng, self.runs, self.unused, self.k = rng, runs, np.empty((runs, 0)), 0

    def bernoulli(self, p, size):
        return self.rng.random((size, self.runs)) < (p(self.k) if callable(p) else p)

    def with_replacement(self, n, size):
        return self.rng.integers(n, size=(self.runs, size))

    def without_replacement(self, n, size):
        if size * size > n:
            return self.rng.random((self.runs, n)).argpartition(size - 1, axis=1)[:, :size]
        rows = np.sort(self.with_replacement(n, size), axis=1)
        while len(again := np.flatnonzero((rows[:, 1:] == rows[:, :-1]).any(axis=1))):
            rows[again] = np.sort(self.rng.integers(n, size=(len(again), size)), axis=1)
        return rows

    def shuffled(self, n, size):
        if not self.unused.shape[1]:
            self.unused = self.rng.permuted(np.tile(np.arange(n), (self.runs, 1)), axis=1)
        rows, self.unused = self.unused[:, :size], self.unused[:, size:]
        return rows


class JaxDraws:
    def __init__(self, key, runs):
        import jax

        self.random, self.xp, self.key, self.runs = jax.random, jax.numpy, key, runs

    def bernoulli(self, p, size):
        return self.random.bernoulli(self.key, p, (size, self.runs))

    def with_replacement(self, n, size):
        return self.random.randint(self.key, (self.runs, size), 0, n, dtype="int32")

    def without_replacement(self, n, size):
        # JAX is spared the search for repeats. Among this many rows they change the moments by less than chance does.
        assert 1000 * size < n
        return self.with_replacement(n, size)


def _moments(errors):
    return errors.sum(axis=1), errors @ errors.T


def _advance(work, descent, state, draws, k):
    beta, velocity, average = state
    change = descent(beta, draws)
    change = change - work.decay * beta if work.decay else change
    if work.momentum:
        change = velocity = work.momentum * velocity + change
    beta = beta + (work.alpha(k) if callable(work.alpha) else work.alpha) * change
    return beta, velocity, average + (beta - average) / (k + 2) if work.averaged else beta


def in_numpy(work):
    """Return the mean and the second moment of the error at the last step."""
    rng, (n, d), y, recorded = np.random.Generator(np.random.SFC64(1)), work.X.shape, work.y[:, None], []
    for done in range(0, work.runs, work.chunk):
        runs = min(work.chunk, work.runs - done)
        if work.sigma:
            y = work.y[:, None] + work.sigma * rng.standard_normal((n, runs))
        if work.sigma or not done:
            descent, target = work.descent(work.X, y), work.target(work.X, y)
        draws, state, path = NumpyDraws(rng, runs), (np.zeros((d, runs)),) * 3, []
        for k in range(work.steps):
            draws.k = k
            state = _advance(work, descent, state, draws, k)
            if work.every_step or k == work.steps - 1:
                path.append(_moments(state[2] - target))
        recorded.append(path)
    return tuple(np.sum([[step[i] for step in path] for path in recorded], axis=0)[-1] / work.runs for i in (0, 1))


def in_jax(work):
    """Return a function that does the same, and compiles on its first call. JAX's default generator is its fastest."""

    @functools.cache
    def compiled():
        import jax

        jax.config.update("jax_enable_x64", True)
        jnp, (n, d), runs = jax.numpy, work.X.shape, work.runs

        def run(X, y, key):
            noise_key, mask_key = jax.random.split(key)
            y = y + work.sigma * jax.random.normal(noise_key, (n, runs)) if work.sigma else y
            descent = work.descent(X, y)
            target = jnp.asarray(work.target(work.X, np.eye(n))) @ y if work.sigma else work.target(work.X, work.y)
            target = target.reshape(d, -1)

            def step(state, k):
                state = _advance(work, descent, state, JaxDraws(jax.random.fold_in(mask_key, k), runs), k)
                return state, _moments(state[2] - target) if work.every_step else None

            state, path = jax.lax.scan(step, (jnp.zeros((d, runs)),) * 3, jnp.arange(work.steps))
            return path or [moment[None] for moment in _moments(state[2] - target)]

        arguments = jnp.asarray(work.X), jnp.asarray(work.y[:, None]), jax.random.key(1)
        return functools.partial(jax.jit(run), *arguments)

    return lambda: tuple(np.asarray(path)[-1] / work.runs for path in compiled()())
