"""The covariance of a masked difference of two vectors."""

from verify import Claim, Context
from verify.checker.language.values import Relation


def covariance_formula(c: Context, cross_sign: int) -> Relation:
    A, u, v = c.real("A", "d", "n"), c.real("u", "n"), c.real("v", "n")
    mean = c.expect(lambda D: A @ D @ (v - u), "n")
    covariance = c.expect(lambda D: c.outer(A @ D @ (v - u), A @ D @ (v - u)), "n") - c.outer(mean, mean)
    terms = c.outer(u, u) + cross_sign * (c.outer(u, v) + c.outer(v, u)) + c.outer(v, v)
    return covariance == c.p * (1 - c.p) * A @ c.diag(terms) @ A.T


LATEX = r"\mathrm{Cov}(-ADu + ADv) = p(1-p)\,A\,\mathrm{Diag}(uu^\top %s uv^\top %s vu^\top + vv^\top)\,A^\top"

printed = Claim(
    "The covariance of a masked vector",
    id="lemma-4.4",
    source="Lemma 4.4",
    latex=LATEX % ("+", "+"),
    statement=lambda c: covariance_formula(c, +1),
    derivation="lemma-4.4",
)
corrected = printed.but(
    "minus signs",
    latex=LATEX % ("-", "-"),
    note="The cross terms keep the minus signs that they have in the thesis's proof until its last line.",
    statement=lambda c: covariance_formula(c, -1),
)
claim = printed.beside(correction=corrected)
