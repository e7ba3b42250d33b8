"""The signs of single unknowns, which make their monomials nonnegative."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from flint import fmpq

from symbolic.algebra.normal_form.scalars import Laurent
from verify.checker.language.terms import ONE, Term, subterms
from verify.checker.proving.kernel import syntax as s
from verify.checker.proving.kernel.proofs import Certificate, Fact, Known, ProofError

from .scope import fact, restated
from .spelling import fraction
from .stock import Stock


@dataclass(frozen=True)
class KnownSign:
    """`factor` times an unknown is the `term`, which the reason shows to be nonnegative or positive."""

    term: Term
    reason: Known | Fact
    is_strict: bool
    factor: fmpq


class Signs:
    """Finds the sign of each unknown once: from a known fact, from its word, or by a short proof."""

    def __init__(self, stock: Stock) -> None:
        self._stock, self._scope = stock, stock.scope
        self._found: dict[int, KnownSign | None] = {}

    def is_positive(self, unknown: int) -> bool:
        sign = self.of(unknown)
        return sign is not None and sign.is_strict

    def complement(self, unknown: int) -> tuple[int, int] | None:
        """Return the unknowns p and 1 − p, if this one is a variable between 0 and 1."""
        term = self._scope.meaning(unknown)
        rest = Laurent.of(1) - Laurent.unknown(unknown)
        if term is None or term.op != "variable" or not self.is_positive(unknown):
            return None
        if not any(item.value == rest and item.sign == ">" and item.reason for item in self._stock.items):
            return None
        [other] = self._scope.letters.factored(rest)[1]
        return unknown, other

    def slacks(self) -> Iterator[tuple[int, int, int]]:
        """Yield the unknowns n, b and n − b, for whole numbers 0 < b < n."""
        for item in self._stock.items:
            sides = {weight: monomial[0][0] for monomial, weight in item.value if len(monomial) == 1}
            if item.sign == ">" and item.reason and sides.keys() == {fmpq(1), fmpq(-1)}:
                n, b = sides[fmpq(1)], sides[fmpq(-1)]
                are_whole = all((term := self._scope.meaning(one)) and term.whole for one in (n, b))
                if are_whole and item.value == Laurent.unknown(n) - Laurent.unknown(b) and self.is_positive(b):
                    [slack] = self._scope.letters.factored(item.value)[1]
                    yield n, b, slack

    def of(self, unknown: int) -> KnownSign | None:
        """Return the sign of an unknown. That of a sum, which is a denominator, may be negative."""
        if unknown not in self._found:
            try:
                self._found[unknown] = self._find(unknown)
            except ProofError:
                self._found[unknown] = None
        return self._found[unknown]

    def _find(self, unknown: int) -> KnownSign | None:
        scope, one = self._scope, fmpq(1)
        if (total := scope.letters.sums.get(unknown)) is not None:
            return self._of_sum(total)
        term, value = scope.spell.unknown(unknown), Laurent.unknown(unknown)
        weak = self._stock.plain.get(unknown)
        for item in self._stock.items:
            least = (value - item.value).constant
            if item.reason and item.sign != "==" and least is not None and least >= 0:
                is_strict = item.sign == ">" or least > 0
                summands = [(item.reason,), *[()] * (least > 0)]
                reason = item.reason if not least else restated(s.nonnegative(term, strict=True), _sum(summands, least))
                if is_strict:
                    return KnownSign(term, reason, True, one)
                weak = weak or reason
        if self._stock.only_known:
            return KnownSign(term, weak, False, one) if weak else None
        if found := self._of_power(term):
            return found
        if self._may_be_positive(unknown, term) and (proof := self._shown(s.nonnegative(term, strict=True), weak)):
            return KnownSign(term, proof, True, one)
        if weak is None and term.op in (
            "min_eigenvalue",
            "max_eigenvalue",
            "abs",
            "max",
            "min",
            "expected_norm",
            "floor",
            "ceil",
        ):
            weak = self._shown(s.nonnegative(term))
        return KnownSign(term, weak, False, one) if weak else None

    def _may_be_positive(self, unknown: int, term: Term) -> bool:
        """Return whether it is worth asking: a size of a fixed plain matrix is positive if anything of its kind is."""
        if self._stock.is_form(unknown) or self._scope.moves(unknown) or "no strict signs" in self._scope.marks:
            return False
        if term.op in ("norm", "min_eigenvalue", "max_eigenvalue"):
            if len(self._scope.read(term.args[0]).form.terms) > 1 or ONE in s.axes(term.args[0]):
                return False
        elif term.op not in ("trace", "sqrt") or len(self._scope.network(unknown)) > 2:
            return False
        strict = (item.value.unknowns for item in self._stock.items if item.sign == ">" and len(item.value) == 1)
        letters = [self._letters(one) for unknowns in strict for one in unknowns]
        is_alike = self._letters(unknown) in letters and all(part.op != "inverse" for part in subterms([term]))
        return term.op == "sqrt" or is_alike or self._is_nonzero(term)

    def _letters(self, unknown: int) -> set[Term]:
        return {term for term in subterms(self._scope.terms_of(unknown)) if term.op == "variable" and term.shape}

    def _is_nonzero(self, term: Term) -> bool:
        try:
            self._scope.context.reciprocal(self._scope.number(term))
        except ProofError:
            return False
        return True

    def _shown(self, statement: Term, weak: Known | Fact | None = None) -> Known | Fact | None:
        """Return a short proof of a sign. What is not zero, and not negative, is positive."""
        scope, term = self._scope, statement.args[1]
        failed = (
            "no sign",
            statement,
            frozenset(
                item.statement
                for item in self._stock.items
                if item.sign == ">" and item.reason and len(item.value) == 1
            ),
        )
        if failed in scope.effort.memory:
            return None
        with scope.at_most(0):
            proof = scope.prove(statement, "no strict signs", "induction", "spectra")
            if proof is None and statement.op == "<" and self._is_nonzero(term):
                proof = weak or scope.prove(s.nonnegative(term), "no strict signs", "induction", "spectra")
                proof = proof and fact("not_zero", term, premises=(proof, fact("invertible", term)))
        if proof is None:
            scope.effort.memory[failed] = True
        return restated(statement, proof) if proof else None

    def _of_sum(self, total: Laurent) -> KnownSign | None:
        for item in self._stock.items:
            ratio = (item.value.terms.get(min(total.terms), fmpq(0))) / total.terms[min(total.terms)]
            if item.reason and item.sign == ">" and ratio and item.value == total * ratio:
                return KnownSign(self._scope.spell.expanded(item.value), item.reason, True, ratio)
        if self._stock.only_known:
            return None
        is_backwards, _ = self._scope.spell.signed(total)
        for factor in (fmpq(-1), fmpq(1)) if is_backwards else (fmpq(1), fmpq(-1)):
            term = self._scope.spell.expanded(total * factor)
            statement = s.nonnegative(term, strict=True)
            with self._scope.at_most(1):
                proof = self._scope.prove(statement, "induction")
            if reason := restated(statement, proof) if proof else self._shown(statement):
                return KnownSign(term, reason, True, factor)
        return None

    def _of_power(self, term: Term) -> KnownSign | None:
        if term.op != "power":
            return None
        base, exponent = term.args
        is_positive = self._scope.context.is_evident(self._scope.number(base), strict=True)
        if is_positive and (proof := self._scope.prove(s.nonnegative(base, strict=True), "induction")):
            return KnownSign(term, fact("positive_power", base, exponent, premises=(proof,)), True, fmpq(1))
        premises = [self._scope.prove(s.nonnegative(one), "induction") for one in (base, exponent)]
        if premises[0] is None or premises[1] is None:
            return None
        reason = fact("power_order", base, base, exponent, premises=(premises[0], Certificate(), premises[1]), part=0)
        return KnownSign(term, reason, False, fmpq(1))


def _sum(summands: list[tuple[Known | Fact, ...]], constant: fmpq) -> Certificate:
    return Certificate(tuple(zip((Fraction(1), fraction(constant)), summands, strict=False)))
