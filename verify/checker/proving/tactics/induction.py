"""Induction on the step, for a goal as it stands or with a potential added to it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations_with_replacement

from flint import fmpq

from symbolic.algebra.normal_form.scalars import Laurent
from verify.checker.language.terms import MOMENTS, ONE, ZERO, RunArguments, Term, conjuncts, number, replaced, subterms
from verify.checker.proving.kernel import syntax as s
from verify.checker.proving.kernel.facts import iterates_of
from verify.checker.proving.kernel.letters import SCALAR
from verify.checker.proving.kernel.proofs import Argument, ForEveryStep, Known, ProofError
from verify.checker.proving.kernel.replay import step_contexts

from .equations import apply, define, reading, sources_of
from .hints import instantiate
from .potentials import potential
from .scope import Scope, fact, restated, sum_of

LATEST_START = 4
_SEQUENCES = (*MOMENTS, "random", "power", "exp", "sum", "iterate")


def is_about_steps(scope: Scope, goal: Term) -> bool:
    """Return whether a goal holds a sequence in the step."""
    time = scope.context.time
    return time is not None and any(term.op in _SEQUENCES and s.mentions(term, time) for term in subterms([goal]))


def _first_step(scope: Scope, time: Term) -> int:
    steps = range(LATEST_START, 0, -1)
    return next((first for first in steps if scope.context.is_evident(scope.number(time) - first)), 0)


def by_induction(scope: Scope, goal: Term) -> Argument | None:
    """Prove a goal for every step from the first that the hypotheses allow."""
    time = scope.context.time
    assert time is not None
    earlier = replaced(goal, {s.shifted(time, 1): time})
    if earlier is not goal and replaced(earlier, {time: s.shifted(time, 1)}) is goal and "shifted" not in scope.marks:
        # What is said of step k + 1 alone is shown for every step, if it holds at the start too.
        general = scope.inner(step_contexts(scope.context, time, 0, earlier)[1], "shifted")
        with suppress(ProofError):
            if scope.prove(replaced(earlier, {time: ZERO})) and (proof := general.prove(earlier)):
                return ForEveryStep(time, 0, earlier, None, proof, s.shifted(time, 1))
    first = 0 if "decay" in scope.marks else _first_step(scope, time)
    if (reason := _induction(scope, goal, time, first)) is not None:
        return reason
    if goal.op in ("<", "<=") and not goal.args[0].shape and scope.effort.level:
        return _with_potential(scope, goal, time, first)
    return None


def _scopes(scope: Scope, statement: Term, time: Term, first: int) -> tuple[Scope, Scope]:
    """Return the scopes of the first step and of any later one. What tactics did with the step is done afresh there."""
    marks = {
        mark
        for mark in scope.marks
        if not isinstance(mark, tuple) or mark[0] not in ("bounded", "attained", "need", "hint")
    }
    marks -= {
        mark for mark in marks if isinstance(mark, tuple) and isinstance(mark[1], Term) and s.mentions(mark[1], time)
    }
    base, general = step_contexts(scope.context, time, first, statement)
    return Scope(scope.effort, base, frozenset({*marks, "induction"})), Scope(
        scope.effort, general, frozenset({*marks, "induction"})
    )


def _induction(
    scope: Scope, statement: Term, time: Term, first: int, rates: list[Term] | None = None
) -> ForEveryStep | None:
    start, general = _scopes(scope, statement, time, first)
    at_first = replaced(statement, {time: number(first)})
    if scope.effort.lemmas:
        scope.effort.prepare(start, at_first)
        instantiate(start, at_first, steps=(number(first),))
    if (base := start.closed(start.prove(at_first))) is None:
        scope.effort.open_step = scope.effort.open_step or (f"the first step, k = {first}", at_first)
        return None
    step = general.inner(general.context.assuming(statement))
    following = replaced(statement, {time: s.shifted(time, 1)})
    for part in conjuncts([following, statement]):
        define(step, part)
    for part in conjuncts([statement]):
        if part.op == "==":
            apply(step, Known(part))
    _vanishing_moments(step, statement)
    without_spread(step, statement)
    instantiate(step, following, statement, steps=(time, s.shifted(time, 1)))
    proof = step.closed(_step(step, statement, following, rates))
    if proof is None:
        scope.effort.open_step = ("the step from k to k + 1", following) if rates is None else scope.effort.open_step
    return ForEveryStep(time, first, statement, base, proof, time) if proof else None


def _vanishing_moments(scope: Scope, statement: Term) -> None:
    """Show that the error stays uncorrelated with the residual, or its mean zero, where it starts so."""
    time = scope.context.time
    if (
        time is None
        or "vanishing" in scope.marks
        or not any(term.op in ("second_moment", "covariance", "gram") for term in subterms([statement]))
    ):
        return
    for run in scope.effort.runs:
        rows, columns = RunArguments.of(run).X.shape
        for moment in (Term("mean", (run, time), (columns,)), Term("cross_moment", (run, time), (columns, rows))):
            with suppress(ProofError):
                if scope.read(moment).form and not scope.read(replaced(moment, {time: number(0)})).form:
                    equation, inner = s.equal(moment, s.zero(moment)), scope.inner(None, "vanishing")
                    with scope.at_most(0):
                        reason = _induction(inner, equation, time, 0)
                    if reason is not None:
                        apply(scope, scope.have(equation, reason))


def without_spread(scope: Scope, statement: Term) -> None:
    """Show that second moments are products of means, for a run that draws nothing and whose mean is spoken of."""
    time, terms = scope.context.time, subterms([statement])
    means = {term.args[0] for term in terms if term.op == "mean" and time and s.mentions(term, time)}
    squares = [term.args[0] for term in terms if term.op in ("second_moment", "covariance")]
    for run in dict.fromkeys(run for run in squares if run in means and len(sources_of(run)) == 1):
        with suppress(ProofError):
            rule = scope.context.rule(RunArguments.of(run).scheme)
            if time is None or rule.step.masks or "vanishing" in scope.marks or not scope.mark(("spread", time, run)):
                continue
            parts = [s.random_vector(part, run, time) for part in range(len(rule.step.state))]
            equations = tuple(
                s.equal(s.gram(u, v), s.product(s.gram(u, s.CONSTANT), s.transposed(s.gram(v, s.CONSTANT))))
                for u, v in combinations_with_replacement(parts, 2)
            )
            together = Term("and", equations) if len(equations) > 1 else equations[0]
            if (reason := _induction(scope.inner(None, "vanishing"), together, time, 0)) is not None:
                scope.have(together, reason)
                for equation in equations:
                    apply(scope, Known(equation))


def _gap(comparison: Term) -> Term:
    low, high = comparison.args
    return high if low.op == "zero" or low.value == 0 else s.subtract(high, low)


def _step(scope: Scope, statement: Term, following: Term, rates: list[Term] | None) -> Argument | None:
    """Show that the next gap is at least a nonnegative multiple of the present one, or else use that as any fact."""
    if statement.op in ("<", "<=", "<<") and not has_moving_norms(scope, following):
        strict = statement.op == "<"
        for rate in rates or _rates(scope, statement, following):
            rest = s.nonnegative(s.subtract(_gap(following), s.times(rate, _gap(statement))))
            with scope.at_most(1 if rates is None and rate is ONE else 2):
                proof = _without(scope, statement).prove(rest)
            if proof is None and scope.effort.remainder is None and scope.gap(rest).value.shape == SCALAR:
                value = scope.gap(rest).value.number
                forms = {unknown for unknown in value.unknowns if scope.network(unknown)}
                scope.effort.remainder = s.nonnegative(scope.spell.collected(value, forms))
            if proof and (sign := scope.prove(s.nonnegative(rate, strict))):
                factors = () if rate is ONE else (restated(s.nonnegative(rate, strict), sign),)
                return sum_of((*factors, Known(statement)), restated(rest, proof))
    return scope.prove(following) if rates is None else None


def has_moving_norms(scope: Scope, comparison: Term) -> bool:
    unknowns = scope.unknowns(scope.gap(comparison).value)
    return any((term := scope.meaning(unknown)) and term.op == "norm" and scope.moves(unknown) for unknown in unknowns)


def _without(scope: Scope, statement: Term) -> Scope:
    return scope.inner(None, ("unused", statement))


def _rates(scope: Scope, statement: Term, following: Term) -> Iterator[Term]:
    """Yield what the gap may shrink by: the ratio of each power in it, a step's own contraction, or nothing."""
    time, now, later = scope.context.time, scope.gap(statement).value, scope.gap(following).value
    assert time is not None
    found: list[Laurent] = []
    for weight in now.form.terms.values():
        for monomial, _ in weight:
            geometric = [
                (u, e)
                for u, e in monomial
                if (term := scope.meaning(u)) and term.op in ("power", "exp") and scope.moves(u)
            ]
            if geometric:
                term = scope.spell.monomial(tuple(geometric))
                found.append(
                    scope.number(replaced(term, {time: s.shifted(time, 1)}))
                    * Laurent([(tuple(geometric), fmpq(1))]) ** -1
                )
    if not found and now.shape == SCALAR:
        with suppress(ProofError):
            found += _rational_rate(scope, now.number) or _contractions(scope, now.number, later.number)
    has_sequence = any(scope.meaning(u) not in (None, time) and scope.moves(u) for u in scope.unknowns(now))
    if not (found and has_sequence):
        found.append(Laurent.of(1))
    for rate in dict.fromkeys(found):
        yield scope.spell.number(scope.letters.lowest(rate))


def _coefficient(value: Laurent, unknown: int) -> Laurent:
    return Laurent(term for term in value if unknown in dict(term[0])) * Laurent.unknown(unknown, -1)


def _rational_rate(scope: Scope, gap: Laurent) -> list[Laurent]:
    """Return the factor by which a gap a(k) u - b(k) v_k shrinks if its term in the start u is to cancel."""
    time = scope.context.time
    starts = [unknown for unknown in gap.unknowns if scope.network(unknown) and not scope.moves(unknown)]
    moving = [unknown for unknown in gap.unknowns if scope.network(unknown) and scope.moves(unknown)]
    if time is None or len(starts) != 1 or len(moving) != 1:
        return []
    share = scope.spell.number(scope.letters.lowest(_coefficient(gap, starts[0])))
    if not s.mentions(share, time):
        return []
    return [reading(scope, lambda: scope.number(s.divided(replaced(share, {time: s.shifted(time, 1)}), share)))]


def _contractions(scope: Scope, now: Laurent, later: Laurent) -> list[Laurent]:
    """Return the factors by which a step lowers a form, to first order in its size and at the least eigenvalue."""
    forms = [unknown for unknown in now.unknowns if scope.network(unknown) and scope.moves(unknown)]
    given = subterms(proposition for proposition, _ in scope.context.entries)
    least = [term for term in given if term.op == "min_eigenvalue" and not term.free]
    if len(forms) != 1 or not least:
        return []
    size = len(scope.network(forms[0]))
    next_forms = [
        u
        for u in sorted(later.unknowns)
        if len(scope.network(u)) == size + 2 and scope.moves(u) and len(scope.terms_of(u)) == size + 2
    ]
    inverse = scope.context.reciprocal(_coefficient(now, forms[0]))
    slopes = [_coefficient(later, unknown) * scope.number(least[0]) for unknown in next_forms[:1]]
    return [
        (_coefficient(later, forms[0]) + slope * share) * inverse for slope in slopes for share in (fmpq(1, 2), fmpq(1))
    ]


def through_averages(scope: Scope, goal: Term) -> Argument | None:
    """Prove a bound on an average of iterates from the same bound on the average of their moments."""
    changes, inner = {}, scope.inner(None, "averages")
    for term in subterms([goal]):
        if term.op in ("second_moment", "mean") and not term.free:
            with suppress(ProofError):
                reason = fact("average", *term.args, part=int(term.op == "mean"))
                total = inner.use(reason).proposition.args[1]
                changes[term] = s.divided(total, s.shifted(term.args[1], 1))
                if iterates_of(term.args[0]) not in scope.effort.runs:
                    scope.effort.runs.append(iterates_of(term.args[0]))
    if not changes or (time := scope.context.time) is None:
        return None
    # A bound in 1/k may be a weaker form of that in 1/(k + 1), the number of iterates.
    counted = replaced(goal, changes | {time: s.shifted(time, 1)})
    forms = [replaced(goal, changes)] if s.shifted(time, 1) in subterms([goal]) else [counted, replaced(goal, changes)]
    if not any(inner.show(form) for form in forms):
        return None
    return inner.closed(inner.prove(goal, "induction"))


def _with_potential(scope: Scope, goal: Term, time: Term, first: int) -> Argument | None:
    """Prove that the gap, cleared of denominators, is at least a potential that is itself nonnegative."""
    has_sums = any(term.op == "sum" and s.mentions(term, time) for term in subterms([goal]))
    shift = int(has_sums and _ends_ahead(scope, goal, time))
    ahead = scope.context.with_origins(shift, scope.context.origins[1]) if shift else scope.context
    numerator = _numerator(scope.inner(ahead), goal)
    if numerator is None:
        return None
    gap = replaced(numerator, {time: s.shifted(time, -shift)})
    _, general = _scopes(scope, s.nonnegative(gap), time, first)
    present, following = s.nonnegative(gap), s.nonnegative(replaced(gap, {time: s.shifted(time, 1)}))
    define(general, following)
    _vanishing_moments(general, present)
    without_spread(general, present)
    rates = [rate for rate in _rates(general, present, following) if not s.mentions(rate, time)]
    has_powers = any(term.op in ("power", "exp") and s.mentions(term.args[-1], time) for term in subterms([gap]))
    for rate in rates[:2] if has_powers else [ONE]:
        if (found := potential(general, gap, rate, first)) is None:
            continue
        invariant = s.at_most(found, gap)
        sign = general.closed(general.prove(s.nonnegative(found)))
        reason = sign and _induction(scope, invariant, time, first, [rate])
        if sign and reason:
            inner, at = scope.inner(), s.shifted(time, shift)
            lemmas = (
                ForEveryStep(time, first, invariant, reason.base, reason.proof, at),
                ForEveryStep(time, first, s.nonnegative(found), None, sign, at),
            )
            parts = [inner.have(replaced(lemma.statement, {time: at}), lemma) for lemma in lemmas]
            total = inner.have(s.nonnegative(replaced(gap, {time: at})), sum_of(*parts))
            return (
                inner.closed(inner.prove(goal, "induction", *(("unused", part.proposition) for part in parts)))
                if total
                else None
            )
    return None


def _ends_ahead(scope: Scope, goal: Term, time: Term) -> bool:
    """Return whether the goal holds no moment but in sums that run up to k inclusive."""
    with suppress(ProofError):
        ahead = scope.inner(scope.context.with_origins(1, scope.context.origins[1]))
        terms = [term for unknown in ahead.unknowns(ahead.gap(goal).value) for term in ahead.terms_of(unknown)]
        sums = [term for term in terms if term.op == "sum"]
        return (
            bool(sums)
            and not any(term.op == "random" and s.mentions(term, time) for term in terms)
            and all(term.args[1] is not time for term in sums)
        )
    return False


def _numerator(scope: Scope, goal: Term) -> Term | None:
    """Return the goal's gap times its denominators, if that has the gap's sign."""
    value = reading(scope, lambda: scope.gap(goal).value.number)
    numerator, denominators = scope.letters.cleared(value)
    numerator *= Laurent([(tuple((u, -e) for u, e in next(iter(numerator.content))[0] if e < 0), fmpq(1))])
    for unknown, exponent in next(iter(denominators))[0]:
        total = scope.letters.sums[unknown]
        if exponent % 2 and not scope.prove(s.nonnegative(scope.spell.expanded(total)), "induction"):
            numerator = -numerator
    forms = {
        unknown
        for unknown in numerator.unknowns
        if scope.network(unknown) or (scope.meaning(unknown) is not scope.context.time and scope.moves(unknown))
    }
    return scope.spell.collected(numerator, forms)
