"""Bounds on extreme eigenvalues and on norms of symmetric matrices, at the vectors that attain them."""

from __future__ import annotations

from fractions import Fraction

from symbolic.algebra.normal_form.scalars import Laurent
from verify.checker.language.terms import ONE, Operation, Term
from verify.checker.proving.kernel import syntax as s
from verify.checker.proving.kernel.letters import unit
from verify.checker.proving.kernel.proofs import Argument, Cases, Certificate, Fact, Known

from .equations import apply
from .scope import Scope, conclusion, fact, restated, sum_of
from .stock import Stock


def signs_in(value: Laurent, unknown: int) -> set[bool]:
    """Return whether an unknown occurs in positive terms, in negative ones, or in both."""
    return {weight > 0 for monomial, weight in value if unknown in dict(monomial)}


def semidefinite(scope: Scope, goal: Term) -> Argument | None:
    """Prove an order between matrices from the quadratic form at the eigenvector where it is least."""
    gap = scope.gap(goal)
    strict = gap.sign == ">"
    low, high = goal.args
    matrix = high if not scope.read(low).form else s.subtract(high, low)
    if not strict and (plain := by_structure(scope, matrix)):
        return plain
    if not scope.context.kind(scope.read(matrix)):
        matrix = s.times(Fraction(1, 2), s.add(matrix, s.transposed(matrix)))
    least = s.scalar("min_eigenvalue", matrix)
    inner = scope.inner()
    if scope.read(matrix).form.terms.keys() - unit(gap.value.size).form.terms.keys() and list(
        gap.value.form.terms.values()
    ) != [1]:
        _attain(inner, least, least)
    proof = inner.closed(inner.prove(s.nonnegative(least, strict), "induction"))
    if proof is None:
        return None
    if strict:
        return fact("definite", matrix, premises=(proof,))
    ones = fact("square", s.identity(matrix.shape[0]))
    return sum_of(fact("spectrum", matrix, part=0), (restated(s.nonnegative(least), proof), ones))


def by_structure(scope: Scope, matrix: Term) -> Argument | None:
    """Show that a matrix is semidefinite as it is written: a sum of nonnegative multiples of products B^T F B."""
    if len(scope.read(matrix).form.terms) <= 1 and (plain := Stock(scope, [], only_known=True).plain_matrix(matrix)):
        return plain.reason
    if s.nonnegative(matrix) in scope.context.known:
        return Known(s.nonnegative(matrix))
    numbers, word = _flattened(matrix)
    if numbers:
        multiple, rest = s.times(*numbers), s.product(s.identity(matrix.shape[0]), *word)
        sign = scope.context.is_evident(scope.number(multiple)) or len(scope.number(multiple)) > 1
        if (
            sign
            and (inner := by_structure(scope, rest))
            and (proof := scope.prove(s.nonnegative(multiple), "induction", "spectra"))
        ):
            return sum_of((restated(s.nonnegative(multiple), proof), restated(s.nonnegative(rest), inner)))
        return None
    if len(word) > 1 and scope.read(word[0]).key == scope.read(word[-1]).T.key:
        core = s.product(s.identity(s.axes(word[-1])[0]), *word[1:-1])
        inner = by_structure(scope, core)
        return inner and fact("congruence", core, word[-1], premises=(inner,))
    if len(word) != 1:
        return None if word else fact("square", matrix)
    (term,) = word
    if term.op == "+" and all(parts := [by_structure(scope, part) for part in term.args]):
        return sum_of(
            *(restated(s.nonnegative(part), proof) for part, proof in zip(term.args, filter(None, parts), strict=True))
        )
    if (
        term.op in ("diag", "transfer")
        and len(term.args[-1].shape) == 2
        and (inner := by_structure(scope, term.args[-1]))
    ):
        return (
            fact("diagonal", *term.args, premises=(inner,))
            if term.op == "diag"
            else fact("transfer", term, premises=(inner,))
        )
    if term.op == "operator" and (inner := by_structure(scope, term.args[1])):
        return fact("transfer", s.transfer(term.args[0], term.args[1]), premises=(inner,))
    if term.op == "hadamard" and all(parts := [by_structure(scope, part) for part in term.args]):
        return fact("schur_product", *term.args, premises=tuple(filter(None, parts)))
    if term.op == "second_moment":
        return fact("second_moment", s.random_vector(0, *term.args))
    return None


def _flattened(term: Term) -> tuple[list[Term], list[Term]]:
    """Return the numbers and the matrices of a product."""
    if not term.shape:
        return [term], []
    if term.op == "group" or term.op == "*" or (term.op == "@" and all(len(part.shape) == 2 for part in term.args)):
        parts = list(map(_flattened, term.args))
        return [one for numbers, _ in parts for one in numbers], [one for _, word in parts for one in word]
    return [], [] if term.op == "identity" else [term]


def _attain(scope: Scope, value: Term, atom: Term, link: tuple[Fraction, Known | Fact] | None = None) -> None:
    """Write `atom`, which is ± the eigenvalue `value`, as the quadratic form at its eigenvector."""
    matrix, which = value.args[0], value.op
    v = s.eigenvector(matrix, which)
    scope.mark(("attained", atom))
    apply(scope, fact("eigenvector", value, part=0))
    equation = fact("eigenvector", value, part=1)
    form = s.scalar("trace", s.product(s.transposed(v), matrix, v))
    at_vector = fact("both_sides", conclusion(equation), s.transposed(v), ONE, premises=(equation,))
    sign, links = (Fraction(1), []) if link is None else (link[0], [(Fraction(1), (link[1],))])
    statement = s.equal(atom, form if sign > 0 else s.negative(form))
    proof = Certificate(((-sign, (at_vector,)), *links))
    if list(scope.read(matrix).form.terms.values()) != [1]:
        scope.have(statement, proof, scope.spell.unknown(min(scope.number(atom).unknowns)))
    else:
        scope.have(statement, proof)
        scope.effort.needed.add(statement)


def attainable(scope: Scope, value: Laurent) -> list[Term]:
    """Return the extremes that a goal needs bounded from the side that their definition does not give."""
    found = []
    for unknown in sorted(value.unknowns):
        term = scope.meaning(unknown)
        if term is None or ("attained", term) in scope.marks:
            continue
        is_least = term.op in ("min_eigenvalue", "min")
        if term.op in ("abs", "min", "max") and is_least in signs_in(value, unknown):
            found.append((-100, term))
        elif term.op in ("min_eigenvalue", "max_eigenvalue", "norm") and is_least in signs_in(value, unknown):
            matrix = scope.read(term.args[0])
            if scope.context.kind(matrix):
                found.append((-len(matrix.form.terms), term))
    return [term for _, term in sorted(found, key=lambda pair: pair[0])]


def is_compound(scope: Scope, term: Term) -> bool:
    """Return whether an extreme is taken of a sum, of which the hypotheses seldom speak."""
    return term.op in ("abs", "min", "max") or len(scope.read(term.args[0]).form.terms) > 1 or not term.args[0].shape


def where_attained(scope: Scope, goal: Term, term: Term) -> Argument | None:
    """Prove a goal in each case of how an extreme in it is attained."""
    if term.op in ("min_eigenvalue", "max_eigenvalue"):
        inner = scope.inner()
        _attain(inner, term, term)
        return inner.closed(inner.prove(goal, "induction"))
    matrix = term.args[0]
    if term.op == "norm" and (plain := by_structure(scope, matrix)):
        inner = scope.inner()
        link = fact("semidefinite_norm", matrix, premises=(plain,))
        _attain(inner, s.scalar("max_eigenvalue", matrix), term, (Fraction(1), link))
        return inner.closed(inner.prove(goal, "induction"))
    alternatives = (
        fact("norm_attained", matrix)
        if term.op == "norm"
        else fact("extreme", term, part=len(term.args) + (term.op == "abs"))
    )
    branches = []
    for place, case in enumerate(conclusion(alternatives).args):
        inner = scope.inner(scope.context.assuming(case), ("attained", term))
        if term.op == "norm":
            inner.mark(("unused", case))
            which: Operation = "min_eigenvalue" if place else "max_eigenvalue"
            _attain(inner, s.scalar(which, matrix), term, (Fraction(-1 if place else 1), Known(case)))
        else:
            for part in range(len(conclusion(alternatives).args)):
                inner.use(fact("extreme", term, part=part))
            apply(inner, Known(case), term)
        if (proof := inner.closed(inner.prove(goal, "induction"))) is None:
            return None
        branches.append(proof)
    return Cases(alternatives, tuple(branches))
