"""A hint for the prover: a stronger statement, which an induction on k can carry."""

from symbolic import GradientDescent
from verify import Claim


def no_longer_than_the_start(c, vector):
    return vector @ vector <= c.mean(0) @ c.mean(0)


claim = Claim(
    "The gradient of descent falls like 1/k, also on a singular design",
    scheme=GradientDescent,
    hypotheses=lambda c: c.alpha * c.norm(c.G) <= 1,
    statement=lambda c: no_longer_than_the_start(c, c.alpha * c.k * c.G @ c.mean(c.k)),
    invariant=lambda c: no_longer_than_the_start(c, c.mean(c.k) + c.alpha * c.k * c.G @ c.mean(c.k)),
)
