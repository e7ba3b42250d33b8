"""Thresholds of the step size from both sides, and the map that takes one second moment to the next."""

from symbolic import (
    Dropout,
    FixedBatch,
    GradientDescent,
    Minibatch,
    Momentum,
    OnePass,
    SimplifiedDropout,
    SingleRow,
    WeightDecay,
)
from verify import Claim

from .notation import COORDINATE_DESCENT, KACZMARZ, L, batch, longest_row, mu, smoothness

BOUNDS = [
    # |I - a G| < 1 below it, and the top eigenvector does not shrink at it.
    Claim(
        "The threshold of gradient descent",
        id="descent-threshold",
        scheme=GradientDescent(),
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.threshold() == 2 / L(c),
    ),
    # Test with v v^T for the top eigenvector v of G.
    Claim(
        "The mean must converge too",
        id="minibatch-threshold-above",
        scheme=Minibatch,
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.threshold() <= 2 / (c.p * L(c)),
    ),
    # E H^2 << l E H.
    Claim(
        "A safe step for one uniform row",
        id="row-threshold-below",
        scheme=SingleRow(),
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.threshold() >= 2 / longest_row(c),
    ),
    # Test with I: a stable step has a tr E H^2 < 2 tr E H.
    Claim(
        "An unsafe step for one uniform row",
        id="row-threshold-above",
        scheme=SingleRow(),
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.threshold() * c.trace(c.X.T @ c.diag(c.X @ c.X.T) @ c.X) <= 2 * c.trace(c.G),
    ),
    # H^2 = H, so I serves for both sides.
    Claim(
        "The threshold of Kaczmarz is 2",
        id="kaczmarz-threshold",
        scheme=KACZMARZ,
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.threshold() == 2,
    ),
    # E f' = f - a (2 - a) |G e|^2 / (2 tr G).
    Claim(
        "Coordinate descent may be over-relaxed",
        id="coordinate-threshold",
        scheme=COORDINATE_DESCENT,
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.threshold() >= 2,
    ),
    # E H^2 = (2 G^2 + tr(G) G) / n^2, and I serves for both sides.
    Claim(
        "The threshold of one pass, from both sides",
        id="one-pass-threshold",
        scheme=OnePass(1),
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: [
            c.threshold() >= 2 * c.n / (c.trace(c.G) + 2 * L(c)),
            c.threshold() <= 2 * c.n / c.trace(c.G),
        ],
    ),
    # E H^2 << L E H.
    Claim(
        "A batch is as stable as the full sum",
        id="batch-threshold",
        scheme=lambda c: FixedBatch(batch(c)),
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.threshold() >= 2 / L(c),
    ),
    # H = D G D lies between 0 and L I, so E H^2 << L E H.
    Claim(
        "Dropout is as stable as gradient descent",
        id="dropout-threshold",
        scheme=Dropout,
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.threshold() >= 2 / L(c),
    ),
    # The loss falls, as E D G D = p (p G + (1 - p) Diag G).
    Claim(
        "A safe step for simplified dropout",
        id="simplified-dropout-threshold",
        scheme=SimplifiedDropout,
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.threshold() >= 2 / (c.p * L(c) + (1 - c.p) * c.norm(c.diag(c.G))),
    ),
    # w I << H << (L + w) I on every design.
    Claim(
        "A safe step with weight decay",
        id="weight-decay-threshold",
        scheme=lambda c: WeightDecay(Minibatch(c.p), c.positive("w")),
        statement=lambda c: c.threshold() >= 2 / (L(c) + c.positive("w")),
    ),
    # z^2 - (1 + m - a x) z + m has its roots in the unit disc for 0 < a x < 2 (1 + m).
    Claim(
        "A safe step for the heavy ball",
        id="heavy-ball-threshold",
        scheme=lambda c: Momentum(GradientDescent(), c.probability("m")),
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.threshold() >= 2 * (1 + c.probability("m")) / L(c),
    ),
    # 0 << E (I - a H)^2 << I - a p G.
    Claim(
        "The step of the second moment contracts",
        id="operator-norm",
        scheme=Minibatch,
        hypotheses=lambda c: c.alpha * smoothness(c) <= 1,
        statement=lambda c: c.norm(c.operator(c.I)) <= 1 - c.alpha * c.p * mu(c),
    ),
    # Their difference is a^2 p (1 - p) X^T N X.
    Claim(
        "The step of the second moment exceeds that of the mean",
        id="operator-above-mean",
        scheme=Minibatch,
        statement=lambda c: (c.I - c.alpha * c.p * c.G) @ (c.I - c.alpha * c.p * c.G) << c.operator(c.I),
    ),
    # It is a mean of congruences.
    Claim(
        "The step of the second moment keeps the order",
        id="operator-is-positive",
        scheme=Dropout,
        statement=lambda c: 0 * c.I << c.operator(c.real("B", "d", "d") @ c.real("B", "d", "d").T),
    ),
]
