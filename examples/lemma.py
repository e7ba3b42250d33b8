"""A hint for the prover: a bound that no induction carries, but that follows from a lemma."""

from symbolic import Minibatch
from verify import Claim


def bound(c):
    return (1 - c.alpha * c.p * c.min_eigenvalue(c.G)) ** c.k * c.trace(c.second_moment(0))


lemma = Claim(
    "On data that can be fitted exactly, the squared error falls geometrically",
    scheme=Minibatch,
    hypotheses=lambda c: [c.full_rank, c.residual == 0, c.alpha * c.norm(c.G) <= 1],
    statement=lambda c: c.trace(c.second_moment(c.k)) <= bound(c),
)
claim = lemma.but(
    "So does the variance",
    statement=lambda c: c.trace(c.covariance(c.k)) <= bound(c),
    using=[lemma],
)
