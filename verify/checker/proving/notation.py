"""The notation of what only proofs speak of: random vectors, eigenvectors and the map on second moments."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import suppress
from itertools import count

from symbolic.algebra.printing.styles import ATOM, PRODUCT, Printed
from verify.checker.language.domains import D, N, whole_sum
from verify.checker.language.presentation import Notation
from verify.checker.language.printing import COMPARISON, Names, Shown, TermPrinter
from verify.checker.language.terms import MOMENTS, ONE, ZERO, RunArguments, Term, number, replaced, subterms
from verify.checker.language.tracing import TracedClaim

from .kernel import syntax as s
from .kernel.proofs import Lemma, ProofError
from .kernel.runs import RunReader
from .tactics.spelling import Speller

_NAMED = ("+", "-", "norm", "diag", "min_eigenvalue", "@", "transfer", "sum", "min_over", "max_over")
LONGEST_DEFINITION = 40
"""A longer definition has a sentence of its own."""
_RESERVED = ("N", "lambda")
_SOURCES = {"noise": "epsilon", "start": "xi", "target": "betahat"}


class ProofPrinter(TermPrinter):
    """Spells the terms of a proof. A product of random vectors is shown as their expectation."""

    def _spell(self, term: Term) -> Printed:
        style, args = self.style, term.args
        match term.op:
            case "column" | "group":
                return self._print(args[0])
            case "named" | "eigenvector":
                return style.name(term.name if term.op == "named" else _eigenvector_letter(self._taken)), ATOM
            case "variable":
                return super()._spell(Term("variable", data=term.name.strip() if term.name != " any" else "z"))
            case "infinity":
                return self.sign("infinity"), ATOM
            case "exp" if not args:
                return style.function("exp"), ATOM
            case "random":
                return self._random(term), ATOM
            case "gram":
                return self._gram(*args), ATOM
            case "T" if len(self._factors(term)) > 1:
                return self._product(term)
            case "trace" if moment := self._as_expectation(term):
                return moment
            case "trace" if s.axes(args[0]) == (ONE, ONE):
                return self._print(args[0])
            case "T" if args[0].op in ("diag", "second_moment", "limit", "fixed_point") or s.axes(args[0]) == (
                ONE,
                ONE,
            ):
                return self._print(args[0])
            case "T" if args[0].op in ("column", "group") and args[0].args[0].op == "T":
                return self._print(args[0].args[0].args[0])
            case "transfer":
                name = style.subscript("S" + self.primes(self._runs.get(args[0], 0)), style.function("lin"))
                return self._call(
                    (style.power(name, self.sign("star")) if self._is_latex else name + "*") if term.data else name,
                    args[1],
                ), ATOM
            case "drift":
                return self._call(style.function("drift"), args[1]), ATOM
            case "range" if len(args) == 3:
                return style.subscript("I", f":,{self._index(args[0])}:{self._index(args[1])}"), ATOM
            case "sum" if term.data:
                return self._call(style.function("Diag"), args[2]), ATOM
            case "stable" | "regular" | "has_value":
                words = {"stable": "the second moment converges", "regular": "the target is unique"}.get(
                    term.op, "it has a value"
                )
                return (rf"\text{{{words}}}" if self._is_latex else words), COMPARISON
            case "<" | "<<" if s.axes(args[0]) == (ONE, ONE):
                return super()._spell(Term("<" if term.op == "<" else "<=", args))
            case "<" | "<<":
                low, high = map(self._with_identity, args)
                if term.op == "<" or args[0].op == "zero":
                    return f"{high} {self.sign('succ' if term.op == '<' else '>>')} {low}", COMPARISON
                return f"{low} {self.sign('<<')} {high}", COMPARISON
        return super()._spell(term)

    def _with_identity(self, side: Term) -> str:
        """Return a side of a matrix inequality. A multiple of I keeps its I there, though not in a sum."""
        if side.op == "*" and side.args[1].op == "identity" and side not in self._names:
            return self.style.product([self.show(side.args[0], PRODUCT), "I"])
        return self.show(side)

    def _factors(self, term: Term, inside: bool = False) -> list[tuple[Term, bool]]:
        while term.op in ("column", "group") and term not in self._names:
            term = term.args[0]
        if term.op == "T" and term not in self._names:
            inner = self._factors(term.args[0], True)
            if len(inner) > 1 or self._is_vector(inner[0][0]):
                numbers = [pair for pair in inner if not pair[0].shape]
                arrays = [pair for pair in inner[::-1] if pair[0].shape]
                return [
                    *numbers,
                    *(
                        (one, not is_row) if is_row or self._is_vector(one) else (s.transposed(one), False)
                        for one, is_row in arrays
                    ),
                ]
        factors = super()._factors(term, inside)
        merged: list[tuple[Term, bool]] = []
        for factor, is_row in factors:
            if merged and is_row and factor.op == merged[-1][0].op == "random" and not merged[-1][1]:
                merged[-1] = (
                    s.gram(*sorted((merged[-1][0], factor), key=lambda one: one is s.CONSTANT)),
                    merged[-1][0] is s.CONSTANT,
                )
            elif factor.op != "identity":
                merged.append((factor, is_row))
        return merged or factors[:1]

    def _is_vector(self, term: Term) -> bool:
        return s.axes(term)[1] in (ONE, s.SAMPLES)

    def _product(self, term: Term) -> Printed:
        factors = [pair for pair in self._factors(term) if pair[0] is not s.CONSTANT]
        if len(factors) == 1 and not factors[0][1]:
            return self._print(factors[0][0])
        return self._side_by_side(factors) if factors else ("1", ATOM)

    def _random(self, term: Term) -> str:
        if term is s.CONSTANT:
            return "1"
        if len(term.args) < 2:
            name = _SOURCES[str(term.data)]
            return self.style.name(f"{name}tilde" if name in self._taken and term.data != "target" else name)
        letter = "e" if term.data == 0 else "v" if term.data == 1 else f"v{term.data}"
        return self.style.subscript(
            self.style.name(letter) + self.primes(self._runs.get(term.args[0], 0)), self._index(term.args[1])
        )

    def _gram(self, left: Term, right: Term) -> str:
        if left.data == 0 and (right is left or right is s.CONSTANT):
            return self.show(Term("second_moment" if right is left else "mean", left.args))
        inner = (
            self.show(left)
            if right is s.CONSTANT
            else self.style.product([self.show(left), self.style.transposed(self.show(right))])
        )
        return self.style.expected(inner, "")

    def _as_expectation(self, term: Term) -> Printed | None:
        """Return a trace over the samples as the expectation that it is."""
        if term.op == "trace" and term.args[0].shape[0] is s.SAMPLES:
            return self.style.expected(self.show(term.args[0]), ""), ATOM
        return None


class ProofNotation:
    """Prints the terms of one proof, with the claim's names for whatever equals a named term."""

    def __init__(self, claim: TracedClaim) -> None:
        self._show = Notation(claim, ProofPrinter)
        X = Term("variable", shape=(N, D), data="X")
        self._given = set(claim.names)
        self._taken = self._show.taken
        least = s.scalar("min_eigenvalue", s.product(s.transposed(X), X))
        usual = {least: "lambda", s.applied("diag", s.product(X, s.transposed(X))): "N"}
        self._own = {term: name for term, name in usual.items() if name not in self._taken and term not in claim.names}
        self._own = self._own if "X" in claim.variables else {}
        self._show.names.update({term: (name, ()) for term, name in self._own.items()})
        terms = subterms([*claim.statements, *claim.hypotheses])
        spellings = [
            *(term.args[0] for term in terms if term.op == "norm" and term.args[0].op in ("+", "-")),
            *(term for term in terms if term.op in ("min_over", "max_over")),
            *([s.applied("diag", least.args[0])] if "X" in claim.variables else []),
        ]
        self._spellings = [term for term in spellings if not (term.free or _holds_moments(term))]
        """What the proof spells as the claim does, though it has no name."""
        self._used: set[Term] = set()
        self._eigenvectors: dict[Term, str] = {}
        self._tidied: dict[RunReader, dict[Term, Term]] = {}
        self._aliases: dict[Term, Term] = {}
        self._maps: dict[Term, Term | None] = {}
        self._values: dict[RunReader, dict[Hashable, Term]] = {}

    def define(self, letter: Term) -> None:
        """Note a letter that the proof introduces, unless the claim has it too."""
        if letter.name not in (*self._taken, "mu_0", "betahat"):
            self._own[letter] = letter.name

    def fold_maps(self, context: RunReader, lemma: Lemma) -> None:
        """Print as S_lin(A) whatever a lemma calls a function of A, where that is its value."""
        values = dict(lemma.values)
        for term, (_, arguments) in lemma.claim.names.items():
            for run in self._show.runs if len(arguments) == 1 and len(arguments[0].shape) == 2 else ():
                spelt, image = replaced(term, values), s.transfer(run, replaced(arguments[0], values))
                with suppress(ProofError):
                    if spelt.shape == image.shape and context.read(spelt).key == context.read(image).key:
                        self._aliases[spelt] = image
                        self._tidied.clear()

    def name_at(self, context: RunReader, k: Term, step: Term) -> None:
        """Keep the claim's names for functions of a moment at step k, such as S(A_k), at another step."""
        for term in self._given:
            name, arguments = self._show.names[term]
            body = replaced(term, {one: s.zero(one) for one in arguments if not one.free})
            if s.mentions(term, k) and not s.mentions(body, k):
                moved = tuple(self.tidied(context, replaced(one, {k: step})) for one in arguments)
                if (shifted := replaced(term, {k: step})) not in self._show.names:
                    self._name(shifted, name, moved)

    def name_eigenvectors(self, context: RunReader, vectors: list[Term]) -> None:
        """Tell new eigenvectors from those that are in use already."""
        known = (term for term in subterms(context.known) if term in self._eigenvectors and term not in vectors)
        used = {self._eigenvectors[term] for term in known}
        letter = _eigenvector_letter(self._taken)
        free = (name for place in count(1) if (name := f"{letter}{place}" if place > 1 else letter) not in used)
        for vector, name in zip(vectors, free, strict=False):
            self._eigenvectors[vector] = name
            self._name(vector, name)

    def _name(self, term: Term, name: str, arguments: tuple[Term, ...] = ()) -> None:
        self._show.name(term, name, arguments)
        self._tidied.clear()

    def has_shown(self, is_sought: Callable[[Term], bool]) -> bool:
        """Return whether a term of some kind has been printed, if only inside a name."""
        return any(map(is_sought, subterms(self._used)))

    def define_sequence(self, letter: str, term: Term, k: Term, first: int, is_listed: bool = True) -> Shown:
        """Give a name to a term at step k, at the next step and at the first, and return that at step k."""
        while letter in self._taken:
            letter = chr(ord(letter) + 1)
        self._taken.add(letter)
        for step, index in ((number(first), first), (s.shifted(k, 1), f"{{{k.name}+1}}"), (k, k.name)):
            self._name(replaced(term, {k: step}), f"{letter}_{index}")
        self._own |= {term: letter} if is_listed else {}
        return self._show.spelt(lambda printer: printer.style.name(self._show.names[term][0]))

    def definitions(self) -> Shown | None:
        """Return the `defining_sentences` as one paragraph, if there are any."""
        parts = self.defining_sentences()
        return Shown(" ".join(one.text for one in parts), " ".join(one.latex for one in parts)) if parts else None

    def defining_sentences(self) -> list[Shown]:
        """Return sentences that define those of its own letters that the proof has used."""
        lines = [self._printed(equation) for equation in self._maps.values() if equation is not None]
        own = (argument for term in self._own if term in self._used for argument in term.args)
        self._used.update([part for argument in own for part in _visible(argument, self._show.names)])
        lines = [*(self._definition(term) for term in self._own if term in self._used), *self._noise(), *lines]
        short = [line for line in lines if len(line.text) <= LONGEST_DEFINITION]
        groups = [short, *([line] for line in lines if line not in short)]
        return [
            Shown(
                f"Write {', '.join(line.text for line in group)}.",
                f"Write {', '.join(f'${line.latex}$' for line in group)}.",
            )
            for group in groups
            if group
        ]

    def _noise(self) -> Iterator[Shown]:
        """Yield the definition of the noise, if the proof has used it."""
        noise = next((term for term in self._used if term.op == "random" and term.data == "noise"), None)
        runs = (given for given in map(RunArguments.of, self._show.runs) if given.sigma is not None)
        if noise is not None and (given := next(runs, None)) is not None and given.sigma is not None:
            error = s.subtract(Term("variable", data="y"), s.product(given.X, given.response))
            yield self._show(s.equal(noise, error if given.sigma is ONE else s.divided(error, given.sigma)))

    def _definition(self, term: Term) -> Shown:
        if term.op == "named":
            return self._show(s.equal(term, term.args[0]))
        return self._show.spelt(lambda printer: printer.definition(term))

    def formula(self, context: RunReader, term: Term) -> Shown:
        """Return a term in print, and note the letters that it uses."""
        tidy = self.tidied(context, term)
        for part in _visible(tidy, self._show.names):
            if part.op == "transfer" and part.args[1].op != "identity" and part.args[0] not in self._maps:
                self._maps[part.args[0]] = None if "S_lin" in self._taken or part.data else self._map(context, part)
        return self._printed(tidy)

    def text(self, context: RunReader, term: Term) -> str:
        """Return how a term would read, without counting its letters as used."""
        return self._show.text(self.tidied(context, term))

    def _printed(self, term: Term) -> Shown:
        self._used.update(_visible(term, self._show.names))
        return self._show(term)

    def _map(self, context: RunReader, image: Term) -> Term | None:
        """Return the equation that defines S_lin for the run of one of its images."""
        general = s.transfer(image.args[0], Term("variable", shape=image.shape, data="M "))
        with suppress(ProofError):
            spelt = Speller(context.letters).form(context.read(general), general)
            return self.tidied(context, s.equal(general, spelt))
        return None

    def sentence(self, context: RunReader, words: str, *terms: Term | Shown) -> Shown:
        """Return words with a formula for each pair of braces."""
        parts = [term if isinstance(term, Shown) else self.formula(context, term) for term in terms]
        text = words.format(*(part.text for part in parts)).replace("\\$", "$")
        return Shown(text, words.format(*(f"${part.latex}$" for part in parts)))

    @staticmethod
    def escaped(words: str) -> str:
        """Return a user's words so that they stay words in a sentence."""
        return words.replace("{", "{{").replace("}", "}}").replace("$", "\\$")

    def _is_fixed(self, term: Term) -> bool:
        """Return whether a name may stand for whatever has the term's value here. That of a sequence may not."""
        is_general = self._show.names[term][1] or not _holds_moments(term)
        return (term in self._given and bool(is_general)) or self._own.get(term) in _RESERVED

    def _named(self, context: RunReader) -> dict[Hashable, Term]:
        """Return the named terms by their values."""
        if context not in self._values:
            named = self._values[context] = {}
            fixed = (term for term, (name, _) in self._show.names.items() if name != "r" and self._is_fixed(term))
            for term in (*self._spellings, *(term for term in fixed if term.op in _NAMED)):
                with suppress(ProofError):
                    named |= {value.key: term} if (value := context.read(term)).form else {}
        return self._values[context]

    def tidied(self, context: RunReader, root: Term) -> Term:
        """Return a term with names for what has their values. An equation's right side stays spelt out."""
        names, named, done = self._show.names, self._named(context), self._tidied.setdefault(context, {})

        def rebuilt(term: Term) -> Term:
            if term in names or term.op in ("run", "scheme", "named"):
                return term
            if term in self._aliases:
                return tidy(self._aliases[term])
            parts = (tidy(term.args[0]), rebuilt(term.args[1])) if term.op == "==" else tuple(map(tidy, term.args))
            return _simplified(Term(term.op, parts, term.shape, term.data, term.whole))

        def tidy(term: Term) -> Term:
            if term not in done:
                done[term] = rebuilt(term)
                if term.op in _NAMED and not (term.free or term in names or term in self._aliases):
                    with suppress(ProofError):
                        if same := named.get(context.read(term).key):
                            done[term] = s.matrix(same) if len(term.shape) == 2 else same
            return done[term]

        return tidy(root)


def _eigenvector_letter(taken: Collection[str]) -> str:
    return next((letter for letter in "vuwz" if letter not in taken), "nu")


def _holds_moments(term: Term) -> bool:
    return any(part.op in MOMENTS for part in subterms([term]))


def _visible(root: Term, names: Names) -> Iterator[Term]:
    yield root
    for part in names[root][1] if root in names else () if root.op in ("named", "run") else root.args:
        yield from _visible(part, names)


def _simplified(term: Term) -> Term:
    """Return a term without what substitution leaves behind, such as 0 + 1 and the factor 1."""
    op, args = term.op, term.args
    if op in ("+", "-", "*") and term.whole and s.INFINITY not in subterms([term]):
        return whole_sum((1, term))
    if op == "power" and args[1] in (ZERO, ONE):
        return args[0] if args[1] is ONE else s.like_identity(term)
    if (op in ("*", "/") and args[1] is ONE) or (op in ("+", "-") and args[1] is ZERO):
        return args[0]
    if (op == "*" and args[0] is ONE) or (op == "+" and args[0] is ZERO):
        return args[1]
    if op == "*" and not term.shape:
        return _with_powers_merged(term)
    return s.zero(term) if op == "sum" and args[1] is ZERO else term


def _with_powers_merged(term: Term) -> Term:
    """Return a product of numbers with q^(k + 1) for q q^k."""
    factors = _factors_of(term)
    for power in factors:
        if power.op == "power" and power.args[1].whole and power.args[1].value is None and power.args[0] in factors:
            factors.remove(power.args[0])
            factors[factors.index(power)] = s.power(power.args[0], whole_sum((1, power.args[1]), (1, ONE)))
            return s.times(*factors)
    return term


def _factors_of(term: Term) -> list[Term]:
    return [factor for part in term.args for factor in _factors_of(part)] if term.op == "*" else [term]
