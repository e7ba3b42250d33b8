"""Whether minibatches lower the variance."""

from reports import prose
from symbolic import Dropout, DropoutMinibatch, GradientDescent, Minibatch, Scheme
from verify import Claim, Context
from verify.checker.language.context import SchemeArgument
from verify.checker.language.values import Relation

from .minibatches_faster import READING


def no_more_variance(c: Context, masked: SchemeArgument, unmasked: SchemeArgument) -> Relation:
    return c.trace(c.moments(masked).limit()) <= c.trace(c.moments(unmasked).limit())


def both_stable(c: Context, masked: SchemeArgument, unmasked: SchemeArgument) -> list[Relation]:
    return [c.full_rank, c.alpha < c.threshold(masked), c.alpha < c.threshold(unmasked)]


def with_dropout(c: Context) -> tuple[Scheme, Scheme]:
    return DropoutMinibatch(c.p, c.probability("p_rows")), Dropout(c.p)


printed = Claim(
    "Minibatches reduce the variance",
    id="minibatches-variance",
    source="Section 6",
    latex=r"\mathrm{Tr}(A_\infty) \le \mathrm{Tr}(A_\infty^{\mathrm{descent}})",
    assuming=prose(r"$\mathbb{X}$ is invertible, and both limits exist."),
    note=READING,
    scheme=Minibatch,
    noise=True,
    hypotheses=lambda c: both_stable(c, c.scheme, GradientDescent()),
    statement=lambda c: no_more_variance(c, c.scheme, GradientDescent()),
)
corrected = printed.but(
    "they add variance",
    latex=r"A_k^{\mathrm{descent}} \preceq A_k",
    note=prose(r"The comparison is reversed, at every step, against descent with the same mean: the step $\alpha p$."),
    statement=lambda c: c.moments(GradientDescent(), c.alpha * c.p).second_moment(c.k) << c.second_moment(c.k),
)
claim = printed.beside(
    printed.but(
        "Dropout with minibatches, against dropout alone",
        hypotheses=lambda c: both_stable(c, *with_dropout(c)),
        statement=lambda c: no_more_variance(c, *with_dropout(c)),
    ),
    correction=corrected,
)
