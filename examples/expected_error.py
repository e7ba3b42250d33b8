"""The mean of the error is not the size of the error."""

from symbolic import Minibatch
from verify import Claim


def rate_of_the_mean(c):
    return c.norm(c.I - c.alpha * c.p * c.G) ** c.k * c.norm(c.mean(0))


claim = Claim(
    "On data that can be fitted exactly, the expected error falls at the rate of the mean",
    scheme=Minibatch,
    hypotheses=lambda c: [c.full_rank, c.residual == 0, c.alpha * c.norm(c.G) <= 1],
    statement=lambda c: c.expected_norm(c.k) <= rate_of_the_mean(c),
)
correction = claim.but(
    "Its square falls at that rate",
    statement=lambda c: c.expected_norm(c.k) ** 2 <= rate_of_the_mean(c) * c.norm(c.mean(0)),
)
claim = claim.beside(correction=correction)
