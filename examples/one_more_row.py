"""One more row makes the Gram matrix larger. Its root and its logarithm follow, but its square need not."""

from verify import Claim


def larger(c):
    Z = c.stack(c.X, c.real("x", "d"))
    return c.let("H", Z.T @ Z)


root = Claim("The root grows", statement=lambda c: c.sqrt(c.G) << c.sqrt(larger(c)))
logarithm = Claim(
    "The logarithm grows", hypotheses=lambda c: c.full_rank, statement=lambda c: c.log(c.G) << c.log(larger(c))
)
square = Claim("The square grows", statement=lambda c: c.G**2 << larger(c) ** 2)
claim = root.beside(logarithm, square)
