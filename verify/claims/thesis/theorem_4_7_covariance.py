"""The covariance of the iterates converges, as a corollary of Theorem 4.7."""

from reports import prose
from verify import Context
from verify.checker.language.values import Relation
from verify.claims import notation

from . import theorem_4_7


def explicit_rate(c: Context) -> Relation:
    decay = notation.rate(c) ** c.k
    start = decay**2 * notation.squared(c.mean(0)) + 2 * decay / c.min_eigenvalue(c.G)
    return c.norm(c.covariance(c.k) - c.target_covariance - c.fixed_point()) <= theorem_4_7.bound(c) + start


printed = theorem_4_7.printed.but(
    "The covariance converges",
    id="theorem-4.7-covariance",
    source="After 4.7",
    latex=r"\mathrm{Cov}(\bar\beta_k) \to \mathrm{Cov}(\bar\beta) + A_\infty",
    note=prose(
        r"It converges from every start exactly when $\alpha$ is below the threshold $\alpha^*$, so that is checked. "
        "The theorem of Clara, Langer and Schmidt-Hieber that the thesis cites here is about dropout, "
        "and not in question."
    ),
    hypotheses=notation.theorem_hypotheses,
    assuming="Those of Theorem 4.7.",
    example=None,
    statement=lambda c: c.alpha < c.threshold(),
)
corrected = printed.but(
    "‖X‖⁴ for ‖X‖²",
    latex=(
        r"\|\mathrm{Cov}(\bar\beta_k) - \mathrm{Cov}(\bar\beta) - A_\infty\| \le Ck\,q^{k-1} + q^{2k}\|\mu_0\|^2"
        r" + 2q^k/\lambda_{\min}(\mathbb{X})"
    ),
    note="Under the step condition of Lemma 4.6 it is checked with an explicit rate of our own.",
    hypotheses=theorem_4_7.corrected.hypotheses,
    using=[theorem_4_7.corrected],
    statement=lambda c: [explicit_rate(c), c.alpha < c.threshold()],
)
claim = printed.beside(correction=corrected)
