"""Two schemes in one statement. Each run names its own, so the claim has no scheme=."""

from symbolic import FixedBatch
from verify import Claim


def less_noise(c):
    b = c.integer("b", 1, c.n)
    without, with_it = c.moments(FixedBatch(b)), c.moments(FixedBatch(b, replace=True))
    return without.second_moment(c.k) << with_it.second_moment(c.k)


claim = Claim("Batches without replacement never have the larger second moment", statement=less_noise)
