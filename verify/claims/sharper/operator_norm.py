"""The norm of S_lin is attained at the identity."""

from reports import prose
from verify import Claim, Context
from verify.checker.language.values import Relation
from verify.claims import notation


def attained_at_identity(c: Context) -> Relation:
    A = c.real("A", "d", "d")
    return c.norm(notation.linear_operator(c, A)) <= c.norm(notation.linear_operator(c, c.I)) * c.norm(A)


claim = Claim(
    "The operator norm is attained at the identity",
    id="operator-norm",
    source="Beside Lemma 4.6",
    latex=r"\|S_{\mathrm{lin}}\|_{\mathrm{op}} = \|S_{\mathrm{lin}}(I)\|",
    note=prose(r"This is the norm that the spectral norm induces, not the 2-norm of the $d^2 \times d^2$ matrix."),
    statement=attained_at_identity,
)
