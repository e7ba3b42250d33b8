"""The bound behind rates under a source condition e_0 = G^s v: it holds whatever the least eigenvalue is."""

from verify import Claim


def smoothed(c):
    s = c.probability("s")
    return c.norm(c.G**s @ (c.I - c.alpha * c.G) ** c.k) <= (s / (c.exp(1) * c.alpha * c.k)) ** s


claim = Claim(
    "Descent damps G^s like 1/k^s",
    hypotheses=lambda c: [c.k >= 1, c.alpha * c.norm(c.G) <= 1],
    statement=smoothed,
)
