"""No step above 2 / tr H is stable with one row per step."""

from reports import prose
from symbolic import SingleRow
from verify import Claim, Context
from verify.checker.language.values import Value
from verify.claims import notation

from . import SECOND_HAND


def bound(c: Context) -> Value:
    return 2 / c.trace(c.G / c.n)


published = Claim(
    "The largest step with single rows",
    id="single-row-step",
    source="Défossez and Bach",
    latex=r"\alpha^* \le \frac{2}{\mathrm{Tr}(H)}, \qquad H = \mathbb{X}/n",
    assuming=prose("Each step takes one row, uniformly and afresh, and $H$ is invertible."),
    note=(
        "A. Défossez and F. Bach, Averaged Least-Mean-Squares: Bias-Variance Trade-offs and Optimal Sampling "
        "Distributions, Artificial Intelligence and Statistics, PMLR 38:205–213, 2015. Only the abstract and the "
        "opening of the preprint were read in the original; they name the strongly convex case. "
        f"The bound {SECOND_HAND}"
    ),
    scheme=SingleRow(),
    hypotheses=notation.full_rank,
    statement=lambda c: c.threshold() <= bound(c),
)
claim = published.beside(
    published.but(
        "It is attained if rows are drawn by squared norm and reweighted to the mean gradient",
        scheme=SingleRow("norm", "unbiased"),
        statement=lambda c: c.n * c.threshold() == bound(c),
    )
)
