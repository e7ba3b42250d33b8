"""What the kernel refuses to read or to derive, beside the nearest thing that it takes."""

from dataclasses import dataclass, replace
from fractions import Fraction

import pytest
import sympy as sp

from symbolic import (
    Averaged,
    FixedBatch,
    GradientDescent,
    Minibatch,
    Momentum,
    Scheme,
    ShuffledEpochs,
    SimplifiedDropout,
    SingleRow,
    WeightDecay,
)
from symbolic.model import LimitError
from verify import Claim
from verify.checker.language.terms import ONE, ZERO, RunArguments, Term, number
from verify.checker.language.tracing import trace
from verify.checker.proving.kernel import syntax as s
from verify.checker.proving.kernel.facts import ANY
from verify.checker.proving.kernel.givens import Givens
from verify.checker.proving.kernel.grammar import HOLE, check_terms
from verify.checker.proving.kernel.proofs import BelowThreshold, Certificate, Fact, ForEveryStep, Known, ProofError
from verify.checker.proving.kernel.reading import part_of_axis
from verify.checker.proving.kernel.replay import TRIAL_STEP, accept, derive, inference, trial_run

from .test_forgeries import DRIFTING, OBVIOUS, DoubledStart, Rule, SomeRows, cited, fact, known, run_of, total, x

SCALED_BY_Y = Rule(lambda beta, X, y, alpha: beta - alpha * (1 + sp.Trace(y.T @ y)) * beta)
CUBIC = Rule(lambda beta, X, y, alpha: beta - alpha * beta @ beta.T @ beta)


@dataclass(frozen=True)
class TwoParts(Scheme):
    """A rule with a second part of the state, by a function of both parts and X."""

    second: object

    def masks(self, n, d):
        return {}

    def initial(self, beta0):
        return beta0, beta0

    def update(self, state, X, y, alpha, masks):
        return state[0] - alpha * state[1], self.second(*state, X)


def given(build, hypotheses=lambda c: []):
    """Return the context of some hypotheses, which says of nothing else that it has a value, and build(c)."""
    built = []
    claim = trace(Claim("A context", hypotheses=hypotheses, statement=lambda c: built.append(build(c)) or c.p > 0))
    return Givens.of(claim, claim.statements[0]).context(claim), getattr(built[-1], "term", built[-1])


def A(c):
    return c.real("A", "d", "d")


def run(c, scheme=None, **changes):
    return run_of(c.moments(scheme or Minibatch(c.p), **changes))


def error(c, step, part=0, **changes):
    return s.random_vector(part, run(c, **changes), getattr(step, "term", step))


def changed(c, **changes):
    return replace(RunArguments.of(run(c)), **{name: value.term for name, value in changes.items()}).term


def target(run):
    return s.random_vector("target", run)


@pytest.mark.parametrize(
    ("term", "too_weak", "enough"),
    [
        (lambda c: 1 / x(c), lambda c: x(c) >= 0, lambda c: x(c) < 0),
        (lambda c: 1 / (x(c) + c.k), lambda c: x(c) >= 0, lambda c: x(c) >= 1),
        (lambda c: 1 / (x(c) * c.p + 1), lambda c: x(c) >= -1 / c.p, lambda c: x(c) >= 0),
        (lambda c: 1 / (x(c) * c.p + 1), lambda c: x(c) >= -5, lambda c: x(c) > 0),
        (lambda c: 1 / (x(c) * c.p + 1), lambda c: x(c) != 0, lambda c: x(c) * c.p + 1 != 0),
        (lambda c: x(c) ** (c.k - 1), lambda c: x(c) >= 0, lambda c: x(c) > 0),
        (lambda c: x(c) ** c.integer("j", -1), lambda c: x(c) >= 0, lambda c: c.integer("j", -1) >= 0),
        (lambda c: c.inverse(c.G), lambda c: c.min_eigenvalue(c.G) >= 0, lambda c: c.full_rank),
        (lambda c: c.inverse(A(c)), lambda c: c.norm(c.inverse(c.G)) > 0, lambda c: c.norm(c.inverse(A(c))) > 0),
        (lambda c: c.sqrt(x(c)), lambda c: x(c) != 0, lambda c: x(c) >= 0),
        (lambda c: c.log(x(c)), lambda c: x(c) >= 0, lambda c: x(c) > 0),
        (lambda c: c.exp(A(c)), lambda c: [], lambda c: c.norm(c.exp(A(c))) > 0),
        (lambda c: c.p ** x(c), lambda c: [], lambda c: c.p ** x(c) > 0),
        (lambda c: c.min_eigenvalue(A(c)), lambda c: [], lambda c: c.min_eigenvalue(A(c)) > 0),
        (lambda c: c.y[c.k], lambda c: c.k <= c.n, lambda c: c.k <= c.n - 1),
        (lambda c: c.y[-c.k - 1], lambda c: c.k <= c.n, lambda c: c.k <= c.n - 1),
        (lambda c: c.y[1:], lambda c: c.n >= 2, lambda c: [c.n >= 2, c.norm(c.y[1:]) > 0]),
        (lambda c: c.identity(c.n - 1), lambda c: [], lambda c: c.n >= 2),
        (lambda c: c.sum(lambda j: c.p**j, c.k - 1), lambda c: [], lambda c: c.k >= 1),
        (lambda c: c.sum(lambda j: 1 / (j + x(c)), c.k), lambda c: x(c) >= 0, lambda c: x(c) > 0),
        (
            lambda c: part_of_axis(c.n.term, (c.k - 1).term, c.k.term),
            lambda c: c.k <= c.n,
            lambda c: [c.k <= c.n, c.k >= 1],
        ),
        (lambda c: part_of_axis(c.n.term, ZERO, (c.k + 1).term), lambda c: [], lambda c: c.k + 1 <= c.n),
        (lambda c: c.moments(Minibatch).mean(c.k - 1), lambda c: [], lambda c: c.k >= 1),
        (lambda c: c.moments(Minibatch, x(c)).target, lambda c: x(c) >= 0, lambda c: x(c) > 0),
        (
            lambda c: c.moments(Minibatch(x(c))).target,
            lambda c: [x(c) >= 0, x(c) <= 1],
            lambda c: [x(c) > 0, x(c) <= 1],
        ),
        (lambda c: c.moments(Minibatch(c.alpha)).operator(c.I), lambda c: [], lambda c: c.alpha <= 1),
        (lambda c: c.moments(FixedBatch(c.k + 1)).target, lambda c: [], lambda c: c.k + 1 <= c.n),
        (lambda c: c.moments(FixedBatch(c.k, replace=True)).target, lambda c: [], lambda c: c.k >= 1),
        (
            lambda c: s.transfer(run(c, SomeRows(c.n - c.k)), c.I.term),
            lambda c: c.n > 1,
            lambda c: [c.k <= c.n, c.n > 1],
        ),
        (lambda c: c.moments(FixedBatch(2)).second_moment(1), lambda c: c.n >= 1, lambda c: [c.n >= 2, c.n > 1]),
        (
            lambda c: c.moments(Momentum(GradientDescent(), c.alpha)).target,
            lambda c: c.alpha <= 1,
            lambda c: c.alpha < 1,
        ),
        (
            lambda c: c.moments(Momentum(GradientDescent(), x(c))).target,
            lambda c: x(c) < 1,
            lambda c: [x(c) < 1, x(c) >= 0],
        ),
        (lambda c: c.moments(WeightDecay(GradientDescent(), x(c))).target, lambda c: [], lambda c: x(c) >= 0),
        (lambda c: c.moments(SingleRow("norm")).target, lambda c: c.trace(c.G) >= 0, lambda c: c.trace(c.G) > 0),
        (
            lambda c: c.moments(DRIFTING).target,
            lambda c: c.moments(DRIFTING).operator(c.I) >> 0,
            lambda c: c.moments(DRIFTING).mean(0) == 0,
        ),
        (lambda c: c.moments(Minibatch).fixed_point(), lambda c: [], lambda c: c.moments(Minibatch).fixed_point() >> 0),
        (
            lambda c: c.threshold(Minibatch),
            lambda c: (c.threshold(Minibatch) > 0) | (c.p > 0),
            lambda c: c.threshold(Minibatch) > 0,
        ),
        (
            lambda c: 1 / x(c),
            lambda c: c.sum(lambda j: 1 / x(c), c.k) >= 0,
            lambda c: c.sum(lambda i: 1 / x(c), c.n) >= 0,
        ),
    ],
)
def test_a_term_is_read_only_where_it_is_known_to_have_a_value(term, too_weak, enough):
    context, built = given(term, too_weak)
    with pytest.raises(ProofError):
        context.read(built)
    context, built = given(term, enough)
    assert context.read(built).form


class Alternating(GradientDescent):
    def at(self, k):
        return Minibatch("1/2") if k % 2 else GradientDescent()


def has_target(scheme):
    return lambda c: c.moments(scheme).target == 0


@pytest.mark.parametrize(
    ("term", "hypotheses"),
    [
        (lambda c: 1 / (c.p - c.p), None),
        (lambda c: c.expect(lambda D: c.norm(D @ c.y), "n"), None),
        (lambda c: c.expect(lambda D: 1 / (1 + c.trace(D)), "n"), None),
        (lambda c: c.sum(lambda i: abs(c.y[i]), c.n), None),
        (lambda c: c.sum(lambda i: c.y[i], c.d), None),
        (lambda c: Term("entries", (c.y.term, c.p.term)), None),
        (lambda c: s.identity(c.p.term), lambda c: c.p >= 1),
        (lambda c: Term("norm", (c.y.term,), c.y.term.shape), None),
        (lambda c: s.add(c.y.term, c.beta0.term), None),
        (lambda c: Term("hadamard", (c.y.term, c.beta0.term), c.y.term.shape), None),
        (lambda c: s.product(c.X.term, c.y.term), None),
        (lambda c: s.scalar("trace", c.X.term), None),
        (lambda c: s.divided(ONE, c.y.term), None),
        (lambda c: c.moments(Minibatch).limit(), lambda c: c.moments(Minibatch).fixed_point() >> 0),
        (lambda c: c.moments(Minibatch).limit(), lambda c: c.moments(Minibatch).limit() >> 0),
        (
            lambda c: c.moments(Averaged(Minibatch(c.p))).limit(),
            lambda c: c.moments(Averaged(Minibatch(c.p))).limit() >> 0,
        ),
        (lambda c: c.moments(Minibatch).operator(A(c)), None),
        (lambda c: c.moments(ShuffledEpochs(1)).mean(1), None),
        (lambda c: c.moments(Alternating()).mean(2), has_target(Alternating())),
        (lambda c: c.moments(Averaged(GradientDescent(), 1)).mean(1), None),
        (lambda c: c.moments(lambda k: Averaged(GradientDescent())).mean(0), None),
        (lambda c: c.moments(Averaged(DoubledStart())).mean(0), has_target(Averaged(DoubledStart()))),
        (lambda c: c.moments(Minibatch(1 / 3)).mean(1), None),
        (lambda c: c.moments(Minibatch([0.5, 0.25]), X=[[1], [2]], y=[1, 1], beta0=[0]).mean(1), None),
        (lambda c: c.moments(Minibatch, lambda k: c.p if k < 1 else c.alpha).mean(2), None),
        (lambda c: c.moments(FixedBatch(c.p + 1, replace=True)).mean(1), lambda c: c.p >= 0),
        (lambda c: c.moments(SCALED_BY_Y).mean(1), has_target(SCALED_BY_Y)),
        (lambda c: c.moments(CUBIC).mean(1), has_target(CUBIC)),
        (lambda c: s.transfer(run(c, SCALED_BY_Y), c.I.term), None),
        (lambda c: s.transfer(run(c, CUBIC), c.I.term), None),
        (lambda c: s.transfer(run(c, Momentum(GradientDescent(), c.p)), c.I.term), None),
        (lambda c: s.transfer(run(c, Averaged(GradientDescent())), c.I.term), None),
        (lambda c: s.transfer(run(c, alpha=lambda k: c.p / (k + 1)), c.I.term), None),
        (lambda c: s.drift(run(c, TwoParts(lambda beta, v, X: X.T @ X @ v + beta)), c.beta0.term), None),
        (lambda c: s.drift(run(c, TwoParts(lambda beta, v, X: v + beta)), c.beta0.term), None),
        (lambda c: s.drift(run(c), c.G.term), None),
        (lambda c: s.drift(run(c), c.y.term), None),
        (lambda c: target(changed(c, response=c.beta0)), None),
        (lambda c: Term("random", (changed(c, beta0=c.y),), (c.n.term, s.SAMPLES), "target"), None),
        (lambda c: s.gram(error(c, c.k), error(c, c.k + 9)), None),
        (lambda c: s.gram(error(c, c.k), error(c, c.k, alpha=c.p)), None),
        (lambda c: s.gram(c.G.term, c.G.term), None),
        (lambda c: error(c, c.k + 1), None),
        (lambda c: error(c, c.k, part=1), None),
        (lambda c: error(c, c.p), None),
        (lambda c: Term("random", (run(c),), (c.d.term, s.SAMPLES), "noise"), None),
    ],
)
def test_a_term_without_a_formula_or_a_meaning_is_not_read(term, hypotheses):
    context, built = given(term, hypotheses or (lambda c: []))
    with pytest.raises(ProofError):
        context.read(built)


def generic(c):
    return Term("variable", shape=c.beta0.term.shape, data=ANY)


def stable_by(threshold):
    return Fact(
        "contradiction", (Term("stable", (trial_run(threshold, TRIAL_STEP),)),), (Known(s.nonnegative(ZERO, True)),)
    )


def bounded(bound, threshold, strict=False):
    return BelowThreshold(getattr(bound, "term", bound), threshold.term, strict, stable_by(threshold.term))


@pytest.mark.parametrize(
    "reason",
    [
        lambda c: fact("no_such_fact"),
        lambda c: fact("square"),
        lambda c: fact("square", c.X, part=0),
        lambda c: fact("square", generic(c)),
        lambda c: fact("excluded_middle", s.equal(generic(c), c.beta0.term)),
        lambda c: fact("spectrum", c.G, part=4),
        lambda c: fact("square", Term("bound", data=1, whole=True)),
        lambda c: fact("trichotomy", c.G, c.I),
        lambda c: fact("trace_below_norm", c.y),
        lambda c: fact("excluded_middle", 1 / x(c) > 0),
        lambda c: fact("excluded_middle", Term("stable", (run(c),))),
        lambda c: fact("sources", s.random_vector("noise", run(c)), Term("random", (), (c.d.term, s.SAMPLES), "noise")),
        lambda c: ForEveryStep(c.p.term, 0, (c.p >= 0).term, None, known(c.p >= 0), ZERO),
        lambda c: ForEveryStep(c.n.term, 0, (c.n >= 0).term, None, known(c.n >= 0), ZERO),
        lambda c: ForEveryStep(c.k.term, Fraction(0), (c.k >= 0).term, None, known(c.k >= 0), ZERO),
        lambda c: ForEveryStep(c.k.term, 0, (c.norm(c.identity(c.k + 1)) == 1).term, None, OBVIOUS, ZERO),
        lambda c: bounded(x(c), c.threshold(Minibatch)),
        lambda c: bounded(ZERO, c.threshold(Minibatch), strict=True),
        lambda c: bounded(s.power(TRIAL_STEP, 2), c.threshold(Minibatch)),
        lambda c: bounded(ONE, c.threshold(Averaged(Minibatch(c.p)))),
        lambda c: cited(lambda c: c.norm(c.y) >= 0, total(known(c.p > 0)), [(c.y, c.X)]),
        lambda c: cited(lambda c: c.norm(c.y) == c.norm(c.y), OBVIOUS, [(c.y, c.beta0)]),
        lambda c: Certificate(),
    ],
)
def test_a_step_of_the_wrong_form_yields_nothing_even_from_absurd_hypotheses(reason):
    def absurd(c):
        return [c.array(0) < 0, c.G != c.I, c.threshold(Minibatch) + c.threshold(Averaged(Minibatch(c.p))) > 0]

    context, built = given(reason, absurd)
    assert derive(context, bounded(ONE, given(lambda c: [c.threshold(Minibatch)])[1][0])).op == "<="
    with pytest.raises(ProofError):
        derive(context, built)


def image(c, around):
    """Return a map of the fact `positive_map`, with a part inside that keeps no order."""
    return around(s.product(A(c).term, any_matrix(c), A(c).term))


def any_matrix(c):
    return Term("variable", shape=c.G.term.shape, data=ANY)


@pytest.mark.parametrize(
    "instance",
    [
        lambda c: fact("positive_map", image(c, lambda part: s.add(part, any_matrix(c))), c.G),
        lambda c: fact("positive_map", image(c, lambda part: s.add(any_matrix(c), part)), c.G),
        lambda c: fact("positive_map", image(c, lambda part: s.times(2, part)), c.G),
        lambda c: fact("positive_map", image(c, lambda part: s.applied("diag", part)), c.G),
        lambda c: fact("positive_map", image(c, lambda part: s.transfer(run(c), part)), c.G),
        lambda c: fact("positive_map", image(c, lambda part: s.product(A(c).T.term, part, A(c).term)), c.G),
        lambda c: fact(
            "positive_map", s.transfer(replace(RunArguments.of(run(c)), X=any_matrix(c)).term, any_matrix(c)), c.G
        ),
        lambda c: fact("listed_eigenvalues", c.diag(c.y)),
        lambda c: fact("blocks", c.G + c.I),
        lambda c: fact("unit_columns", Term("range", (ZERO, ONE))),
        lambda c: fact("same_target", run(c), run(c, beta0=2 * c.beta0), ONE),
        lambda c: fact("same_target", *[run(c, TwoParts(lambda beta, v, X: beta))] * 2, ONE),
        lambda c: fact("settled", error(c, c.k), s.CONSTANT),
        lambda c: fact("settled", error(c, s.INFINITY), error(c, c.k)),
        lambda c: fact("sources", s.CONSTANT, target(run(c))),
        lambda c: fact("transfer", c.G),
        lambda c: fact("average", run(c, Averaged(GradientDescent(), 1)), ZERO),
        lambda c: fact("average", run(c, Momentum(GradientDescent(), c.p)), ZERO),
        lambda c: fact("average", run(c, lambda k: Averaged(GradientDescent())), ZERO),
        lambda c: fact("below_threshold", run(c, Averaged(Minibatch(c.p)))),
        lambda c: fact("below_threshold", run(c, alpha=lambda k: c.p / (k + 1))),
        lambda c: fact("below_threshold", run(c, lambda k: Minibatch(c.p / (k + 1)))),
    ],
)
def test_a_fact_has_no_instance_at_terms_of_another_form(instance):
    with pytest.raises(ProofError, match="another form"):
        inference(given(instance)[1])


def test_a_bound_from_above_needs_a_map_that_is_its_own_adjoint():
    def bound(scheme):
        context, reason = given(
            lambda c: fact("above_threshold", run(c, scheme(c.p)), c.I), lambda c: c.threshold(scheme) > 0
        )
        return derive(context.assuming(Term("and", tuple(inference(reason)[0][:4]))), reason)

    assert bound(Minibatch).op == "<="
    with pytest.raises(ProofError, match="does not add up"):
        bound(SimplifiedDropout)


def test_a_fixed_point_is_centred_only_where_the_target_is_unique():
    context, reason = given(
        lambda c: fact("settled", error(c, s.INFINITY), s.CONSTANT), lambda c: c.moments(Minibatch).fixed_point() >> 0
    )
    assert derive(context.assuming(Term("regular", reason.arguments[0].args[:1])), reason).op == "=="
    with pytest.raises(ProofError, match="comparison is needed"):
        derive(context, reason)


def test_what_is_read_under_an_assumption_is_not_read_without_it():
    context, (term, bound, equation, k) = given(
        lambda c: [one.term for one in (1 / (c.k - 4), c.k >= 5, c.k == 5, c.k)]
    )
    assuming, replacing = context.assuming(bound), context.replacing(equation, k)
    assert assuming.read(term).form
    assert replacing.number(term) == 1
    for weaker in (context, assuming.without(k), replacing.without(k)):
        with pytest.raises(ProofError):
            weaker.read(term)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (lambda c: (c.p * c.p == c.alpha, c.p), "linear"),
        (lambda c: (c.p == c.alpha, c.p + c.alpha), "linear"),
        (lambda c: (c.G == c.I, c.I), "cannot be replaced"),
        (lambda c: (c.G == c.I, c.G + c.I), "one term"),
        (lambda c: (c.p + c.p, c.p), "comparison is needed"),
    ],
)
def test_an_equation_replaces_only_a_term_that_it_can_be_solved_for(parts, message):
    context, (equation, pattern) = given(parts)
    with pytest.raises(ProofError, match=message):
        context.replacing(equation.term, pattern.term)


class ThreeParts(GradientDescent):
    def initial(self, beta0):
        return (beta0,) * 3

    def update(self, state, X, y, alpha, masks):
        return state[0] - alpha * state[1], state[2], state[0]


def hole():
    return Term("floor", (Term("variable", data=f"{HOLE} True 1"),), whole=True)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        (lambda c: c.expect(lambda D: (D @ c.G) ** 9, "d"), "too many masks"),
        (lambda c: c.p**17, "power above"),
        (lambda c: Term("entries", (c.y.term, s.subtract(ZERO, c.p.term))), "index is a whole number"),
        (lambda c: Term("sum", (INDEX, c.k.term, s.add(INDEX, hole()))), "share their index"),
        (lambda c: s.transfer(run(c, alpha=lambda k: c.p if k < 1 else c.alpha), c.I.term), "branches on k"),
        (lambda c: s.random_vector(0, changed(c, start_covariance=A(c) + A(c).T), ZERO), "L L"),
        (lambda c: s.drift(run(c, ThreeParts()), c.beta0.term), "later one"),
        (lambda c: s.drift(run(c, TwoParts(lambda beta, v, X: X.T @ X @ v / 2)), c.beta0.term), "multiple of itself"),
        (lambda c: s.transfer(run(c, Rule(lambda beta, X, y, alpha: sp.exp(-alpha) * beta)), c.I.term), "normal form"),
    ],
)
def test_a_refusal_names_its_cause(term, message):
    context, built = given(term, lambda c: c.k >= 0)
    with pytest.raises(ProofError, match=message):
        context.read(built)


def test_a_moment_without_a_formula_is_a_letter_where_it_has_a_value():
    context, term = given(lambda c: c.moments(ShuffledEpochs(1)).target, has_target(ShuffledEpochs(1)))
    assert context.read(term).form


def test_a_proof_that_passes_a_limit_of_the_normal_form_is_not_accepted(monkeypatch):
    claim = trace(Claim("Trivial", statement=lambda c: c.p == c.p))

    def too_large(*_):
        raise LimitError("Too large.")

    monkeypatch.setattr("verify.checker.proving.kernel.replay.show", too_large)
    with pytest.raises(ProofError, match="Too large"):
        accept(claim, [OBVIOUS])


INDEX = Term("bound", data=1, whole=True)


@pytest.mark.parametrize(
    "term",
    [
        Term("<=", (ZERO, ONE, ONE)),
        Term("mask", shape=(ONE, ONE)),
        Term("zero", shape=(ONE,) * 3),
        Term("norm", (ONE,), data=Fraction(7, 13)),
        Term("neg", (s.nonnegative(ONE),)),
        Term("and", (ONE,)),
        Term("variable", data=f"{HOLE} True 1"),
        Term("variable", data=3),
        Term("sum", (number(2), ONE, ONE)),
        Term("sum", (Term("bound", data="1", whole=True), ONE, ONE)),
        Term("sum", (Term("bound", shape=(ONE,), data=1, whole=True), ONE, ONE)),
        Term("iterate", (INDEX, Term("bound", data=2, whole=True), ONE, ONE, ONE)),
        s.identity(Term("abs", (ONE, ONE))),
    ],
    ids=repr,
)
def test_a_term_that_no_claim_could_hold_is_refused_anywhere_in_a_proof(term):
    check_terms(total(Known(s.nonnegative(Term("sum", (INDEX, ONE, ONE))))))
    with pytest.raises(ProofError, match="not well formed"):
        check_terms(total(Fact("restated", (), (Known(term),))))


@pytest.mark.parametrize(
    ("change", "proofs", "message"),
    [
        (lambda claim: claim, [], "1 statements, and the proof 0"),
        (lambda claim: replace(claim, statements=()), [], "0 statements"),
        (lambda claim: replace(claim, guards=claim.statements), [OBVIOUS], "branches"),
        (lambda claim: replace(claim, variables={" samples": claim.variables["p"]}), [OBVIOUS], "space"),
        (lambda claim: claim, [Certificate(((None, ()),))], "not well formed"),
    ],
)
def test_what_is_no_proof_of_a_whole_claim_is_refused_with_the_cause(change, proofs, message):
    claim = trace(Claim("Trivial", statement=lambda c: c.p == c.p))
    accept(claim, [OBVIOUS])
    with pytest.raises(ProofError, match=message):
        accept(change(claim), proofs)
