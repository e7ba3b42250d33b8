"""How far the search gets, what it says of that, and the best constant."""

from fractions import Fraction

import pytest

from audit.planted import far
from symbolic import Minibatch
from tests.verify.checker.search.support import searched
from verify import Claim, SearchRanges, sharpen
from verify.claims import notation


@pytest.mark.parametrize(
    "name",
    [
        "d > 50: effective rank",
        "late k: approach to the limit",
        "conditioning: steps to halve",
        "thin: a window of p",
        "thin: Shapiro, 14 terms",
    ],
)
def test_an_error_far_out_is_refuted(name):
    true, wrong = far.FAR[name]
    assert searched(true(wrong), 3000).verdict == "refuted"


def test_the_ranges_are_kept_and_reported():
    verdict = searched(far.effective_rank(50), 300, ranges=SearchRanges(n=40, d=20))
    assert (verdict.verdict, verdict.reach) == ("supported", {"n": (1, 40), "d": (1, 20)})
    assert "1 ≤ n ≤ 40, 1 ≤ d ≤ 20" in verdict.reason


def test_sizes_that_cost_too_much_are_named():
    verdict = searched(Claim("Masks", statement=lambda c: c.expect(lambda D: c.norm(c.X @ D), "d") <= c.norm(c.X)), 50)
    assert verdict.verdict == "supported"
    assert all(sizes["d"] > verdict.reach["d"][1] for sizes in verdict.skipped.values())
    assert "It stopped at" in verdict.reason


def test_the_tie_at_the_start_does_not_count_as_tightness():
    def statement(c):
        return c.norm(c.mean(c.k)) <= (1 + c.k) * notation.rate(c) ** c.k * c.norm(c.mean(0))

    verdict = searched(Claim("Loose", scheme=Minibatch, hypotheses=notation.assumptions, statement=statement), 50)
    assert (verdict.ratio, verdict.tightest["k"]) == (pytest.approx(0.5), 1)


def test_a_ratio_that_rises_with_a_size_is_reported():
    assert (
        "It grows with d" in searched(Claim("Rank", statement=lambda c: c.trace(c.G) <= 100 * c.norm(c.G)), 300).reason
    )


@pytest.mark.parametrize(
    ("statement", "best"),
    [(lambda c, C: c.p * (1 - c.p) <= C, Fraction(1, 4)), (lambda c, C: C * c.alpha <= 1 + c.alpha**2, 2)],
)
def test_the_best_constant_is_bracketed_from_either_side(statement, best):
    found = sharpen(lambda C: Claim("Best", statement=lambda c: statement(c, C)), 0.1, 7, instances=100)
    assert found.supported == best
    assert 0 < abs(found.refuted - best) <= best / 100
    assert found.witness is not None


def test_ends_that_bracket_nothing_are_said_to():
    found = sharpen(lambda C: Claim("Best", statement=lambda c: c.p <= C), "1/10", "1/2", instances=20)
    assert (found.supported, found.remark) == (None, "It is refuted at both ends.")
