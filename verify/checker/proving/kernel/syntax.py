"""Building terms, and the operations that only proofs use.

| `op` | `args` | `data` | Is |
|---|---|---|---|
| column | vector | | the vector as a matrix of one column |
| group | term | | the term, which a bound on norms does not take apart |
| named | term | its name | the term, as a letter of its own until the fact `definition` is used |
| eigenvector | matrix | which extreme | a unit eigenvector of a symmetric matrix for that eigenvalue |
| random | see `random_vector` | what it is | a random vector u, as a matrix U with E[u v^T] = U V^T for any other v |
| gram | two random vectors | | E[u v^T] |
| infinity | | | the step at which a run has settled |
| drift | run, point | | the mean change of beta in one step from this point, the rest of the state being at rest |
| transfer | run, matrix | is it the adjoint? | E[C M C^T] or E[C^T M C], where a step multiplies the error by C |
| mask | | its law and name | a mask of a step, until it is averaged over |
| has_value | term | | that the term has a value, or the run a target |
| regular | run | | that its mean step has only one fixed point |
| stable | run | | that the linear map on second moments has a spectral radius below 1 |
"""

from __future__ import annotations

from collections.abc import Hashable
from fractions import Fraction
from functools import reduce
from itertools import pairwise

from verify.checker.language.domains import whole_variable
from verify.checker.language.terms import ONE, ZERO, Operation, RunArguments, Term, number, subterms

SAMPLES = whole_variable(" samples")
"""The dimension of the span of all random numbers in a proof."""
INFINITY = Term("infinity", whole=True)
CONSTANT = Term("random", shape=(ONE, SAMPLES), data="one")
"""The random number that is always 1."""


def axes(term: Term) -> tuple[Term, Term]:
    """Return the numbers of rows and columns. A vector is a column."""
    rows, columns = (*term.shape, ONE, ONE)[:2]
    return rows, columns


def matrix(term: Term) -> Term:
    """Return a number or a vector as a matrix of one column."""
    return term if len(term.shape) == 2 else Term("column", (term,), axes(term))


def add(*terms: Term) -> Term:
    return reduce(lambda a, b: Term("+", (a, b), a.shape, whole=a.whole and b.whole), terms)


def subtract(left: Term, right: Term) -> Term:
    return Term("-", (left, right), left.shape, whole=left.whole and right.whole)


def negative(term: Term) -> Term:
    return Term("neg", (term,), term.shape, whole=term.whole)


def times(*terms: Term | int | Fraction) -> Term:
    """Return the product of numbers, the last of which may be an array."""
    factors = [term if isinstance(term, Term) else number(term) for term in terms]
    kept = [factor for factor in factors if factor is not ONE] or [ONE]
    return reduce(lambda a, b: Term("*", (a, b), a.shape or b.shape, whole=a.whole and b.whole), kept)


def divided(term: Term, divisor: Term) -> Term:
    return Term("/", (term, divisor), term.shape)


def power(base: Term, exponent: Term | int) -> Term:
    return Term("power", (base, exponent if isinstance(exponent, Term) else number(exponent)), base.shape)


def shifted(step: Term, by: int) -> Term:
    return add(step, number(by)) if by else step


def product(*terms: Term) -> Term:
    """Return the product of matrices."""
    # An identity that may not fit stays, so that reading the product checks its size.
    fits = all(axes(left)[1] is axes(right)[0] for left, right in pairwise(terms))
    factors = [matrix(term) for term in terms if term.op != "identity" or not fits] or [terms[0]]
    return reduce(lambda a, b: Term("@", (a, b), (a.shape[0], b.shape[1])), factors)


def transposed(term: Term) -> Term:
    if term.op == "identity":
        return term
    return term.args[0] if term.op == "T" else Term("T", (matrix(term),), axes(term)[::-1])


def identity(size: Term) -> Term:
    return Term("identity", shape=(size, size))


def unit_vector(index: Term, size: Term) -> Term:
    return Term("entries", (identity(size), index, Term("range", (ZERO, size))), (size,))


def like_identity(term: Term, multiple: Term = ONE) -> Term:
    """Return a multiple of the identity that can be added to a square matrix or to a number."""
    return times(multiple, identity(term.shape[0])) if term.shape else multiple


def zero(like: Term) -> Term:
    return Term("zero", shape=like.shape) if like.shape else ZERO


def scalar(op: Operation, *terms: Term) -> Term:
    """Return a function whose value is a number, such as the norm or the trace."""
    return Term(op, terms)


def applied(op: Operation, term: Term, data: Hashable = None) -> Term:
    """Return a function whose value has the shape of its argument, such as the inverse."""
    return Term(op, (term,), term.shape, data)


def eigenvector(term: Term, which: Operation) -> Term:
    return Term("eigenvector", (term,), (term.shape[0], ONE), which)


def at_most(left: Term, right: Term, strict: bool = False) -> Term:
    """Return left <= right or left < right, which for matrices is the order of their symmetric parts."""
    return Term("<" if strict else "<<" if left.shape else "<=", (left, right))


def nonnegative(term: Term, strict: bool = False) -> Term:
    return at_most(zero(term), term, strict)


def equal(left: Term, right: Term) -> Term:
    return Term("==", (left, right))


def symmetric(term: Term) -> Term:
    return equal(term, transposed(term))


def either(*cases: Term) -> Term:
    return Term("or", cases)


def random_vector(kind: str | int, run: Term, step: Term | None = None) -> Term:
    """Return the "noise", the normalised "start" or the "target" of a run, or a part of its error state at a step."""
    rows, columns = RunArguments.of(run).X.shape
    args = () if kind in ("noise", "start") else (run,) if step is None else (run, step)
    return Term("random", args, (rows if kind == "noise" else columns, SAMPLES), kind)


def gram(left: Term, right: Term) -> Term:
    return Term("gram", (left, right), (left.shape[0], right.shape[0]))


def transfer(run: Term, term: Term, adjoint: bool = False) -> Term:
    return Term("transfer", (run, term), term.shape, adjoint)


def drift(run: Term, point: Term) -> Term:
    return Term("drift", (run, point), point.shape)


def mentions(term: Term, variable: Term) -> bool:
    """Return whether a variable occurs in a term, or in a shape inside it."""
    return variable in subterms([term], with_shapes=True)


def opened(proposition: Term, negated: bool = False) -> Term:
    """Return a proposition in `and`, `or` and comparisons alone, or its negation where comparisons can say it."""
    op, args = proposition.op, proposition.args
    if op == "not":
        return opened(args[0], not negated)
    if op == "implies":
        return opened(either(Term("not", args[:1]), args[1]), negated)
    if op == "iff":
        return opened(Term("and", (Term("implies", args), Term("implies", args[::-1]))), negated)
    if op in ("and", "or"):
        return Term("or" if (op == "and") == negated else "and", tuple(opened(part, negated) for part in args))
    if not negated:
        return proposition
    if op in ("<", "<=") and not args[0].shape:
        return Term("<=" if op == "<" else "<", args[::-1])
    return Term("!=" if op == "==" else "==", args) if op in ("==", "!=") else Term("not", (proposition,))
