"""The judge of all three routes: exact moments by going through every draw of every mask, in fractions.

It uses neither a law's moments nor a scheme's `update`: the outcomes and the steps are written out again here.
"""

import itertools
import math
import random
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import sympy as sp

from symbolic import model


@dataclass(frozen=True)
class DropConnect(model.Scheme):
    """A user's rule, with one mask entry per entry of X."""

    p: object

    def masks(self, n, d):
        return {"M": model.BernoulliEntries(n, d, self.p)}

    def update(self, state, X, y, alpha, masks):
        (beta,), thinned = state, sp.HadamardProduct(masks["M"], X)
        return (beta + alpha * thinned.T @ (y - thinned @ beta),)


def fractions(values):
    values = getattr(values, "exact", values)
    return np.vectorize(lambda entry: Fraction(str(entry)), otypes=[object])(np.array(values, dtype=object))


def random_instance(seed, n=3, d=2):
    """Return X of full rank, y with nonzero residuals if n > d, and a nonzero beta0, as lists of fractions."""
    rng = random.Random(seed)

    def entry():
        return Fraction(rng.choice([-3, -2, -1, 1, 2, 3]), rng.choice([1, 2, 3]))

    while True:
        X, y = [[entry() for _ in range(d)] for _ in range(n)], [entry() for _ in range(n)]
        if sp.Matrix(X).rank() == min(n, d) and sp.Matrix(X).row_join(sp.Matrix(y)).rank() == min(n, d + 1):
            return X, y, [entry() for _ in range(d)]


def outcomes(law):
    """Yield (probability, draw); a diagonal mask is drawn as its diagonal."""
    if isinstance(law, model.Bernoulli | model.BernoulliEntries):
        p = np.broadcast_to(fractions(law.p), law.shape[:1] if law.diagonal else law.shape)
        for bits in itertools.product((0, 1), repeat=p.size):
            kept = np.array(bits, dtype=object).reshape(p.shape)
            yield np.where(kept == 1, p, 1 - p).prod(), kept
    elif isinstance(law, model.OneOf):
        for i, (probability, weight) in enumerate(
            zip(fractions(law.probabilities), fractions(law.weights), strict=True)
        ):
            yield probability, weight * _counts([i], law.shape[0])
    elif isinstance(law, model.UnitRows):
        count, size = law.shape
        for rows in itertools.product(range(size), repeat=count):
            yield Fraction(1, size**count), np.array([_counts([row], size) for row in rows])
    elif not isinstance(law, model.Multinomial | model.Subset):
        raise NotImplementedError(f"The outcomes of {law} are not written out here.")
    else:
        places = range(law.size)
        with_replacement = isinstance(law, model.Multinomial)
        draws = (
            itertools.product(places, repeat=law.count)
            if with_replacement
            else itertools.combinations(places, law.count)
        )
        draws = list(draws)
        for rows in draws:
            yield Fraction(1, len(draws)), _counts(rows, law.size)


def _counts(rows, n):
    return np.array([list(rows).count(i) for i in range(n)], dtype=object)


def _draws(scheme, n, d, unused):
    """Yield (probability, masks, the rows that the epoch has not used yet)."""
    laws = scheme.masks(n, d)
    batches = [(1, {}, unused)]
    if isinstance(law := laws.get("W"), model.Shuffle):
        laws = {name: other for name, other in laws.items() if name != "W"}
        if not unused or (law.last == "drop" and len(unused) < law.count):
            unused = frozenset(range(n))
        length = min(law.count, len(unused))
        weight = Fraction(law.count, length) if law.last == "mean" else 1
        batches = [
            (Fraction(1, math.comb(len(unused), length)), {"W": weight * _counts(rows, n)}, unused - set(rows))
            for rows in itertools.combinations(sorted(unused), length)
        ]
    for (probability, batch, still_unused), *joint in itertools.product(batches, *map(outcomes, laws.values())):
        yield (
            probability * math.prod(chance for chance, _ in joint),
            batch | dict(zip(laws, (draw for _, draw in joint), strict=True)),
            still_unused,
        )


def _initial(scheme, beta):
    if isinstance(scheme, model.Momentum):
        return [beta, 0 * beta]
    if isinstance(scheme, model.RunningAverage):
        return [beta, *_initial(scheme.scheme, beta)]
    return _initial(scheme.scheme, beta) if isinstance(scheme, model.WeightDecay) else [beta]


def _step(scheme, state, X, y, alpha, masks):
    """Take one step; each column of the state and of y is a separate problem."""
    beta = state[0]
    if isinstance(scheme, model.RunningAverage):
        inner = _step(scheme.scheme, state[1:], X, y, alpha, masks)
        return [beta + fractions(scheme.weight) * (inner[0] - beta), *inner]
    if isinstance(scheme, model.WeightDecay):
        inner = _step(scheme.scheme, state, X, y, alpha, masks)
        return [inner[0] - alpha * fractions(scheme.decay) * beta, *inner[1:]]
    if isinstance(scheme, model.Momentum):
        gradient, momentum = beta - _step(scheme.scheme, [beta], X, y, 1, masks)[0], fractions(scheme.momentum)
        velocity = momentum * state[1] + gradient
        return [beta - alpha * (gradient + momentum * velocity if scheme.nesterov else velocity), velocity]
    if isinstance(scheme, model.InputDropout):
        X, y = (masks["Z"] @ X, masks["Z"] @ y) if "Z" in masks else (X, y)
        others = {name: draw for name, draw in masks.items() if name not in ("Z", "inputs")}
        return _step(scheme.scheme, state, X * masks["inputs"] / fractions(scheme.p), y, alpha, others)
    if unknown := masks.keys() - {"M", "D", "W"}:
        raise NotImplementedError(f"The step of {scheme}, with the masks {sorted(unknown)}, is not written out here.")
    stepping = X * masks.get("M", 1) * masks.get("D", 1)
    predicting = X if isinstance(scheme, model.SimplifiedDropout | model.SingleColumn) else stepping
    return [beta + alpha * (stepping.T * masks.get("W", 1)) @ (y - predicting @ beta)]


def _advance(scheme, paths, X, y, alpha):
    return [
        (chance * probability, _step(scheme, state, X, y, alpha, masks), still_unused)
        for chance, state, unused in paths
        for probability, masks, still_unused in _draws(scheme, *X.shape, unused)
    ]


def _target(problem, X, y):
    """Solve for the fixed point of the mean of one step, which must be unique."""
    d, size = problem.d, problem.d * len(_initial(problem.steady, X[0]))
    state = np.hstack([fractions(sp.eye(size)), fractions(sp.zeros(size, y.shape[1]))])
    response = np.hstack([fractions(sp.zeros(problem.n, size)), y])
    paths = _advance(problem.steady, [(1, np.split(state, size // d), frozenset())], X, response, 1)
    mean = sp.Matrix(sum(chance * np.vstack(stepped) for chance, stepped, _ in paths))
    return fractions((sp.eye(size) - mean[:, :size]).solve(mean[:, size:]))[:d]


@dataclass(frozen=True)
class Enumerated:
    target: sp.Matrix
    mean: sp.Matrix
    second_moment: sp.Matrix
    cross_moment: sp.Matrix
    covariance: sp.Matrix


def enumerate_moments(X, y, scheme, alpha, k, beta0=None):
    """Return the moments at step k. All is linear in w = (1, noise, beta_0 - E[beta_0]), so carry its columns."""
    problem = model.Problem.read(X, y, scheme, alpha, beta0)
    X, n, d = fractions(problem.X), problem.n, problem.d
    noisy = isinstance(problem.y, model.LinearModel)
    covariance = sp.zeros(d) if problem.start_covariance is None else sp.Matrix(problem.start_covariance.exact)
    w_moment = fractions(sp.diag(1, (problem.y.sigma**2 if noisy else 0) * sp.eye(n), covariance))
    signal = X @ fractions(problem.y.beta_star) if noisy else fractions(problem.y)
    y = np.column_stack([signal, fractions(sp.eye(n)), fractions(sp.zeros(n, d))])
    beta = np.column_stack([fractions(problem.start), fractions(sp.zeros(d, n)), fractions(sp.eye(d))])
    used = [i for i in range(1 + n + d) if w_moment[i, i] != 0]
    y, beta, w_moment = y[:, used], beta[:, used], w_moment[np.ix_(used, used)]

    paths = [(1, _initial(problem.step(0)[0], beta), frozenset())]
    for index in range(k):
        stepper, step_size = problem.step(index)
        paths = _advance(stepper, paths, X, y, fractions(step_size))
    target = _target(problem, X, y)
    mean = sum(chance * state[0] for chance, state, _ in paths)

    def spread(centre):
        return sum(chance * (state[0] - centre) @ w_moment @ (state[0] - centre).T for chance, state, _ in paths)

    return Enumerated(
        target=sp.Matrix(target[:, 0]),
        mean=sp.Matrix((mean - target)[:, 0]),
        second_moment=sp.Matrix(spread(target)),
        cross_moment=sp.Matrix((mean - target) @ w_moment @ (y - X @ target).T),
        covariance=sp.Matrix(spread(0) - np.outer(mean[:, 0], mean[:, 0])),
    )
