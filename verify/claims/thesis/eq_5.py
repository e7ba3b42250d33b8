"""The squared residual under one dropout mask."""

from verify import Claim, Context
from verify.checker.language.values import Relation
from verify.claims import notation


def expansion(c: Context) -> Relation:
    D, beta = c.mask("D", "d"), c.real("beta", "d")
    return notation.squared(c.y - c.X @ D @ beta) == c.y @ c.y - 2 * c.y @ c.X @ D @ beta + beta @ D @ c.G @ D @ beta


claim = Claim(
    "The loss under one dropout mask",
    id="eq-5",
    source="Equation (5)",
    latex=r"\|Y - XD\beta\|^2 = \|Y\|^2 - 2Y^\top XD\beta + \beta^\top D\mathbb{X}D\beta",
    statement=expansion,
)
