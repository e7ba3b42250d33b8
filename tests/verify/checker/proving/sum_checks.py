"""A check that what a proof prints is true: the kernel reads each printed sum and each link of a chain again."""

from contextlib import suppress

from verify.checker.proving.kernel import syntax as s
from verify.checker.proving.kernel.proofs import ProofError
from verify.checker.proving.page import Page
from verify.checker.proving.sums import SumSpeller, difference


def watch_sums(monkeypatch):
    """Return a list that gets, for each sum and link that is printed from now on, whether it adds up."""
    results, print_sum, print_chain = [], Page.sum, Page.chain

    def adds_up(page, context, total, left, terms):
        left, *terms = (page.notation.tidied(context, term) for term in (left, *terms))
        for equation in total.equations:
            with suppress(ProofError):
                context = context.replacing(equation, equation.args[1])
        rest = context.read(left)
        for term in terms:
            rest -= context.read(term)
        results.append(context.is_zero(rest + rest.T))

    def checked_sum(page, context, depth, spell, total):
        left = s.times(spell.number(total.multiplier), difference(total.goal))
        adds_up(page, context, total, left, map(SumSpeller(context, spell).term, total.summands))
        print_sum(page, context, depth, spell, total)

    def checked_chain(page, context, depth, spell, total, links):
        term, (low, high) = SumSpeller(context, spell).term, total.goal.args
        for summand, bound in links:
            adds_up(page, context, total, s.subtract(bound, low), [term(summand)])
            low = bound
        adds_up(
            page, context, total, s.subtract(high, low), [term(one) for one in total.summands if not one.is_earlier]
        )
        print_chain(page, context, depth, spell, total, links)

    monkeypatch.setattr(Page, "sum", checked_sum)
    monkeypatch.setattr(Page, "chain", checked_chain)
    return results
