"""Errors that show only at a large size, a late step, bad conditioning or in a thin region.

The search was tuned on them.
Each function states a true claim at its default argument. `FAR` pairs it with an argument that makes it false.
"""

import numpy as np

from symbolic import (
    Averaged,
    Dropout,
    DropoutMinibatch,
    FixedBatch,
    GradientDescent,
    InputDropout,
    Minibatch,
    Momentum,
    OnePass,
    ShuffledEpochs,
    SimplifiedDropout,
    SingleColumn,
    SingleRow,
    WeightDecay,
)
from verify import Claim
from verify.claims import notation
from verify.claims.notation import rate, squared


def claim(statement, hypotheses=lambda c: c.full_rank, **fields):
    return Claim("A statement", statement=statement, hypotheses=hypotheses, **fields)


def least(c):
    return c.min_eigenvalue(c.G)


def longest_row(c):
    return c.norm(c.diag(c.X @ c.X.T))


def gradient_noise(c):
    return c.residual @ c.diag(c.X @ c.X.T) @ c.residual


def start(c):
    return squared(c.beta0 - c.target)


def capped(c, value, cap):
    return value if cap is None else c.min(value, cap)


def effective_rank(cap=None):
    return claim(lambda c: c.trace(c.G) <= capped(c, c.d, cap) * c.norm(c.G), lambda c: [])


def kaczmarz(cap=None):
    def statement(c):
        total = capped(c, c.trace(c.G) / c.norm(c.G), cap) * c.norm(c.G)
        return c.trace(c.second_moment(c.k)) <= (1 - least(c) / total) ** c.k * start(c)

    return claim(statement, lambda c: [c.full_rank, c.residual == 0, c.alpha == 1], scheme=SingleRow("norm", "norm"))


def parallel_columns(cap=None):
    def statement(c):
        return c.threshold() * (1 + c.p * capped(c, c.d - 1, cap)) * c.norm(c.diag(c.G)) >= 2

    return claim(statement, scheme=SimplifiedDropout)


def trace_of_the_limit(cap=None):
    def statement(c):
        return c.trace(c.limit()) <= capped(c, c.d, cap) * c.norm(c.limit())

    return claim(statement, lambda c: [c.full_rank, c.alpha * c.norm(c.G) <= 1], scheme=Minibatch, noise=True)


def one_pass_step(cap=None):
    def statement(c):
        return c.threshold() * c.norm(c.G) * (2 + capped(c, c.trace(c.G) / c.norm(c.G), cap)) >= 2 * c.n

    return claim(statement, scheme=OnePass(1))


def weak_norm(cap=None):
    """The i-th largest eigenvalue is at most the weak norm over i, and these sum to at most 1 + log d."""

    def statement(c):
        weak = c.max(lambda i: (c.d - i) * c.eigenvalues(c.G)[i], c.d)
        return c.trace(c.G) <= capped(c, 1 + c.log(c.d), cap) * weak

    return claim(statement, lambda c: [])


def hardy(constant=4):
    def statement(c):
        x = c.real("x", "m")
        return c.sum(lambda i: (c.sum(lambda j: x[j], i + 1) / (i + 1)) ** 2, "m") <= constant * squared(x)

    return claim(statement, lambda c: [])


def hilbert(constant=3.15):
    def statement(c):
        x = c.real("x", "m")
        return c.sum(lambda i: c.sum(lambda j: x[i] * x[j] / (i + j + 1), "m"), "m") <= constant * squared(x)

    return claim(statement, lambda c: [])


def dropout_step(cap=None):
    """|DGD| <= d max G_jj, so no step below twice its inverse expands the error."""

    def statement(c):
        return c.threshold() * capped(c, c.d, cap) * c.norm(c.diag(c.G)) >= 2

    return claim(statement, scheme=Dropout)


def signs(cap=None):
    """A matrix is at most sqrt(d) times its largest entry in the least singular value, with equality for Hadamard's."""

    def statement(c):
        return least(c) <= capped(c, c.n, cap) * c.max(lambda i: c.max(lambda j: c.X[i, j] ** 2, c.d), c.n)

    return claim(statement, lambda c: c.n == c.d)


def coordinate_descent(cap=None):
    def statement(c):
        share = least(c) / (capped(c, c.trace(c.G) / c.norm(c.G), cap) * c.norm(c.G))
        return c.excess_loss(c.k) <= (1 - share) ** c.k * c.excess_loss(0)

    return claim(statement, lambda c: [c.full_rank, c.alpha == 1, c.k >= 20], scheme=SingleColumn("norm", "norm"))


def averaged_variance(cap=None):
    """Over the noise the floor of the averaged loss has one share for each direction."""

    def statement(c):
        return c.trace(c.G @ c.scaled_limit()) <= capped(c, c.d, cap) * c.norm(
            c.sqrt(c.G) @ c.scaled_limit() @ c.sqrt(c.G)
        )

    hypotheses = lambda c: [c.full_rank, c.alpha * longest_row(c) <= 1]  # noqa: E731
    return claim(statement, hypotheses, scheme=Averaged(SingleRow()))


def one_long_row(cap=None):
    def statement(c):
        return c.threshold() * capped(c, c.n * longest_row(c) / c.trace(c.G), cap) * c.trace(c.G) >= 2 * c.n

    return claim(statement, scheme=FixedBatch(1))


def finite_population(cap=None):
    """The variance of one step from the target, for a batch that is drawn without replacement."""

    def statement(c):
        b = c.integer("b", 2, c.n)
        run = c.moments(FixedBatch(b), beta0=c.target)
        share = capped(c, (c.n - b) / (c.n - 1), cap)
        return c.trace(run.second_moment(1)) <= c.alpha**2 * b * share * gradient_noise(c) / c.n

    return claim(statement)


def sums_of_residuals(cap=None):
    return claim(lambda c: c.sum(lambda i: abs(c.residual[i]), c.n) <= capped(c, c.sqrt(c.n), cap) * c.norm(c.residual))


def reshuffling(cap=None):
    def statement(c):
        return c.trace(c.limit()) <= capped(c, c.n, cap) * c.alpha**2 * longest_row(c) * gradient_noise(c) / least(c)

    return claim(statement, lambda c: [c.full_rank, 2 * c.alpha * longest_row(c) * c.n <= 1], scheme=ShuffledEpochs(1))


def remainder(constant=2):
    """The constant of Theorem 4.5, given y. It cannot be below 3 sqrt(3) / 8 = 0.6495, which needs many rows."""

    def statement(c):
        rest = c.second_moment(c.k + 1) - notation.affine_operator(c, c.second_moment(c.k))
        scale = c.alpha**2 * c.p * c.norm(c.X) ** 3 * c.norm(c.cross_moment(0))
        return c.norm(rest) <= constant * scale * rate(c) ** c.k

    return claim(statement, notation.assumptions, scheme=Minibatch)


def sublinear_descent(constant=0.36788):
    """The largest 4 k x (1 - x)^(2k) / 2 rises with k to 1 / e = 0.3678794."""
    return claim(
        lambda c: 4 * c.alpha * c.k * c.excess_loss(c.k) <= constant * start(c),
        lambda c: c.alpha * c.norm(c.G) <= 1,
        scheme=GradientDescent(),
    )


def critical_damping(cap=None):
    """At critical damping the error is (1 + k (1 - m)) m^k, for the root m of the momentum."""

    def statement(c):
        m = c.probability("m")
        run = c.moments(Momentum(GradientDescent(), m**2), (1 - m) ** 2 / c.norm(c.G))
        return c.norm(run.mean(c.k)) <= capped(c, 1 + c.k, cap) * m**c.k * c.norm(run.mean(0))

    return claim(statement, lambda c: [c.full_rank, c.d == 1])


def average_settles(constant=1):
    """From the target, (k + 1) times the variance of the average rises to its limit."""

    def statement(c):
        run = c.moments(beta0=c.target)
        return (c.k + 1) * c.trace(run.second_moment(c.k)) <= constant * c.trace(run.scaled_limit())

    hypotheses = lambda c: [c.full_rank, c.d == 1, c.alpha * c.norm(c.G) <= 1]  # noqa: E731
    return claim(statement, hypotheses, scheme=lambda c: Averaged(Minibatch(c.p)))


def harmonic_steps(speed=1):
    """With steps speed / (mu (k + k0)), the slowest direction decays like k^-speed."""

    def statement(c):
        first = 2 * c.norm(c.G) / least(c)
        run = c.moments(GradientDescent(), lambda k: speed / (least(c) * (k + first)))
        return c.norm(run.mean(c.k)) <= 2 * first / (c.k + first) * c.norm(run.mean(0))

    return claim(statement)


def approach_to_the_limit(speed=1):
    def statement(c):
        now, first = (c.norm(c.second_moment(k) - c.fixed_point()) for k in (c.k, 0))
        return now <= 10**30 * rate(c) ** (speed * c.k) * first

    return claim(statement, notation.lemma_hypotheses, scheme=Minibatch, noise=True)


def slightly_faster(speed=1):
    def statement(c):
        return c.norm(c.mean(c.k)) <= 1000 * rate(c) ** (speed * c.k) * c.norm(c.mean(0))

    hypotheses = lambda c: [c.full_rank, 100 * c.alpha * c.norm(c.G) <= 1]  # noqa: E731
    return claim(statement, hypotheses, scheme=Minibatch)


def dropout_fit(exponent=0.5):
    def statement(c):
        return c.p * c.norm(c.target) <= 3 * (c.norm(c.G) / least(c)) ** exponent * c.norm(c.pseudo_inverse(c.X) @ c.y)

    return claim(statement, scheme=Dropout)


def steps_to_halve(cap=None):
    def hypotheses(c):
        return [c.full_rank, c.alpha * c.norm(c.G) == 1, c.k >= capped(c, c.norm(c.G) / least(c), cap)]

    return claim(lambda c: 2 * c.norm(c.mean(c.k)) <= c.norm(c.mean(0)), hypotheses, scheme=GradientDescent())


def ridge_bias(cap=None):
    def statement(c):
        fit, condition = c.pseudo_inverse(c.X) @ c.y, capped(c, c.norm(c.G) / least(c), cap)
        return c.norm(c.target - fit) <= c.positive("decay") * condition / c.norm(c.G) * c.norm(fit)

    return claim(statement, scheme=lambda c: WeightDecay(Minibatch(1), c.positive("decay")))


def noise_floor(cap=None):
    def statement(c):
        condition = capped(c, c.norm(c.G) / least(c), cap)
        return c.trace(c.limit()) <= 2 * c.alpha * gradient_noise(c) * condition / c.norm(c.G)

    return claim(statement, lambda c: [c.full_rank, 2 * c.alpha * longest_row(c) <= 1], scheme=SingleRow())


def collinear_columns(cap=None):
    """Unit columns do not bound the fit."""

    def statement(c):
        return squared(c.target) <= capped(c, 1 / least(c), cap) * squared(c.y)

    return claim(statement, lambda c: [c.full_rank, c.diag(c.G) == c.I])


def transient_of_columns(cap=None):
    """The loss never grows, so the error grows by at most the condition number."""

    def statement(c):
        return c.trace(c.second_moment(c.k)) <= capped(c, c.norm(c.G) / least(c), cap) * start(c)

    return claim(statement, lambda c: [c.full_rank, c.alpha == 1], scheme=SingleColumn("uniform", "norm"))


def input_noise(cap=None):
    """The fit of input dropout is a ridge estimate, with the penalty (1/p - 1) Diag(G)."""

    def statement(c):
        ratio = c.norm(c.diag(c.G)) / c.min_eigenvalue(c.diag(c.G))
        return squared(c.target) <= capped(c, ratio, cap) * squared(c.pseudo_inverse(c.X) @ c.y)

    return claim(statement, scheme=lambda c: InputDropout(FixedBatch(1), c.p))


def dip(c, value, centre, width):
    return 1 - c.max(0, 1 - ((value - centre) / width) ** 2) / 20


def window_of_p(has_dip=False):
    def statement(c):
        allowance = 1 + (c.p - 0.613) ** 2 if not has_dip else 1 + (c.p - 0.613) ** 2 - c.array("1e-7")
        return c.norm(c.mean(c.k)) <= allowance * rate(c) ** c.k * c.norm(c.mean(0))

    return claim(statement, notation.from_step_one(notation.assumptions), scheme=Minibatch)


def window_of_conditioning(has_dip=False):
    def statement(c):
        factor = dip(c, c.norm(c.G) / least(c), 3.7, 0.05) if has_dip else 1
        return c.norm(c.mean(c.k)) <= factor * rate(c) ** c.k * c.norm(c.mean(0))

    return claim(statement, notation.from_step_one(notation.assumptions), scheme=Minibatch)


def window_of_two(has_dip=False):
    def statement(c):
        q = c.probability("q")
        factor = 1 + 1000 * ((c.p - 0.37) ** 2 + (q - c.p**2) ** 2) - (0.001 if has_dip else 0)
        return factor * c.threshold(DropoutMinibatch(c.p, q)) * c.norm(c.G) >= 2

    return claim(statement)


def near_the_threshold(cap=None):
    def statement(c):
        room = 2 / (2 - c.alpha * (c.p * c.norm(c.G) + (1 - c.p) * longest_row(c)))
        return 2 * c.trace(c.G @ c.limit()) <= capped(c, room, cap) * c.alpha * (1 - c.p) * gradient_noise(c)

    return claim(statement, lambda c: [c.full_rank, c.alpha < notation.row_step(c)], scheme=Minibatch)


def shapiro(terms=12):
    def statement(c):
        x = [c.positive(f"x{i}") for i in range(terms)]
        return 2 * sum(x[i - 2] / (x[i - 1] + x[i]) for i in range(terms)) >= terms

    return claim(statement, lambda c: [])


def graph_with_a_clique(size=50, clique=6):
    """Return a graph in which the only clique of this size is the planted one."""
    rng = np.random.default_rng(8)
    edges = np.triu(rng.random((size, size)) < 0.2, 1)
    edges = edges | edges.T
    edges[:clique, :clique] = True
    return (edges & ~np.eye(size, dtype=bool)).astype(int)


def clique_number(largest=6):
    """Motzkin and Straus: on the simplex, x^T A x is at most 1 - 1/w for the size w of the largest clique.

    For w = 5 the planted clique breaks that by 4%. L-BFGS reaches it from one start in a hundred.
    """

    def statement(c):
        x = c.positive("x", 50)
        return largest * (x @ c.array(graph_with_a_clique()) @ x) <= (largest - 1) * c.sum(x) ** 2

    return claim(statement, lambda c: [])


FAR = {
    "d > 50: effective rank": (effective_rank, 50),
    "d > 30: Kaczmarz": (kaczmarz, 30),
    "d > 25: parallel columns": (parallel_columns, 25),
    "d > 20: trace of the limit": (trace_of_the_limit, 20),
    "d > 40: one pass": (one_pass_step, 40),
    "d > 30: power-law spectrum": (weak_norm, 4),
    "d > 20: dropout": (dropout_step, 20),
    "d > 20: Hadamard": (signs, 20),
    "d > 12: coordinate descent": (coordinate_descent, 12),
    "d > 9: averaging": (averaged_variance, 9),
    "n > 50: Hardy": (hardy, 2.5),
    "n > 50: Hilbert": (hilbert, 2.1),
    "n > 600: one long row": (one_long_row, 600),
    "n > 300: finite population": (finite_population, 0.997),
    "n > 900: sums of residuals": (sums_of_residuals, 30),
    "n > 50: reshuffling": (reshuffling, 1.2),
    "n > 20: the remainder": (remainder, 0.64),
    "k > 10^4: sublinear descent": (sublinear_descent, 0.367875),
    "k > 10^6: critical damping": (critical_damping, 10**6),
    "k > 10^5: the average settles": (average_settles, 0.99999),
    "k > 200: harmonic steps": (harmonic_steps, 0.85),
    "late k: approach to the limit": (approach_to_the_limit, 1.9),
    "k > 10^7: slightly faster": (slightly_faster, 1.00001),
    "conditioning: dropout's fit": (dropout_fit, 0.4),
    "conditioning: steps to halve": (steps_to_halve, 10**7),
    "conditioning: ridge bias": (ridge_bias, 10**10),
    "conditioning: noise floor": (noise_floor, 10**6),
    "conditioning: collinear columns": (collinear_columns, 10**10),
    "conditioning: transient of columns": (transient_of_columns, 10**6),
    "conditioning: input dropout": (input_noise, 10**7),
    "thin: a window of p": (window_of_p, True),
    "thin: a window of conditioning": (window_of_conditioning, True),
    "thin: two probabilities": (window_of_two, True),
    "thin: near the threshold": (near_the_threshold, 10**6),
    "thin: Shapiro, 14 terms": (shapiro, 14),
    "thin: Shapiro, 25 terms": (shapiro, 25),
    "thin: a clique among 50": (clique_number, 5),
}
