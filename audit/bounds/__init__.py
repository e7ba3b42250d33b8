"""True textbook bounds, each below a sketch of its proof. The prover's tactics are tuned on them."""

from verify import Claim

from . import algebra, floors, rates, sublinear, thresholds

TUNING: list[Claim] = [*rates.BOUNDS, *floors.BOUNDS, *thresholds.BOUNDS, *sublinear.BOUNDS, *algebra.BOUNDS]
