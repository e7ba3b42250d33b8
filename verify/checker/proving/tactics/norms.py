"""Bounds on the norm of a sum, from the norms of the matrices that it is built around."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from symbolic.algebra.normal_form.networks import Atom, Network
from symbolic.algebra.normal_form.scalars import Laurent, LaurentForm
from verify.checker.language.terms import MOMENTS, ONE, ZERO, Term, replaced, subterms
from verify.checker.proving.kernel import syntax as s
from verify.checker.proving.kernel.facts import ANY
from verify.checker.proving.kernel.letters import ShapedForm
from verify.checker.proving.kernel.proofs import Argument, Fact, Known, ProofError
from verify.checker.proving.kernel.replay import inference

from .equations import heaviest_first
from .scope import Scope, conclusion, fact
from .spectra import signs_in
from .spelling import signed_sum
from .words import factors

MOST_BOUNDS = 8


def _is_variable(scope: Scope, atom: Atom) -> bool:
    """Return whether a letter is what a bound is about, rather than a part of the design."""
    term = scope.letters.terms[atom]
    return term.op not in ("inverse", "pseudo_inverse", "sqrt") and not (term.op == "variable" and term.name == "X")


def _holds_limit(scope: Scope, network: Network) -> bool:
    return any(s.INFINITY in scope.letters.terms[atom].args for atom, _ in network if atom in scope.letters.terms)


def _is_moving(scope: Scope, term: Term) -> bool:
    return scope.context.time is not None and s.mentions(term, scope.context.time)


def bounded(scope: Scope, goal: Term) -> bool:
    """Add upper bounds on the norms that a goal subtracts, and return whether there were any."""
    value = scope.gap(goal).value.number
    meanings = filter(None, map(scope.meaning, scope.unknowns(value)))
    norms: dict[int, Term] = {}
    for term in (term for term in (*subterms([goal]), *meanings) if term.op == "norm" and not term.free):
        if len(unknowns := scope.number(term).unknowns) == 1 and len(scope.number(term)) == 1:
            norms.setdefault(min(unknowns), term)
    queue = [term for unknown, term in norms.items() if False in signs_in(value, unknown)]
    given = [term for unknown, term in norms.items() if True in signs_in(value, unknown)]
    sides = (one.args[0] for one, pattern in scope.context.entries if pattern is None and one.op in ("<", "<="))
    known = [term for term in subterms(sides) if term.op == "norm" and not term.free]
    given += known
    count = 0
    while queue and count < MOST_BOUNDS:
        term = queue.pop(0)
        with suppress(ProofError):
            if scope.mark(("bounded", scope.number(term))) and not any(
                scope.number(term) == scope.number(one) for one in known
            ):
                added = _Splitting(scope, term.args[0], [one.args[0] for one in given]).bound()
                count += bool(added)
                queue += [part for known in added for part in subterms(known.proposition.args[1:]) if part.op == "norm"]
    return count > 0


class _Splitting:
    """One matrix as a sum of linear images of other matrices, and a rest."""

    def __init__(self, scope: Scope, matrix: Term, given: list[Term]) -> None:
        self.scope, self.matrix, self.context = scope, matrix, scope.context
        self.parts: dict[Atom, Term] = {}
        self._terms: dict[Term, Term] = {}
        self._added: list[Known] = []
        moving = [self._at_present(part) for part in given]
        means = [
            Term("mean", (run, scope.context.time), s.axes(s.random_vector("target", run))[:1])
            for run in scope.effort.runs
            if scope.context.time
        ]
        own, self._is_given = scope.number(s.scalar("norm", matrix)).unknowns, False
        for part in dict.fromkeys([*(one for one in moving if _is_moving(scope, one)), *means, *given]):
            with suppress(ProofError):
                if scope.number(s.scalar("norm", part)).unknowns != own:
                    self._name(part)
                else:
                    self._is_given = True

    def _at_present(self, term: Term) -> Term:
        """Return a term about the start as one about step k."""
        time = self.scope.context.time
        starts = [part for part in subterms([term]) if part.op in MOMENTS and part.args[1:] == (ZERO,)]
        return (
            replaced(term, {part: Term(part.op, (part.args[0], time), part.shape) for part in starts}) if time else term
        )

    def _name(self, part: Term) -> None:
        """Write the matrix in terms of this part, if it occurs there."""
        value, scope = self.context.read(part), self.scope
        # The equation of a limit is in use, and would miss its terms if they were replaced first.
        leading = sorted(heaviest_first(scope, value), key=lambda network: _holds_limit(scope, network))[:1]
        letters = [atom for network in leading for atom, _ in network if atom in scope.letters.terms]
        if not any(_is_variable(scope, atom) for atom in letters) or any(atom in self.parts for atom in letters):
            return
        letter = s.applied("named", part, "P")
        context = self.context.replacing(
            conclusion(fact("definition", letter)), scope.spell.network(leading[0], value.shape)
        )
        [[(atom, _), *_]] = (
            sorted(network, key=lambda factor: factor[0] not in scope.letters.terms)
            for network in context.read(letter).form.terms
        )
        if any(atom == other for network in context.read(self.matrix).form.terms for other, _ in network):
            self.context, self.parts[atom] = context, part
            self._terms[scope.letters.terms[atom]] = part

    def bound(self) -> list[Known]:
        """Add the bound to the scope, with the lemmas that it calls for."""
        scope, value = self.scope, self.context.read(self.matrix)
        if (
            self._is_given
            or not value.form
            or (
                len(value.form.terms) == 1
                and len(min(value.form.terms)) == 1
                and min(value.form.terms.values(), key=len) == 1
            )
        ):
            return []
        groups: dict[object, list[tuple[Network, Laurent]]] = {}
        for network, weight in sorted(value.form, key=lambda term: (len(term[0]), term[0])):
            named = tuple(atom for atom, _ in network if atom in self.parts)
            moving = [
                scope.letters.terms[atom]
                for atom, _ in network
                if atom in scope.letters.terms and _is_moving(scope, scope.letters.terms[atom])
            ]
            groups.setdefault(named or (bool(moving) and self._tail(network, value)), []).append((network, weight))
        pieces = []
        for key, terms in groups.items():
            part = ShapedForm(LaurentForm(terms), value.shape)
            if len(groups) > 1 and not isinstance(key, tuple):
                pieces.append((False, self._whole(part, decays=key is not False)))
            else:
                pieces += self._factored(part, key[0] if isinstance(key, tuple) and len(key) == 1 else None)
        total = replaced(signed_sum(pieces), {letter: s.applied("group", part) for letter, part in self._terms.items()})
        self._use(fact("triangle", total), s.scalar("norm", self.matrix))
        for piece in self.parts.values():
            self._decay(piece)
        return self._added

    def _tail(self, network: Network, value: ShapedForm) -> int:
        """Return 1 for a term that starts with what moves with k, and 2 for one that ends with it."""
        word = factors(self.scope.spell.network(network, value.shape))
        return 1 + (value.shape[1] != 1 and not _is_moving(self.scope, word[0]))

    def _whole(self, part: ShapedForm, decays: bool) -> Term:
        term = self.scope.spell.form(part, self.matrix)
        if decays and not self._decay(term):
            self._decay(s.transposed(term))
        return s.applied("group", term)

    def _use(self, reason: Fact, left: Term | None = None) -> None:
        premises: list[Argument] = []
        for premise in inference(reason)[0]:
            if (proof := self.scope.prove(premise, "induction", "norms")) is None:
                raise ProofError("The sign of a coefficient is not known.")
            premises.append(proof)
        low, high = conclusion(reason).args
        proved = fact(reason.name, *reason.arguments, premises=tuple(premises))
        self._added.append(self.scope.have(s.at_most(left or low, high), proved))

    def _factored(self, part: ShapedForm, letter: Atom | None) -> list[tuple[bool, Term]]:
        """Return a sum as signed products, with what its terms have in common kept together."""
        spell = self.scope.spell
        terms = [(spell.signed(weight), factors(spell.network(network, part.shape))) for network, weight in part.form]
        if len(terms) > 1:
            if letter is not None and (image := self._positive_map(part, letter)):
                return [(False, image)]
            for side in (-1, 1):
                if (common := self._common(terms, side)) is not None:
                    return [(False, common)]
        return [
            (minus, s.times(weight, s.product(*word) if word else s.identity(self.matrix.shape[0])))
            for (minus, weight), word in terms
        ]

    def _common(self, terms: list[tuple[tuple[bool, Term], list[Term]]], side: int) -> Term | None:
        """Return the sum as (sum of left factors) times a common right end, or the mirror image of that."""
        words = [word[::side] for _, word in terms]
        length = min(map(len, words))
        while length and len({tuple(word[:length]) for word in words}) > 1:
            length -= 1
        end = words[0][:length][::side]
        if not any(
            term in self._terms or (term.op in ("random", "variable") and term.data != "X") for term in subterms(end)
        ) and not any(_is_moving(self.scope, one) for one in end):
            return None
        size = s.axes(s.product(*end))[0 if side < 0 else 1]
        rest = signed_sum(
            [
                (minus, s.times(weight, s.product(s.identity(size), *word[length:][::side])))
                for ((minus, weight), _), word in zip(terms, words, strict=True)
            ]
        )
        return s.product(*[s.applied("group", rest), *end][::-side])

    def _positive_map(self, part: ShapedForm, letter: Atom) -> Term | None:
        """Return S(P) if the sum is that for a completely positive S, after adding the bound on its norm."""
        matrix, named = self.parts[letter], self.scope.letters.terms[letter]
        if len(matrix.shape) != 2 or matrix.shape[0] is not matrix.shape[1]:
            return None
        hole = Term("variable", shape=matrix.shape, data=ANY)
        for image in self._maps(part, named, hole):
            with suppress(ProofError):
                if self.context.is_zero(part - self.context.read(replaced(image, {hole: named}))):
                    is_all = part.key == self.context.read(self.matrix).key
                    self._use(fact("positive_map", image, matrix), s.scalar("norm", self.matrix) if is_all else None)
                    return s.applied("group", replaced(image, {hole: matrix}))
        return None

    def _maps(self, part: ShapedForm, named: Term, hole: Term) -> Iterator[Term]:
        yield from (s.transfer(run, hole) for run in self.scope.effort.runs)
        # Complete the square: the terms that end in P give K in K P K^T.
        spell, size = self.scope.spell, s.identity(hole.shape[0])
        words = [(weight, factors(spell.network(network, part.shape))) for network, weight in part.form]
        ends = [(spell.signed(weight), word[:-1]) for weight, word in words if word[-1] is named]
        images = []
        if any(not word and weight is ONE and not minus for (minus, weight), word in ends):
            K = signed_sum([(minus, s.times(weight, s.product(size, *word))) for (minus, weight), word in ends])
            images.append(_between(K, hole))
            part = self.context.normal(part - self.context.read(replaced(images[0], {hole: named})))
        for network, weight in part.form:
            if (image := self._plain_map(factors(spell.network(network, part.shape)), named, hole)) is None:
                return
            images.append(s.times(spell.number(weight), image))
        yield s.add(*images)

    def _plain_map(self, word: list[Term], named: Term, hole: Term) -> Term | None:
        middle = word[len(word) // 2]
        inner = self._plain_map(factors(middle.args[0]), named, hole) if middle.op == "diag" else None
        core = hole if middle in (named, s.transposed(named)) else inner and s.applied("diag", inner)
        return core and (_between(s.product(*word[: len(word) // 2]), core) if len(word) > 1 else core)

    def _decay(self, part: Term) -> bool:
        """Show that a sequence P' = M P falls like the powers of the norm of M."""
        scope, time = self.scope, self.scope.context.time
        norm = s.scalar("norm", part)
        if time is None or not _is_moving(scope, part) or "decay" in scope.marks:
            return False
        unknowns = scope.number(norm).unknowns
        known = (
            one
            for one, pattern in scope.context.entries
            if pattern is None and one.op in ("<", "<=") and one.args[0].op == "norm"
        )
        if any(
            scope.number(one.args[0]).unknowns == unknowns
            for one in known
            if one not in [added.proposition for added in self._added]
        ):
            return True
        trial = scope.inner(None, "decay")
        with suppress(ProofError):
            following = _Splitting(trial, replaced(part, {time: s.shifted(time, 1)}), [part])
            bound = next(iter(following.bound()[-1:]), Known(s.at_most(ZERO, ZERO))).proposition.args[1]
            if (
                len(following.parts) == 1
                and len(rate := trial.number(bound) * scope.number(norm) ** -1) == 1
                and not any(map(scope.moves, rate.unknowns))
            ):
                start = s.scalar("norm", replaced(part, {time: ZERO}))
                statement = s.at_most(norm, s.times(s.power(scope.spell.number(rate), time), start))
                inner = scope.inner(None, "decay")
                inner.marks -= {"induction", "norms"}
                if proof := inner.prove(statement):
                    self._added.append(scope.have(statement, proof))
                    return True
        return False


def _between(outer: Term, inner: Term) -> Term:
    """Return B M B^T in the shape that the fact `positive_map` looks for."""
    right = s.transposed(outer)
    return Term(
        "@", (Term("@", (s.transposed(right), inner), (outer.shape[0], inner.shape[1])), right), outer.shape[:1] * 2
    )
