"""Which tactic to try on a goal, and in what order."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from symbolic.algebra.normal_form.scalars import Laurent
from verify.checker.language.terms import COMPARATORS, MOMENTS, ZERO, Term, replaced, subterms
from verify.checker.proving.kernel import syntax as s
from verify.checker.proving.kernel.letters import SCALAR
from verify.checker.proving.kernel.proofs import Argument, Cases, Certificate, Each, Known, ProofError
from verify.checker.proving.kernel.replay import show

from . import norms, spectra, stability
from .certificates import certificate
from .equations import apply, define, definite_matrices, reading
from .induction import by_induction, has_moving_norms, is_about_steps, through_averages, without_spread
from .scope import Scope, conclusion, fact, restated, sum_of

DEEPEST = 12
LONGEST = 400
Tactic = Callable[[Scope, Term], Argument | None]


def prove(scope: Scope, goal: Term) -> Argument | None:
    """Return a proof of a goal from what the scope knows, or None if none is found at this level of effort."""
    goal, effort = s.opened(goal), scope.effort
    scope.marks -= {"numbers alone"}
    if goal in scope.context.known:
        return Known(goal)
    entries, origins = scope.context.entries, scope.context.origins
    earlier = effort.proofs.setdefault(goal, [])
    for known, at, proof in earlier:
        if (
            at == origins
            and entries[: len(known)] == known
            and all(pattern is None for _, pattern in entries[len(known) :])
        ):
            return proof
    for _, _, proof in earlier[-1:]:
        with suppress(ProofError):
            show(scope.context, goal, proof)
            earlier.append((entries, origins, proof))
            return proof
    key = ("tried", goal, entries, origins, scope.marks, effort.level)
    if (
        key in effort.memory
        or (task := (goal, effort.level, scope.marks)) in effort.active
        or len(effort.active) >= DEEPEST
    ):
        return None
    effort.work.spend(10)
    effort.active.append(task)
    try:
        found = scope.closed(_prove(scope, goal))
    except ProofError as error:
        effort.refusal = effort.refusal or str(error)
        found = None
    finally:
        effort.active.pop()
    effort.memory[key] = found
    earlier += [] if found is None else [(entries, origins, found)]
    return found


def prepare(scope: Scope, goal: Term) -> None:
    """Show what it takes for a goal to have a value, and put the equations of its letters to use."""
    for comparison in (term for term in subterms([goal]) if term.op in COMPARATORS):
        stability.settle(scope, comparison)
        define(scope, comparison)


def _prove(scope: Scope, goal: Term) -> Argument | None:
    if goal.op == "stable":
        return stability.stable(scope, goal)
    if goal.op == "has_value":
        term = goal.args[0]
        reading(scope, lambda: scope.read(s.random_vector("target", term) if term.op == "run" else term))
        return Certificate()
    if goal.op == "and":
        return _first(scope, goal, [_each, *([by_induction] if _may_induct(scope, goal) else [])])
    prepare(scope, goal)
    if goal.op == "or":
        return _alternatives(scope, goal)
    if goal.op not in COMPARATORS:
        return None
    if "induction" not in scope.marks:
        without_spread(scope, goal)
    gap = scope.gap(goal)
    if not gap.value.form and gap.sign in ("==", ">="):
        return Certificate()
    scope.effort.work.spend(size := sum(map(len, gap.value.form.terms.values())))
    if size > LONGEST:
        raise ProofError(f"A statement has more than {LONGEST:,} terms when it is multiplied out.")
    return _first(scope, goal, list(_tactics(scope, goal)))


def _first(scope: Scope, goal: Term, tactics: list[Tactic]) -> Argument | None:
    for tactic in tactics:
        inner = scope.inner()
        with suppress(ProofError):
            if (found := inner.closed(tactic(inner, goal))) is not None:
                return found
    return None


def _may_induct(scope: Scope, goal: Term) -> bool:
    has_no_step = any(term.op == "expected_norm" for term in subterms([goal]))
    return "induction" not in scope.marks and is_about_steps(scope, goal) and not has_no_step


def _tactics(scope: Scope, goal: Term) -> Iterator[Tactic]:
    gap, marks = scope.gap(goal), scope.marks
    inductive: list[Tactic] = []
    if _may_induct(scope, goal):
        is_averaged = "averages" not in marks and any(_is_averaged(scope, term) for term in subterms([goal]))
        inductive = [through_averages if is_averaged else by_induction]
    if gap.sign == "!=":
        yield _apart
    elif gap.sign == "==":
        yield from (_inverted, *inductive, _from_both_sides)
    elif gap.value.shape != SCALAR:
        yield from (
            (*inductive, spectra.semidefinite) if _has_powers(scope, goal) else (spectra.semidefinite, *inductive)
        )
    else:
        value = gap.value.number
        extremes = [] if "spectra" in marks else spectra.attainable(scope, value)
        compound = [term for term in extremes if spectra.is_compound(scope, term)][:1]
        direct: list[Tactic] = [_directly]
        direct += [] if "threshold" in marks or not _holds(scope, value, "threshold") else [stability.by_threshold]
        direct += [] if {"norms", "spectra"} & marks or not _holds(scope, value, "norm") else [_by_norms]
        attained: list[Tactic] = [
            partial(spectra.where_attained, term=term) for term in compound or extremes[:1] * bool(scope.effort.level)
        ]
        is_fixed = not any(term.op in MOMENTS for term in subterms(compound))
        direct = [direct[0], *attained, *direct[1:]] if compound and is_fixed else [*direct, *attained]
        if inductive and not is_fixed and _has_powers(scope, goal):
            # The norm of a moment at step k is bounded through the step before, not at its own eigenvector.
            direct = [tactic for tactic in direct if tactic not in attained or (compound or extremes)[0].op != "norm"]
        has_hints = any(
            is_about_steps(scope, known)
            for known, pattern in scope.context.entries
            if known.op in COMPARATORS and known.op != "=="
        )
        may_square = "squares" not in marks and "spectra" not in marks
        # Without a power of k there is no rate for the triangle inequality to meet.
        squares_first = may_square and bool(inductive) and not _holds(scope, value, "power")
        squares_first &= all(term.op not in ("+", "-") for term in goal.args)
        yield from [_squared] * squares_first
        yield from (
            (*inductive, *direct)
            if _has_powers(scope, goal) and not has_hints and not has_moving_norms(scope, goal)
            else (*direct, *inductive)
        )
        if may_square and not squares_first:
            yield _squared
    if "spectra" not in marks:
        yield _by_known_cases


def _is_averaged(scope: Scope, term: Term) -> bool:
    with suppress(ProofError):
        return term.op == "scheme" and scope.context.rule(term).is_averaged
    return False


def _has_powers(scope: Scope, goal: Term) -> bool:
    """Return whether a goal compares a moment at step k with the start, as only induction can."""
    time = scope.context.time
    terms = subterms([goal])
    moving = [term for term in terms if time and term.op in (*MOMENTS, "sum") and s.mentions(term, time)]
    return bool(moving) and (
        len({term.args[-1] for term in moving}) == 1
        or any(term.op == "power" and time and s.mentions(term.args[1], time) for term in terms)
    )


def _holds(scope: Scope, value: Laurent, op: str) -> bool:
    return any((term := scope.meaning(unknown)) and term.op == op for unknown in scope.unknowns(value))


def _directly(scope: Scope, goal: Term) -> Argument | None:
    gap = scope.gap(goal)
    return certificate(scope, gap.value.number, gap.sign == ">")


def _by_norms(scope: Scope, goal: Term) -> Argument | None:
    if not norms.bounded(scope, goal):
        return None
    return _directly(scope.inner(None, "numbers alone"), goal) or _directly(scope, goal)


def _squared(scope: Scope, goal: Term) -> Argument | None:
    """Compare the squares of the sides, where these hold roots."""
    low, high = goal.args
    roots = [term for unknown in scope.unknowns(scope.gap(goal).value) if (term := scope.meaning(unknown))]
    if goal.op != "<=" or not any(
        term.op in ("sqrt", "expected_norm") or (term.op == "norm" and len(term.args[0].shape) == 1) for term in roots
    ):
        return None
    # The square of an expected norm is at most the trace of the second moment.
    larger = {
        s.power(term, 2): conclusion(fact("expected_norm", *term.args, part=1)).args[1]
        for term in subterms([low])
        if term.op == "expected_norm"
    }
    squares = replaced(_square(low), larger), _square(high)
    if (sign := scope.prove(s.nonnegative(high), "induction", "squares")) and (
        proof := scope.prove(s.at_most(*squares), "squares")
    ):
        inner = scope.inner()
        inner.have(s.at_most(*squares), proof)
        again = inner.prove(s.at_most(s.power(low, 2), s.power(high, 2)), "induction", "squares", "spectra")
        return inner.closed(again and fact("square_root_order", low, high, premises=(again, sign)))
    return None


def _square(term: Term) -> Term:
    """Return the square of a product factor by factor, so that the roots in it go."""
    if term.op == "sqrt":
        return term.args[0]
    if term.op in ("*", "/"):
        return Term(term.op, tuple(map(_square, term.args)))
    return (
        s.power(term.args[0], s.times(2, term.args[1]))
        if term.op == "power" and term.args[1].value is None
        else s.power(term, 2)
    )


def _each(scope: Scope, goal: Term) -> Argument | None:
    parts = [scope.show(part) for part in goal.args]
    return Each(tuple(filter(None, parts))) if all(parts) else None


def _assuming(scope: Scope, case: Term, *marks: object) -> Scope:
    inner = scope.inner(scope.context.assuming(case), *marks)
    if case.op == "==":
        apply(inner, Known(case))
    return inner


def _alternatives(scope: Scope, goal: Term, start: int = 0) -> Argument | None:
    """Show the last alternative where all the others fail."""
    if start >= len(goal.args):
        return (proof := scope.prove(s.nonnegative(ZERO, strict=True))) and fact(
            "contradiction", goal, premises=(proof,)
        )
    one = goal.args[start]
    if start == len(goal.args) - 1:
        return (proof := scope.prove(one)) and fact("alternative", goal, one, premises=(proof,))
    split = fact("excluded_middle", one)
    holds, fails = conclusion(split).args
    inner = _assuming(scope, fails)
    rest = inner.closed(_alternatives(inner, goal, start + 1))
    if holds.op == "and":
        first: Argument = fact("alternative", goal, one, premises=(Each(tuple(map(Known, holds.args))),))
    else:
        first = fact("alternative", goal, one, premises=(Known(holds),))
    return rest and Cases(split, (first, rest))


def _by_known_cases(scope: Scope, goal: Term) -> Argument | None:
    known = (one for one, _ in scope.context.entries if one.op == "or" and ("cases", one) not in scope.marks)
    if (cases := next(known, None)) is None:
        return None
    branches = []
    for case in cases.args:
        inner = _assuming(scope, case, ("cases", cases))
        if (proof := inner.closed(inner.prove(goal))) is None:
            return None
        branches.append(proof)
    return Cases(Known(cases), tuple(branches))


def _apart(scope: Scope, goal: Term) -> Argument | None:
    if goal.args[0].shape:
        return None
    with suppress(ProofError):
        scope.context.reciprocal(scope.number(gap := s.subtract(goal.args[1], goal.args[0])))
        return sum_of(fact("invertible", gap))
    for sign, (low, high) in ((1, goal.args), (-1, goal.args[::-1])):
        if proof := scope.prove(order := s.at_most(low, high, strict=True)):
            return sum_of(restated(order, proof), weights=(sign,))
    return None


def _inverted(scope: Scope, goal: Term) -> Argument | None:
    """Show that a matrix is zero since its product with an invertible one is."""
    gap = s.subtract(goal.args[1], goal.args[0])
    inverted = [term.args[0] for term in subterms([goal]) if term.op == "inverse" and not term.free]
    for matrix in dict.fromkeys([*inverted, *definite_matrices(scope)]) if gap.shape else []:
        if matrix.shape[0] is gap.shape[0] and not scope.read(s.product(matrix, gap)).form:
            inverse, right = s.applied("inverse", matrix), s.identity(s.axes(gap)[1])
            product = s.equal(s.product(matrix, gap), s.zero(s.matrix(gap)))
            cancelled = fact("inverse", matrix, part=1)
            return sum_of(
                fact("both_sides", conclusion(cancelled), s.identity(gap.shape[0]), gap, premises=(cancelled,)),
                fact("both_sides", product, inverse, right, premises=(Certificate(),)),
                weights=(1, -1),
            )
    return None


def _from_both_sides(scope: Scope, goal: Term) -> Argument | None:
    left, right = goal.args
    if not left.shape:
        below = scope.prove(s.at_most(left, right))
        above = below and scope.prove(s.at_most(right, left))
        return fact("antisymmetry", left, right, premises=(below, above)) if below and above else None
    gap = s.subtract(right, left)
    if (
        any(term.op == "limit" for term in subterms([goal]))
        and (side := next((one for one in goal.args if one.op == "limit"), None))
        and (small := scope.prove(s.at_most(s.scalar("trace", side), ZERO))) is not None
    ):
        inner = scope.inner()
        inner.have(s.at_most(s.scalar("trace", side), ZERO), small)
        factor = s.random_vector(0, side.args[0], s.INFINITY)
        apply(inner, fact("vanishing", factor, premises=(Known(s.at_most(s.scalar("trace", side), ZERO)),)), factor)
        return inner.closed(None if inner.gap(goal).value.form else Certificate())
    if len(scope.gap(goal).value.form.terms) > 6:
        return None
    proof = scope.prove(s.at_most(s.scalar("trace", s.product(s.transposed(gap), gap)), ZERO), "induction")
    return proof and sum_of(fact("vanishing", gap, premises=(proof,)), weights=(-1,))
