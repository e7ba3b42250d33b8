"""The recursion for the second moment, in the proof of Theorem 4.5."""

from reports import prose
from symbolic import Minibatch
from verify import Claim, Context
from verify.checker.language.values import Relation, Value
from verify.claims import notation


def expected_covariance(c: Context) -> Relation:
    following, contraction = c.second_moment(c.k + 1), notation.contraction(c)
    cross = c.X @ c.cross_moment(c.k)
    # By the law of total covariance, this is the mean of the covariance of a step, given the iterate.
    truth = following - contraction @ c.second_moment(c.k) @ contraction
    remainder = notation.row_noise(c, cross + cross.T)
    return truth == notation.affine_operator(c, following) - contraction @ following @ contraction + remainder


def recursion(c: Context, residual_moment: Value) -> Relation:
    stepped = notation.linear_operator(c, c.second_moment(c.k))
    stepped += notation.row_noise(c, residual_moment - 2 * c.X @ c.cross_moment(c.k))
    return c.second_moment(c.k + 1) == stepped


printed = Claim(
    "The recursion for the second moment",
    id="recursion-a",
    source="Proof of 4.5",
    latex=(
        r"\mathbb{E}[\mathrm{Cov}(e_{k+1} \mid \bar\beta_k, \bar\beta)] = S(A_{k+1})"
        r" - (I - \alpha p\mathbb{X})A_{k+1}(I - \alpha p\mathbb{X}) + \rho_{k+1}",
        r"\rho_{k+1} = 2\alpha^2p(1-p)\,X^\top\mathrm{Diag}(XB_k)\,X",
    ),
    assuming=notation.STANDING,
    scheme=Minibatch,
    noise=True,
    random_start=True,
    hypotheses=notation.from_step_one(notation.assumptions),
    statement=expected_covariance,
    derivation="recursion-a",
)
corrected = printed.but(
    "index k, and a sign",
    latex=r"A_{k+1} = S(A_k) - 2\alpha^2p(1-p)\,X^\top\mathrm{Diag}(XB_k)\,X",
    note=prose(
        "$S$ acts on $A_k$, the moment before the step, and the remainder takes the sign of Lemma 4.4, corrected."
    ),
    hypotheses=notation.assumptions,
    statement=lambda c: recursion(c, notation.residual_projection(c)),
)
claim = printed.beside(
    corrected.but("Corrected, given y", noise=False),
    corrected.but(
        "Corrected, given y, with the residual's own outer product for I − P",
        noise=False,
        statement=lambda c: recursion(c, notation.residual_moment(c)),
    ),
    correction=corrected,
)
