"""The notation of what only proofs speak of: random vectors, eigenvectors and the map on second moments."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from symbolic.algebra.printing.styles import ATOM, Printed
from verify.checker.language.domains import D, N, whole_sum
from verify.checker.language.presentation import Notation
from verify.checker.language.printing import COMPARISON, Names, Shown, TermPrinter
from verify.checker.language.terms import MOMENTS, ONE, ZERO, Term, number, replaced, subterms
from verify.checker.language.tracing import TracedClaim

from .kernel import syntax as s
from .kernel.proofs import ProofError
from .kernel.runs import RunReader

_NAMED = ("+", "-", "norm", "diag", "min_eigenvalue", "@", "transfer")
_SOURCES = {"noise": "epsilon", "start": "xi", "target": "betahat"}


class ProofPrinter(TermPrinter):
    """Spells the terms of a proof. A product of random vectors is shown as their expectation."""

    def _spell(self, term: Term) -> Printed:
        style, args = self.style, term.args
        match term.op:
            case "column" | "group":
                return self._print(args[0])
            case "named" | "eigenvector":
                return style.name(term.name if term.op == "named" else "v"), ATOM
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
                name = style.subscript("S", style.function("lin"))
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
            case "<" if args[0].shape and s.axes(args[0]) != (ONE, ONE):
                return f"{self.show(args[1])} {self.sign('succ')} {self.show(args[0])}", COMPARISON
        return super()._spell(term)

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
            return self.style.name(_SOURCES[str(term.data)])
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
        self._taken = {name for name, _ in claim.names.values()} | claim.variables.keys()
        least = s.scalar("min_eigenvalue", s.product(s.transposed(X), X))
        usual = {least: "lambda", s.applied("diag", s.product(X, s.transposed(X))): "N"}
        self._own = {term: name for term, name in usual.items() if name not in self._taken and term not in claim.names}
        self._own = self._own if "X" in claim.variables else {}
        self._show.names.update({term: (name, ()) for term, name in self._own.items()})
        self._used: set[Term] = set()

    def define(self, letter: Term) -> None:
        """Note a letter that the proof introduces, unless the claim has it too."""
        if letter.name not in (*self._taken, "mu_0", "betahat"):
            self._own[letter] = letter.name

    def define_sequence(self, letter: str, term: Term, k: Term, first: int, is_listed: bool = True) -> Shown:
        """Give a name to a term at step k, at the next step and at the first, and return that at step k."""
        while letter in self._taken:
            letter = chr(ord(letter) + 1)
        self._taken.add(letter)
        for step, index in ((number(first), first), (s.shifted(k, 1), f"{{{k.name}+1}}"), (k, k.name)):
            self._show.names[replaced(term, {k: step})] = (f"{letter}_{index}", ())
        self._own |= {term: letter} if is_listed else {}
        return self._show.spelt(lambda printer: printer.style.name(self._show.names[term][0]))

    def definitions(self) -> Shown | None:
        """Return a sentence that defines those of its own letters that the proof has used."""
        self._used.update(
            part
            for term in self._own
            if term in self._used
            for arg in term.args
            for part in _visible(arg, self._show.names)
        )
        lines = [self._definition(term) for term in self._own if term in self._used]
        text, latex = ", ".join(line.text for line in lines), ", ".join(f"${line.latex}$" for line in lines)
        return Shown(f"Write {text}.", f"Write {latex}.") if lines else None

    def _definition(self, term: Term) -> Shown:
        if term.op == "named":
            return self._show(s.equal(term, term.args[0]))
        return self._show.spelt(lambda printer: printer.definition(term))

    def formula(self, context: RunReader, term: Term, as_given: Term | None = None, is_printed: bool = True) -> Shown:
        """Return a term in print. The part `as_given` is not folded into a name."""
        tidy = self._tidy(context, term, as_given)
        self._used.update(_visible(tidy, self._show.names) if is_printed else ())
        return self._show(tidy)

    def sentence(self, context: RunReader, words: str, *terms: Term) -> Shown:
        """Return words with a formula for each pair of braces."""
        parts = [self.formula(context, term) for term in terms]
        text = words.format(*(part.text for part in parts)).replace("\\$", "$")
        return Shown(text, words.format(*(f"${part.latex}$" for part in parts)))

    @staticmethod
    def escaped(words: str) -> str:
        """Return a user's words so that they stay words in a sentence."""
        return words.replace("{", "{{").replace("}", "}}").replace("$", "\\$")

    def _is_fixed(self, term: Term) -> bool:
        """Return whether a name may stand for whatever has the term's value here. That of a sequence may not."""
        is_general = self._show.names[term][1] or not any(part.op in MOMENTS for part in subterms([term]))
        return (term in self._given and bool(is_general)) or self._own.get(term) in ("lambda", "N")

    def _tidy(self, context: RunReader, root: Term, as_given: Term | None) -> Term:
        names, named = self._show.names, {}
        for term in names:
            with suppress(ProofError):
                if (
                    (value := context.read(term)).form
                    and term.op in _NAMED
                    and names[term][0] != "r"
                    and self._is_fixed(term)
                ):
                    named[value.key] = term
        done: dict[Term, Term] = {}

        def tidy(term: Term) -> Term:
            if term in names or term.op in ("run", "scheme", "named"):
                return term
            if term not in done:
                done[term] = _simplified(Term(term.op, tuple(map(tidy, term.args)), term.shape, term.data, term.whole))
                with suppress(ProofError):
                    is_candidate = term.op in _NAMED and not term.free and term is not as_given
                    if is_candidate and (same := named.get(context.read(term).key)):
                        done[term] = s.matrix(same) if len(term.shape) == 2 else same
            return done[term]

        return tidy(root)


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
    return s.zero(term) if op == "sum" and args[1] is ZERO else term
