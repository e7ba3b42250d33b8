"""The second moment converges to the fixed point of S."""

from reports import prose
from symbolic import Minibatch
from verify import Claim, Context
from verify.checker.language.values import Value
from verify.claims import notation
from verify.claims.thesis import lemma_4_6


def bound(c: Context) -> Value:
    return notation.limit_constant(c) * c.k * notation.rate(c) ** (c.k - 1)


printed = Claim(
    "The second moment converges",
    id="theorem-4.7",
    source="Theorem 4.7",
    latex=(
        r"\|A_k - A_\infty\| \le Ck\,q^{k-1}, \qquad k = 1, 2, \dots",
        r"A_\infty = (\mathrm{id} - S_{\mathrm{lin}})^{-1}S_0, \qquad"
        r" C = \|A_0 - A_\infty\| + \alpha^2p(2+p)\|X\|^3\|B_0\|",
    ),
    assuming=prose(r"Assumptions 3.1 and 4.1, and $\alpha < \lambda_{\min}(\mathbb{X})/((2-p)\|X\|^2)$."),
    scheme=Minibatch,
    noise=True,
    random_start=True,
    hypotheses=notation.from_step_one(notation.theorem_hypotheses),
    statement=lambda c: c.norm(c.second_moment(c.k) - c.fixed_point()) <= bound(c),
    example={"X": [[3]], "beta_star": [1], "beta0": [0], "alpha": "1/3", "p": "1/4", "k": 20},
)
corrected = printed.but(
    "‖X‖⁴ for ‖X‖²",
    latex=r"\alpha < \frac{\lambda_{\min}(\mathbb{X})}{(2-p)\|X\|^4}",
    note=prose(
        r"The step condition is that of Lemma 4.6, and the bound stays as it is. The printed $\|X\|^2$ may well be a "
        r"transcription of $\|\mathbb{X}\|^2$, which equals $\|X\|^4$."
    ),
    hypotheses=notation.from_step_one(notation.lemma_hypotheses),
    using=[lemma_4_6.printed],
    example=notation.EXAMPLE,
)
claim = printed.beside(
    corrected.but("Corrected, given y, with the residual's own outer product for I − P", noise=False, example=None),
    corrected.but(
        "The limit that is used here is the fixed point of the thesis's S",
        hypotheses=notation.lemma_hypotheses,
        statement=lambda c: notation.affine_operator(c, c.fixed_point()) == c.fixed_point(),
        example=None,
    ),
    corrected.but(
        "Without the factor 2 − p",
        hypotheses=notation.from_step_one(notation.sharper_hypotheses),
        using=[lemma_4_6.sharpest],
        example=None,
    ),
    correction=corrected,
)
