"""Other claims as lemmas: finding values for their variables, and showing what they assume."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from verify.checker.language.terms import TRUE, Term, subterms
from verify.checker.proving.kernel import syntax as s
from verify.checker.proving.kernel.letters import SCALAR
from verify.checker.proving.kernel.proofs import Argument, Known, Lemma, ProofError
from verify.checker.proving.kernel.replay import lemma_inference

from .equations import apply
from .scope import Scope

MOST_INSTANCES = 4


def instantiate(scope: Scope, goal: Term, known: Term = TRUE, steps: tuple[Term, ...] = ()) -> None:
    """Add each lemma whose hypotheses hold here: with variables of the same name, or else as the goal suggests."""
    for lemma in scope.effort.lemmas:
        instances = [replace(lemma, values=tuple(values.items())) for values in _by_name(scope, lemma, steps)]
        matched = (replace(lemma, values=tuple(values.items())) for values in _by_shape(scope, lemma, [goal, known]))
        for instance in [*instances, *islice((one for one in matched if _bears_on(scope, one, goal)), MOST_INSTANCES)]:
            with suppress(ProofError):
                _add(scope, instance)


def _bears_on(scope: Scope, lemma: Lemma, goal: Term) -> bool:
    """Return whether an instance bounds something that the goal needs bounded, as far as that can be told."""
    try:
        values = [scope.gap(one).value for one in (lemma_inference(lemma)[1], goal)]
    except ProofError:
        return False
    if any(value.shape != SCALAR for value in values):
        return True
    bound, needed = (
        {(u, c > 0) for m, c in value.number for u, _ in m if not _is_variable(scope, u)} for value in values
    )
    subtracted = {pair for pair in bound if not pair[1]}
    return not needed.isdisjoint(subtracted or bound) or not bound


def _is_variable(scope: Scope, unknown: int) -> bool:
    return (term := scope.meaning(unknown)) is not None and term.op == "variable"


def _variables(lemma: Lemma) -> set[Term]:
    terms = subterms([*lemma.claim.statements, *lemma.claim.hypotheses], with_shapes=True)
    return {term for term in terms if term.op == "variable"}


def _by_name(scope: Scope, lemma: Lemma, steps: tuple[Term, ...]) -> Iterator[dict[Term, Term]]:
    time, variables = scope.context.time, _variables(lemma)
    if all(variable.name in scope.context.domains for variable in variables):
        yield from ({time: step} for step in steps) if time is not None and time in variables and steps else [{}]


def _by_shape(scope: Scope, lemma: Lemma, goals: list[Term]) -> Iterator[dict[Term, Term]]:
    (statement,), variables = lemma.claim.statements, _variables(lemma)
    own = {variable for variable in variables if variable.name not in scope.context.domains}
    # The design and the settings of a run keep their meaning; a lemma's other variables may stand for anything.
    shared = subterms(
        (term for term in subterms([statement]) if term.op == "run" or term.data == "X"), with_shapes=True
    )
    fixed = {term: term for term in variables - own if term in shared or term.name in ("alpha", "p")}
    seen = []
    parts = [part for side in statement.args for part in subterms([side]) if part.args and not part.free]
    for pattern in reversed(parts):
        for term in subterms(goals):
            found = dict(fixed)
            if not term.free and _matches(pattern, term, found) and own <= found.keys():
                changed = {old: new for old, new in found.items() if old is not new}
                if changed and changed not in seen and (own or pattern in statement.args):
                    seen.append(changed)
                    yield changed


def _matches(pattern: Term, term: Term, found: dict[Term, Term]) -> bool:
    if len(pattern.shape) != len(term.shape):
        return False
    if pattern.op == "variable":
        is_new = found.setdefault(pattern, term) is term
        return is_new and all(
            _matches(size, other, found) for size, other in zip(pattern.shape, term.shape, strict=True)
        )
    is_alike = (pattern.op, pattern.data, len(pattern.args)) == (term.op, term.data, len(term.args))
    return is_alike and all(_matches(part, other, found) for part, other in zip(pattern.args, term.args, strict=True))


def _add(scope: Scope, lemma: Lemma) -> None:
    premises, statement = lemma_inference(lemma)
    if statement in scope.context.known or not scope.mark(("hint", statement)):
        return
    proofs: list[Argument] = []
    for premise in map(s.opened, premises):
        proof = Known(premise) if premise in scope.context.known else scope.prove(premise, "induction")
        if proof is None:
            scope.effort.unused.setdefault(lemma.title, premise)
            return
        proofs.append(proof)
    scope.effort.prepare(scope, statement)
    known = scope.have(statement, replace(lemma, premises=tuple(proofs)))
    scope.effort.unused[lemma.title] = None
    if statement.op == "==":
        apply(scope, known)
