"""A hint for the prover: a stronger statement, which an induction on k can carry."""

from symbolic import GradientDescent
from verify import Claim

claim = Claim(
    "The error of descent overlaps with its start no more than the start does",
    scheme=GradientDescent,
    hypotheses=lambda c: c.alpha * c.norm(c.G) <= 1,
    statement=lambda c: c.mean(c.k) @ c.mean(0) <= c.norm(c.mean(0)) ** 2,
    invariant=lambda c: c.norm(c.mean(c.k)) ** 2 <= c.norm(c.mean(0)) ** 2,
)
