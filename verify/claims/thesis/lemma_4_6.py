"""A step size at which the linear part of S contracts."""

from reports import prose
from symbolic import Minibatch
from verify import Claim, Context
from verify.checker.language.values import Relation
from verify.claims import notation


def contracts(c: Context) -> list[Relation]:
    A = c.real("A", "d", "d")
    return [
        c.norm(notation.linear_operator(c, c.I)) <= notation.rate(c),
        c.norm(notation.linear_operator(c, A)) <= notation.rate(c) * c.norm(A),
        notation.rate(c) < 1,
    ]


def quadratic_bound(c: Context) -> Relation:
    return c.norm(notation.linear_operator(c, c.I)) <= notation.quadratic(c)


printed = Claim(
    "The linear part of S contracts",
    id="lemma-4.6",
    source="Lemma 4.6",
    latex=r"\|S_{\mathrm{lin}}\|_{\mathrm{op}} \le q < 1",
    assuming=prose(r"$\alpha < 1/(p\|\mathbb{X}\|)$ and $\alpha < \lambda_{\min}(\mathbb{X})/((2-p)\|X\|^4)$."),
    note=prose(r"The operator is applied to any matrix, and to $I$, where a positive map attains its norm."),
    hypotheses=notation.lemma_hypotheses,
    statement=contracts,
)
sharpest = printed.but(
    "Without the factor 2 − p", hypotheses=notation.sharper_hypotheses, source="Lemma 4.6 without 2 − p"
)
claim = printed.beside(
    printed.but("The quadratic bound (17) of its proof", hypotheses=notation.assumptions, statement=quadratic_bound),
    printed.but("Without the second bound on the step", hypotheses=notation.assumptions),
    printed.but(
        "The first bound is never the smaller, so it can be left out",
        hypotheses=notation.full_rank,
        statement=lambda c: notation.lemma_step(c) < notation.assumption_step(c),
    ),
    printed.but(
        "The bound lies below the exact threshold",
        scheme=Minibatch,
        hypotheses=notation.full_rank,
        statement=lambda c: notation.lemma_step(c) < c.threshold(),
    ),
    sharpest,
)
