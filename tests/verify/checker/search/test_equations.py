"""Equations among the hypotheses, which the search has to solve because it never meets them by luck."""

import pytest

from symbolic import GradientDescent, Minibatch
from tests.verify.checker.search.support import searched
from verify import Claim
from verify.checker.evaluation.outcome import certify
from verify.checker.search.witnesses.examining import examine


def is_diagonal(c, A):
    return c.diag(A) == A


FALSE = {
    "orthonormal columns": (lambda c: c.G == c.I, lambda c: is_diagonal(c, c.X @ c.X.T)),
    "unit rows": (lambda c: [c.norm(row) == 1 for row in c.X], lambda c: is_diagonal(c, c.G)),
    "unit trace": (lambda c: c.trace(c.G) == 1, lambda c: c.min_eigenvalue(c.G) * (1 - c.norm(c.G)) <= 0.2),
    "centred columns": (lambda c: [1] * c.n @ c.X == 0, lambda c: c.norm(c.X[0]) ** 2 <= 0.7 * c.trace(c.G)),
    "one value of p": (lambda c: 7 * c.p == 2, lambda c: c.p * c.norm(c.y) <= 1),
    "an irrational step": (
        lambda c: [c.full_rank, c.alpha == 1 / c.norm(c.G)],
        lambda c: c.norm(c.mean(1)) <= 0.9 * c.norm(c.mean(0)),
    ),
}


@pytest.mark.parametrize("name", FALSE)
def test_a_witness_meets_the_equation_exactly(name):
    claim = Claim(name, scheme=GradientDescent, hypotheses=FALSE[name][0], statement=FALSE[name][1])
    verdict = searched(claim, 300)
    assert verdict.verdict == "refuted"
    assert certify(claim, verdict.witness.values).broken is not None


def test_a_witness_shrinks_to_sizes_at_which_python_writes_other_equations():
    hypotheses, statement = FALSE["centred columns"]
    claim = Claim("Centred", hypotheses=hypotheses, statement=statement)
    values = examine(claim, {"X": [[8, 1], [-2, 0], [-2, -1], [-1, 0], [-3, 0]]}).witness.values
    assert len(values["X"]) == 4  # The first row holds at most (n - 1) / n of the trace.


def test_most_instances_meet_two_equations_that_disturb_each_other():
    def hypotheses(c):
        return [c.X.T @ c.y == 0, c.G == c.I]

    verdict = searched(
        Claim("True", scheme=Minibatch, hypotheses=hypotheses, statement=lambda c: c.threshold() >= 2), 30
    )
    assert verdict.verdict == "supported"
    assert verdict.met > verdict.tried / 2


def test_an_equation_is_not_solved_by_a_special_case_alone():
    claim = Claim(
        "Traces", hypotheses=lambda c: c.trace(c.G @ c.G) == c.trace(c.G), statement=lambda c: c.G @ c.G == c.G
    )
    assert not searched(claim, 30).holds
    first_two = claim.but("Two", hypotheses=lambda c: [c.d >= 2, c.G[0, 1] == 0], statement=lambda c: c.G[1, 0] == 0)
    assert searched(first_two, 30).holds


def test_an_equation_that_is_met_only_by_luck_is_no_support():
    claim = Claim(
        "Luck", hypotheses=lambda c: c.floor(c.X[0, 0] / 1000) == 7 * c.G[0, 0], statement=lambda c: c.X[0, 0] <= 0
    )
    verdict = searched(claim, 30)
    assert verdict.verdict == "undecided"
    assert "cannot solve an equation" in verdict.reason
