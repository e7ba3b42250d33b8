"""The typed terms that a claim is traced into. Printing, the prover and every arithmetic read these.

| `op` | `args` | `data` | Is |
|---|---|---|---|
| number | | a Fraction | that number |
| rounded | | a float | a number that Python had rounded before the claim saw it |
| variable | | its name | a variable or a size; a mask is a diagonal matrix |
| draw | step | its name | the member `f"{name}_{step}"` of a sequence of masks |
| bound | | its depth | the variable of an enclosing binder |
| identity, zero | | | the array of the term's shape |
| + - neg * / @ T | operands | | as in NumPy; one operand of * and the divisor are numbers |
| // % floor ceil abs | operands | | as in Python |
| power | base, exponent | | a whole exponent takes any base; another, one that is not negative or is semidefinite |
| sqrt exp log | operand | | of a number, or of a symmetric matrix through its eigenvalues |
| norm trace inverse pseudo_inverse | operand | | the norm is Euclidean or spectral |
| diag | operand | | the diagonal matrix of a vector, or of a matrix's diagonal |
| outer hadamard kronecker | left, right | | those products |
| min_eigenvalue max_eigenvalue eigenvalues | matrix | | they need real eigenvalues; the last lists them rising |
| spectral_radius | matrix | | the largest modulus of an eigenvalue |
| min max | numbers | | the least and the greatest |
| array | entries or rows | | the vector or matrix of these |
| stack | parts | the axis | parts joined; one with fewer axes than the result is a single entry, row or column |
| entries | array, a pick per axis | | a pick is an index, from the end if negative, or a range |
| range | start, stop | | 0 <= start < stop <= the length, or else it has no value |
| sum min_over max_over | bound, count, body | | over bound = 0, ..., count - 1; an empty sum is zero |
| expect | bound, p, body | | the mean over a diagonal Bernoulli(p) mask |
| iterate | step, state, start, count, body | | state = body, for step = 0, ..., count - 1; both are bound |
| scheme | settings | a SchemeTemplate | the template with the settings' values filled in |
| schedule | bound, body | | the scheme or step size that leads from step `bound` to the next |
| steps | one for each step | | a schedule, listed as far as its run is followed |
| run | see `RunArguments` | | what `symbolic.moments` is asked |
| one of MOMENTS | run, and a step or a matrix | | as on the results of `symbolic.moments` |
| threshold | X, scheme | | the step size below which the second moment converges |
| < <= == != << | left, right | | a comparison; << orders the symmetric parts |
| and or not iff implies | propositions | | `and` of nothing is true, and `or` of nothing is false |
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, NoReturn, get_args
from weakref import WeakValueDictionary

Comparator = Literal["<", "<=", "==", "!=", "<<"]
Connective = Literal["and", "or", "not", "iff", "implies"]
Moment = Literal[
    "target", "target_covariance", "mean", "second_moment", "cross_moment", "covariance", "expected_norm",
    "fixed_point", "limit", "scaled_limit", "operator",
]  # fmt: skip
ProofOperation = Literal[
    "column", "group", "named", "eigenvector", "infinity", "random", "gram", "drift", "transfer", "mask",
    "has_value", "regular", "stable",
]  # fmt: skip
"""What only proofs use: see `verify.checker.proving.kernel.syntax`."""
Operation = Literal[
    "number", "rounded", "variable", "draw", "bound", "identity", "zero",
    "+", "-", "neg", "*", "/", "@", "T", "//", "%", "floor", "ceil", "abs", "power", "sqrt", "exp", "log",
    "norm", "trace", "inverse", "pseudo_inverse", "diag", "outer", "hadamard", "kronecker",
    "min_eigenvalue", "max_eigenvalue", "eigenvalues", "spectral_radius", "min", "max",
    "array", "stack", "entries", "range", "sum", "min_over", "max_over", "expect", "iterate",
    "scheme", "schedule", "steps", "run", "threshold", Moment, Comparator, Connective, ProofOperation,
]  # fmt: skip
COMPARATORS: tuple[Comparator, ...] = get_args(Comparator)
CONNECTIVES: tuple[Connective, ...] = get_args(Connective)
MOMENTS: tuple[Moment, ...] = get_args(Moment)
BINDERS = {"sum": 1, "min_over": 1, "max_over": 1, "expect": 1, "schedule": 1, "iterate": 2}
"""How many of its first arguments each binds, in its last."""

_TERMS: WeakValueDictionary[Hashable, Term] = WeakValueDictionary()
_LOCK = threading.RLock()


class Term:
    """An immutable node of a formula. Equal terms are one object, so `is` compares them and a dict caches by them."""

    __slots__ = ("__weakref__", "args", "data", "free", "op", "shape", "whole")
    op: Operation
    args: tuple[Term, ...]
    data: Hashable
    shape: tuple[Term, ...]
    """The length of each axis, as a whole term: none for a number, one for a vector, two for a matrix."""
    whole: bool
    """Whether every value of it is an integer."""
    free: frozenset[Term]
    """The bound variables in it that none of its own binders binds."""

    def __new__(
        cls,
        op: Operation,
        args: tuple[Term, ...] = (),
        shape: tuple[Term, ...] = (),
        data: Hashable = None,
        whole: bool = False,
    ) -> Term:
        fields = (op, args, shape, data, whole)
        # Fractions can no longer be compared while the interpreter shuts down, which is when the table empties.
        key = (op, data.as_integer_ratio(), whole) if isinstance(data, Fraction) else fields
        with _LOCK:
            if (term := _TERMS.get(key)) is None:
                term = _TERMS[key] = super().__new__(cls)
                for name, value in zip(("op", "args", "shape", "data", "whole"), fields, strict=True):
                    object.__setattr__(term, name, value)
                object.__setattr__(term, "free", _free(term))
        return term

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("A term cannot be changed.")

    def __reduce__(self) -> tuple[Callable[..., Term], tuple[object, ...]]:
        # A flat table, since pickle would recurse through a long sum.
        places = {term: place for place, term in enumerate(subterms([self], with_shapes=True))}
        rows = [(t.op, [places[a] for a in t.args], [places[a] for a in t.shape], t.data, t.whole) for t in places]
        return _unpickled, (rows,)

    def __repr__(self) -> str:
        parts = [*([] if self.data is None else [str(self.data)]), *map(repr, self.args)]
        return parts[0] if self.op in ("number", "variable") else f"{self.op}({', '.join(parts)})"

    @property
    def value(self) -> Fraction | None:
        """The number that it spells out, if it is one."""
        return self.data if isinstance(self.data, Fraction) else None

    @property
    def name(self) -> str:
        """The name of a variable or of a sequence of masks."""
        assert isinstance(self.data, str)
        return self.data


def _free(term: Term) -> frozenset[Term]:
    if term.op == "bound":
        return frozenset({term})
    binds = BINDERS.get(term.op, 0)
    inner = [term.args[-1].free.difference(term.args[:binds])] if binds else []
    outer = term.args[binds:-1] if binds else term.args
    return frozenset().union(*inner, *(part.free for part in (*outer, *term.shape)))


def _unpickled(rows: list[tuple[Operation, list[int], list[int], Hashable, bool]]) -> Term:
    terms: list[Term] = []
    for op, args, shape, data, whole in rows:
        terms.append(Term(op, tuple(terms[at] for at in args), tuple(terms[at] for at in shape), data, whole))
    return terms[-1]


def number(value: int | Fraction) -> Term:
    """Return the term that spells out a fraction."""
    return Term("number", data=Fraction(value), whole=value.denominator == 1)


ZERO, ONE = number(0), number(1)
TRUE, FALSE = Term("and"), Term("or")


def subterms(roots: Iterable[Term], *, with_shapes: bool = False) -> list[Term]:
    """Return each term in the roots once, after its arguments. It does not recurse, so a sum may be of any length."""
    done: dict[Term, None] = {}
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        term, is_open = stack.pop()
        if is_open:
            done[term] = None
        elif term not in done:
            parts = (*term.args, *term.shape) if with_shapes else term.args
            stack += [(term, True), *((part, False) for part in reversed(parts))]
    return list(done)


def replaced(root: Term, changes: Mapping[Term, Term]) -> Term:
    """Return the term with others in place of some of its subterms. The new ones must hold no free bound variable."""
    if any(new.free for new in changes.values()):
        raise ValueError("A binder could capture a variable of the replacement.")
    done: dict[Term, Term] = {}
    for term in subterms([root], with_shapes=True):
        bound = term.args[: BINDERS.get(term.op, 0)]
        args = [done[part] for part in term.args]
        if any(variable in changes for variable in bound):
            # The binder hides its own variables.
            kept = {old: new for old, new in changes.items() if old not in bound}
            args[: len(bound)] = [replaced(variable, kept) for variable in bound]
            args[-1] = replaced(term.args[-1], kept)
        shape = tuple(done[size] for size in term.shape)
        done[term] = changes.get(term) or Term(term.op, tuple(args), shape, term.data, term.whole)
    return done[root]


def conjuncts(propositions: Iterable[Term]) -> list[Term]:
    """Return the propositions with each `and` taken apart."""
    return [part for one in propositions for part in (conjuncts(one.args) if one.op == "and" else [one])]


@dataclass(frozen=True)
class RunArguments:
    """The arguments of `symbolic.moments`, as terms. The scheme and the step size may be schedules."""

    X: Term
    response: Term
    """beta_star where there is a `sigma`, and otherwise y."""
    scheme: Term
    alpha: Term
    beta0: Term
    sigma: Term | None = None
    start_covariance: Term | None = None

    @property
    def term(self) -> Term:
        """The run with these arguments."""
        given = {name: part for name, part in vars(self).items() if part is not None}
        return Term("run", tuple(given.values()), data=tuple(given))

    @classmethod
    def of(cls, run: Term) -> RunArguments:
        """Return the arguments of a run."""
        assert isinstance(run.data, tuple)
        return cls(**dict(zip(run.data, run.args, strict=True)))
