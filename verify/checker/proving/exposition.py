"""A proof as a person reads it: numbered statements, each a short sum of terms that are plainly nonnegative."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from flint import fmpq

from symbolic.algebra.normal_form.scalars import Laurent
from verify.checker.language.printing import Shown
from verify.checker.language.terms import COMPARATORS, Term, conjuncts, number, replaced, subterms
from verify.checker.language.tracing import TracedClaim

from . import recursions
from .kernel import syntax as s
from .kernel.givens import Givens
from .kernel.proofs import (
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
from .kernel.replay import TRIAL_STEP, inference, lemma_inference, step_contexts, trial_context, trial_run
from .kernel.runs import RunReader
from .notation import ProofNotation
from .page import LONGEST_REPEATED, LONGEST_SYMBOL, Page, ProofStep, ShownSum
from .pruning import cited, parts_of
from .sums import Summand, SumSpeller, difference
from .tactics.spelling import Speller
from .wording import (
    DEFINING,
    FACT_WORDS,
    INDUCTION_HYPOTHESIS,
    QUOTED,
    SILENT,
    THIS_CASE,
    TRANSPARENT,
    UNSPOKEN,
    Citation,
    listed,
)


def _yield(reason: Reason) -> Term:
    """Return what a reason yields, once the kernel has accepted it."""
    match reason:
        case Known():
            return reason.proposition
        case Fact():
            return s.opened(inference(reason)[1])
        case Lemma():
            return lemma_inference(reason)[1]
        case ForEveryStep():
            return replaced(reason.statement, {reason.variable: reason.at})
    return s.at_most(reason.bound, reason.threshold, reason.strict)


def _unwrapped(argument: Argument) -> Argument:
    while isinstance(argument, Fact) and argument.name == "restated" and argument.premises:
        argument = argument.premises[0]
    return argument


def _all_parts(argument: Argument) -> Iterator[Argument]:
    yield argument
    for part in parts_of(argument):
        yield from _all_parts(part)


def _has_eigenvector(term: Term) -> bool:
    return any(part.op == "eigenvector" for part in subterms([term]))


def _is_about_the_target(term: Term) -> bool:
    return term.op in ("target", "cross_moment") or (term.op == "random" and term.data in ("target", "noise"))


class Exposition:
    """Writes out the arguments for the statements of one claim."""

    def __init__(self, claim: TracedClaim, arguments: tuple[Argument, ...]) -> None:
        self._notation = ProofNotation(claim)
        self._page = Page(self._notation)
        self.steps = self._page.steps
        self.lemmas: dict[str, list[Lemma]] = {}
        self._labels: dict[Term, Citation | None] = {}
        """How each statement in force is cited. None stands for one that goes without saying."""
        self._texts: dict[Term, str] = {}
        self._postponed: dict[Term, Certificate] = {}
        """Statements that only one sum uses, whose own terms can then stand in that sum."""
        self._unspoken: set[Term] = set()
        self._targets: list[tuple[RunReader, Term]] = []
        self._eigenvector_steps: list[ProofStep] = []
        self._count = 0
        self._has_compared_targets = False
        for statement, argument in zip(claim.statements, arguments, strict=True):
            givens = Givens.of(claim, statement)
            context = givens.context(claim)
            self._spell = Speller(context.letters)
            self._labels |= dict.fromkeys(givens.all)
            self._labels |= {one: self._page.quoted(context, one, "a hypothesis") for one in givens.hypotheses}
            for part in _all_parts(argument):
                if isinstance(part, ForEveryStep) and part.base is None:
                    self._notation.define_sequence("V", part.statement.args[1], part.variable, part.first)
            if len(arguments) > 1:
                self._numbered(context, givens.goal, argument, 0)
            else:
                self._show(context, givens.goal, argument, 0)
        self._preface()

    def _preface(self) -> None:
        """Put first the letters that were used, and the equation of the target if the reader meets the target."""
        body = self.steps[:]
        self.steps.clear()
        for context, equation in self._targets if self._notation.has_shown(_is_about_the_target) else ():
            self._page.equation(context, 0, DEFINING["target"], equation)
        self.steps[:0] = [ProofStep(0, sentence) for sentence in self._notation.defining_sentences()]
        self.steps += body

    def _show_below(
        self,
        context: RunReader,
        goal: Term,
        argument: Argument,
        heading: Shown | None = None,
        is_announced: bool = False,
    ) -> None:
        """Show a goal under the last step, or on the same line if that takes a single step."""
        at = len(self.steps) - 1
        if is_announced:
            self._page.announce(goal)
        self._show(context, goal, argument, self.steps[at].depth + 1)
        if len(self.steps) == at + 2:
            self._page.join(at, heading)

    def _label(self) -> Citation:
        self._count += 1
        return Citation(f"({self._count})", is_label=True)

    def _numbered(self, context: RunReader, statement: Term, proof: Argument, depth: int) -> None:
        label = self._label()
        self._texts[statement] = self._notation.text(context, statement)
        self._page.say(context, depth, f"{label.words} We show", statement)
        self._show_below(
            context,
            statement,
            proof,
            self._notation.sentence(context, f"{label.words} {{}}:", statement),
            is_announced=True,
        )
        self._labels |= dict.fromkeys([statement, *conjuncts([statement])], label)

    def _state(self, context: RunReader, statement: Term, proof: Argument, depth: int) -> None:
        """Print a statement under a number of its own, with its proof."""
        if statement in self._labels:
            return
        proof, text = _unwrapped(proof), self._notation.text(context, statement)
        earlier = next((label for known, label in self._labels.items() if self._texts.get(known) == text), None)
        self._texts[statement] = text
        if earlier or self._goes_without_saying(context, statement, proof):
            self._labels[statement] = earlier
        elif isinstance(proof, Known):
            self._labels[statement] = self._labels.get(proof.proposition)
        elif isinstance(proof, Fact | Lemma):
            grounds, label = self._grounds(context, proof, statement, depth), self._label()
            is_adjacent = grounds.terms and statement.op in COMPARATORS
            words = f"{label.words} {grounds.words[0].upper()}{grounds.words[1:]},{' we have' if is_adjacent else ''}"
            self._page.say(context, depth, words, statement, *grounds.terms)
            self._labels |= dict.fromkeys([statement, *conjuncts([statement])], label)
        else:
            self._numbered(context, statement, proof, depth)

    def _goes_without_saying(self, context: RunReader, statement: Term, proof: Argument) -> bool:
        if statement.op == "==":
            return not self._page.says_something(context, statement)
        if isinstance(proof, Fact) and proof.name == "stable_is_regular":
            return True
        is_deep = any(isinstance(part, Lemma | ForEveryStep) for part in _all_parts(proof))
        return not is_deep and SumSpeller(context, self._spell).is_plain(statement)

    def _grounds(self, context: RunReader, reason: Fact | Lemma, statement: Term, depth: int) -> Citation:
        """Print the premises that need proofs, and return the words that lead to the conclusion."""
        if isinstance(reason, Lemma):
            self._notation.fold_maps(context, reason)
            words = f"by “{self._notation.escaped(reason.title)}”"
            is_first = reason.title not in self.lemmas
            self.lemmas.setdefault(reason.title, []).append(reason)
            return Citation(f"{words}, whose hypotheses hold here" if is_first else words)
        own = _yield(reason)
        reasons = [one for one in self._cite(context, reason, depth) if one.terms != (own,)]
        grounds = listed(reasons or [Citation(FACT_WORDS[reason.name])])
        if reason.name in ("triangle", "positive_map") and statement.args[0].op == "norm":
            equation = s.equal(statement.args[0].args[0], own.args[0].args[0])
            if self._page.says_something(context, equation):
                words = "since {}" if reason.name == "triangle" else f"since {{}}, by {grounds.words}"
                return Citation(words, (equation, *(() if reason.name == "triangle" else grounds.terms)))
        return Citation(f"by {grounds.words}", grounds.terms)

    def _cite(self, context: RunReader, reason: Argument, depth: int, statement: Term | None = None) -> list[Citation]:
        """Return the words that justify a reason, after printing whatever it needs shown first."""
        if isinstance(reason, Fact) and reason.name == "restated" and reason.premises:
            return self._cite(context, reason.premises[0], depth, reason.arguments[0])
        if isinstance(reason, Have) and isinstance(reason.proof, Fact) and reason.proof.name in SILENT:
            return self._cite(context, reason.rest, depth, statement)
        if isinstance(reason, Fact):
            return self._cite_fact(context, reason, depth)
        if reason == Certificate():
            return []
        if isinstance(reason, Known):
            statement = reason.proposition
            if statement in self._postponed:
                self._state(context, statement, self._postponed[statement], depth)
        else:
            statement = statement or (_yield(reason) if isinstance(reason, Reason) else None)
            assert statement is not None
            self._state(context, statement, reason, depth)
        return [label] if (label := self._labels.get(statement)) else []

    def _cite_fact(self, context: RunReader, fact: Fact, depth: int) -> list[Citation]:
        premises = zip(inference(fact)[0], fact.premises, strict=False)
        reasons = [one for premise, proof in premises for one in self._cite(context, proof, depth, s.opened(premise))]
        words = FACT_WORDS[fact.name]
        if fact.name in QUOTED:
            reasons.append(self._page.quoted(context, _yield(fact), words))
        elif fact.name not in TRANSPARENT:
            own = Citation(words, fact.arguments[-1:] if "{}" in words else ())
            reasons.insert(len(reasons) if fact.name == "commuting_product" else 0, own)
        return list(dict.fromkeys(reasons))

    def _show(self, context: RunReader, goal: Term, argument: Argument, depth: int) -> None:
        goal, steps = s.opened(goal), []
        while isinstance(argument := _unwrapped(argument), Have):
            steps.append(argument)
            argument = argument.rest
        if steps and self._only_restates(context, goal, steps[-1]):
            *steps, last = steps
            self._show(self._assume(context, steps, last.proof, depth), last.statement, last.proof, depth)
            return
        context = self._assume(context, steps, argument, depth)
        outer = set(self._labels)
        match argument:
            case Cases():
                self._cases(context, goal, argument, depth)
            case Each(parts):
                for part, proof in zip(goal.args, parts, strict=True):
                    self._state(context, part, proof, depth)
            case Certificate():
                self._sum(context, goal, argument, depth)
            case ForEveryStep():
                self._induction(context, argument, depth)
            case BelowThreshold(bound, threshold, strict, proof):
                inner = trial_context(context, bound, strict)
                self._labels |= {
                    one: self._page.quoted(inner, one, "the range of γ") for one in inner.known - context.known
                }
                words = "It is enough that the second moment converges at every step size {}."
                self._page.say(context, depth, words, None, s.at_most(TRIAL_STEP, bound, strict=not strict))
                self._show(inner, Term("stable", (trial_run(threshold, TRIAL_STEP),)), proof, depth)
            case Known():
                self._page.conclude(context, depth, self._cite(context, argument, depth))
            case Fact() | Lemma():
                grounds = self._grounds(context, argument, goal, depth)
                self._page.say(context, depth, f"This holds {grounds.words}.", None, *grounds.terms)
        if isinstance(argument, Cases | ForEveryStep | BelowThreshold):
            self._forget(context, outer, keep_lasting=not isinstance(argument, Cases))

    def _only_restates(self, context: RunReader, goal: Term, last: Have) -> bool:
        """Return whether the goal reads as the statement before it, which then needs no number."""
        is_used = last.pattern is None and last.statement not in self._labels
        if not is_used or not isinstance(last.rest, Certificate) or len(last.rest.summands) != 1:
            return False
        return self._notation.text(context, goal) == self._notation.text(context, last.statement)

    def _assume(self, context: RunReader, steps: list[Have], final: Argument, depth: int) -> RunReader:
        """Print the statements that lead up to an argument, and return what is known after them."""
        factors = {one for _, reasons in final.summands for one in reasons} if isinstance(final, Certificate) else set()
        for at, step in enumerate(steps):
            statement, proof, pattern = step.statement, _unwrapped(step.proof), step.pattern
            if pattern is not None or (isinstance(proof, Fact) and proof.name in DEFINING):
                self._equation(context, statement, step.proof, depth)
            elif isinstance(proof, Fact) and proof.name in UNSPOKEN and statement.op == "==":
                self._unspoken.add(statement)
            elif (
                isinstance(proof, Certificate)
                and Known(statement) in factors
                and not any(later.pattern or statement in cited(later.proof) for later in steps[at + 1 :])
            ):
                self._postponed[statement] = proof
            else:
                self._state(context, statement, proof, depth)
            context = context.assuming(statement) if pattern is None else context.replacing(statement, pattern)
        return context

    def _forget(self, context: RunReader, outer: set[Term], keep_lasting: bool) -> None:
        """Drop the labels of what was shown under an assumption, since it cannot be cited outside."""

        def is_lasting(statement: Term, label: Citation | None) -> bool:
            is_local = _has_eigenvector(statement) or not {context.time, TRIAL_STEP}.isdisjoint(subterms([statement]))
            return keep_lasting and label is not None and label.is_label and not is_local

        self._labels = {key: label for key, label in self._labels.items() if key in outer or is_lasting(key, label)}

    def _equation(self, context: RunReader, statement: Term, proof: Argument, depth: int) -> None:
        """Print an equation that is used from here on, unless it goes without saying."""
        name = proof.name if isinstance(proof, Fact) else ""
        if isinstance(proof, Known):
            self._labels.setdefault(statement, self._labels.get(proof.proposition))
        elif name in SILENT or (name == "restated" and statement.args[0].data == "target"):
            self._labels.setdefault(statement)
        elif name == "definition":
            self._notation.define(statement.args[0])
        elif _has_eigenvector(statement):
            self._labels[statement] = Citation(FACT_WORDS["eigenvector"])
            if name != "eigenvector":
                vectors = [term for term in subterms([statement]) if term.op == "eigenvector"]
                self._notation.name_eigenvectors(context, vectors)
                self._page.say(context, depth, "For a unit eigenvector {},", statement, vectors[0])
                self._eigenvector_steps.append(self.steps[-1])
        elif name == "same_target":
            if not self._has_compared_targets:
                self._has_compared_targets = True
                self._page.say(context, depth, DEFINING[name])
        elif name in DEFINING or name == "both_sides":
            self._defining(context, statement, proof, depth)
        else:
            self._state(context, statement, proof, depth)

    def _defining(self, context: RunReader, statement: Term, proof: Argument, depth: int) -> None:
        """Print the equation of a target or of a limit, or a multiple of a known equation."""
        origin = proof
        while isinstance(origin, Fact) and origin.name == "both_sides" and origin.premises:
            origin = _unwrapped(origin.premises[0])
        if isinstance(origin, Known):
            self._labels[statement] = self._labels.get(origin.proposition)
            return
        name = origin.name if isinstance(origin, Fact) else ""
        if name not in DEFINING:
            self._state(context, statement, proof, depth)
            return
        self._labels[statement] = Citation(FACT_WORDS[name])
        if not context.gap(statement).value.form or (name == "settled" and statement.args[1].op == "zero"):
            return
        is_limit = name == "settled" and origin is proof
        equation = (recursions.fixed_point if is_limit else recursions.balanced)(context, self._spell, statement)
        if equation is not None and name == "target" and THIS_CASE not in self._labels.values():
            self._targets.append((context, equation))
        elif equation is not None:
            self._page.equation(context, depth, DEFINING[name], equation)

    def _cases(self, context: RunReader, goal: Term, cases: Cases, depth: int) -> None:
        alternatives, outer = _yield(cases.alternatives), set(self._labels)
        is_norm = isinstance(cases.alternatives, Fact) and cases.alternatives.name == "norm_attained"
        for place, (case, branch) in enumerate(zip(alternatives.args, cases.branches, strict=True), 1):
            self._forget(context, outer, keep_lasting=is_norm)
            self._labels |= dict.fromkeys(conjuncts([case]), THIS_CASE)
            self._page.say(context, depth, f"Case {place}: {{}}.", None, case)
            at = len(self.steps) - 1
            self._show(context.assuming(case), goal, branch, depth + 1)
            # The eigenvector's equation says which case this is.
            if is_norm and any(step in self._eigenvector_steps for step in self.steps[at + 1 : at + 2]):
                self._page.join(at, self._notation.sentence(context, f"Case {place}:"))

    def _induction(self, context: RunReader, reason: ForEveryStep, depth: int) -> None:
        k, statement, first = reason.variable, reason.statement, number(reason.first)
        base, general = step_contexts(context, k, reason.first, statement)
        self._labels.setdefault(s.at_most(first, k))
        if reason.base is None:
            if reason.at is k:
                self._show(general, statement, reason.proof, depth)
            else:
                self._page.say(general, depth, "At every step {}, {}:", None, s.at_most(first, k), statement)
                self._show_below(general, statement, reason.proof, is_announced=True)
            return
        for step in (first, s.shifted(k, 1)):
            self._notation.name_at(general, k, step)
        is_bound = statement.op in ("<", "<=", "<<") and statement.args[0].op != "norm"
        if is_bound and len(self._notation.text(general, gap := difference(statement))) > LONGEST_REPEATED * 2 // 3:
            spelt = self._notation.formula(general, gap)
            name = self._notation.define_sequence("g", gap, k, reason.first, is_listed=False)
            formula = Shown(f"{name.text} = {spelt.text}", f"{name.latex} = {spelt.latex}")
            words = self._notation.sentence(base, "Induction on {}, for the difference", k)
            self.steps.append(ProofStep(depth, words, formula))
            self._page.say(base, depth, "At {}:", None, s.equal(k, first))
        else:
            self._page.say(base, depth, "Induction on {}. At {}:", None, k, s.equal(k, first))
        self._show_below(base, replaced(statement, {k: first}), reason.base)
        self._labels |= dict.fromkeys(conjuncts([statement]), INDUCTION_HYPOTHESIS)
        self._page.say(general, depth, "From {} to {}:", None, k, s.shifted(k, 1))
        self._show_below(general.assuming(statement), replaced(statement, {k: s.shifted(k, 1)}), reason.proof)

    def _summands(
        self, context: RunReader, certificate: Certificate, scale: Laurent, depth: int, equations: list[Term]
    ) -> Iterator[Summand]:
        """Yield the terms of a sum, with those of an inner sum in its place. Collect the equations left unspoken."""
        speller = SumSpeller(context, self._spell)
        for weight, reasons in certificate.summands:
            coefficient, factors = scale * Laurent.of(fmpq(weight.numerator, weight.denominator)), []
            for reason in reasons:
                is_earlier = (
                    isinstance(reason, Known) and (label := self._labels.get(reason.proposition)) and label.is_label
                )
                if not is_earlier and (plain := speller.as_coefficient(_yield(reason))) is not None:
                    coefficient *= plain
                else:
                    factors.append(reason)
            if unspoken := [_yield(reason) for reason in factors if self._is_unspoken(reason)]:
                equations += unspoken
            elif len(factors) == 1 and (inner := self._inner_sum(context, factors[0], depth)):
                yield from self._summands(context, inner[0], coefficient * inner[1], depth, equations)
            else:
                citations = [one for reason in factors for one in self._reasons(context, reason, depth)]
                yield Summand(coefficient, tuple(map(_yield, factors)), tuple(dict.fromkeys(citations)))

    def _is_unspoken(self, reason: Reason) -> bool:
        is_fact = isinstance(fact := _unwrapped(reason), Fact) and fact.name in UNSPOKEN
        return (statement := _yield(reason)).op == "==" and (is_fact or statement in self._unspoken)

    def _reasons(self, context: RunReader, reason: Reason, depth: int) -> list[Citation]:
        """Return why a factor is nonnegative. Failing all else, that is the square at its core."""
        if citations := self._cite(context, reason, depth):
            return citations
        core = _unwrapped(reason)
        while isinstance(core, Fact) and core.name in TRANSPARENT and core.premises:
            core = _unwrapped(core.premises[0])
        if isinstance(core, Fact) and core.name == "square" and core.arguments[0].op != "identity":
            is_random = any(term.op == "random" for term in subterms(core.arguments))
            is_matrix = s.axes(core.arguments[0])[1].value != 1 and not is_random
            return [self._page.quoted(context, _yield(core), "a square")] if is_matrix else []
        return []

    def _inner_sum(self, context: RunReader, reason: Reason, depth: int) -> tuple[Certificate, Laurent] | None:
        """Return the sum that shows a factor, with one over its multiplier, unless that factor has a number."""
        statement = _yield(reason)
        inner = self._postponed.get(statement) if isinstance(reason, Known) else _unwrapped(reason)
        if isinstance(inner, Certificate) and inner.summands and statement.op in ("<", "<=", "<<"):
            with suppress(ProofError):
                if not self._labels.get(statement) and not statement.args[0].shape:
                    return inner, context.reciprocal(self._multiplier(context, inner, depth))
        return None

    def _multiplier(self, context: RunReader, certificate: Certificate, depth: int) -> Laurent:
        multiplier = Laurent.of(1)
        for reason in certificate.multiplier:
            multiplier *= context.gap(_yield(reason)).value.number
            self._cite(context, reason, depth)
        return multiplier

    def _sum(self, context: RunReader, goal: Term, certificate: Certificate, depth: int) -> None:
        if goal.op not in COMPARATORS:
            return
        speller, equations = SumSpeller(context, self._spell), list[Term]()
        multiplier, scale = self._multiplier(context, certificate, depth), Laurent.of(1)
        is_short = len(self._notation.text(context, self._spell.number(multiplier))) <= LONGEST_SYMBOL
        if is_short or len(certificate.summands) == 1:
            with suppress(ProofError):
                multiplier, scale = scale, context.reciprocal(multiplier)
        summands = speller.gathered(list(self._summands(context, certificate, scale, depth, equations)))
        equations = list(dict.fromkeys([*equations, *recursions.vanishing(context, goal)]))
        total = ShownSum(goal, multiplier, summands, equations)
        earlier = [summand for summand in summands if summand.is_earlier]
        is_chain = multiplier == 1 and goal.op == "<=" and len(earlier) > 1
        links = speller.chain(goal.args[0], earlier, equations) if is_chain else []
        statements = [statement for summand in summands for statement in summand.statements]
        stepped = [] if links else recursions.one_step(context, self._spell, goal)
        unquoted = self._update_rule(context, [*stepped, *recursions.same_norms(context, goal, statements)], depth)
        if links:
            self._page.chain(context, depth, self._spell, total, links)
        elif summands:
            self._page.sum(context, depth, self._spell, total)
        else:
            grounds = listed([*unquoted, *total.given])
            words = f"By {grounds.words}, the two sides are equal." if grounds.words else "The two sides are equal."
            self._page.say(context, depth, words, None, *grounds.terms)

    def _update_rule(self, context: RunReader, equations: list[Term], depth: int) -> list[Citation]:
        """Print equations of the update rule. Return the statements that simplify terms here, unless it names them."""
        labels = (self._labels.get(statement) for statement, pattern in context.entries if pattern is not None)
        in_use = [label for label in labels if label is not None and label.is_label]
        words = f"With {listed(in_use).words}, the update rule gives" if in_use else "The update rule gives"
        for equation in equations:
            if self._page.equation(context, depth, words, equation):
                words, in_use = "and", []
        return in_use
