"""Whether a singular Gram matrix prevents convergence."""

from reports import prose
from symbolic import Minibatch
from verify import Claim, Context
from verify.checker.language.values import Relation
from verify.claims import notation


def converges_on_the_range(c: Context) -> list[Relation]:
    rate = c.norm(c.pseudo_inverse(c.X) @ c.X - c.alpha * c.p * c.G)
    return [c.norm(c.mean(c.k)) <= rate**c.k * c.norm(c.mean(0)), rate < 1]


printed = Claim(
    "A singular design prevents convergence",
    id="singular-design",
    source="Section 4.3",
    latex=r"\alpha^* \le \alpha",
    assuming=prose(r"Assumption 3.1, and $\mathbb{X}$ is singular."),
    note=prose(
        r"Below the threshold $\alpha^*$, the mean and the second moment both converge, so a step there is a witness. "
        r"The remark is right that the error from a fixed $X^+Y$ need not vanish: the limit depends on the start."
    ),
    scheme=Minibatch,
    hypotheses=lambda c: [c.min_eigenvalue(c.G) == 0, notation.no_zero_column(c), c.alpha * c.p * c.norm(c.G) < 1],
    statement=lambda c: c.threshold() <= c.alpha,
)
corrected = printed.but(
    "converges on the range",
    latex=r"\|\mu_k\| \le \|X^+X - \alpha p\mathbb{X}\|^k\|\mu_0\|, \qquad \|X^+X - \alpha p\mathbb{X}\| < 1",
    note=prose(r"No step moves along the kernel, so the target is $X^+Y$ plus the part of $\beta_0$ in the kernel."),
    statement=converges_on_the_range,
)
claim = printed.beside(
    printed.but("The mean map is no contraction", statement=lambda c: notation.rate(c) >= 1), correction=corrected
)
