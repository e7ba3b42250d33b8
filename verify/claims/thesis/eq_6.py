"""The mean of a matrix between two copies of one mask."""

from verify import Claim, Context
from verify.checker.language.values import Relation
from verify.claims import notation


def masked_mean(c: Context) -> Relation:
    A = c.real("A", "d", "d")
    return c.expect(lambda D: D @ A @ D, "d") == c.p * notation.rescaled(c, A)


claim = Claim(
    "The mean of DAD",
    id="eq-6",
    source="Equation (6)",
    latex=r"\mathbb{E}[DAD] = pA_p, \qquad A_p = pA + (1-p)\,\mathrm{Diag}(A)",
    statement=masked_mean,
    derivation="eq-6",
)
