"""Writing a number as a sum of nonnegative products. Floats choose the products, and fractions find their weights."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import cast

import numpy as np
from flint import fmpq, fmpq_mat
from scipy.optimize import linprog
from scipy.sparse import csc_array

from symbolic.algebra.normal_form.scalars import Laurent
from symbolic.model import Floats
from verify.checker.language.terms import ONE, Term, number
from verify.checker.proving.kernel import syntax as s
from verify.checker.proving.kernel.proofs import Certificate, Fact, Known, Reason

from .chase import Candidate, Chase, Depth, Packing
from .scope import Scope, fact, restated
from .signs import Signs
from .spelling import fraction, raised
from .stock import Item, Stock
from .words import square

DEPTHS = (
    (Depth(1, 0, False, 300),),
    (Depth(1, 0, False, 600), Depth(2, 0, False, 1200), Depth(1, 1, True, 1200)),
    (Depth(2, 1, False, 3000), Depth(2, 1, True, 4000), Depth(3, 1, False, 4000)),
)
"""For each level of effort."""
MOST_GUESSES = 4
_TOLERANCE = 1e-9


def _packing(scope: Scope, goals: Sequence[Laurent], only_known: bool = False) -> Packing:
    key = ("packing", scope.context.entries, scope.context.origins, scope.marks, tuple(goals), only_known)
    if key not in scope.effort.memory:
        stock = Stock(scope, goals, only_known)
        scope.effort.memory[key] = Packing(stock, Signs(stock), goals)
    found = scope.effort.memory[key]
    assert isinstance(found, Packing)
    return found


def certificate(scope: Scope, value: Laurent, strict: bool) -> Certificate | None:
    """Return a certificate that a number is nonnegative, or positive."""
    if (constant := value.constant) is not None and (constant > 0 or (constant == 0 and not strict)):
        return Certificate(((fraction(constant), ()),) if constant else ())
    # Most side conditions follow from the ranges and the hypotheses, without a look at any matrix.
    if not any(map(scope.network, value.unknowns)) and (
        found := _search(_packing(scope, [value], True), DEPTHS[0][0], strict)
    ):
        return found
    packing, level = _packing(scope, [value]), scope.effort.level
    depths = (*DEPTHS[1], *DEPTHS[2]) if level == 2 else DEPTHS[level]
    return next(filter(None, (_search(packing, depth, strict) for depth in depths)), None)


def _search(packing: Packing, depth: Depth, strict: bool) -> Certificate | None:
    scope = packing.stock.scope
    guesses = [row for row in packing.rows if row.item.reason is None]
    key = ("failed", packing, depth, strict, scope.effort.level if guesses else 0)
    if packing.goal is None or key in scope.effort.memory:
        return None
    # A guess that is the goal itself gets nowhere.
    refused = {row.item for row in guesses if row.terms.keys() == packing.goal[0][0].keys() or not scope.effort.level}
    for _ in range(MOST_GUESSES):
        chase = Chase(packing, packing.goal[0], depth, strict, refused)
        scope.effort.work.spend(10 + len(chase.columns))
        if (weights := None if chase.is_hopeless else _exact_weights(chase, strict)) is None:
            break
        reasons = {}
        for guess in dict.fromkeys(row.item for column in weights for row in column.rows if row.item.reason is None):
            if (reason := _guessed(scope, guess, packing)) is None:
                refused.add(guess)
                break
            reasons[guess] = reason
        else:
            return _Assembly(packing, reasons).certificate(weights)
    scope.effort.memory[key] = True
    return None


def _guessed(scope: Scope, guess: Item, packing: Packing) -> Known | Fact | None:
    low, high = guess.statement.args
    marks = ["induction", *(("guess", item.statement) for item in packing.stock.items if item.reason is None)]
    if low.op != "power":
        proof = scope.prove(guess.statement, *marks)
        return restated(guess.statement, proof) if proof else None
    (a, k), b = low.args, high.args[0] if high.op == "power" else ONE
    if high.op == "power" and high.args[1] is not k:
        return None
    premises = []
    for premise in (s.at_most(a, b), s.nonnegative(a), s.nonnegative(k)):
        if (proof := scope.prove(premise, *marks)) is None:
            return None
        premises.append(proof)
    return restated(
        guess.statement, fact("power_order", a, b, k, premises=(premises[1], premises[0], premises[2]), part=1)
    )


def _cost(column: Candidate) -> float:
    guesses = sum(row.item.reason is None for row in column.rows)
    return 1 + len(column.rows) ** 2 + 3 * (column.square is not None) + 50 * guesses + len(column.terms) / 20


def _with_monomials(chase: Chase) -> list[Candidate]:
    """Return the columns, and one for each nonnegative monomial, which may simply be left over."""
    monomials = dict.fromkeys(m for terms in (*chase.goals, *(column.terms for column in chase.columns)) for m in terms)
    alone = [
        Candidate(m, (), None, {m: fmpq(1)})
        for m in [*monomials, *[0] * (0 not in monomials)]
        if chase.packing.is_nonnegative(m)
    ]
    return [*chase.columns, *alone]


def _is_strict(column: Candidate, packing: Packing) -> bool:
    is_positive = column.square is None and all(row.item.sign == ">" for row in column.rows)
    return is_positive and packing.is_positive(column.multiplier)


def _solved(
    columns: Sequence[dict[object, fmpq]], goal: dict[object, fmpq], costs: Sequence[float]
) -> list[float] | None:
    """Return nonnegative weights with which the columns add up to the goal, at a vertex of least cost."""
    places: dict[object, int] = {}
    rows = [places.setdefault(key, len(places)) for column in columns for key in column]
    if not goal.keys() <= places.keys():
        return None
    entries = [int(weight.p) / int(weight.q) for column in columns for weight in column.values()]
    starts = np.cumsum([0, *map(len, columns)])
    matrix = csc_array((entries, rows, starts), shape=(len(places), len(columns)))
    right = np.zeros(len(places))
    right[[places[key] for key in goal]] = [int(weight.p) / int(weight.q) for weight in goal.values()]
    # HiGHS takes sparse matrices, though the stubs do not say so.
    found = linprog(costs, A_eq=cast(Floats, matrix), b_eq=right, method="highs-ds", options={"maxiter": 20_000})
    return None if found.x is None or found.status else [float(weight) for weight in found.x]


def _exact_weights(chase: Chase, strict: bool) -> dict[Candidate, fmpq] | None:
    columns = _with_monomials(chase)
    vectors: list[dict[object, fmpq]] = [dict(column.terms.items()) for column in columns]
    goal: dict[object, fmpq] = dict(chase.goals[0].items())
    costs = list(map(_cost, columns))
    if strict:
        # The positive products add up to at least 1, and the goal may be scaled up for that.
        for column, vector in zip(columns, vectors, strict=True):
            vector |= {"strict": fmpq(1)} if _is_strict(column, chase.packing) else {}
        vectors += [{key: -weight for key, weight in goal.items()}, {"strict": fmpq(-1)}]
        goal, costs = goal | {"strict": fmpq(1)}, [*costs, 1, 0]
    found = _solved(vectors, goal, costs)
    if found is None:
        return None
    support = [place for place, weight in enumerate(found) if weight > _TOLERANCE]
    keys = list(dict.fromkeys(key for place in support for key in vectors[place]) | goal)
    echelon, rank = fmpq_mat(
        len(keys),
        len(support) + 1,
        [one.get(key, 0) for key in keys for one in (*(vectors[place] for place in support), goal)],
    ).rref()
    weights = {}
    for row in echelon.tolist()[:rank]:
        pivot = next(place for place, entry in enumerate(row) if entry)
        if pivot == len(support) or row[-1] < 0:
            return None
        weights[support[pivot]] = row[-1]
    scale = 1 + weights.get(len(columns), 0)
    return {columns[place]: weight / scale for place, weight in weights.items() if weight and place < len(columns)}


def weights_for(scope: Scope, obligations: Sequence[Sequence[Laurent]], depth: Depth) -> list[Fraction] | None:
    """Return w for which g[0] + sum of w[j] g[j + 1] seems nonnegative for each obligation g. It is only a guess."""
    vectors: list[dict[object, fmpq]] = []
    goal: dict[object, fmpq] = {}
    costs: list[float] = []
    free: list[dict[object, fmpq]] = [{} for _ in obligations[0][1:]]
    for place, goals in enumerate(obligations):
        packing = _packing(scope, goals)
        if packing.goal is None:
            return None
        chase = Chase(
            packing, packing.goal[0], depth, False, {row.item for row in packing.rows if row.item.reason is None}
        )
        scope.effort.work.spend(20 + len(chase.columns))
        for column in _with_monomials(chase):
            vectors.append({(place, monomial): weight for monomial, weight in column.terms.items()})
            costs.append(_cost(column))
        for vector, terms in zip((goal, *free), chase.goals, strict=True):
            vector |= {(place, monomial): weight for monomial, weight in terms.items()}
    signed = [{key: weight * side for key, weight in vector.items()} for vector in free for side in (-1, 1)]
    found = _solved([*signed, *vectors], goal, [*[1.0] * len(signed), *costs])
    if found is None:
        return None
    return [
        Fraction(plus - minus).limit_denominator(1000)
        for plus, minus in zip(found[: len(signed) : 2], found[1::2], strict=False)
    ]


class _Assembly:
    """Turns weighted columns into the kernel's certificate."""

    def __init__(self, packing: Packing, guessed: dict[Item, Known | Fact]) -> None:
        self._packing, self._guessed = packing, guessed

    def certificate(self, weights: dict[Candidate, fmpq]) -> Certificate:
        packing = self._packing
        assert packing.goal is not None
        scaled = [column.multiplier + sum(row.scale for row in column.rows) for column in weights]
        exponents = list(map(packing.exponents, [packing.goal[1], *scaled]))
        least = {unknown: min(one.get(unknown, 0) for one in exponents) for unknown in packing.unknowns}
        # A common factor is cancelled only where it is positive.
        common = packing.monomial({u: e for u, e in least.items() if e < 0 or (e and packing.signs.is_positive(u))})
        summands = []
        for (column, weight), monomial in zip(weights.items(), scaled, strict=True):
            factors, signed = self._monomial(monomial - common)
            reasons: list[Reason] = [row.item.reason or self._guessed[row.item] for row in column.rows]
            if signed:
                place = next(at for at, row in enumerate(column.rows) if row.item.sign == "==")
                equation = column.rows[place].item.statement
                reasons[place] = fact("both_sides", equation, s.times(*signed), ONE, premises=(reasons[place],))
            summands.append(
                (fraction(-weight if column.negated else weight), (*factors, *reasons, *self._square(column)))
            )
        return Certificate(tuple(summands), tuple(self._monomial(packing.goal[1] - common)[0]))

    def _monomial(self, monomial: int) -> tuple[list[Reason], list[Term]]:
        """Return the nonnegative factors of a monomial, and the unknowns of any sign that are left."""
        factors: list[Reason] = []
        signed = []
        for unknown, exponent in self._packing.exponents(monomial).items():
            if sign := self._packing.signs.of(unknown):
                factors += [sign.reason] * exponent
            else:
                term = self._packing.stock.scope.spell.unknown(unknown)
                factors += [square(term).reason] * (exponent // 2)
                signed += [term] * (exponent % 2)
        return factors, signed

    def _term(self, monomial: int) -> Iterator[Term]:
        for unknown, exponent in self._packing.exponents(monomial).items():
            sign = self._packing.signs.of(unknown)
            term = sign.term if sign else self._packing.stock.scope.spell.unknown(unknown)
            yield raised(term, exponent)

    def _square(self, column: Candidate) -> list[Reason]:
        if (part := column.square) is None:
            return []
        a, b = s.times(number(fraction(part.ratio)), *self._term(part.a)), s.times(*self._term(part.b))
        if part.crossing is not None:
            return [part.crossing.square(a, b, part.subtract)]
        return [square((s.subtract if part.subtract else s.add)(a, b)).reason]
