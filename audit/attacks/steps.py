"""The steps of whole proofs: is each conclusion true where its context is, and does the kernel notice damage?"""

from collections import Counter
from dataclasses import dataclass, fields, replace
from unittest.mock import patch

from symbolic.model import working_precision
from verify.checker.proving.kernel import replay
from verify.checker.proving.kernel import syntax as s
from verify.checker.proving.kernel.proofs import Argument, Certificate, Fact, ForEveryStep, Have, Lemma, ProofError

from .instances import admissible
from .meanings import NO_VALUE, ProofReader


@dataclass
class StepAttack:
    """How many conclusions were evaluated, by the rule that led to them, and those that were false."""

    rules: Counter
    faults: list


def conclusions(claim, arguments):
    """Replay a proof, and return each proposition that a rule yields, with its context and the rule's name."""
    found, show, derive = {}, replay.show, replay.derive

    def showing(context, goal, argument):
        show(context, goal, argument)
        found[context.known, s.opened(goal)] = context, type(argument).__name__

    def deriving(context, reason):
        proposition = derive(context, reason)
        found[context.known, proposition] = context, type(reason).__name__
        return proposition

    with patch.object(replay, "show", showing), patch.object(replay, "derive", deriving):
        replay.accept(claim, arguments)
    return [(context, proposition, rule) for (_, proposition), (context, rule) in found.items()]


def attack(claim, arguments, instances=2):
    """Evaluate every conclusion in a proof, on instances where all that is known at that point holds."""
    steps, found = conclusions(claim, arguments), StepAttack(Counter(), [])
    for evaluation in admissible(claim, instances):
        reader = ProofReader(evaluation.reader.instance, steps[0][0])
        for context, proposition, rule in steps:
            reader.context = context
            try:
                with working_precision(128):
                    if context.domains is not claim.variables or not all(map(reader.holds, context.known)):
                        continue
                    is_false = reader.truth(proposition) is False
            except NO_VALUE:
                continue
            found.rules[rule] += 1
            found.faults += [(proposition, reader.instance)] * is_false
    return found


def damaged(argument):
    """Yield copies of a proof, each with one step changed or left out."""
    match argument:
        case Certificate(summands, multiplier):
            for place, (weight, factors) in enumerate(summands):
                for new in (
                    (),
                    ((2 * weight, factors),),
                    ((-weight, factors),),
                    ((weight, factors[1:]),) * bool(factors),
                ):
                    yield Certificate((*summands[:place], *new, *summands[place + 1 :]), multiplier)
            yield from [Certificate(summands)] * bool(multiplier)
        case Have():
            yield from (argument.rest, replace(argument, proof=Certificate(((1, ()),))))
            yield replace(argument, statement=s.opened(argument.statement, negated=True))
        case Fact():
            yield replace(argument, arguments=tuple(map(_negated, argument.arguments)))
            yield from [replace(argument, part=argument.part + 1)] if argument.part is not None else []
        case ForEveryStep():
            yield from (replace(argument, first=argument.first + shift) for shift in (-1, 1))
            yield from (replace(argument, base=None), replace(argument, at=s.shifted(argument.at, 1)))
        case Lemma():
            yield replace(argument, claim=replace(argument.claim, hypotheses=()))
    for field in fields(argument):
        for new in _damaged_inside(getattr(argument, field.name)):
            yield replace(argument, **{field.name: new})


def _negated(term):
    return s.opened(term, negated=True) if term.op in ("<", "<=", "==", "or") else s.negative(term)


def _damaged_inside(part):
    if isinstance(part, Argument):
        yield from damaged(part)
    elif isinstance(part, tuple):
        for place, one in enumerate(part):
            yield from ((*part[:place], new, *part[place + 1 :]) for new in _damaged_inside(one))


def is_accepted(claim, arguments):
    """Return whether the kernel accepts a proof."""
    try:
        replay.accept(claim, arguments)
    except ProofError:
        return False
    return True
