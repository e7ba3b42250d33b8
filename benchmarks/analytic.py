"""numeric.moments and max_step beside the dense and iterative methods that SciPy offers."""

from contextlib import suppress

import numpy as np
from scipy import linalg
from threadpoolctl import threadpool_limits

import numeric
from benchmarks.case import Case
from symbolic import FixedBatch, InputDropout, Minibatch, Momentum, PrecisionError

P, MOMENTUM = 0.3, 0.9
CURVE = range(10, 1001, 10)


def instance(n, d, spread=1):
    """Return X, y and a step of half the size that is known to be stable. The columns' scales differ by `spread`."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d)) / np.geomspace(1, spread, d)
    y = X @ rng.standard_normal(d) + rng.standard_normal(n)
    return X, y, 1 / (P * np.linalg.eigvalsh(X.T @ X)[-1] + (1 - P) * np.einsum("ij,ij->i", X, X).max())


def row_noise(X, weights):
    return P * (1 - P) * (X.T * weights) @ X


def residuals(X, y):
    return y - X @ linalg.solve(X.T @ X, X.T @ y, assume_a="pos")


def dense_operators(X):
    """Return the eigenvectors of XᵀX, and L (a diagonal) and Q on the d(d+1)/2 free entries in that basis."""
    values, vectors = np.linalg.eigh(P * X.T @ X)
    i, j = np.tril_indices(len(values))
    rows = X @ vectors
    features = rows[:, i] * rows[:, j] * np.where(i == j, 1, np.sqrt(2))
    Q = P * (1 - P) * (features.T @ features)
    Q[np.diag_indices_from(Q)] += values[i] * values[j]
    return vectors, features, values[i] + values[j], Q


def dense_limit(X, y, alpha):
    vectors, features, L, Q = dense_operators(X)
    Q *= -alpha
    Q[np.diag_indices_from(Q)] += L
    source = alpha * P * (1 - P) * (features.T @ residuals(X, y) ** 2)
    entries = linalg.cho_solve(linalg.cho_factor(Q.T, overwrite_a=True, check_finite=False), source)
    i, j = np.tril_indices(len(vectors))
    limit = np.empty_like(vectors)
    limit[i, j] = limit[j, i] = entries / np.where(i == j, 1, np.sqrt(2))
    return vectors @ limit @ vectors.T


def dense_threshold(X):
    _, _, L, Q = dense_operators(X)
    return 1 / linalg.eigvalsh(Q / np.sqrt(np.outer(L, L)), subset_by_index=[len(L) - 1] * 2)[0]


def kronecker_operators(X):
    """Return L and Q as d²-by-d² matrices."""
    mean, identity = P * X.T @ X, np.eye(X.shape[1])
    features = (X[:, :, None] * X[:, None, :]).reshape(len(X), -1)
    Q = features.T @ features
    Q *= P * (1 - P)
    Q += np.kron(mean, mean)
    L = np.kron(mean, identity)
    L += np.kron(identity, mean)
    return L, Q


def kronecker_limit(X, y, alpha):
    L, Q = kronecker_operators(X)
    Q *= -alpha
    Q += L
    source = alpha * row_noise(X, residuals(X, y) ** 2)
    factor = linalg.cho_factor(Q.T, overwrite_a=True, check_finite=False)
    return linalg.cho_solve(factor, source.ravel()).reshape(source.shape)


def kronecker_threshold(X):
    L, Q = kronecker_operators(X)
    return 1 / linalg.eigvalsh(Q, L, subset_by_index=[len(L) - 1] * 2)[0]


def lyapunov_limit(X, y, alpha):
    transition, squares = np.eye(X.shape[1]) - alpha * P * X.T @ X, residuals(X, y) ** 2
    limit = np.zeros_like(transition)
    while True:
        noise = alpha**2 * row_noise(X, squares + np.einsum("ij,ij->i", X @ limit, X))
        previous, limit = limit, linalg.solve_discrete_lyapunov(transition, noise)
        if np.abs(limit - previous).max() < 1e-12 * np.abs(limit).max():
            return limit


def recursion(X, y, alpha, steps, momentum=0):
    """Return A_k at the rising `steps`, one step at a time in the eigenbasis, where alpha is a function of k."""
    values, vectors = np.linalg.eigh(X.T @ X)
    rows, rates = X @ vectors, P * values
    target = rows.T @ y / values
    residual, mean, velocity = y - rows @ target, -target, 0 * target
    second, cross, squares, found = np.outer(mean, mean), 0 * vectors, 0 * vectors, []
    for k in range(steps[-1]):
        losses = residual * (residual - 2 * (rows @ mean)) + np.einsum("ij,ij->i", rows @ second, rows)
        noise, step = row_noise(rows, losses), alpha(k)
        if momentum:  # cross is E[e vᵀ] and squares is E[v vᵀ], for the velocity v.
            half = momentum * rates[:, None] * cross + (np.outer(rates, rates) * second + noise) / 2
            squares = momentum**2 * squares + half + half.T
            cross = momentum * cross + second * rates
            second, cross = second - step * (cross + cross.T) + step**2 * squares, cross - step * squares
        else:
            second = np.outer(1 - step * rates, 1 - step * rates) * second + step**2 * noise
        velocity = momentum * velocity + rates * mean
        mean = mean - step * velocity
        if k + 1 in steps:
            found.append(vectors @ second @ vectors.T)
    return found


def close(ours, theirs):
    return np.abs(ours - theirs).max() < 1e-9 * np.abs(theirs).max()


def limit_case(n, d, peer=None, label="", **target):
    X, y, alpha = instance(n, d)
    peers = {label: lambda: peer(X, y, alpha)} if peer else {}
    if peer is lyapunov_limit:  # SciPy's and NumPy's thread pools get in each other's way.
        peers[f"{label}, one thread"] = threadpool_limits.wrap(1)(peers[label])
    work = f"`limit()`, {n:,}×{d:,}"
    return Case(work, lambda: numeric.moments(X, y, Minibatch(P), alpha).limit(), peers, close, warm=False, **target)


def threshold_case(n, d, peer=None, label="", **target):
    X = instance(n, d)[0]
    peers = {label: lambda: peer(X)} if peer else {}
    return Case(
        f"`max_step`, {n:,}×{d:,}", lambda: numeric.max_step(X, Minibatch(P)), peers, close, warm=False, **target
    )


def steps_case(n, d, steps=(1000,), spread=1, momentum=0, falling=False, **target):
    X, y, alpha = instance(n, d, spread)
    scheme = Momentum(Minibatch(P), momentum) if momentum else Minibatch(P)

    def schedule(k):
        return alpha * (1 - momentum) / (1 + falling * k / 50)

    def ours():
        result = numeric.moments(X, y, scheme, schedule if falling else schedule(0))
        return [result.second_moment(k) for k in steps]

    work = ["`second_moment(1000)`" if len(steps) == 1 else f"a curve of {len(steps)} steps up to {steps[-1]:,}"]
    work += ["momentum"] * bool(momentum) + ["a falling step size"] * falling + [f"{n:,}×{d:,}"]
    work += [f"columns {spread}-fold apart"] * (spread > 1)
    peers = {"the NumPy recursion in the eigenbasis": lambda: recursion(X, y, schedule, steps, momentum)}
    return Case(", ".join(work), ours, peers, lambda *both: all(map(close, *both)), warm=False, **target)


def near_threshold_case(n, d, distance):
    X, y, _ = instance(n, d)
    alpha = numeric.max_step(X, Minibatch(P)) * (1 - distance)

    def limit_or_refusal():
        with suppress(PrecisionError):
            numeric.moments(X, y, Minibatch(P), alpha).limit()

    work = f"`limit()` or its refusal, {distance:g} below the threshold, {n:,}×{d:,}"
    return Case(work, limit_or_refusal, seconds=3, warm=False)


def far_cases():
    for n, d in [(5000, 100), (10_000, 200)]:
        yield steps_case(n, d, speed_up=5)
        yield steps_case(n, d, CURVE, speed_up=5)
    yield steps_case(5000, 100, CURVE, spread=300, speed_up=5)
    yield steps_case(5000, 100, momentum=MOMENTUM, speed_up=2)
    yield steps_case(5000, 100, falling=True, speed_up=2)
    heavy_ball, (X, y, alpha) = Momentum(Minibatch(P), MOMENTUM), instance(5000, 100, spread=300)
    yield Case(
        "`second_moment(10**5)`, momentum, 5,000×100, columns 300-fold apart",
        lambda: numeric.moments(X, y, heavy_ball, alpha * (1 - MOMENTUM)).second_moment(10**5),
        seconds=5,
        warm=False,
    )
    broad = instance(10_000, 200)[0]
    yield Case("`max_step`, momentum, 10,000×200", lambda: numeric.max_step(broad, heavy_ball), seconds=5, warm=False)
    yield near_threshold_case(500, 60, 1e-7)
    yield near_threshold_case(1000, 50, 1e-10)
    tall, masked = instance(40_000, 12), InputDropout(FixedBatch(32), 0.8)
    yield Case("`limit()`, input dropout, 40,000×12", lambda: numeric.moments(*tall[:2], masked, 1e-3).limit())


def cases():
    numeric.max_step([[1]], Minibatch(P))
    yield limit_case(500, 100, kronecker_limit, "dense d²×d² Cholesky", speed_up=100)
    yield limit_case(500, 100, dense_limit, "dense Cholesky on the free entries")
    yield limit_case(1500, 300, lyapunov_limit, "iterating SciPy's Lyapunov solver", speed_up=20, seconds=2)
    yield threshold_case(300, 60, kronecker_threshold, "top dense d²×d² eigenvalue", speed_up=50)
    yield threshold_case(300, 60, dense_threshold, "the same on the free entries")
    yield limit_case(5000, 1000, seconds=10)
    yield threshold_case(5000, 1000, seconds=10)
    yield limit_case(10**6, 50)
    X, y, alpha = instance(150, 30)
    yield Case(
        "`second_moment(10**9)`, 150×30, still far from its limit",
        lambda: numeric.moments(X, y, Minibatch(P), alpha * 1e-9).second_moment(10**9),
        seconds=2,
    )
    yield from far_cases()
