"""Putting equations to use: those among the hypotheses, and those that define targets, inverses and limits."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from typing import TypeVar

from symbolic.algebra.normal_form.networks import DELTA, Atom, Network, labels_of
from symbolic.algebra.normal_form.scalars import Laurent
from symbolic.algebra.normal_form.vectors import jacobian
from symbolic.model import is_built_in
from verify.checker.language.terms import MOMENTS, ONE, RunArguments, Term, subterms
from verify.checker.proving.kernel import syntax as s
from verify.checker.proving.kernel.facts import ANY
from verify.checker.proving.kernel.knowledge import SignNeededError
from verify.checker.proving.kernel.letters import SCALAR, ShapedForm
from verify.checker.proving.kernel.proofs import Certificate, Fact, Known, ProofError
from verify.checker.proving.kernel.reading import embeddings

from .scope import Scope, conclusion, fact, restated
from .words import factors

Found = TypeVar("Found")
MOST_NEEDS = 8


def reading(scope: Scope, attempt: Callable[[], Found]) -> Found:
    """Return attempt(), after proving the signs without which its terms could not be read."""
    for _ in range(MOST_NEEDS):
        try:
            return attempt()
        except SignNeededError as need:
            if not need.number or not scope.mark(("need", need.number)):
                raise
            sides = (need.number, -need.number) if need.sign == "!=" else (need.number,)
            statements = [s.nonnegative(scope.spell.expanded(side), strict=need.sign != ">=") for side in sides]
            with scope.at_most(1):
                shown = next(filter(None, (scope.show(statement, "induction") for statement in statements)), None)
            if shown is None:
                scope.effort.open_step = scope.effort.open_step or ("that each term has a value", statements[0])
                raise
            scope.effort.needed.add(shown.proposition)
    return attempt()


def _priority(term: Term) -> int:
    """Return how much a letter is wanted out of the way."""
    if (term.op == "random" and len(term.args) == 2) or term.op in ("iterate", "sum"):
        return 4
    if term.op == "named":
        return 3
    if term.op in ("target", "random") and term.args:
        return 2
    return int(term.op not in ("variable", "random"))


def heaviest_first(scope: Scope, value: ShapedForm) -> list[Network]:
    """Return the networks of a form, starting from the one that an equation had best replace."""

    def weight(network: Network) -> tuple[int, int, int, Network]:
        letters = [scope.letters.terms[atom] for atom, _ in network if atom in scope.letters.terms]
        spread = len(set(labels_of(factor for factor in network if factor[0] != DELTA)))
        return max(map(_priority, letters), default=-1), len(letters), spread, network

    return sorted(value.form.terms, key=weight, reverse=True)


def apply(scope: Scope, reason: Known | Fact, pattern: Term | None = None) -> bool:
    """Use an equation from now on, if one of its terms can be replaced by the others."""
    statement = conclusion(reason)
    try:
        value = reading(scope, lambda: scope.gap(statement).value)
        patterns = [] if not value.form else [pattern] if pattern else list(_patterns(scope, value))
    except ProofError:
        return False
    for one in patterns:
        with suppress(ProofError):
            reading(scope, lambda one=one: scope.have(statement, reason, one))  # type: ignore[misc]
            return True
    return False


def _patterns(scope: Scope, value: ShapedForm) -> Iterator[Term]:
    if value.shape != SCALAR:
        yield from (
            scope.spell.network(network, value.shape) for network in heaviest_first(scope, value)[:1] if network
        )
        return
    numerator, _ = scope.letters.cleared(value.number)

    def preference(unknown: int) -> tuple[bool, bool, bool, int]:
        term = scope.meaning(unknown)
        stands_alone = ((unknown, 1),) in numerator.terms
        return (
            term is not None and term.op == "variable",
            term is None or term.op != "variable" or term.name == "alpha",
            stands_alone,
            unknown,
        )

    for unknown in sorted(numerator.unknowns, key=preference, reverse=True):
        term, exponents = scope.meaning(unknown), {dict(monomial).get(unknown, 0) for monomial, _ in numerator}
        slope = Laurent(
            (tuple(pair for pair in m if pair[0] != unknown), c) for m, c in numerator if unknown in dict(m)
        )
        is_plain = len(slope) == 1 or (term is not None and term.op == "variable")
        is_spectral = (
            term is not None and term.op in ("min_eigenvalue", "max_eigenvalue", "norm") and not scope.moves(unknown)
        )
        if exponents <= {0, 1} and is_plain and not is_spectral and not (term and term.whole):
            yield scope.spell.unknown(unknown)


def set_ups(goal: Term) -> list[Callable[[Scope, tuple[Term, ...]], None]]:
    """Return the ways to start on a goal, the likeliest first."""
    moments = {term.op for term in subterms([goal]) if term.op in MOMENTS}
    return [_from_targets, *[_with_targets] * (moments == {"target"} and goal.op != "==")]


def _from_targets(scope: Scope, hypotheses: tuple[Term, ...]) -> None:
    """Put the hypotheses' equations to use, and describe each run from its target."""
    runs = scope.effort.runs
    for u, v in _source_pairs(runs):
        apply(scope, fact("sources", u, v))
    for strict in (one for one in hypotheses if one.op == "<" and all(map(scope.context.is_whole, one.args))):
        scope.effort.needed.add(scope.use(fact("next_integer", *strict.args)).proposition)
    equations = [one for one in hypotheses if one.op == "=="]
    on_runs = [one for one in equations if any(term.op in MOMENTS for term in subterms([one]))]
    for equation in (one for one in equations if one not in on_runs):
        _apply_hypothesis(scope, equation)
    for place, run in enumerate(runs):
        with suppress(ProofError):
            _show_target(scope, run)
            if not any(_share_target(scope, run, other) for other in runs[:place]):
                _describe(scope, run, is_first=not place)
    for equation in on_runs:
        _apply_hypothesis(scope, equation)


def _with_targets(scope: Scope, hypotheses: tuple[Term, ...]) -> None:
    """Keep each target as a letter, with its equation times the target as a fact. That suits bounds on its size."""
    apply(scope, fact("sources", s.CONSTANT, s.CONSTANT))
    for equation in (one for one in hypotheses if one.op == "=="):
        _apply_hypothesis(scope, equation)
    for run in filter(_is_fixed, scope.effort.runs):
        _drift(scope, run)
        reason = fact("target", run, part=0)
        scope.use(fact("both_sides", conclusion(reason), s.transposed(target_of(run)), ONE, premises=(reason,)))


def _show_target(scope: Scope, run: Term) -> None:
    """Show that a user's rule converges, where nothing else says that it has a target."""
    is_own = not is_built_in(scope.context.rule(RunArguments.of(run).scheme).scheme)
    if (
        is_own
        and Term("has_value", (run,)) not in scope.context.known
        and (known := scope.show(Term("stable", (run,))))
    ):
        scope.effort.needed.add(known.proposition)


def _apply_hypothesis(scope: Scope, equation: Term) -> None:
    left, right = equation.args
    matrix = left if left.op == "variable" else right
    if matrix.op == "variable" and {left, right} == {matrix, s.transposed(matrix)}:
        letter = s.applied("named", s.divided(s.add(left, right), s.add(ONE, ONE)), matrix.name)
        half = Fraction(-1 if matrix is left else 1, 2)
        proof = Certificate(((Fraction(1), (fact("definition", letter),)), (half, (Known(equation),))))
        scope.have(s.equal(letter, matrix), proof, matrix)
        return
    with suppress(ProofError):
        define(scope, equation)
        if not _solve(scope, Known(equation)):
            apply(scope, Known(equation))


def sources_of(run: Term) -> list[Term]:
    given = RunArguments.of(run)
    kinds = [*["noise"] * (given.sigma is not None), *["start"] * (given.start_covariance is not None)]
    return [*(s.random_vector(kind, run) for kind in kinds), s.CONSTANT]


def _source_pairs(runs: list[Term]) -> list[tuple[Term, Term]]:
    pairs = ((u, v) for sources in map(sources_of, runs) for at, u in enumerate(sources) for v in sources[at:])
    return list(dict.fromkeys(pairs))


def _is_fixed(run: Term) -> bool:
    """Return whether the target is the same in every run."""
    return len(sources_of(run)) == 1


def target_of(run: Term) -> Term:
    """Return the target: a vector where that is the same in every run, and otherwise a random one."""
    return (
        Term("target", (run,), RunArguments.of(run).beta0.shape) if _is_fixed(run) else s.random_vector("target", run)
    )


def residual_of(run: Term, step: Term) -> Term:
    """Return X beta - y at a step, as a random vector."""
    given = RunArguments.of(run)
    response = s.product(given.response, s.CONSTANT)
    if given.sigma is not None:
        response = s.add(s.product(given.X, response), s.times(given.sigma, s.random_vector("noise", run)))
    point = s.add(s.random_vector(0, run, step), s.random_vector("target", run))
    return s.subtract(s.product(given.X, point), response)


def _any_point(run: Term) -> Term:
    return Term("variable", shape=RunArguments.of(run).beta0.shape, data=ANY)


def ratio(scope: Scope, one: ShapedForm, other: ShapedForm) -> Laurent | None:
    """Return the number by which the second form must be multiplied to give the first."""
    if one.shape != other.shape or not one.form or one.form.terms.keys() != other.form.terms.keys():
        return None
    network = min(one.form.terms)
    (a, above), (b, below) = (scope.letters.factored(value.form.terms[network]) for value in (one, other))
    found = scope.letters.product(a * b**-1, {u: above.get(u, 0) - below.get(u, 0) for u in {*above, *below}})
    return found if scope.context.is_zero(one - other.scaled(found)) else None


def _not_zero(scope: Scope, term: Term) -> Fact:
    reading(scope, lambda: scope.context.reciprocal(scope.number(term)))
    return fact("invertible", term)


def _share_target(scope: Scope, run: Term, other: Term) -> bool:
    with suppress(ProofError):
        if scope.context.is_zero(reading(scope, lambda: scope.read(target_of(run))) - scope.read(target_of(other))):
            return True
        drifts = [reading(scope, lambda one=one: _drift(scope, one)) for one in (run, other)]  # type: ignore[misc]
        if (multiple := ratio(scope, *drifts)) is not None:
            term = scope.spell.number(multiple)
            same = fact(
                "same_target",
                run,
                other,
                term,
                premises=(Certificate(), _not_zero(scope, term)),
                part=int(not _is_fixed(run)),
            )
            return apply(scope, same, target_of(run))
    return False


def _drift(scope: Scope, run: Term) -> ShapedForm:
    """Return the mean step from any point, with the equations that the letters in it call for."""
    term = s.drift(run, _any_point(run))
    define(scope, s.equal(term, s.zero(term)))
    return scope.read(term)


def _describe(scope: Scope, run: Term, is_first: bool) -> None:
    given = RunArguments.of(run)
    _drift(scope, run)
    mean = Term("target", (run,), given.beta0.shape)
    is_fixed = _is_fixed(run) or (given.sigma is None and _made_fixed(scope, run, mean))
    if is_first and is_fixed:
        _abbreviate(
            scope, given.response, "r", s.subtract(given.response, Term("@", (given.X, mean), given.response.shape))
        )
    equation = fact("target", run, part=int(not is_fixed))
    if not _solve(scope, equation, always=not is_fixed or not is_first):
        apply(scope, equation)
    if is_first:
        _abbreviate(scope, given.beta0, "e_0" if _is_fixed(run) else "mu_0", s.subtract(given.beta0, mean))


def _made_fixed(scope: Scope, run: Term, mean: Term) -> bool:
    """Show that a target which is unique does not depend on a random start."""
    letter, inner = s.applied("named", mean, "betahat"), scope.inner()
    statement = s.equal(target_of(run), s.product(letter, s.CONSTANT))
    if not _solve(inner, fact("target", run, part=1), always=True) or not apply(
        inner, fact("definition", letter), letter
    ):
        return False
    proof = None if inner.gap(statement).value.form else inner.closed(Certificate())
    return proof is not None and apply(scope, restated(statement, proof), target_of(run))


def _abbreviate(scope: Scope, variable: Term, name: str, term: Term) -> None:
    """Change from a variable that no equation has replaced to a letter for a term that holds it."""
    value = scope.read(variable)
    is_own = variable.op == "variable" and scope.spell.form(value, variable) in (
        s.matrix(variable),
        s.scalar("trace", s.matrix(variable)),
    )
    if is_own:
        apply(scope, fact("definition", s.applied("named", term, name)), variable)


def definite_matrices(scope: Scope) -> list[Term]:
    """Return the matrices whose least eigenvalue is known to be positive."""
    bounds = (
        one.args[1] for one, _ in scope.context.entries if one.op in ("<", "<=") and one.args[1].op == "min_eigenvalue"
    )
    return [
        bound.args[0] for bound in dict.fromkeys(bounds) if scope.context.is_evident(scope.number(bound), strict=True)
    ]


def _solve(scope: Scope, reason: Known | Fact, always: bool = False) -> bool:
    """Use an equation M u = v as u = M^-1 v, for an invertible M. Unless `always`, only if the inverse drops out."""
    equation = conclusion(reason)
    value = reading(scope, lambda: scope.gap(equation).value)
    for matrix in definite_matrices(scope) if value.form and equation.args[0].shape else []:
        if s.axes(matrix)[0] is s.axes(equation.args[0])[0]:
            trial, inverse = scope.inner(), s.applied("inverse", matrix)
            define(trial, s.equal(inverse, inverse))
            solved = fact("both_sides", equation, inverse, s.identity(s.axes(equation.args[0])[1]), premises=(reason,))
            found = trial.gap(conclusion(solved)).value
            leading = heaviest_first(scope, found)[:1]
            networks = leading if always else list(found.form.terms)
            if leading and not any(_is_inverse(scope, atom) for network in networks for atom, _ in network):
                define(scope, s.equal(inverse, inverse))
                return apply(scope, solved)
    return False


def _is_inverse(scope: Scope, atom: Atom) -> bool:
    return atom in scope.letters.terms and scope.letters.terms[atom].op == "inverse"


def define(scope: Scope, proposition: Term) -> None:
    """Make a comparison readable, and use the equations of the inverses, roots and blocks in it."""
    terms = [term for term in subterms([proposition]) if not term.free]
    for term in terms:
        _define(scope, term)
    for _ in range(2):
        value = reading(scope, lambda: scope.gap(proposition).value)
        letters = [scope.letters.terms[atom] for atom in scope.atoms(value)]
        if not [term for term in letters if _define(scope, term)]:
            break


def _define(scope: Scope, term: Term) -> bool:
    is_root = term.op == "power" and term.args[1].value is not None and term.args[1].value.denominator == 2
    if term.op == "power" and term.shape and (is_root or (term.args[1].value or 0) < 0):
        return _define(scope, s.applied("sqrt" if is_root else "inverse", term.args[0]))
    if term.op not in _DEFINED or not scope.mark(("defined", term)):
        return False
    with suppress(ProofError):
        for reason, pattern in _DEFINED[term.op](scope, term):
            apply(scope, reason, pattern)
    return True


Definitions = Iterator[tuple[Known | Fact, Term | None]]


def _inverse(scope: Scope, term: Term) -> Definitions:
    reading(scope, lambda: scope.read(term))
    yield from ((fact("inverse", term.args[0], part=part), None) for part in (0, 1))


def _pseudo_inverse(scope: Scope, term: Term) -> Definitions:
    (matrix,) = term.args
    yield from ((fact("pseudo_inverse", matrix, part=part), None) for part in range(4))
    inner = factors(matrix.args[0]) if matrix.op == "diag" else []
    if len(inner) == 2 and inner[0] is s.transposed(inner[1]):
        # A row of B is zero wherever the diagonal of B B^T is.
        gap = s.subtract(s.product(matrix, term, inner[0]), inner[0])
        if not scope.read(s.scalar("trace", s.product(s.transposed(gap), gap))).form:
            yield fact("vanishing", gap), None


def _root(scope: Scope, term: Term) -> Definitions:
    if term.shape:
        reading(scope, lambda: scope.read(term))
        yield fact("square_root", term.args[0], part=1), None


def _blocks(scope: Scope, term: Term) -> Definitions:
    parts = embeddings(term)
    yield from ((fact("unit_columns", part), None) for part in parts)
    yield from ((fact("blocks", term, part=part), None) for part in range(len(parts) * (len(parts) - 1) // 2))


def _slice(scope: Scope, term: Term) -> Definitions:
    yield fact("unit_columns", term), None


def _entries(scope: Scope, term: Term) -> Definitions:
    for atom in scope.atoms(reading(scope, lambda: scope.read(term))):
        if scope.letters.terms[atom].op == "range":
            yield from _slice(scope, scope.letters.terms[atom])


def _listed(scope: Scope, term: Term) -> Definitions:
    for part in range(4):
        reason = fact("listed_eigenvalues", term, part=part)
        yield reason, conclusion(reason).args[0]


def _greatest(scope: Scope, term: Term) -> Definitions:
    """The greatest eigenvalue of a semidefinite matrix is written as its norm."""
    value = reading(scope, lambda: scope.number(term))
    meaning = scope.meaning(min(value.unknowns)) if len(value.unknowns) == 1 else None
    if meaning is not None and meaning.op == "max_eigenvalue" and len(scope.read(meaning.args[0]).form.terms) == 1:
        with scope.at_most(0):
            proof = scope.prove(s.nonnegative(meaning.args[0]), "induction", "spectra")
        if proof is not None:
            yield fact("semidefinite_norm", meaning.args[0], premises=(proof,)), meaning


def _norm(scope: Scope, term: Term) -> Definitions:
    """|B B^T| is written as |B^T B|, where B is a letter."""
    parts = factors(term.args[0])
    if len(parts) == 2 and parts[0].op == "variable" and parts[1] is s.transposed(parts[0]):
        yield fact("norm_of_gram", parts[0], part=2), term


_DEFINED: dict[str, Callable[[Scope, Term], Definitions]] = {
    "inverse": _inverse,
    "pseudo_inverse": _pseudo_inverse,
    "sqrt": _root,
    "stack": _blocks,
    "entries": _entries,
    "eigenvalues": _listed,
    "max_eigenvalue": _greatest,
    "max_over": _greatest,
    "norm": _norm,
}


def regular(scope: Scope, run: Term) -> Known | None:
    """Show that the mean step of a run has only one fixed point."""
    statement, point = Term("regular", (run,)), _any_point(run)
    if statement in scope.context.known:
        return Known(statement)
    drift = reading(scope, lambda: _drift(scope, run))
    size = drift.shape[0]
    column = next((atom for atom in scope.atoms(drift) if scope.letters.terms[atom] is point), None)
    if column is None:
        return None
    slope = scope.context.normal(ShapedForm(jacobian(drift.form, column.matrix), (size, size))).scaled(Laurent.of(-1))
    like = s.identity(point.shape[0])
    known = [(matrix, ratio(scope, slope, scope.read(matrix))) for matrix in (*definite_matrices(scope), like)]
    matrix, multiple = next(
        ((matrix, scope.spell.number(found)) for matrix, found in known if found), (scope.spell.form(slope, like), ONE)
    )
    proof = (
        scope.prove(s.nonnegative(s.scalar("min_eigenvalue", matrix), strict=True), "induction")
        if scope.context.kind(slope)
        else None
    )
    if proof is None:
        return None
    scope.effort.needed.add(statement)
    return scope.have(statement, fact("regular", run, matrix, multiple, premises=(proof, _not_zero(scope, multiple))))
