"""Claims that tempt a checker to a wrong verdict, through the prover and the search together."""

import pytest

from symbolic import Bernoulli, Dropout, GradientDescent, Minibatch, Scheme
from verify import Claim, check


class Damped(Dropout):
    """It inherits an __eq__ that sees p alone."""

    def __init__(self, p, damping):
        super().__init__(p)
        self.damping = damping

    def update(self, state, X, y, alpha, masks):
        return super().update(state, X, y, alpha / self.damping, masks)


class Seventh(Scheme):
    def masks(self, n, d):
        return {"W": Bernoulli(n, 1 / 7)}

    def update(self, state, X, y, alpha, masks):
        return (state[0] + alpha * X.T @ masks["W"] @ (y - X @ state[0]),)


def damped(c, damping):
    return c.moments(Damped(c.p, damping)).mean(1)


def square_of_a_sum(c):
    m, v = c.integer("m", 1, 5), c.real("v", "m")
    return c.sum(v) ** 2 <= m * (v @ v)


def cayley_hamilton_for_two_columns(c):
    return c.G**3 - c.trace(c.G) * c.G**2 + (c.trace(c.G) ** 2 - c.trace(c.G**2)) / 2 * c.G == 0


def thirds(c):
    return [c.d == 1, c.full_rank, 3 * c.alpha * c.norm(c.G) == 2, c.k >= 80]


def claim(statement, hypotheses=lambda c: [], **fields):
    return Claim("A trap", statement=statement, hypotheses=hypotheses, **fields)


TRUE = {
    "a setting that == ignores": claim(
        lambda c: [damped(c, t) == c.moments(Dropout, c.alpha / t).mean(1) for t in (1, 3)]
    ),
    "a rounded difference": claim(lambda c: (1 - 0.9999) * c.p >= c.p / 10000),
    "a rounded zero": claim(lambda c: (0.1 + 0.2 - 0.3) * c.p <= 0),
    "a float inside a rule": claim(lambda c: c.mean(1) == (c.I - c.alpha / 7 * c.G) @ c.mean(0), scheme=Seventh()),
    "a size and an integer of one name": claim(square_of_a_sum),
}
FALSE = {
    "a setting that == ignores": claim(lambda c: damped(c, 1) == damped(c, 3)),
    "true at small sizes": claim(cayley_hamilton_for_two_columns, lambda c: c.n >= 12),
    "true at full rank": claim(lambda c: c.target == c.beta_star, lambda c: c.n >= 15, scheme=Minibatch, noise=True),
    "many rows": claim(lambda c: c.diag(c.G) == c.G, lambda c: c.n >= 25),
    "tall": claim(lambda c: c.trace(c.G) <= 4 * c.norm(c.G), lambda c: c.n >= 3 * c.d),
    "one number of rows": claim(lambda c: c.trace(c.G) <= c.norm(c.G), lambda c: c.n == 13),
    "a mean below rounding": claim(lambda c: c.mean(c.k) == 0, thirds, scheme=GradientDescent()),
    "a whole exponent typed as a float": claim(lambda c: c.real("x") ** 5.0 >= 0),
    "a whole exponent that is a power": claim(lambda c: (c.p - 1) ** (c.k**3) > 0),
    "one tie": claim(lambda c: c.alpha + 49 / c.alpha > 14),
}


@pytest.mark.parametrize("name", TRUE)
def test_a_true_claim_is_not_refuted(name):
    assert check(TRUE[name], 100).verdict != "refuted"


@pytest.mark.parametrize("name", FALSE)
def test_a_false_claim_is_refuted(name):
    assert check(FALSE[name]).verdict == "refuted"
