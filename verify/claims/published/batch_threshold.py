"""The exact mean-square threshold of batches of a fixed size."""

from reports import prose
from symbolic import FixedBatch
from verify import Claim, Context
from verify.checker.language.values import Relation, Value

from . import SECOND_HAND


def mean_gradient_threshold(c: Context, size: Value) -> Value:
    return size * c.threshold(FixedBatch(size))


def greatest_eigenvalue(c: Context, single_row_weight: Value) -> Value:
    H = c.let("H", c.G / c.n)
    single_rows = c.sum(lambda i: c.kronecker(c.outer(c.X[i], c.X[i]), c.outer(c.X[i], c.X[i])), c.n) / c.n
    C = c.let("C", (c.kronecker(H, c.I) + c.kronecker(c.I, H)) / 2)
    D = c.let("D", (1 - single_row_weight) * c.kronecker(H, H) + single_row_weight * single_rows)
    # Both factors are positive semidefinite, so the spectral radius is the greatest eigenvalue.
    return c.spectral_radius(c.pseudo_inverse(C) @ D)


def is_exact(c: Context) -> Relation:
    size = c.integer("B", 1, c.n)
    weight = c.let("w", (c.n - size) / (size * (c.n - 1)))
    return mean_gradient_threshold(c, size) * greatest_eigenvalue(c, weight) == 2


def grows_with_the_batch(c: Context) -> Relation:
    size = c.integer("B", 1, c.n - 1)
    return mean_gradient_threshold(c, size) <= mean_gradient_threshold(c, size + 1)


published = Claim(
    "The threshold of fixed batches",
    id="batch-threshold",
    source="Mulayoff and Michaeli",
    latex=(
        r"B\alpha^* = \frac{2}{\lambda_{\max}(C^+D)}, \qquad w = \frac{n-B}{B(n-1)}",
        r"C = \frac{1}{2}(H \otimes I + I \otimes H), \qquad"
        r" D = (1-w)\,H \otimes H + \frac{w}{n}\sum_{i=1}^n H_i \otimes H_i",
    ),
    assuming=prose(
        r"Each batch is $B$ of the $n \ge 2$ rows, drawn afresh without replacement, and $X$ is not zero. "
        r"$H_i = x_ix_i^\top$ for row $x_i$, and $H$ is their mean. $B\alpha$ is the step along the mean gradient."
    ),
    note=(
        "R. Mulayoff and T. Michaeli, Exact Mean Square Linear Stability Analysis for SGD, Conference on Learning "
        "Theory, PMLR 247:3915–3969, 2024. The paper treats the linearised dynamics near a minimum, of which least "
        "squares is a case. Only the abstract was read in the original: it says that the threshold has a closed form "
        f"and never falls as the batch grows. The formula {SECOND_HAND}"
    ),
    hypotheses=lambda c: [c.n >= 2, c.trace(c.G) > 0],
    statement=is_exact,
)
claim = published.beside(published.but("A larger batch never lowers it", statement=grows_with_the_batch))
