"""The expectation over masks, as a sum over the ways in which their copies can share an index."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Set, Sized
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeGuard

import numpy as np
import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement
from sympy.utilities.iterables import multiset_partitions

from symbolic.model import (
    Bernoulli,
    BernoulliEntries,
    Floats,
    InputError,
    Law,
    LimitError,
    Mask,
    Multinomial,
    NoExactAnswerError,
    Normal,
    Numbers,
    Subset,
    UnitRows,
)

from .evaluation import NoValueError, evaluate
from .explicit import by_mask_entries, contracted
from .expressions import is_matrix, read_expressions, sizes_in
from .normal_form.forms import Form, Summand, check_terms
from .normal_form.networks import DELTA, ROW, Atom, Factor, Network, is_summed, labels_of, ones, renamed
from .normal_form.reading import MAX_EXPONENT, Reader
from .printing.writing import write

MAX_COPIES = 8
"""The most copies of one mask in one product, once D D has become D. Eight copies give 4,140 terms."""

_EXCHANGEABLE = (Bernoulli, BernoulliEntries, Multinomial, Normal, Subset)
_P = sp.Dummy("p")
_BY_ENTRIES = (sp.BlockMatrix, sp.KroneckerProduct, sp.MatrixSlice)


@dataclass(frozen=True)
class OnePlace(Law):
    """The law of a diagonal mask of symbolic size with a single 1. `probabilities` are the terms of a column."""

    size: sp.Expr
    probabilities: tuple[Summand, ...]

    binary = True

    @property
    def shape(self) -> tuple[int, int]:
        return self.size, self.size

    def moment(self, powers: Mapping[tuple[int, int], int]) -> sp.Expr:
        raise NoExactAnswerError("At a concrete size, the law of one place is symbolic.OneOf.")

    def sample(self, rng: np.random.Generator, runs: int) -> Floats:
        raise NoExactAnswerError("At a concrete size, the law of one place is symbolic.OneOf.")


def expectation(expression: object, laws: Mapping[sp.MatrixSymbol, Law] | None = None) -> sp.Expr:
    """Return the expectation over all masks of a matrix or a scalar that is a polynomial in them.

    Matrix symbols give a formula for every size; explicit matrices give an explicit, expanded result. `laws` makes
    further matrix symbols random and independent, each with its own law.

    >>> n, p = sp.symbols("n p", positive=True)
    >>> D, A = Mask(n, p), sp.MatrixSymbol("A", n, n)
    >>> expectation(D * A * D)
    p**2*A + (p*(1 - p))*Diag(A)
    >>> expectation(Mask(2, "1/2") * sp.Matrix([[2, 4], [4, 6]]) * Mask(2, "1/2"))
    Matrix([
    [1, 1],
    [1, 3]])
    """
    (given,) = read_expressions(expression)
    reader = RandomReader(laws)
    for symbol, law in reader.laws.items():
        if tuple(law.shape) != symbol.shape:
            raise InputError(f"{symbol} has the shape {symbol.shape} but its law has {law.shape}. They must match.")
    if not reader.is_random(given):
        return given
    try:
        return _expectation(given, reader)
    except NoValueError as error:
        raise InputError(f"The expression has no value: {error}") from None


def _expectation(given: sp.Expr, reader: RandomReader) -> sp.Expr:
    if isinstance(given, sp.BlockMatrix):
        return sp.BlockMatrix([[expectation(block, reader.laws) for block in row] for row in given.blocks.tolist()])
    explicit, entries = given.atoms(sp.MatrixBase), given.atoms(MatrixElement)
    summed = {index for total in given.atoms(sp.Sum) for index in total.variables}
    concrete = all(size.is_Integer for size in sizes_in(given)) and all(
        sp.Tuple(entry.i, entry.j).free_symbols <= summed for entry in entries
    )
    if concrete and (entries or given.has(*_BY_ENTRIES) or not _have_networks(reader.laws, explicit)):
        return _entry_by_entry(given, reader)
    if isinstance(given, sp.MatrixBase):
        return given.applyfunc(lambda entry: expectation(entry, reader.laws))
    if not (concrete and explicit):
        return write(averaged(reader.read(given)), given)
    if any(map(reader.is_random, explicit)):
        return _entry_by_entry(given, reader)
    names = {matrix: sp.MatrixSymbol(f"explicit {at}", *matrix.shape) for at, matrix in enumerate(explicit)}
    form = averaged(reader.read(given.xreplace(names)), concrete=True)
    listed = {mask: law for mask, law in reader.laws.items() if _has_listed_probabilities(law)}
    values = {_probabilities(mask): sp.ImmutableMatrix(law.p.exact) for mask, law in listed.items()}
    return contracted(form, given, values | {name: matrix for matrix, name in names.items()})


def _have_networks(laws: Mapping[sp.MatrixSymbol, Law], explicit: Set[sp.MatrixBase]) -> bool:
    """Return whether `averaged` takes all these laws. Listed probabilities only suit an explicit result."""
    return all(is_exchangeable(law) or (explicit and _has_listed_probabilities(law)) for law in laws.values())


def _has_listed_probabilities(law: Law) -> TypeGuard[Bernoulli]:
    return type(law) is Bernoulli and isinstance(law.p, Numbers) and law.size > 1


def _probabilities(mask: sp.MatrixExpr) -> sp.MatrixSymbol:
    return sp.MatrixSymbol(f"probabilities of {mask}", mask.rows, 1)


def _entry_by_entry(given: sp.Expr, reader: RandomReader) -> sp.Expr:
    def moment(mask: sp.MatrixExpr, powers: Mapping[tuple[int, int], int]) -> sp.Expr:
        return mask.p ** len(powers) if isinstance(mask, Mask) else reader.laws[mask].moment(powers)

    for power in given.atoms(sp.MatPow):
        if reader.is_random(power) and not (power.exp.is_Integer and 0 <= power.exp <= MAX_EXPONENT):
            raise _not_polynomial(power)
    diagonals = {mask: _diagonal_entries(mask) for mask, law in reader.laws.items() if law.diagonal}
    mean = by_mask_entries(evaluate(given, diagonals), reader.laws, moment)
    if reader.is_random(mean):
        raise _not_polynomial(given)
    return mean


def _diagonal_entries(mask: sp.MatrixSymbol) -> sp.ImmutableMatrix:
    return sp.ImmutableSparseMatrix(*mask.shape, {(i, i): mask[i, i] for i in range(mask.rows)})


def _not_polynomial(part: sp.Expr) -> InputError:
    return NoExactAnswerError(
        f"{str(part)[:200]} is not a polynomial in its masks that is built from sums, products, transposes, traces, "
        f"Diag, ⊙ and whole powers up to {MAX_EXPONENT}. At a concrete size, try numeric.estimate."
    )


class RandomReader(Reader):
    """A reader of normal forms that opens only what holds a mask, so that expectations stay short."""

    def is_random(self, expression: sp.Expr) -> bool:
        """Return whether an expression holds a mask."""
        return bool(expression.has(Mask, *self.laws))

    def opens(self, expression: sp.Expr) -> bool:
        if is_matrix(expression):
            return self.is_random(expression) or not isinstance(expression, sp.MatAdd | sp.MatPow)
        return self.is_random(expression) or expression.has(MatrixElement, sp.KroneckerDelta)

    def whole(self, expression: sp.Expr) -> Form:
        if self.is_random(expression):
            raise _not_polynomial(expression)
        return Form.of(self.atom(expression)) if is_matrix(expression) else Form.constant(expression)


def is_exchangeable(law: Law) -> bool:
    """Return whether the moments of a law are known to depend only on which entries coincide."""
    return type(law) in _EXCHANGEABLE and not isinstance(getattr(law, "p", None), Numbers)


def has_formula(law: Law) -> bool:
    """Return whether a law has expectations for every size."""
    return isinstance(law, OnePlace) or type(law) is UnitRows or is_exchangeable(law)


def averaged(form: Form, *, concrete: bool = False) -> Form:
    """Return the expectation of a form over its random atoms. A `concrete` one may hold `_probabilities`."""
    counts = [Counter(atom for atom, _ in network if atom.law) for network, _ in form]
    for atom, copies in (pair for count in counts for pair in count.items()):
        if atom.law and not (has_formula(atom.law) or (concrete and _has_listed_probabilities(atom.law))):
            raise NoExactAnswerError(
                f"The law {type(atom.law).__name__} of {atom.matrix} has no formula for every size, because it does "
                "not draw all entries alike and afresh. Use symbolic.moments on a concrete design."
            )
        if copies > MAX_COPIES:
            raise LimitError(
                f"A product has {copies} copies of the mask {atom.matrix}; the limit is {MAX_COPIES}. Use "
                "numeric.estimate, or symbolic.moments for many steps of a scheme."
            )
    check_terms(sum(math.prod(int(sp.bell(copies)) for copies in count.values()) for count in counts))
    return Form((factors, weight * part) for network, weight in form for factors, part in network_mean(network))


def network_mean(network: Network, only: Container[Atom] | None = None) -> Iterator[Summand]:
    """Yield terms that sum to the expectation of a network over its random atoms, or over those in `only`."""
    copies: dict[Atom, list[tuple[str, ...]]] = {}
    fixed: list[Factor] = []
    for atom, labels in network:
        if atom.law and (only is None or atom in only):
            copies.setdefault(atom, []).append(labels)
            fixed += [(ones(size), (label,)) for size, label in zip(atom.sizes, labels, strict=True)]
        else:
            fixed.append((atom, labels))
    for ties in itertools.product(*(_ties(atom, atom.law, places) for atom, places in copies.items() if atom.law)):
        yield (*fixed, *(delta for deltas, _ in ties for delta in deltas)), sp.Mul(*(weight for _, weight in ties))


def _ties(atom: Atom, law: Law, places: list[tuple[str, ...]]) -> Iterator[Summand]:
    """Yield, for each set partition of the copies, the deltas that tie each block together, and its weight."""
    if isinstance(law, OnePlace):
        # Only one entry is not zero, so all copies are that entry.
        deltas = tuple((DELTA, pair) for place in places[1:] for pair in zip(places[0], place, strict=True))
        for network, weight in law.probabilities:
            own = {label: f"{label} of {atom.matrix}" for label in labels_of(network) if is_summed(label)}
            yield (*deltas, *renamed(network, own | dict(zip([ROW], places[0], strict=False)))), weight
        return
    if type(law) is UnitRows:
        yield from _ties_of_unit_rows(law, places)
        return
    for blocks in multiset_partitions(len(places)):
        pairs = (pair for first, *rest in blocks for at in rest for pair in zip(places[first], places[at], strict=True))
        deltas = tuple((DELTA, pair) for pair in pairs)
        if _has_listed_probabilities(law):
            p = Atom(_probabilities(atom.matrix))
            for terms in itertools.product(*(_cumulant(p, places[block[0]], len(block)) for block in blocks)):
                yield sum((powers for powers, _ in terms), deltas), sp.Mul(*(weight for _, weight in terms))
        elif (weight := _weight(law, tuple(sorted(map(len, blocks))))) != 0:
            yield deltas, weight


def _ties_of_unit_rows(law: UnitRows, places: list[tuple[str, ...]]) -> Iterator[Summand]:
    """Yield the ties of a mask whose rows are independent: the copies in one row contribute their joint cumulant."""
    # An axis of length 1 has no label.
    rows = [place[:1] if law.rows != 1 else () for place in places]
    columns = [place[-1:] if law.columns != 1 else () for place in places]

    def tied(labels: list[tuple[str, ...]], blocks: list[list[int]]) -> Network:
        pairs = (zip(labels[first], labels[at], strict=True) for first, *rest in blocks for at in rest)
        return tuple((DELTA, pair) for pair in itertools.chain(*pairs))

    for blocks in multiset_partitions(len(places)):
        for splits in itertools.product(*map(multiset_partitions, blocks)):
            parts = [part for split in splits for part in split]
            yield tied(rows, blocks) + tied(columns, parts), _moebius(splits) / sp.S(law.columns) ** len(parts)


def _moebius(splits: Iterable[Sized]) -> int:
    return math.prod((-1) ** (len(split) - 1) * math.factorial(len(split) - 1) for split in splits)


def _cumulant(p: Atom, place: tuple[str, ...], order: int) -> list[Summand]:
    """Return a cumulant of one Bernoulli entry, as a polynomial in its own probability."""
    polynomial = sp.Poly(_weight(Bernoulli(1, _P), (order,)), _P)
    return [(((p, place),) * power, weight) for (power,), weight in polynomial.terms()]


@lru_cache(maxsize=1024)
def _weight(law: Law, block_sizes: tuple[int, ...]) -> sp.Expr:
    """Return the weight of a partition: the Möbius inverse of the moments over all finer partitions.

    For independent entries this is the product of one cumulant for each block.
    """
    patterns: Counter[tuple[int, ...]] = Counter()
    for splits in itertools.product(*(multiset_partitions(size) for size in block_sizes)):
        patterns[tuple(sorted(len(block) for split in splits for block in split))] += _moebius(splits)
    # More distinct entries than the mask has cannot occur, so any moment serves for them.
    moments = {powers: law.moment({(i, i): power for i, power in enumerate(powers)}) for powers in patterns}
    return sp.Add(*(count * moments[powers] for powers, count in patterns.items() if moments[powers] is not sp.nan))
