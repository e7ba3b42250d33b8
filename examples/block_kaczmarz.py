"""A rule that is no polynomial in its mask: each step projects on the solutions of the rows that it draws."""

from symbolic import Minibatch, PseudoInverse
from verify import Claim


class BlockKaczmarz(Minibatch):
    def update(self, state, X, y, alpha, masks):
        (beta,), W = state, masks["W"]
        return (beta + alpha * PseudoInverse(W @ X) @ W @ (y - X @ beta),)


def contracts(c):
    run = c.moments(BlockKaczmarz(c.p), alpha=1, y=c.X @ c.beta_star)
    rate = 1 - c.p * c.min_eigenvalue(c.G) / c.norm(c.G)
    return c.trace(run.second_moment(c.k + 1)) <= rate * c.trace(run.second_moment(c.k))


claim = Claim(
    "Block Kaczmarz contracts on a consistent system",
    hypotheses=lambda c: [c.full_rank, c.n <= 6],
    statement=contracts,
)
