"""The mean of one minibatch step, given the iterate."""

from reports import prose
from verify import Claim, Context
from verify.checker.language.values import Relation
from verify.claims import notation

from .eq_11 import error_after_step


def conditional_mean(c: Context) -> Relation:
    error = c.real("beta", "d") - notation.least_squares(c)
    return c.expect(lambda D: error_after_step(c, D), "n") == notation.contraction(c) @ error


claim = Claim(
    "The mean of that step",
    id="eq-12",
    source="Equation (12)",
    latex=r"\mathbb{E}[e_{k+1} \mid \bar\beta, \bar\beta_k] = (I - \alpha p\mathbb{X})\,e_k",
    assuming=prose(r"$\mathbb{X}$ is invertible."),
    hypotheses=notation.full_rank,
    statement=conditional_mean,
    derivation="eq-12",
)
