"""The second moment after one step, term by term."""

from reports import prose
from symbolic import Minibatch
from verify import Claim, Context
from verify.checker.language.values import Relation
from verify.claims import notation


def recursion(c: Context, cross_sign: int) -> Relation:
    cross = c.X @ c.cross_moment(c.k)
    stepped = notation.affine_operator(c, c.second_moment(c.k)) + cross_sign * notation.row_noise(c, cross + cross.T)
    return c.second_moment(c.k + 1) == stepped


printed = Claim(
    "One step of the second moment, over the noise",
    id="eq-14",
    source="Equation (14)",
    latex=(
        r"A_{k+1} = (I - \alpha p\mathbb{X})A_k(I - \alpha p\mathbb{X}) + \alpha^2p(1-p)\,X^\top\mathrm{Diag}"
        r"(XA_kX^\top + XB_k + B_k^\top X^\top + \mathbb{E}[rr^\top])\,X"
    ),
    assuming=notation.STANDING,
    note=prose("Its cross terms have the signs of Lemma 4.4 as printed. They matter only where $B_k$ is not zero."),
    scheme=Minibatch,
    noise=True,
    random_start=True,
    hypotheses=notation.assumptions,
    statement=lambda c: recursion(c, +1),
)
claim = printed.beside(
    printed.but("Given y", noise=False),
    printed.but("Given y, with minus signs on the cross terms", noise=False, statement=lambda c: recursion(c, -1)),
)
