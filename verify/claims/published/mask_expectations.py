"""The means of products with two, three and four copies of one mask."""

from reports import prose
from verify import Claim, Context
from verify.checker.language.values import Relation
from verify.claims import notation

from . import FROM_CLARA


def expectations(c: Context) -> list[Relation]:
    matrices = A, B, C = [c.real(name, "d", "d") for name in "ABC"]
    A_p, B_p, C_p = (notation.rescaled(c, matrix) for matrix in matrices)
    A_bar, B_bar, C_bar = (matrix - c.diag(matrix) for matrix in matrices)
    weight = c.p**2 * (1 - c.p)
    ties = c.diag(A_bar @ B_p @ C_bar) + A_p @ c.diag(B_bar @ C) + c.diag(A @ B_bar) @ C_p
    crossing = (1 - c.p) * c.hadamard(c.hadamard(A, B_bar.T), C)
    return [
        c.expect(lambda D: D @ A @ D, "d") == c.p * A_p,
        c.expect(lambda D: D @ A @ D @ B @ D, "d") == c.p * A_p @ B_p + weight * c.diag(A_bar @ B),
        c.expect(lambda D: D @ A @ D @ B @ D @ C @ D, "d") == c.p * A_p @ B_p @ C_p + weight * (ties + crossing),
    ]


claim = Claim(
    "Means of up to four copies of a mask",
    id="mask-expectations",
    source="Clara et al., Lemma 16",
    latex=(
        r"\mathbb{E}[DAD] = pA_p",
        r"\mathbb{E}[DADBD] = pA_pB_p + p^2(1-p)\,\mathrm{Diag}(\bar{A}B)",
        r"\mathbb{E}[DADBDCD] = pA_pB_pC_p + p^2(1-p)\,R",
        r"R = \mathrm{Diag}(\bar{A}B_p\bar{C}) + A_p\mathrm{Diag}(\bar{B}C)"
        r" + \mathrm{Diag}(A\bar{B})\,C_p + (1-p)\,A \odot \bar{B}^\top \odot C",
    ),
    assuming=prose(r"$A$, $B$ and $C$ are fixed square matrices; $\odot$ is the product entry by entry."),
    note=FROM_CLARA,
    statement=expectations,
)
