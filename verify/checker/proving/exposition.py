"""A proof as a person reads it: numbered statements, each a short sum of terms that are plainly nonnegative."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from itertools import product

from flint import fmpq

from symbolic.algebra.normal_form.scalars import Laurent
from verify.checker.language.domains import linear_form
from verify.checker.language.printing import Shown
from verify.checker.language.terms import COMPARATORS, MOMENTS, ONE, Term, conjuncts, number, replaced, subterms
from verify.checker.language.tracing import TracedClaim

from .kernel import syntax as s
from .kernel.givens import Givens
from .kernel.letters import SCALAR, ShapedForm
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
from .pruning import parts_of
from .tactics.spelling import Speller
from .wording import DEFINING, FACT_WORDS, SILENT, TRANSPARENT

_CITATIONS = ("the induction hypothesis",)
LONGEST_REPEATED = 45
"""A formula of more characters is given a name, or referred to in words."""
LONGEST_FORMULA = 14
"""A step of the rule is written out if it has at most so many terms."""


@dataclass(frozen=True)
class ProofStep:
    """One step of a printed proof: a sentence, a formula, and the terms of a sum with the reason for each."""

    depth: int
    words: Shown
    """In LaTeX, its formulas stand between dollar signs."""
    formula: Shown | None = None
    summands: tuple[tuple[Shown, Shown], ...] = ()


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


def _gap(comparison: Term) -> Term:
    low, high = comparison.args
    return high if low.op == "zero" or low.value == 0 else s.subtract(high, low)


class Exposition:
    """Writes out the arguments for the statements of one claim."""

    def __init__(self, claim: TracedClaim, arguments: tuple[Argument, ...]) -> None:
        self.steps: list[ProofStep] = []
        self.lemmas: dict[str, list[Lemma]] = {}
        self._labels: dict[Term, str] = {}
        self._texts: dict[Term, str] = {}
        self._count = 0
        self._said: set[str] = set()
        self._notation = ProofNotation(claim)
        for statement, argument in zip(claim.statements, arguments, strict=True):
            givens = Givens.of(claim, statement)
            context = givens.context(claim)
            self._spell = Speller(context.letters)
            self._labels |= dict.fromkeys(givens.all, "") | dict.fromkeys(givens.hypotheses, "a hypothesis")
            self._name_potentials(argument)
            if len(arguments) > 1:
                self._say(context, 0, f"{self._label(givens.goal)} We show", givens.goal)
                self._texts[givens.goal] = self._notation.formula(context, givens.goal).text
                label = self._labels.pop(givens.goal, "")
            self._show(context, givens.goal, argument, int(len(arguments) > 1))
            self._labels |= {givens.goal: label} if len(arguments) > 1 else {}
        if definitions := self._notation.definitions():
            self.steps.insert(0, ProofStep(0, definitions))

    def _name_potentials(self, argument: Argument) -> None:
        if isinstance(argument, ForEveryStep) and argument.base is None:
            self._notation.define_sequence("V", argument.statement.args[1], argument.variable, argument.first)
        for part in parts_of(argument):
            self._name_potentials(part)

    def _say(self, context: RunReader, depth: int, words: str, formula: Term | None = None, *inline: Term) -> None:
        shown = None if formula is None else self._notation.formula(context, formula)
        self.steps.append(ProofStep(depth, self._notation.sentence(context, words, *inline), shown))

    def _label(self, statement: Term) -> str:
        self._count += 1
        self._labels |= dict.fromkeys(conjuncts([statement]), f"({self._count})")
        return f"({self._count})"

    def _is_plain(self, context: RunReader, statement: Term) -> bool:
        """Return whether a statement only gives the sign of a product, or of a sum with positive terms."""
        if statement.op not in ("<", "<=", "!=") or statement.args[0].shape:
            return statement.op == "has_value"
        value = context.gap(statement).value.number
        if not value:
            return True
        _, exponents = context.letters.factored(value)
        factors = [context.letters.sums[unknown] for unknown in exponents if unknown in context.letters.sums]
        is_simple = all(
            not any(term.op in ("-", "+") for term in subterms([self._spell.unknown(u)])) or self._is_norm(context, u)
            for u in value.unknowns - context.letters.sums.keys()
        )
        return (
            is_simple
            and all(context.is_evident(factor) or context.is_evident(-factor) for factor in factors)
            and (
                all(weight > 0 for _, weight in context.letters.cleared(value)[0])
                or all(self._is_about_ranges(context, factor) for factor in factors)
            )
        )

    def _is_norm(self, context: RunReader, unknown: int) -> bool:
        meaning = context.letters.unknowns[unknown]
        return isinstance(meaning, Term) and meaning.op in ("norm", "power", "exp")

    def _is_about_ranges(self, context: RunReader, factor: Laurent) -> bool:
        meanings = [context.letters.unknowns[unknown] for unknown in factor.unknowns]
        return len(meanings) == 1 and isinstance(meanings[0], Term) and meanings[0].op == "variable"

    def _state(self, context: RunReader, statement: Term, proof: Argument, depth: int) -> None:
        """Print a statement under a number of its own, with its proof."""
        while isinstance(proof, Fact) and proof.name == "restated":
            proof = proof.premises[0]
        text = self._notation.formula(context, statement, is_printed=False).text
        earlier = next((label for known, label in self._labels.items() if self._texts.get(known) == text), "")
        self._texts[statement] = text
        if earlier or statement in self._labels or self._is_plain(context, statement):
            self._labels.setdefault(statement, earlier)
        elif isinstance(proof, Known):
            self._labels[statement] = self._labels.get(proof.proposition, "")
        elif isinstance(proof, Fact | Lemma):
            words, inline = self._grounds(context, proof, statement, depth)
            self._say(context, depth, f"{self._label(statement)} {words[0].upper()}{words[1:]},", statement, *inline)
        else:
            self._say(context, depth, f"{self._label(statement)} We show", statement)
            label = self._labels.pop(statement, "")
            self._show(context, statement, proof, depth + 1)
            self._labels[statement] = label

    def _grounds(self, context: RunReader, reason: Fact | Lemma, statement: Term, depth: int) -> tuple[str, list[Term]]:
        """Print the premises that need proofs, and return the words that lead to the conclusion."""
        if isinstance(reason, Lemma):
            self.lemmas.setdefault(reason.title, []).append(reason)
            return f"by “{self._notation.escaped(reason.title)}”, whose hypotheses hold here", []
        cited = self._cite(context, reason, depth)
        words = "by " + _listed(cited or [FACT_WORDS[reason.name]])
        if reason.name in ("triangle", "positive_map"):
            (matrix,) = _yield(reason).args[0].args
            texts = [
                self._notation.formula(context, one, is_printed=False).text
                for one in (matrix, *statement.args[0].args[:1])
            ]
            if texts[0] != texts[-1]:
                return f"since {{}}, {words}", [s.equal(statement.args[0].args[0], matrix)]
        return words, []

    def _cite(self, context: RunReader, reason: Argument, depth: int, statement: Term | None = None) -> list[str]:
        """Return the words that justify a reason, after printing whatever it needs shown first."""
        if isinstance(reason, Fact) and reason.name == "restated":
            statement, reason = reason.arguments[0], reason.premises[0]
        if isinstance(reason, Have) and isinstance(reason.proof, Fact) and reason.proof.name in SILENT:
            return self._cite(context, reason.rest, depth, statement)
        if isinstance(reason, Known):
            return [label] if (label := self._labels.get(reason.proposition, "")) else []
        if isinstance(reason, Fact):
            premises = zip(inference(reason)[0], reason.premises, strict=False)
            cited = [
                words for premise, proof in premises for words in self._cite(context, proof, depth, s.opened(premise))
            ]
            own = [] if reason.name in TRANSPARENT else [FACT_WORDS[reason.name]]
            return list(dict.fromkeys([*own, *cited]))
        if reason == Certificate():
            return []
        statement = statement or _yield(reason)  # type: ignore[arg-type]
        self._state(context, statement, reason, depth)
        return [label] if (label := self._labels[statement]) else []

    def _show(self, context: RunReader, goal: Term, argument: Argument, depth: int) -> None:
        goal = s.opened(goal)
        while isinstance(argument, Have):
            statement, proof, pattern = argument.statement, argument.proof, argument.pattern
            if pattern is None and not (isinstance(proof, Fact) and proof.name in DEFINING):
                self._state(context, statement, proof, depth)
            else:
                self._equation(context, statement, proof, pattern, depth)
            context = context.assuming(statement) if pattern is None else context.replacing(statement, pattern)
            argument = argument.rest
        outer = dict(self._labels)
        match argument:
            case Cases():
                self._cases(context, goal, argument, depth)
            case Each(parts):
                for part, proof in zip(goal.args, parts, strict=True):
                    self._state(context, part, proof, depth)
            case Certificate():
                self._sum(context, goal, argument, depth)
                return
            case ForEveryStep():
                self._induction(context, argument, depth)
            case BelowThreshold(bound, threshold, strict, proof):
                inner = trial_context(context, bound, strict)
                self._labels |= dict.fromkeys(inner.known - context.known, "the range of γ")
                limit = s.at_most(TRIAL_STEP, bound, strict=not strict)
                self._say(
                    context, depth, "It is enough that the second moment converges at every step size {}.", None, limit
                )
                self._show(inner, Term("stable", (trial_run(threshold, TRIAL_STEP),)), proof, depth)
            case Known():
                self._say(context, depth, f"This is {self._labels.get(argument.proposition) or 'plain'}.")
            case _:
                words, inline = self._grounds(context, argument, goal, depth)
                self._say(
                    context, depth, f"This follows {words}." if not inline else f"This follows, {words}.", None, *inline
                )
        if isinstance(argument, Cases | ForEveryStep | BelowThreshold):
            # What was shown under an assumption cannot be cited outside it.
            self._labels = {
                key: label for key, label in self._labels.items() if key in outer or self._is_lasting(context, key)
            }

    def _is_lasting(self, context: RunReader, statement: Term) -> bool:
        terms = subterms([statement])
        return (
            context.time not in terms
            and TRIAL_STEP not in terms
            and not any(term.op == "eigenvector" for term in terms)
            and self._labels[statement].startswith("(")
        )

    def _equation(self, context: RunReader, statement: Term, proof: Argument, pattern: Term | None, depth: int) -> None:
        """Print an equation that is used from here on, unless it goes without saying."""
        name = proof.name if isinstance(proof, Fact) else ""
        if name in SILENT or isinstance(proof, Known) or (name == "restated" and statement.args[0].data == "target"):
            self._labels.setdefault(statement, "")
        elif name == "definition":
            self._notation.define(statement.args[0])
        elif any(term.op == "eigenvector" for term in subterms([statement])):
            self._labels[statement] = "the choice of v"
            if name != "eigenvector":
                self._say(context, depth, "For a unit eigenvector v,", statement)
        elif name in DEFINING or name == "both_sides":
            value = context.gap(statement).value
            is_moment = name == "settled" and statement.args[1].op == "zero"
            if (
                value.form
                and not is_moment
                and (words := DEFINING.get(name, DEFINING["target"])) + repr(value.key) not in self._said
            ):
                self._said.add(words + repr(value.key))
                self._labels[statement] = FACT_WORDS.get(name, "")
                is_short = len(value.form.terms) <= LONGEST_FORMULA and name != "same_target"
                form = (
                    self._spell.form(self._without_factor(context, statement), statement.args[0]) if is_short else None
                )
                self._say(context, depth, words + ("," if is_short else "."), form and s.equal(form, s.zero(form)))
        else:
            self._state(context, statement, proof, depth)

    def _without_factor(self, context: RunReader, equation: Term) -> ShapedForm:
        """Return an equation's gap without the monomial that all its terms have in common."""
        value = context.gap(equation).value
        [(first, _), *_] = sorted(value.form, key=lambda term: (len(term[0]), term[0]))
        everything = Laurent((monomial, fmpq(1)) for _, weight in value.form for monomial, _ in weight)
        return value.scaled((everything.content * min(value.form.terms[first])[1]) ** -1)

    def _cases(self, context: RunReader, goal: Term, cases: Cases, depth: int) -> None:
        alternatives, before = _yield(cases.alternatives), dict(self._labels)
        is_norm = isinstance(cases.alternatives, Fact) and cases.alternatives.name == "norm_attained"
        for place, (case, branch) in enumerate(zip(alternatives.args, cases.branches, strict=True)):
            self._labels = {
                key: label
                for key, label in self._labels.items()
                if key in before or (is_norm and self._is_lasting(context, key))
            }
            self._labels |= dict.fromkeys(conjuncts([case]), "this case")
            if is_norm:
                self._say(
                    context,
                    depth,
                    f"Case {place + 1}: the norm is attained at the {('greatest', 'least')[place]} eigenvalue.",
                )
            else:
                self._say(context, depth, f"Case {place + 1}: {{}}.", None, case)
            self._show(context.assuming(case), goal, branch, depth + 1)

    def _induction(self, context: RunReader, reason: ForEveryStep, depth: int) -> None:
        k, statement = reason.variable, reason.statement
        base, general = step_contexts(context, k, reason.first, statement)
        self._labels.setdefault(s.at_most(number(reason.first), k), "")
        if reason.base is None:
            self._show(general, statement, reason.proof, depth)
            return
        words, inline = "Induction on {}.", [k]
        if (
            statement.op in ("<", "<=", "<<")
            and len(self._notation.formula(general, _gap(statement), is_printed=False).text) > LONGEST_REPEATED
        ):
            spelt = self._notation.formula(general, _gap(statement))
            name = self._notation.define_sequence("g", _gap(statement), k, reason.first, is_listed=False)
            formula = Shown(f"{name.text} = {spelt.text}", f"{name.latex} = {spelt.latex}")
            self.steps.append(
                ProofStep(depth, self._notation.sentence(base, "Induction on {}, for the difference", k), formula)
            )
            words, inline = "", []
        self._say(base, depth, f"{words} At {{}}:".strip(), None, *inline, s.equal(k, number(reason.first)))
        self._show(base, replaced(statement, {k: number(reason.first)}), reason.base, depth + 1)
        self._labels |= dict.fromkeys(conjuncts([statement]), "the induction hypothesis")
        following = replaced(statement, {k: s.shifted(k, 1)})
        self._say(general, depth, "From {} to {}:", None, k, s.shifted(k, 1))
        self._show(general.assuming(statement), following, reason.proof, depth + 1)

    def _written_out(self, context: RunReader, goal: Term, depth: int) -> None:
        """Print what the update rule gives for each quantity of a goal that lies a step ahead."""
        lines = []
        for term in subterms([goal]):
            inner = [
                part
                for part in subterms([term])
                if part.op == "transfer"
                or (
                    part.op in (*MOMENTS, "random")
                    and len(part.args) > 1
                    and part.args[1].whole
                    and linear_form(part.args[1]).get(ONE, 0) > 0
                )
            ]
            is_outermost = (
                term.op == "transfer"
                or (term.op == "trace" and not any(part.op in ("transfer", "sum") for part in subterms([term])))
                or (goal.op != "<=" and term.op in MOMENTS and bool(goal.args[0].shape))
            )
            if inner and is_outermost and not term.free:
                with suppress(ProofError):
                    value = context.read(term)
                    forms = (
                        {u for u in value.number.unknowns if isinstance(context.letters.unknowns[u], tuple)}
                        if value.shape == SCALAR
                        else set()
                    )
                    spelt = (
                        self._spell.collected(value.number, forms)
                        if value.shape == SCALAR
                        else self._spell.form(value, term)
                    )
                    line = self._notation.formula(context, s.equal(term, spelt), as_given=spelt)
                    if max(len(forms), len(value.form.terms)) <= LONGEST_FORMULA and line.text not in self._said:
                        lines.append(line)
        for line in lines if len(lines) <= 2 else []:
            self._said.add(line.text)
            self.steps.append(ProofStep(depth, self._notation.sentence(context, "The update rule gives"), line))

    def _same_norms(self, context: RunReader, goal: Term, factors: list[Term], depth: int) -> None:
        """Print the equation by which a matrix in the goal is one that the facts spell in another way."""
        ours, theirs = (
            [term.args[0] for term in subterms(side) if term.op == "norm" and not term.free]
            for side in ([goal], factors)
        )
        for one, other in product(ours, theirs):
            texts = [self._notation.formula(context, side, is_printed=False).text for side in (one, other)]
            is_stepped = any(term.op in MOMENTS for term in subterms([one])) and one not in theirs
            if is_stepped and texts[0] != texts[1] and context.read(one).key == context.read(other).key:
                self._say(context, depth, "The update rule gives", s.equal(one, other))
                return

    def _sum(self, context: RunReader, goal: Term, certificate: Certificate, depth: int) -> None:
        if goal.op not in COMPARATORS:
            return
        groups: dict[tuple[Term, ...], tuple[list[Laurent], list[str]]] = {}
        for weight, reasons in certificate.summands:
            coefficient, factors, cited = Laurent.of(fmpq(weight.numerator, weight.denominator)), [], []
            for reason in reasons:
                statement = _yield(reason)
                if (
                    statement.op != "=="
                    and self._is_plain(context, statement)
                    and len(context.gap(statement).value.number.unknowns) <= 1
                ):
                    coefficient *= context.gap(statement).value.number
                else:
                    factors.append(self._factor(context, statement))
                    cited += self._cite(context, reason, depth)
            groups.setdefault(tuple(factors), ([], list(dict.fromkeys(cited))))[0].append(coefficient)
        self._written_out(context, goal, depth)
        self._same_norms(context, goal, [factor for factors in groups for factor in factors], depth)
        if not groups:
            self._say(
                context,
                depth,
                "Both sides multiply out to the same."
                if goal.args[0] is not goal.args[1]
                else "Both sides are the same.",
            )
            return
        multiplier = Laurent.of(1)
        for reason in certificate.multiplier:
            multiplier *= context.gap(_yield(reason)).value.number
            self._cite(context, reason, depth)
        summands = [
            (
                self._notation.formula(context, s.times(self._spell.number(part), *factors)),
                self._notation.sentence(context, _listed(cited) or ("a square" if factors else "")),
            )
            for factors, (coefficients, cited) in groups.items()
            for part in self._gathered(context, coefficients)
        ]
        left = self._notation.formula(context, s.times(self._spell.number(multiplier), _gap(goal)))
        kind = {"==": "terms that vanish", "<": "nonnegative terms, not all zero"}.get(goal.op, "nonnegative terms")
        reasons = list(dict.fromkeys(words for _, cited in groups.values() for words in cited))
        if (
            all(len(factors) == 1 and cited for factors, (_, cited) in groups.items())
            and (len(summands) == 1 or all(map(_is_label, reasons)))
            and max(len(term.text) for term, _ in summands) > LONGEST_REPEATED * (len(summands) > 1)
        ):
            self._say(context, depth, f"This follows from {_listed(reasons)}.")
        elif len(left.text) <= LONGEST_REPEATED:
            self.steps.append(
                ProofStep(
                    depth,
                    self._notation.sentence(context, f"As a sum of {kind},"),
                    Shown(f"{left.text} =", f"{left.latex} ="),
                    tuple(summands),
                )
            )
        else:
            scale = [] if multiplier == 1 else [self._spell.number(multiplier)]
            words = f"The difference of the sides{', times {},' if scale else ''} is this sum of {kind}:"
            self.steps.append(ProofStep(depth, self._notation.sentence(context, words, *scale), None, tuple(summands)))

    def _factor(self, context: RunReader, statement: Term) -> Term:
        """Return what a fact says is nonnegative or zero. An equation is multiplied out."""
        value = context.gap(statement).value
        if (
            statement.op == "=="
            and value.shape == SCALAR
            and any(term.op in ("gram", "eigenvector") for term in subterms([statement]))
        ):
            return self._spell.collected(
                value.number, {u for u in value.number.unknowns if isinstance(context.letters.unknowns[u], tuple)}
            )
        if (
            statement.args[0].value == 0
            and value.shape == SCALAR
            and not any(term.shape for term in subterms([statement]) if term.op in ("random", "eigenvector", "named"))
            and len(value.number) <= 3
        ):
            return (
                self._spell.expanded(value.number)
                if context.letters.sums.keys().isdisjoint(value.number.unknowns)
                else _gap(statement)
            )
        return _gap(statement)

    def _gathered(self, context: RunReader, coefficients: list[Laurent]) -> list[Laurent]:
        """Return the coefficients of like terms as one, if that is plainly nonnegative too."""
        total = context.letters.lowest(Laurent(term for one in coefficients for term in one))
        if len(coefficients) == 1 or not total:
            return [total] if total else []
        for unknown in context.letters.factored(total)[1].keys() & context.letters.sums.keys():
            factor = context.letters.sums[unknown]
            is_linear = self._is_about_ranges(context, factor) and len(factor) == 2 and () in factor.terms
            if not is_linear and len({weight > 0 for _, weight in factor}) > 1:
                return coefficients
        return [total]


def _is_label(words: str) -> bool:
    return words in _CITATIONS or words.startswith("(")


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
