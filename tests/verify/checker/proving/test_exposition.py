"""Proofs in print, and the manual's list of what they rest on."""

import re
from pathlib import Path

import pytest

from symbolic import GradientDescent, Minibatch, SingleRow
from tests.verify.checker.proving.sum_checks import watch_sums
from verify import Claim
from verify.checker.proving.kernel.facts import FACTS
from verify.checker.proving.prover import prove
from verify.checker.proving.wording import FACT_WORDS
from verify.claims.thesis import lemma_4_6, theorem_4_7

MANUAL = Path(__file__).parents[4] / "docs" / "proofs.md"


def rate(c):
    return 1 - c.alpha * c.min_eigenvalue(c.G)


def with_row(c):
    X = c.stack(c.X, c.real("v", "d"))
    return X.T @ X


CLAIMS = {
    "chain": Claim(
        "Descent contracts",
        scheme=GradientDescent,
        statement=lambda c: c.norm(c.mean(c.k)) <= c.norm(c.I - c.alpha * c.G) ** c.k * c.norm(c.mean(0)),
    ),
    "one sum for the step": Claim(
        "The squared error contracts",
        scheme=GradientDescent,
        hypotheses=lambda c: c.alpha * c.norm(c.G) <= 1,
        statement=lambda c: c.trace(c.second_moment(c.k)) <= rate(c) ** c.k * c.trace(c.second_moment(0)),
    ),
    "cases": Claim(
        "The step is a contraction",
        hypotheses=lambda c: [c.full_rank, c.alpha * c.norm(c.G) < 2],
        statement=lambda c: c.norm(c.I - c.alpha * c.G) < 1,
    ),
    "one term": Claim("The spectrum", statement=lambda c: c.min_eigenvalue(c.G) <= c.norm(c.X) ** 2),
    "identity": Claim("A square", statement=lambda c: (1 - c.p) * (1 + c.p) == 1 - c.p**2),
    "a taken letter": Claim("A row", statement=lambda c: c.min_eigenvalue(c.G) <= c.min_eigenvalue(with_row(c))),
}
TEXTS = {
    "chain": """
Induction on k. At k = 0: the two sides are equal.
From k to k + 1:
  (1) Since μ_{k+1} = (I − α 𝕏) μ_k, we have ‖μ_{k+1}‖ ≤ ‖I − α 𝕏‖ ‖μ_k‖
  By (1) and the induction hypothesis, ‖μ_{k+1}‖ ≤ ‖I − α 𝕏‖ ‖μ_k‖ ≤ ‖I − α 𝕏‖^(k + 1) ‖μ_0‖
""",
    "one sum for the step": """
Write λ = λ_min(𝕏).
Induction on k. At k = 0: the two sides are equal.
From k to k + 1:
  (1) 1 − α λ ≥ 0: it is a sum of nonnegative terms:
        α (‖𝕏‖ − λ)    [λ I ⪯ 𝕏]
      + 1 − α ‖𝕏‖    [α ‖𝕏‖ ≤ 1]
  The update rule gives tr(A_{k+1}) = tr(A_k) + α² tr(𝕏² A_k) − 2 α tr(A_k 𝕏)
  As a sum of nonnegative terms, (1 − α λ)^(k + 1) tr(A_0) − tr(A_{k+1}) =
        (1 − α λ) ((1 − α λ)ᵏ tr(A_0) − tr(A_k))    [by (1) and the induction hypothesis]
      + α² E[e_kᵀ (‖𝕏‖ − 𝕏) 𝕏 e_k]    [𝕏 ⪯ ‖𝕏‖ I, commuting factors]
      + α E[e_kᵀ (𝕏 − λ) e_k]    [λ I ⪯ 𝕏]
      + α (1 − α ‖𝕏‖) tr(X A_k Xᵀ)    [α ‖𝕏‖ ≤ 1]
""",
    "cases": """
Write λ = λ_min(𝕏).
Case 1: for a unit eigenvector v, ‖I − α 𝕏‖ = vᵀ (I − α 𝕏) v
  As a sum of nonnegative terms, not all zero, 1 − ‖I − α 𝕏‖ =
        α vᵀ (𝕏 − λ) v    [λ I ⪯ 𝕏]
      + α λ
Case 2: for a unit eigenvector v, ‖I − α 𝕏‖ = −vᵀ (I − α 𝕏) v
  As a sum of nonnegative terms, not all zero, 1 − ‖I − α 𝕏‖ =
        α vᵀ (‖𝕏‖ − 𝕏) v    [𝕏 ⪯ ‖𝕏‖ I]
      + 2 − α ‖𝕏‖    [α ‖𝕏‖ < 2]
""",
    "one term": """
Write λ = λ_min(𝕏).
The sides differ by ‖𝕏‖ − λ, which is nonnegative by λ I ⪯ 𝕏.
""",
    "identity": """
The two sides are equal.
""",
    "a taken letter": """
Write λ = λ_min(𝕏).
For a unit eigenvector u, λ_min([[X], [vᵀ]]ᵀ [[X], [vᵀ]]) = uᵀ [[X], [vᵀ]]ᵀ [[X], [vᵀ]] u
As a sum of nonnegative terms, λ_min([[X], [vᵀ]]ᵀ [[X], [vᵀ]]) − λ =
      uᵀ (𝕏 − λ) u    [λ I ⪯ 𝕏]
    + vᵀ u vᵀ u
""",
}


@pytest.mark.parametrize("kind", CLAIMS)
def test_a_proof_reads_as_expected(kind):
    assert prove(CLAIMS[kind]).proof.text == TEXTS[kind].strip()


def test_theorem_4_7_takes_one_page_in_the_letters_of_the_thesis():
    lines = prove(theorem_4_7.corrected).proof.as_json()["text"]
    assert len(lines) <= 30
    assert max(map(len, lines)) <= 120
    assert any(line.startswith("A step leaves the limit unchanged: A_∞ = S_lin(A_∞) + ") for line in lines)
    assert any(line.endswith("‖S_lin(A_k − A_∞)‖ ≤ q ‖A_k − A_∞‖") for line in lines)
    assert any(line.endswith("‖A_{k+1} − A_∞‖ ≤ q ‖A_k − A_∞‖ ≤ C k qᵏ") for line in lines)


@pytest.mark.parametrize(
    "claim",
    [
        CLAIMS["one sum for the step"],
        lemma_4_6.printed,
        theorem_4_7.corrected.but("Given y", noise=False),
        Claim(
            "A noise floor, whose sums have multipliers",
            scheme=SingleRow(),
            hypotheses=lambda c: [c.full_rank, 2 * c.alpha * c.norm(c.diag(c.X @ c.X.T)) <= 1],
            statement=lambda c: (
                c.trace(c.second_moment(c.k))
                <= (1 - c.alpha * c.min_eigenvalue(c.G) / c.n) ** c.k * c.trace(c.second_moment(0))
                + 2 * c.alpha * c.residual @ c.diag(c.X @ c.X.T) @ c.residual / c.min_eigenvalue(c.G)
            ),
        ),
    ],
    ids=lambda claim: claim.title,
)
def test_every_printed_sum_and_chain_adds_up(claim, monkeypatch):
    results = watch_sums(monkeypatch)
    assert prove(claim).proof.text
    assert results
    assert all(results)


def test_a_norm_that_vanishes_is_said_to():
    claim = Claim(
        "No error at the target",
        scheme=Minibatch,
        noise=True,
        hypotheses=lambda c: c.full_rank,
        statement=lambda c: c.norm(c.cross_moment(0)) <= 0,
    )
    assert prove(claim).proof.text.endswith("By B_0 = 0, the two sides are equal.")


def test_no_dollar_sign_stands_inside_a_displayed_formula():
    displayed = prove(CLAIMS["cases"]).proof.latex.split("$$")[1::2]
    assert any(r"\preceq" in formula for formula in displayed)
    assert not any("$" in formula for formula in displayed)


def test_the_manual_lists_exactly_the_facts_of_the_kernel():
    table = MANUAL.read_text(encoding="utf-8").partition("### Facts")[2]
    assert sorted(re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE)) == sorted(FACTS)


def test_every_fact_has_its_words():
    assert FACT_WORDS.keys() == FACTS.keys()
