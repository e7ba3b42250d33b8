"""The threshold is where the spectral radius of S_lin passes one."""

from reports import prose
from symbolic import Minibatch
from verify import Claim, Context
from verify.checker.language.values import Value
from verify.claims import notation


def spectral_radius(c: Context) -> Value:
    """That of the thesis's S_lin, as a matrix that acts on the d^2 entries."""
    contraction = notation.contraction(c)
    rows = c.sum(lambda i: c.kronecker(c.outer(c.X[i], c.X[i]), c.outer(c.X[i], c.X[i])), c.n)
    operator = c.kronecker(contraction, contraction) + c.alpha**2 * c.p * (1 - c.p) * rows
    return c.spectral_radius(c.let("S_lin", operator))


claim = Claim(
    "The threshold is exact",
    id="exact-threshold",
    source="Beside Lemma 4.6",
    latex=r"\rho(S_{\mathrm{lin}}) < 1 \iff \alpha < \alpha^*",
    assuming=prose(r"$\mathbb{X}$ is invertible."),
    scheme=Minibatch,
    hypotheses=lambda c: [c.full_rank, c.alpha != c.threshold()],
    statement=lambda c: (spectral_radius(c) < 1) == (c.alpha < c.threshold()),
)
