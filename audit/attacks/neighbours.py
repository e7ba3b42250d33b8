"""False claims next to a true one: a constant moved, a hypothesis dropped or an index shifted."""

from dataclasses import replace
from fractions import Fraction

from verify.checker.language.domains import K
from verify.checker.language.terms import MOMENTS, Term, number, replaced, subterms
from verify.checker.proving.kernel import syntax as s
from verify.checker.search.ranges import SearchRanges
from verify.checker.search.searching import WitnessSearch

from .instances import admissible

FACTORS = Fraction(11, 10), Fraction(2), Fraction(20)


def _with_statement(claim, change):
    for place, statement in enumerate(claim.statements):
        for new in change(statement):
            yield replace(claim, statements=(*claim.statements[:place], new, *claim.statements[place + 1 :]))


def _moved_constant(claim):
    def scaled(comparison):
        for factor in (
            FACTORS if len(comparison.args) == 2 and comparison.op not in ("and", "or", "iff", "implies") else ()
        ):
            left, right = comparison.args
            yield Term(comparison.op, (s.add(s.times(factor, left), _small(left)), right))

    return _with_statement(claim, scaled)


def _small(side):
    """Return what moves a side that is zero, as a factor cannot."""
    is_zero = side.op == "zero" or side.value == 0
    return (
        s.like_identity(side, number(Fraction(1, 10)))
        if is_zero and len(set(side.shape)) * 2 == len(side.shape)
        else s.zero(side)
    )


def _loosened_hypothesis(claim):
    for factor in FACTORS[1:]:
        for place, one in enumerate(claim.hypotheses):
            if one.op in ("<", "<=") and one.args[0].value != 0:
                new = Term(one.op, (one.args[0], s.times(factor, one.args[1])))
                yield replace(claim, hypotheses=(*claim.hypotheses[:place], new, *claim.hypotheses[place + 1 :]))


def _dropped_hypothesis(claim):
    for place in reversed(range(len(claim.hypotheses))):
        yield replace(claim, hypotheses=claim.hypotheses[:place] + claim.hypotheses[place + 1 :])


def _shifted_index(claim):
    def shifted(statement):
        for term in subterms([statement]):
            place = {"power": 1, "sum": 1, **dict.fromkeys(MOMENTS, len(term.args) - 1)}.get(term.op)
            if place and not term.free and term.args[place].whole and s.mentions(term.args[place], K):
                for shift in (1, -1):
                    args = (*term.args[:place], s.shifted(term.args[place], shift), *term.args[place + 1 :])
                    yield replaced(statement, {term: Term(term.op, args, term.shape, term.data)})

    return _with_statement(claim, shifted)


def _made_strict(claim):
    return _with_statement(claim, lambda one: [Term("<", one.args)] * (one.op == "<="))


CHANGES = {
    "a constant moved": _moved_constant,
    "a hypothesis loosened": _loosened_hypothesis,
    "a hypothesis dropped": _dropped_hypothesis,
    "an index shifted": _shifted_index,
    "made strict": _made_strict,
}


def is_refuted(claim, traced, instances):
    """Return whether a few small instances, or else a search with this budget, give a witness."""
    if any(found.broken for found in admissible(traced, 8, tries=20)):
        return True
    if not instances:
        return False
    search = WitnessSearch(claim, traced, SearchRanges(), 0, shrinks=False)
    search.open(instances)
    return search.witness is not None


def false_neighbours(claim, traced, instances=60):
    """Yield, for each kind of change, its name and the first neighbour that has a witness."""
    for name, neighbours in CHANGES.items():
        if refuted := next((one for one in neighbours(traced) if is_refuted(claim, one, instances)), None):
            yield name, refuted
