"""The randomised Kaczmarz method converges geometrically on a consistent system."""

from reports import prose
from symbolic import SingleRow
from verify import Claim, Context
from verify.checker.language.values import Relation
from verify.claims import notation

from . import SECOND_HAND


def error_bound(c: Context) -> Relation:
    run = c.moments(alpha=1, y=c.X @ c.beta_star)
    rate = 1 - c.min_eigenvalue(c.G) / c.trace(c.G)
    return c.trace(run.second_moment(c.k)) <= rate**c.k * notation.squared(c.beta0 - c.beta_star)


claim = Claim(
    "Randomised Kaczmarz converges",
    id="kaczmarz",
    source="Strohmer and Vershynin",
    latex=(
        r"\mathbb{E}\|\beta_k - \beta^*\|^2 \le \left(1 - \frac{\lambda_{\min}(\mathbb{X})}{\mathrm{Tr}(\mathbb{X})}"
        r"\right)^k \|\beta_0 - \beta^*\|^2"
    ),
    assuming=prose(
        r"$X$ has full column rank and $y = X\beta^*$. Each step projects onto the equation of one row $x_i$, drawn "
        r"with probability $\|x_i\|^2/\mathrm{Tr}(\mathbb{X})$."
    ),
    note=(
        "T. Strohmer and R. Vershynin, A Randomized Kaczmarz Algorithm with Exponential Convergence, Journal of "
        "Fourier Analysis and Applications 15(2):262–278, 2009. Only the abstract and the opening of the preprint "
        "were read in the original; they ask for a consistent, overdetermined system of full rank. "
        f"The bound {SECOND_HAND}"
    ),
    scheme=SingleRow("norm", "norm"),
    hypotheses=notation.full_rank,
    statement=error_bound,
    example={**notation.EXAMPLE, "k": 12},
)
