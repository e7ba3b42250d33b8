"""The two dropout schemes on a design with orthogonal columns."""

from reports import prose
from verify import Claim, Context
from verify.checker.language.values import Relation, Value


def same_step(c: Context, gram: Value) -> Relation:
    D, beta, moment = c.mask("D", "d"), c.real("beta", "d"), c.real("b", "d")
    return D @ (moment - gram @ D @ beta) == D @ (moment - gram @ beta)


printed = Claim(
    "Both dropouts agree on orthogonal columns",
    id="orthogonal-columns",
    source="Section 3.1",
    latex=r"D(b - \mathbb{X}D\beta) = D(b - \mathbb{X}\beta), \qquad b = X^\top Y",
    assuming=prose(r"$\mathbb{X}$ is diagonal."),
    statement=lambda c: same_step(c, c.diag(c.real("M", "d", "d"))),
)
claim = printed.beside(printed.but("For any design", assuming="", statement=lambda c: same_step(c, c.G)))
