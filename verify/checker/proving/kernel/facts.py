"""The facts that the kernel takes for granted. docs/proofs.md lists them, and the audit attacks each with the search.

Each is a function from terms to its premises and its conclusion. In `kinds`, n is a number, m any array, s a square
matrix or a number, and * something else. For matrices <= is the semidefinite order of their symmetric parts.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import sympy as sp

from symbolic.model import Averaged, is_built_in, unaveraged
from verify.checker.language.templates import SchemeTemplate
from verify.checker.language.terms import ONE, ZERO, Operation, RunArguments, Term, replaced, subterms

from . import syntax as s
from .proofs import ProofError
from .reading import embeddings
from .syntax import add, at_most, equal, like_identity, nonnegative, product, scalar, subtract, symmetric, times
from .syntax import transposed as T

Inference = tuple[list[Term], Term]
"""Premises and a conclusion."""
ANY = " any"
"""The name of a variable for whose every value a premise must hold."""


@dataclass(frozen=True)
class Schema:
    """A fact for all terms of the right kinds."""

    kinds: str
    infer: Callable[..., Inference]


FACTS: dict[str, Schema] = {}


def fact(kinds: str) -> Callable[[Callable[..., Inference]], Callable[..., Inference]]:
    def listed(infer: Callable[..., Inference]) -> Callable[..., Inference]:
        FACTS[infer.__name__] = Schema(kinds, infer)
        return infer

    return listed


def _need(condition: object) -> None:
    if not condition:
        raise ProofError("A fact is applied to a term of another form than it speaks of.")


norm, trace = partial(scalar, "norm"), partial(scalar, "trace")


def _all(*parts: Term) -> Term:
    return Term("and", parts)


# Logic and order


@fact("*")
def restated(anything: Term) -> Inference:
    return [anything], anything


@fact("*")
def contradiction(anything: Term) -> Inference:
    return [nonnegative(ZERO, strict=True)], anything


@fact("*")
def excluded_middle(comparison: Term) -> Inference:
    _need(all(part.op not in ("has_value", "regular", "stable") for part in subterms([comparison])))
    return [], s.either(s.opened(comparison), s.opened(comparison, negated=True))


@fact("**")
def alternative(alternatives: Term, one: Term) -> Inference:
    _need(alternatives.op == "or" and one in alternatives.args)
    return [one], alternatives


@fact("nn")
def trichotomy(a: Term, b: Term) -> Inference:
    return [Term("!=", (a, b))], s.either(at_most(a, b, strict=True), at_most(b, a, strict=True))


@fact("n")
def invertible(a: Term) -> Inference:
    """1/a can be read only where each factor of a is known not to be zero."""
    return [equal(times(a, s.divided(ONE, a)), ONE)], Term("!=", (a, ZERO))


@fact("n")
def not_zero(a: Term) -> Inference:
    return [nonnegative(a), Term("!=", (a, ZERO))], nonnegative(a, strict=True)


@fact("nn")
def antisymmetry(a: Term, b: Term) -> Inference:
    return [at_most(a, b), at_most(b, a)], equal(a, b)


@fact("nn")
def next_integer(a: Term, b: Term) -> Inference:
    whole = [equal(scalar("floor", one), one) for one in (a, b)]
    return [at_most(a, b, strict=True), *whole], at_most(add(a, ONE), b)


@fact("*mm")
def both_sides(equation: Term, left: Term, right: Term) -> Inference:
    _need(equation.op == "==")
    return [equation], equal(*(product(left, side, right) for side in equation.args))


@fact("*")
def equal_traces(equation: Term) -> Inference:
    _need(equation.op == "==")
    return [equation], equal(*map(trace, equation.args))


@fact("m")
def definition(letter: Term) -> Inference:
    _need(letter.op == "named")
    return [], equal(letter, letter.args[0])


# Numbers


@fact("nn")
def square_root_order(a: Term, b: Term) -> Inference:
    return [at_most(s.power(a, 2), s.power(b, 2)), nonnegative(b)], at_most(a, b)


@fact("n")
def extreme(term: Term) -> Inference:
    _need(term.op in ("min", "max", "abs"))
    parts = (*term.args, s.negative(term.args[0])) if term.op == "abs" else term.args
    bounds = (at_most(term, part) if term.op == "min" else at_most(part, term) for part in parts)
    return [], _all(*bounds, s.either(*(equal(term, part) for part in parts)))


@fact("n")
def rounding(term: Term) -> Inference:
    _need(term.op in ("floor", "ceil"))
    low, high = (term, term.args[0]) if term.op == "floor" else (term.args[0], term)
    return [], _all(at_most(low, high), at_most(high, add(low, ONE), strict=True))


@fact("nnn")
def power_order(a: Term, b: Term, k: Term) -> Inference:
    powers = s.power(a, k), s.power(b, k)
    return [nonnegative(a), at_most(a, b), nonnegative(k)], _all(nonnegative(powers[0]), at_most(*powers))


@fact("nn")
def positive_power(a: Term, k: Term) -> Inference:
    return [nonnegative(a, strict=True)], nonnegative(s.power(a, k), strict=True)


@fact("s")
def square_root(M: Term) -> Inference:
    root = s.applied("sqrt", M)
    premises = [symmetric(M), Term("has_value", (root,))]
    return premises, _all(nonnegative(root), equal(product(root, root), M), nonnegative(M))


@fact("s")
def exponential(M: Term) -> Inference:
    value = s.applied("exp", M)
    return [symmetric(M)], _all(nonnegative(value, strict=True), at_most(add(like_identity(M), M), value))


@fact("s")
def logarithm(M: Term) -> Inference:
    value, one = s.applied("log", M), like_identity(M)
    bounds = at_most(value, subtract(M, one)), equal(s.applied("exp", value), M)
    return [symmetric(M)], _all(*bounds, at_most(subtract(one, s.applied("inverse", M)), value))


# The semidefinite order


@fact("m")
def square(B: Term) -> Inference:
    return [], nonnegative(product(T(B), B))


@fact("sm")
def congruence(F: Term, B: Term) -> Inference:
    return [nonnegative(F)], nonnegative(product(T(B), F, B))


@fact("s")
def diagonal(F: Term) -> Inference:
    return [nonnegative(F)], nonnegative(s.applied("diag", s.matrix(F)))


@fact("ss")
def trace_of_product(F: Term, H: Term) -> Inference:
    return [nonnegative(F), nonnegative(H), symmetric(H)], nonnegative(trace(product(F, H)))


@fact("ss")
def commuting_product(F: Term, H: Term) -> Inference:
    premises = [nonnegative(F), nonnegative(H), symmetric(F), symmetric(H), equal(product(F, H), product(H, F))]
    return premises, nonnegative(product(F, H))


@fact("ss")
def schur_product(F: Term, H: Term) -> Inference:
    return [nonnegative(F), nonnegative(H), symmetric(H)], nonnegative(Term("hadamard", (F, H), F.shape))


@fact("s")
def below_trace(F: Term) -> Inference:
    return [nonnegative(F)], at_most(F, like_identity(F, trace(F)))


@fact("mm")
def cauchy_schwarz(U: Term, W: Term) -> Inference:
    inner, first, second = (trace(product(T(one), other)) for one, other in ((U, W), (U, U), (W, W)))
    return [], at_most(times(inner, inner), times(first, second))


@fact("m")
def vanishing(M: Term) -> Inference:
    return [at_most(trace(product(T(M), M)), ZERO)], equal(M, s.zero(M))


# Spectra


@fact("s")
def spectrum(M: Term) -> Inference:
    least, greatest, size = (like_identity(M, scalar(op, M)) for op in ("min_eigenvalue", "max_eigenvalue", "norm"))
    return [symmetric(M)], _all(at_most(least, M), at_most(M, greatest), at_most(M, size), at_most(s.negative(M), size))


def _eigenvalue(value: Term) -> tuple[Term, Operation]:
    _need(value.op in ("min_eigenvalue", "max_eigenvalue"))
    return value.args[0], value.op


@fact("n")
def eigenvector(value: Term) -> Inference:
    M, which = _eigenvalue(value)
    v = s.eigenvector(M, which)
    return [symmetric(M)], _all(equal(product(T(v), v), ONE), equal(product(M, v), times(value, v)))


@fact("nnn")
def at_eigenvalue(value: Term, a: Term, b: Term) -> Inference:
    M, _ = _eigenvalue(value)
    return [nonnegative(add(like_identity(M, a), times(b, M))), symmetric(M)], nonnegative(add(a, times(b, value)))


@fact("s")
def definite(M: Term) -> Inference:
    return [nonnegative(scalar("min_eigenvalue", M), strict=True), symmetric(M)], nonnegative(M, strict=True)


@fact("s")
def norm_attained(M: Term) -> Inference:
    ends = scalar("max_eigenvalue", M), s.negative(scalar("min_eigenvalue", M))
    return [symmetric(M)], s.either(*(equal(norm(M), end) for end in ends))


@fact("s")
def semidefinite_norm(F: Term) -> Inference:
    return [nonnegative(F), symmetric(F)], equal(norm(F), scalar("max_eigenvalue", F))


@fact("m")
def listed_eigenvalues(values: Term) -> Inference:
    _need(values.op == "eigenvalues")
    (M,), listing = values.args, Term("diag", (values,), values.shape * 2)
    same = (equal(scalar(op, listing), scalar(op, M)) for op in ("min_eigenvalue", "max_eigenvalue", "trace"))
    return [symmetric(M)], _all(*same, equal(product(T(values), values), trace(product(M, M))))


# Norms


@fact("m")
def norm_of_gram(M: Term) -> Inference:
    size = norm(product(T(M), M))
    above = at_most(product(M, T(M)), times(size, s.identity(s.axes(M)[0])))
    return [], _all(
        nonnegative(norm(M)), equal(times(norm(M), norm(M)), size), equal(norm(product(M, T(M))), size), above
    )


@fact("s")
def trace_below_norm(M: Term) -> Inference:
    return [], at_most(trace(M), times(s.axes(M)[0], norm(M)))


@fact("s")
def radius_below_norm(M: Term) -> Inference:
    return [], at_most(scalar("spectral_radius", M), norm(M))


@fact("m")
def triangle(term: Term) -> Inference:
    """The triangle inequality and submultiplicativity, all through a term."""
    premises: list[Term] = []

    def bound(part: Term) -> Term:
        match part.op, part.args:
            case (("+" | "-"), (left, right)):
                return add(bound(left), bound(right))
            case "@", (left, right):
                return times(bound(left), bound(right))
            case "*", (multiple, inner) if not multiple.shape:
                premises.append(nonnegative(multiple))
                return times(multiple, bound(inner))
            case (("neg" | "T" | "column" | "diag"), (inner,)):
                return bound(inner)
        return norm(part.args[0] if part.op == "group" else part)

    conclusion = at_most(norm(term), bound(term))
    return premises, conclusion


@fact("*s")
def positive_map(image: Term, M: Term) -> Inference:
    """`image` is S(A) for the variable A named ANY, and S is built from completely positive maps."""
    hole, premises = Term("variable", shape=M.shape, data=ANY), []

    def check(part: Term) -> None:
        match part.op, part.args:
            case "+", (left, right):
                check(left)
                check(right)
            case "*", (multiple, inner) if not multiple.shape and not s.mentions(multiple, hole):
                premises.append(nonnegative(multiple))
                check(inner)
            case "@", (first, B) if first.op == "@" and first.args[0] is T(B) and not s.mentions(B, hole):
                check(first.args[1])
            case "diag", (inner,) if len(inner.shape) == 2:
                check(inner)
            case "transfer", (run, inner) if not s.mentions(run, hole):
                check(inner)
            case _:
                _need(part is hole)

    check(image)
    at_identity = norm(replaced(image, {hole: like_identity(M)}))
    return premises, at_most(norm(replaced(image, {hole: M})), times(at_identity, norm(M)))


# Inverses and blocks


@fact("s")
def inverse(M: Term) -> Inference:
    inverted, one = s.applied("inverse", M), like_identity(M)
    return [], _all(equal(product(M, inverted), one), equal(product(inverted, M), one))


@fact("m")
def pseudo_inverse(M: Term) -> Inference:
    P = Term("pseudo_inverse", (s.matrix(M),), s.axes(M)[::-1])
    ends = equal(product(T(M), M, P), T(M)), equal(product(P, M, T(M)), T(M))
    return [], _all(
        equal(product(M, P, M), M),
        equal(product(P, M, P), P),
        *ends,
        symmetric(product(M, P)),
        symmetric(product(P, M)),
    )


@fact("m")
def unit_columns(part: Term) -> Inference:
    _need(part.op == "range" and len(part.args) == 3)
    return [], equal(product(T(part), part), s.identity(part.shape[1]))


@fact("m")
def blocks(stack: Term) -> Inference:
    _need(stack.op == "stack")
    parts = embeddings(stack)
    crossings = (product(T(one), other) for at, one in enumerate(parts) for other in parts[at + 1 :])
    return [], _all(*(equal(crossing, s.zero(crossing)) for crossing in crossings))


# Runs


def _moment(op: Operation, run: Term, *step: Term) -> Term:
    columns = RunArguments.of(run).X.shape[1:]
    return Term(op, (run, *step), () if op == "expected_norm" else columns * (2 if op == "second_moment" else 1))


def _is_source(vector: Term) -> bool:
    return vector.op == "random" and vector.data in ("one", "noise", "start")


def _is_settled(vector: Term) -> bool:
    return vector.op == "random" and vector.args[1:] == (s.INFINITY,)


def _any_point(run: Term) -> Term:
    return Term("variable", shape=RunArguments.of(run).beta0.shape, data=ANY)


@fact("**")
def sources(u: Term, v: Term) -> Inference:
    _need(_is_source(u) and _is_source(v) and (u is v or u.data != v.data))
    return [], equal(s.gram(u, v), s.identity(u.shape[0]) if u is v else s.zero(s.gram(u, v)))


@fact("*")
def second_moment(u: Term) -> Inference:
    return [Term("stable", u.args[:1])] if s.mentions(u, s.INFINITY) else [], nonnegative(s.gram(u, u))


@fact("*")
def target(run: Term) -> Inference:
    drifts = (s.drift(run, point) for point in (_moment("target", run), s.random_vector("target", run)))
    return [], _all(*(equal(drift, s.zero(drift)) for drift in drifts))


def _targets_nearest(scheme: Term) -> bool:
    """Return whether the target is the fixed point nearest to beta_0, whatever the rest of the state does."""
    rule, start = unaveraged(SchemeTemplate.of(scheme).scheme), sp.MatrixSymbol("start", sp.Symbol("d"), 1)
    return is_built_in(rule) or rule.initial(start) == (start,)


@fact("**n")
def same_target(run: Term, other: Term, multiple: Term) -> Inference:
    one, two = map(RunArguments.of, (run, other))
    _need(all(getattr(one, name) is getattr(two, name) for name in vars(one) if name not in ("scheme", "alpha")))
    _need(all(given.scheme.op != "scheme" or _targets_nearest(given.scheme) for given in (one, two)))
    # The point is random, so that the steps are compared at every response and not just at its mean.
    point = Term("variable", shape=(*one.beta0.shape, s.SAMPLES), data=ANY)
    premises = [equal(s.drift(run, point), times(multiple, s.drift(other, point))), Term("!=", (multiple, ZERO))]
    return premises, _all(
        equal(*(_moment("target", r) for r in (run, other))),
        equal(*(s.random_vector("target", r) for r in (run, other))),
    )


@fact("*sn")
def regular(run: Term, H: Term, multiple: Term) -> Inference:
    point = _any_point(run)
    slope = equal(subtract(s.drift(run, s.zero(point)), s.drift(run, point)), times(multiple, product(H, point)))
    premises = [
        nonnegative(scalar("min_eigenvalue", H), strict=True),
        Term("!=", (multiple, ZERO)),
        slope,
        symmetric(H),
    ]
    return premises, Term("regular", (run,))


@fact("*s")
def lyapunov(run: Term, P: Term) -> Inference:
    decrease = subtract(P, s.transfer(run, P, adjoint=True))
    premises = [nonnegative(decrease, strict=True), nonnegative(P, strict=True), symmetric(P)]
    return premises, Term("stable", (run,))


@fact("*")
def stable_is_regular(run: Term) -> Inference:
    return [Term("stable", (run,))], Term("regular", (run,))


def threshold_of(run: Term) -> Term:
    """Return the threshold of a run whose scheme and step size are constant, and that takes no average."""
    given = RunArguments.of(run)
    _need(given.scheme.op == "scheme" and given.alpha.op not in ("schedule", "steps"))
    _need(not isinstance(SchemeTemplate.of(given.scheme).scheme, Averaged))
    return Term("threshold", (given.X, given.scheme))


@fact("*")
def below_threshold(run: Term) -> Inference:
    alpha = RunArguments.of(run).alpha
    premises = [
        at_most(alpha, threshold_of(run), strict=True),
        nonnegative(alpha, strict=True),
        Term("regular", (run,)),
    ]
    return premises, Term("stable", (run,))


@fact("*s")
def above_threshold(run: Term, A: Term) -> Inference:
    alpha, B = RunArguments.of(run).alpha, Term("variable", shape=A.shape, data=ANY)
    grows = at_most(trace(product(A, A)), trace(product(A, s.transfer(run, A))))
    self_adjoint = equal(s.transfer(run, B), s.transfer(run, B, adjoint=True))
    premises = [
        grows,
        nonnegative(trace(product(A, A)), strict=True),
        nonnegative(alpha, strict=True),
        Term("regular", (run,)),
    ]
    return [*premises, self_adjoint, symmetric(A)], at_most(threshold_of(run), alpha)


@fact("**")
def settled(u: Term, v: Term) -> Inference:
    _need(_is_settled(u))
    regularity = [Term("regular", u.args[:1])]
    if _is_settled(v):
        later = (Term("random", (one.args[0], s.shifted(s.INFINITY, 1)), one.shape, one.data) for one in (u, v))
        return regularity, equal(s.gram(u, v), s.gram(*later))
    _need(_is_source(v) or v is s.random_vector("target", u.args[0]))
    return regularity, equal(s.gram(u, v), s.zero(s.gram(u, v)))


@fact("s")
def transfer(image: Term) -> Inference:
    _need(image.op == "transfer")
    return [nonnegative(image.args[1])], nonnegative(image)


def iterates_of(run: Term) -> Term:
    """Return the run that an averaged one takes the mean of."""
    given = RunArguments.of(run)
    _need(given.scheme.op == "scheme")
    template = SchemeTemplate.of(given.scheme)
    _need(type(template.scheme) is Averaged and template.scheme.start == 0)
    assert isinstance(template.scheme, Averaged)
    inner = Term("scheme", given.scheme.args, data=SchemeTemplate(template.scheme.scheme, template.symbols))
    return replace(given, scheme=inner).term


@fact("*n")
def average(run: Term, k: Term) -> Inference:
    index, count = Term("bound", data=0, whole=True), s.shifted(k, 1)
    sides = []
    for op in ("second_moment", "mean"):
        each = _moment(op, iterates_of(run), index)
        sides.append((times(count, _moment(op, run, k)), Term("sum", (index, count, each), each.shape)))
    return [], _all(at_most(*sides[0]), equal(*sides[1]))


@fact("*n")
def expected_norm(run: Term, k: Term) -> Inference:
    value = _moment("expected_norm", run, k)
    above = at_most(times(value, value), trace(_moment("second_moment", run, k)))
    return [], _all(at_most(norm(_moment("mean", run, k)), value), above)
