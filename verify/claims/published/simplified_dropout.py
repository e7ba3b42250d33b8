"""The second moment of dropout on the gradient, which has no constant term."""

from reports import prose
from symbolic import SimplifiedDropout
from verify import Claim, Context
from verify.checker.language.values import Relation
from verify.claims import notation

from . import FROM_CLARA


def recursion(c: Context) -> Relation:
    A, contraction = c.second_moment(c.k), notation.contraction(c)
    noise = c.alpha**2 * c.p * (1 - c.p) * c.diag(c.G @ A @ c.G)
    return c.second_moment(c.k + 1) == contraction @ A @ contraction + noise


published = Claim(
    "Simplified dropout has no noise floor",
    id="simplified-dropout",
    source="Clara et al., Theorem 10",
    latex=(
        r"A_{k+1} = (I - \alpha p\mathbb{X})A_k(I - \alpha p\mathbb{X})"
        r" + \alpha^2p(1-p)\,\mathrm{Diag}(\mathbb{X}A_k\mathbb{X})"
    ),
    assuming=prose(r"$\mathbb{X}$ is invertible."),
    note=(
        "The abstract says that this scheme converges to least squares; the variation checks that, under a step "
        f"condition that follows from the recursion. {FROM_CLARA}"
    ),
    scheme=SimplifiedDropout,
    noise=True,
    random_start=True,
    hypotheses=notation.full_rank,
    statement=recursion,
)
claim = published.beside(
    published.but(
        "‖Aₖ‖ ≤ qᵏ‖A₀‖ for α ≤ λmin(XᵀX)/‖X‖⁴",
        hypotheses=lambda c: [c.full_rank, c.alpha * c.norm(c.G) ** 2 <= c.min_eigenvalue(c.G)],
        statement=lambda c: c.norm(c.second_moment(c.k)) <= notation.rate(c) ** c.k * c.norm(c.second_moment(0)),
        example=notation.EXAMPLE,
    )
)
