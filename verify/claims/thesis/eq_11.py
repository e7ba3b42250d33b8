"""The error of one minibatch step."""

from reports import prose
from verify import Claim, Context
from verify.checker.language.values import Relation, Value
from verify.claims import notation


def error_after_step(c: Context, D: Value) -> Value:
    beta = c.real("beta", "d")
    return beta + c.alpha * c.X.T @ D @ (c.y - c.X @ beta) - notation.least_squares(c)


def decomposition(c: Context) -> Relation:
    D, beta, best = c.mask("D", "n"), c.real("beta", "d"), notation.least_squares(c)
    contracted = (c.I - c.alpha * c.X.T @ D @ c.X) @ (beta - best)
    return error_after_step(c, D) == contracted + c.alpha * c.X.T @ D @ (c.y - c.X @ best)


claim = Claim(
    "The error of one minibatch step",
    id="eq-11",
    source="Equation (11)",
    latex=r"e_{k+1} = (I - \alpha X^\top DX)\,e_k + \alpha X^\top Dr",
    assuming=prose(r"$\mathbb{X}$ is invertible."),
    hypotheses=notation.full_rank,
    statement=decomposition,
)
