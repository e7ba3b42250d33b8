"""Ten errors of different kinds, each with a witness. They were written without sight of an earlier search.

Each function states a true claim at its default arguments. `UNSEEN` gives the true claim, the wrong one and a witness.
"""

from symbolic import (
    Averaged,
    Dropout,
    FixedBatch,
    GradientDescent,
    Minibatch,
    Momentum,
    SimplifiedDropout,
    WeightDecay,
)
from verify import Claim


def largest_diagonal(c, A):
    return c.max(*(A[i, i] for i in range(A.shape[0])))


def ridge_norm(constant=0.5):
    """A singular value s contributes s / (s^2 + decay), which is at most 1 / (2 sqrt(decay))."""
    return Claim(
        "Weight decay bounds the fit",
        scheme=lambda c: WeightDecay(GradientDescent(), c.positive("decay")),
        statement=lambda c: c.norm(c.target) <= constant * c.norm(c.y) / c.sqrt(c.positive("decay")),
    )


def column_threshold(others=lambda c: c.d - 1):
    """The expected loss falls for alpha < 2 / |G_p|, and Gershgorin's theorem bounds that norm."""
    return Claim(
        "A safe step for simplified dropout",
        scheme=SimplifiedDropout,
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.threshold() * (1 + c.p * others(c)) * largest_diagonal(c, c.G) >= 2,
    )


def first_variance(exponent=1):
    """The trace is alpha^2 p (1 - p) times the sum of |x_i|^2 (y_i - x_i beta_0)^2."""

    def statement(c):
        spread = c.alpha**2 * c.norm(c.G) * c.norm(c.y - c.X @ c.beta0) ** 2
        return c.trace(c.covariance(1)) <= 2 * c.p * (1 - c.p) ** exponent * spread

    return Claim("The variance of the first step", scheme=Minibatch, statement=statement)


def sublinear_mean(constant=5.43):
    """The maximum of k x (1 - x)^(2k) over 0 < x < 1 rises with k to 1 / (2e), and 2e = 5.4366."""

    def step(c):
        return c.alpha * c.integer("b", 1, c.n) / c.n

    return Claim(
        "The loss of the mean falls like 1/k",
        scheme=lambda c: FixedBatch(c.integer("b", 1, c.n)),
        hypotheses=lambda c: [c.full_rank, step(c) * c.norm(c.G) <= 1],
        statement=lambda c: constant * step(c) * c.k * c.norm(c.X @ c.mean(c.k)) ** 2 <= c.norm(c.mean(0)) ** 2,
    )


def dropout_fit(exponent=0.5):
    """In the norm of Diag(G), the fit of dropout is at most 1/p times that of least squares."""

    def statement(c):
        condition = c.norm(c.G) / c.min_eigenvalue(c.G)
        return c.p * c.norm(c.target) <= 3 * condition**exponent * c.norm(c.inverse(c.G) @ c.X.T @ c.y)

    return Claim("The size of dropout's fit", scheme=Dropout, hypotheses=lambda c: c.full_rank, statement=statement)


def single_row_threshold(longest=lambda c: largest_diagonal(c, c.X @ c.X.T)):
    """No step expands the error while alpha |x_i|^2 <= 2 for every row."""
    return Claim(
        "A safe step for single rows",
        scheme=FixedBatch(1),
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.threshold() * longest(c) >= 2,
    )


def averaged_bias(shift=1):
    """The mean of k + 1 iterates is a geometric sum divided by k + 1."""
    return Claim(
        "The bias of the average",
        scheme=lambda c: Averaged(Minibatch(c.p)),
        hypotheses=lambda c: [c.full_rank, c.alpha * c.p * c.norm(c.G) <= 1],
        statement=lambda c: (
            c.alpha * c.p * c.min_eigenvalue(c.G) * (c.k + shift) * c.norm(c.mean(c.k)) <= c.norm(c.mean(0))
        ),
    )


def nesterov_threshold(constant=2):
    """The second moment diverges no later than the mean, whose threshold is the right side."""

    def statement(c):
        m = c.probability("m")
        return c.threshold() * c.p * c.norm(c.G) <= 2 * (1 + m) / (1 + constant * m)

    return Claim(
        "The threshold with Nesterov's momentum",
        scheme=lambda c: Momentum(Minibatch(c.p), c.probability("m"), nesterov=True),
        hypotheses=lambda c: c.full_rank,
        statement=statement,
    )


def falling_loss(further=lambda c: [c.alpha * c.norm(c.G) ** 2 <= c.min_eigenvalue(c.G)]):
    """The noise adds at most alpha^2 p |G|^2 |Ge|^2 / lambda, and the drift removes 2 alpha p |Ge|^2."""
    return Claim(
        "The loss never grows on data that can be fitted",
        scheme=Minibatch,
        hypotheses=lambda c: [c.full_rank, c.residual == 0, c.alpha * c.norm(c.G) <= 0.1, *further(c)],
        statement=lambda c: c.excess_loss(c.k + 1) <= c.excess_loss(c.k),
    )


def noise_floor(leverage=lambda c: largest_diagonal(c, c.X @ c.inverse(c.G) @ c.X.T)):
    """GA + AG is at least alpha (1 - p) X^T Diag(I - P) X, and solving for A keeps the order."""
    return Claim(
        "The noise floor in every direction",
        scheme=Minibatch,
        noise=True,
        hypotheses=lambda c: [c.full_rank, c.alpha * c.norm(c.G) <= 1],
        statement=lambda c: c.alpha * (1 - c.p) * (1 - leverage(c)) / 2 * c.I << c.limit(),
    )


def planted(true, change, **witness):
    return true(), true(change), witness


ONE = {"X": [[1]], "y": [0], "beta0": [1]}
UNSEEN = {
    "constant off by 2%": planted(ridge_norm, 0.49, X=[[1]], y=[1], beta0=[0], alpha="1/2", decay=1),
    "only for d >= 3": planted(
        column_threshold, lambda c: c.sqrt(c.d - 1), X=[[10, 9, 9], [9, 10, 9], [9, 9, 10]], p="1/2"
    ),
    "only for p > 0.999": planted(first_variance, 1.1, **ONE, alpha=1, p="1999/2000"),
    "only for k > 100": planted(sublinear_mean, 5.45, **ONE, b=1, alpha="1/301", k=150),
    "only if ill-conditioned": planted(
        dropout_fit, 0.25, X=[[1, "1/1000"], [0, "1/1000"]], y=[1, 0], beta0=[0, 0], alpha="1/2", p="1/2"
    ),
    "only for one long row in six": planted(
        single_row_threshold, lambda c: 5 * c.trace(c.G) / c.n, X=[[10], [1], [1], [1], [1], [1]]
    ),
    "index off by one": planted(averaged_bias, 2, **ONE, alpha=2, p="1/2", k=1),
    "coefficient off by 5%": planted(nesterov_threshold, 2.1, X=[[1]], p="999/1000", m="1/2"),
    "dropped hypothesis": planted(
        falling_loss, lambda c: [], X=[[1, "1/100"], [1, "-1/100"]], y=[0, 0], beta0=[0, 1], alpha="1/20", p="1/2", k=0
    ),
    "only for high leverage": planted(
        noise_floor, lambda c: 3 * c.d / c.n, X=[[10], [1], [1], [1]], beta_star=[0], beta0=[0], alpha="1/1000", p="1/2"
    ),
}
