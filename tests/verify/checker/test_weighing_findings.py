"""From what a search found to a verdict and a witness. The findings are given, so that rare ones occur too."""

import json
from collections import Counter
from fractions import Fraction

import pytest
from verify.checker.search.witness import replayed

from symbolic.model import InputError, LimitError
from verify import Claim, check
from verify.checker import verdicts
from verify.checker.evaluation.floats import FloatArithmetic
from verify.checker.evaluation.instance import Instance
from verify.checker.evaluation.outcome import evaluate
from verify.checker.search.climbing import SearchTally

HALF = Claim("Half", statement=lambda c: c.p <= 0.5)


def at(claim, **values):
    instance = Instance.of(values)
    evaluate(claim, instance, FloatArithmetic())
    return instance


@pytest.fixture
def verdict_after(monkeypatch):
    def verdict(claim, *rounds):
        def run_round(task):
            return rounds[task.index] if task.index < len(rounds) else SearchTally()

        monkeypatch.setattr(verdicts, "run_round", run_round)
        return check(claim, 100)

    return verdict


@pytest.mark.parametrize("instances", [1, 2, 7, 61, 250])
def test_a_search_tries_as_many_instances_as_it_is_given(instances):
    verdict = check(Claim("Small", statement=lambda c: c.p <= 1), instances)
    assert (verdict.tried, verdict.met, bool(verdict)) == (instances, instances, True)


def test_a_small_budget_still_sees_many_sizes():
    sizes = set()

    def statement(c):
        if c.p < 1:
            sizes.add(c.X.shape)
        return c.p < 1

    check(Claim("Sizes", statement=statement), 60)
    assert {(4, 3), (6, 4), (16, 2)} <= sizes


def test_a_budget_outside_its_limits_is_refused():
    with pytest.raises(InputError, match="at least 1"):
        check(HALF, 0)
    with pytest.raises(LimitError, match="past the limit"):
        check(HALF, verdicts.MAX_INSTANCES + 1)


def test_a_suspect_that_exact_arithmetic_clears_is_dropped(verdict_after):
    assert verdict_after(HALF, SearchTally(1, 1, violation=at(HALF, p="1/2"))).verdict == "supported"


def test_a_suspect_outside_the_hypotheses_is_dropped(verdict_after):
    claim = HALF.but("Guarded", hypotheses=lambda c: c.p < 0.25)
    assert verdict_after(claim, SearchTally(1, 1, violation=at(claim, p="3/4"))).verdict == "supported"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"statement": lambda c: c.sqrt(2) ** 2 * c.p < 2 * c.p}, "intervals cannot settle it"),
        ({"hypotheses": lambda c: c.sqrt(2) ** 2 * c.p <= 2 * c.p}, "intervals cannot settle it"),
        ({"statement": lambda c: c.log(4 * c.p - 3) < 0}, "logarithm"),
    ],
)
def test_a_suspect_that_exact_arithmetic_cannot_settle_leaves_the_claim_undecided(monkeypatch, changes, cause):
    claim = HALF.but("Unsettled", **changes)
    suspect = at(claim, p="3/4")
    monkeypatch.setattr(verdicts, "certified", lambda claim, instance: (instance, verdicts.certify(claim, instance)))
    monkeypatch.setattr(
        verdicts, "run_round", lambda task: SearchTally(1, 1, violation=None if task.index else suspect)
    )
    verdict = check(claim, 100)
    assert (verdict.verdict, bool(verdict)) == ("undecided", False)
    assert cause in verdict.reason


@pytest.mark.parametrize(("undefined", "word"), [(5, "supported"), (6, "undecided")])
def test_support_needs_a_value_on_half_of_the_instances(verdict_after, undefined, word):
    verdict = verdict_after(HALF, SearchTally(20, 10, Counter({"common": undefined - 1, "rare": 1})))
    assert verdict.verdict == word
    assert f"{undefined} could not be evaluated; most often: common." in verdict.reason


def test_the_tightest_instance_is_recomputed_exactly(verdict_after):
    def after(p):
        return verdict_after(HALF, SearchTally(1, 1, separated=True, ratio=0.1, tightest=at(HALF, p=p)))

    inside = after("123/250")
    assert (inside.verdict, inside.ratio, inside.tightest) == ("supported", 0.984, {"p": "123/250"})
    assert "largest lhs/rhs was 0.984" in inside.reason
    assert after("501/1000").verdict == "refuted"


def test_a_tie_refutes_a_strict_inequality_unless_a_clear_violation_follows_soon(verdict_after):
    claim = Claim("Strict", statement=lambda c: c.p < 0.75)
    tie, clear = SearchTally(1, 1, ties=[at(claim, p="3/4")]), SearchTally(1, 1, violation=at(claim, p="9/10"))
    wait = [SearchTally()] * (verdicts.ROUNDS_PAST_A_TIE - 1)
    assert Fraction(verdict_after(claim, tie, *wait, clear).witness.lhs) > Fraction(3, 4)
    assert verdict_after(claim, tie, *wait, SearchTally(), clear).witness.lhs == "3/4"


def test_an_instance_that_breaks_nothing_is_no_witness():
    assert replayed(HALF, at(HALF, p="1/2")) is None


def test_a_witness_names_the_sizes_that_its_values_do_not_show():
    claim = Claim("Sizes", statement=lambda c: c.X[0, 0] + c.k + c.n <= c.size("m") + c.real("a"))
    witness = replayed(claim, at(claim, a="1/2", k=2, m=3, X=[[1]], unused=5))
    assert str(witness) == "At m = 3, X = [[1]], k = 2, a = 1/2 it asserts 4 <= 7/2."
    assert witness.values == {"m": 3, "X": [["1"]], "k": 2, "a": "1/2"}
    assert witness.as_json()["violation"] == {"lhs": "4", "relation": "<=", "rhs": "7/2", "between": None}


@pytest.mark.parametrize("scale", ["1", "1e-9", "1e9"])
@pytest.mark.parametrize("gap", ["1", "1e-4", "1e-12"])
def test_rounded_sides_show_enough_digits_to_differ(gap, scale):
    claim = Claim("Close", statement=lambda c: c.sqrt(2 + c.alpha) * c.array(scale) <= c.sqrt(2) * c.array(scale))
    witness = replayed(claim, at(claim, alpha=gap))
    lhs, rhs = (Fraction(side.removeprefix("≈")) for side in (witness.lhs, witness.rhs))
    assert lhs > rhs
    assert float(rhs) == pytest.approx(2**0.5 * float(scale), rel=1e-5)
    if witness.between is not None:
        assert 2 < (Fraction(witness.between) / Fraction(scale)) ** 2 < 2 + Fraction(gap)


def test_a_verdict_is_plain_data_with_or_without_a_witness(verdict_after):
    suspects = (at(HALF, p=p) for p in ("1/2", "3/4"))
    held, failed = (
        json.loads(json.dumps(verdict_after(HALF, SearchTally(1, 1, violation=s)).as_json())) for s in suspects
    )
    assert (held["verdict"], held["witness"]) == ("supported", None)
    assert (failed["verdict"], failed["witness"]["violation"]["rhs"]) == ("refuted", "1/2")


def test_sides_that_only_many_bits_tell_apart_still_get_their_fraction():
    claim = Claim("Close", statement=lambda c: c.sqrt(1 + c.alpha) < c.sqrt(1 - c.alpha))
    assert replayed(claim, at(claim, alpha="1e-100")).between == "1"
