"""Forty false claims, each a small slip in a true statement, with an exact witness.

A name that starts with `large`, `late`, `conditioning` or `thin` marks a claim that fails only at large n or d, at
late k, under bad conditioning, or in a thin region of the parameters.
"""

from dataclasses import dataclass

import sympy as sp

from symbolic import (
    Averaged,
    BernoulliEntries,
    Dropout,
    FixedBatch,
    GradientDescent,
    InputDropout,
    Minibatch,
    Momentum,
    Normal,
    OnePass,
    Scheme,
    SimplifiedDropout,
    SingleColumn,
    SingleRow,
    WeightDecay,
)
from verify import Claim

BLIND: dict[str, tuple[Claim, dict]] = {}


@dataclass(frozen=True)
class DropConnect(Scheme):
    """Keeps each entry of X with probability p."""

    p: object

    def masks(self, n, d):
        return {"M": BernoulliEntries(n, d, self.p)}

    def update(self, state, X, y, alpha, masks):
        (beta,), thinned = state, sp.HadamardProduct(masks["M"], X)
        return (beta + alpha * thinned.T @ (y - thinned @ beta),)


@dataclass(frozen=True)
class NoisyGradient(Scheme):
    """Gradient descent with standard normal noise on the gradient."""

    def masks(self, n, d):
        return {"Z": Normal(d, 1)}

    def update(self, state, X, y, alpha, masks):
        (beta,) = state
        return (beta + alpha * (X.T @ (y - X @ beta) + masks["Z"]),)


def _add(name, witness, **claim):
    BLIND[name] = (Claim(name, **claim), witness)


def _eye(d):
    return [[int(i == j) for j in range(d)] for i in range(d)]


def _top(c):
    return c.norm(c.G)


def _bottom(c):
    return c.min_eigenvalue(c.G)


def _error(c, k):
    return c.trace(c.second_moment(k))


def _bias(c, k):
    return c.norm(c.mean(k))


def _gram_p(c):
    return c.p * c.G + (1 - c.p) * c.diag(c.G)


def _least_squares(c):
    return c.inverse(c.G) @ c.X.T @ c.y


def _sup_norm(c, v):
    return c.max(lambda j: abs(v[j]), c.d)


def _longest_row(c):
    return c.max(lambda i: c.X[i] @ c.X[i], c.n)


# The rate 1 − αλ needs α(‖G‖ + λ) ≤ 2, which α‖G‖ ≤ 1.05 does not give.
_add(
    "descent_rate_past_unit_step",
    {"X": [[1, 0], [0, "99/100"]], "y": [0, 0], "beta0": [1, 0], "alpha": "21/20", "k": 0},
    scheme=GradientDescent(),
    hypotheses=lambda c: [c.full_rank, c.alpha * _top(c) <= 1.05],
    statement=lambda c: _error(c, c.k + 1) <= (1 - c.alpha * _bottom(c)) ** 2 * _error(c, c.k),
)

# The rate has the least eigenvalue of G_p, not that of Diag G.
_add(
    "dropout_rate_from_diagonal",
    {"X": [[2, 1], [1, 2]], "y": [0, 0], "beta0": [1, -1], "alpha": "1/10", "p": "1/2", "k": 2},
    scheme=Dropout,
    hypotheses=lambda c: [c.full_rank, c.alpha * c.p * _top(c) < 1],
    statement=lambda c: _bias(c, c.k) <= (1 - c.alpha * c.p * c.min_eigenvalue(c.diag(c.G))) ** c.k * _bias(c, 0),
)

# The rescaled target shrinks in the norm of Diag G, not in the Euclidean norm.
_add(
    "dropout_shrinks_in_wrong_norm",
    {"X": [[1, 5], [0, 1]], "y": [5, 1], "beta0": [0, 0], "alpha": "1/100", "p": "1/2"},
    scheme=Dropout,
    hypotheses=lambda c: c.full_rank,
    statement=lambda c: c.p * c.norm(c.target) <= c.norm(_least_squares(c)),
)


def _misplaced_diagonal(c):
    A, step = c.second_moment(c.k), c.I - c.alpha * c.p * c.G
    return c.second_moment(c.k + 1) == step @ A @ step + c.alpha**2 * c.p * (1 - c.p) * c.diag(c.G @ c.diag(A) @ c.G)


# The noise term is Diag(G A G): the off-diagonal entries of A count too.
_add(
    "simplified_recursion_extra_diagonal",
    {"X": [[1, 1], [0, 1]], "y": [0, 0], "beta0": [1, 1], "alpha": "1/10", "p": "1/2", "k": 0},
    scheme=SimplifiedDropout,
    hypotheses=lambda c: c.full_rank,
    statement=_misplaced_diagonal,
)

# The step condition needs the largest diagonal entry of G, not the mean one.
_add(
    "simplified_descent_mean_column",
    {"X": [[2, 0], [0, 1]], "y": [0, 0], "beta0": [1, 0], "alpha": "3/5", "p": "1/2", "k": 0},
    scheme=SimplifiedDropout,
    hypotheses=lambda c: [c.full_rank, c.alpha * (c.p * _top(c) + (1 - c.p) * c.trace(c.G) / c.d) <= 2],
    statement=lambda c: c.excess_loss(c.k + 1) <= c.excess_loss(c.k),
)

# The bound needs the longest row, not the mean squared length.
_add(
    "minibatch_threshold_mean_row",
    {"X": [[1], [2]], "p": "1/2"},
    hypotheses=lambda c: c.full_rank,
    statement=lambda c: c.threshold(Minibatch(c.p)) >= 2 / (c.p * _top(c) + (1 - c.p) * c.trace(c.G) / c.n),
)

# The denominator is 2 − α‖G‖; the bound with 2 is its first order in α.
_add(
    "minibatch_floor_first_order",
    {"X": [[1], [1], [1]], "beta_star": [0], "beta0": [0], "alpha": "1/3", "p": "9/10"},
    scheme=Minibatch,
    noise=True,
    hypotheses=lambda c: [c.full_rank, c.alpha * _top(c) <= 1],
    statement=lambda c: c.trace(c.limit()) <= c.alpha * (1 - c.p) * c.d / 2,
)


def _finite_population(c):
    b = c.integer("b", 1, c.n)
    spread = c.sum(lambda i: c.residual[i] ** 2 * (c.X[i] @ c.X[i]), c.n) / c.n
    return _error(c, 1) <= c.alpha**2 * b * (c.n - b) / c.n * spread


# The correction for a finite population is (n − b)/(n − 1), not (n − b)/n.
_add(
    "fixed_batch_population_off_by_one",
    {"X": [[1], [1], [1], [1]], "y": [1, -1, 1, -1], "beta0": [0], "alpha": "1/10", "b": 2},
    scheme=lambda c: FixedBatch(c.integer("b", 1, c.n)),
    hypotheses=lambda c: [c.full_rank, c.beta0 == c.target],
    statement=_finite_population,
)

# The rate is 1 − λ/tr G, without the factor 1.03.
_add(
    "kaczmarz_rate_three_percent",
    {"X": _eye(2), "y": [0, 0], "beta0": [1, 0], "alpha": 1, "k": 1},
    scheme=SingleRow("norm", "norm"),
    hypotheses=lambda c: [c.full_rank, c.d >= 2, c.residual == 0, c.alpha == 1],
    statement=lambda c: _error(c, c.k) <= (1 - 1.03 * _bottom(c) / c.trace(c.G)) ** c.k * _error(c, 0),
)

# Coordinate descent contracts the excess loss at this rate, not the Euclidean error.
_add(
    "coordinate_descent_wrong_norm",
    {"X": [[2, 1, 1], [1, 2, 1], [1, 1, 2]], "y": [0, 0, 0], "beta0": [1, 1, 1], "alpha": 1, "k": 1},
    scheme=SingleColumn("norm", "norm"),
    hypotheses=lambda c: [c.full_rank, c.alpha == 1],
    statement=lambda c: _error(c, c.k) <= (1 - _bottom(c) / c.trace(c.G)) ** c.k * _error(c, 0),
)

# The stationary variance α/(λ(2 − αλ)) has been bounded with 2 − αλ ≥ 1.05, where only 1 holds.
_add(
    "noisy_gradient_floor_five_percent",
    {"X": [[1]], "y": [0], "beta0": [0], "alpha": 1},
    scheme=NoisyGradient(),
    hypotheses=lambda c: [c.full_rank, c.alpha * _top(c) <= 1],
    statement=lambda c: c.trace(c.limit()) <= c.alpha * c.trace(c.inverse(c.G)) / 1.05,
)


def _nesterov_threshold(c):
    m = c.probability("m")
    return c.threshold(Momentum(GradientDescent(), m, nesterov=True)) * _top(c) >= 2 * (1 + m) / (1 + 1.9 * m)


# The denominator is 1 + 2m.
_add(
    "nesterov_threshold_five_percent",
    {"X": [[1]], "m": "1/2"},
    hypotheses=lambda c: c.full_rank,
    statement=_nesterov_threshold,
)

# The average at step k has k + 1 terms, not k + 2.
_add(
    "averaged_bias_off_by_one",
    {"X": [[1]], "y": [0], "beta0": [1], "alpha": "1/2", "k": 6},
    scheme=Averaged(GradientDescent()),
    hypotheses=lambda c: [c.full_rank, c.alpha * _top(c) <= 1],
    statement=lambda c: _bias(c, c.k) <= _bias(c, 0) / (c.alpha * _bottom(c) * (c.k + 2)),
)

# The ridge penalty is (1 − p)/p, not 1 − p.
_add(
    "input_dropout_penalty_unscaled",
    {"X": [[1], [2]], "y": [1, 1], "beta0": [0], "alpha": "1/10", "p": "9/10"},
    scheme=lambda c: InputDropout(FixedBatch(1), c.p),
    hypotheses=lambda c: c.full_rank,
    statement=lambda c: (c.G + (1 - c.p) * c.diag(c.G)) @ c.target == c.X.T @ c.y,
)

# Independent masks lower the variance only if the terms of a gradient entry do not cancel.
_add(
    "dropconnect_quieter_than_dropout",
    {"X": [[1], [1]], "y": [1, -1], "beta0": [0], "alpha": "1/10", "p": "1/2"},
    scheme=DropConnect,
    hypotheses=lambda c: c.full_rank,
    statement=lambda c: c.trace(c.covariance(1)) <= c.trace(c.moments(Dropout(c.p)).covariance(1)),
)


def _monotone_power(c):
    v = c.real("v", "d")
    return c.G**1.1 << (c.G + c.outer(v, v)) ** 1.1


# A power is operator monotone only up to the exponent 1.
_add(
    "matrix_power_past_one",
    {"X": [[2, 0], [0, 1]], "v": [1, 1]},
    hypotheses=lambda c: c.full_rank,
    statement=_monotone_power,
)


def _kantorovich(c):
    v, top, bottom = c.real("v", "d"), _top(c), _bottom(c)
    return (v @ c.G @ v) * (v @ c.inverse(c.G) @ v) <= (top + bottom) ** 2 / (4.1 * top * bottom) * (v @ v) ** 2


# The constant in the denominator is 4.
_add(
    "matrix_product_of_forms_constant",
    {"X": [[2, 0], [0, 1]], "v": [1, 1]},
    hypotheses=lambda c: [c.full_rank, _top(c) >= 2 * _bottom(c)],
    statement=_kantorovich,
)

# The threshold is 2/tr G.
_add(
    "importance_threshold_constant",
    {"X": [[1], [2]]},
    hypotheses=lambda c: c.full_rank,
    statement=lambda c: c.threshold(SingleRow("norm", "unbiased")) >= 2.05 / c.trace(c.G),
)

# The covariance of the target is below G⁻¹/p², not G⁻¹/p.
_add(
    "dropout_target_covariance_wrong_power",
    {"X": [[2, 1, 1], [1, 2, 1], [1, 1, 2]], "beta_star": [0] * 3, "beta0": [0] * 3, "alpha": "1/10", "p": "9/10"},
    scheme=Dropout,
    noise=True,
    hypotheses=lambda c: c.full_rank,
    statement=lambda c: c.p * c.target_covariance << c.inverse(c.G),
)

# Gaussian fourth moments give tr G + 2‖G‖: one of the three pairings is missing.
_add(
    "one_pass_threshold_missing_pairing",
    {"X": _eye(2)},
    hypotheses=lambda c: c.full_rank,
    statement=lambda c: c.threshold(OnePass(1)) >= 2 * c.n / (c.trace(c.G) + _top(c)),
)

# The constant is 1 − 1/d, which passes 0.95 from d = 21.
_add(
    "large_d_off_diagonal_norm",
    {"X": [[1] * 24]},
    statement=lambda c: c.norm(c.G - c.diag(c.G)) <= 0.95 * _top(c),
)

# The constant is 4n/(n + 1), which passes 3.8 from n = 20.
_add(
    "large_n_half_batch_threshold",
    {"X": [[1] for _ in range(30)]},
    hypotheses=lambda c: c.full_rank,
    statement=lambda c: c.threshold(Minibatch("1/2")) * _top(c) <= 3.8,
)

# The mean step expands only from α‖G‖ = 8d/(d + 1), which passes 7.5 from d = 16.
_add(
    "large_d_dropout_mean_diverges",
    {"X": [[1] * 20], "alpha": "3/8"},
    hypotheses=lambda c: c.alpha * _top(c) >= 7.5,
    statement=lambda c: c.norm(c.I - c.alpha * (c.G + c.diag(c.G)) / 4) >= 1,
)

# The factor is (1 − 1/d)^d, which rises to 1/e and passes 0.36 from d = 24.
_add(
    "large_d_coordinate_epoch",
    {"X": _eye(25), "y": [0] * 25, "beta0": [1] + [0] * 24, "alpha": 1},
    scheme=SingleColumn("norm", "norm"),
    hypotheses=lambda c: [c.G == c.I, c.alpha == 1],
    statement=lambda c: _error(c, c.d) <= 0.36 * _error(c, 0),
)

# The factor is 1 − d/n, which passes 0.97 from n = 34.
_add(
    "large_n_minibatch_floor",
    {"X": [[1] for _ in range(50)], "beta_star": [0], "beta0": [0], "alpha": "1/10000", "p": "1/2"},
    scheme=Minibatch,
    noise=True,
    hypotheses=lambda c: [c.full_rank, c.alpha * _top(c) <= 1],
    statement=lambda c: c.trace(c.limit()) <= 0.97 * c.alpha * (1 - c.p) * c.d / (2 - c.alpha * _top(c)),
)

# In the maximum norm the constant is (1 + √d)/2, which passes 2 from d = 10.
_add(
    "large_d_descent_maximum_norm",
    {
        "X": [[30] + [10] * 15, *_eye(16)],
        "y": [0] * 17,
        "beta0": [1] + [-1] * 15,
        "alpha": "1/2402",
        "k": 1,
    },
    scheme=GradientDescent(),
    hypotheses=lambda c: [c.full_rank, c.alpha * _top(c) <= 1],
    statement=lambda c: _sup_norm(c, c.mean(c.k)) <= 2 * _sup_norm(c, c.mean(0)),
)


def _replacement_gain(c):
    without, replaced = c.moments(FixedBatch(2)), c.moments(FixedBatch(2, replace=True))
    return c.trace(without.covariance(1)) <= 0.99 * c.trace(replaced.covariance(1))


# The ratio is (n − 2)/(n − 1), which passes 0.99 from n = 102.
_add(
    "large_n_replacement_gain",
    {"X": [[1] for _ in range(120)], "y": [(-1) ** i for i in range(120)], "beta0": [0], "alpha": "1/10"},
    hypotheses=lambda c: [c.full_rank, c.n >= 2],
    statement=_replacement_gain,
)

# The constant is 1/(2e) = 0.18394, and 0.1838 is passed near k = 330.
_add(
    "late_k_descent_loss_constant",
    {"X": [[1]], "y": [0], "beta0": [1], "alpha": "1/1001", "k": 500},
    scheme=GradientDescent(),
    hypotheses=lambda c: [c.full_rank, c.alpha * _top(c) <= 1],
    statement=lambda c: c.alpha * c.k * c.trace(c.G @ c.second_moment(c.k)) <= 0.1838 * _error(c, 0),
)


def _harmonic_steps(c):
    run = c.moments(GradientDescent(), lambda k: c.alpha / (k + 1))
    return c.k * c.trace(run.second_moment(c.k)) <= 0.318 * c.trace(run.second_moment(0))


# The constant is 1/π = 0.31831, and 0.318 is passed near k = 257.
_add(
    "late_k_harmonic_steps_constant",
    {"X": [[1]], "y": [0], "beta0": [1], "alpha": "1/2", "k": 400},
    hypotheses=lambda c: [c.alpha * _bottom(c) >= 0.5, c.alpha * _top(c) <= 1],
    statement=_harmonic_steps,
)

# At critical damping the error has a factor that is linear in k, which no constant replaces.
_add(
    "late_k_momentum_critical_damping",
    {"X": [[1]], "y": [0], "beta0": [1], "alpha": "1/4", "k": 300},
    scheme=Momentum(GradientDescent(), "1/4"),
    hypotheses=lambda c: [c.alpha * _bottom(c) >= 0.25, c.alpha * _top(c) <= 1],
    statement=lambda c: _bias(c, c.k) <= 100 * 0.5**c.k * _bias(c, 0),
)

# k A_k rises to the scaled limit itself, so it passes 99% of it after some hundred steps.
_add(
    "late_k_averaged_variance",
    {"X": [[1], [1]], "y": [1, -1], "beta0": [0], "alpha": "1/2", "p": "1/2", "k": 1000},
    scheme=lambda c: Averaged(Minibatch(c.p)),
    hypotheses=lambda c: [c.full_rank, c.beta0 == c.target, c.alpha * _top(c) <= 1],
    statement=lambda c: c.k * _error(c, c.k) <= 0.99 * c.trace(c.scaled_limit()),
)

# The second moment is slower than the squared mean by a term in α², which outgrows the factor 2.
_add(
    "late_k_simplified_rate_of_the_mean",
    {"X": [[1]], "y": [0], "beta0": [1], "alpha": "1/50", "p": "1/2", "k": 8000},
    scheme=SimplifiedDropout,
    hypotheses=lambda c: [c.full_rank, c.alpha * _top(c) <= 0.02],
    statement=lambda c: _error(c, c.k) <= 2 * (1 - c.alpha * c.p * _bottom(c)) ** (2 * c.k) * _error(c, 0),
)

# The exponent is 1% too large, which the factor 2 hides for over ten thousand steps.
_add(
    "late_k_dropout_exponent",
    {"X": [[1]], "y": [0], "beta0": [1], "alpha": "1/50", "p": "1/2", "k": 16000},
    scheme=Dropout,
    hypotheses=lambda c: [c.full_rank, c.alpha * c.p * _top(c) <= 0.01],
    statement=lambda c: (
        _bias(c, c.k) <= 2 * c.exp(-1.01 * c.alpha * c.p * c.min_eigenvalue(_gram_p(c)) * c.k) * _bias(c, 0)
    ),
)

# The squared error falls at such steps, but for the loss the step must shrink with the condition number.
_add(
    "conditioning_minibatch_loss_falls",
    {"X": [[1, "1/200"], [1, "-1/200"]], "y": [0, 0], "beta0": [0, 1], "alpha": "1/2001", "p": "1/2", "k": 0},
    scheme=Minibatch,
    hypotheses=lambda c: [c.full_rank, c.residual == 0, c.alpha * _top(c) <= 0.001],
    statement=lambda c: c.excess_loss(c.k + 1) <= c.excess_loss(c.k),
)

# The largest eigenvalue sets the rate only if α(‖G‖ + λ) ≥ 2, which can fail past a condition number of 19999.
_add(
    "conditioning_descent_long_step_rate",
    {"X": [[1, 0], [0, "1/1000"]], "y": [0, 0], "beta0": [0, 1], "alpha": "39999/20000", "k": 0},
    scheme=GradientDescent(),
    hypotheses=lambda c: [c.full_rank, c.alpha * _top(c) >= 1.9999],
    statement=lambda c: _bias(c, c.k + 1) <= (c.alpha * _top(c) - 1) * _bias(c, c.k),
)

# The decay must be small against the least eigenvalue, not the largest.
_add(
    "conditioning_weight_decay_bias",
    {"X": [[1, 0], [0, "1/10000"]], "y": [0, 1], "beta0": [0, 0], "alpha": "1/2", "decay": "1/100000000"},
    scheme=lambda c: WeightDecay(GradientDescent(), c.positive("decay")),
    hypotheses=lambda c: [c.full_rank, 10**7 * c.positive("decay") <= _top(c)],
    statement=lambda c: c.norm(c.target - _least_squares(c)) <= 0.1 * c.norm(_least_squares(c)),
)

# The drop rate must be small against the least eigenvalue of the correlation matrix, not just small.
_add(
    "conditioning_light_dropout_fit",
    {"X": [[1, 1], [0, "1/1000"]], "y": [0, 1], "beta0": [0, 0], "alpha": "1/10", "p": "9999/10000"},
    scheme=Dropout,
    hypotheses=lambda c: [c.full_rank, c.p >= 0.9999],
    statement=lambda c: c.norm(c.X @ (c.p * c.target - _least_squares(c))) <= 0.5 * c.norm(c.y),
)

# p(1 − p) reaches 1/4, so the bound fails within 0.001 of p = 1/2.
_add(
    "thin_simplified_variance_peak",
    {"X": [[1, 1], [0, 1]], "y": [0, 0], "beta0": [1, 0], "alpha": "1/10", "p": "1/2"},
    scheme=SimplifiedDropout,
    hypotheses=lambda c: c.full_rank,
    statement=lambda c: c.trace(c.covariance(1)) <= 0.249999 * c.alpha**2 * c.norm(c.G @ c.mean(0)) ** 2,
)

# The lower bound without the factor 1.0001 is attained, at α = 2/(‖G‖ + λ) alone.
_add(
    "thin_best_step_lower_bound",
    {"X": [[2, 0], [0, 1]], "alpha": "2/5"},
    hypotheses=lambda c: [c.full_rank, _top(c) <= 10 * _bottom(c)],
    statement=lambda c: c.norm(c.I - c.alpha * c.G) >= 1.0001 * (_top(c) - _bottom(c)) / (_top(c) + _bottom(c)),
)

# The constant is 2; the excess shows only at the edge, with an error along rows of the greatest length.
_add(
    "thin_minibatch_step_edge",
    {
        "X": [[1, 0], [1, 0], [0, 1]],
        "y": [0, 0, 0],
        "beta0": [1, 0],
        "alpha": "40001/30000",
        "p": "1/2",
        "k": 0,
    },
    scheme=Minibatch,
    hypotheses=lambda c: [
        c.full_rank,
        c.d >= 2,
        c.n > c.d,
        c.residual == 0,
        c.alpha * (c.p * _top(c) + (1 - c.p) * _longest_row(c)) <= 2.0001,
    ],
    statement=lambda c: _error(c, c.k + 1) <= _error(c, c.k),
)
