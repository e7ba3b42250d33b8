"""The state of a search for a proof: what has been shown so far, and how much work is left."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction

from symbolic.algebra.normal_form.networks import Atom, Network
from symbolic.algebra.normal_form.scalars import Laurent
from verify.checker.language.terms import Term, subterms
from verify.checker.proving.kernel import syntax as s
from verify.checker.proving.kernel.knowledge import Gap
from verify.checker.proving.kernel.letters import ShapedForm
from verify.checker.proving.kernel.proofs import Argument, Certificate, Fact, Have, Known, Lemma, Reason
from verify.checker.proving.kernel.replay import inference
from verify.checker.proving.kernel.runs import RunReader

from .spelling import Speller


class OutOfWork(BaseException):
    """The budget is used up. No tactic may catch this."""


@dataclass
class Work:
    """What is left of a budget, in units of about one column of a linear program."""

    left: int

    def spend(self, amount: int) -> None:
        self.left -= amount
        if self.left < 0:
            raise OutOfWork


@dataclass
class ProofSearch:
    """What all scopes of one statement share. `level` says how hard the tactics try."""

    work: Work
    speller: Speller
    prove: Callable[[Scope, Term], Argument | None]
    prepare: Callable[[Scope, Term], None]
    runs: list[Term]
    lemmas: list[Lemma]
    vectors: list[Term]
    """Those whose squares may help: the ones that the claim forms, and the residuals of its runs."""
    level: int = 1
    open_step: tuple[str, Term] | None = None
    """The step of an induction or of a rule that most recently stayed open, with its name."""
    unused: dict[str, Term | None] = field(default_factory=dict)
    """For each lemma by its title, the hypothesis that could not be shown, or None once it has been used."""
    remainder: Term | None = None
    """An inequality at step k alone, from which the open step of an induction would follow."""
    refusal: str = ""
    """Why a goal could not be read."""
    proofs: dict[Term, list[tuple[tuple[tuple[Term, Term | None], ...], tuple[int, int], Argument]]] = field(
        default_factory=dict
    )
    """The proofs of each goal so far, with what was known for each."""
    needed: set[Term] = field(default_factory=set)
    """What was shown so that a term has a value. No later step names it, yet it must stay."""
    memory: dict[Hashable, object] = field(default_factory=dict)
    active: list[Hashable] = field(default_factory=list)


def fact(name: str, *arguments: Term, premises: tuple[Argument, ...] = (), part: int | None = None) -> Fact:
    """Return an instance of one of the kernel's facts."""
    return Fact(name, arguments, premises, part)


def conclusion(reason: Known | Fact) -> Term:
    """Return what a reason yields, without checking it."""
    return reason.proposition if isinstance(reason, Known) else s.opened(inference(reason)[1])


def restated(statement: Term, proof: Argument) -> Known | Fact:
    """Return a proof of a statement as a reason that other steps can cite."""
    is_reason = isinstance(proof, Known | Fact) and conclusion(proof) is statement
    return proof if is_reason and isinstance(proof, Known | Fact) else fact("restated", statement, premises=(proof,))


def sum_of(*summands: Reason | tuple[Reason, ...], weights: tuple[int, ...] = ()) -> Certificate:
    """Return the certificate that adds up these products."""
    factors = [one if isinstance(one, tuple) else (one,) for one in summands]
    return Certificate(tuple(zip(map(Fraction, weights or [1] * len(factors)), factors, strict=True)))


class Scope:
    """A context, and the steps that have led to it from the start of this part of the proof."""

    def __init__(self, effort: ProofSearch, context: RunReader, marks: frozenset[Hashable] = frozenset()) -> None:
        self.effort, self.context, self.marks = effort, context, marks
        self.spell = effort.speller
        self.letters = context.letters
        self._steps: list[tuple[Term, Argument, Term | None]] = []

    def inner(self, context: RunReader | None = None, *marks: Hashable) -> Scope:
        """Return a scope for a part of the proof. A mark says that a tactic has been used, and is not to be again."""
        return Scope(self.effort, context or self.context, self.marks.union(marks))

    def mark(self, mark: Hashable) -> bool:
        """Note that something has been done here, and return whether that is new."""
        is_new = mark not in self.marks
        self.marks |= {mark}
        return is_new

    def have(self, statement: Term, proof: Argument, pattern: Term | None = None) -> Known:
        """Add a statement that has been shown. With a `pattern` it is an equation that replaces that term."""
        statement = s.opened(statement)
        if pattern is not None or statement not in self.context.known:
            self.effort.work.spend(10 if pattern is None else 60)
            self.context = (
                self.context.assuming(statement) if pattern is None else self.context.replacing(statement, pattern)
            )
            self._steps.append((statement, proof, pattern))
        return Known(statement)

    def use(self, reason: Known | Fact, pattern: Term | None = None) -> Known:
        """Add what a reason yields."""
        return self.have(conclusion(reason), reason, pattern)

    def closed(self, argument: Argument | None) -> Argument | None:
        """Return an argument with the steps of this scope before it."""
        if argument is not None:
            for statement, proof, pattern in reversed(self._steps):
                argument = Have(statement, proof, argument, pattern)
        return argument

    def prove(self, goal: Term, *marks: Hashable) -> Argument | None:
        """Return a proof of a goal from what is known here, if the tactics find one."""
        return self.effort.prove(self.inner(None, *marks), goal)

    def show(self, statement: Term, *marks: Hashable) -> Known | None:
        """Prove a statement and add it."""
        proof = self.prove(statement, *marks)
        return None if proof is None else self.have(statement, proof)

    @contextmanager
    def at_most(self, level: int) -> Iterator[None]:
        """Try no harder than this for a while."""
        before = self.effort.level
        self.effort.level = min(before, level)
        try:
            yield
        finally:
            self.effort.level = before

    def read(self, term: Term) -> ShapedForm:
        return self.context.read(term)

    def number(self, term: Term) -> Laurent:
        return self.context.number(term)

    def gap(self, comparison: Term) -> Gap:
        return self.context.gap(comparison)

    def meaning(self, unknown: int) -> Term | None:
        """Return the term of an unknown that is neither a network nor a sum."""
        meaning = self.letters.unknowns[unknown]
        if isinstance(meaning, Term) and isinstance(meaning.data, Laurent):
            return self.spell.unknown(unknown)
        return meaning if isinstance(meaning, Term) else None

    def network(self, unknown: int) -> Network:
        """Return the network of an unknown, which is empty if it is none."""
        meaning = self.letters.unknowns[unknown]
        return meaning if isinstance(meaning, tuple) else ()

    def unknowns(self, value: ShapedForm | Laurent) -> list[int]:
        """Return the unknowns in a form or a number, those in its denominators included."""
        weights = [value] if isinstance(value, Laurent) else list(value.form.terms.values())
        outer = {unknown for weight in weights for unknown in weight.unknowns}
        return sorted(outer.union(*(self.letters.sums[one].unknowns for one in outer if one in self.letters.sums)))

    def atoms(self, value: ShapedForm) -> list[Atom]:
        """Return the matrix letters in a form, those in its traces included."""
        networks = [*value.form.terms, *map(self.network, self.unknowns(value))]
        return sorted({atom for network in networks for atom, _ in network if atom in self.letters.terms})

    def terms_of(self, unknown: int) -> list[Term]:
        """Return the terms that an unknown is made of."""
        meaning = self.letters.unknowns[unknown]
        if isinstance(meaning, Term) and not isinstance(meaning.data, Laurent):
            return [meaning]
        if isinstance(meaning, tuple):
            return [self.letters.terms[atom] for atom, _ in meaning if atom in self.letters.terms]
        inside = meaning.data if isinstance(meaning, Term) else meaning
        assert isinstance(inside, Laurent)
        return [term for inner in sorted(inside.unknowns) for term in self.terms_of(inner)]

    def moves(self, unknown: int) -> bool:
        """Return whether an unknown depends on the step."""
        return self.context.time in subterms(self.terms_of(unknown))
