"""Theorem 4.7 without its factor k."""

from symbolic import Minibatch
from verify import Claim, Context
from verify.checker.language.values import Value
from verify.claims import notation


def distance(c: Context, k: Value | int) -> Value:
    return c.norm(c.second_moment(k) - c.fixed_point())


offered = Claim(
    "The limit is reached without the factor k",
    id="sharper-limit",
    source="Beside Theorem 4.7",
    latex=r"\|A_k - A_\infty\| \le q^k\|A_0 - A_\infty\|",
    assuming="Those of Lemma 4.6.",
    scheme=Minibatch,
    noise=True,
    random_start=True,
    hypotheses=notation.lemma_hypotheses,
    statement=lambda c: distance(c, c.k) <= notation.rate(c) ** c.k * distance(c, 0),
    example=notation.EXAMPLE,
)
claim = offered.beside(offered.but("Given y", noise=False, random_start=False, example=None, correction=offered))
