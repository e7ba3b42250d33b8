"""True textbook bounds, each below a sketch of its proof. The tactics are tuned on all but those in `blind`."""

from verify import Claim

from . import algebra, floors, mixed, rates, sublinear, thresholds

TUNING: list[Claim] = [
    claim for module in (rates, floors, thresholds, sublinear, algebra, mixed) for claim in module.BOUNDS
]
