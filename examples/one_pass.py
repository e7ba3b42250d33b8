"""SGD on fresh Gaussian rows with covariance H = G / n, and labels whose noise has the variance |r|^2 / n."""

from symbolic import OnePass
from verify import Claim


def noise_floor(c):
    H, variance = c.G / c.n, c.norm(c.residual) ** 2 / c.n
    return c.trace(H @ c.limit()) <= c.alpha * variance * c.trace(H)


claim = Claim(
    "The noise floor of one pass is at most proportional to the step",
    scheme=OnePass(1),
    hypotheses=lambda c: [c.full_rank, 3 * c.alpha * c.trace(c.G) <= c.n],
    statement=noise_floor,
)
