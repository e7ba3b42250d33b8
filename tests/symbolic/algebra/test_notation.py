import pytest
import sympy as sp
import ziamath

from symbolic.algebra import expectation, latex, off_diagonal, rescaled, same, text
from symbolic.derivations import derive, recursions
from symbolic.model import Diag, Mask, Minibatch, Momentum

n, d, p, alpha = sp.symbols("n d p alpha", positive=True)
A, B = sp.MatrixSymbol("A", n, n), sp.MatrixSymbol("B", n, n)
X, v, D = sp.MatrixSymbol("X", n, d), sp.MatrixSymbol("beta_k", n, 1), Mask(n, p)

CASES = [
    (rescaled(X.T * X, p).inv() * X.T, "𝕏_p⁻¹ Xᵀ", r"\mathbb{X}_{p}^{-1} X^{\top}"),
    (X * X.T, "X Xᵀ", r"X X^{\top}"),
    (off_diagonal(A) * B, "Ā B", r"\overline{A} B"),
    (A + Diag(A), "A + Diag(A)", r"A + \mathrm{Diag}(A)"),
    (rescaled(A * B, p), "(A B)_p", "(A B)_{p}"),
    (sp.Identity(n) - alpha * (A - B), "I − α (A − B)", r"I - \alpha (A - B)"),
    (sp.HadamardProduct(A * B, B.T) * A, "((A B) ⊙ Bᵀ) A", r"((A B) \odot B^{\top}) A"),
    (sp.Transpose(A.inv()), "(A⁻¹)ᵀ", r"(A^{-1})^{\top}"),
    (v.T * v, "‖β_k‖²", r"\lVert \beta_{k} \rVert^{2}"),
    (sp.Trace(v.T * A * v) ** 2, "(β_kᵀ A β_k)²", r"(\beta_{k}^{\top} A \beta_{k})^{2}"),
    (-A / (2 * (1 - p) ** 2), "−(1/(2 (1 − p)²)) A", r"-\frac{1}{2 (1 - p)^{2}} A"),
    (sp.Trace(A) - A[0, 1], "tr(A) − A_{0,1}", r"\mathrm{tr}(A) - A_{0,1}"),
    (sp.MatrixSymbol("a$b}c", n, n), "a$b}c", r"\mathrm{a-b-c}"),
]


@pytest.mark.parametrize(("expression", "as_text", "as_latex"), CASES, ids=[case[1] for case in CASES])
def test_notation(expression, as_text, as_latex):
    assert (text(expression), latex(expression)) == (as_text, as_latex)


def test_index_sums_and_block_matrices_can_be_typeset():
    i = sp.Symbol("i", integer=True)
    for expression in (
        expectation(D[0, 0] * D * A),
        sp.Sum(A[i, i], (i, 0, n - 1)),
        recursions(Momentum(Minibatch(p), "1/2")).mean,
    ):
        assert "<svg" in ziamath.Latex(latex(expression)).svg()


def test_results_show_as_formulas_in_jupyter():
    derivation = derive("eq-6")
    for result in (derivation, derivation.steps[-1], derivation.result):
        assert "p A_{p}" in result._repr_latex_()
    assert r"\mathbb{X}" in recursions(Minibatch(p))._repr_latex_()
    assert "refuted" in same(A, B)._repr_latex_()
