"""Looking for a proof of a claim, and having the kernel replay it."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from symbolic.model import LimitError
from verify.checker.language.claim import Claim
from verify.checker.language.errors import ClaimError
from verify.checker.language.terms import RunArguments, Term, subterms
from verify.checker.language.tracing import BranchesError, TracedClaim, trace

from .kernel import syntax as s
from .kernel.givens import Givens
from .kernel.proofs import Argument, Lemma, ProofError
from .kernel.replay import accept
from .notation import ProofNotation
from .proof import Proof
from .pruning import pruned
from .tactics import strategy
from .tactics.batches import by_batch_size
from .tactics.equations import residual_of, set_ups
from .tactics.hints import instantiate
from .tactics.scope import OutOfWork, ProofSearch, Scope, Work
from .tactics.spelling import Speller

WORK = 60_000
QUICK_WORK = 8_000
"""The budgets for each statement, in columns of linear programs and their equivalent in other steps."""
REMEMBERED = 256
_PROVED: dict[Hashable, Argument] = {}
"""Recent arguments that the kernel has accepted, since one lemma often serves several claims."""
MOST_TERMS = 2_000
"""The prover leaves a claim with more operations to the search."""


@dataclass(frozen=True)
class Attempt:
    """What came of looking for a proof."""

    proof: Proof | None = None
    obstacle: str = ""
    """Why there is none, with the step that stayed open."""
    is_final: bool = True
    """False if the full budget might find one where the quick one did not."""


class _NoProofError(Exception):
    def __init__(self, obstacle: str, is_final: bool = True) -> None:
        self.obstacle, self.is_final = obstacle, is_final


def prove(claim: Claim, traced: TracedClaim | None = None, quick: bool = False) -> Attempt:
    """Return a proof that the kernel has accepted, or else what stood in the way. The budget counts work, not time."""
    try:
        traced = traced or trace(claim)
        arguments = _Search(quick).arguments(claim, traced)
    except BranchesError as branches:
        return Attempt(obstacle=f"{branches}, so it can be searched but not proved.")
    except _NoProofError as failure:
        return Attempt(obstacle=failure.obstacle, is_final=failure.is_final)
    except LimitError as error:
        return Attempt(obstacle=f"No proof was found. {error}")
    return Attempt(Proof(traced, arguments))


def replay(claim: Claim, proof: Proof) -> None:
    """Check a proof against a claim with the kernel alone, and raise ProofError if it is no proof of this claim."""
    if not isinstance(claim, Claim):
        raise ClaimError(f"replay needs a verify.Claim; got {claim!r}.")
    if not isinstance(proof, Proof):
        raise ProofError(f"replay needs the proof of a verdict; got {proof!r}.")
    try:
        accept(trace(claim), proof.arguments)
    except BranchesError as branches:
        raise ProofError(f"{branches}, so it has no proof.") from None


@dataclass
class _Search:
    quick: bool
    lemmas: dict[int, list[Lemma] | str] = field(default_factory=dict)
    """What came of each claim under `using`: its statements with their proofs, or the obstacle."""

    def arguments(self, claim: Claim, traced: TracedClaim) -> tuple[Argument, ...]:
        if not traced.statements or len(subterms([*traced.statements, *traced.hypotheses])) > MOST_TERMS:
            raise _NoProofError("No proof was looked for, since the claim is empty or very long.")
        invariants = () if claim.invariant is None else trace(replace(claim, statement=claim.invariant)).statements
        return tuple(self._argument(claim, traced, statement, invariants) for statement in traced.statements)

    def _lemmas(self, claim: Claim) -> Iterator[Lemma | str]:
        for lemma in claim.using:
            if id(lemma) not in self.lemmas:
                try:
                    traced = trace(lemma)
                    parts = zip(traced.statements, self.arguments(lemma, traced), strict=True)
                    self.lemmas[id(lemma)] = [
                        Lemma(replace(traced, statements=(one,)), proof, (), (), lemma.source or lemma.title)
                        for one, proof in parts
                    ]
                except (BranchesError, _NoProofError) as failure:
                    if isinstance(failure, _NoProofError) and not failure.is_final:
                        raise
                    self.lemmas[id(lemma)] = f"The lemma “{lemma.title}” was not proved, and so not used."
            found = self.lemmas[id(lemma)]
            yield from [found] if isinstance(found, str) else found

    def _argument(self, claim: Claim, traced: TracedClaim, statement: Term, invariants: tuple[Term, ...]) -> Argument:
        hints = list(self._lemmas(claim))
        used = tuple(
            hint
            if isinstance(hint, str)
            else (hint.title, hint.claim.hypotheses, hint.claim.statements, tuple(hint.claim.variables.items()))
            for hint in hints
        )
        key = (tuple(traced.variables.items()), traced.hypotheses, statement, traced.guards, invariants, used)
        if (found := _PROVED.get(key)) is None:
            found = self._found(traced, statement, invariants, hints)
            if len(_PROVED) >= REMEMBERED:
                _PROVED.clear()
            _PROVED[key] = found
        return found

    def _found(
        self, traced: TracedClaim, statement: Term, invariants: tuple[Term, ...], hints: list[Lemma | str]
    ) -> Argument:
        single = replace(traced, statements=(statement,))
        givens = Givens.of(traced, statement)
        context = givens.context(traced)
        terms = subterms([givens.goal, *givens.hypotheses, *invariants])
        runs = [term for term in terms if term.op == "run"]
        lemmas = [hint for hint in hints if isinstance(hint, Lemma)]
        work = Work(QUICK_WORK if self.quick else WORK)
        effort = ProofSearch(
            work,
            Speller(context.letters),
            strategy.prove,
            strategy.prepare,
            runs,
            lemmas,
            list(_vectors(terms, context.time)),
        )
        root, is_final = Scope(effort, context), True
        try:
            for describe in set_ups(givens.goal):
                root = Scope(effort, context)
                with suppress(ProofError, LimitError):
                    describe(root, givens.hypotheses)
                    for effort.level in (1, 2):
                        attempt = partial(_attempt, goal=givens.goal, invariants=invariants)
                        if (found := by_batch_size(root, terms, attempt)) is not None:
                            return _accepted(single, found, effort.needed)
                effort.level = 1
        except OutOfWork:
            is_final = not self.quick
        remarks = [hint for hint in hints if isinstance(hint, str)]
        raise _NoProofError(" ".join([_open_step(traced, root, givens.goal), *remarks]), is_final)


def _open_step(claim: TracedClaim, root: Scope, goal: Term) -> str:
    """Return what stayed open, so that the user knows which lemma to give."""
    effort, notation = root.effort, ProofNotation(claim)
    if effort.open_step is None and effort.refusal:
        return f"No proof was found. {effort.refusal}"
    name, step = effort.open_step or ("the statement itself", goal)
    lines = [f"No proof was found. What stayed open is {name}: {notation.formula(root.context, step).text}."]
    if effort.remainder is not None and effort.open_step is not None:
        lines.append(f"It would follow from {notation.formula(root.context, effort.remainder).text}.")
    for title, premise in effort.unused.items():
        lines += [f"The lemma “{title}” needs {notation.formula(root.context, premise).text}."] if premise else []
    return " ".join([*lines, *([definitions.text] if (definitions := notation.definitions()) else [])])


def _attempt(root: Scope, goal: Term, invariants: tuple[Term, ...]) -> Argument | None:
    scope = root.inner()
    scope.effort.open_step = scope.effort.remainder = None
    if scope.effort.lemmas:
        strategy.prepare(scope, goal)
        instantiate(scope, goal)
    if invariants and scope.show(Term("and", invariants) if len(invariants) > 1 else invariants[0]) is None:
        scope.effort.open_step = scope.effort.open_step or ("the invariant", invariants[0])
        stuck = scope.effort.open_step
        found = scope.prove(goal)
        scope.effort.open_step = stuck
        return root.closed(scope.closed(found))
    return root.closed(scope.closed(scope.prove(goal)))


def _vectors(terms: list[Term], time: Term | None) -> Iterator[Term]:
    """Yield the sums whose norms a claim takes, and the residual of each run at step k and in the limit."""
    for term in terms:
        sides = term.args if term.op == "norm" or (term.op == "@" and not term.shape) else ()
        yield from (
            side
            for side in sides
            if len(side.shape) == 1 and not side.free and any(one.op in ("+", "-") for one in subterms([side]))
        )
        if term.op == "run" and RunArguments.of(term).sigma is not None:
            yield from (residual_of(term, step) for step in filter(None, (time, s.INFINITY)))


def _accepted(claim: TracedClaim, argument: Argument, needed: set[Term]) -> Argument:
    """Return the argument without its unused steps if the kernel accepts that, or else whole."""
    with suppress(ProofError):
        accept(claim, [short := pruned(argument, needed)])
        return short
    try:
        accept(claim, [argument])
    except ProofError as error:
        raise _NoProofError(
            f"No proof was found: the kernel turned down the one that the tactics proposed. {error}"
        ) from None
    return argument
