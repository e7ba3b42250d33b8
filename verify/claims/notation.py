"""The thesis's own formulas and hypotheses, as printed. No engine uses them."""

from collections.abc import Callable

from reports import prose
from verify.checker.language.context import Context
from verify.checker.language.values import Operand, Relation, Value

STANDING = prose(r"Assumptions 3.1 and 4.1: $\alpha p \|\mathbb{X}\| < 1$, and $\mathbb{X}$ is invertible.")
EXAMPLE: dict[str, Operand] = {
    "X": [[2, 0], [0, 1], [1, 1]],
    "y": [1, 2, 0],
    "beta_star": [1, 2],
    "beta0": [3, 1],
    "alpha": "1/25",
    "p": "3/5",
    "k": 80,
}
"""An instance that meets every hypothesis of the thesis, with n != d, p != 1/2 and a nonzero residual."""


def rescaled(c: Context, A: Value) -> Value:
    """A_p: the off-diagonal entries of A, times p."""
    return c.p * A + (1 - c.p) * c.diag(A)


def rescaled_gram(c: Context) -> Value:
    return c.let("G_p", rescaled(c, c.G))


def contraction(c: Context) -> Value:
    return c.let("K", c.I - c.alpha * c.p * c.G)


def rate(c: Context) -> Value:
    """q, the norm of the contraction."""
    return c.let("q", c.norm(contraction(c)))


def least_squares(c: Context) -> Value:
    return c.let("betabar", c.inverse(c.G) @ c.X.T @ c.y)


def dropout_estimator(c: Context) -> Value:
    return c.let("betatilde", c.inverse(rescaled_gram(c)) @ c.X.T @ c.y)


def squared(vector: Value) -> Value:
    return vector @ vector


def row_noise(c: Context, M: Value) -> Value:
    """alpha^2 p (1 - p) X^T Diag(M) X, the form of every variance term."""
    return c.alpha**2 * c.p * (1 - c.p) * c.X.T @ c.diag(M) @ c.X


def residual_projection(c: Context) -> Value:
    """I - P, which is E[r r^T] over the noise."""
    return c.identity("n") - c.let("P", c.X @ c.inverse(c.G) @ c.X.T)


def residual_moment(c: Context) -> Value:
    """E[r r^T], over the noise or given y as the claim has it."""
    return residual_projection(c) if c.noise else c.outer(c.residual, c.residual)


def linear_operator(c: Context, A: Value) -> Value:
    """S_lin(A)."""
    return c.let("S_lin", contraction(c) @ A @ contraction(c) + row_noise(c, c.X @ A @ c.X.T), A)


def affine_operator(c: Context, A: Value) -> Value:
    """S(A) of (16). Given y, r r^T takes the place of I - P."""
    return c.let("S", linear_operator(c, A) + row_noise(c, residual_moment(c)), A)


def quadratic(c: Context) -> Value:
    """The bound (17) on the norm of S_lin."""
    return 1 - 2 * c.alpha * c.p * c.min_eigenvalue(c.G) + c.alpha**2 * c.p * (2 - c.p) * c.norm(c.G) ** 2


def limit_constant(c: Context) -> Value:
    """C of Theorem 4.7."""
    initial_gap = c.norm(c.second_moment(0) - c.fixed_point())
    return c.let("C", initial_gap + c.alpha**2 * c.p * (2 + c.p) * c.norm(c.X) ** 3 * c.norm(c.cross_moment(0)))


def assumption_step(c: Context) -> Value:
    """The bound on alpha in Assumption 3.1."""
    return 1 / (c.p * c.norm(c.G))


def lemma_step(c: Context) -> Value:
    """The bound on alpha in Lemma 4.6, in which |X|^4 = |G|^2."""
    return c.min_eigenvalue(c.G) / ((2 - c.p) * c.norm(c.G) ** 2)


def theorem_step(c: Context) -> Value:
    """The bound on alpha in Theorem 4.7, in which |X|^2 = |G|."""
    return c.min_eigenvalue(c.G) / ((2 - c.p) * c.norm(c.G))


def row_step(c: Context) -> Value:
    """A bound on alpha, not the thesis's, that needs only |G| and the longest row."""
    return 2 / (c.p * c.norm(c.G) + (1 - c.p) * c.max(lambda i: squared(c.X[i]), c.n))


def least_diagonal(c: Context) -> Value:
    return c.min(lambda j: c.G[j, j], c.d)


def no_zero_column(c: Context) -> Relation:
    return least_diagonal(c) > 0


def full_rank(c: Context) -> list[Relation]:
    return [c.full_rank]


def assumptions(c: Context) -> list[Relation]:
    """Assumptions 3.1 and 4.1."""
    return [c.full_rank, c.alpha * c.p * c.norm(c.G) < 1]


def lemma_hypotheses(c: Context) -> list[Relation]:
    return [*assumptions(c), c.alpha < lemma_step(c)]


def sharper_hypotheses(c: Context) -> list[Relation]:
    """Those of Lemma 4.6, without its factor 2 - p."""
    return [*assumptions(c), c.alpha * c.norm(c.G) ** 2 <= c.min_eigenvalue(c.G)]


def theorem_hypotheses(c: Context) -> list[Relation]:
    return [*assumptions(c), c.alpha < theorem_step(c)]


def from_step_one(hypotheses: Callable[[Context], list[Relation]]) -> Callable[[Context], list[Relation]]:
    return lambda c: [*hypotheses(c), c.k >= 1]
