"""The size of the judge's tolerances, where each verdict begins, and how the verdicts of steps are summed up."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import sympy as sp

from symbolic import model
from verify.agreement import Judgement, badge, judge, judge_values, judging, tolerances

RUNS = 10**4


def judged(estimate, deviation=2, **facts):
    return judge_values("x", estimate, deviation / math.sqrt(RUNS), 3.0, runs=RUNS, **facts)


def empty_run(k, cross_moment):
    """A simulation of a 1-by-1 design in which every estimate is zero."""
    zeros = np.zeros((len(k), 1, 1))
    moments = {"mean": zeros[:, 0], "second_moment": zeros, "cross_moment": zeros if cross_moment else None}
    return SimpleNamespace(k=k, runs=RUNS, **moments, **{f"{name}_se": value for name, value in moments.items()})


@pytest.mark.parametrize("rate", [1e-2, 1e-6])
@pytest.mark.parametrize("spread", [0, 4, 40])
def test_the_two_sided_tolerance_is_where_the_mixed_martingale_reaches_one_over_the_rate(spread, rate):
    """Over a normal t of precision c, exp(t S - t^2 V / 2) has the mean sqrt(c / (c + V)) exp(S^2 / (2 (c + V)))."""
    variance, budget = 4, 0.9 * rate
    total = RUNS * float(tolerances.two_sided(np.array(4.0), np.array(spread), RUNS, rate))
    V, c = RUNS * (spread + 2 * variance) / 3, RUNS * variance / (-2 * math.log(budget))
    expected = min(math.sqrt((c + V) * math.log((c + V) / c / budget**2)), math.sqrt(RUNS * variance / (0.1 * rate)))
    assert total == pytest.approx(expected)


def test_a_wild_sample_is_held_to_the_bounds_of_chebyshev_and_markov():
    mean, wild = np.array(4.0), np.array(1e30)
    assert tolerances.two_sided(mean, wild, RUNS, 1e-3) == pytest.approx(math.sqrt(4 / RUNS / 1e-4))
    assert tolerances.excess(mean, wild, RUNS, 1e-3) == pytest.approx(4 / 1e-4)


@pytest.mark.parametrize("spread", [0, 9, 900])
def test_the_excess_is_where_the_best_of_twenty_bets_reaches_its_share_of_the_rate(spread):
    relative = float(tolerances.excess(np.array(3.0), np.array(spread), RUNS, 1e-3)) / 3
    growth = max(RUNS * (t * relative + (t + math.log(1 - t)) * spread / 9) for t in 0.5 ** np.arange(1, 21))
    assert growth == pytest.approx(math.log(20 / 0.9e-3))


@pytest.mark.parametrize("side", [-1, 1])
def test_disagreement_begins_at_the_stated_tolerance(side):
    for rounding in (0, 0.05):
        tolerance = float(judged(3, variance=4, rounding=rounding).tolerance)
        inside, outside = (judged(3 + side * part * tolerance, variance=4, rounding=rounding) for part in (0.99, 1.01))
        assert (inside.verdict, outside.verdict) == ("agrees", "disagrees")
        assert (inside.score, inside.standard_error) == pytest.approx((0.99, 0.02), rel=1e-3)
        assert tolerance - rounding == pytest.approx(float(tolerances.two_sided(4, 4, RUNS, 1e-3)), rel=1e-3)


def test_entries_share_the_rate_and_the_worst_is_named():
    found = judge_values("x", [3, 3.5, 4, 3], 0.02, [3.0] * 4, runs=RUNS, variance=4, false_alarm=4e-3)
    assert found.tolerance[0] == pytest.approx(float(judged(3, variance=4, false_alarm=1e-3).tolerance))
    assert found.reason.startswith("entry [2] is 4 ")


@pytest.mark.parametrize("cross_moment", [False, True])
def test_the_checks_of_a_simulation_spend_its_rate_exactly(monkeypatch, cross_moment):
    rates = []

    def recording(*arguments, false_alarm, **facts):
        rates.append(false_alarm)
        return judge_values(*arguments, false_alarm=false_alarm, **facts)

    monkeypatch.setattr(judging, "judge_values", recording)
    judge(empty_run([0, 1, 5], cross_moment), [[1]], [0], model.Minibatch(0.5), 0.1, false_alarm=0.01)
    assert sum(rates) == pytest.approx(0.01)


@pytest.mark.parametrize(
    ("y", "beta0", "variances"),
    [(model.LinearModel([0], 6), [0], [9, 162, 162]), ([6], model.RandomStart([4], [[4]]), [4, 48, 36])],
    ids=["noise", "start"],
)
def test_standard_errors_come_from_the_exact_variances(y, beta0, variances):
    """The target and r are y / 2. For a standard normal z, (e, r) is (-3z, 3z) or (1 + 2z, 3)."""
    found = judge(empty_run([0], True), [[1]], y, model.WeightDecay(model.GradientDescent(), 1), 0.1, beta0)
    assert [RUNS * check.standard_error.item() ** 2 for check in found.checks] == pytest.approx(variances)


def test_agreement_needs_a_fine_tolerance_and_half_of_the_exact_spread():
    tolerance = float(judged(3, variance=4).tolerance)
    assert [judged(3, variance=4, size=size * tolerance).verdict for size in (2.1, 1.9)] == ["agrees", "inconclusive"]
    assert [judged(3, deviation, variance=4).verdict for deviation in (1.05, 0.95)] == ["agrees", "inconclusive"]


@pytest.mark.parametrize(
    ("verdicts", "label"),
    [
        ("aaa", badge("agrees")),
        ("iaa", badge("inconclusive")),
        ("iii", badge("inconclusive")),
        ("aid", badge("disagrees")),
        ("aia", (badge("agrees"), " to step 0, then inconclusive")),
        ("aaii", (badge("agrees"), " to step 1, then inconclusive")),
    ],
)
def test_a_label_says_how_far_the_steps_agree(verdicts, label):
    words, check = {"a": "agrees", "i": "inconclusive", "d": "disagrees"}, judged(3, variance=4)
    checks = [replace(check, k=k, verdict=words[letter]) for k, letter in enumerate(verdicts)]
    assert Judgement(checks, RUNS, 1e-3).label == label


def test_each_verdict_has_its_tone():
    assert [badge(word).tone for word in ("agrees", "inconclusive", "disagrees")] == ["good", "unknown", "bad"]


@pytest.mark.parametrize("error", [-3, 3])
def test_the_spread_is_measured_from_the_exact_value(error):
    spread = 4 * (RUNS - 1) / RUNS + error**2
    assert judged(3 + error, variance=4).tolerance == pytest.approx(tolerances.two_sided(4, spread, RUNS, 1e-3))


class Kicked(model.GradientDescent):
    """Its state starts with a constant, which the first step adds to beta."""

    def initial(self, beta0):
        return beta0, sp.OneMatrix(*beta0.shape)

    def update(self, state, X, y, alpha, masks):
        return super().update(state[:1], X, y, alpha, masks)[0] + state[1], sp.ZeroMatrix(*state[1].shape)


def test_a_constant_in_the_first_state_is_no_part_of_the_spread_of_the_start():
    """For a standard normal z, e_1 = 3 + z."""
    found = judge(empty_run([1], False), [[1]], [0], Kicked(), 0.5, model.RandomStart([4], [[4]]))
    assert [RUNS * check.standard_error.item() ** 2 for check in found.checks] == pytest.approx([1, 38])


def test_the_entry_that_is_named_is_one_that_decides():
    errors, exact = [0.02, 0.02, 0.02], [3.0] * 3
    assert judge_values("x", [3, 2, 3.01], errors, exact, runs=RUNS).reason.startswith("entry [1] is 2 ")
    assert judge_values("x", [3, 2, 3.5], errors, exact, runs=RUNS, nonnegative=True).reason.startswith("entry [2] ")


def test_a_single_run_is_judged():
    assert judge_values("x", 3, 0, 3.0, runs=1, variance=0).verdict == "agrees"
