"""The mean of the dropout iterates converges geometrically."""

from reports import prose
from symbolic import Dropout
from verify import Claim, Context
from verify.checker.language.values import Relation, Value
from verify.claims import notation


def rate(c: Context) -> Value:
    return c.norm(c.I - c.alpha * c.p * notation.rescaled_gram(c))


def mean_bound(c: Context) -> Relation:
    return c.norm(c.mean(c.k)) <= rate(c) ** c.k * c.norm(c.mean(0))


def rate_bound(c: Context) -> list[Relation]:
    bound = 1 - c.alpha * c.p * (1 - c.p) * notation.least_diagonal(c)
    return [rate(c) <= bound, bound < 1]


printed = Claim(
    "Dropout's mean converges",
    id="theorem-3.2",
    source="Theorem 3.2",
    latex=(
        r"\|\mu_k\| \le \|I - \alpha p\mathbb{X}_p\|^k \|\mu_0\|",
        r"\|I - \alpha p\mathbb{X}_p\| \le 1 - \alpha p(1-p)\min_i \mathbb{X}_{ii} < 1",
    ),
    assuming=prose(r"Assumption 3.1: $\alpha p \|\mathbb{X}\| < 1$, and $X$ has no zero column."),
    scheme=Dropout,
    noise=True,
    random_start=True,
    hypotheses=lambda c: [notation.no_zero_column(c), c.alpha * c.p * c.norm(c.G) < 1],
    statement=lambda c: [mean_bound(c), *rate_bound(c)],
    derivation="dropout-mean",
    example=notation.EXAMPLE,
)
claim = printed.beside(
    printed.but(
        "The bound on the mean, given y, for any step",
        noise=False,
        hypotheses=notation.no_zero_column,
        statement=mean_bound,
        example=None,
    ),
    printed.but(
        "The bound on the rate, for any step", hypotheses=notation.no_zero_column, statement=rate_bound, example=None
    ),
)
