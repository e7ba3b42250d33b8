"""Verdicts on small claims whose truth is known."""

import json
import math
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from multiprocessing import get_context

import numpy as np
import pytest

from numeric.batched import builtin
from symbolic import Bernoulli, Dropout, FixedBatch, GradientDescent, Minibatch, Momentum, Normal, Scheme
from symbolic.model import InputError, LimitError
from tests.enumeration import DropConnect
from tests.verify.checker.search.support import searched
from verify import Claim, ClaimError, SearchRanges, assert_holds, assert_proved, check
from verify.checker import verdicts
from verify.checker.evaluation.outcome import certify
from verify.checker.search.searching import WitnessSearch

BUDGET = 20


def verdict_on(statement, instances=BUDGET, **fields):
    return searched(Claim("A claim", statement=statement, **fields), instances)


def A(c):
    return c.real("A", "d", "d")


def B(c):
    return c.real("B", "d", "d")


@pytest.mark.parametrize(
    "statement",
    [
        lambda c: c.norm(A(c) @ B(c)) <= c.norm(A(c)) * c.norm(B(c)),
        lambda c: c.norm(c.G) == c.norm(c.X) ** 2,
        lambda c: c.exp(c.p) >= 1 + c.p,
        lambda c: c.log(c.alpha) <= c.alpha - 1,
        lambda c: c.sqrt(c.alpha * c.p) <= (c.alpha + c.p) / 2,
        lambda c: c.G << c.norm(c.G) * c.I,
        lambda c: c.G >> 0,
        lambda c: c.norm(c.X @ c.pseudo_inverse(c.X) @ c.y) <= c.norm(c.y),
        lambda c: 0 < c.p < 1,
        lambda c: (c.p < 0.5) or (c.p**2 >= 0.25),
        lambda c: c.max(abs(entry) for entry in c.y) <= c.norm(c.y),
        lambda c: c.spectral_radius(A(c)) <= c.norm(A(c)),
        lambda c: 0.1**c.k > 0,
        lambda c: c.max(*c.y) >= c.min(*c.y),
        lambda c: ([1] * c.n @ c.y) ** 2 <= c.n * (c.y @ c.y),
        lambda c: c.X @ c.pseudo_inverse(c.X) << c.identity(c.n),
        lambda c: (c.p < 0.3) == (c.p**2 < 0.09),
    ],
)
def test_a_true_statement_is_supported_even_where_it_ties_or_rounds(statement):
    assert verdict_on(statement).verdict == "supported"


@pytest.mark.parametrize(
    "statement",
    [
        lambda c: A(c) @ B(c) == B(c) @ A(c),
        lambda c: c.norm(A(c)) <= c.spectral_radius(A(c)),
        lambda c: c.norm(c.G) < c.trace(c.G),
        lambda c: c.exp(c.p) <= 1 + c.p + c.p**2 / 2,
        lambda c: c.G << c.diag(c.G),
        lambda c: c.p != c.array("1/2"),
        lambda c: 0.3 < c.p < 1,
        lambda c: c.n >= c.d,
        lambda c: c.d < 3,
        lambda c: (c.p < 0.3) != (c.p**2 < 0.09),
    ],
)
def test_a_false_statement_is_refuted_by_a_witness_that_replays(statement):
    claim = Claim("A claim", statement=statement)
    verdict = searched(claim, 150)
    assert verdict.verdict == "refuted"
    assert certify(claim, verdict.witness.values).broken is not None


def test_a_witness_is_small_enough_to_check_by_hand():
    witness = verdict_on(lambda c: A(c) @ B(c) == B(c) @ A(c)).witness
    left, right = (np.array(witness.values[name], dtype=int) for name in "AB")
    assert left.shape == (2, 2)
    assert np.abs([left, right]).max() == 1
    assert (left @ right != right @ left).any()


def test_two_irrational_sides_are_separated_by_a_fraction():
    witness = verdict_on(lambda c: c.sqrt(3 * c.p) <= c.sqrt(2 * c.p)).witness
    p = Fraction(witness.values["p"])
    assert 2 * p < Fraction(witness.between) ** 2 < 3 * p


def test_a_proof_that_assumes_a_unique_target_yields_to_a_singular_witness():
    verdict = verdict_on(lambda c: c.target == c.moments(beta0=0 * c.beta0).target, scheme=Minibatch)
    assert verdict.verdict == "refuted"
    X = np.array([[float(Fraction(entry)) for entry in row] for row in verdict.witness.values["X"]])
    assert np.linalg.matrix_rank(X) < X.shape[1]


def test_hypotheses_that_nothing_meets_decide_nothing():
    verdict = verdict_on(lambda c: c.p == c.p, hypotheses=lambda c: c.norm(c.X) < 0)
    assert (verdict.verdict, verdict.met) == ("undecided", 0)


def test_a_limit_that_does_not_exist_is_no_support():
    verdict = verdict_on(lambda c: c.limit() >> 0, scheme=Minibatch, hypotheses=lambda c: c.full_rank)
    assert verdict.verdict == "undecided"
    assert "c.threshold()" in verdict.reason


def test_instances_without_a_value_are_counted():
    verdict = verdict_on(lambda c: c.inverse(c.G) >> 0)
    assert verdict.verdict == "supported"
    assert 0 < sum(verdict.undefined.values()) < verdict.met
    assert "singular" in verdict.reason


def test_an_irrational_step_can_be_certified():
    def halves(c):
        run = c.moments(GradientDescent(), c.sqrt(2) / c.norm(c.G))
        return c.norm(run.mean(c.k)) <= c.norm(run.mean(0)) / 2**c.k

    assert verdict_on(halves, hypotheses=lambda c: c.full_rank).verdict == "refuted"


def test_an_irrational_parameter_is_certified_on_a_diagonal_design():
    def statement(c):
        top, bottom = c.norm(c.X), c.sqrt(c.min_eigenvalue(c.G))
        return c.threshold(Momentum(GradientDescent(), ((top - bottom) / (top + bottom)) ** 2)) <= 3 / top**2

    assert verdict_on(statement, 200, hypotheses=lambda c: c.full_rank).verdict == "refuted"


@pytest.mark.parametrize(
    "run", [lambda c: c.moments(Minibatch(1 / 3), 1), lambda c: c.moments(GradientDescent, lambda k: 1 / (k + 3))]
)
def test_the_rounding_of_a_python_float_refutes_nothing(run):
    values = {"X": [[1]], "y": [0], "beta0": [3]}
    assert certify(Claim("True", statement=lambda c: run(c).mean(1)[0] <= 2), values).broken is None
    assert certify(Claim("False", statement=lambda c: run(c).mean(1)[0] <= 1.999999), values).broken is not None


def test_thresholds_of_several_schemes_are_compared_over_an_integer():
    def mean_gradient_threshold(c, size):
        return size * c.threshold(FixedBatch(size))

    def grows(c):
        size = c.integer("b", 1, c.n - 1)
        return mean_gradient_threshold(c, size) <= mean_gradient_threshold(c, size + 1)

    def summed_grows(c):
        size = c.integer("b", 1, c.n - 1)
        return c.threshold(FixedBatch(size)) <= c.threshold(FixedBatch(size + 1))

    assert verdict_on(grows, hypotheses=lambda c: c.full_rank).verdict == "supported"
    assert verdict_on(summed_grows, hypotheses=lambda c: c.full_rank).verdict == "refuted"


def test_a_users_rule_needs_no_more_code():
    verdict = verdict_on(
        lambda c: c.limit() == 0,
        30,
        scheme=DropConnect,
        hypotheses=lambda c: [c.full_rank, c.alpha < c.threshold()],
    )
    assert verdict.verdict == "refuted"


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        (lambda c: c.nrom(c.X) <= 1, "nrom"),
        (lambda c: math.sqrt(c.p) <= 1, "c.sqrt"),
        (lambda c: np.linalg.norm(c.X) <= 1, "c.norm"),
        (lambda c: c.G * c.G == c.G, "ambiguous"),
        (lambda c: c.norm(1 - c.G) >= 0, r"a \* c.I"),
        (lambda c: c.G <= c.G, "A << B"),
        (lambda c: c.X @ c.X == c.X @ c.X, "Cannot multiply"),
        (lambda c: c.mean(c.k) == 0, "no scheme"),
        (lambda c: c.moments(FixedBatch).mean(1) == 0, "batch size"),
        (lambda c: c.moments(Minibatch).mean(-1) == 0, "k must be"),
        (lambda c: c.norm(c.X), "must return comparisons"),
        (lambda c: None, "must return comparisons"),
    ],
)
def test_a_mistake_is_reported_with_its_line(statement, cause):
    with pytest.raises(ClaimError, match=rf"test_verdicts.py, line {statement.__code__.co_firstlineno}: .*{cause}"):
        verdict_on(statement)


def test_a_moment_that_cancels_at_the_meant_probability_is_not_refuted_by_its_rounding():
    def statement(c):
        return c.norm(c.moments(Minibatch(1 / 3), 3, X=[[1]], y=[1], beta0=[c.real("b")]).mean(1)) + 1 <= 1

    assert verdict_on(statement).verdict != "refuted"


class Scaled(Minibatch):
    """It inherits an __eq__ that sees p alone."""

    def __init__(self, p, gain):
        super().__init__(p)
        self.gain = gain

    def update(self, state, X, y, alpha, masks):
        return super().update(state, X, y, alpha * self.gain, masks)


class GaussianKaczmarz(Scheme):
    def masks(self, n, d):
        return {"s": Normal(n, 1)}

    def update(self, state, X, y, alpha, masks):
        (beta,), s = state, masks["s"]
        return (beta + X.T @ s @ (s.T @ X @ X.T @ s).inv() @ s.T @ (y - X @ beta),)


def halving(c):
    return [c.d == 1, c.full_rank, 2 * c.alpha * c.norm(c.G) == 1, c.k >= 100]


TRAPS = {
    "schemes that == calls equal": (
        lambda c: c.moments(Scaled(c.p, 1)).mean(c.k) == c.moments(Scaled(c.p, 2)).mean(c.k),
        lambda c: [],
    ),
    "many rows": (
        lambda c: c.moments(Dropout).target == c.inverse(c.G) @ c.X.T @ c.y,
        lambda c: [c.n >= 20, c.full_rank],
    ),
    "wide": (lambda c: c.trace(c.G) <= 3 * c.norm(c.G), lambda c: c.d > c.n),
    "an equation of sizes": (lambda c: c.trace(c.G) <= c.norm(c.G), lambda c: c.n == c.d**2 + 7),
    "an own size": (lambda c: sum(abs(t) for t in c.real("v", "m")) <= 2 * c.norm(c.real("v", "m")), lambda c: []),
    "a late step": (lambda c: c.norm(c.mean(c.k)) <= 0.5**c.k * c.norm(c.mean(0)) / 1000, halving),
    "below rounding": (lambda c: 1 - 0.5**c.k == 1, lambda c: c.k >= 60),
    "a whole exponent": (lambda c: (1 - c.alpha) ** (c.k**2) >= 0, lambda c: []),
    "one tie": (lambda c: 27 * c.p * (1 - c.p) ** 2 < 4, lambda c: []),
}


@pytest.mark.parametrize("name", TRAPS)
def test_an_error_that_floats_or_a_list_of_sizes_would_hide_is_refuted(name):
    statement, hypotheses = TRAPS[name]
    assert verdict_on(statement, 1000, hypotheses=hypotheses, scheme=GradientDescent).verdict == "refuted"


def test_a_number_that_python_has_rounded_is_named():
    verdict = verdict_on(lambda c: c.alpha / (1 - 0.99999) <= 100000 * c.alpha)
    assert (verdict.verdict, "1/100000" in verdict.reason) == ("undecided", True)


def test_a_claim_that_has_values_for_one_row_only_is_not_supported():
    verdict = verdict_on(
        lambda c: c.trace(c.second_moment(1)) <= 0,
        hypotheses=lambda c: [c.full_rank, c.residual == 0],
        scheme=GaussianKaczmarz(),
    )
    assert verdict.verdict == "undecided"


def test_a_proof_needs_hypotheses_that_can_be_met():
    claim = Claim("Trace", statement=lambda c: c.trace(A(c) @ B(c)) == c.trace(B(c) @ A(c)))
    verdict = assert_proved(claim)
    assert json.loads(json.dumps(verdict.as_json()))["proof"] == json.loads(json.dumps(verdict.proof.as_json()))
    assert repr(verdict).splitlines()[1:] == repr(claim).splitlines()[1:]
    assert check(claim.but("Vacuous", hypotheses=lambda c: c.norm(A(c)) < 0), BUDGET).verdict == "undecided"


def test_a_proof_beside_a_witness_is_a_fault_of_the_checker():
    proof = assert_proved(Claim("True", statement=lambda c: c.p == c.p)).proof
    claim = Claim("False", statement=lambda c: c.p == 2 * c.p)
    search = WitnessSearch(claim, verdicts.traced_or_branching(claim), SearchRanges(), 0)
    search.glance(BUDGET)
    with pytest.raises(verdicts.DisagreementError):
        verdicts.concluded(claim, search, proof)


def test_a_claim_that_branches_is_not_proved_and_says_where():
    claim = Claim("Branches", statement=lambda c: (c.p if c.p < 0.5 else 1 - c.p) <= 0.5)
    verdict = assert_holds(claim, BUDGET)
    assert f"test_verdicts.py, line {claim.statement.__code__.co_firstlineno}" in verdict.obstacle
    assert "No proof" in verdict._repr_markdown_()
    with pytest.raises(AssertionError, match="not proved, but supported"):
        assert_proved(claim, BUDGET)


def test_assert_holds_fails_with_the_witness():
    with pytest.raises(AssertionError, match="False is refuted: At p = 1/2"):
        assert_holds(Claim("False", statement=lambda c: c.p**2 > c.p), BUDGET)


def test_the_verdict_depends_on_the_seed_and_not_on_the_executor():
    claim = Claim(
        "A claim", scheme=Minibatch, statement=lambda c: c.norm(c.mean(c.k)) ** 2 <= c.trace(c.second_moment(c.k))
    )
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert searched(claim, 200, seed=3, executor=pool) == searched(claim, 200, seed=3)
    assert searched(claim, 1, seed=4) != searched(claim, 1, seed=3)


def test_options_outside_their_limits_are_refused():
    claim = Claim("Half", statement=lambda c: c.p <= 0.5)
    with pytest.raises(InputError, match="at least 1"):
        check(claim, 0)
    with pytest.raises(LimitError, match="past the limit"):
        check(claim, verdicts.MAX_INSTANCES + 1)
    with pytest.raises(LimitError, match="range of d"):
        SearchRanges(d=10**6)


def test_a_fault_of_ours_is_not_taken_for_an_instance_without_a_value(monkeypatch):
    monkeypatch.setattr(builtin.BuiltInRule, "steps", None)
    with pytest.raises(TypeError):
        check(Claim("A claim", scheme=Minibatch, statement=lambda c: c.second_moment(c.k) >> 0))


def test_a_mistake_inside_a_rule_names_its_line():
    class Misspelt(Scheme):
        def masks(self, n, d):
            return {"W": Bernoulli(n, 0.5)}

        def update(self, state, X, y, alpha, masks):
            return (state[0] + 1 / 0 * alpha * X.T @ y,)

    with pytest.raises(ClaimError, match=r"test_verdicts.py, line \d+: ZeroDivisionError"):
        check(Claim("A claim", scheme=Misspelt(), statement=lambda c: c.second_moment(c.k) >> 0))
