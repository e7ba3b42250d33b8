"""The dropout loss, averaged over the mask."""

from reports import prose
from verify import Claim, Context
from verify.checker.language.values import Value
from verify.claims import notation


def averaged_loss(c: Context, beta: Value) -> Value:
    return c.expect(lambda D: notation.squared(c.y - c.X @ D @ beta), "d")


def formula(c: Context, beta: Value, power: int = 1) -> Value:
    """The right side of (7), whose quadratic term has p to this power."""
    quadratic = c.p**power * c.G + c.p * (1 - c.p) * c.diag(c.G)
    return c.y @ c.y - 2 * c.p * c.y @ c.X @ beta + beta @ quadratic @ beta


LATEX = (
    r"\mathbb{E}\|Y - XD\beta\|^2 = \|Y\|^2 - 2pY^\top X\beta + %s\beta^\top \mathbb{X}\beta"
    r" + p(1-p)\beta^\top \mathrm{Diag}(\mathbb{X})\beta"
)

printed = Claim(
    "The averaged dropout loss",
    id="eq-7",
    source="Equation (7)",
    latex=LATEX % "p",
    hypotheses=notation.no_zero_column,
    statement=lambda c: averaged_loss(c, c.real("beta", "d")) == formula(c, c.real("beta", "d")),
    derivation="eq-7",
)
corrected = printed.but(
    "p² for p",
    latex=LATEX % "p^2",
    note=prose(r"The term in $\mathbb{X}$ takes $p^2$, since each entry off the diagonal needs two kept columns."),
    statement=lambda c: averaged_loss(c, c.real("beta", "d")) == formula(c, c.real("beta", "d"), power=2),
)
claim = printed.beside(correction=corrected)
