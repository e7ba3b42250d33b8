"""Gradient descent against gradient flow, whose error at time t is exp(-tG) e_0."""

from symbolic import GradientDescent
from verify import Claim

claim = Claim(
    "With a small step, descent is never behind the flow",
    scheme=GradientDescent,
    hypotheses=lambda c: c.alpha * c.norm(c.G) <= 1,
    statement=lambda c: c.norm(c.mean(c.k)) <= c.norm(c.exp(-c.k * c.alpha * c.G) @ c.mean(0)),
)
claim = claim.beside(claim.but("The same for every stable step", hypotheses=lambda c: c.alpha * c.norm(c.G) < 2))
