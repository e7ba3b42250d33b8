"""The moments of a run in normal form, derived from its update rule and the laws of its masks."""

from __future__ import annotations

from dataclasses import dataclass, replace

import sympy as sp

from symbolic.algebra.averaging import OnePlace
from symbolic.algebra.normal_form.forms import Summand
from symbolic.algebra.normal_form.networks import COLUMN, ROW, Atom
from symbolic.algebra.normal_form.rewriting import Replacement
from symbolic.algebra.normal_form.scalars import Laurent, LaurentForm
from symbolic.algebra.normal_form.vectors import jacobian
from symbolic.derivations.any_size import WatchedSymbol, has_formulas, step_at_any_size
from symbolic.model import (
    Averaged,
    FixedBatch,
    GradientDescent,
    InputError,
    Law,
    Momentum,
    Multinomial,
    OnePass,
    Scheme,
    SingleColumn,
    SingleRow,
    Subset,
    TracedStep,
    WeightDecay,
    changes_with_k,
    innermost,
    is_built_in,
    layers,
    rounded_floats,
    with_fields,
    with_settings,
)
from verify.checker.language.domains import whole_sum
from verify.checker.language.templates import SchemeTemplate
from verify.checker.language.terms import MOMENTS, ONE, ZERO, RunArguments, Term, replaced

from . import syntax as s
from .letters import SCALAR, ShapedForm
from .proofs import ProofError
from .reading import TermReader
from .translation import translated

MAX_STEPS_AHEAD = 3
_N, _D = (WatchedSymbol(name, integer=True, positive=True) for name in "nd")
_DESCENT = Term("scheme", data=SchemeTemplate(GradientDescent(), ()))


@dataclass(frozen=True)
class UpdateRule:
    """The traced step of a scheme for every size, without its average."""

    scheme: Scheme
    step: TracedStep
    symbols: tuple[sp.Basic, ...]
    is_averaged: bool

    @classmethod
    def of(cls, template: SchemeTemplate) -> UpdateRule | str:
        """Return the rule, or why it has no formula."""
        watched = {old: WatchedSymbol(old.name, **old.assumptions0) for old in template.symbols if not old.is_Matrix}
        scheme = with_settings(template.scheme, lambda one: one.xreplace(watched) if isinstance(one, sp.Basic) else one)
        is_averaged = type(scheme) is Averaged and scheme.start == 0
        scheme = scheme.scheme if isinstance(scheme, Averaged) and is_averaged else scheme
        if changes_with_k(scheme) or scheme.steady is not scheme:
            return "The prover needs steps that are independent and alike, or an average from step 0."
        try:
            step = step_at_any_size(scheme, _N, _D)
            if rounded_floats(scheme, _N, _D):
                return "The scheme holds a float that Python has rounded."
        except InputError as error:
            return str(error)
        if not has_formulas(step) or any(part.shape != (_D, 1) for part in step.state):
            return "The scheme has a mask or a part of its state without a formula for every size."
        if is_averaged and step.initial[0] != step.beta0:
            return "The prover needs the iterates under an average to start at beta_0."
        return cls(scheme, step, tuple(watched.get(old, old) for old in template.symbols), is_averaged)


def at_step(setting: Term, step: Term) -> Term:
    """Return the scheme or the step size that leads on from a step."""
    if setting.op == "steps":
        raise ProofError("A schedule that branches on k has no formula.")
    return replaced(setting.args[1], {setting.args[0]: step}) if setting.op == "schedule" else setting


class RunReader(TermReader):
    """Reads moments too. At one step they are letters, and the update rule leads from these to the next steps."""

    def rule(self, scheme: Term) -> UpdateRule:
        """Return the update rule of a scheme, or of any step of a schedule."""
        template = SchemeTemplate.of(at_step(scheme, ZERO))
        rule = self.letters.remembered(template, lambda: UpdateRule.of(template))
        if isinstance(rule, str) or (scheme.op == "schedule" and rule.is_averaged):
            raise ProofError(rule if isinstance(rule, str) else "A schedule of averages has no formula.")
        return rule

    def _meanings(self, X: Term, scheme: Term) -> dict[sp.Basic, Term]:
        rule, settings = self.rule(scheme), at_step(scheme, ZERO).args
        return {_N: X.shape[0], _D: X.shape[1], rule.step.X: X, **dict(zip(rule.symbols, settings, strict=True))}

    def ranges(self, X: Term, scheme: Term) -> list[Term]:
        """Return what the settings of a scheme must meet for it to have moments; of a schedule, at step 0."""
        rule, meanings, found = self.rule(scheme), self._meanings(X, scheme), []
        for law in rule.step.masks.values():
            if hasattr(law, "p"):
                p = translated(law.p, meanings)
                found += [s.nonnegative(p, strict=True), s.at_most(p, ONE)]
            if isinstance(law, Subset | Multinomial):
                found.append(s.nonnegative(translated(law.count, meanings)))
            if isinstance(law, Subset):
                found.append(s.at_most(translated(law.count, meanings), translated(law.size, meanings)))
        for layer in layers(rule.scheme):
            if type(layer) is Momentum:
                momentum = translated(layer.momentum, meanings)
                found += [s.nonnegative(momentum), s.at_most(momentum, ONE, strict=True)]
            elif type(layer) is FixedBatch or type(layer) is OnePass:
                found.append(s.at_most(ONE, translated(layer.size, meanings)))
            elif type(layer) is WeightDecay:
                found.append(s.nonnegative(translated(layer.decay, meanings)))
        sampling = innermost(rule.scheme)
        if isinstance(sampling, SingleRow | SingleColumn) and sampling.probabilities == "norm":
            found.append(s.nonnegative(s.scalar("trace", s.product(s.transposed(X), X)), strict=True))
        return found

    def steady(self, run: Term) -> RunArguments:
        """Return the run whose mean step defines the target."""
        given = RunArguments.of(run)
        scheme, alpha = given.scheme if given.scheme.op == "scheme" else _DESCENT, given.alpha
        alpha = ONE if alpha.op in ("schedule", "steps") else alpha
        self._demand_all([s.nonnegative(alpha, strict=True)])
        self._demand_settings(given.X, scheme)
        rows, columns = self.read(given.X).shape
        vectors = (given.beta0, columns), (self._mean_response(given), rows)
        if any(self.read(vector).shape != (size, 1) for vector, size in vectors) or (given.sigma or ONE).shape:
            raise ProofError("The data of a run do not fit its design.")
        return replace(given, scheme=scheme, alpha=alpha)

    def _demand_settings(self, X: Term, scheme: Term) -> None:
        self._demand_all(self.ranges(X, scheme))
        for law in self.rule(scheme).step.masks.values():
            if isinstance(law, Subset | Multinomial) and not self.is_whole(
                translated(law.count, self._meanings(X, scheme))
            ):
                raise ProofError("The size of a batch is a whole number.")

    def _demand_all(self, comparisons: list[Term]) -> None:
        for comparison in comparisons:
            if comparison not in self.known:
                gap = self.gap(comparison)
                self.demand(gap.value.number, strict=gap.sign == ">")

    def other(self, term: Term) -> ShapedForm:
        match term.op:
            case "random" if (
                term.data in ("one", "noise", "start") and not term.args and term.shape[1:] == (s.SAMPLES,)
            ):
                return self.letter((term.data, term.shape), term)
            case "random" | "gram" | "drift" | "transfer":
                return self._of_run(term)
            case op if op in MOMENTS and not term.free:
                try:
                    self.rule(RunArguments.of(term.args[0]).scheme)
                except ProofError:
                    return super().other(term)
                return self._moment(term) or super().other(term)
        return super().other(term)

    def _of_run(self, term: Term) -> ShapedForm:
        if term.op == "gram":
            if any(one.op != "random" for one in term.args):
                raise ProofError("A moment is taken of random vectors.")
            # A later mask is independent of the letter that it follows, but not of the letter of a later step.
            if len({(one.args[0], self._split(*one.args)[0]) for one in term.args if len(one.args) > 1}) > 1:
                raise ProofError("A moment joins the errors of one run at nearby steps.")
            return self._gram(*map(self._random, term.args))
        if term.op == "drift":
            return self._rest(term.args[0], self.read(term.args[1]))[1]
        if term.op == "transfer":
            return self._transfer(term.args[0], self.read(term.args[1]), bool(term.data))
        start, ahead = self._split(*term.args) if len(term.args) > 1 else (ZERO, 0)
        if start is s.INFINITY and Term("stable", term.args[:1]) not in self.known:
            raise ProofError("It is not known that the limit exists.")
        if ahead and self.rule(RunArguments.of(term.args[0]).scheme).step.masks:
            raise ProofError("Only the moments of a later step have a formula.")
        return self._random(term)

    def _gram(self, left: ShapedForm, right: ShapedForm) -> ShapedForm:
        return self.averaged(
            left @ right.T, {atom for atom in self.letters.passing if _is_step_mask(self.letters.terms[atom])}
        )

    def _moment(self, term: Term) -> ShapedForm | None:
        run, *rest = term.args
        given, one = RunArguments.of(run), self.read(s.CONSTANT)
        is_plain = not self.rule(given.scheme).is_averaged and "schedule" not in (given.scheme.op, given.alpha.op)
        if term.op in ("limit", "fixed_point") and is_plain:
            if term.op == "limit" and Term("stable", (run,)) not in self.known:
                raise ProofError("It is not known that the limit exists.")
            return self.read(s.gram(*[s.random_vector(0, run, s.INFINITY)] * 2))
        if term.op == "operator" and is_plain and self.kind(self.read(rest[0])):
            return self.read(s.transfer(run, rest[0])) if len(self.rule(given.scheme).step.state) == 1 else None
        if term.op in ("limit", "fixed_point", "operator", "scaled_limit"):
            return None
        target = self._target(run)
        error = self._random(s.random_vector(0, run, rest[0])) if rest else target - target
        match term.op:
            case "target" | "mean":
                return self._gram(error if rest else target, one)
            case "second_moment":
                return self._gram(error, error)
            case "cross_moment":
                return self._gram(error, self._response(given) - self.read(given.X) @ target)
            case "expected_norm":
                return self.letter((term.op, run), term, self.read(rest[0]), shape=SCALAR)
        mean = self._gram(error + target, one)
        return self._gram(error + target, error + target) - mean @ mean.T

    def _response(self, given: RunArguments) -> ShapedForm:
        constant = self.read(given.response) @ self.read(s.CONSTANT)
        if given.sigma is None:
            return constant
        return self.read(given.X) @ constant + self.read(given.sigma) * self.read(s.random_vector("noise", given.term))

    def _target(self, run: Term) -> ShapedForm:
        given = self.steady(run)
        # The equation for the target of a built-in scheme always has a solution.
        if not is_built_in(self.rule(given.scheme).scheme) and Term("stable", (run,)) not in self.known:
            self.demand_value(run)
        size = self.read(given.beta0).shape[0]
        # An average has the target of its iterates.
        rule = self.rule(given.scheme)
        key = ("target", rule.step.key, rule.symbols, replace(given, scheme=Term("steps", given.scheme.args)))
        if given.sigma is None and given.start_covariance is None:
            fixed = self.letter(key, Term("target", (run,), given.beta0.shape), shape=(size, sp.S.One))
            return fixed @ self.read(s.CONSTANT)
        return self.letter(key, s.random_vector("target", run), shape=(size, self.size(s.SAMPLES)))

    def _random(self, term: Term) -> ShapedForm:
        """Return a random vector, with the masks of the steps since its letter still in it."""
        if term.shape[1:] != (s.SAMPLES,) or (not term.args) != (term.data in ("one", "noise", "start")):
            raise ProofError("There is no such random vector.")
        if len(term.args) < 2:
            return self._target(term.args[0]) if term.args else self.read(term)
        if ("random", term) not in self.cache:
            self.cache["random", term] = self.normal(self._error(term, *term.args))
        return self.cache["random", term]

    def _split(self, run: Term, step: Term) -> tuple[Term, int]:
        return self.split_step(step, 0 if self.rule(RunArguments.of(run).scheme).is_averaged else MAX_STEPS_AHEAD)

    def _error(self, term: Term, run: Term, step: Term) -> ShapedForm:
        given, target = RunArguments.of(run), self._target(run)
        rule = self.rule(given.scheme)
        start, ahead = self._split(run, step)
        if term.data not in range(1 if rule.is_averaged else len(rule.step.state)) or not isinstance(term.data, int):
            raise ProofError("The state has no such part.")
        if start is s.INFINITY and Term("stable", (run,)) not in self.known:
            # A fixed point that is no limit need not be semidefinite, so its factor is never read alone.
            self.demand_value(Term("fixed_point", (run,), (given.X.shape[1],) * 2))
        if not ahead and start is not ZERO:
            return self.letter(
                ("error", run, term.data, start), s.random_vector(term.data, run, start), shape=target.shape
            )
        parts = range(len(rule.step.state))
        origins = (
            self._rest(run, target)[0] if given.scheme.op == "scheme" else [target, *[target - target] * parts[-1]]
        )
        if not ahead:
            beta0 = self.read(given.beta0) @ self.read(s.CONSTANT)
            if (covariance := given.start_covariance) is not None:
                if covariance.op != "@" or covariance.args[1] is not s.transposed(covariance.args[0]):
                    raise ProofError("The covariance of the start is needed as L L^T.")
                beta0 += self.read(covariance.args[0]) @ self.read(s.random_vector("start", run))
            return self._applied(rule.step.initial[term.data], given, ZERO, [beta0], mean=False) - origins[term.data]
        before = whole_sum((1, step), (-1, ONE))
        state = [self._random(s.random_vector(part, run, before)) + origins[part] for part in parts]
        return self._applied(rule.step.updated[term.data], given, before, state, mean=False) - origins[term.data]

    def _formula(
        self, formula: sp.MatrixExpr, given: RunArguments, step: Term
    ) -> tuple[ShapedForm, list[Atom], set[Atom]]:
        """Return a formula of the rule at a step, with the atoms for the state and for y, and the masks."""
        scheme = at_step(given.scheme, step)
        traced, meanings = self.rule(scheme).step, self._meanings(given.X, scheme)
        self._demand_settings(given.X, scheme)
        meanings[traced.alpha], columns, masks = at_step(given.alpha, step), [], set()
        for place, symbol in enumerate((*traced.state, traced.y, *traced.masks)):
            shape = tuple(whole_sum((1, translated(size, meanings))) for size in symbol.shape)
            letter = meanings[symbol] = Term("mask", (given.term, step), shape, (place, symbol in traced.masks))
            law = self._law(traced.masks[symbol], letter, meanings) if symbol in traced.masks else None
            if type(law) is Subset and law.count == law.size:
                # A full batch is the identity, also where n = 1 leaves the moments of pairs without a formula.
                meanings[symbol] = s.identity(shape[0])
                continue
            value = self.cache[letter] = self.letters.letter(
                (letter, repr(law)), letter, self.shape(letter), law=law, passing=True
            )
            [atom] = {atom for network, _ in value.form for atom, _ in network if atom in self.letters.passing}
            if law:
                masks.add(atom)
            else:
                columns.append(atom)
        meanings[traced.beta0] = meanings[traced.state[0]]
        return self.read(translated(formula, meanings)), columns, masks

    def _law(self, law: Law, mask: Term, meanings: dict[sp.Basic, Term]) -> Law:
        """Return a law with its settings in the symbols of the unknowns."""
        if isinstance(law, OnePlace):
            X = meanings[self.rule(at_step(RunArguments.of(mask.args[0]).scheme, ZERO)).step.X]
            rows = law.size == _N
            norms = s.applied("diag", s.product(*(X, s.transposed(X))[:: 1 if rows else -1]))
            weights = norms if any(network for network, _ in law.probabilities) else s.identity(mask.shape[0])
            shares = self.read(s.divided(weights, s.scalar("trace", weights))).form.renamed({COLUMN: ROW})
            return OnePlace(self.size(mask.shape[0]), tuple((network, weight.as_sympy()) for network, weight in shares))
        return with_fields(
            law, **{name: self.number(translated(value, meanings)).as_sympy() for name, value in vars(law).items()}
        )

    def _applied(
        self, formula: sp.MatrixExpr, given: RunArguments, step: Term, state: list[ShapedForm], mean: bool
    ) -> ShapedForm:
        """Return a formula that is affine in the state, at vectors or at random vectors."""
        value, (*parts, y), masks = self._formula(formula, given, step)
        value = self.averaged(value, masks) if mean else value
        is_random = state[0].shape[1] != 1
        noisy = is_random and given.sigma is not None
        # A threshold is that of y = 0, so y must not multiply the state even where it is given.
        if any(sum(atom in (*parts, y) for atom, _ in network) > 1 for network, _ in value.form):
            raise ProofError("The step is not affine in the state and the response.")
        columns = dict(zip(parts, state, strict=False)) | ({y: self._response(given)} if noisy else {})
        value = (
            ShapedForm(_substituted(value.form, y, self.read(self._mean_response(given))), value.shape)
            if not noisy
            else value
        )
        terms: list[Summand] = []
        for network, weight in value.form:
            found = [atom for atom, _ in network if atom in columns]
            term = LaurentForm([(network, weight)])
            if found:
                terms += _substituted(term, found[0], columns[found[0]])
            else:
                terms += term * self.read(s.CONSTANT).form if is_random else term
        return self.normal(ShapedForm(LaurentForm(terms), (value.shape[0], state[0].shape[1])))

    def _mean_response(self, given: RunArguments) -> Term:
        return given.response if given.sigma is None else s.product(given.X, given.response)

    def _rest(self, run: Term, point: ShapedForm) -> tuple[list[ShapedForm], ShapedForm]:
        """Return the state with beta at a point and its other parts at rest in the mean, and beta's mean change."""
        given = self.steady(run)
        if point.shape[0] != self.read(given.X).shape[1] or point.shape[1] not in (1, self.size(s.SAMPLES)):
            raise ProofError("A step starts from a vector or a random vector with an entry for each column.")
        first, *others = self.rule(given.scheme).step.updated
        state = [point, *[point - point] * len(others)]
        for place, formula in enumerate(others, 1):
            value, parts, masks = self._formula(formula, given, ZERO)
            mean = self.averaged(value, masks)
            own = ShapedForm(jacobian(mean.form, parts[place].matrix), (point.shape[0],) * 2)
            if any(atom in parts[place + 1 : -1] for network, _ in mean.form for atom, _ in network):
                raise ProofError("A part of the state depends on a later one.")
            kept = next(iter(self.normal(own).form.terms.values()), Laurent())
            if not self.is_zero(own - ShapedForm(LaurentForm.identity(own.size), own.shape).scaled(kept)):
                raise ProofError("A part of the state does not keep a multiple of itself.")
            state[place] = self._applied(formula, given, ZERO, state, mean=True).scaled(self.reciprocal(-kept + 1))
        return state, self._applied(first, given, ZERO, state, mean=True) - point

    def _transfer(self, run: Term, matrix: ShapedForm, adjoint: bool) -> ShapedForm:
        given = RunArguments.of(run)
        rule = self.rule(given.scheme)
        if len(rule.step.state) > 1 or rule.is_averaged or "schedule" in (given.scheme.op, given.alpha.op):
            raise ProofError("The map on second moments is read for a constant step on beta alone.")
        value, (beta, y), masks = self._formula(rule.step.updated[0], given, ZERO)
        factor = ShapedForm(jacobian(value.form, beta.matrix), (value.shape[0],) * 2)
        if any(atom in (beta, y) for network, _ in factor.form for atom, _ in network):
            raise ProofError("The step does not multiply the error by a matrix of X and the masks alone.")
        return self.averaged(factor.T @ matrix @ factor if adjoint else factor @ matrix @ factor.T, masks)


def _is_step_mask(term: Term) -> bool:
    return isinstance(term.data, tuple) and bool(term.data[1])


def _substituted(form: LaurentForm, column: Atom, value: ShapedForm) -> LaurentForm:
    """Return a form with a value for every copy of a column. A random vector brings the axis of its samples along."""
    pattern = ((column, (ROW,) if column.sizes else ()),)
    replacement = Replacement(pattern, value.form, value.shape)
    while any(atom == column for network, _ in form for atom, _ in network):
        spread = ((next(replacement.applied(network), [(network, 1)]), weight) for network, weight in form)
        form = LaurentForm((new, weight * part) for terms, weight in spread for new, part in terms)
    return form
