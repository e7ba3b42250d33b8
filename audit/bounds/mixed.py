"""Thirty textbook bounds of all kinds, without hints, and the hints that their proofs on paper use.

L and λ are the extreme eigenvalues of G, T is its trace, R the largest squared length of a row,
a_k = tr A_k the mean squared error, and f_k = ½ tr(G A_k) the excess loss.
"""

from dataclasses import dataclass, replace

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


@dataclass(frozen=True)
class NoisyGradient(Scheme):
    """Descent with standard normal noise added to the gradient."""

    def masks(self, n, d):
        return {"Z": Normal(d, 1)}

    def update(self, state, X, y, alpha, masks):
        (beta,) = state
        return (beta + alpha * (X.T @ (y - X @ beta) + masks["Z"]),)


@dataclass(frozen=True)
class ProximalPoint(Scheme):
    """The implicit gradient step."""

    def masks(self, n, d):
        return {}

    def update(self, state, X, y, alpha, masks):
        (beta,) = state
        return (beta + alpha * (sp.Identity(X.cols) + alpha * X.T @ X).inv() @ X.T @ (y - X @ beta),)


def L(c):
    return c.norm(c.G)


def lam(c):
    return c.min_eigenvalue(c.G)


def R(c):
    return c.max(lambda i: c.X[i] @ c.X[i], c.n)


def mse(c, k):
    return c.trace(c.second_moment(k))


def loss(c, k):
    return c.trace(c.G @ c.second_moment(k)) / 2


def square(v):
    return v @ v


def batch(c):
    return c.integer("b", 1, c.n)


def mixed_gram(c):
    return c.p * c.G + (1 - c.p) * c.diag(c.G)


def scheduled_descent(c):
    run = c.moments(GradientDescent(), lambda k: 1 / (L(c) + lam(c) * (k + 1)))
    return c.norm(run.mean(c.k)) <= L(c) / (L(c) + lam(c) * c.k) * c.norm(run.mean(0))


def scheduled_sgd(c):
    T = c.trace(c.G)
    run = c.moments(SingleRow("norm", "unbiased"), lambda k: 2 / (lam(c) * k + 2 * T))
    constant = 2 * T * c.trace(run.second_moment(0)) + 4 * T * square(c.residual) / lam(c)
    return c.trace(run.second_moment(c.k)) <= constant / (lam(c) * c.k + 2 * T)


BOUNDS: list[Claim] = [
    # Every eigenvalue of I − αG lies within (L − λ)/(L + λ) of zero.
    Claim(
        "Descent with the best constant step",
        id="descent-best-step-2",
        scheme=GradientDescent(),
        hypotheses=lambda c: [c.full_rank, c.alpha == 2 / (L(c) + lam(c))],
        statement=lambda c: c.norm(c.mean(c.k)) <= ((L(c) - lam(c)) / (L(c) + lam(c))) ** c.k * c.norm(c.mean(0)),
    ),
    # Expand the quadratic along the gradient g, and use gᵀGg ≤ L‖g‖².
    Claim(
        "The descent lemma",
        id="descent-lemma-2",
        scheme=GradientDescent(),
        statement=lambda c: (
            loss(c, c.k + 1) <= loss(c, c.k) - c.alpha * (1 - c.alpha * L(c) / 2) * square(c.G @ c.mean(c.k))
        ),
    ),
    # The potential 2αk f_k + a_k never grows.
    Claim(
        "The loss of descent falls like 1/k",
        id="descent-sublinear",
        scheme=GradientDescent(),
        hypotheses=lambda c: c.alpha * L(c) <= 1,
        statement=lambda c: 2 * c.alpha * c.k * loss(c, c.k) <= mse(c, 0),
    ),
    # Step k contracts by (L + λk)/(L + λ(k + 1)), and the product telescopes.
    Claim(
        "Descent with a harmonic step",
        id="descent-harmonic-step",
        hypotheses=lambda c: c.full_rank,
        statement=scheduled_descent,
    ),
    # 1 − αL is an eigenvalue of I − αG, and lies below −1.
    Claim(
        "Past 2/L the iteration matrix is unstable",
        id="descent-unstable",
        hypotheses=lambda c: c.alpha * L(c) > 2,
        statement=lambda c: c.spectral_radius(c.I - c.alpha * c.G) > 1,
    ),
    # μ_{k+1} = (I − αpG_p)μ_k, and λI ≼ G_p ≼ LI.
    Claim(
        "The mean of dropout converges linearly",
        id="dropout-mean-rate",
        scheme=Dropout,
        hypotheses=lambda c: [c.full_rank, c.alpha * c.p * L(c) <= 1],
        statement=lambda c: c.norm(c.mean(c.k)) <= (1 - c.alpha * c.p * lam(c)) ** c.k * c.norm(c.mean(0)),
    ),
    # For the target t, p‖Xt‖² ≤ tᵀG_p t = yᵀXt ≤ ‖y‖‖Xt‖.
    Claim(
        "The rescaled fit of dropout is no longer than the response",
        id="dropout-shrinks-fit",
        scheme=Dropout,
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.p * c.norm(c.X @ c.target) <= c.norm(c.y),
    ),
    # The diagonal entries of G lie in [λ, L], so the spectrum of G_p does too.
    Claim(
        "Dropout does not worsen the condition number",
        id="dropout-conditioning-2",
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.norm(mixed_gram(c)) / c.min_eigenvalue(mixed_gram(c)) <= L(c) / lam(c),
    ),
    # A step lowers the loss by at least αp‖g‖²/2 in the mean, and ‖g‖² ≥ 2λf.
    Claim(
        "The loss of simplified dropout falls linearly",
        id="simplified-loss-rate",
        scheme=SimplifiedDropout,
        hypotheses=lambda c: [c.full_rank, c.alpha * L(c) <= 1],
        statement=lambda c: c.excess_loss(c.k) <= (1 - c.alpha * c.p * lam(c)) ** c.k * c.excess_loss(0),
    ),
    # A_{k+1} = M A_k M + α²p(1 − p) Diag(G A_k G), for M = I − αpG, and the last term is semidefinite.
    Claim(
        "Simplified dropout has at least the second moment of descent with its mean step",
        id="simplified-above-descent",
        scheme=SimplifiedDropout,
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.second_moment(c.k) >> c.moments(GradientDescent(), c.alpha * c.p).second_moment(c.k),
    ),
    # E[H²] ≼ p(pL + (1 − p)R)G, so a_{k+1} ≤ a_k − αp tr(G A_k).
    Claim(
        "Minibatches converge linearly under interpolation",
        id="minibatch-interpolation",
        scheme=Minibatch,
        hypotheses=lambda c: [c.full_rank, c.residual == 0, c.alpha * (c.p * L(c) + (1 - c.p) * R(c)) <= 1],
        statement=lambda c: mse(c, c.k) <= (1 - c.alpha * c.p * lam(c)) ** c.k * mse(c, 0),
    ),
    # (u − v)² ≤ 2u² + 2v² gives a_{k+1} ≤ (1 − αpλ)a_k + 2α²p(1 − p)R‖r‖²; sum the geometric series.
    Claim(
        "Minibatches converge linearly to a noise ball",
        id="minibatch-noise-ball",
        scheme=Minibatch,
        hypotheses=lambda c: [c.full_rank, 2 * c.alpha * L(c) <= 1],
        statement=lambda c: (
            mse(c, c.k)
            <= (1 - c.alpha * c.p * lam(c)) ** c.k * mse(c, 0)
            + 2 * c.alpha * (1 - c.p) * R(c) * square(c.residual) / lam(c)
        ),
    ),
    # The trace of the fixed-point equation gives αp tr(G A∞) ≤ α²p(1 − p) Σ‖x_i‖²(1 − P_ii) ≤ α²p(1 − p)T.
    Claim(
        "The noise floor of minibatches is of the order of the step",
        id="minibatch-floor-over-noise-2",
        scheme=Minibatch,
        noise=True,
        hypotheses=lambda c: [c.full_rank, c.alpha * L(c) <= 1],
        statement=lambda c: c.trace(c.limit()) <= c.alpha * (1 - c.p) * c.trace(c.G) / lam(c),
    ),
    # Below this step E[(I − αH)²] ≺ I, so the second moment contracts in trace.
    Claim(
        "A step that is safe for minibatches",
        id="minibatch-threshold-below",
        scheme=Minibatch,
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.threshold() >= 2 / (c.p * L(c) + (1 - c.p) * R(c)),
    ),
    # μ_{k+1} = (I − αpG)μ_k over the noise too, and the matrix has norm 1 − αpλ.
    Claim(
        "The bias of minibatches falls linearly over the noise",
        id="minibatch-bias-over-noise",
        scheme=Minibatch,
        noise=True,
        hypotheses=lambda c: [c.full_rank, c.alpha * c.p * L(c) <= 1],
        statement=lambda c: (
            square(c.mean(c.k)) <= (1 - c.alpha * c.p * lam(c)) ** (2 * c.k) * square(c.beta0 - c.beta_star)
        ),
    ),
    # The second moment dominates μμᵀ, and the mean iterates I − α(b/n)G.
    Claim(
        "A batch is stable only where its mean step is",
        id="batch-threshold-above",
        scheme=lambda c: FixedBatch(batch(c)),
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.threshold() <= 2 * c.n / (batch(c) * L(c)),
    ),
    # H ≼ bR·I gives E[H²] ≼ bR(b/n)G, so a_{k+1} ≤ a_k − α(b/n) tr(G A_k).
    Claim(
        "Batches of any size converge linearly under interpolation",
        id="batch-interpolation-2",
        scheme=lambda c: FixedBatch(batch(c)),
        hypotheses=lambda c: [c.full_rank, c.residual == 0, c.alpha * batch(c) * R(c) <= 1],
        statement=lambda c: mse(c, c.k) <= (1 - c.alpha * batch(c) * lam(c) / c.n) ** c.k * mse(c, 0),
    ),
    # H ≼ LI gives a_{k+1} ≤ a_k − 2α(b/n)f_k, which telescopes.
    Claim(
        "The losses of batches are summable under interpolation",
        id="batch-summable-loss",
        scheme=lambda c: FixedBatch(batch(c)),
        hypotheses=lambda c: [c.residual == 0, c.alpha * L(c) <= 1],
        statement=lambda c: 2 * c.alpha * batch(c) / c.n * c.sum(lambda j: loss(c, j), c.k) <= mse(c, 0),
    ),
    # A step is an orthogonal projection, which removes eᵀGe/T in the mean.
    Claim(
        "Randomised Kaczmarz converges linearly",
        id="kaczmarz-rate",
        scheme=SingleRow("norm", "norm"),
        hypotheses=lambda c: [c.full_rank, c.residual == 0, c.alpha == 1],
        statement=lambda c: mse(c, c.k) <= (1 - lam(c) / c.trace(c.G)) ** c.k * mse(c, 0),
    ),
    # The residual moves the iterate at right angles to the projected error: a_{k+1} ≤ (1 − λ/T)a_k + ‖r‖²/T.
    Claim(
        "The horizon of Kaczmarz on an inconsistent system",
        id="kaczmarz-horizon",
        scheme=SingleRow("norm", "norm"),
        hypotheses=lambda c: [c.full_rank, c.alpha == 1],
        statement=lambda c: mse(c, c.k) <= (1 - lam(c) / c.trace(c.G)) ** c.k * mse(c, 0) + square(c.residual) / lam(c),
    ),
    # Test the Rayleigh quotient of the threshold at I: α* ≤ 2 Σ‖x_i‖² / Σ‖x_i‖⁴ ≤ 2n/T by Cauchy-Schwarz.
    Claim(
        "One uniform row needs a step below two over the mean squared length",
        id="row-threshold-above-2",
        scheme=SingleRow(),
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.threshold() <= 2 * c.n / c.trace(c.G),
    ),
    # a_{k+1} ≤ (1 − α_k λ)a_k + α_k² T‖r‖²; induct with (m − 1)/m² ≤ 1/(m + 1) at m = k + 2T/λ.
    Claim(
        "Importance sampling with a decreasing step converges like 1/k",
        id="row-decreasing-step",
        hypotheses=lambda c: c.full_rank,
        statement=scheduled_sgd,
    ),
    # Exact minimisation along a random coordinate gains ‖g‖²/(2T) in the mean, and ‖g‖² ≥ 2λf.
    Claim(
        "Randomised coordinate descent converges linearly",
        id="coordinate-rate-2",
        scheme=SingleColumn("norm", "norm"),
        hypotheses=lambda c: [c.full_rank, c.alpha == 1],
        statement=lambda c: c.excess_loss(c.k) <= (1 - lam(c) / c.trace(c.G)) ** c.k * c.excess_loss(0),
    ),
    # The mean iterates I − α(pG + wI), whose spectrum lies in [0, 1 − αw].
    Claim(
        "Weight decay gives a linear rate on any design",
        id="decay-mean-rate",
        scheme=lambda c: WeightDecay(Minibatch(c.p), c.positive("w")),
        hypotheses=lambda c: c.alpha * (c.p * L(c) + c.positive("w")) <= 1,
        statement=lambda c: c.norm(c.mean(c.k)) <= (1 - c.alpha * c.positive("w")) ** c.k * c.norm(c.mean(0)),
    ),
    # For the target t, ‖Xt‖² + w‖t‖² = yᵀXt ≤ ‖Xt‖² + ‖y‖²/4.
    Claim(
        "The ridge estimate is bounded by the response",
        id="decay-target-norm",
        scheme=lambda c: WeightDecay(GradientDescent(), c.positive("w")),
        statement=lambda c: 4 * c.positive("w") * square(c.target) <= square(c.y),
    ),
    # The energy f_k + m‖β_k − β_{k−1}‖²/(2α) never grows, and starts at f_0.
    Claim(
        "The heavy ball never climbs above its start",
        id="momentum-energy",
        scheme=lambda c: Momentum(GradientDescent(), c.probability("m")),
        hypotheses=lambda c: [c.full_rank, c.alpha * L(c) <= 2 * (1 - c.probability("m"))],
        statement=lambda c: loss(c, c.k + 1) <= loss(c, 0),
    ),
    # By convexity the loss of the average is at most the mean loss, and 2αp Σ f_j ≤ a_0 by telescoping.
    Claim(
        "The loss of averaged minibatches falls like 1/k under interpolation",
        id="averaged-loss",
        scheme=lambda c: Averaged(Minibatch(c.p)),
        hypotheses=lambda c: [c.residual == 0, c.alpha * L(c) <= 1],
        statement=lambda c: 2 * c.alpha * c.p * c.k * loss(c, c.k) <= square(c.beta0 - c.target),
    ),
    # C_{k+1} = M C_k M + α²I with 0 ≼ M ≼ (1 − αλ)I, which keeps C ≼ (α/λ)I.
    Claim(
        "The covariance under gradient noise stays below α/λ",
        id="noisy-covariance",
        scheme=NoisyGradient(),
        hypotheses=lambda c: [c.full_rank, c.alpha * L(c) <= 1],
        statement=lambda c: c.covariance(c.k) << c.alpha / lam(c) * c.I,
    ),
    # The trace of the fixed-point equation is 2 tr(G A∞) = αd + α tr(G A∞ G) ≥ αd.
    Claim(
        "Gradient noise leaves a loss of at least αd/4",
        id="noisy-floor-below",
        scheme=NoisyGradient(),
        hypotheses=lambda c: [c.full_rank, c.alpha * L(c) < 2],
        statement=lambda c: c.trace(c.G @ c.limit()) >= c.alpha * c.d / 2,
    ),
    # e_{k+1} = (I + αG)⁻¹e_k, and the inverse has norm 1/(1 + αλ).
    Claim(
        "The proximal point method contracts at every step size",
        id="proximal-rate",
        scheme=ProximalPoint(),
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.norm(c.mean(c.k)) <= c.norm(c.mean(0)) / (1 + c.alpha * lam(c)) ** c.k,
    ),
]

_BY_ID = {claim.id: claim for claim in BOUNDS}


def _lemma(name, title, statement):
    """Another statement under the scheme and hypotheses of a bound."""
    return replace(_BY_ID[name], id=title.lower().replace(" ", "-"), title=title, statement=statement)


def _energy(c, k):
    return loss(c, k + 1) + c.probability("m") / (2 * c.alpha) * square(c.mean(k + 1) - c.mean(k))


def _plain(c):
    return c.moments(Minibatch(c.p))


def _plain_losses(c):
    return c.sum(lambda j: c.trace(c.G @ _plain(c).second_moment(j)), c.k + 1)


def _importance_step(c):
    T = c.trace(c.G)
    run = c.moments(SingleRow("norm", "unbiased"), lambda k: 2 / (lam(c) * k + 2 * T))
    step = 2 / (lam(c) * c.k + 2 * T)
    before, after = c.trace(run.second_moment(c.k)), c.trace(run.second_moment(c.k + 1))
    return after <= (1 - step * lam(c)) * before + step**2 * T * square(c.residual)


_ROWS = Claim(
    "Rows weighted by their squared lengths",
    statement=lambda c: c.X.T @ c.diag(c.X @ c.X.T) @ c.X << R(c) * c.G,
)
_DIAGONAL = Claim(
    "The diagonal lies within the spectrum",
    statement=lambda c: [c.diag(c.G) >> lam(c) * c.I, c.diag(c.G) << L(c) * c.I],
)

_HINTS = {
    "descent-sublinear": {"invariant": lambda c: 2 * c.alpha * c.k * loss(c, c.k) + mse(c, c.k) <= mse(c, 0)},
    "dropout-mean-rate": {"using": [_DIAGONAL]},
    "dropout-conditioning-2": {"using": [_DIAGONAL]},
    "minibatch-interpolation": {"using": [_ROWS]},
    "minibatch-threshold-below": {"using": [_ROWS]},
    "minibatch-noise-ball": {
        "using": [
            _lemma(
                "minibatch-noise-ball",
                "One step of minibatches",
                lambda c: (
                    mse(c, c.k + 1)
                    <= (1 - c.alpha * c.p * lam(c)) * mse(c, c.k)
                    + 2 * c.alpha**2 * c.p * (1 - c.p) * R(c) * square(c.residual)
                ),
            )
        ]
    },
    "minibatch-floor-over-noise-2": {
        "using": [
            _lemma(
                "minibatch-floor-over-noise-2",
                "The stationary loss of minibatches",
                lambda c: c.trace(c.G @ c.limit()) <= c.alpha * (1 - c.p) * c.trace(c.G),
            )
        ]
    },
    "batch-summable-loss": {
        "invariant": lambda c: (
            2 * c.alpha * batch(c) / c.n * c.sum(lambda j: loss(c, j), c.k) + mse(c, c.k) <= mse(c, 0)
        )
    },
    "kaczmarz-horizon": {
        "using": [
            _lemma(
                "kaczmarz-horizon",
                "One step of Kaczmarz",
                lambda c: (
                    mse(c, c.k + 1) <= (1 - lam(c) / c.trace(c.G)) * mse(c, c.k) + square(c.residual) / c.trace(c.G)
                ),
            )
        ]
    },
    "row-decreasing-step": {
        "using": [_lemma("row-decreasing-step", "One step of importance sampling", _importance_step)]
    },
    "momentum-energy": {
        "using": [
            _lemma("momentum-energy", "The energy never grows", lambda c: _energy(c, c.k + 1) <= _energy(c, c.k))
        ],
        "invariant": lambda c: _energy(c, c.k) <= loss(c, 0),
    },
    "averaged-loss": {
        "using": [
            _lemma("averaged-loss", "The loss is convex", lambda c: 2 * c.k * loss(c, c.k) <= _plain_losses(c)),
            _lemma(
                "averaged-loss",
                "The losses telescope",
                lambda c: (
                    c.alpha * c.p * _plain_losses(c) + c.trace(_plain(c).second_moment(c.k + 1))
                    <= square(c.beta0 - c.target)
                ),
            ),
        ]
    },
}

HINTED: dict[str, Claim] = {name: replace(_BY_ID[name], **hints) for name, hints in _HINTS.items()}
