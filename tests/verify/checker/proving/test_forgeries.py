"""Proofs of false claims, built by hand. Each would pass but for one check of the kernel."""

from dataclasses import dataclass
from fractions import Fraction

import pytest

from symbolic import Averaged, GradientDescent, InputDropout, Minibatch, Scheme, Subset
from verify import Claim
from verify.checker.evaluation.outcome import certify
from verify.checker.language.terms import ONE, ZERO, Term, number, replaced
from verify.checker.language.tracing import trace
from verify.checker.proving.kernel import syntax as s
from verify.checker.proving.kernel.proofs import (
    BelowThreshold,
    Cases,
    Certificate,
    Each,
    Fact,
    ForEveryStep,
    Have,
    Known,
    Lemma,
    ProofError,
)
from verify.checker.proving.kernel.replay import accept, inference

OBVIOUS = Certificate()
FORGERIES = []
VALUES = {"X": [[1], [2]], "y": [1, 1], "beta0": [1], "beta_star": [0], "alpha": "1/10", "p": "1/2", "k": 1, "x": -1}


def forgery(hypotheses=lambda c: [], noise=False, **witness):
    """List a function that returns a statement and its proof. The `witness` changes VALUES to refute it."""

    def listed(forge):
        FORGERIES.append(pytest.param(forge, hypotheses, noise, VALUES | witness, id=forge.__name__))
        return forge

    return listed


def fact(name, *arguments, premises=(), part=None):
    return Fact(name, tuple(getattr(one, "term", one) for one in arguments), premises, part)


def said(reason):
    return s.opened(inference(reason)[1])


def known(relation):
    return Known(relation.term)


def total(*summands, weight=1, multiplier=()):
    factors = (one if isinstance(one, tuple) else (one,) for one in summands)
    return Certificate(tuple((Fraction(weight), one) for one in factors), multiplier)


def run_of(moments):
    return moments.target.term.args[0]


def x(c):
    return c.real("x")


@dataclass(frozen=True)
class Rule(Scheme):
    """A step without masks, by a function of beta, X, y and alpha."""

    step: object

    def masks(self, n, d):
        return {}

    def update(self, state, X, y, alpha, masks):
        return (self.step(state[0], X, y, alpha),)


class DoubledStart(GradientDescent):
    def initial(self, beta0):
        return (2 * beta0,)


@dataclass(frozen=True)
class SomeRows(Scheme):
    count: object

    def masks(self, n, d):
        return {"W": Subset(n, self.count)}

    update = Minibatch.update


DRIFTING = Rule(lambda beta, X, y, alpha: beta + alpha * X.T @ y)


# Certificates


@forgery()
def a_sum_that_does_not_add_up(c):
    return x(c) >= 0, total(known(c.p > 0))


@forgery()
def a_hypothesis_that_was_never_made(c):
    return x(c) >= 0, known(x(c) >= 0)


@forgery()
def a_reason_for_something_else(c):
    return x(c) >= 0, known(c.p > 0)


@forgery()
def a_negative_weight(c):
    return c.p <= 0, total(known(c.p > 0), weight=-1)


@forgery(lambda c: x(c) >= 0, x=0)
def a_strict_goal_from_a_weak_bound(c):
    return c.p * x(c) > 0, total((known(c.p > 0), known(x(c) >= 0)))


@forgery()
def a_strict_goal_from_a_weight_of_zero(c):
    return c.p < c.p, total(known(c.p > 0), weight=0)


@forgery()
def a_difference_from_a_weight_of_zero(c):
    return c.p != c.p, total(known(c.p > 0), weight=0)


@forgery(lambda c: x(c) >= 0, x=0)
def a_difference_from_a_weak_bound(c):
    return c.array(0) != x(c), total(known(x(c) >= 0))


@forgery()
def an_equation_from_a_positive_term(c):
    return c.array(0) == c.p, total(known(c.p > 0))


@forgery(lambda c: c.array(0) != x(c))
def a_sign_from_a_difference(c):
    return x(c) > 0, total(known(c.array(0) != x(c)))


@forgery(lambda c: c.array(0) != x(c), x="-1/2")
def a_difference_from_two_differences(c):
    return c.array(0) != x(c) + c.p, total(known(c.array(0) != x(c)), known(c.p > 0))


@forgery(lambda c: c.array(0) != x(c))
def a_multiplier_of_either_sign(c):
    return x(c) >= 0, total(fact("square", x(c)), multiplier=(known(c.array(0) != x(c)),))


@forgery(lambda c: [x(c) >= 0, x(c) * c.p <= 0], x=0)
def a_multiplier_that_may_be_zero(c):
    return c.p <= 0, total(known(x(c) * c.p <= 0), multiplier=(known(x(c) >= 0),))


# Logic


@forgery()
def a_lemma_that_is_not_shown(c):
    return x(c) >= 0, Have((x(c) >= 0).term, OBVIOUS, known(x(c) >= 0))


@forgery()
def one_of_two_cases(c):
    return x(c) >= 0, Cases(fact("excluded_middle", x(c) >= 0), (known(x(c) >= 0),))


@forgery()
def one_case_used_in_the_other(c):
    return x(c) >= 0, Cases(fact("excluded_middle", x(c) >= 0), (known(x(c) >= 0),) * 2)


@forgery()
def no_parts_of_an_empty_alternative(c):
    return c.any(), Each(())


@forgery()
def one_of_two_parts(c):
    return c.any(c.all(c.p > 0, x(c) >= 0)), fact(
        "alternative", c.any(c.all(c.p > 0, x(c) >= 0)), c.all(c.p > 0, x(c) >= 0), premises=(Each((known(c.p > 0),)),)
    )


@forgery()
def a_part_that_is_not_shown(c):
    both = c.all(c.p > 0, x(c) >= 0)
    return c.any(both), fact("alternative", c.any(both), both, premises=(Each((known(c.p > 0), OBVIOUS)),))


@forgery()
def no_cases_of_what_is_no_alternative(c):
    return x(c) >= 0, Cases(Fact("restated", (Term("and"),), (Each(()),)), ())


@forgery()
def an_alternative_that_is_not_among_them(c):
    return (x(c) > 0) | (x(c) > 1), fact("alternative", (x(c) > 0) | (x(c) > 1), c.p > 0)


@forgery()
def a_premise_without_proof(c):
    return x(c) >= 0, fact("restated", x(c) >= 0)


@forgery()
def a_premise_with_a_false_proof(c):
    return x(c) >= 0, fact("restated", x(c) >= 0, premises=(OBVIOUS,))


@forgery()
def one_alternative_as_a_part(c):
    return x(c) >= 0, fact("excluded_middle", x(c) >= 0, part=0)


@forgery()
def an_inequality_as_a_replacement(c):
    return c.p == 0, Have((c.p > 0).term, known(c.p > 0), OBVIOUS, c.p.term)


@forgery(lambda c: x(c) * x(c) == x(c), x=0)
def an_equation_solved_although_it_is_not_linear(c):
    equation = x(c) * x(c) == x(c)
    return x(c) == 1, Have(equation.term, known(equation), OBVIOUS, x(c).term)


@forgery(lambda c: x(c) * c.p == x(c), x=0)
def an_equation_divided_by_what_may_be_zero(c):
    equation = x(c) * c.p == x(c)
    return c.p == 1, Have(equation.term, known(equation), OBVIOUS, c.p.term)


@forgery()
def a_sign_from_a_root_that_has_no_value(c):
    return x(c) >= 0, fact("square_root", x(c), part=2)


# Terms that no claim could hold


@forgery(x=1)
def an_absolute_value_of_two_terms(c):
    return x(c) <= 0, fact("extreme", Term("abs", (ZERO, x(c).term)), part=1)


@forgery(X=[[1, 0], [0, 1]], beta0=[0, 0], beta_star=[0, 0])
def an_identity_that_does_not_fit(c):
    return c.trace(c.G) ** 2 <= c.trace(c.G @ c.G), fact("cauchy_schwarz", c.identity(1), c.G)


# Induction


def every_step(c, statement, base, step, first=0, at=None):
    return statement, ForEveryStep(c.k.term, first, statement.term, base, step, c.k.term if at is None else at)


@forgery()
def an_induction_with_a_false_base(c):
    return every_step(c, c.k >= 5, OBVIOUS, total(known(c.k >= 5), ()))


@forgery()
def an_induction_with_a_false_step(c):
    return every_step(c, c.k <= 0, OBVIOUS, known(c.k <= 0))


@forgery(k=0)
def an_induction_used_before_its_start(c):
    return every_step(c, c.k >= 1, None, known(c.k >= 1), first=1)


@forgery()
def a_step_that_is_shown_in_no_way(c):
    return every_step(c, c.k <= 0, None, OBVIOUS)


@forgery(lambda c: c.k >= 5, k=5)
def a_hypothesis_on_one_step_used_at_every_step(c):
    return c.array(0) >= 5, ForEveryStep(c.k.term, 0, (c.k >= 5).term, None, known(c.k >= 5), ZERO)


@forgery(lambda c: c.k == 5, k=5)
def an_equation_for_one_step_used_at_every_step(c):
    step = ForEveryStep(c.k.term, 0, (c.k == 5).term, None, OBVIOUS, ZERO)
    return c.array(0) == 5, Have((c.k == 5).term, known(c.k == 5), step, c.k.term)


@forgery()
def an_induction_read_between_its_steps(c):
    return c.floor(c.p) == c.p, ForEveryStep(
        c.k.term, 0, s.equal(s.scalar("floor", c.k.term), c.k.term), None, OBVIOUS, c.p.term
    )


# Lemmas


def cited(statement, proof, values, hypotheses=lambda c: []):
    lemma = trace(Claim("A lemma", hypotheses=hypotheses, statement=statement))
    return Lemma(lemma, proof, tuple((old.term, new.term) for old, new in values), ())


@forgery()
def a_false_lemma(c):
    return x(c) >= 0, cited(lambda c: x(c) >= 0, OBVIOUS, ())


@forgery()
def a_lemma_outside_its_hypotheses(c):
    return x(c) >= 0, cited(lambda c: x(c) >= 0, known(x(c) >= 0), (), lambda c: x(c) >= 0)


@forgery()
def a_lemma_outside_the_range_of_its_variable(c):
    return x(c) > 0, cited(lambda c: c.p > 0, known(c.p > 0), [(c.p, x(c))])


@forgery()
def a_lemma_on_integers_at_a_fraction(c):
    whole = s.equal(s.scalar("floor", c.k.term), c.k.term)
    lemma = cited(lambda c: c.k.apply("floor") == c.k, OBVIOUS, [(c.k, c.p)])
    assert lemma.claim.statements == (whole,)
    return c.floor(c.p) == c.p, Lemma(lemma.claim, lemma.proof, lemma.values, (total(known(c.p > 0)),))


@forgery()
def a_lemma_on_masks_at_any_matrix(c):
    W = c.mask("W", "d")
    return c.G == c.G @ c.G, cited(lambda c: c.mask("W", "d") == W @ W, OBVIOUS, [(W, c.G)])


@forgery()
def a_lemma_with_a_value_for_what_is_no_variable(c):
    return c.p * c.p == x(c), cited(lambda c: c.p * c.p == c.p**2, OBVIOUS, [(c.p**2, x(c))])


@forgery(x=0)
def a_lemma_where_it_has_no_value(c):
    return x(c) != 0, cited(lambda c: x(c) != 0, known(x(c) != 0), (), lambda c: x(c) / x(c) == 1)


# Runs


@forgery()
def a_target_that_does_not_exist(c):
    run = c.moments(DRIFTING)
    nothing = fact("target", run_of(run), part=0)
    return c.alpha * c.X.T @ c.y == 0 * run.covariance(0) @ c.beta0, nothing


@forgery(b=0)
def a_batch_that_may_be_empty(c):
    b = c.integer("b", 0, c.n)
    return b + 0 * c.norm(c.moments(SomeRows(b)).target) >= 1, known(b >= 1)


@forgery(lambda c: [c.d == 1, c.beta_star == 0], noise=True)
def one_target_for_steps_that_agree_at_the_mean_response(c):
    runs = c.moments(InputDropout(GradientDescent(), "1/2")), c.moments(GradientDescent())
    terms = [at_one_column(c, run_of(run)) for run in runs]
    zero = at_one_column(c, (c.beta_star == 0).term)
    same = fact("same_target", *terms, number(2), premises=(OBVIOUS, total((), weight=-2)), part=1)
    proof = Have(said(same), same, OBVIOUS, said(same).args[0])
    return runs[0].target_covariance == runs[1].target_covariance, Have(zero, Known(zero), proof, zero.args[0])


def at_one_column(c, term):
    return replaced(term, {c.d.term: ONE})


@forgery(lambda c: c.beta0 == 0, beta0=[0], k=0)
def an_average_that_changes_its_own_start(c):
    averaged, plain = (c.moments(scheme) for scheme in (Averaged(GradientDescent()), GradientDescent()))
    later = c.moments(Averaged(GradientDescent()), beta0=averaged.mean(1))
    other = c.moments(GradientDescent(), beta0=plain.mean(1))
    return later.mean(0) == other.mean(0), fact("average", run_of(later), ZERO, part=1)


@forgery()
def an_average_that_starts_elsewhere(c):
    averaged = c.moments(Averaged(DoubledStart()))
    return averaged.mean(0) + averaged.target == 2 * c.beta0, OBVIOUS


@forgery(alpha=1)
def a_fixed_point_taken_for_a_limit(c):
    run = c.moments(Minibatch(c.p))
    factor = s.random_vector(0, run_of(run), s.add(s.INFINITY, ZERO))
    return run.fixed_point() >> 0, fact("square", s.transposed(factor))


@forgery(alpha=1)
def a_fixed_point_taken_for_a_second_moment(c):
    run = c.moments(Minibatch(c.p))
    return run.fixed_point() >> 0, fact("second_moment", s.random_vector(0, run_of(run), s.INFINITY))


@forgery()
def a_threshold_without_stability(c):
    threshold = c.threshold(GradientDescent())
    return threshold >= 1, BelowThreshold(ONE, threshold.term, False, OBVIOUS)


@pytest.mark.parametrize(("forge", "hypotheses", "noise", "witness"), FORGERIES)
def test_a_forged_proof_of_a_false_claim_is_rejected(forge, hypotheses, noise, witness):
    proofs = []

    def statement(c):
        relation, proof = forge(c)
        proofs.append(proof)
        return relation

    traced = trace(Claim("A forgery", hypotheses=hypotheses, statement=statement, noise=noise))
    assert certify(traced, witness).broken
    with pytest.raises(ProofError):
        accept(traced, proofs[-1:])
