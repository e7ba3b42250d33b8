"""The columns of the linear program: products of facts that can make up for the goal's negative terms."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, product

from flint import fmpq

from symbolic.algebra.normal_form.scalars import Laurent

from .signs import Signs
from .stock import Crossing, Item, Stock

Packed = dict[int, fmpq]
"""A polynomial whose monomials are integers with one byte for each exponent, so that multiplying is adding."""
_BITS, _BIAS = 8, 64
_RATIOS = (fmpq(1), fmpq(2), fmpq(1, 2))


@dataclass(frozen=True)
class Depth:
    """How far the chase goes."""

    factors: int
    """The most facts in a product."""
    spare: int
    """By how much a degree may exceed the goal's."""
    divides: bool
    """Whether a product may be divided by a positive unknown."""
    columns: int


@dataclass(frozen=True, eq=False)
class PackedFact:
    """A fact as a polynomial without denominators: `terms` is its value times the monomial `scale`."""

    item: Item
    terms: Packed
    scale: int
    is_form: bool


@dataclass(frozen=True, eq=False)
class Square:
    """The square of a u + b v, for monomials a and b and a `ratio` that belongs to a; b is negated by `subtract`."""

    crossing: Crossing | None
    a: int
    b: int
    ratio: fmpq
    subtract: bool


@dataclass(frozen=True, eq=False)
class Candidate:
    """The monomial `multiplier`, times some facts and perhaps a square."""

    multiplier: int
    rows: tuple[PackedFact, ...]
    square: Square | None
    terms: Packed
    negated: bool = False
    """Whether it is minus that, which only a product with an equation may be."""

    @property
    def is_equation(self) -> bool:
        return any(row.item.sign == "==" for row in self.rows)


def _product(left: Packed, right: Packed) -> Packed:
    total: Packed = {}
    for one, a in left.items():
        for two, b in right.items():
            total[one + two] = total.get(one + two, 0) + a * b
    return {monomial: weight for monomial, weight in total.items() if weight}


class Packing:
    """The goals and the facts as polynomials in nonnegative and free variables.

    A probability p and 1 − p are two variables, in which every polynomial is made homogeneous. All their products are
    then monomials. Likewise n is written as b + (n − b) for a batch size b.
    """

    def __init__(self, stock: Stock, signs: Signs, goals: Sequence[Laurent]) -> None:
        self.stock, self.signs = stock, signs
        letters = stock.scope.letters
        self.pairs = [pair for unknown in stock.unknowns() if (pair := signs.complement(unknown))]
        slacks = list(signs.slacks())[:1]
        self._splits = {n: Laurent.unknown(b) + Laurent.unknown(slack) for n, b, slack in slacks}
        self.unknowns = sorted({*stock.unknowns(), *(group[-1] for group in (*self.pairs, *slacks))})
        self._fields = {unknown: _BITS * place for place, unknown in enumerate(self.unknowns)}
        # Two more bytes count the degree in all variables but probabilities, and that in the forms.
        self.degree, self.form_degree = (1 << _BITS * (len(self.unknowns) + extra) for extra in (0, 1))
        paired = {unknown for pair in self.pairs for unknown in pair}
        self.units = {
            unknown: (1 << shift) + self.degree * (unknown not in paired) + self.form_degree * stock.is_form(unknown)
            for unknown, shift in self._fields.items()
        }
        self.guard = self.mask(self.unknowns, _BIAS)
        self.all_guards = self.guard + _BIAS * (self.degree + self.form_degree)
        self._odd = self.mask([one for one in self.unknowns if one not in letters.sums and not signs.of(one)], 1)
        self.positive = [one for one in self.unknowns if one not in letters.sums and signs.is_positive(one)]
        # A goal that follows from an equation, such as that of a limit, does so over the equation's denominators.
        forms = {one for goal in goals for one in goal.unknowns if stock.is_form(one)}
        equations = (item.value for item in stock.items if item.sign == "==" and forms & item.value.unknowns)
        self.goal = self._cleared(goals, [letters.cleared(value)[1] for value in equations])
        packed = ((item, self._cleared([item.value])) for item in stock.items)
        self.rows = [
            PackedFact(item, found[0][0], found[1], any(map(stock.is_form, item.value.unknowns)))
            for item, found in packed
            if found and not self._is_plain(found[0][0], item)
        ]
        self.crossings = [
            (crossing, [self._pack(value) for value in crossing.values])
            for crossing in stock.crossings
            if all(value.unknowns.isdisjoint({*paired, *letters.sums, *self._splits}) for value in crossing.values)
        ]

    def mask(self, unknowns: Sequence[int], value: int) -> int:
        """Return the integer with this value in the byte of each unknown."""
        return sum(value << self._fields[unknown] for unknown in unknowns)

    def exponents(self, monomial: int) -> dict[int, int]:
        """Return the exponent of each unknown in a monomial."""
        biased = monomial + self.all_guards
        powers = ((unknown, (biased >> shift & 0xFF) - _BIAS) for unknown, shift in self._fields.items())
        return {unknown: exponent for unknown, exponent in powers if exponent}

    def degrees(self, monomial: int) -> tuple[int, int]:
        """Return its degree, and that in the forms."""
        top = (monomial + self.all_guards) // self.degree
        return (top & 0xFF) - _BIAS, (top >> _BITS) - _BIAS

    def monomial(self, exponents: dict[int, int]) -> int:
        return sum(self.units[unknown] * exponent for unknown, exponent in exponents.items())

    def is_nonnegative(self, monomial: int) -> bool:
        return not (monomial + self.all_guards) & self._odd

    def is_positive(self, monomial: int) -> bool:
        return all(self.signs.is_positive(unknown) for unknown in self.exponents(monomial))

    def _is_plain(self, terms: Packed, item: Item) -> bool:
        """Return whether a fact says no more than the signs of its monomials do."""
        is_plain = item.sign != "==" and all(c > 0 and self.is_nonnegative(m) for m, c in terms.items())
        return is_plain and (item.sign == ">=" or any(map(self.is_positive, terms)))

    def _pack(self, value: Laurent) -> Packed:
        return {self.monomial(dict(monomial)): weight for monomial, weight in value}

    def _cleared(self, values: Sequence[Laurent], over: Sequence[Laurent] = ()) -> tuple[list[Packed], int] | None:
        """Return the numbers times one positive monomial as polynomials, and that monomial."""
        sums = self.stock.scope.letters.sums
        least = dict(next(iter(Laurent((m, fmpq(1)) for value in values for m, _ in value).content))[0])
        for unknown in (unknown for one in over for unknown in one.unknowns if self.signs.is_positive(unknown)):
            least[unknown] = min(least.get(unknown, 0), -1)
        scale, factor = {}, Laurent.of(1)
        for unknown, exponent in least.items():
            sign = self.signs.of(unknown) if exponent < 0 or unknown not in sums else None
            if sign is not None and sign.is_strict:
                scale[unknown] = -exponent
                factor *= (Laurent.unknown(unknown) * sign.factor) ** -exponent
            elif exponent < 0:
                return None
        numerators = [(value * factor).substituted(sums).substituted(self._splits) for value in values]
        for probability, complement in self.pairs:
            degree = max(
                (dict(monomial).get(probability, 0) for value in numerators for monomial, _ in value), default=0
            )
            one = Laurent.unknown(probability) + Laurent.unknown(complement)
            numerators = [
                Laurent(
                    term for m, c in value for term in Laurent([(m, c)]) * one ** (degree - dict(m).get(probability, 0))
                )
                for value in numerators
            ]
            common = min(
                (dict(monomial).get(complement, 0) for value in numerators for monomial, _ in value), default=0
            )
            numerators = [value * Laurent.unknown(complement, -common) for value in numerators]
            scale[complement] = scale.get(complement, 0) - common
        return list(map(self._pack, numerators)), self.monomial(scale)


class Chase:
    """Adds a product only if one of its terms cancels a term that is needed. Its other terms become new needs."""

    def __init__(self, packing: Packing, goals: list[Packed], depth: Depth, strict: bool, refused: set[Item]) -> None:
        self.packing, self.depth, self._is_strict = packing, depth, strict
        for pair in packing.pairs * bool(depth.spare):
            goals = [_product(goal, {packing.units[unknown]: fmpq(1) for unknown in pair}) for goal in goals]
        self.goals, self.columns = goals, list[Candidate]()
        rows = [row for row in packing.rows if row.item not in refused]
        self._order = {row: place for place, row in enumerate(rows)}
        self._terms = [(row, monomial, weight > 0) for row in rows for monomial, weight in row.terms.items()]
        self._monomials = {monomial: weight for goal in goals[::-1] for monomial, weight in goal.items()}
        self._lax = packing.mask(packing.positive, 1) * depth.divides
        self._cap = self._capped(rows)
        self._products: dict[tuple[PackedFact, ...], Packed] = {}
        self._made: set[tuple[object, ...]] = set()
        self._needs: set[tuple[int, bool]] = set()
        self._queue: list[tuple[int, int, int, bool]] = []
        self.is_hopeless = False
        for place, goal in enumerate(goals):
            for monomial, weight in goal.items():
                for is_positive in (True, False) if place else (weight > 0,):
                    self._need(monomial, is_positive, 0)
        first = len(self._queue) if len(goals) == 1 else 0
        # A strict or an empty goal may rest on facts alone, which no negative term leads to.
        wanted = [(monomial, True) for monomial, weight in goals[0].items() if weight > 0] if strict else []
        if strict and not goals[0]:
            wanted = [(monomial, up) for row in rows for monomial in row.terms for up in (True, False)]
        for place, (monomial, is_positive) in enumerate(wanted):
            heapq.heappush(self._queue, (1, -place, monomial, is_positive))
        self._run(first)

    def _capped(self, rows: list[PackedFact]) -> int:
        packing, most = self.packing, dict[int, int]()
        for monomial in (*self._monomials, *(monomial for row in rows for monomial in row.terms)):
            for unknown, exponent in packing.exponents(monomial).items():
                most[unknown] = max(most.get(unknown, 1), exponent)
        degrees = [packing.degrees(monomial) for monomial in self._monomials or [m for row in rows for m in row.terms]]
        limits = {unknown: most.get(unknown, 1) + self.depth.spare for unknown in packing.unknowns}
        # An unknown that no fact can cancel must end up in a term of the goal.
        cancelled = {
            u
            for row, monomial, up in self._terms
            if not up or row.item.sign == "=="
            for u in packing.exponents(monomial)
        }
        cancelled |= {unknown for pair in packing.pairs for unknown in pair}
        for unknown in limits.keys() - cancelled if self._monomials and not self._is_strict else ():
            if packing.signs.of(unknown) and not packing.stock.scope.network(unknown):
                limits[unknown] = max(packing.exponents(monomial).get(unknown, 0) for monomial in self._monomials)
        cap = sum(packing.mask([unknown], limit) for unknown, limit in limits.items())
        total, forms = (max(part, default=0) for part in ([pair[at] for pair in degrees] for at in (0, 1)))
        has_roots = any(row.item.sign == "==" and row.is_form for row in rows)
        return (
            cap
            + packing.degree * (total + 1 + self.depth.spare)
            + packing.form_degree * max(forms, has_roots, 2 * (self.depth.divides and forms > 1))
        )

    def _need(self, monomial: int, is_positive: bool, distance: int) -> None:
        """Note that what is left of the goal may have this monomial with this sign."""
        if (monomial, is_positive) not in self._needs and not (is_positive and self.packing.is_nonnegative(monomial)):
            self._needs.add((monomial, is_positive))
            heapq.heappush(self._queue, (distance, len(self._needs), monomial, is_positive))

    def _divides(self, rest: int) -> bool:
        guard = self.packing.guard
        if (rest + self.packing.all_guards) & guard == guard:
            return True
        if not self._lax or (rest + self._lax + self.packing.all_guards) & guard != guard:
            return False
        return ((rest + self.packing.all_guards) & guard ^ guard).bit_count() == 1

    def _run(self, first: int) -> None:
        while self._queue and len(self.columns) < self.depth.columns:
            distance, _, monomial, is_positive = heapq.heappop(self._queue)
            covered = [self._add(monomial, distance, *option) for option in self._options(monomial, is_positive)]
            first -= 1
            if first >= 0 and not any(covered):
                self.is_hopeless = True
                return

    def _options(
        self, monomial: int, is_positive: bool
    ) -> Iterator[tuple[int, tuple[PackedFact, ...], Square | None, Packed, bool]]:
        divisors = [entry for entry in self._terms if self._divides(monomial - entry[1])]
        # A second factor that cancels with its constant term alone would multiply every column.
        scalars = [entry for entry in divisors if not entry[0].is_form and self.packing.degrees(entry[1])[0]]
        for count in range(self.depth.factors):
            for others in combinations_with_replacement(scalars, count):
                left = monomial - sum(term for _, term, _ in others)
                if count and (not self._divides(left) or any(row.item.reason is None for row, _, _ in others[1:])):
                    continue
                flips = sum(not up for _, _, up in others) % 2 == 1
                for row, term, up in divisors:
                    rows = (row, *(other for other, _, _ in others))
                    is_equation = any(one.item.sign == "==" for one in rows)
                    has_sign = (up != flips) == is_positive
                    fits = is_equation or (has_sign and self.packing.is_nonnegative(left - term))
                    if fits and (not count or self._divides(left - term)):
                        rows = tuple(sorted(rows, key=self._order.__getitem__))
                        yield left - term, rows, None, self._product(rows), not has_sign
        yield from self._squares(monomial, is_positive)

    def _product(self, rows: tuple[PackedFact, ...]) -> Packed:
        if rows not in self._products:
            self._products[rows] = rows[0].terms if len(rows) == 1 else _product(rows[0].terms, self._product(rows[1:]))
        return self._products[rows]

    def _squares(
        self, monomial: int, is_positive: bool
    ) -> Iterator[tuple[int, tuple[PackedFact, ...], Square | None, Packed, bool]]:
        one: Packed = {0: fmpq(1)}
        plain: list[tuple[Crossing | None, list[Packed]]] = [(None, [one, one, one])]
        for crossing, (uu, uv, vv) in [*self.packing.crossings, *plain]:
            for term, weight in uv.items():
                if (rest := monomial - term) + self.packing.all_guards & self.packing.guard != self.packing.guard:
                    continue
                for shift, ratios in self._shifts(monomial, rest, uu, vv, is_plain=crossing is None):
                    exponents = self.packing.exponents(shift)
                    a, b = (
                        self.packing.monomial({u: side * e for u, e in exponents.items() if side * e > 0})
                        for side in (1, -1)
                    )
                    multiplier = rest - a - b
                    if (
                        multiplier + self.packing.all_guards & self.packing.guard == self.packing.guard
                        and self.packing.is_nonnegative(multiplier)
                    ):
                        subtract = (weight > 0) != is_positive
                        for ratio, (first, second) in product(ratios, self._coefficients(a, b)):
                            left = {key: part * ratio for key, part in first[1].items()}
                            right = {key: part * (-1) ** subtract for key, part in second[1].items()}
                            terms: Packed = {}
                            for x, y, value in (
                                (left, left, uu),
                                (left, right, uv),
                                (right, left, uv),
                                (right, right, vv),
                            ):
                                for key, part in _product(_product(x, y), value).items():
                                    terms[key] = terms.get(key, 0) + part
                            yield multiplier, (), Square(crossing, first[0], second[0], ratio, subtract), terms, False

    def _coefficients(self, a: int, b: int) -> list[tuple[tuple[int, Packed], tuple[int, Packed]]]:
        """Return a and b as monomials and as polynomials, also with 1 = p + (1 − p) in place of each 1 − p."""
        packing = self.packing

        def whole(monomial: int) -> tuple[int, Packed]:
            exponents, terms = packing.exponents(monomial), {0: fmpq(1)}
            for pair in packing.pairs:
                for _ in range(exponents.pop(pair[1], 0)):
                    terms = _product(terms, {packing.units[unknown]: fmpq(1) for unknown in pair})
            return packing.monomial(exponents), _product(terms, {packing.monomial(exponents): fmpq(1)})

        plain, filled = ((a, {a: fmpq(1)}), (b, {b: fmpq(1)})), (whole(a), whole(b))
        return [plain] if filled == plain else [filled, plain]

    def _shifts(
        self, monomial: int, rest: int, uu: Packed, vv: Packed, is_plain: bool
    ) -> Iterator[tuple[int, Sequence[fmpq]]]:
        """Yield monomials a/b for which a square's outer terms meet the goal's, with the likely constant ratios."""
        guard, guards = self.packing.guard, self.packing.all_guards
        own = abs(self._monomials.get(monomial, fmpq(0)))
        found: dict[int, set[fmpq]] = {} if is_plain else {0: set()}
        for side, outer in ((1, uu), (-1, vv)):
            for term in outer:
                for other, weight in self._monomials.items():
                    shift = other - term - rest
                    fits = (rest + shift + guards) & guard == guard and (rest - shift + guards) & guard == guard
                    if fits and (
                        not is_plain or (side == 1 and shift and weight > 0 and self._is_reachable(rest - shift))
                    ):
                        ratios = [(2 * abs(weight) / own) ** side] if own and len(self.goals) == 1 else []
                        found.setdefault(side * shift, set()).update(ratios)
        for shift, likely in found.items():
            yield shift, sorted({*likely, *_RATIOS[: 1 if len(self.goals) > 1 or is_plain else 3]})

    def _is_reachable(self, monomial: int) -> bool:
        return monomial in self._monomials or self.depth.spare > 0

    def _add(
        self,
        need: int,
        distance: int,
        multiplier: int,
        rows: tuple[PackedFact, ...],
        square: Square | None,
        terms: Packed,
        negate: bool,
    ) -> bool:
        key = (
            multiplier,
            rows,
            negate,
            square and (square.crossing, square.a, square.b, square.ratio, square.subtract),
        )
        if key in self._made:
            return True
        guards = self.packing.all_guards
        room = self._cap - multiplier + guards
        if any((room - monomial) & guards != guards for monomial in terms):
            return False
        self._made.add(key)
        shifted = {multiplier + monomial: -weight if negate else weight for monomial, weight in terms.items() if weight}
        self.columns.append(Candidate(multiplier, rows, square, shifted, negate))
        # A fact that cancels with its constant term fits anywhere, and so is seldom the one.
        fits_anywhere = square is None and not self.packing.degrees(need - multiplier)[0]
        distance += max(1, len(rows)) + 3 * fits_anywhere + any(row.item.reason is None for row in rows)
        for monomial, weight in shifted.items():
            self._need(monomial, weight < 0, distance)
        return True
