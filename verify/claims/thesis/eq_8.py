"""The minimiser of the averaged dropout loss."""

from reports import prose
from verify import Claim, Context
from verify.checker.language.values import Relation
from verify.claims import notation

from .eq_7 import averaged_loss, formula


def completed_square(c: Context) -> Relation:
    beta, best = c.real("beta", "d"), notation.dropout_estimator(c)
    gap = beta - best
    squares = c.p**2 * notation.squared(c.X @ gap) + c.p * (1 - c.p) * gap @ c.diag(c.G) @ gap
    return averaged_loss(c, beta) - averaged_loss(c, best) == squares


printed = Claim(
    "The minimiser of that loss",
    id="eq-8",
    source="Equation (8)",
    latex=r"\tilde\beta = \arg\min_\beta \mathbb{E}\|Y - XD\beta\|^2 = \mathbb{X}_p^{-1} X^\top Y",
    assuming=prose("$X$ has no zero column."),
    note=prose(
        r"It is checked as an identity: with $\delta = \beta - \tilde\beta$, the loss at $\beta$ exceeds the loss at "
        r"$\tilde\beta$ by $p^2\|X\delta\|^2 + p(1-p)\,\delta^\top \mathrm{Diag}(\mathbb{X})\delta$, which is positive "
        r"unless $\delta = 0$."
    ),
    hypotheses=notation.no_zero_column,
    statement=completed_square,
    derivation="eq-8",
)
claim = printed.beside(
    printed.but(
        "It also minimises the right side of (7) as printed",
        statement=lambda c: formula(c, notation.dropout_estimator(c)) <= formula(c, c.real("beta", "d")),
    )
)
