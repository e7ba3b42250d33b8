"""The squared error converges, as a corollary of Theorem 4.7."""

from . import theorem_4_7

printed = theorem_4_7.printed.but(
    "The squared error converges",
    id="theorem-4.7-trace",
    source="After 4.7",
    latex=r"\left|\mathbb{E}\|e_k\|^2 - \mathrm{Tr}(A_\infty)\right| \le Cdk\,q^{k-1}",
    assuming="Those of Theorem 4.7.",
    example=None,
    statement=lambda c: abs(c.trace(c.second_moment(c.k) - c.fixed_point())) <= c.d * theorem_4_7.bound(c),
)
corrected = printed.but(
    "‖X‖⁴ for ‖X‖²",
    latex=(),
    note="The same bound, under the step condition of Lemma 4.6.",
    hypotheses=theorem_4_7.corrected.hypotheses,
    using=[theorem_4_7.corrected],
)
claim = printed.beside(correction=corrected)
