"""The mean of the minibatch iterates converges geometrically."""

from symbolic import Minibatch
from verify import Claim, Context
from verify.checker.language.values import Value
from verify.claims import notation


def bound(c: Context) -> Value:
    return notation.rate(c) ** (c.k + 1) * c.norm(c.mean(0))


printed = Claim(
    "The minibatch mean converges",
    id="theorem-4.3",
    source="Theorem 4.3",
    latex=r"\|\mu_{k+1}\| \le q^{k+1}\|\mu_0\|, \qquad k = 0, 1, 2, \dots",
    assuming=notation.STANDING,
    scheme=Minibatch,
    noise=True,
    random_start=True,
    hypotheses=notation.assumptions,
    statement=lambda c: c.norm(c.mean(c.k + 1)) <= bound(c),
    derivation="recursion-mean",
    example=notation.EXAMPLE,
)
given_y = printed.but("Given y, for any step and any design", noise=False, hypotheses=lambda c: [], example=None)
claim = printed.beside(
    given_y,
    printed.but(
        "With equality when d = 1",
        hypotheses=lambda c: [c.d == 1, *notation.assumptions(c)],
        statement=lambda c: c.norm(c.mean(c.k + 1)) == bound(c),
        example=None,
    ),
)
