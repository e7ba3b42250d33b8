"""Linear rates of convergence."""

from symbolic import (
    Dropout,
    DropoutMinibatch,
    FixedBatch,
    GradientDescent,
    InputDropout,
    Minibatch,
    OnePass,
    SimplifiedDropout,
    SingleColumn,
    SingleRow,
    WeightDecay,
)
from verify import Claim

from .notation import (
    COORDINATE_DESCENT,
    IMPORTANCE_SAMPLING,
    KACZMARZ,
    Extragradient,
    L,
    UnbiasedMinibatch,
    batch,
    longest_row,
    mean_contracts,
    mse,
    mu,
    smoothness,
    start,
)

BOUNDS = [
    # 0 << I - a G << (1 - a mu) I; induct.
    Claim(
        "Gradient descent contracts",
        id="descent-contracts",
        scheme=GradientDescent(),
        hypotheses=lambda c: c.alpha * L(c) <= 1,
        statement=lambda c: mean_contracts(c, 1 - c.alpha * mu(c)),
    ),
    # At this step |I - a G| = (L - mu) / (L + mu).
    Claim(
        "The best constant step",
        id="descent-best-step",
        scheme=GradientDescent(),
        hypotheses=lambda c: [c.full_rank, c.alpha == 2 / (mu(c) + L(c))],
        statement=lambda c: mse(c, c.k) <= ((L(c) - mu(c)) / (L(c) + mu(c))) ** (2 * c.k) * start(c),
    ),
    # G (I - a G)^2 << (1 - a mu)^2 G; induct.
    Claim(
        "The loss of gradient descent falls linearly",
        id="descent-loss-rate",
        scheme=GradientDescent(),
        hypotheses=lambda c: c.alpha * L(c) <= 1,
        statement=lambda c: c.excess_loss(c.k) <= (1 - c.alpha * mu(c)) ** (2 * c.k) * c.excess_loss(0),
    ),
    # f' <= f - |G e|^2 / (2 L), and |G e|^2 >= 2 mu f.
    Claim(
        "One step of size 1/L",
        id="descent-gradient-dominated",
        scheme=GradientDescent(),
        hypotheses=lambda c: [c.full_rank, c.alpha == 1 / L(c)],
        statement=lambda c: c.excess_loss(c.k + 1) <= (1 - mu(c) / L(c)) * c.excess_loss(c.k),
    ),
    # Expand f', and use G^3 << L G^2.
    Claim(
        "The descent lemma",
        id="descent-lemma",
        scheme=GradientDescent(),
        statement=lambda c: (
            c.excess_loss(c.k + 1)
            <= c.excess_loss(c.k) - c.alpha * (1 - c.alpha * L(c) / 2) * c.norm(c.G @ c.mean(c.k)) ** 2
        ),
    ),
    # (I - a G)^2 >> (1 - a L)^2 I; induct.
    Claim(
        "Gradient descent is no faster than its top eigenvalue",
        id="descent-lower-rate",
        scheme=GradientDescent(),
        hypotheses=lambda c: c.alpha * L(c) <= 1,
        statement=lambda c: mse(c, c.k) >= (1 - c.alpha * L(c)) ** (2 * c.k) * start(c),
    ),
    # tr(K A K) <= |K|^2 tr A for K = I - a G; induct.
    Claim(
        "Gradient descent from a random start",
        id="descent-random-start",
        scheme=GradientDescent(),
        random_start=True,
        hypotheses=lambda c: [c.full_rank, c.alpha * L(c) <= 1],
        statement=lambda c: mse(c, c.k) <= (1 - c.alpha * mu(c)) ** (2 * c.k) * mse(c, 0),
    ),
    # The linear rate, and 0 <= 1 - x <= exp(-x).
    Claim(
        "The rate as an exponential",
        id="descent-exponential",
        scheme=GradientDescent(),
        hypotheses=lambda c: c.alpha * L(c) <= 1,
        statement=lambda c: mse(c, c.k) <= c.exp(-2 * c.alpha * mu(c) * c.k) * start(c),
    ),
    # (1 - a mu)^k <= exp(-a mu k) <= eps.
    Claim(
        "Steps for a given accuracy",
        id="descent-complexity",
        scheme=GradientDescent(),
        hypotheses=lambda c: [c.alpha * L(c) <= 1, c.alpha * mu(c) * c.k >= c.log(1 / c.probability("eps"))],
        statement=lambda c: c.norm(c.mean(c.k)) <= c.probability("eps") * c.norm(c.beta0 - c.target),
    ),
    # E H^2 << l G / n, so E (I - a H)^2 << I - a G / n.
    Claim(
        "One uniform row under interpolation",
        id="row-interpolation",
        scheme=SingleRow(),
        hypotheses=lambda c: [c.residual == 0, c.alpha * longest_row(c) <= 1],
        statement=lambda c: mse(c, c.k) <= (1 - c.alpha * mu(c) / c.n) ** c.k * start(c),
    ),
    # Each step is a projection, so E|e'|^2 = |e|^2 - e^T G e / n.
    Claim(
        "Rows of length one",
        id="row-unit-length",
        scheme=SingleRow(),
        hypotheses=lambda c: [c.diag(c.X @ c.X.T) == c.identity("n"), c.residual == 0, c.alpha == 1],
        statement=lambda c: mse(c, c.k) <= (1 - mu(c) / c.n) ** c.k * start(c),
    ),
    # E H = G and E H^2 = tr(G) G.
    Claim(
        "Importance sampling under interpolation",
        id="importance-interpolation",
        scheme=IMPORTANCE_SAMPLING,
        hypotheses=lambda c: [c.full_rank, c.residual == 0, c.alpha * c.trace(c.G) <= 1],
        statement=lambda c: mse(c, c.k) <= (1 - c.alpha * mu(c)) ** c.k * start(c),
    ),
    # H is a projection with mean G / tr G.
    Claim(
        "Relaxed Kaczmarz",
        id="kaczmarz-relaxed",
        scheme=KACZMARZ,
        hypotheses=lambda c: [c.full_rank, c.residual == 0, c.alpha <= 2],
        statement=lambda c: mse(c, c.k) <= (1 - c.alpha * (2 - c.alpha) * mu(c) / c.trace(c.G)) ** c.k * start(c),
    ),
    # E|e'|^2 = |e|^2 - e^T G e / tr G, and G << L I << tr(G) I.
    Claim(
        "Kaczmarz from below",
        id="kaczmarz-lower-rate",
        scheme=KACZMARZ,
        hypotheses=lambda c: [c.full_rank, c.residual == 0, c.alpha == 1],
        statement=lambda c: mse(c, c.k) >= (1 - L(c) / c.trace(c.G)) ** c.k * start(c),
    ),
    # The mean is multiplied by I - G / tr G, which is semidefinite.
    Claim(
        "The mean of Kaczmarz on any system",
        id="kaczmarz-mean",
        scheme=KACZMARZ,
        hypotheses=lambda c: [c.full_rank, c.alpha == 1],
        statement=lambda c: mean_contracts(c, 1 - mu(c) / c.trace(c.G)),
    ),
    # Jensen's inequality, then the rate of the mean square.
    Claim(
        "The expected distance of Kaczmarz",
        id="kaczmarz-expected-norm",
        scheme=KACZMARZ,
        hypotheses=lambda c: [c.full_rank, c.residual == 0, c.alpha == 1],
        statement=lambda c: c.expected_norm(c.k) <= c.sqrt((1 - mu(c) / c.trace(c.G)) ** c.k * start(c)),
    ),
    # E f' = f - |G e|^2 / (2 tr G), and |G e|^2 >= 2 mu f.
    Claim(
        "Randomised coordinate descent",
        id="coordinate-rate",
        scheme=COORDINATE_DESCENT,
        hypotheses=lambda c: [c.full_rank, c.alpha == 1],
        statement=lambda c: c.excess_loss(c.k) <= (1 - mu(c) / c.trace(c.G)) ** c.k * c.excess_loss(0),
    ),
    # E f' <= f - a |G e|^2 / (2 d), since a G_jj <= 1.
    Claim(
        "Uniform coordinate descent",
        id="coordinate-uniform",
        scheme=SingleColumn(),
        hypotheses=lambda c: [c.full_rank, c.alpha * c.norm(c.diag(c.G)) <= 1],
        statement=lambda c: c.excess_loss(c.k) <= (1 - c.alpha * mu(c) / c.d) ** c.k * c.excess_loss(0),
    ),
    # 0 << H << L I, so E H^2 << L E H, and E H = b G / n.
    Claim(
        "A batch of any size under interpolation",
        id="batch-interpolation",
        scheme=lambda c: FixedBatch(batch(c)),
        hypotheses=lambda c: [c.residual == 0, c.alpha * L(c) <= 1],
        statement=lambda c: mse(c, c.k) <= (1 - c.alpha * batch(c) * mu(c) / c.n) ** c.k * start(c),
    ),
    # E H^2 = b (b - 1) G^2 / n^2 + b X^T N X / n.
    Claim(
        "A batch drawn with replacement",
        id="batch-with-replacement",
        scheme=lambda c: FixedBatch(batch(c), replace=True),
        hypotheses=lambda c: [c.residual == 0, c.alpha * ((batch(c) - 1) * L(c) / c.n + longest_row(c)) <= 1],
        statement=lambda c: mse(c, c.k) <= (1 - c.alpha * batch(c) * mu(c) / c.n) ** c.k * start(c),
    ),
    # 0 << a H << 2 I, so every step is nonexpansive.
    Claim(
        "The error of minibatches never grows",
        id="minibatch-monotone",
        scheme=Minibatch,
        hypotheses=lambda c: [c.residual == 0, c.alpha * L(c) <= 2],
        statement=lambda c: mse(c, c.k + 1) <= mse(c, c.k),
    ),
    # The mean is multiplied by 1 - a p.
    Claim(
        "The mean on orthonormal columns",
        id="minibatch-orthonormal",
        scheme=Minibatch,
        hypotheses=lambda c: [c.G == c.I, c.alpha * c.p <= 1],
        statement=lambda c: mean_contracts(c, 1 - c.alpha * c.p),
    ),
    # E D G D << p L I, so E f' <= f - a p |G e|^2 / 2.
    Claim(
        "The loss of simplified dropout",
        id="simplified-dropout-loss",
        scheme=SimplifiedDropout,
        hypotheses=lambda c: [c.full_rank, c.alpha * L(c) <= 1],
        statement=lambda c: c.excess_loss(c.k) <= (1 - c.alpha * c.p * mu(c)) ** c.k * c.excess_loss(0),
    ),
    # E|e'|^2 = |e|^2 - 2 a p e^T G e + a^2 p |G e|^2.
    Claim(
        "The error of simplified dropout",
        id="simplified-dropout-error",
        scheme=SimplifiedDropout,
        hypotheses=lambda c: [c.full_rank, c.alpha * L(c) <= 1],
        statement=lambda c: mse(c, c.k) <= (1 - c.alpha * c.p * mu(c)) ** c.k * start(c),
    ),
    # p G + (1 - p) Diag G lies between mu I and L I.
    Claim(
        "The mean of dropout",
        id="dropout-mean",
        scheme=Dropout,
        hypotheses=lambda c: [c.full_rank, c.alpha * c.p * L(c) <= 1],
        statement=lambda c: mean_contracts(c, 1 - c.alpha * c.p * mu(c)),
    ),
    # E H is q times that of dropout.
    Claim(
        "The mean of dropout on minibatches",
        id="dropout-minibatch-mean",
        scheme=lambda c: DropoutMinibatch(c.p, c.probability("q")),
        hypotheses=lambda c: [c.full_rank, c.alpha * L(c) <= 1],
        statement=lambda c: mean_contracts(c, 1 - c.alpha * c.p * c.probability("q") * mu(c)),
    ),
    # E H = p G + w I.
    Claim(
        "Weight decay on any design",
        id="weight-decay-mean",
        scheme=lambda c: WeightDecay(Minibatch(c.p), c.positive("w")),
        hypotheses=lambda c: c.alpha * (c.p * L(c) + c.positive("w")) <= 1,
        statement=lambda c: mean_contracts(c, 1 - c.alpha * (c.p * mu(c) + c.positive("w"))),
    ),
    # E H = G + (1/p - 1) Diag G lies between mu I / p and L I / p.
    Claim(
        "The mean under input dropout",
        id="input-dropout-mean",
        scheme=lambda c: InputDropout(GradientDescent(), c.p),
        hypotheses=lambda c: [c.full_rank, c.alpha * L(c) <= c.p],
        statement=lambda c: mean_contracts(c, 1 - c.alpha * mu(c) / c.p),
    ),
    # By Isserlis' theorem E H^2 = b ((b + 1) G^2 + tr(G) G) / n^2.
    Claim(
        "Fresh Gaussian batches without label noise",
        id="one-pass-interpolation",
        scheme=lambda c: OnePass(c.integer("b", 1)),
        hypotheses=lambda c: [c.residual == 0, c.alpha * ((c.integer("b", 1) + 1) * L(c) + c.trace(c.G)) <= c.n],
        statement=lambda c: mse(c, c.k) <= (1 - c.alpha * c.integer("b", 1) * mu(c) / c.n) ** c.k * start(c),
    ),
    # 0 <= 1 - x + x^2 <= 1 - x/2 for 0 <= x <= 1/2.
    Claim(
        "The extragradient method",
        id="extragradient-rate",
        scheme=Extragradient(),
        hypotheses=lambda c: [c.full_rank, 2 * c.alpha * L(c) <= 1],
        statement=lambda c: mean_contracts(c, 1 - c.alpha * mu(c) / 2),
    ),
    # These are minibatches with the step a / p.
    Claim(
        "Rescaled minibatches under interpolation",
        id="unbiased-minibatch-rate",
        scheme=UnbiasedMinibatch,
        hypotheses=lambda c: [c.full_rank, c.residual == 0, c.alpha * smoothness(c) <= c.p],
        statement=lambda c: mse(c, c.k) <= (1 - c.alpha * mu(c)) ** c.k * start(c),
    ),
]
