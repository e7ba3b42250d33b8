"""Replaying a proof against the terms of a claim. Nothing else can make a claim `proved`."""

from __future__ import annotations

from collections.abc import Sequence

from flint import fmpq

from symbolic.algebra.normal_form.scalars import Laurent
from symbolic.model import LimitError
from verify.checker.language.terms import COMPARATORS, RunArguments, Term, conjuncts, number, replaced, subterms
from verify.checker.language.tracing import TracedClaim

from . import syntax as s
from .facts import ANY, FACTS, threshold_of
from .givens import Givens, aligned
from .grammar import check_terms
from .knowledge import Gap
from .letters import SCALAR, ShapedForm
from .proofs import (
    Argument,
    BelowThreshold,
    Cases,
    Certificate,
    Each,
    Fact,
    ForEveryStep,
    Have,
    Known,
    Lemma,
    ProofError,
    Reason,
)
from .runs import RunReader

TRIAL_STEP = Term("variable", data="gamma ")
"""The step size of `BelowThreshold`, of which no hypothesis speaks."""


def accept(claim: TracedClaim, arguments: Sequence[Argument]) -> None:
    """Return if each argument proves its statement for all values that meet the hypotheses, or raise ProofError."""
    if len(arguments) != len(claim.statements) or not arguments:
        raise ProofError(f"The claim has {len(claim.statements)} statements, and the proof {len(arguments)}.")
    check_terms(claim, arguments)
    try:
        for statement, argument in zip(claim.statements, arguments, strict=True):
            givens = Givens.of(claim, statement)
            show(givens.context(claim), givens.goal, argument)
    except LimitError as error:
        raise ProofError(str(error)) from None
    except ProofError:
        raise
    except (AssertionError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise ProofError("A step of the proof is not well formed.") from error


def show(context: RunReader, goal: Term, argument: Argument) -> None:
    """Return if the argument shows the goal from what is known."""
    goal = s.opened(goal)
    match argument:
        case Have(statement, proof, rest, pattern):
            show(context, statement, proof)
            show(context.assuming(statement) if pattern is None else context.replacing(statement, pattern), goal, rest)
        case Cases(alternatives, branches):
            cases = derive(context, alternatives)
            if cases.op != "or" or len(cases.args) != len(branches):
                raise ProofError("The cases are not those that are known to be all.")
            for case, branch in zip(cases.args, branches, strict=True):
                show(context.assuming(case), goal, branch)
        case Each(parts):
            if goal.op != "and" or len(goal.args) != len(parts):
                raise ProofError("The parts of the proof are not those of the goal.")
            for part, proof in zip(goal.args, parts, strict=True):
                show(context, part, proof)
        case Certificate() if goal.op == "has_value":
            if goal not in context.known:
                _demand_value(context, goal.args[0])
        case Certificate():
            summands = [
                (weight, [context.gap(derive(context, one)) for one in factors])
                for weight, factors in argument.summands
            ]
            terms = [(fmpq(weight.numerator, weight.denominator), factors) for weight, factors in summands]
            _certify(
                context, context.gap(goal), terms, [context.gap(derive(context, one)) for one in argument.multiplier]
            )
        case _:
            if (found := derive(context, argument)) is not goal:
                _certify(context, context.gap(goal), [(fmpq(1), [context.gap(found)])], [])


def _demand_value(context: RunReader, term: Term) -> None:
    """A term that can be read has a value; a run has one if its target can be read."""
    context.read(s.random_vector("target", term) if term.op == "run" else term)


def _certify(context: RunReader, goal: Gap, summands: list[tuple[fmpq, list[Gap]]], multiplier: list[Gap]) -> None:
    rest, is_strict = goal.value, False
    for factor in multiplier:
        if factor.value.shape != SCALAR or factor.sign not in ((">", "!=") if goal.sign in ("==", "!=") else (">",)):
            raise ProofError("The goal is multiplied by a number that may be zero or negative.")
        rest *= factor.value
    for weight, factors in summands:
        signs = {factor.sign for factor in factors}
        # A positive number is not zero, and nor is one product of numbers that are not.
        is_nonzero = goal.sign == "!=" and len(summands) == 1 and weight != 0 and signs <= {">", "!="}
        is_nonnegative = goal.sign != "==" and weight > 0 and signs <= {">", ">="}
        if sum(factor.value.shape != SCALAR for factor in factors) > 1 or not (
            "==" in signs or is_nonzero or is_nonnegative
        ):
            raise ProofError("A term of the sum is not known to have the sign that the goal needs.")
        is_strict |= is_nonzero or signs <= {">"}
        product = ShapedForm.of(Laurent.of(weight))
        for factor in factors:
            product *= factor.value
        rest -= product
    if goal.sign in (">", "!=") and not is_strict:
        raise ProofError("No term of the sum is known to be positive.")
    if not context.is_zero(rest):
        raise ProofError("The sum does not add up to the goal.")


def derive(context: RunReader, reason: Reason) -> Term:
    """Return the proposition that a reason yields."""
    match reason:
        case Known(proposition):
            if proposition not in context.known:
                raise ProofError("A step uses what is no hypothesis, and has not been shown.")
            return proposition
        case Fact():
            found = _instance(context, reason)
        case Lemma():
            found = _lemma(context, reason)
        case ForEveryStep():
            found = _every_step(context, reason)
        case BelowThreshold():
            found = _below_threshold(context, reason)
        case _:
            raise ProofError(f"{type(reason).__name__} is no step of a proof.")
    for comparison in subterms([found]):
        if comparison.op in COMPARATORS:
            context.gap(comparison)
    return s.opened(found)


def inference(fact: Fact) -> tuple[list[Term], Term]:
    """Return the premises of an instance of a fact, and the part of its conclusion that it picks."""
    if fact.name not in FACTS or len(fact.arguments) != len(FACTS[fact.name].kinds):
        raise ProofError(f"There is no fact {fact.name} of {len(fact.arguments)} terms.")
    premises, conclusion = FACTS[fact.name].infer(*fact.arguments)
    parts = [conclusion] if fact.part is None else conclusion.args[fact.part :][:1] if conclusion.op == "and" else []
    if not parts:
        raise ProofError(f"The fact {fact.name} has no part {fact.part}.")
    return premises, parts[0]


def _generic(term: Term) -> list[Term]:
    return [part for part in subterms([term]) if part.op == "variable" and part.data == ANY]


def _instance(context: RunReader, fact: Fact) -> Term:
    premises, conclusion = inference(fact)
    if _generic(conclusion) or any(term.free for term in fact.arguments):
        raise ProofError("A fact is applied to a variable that it keeps for itself.")
    for kind, term in zip(FACTS[fact.name].kinds, fact.arguments, strict=True):
        rows, columns = SCALAR if kind == "*" else context.read(term).shape
        if kind != "*" and (_generic(term) or (kind == "n" and term.shape) or (kind == "s" and rows != columns)):
            raise ProofError(f"The fact {fact.name} is applied to a term of another shape than it speaks of.")
    _show_all(context, premises, fact.premises)
    return conclusion


def _show_all(context: RunReader, premises: Sequence[Term], proofs: Sequence[Argument]) -> None:
    for place, premise in enumerate(premises):
        inner = context
        for variable in _generic(premise):
            inner = inner.without(variable)
        if place < len(proofs):
            show(inner, premise, proofs[place])
        elif premise not in inner.known:
            show(inner, premise, Certificate())


def lemma_inference(lemma: Lemma) -> tuple[list[Term], Term]:
    """Return all that a lemma assumes, and its statement, at the given values."""
    givens, values = Givens.of(lemma.claim, lemma.claim.statements[0]), dict(lemma.values)
    original = [*givens.all, *lemma.claim.hypotheses]
    return [replaced(one, values) for one in dict.fromkeys(conjuncts(original))], replaced(givens.goal, values)


def _lemma(context: RunReader, lemma: Lemma) -> Term:
    accept(lemma.claim, [lemma.proof])
    values = dict(lemma.values)
    variables = {
        term
        for term in subterms([*lemma.claim.statements, *lemma.claim.hypotheses], with_shapes=True)
        if term.op in ("variable", "draw")
    }
    if not values.keys() <= {term for term in variables if term.op == "variable"}:
        raise ProofError("Values are given for the variables of a lemma.")
    for variable in variables:
        domain, value = lemma.claim.variables[variable.name], values.get(variable, variable)
        if domain.kind == "integer":
            fits = context.is_whole(value)
        elif domain.kind in ("mask", "masks") or (domain.kind != "real" and len(domain.axes) == 2):
            fits = value is variable and context.domains.get(variable.name) == domain
        else:
            sizes = tuple(replaced(size, values) for size in variable.shape)
            fits = len(value.shape) == len(sizes) and context.read(value).shape == context.shape(
                Term("zero", shape=sizes)
            )
        if not fits:
            raise ProofError(f"The lemma's {variable.name} is given a value of another kind.")
    premises, conclusion = lemma_inference(lemma)
    _show_all(context, premises, lemma.premises)
    return conclusion


def step_contexts(context: RunReader, variable: Term, first: int, statement: Term) -> tuple[RunReader, RunReader]:
    """Return what is known at the first step, and at any step from there on."""
    base = context.without(variable)
    return base, aligned(base.assuming(s.at_most(number(first), variable)), [statement])


def _every_step(context: RunReader, claim: ForEveryStep) -> Term:
    variable, statement = claim.variable, claim.statement
    is_counter = variable.op == "variable" and context.is_whole(variable) and not context.domains[variable.name].is_size
    if not is_counter or any(s.mentions(size, variable) for term in subterms([statement]) for size in term.shape):
        raise ProofError("Induction runs over a whole number on which no shape depends.")
    base, general = step_contexts(context, variable, claim.first, statement)
    if claim.base is None:
        show(general, statement, claim.proof)
    else:
        show(base, replaced(statement, {variable: number(claim.first)}), claim.base)
        show(general.assuming(statement), replaced(statement, {variable: s.shifted(variable, 1)}), claim.proof)
    if not (context.is_whole(claim.at) and isinstance(claim.first, int)):
        raise ProofError("A step is a whole number.")
    context.demand(context.number(claim.at) - claim.first)
    return replaced(statement, {variable: claim.at})


def trial_run(threshold: Term, alpha: Term) -> Term:
    """Return a run with the design and scheme of a threshold, and data of which nothing is known."""
    X, scheme = threshold.args
    y, beta0 = (
        Term("variable", shape=(size,), data=name) for size, name in zip(X.shape, ("y ", "beta0 "), strict=True)
    )
    return RunArguments(X, y, scheme, alpha, beta0).term


def trial_context(context: RunReader, bound: Term, strict: bool) -> RunReader:
    """Return what is known of a step size below the bound."""
    below = s.nonnegative(TRIAL_STEP, strict=True), s.at_most(TRIAL_STEP, bound, strict=not strict)
    return context.without(TRIAL_STEP).assuming(Term("and", below))


def _below_threshold(context: RunReader, claim: BelowThreshold) -> Term:
    conclusion = s.at_most(claim.bound, claim.threshold, claim.strict)
    if claim.threshold.op != "threshold" or s.mentions(conclusion, TRIAL_STEP):
        raise ProofError("A threshold is bounded through a step size of which nothing else speaks.")
    run = trial_run(claim.threshold, TRIAL_STEP)
    threshold_of(run)
    context.demand(context.number(claim.bound), strict=claim.strict)
    show(trial_context(context, claim.bound, claim.strict), Term("stable", (run,)), claim.proof)
    return conclusion
