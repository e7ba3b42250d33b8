"""Thirty textbook bounds, stated without regard to what the prover can do.

In the comments L and λ are the extreme eigenvalues of G, R is the largest squared length of a row,
S = Σ r_i² ‖x_i‖², and H is the random Hessian of one step.
"""

from dataclasses import replace

import sympy as sp

from symbolic import (
    Averaged,
    Dropout,
    FixedBatch,
    GradientDescent,
    Minibatch,
    Momentum,
    Normal,
    Scheme,
    SimplifiedDropout,
    SingleColumn,
    SingleRow,
    WeightDecay,
)
from verify import Claim


class NoisyDescent(Scheme):
    """Gradient descent with standard normal noise on the gradient."""

    def masks(self, n, d):
        return {"Z": Normal(d, 1)}

    def update(self, state, X, y, alpha, masks):
        (beta,) = state
        return (beta + alpha * X.T @ (y - X @ beta) + alpha * masks["Z"],)


class ProximalPoint(Scheme):
    """The implicit gradient step."""

    def masks(self, n, d):
        return {}

    def update(self, state, X, y, alpha, masks):
        (beta,) = state
        return ((sp.Identity(X.cols) + alpha * X.T @ X).inv() @ (beta + alpha * X.T @ y),)


def top(c):
    return c.norm(c.G)


def bottom(c):
    return c.min_eigenvalue(c.G)


def longest_row(c):
    return c.let("R", c.max(lambda i: c.X[i] @ c.X[i], c.n))


def gradient_noise(c):
    return c.let("S", c.sum(lambda i: c.residual[i] ** 2 * (c.X[i] @ c.X[i]), c.n))


def expected_smoothness(c):
    return c.p * top(c) + (1 - c.p) * longest_row(c)


def dropout_gram(c):
    return c.p * c.G + (1 - c.p) * c.diag(c.G)


def error(c, k):
    return c.trace(c.second_moment(k))


def prediction_error(c, k):
    return c.trace(c.G @ c.second_moment(k))


def squared_gradient(c, k):
    return c.trace(c.G @ c.G @ c.second_moment(k))


def batch(c):
    return c.integer("b", 1, c.n)


def descent_sum(c):
    return c.alpha * (2 - c.alpha * top(c)) * c.sum(lambda j: squared_gradient(c, j), c.k)


def simplified_sum(c):
    return c.alpha * c.p * c.sum(lambda j: squared_gradient(c, j), c.k)


def kaczmarz_sum(c):
    return c.alpha * (2 - c.alpha) * c.sum(lambda j: prediction_error(c, j), c.k)


def harmonic_mean_rate(c):
    run = c.moments(Minibatch(c.p), lambda k: 1 / (c.p * (top(c) + bottom(c) * (k + 1))))
    return c.norm(run.mean(c.k)) <= top(c) / (top(c) + bottom(c) * c.k) * c.norm(run.mean(0))


def decreasing_step_rate(c):
    mu, R = bottom(c) / c.n, longest_row(c)
    run = c.moments(SingleRow(), lambda k: 2 / (mu * k + 4 * R))
    nu = c.max(4 * R * c.trace(run.second_moment(0)), 8 * gradient_noise(c) / bottom(c))
    return c.trace(run.second_moment(c.k)) <= nu / (mu * c.k + 4 * R)


BOUNDS: list[Claim] = [
    # tr A_k + 2αk tr(G A_k) never grows, and α tr(G A_k) ≤ tr A_k.
    Claim(
        "The tight 1/k rate of gradient descent",
        id="blind-descent-tight-sublinear",
        scheme=GradientDescent(),
        hypotheses=lambda c: c.alpha * top(c) <= 1,
        statement=lambda c: prediction_error(c, c.k) <= error(c, 0) / (c.alpha * (2 * c.k + 1)),
    ),
    # (G − λ)(L − G) ≽ 0 gives (λ + L) G ≽ λL + G², so each step contracts by the stated factor.
    Claim(
        "The rate of descent from strong co-coercivity",
        id="blind-descent-cocoercive",
        scheme=GradientDescent(),
        hypotheses=lambda c: [c.full_rank, c.alpha * (bottom(c) + top(c)) <= 2],
        statement=lambda c: (
            error(c, c.k) <= (1 - 2 * c.alpha * bottom(c) * top(c) / (bottom(c) + top(c))) ** c.k * error(c, 0)
        ),
    ),
    # Telescope the descent lemma, and drop the last loss.
    Claim(
        "The squared gradients of descent are summable",
        id="blind-descent-gradient-sum",
        scheme=GradientDescent(),
        hypotheses=lambda c: c.alpha * top(c) < 2,
        statement=lambda c: descent_sum(c) <= prediction_error(c, 0),
    ),
    # A_0 = (β_0 − β*)(β_0 − β*)ᵀ + G⁻¹, and each step contracts the G-norm by 1 − αλ.
    Claim(
        "The prediction error of descent over the noise",
        id="blind-descent-noise-prediction",
        scheme=GradientDescent(),
        noise=True,
        hypotheses=lambda c: [c.full_rank, c.alpha * top(c) <= 1],
        statement=lambda c: (
            prediction_error(c, c.k)
            <= (1 - c.alpha * bottom(c)) ** (2 * c.k) * (c.norm(c.X @ (c.beta0 - c.beta_star)) ** 2 + c.d)
        ),
    ),
    # Step k contracts the mean by (L + λk)/(L + λ(k + 1)), and the product telescopes.
    Claim(
        "Harmonic steps bring the mean of minibatches in like 1/k",
        id="blind-minibatch-harmonic-mean",
        hypotheses=lambda c: c.full_rank,
        statement=harmonic_mean_rate,
    ),
    # The mean step is I − αpG_p, and (1 − p) min G_jj ≼ G_p ≼ L.
    Claim(
        "The mean of dropout converges at a rate set by the shortest column",
        id="blind-dropout-shortest-column",
        scheme=Dropout,
        hypotheses=lambda c: [c.min(lambda j: c.G[j, j], c.d) > 0, c.alpha * c.p * top(c) <= 1],
        statement=lambda c: (
            c.norm(c.mean(c.k))
            <= (1 - c.alpha * c.p * (1 - c.p) * c.min(lambda j: c.G[j, j], c.d)) ** c.k * c.norm(c.mean(0))
        ),
    ),
    # p‖Xβ̂‖² ≤ β̂ᵀG_pβ̂ = yᵀXβ̂ ≤ ‖y‖‖Xβ̂‖.
    Claim(
        "The rescaled fit of dropout is no longer than the response",
        id="blind-dropout-fit-shrinks",
        scheme=Dropout,
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.p * c.norm(c.X @ c.target) <= c.norm(c.y),
    ),
    # H = DGD has H² ≼ LH, so E(I − αH)² ≺ I whenever αL < 2.
    Claim(
        "Dropout is stable wherever descent is",
        id="blind-dropout-threshold-below",
        scheme=Dropout,
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.threshold() >= 2 / top(c),
    ),
    # ‖He − u‖² ≤ 2L eᵀHe + 2‖u‖², and E‖u‖² ≤ L E‖y − XDβ̂‖² ≤ L‖y‖² as β̂ minimises the averaged loss.
    Claim(
        "One step of dropout contracts up to a noise term",
        id="blind-dropout-one-step",
        scheme=Dropout,
        hypotheses=lambda c: [c.full_rank, 2 * c.alpha * top(c) <= 1],
        statement=lambda c: (
            error(c, c.k + 1)
            <= (1 - c.alpha * c.p * c.min_eigenvalue(dropout_gram(c))) * error(c, c.k)
            + 2 * c.alpha**2 * top(c) * (c.y @ c.y)
        ),
    ),
    # λ ≼ Diag G ≼ L, so the spectrum of G_p lies within that of G.
    Claim(
        "Dropout never worsens the condition number",
        id="blind-dropout-condition-number",
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.norm(dropout_gram(c)) / c.min_eigenvalue(dropout_gram(c)) <= top(c) / bottom(c),
    ),
    # E[DGD] = pG_p gives a decrease of αp‖Ge‖², and ‖Ge‖² ≥ λ eᵀGe.
    Claim(
        "The loss of simplified dropout falls linearly under its own smoothness constant",
        id="blind-simplified-loss-rate",
        scheme=SimplifiedDropout,
        hypotheses=lambda c: [c.full_rank, c.alpha * c.norm(dropout_gram(c)) <= 1],
        statement=lambda c: c.excess_loss(c.k) <= (1 - c.alpha * c.p * bottom(c)) ** c.k * c.excess_loss(0),
    ),
    # Each step lowers E[eᵀGe] by αp E‖Ge‖² or more; telescope.
    Claim(
        "The squared gradients of simplified dropout are summable over the noise",
        id="blind-simplified-gradient-sum",
        scheme=SimplifiedDropout,
        noise=True,
        hypotheses=lambda c: [c.full_rank, c.alpha * top(c) <= 1],
        statement=lambda c: simplified_sum(c) <= prediction_error(c, 0),
    ),
    # E[H²] ≼ p(pL + (1 − p)R)G gives a_{k+1} ≤ (1 − αpλ)a_k + 2α²p(1 − p)S; sum the geometric series.
    Claim(
        "Minibatches reach a noise floor under expected smoothness",
        id="blind-minibatch-expected-smoothness",
        scheme=Minibatch,
        hypotheses=lambda c: [c.full_rank, 2 * c.alpha * expected_smoothness(c) <= 1],
        statement=lambda c: (
            error(c, c.k)
            <= (1 - c.alpha * c.p * bottom(c)) ** c.k * error(c, 0)
            + 2 * c.alpha * (1 - c.p) * gradient_noise(c) / bottom(c)
        ),
    ),
    # Take the trace of the stationary equation, and drop α² tr(E[H²] A) ≥ 0.
    Claim(
        "The stationary loss of minibatches is at least of the order of the step",
        id="blind-minibatch-floor-below",
        scheme=Minibatch,
        hypotheses=lambda c: [c.full_rank, c.alpha * top(c) <= 1],
        statement=lambda c: c.trace(c.G @ c.limit()) >= c.alpha * (1 - c.p) * gradient_noise(c) / 2,
    ),
    # The source is at most α²p(1 − p)G, so the monotone recursion maps this multiple of I below itself.
    Claim(
        "An isotropic bound on the limit of minibatches over the noise",
        id="blind-minibatch-isotropic-limit",
        scheme=Minibatch,
        noise=True,
        hypotheses=lambda c: [c.full_rank, c.alpha * expected_smoothness(c) < 2],
        statement=lambda c: c.limit() << c.alpha * (1 - c.p) / (2 - c.alpha * expected_smoothness(c)) * c.I,
    ),
    # Stability needs α E⟨A, HAH⟩ < 2⟨A, E[H]A⟩ for every A; take A = I.
    Claim(
        "The threshold of minibatches is at most a ratio of traces",
        id="blind-minibatch-threshold-above",
        scheme=Minibatch,
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: (
            c.threshold()
            <= 2 * c.trace(c.G) / (c.p * c.trace(c.G @ c.G) + (1 - c.p) * c.sum(lambda i: (c.X[i] @ c.X[i]) ** 2, c.n))
        ),
    ),
    # The mean of minibatches is descent with the step αp, and a covariance is positive semidefinite.
    Claim(
        "The second moment of minibatches dominates that of descent with the same mean step",
        id="blind-minibatch-dominates-descent",
        scheme=Minibatch,
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.second_moment(c.k) >> c.moments(GradientDescent(), c.alpha * c.p).second_moment(c.k),
    ),
    # ‖H‖ ≤ bR gives (I − αH)² ≼ I − αH, and E[H] = (b/n)G.
    Claim(
        "Batches of any size converge linearly under interpolation",
        id="blind-batch-interpolation",
        scheme=lambda c: FixedBatch(batch(c)),
        hypotheses=lambda c: [c.full_rank, c.residual == 0, c.alpha * batch(c) * longest_row(c) <= 1],
        statement=lambda c: error(c, c.k) <= (1 - c.alpha * batch(c) * bottom(c) / c.n) ** c.k * error(c, 0),
    ),
    # In the trace of the stationary equation, αE[H²] ≼ E[H] and the source is α²b(n − b)S/(n(n − 1)).
    Claim(
        "The stationary loss of batches has the finite-population factor",
        id="blind-batch-finite-population",
        scheme=lambda c: FixedBatch(batch(c)),
        hypotheses=lambda c: [c.full_rank, c.n >= 2, c.alpha * top(c) <= 1],
        statement=lambda c: c.trace(c.G @ c.limit()) <= c.alpha * (c.n - batch(c)) / (c.n - 1) * gradient_noise(c),
    ),
    # E[H²] ≼ (R + (b − 1)L/n) E[H] for b independent rows.
    Claim(
        "The threshold of batches drawn with replacement",
        id="blind-batch-replacement-threshold",
        scheme=lambda c: FixedBatch(batch(c), replace=True),
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.threshold() >= 2 / (longest_row(c) + (batch(c) - 1) * top(c) / c.n),
    ),
    # The projected error is orthogonal to the noise, so a_{k+1} ≤ (1 − λ/tr G)a_k + ‖r‖²/tr G.
    Claim(
        "The convergence horizon of Kaczmarz on an inconsistent system",
        id="blind-kaczmarz-horizon",
        scheme=SingleRow("norm", "norm"),
        hypotheses=lambda c: [c.full_rank, c.alpha == 1],
        statement=lambda c: (
            error(c, c.k) <= (1 - bottom(c) / c.trace(c.G)) ** c.k * error(c, 0) + c.norm(c.residual) ** 2 / bottom(c)
        ),
    ),
    # Each step lowers the squared error by α(2 − α) E[eᵀGe]/tr G; telescope.
    Claim(
        "The squared residuals of relaxed Kaczmarz are summable",
        id="blind-kaczmarz-residual-sum",
        scheme=SingleRow("norm", "norm"),
        hypotheses=lambda c: [c.residual == 0, c.alpha < 2],
        statement=lambda c: kaczmarz_sum(c) <= c.trace(c.G) * error(c, 0),
    ),
    # With m = λ/n and t = mk + 4R: a_{k+1} ≤ (1 − 2m/t)a_k + 8S/(nt²), and (t − m)/t² ≤ 1/(t + m).
    Claim(
        "Stochastic gradients with decreasing steps converge like 1/k",
        id="blind-row-decreasing-steps",
        hypotheses=lambda c: c.full_rank,
        statement=decreasing_step_rate,
    ),
    # An exact step along coordinate j lowers eᵀGe by (Ge)_j²/G_jj; average over j.
    Claim(
        "Exact coordinate descent with uniform sampling",
        id="blind-column-uniform-exact",
        scheme=SingleColumn("uniform", "norm"),
        hypotheses=lambda c: [c.full_rank, c.alpha == 1],
        statement=lambda c: (
            c.excess_loss(c.k) <= (1 - bottom(c) / (c.d * c.max(lambda j: c.G[j, j], c.d))) ** c.k * c.excess_loss(0)
        ),
    ),
    # The eigenvalues of I − α(pG + δI) lie between −(1 − αδ) and 1 − αδ.
    Claim(
        "Weight decay makes the mean converge linearly on any design",
        id="blind-decay-mean-rate",
        scheme=lambda c: WeightDecay(Minibatch(c.p), c.positive("delta")),
        hypotheses=lambda c: c.alpha * (c.p * top(c) + 2 * c.positive("delta")) <= 2,
        statement=lambda c: c.norm(c.mean(c.k)) <= (1 - c.alpha * c.positive("delta")) ** c.k * c.norm(c.mean(0)),
    ),
    # The energy, the loss plus m‖β_k − β_{k−1}‖²/(2α), never grows, and the run starts at rest.
    Claim(
        "The heavy ball never rises above its first loss",
        id="blind-momentum-energy",
        scheme=lambda c: Momentum(GradientDescent(), c.probability("m")),
        hypotheses=lambda c: c.alpha * top(c) <= 2 * (1 - c.probability("m")),
        statement=lambda c: c.excess_loss(c.k) <= c.excess_loss(0),
    ),
    # Each step lowers the squared error by αp E[eᵀGe] or more; telescope, and use the convexity of the loss.
    Claim(
        "Averaged minibatches have a 1/k loss under interpolation",
        id="blind-averaged-interpolation",
        scheme=lambda c: Averaged(Minibatch(c.p)),
        hypotheses=lambda c: [c.residual == 0, c.alpha * top(c) <= 1],
        statement=lambda c: prediction_error(c, c.k) <= error(c, 0) / (c.alpha * c.p * (c.k + 1)),
    ),
    # The sum of e_0, …, e_k is (αG)⁻¹(I − (I − αG)^{k+1}) e_0.
    Claim(
        "Averaged descent forgets its start like 1/k",
        id="blind-averaged-bias",
        scheme=Averaged(GradientDescent()),
        hypotheses=lambda c: [c.full_rank, c.alpha * top(c) <= 1],
        statement=lambda c: c.norm(c.mean(c.k)) <= c.norm(c.mean(0)) / (c.alpha * bottom(c) * (c.k + 1)),
    ),
    # The limit is α(2G − αG²)⁻¹, and G ≼ 2G − αG² ≼ 2G.
    Claim(
        "The limit of noisy descent is within a factor of two of the Gibbs covariance",
        id="blind-noisy-descent-limit",
        scheme=NoisyDescent(),
        hypotheses=lambda c: [c.full_rank, c.alpha * top(c) <= 1],
        statement=lambda c: [c.limit() >> c.alpha / 2 * c.inverse(c.G), c.limit() << c.alpha * c.inverse(c.G)],
    ),
    # tr A_k + 2αk tr(G A_k) never grows, as e_k = (I + αG) e_{k+1}.
    Claim(
        "The proximal point method has a 1/k loss for every step size",
        id="blind-proximal-sublinear",
        scheme=ProximalPoint(),
        hypotheses=lambda c: c.k >= 1,
        statement=lambda c: prediction_error(c, c.k) <= error(c, 0) / (2 * c.alpha * c.k),
    ),
]

BY_ID = {claim.id: claim for claim in BOUNDS}


def lemma(name, title, statement):
    """Another statement under the scheme and the hypotheses of a bound."""
    return replace(BY_ID[name], title=title, id=f"{name}-lemma", statement=statement)


def potential(c):
    return error(c, c.k) + 2 * c.alpha * c.k * prediction_error(c, c.k) <= error(c, 0)


def minibatch_step(c):
    noise = 2 * c.alpha**2 * c.p * (1 - c.p) * gradient_noise(c)
    return error(c, c.k + 1) <= (1 - c.alpha * c.p * bottom(c)) * error(c, c.k) + noise


def kaczmarz_step(c):
    noise = c.norm(c.residual) ** 2 / c.trace(c.G)
    return error(c, c.k + 1) <= (1 - bottom(c) / c.trace(c.G)) * error(c, c.k) + noise


def decreasing_step(c):
    mu, R = bottom(c) / c.n, longest_row(c)
    run = c.moments(SingleRow(), lambda k: 2 / (mu * k + 4 * R))
    step = 2 / (mu * c.k + 4 * R)
    noise = 2 * step**2 * gradient_noise(c) / c.n
    return c.trace(run.second_moment(c.k + 1)) <= (1 - step * mu) * c.trace(run.second_moment(c.k)) + noise


def descent_is_the_mean(c):
    return c.moments(GradientDescent(), c.alpha * c.p).second_moment(c.k) == c.outer(c.mean(c.k), c.mean(c.k))


def heavy_ball_energy(c):
    move = c.mean(c.k + 1) - c.mean(c.k)
    return prediction_error(c, c.k + 1) + c.probability("m") / c.alpha * (move @ move) <= prediction_error(c, 0)


def iterates_loss_sum(c):
    return c.sum(lambda j: c.trace(c.G @ c.moments(Minibatch(c.p)).second_moment(j)), c.k + 1)


def averaged_potential(c):
    last = c.trace(c.moments(Minibatch(c.p)).second_moment(c.k + 1))
    return [
        (c.k + 1) * prediction_error(c, c.k) <= iterates_loss_sum(c),
        c.alpha * c.p * iterates_loss_sum(c) + last <= error(c, 0),
    ]


def averaged_telescope(c):
    return c.alpha * (c.k + 1) * (c.G @ c.mean(c.k)) == c.mean(0) - (c.I - c.alpha * c.G) ** (c.k + 1) @ c.mean(0)


INVARIANTS = {
    "blind-descent-tight-sublinear": potential,
    "blind-descent-gradient-sum": lambda c: descent_sum(c) + prediction_error(c, c.k) <= prediction_error(c, 0),
    "blind-simplified-gradient-sum": lambda c: simplified_sum(c) + prediction_error(c, c.k) <= prediction_error(c, 0),
    "blind-kaczmarz-residual-sum": lambda c: (
        kaczmarz_sum(c) + c.trace(c.G) * error(c, c.k) <= c.trace(c.G) * error(c, 0)
    ),
    "blind-averaged-interpolation": averaged_potential,
    "blind-proximal-sublinear": potential,
}

LEMMAS = {
    "blind-minibatch-expected-smoothness": ("One step of minibatches", minibatch_step),
    "blind-minibatch-dominates-descent": ("Descent follows the mean of minibatches", descent_is_the_mean),
    "blind-kaczmarz-horizon": ("One step of Kaczmarz", kaczmarz_step),
    "blind-row-decreasing-steps": ("One decreasing step", decreasing_step),
    "blind-momentum-energy": ("The energy of the heavy ball is at most its first value", heavy_ball_energy),
    "blind-averaged-bias": ("The errors of descent telescope", averaged_telescope),
    "blind-dropout-condition-number": (
        "The diagonal lies within the spectrum",
        lambda c: [c.diag(c.G) >> bottom(c) * c.I, c.diag(c.G) << top(c) * c.I],
    ),
    "blind-dropout-one-step": (
        "The averaged loss at the target is at most that at zero",
        lambda c: (
            c.norm(c.y - c.p * (c.X @ c.target)) ** 2 + c.p * (1 - c.p) * (c.target @ c.diag(c.G) @ c.target)
            <= c.y @ c.y
        ),
    ),
}

HINTED: dict[str, Claim] = {
    **{name: replace(BY_ID[name], invariant=invariant) for name, invariant in INVARIANTS.items()},
    **{name: replace(BY_ID[name], using=[lemma(name, *hint)]) for name, hint in LEMMAS.items()},
}

# The hints as claims of their own, for the counterexample search.
HINTS: list[Claim] = [
    *(lemma(name, "The invariant", invariant) for name, invariant in INVARIANTS.items()),
    *(lemma(name, *hint) for name, hint in LEMMAS.items()),
]
