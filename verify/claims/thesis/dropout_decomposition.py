"""One dropout step, split into a contraction and a term of mean zero."""

from reports import prose
from verify import Claim, Context
from verify.checker.language.values import Relation, Value
from verify.claims import notation


def decomposition(c: Context) -> list[Relation]:
    D, beta, best = c.mask("D", "d"), c.real("beta", "d"), notation.dropout_estimator(c)

    def disturbance(mask: Value) -> Value:
        return c.alpha * mask @ (c.G - c.diag(c.G)) @ (c.p * c.I - mask) @ best

    stepped = beta + c.alpha * D @ c.X.T @ (c.y - c.X @ D @ beta)
    return [
        stepped - best == (c.I - c.alpha * D @ c.G @ D) @ (beta - best) + disturbance(D),
        c.expect(disturbance, "d") == 0,
    ]


claim = Claim(
    "The error of one dropout step",
    id="dropout-decomposition",
    source="Section 3.4",
    latex=(
        r"\tilde\beta_{k+1} - \tilde\beta = (I - \alpha D\mathbb{X}D)(\tilde\beta_k - \tilde\beta)"
        r" + \alpha D\bar{\mathbb{X}}(pI - D)\tilde\beta",
        r"\mathbb{E}[D\bar{\mathbb{X}}(pI - D)\tilde\beta] = 0",
    ),
    assuming=prose("$X$ has no zero column."),
    hypotheses=notation.no_zero_column,
    statement=decomposition,
)
