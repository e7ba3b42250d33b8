"""Dropping the steps of a proof that nothing uses."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from verify.checker.language.terms import Term, conjuncts

from .kernel.proofs import Argument, BelowThreshold, Cases, Certificate, Each, Fact, ForEveryStep, Have, Known, Lemma


def parts_of(argument: Argument) -> Iterator[Argument]:
    """Yield the arguments directly inside one. The proof of a lemma is about another claim, and is none of them."""
    match argument:
        case Fact() | Lemma():
            yield from argument.premises
        case ForEveryStep():
            yield from filter(None, (argument.base, argument.proof))
        case BelowThreshold():
            yield argument.proof
        case Certificate():
            yield from (*argument.multiplier, *(reason for _, reasons in argument.summands for reason in reasons))
        case Have():
            yield from (argument.proof, argument.rest)
        case Cases():
            yield from (argument.alternatives, *argument.branches)
        case Each():
            yield from argument.parts


def cited(argument: Argument) -> set[Term]:
    """Return the known propositions that an argument names."""
    if isinstance(argument, Known):
        return {argument.proposition}
    return set().union(*map(cited, parts_of(argument)))


def pruned(argument: Argument, needed: set[Term]) -> Argument:
    """Return an argument without the statements that no later step names, but for those that are `needed`."""

    def prune(part: Argument) -> Argument:
        match part:
            case Have(statement, proof, rest, pattern):
                rest = prune(rest)
                if rest == Known(statement):
                    return prune(proof)
                is_used = (
                    pattern is not None or statement in needed or not cited(rest).isdisjoint(conjuncts([statement]))
                )
                return Have(statement, prune(proof), rest, pattern) if is_used else rest
            case Fact() | Lemma():
                return replace(part, premises=tuple(map(prune, part.premises)))
            case ForEveryStep():
                return replace(part, base=part.base and prune(part.base), proof=prune(part.proof))
            case BelowThreshold():
                return replace(part, proof=prune(part.proof))
            case Cases():
                return replace(part, branches=tuple(map(prune, part.branches)))
            case Each():
                return Each(tuple(map(prune, part.parts)))
        return part

    return prune(argument)
