"""What a spectral radius below one says about I - A."""

from reports import prose
from verify import Claim, Context
from verify.checker.language.values import Relation, Value


def any_matrix(c: Context) -> Value:
    return c.real("A", "d", "d")


def complement_is_invertible(c: Context) -> Relation:
    complement = c.I - any_matrix(c)
    return c.min_eigenvalue(complement.T @ complement) > 0


printed = Claim(
    "ρ(A) < 1 gives ‖I − A‖ < 1",
    id="spectral-radius",
    source="Section 4.3",
    latex=r"\|I - A\| < 1",
    assuming=prose("The spectral radius of $A$ is less than 1."),
    hypotheses=lambda c: c.spectral_radius(any_matrix(c)) < 1,
    statement=lambda c: c.norm(c.I - any_matrix(c)) < 1,
)
corrected = printed.but(
    "positive definite A",
    latex=(),
    note=prose(r"$A$ is symmetric and positive definite, as $\alpha p\mathbb{X}$ is where Lemma 4.2 uses the remark."),
    hypotheses=lambda c: [c.full_rank, c.spectral_radius(c.alpha * c.G) < 1],
    statement=lambda c: c.norm(c.I - c.alpha * c.G) < 1,
)
claim = printed.beside(
    printed.but("If “its norm” means that of A", statement=lambda c: c.norm(any_matrix(c)) < 1),
    printed.but("The first half of the remark: I − A is invertible", statement=complement_is_invertible),
    correction=corrected,
)
