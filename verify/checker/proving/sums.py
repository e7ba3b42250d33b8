"""The sum of a certificate as a person would write it: like terms gathered, or as a chain of inequalities."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from symbolic.algebra.normal_form.scalars import Laurent
from verify.checker.language.terms import MOMENTS, Term, replaced, subterms

from .kernel import syntax as s
from .kernel.letters import SCALAR
from .kernel.proofs import ProofError
from .kernel.runs import RunReader
from .tactics.spelling import Speller
from .wording import Citation


@dataclass(frozen=True)
class Summand:
    """One term of a printed sum: a coefficient times the gaps of some known comparisons."""

    coefficient: Laurent
    statements: tuple[Term, ...]
    cited: tuple[Citation, ...]

    @property
    def is_earlier(self) -> bool:
        """Whether it rests on a numbered statement or on the induction hypothesis."""
        return any(citation.is_label for citation in self.cited)


def difference(comparison: Term) -> Term:
    """Return the right side of a comparison less its left."""
    low, high = comparison.args
    return high if low.op == "zero" or low.value == 0 else s.subtract(high, low)


def quadratic_forms(context: RunReader, number: Laurent) -> set[int]:
    """Return the unknowns of a number that are traces or inner products."""
    return {unknown for unknown in number.unknowns if isinstance(context.letters.unknowns[unknown], tuple)}


class SumSpeller:
    """Spells the terms of the sums at one point of a proof."""

    def __init__(self, context: RunReader, spell: Speller) -> None:
        self._context, self._letters, self._spell = context, context.letters, spell

    def is_plain(self, statement: Term) -> bool:
        """Return whether a statement only gives the sign of a product, or of a sum with positive terms."""
        if statement.op not in ("<", "<=", "!=") or statement.args[0].shape:
            return statement.op == "has_value"
        value = self._context.gap(statement).value.number
        if not value:
            return True
        sums = self._letters.sums
        exponents = self._letters.factored(value)[1].items()
        factors = [sums[u] for u, exponent in exponents if u in sums and (exponent % 2 or statement.op != "<=")]
        return (
            all(map(self._is_simple, value.unknowns - sums.keys()))
            and all(self._context.is_evident(factor) or self._context.is_evident(-factor) for factor in factors)
            and (
                all(weight > 0 for _, weight in self._letters.cleared(value)[0])
                or all(map(self._is_about_a_range, factors))
            )
        )

    def _is_simple(self, unknown: int) -> bool:
        meaning = self._letters.unknowns[unknown]
        if isinstance(meaning, Term) and meaning.op in ("norm", "power", "exp"):
            return True
        return not any(term.op in ("-", "+") for term in subterms([self._spell.unknown(unknown)]))

    def _is_about_a_range(self, factor: Laurent) -> bool:
        meanings = [self._letters.unknowns[unknown] for unknown in factor.unknowns]
        return len(meanings) == 1 and isinstance(meanings[0], Term) and meanings[0].op == "variable"

    def as_coefficient(self, statement: Term) -> Laurent | None:
        """Return the number that a statement gives the sign of, if that sign needs no reason."""
        if statement.op == "==" or not self.is_plain(statement):
            return None
        value = self._context.gap(statement).value.number
        return None if quadratic_forms(self._context, value) else value

    def is_least_eigenvalue(self, summand: Summand, goal: Term) -> bool:
        """Return whether a summand rests on the sign of the least eigenvalue of the difference in a goal."""
        bounded = (one.args[1] for one in summand.statements if one.op in ("<", "<=") and one.args[0].value == 0)
        key = self._context.gap(goal).value.key
        return any(one.op == "min_eigenvalue" and self._context.read(one.args[0]).key == key for one in bounded)

    def gathered(self, summands: Sequence[Summand]) -> list[Summand]:
        """Return the summands with like ones added, wherever the total is plainly nonnegative too."""
        groups: dict[tuple[Term, ...], list[Summand]] = {}
        for summand in summands:
            if all(self._context.gap(statement).value.form for statement in summand.statements):
                groups.setdefault(summand.statements, []).append(summand)
        return [one for group in groups.values() for one in self._added(group)]

    def _added(self, group: list[Summand]) -> list[Summand]:
        total = self._letters.lowest(Laurent(term for one in group for term in one.coefficient))
        if not total:
            return []
        for unknown in self._letters.factored(total)[1].keys() & self._letters.sums.keys() if group[1:] else ():
            factor = self._letters.sums[unknown]
            is_linear = self._is_about_a_range(factor) and len(factor) == 2 and () in factor.terms
            if not is_linear and len({weight > 0 for _, weight in factor}) > 1:
                return group
        return [Summand(total, group[0].statements, group[0].cited)]

    def term(self, summand: Summand) -> Term:
        """Return a summand as a product, with the numbers first and the quadratic form last."""

        def place(factor: Term) -> tuple[bool, bool]:
            return bool(factor.shape), any(part.op in (*MOMENTS, "random") for part in subterms([factor]))

        return s.times(
            self._spell.number(summand.coefficient), *sorted(map(self._factor, summand.statements), key=place)
        )

    def _factor(self, statement: Term) -> Term:
        """Return what a statement says is nonnegative or zero. An equation between moments is multiplied out."""
        value, parts = self._context.gap(statement).value, subterms([statement])
        if value.shape != SCALAR:
            return difference(statement)
        if statement.op == "==" and any(part.op in ("gram", "eigenvector") for part in parts):
            return self._spell.collected(value.number, quadratic_forms(self._context, value.number))
        if statement.args[0].value != 0 or any(p.shape for p in parts if p.op in ("random", "eigenvector", "named")):
            return difference(statement)
        if len(self._letters.cleared(value.number)[0]) > 3 or not self._letters.sums.keys().isdisjoint(
            value.number.unknowns
        ):
            return difference(statement)
        is_power = any(
            exponent > 1 and unknown in self._letters.sums
            for unknown, exponent in self._letters.factored(value.number)[1].items()
        )
        return self._spell.number(value.number) if is_power else self._spell.expanded(value.number)

    def chain(self, start: Term, summands: Sequence[Summand], equations: Sequence[Term]) -> list[tuple[Summand, Term]]:
        """Return rising bounds on `start`, each above the last by one summand, or none unless all can be so used."""
        context, links, waiting = self._context, [], list(summands)
        for equation in equations:
            with suppress(ProofError):
                context = context.replacing(equation, equation.args[1])
        while waiting:
            found = ((one, bound) for one in waiting if (bound := self._raised(context, start, one)) is not None)
            if (link := next(found, None)) is None:
                return []
            waiting.remove(link[0])
            links.append(link)
            start = link[1]
        return links

    def _raised(self, context: RunReader, term: Term, summand: Summand) -> Term | None:
        """Return the term with an upper bound in place of one part, if that adds exactly the summand."""
        parts = [part for part in subterms([term]) if not part.shape and not part.free and part.op in _BOUNDED]
        for statement in summand.statements:
            if statement.op not in ("<", "<=") or statement.args[0].shape:
                continue
            low, high = statement.args
            with suppress(ProofError):
                key = context.read(low).key
                raised = replaced(term, {part: high for part in parts if context.read(part).key == key})
                if raised is not term and context.is_zero(
                    context.read(s.subtract(s.subtract(raised, term), self.term(summand)))
                ):
                    return raised
        return None


_BOUNDED = ("norm", "trace", "abs", "power", "@", "*", "/", "sum", "expected_norm")
