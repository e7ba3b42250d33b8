"""How many steps of size 1/L shrink the error by a factor epsilon? The count must be rounded up."""

from symbolic import GradientDescent
from verify import Claim


def enough(c, rounded):
    epsilon, L = c.probability("epsilon"), c.norm(c.G)
    steps = rounded(L / c.min_eigenvalue(c.G) * c.log(1 / epsilon))
    run = c.moments(GradientDescent(), alpha=1 / L)
    return c.norm(run.mean(steps)) <= epsilon * c.norm(run.mean(0))


claim = Claim("Rounding up is enough", hypotheses=lambda c: c.full_rank, statement=lambda c: enough(c, c.ceil))
claim = claim.beside(claim.but("Rounding down is enough", statement=lambda c: enough(c, c.floor)))
