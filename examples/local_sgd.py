"""A rule with an inner loop: two workers take three steps of one row each, and then average."""

from symbolic import FixedBatch, Scheme, Subset
from verify import Claim


class LocalSGD(Scheme):
    def masks(self, n, d):
        return {f"W{worker}{step}": Subset(n, 1) for worker in range(2) for step in range(3)}

    def update(self, state, X, y, alpha, masks):
        ends = []
        for worker in range(2):
            (beta,) = state
            for step in range(3):
                beta = beta + alpha * X.T @ masks[f"W{worker}{step}"] @ (y - X @ beta)
            ends.append(beta)
        return ((ends[0] + ends[1]) / 2,)


def halved(c, rounds):
    return 2 * c.covariance(rounds) == c.moments(FixedBatch(1)).covariance(3 * rounds)


claim = Claim(
    "One round has half the covariance of one worker",
    scheme=LocalSGD(),
    hypotheses=lambda c: [c.full_rank, c.alpha * c.norm(c.G) <= 1],
    statement=lambda c: halved(c, 1),
)
claim = claim.beside(claim.but("So have two rounds", statement=lambda c: halved(c, 2)))
