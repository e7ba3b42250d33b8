"""The facts that may help with one inequality, found from the unknowns and the words in it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations_with_replacement

from symbolic.algebra.normal_form.networks import DELTA, Network
from symbolic.algebra.normal_form.scalars import Laurent
from verify.checker.language.terms import MOMENTS, ONE, ZERO, RunArguments, Term, subterms
from verify.checker.proving.kernel import syntax as s
from verify.checker.proving.kernel.knowledge import Sign
from verify.checker.proving.kernel.letters import SCALAR, ShapedForm, unit
from verify.checker.proving.kernel.proofs import Fact, Have, Known, ProofError

from .equations import residual_of
from .scope import Scope, conclusion, fact, restated
from .words import Semidefinite, Word, Words, square

ROUNDS = 3
MOST_UNKNOWNS = 90
_SPECTRAL = {"min_eigenvalue": (0,), "max_eigenvalue": (1,), "norm": (2, 3)}
"""The parts of the fact `spectrum` that speak of each."""


@dataclass(frozen=True, eq=False)
class Item:
    """A number with a known sign. Without a reason it is a guess, to be proved if a certificate uses it."""

    statement: Term
    reason: Known | Fact | None
    value: Laurent
    sign: Sign


@dataclass(frozen=True, eq=False)
class Crossing:
    """The three numbers tr(u^T F u), tr(u^T F v) and tr(v^T F v), from which squares of a u + b v are made."""

    u: Term
    core: Semidefinite | None
    v: Term
    values: tuple[Laurent, Laurent, Laurent]

    def square(self, a: Term, b: Term, subtract: bool) -> Known | Fact:
        """Return why the square of a u ± b v is not negative."""
        vector = (s.subtract if subtract else s.add)(s.times(a, self.u), s.times(b, self.v))
        return (square(vector) if self.core is None else self.core.between(vector)).trace()


def _about_runs(terms: list[Term]) -> bool:
    return any(
        (term.op in (*MOMENTS, "random") and len(term.args) > 1) or term.op in ("limit", "fixed_point")
        for term in subterms(terms)
    )


def _is_product(core: Semidefinite) -> bool:
    return isinstance(core.reason, Fact) and core.reason.name == "commuting_product"


class Stock:
    """Numbers whose signs are known, among the unknowns of some goals and those that these lead to."""

    def __init__(self, scope: Scope, goals: Iterable[Laurent], only_known: bool = False) -> None:
        self.scope, self.words = scope, Words(scope)
        self.items: list[Item] = []
        self.crossings: list[Crossing] = []
        self.plain: dict[int, Known | Fact] = {}
        """Why an unknown is not negative, where that is plain from its word."""
        self._seen: set[tuple[Laurent, Sign]] = set()
        self._cores: list[Semidefinite] = []
        self._words: dict[int, Word] = {}
        self._equations: list[Term] = []
        goals = list(goals)
        self._own = sorted({unknown for goal in goals for unknown in scope.unknowns(goal)})
        self._is_nonlinear = any(
            sum(exponent for unknown, exponent in monomial if self.is_form(unknown)) > 1
            for goal in goals
            for monomial, _ in goal
        )
        self._is_about_runs = not goals or _about_runs(
            [term for unknown in self._own for term in scope.terms_of(unknown)]
        )
        self.only_known = only_known
        if only_known:
            self._known()
            own = {unknown for goal in goals for unknown in scope.unknowns(goal)}
            self.items = [item for item in self.items if own.issuperset(scope.unknowns(item.value))]
            self.plain = {
                unknown: fact("norm_of_gram", *term.args, part=0)
                for unknown in own
                if (term := scope.meaning(unknown)) and term.op in ("norm", "abs")
            }
        elif "numbers alone" in scope.marks:
            self._gather_numbers()
        else:
            self._gather()

    def is_form(self, unknown: int) -> bool:
        """Return whether an unknown is a form in some vector, such as e^T G e."""
        letters = self.scope.letters.terms
        return any(
            s.axes(letters[atom])[1] in (ONE, s.SAMPLES) for atom, _ in self.scope.network(unknown) if atom in letters
        )

    def add(self, reason: Known | Fact | None, statement: Term | None = None) -> Item | None:
        """Add a fact, unless it has no value here, says nothing, or is there already."""
        statement = statement or conclusion(reason or Known(ZERO))
        self.scope.effort.work.spend(8)
        try:
            gap = self.scope.gap(statement)
            value = gap.value.number
        except ProofError:
            return None
        if value.constant is not None and (value.constant > 0 or (value.constant == 0 and gap.sign != ">")):
            return None
        key = (value * (1 / abs(min(value)[1])) if value else value, gap.sign)
        if gap.sign == "!=" or key in self._seen:
            return None
        self._seen.add(key)
        self.items.append(Item(statement, reason, value, gap.sign))
        return self.items[-1]

    def unknowns(self) -> list[int]:
        """Return those of the goals and of the facts."""
        return sorted({*self._own, *(unknown for item in self.items for unknown in self.scope.unknowns(item.value))})

    def _gather_numbers(self) -> None:
        """Take norms as mere numbers, which is all that a chain of bounds on them needs."""
        self._known()
        for unknown in self.unknowns():
            with suppress(ProofError):
                self._of_word(unknown, only_plain=True) if self.scope.network(unknown) else self._of_function(unknown)
        self._guess()

    def _gather(self) -> None:
        matrices = self._known()
        self._add_residuals()
        done: set[int] = set()
        with_cores: set[int] = set()
        for _ in range(ROUNDS):
            fresh = [unknown for unknown in self.unknowns() if unknown not in done][: max(0, MOST_UNKNOWNS - len(done))]
            if not fresh:
                break
            pending = {
                *fresh,
                *(unknown for matrix in matrices for unknown in self.scope.unknowns(matrix)),
            } - with_cores
            self._add_cores(sorted(pending))
            with_cores |= pending
            for unknown in fresh:
                with suppress(ProofError):
                    self._of_word(unknown) if self.scope.network(unknown) else self._of_function(unknown)
            if not done:
                self._of_equations()
                self._of_own_vectors()
                self._of_next_state()
            done.update(fresh)
            self._at_eigenvalues(sorted(done))
        for unknown in set(self.unknowns()) - done:
            with suppress(ProofError):
                self._of_word(unknown, only_plain=True) if self.scope.network(unknown) else self._of_function(unknown)
        self._cross(set(self.unknowns()))
        self._guess()

    def _add_residuals(self) -> None:
        """Add Diag(E[u u^T]) for the residual u of each run, where a goal is an order between its moments."""
        letters = {term for unknown in self._own for term in self.scope.terms_of(unknown)}
        errors = [term for term in letters if term.op == "random" and len(term.args) == 2 and term.data == 0]
        for error in sorted(errors, key=repr) if any(term.op == "eigenvector" for term in letters) else ():
            with suppress(ProofError):
                self._add_core(Semidefinite.by(fact("square", s.transposed(residual_of(*error.args)))).diagonal())

    def _known(self) -> list[ShapedForm]:
        matrices = []
        for proposition, pattern in self.scope.context.entries:
            if (
                proposition.op in ("<", "<=", "<<", "==")
                and pattern is None
                and ("unused", proposition) not in self.scope.marks
            ):
                with suppress(ProofError):
                    value = self.scope.gap(proposition).value
                    if not self._is_relevant(value):
                        continue
                    if value.shape == SCALAR:
                        self.add(Known(proposition))
                    elif proposition.op != "==":
                        self._add_core(
                            Semidefinite.by(
                                Known(proposition), plain=len(value.form.terms) == 1 and self._is_plain(value)
                            )
                        )
                        matrices.append(value)
                    elif value.form:
                        self._equations.append(proposition)
        return matrices

    def _is_relevant(self, value: ShapedForm) -> bool:
        """Return whether a known fact may help. One about a run's steps does not help a goal that is about none."""
        foreign = [unknown for unknown in self.scope.unknowns(value) if unknown not in self._own]
        terms = [term for unknown in foreign for term in self.scope.terms_of(unknown)]
        terms += [
            self.scope.letters.terms[atom]
            for network in value.form.terms
            for atom, _ in network
            if atom in self.scope.letters.terms
        ]
        if not self.scope.effort.level and any(term.op in ("+", "-", "power") for term in subterms(terms)):
            return False
        return self._is_about_runs or not _about_runs(terms)

    def _is_plain(self, value: ShapedForm) -> bool:
        return all(weight == 1 for _, weight in value.form)

    def _add_core(self, core: Semidefinite) -> None:
        if core not in self._cores:
            self._cores.append(core)
            self.words.add(core)

    def plain_matrix(self, matrix: Term) -> Semidefinite | None:
        """Return why a matrix is semidefinite, if it is one plain product."""
        value = self.scope.read(matrix)
        if len(value.form.terms) != 1 or not self._is_plain(value) or value.shape == SCALAR:
            return None
        [network] = value.form.terms
        found = self.words.plain(self.words.word(self.scope.spell.network(network, value.shape, as_moments=False)))
        return found and Semidefinite(matrix, found.reason, plain=True)

    def _add_cores(self, unknowns: list[int]) -> None:
        terms = [term for unknown in unknowns for term in self.scope.terms_of(unknown)]
        # An inverse comes first, so that the bounds on its matrix can be multiplied by it.
        for term in sorted(dict.fromkeys(terms), key=lambda term: term.op != "inverse"):
            with suppress(ProofError):
                for core in self._cores_of(term):
                    self._add_core(core)
        cores = list(self._cores)
        for term in (term for term in dict.fromkeys(terms) if term.op == "inverse" and term.args[0].op in ("+", "-")):
            for core in cores:
                if core.matrix.shape == term.shape and not s.mentions(core.matrix, term):
                    self._add_core(Semidefinite.by(core.between(term).reason))

    def _cores_of(self, term: Term) -> Iterator[Semidefinite]:
        if term.op in ("sqrt", "exp") and term.shape:
            yield Semidefinite.by(
                fact("square_root" if term.op == "sqrt" else "exponential", *term.args, part=0), plain=True
            )
        if term.op in ("exp", "log") and term.shape:
            yield Semidefinite.by(
                fact("exponential" if term.op == "exp" else "logarithm", *term.args, part=int(term.op == "exp"))
            )
        if term.op in ("inverse", "pseudo_inverse") and self.scope.context.kind(self.scope.read(term)):
            inner = self.plain_matrix(term.args[0])
            proof = inner.reason if inner else self.scope.prove(s.nonnegative(term.args[0]), "induction")
            if proof is not None:
                between = Semidefinite(term.args[0], restated(s.nonnegative(term.args[0]), proof)).between(term)
                yield Semidefinite(term, restated(s.nonnegative(term), between.reason), plain=True)
        if term.op not in _SPECTRAL or len(term.args[0].shape) != 2:
            return
        matrix = term.args[0]
        if not self.scope.context.kind(self.scope.read(matrix)):
            if term.op == "norm" and ONE not in matrix.shape and any(map(self.scope.network, self._own)):
                yield Semidefinite.by(fact("spectrum", s.product(s.transposed(matrix), matrix), part=2))
                yield Semidefinite.by(fact("norm_of_gram", matrix, part=3))
            return
        plain = self.plain_matrix(matrix)
        yield from (
            Semidefinite.by(fact("spectrum", matrix, part=part)) for part in _SPECTRAL[term.op][: 1 if plain else 2]
        )
        if not plain:
            return
        is_greatest = term.op != "min_eigenvalue"
        has_known_trace = not any(map(self.scope.network, self.scope.number(s.scalar("trace", matrix)).unknowns))
        if has_known_trace or (is_greatest and self._is_trace_useful()):
            yield Semidefinite.by(fact("below_trace", matrix, premises=(plain.reason,)))
        if is_greatest and isinstance(plain.reason, Fact) and plain.reason.name == "square":
            yield Semidefinite.by(fact("norm_of_gram", *plain.reason.arguments, part=3))
        yield from self._products(plain)

    def _is_trace_useful(self) -> bool:
        """Return whether a trace occurs, or may link the eigenvalues of matrices of two sizes."""
        unknowns = self.unknowns()
        matrices = [term.args[0] for term in filter(None, map(self.scope.meaning, unknowns)) if term.op in _SPECTRAL]
        sizes = {matrix.shape for matrix in matrices if len(matrix.shape) == 2 and matrix.shape[0] is matrix.shape[1]}
        return len(sizes) > 1 or any(self.scope.network(unknown) and not self.is_form(unknown) for unknown in unknowns)

    def _products(self, plain: Semidefinite) -> Iterator[Semidefinite]:
        """Yield products of two semidefinite functions of one matrix."""
        [network] = self.scope.read(plain.matrix).form.terms
        linear = [core for core in self._cores if self._line(core, network) and core.reason != plain.reason]
        linear = [
            core
            for core in linear
            if isinstance(core.reason, Known)
            or (core.reason.name == "spectrum" and len(self.scope.read(core.reason.arguments[0]).form.terms) == 1)
        ]
        inverses = [
            core
            for core in self._cores
            if core.matrix.op == "inverse" and self.scope.read(core.matrix.args[0]).form.terms.keys() == {network}
        ]
        for one, other in combinations_with_replacement(linear, 2):
            yield one.times(other)
        yield from (one.times(other) for one in linear for other in (plain, *inverses))

    def _line(self, core: Semidefinite, network: Network) -> tuple[Laurent, Laurent] | None:
        """Return a and b if a core is a I + b M, for the matrix M of this network."""
        value = self.scope.gap(s.nonnegative(core.matrix)).value
        [identity], terms = unit(value.size).form.terms, value.form.terms
        is_line = network in terms and terms.keys() <= {network, identity}
        return (terms.get(identity, Laurent()), terms[network]) if is_line else None

    def _at_eigenvalues(self, unknowns: list[int]) -> None:
        for term in filter(None, map(self.scope.meaning, unknowns)):
            if term.op in _SPECTRAL and len(term.args[0].shape) == 2:
                with suppress(ProofError):
                    self._at_eigenvalue(term, self.scope.read(term.args[0]))

    def _at_eigenvalue(self, term: Term, value: ShapedForm) -> None:
        matrix, plain = term.args[0], self.plain_matrix(term.args[0]) if self.scope.context.kind(value) else None
        if (
            len(value.form.terms) != 1
            or not self._is_plain(value)
            or (term.op == "norm" and not plain)
            or not self.scope.context.kind(value)
        ):
            return
        [network] = value.form.terms
        spelt = self.words.word(self.scope.spell.network(network, value.shape, as_moments=False))
        for core in [*self.words.around(spelt), *([plain] if plain else [])]:
            if line := self._line(core, network):
                a, b = map(self.scope.spell.number, line)
                end = s.scalar("max_eigenvalue", matrix) if term.op == "norm" else term
                reason: Known | Fact = fact("at_eigenvalue", end, a, b, premises=(core.reason,))
                if plain and term.op == "norm":
                    same = fact("semidefinite_norm", matrix, premises=(plain.reason,))
                    proof = (
                        reason
                        if self.scope.number(end) == self.scope.number(term)
                        else Have(conclusion(same), same, reason, end)
                    )
                    reason = restated(s.nonnegative(s.add(a, s.times(b, term))), proof)
                self.add(reason)

    def _word(self, unknown: int) -> Word:
        if unknown not in self._words:
            term = self.scope.spell.network(self.scope.network(unknown), SCALAR, as_moments=False)
            self._words[unknown] = self.words.word(term.args[0]) if term.op == "trace" else ()
        return self._words[unknown]

    def _of_word(self, unknown: int, only_plain: bool = False) -> None:
        for reason, plain in self.words.traces(self._word(unknown)):
            if plain:
                self.plain.setdefault(unknown, reason)
            elif not only_plain:
                self.add(reason)
        word = self._word(unknown)
        has_norms = any(term.op == "norm" for term in filter(None, map(self.scope.meaning, self._own)))
        if len(word) == 1 and has_norms and not only_plain and word[0].shape[0] is word[0].shape[1]:
            self.add(fact("trace_below_norm", word[0]))
            self.add(fact("trace_below_norm", s.negative(word[0])))

    def _of_function(self, unknown: int) -> None:
        term = self.scope.meaning(unknown)
        if term is None:
            return
        reasons: list[Fact] = []
        match term.op:
            case "norm":
                (inner,) = term.args
                self.plain[unknown] = fact("norm_of_gram", inner, part=0)
                if ONE in s.axes(inner) or (
                    len(self.scope.read(inner).form.terms) == 1 and not self.scope.context.kind(self.scope.read(inner))
                ):
                    reasons = [fact("norm_of_gram", inner, part=1)] * self._is_root_needed(unknown, inner)
                    if reasons and len(inner.shape) == 1:
                        # The square of a vector is its own absolute value.
                        gram = square(inner)
                        reasons.append(fact("semidefinite_norm", gram.matrix, premises=(gram.reason,)))
                elif (
                    s.axes(inner)[0] is s.axes(inner)[1]
                    and len(self.scope.read(inner).form.terms) > 1
                    and self._has_trace(inner)
                ):
                    reasons = [fact("trace_below_norm", side) for side in (inner, s.negative(inner))]
            case "abs" | "min" | "max":
                reasons = [fact("extreme", term, part=part) for part in range(len(term.args) + (term.op == "abs"))]
                self.plain |= {unknown: fact("norm_of_gram", *term.args, part=0)} if term.op == "abs" else {}
            case "floor" | "ceil":
                reasons = [fact("rounding", term, part=part) for part in (0, 1)]
            case "sqrt":
                self.plain[unknown] = fact("square_root", *term.args, part=0)
                reasons = [fact("square_root", *term.args, part=part) for part in (1, 2)]
            case "exp":
                exponent = self.scope.spell.unknown(unknown).args[0]
                reasons = [
                    fact("exponential", exponent, part=0),
                    *(fact("exponential", side, part=1) for side in (exponent, s.negative(exponent))),
                ]
            case "log":
                reasons = [fact("logarithm", *term.args, part=part) for part in (0, 2)]
            case "spectral_radius":
                reasons = [fact("radius_below_norm", *term.args)]
            case "expected_norm":
                reasons = [fact("expected_norm", *term.args, part=part) for part in (0, 1)]
        for reason in reasons:
            self.add(reason)

    def _is_root_needed(self, unknown: int, inner: Term) -> bool:
        """Return whether the square of a norm is tied to anything else that occurs."""
        square = self.scope.number(s.scalar("norm", s.product(s.transposed(inner), inner)))
        others = set(self.unknowns()) - {unknown}
        return not others.isdisjoint(square.unknowns) or any(map(self.scope.network, self._own))

    def _has_trace(self, matrix: Term) -> bool:
        return not set(self.scope.unknowns(self.scope.read(s.scalar("trace", matrix)))).isdisjoint(
            unknown for unknown in self.unknowns() if self.scope.network(unknown)
        )

    def _of_equations(self) -> None:
        """Add the traces of each matrix equation against the plain matrices that the goals hold."""
        for equation in self._equations:
            rows, columns = s.axes(equation.args[0])
            weights = [s.identity(rows)] if rows is columns else []
            for run in self.scope.effort.runs[:1]:
                X = RunArguments.of(run).X
                weights += [s.product(s.transposed(X), X)] if rows is columns is X.shape[1] else []
            for word in self._words.values():
                weights += [
                    s.product(v, s.transposed(v))
                    for v in word
                    if v.op == "eigenvector" and v.shape[0] is rows is columns
                ]
            for weight in dict.fromkeys(weights):
                product = fact("both_sides", equation, weight, s.identity(columns), premises=(Known(equation),))
                self.add(fact("equal_traces", conclusion(product), premises=(product,)))

    def _of_own_vectors(self) -> None:
        """Add the squares of the vectors that the claim itself forms."""
        for vector in self.scope.effort.vectors:
            with suppress(ProofError):
                value = self.scope.read(square(vector).matrix).traced().number
                if len(value) > 1 and not {one for one in value.unknowns if self.is_form(one)}.isdisjoint(self._own):
                    self.add(square(vector).trace())
                    for core in self._cores:
                        if s.axes(core.matrix)[0] is s.axes(vector)[0] and not _is_product(core):
                            self.add(core.between(vector).trace())

    def _of_next_state(self) -> None:
        """Add the squares of the parts of a state, such as a velocity, one step on, and of their changes."""
        time, scope = self.scope.context.time, self.scope
        letters = {term for unknown in self._own for term in scope.terms_of(unknown)}
        for part in sorted((term for term in letters if term.op == "random" and term.args[1:] == (time,)), key=repr):
            if isinstance(part.data, int) and part.data and time is not None:
                later = s.random_vector(part.data, part.args[0], s.shifted(time, 1))
                moment = Semidefinite.by(fact("second_moment", later))
                self.add(moment.trace())
                self.add(square(s.subtract(later, part)).trace())
                for core in (core for core in self._cores if core.matrix.shape == moment.matrix.shape):
                    if not _is_product(core):
                        self.add(core.times(moment, "trace_of_product").reason)

    def _cross(self, unknowns: set[int]) -> None:
        longest = max((len(word) for word in self._words.values()), default=0)
        seen = set()
        for unknown, word in list(self._words.items()):
            if unknown in self.plain and unknown not in self._own:
                continue
            with suppress(ProofError):
                for u, core, v in self.words.crossings(word, longest + 2 * self._is_nonlinear):
                    self.scope.effort.work.spend(6)
                    middle = () if core is None else (core.matrix,)

                    def form(left: Term, right: Term, middle: tuple[Term, ...] = middle) -> Laurent:
                        return self.scope.number(s.scalar("trace", s.product(s.transposed(left), *middle, right)))

                    if all(set(self.scope.unknowns(form(*pair))) <= unknowns for pair in ((u, u), (v, v), (u, v))):
                        values = form(u, u), form(u, v), form(v, v)
                        if values[::-1] not in seen and values not in seen and all(values):
                            seen.add(values)
                            self.crossings.append(Crossing(u, core, v, values))
                            if core is None and self._is_squared(unknown):
                                self.add(fact("cauchy_schwarz", u, v))

    def _is_squared(self, unknown: int) -> bool:
        return self._is_nonlinear or not self.is_form(unknown)

    def _guess(self) -> None:
        """Guess that each norm of a fixed matrix is at most each rate, and that no rate is above 1."""
        terms = [(unknown, term) for unknown in self.unknowns() if (term := self.scope.meaning(unknown))]
        powers = [term for _, term in terms if term.op == "power" and term.args]
        norms = [
            term
            for unknown, term in terms
            if term.op == "norm" and not self.scope.moves(unknown) and self._is_rate(term)
        ]
        rates = list(dict.fromkeys([*(term.args[0] for term in powers), *norms]))
        guesses = [s.at_most(norm, rate) for norm in norms for rate in (*rates, ONE) if norm is not rate]
        guesses += [s.at_most(one, other) for one in powers for other in (*powers, ONE) if one is not other]
        for norm in (term for _, term in terms if term.op == "norm"):
            inner = self.scope.spell.form(self.scope.read(norm.args[0]), norm.args[0])
            if inner.op == "inverse" and self.scope.context.kind(self.scope.read(inner)):
                guesses.append(s.at_most(s.times(norm, s.scalar("min_eigenvalue", *inner.args)), ONE))
        for guess in guesses:
            if ("guess", guess) not in self.scope.marks:
                self.add(None, guess)

    def _is_rate(self, norm: Term) -> bool:
        value = self.scope.read(norm.args[0])
        has_identity = any(all(atom == DELTA for atom, _ in network) for network in value.form.terms)
        return (
            value.shape != SCALAR
            and has_identity
            and not any(term.op in (*MOMENTS, "random") for term in subterms([norm]))
        )
