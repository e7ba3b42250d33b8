"""The second moment follows the affine operator, up to a remainder that decays."""

from reports import prose
from symbolic import Minibatch
from verify import Claim, Context
from verify.checker.language.values import Relation, Value
from verify.claims import notation


def remainder_bound(c: Context, lag: int, factor: Value | int = 1) -> Relation:
    """(15), in which S acts on the second moment `lag` steps before k + 1."""
    remainder = c.second_moment(c.k + 1) - notation.affine_operator(c, c.second_moment(c.k + 1 - lag))
    scale = 2 * c.alpha**2 * c.p * factor * c.norm(c.X) ** 3 * c.norm(c.cross_moment(0))
    return c.norm(remainder) <= scale * notation.rate(c) ** c.k


LATEX = r"\|A_{k+1} - S(A_{%s})\| \le 2\alpha^2p\,\|X\|^3\,\|B_0\|\,q^k, \qquad k = 1, 2, \dots"

printed = Claim(
    "The second moment follows S",
    id="theorem-4.5",
    source="Theorem 4.5",
    latex=LATEX % "k+1",
    assuming=notation.STANDING,
    scheme=Minibatch,
    noise=True,
    random_start=True,
    hypotheses=notation.from_step_one(notation.assumptions),
    statement=lambda c: remainder_bound(c, lag=0),
    example=notation.EXAMPLE,
)
corrected = printed.but(
    "index k",
    latex=LATEX % "k",
    note=prose(
        r"$S$ acts on $A_k$, as in the corrected recursion. The right side has the factor $\|B_0\|$, which "
        r"vanishes over the noise, so its tightness is measured given $y$, with $rr^\top$ for $I - P$ in $S$."
    ),
    statement=lambda c: remainder_bound(c, lag=1),
    example=None,
)
corrected_given_y = corrected.but(
    "Corrected, given y, from k = 0", noise=False, hypotheses=notation.assumptions, example=notation.EXAMPLE
)
claim = printed.beside(
    corrected.but(
        "Corrected, over the noise, it is an identity: both sides are zero",
        statement=lambda c: [
            c.second_moment(c.k + 1) == notation.affine_operator(c, c.second_moment(c.k)),
            c.cross_moment(0) == 0,
        ],
    ),
    corrected_given_y,
    corrected_given_y.but(
        "Corrected, given y, with the factor 1 − p", statement=lambda c: remainder_bound(c, 1, 1 - c.p), example=None
    ),
    correction=corrected,
)
