"""What becomes of a suspect that floats have found: a witness, a doubt, or nothing."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from symbolic.intervals.work import MAX_WORK, WorkBudget
from symbolic.model import LimitError, working_precision
from verify.checker.evaluation.exact import UndefinedTermError
from verify.checker.evaluation.instance import Instance, completed, domain_of, listed, written
from verify.checker.evaluation.outcome import Evaluation, certify, traced_if_possible
from verify.checker.language.claim import Claim
from verify.checker.language.terms import Term
from verify.checker.language.tracing import TracedClaim

from .candidates import INTERPOLANT, Candidate, as_instance, coded, identity_of
from .equations import EquationSolver, equations_among, interpolated, with_interpolant
from .shrinking import SHRINKING_WORK, Shrinker
from .sizes import with_steps
from .witness import Witness, replayed

TOLERANCES = (1e-1, 1e-2, 1e-3, 1e-5, 1e-8, 1e-11)
FINEST = 1e-15
_NEAR_TIE = 1e-5
_SIMPLEST_TRIED = 6
_LONGEST_INSTANCE = 600
"""In characters, within a sentence."""


@dataclass(frozen=True)
class Examination:
    """What exact arithmetic makes of a suspect. With no witness, doubt or missing limit, it is dismissed."""

    witness: Witness | None = None
    doubt: str | None = None
    """Why it can be neither confirmed nor dismissed."""
    is_tie: bool = False
    """Whether the witness only ties a strict inequality."""
    unstable: str | None = None
    """Says where the hypotheses hold but a limit in the statement does not exist."""


def examine(claim: Claim | TracedClaim, suspect: Mapping[str, object], *, shrink: bool = True) -> Examination:
    """Round a suspect to fractions that break the claim, simplify them, and return them as a witness.

    >>> print(examine(Claim("Small", statement=lambda c: c.alpha * c.p <= 1), {"alpha": 31.4, "p": 0.27}).witness)
    At alpha = 3, p = 1/2 it asserts 3/2 <= 1 (α p ≤ 1).
    """
    shrinker, start = _prepared(claim, suspect)
    if isinstance(shrinker, Evaluation):
        return Examination(
            doubt=shrinker.doubt and f"Floats suggest that it fails, but in exact arithmetic: {shrinker.doubt}"
        )
    breaking = _coarsest(shrinker, start)
    if breaking is not None and breaking[1].broken is None:
        return Examination(doubt=_doubt(shrinker, breaking[0], breaking[1].doubt))
    if breaking is None:
        finest = _fractions(shrinker, start, FINEST)
        found = shrinker.certified(finest)
        if found.met and found.error and found.error.is_unstable:
            return Examination(unstable=_unstable(shrinker, start, finest))
        cause = _cause(shrinker, found)
        shrinker.accepts_ties = True
        breaking = (
            (finest, found) if found.broken else _elsewhere(shrinker, start, found, is_doubtful=cause is not None)
        )
        if breaking is None and cause is not None:
            # Small numbers are often rational where these are not, and they read better.
            shrinker.allow(SHRINKING_WORK / 2)
            history = shrinker.descent(finest, exactly=False)
            shrinker.allow(SHRINKING_WORK / 2)
            breaking = _first_breaking(shrinker, reversed(history[1:][-_SIMPLEST_TRIED:]))
            if breaking is None:
                shown = history[-1] if _cause(shrinker, shrinker.certified(history[-1])) else finest
                return Examination(doubt=_doubt(shrinker, shown, cause))
    return Examination() if breaking is None else _confirmed(shrinker, *breaking, shrink)


def exactly(claim: Claim | TracedClaim, suspect: Mapping[str, object], tolerance: float) -> Instance:
    """Return the suspect in simple fractions within a relative tolerance, which meet its equations if any do."""
    shrinker, start = _prepared(claim, suspect)
    return as_instance(start if isinstance(shrinker, Evaluation) else _fractions(shrinker, start, tolerance))


def _prepared(claim: Claim | TracedClaim, suspect: Mapping[str, object]) -> tuple[Shrinker | Evaluation, Candidate]:
    """Return a shrinker and the suspect as a candidate, or else why the claim cannot be traced on it."""
    claim, budget = traced_if_possible(claim), WorkBudget(2 * MAX_WORK)
    traced = claim if isinstance(claim, TracedClaim) else (found := certify(claim, suspect, budget)).traced
    if traced is None:
        return found, coded(suspect, {})
    shrinker = Shrinker(claim, traced, budget)
    values = completed(suspect, traced.variables)
    kept = {name: one for name, one in values.items() if traced is not claim or domain_of(name, traced.variables)}
    return shrinker, with_interpolant(coded(kept, traced.variables), shrinker.solver.equations)


def _fractions(shrinker: Shrinker, start: Candidate, tolerance: float) -> Candidate:
    return shrinker.solver.solved(interpolated(shrinker.moves.rounded(start, tolerance)))


def _roundings(
    shrinker: Shrinker, start: Candidate, solver: EquationSolver, tolerances: tuple[float, ...]
) -> Iterator[Candidate]:
    """Yield ever finer roundings that meet the solver's equations, if any do."""
    seen = set()
    for tolerance in tolerances:
        for zero_below in (tolerance, 0):
            for variant in with_steps(start, shrinker.moves.rounded(start, tolerance, zero_below)):
                if (key := identity_of(variant)) not in seen and shrinker.moves.is_valid(variant):
                    seen.add(key)
                    yield solver.solved(interpolated(variant), quickly=True)
                if tolerance < 1e-2 or "alpha" in solver.names:
                    break


def _coarsest(shrinker: Shrinker, start: Candidate) -> tuple[Candidate, Evaluation] | None:
    """Return the coarsest rounding that breaks the claim in floats, and exactly too unless that costs too much."""
    for candidate in _roundings(shrinker, start, shrinker.solver, TOLERANCES):
        [guess] = shrinker.guesses([candidate])
        smaller = shrinker.reduced(candidate) if guess == "breaks" else candidate
        for tried in [smaller, candidate][smaller is candidate :] if guess in ("breaks", "unknown") else ():
            found = shrinker.certified(tried)
            is_too_costly = found.doubt and found.error and isinstance(found.error.reason, LimitError)
            if (found.broken is not None and not found.is_tie) or (is_too_costly and guess == "breaks"):
                return tried, found
            if not (found.is_settled and shrinker.has_work_left()):
                return None
    return None


def _elsewhere(
    shrinker: Shrinker, start: Candidate, found: Evaluation, is_doubtful: bool
) -> tuple[Candidate, Evaluation] | None:
    """Look for what the finest rounding misses: a tie, an exact zero, or a design whose norms are rational."""
    near = _near_ties(shrinker.traced, found)
    if not (near or is_doubtful or shrinker.seems_to_break(start) or found.met is False):
        return None
    shrinker.allow(SHRINKING_WORK / 2)
    solvers = [shrinker.solver]
    for tight in ([one for one in near if one in shrinker.traced.hypotheses], near[-1:]):
        equations = [*shrinker.solver.equations, *(Term("==", one.args) for one in tight)]
        if tight and equations != solvers[-1].equations:
            solvers.append(EquationSolver(equations, shrinker.traced, shrinker.budget))
    for turned in (start, *list(shrinker.moves.rotations(start))[:2]):
        for solver in solvers:
            is_thorough = solver is shrinker.solver and bool(near or is_doubtful)
            roundings = _roundings(shrinker, turned, solver, TOLERANCES if is_thorough else (1e-1, 1e-5))
            hopeful = (one for one in roundings if turned is start or shrinker.guesses([one]) != ["holds"])
            if breaking := _first_breaking(shrinker, hopeful):
                return breaking
    return None


def _first_breaking(shrinker: Shrinker, candidates: Iterator[Candidate]) -> tuple[Candidate, Evaluation] | None:
    while shrinker.has_work_left() and (candidate := next(candidates, None)) is not None:
        if (found := shrinker.certified(candidate)).broken is not None:
            return candidate, found
    return None


def _near_ties(traced: TracedClaim, found: Evaluation) -> list[Term]:
    """Return the weak inequalities among the hypotheses and the strict ones among the statements that nearly tie."""

    def nearly_ties(term: Term) -> bool:
        try:
            left, right = (found.reader.array(side).item() for side in term.args)
        except UndefinedTermError:
            return False
        size = abs(left) + abs(right) if not (left == 0 or right == 0) else 1
        return not abs(left - right) * int(1 / _NEAR_TIE) > size

    terms = [one for one in traced.hypotheses if one.op == "<="] + [
        one for one in traced.statements if one.op in ("<", "!=")
    ]
    with working_precision(found.bits):
        near = [
            one
            for one in terms
            if not (one.args[0].shape or all(side.whole for side in one.args))
            and not found.invalid
            and nearly_ties(one)
        ]
    return near if found.met is not True or any(one in traced.statements for one in near) else []


def _cause(shrinker: Shrinker, found: Evaluation) -> str | None:
    """Return why exact arithmetic does not dismiss a candidate that it does not confirm."""
    if found.met is not False or found.invalid or not shrinker.solver.equations:
        return found.doubt
    with working_precision(found.bits):
        try:
            is_met = found.reader.truth(Term("and", tuple(shrinker.solver.equations)))
        except UndefinedTermError:
            return None
    return None if is_met else "no fractions nearby meet its equations."


def _plain(shrinker: Shrinker, candidate: Candidate) -> str:
    text = listed(written(as_instance(candidate), shrinker.traced.variables))
    integers = {name: value for name, value in candidate.items() if isinstance(value, int)}
    return text if len(text) <= _LONGEST_INSTANCE else f"an instance with {listed(integers)}"


def _doubt(shrinker: Shrinker, candidate: Candidate, cause: str | None) -> str:
    return f"Floats suggest that it fails at {_plain(shrinker, candidate)}, but in exact arithmetic: {cause}"


def _unstable(shrinker: Shrinker, start: Candidate, finest: Candidate) -> str:
    def is_unstable(candidate: Candidate) -> bool:
        found = shrinker.certified(candidate)
        return bool(found.met and found.error and found.error.is_unstable)

    shown = next(filter(is_unstable, _roundings(shrinker, start, shrinker.solver, TOLERANCES)), finest)
    return (
        f"The hypotheses allow {_plain(shrinker, shown)}, where the limit does not exist. "
        "Add the hypothesis c.alpha < c.threshold()."
    )


def _confirmed(shrinker: Shrinker, candidate: Candidate, found: Evaluation, shrink: bool) -> Examination:
    assert found.traced is not None
    if found.traced is not shrinker.traced:
        shrinker = Shrinker(shrinker.claim, found.traced, shrinker.budget)
    shrinker.accepts_ties = found.is_tie
    if found.is_tie and found.broken is not None:
        # A change to one variable keeps a tie only if another follows it.
        equations = equations_among([*found.traced.hypotheses, Term("==", found.broken.args)])
        shrinker.solver = EquationSolver(equations, found.traced, shrinker.budget)
    variables = found.traced.variables
    members = {name: found.reader.instance[name] for name in found.reader.used if name not in variables}
    own = {
        name: value
        for name, value in candidate.items()
        if name == INTERPOLANT or (name in variables and variables[name].kind != "masks")
    }
    start = own | coded(members, variables)
    for attempt in shrinker.simplest(start) if shrink else [start]:
        if witness := replayed(shrinker.claim, as_instance(attempt)):
            return Examination(witness, is_tie=witness.is_tie)
    return Examination(doubt=f"It fails at {_plain(shrinker, start)}, but not on replay. Is the claim random?")
