"""A step size at which the second moment of dropout converges."""

from reports import prose
from symbolic import Dropout
from verify import Claim, Context
from verify.checker.language.values import Relation
from verify.claims import notation
from verify.claims.thesis import theorem_3_2

from . import FROM_CLARA


def small_step(c: Context) -> list[Relation]:
    bound = c.min_eigenvalue(notation.rescaled_gram(c)) / (3 * c.norm(c.G) ** 2)
    return [notation.no_zero_column(c), c.alpha * c.p * c.norm(c.G) < 1, c.alpha < bound]


published = Claim(
    "Dropout's second moment converges",
    id="dropout-limit",
    source="Clara et al., Theorem 5",
    latex=r"A_k \to A_\infty = (\mathrm{id} - S_{\mathrm{lin}})^{-1}S_0",
    assuming=prose(
        r"$X$ has no zero column, $\alpha p\|\mathbb{X}\| < 1$ and "
        r"$\alpha < \lambda_{\min}(\mathbb{X}_p)/(3\|\mathbb{X}\|^2)$."
    ),
    note=(
        prose(
            r"Here $S$ is the operator of dropout. It converges from every start exactly when $\alpha < \alpha^*$, so "
            "that is checked; the paper's bound on the distance from the limit is not. "
        ),
        FROM_CLARA,
    ),
    scheme=Dropout,
    noise=True,
    hypotheses=small_step,
    statement=lambda c: c.alpha < c.threshold(),
)
claim = published.beside(
    published.but(
        "The linear part of S contracts at least as fast as the mean",
        statement=lambda c: c.norm(c.operator(c.I)) <= theorem_3_2.rate(c),
    )
)
