"""The minibatch loss, averaged over the mask, and its minimiser."""

from reports import prose
from verify import Claim, Context
from verify.checker.language.values import Relation
from verify.claims import notation


def averaged(c: Context) -> list[Relation]:
    beta, best = c.real("beta", "d"), notation.least_squares(c)
    loss = c.expect(lambda D: notation.squared(D @ (c.y - c.X @ beta)), "n")
    return [
        loss == c.p * notation.squared(c.y - c.X @ beta),
        loss == c.p * notation.squared(c.y - c.X @ best) + c.p * notation.squared(c.X @ (beta - best)),
    ]


claim = Claim(
    "The averaged minibatch loss",
    id="minibatch-loss",
    source="Section 4.2",
    latex=r"\mathbb{E}\|D(Y - X\beta)\|^2 = p\|Y - X\beta\|^2 = p\|Y - X\bar\beta\|^2 + p\|X(\beta - \bar\beta)\|^2",
    assuming=prose(r"$\mathbb{X}$ is invertible."),
    note=prose(r"The last form shows that least squares, $\bar\beta = \mathbb{X}^{-1}X^\top Y$, is the minimiser."),
    hypotheses=notation.full_rank,
    statement=averaged,
    derivation="minibatch-loss",
)
