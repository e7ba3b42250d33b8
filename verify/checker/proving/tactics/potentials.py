"""Quadratic potentials in the state, whose weights are further unknowns of the linear program."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations_with_replacement, product

from flint import fmpq

from symbolic.algebra.normal_form.scalars import Laurent, PowerProduct
from symbolic.model import Momentum, layers
from verify.checker.language.terms import RunArguments, Term, number, replaced, subterms
from verify.checker.proving.kernel import syntax as s

from .certificates import weights_for
from .chase import Depth
from .scope import Scope
from .spelling import moment_of, signed_sum

MOST_WEIGHTS = 150
_DEPTHS = ((), (Depth(1, 0, False, 1500),), (Depth(1, 1, False, 3000), Depth(2, 0, False, 4000)))


def potential(scope: Scope, gap: Term, rate: Term, first: int) -> Term | None:
    """Return P for which P >= 0, gap >= P at the first step, and gap - P shrinks by no more than the rate."""
    time = scope.context.time
    runs = [term for term in subterms([gap]) if term.op == "run" and _is_followed(scope, gap, term)]
    if time is None or len(runs) > 1:
        return None
    basis = list(_quadratic(scope, gap, runs[0], time) if runs else _geometric(scope, gap, time))
    if not basis or len(basis) > MOST_WEIGHTS:
        return None

    def values(at: Term) -> list[Laurent]:
        terms = [gap, *(s.negative(s.times(scope.spell.number(weight), form)) for form, weight in basis)]
        return [scope.number(replaced(term, {time: at})) for term in terms]

    now, factor = values(time), scope.number(rate)
    step = [
        scope.letters.lowest(later - factor * value)
        for later, value in zip(values(s.shifted(time, 1)), now, strict=True)
    ]
    obligations = [step, values(number(first)), [Laurent(), *(-value for value in now[1:])]]
    for depth in _DEPTHS[scope.effort.level]:
        if (weights := weights_for(scope, obligations, depth)) is not None:
            total = dict.fromkeys((form for form, _ in basis), Laurent())
            for (form, weight), share in zip(basis, weights, strict=True):
                total[form] += weight * fmpq(share.numerator, share.denominator)
            parts = [
                (scope.spell.signed(weight), form) for form, weight in total.items() if scope.letters.lowest(weight)
            ]
            return (
                signed_sum([(minus, s.times(weight, form)) for (minus, weight), form in parts]) if parts else number(0)
            )
    return None


def _quadratic(scope: Scope, gap: Term, run: Term, time: Term) -> list[tuple[Term, Laurent]]:
    """Return the forms in a run's state, each with the scales that it may have in a potential."""
    scales = list(dict.fromkeys(_scales(scope, scope.number(gap), run)))
    alpha = scope.number(_step_size(run, time))
    basis = (
        (form, scope.letters.lowest(scale * power))
        for form, order in _forms(scope, run, time, max([1, *(order for _, order in scales)]))
        for scale, own in scales
        if (power := _power(scope, alpha, order - own)) is not None
    )
    return list(dict.fromkeys(basis))


def _geometric(scope: Scope, gap: Term, time: Term) -> Iterator[tuple[Term, Laurent]]:
    """Yield the terms by which a sum of numbers grows, of which its tail may be a multiple."""
    change = scope.number(replaced(gap, {time: s.shifted(time, 1)})) - scope.number(gap)
    for monomial, _ in change:
        if moving := tuple(pair for pair in monomial if scope.moves(pair[0])):
            yield (
                scope.spell.monomial(moving),
                Laurent([(tuple(one for one in monomial if one not in moving), fmpq(1))]),
            )


def _is_followed(scope: Scope, gap: Term, run: Term) -> bool:
    """Return whether the gap speaks of the steps of a run, and not of its target alone."""
    return any(
        term.args[:1] == (run,) and len(term.args) > 1 and term.args[1].value is None for term in subterms([gap])
    )


def _step_size(run: Term, time: Term) -> Term:
    alpha = RunArguments.of(run).alpha
    return replaced(alpha.args[1], {alpha.args[0]: time}) if alpha.op == "schedule" else alpha


def _power(scope: Scope, alpha: Laurent, exponent: int) -> Laurent | None:
    return alpha**exponent if exponent >= 0 else scope.context.reciprocal(alpha) ** -exponent if alpha else None


def _forms(scope: Scope, run: Term, time: Term, degree: int) -> Iterator[tuple[Term, int]]:
    """Yield E[u^T G^j v] for the parts of the state, each with the power of the step size that suits it."""
    given = RunArguments.of(run)
    rule = scope.context.rule(given.scheme)
    has_velocity = any(type(layer) is Momentum for layer in layers(rule.scheme)) or any(
        part.is_ZeroMatrix for part in rule.step.initial
    )
    for i, j in combinations_with_replacement(range(len(rule.step.state)), 2):
        moment = moment_of(s.random_vector(i, run, time), s.random_vector(j, run, time))
        order = has_velocity * ((i > 0) + (j > 0))
        for power in range(degree + 1):
            yield s.scalar("trace", s.product(*[s.transposed(given.X), given.X] * power, moment)), order + power


def _scales(scope: Scope, gap: Laurent, run: Term) -> Iterator[tuple[Laurent, int]]:
    """Yield the coefficients of the gap's own quadratic terms, with any power of each probability and of the step."""
    X, time = RunArguments.of(run).X, scope.context.time
    domains = scope.context.domains
    seen = {
        *scope.unknowns(gap),
        *(
            u
            for term in subterms([run])
            if term.op == "variable" and not term.shape
            for u in scope.number(term).unknowns
        ),
    }
    chances = [
        u
        for u in sorted(seen)
        if (term := scope.meaning(u))
        and term.op == "variable"
        and term.name in domains
        and domains[term.name].kind == "probability"
    ]
    degrees = [range(2 + max(dict(monomial).get(u, 0) for monomial, _ in gap)) for u in chances]
    for monomial, _ in gap:
        forms = [
            u
            for u, _ in monomial
            if any(
                (s.axes(term)[1] is not X.shape[1] and term is not X) or term.op == "sum" for term in scope.terms_of(u)
            )
            and scope.network(u)
        ]
        if len(forms) == 1 and not any(term.op == "named" and term.data == "r" for term in scope.terms_of(forms[0])):
            kept: PowerProduct = tuple(
                (u, e)
                for u, e in monomial
                if u not in (*forms, *chances) and (scope.meaning(u) is time or not scope.moves(u))
            )
            order = sum(term is X for term in scope.terms_of(forms[0])) // 2
            for exponents in product(*degrees):
                scale = Laurent([(kept, fmpq(1))])
                for unknown, exponent in zip(chances, exponents, strict=True):
                    scale *= Laurent.unknown(unknown, exponent)
                yield scale, order
