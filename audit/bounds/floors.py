"""Noise floors, limits, and comparisons of moments."""

from symbolic import Dropout, FixedBatch, GradientDescent, Minibatch, OnePass, SingleRow, WeightDecay
from verify import Claim

from .notation import (
    IMPORTANCE_SAMPLING,
    KACZMARZ,
    L,
    LabelNoise,
    batch,
    gradient_noise,
    longest_row,
    mse,
    mu,
    noisy_gradient,
    smoothness,
    start,
)

BOUNDS = [
    # Young's inequality gives E|e'|^2 <= (1 - a p mu) |e|^2 + 2 a^2 p (1 - p) S.
    Claim(
        "The error of minibatches, down to its floor",
        id="minibatch-floor",
        scheme=Minibatch,
        hypotheses=lambda c: [c.full_rank, c.alpha * (c.p * L(c) + 2 * (1 - c.p) * longest_row(c)) <= 1],
        statement=lambda c: (
            mse(c, c.k)
            <= (1 - c.alpha * c.p * mu(c)) ** c.k * start(c) + 2 * c.alpha * (1 - c.p) * gradient_noise(c) / mu(c)
        ),
    ),
    # The mean stays zero, so E|e'|^2 <= (1 - a p mu) |e|^2 + a^2 p (1 - p) S.
    Claim(
        "Minibatches that start at the target",
        id="minibatch-from-target",
        scheme=Minibatch,
        hypotheses=lambda c: [c.full_rank, c.beta0 == c.target, c.alpha * smoothness(c) <= 1],
        statement=lambda c: mse(c, c.k) <= c.alpha * (1 - c.p) * gradient_noise(c) / mu(c),
    ),
    # The cross moment vanishes, and E S = tr(N (I - P)) <= tr G for the hat matrix P.
    Claim(
        "The floor of minibatches over the noise",
        id="minibatch-floor-over-noise",
        scheme=Minibatch,
        noise=True,
        hypotheses=lambda c: [c.full_rank, c.alpha * smoothness(c) <= 1],
        statement=lambda c: (
            mse(c, c.k) <= (1 - c.alpha * c.p * mu(c)) ** c.k * mse(c, 0) + c.alpha * (1 - c.p) * c.trace(c.G) / mu(c)
        ),
    ),
    # The gradient's mean square is at most tr(G) (e^T G e + |r|^2), since X^T r = 0.
    Claim(
        "The floor of importance sampling",
        id="importance-floor",
        scheme=IMPORTANCE_SAMPLING,
        hypotheses=lambda c: [c.full_rank, c.alpha * c.trace(c.G) <= 1],
        statement=lambda c: (
            mse(c, c.k)
            <= (1 - c.alpha * mu(c)) ** c.k * start(c) + c.alpha * c.trace(c.G) * c.norm(c.residual) ** 2 / mu(c)
        ),
    ),
    # By Pythagoras E|e'|^2 <= (1 - mu / tr G) |e|^2 + |r|^2 / tr G.
    Claim(
        "Kaczmarz on an inconsistent system",
        id="kaczmarz-floor",
        scheme=KACZMARZ,
        hypotheses=lambda c: [c.full_rank, c.alpha == 1],
        statement=lambda c: (
            mse(c, c.k) <= (1 - mu(c) / c.trace(c.G)) ** c.k * start(c) + c.norm(c.residual) ** 2 / mu(c)
        ),
    ),
    # The gradient's mean square is (2 |G e|^2 + tr(G) (e^T G e + |r|^2)) / n^2.
    Claim(
        "The floor of one pass",
        id="one-pass-floor",
        scheme=OnePass(1),
        hypotheses=lambda c: [c.full_rank, c.alpha * (2 * L(c) + c.trace(c.G)) <= c.n],
        statement=lambda c: (
            mse(c, c.k)
            <= (1 - c.alpha * mu(c) / c.n) ** c.k * start(c)
            + c.alpha * c.norm(c.residual) ** 2 * c.trace(c.G) / (c.n * mu(c))
        ),
    ),
    # E|e'|^2 <= (1 - a mu) |e|^2 + a^2 tr G.
    Claim(
        "The floor under label noise",
        id="label-noise-floor",
        scheme=LabelNoise(),
        hypotheses=lambda c: [c.full_rank, c.alpha * L(c) <= 1],
        statement=lambda c: mse(c, c.k) <= (1 - c.alpha * mu(c)) ** c.k * start(c) + c.alpha * c.trace(c.G) / mu(c),
    ),
    # The step is nonexpansive, and adds a^2 s^2 d.
    Claim(
        "Added noise grows at most linearly",
        id="noisy-gradient-drift",
        scheme=noisy_gradient,
        hypotheses=lambda c: [c.full_rank, c.alpha * L(c) <= 2],
        statement=lambda c: mse(c, c.k) <= start(c) + c.k * c.alpha**2 * c.positive("s") ** 2 * c.d,
    ),
    # In the limit 2 tr(G A) = a tr(G^2 A) + a s^2 d, and 0 <= tr(G^2 A) <= L tr(G A).
    Claim(
        "The limit under added noise, from both sides",
        id="noisy-gradient-limit",
        scheme=noisy_gradient,
        hypotheses=lambda c: [c.full_rank, c.alpha * L(c) < 2],
        statement=lambda c: [
            2 * c.trace(c.G @ c.limit()) >= c.alpha * c.positive("s") ** 2 * c.d,
            (2 - c.alpha * L(c)) * c.trace(c.G @ c.limit()) <= c.alpha * c.positive("s") ** 2 * c.d,
        ],
    ),
    # In the limit 2 a p tr(G A) = a^2 tr(E[H^2] A) + a^2 p (1 - p) S.
    Claim(
        "The floor of minibatches from below",
        id="minibatch-limit-below",
        scheme=Minibatch,
        hypotheses=lambda c: [c.full_rank, c.alpha < c.threshold()],
        statement=lambda c: 2 * c.trace(c.G @ c.limit()) >= c.alpha * (1 - c.p) * gradient_noise(c),
    ),
    # The limit is that noise plus a positive map of itself.
    Claim(
        "The limit exceeds the noise of one step",
        id="minibatch-limit-order",
        scheme=Minibatch,
        hypotheses=lambda c: [c.full_rank, c.alpha < c.threshold()],
        statement=lambda c: (
            c.alpha**2 * c.p * (1 - c.p) * c.X.T @ c.diag(c.outer(c.residual, c.residual)) @ c.X << c.limit()
        ),
    ),
    # The step is stable, and the limit has (2 - a L) tr(G A) <= 0.
    Claim(
        "No floor under interpolation",
        id="minibatch-limit-zero",
        scheme=Minibatch,
        hypotheses=lambda c: [c.full_rank, c.residual == 0, c.alpha * L(c) < 2],
        statement=lambda c: c.trace(c.limit()) <= 0,
    ),
    # As given y, with E S <= tr G.
    Claim(
        "The limit of minibatches over the noise",
        id="minibatch-limit-over-noise",
        scheme=Minibatch,
        noise=True,
        hypotheses=lambda c: [c.full_rank, c.alpha * smoothness(c) <= 1],
        statement=lambda c: c.trace(c.G @ c.limit()) <= c.alpha * (1 - c.p) * c.trace(c.G),
    ),
    # In the limit 2 tr(G A) = a tr(X^T N X A) + a S.
    Claim(
        "The floor of one uniform row",
        id="row-limit",
        scheme=SingleRow(),
        hypotheses=lambda c: [c.full_rank, c.alpha * longest_row(c) < 2],
        statement=lambda c: c.trace(c.G @ c.limit()) <= c.alpha * gradient_noise(c) / (2 - c.alpha * longest_row(c)),
    ),
    # E H^2 << L b G / n, and the noise of one step has a trace of at most b S / n.
    Claim(
        "The floor of a batch of any size",
        id="batch-limit",
        scheme=lambda c: FixedBatch(batch(c)),
        hypotheses=lambda c: [c.full_rank, c.alpha * L(c) <= 1],
        statement=lambda c: c.trace(c.G @ c.limit()) <= c.alpha * gradient_noise(c),
    ),
    # Their difference is a covariance.
    Claim(
        "The second moment exceeds the square of the mean",
        id="variance-is-semidefinite",
        scheme=Dropout,
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.outer(c.mean(c.k), c.mean(c.k)) << c.second_moment(c.k),
    ),
    # Their mean follows gradient descent with the step a p.
    Claim(
        "Minibatches only add variance",
        id="minibatch-above-descent",
        scheme=Minibatch,
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.moments(GradientDescent(), c.alpha * c.p).second_moment(c.k) << c.second_moment(c.k),
    ),
    # Jensen's inequality.
    Claim(
        "The norm of the mean is at most the mean of the norm",
        id="norm-of-the-mean",
        scheme=Minibatch,
        statement=lambda c: c.norm(c.mean(c.k)) <= c.expected_norm(c.k),
    ),
    # The covariance is the inverse of G.
    Claim(
        "The variance of least squares",
        id="least-squares-variance",
        scheme=GradientDescent(),
        noise=True,
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.trace(c.target_covariance) <= c.d / mu(c),
    ),
    # An eigenvalue x of G adds (1 - (1 - a x)^k)^2 / x <= a k.
    Claim(
        "Early stopping bounds the variance",
        id="early-stopping-variance",
        scheme=GradientDescent(),
        noise=True,
        hypotheses=lambda c: [c.full_rank, c.alpha * L(c) <= 1],
        statement=lambda c: c.trace(c.covariance(c.k)) <= c.alpha * c.k * c.d,
    ),
    # The target t has |X t|^2 + w |t|^2 = y^T X t <= |X t|^2 + |y|^2 / 4.
    Claim(
        "Weight decay bounds the target",
        id="ridge-shrinks",
        scheme=lambda c: WeightDecay(GradientDescent(), c.positive("w")),
        statement=lambda c: 4 * c.positive("w") * c.norm(c.target) ** 2 <= c.norm(c.y) ** 2,
    ),
    # Pythagoras, since X^T r = 0.
    Claim(
        "No coefficients fit better than least squares",
        id="least-squares-is-least",
        scheme=GradientDescent(),
        statement=lambda c: c.norm(c.residual) <= c.norm(c.y - c.X @ c.real("v", "d")),
    ),
]
