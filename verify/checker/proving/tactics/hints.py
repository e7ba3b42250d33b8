"""Other claims as lemmas: finding values for their variables, and showing what they assume."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from verify.checker.language.terms import Term, subterms
from verify.checker.proving.kernel import syntax as s
from verify.checker.proving.kernel.proofs import Argument, Known, Lemma, ProofError
from verify.checker.proving.kernel.replay import lemma_inference

from .equations import apply
from .scope import Scope

MOST_INSTANCES = 4


def instantiate(scope: Scope, goal: Term, shifts: tuple[int, ...] = (0,)) -> None:
    """Add each lemma whose hypotheses hold here: with variables of the same name, or else as the goal suggests."""
    for lemma in scope.effort.lemmas:
        for values in list(_values(scope, lemma, goal, shifts))[:MOST_INSTANCES]:
            with suppress(ProofError):
                _add(scope, replace(lemma, values=tuple(values.items())))


def _values(scope: Scope, lemma: Lemma, goal: Term, shifts: tuple[int, ...]) -> Iterator[dict[Term, Term]]:
    time, (statement,) = scope.context.time, lemma.claim.statements
    variables = {
        term for term in subterms([statement, *lemma.claim.hypotheses], with_shapes=True) if term.op == "variable"
    }
    own = {variable for variable in variables if variable.name not in scope.context.domains}
    if not own:
        for shift in shifts if time in variables else (0,):
            yield {time: s.shifted(time, shift)} if time and shift else {}
    seen = []
    parts = [part for side in statement.args for part in subterms([side]) if part.args and not part.free]
    for pattern in reversed(parts):
        for term in subterms([goal]):
            found: dict[Term, Term] = {}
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
