"""Whether minibatches speed the mean up."""

from reports import prose
from symbolic import Dropout, DropoutMinibatch, GradientDescent, Minibatch
from verify import Claim, Context
from verify.checker.language.context import SchemeArgument
from verify.checker.language.values import Relation

READING = (
    "The remark is about dropout combined with minibatches. Section 4 treats minibatches as a form of dropout, so the "
    "combination is read as that scheme, against gradient descent; the variation takes both masks."
)


def no_slower(c: Context, masked: SchemeArgument, unmasked: SchemeArgument) -> Relation:
    return c.norm(c.moments(masked).mean(c.k)) <= c.norm(c.moments(unmasked).mean(c.k))


printed = Claim(
    "Minibatches speed up convergence",
    id="minibatches-faster",
    source="Section 6",
    latex=r"\|\mu_k\| \le \|\mu_k^{\mathrm{descent}}\|",
    assuming=prose(r"$\mathbb{X}$ is invertible and $\alpha\|\mathbb{X}\| < 1$."),
    note=f"{READING} It is read per step, at the same step size; a minibatch step does cost less than a full one.",
    scheme=Minibatch,
    hypotheses=lambda c: [c.full_rank, c.alpha * c.norm(c.G) < 1],
    statement=lambda c: no_slower(c, c.scheme, GradientDescent()),
)
corrected = printed.but(
    "descent at step αp",
    latex=(),
    note=prose(r"The mean moves exactly as gradient descent does with the step $\alpha p$."),
    statement=lambda c: c.mean(c.k) == c.moments(GradientDescent(), c.alpha * c.p).mean(c.k),
)
claim = printed.beside(
    printed.but(
        "Dropout with minibatches, against dropout alone",
        statement=lambda c: no_slower(c, DropoutMinibatch(c.p, c.probability("p_rows")), Dropout(c.p)),
    ),
    correction=corrected,
)
