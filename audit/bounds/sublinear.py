"""Sublinear rates: telescoping sums, averages, potentials, momentum and schedules."""

from symbolic import Averaged, GradientDescent, Minibatch, Momentum, SimplifiedDropout, SingleRow
from verify import Claim

from .notation import KACZMARZ, L, gradient_noise, longest_row, mse, mu, noisy_gradient, smoothness, start


def potential(c, k):
    return mse(c, k) + 2 * c.alpha * k * c.excess_loss(k)


def momentum_budget(c, step):
    m = c.probability("m")
    return (1 - m) * start(c) / (2 * step) + m * c.excess_loss(0) / (1 - m)


def harmonic(c):
    return c.moments(alpha=lambda k: c.alpha / (k + 1))


def decreasing(c):
    return c.moments(alpha=lambda k: 1 / (L(c) + mu(c) * (k + 1)))


BOUNDS = [
    # |e_k|^2 + 2 a k f_k never grows.
    Claim(
        "The loss of gradient descent falls like 1/k",
        id="descent-one-over-k",
        scheme=GradientDescent(),
        hypotheses=lambda c: [c.alpha * L(c) <= 1, c.k >= 1],
        statement=lambda c: c.excess_loss(c.k) <= start(c) / (2 * c.alpha * c.k),
    ),
    # The error falls by at least 2 a f, and f does not grow.
    Claim(
        "A potential of gradient descent",
        id="descent-potential",
        scheme=GradientDescent(),
        hypotheses=lambda c: c.alpha * L(c) <= 1,
        statement=lambda c: potential(c, c.k + 1) <= potential(c, c.k),
    ),
    # f falls by at least a |G e|^2 / 2, and |G e| does not grow.
    Claim(
        "The gradient falls like 1/k",
        id="descent-gradient-norm",
        scheme=GradientDescent(),
        hypotheses=lambda c: c.alpha * L(c) <= 1,
        statement=lambda c: c.norm(c.G @ c.mean(c.k)) ** 2 <= 2 * c.excess_loss(0) / (c.alpha * (c.k + 1)),
    ),
    # The descent lemma telescopes.
    Claim(
        "The squared gradients are summable",
        id="descent-gradient-sum",
        scheme=GradientDescent(),
        hypotheses=lambda c: c.alpha * L(c) <= 1,
        statement=lambda c: c.sum(lambda j: c.norm(c.G @ c.mean(j)) ** 2, c.k) <= 2 * c.excess_loss(0) / c.alpha,
    ),
    # E|e'|^2 <= |e|^2 - 2 a f / n telescopes.
    Claim(
        "The losses are summable under interpolation",
        id="row-loss-sum",
        scheme=SingleRow(),
        hypotheses=lambda c: [c.residual == 0, c.alpha * longest_row(c) <= 1],
        statement=lambda c: c.sum(c.excess_loss, c.k) <= c.n * start(c) / (2 * c.alpha),
    ),
    # E|e'|^2 <= |e|^2 - 2 a f / n + 2 a^2 S / n telescopes.
    Claim(
        "The summed loss of one uniform row",
        id="row-regret",
        scheme=SingleRow(),
        hypotheses=lambda c: 2 * c.alpha * longest_row(c) <= 1,
        statement=lambda c: (
            c.sum(c.excess_loss, c.k) <= c.n * start(c) / (2 * c.alpha) + c.k * c.alpha * gradient_noise(c)
        ),
    ),
    # The least loss is at most the mean of the losses, whose sum telescopes.
    Claim(
        "The best of the first iterates",
        id="row-best-iterate",
        scheme=SingleRow(),
        hypotheses=lambda c: [c.residual == 0, c.alpha * longest_row(c) <= 1],
        statement=lambda c: c.min(c.excess_loss, c.k + 1) <= c.n * start(c) / (2 * c.alpha * (c.k + 1)),
    ),
    # E|e_k|^2 + 2 a p k E f_k never grows.
    Claim(
        "The last iterate of simplified dropout",
        id="simplified-dropout-one-over-k",
        scheme=SimplifiedDropout,
        hypotheses=lambda c: [c.full_rank, c.alpha * L(c) <= 1],
        statement=lambda c: 2 * c.alpha * c.p * c.k * c.excess_loss(c.k) <= start(c),
    ),
    # |e'|^2 <= |e|^2 - 2 a f telescopes; then Jensen's inequality.
    Claim(
        "Averaged gradient descent",
        id="averaged-descent",
        scheme=Averaged(GradientDescent()),
        hypotheses=lambda c: c.alpha * L(c) <= 1,
        statement=lambda c: c.excess_loss(c.k) <= start(c) / (2 * c.alpha * (c.k + 1)),
    ),
    # E|e'|^2 <= |e|^2 - 2 a p f telescopes; then Jensen's inequality.
    Claim(
        "Averaged minibatches under interpolation",
        id="averaged-minibatch",
        scheme=lambda c: Averaged(Minibatch(c.p)),
        hypotheses=lambda c: [c.residual == 0, c.alpha * smoothness(c) <= 1],
        statement=lambda c: c.excess_loss(c.k) <= start(c) / (2 * c.alpha * c.p * (c.k + 1)),
    ),
    # E|e'|^2 <= |e|^2 - (2 f - |r|^2) / tr G telescopes; then Jensen's inequality.
    Claim(
        "Averaged Kaczmarz on an inconsistent system",
        id="averaged-kaczmarz",
        scheme=Averaged(KACZMARZ),
        hypotheses=lambda c: [c.full_rank, c.alpha == 1],
        statement=lambda c: 2 * c.excess_loss(c.k) <= c.trace(c.G) * start(c) / (c.k + 1) + c.norm(c.residual) ** 2,
    ),
    # f + a m |v|^2 / 2 never grows, for the velocity v.
    Claim(
        "The heavy ball never exceeds its first loss",
        id="heavy-ball-energy",
        scheme=lambda c: Momentum(GradientDescent(), c.probability("m")),
        hypotheses=lambda c: c.alpha * L(c) <= 2 * (1 - c.probability("m")),
        statement=lambda c: c.excess_loss(c.k) <= c.excess_loss(0),
    ),
    # z = e - h m v takes steps of h = a / (1 - m), and |z|^2 + 2 h p m f_prev / (1 - m) falls by 2 h p f.
    Claim(
        "The summed loss of minibatches with momentum",
        id="heavy-ball-loss-sum",
        scheme=lambda c: Momentum(Minibatch(c.p), c.probability("m")),
        hypotheses=lambda c: [c.residual == 0, c.alpha * smoothness(c) <= 1 - c.probability("m")],
        statement=lambda c: c.sum(c.excess_loss, c.k) <= momentum_budget(c, c.alpha * c.p),
    ),
    # The same potential with p = 1; then Jensen's inequality.
    Claim(
        "The averaged heavy ball",
        id="heavy-ball-averaged",
        scheme=lambda c: Averaged(Momentum(GradientDescent(), c.probability("m"))),
        hypotheses=lambda c: c.alpha * L(c) <= 1 - c.probability("m"),
        statement=lambda c: c.excess_loss(c.k) <= momentum_budget(c, c.alpha) / (c.k + 1),
    ),
    # For x' = e - a G e, f(x') + |x' - x|^2 / (2 a) never grows.
    Claim(
        "Nesterov's gradient points stay below the first loss",
        id="nesterov-energy",
        scheme=lambda c: Momentum(GradientDescent(), c.probability("m"), nesterov=True),
        hypotheses=lambda c: c.alpha * L(c) <= 1,
        statement=lambda c: c.norm(c.X @ (c.I - c.alpha * c.G) @ c.mean(c.k)) ** 2 <= 2 * c.excess_loss(0),
    ),
    # Every step is nonexpansive.
    Claim(
        "Shrinking steps never raise the error",
        id="schedule-monotone",
        scheme=Minibatch,
        hypotheses=lambda c: [c.residual == 0, c.alpha * L(c) <= 2],
        statement=lambda c: mse(harmonic(c), c.k + 1) <= mse(harmonic(c), c.k),
    ),
    # The factors 1 - mu a_k = (L + mu k) / (L + mu (k + 1)) telescope.
    Claim(
        "Gradient descent with steps of order 1/k",
        id="schedule-descent",
        scheme=GradientDescent(),
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.norm(decreasing(c).mean(c.k)) <= L(c) * c.norm(c.beta0 - c.target) / (L(c) + mu(c) * c.k),
    ),
    # (L + mu k)^2 E|e_k|^2 grows by at most s^2 d in a step.
    Claim(
        "Added noise with steps of order 1/k",
        id="schedule-noisy-gradient",
        scheme=noisy_gradient,
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: (
            (L(c) + mu(c) * c.k) ** 2 * mse(decreasing(c), c.k)
            <= L(c) ** 2 * start(c) + c.k * c.positive("s") ** 2 * c.d
        ),
    ),
]
