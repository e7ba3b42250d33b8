"""What a claim says, printed from its terms: for the REPL, Jupyter and the report."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from symbolic.algebra.printing.styles import LaTeX, UnicodeStyle

from .domains import START_FACTOR, Domain, whole_sum
from .errors import ClaimError
from .printing import Recursion, Shown, TermPrinter
from .terms import ONE, TRUE, ZERO, RunArguments, Term, subterms
from .tracing import BranchesError, Traceable, TracedClaim, trace

_STANDARD = ("X", "y", "n", "d", "beta0", "beta_star", "alpha", "p", START_FACTOR)


@dataclass(frozen=True)
class RunText:
    """One run of a claim in print: `moments` belong to `scheme`, with the `arguments` that are not the usual ones."""

    moments: Shown
    scheme: Shown
    arguments: tuple[Shown, ...]
    over_noise: bool
    random_start: bool

    @property
    def randomness(self) -> str:
        """What the moments are taken over, in words."""
        return ("over the noise" if self.over_noise else "given y") + (
            ", from a random start" if self.random_start else ""
        )


@dataclass(frozen=True)
class ClaimText:
    """A claim in print, exactly as it is checked."""

    runs: tuple[RunText, ...] = ()
    variables: tuple[Shown, ...] = ()
    """The ranges of the variables that are the claim's own."""
    hypotheses: tuple[Shown, ...] = ()
    statements: tuple[Shown, ...] = ()
    definitions: tuple[Shown, ...] = ()
    remark: str = ""
    """Why there is no formula, if there is none."""

    def _lines(self, spell: Callable[[Shown], str]) -> Iterator[tuple[str, str]]:
        for run in self.runs:
            whose = f"{spell(run.moments)}: " if len(self.runs) > 1 else ""
            yield "Run", whose + ", ".join([*map(spell, (run.scheme, *run.arguments)), run.randomness])
        for label, formulas in (("For all", self.variables), ("If", self.hypotheses)):
            if formulas:
                yield label, ", ".join(map(spell, formulas))
        for label, formulas in (("Then", self.statements), ("Where", self.definitions)):
            yield from (("" if at else label, spell(formula)) for at, formula in enumerate(formulas))

    @property
    def text(self) -> str:
        """All of it, as indented lines."""
        lines = [f"  {label:8}{line}" for label, line in self._lines(lambda formula: formula.text)]
        return "\n".join([*lines, *([f"  {self.remark}"] if self.remark else [])])

    def markdown(self, title: str) -> str:
        """Return all of it under a title, as Jupyter shows it."""
        lines = [f"{label} {line}".strip() for label, line in self._lines(lambda formula: f"${formula.latex}$")]
        return "\n\n".join([f"**{_escaped(title)}**", *lines, *([_escaped(self.remark)] if self.remark else [])])


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>$#&])", r"\\\1", text)


class Notation:
    """Prints the terms of one claim, with its names and with primes that tell its runs apart."""

    def __init__(self, claim: TracedClaim, printer: type[TermPrinter] = TermPrinter) -> None:
        terms = subterms([*claim.statements, *claim.hypotheses])
        followed = {term.args[0] for term in terms if term.args and term.args[0].op == "run" and term.op != "target"}
        self.runs: list[Term] = []
        primes: dict[Term, int] = {}
        for run in sorted((term for term in terms if term.op == "run"), key=lambda run: run not in followed):
            # The target does not depend on the step size.
            alike = [known for known in self.runs if run not in followed and _but_step(known) == _but_step(run)]
            self.runs += [] if alike else [run]
            primes[run] = self.runs.index(alike[0] if alike else run)
        self.names = dict(claim.names)
        self.taken = {name for name, _ in claim.names.values()} | claim.variables.keys()
        iterates = (Recursion.of(term) for term in terms if term.op == "iterate")
        letters = (letter for letter in "usabc" if letter not in self.taken)
        self.sequences = dict(zip(dict.fromkeys(filter(None, iterates)), letters, strict=False))
        self.taken.update(self.sequences.values())
        self._printers = [
            printer(style, self.names, primes, self.sequences, self.taken) for style in (UnicodeStyle(), LaTeX())
        ]

    def __call__(self, term: Term) -> Shown:
        return self.spelt(lambda printer: printer.show(term))

    def text(self, term: Term) -> str:
        """Return a term as text alone."""
        return self._printers[0].show(term)

    def name(self, term: Term, name: str, arguments: tuple[Term, ...] = ()) -> None:
        """Print a term under a name from now on."""
        self.names[term] = (name, arguments)
        for printer in self._printers:
            printer.forget()

    def recursions(self) -> Iterator[Shown]:
        """Yield the equations that define each sequence."""
        index = next((letter for letter in "ltmh" if letter not in self.taken), "ell")
        for recursion, letter in self.sequences.items():
            yield from map(self, recursion.equations(letter, index))

    def spelt(self, spell: Callable[[TermPrinter], str]) -> Shown:
        """Return what `spell` writes in each style."""
        return Shown(*map(spell, self._printers))


def _but_step(run: Term) -> RunArguments:
    return replace(RunArguments.of(run), alpha=ZERO)


def present(claim: Traceable | TracedClaim) -> ClaimText:
    """Return a claim in print. One that has a mistake, or that Python branches in, says so in its remark."""
    remark = ""
    try:
        traced = claim if isinstance(claim, TracedClaim) else trace(claim)
    except ClaimError as error:
        return ClaimText(remark=str(error))
    except BranchesError as branches:
        remark = f"{branches}, so it has no single formula, and is traced again for each instance."
        if branches.hypotheses is None:
            return ClaimText(remark=remark)
        traced = branches.hypotheses
    show = Notation(traced)
    used = subterms([*traced.statements, *traced.hypotheses])
    alike: dict[Domain, list[str]] = {}
    for name, domain in traced.variables.items():
        is_free_size = domain.is_size and domain.high is None and (domain.low or ZERO).value in (0, 1)
        if not is_free_size and (name not in _STANDARD or domain.kind == "integer"):
            alike.setdefault(domain, []).append(name)
    return ClaimText(
        tuple(_run(show, place, run) for place, run in enumerate(show.runs)),
        tuple(_range(show, names, domain) for domain, names in alike.items()),
        tuple(show(hypothesis) for hypothesis in traced.hypotheses if hypothesis is not TRUE),
        tuple(map(show, traced.statements)),
        (*(_definition(show, term) for term in reversed(used) if term in traced.names), *show.recursions()),
        remark,
    )


def _definition(show: Notation, term: Term) -> Shown:
    return show.spelt(lambda printer: printer.definition(term))


def _run(show: Notation, place: int, run: Term) -> RunText:
    given = RunArguments.of(run)
    response = "y" if given.sigma is None else "beta_star"
    named = {"X": given.X, response: given.response, "alpha": given.alpha, "beta0": given.beta0}
    changed = {name: term for name, term in named.items() if term.op != "variable" or term.name != name}
    changed |= {} if given.sigma is None or given.sigma.value == 1 else {"sigma": given.sigma}
    letters = show.spelt(
        lambda printer: ", ".join(
            printer.style.name(letter) + printer.primes(place) for letter in ("betahat", "mu", "A")
        )
    )
    arguments = tuple(show(Term("==", (Term("variable", data=name), term))) for name, term in changed.items())
    return RunText(letters, show(given.scheme), arguments, given.sigma is not None, given.start_covariance is not None)


def _range(show: Notation, names: list[str], domain: Domain) -> Shown:
    def spell(printer: TermPrinter) -> str:
        is_latex = isinstance(printer.style, LaTeX)
        letters = [printer.show(Term("variable", data=name)) for name in names]
        letter = ", ".join(printer.style.subscript(one, "l") if domain.kind == "masks" else one for one in letters)
        if domain.kind == "integer":
            low = printer.show(domain.low or ZERO)
            low += f", {printer.show(whole_sum((1, domain.low or ZERO), (1, ONE)))}" if domain.high is None else ""
            end = "" if domain.high is None else f", {printer.show(domain.high)}"
            return f"{letter} = {low}, {printer.sign('ellipsis')}{end}"
        sets = {
            "real": ("ℝ", r"\mathbb{R}"),
            "positive": ("(0, ∞)", r"(0, \infty)"),
            "probability": ("(0, 1)", "(0, 1)"),
        }.get(domain.kind, ("Diag {0, 1}", r"\mathrm{Diag}\,\{0, 1\}"))
        axes = ("×", r" \times ")[is_latex].join(printer.show(axis, 1) for axis in domain.axes)
        return f"{letter} {printer.sign('in')} {printer.style.power(sets[is_latex], axes) if axes else sets[is_latex]}"

    return show.spelt(spell)
