"""Semidefinite matrices that have a given product of letters among their terms."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from symbolic.algebra.normal_form.networks import DELTA, Network
from verify.checker.language.terms import ONE, Term
from verify.checker.proving.kernel import syntax as s
from verify.checker.proving.kernel.proofs import Fact, Known, ProofError

from .scope import Scope, conclusion, fact, restated

Word = tuple[Term, ...]
"""The factors of a product of matrices. Diagonal factors that stand together are one `group`."""
MOST_TURNS = 2
_PROJECTING = ("inverse", "pseudo_inverse", "range", "eigenvector", "random", "draw", "entries")


@dataclass(frozen=True)
class Semidefinite:
    """A matrix that is known to be semidefinite. A `plain` one is a single product."""

    matrix: Term
    reason: Known | Fact
    plain: bool = False

    @classmethod
    def by(cls, reason: Known | Fact, plain: bool = False) -> Semidefinite:
        """Return the right side less the left side of what a reason yields."""
        low, high = conclusion(reason).args
        is_zero = low.op == "zero" or low.value == 0
        return cls(high if is_zero else s.subtract(high, low), reason, plain)

    def between(self, outer: Term) -> Semidefinite:
        """Return B^T F B."""
        return Semidefinite.by(fact("congruence", self.matrix, outer, premises=(self.reason,)), self.plain)

    def diagonal(self) -> Semidefinite:
        """Return Diag(F)."""
        return Semidefinite.by(fact("diagonal", self.matrix, premises=(self.reason,)), self.plain)

    def times(self, other: Semidefinite, name: str = "commuting_product") -> Semidefinite:
        """Return a product of the two by the fact of this name."""
        reason = fact(name, self.matrix, other.matrix, premises=(self.reason, other.reason))
        return Semidefinite.by(reason, self.plain and other.plain)

    def trace(self) -> Known | Fact:
        """Return why its trace is not negative."""
        size = s.axes(self.matrix)[0]
        return self.reason if size is ONE else self.times(square(s.identity(size)), "trace_of_product").reason


def square(factor: Term) -> Semidefinite:
    """Return B^T B."""
    return Semidefinite.by(fact("square", factor), plain=True)


def factors(term: Term) -> list[Term]:
    """Return the factors of a product of matrices."""
    if term.op == "@" and all(len(part.shape) == 2 for part in term.args):
        return [factor for part in term.args for factor in factors(part)]
    if term.op == "hadamard" and s.axes(term)[1] is ONE and s.axes(term)[0] is not ONE:
        return [*factors(Term("diag", term.args[:1], s.axes(term)[:1] * 2)), *factors(term.args[1])]
    if term.op == "diag" and term.args[0].op == "hadamard" and s.axes(term.args[0])[1] is ONE:
        return [factor for part in term.args[0].args for factor in factors(Term("diag", (part,), term.shape))]
    return [] if term.op == "identity" else [term]


class Words:
    """Takes words apart as b^T core b, and finds what is known of each core."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._cores: dict[Network, list[Semidefinite]] = {}
        self.semidefinite = cache(self._semidefinite)
        self.around = cache(self._around)

    def add(self, core: Semidefinite) -> None:
        """Make a semidefinite matrix available wherever one of its terms occurs."""
        with suppress(ProofError):
            form = self._scope.gap(s.nonnegative(core.matrix)).value.form
            lengths = {network: sum(atom != DELTA for atom, _ in network) for network in form.terms}
            # Matching a shorter term would lead to ever longer words.
            shortest = 1 if isinstance(core.reason, Known) else max([1, *lengths.values()])
            for network, length in lengths.items():
                if length >= shortest:
                    self._cores.setdefault(network, []).append(core)
            self.semidefinite.cache_clear()
            self.around.cache_clear()

    def word(self, term: Term) -> Word:
        """Return a product as a word."""
        letters: list[Term] = []
        for factor in factors(term):
            if letters and self._is_diagonal(factor) and self._is_diagonal(letters[-1]):
                before = letters.pop()
                factor = s.applied("group", s.product(before.args[0] if before.op == "group" else before, factor))
            letters.append(factor)
        return tuple(letters)

    def _is_diagonal(self, letter: Term) -> bool:
        return letter.op in ("diag", "group") or (letter.shape[0] is not ONE and self._kind(letter) == "diagonal")

    def _kind(self, letter: Term) -> str:
        found = self._scope.effort.memory.get(("kind", letter))
        if found is None:
            is_square = letter.shape[0] is letter.shape[1]
            found = self._scope.context.kind(self._scope.read(letter)) if is_square else ""
            self._scope.effort.memory["kind", letter] = found
        return str(found)

    def mirrored(self, word: Word) -> Word:
        """Return the transpose."""
        return tuple(
            letter if self._is_diagonal(letter) or self._kind(letter) else s.transposed(letter) for letter in word[::-1]
        )

    def cycles(self, word: Word, seen: Term | None = None, turns: int = MOST_TURNS) -> Iterator[Word]:
        """Yield the cyclic words whose trace is that of this one: tr(w Diag(u)) is also tr(u Diag(w))."""
        yield word
        for place, letter in enumerate(word if turns else ()):
            parts = factors(letter.args[0]) if letter.op == "group" else [letter]
            for at, part in enumerate(parts):
                if (
                    part.op == "diag"
                    and part is not seen
                    and len(part.args[0].shape) == 2
                    and part.args[0].shape[1] is not ONE
                ):
                    rest = (*word[place + 1 :], *word[:place])
                    outside = [s.applied("diag", s.product(*rest))] if rest else []
                    turned = s.product(part.args[0], *parts[:at], *parts[at + 1 :], *outside)
                    if outside or len(parts) > 1:
                        yield from (
                            self.cycles(self.word(turned), outside[0], turns - 1) if outside else [self.word(turned)]
                        )

    def _semidefinite(self, word: Word) -> list[Semidefinite]:
        """Return semidefinite matrices that have this word as a term."""
        found: list[Semidefinite] = []
        for outer in range(len(word) // 2 + 1):
            end = word[len(word) - outer :]
            if word[:outer] != self.mirrored(end):
                break
            core = word[outer : len(word) - outer]
            if not core:
                found += [square(s.product(*end))] if end else []
            else:
                found += [one.between(s.product(*end)) if end else one for one in self.around(core)]
        return found

    def plain(self, word: Word) -> Semidefinite | None:
        """Return why the word itself is semidefinite, if it plainly is."""
        return next((one for one in self.semidefinite(word) if one.plain), None)

    def _around(self, core: Word) -> list[Semidefinite]:
        """Return those in which the word is not the middle of a longer product."""
        term = s.product(*core)
        try:
            value = self._scope.read(term)
        except ProofError:
            return []
        found = [one for network in value.form.terms for one in self._cores.get(network, [])]
        if term.op == "diag" and len(term.args[0].shape) == 2:
            found += [one.diagonal() for one in self.semidefinite(self.word(term.args[0]))]
        elif term.op == "group":
            found += self._products(factors(term.args[0]))
        parts = factors(term.args[0]) if term.op == "group" else core
        is_mask = len(core) == 1 and any(atom.binary for network in value.form.terms for atom, _ in network)
        if is_mask or any((part.args[0] if part.op in ("T", "column") else part).op in _PROJECTING for part in parts):
            found += self._projections(term)
        return found

    def _products(self, parts: list[Term]) -> Iterator[Semidefinite]:
        for place, part in enumerate(parts):
            others = [self.plain((other,)) for other in (*parts[:place], *parts[place + 1 :])]
            for one in self.semidefinite((part,)) if all(others) else []:
                if self._scope.context.kind(self._scope.read(one.matrix)) == "diagonal":
                    for other in filter(None, others):
                        one = one.times(other)
                    yield one
        if len(parts) == 2 and parts[0] is parts[1]:
            yield square(parts[0])

    def _projections(self, term: Term) -> Iterator[Semidefinite]:
        value, context = self._scope.read(term), self._scope.context
        if value.shape[0] != 1 and context.kind(value) and context.is_zero(value @ value - value):
            for part in (s.subtract(s.like_identity(term), term), term):
                yield Semidefinite(part, restated(s.nonnegative(part), fact("square", part)), plain=part is term)

    def traces(self, word: Word) -> Iterator[tuple[Known | Fact, bool]]:
        """Yield why numbers that have this word's trace as a term are not negative, and whether each is just that."""
        seen_plain = False
        for cycle in self.cycles(word):
            for turn in range(len(cycle)):
                turned = (*cycle[turn:], *cycle[:turn])
                options = [(one.trace(), one.plain) for one in self.semidefinite(turned)]
                if turned == self.mirrored(turned) and turned[0].shape[0] is not ONE and len(turned) > 1:
                    lifted = (s.applied("diag", s.product(*turned)),)
                    options += [(one.trace(), False) for one in self._listed(lifted)]
                if len(turned) > 1 and (weight := self.plain(turned[:1])):
                    options += [
                        (one.times(weight, "trace_of_product").reason, one.plain)
                        for one in self.semidefinite(turned[1:])
                    ]
                for reason, plain in options:
                    if not (plain and seen_plain):
                        yield reason, plain
                    seen_plain |= plain

    def _listed(self, core: Word) -> list[Semidefinite]:
        value = self._scope.read(s.product(*core))
        return [one for network in value.form.terms for one in self._cores.get(network, [])]

    def crossings(self, word: Word, longest: int) -> Iterator[tuple[Term, Semidefinite | None, Term]]:
        """Yield u, F and v for which the word's trace is a term of tr(u^T F v). F is None for the identity."""
        for cycle in self.cycles(word):
            for turn in range(len(cycle)):
                turned = (*cycle[turn:], *cycle[:turn])
                if turned[0].shape[0] not in (ONE, s.SAMPLES) and any(
                    letter.shape[0] in (ONE, s.SAMPLES) for letter in cycle
                ):
                    continue
                size = s.identity(turned[0].shape[0])
                if turned == self.mirrored(turned) and size.shape[0] not in (ONE, s.SAMPLES):
                    yield size, None, s.applied("diag", s.product(*turned))
                for start in range(len(turned)):
                    for stop in range(start, min(start + 3, len(turned))):
                        left, core, right = self.mirrored(turned[:start]), turned[start:stop], turned[stop:]
                        if left != right and 2 * max(len(left), len(right)) + len(core) <= longest:
                            u, v = s.product(*left) if left else size, s.product(*right)
                            options = (
                                [one for one in self.around(core) if len(core) == 1 or not one.plain]
                                if core
                                else [None]
                            )
                            yield from (
                                (u, one, v) for one in options if s.axes(u) == s.axes(v) and core == self.mirrored(core)
                            )
