"""The steps of a printed proof as they are set down: sentences, equations, sums and chains of inequalities."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from symbolic.algebra.normal_form.scalars import Laurent
from verify.checker.language.printing import Shown
from verify.checker.language.terms import Term

from .kernel import syntax as s
from .kernel.runs import RunReader
from .notation import ProofNotation
from .sums import Summand, SumSpeller, difference
from .tactics.spelling import Speller
from .wording import Citation, listed

LONGEST_SYMBOL, LONGEST_REPEATED, LONGEST_HEADING, LONGEST_LINE = 10, 45, 70, 100
"""The characters up to which a formula is as short as a name, may be repeated, shares a line, and fits on one."""


@dataclass(frozen=True)
class ProofStep:
    """One step of a printed proof: a sentence, a formula, and the terms of a sum with the reason for each."""

    depth: int
    words: Shown
    """In LaTeX, its formulas stand between dollar signs."""
    formula: Shown | None = None
    summands: tuple[tuple[Shown, Shown], ...] = ()


@dataclass(frozen=True)
class ShownSum:
    """A certificate ready for print: the goal's difference, times the multiplier, is the sum of the summands."""

    goal: Term
    multiplier: Laurent
    summands: Sequence[Summand]
    equations: Sequence[Term]
    """What the reader needs beside the summands to see that they add up."""

    @property
    def given(self) -> list[Citation]:
        """The equations, as reasons."""
        return [Citation("{}", (equation,)) for equation in self.equations]


class Page:
    """The steps of one printed proof so far."""

    def __init__(self, notation: ProofNotation) -> None:
        self.steps: list[ProofStep] = []
        self.notation = notation
        self._equations: set[str] = set()
        self._heading: tuple[int, Term] | None = None

    def say(self, context: RunReader, depth: int, words: str, formula: Term | None = None, *inline: Term) -> None:
        """Add a sentence, with an inline formula for each pair of braces, and a formula after it."""
        shown = None if formula is None else self.notation.formula(context, formula)
        self.steps.append(ProofStep(depth, self.notation.sentence(context, words, *inline), shown))

    def says_something(self, context: RunReader, equation: Term) -> bool:
        """Return whether the sides of an equation read differently."""
        return self.notation.text(context, equation) != " = ".join([self.notation.text(context, equation.args[0])] * 2)

    def equation(self, context: RunReader, depth: int, words: str, equation: Term) -> bool:
        """Add an equation unless it is in print already or says nothing, and return whether it was added."""
        text = self.notation.text(context, equation)
        if text in self._equations or not self.says_something(context, equation):
            return False
        self._equations.add(text)
        self.say(context, depth, words, equation)
        return True

    def announce(self, statement: Term) -> None:
        """Note that the last step announces a statement, which the next may then call "it"."""
        self._heading = len(self.steps), statement

    def join(self, at: int, heading: Shown | None = None) -> None:
        """Put the step after a heading on the heading's own line, unless that is long."""
        first, second = self.steps[at : at + 2]
        heading, rest = heading or first.words, second.words
        if len(heading.text) <= LONGEST_HEADING:
            words = Shown(
                f"{heading.text} {rest.text[0].lower()}{rest.text[1:]}",
                f"{heading.latex} {rest.latex[0].lower()}{rest.latex[1:]}",
            )
            self.steps[at : at + 2] = [replace(second, depth=first.depth, words=words)]

    def quoted(self, context: RunReader, statement: Term, otherwise: str) -> Citation:
        """Return a statement as its own reason if it is short, and else some words for it."""
        is_short = len(self.notation.text(context, statement)) <= LONGEST_REPEATED
        return Citation("{}", (statement,)) if is_short else Citation(otherwise)

    def conclude(self, context: RunReader, depth: int, reasons: Sequence[Citation]) -> None:
        """Add that the goal holds for these reasons."""
        grounds = listed(reasons)
        words = f"This holds by {grounds.words}." if reasons else "This holds by the ranges of the variables."
        self.say(context, depth, words, None, *grounds.terms)

    def sum(self, context: RunReader, depth: int, spell: Speller, total: ShownSum) -> None:
        """Add a sum term by term, or in one sentence where the terms would only repeat what is known."""
        goal, summands, speller = total.goal, total.summands, SumSpeller(context, spell)
        terms, scale = [speller.term(summand) for summand in summands], spell.number(total.multiplier)
        left = s.times(scale, difference(goal))
        text, earlier = self.notation.text(context, left), [one for one in summands if one.is_earlier]
        reasons = [*(citation for one in summands for citation in one.cited), *total.given]
        is_announced = self._heading == (len(self.steps), goal) and left is goal.args[1]
        if len(summands) == 2 and len(earlier) == 1 and speller.is_least_eigenvalue(earlier[0], goal):
            self.conclude(context, depth, earlier[0].cited)
        elif (len(earlier) == len(summands) <= 2 and len(text) > LONGEST_SYMBOL) or (
            reasons and [self.notation.text(context, term) for term in terms] == [text]
        ):
            self.conclude(context, depth, reasons)
        elif len(terms) == 1 and total.multiplier == 1 and goal.op in ("<", "<="):
            grounds, sign = listed(reasons), "positive" if goal.op == "<" else "nonnegative"
            words = f"{'It equals' if is_announced else 'The sides differ by'} {{}}, which is {sign}"
            self.say(
                context, depth, f"{words} by {grounds.words}." if reasons else f"{words}.", None, *terms, *grounds.terms
            )
        else:
            kinds = {"==": "terms that vanish", "<": "nonnegative terms, not all zero"}
            given, formula, inline = listed(total.given), None, []
            kind = kinds.get(goal.op, "nonnegative terms") + (f", with {given.words}" if total.equations else "")
            if is_announced:
                words = f"It is a sum of {kind}:"
            elif len(text) <= LONGEST_REPEATED:
                shown = self.notation.formula(context, left)
                words, formula = f"As a sum of {kind},", Shown(f"{shown.text} =", f"{shown.latex} =")
            else:
                inline = [] if total.multiplier == 1 else [scale]
                words = f"The difference of the sides{', times {},' if inline else ''} is a sum of {kind}:"
            sentence = self.notation.sentence(context, words, *inline, *given.terms)
            self.steps.append(ProofStep(depth, sentence, formula, self._rows(context, speller, summands)))

    def _rows(
        self, context: RunReader, speller: SumSpeller, summands: Sequence[Summand]
    ) -> tuple[tuple[Shown, Shown], ...]:
        rows = []
        for summand in summands:
            is_zero = any(statement.op == "==" for statement in summand.statements)
            why = listed(summand.cited, " and " if summand.is_earlier else ", ")
            start = "zero by " if is_zero else "by " if summand.is_earlier else ""
            words = self.notation.sentence(context, start + why.words if why.words else "", *why.terms)
            rows.append((self.notation.formula(context, speller.term(summand)), words))
        return tuple(rows)

    def chain(
        self, context: RunReader, depth: int, spell: Speller, total: ShownSum, links: Sequence[tuple[Summand, Term]]
    ) -> None:
        """Add a sum as rising bounds on the goal's left side, and then what is left of it."""
        low, high = total.goal.args
        bounds = [self.notation.formula(context, term) for term in (low, *(bound for _, bound in links))]
        if sum(len(bound.text) for bound in bounds) <= LONGEST_LINE:
            grounds = listed([citation for summand, _ in links for citation in summand.cited])
            formula = Shown(" ≤ ".join(one.text for one in bounds), r" \le ".join(one.latex for one in bounds))
            words = self.notation.sentence(context, f"By {grounds.words},", *grounds.terms)
            self.steps.append(ProofStep(depth, words, formula))
        else:
            # The first link alone would only repeat a statement.
            grounds = listed([*links[0][0].cited, *links[1][0].cited])
            self.say(context, depth, f"By {grounds.words},", s.at_most(low, links[1][1]), *grounds.terms)
            for summand, bound in links[2:]:
                grounds = listed(summand.cited)
                self.say(context, depth, f"By {grounds.words}, this is at most", bound, *grounds.terms)
        given = listed(total.given)
        start = f"With {given.words}, the" if total.equations else "The"
        if rest := [summand for summand in total.summands if not summand.is_earlier]:
            words = self.notation.sentence(context, f"{start} bound {{}} exceeds this by", *given.terms, high)
            rows = self._rows(context, SumSpeller(context, spell), rest)
            is_inline = len(rows) == 1 and not rest[0].cited
            self.steps.append(ProofStep(depth, words, rows[0][0]) if is_inline else ProofStep(depth, words, None, rows))
        elif bounds[-1].text != self.notation.text(context, high):
            self.say(context, depth, f"{start} last bound equals", high, *given.terms)
