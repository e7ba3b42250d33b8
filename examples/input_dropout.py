"""torch.nn.Dropout on the inputs is ridge regression with the penalty Diag(G), and shrinks only in that norm."""

from symbolic import GradientDescent, InputDropout
from verify import Claim


def shrinks(c, weights):
    least_squares = c.inverse(c.G) @ c.X.T @ c.y
    return c.target @ weights @ c.target <= least_squares @ weights @ least_squares


ridge = Claim(
    "Input dropout is ridge regression",
    scheme=lambda c: InputDropout(GradientDescent(), c.p),
    hypotheses=lambda c: c.full_rank,
    statement=lambda c: (c.G + (1 / c.p - 1) * c.diag(c.G)) @ c.target == c.X.T @ c.y,
)
claim = ridge.beside(
    ridge.but("It shortens the coefficients", statement=lambda c: shrinks(c, c.I)),
    ridge.but("It shortens them in the norm of Diag(G)", statement=lambda c: shrinks(c, c.diag(c.G))),
)
