"""Limits and thresholds: that a limit exists, the equation that it meets, and the threshold from either side."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations_with_replacement

from symbolic.algebra.normal_form.scalars import Laurent
from verify.checker.language.terms import RunArguments, Term, subterms
from verify.checker.proving.kernel import syntax as s
from verify.checker.proving.kernel.facts import threshold_of
from verify.checker.proving.kernel.proofs import Argument, BelowThreshold, Fact, Known, ProofError
from verify.checker.proving.kernel.replay import TRIAL_STEP, inference, trial_context, trial_run

from .certificates import certificate
from .equations import apply, define, reading, regular, sources_of, target_of
from .scope import Scope, conclusion, fact


def stable(scope: Scope, goal: Term) -> Argument | None:
    """Show that a run's second moment converges: from its threshold, or from a quadratic form that each step lowers."""
    (run,) = goal.args
    given = RunArguments.of(run)
    with suppress(ProofError):
        if Term("has_value", (threshold := threshold_of(run),)) in scope.context.known:
            below = scope.prove(s.at_most(given.alpha, threshold, strict=True), "threshold")
            if (
                below
                and (unique := regular(scope, run))
                and (positive := scope.prove(s.nonnegative(given.alpha, strict=True)))
            ):
                return fact("below_threshold", run, premises=(below, positive, unique))
    for weight in _weights(given.X):
        decrease = s.nonnegative(s.subtract(weight, s.transfer(run, weight, adjoint=True)), strict=True)
        define(scope, decrease)
        if (proof := scope.prove(decrease)) and (definite := scope.prove(s.nonnegative(weight, strict=True))):
            return fact("lyapunov", run, weight, premises=(proof, definite))
        if weight.op == "identity":
            scope.effort.open_step = ("that the second moment converges", decrease)
    return None


def _weights(X: Term) -> list[Term]:
    return [s.identity(X.shape[1]), s.product(s.transposed(X), X)]


def settle(scope: Scope, goal: Term) -> None:
    """Show that each limit in the goal exists, and add the equations that limits and fixed points meet."""
    terms = subterms([goal])
    for term in (term for term in terms if term.op in ("limit", "fixed_point") and scope.mark(("settled", term))):
        (run,) = term.args
        if term.op == "limit":
            if (known := scope.show(Term("stable", (run,)))) is None:
                raise ProofError("It was not shown that the limit exists.")
            scope.effort.needed.add(known.proposition)
            scope.effort.needed.add(scope.use(fact("stable_is_regular", run, premises=(known,))).proposition)
        elif regular(scope, run) is None:
            continue
        rule = scope.context.rule(RunArguments.of(run).scheme)
        parts = [s.random_vector(part, run, s.INFINITY) for part in range(len(rule.step.state))]
        others = [*sources_of(run), *[target_of(run)] * (target_of(run).op == "random")]
        for part, other in ((part, other) for part in parts for other in others):
            apply(scope, fact("settled", part, other))
        # A trace of the equation serves a bound on a trace, and anything else needs it in every place.
        is_traced = not goal.args[0].shape and not any(one.op == "norm" and term in subterms([one]) for one in terms)
        for pair in combinations_with_replacement(parts, 2):
            equation = fact("settled", *pair)
            define(scope, conclusion(equation))
            if is_traced or _is_zero_claim(goal):
                scope.use(equation)
            else:
                apply(scope, equation)


def _is_zero_claim(goal: Term) -> bool:
    return goal.op == "==" and any(side.op == "zero" for side in goal.args)


def by_threshold(scope: Scope, goal: Term) -> Argument | None:
    """Prove a goal that is linear in a threshold, by bounding that from the side that the goal needs."""
    gap = scope.gap(goal)
    value, _ = scope.letters.cleared(gap.value.number)
    for unknown in sorted(value.unknowns):
        threshold = scope.meaning(unknown)
        if threshold is None or threshold.op != "threshold" or {dict(m).get(unknown, 0) for m, _ in value} - {0, 1}:
            continue
        slope = Laurent(term for term in value if unknown in dict(term[0])) * Laurent.unknown(unknown, -1)
        inverse = reading(scope, lambda slope=slope: scope.context.reciprocal(slope))  # type: ignore[misc]
        bound = scope.spell.number(scope.letters.lowest((slope * Laurent.unknown(unknown) - value) * inverse))
        for bounded in _bounds(scope, goal, threshold, bound, gap.sign == ">"):
            inner = scope.inner(bounded.context)
            if found := certificate(inner, inner.gap(goal).value.number, gap.sign == ">"):
                return bounded.closed(found)
    return None


def _bounds(scope: Scope, goal: Term, threshold: Term, bound: Term, strict: bool) -> Iterator[Scope]:
    """Yield scopes in which the threshold is known to lie on one side of the bound."""
    base = scope.inner(None, "threshold")
    if (positive := base.show(s.nonnegative(bound, strict=True))) is None:
        return
    base.effort.needed.add(positive.proposition)
    for is_lower in (True, False):
        statement = s.at_most(bound, threshold, strict) if is_lower else s.at_most(threshold, bound)
        with base.at_most(0):
            trial = base.inner(base.context.assuming(statement))
            if certificate(trial, trial.gap(goal).value.number, strict) is None:
                continue
        if is_lower:
            inner = base.inner(trial_context(base.context, bound, strict))
            proof = inner.prove(Term("stable", (trial_run(threshold, TRIAL_STEP),)))
            reason: Argument | None = proof and BelowThreshold(bound, threshold, strict, proof)
        else:
            reason = _unstable(base, trial_run(threshold, bound), positive)
        if reason is not None:
            base.have(statement, reason)
            yield base


def _unstable(scope: Scope, run: Term, positive: Known) -> Argument | None:
    """Find a symmetric matrix that one step at the bound does not shrink."""
    X = RunArguments.of(run).X
    if (unique := regular(scope, run)) is None:
        return None
    gram = s.product(s.transposed(X), X)
    top = s.eigenvector(gram, "max_eigenvalue")
    for matrix in (s.identity(X.shape[1]), s.product(top, s.transposed(top)), gram):
        inner = scope.inner()
        if top in subterms([matrix]):
            value = s.scalar("max_eigenvalue", gram)
            define(inner, s.nonnegative(value))
            for part in (0, 1):
                apply(inner, fact("eigenvector", value, part=part))
        reason = Fact("above_threshold", (run, matrix))
        grows, nonzero = (s.opened(premise) for premise in _premises(reason)[:2])
        if (first := inner.prove(grows)) and (second := inner.prove(nonzero)):
            return inner.closed(fact("above_threshold", run, matrix, premises=(first, second, positive, unique)))
    return None


def _premises(reason: Fact) -> list[Term]:
    return inference(reason)[0]
