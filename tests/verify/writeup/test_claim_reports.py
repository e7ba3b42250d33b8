"""What a report says about a claim, read back from its Markdown."""

from dataclasses import replace

import pytest

import reports
from reports import markdown
from reports.outline import Outline, formulas, plain
from reports.writing import typeset_all
from symbolic import Minibatch
from verify import Claim
from verify.checker.language.domains import START_FACTOR
from verify.checker.search.witnesses.witness import replayed
from verify.claims import catalogue
from verify.writeup.calculation import calculation
from verify.writeup.checking import Budget, check_claim
from verify.writeup.claim_section import full_section
from verify.writeup.thesis import best_constants, front_page, one_column, theorems

BUDGET = Budget(20, 200)
DIVERGING = {"X": [[3]], "beta_star": [0], "beta0": [0], "alpha": "1/3", "p": "1/4", "k": 1}


def checked(claim):
    return check_claim(claim, BUDGET, 0, 1e-6, always_plot=True)


def as_markdown(*blocks):
    typeset = typeset_all(list(formulas(blocks)))
    assert None not in typeset.values()
    return markdown.render(Outline(reports.Document("T", "", blocks)), typeset)


def test_a_proved_claim_shows_what_was_checked_beside_any_wording_and_its_proof():
    text = as_markdown(full_section(checked(Claim("Squares", latex="1 = 2", statement=lambda c: c.p**2 < c.p))))
    assert text.index("1 = 2") < text.index(r"**Checked**: $`p^{2} \lt  p`$") < text.index("**Proof.**")
    assert "Counterexample" not in text


def test_a_claim_without_a_proof_shows_the_search_and_the_open_step():
    found = checked(Claim("Branches", statement=lambda c: c.p < 1 if c.alpha > 1 else c.p > 0))
    text = as_markdown(full_section(found))
    assert found.printed.verdict.verdict == "supported"
    assert all(heading in text for heading in ("no single formula", "**The search.**", "**The open step.**"))


def test_a_false_bound_shows_its_counterexample_and_legends_that_name_its_sides():
    found = checked(Claim("Shrinks", scheme=Minibatch, statement=lambda c: c.norm(c.mean(c.k)) <= c.norm(c.mean(0))))
    assert "which is false" in as_markdown(full_section(found))
    labels = [layer.label.fallback for layer in found.printed.curves.sides.layers]
    assert labels == ["‖μ_0‖", "‖μ_k‖, exact", "‖μ_k‖, simulated"]


def test_the_calculation_by_hand_has_the_known_values():
    claim = catalogue.find("theorem-4.7").load()
    witness = replayed(claim, DIVERGING)
    values = dict(calculation(claim, witness).statement)
    assert (values["q"], values["C"]) == ("1/4", "1/9")
    words, steps = one_column.explanation(claim, witness)
    assert "= 7/4" in plain(words)
    assert steps == r"A_0 = 1/9, \quad A_1 = 7/36, \quad A_2 = 49/144."


def test_the_calculation_by_hand_is_left_out_where_its_text_does_not_apply():
    claim = catalogue.find("theorem-4.7").load()
    witness = replayed(claim, DIVERGING)
    random_start = replace(witness, values=witness.values | {START_FACTOR: [["1"]]})
    assert one_column.explanation(claim, random_start) is None


@pytest.mark.parametrize(
    ("statement", "said", "unsaid"),
    [(lambda c: c.p < 1, "is true", "false"), (lambda c: c.p > 1, "is false", "prove it")],
)
def test_page_one_follows_the_verdicts(statement, said, unsaid):
    found = checked(Claim("Any", source="Theorem 3.2", statement=statement))
    text = plain(front_page._on_the_theorems([(theorems.THEOREMS[0], found)]))
    assert f"Theorem 3.2 {said}" in text
    assert unsaid not in text


def test_the_best_step_for_the_mean_is_two():
    found = best_constants.sharpened("mean-step", 0)
    assert "c = 2" in plain(found.paragraph.text)
    assert "2" in (found.results["proved"], found.results["supported"])
